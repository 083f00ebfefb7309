//! Colours. They only ever repeat what the words say, and are stripped when output is no terminal.

use anstyle::{AnsiColor, Style};
use tollscope_health::{Observation, Outcome};

/// Green, for a pass.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// Red, for a failure.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// Yellow, for "could not tell".
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
/// Bold.
pub const STRONG: Style = Style::new().bold();
pub(crate) const QUIET: Style = Style::new().dimmed();
/// No style.
pub const PLAIN: Style = Style::new();

/// Whether a result is good news, in a terminal and on a page alike.
#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Good,
    Bad,
    Unsure,
    Quiet,
}

impl Tone {
    pub(crate) fn style(self) -> Style {
        match self {
            Self::Good => GOOD,
            Self::Bad => BAD,
            Self::Unsure => UNSURE,
            Self::Quiet => QUIET,
        }
    }

    /// Its class in `report.css`.
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Unsure => "unsure",
            Self::Quiet => "quiet",
        }
    }
}

pub(crate) fn of_observation(observation: &Observation) -> Style {
    if observation.published { of(observation.grade.outcome) } else { UNSURE }
}

/// The colour of an outcome.
pub fn of(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Quoted => GOOD,
        Outcome::AnsweredNoQuote => BAD,
        Outcome::BlockedOrChallenged | Outcome::Unreachable | Outcome::NotProbed => UNSURE,
    }
}

/// The text with the escape codes of a style around it.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}
