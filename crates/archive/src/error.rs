//! What can go wrong with an archive.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use crate::FORMAT_VERSION;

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
    /// A later version wrote it.
    #[error("{} has format version {version}, and this tollscope reads up to {FORMAT_VERSION}", .path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its version.
        version: u32,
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
}

/// Gives an I/O error its place.
pub trait At<T> {
    /// Names the file that the error is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}
