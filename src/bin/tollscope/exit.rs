//! Exit codes.

use std::process::ExitCode;

use tollscope::Outcome;

/// Ordered so that the maximum speaks for several results: a known failure outweighs a doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Passed,
    CouldNotTell,
    Failed,
    BadInput,
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Quoted => Self::Passed,
            Outcome::AnsweredNoQuote => Self::Failed,
            Outcome::BlockedOrChallenged | Outcome::Unreachable | Outcome::NotProbed => {
                Self::CouldNotTell
            }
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
