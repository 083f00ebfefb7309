//! The commands, and the flags that all of them take.

use std::path::PathBuf;

use clap::{ColorChoice, Parser, Subcommand};

use crate::commands::{check, demo, explain, grade, targets};

const AFTER_HELP: &str = "\
Exit codes: 0 passed, 1 failed, 2 bad usage or input, 3 could not tell.
Settings come from flags, then TOLLSCOPE_* variables, then tollscope.toml.";

/// Probe and grade the endpoints that AI agents pay for: x402, MPP and paid MCP tools.
///
/// tollscope never pays, holds no key and sends no credential.
#[derive(Parser)]
#[command(name = "tollscope", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Print one JSON object a line
    #[arg(long, global = true, help_heading = "General")]
    pub json: bool,

    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "General"
    )]
    pub color: ColorChoice,

    /// Read settings from this file in place of ./tollscope.toml
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    pub config: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Probe live endpoints and grade what they answer
    Check(Box<check::Args>),
    /// Grade saved responses (`curl -i` output or HAR), offline
    Grade(grade::Args),
    /// Show what a list or a catalogue would be probed as
    Targets(Box<targets::Args>),
    /// Explain a rule, a sub-code or an outcome
    Explain(explain::Args),
    /// Probe a sample population on loopback, with no network
    Demo(demo::Args),
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
