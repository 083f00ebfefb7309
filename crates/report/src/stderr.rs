//! Warnings and errors, on standard error.

use std::io::Write;

use tollscope_index::damage::{self, Damage};

use crate::{escape, style};

/// Writes to standard error. If nobody reads that, the command goes on.
pub fn aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(message: &str) {
    aside(&format!("{} {}\n", style::paint(style::UNSURE, "warning:"), escape::terminal(message)));
}

/// Warns of each damaged file of an archive, and says what to do.
pub fn warn_of_damage(all: &[Damage]) {
    for sentence in damage::in_words(all) {
        warn(&format!("{sentence} {}", damage::REMEDY));
    }
}

/// Prints `error:` and the error with its causes, escaped.
pub fn report_error(error: &anyhow::Error) {
    let message = escape::terminal(&format!("{error:#}"));
    aside(&format!("{} {message}\n", style::paint(style::BAD, "error:")));
}
