//! Exit codes.

use std::process::ExitCode;

use serde::Serialize;
use tollscope_archive as archive;
use tollscope_collector::ListsError;
use tollscope_findings::Conclusion;

/// Ordered so that the maximum speaks for several results: a known failure outweighs a doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    Passed,
    CouldNotTell,
    Failed,
    BadInput,
}

impl Exit {
    pub fn of_test(has_passed: bool) -> Self {
        if has_passed { Self::Passed } else { Self::Failed }
    }

    /// An archive that cannot be read or written has failed. Any other error is the input's.
    pub fn of_error(error: &anyhow::Error) -> Self {
        let of_lists = error.downcast_ref().and_then(|error| match error {
            ListsError::Archive(error) => Some(error),
            _ => None,
        });
        match error.downcast_ref().or(of_lists) {
            Some(archive::Error::Damaged { .. } | archive::Error::Io { .. }) => Self::Failed,
            _ => Self::BadInput,
        }
    }
}

impl From<Conclusion> for Exit {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Passed => Self::Passed,
            Conclusion::Failed => Self::Failed,
            Conclusion::CouldNotTell => Self::CouldNotTell,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Passed => 0,
            Exit::Failed => 1,
            Exit::BadInput => 2,
            Exit::CouldNotTell => 3,
        })
    }
}
