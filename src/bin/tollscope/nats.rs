//! The flags that say how to reach NATS.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tollscope_fleet::{Credentials, Nats};
use tollscope_net::ExtraRoots;

use crate::input;

#[derive(clap::Args)]
#[command(next_help_heading = "Fleet")]
pub struct NatsArgs {
    /// A NATS server, as tls://HOST:4222; repeatable. It may hold USER:PASSWORD@
    // Text, so that clap's message for a bad value cannot repeat a password.
    #[arg(long, value_name = "URL")]
    nats: Vec<String>,

    /// A NATS .creds file, or a file with a user's NKey seed
    #[arg(long, value_name = "FILE")]
    nats_creds: Option<PathBuf>,

    /// Trust these certificates for NATS, beside the built-in roots
    #[arg(long, value_name = "PEM")]
    nats_ca_file: Option<PathBuf>,
}

impl NatsArgs {
    /// `None` without `--nats`.
    pub fn nats(&self) -> Result<Option<Nats>> {
        if self.nats.is_empty() {
            let has_files = self.nats_creds.is_some() || self.nats_ca_file.is_some();
            ensure!(
                !has_files,
                "--nats-creds and --nats-ca-file are for a fleet, which needs --nats"
            );
            return Ok(None);
        }
        let mut nats = Nats::parse(&self.nats.join(",")).context("--nats")?;
        if let Some(path) = &self.nats_creds {
            let text = input::read_text(path).context("--nats-creds")?;
            nats.credentials = Some(Credentials::parse(&text).with_context(|| input::name(path))?);
        }
        if let Some(path) = &self.nats_ca_file {
            let pem = input::read_text(path).context("--nats-ca-file")?;
            nats.extra_roots = ExtraRoots::from_pem(&pem).with_context(|| input::name(path))?;
        }
        Ok(Some(nats))
    }
}
