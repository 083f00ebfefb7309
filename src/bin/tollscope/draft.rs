//! The files that a command writes. One that is there stays as it is until the new one is whole.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tempfile::NamedTempFile;
use tollscope_archive::Archive;
use tollscope_evidence::text;
use tollscope_report::escape;

use crate::input::{self, Role};

/// A key's file is shorter than this.
const KEY_BYTES: u64 = 16 * 1024;

/// A place that was found fit to write to.
pub struct DraftFile {
    /// As the user named it.
    name: PathBuf,
    /// With links followed. `None` for a device or a pipe, which cannot be replaced.
    place: Option<PathBuf>,
}

impl DraftFile {
    /// Refuses a file that the command reads, or writes something else to.
    pub fn beside(path: &Path) -> Result<Self> {
        let draft = Self::unclaimed(path)?;
        if let Some(place) = &draft.place {
            input::claim(place, Role::Output).with_context(|| cannot_write(path))?;
        }
        Ok(draft)
    }

    fn unclaimed(path: &Path) -> Result<Self> {
        let place = find_place(path).with_context(|| cannot_write(path))?;
        Ok(Self { name: path.to_owned(), place })
    }

    pub fn finish(self, text: &str) -> Result<()> {
        self.finish_with(|mut file| Ok(file.write_all(text.as_bytes())?))
    }

    pub fn finish_with<T>(self, write: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        let replace = || {
            let Some(place) = &self.place else { return write(&File::create(&self.name)?) };
            let draft = draft_of(place)?;
            if let Ok(old) = place.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            let written = write(draft.as_file())?;
            draft.persist(place)?;
            Ok(written)
        };
        replace().with_context(|| cannot_write(&self.name))
    }
}

pub fn save(path: &Path, text: &str) -> Result<()> {
    DraftFile::beside(path)?.finish(text)
}

/// Replaces a file that the command has read in order to add to it.
pub fn update(path: &Path, text: &str) -> Result<()> {
    DraftFile::unclaimed(path)?.finish(text)
}

/// Saves a JSON document, indented.
pub fn save_json(path: &Path, value: &impl Serialize) -> Result<()> {
    save(path, &escape::json_lines(&serde_json::to_string_pretty(value)?))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn find_place(path: &Path) -> Result<Option<PathBuf>> {
    ensure!(path != "-", "this needs a file, and not standard output");
    ensure!(!path.is_dir(), "it is a folder");
    if path.exists() && !path.is_file() {
        return Ok(None);
    }
    let place = match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Ok(place), _) => place,
        (Err(_), Some((folder, name))) => Path::new(".").join(folder).canonicalize()?.join(name),
        (Err(error), None) => return Err(error.into()),
    };
    ensure!(!Archive::owns(&place), "it is among an archive's own files");
    ensure!(!holds_a_key(&place), "it holds a private key");
    draft_of(&place)?.close()?;
    Ok(Some(place))
}

fn draft_of(place: &Path) -> io::Result<NamedTempFile> {
    let folder = place.parent().unwrap_or(place);
    tempfile::Builder::new().prefix(".tollscope-").make_in(folder, |name| File::create_new(name))
}

/// Ours, a JWK, a PEM file or NATS credentials.
fn holds_a_key(place: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(place).and_then(|file| file.take(KEY_BYTES).read_to_end(&mut start));
    let text = text::decode_file(&start);
    let is_marker = |line: &str| {
        line.starts_with("-----BEGIN") && (line.contains("PRIVATE KEY") || line.contains("SEED"))
    };
    let is_secret = |json: serde_json::Value| {
        json["format"] == "tollscope-key" || (json["kty"].is_string() && json["d"].is_string())
    };
    read.is_ok()
        && (text.lines().any(is_marker) || serde_json::from_str(&text).is_ok_and(is_secret))
}
