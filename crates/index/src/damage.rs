//! Sealed files that are no longer what was sealed. Readers pass over them, and say so.

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tollscope_archive::{Archive, Entry, Error, Result};
use tollscope_evidence::text;

/// What to do about any damage.
pub const REMEDY: &str = "Restore the files from a copy; `tollscope verify` lists them all.";

/// The system's number for a sector that cannot be read.
const EIO: i32 = 5;

/// An entry that cannot be read whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Damage {
    /// Its number.
    pub entry: u64,
    /// The file at fault, within the archive. A list can be an earlier entry's.
    pub file: String,
    /// What is wrong with it.
    pub problem: String,
    /// Whether the entry was passed over. If not, what is shown of it was read from sound files.
    pub set_aside: bool,
}

impl Damage {
    /// Gives the error back if it is no damage: a later release's file, or a fault of this machine.
    pub fn of(archive: &Archive, entry: u64, error: Error) -> Result<Self> {
        use ErrorKind::{IsADirectory, NotADirectory, NotFound};
        let (path, problem) = match &error {
            Error::Damaged { path, what } => (path, text::excerpt(what, 200)),
            Error::Io { path, cause } => match cause.kind() {
                NotFound | NotADirectory | IsADirectory => (path, "it is missing".to_owned()),
                _ if cfg!(unix) && cause.raw_os_error() == Some(EIO) => (path, cause.to_string()),
                _ => return Err(error),
            },
            _ => return Err(error),
        };
        Ok(Self { entry, file: name_within(archive, path), problem, set_aside: true })
    }
}

fn name_within(archive: &Archive, path: &Path) -> String {
    path.strip_prefix(archive.root()).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

/// One sentence for each damaged file, since one list can serve thousands of entries.
pub fn in_words(all: &[Damage]) -> Vec<String> {
    let mut all: Vec<&Damage> = all.iter().collect();
    all.sort_by_key(|one| (&one.file, one.set_aside, one.entry));
    let is_alike = |a: &&Damage, b: &&Damage| (&a.file, a.set_aside) == (&b.file, b.set_aside);
    all.chunk_by(is_alike).map(|alike| Alike(alike).to_string()).collect()
}

struct Alike<'a>(&'a [&'a Damage]);

impl fmt::Display for Alike<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Damage { entry, file, problem, set_aside } = self.0[0];
        write!(f, "{file} is damaged: {problem}.")?;
        match self.0.len() {
            _ if !set_aside => Ok(()),
            1 => write!(f, " Entry {entry} is left out."),
            count => write!(f, " {count} entries are left out, from entry {entry} on."),
        }
    }
}

/// Is told of each entry that cannot be read. Reading goes on if it gives no error.
pub(crate) type OnFault<'a> = &'a mut dyn FnMut(u64, Error) -> Result<()>;

/// Stops at the first fault.
pub(crate) fn stop(_: u64, error: Error) -> Result<()> {
    Err(error)
}

/// Runs `read`, passing over what is damaged, and gives that too.
pub(crate) fn passing_over<T>(
    archive: &Archive,
    read: impl FnOnce(OnFault<'_>) -> Result<T>,
) -> Result<(T, Vec<Damage>)> {
    let mut all = Vec::new();
    let found =
        read(&mut |entry, error| Damage::of(archive, entry, error).map(|one| all.push(one)))?;
    Ok((found, all))
}

/// The entries whose seal and record can be read, oldest first.
pub(crate) fn readable_entries(archive: &Archive, on_fault: OnFault<'_>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (entry, sequence) in archive.entries()?.zip(0..) {
        match entry {
            Ok(entry) => entries.push(entry),
            Err(error) => on_fault(sequence, error)?,
        }
    }
    Ok(entries)
}
