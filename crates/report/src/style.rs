//! Colours. They only ever repeat what the words say, and are stripped when output is no terminal.

use anstyle::{AnsiColor, Style};
use tollscope_health::{Observation, Outcome};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// For "could not tell".
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub(crate) const QUIET: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

/// The class in `report.css` that has a style's colour.
pub(crate) fn class(style: Style) -> &'static str {
    match style {
        GOOD => "good",
        BAD => "bad",
        UNSURE => "unsure",
        _ => "quiet",
    }
}

pub(crate) fn of_observation(observation: &Observation) -> Style {
    if observation.published { of(observation.grade.outcome) } else { UNSURE }
}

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
