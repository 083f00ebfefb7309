//! `tollscope lint`: diagnose a record or a document, with no network.

mod manifest;
mod txt;

use anyhow::Result;

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Diagnose an _x402 TXT record, and write the corrected one
    Txt(txt::Args),
    /// Show every violation of a /.well-known/x402 manifest at once
    Manifest(manifest::Args),
}

pub fn run(command: &Command, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Txt(args) => txt::run(args, out),
        Command::Manifest(args) => manifest::run(args, out),
    }
}
