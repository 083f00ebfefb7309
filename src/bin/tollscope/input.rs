//! Reads the files that a user names, within a limit, and remembers them so that no output
//! replaces one.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use tollscope_evidence::text;

/// The limit on settings, certificates and request bodies.
pub const MAX_TEXT_BYTES: usize = 1024 * 1024;

/// What the command does with a file.
#[derive(Clone, Copy)]
pub enum Role {
    Input,
    Output,
}

/// The files in use, with links followed, whether a flag, a variable or a setting named them.
static IN_USE: Mutex<BTreeMap<PathBuf, Role>> = Mutex::new(BTreeMap::new());

/// Records a file's role, and refuses a second one that would destroy it.
pub fn claim(canonical: &Path, role: Role) -> Result<()> {
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    match (in_use.insert(canonical.to_owned(), role), role) {
        (None, _) | (Some(Role::Input), Role::Input) => Ok(()),
        (Some(Role::Output), Role::Output) => bail!("the command names it for two outputs"),
        _ => bail!("it is also an input of this command, and would be lost"),
    }
}

/// Records that a file is read. For `-`, that is the file, if any, behind standard input.
pub fn claim_input(path: &Path) -> Result<()> {
    let file = if path == "-" { Path::new("/dev/stdin") } else { path };
    file.canonicalize().map_or(Ok(()), |canonical| claim(&canonical, Role::Input))
}

/// How a path is named in a message.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

/// The bytes of a file, or of standard input for `-`.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    claim_input(path).with_context(|| name(path))?;
    read_unclaimed(path, limit)
}

/// Reads a file that is no input, such as an earlier output.
pub fn read_unclaimed(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = open(path).and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", name(path)))?;
    ensure!(bytes.len() <= limit, "{} is larger than the limit of {} MiB", name(path), limit >> 20);
    Ok(bytes)
}

/// The text of a small file that may have comments. Its parser checks the values that it uses.
pub fn read_text(path: &Path) -> Result<String> {
    let text = text::decode_file(&read_bytes(path, MAX_TEXT_BYTES)?);
    // UTF-16 with no mark, of which no parser could say anything useful.
    if let Some(at) = text.find('\0') {
        bail!("{}, line {}: {}", name(path), text::line_at(&text, at), text::NOT_UTF8);
    }
    Ok(text)
}

/// The text of a file that is used whole, so that all of it must decode.
pub fn read_whole_text(path: &Path, limit: usize) -> Result<String> {
    let text = text::decode_file(&read_bytes(path, limit)?);
    ensure_decoded(path, &text)?;
    Ok(text)
}

/// A JSON document, which may have been pasted with its Markdown fence.
pub fn read_json(path: &Path, limit: usize) -> Result<String> {
    Ok(text::without_fence(&read_whole_text(path, limit)?).into_owned())
}

/// Names the first line of a file's text that could not be decoded.
pub fn ensure_decoded(path: &Path, text: &str) -> Result<()> {
    match text::undecodable_line(text) {
        Some(line) => bail!("{}, line {line}: {}", name(path), text::NOT_UTF8),
        None => Ok(()),
    }
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(io::stdin().lock()) } else { Box::new(File::open(path)?) })
}
