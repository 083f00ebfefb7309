//! `tollscope lint`: diagnose a record or a document, with no network.

mod legal_context;
mod manifest;
mod txt;

use anyhow::Result;

use crate::{Exit, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Diagnose an _x402 TXT record, and write the corrected one
    Txt(txt::Args),
    /// Show every violation of a /.well-known/x402 manifest at once
    Manifest(manifest::Args),
    /// Read a /.well-known/legal-context.json as a buyer would
    LegalContext(legal_context::Args),
}

pub fn run(command: &Command, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Txt(args) => txt::run(args, out),
        Command::Manifest(args) => manifest::run(args, out),
        Command::LegalContext(args) => legal_context::run(args, out),
    }
}
