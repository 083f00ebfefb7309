//! Colours. They only ever repeat what the words say, and are stripped when output is no terminal.

use anstyle::{AnsiColor, Style};
use tollscope_health::Outcome;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

pub fn of(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Quoted => GOOD,
        Outcome::AnsweredNoQuote => BAD,
        Outcome::BlockedOrChallenged | Outcome::Unreachable | Outcome::NotProbed => UNSURE,
    }
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}
