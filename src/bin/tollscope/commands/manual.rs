//! `tollscope completions` and `tollscope man`: both come from the flags' own definitions.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Cli;
use crate::{Exit, Output};

const COMPLETION_EXAMPLES: &str = "\
Examples:
  tollscope completions bash > ~/.local/share/bash-completion/completions/tollscope
  tollscope completions zsh > ~/.zfunc/_tollscope
  tollscope completions fish > ~/.config/fish/completions/tollscope.fish";

const MAN_EXAMPLES: &str = "\
Examples:
  tollscope man | man -l -
  tollscope man --out ~/.local/share/man/man1";

#[derive(clap::Args)]
#[command(after_help = COMPLETION_EXAMPLES)]
pub struct CompletionArgs {
    /// The shell
    shell: Shell,
}

#[derive(clap::Args)]
#[command(after_help = MAN_EXAMPLES)]
pub struct ManArgs {
    /// Write a page for every command into this folder, in place of printing the main one
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn completions(args: &CompletionArgs, out: &mut Output) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "tollscope", &mut script);
    out.block(&String::from_utf8(script)?).map(|()| Exit::Passed)
}

pub fn man(args: &ManArgs, out: &mut Output) -> Result<Exit> {
    if let Some(folder) = &args.out {
        std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        out.block(&String::from_utf8(page)?)?;
    }
    Ok(Exit::Passed)
}
