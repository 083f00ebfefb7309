//! Reads the files that a user names, within a limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use tollscope_evidence::text;

/// The limit on settings, certificates and request bodies.
pub const MAX_TEXT_BYTES: usize = 1024 * 1024;

/// How a path is named in a message.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

/// The bytes of a file, or of standard input for `-`.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = open(path).and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", name(path)))?;
    if bytes.len() > limit {
        bail!("{} is larger than the limit of {} MiB", name(path), limit >> 20);
    }
    Ok(bytes)
}

/// The text of a small file, in whichever encoding it was saved.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_within(path, MAX_TEXT_BYTES)
}

/// The same with another limit.
pub fn read_text_within(path: &Path, limit: usize) -> Result<String> {
    read_bytes(path, limit).map(|bytes| text::decode_file(&bytes))
}

/// The same for a JSON document, which may have been pasted with its Markdown fence.
pub fn read_json_within(path: &Path, limit: usize) -> Result<String> {
    let text = read_text_within(path, limit)?;
    Ok(match text::without_fence(&text) {
        Cow::Owned(inside) => inside,
        Cow::Borrowed(_) => text,
    })
}

pub fn read_json(path: &Path) -> Result<String> {
    read_json_within(path, MAX_TEXT_BYTES)
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(io::stdin().lock()) } else { Box::new(File::open(path)?) })
}
