//! What can go wrong with an archive.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use tollscope_evidence::text::excerpt;

pub(crate) const NEEDS_NEWER: &str = "this needs a newer tollscope";

/// The result of an operation on an archive.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, always with its place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", .path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is not what the format or its seal says.
    #[error("{}: {what}", .path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        what: String,
    },
    /// The folder is not an archive.
    #[error("{} is not a tollscope archive: {why}", .path.display())]
    NotAnArchive {
        /// The folder.
        path: PathBuf,
        /// What it is instead.
        why: &'static str,
    },
    /// A later version wrote it, in a later format.
    #[error("{} has format version {version}: {NEEDS_NEWER}", .path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its version.
        version: u32,
    },
    /// A later version wrote it, with a revision, a rubric, a name or a member that is new.
    #[error("{}: {what}: {NEEDS_NEWER}", .path.display())]
    #[non_exhaustive]
    Unknown {
        /// The file.
        path: PathBuf,
        /// What this version does not know.
        what: String,
    },
    /// Another collector is writing to it.
    #[error("another collector is running on {}", .0.display())]
    Locked(PathBuf),
    /// What was asked for cannot be done to this archive.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    #[doc(hidden)]
    pub fn damaged(path: &Path, what: impl Display) -> Self {
        Self::Damaged { path: path.to_owned(), what: what.to_string() }
    }

    pub(crate) fn unknown(path: &Path, what: impl Display) -> Self {
        Self::Unknown { path: path.to_owned(), what: excerpt(&what.to_string(), 200) }
    }

    pub(crate) fn later_revision(path: &Path, revision: u32) -> Self {
        Self::unknown(path, format!("it is of revision {revision}"))
    }

    /// Stored JSON that does not parse: from a later release if a name is at fault, and else damaged.
    #[doc(hidden)]
    pub fn unreadable(path: &Path, why: impl Display) -> Self {
        // Serde passes a cause on as text alone.
        const UNKNOWN_NAME: [&str; 4] = [
            "unknown variant `",
            "unknown field `",
            " is not one of ",
            "there is no rubric version",
        ];
        let why = why.to_string();
        if UNKNOWN_NAME.iter().any(|words| why.contains(words)) {
            Self::unknown(path, why)
        } else {
            Self::damaged(path, why)
        }
    }

    /// Whether a later version of tollscope may be able to read what this one could not.
    pub fn needs_newer(&self) -> bool {
        matches!(self, Self::Newer { .. } | Self::Unknown { .. })
    }
}

/// Gives an I/O error its place.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}
