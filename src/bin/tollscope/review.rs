//! What `check` and `grade` add to a grade: findings, pins, and how long the terms have stood.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tollscope::Outcome;
use tollscope_archive::Archive;
use tollscope_findings::pins::{self, Pins, UpdateError, Updated, Verdict};
use tollscope_findings::{Case, Diagnosis, Gate, Tokens, diagnose};
use tollscope_runs::doctor::past_quotes;

use crate::draft::DraftFile;
use crate::exit::Exit;
use crate::gate::GateArgs;
use crate::input;

#[derive(clap::Args)]
#[command(next_help_heading = "Before paying")]
pub struct ReviewArgs {
    /// Fail unless every offer is within the payees, assets, networks and ceilings in this file
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,

    /// Pin the terms that are quoted now, making the file if there is none
    #[arg(long)]
    update_pins: bool,

    /// Say how long the price and the payee have stood in this archive
    #[arg(long, value_name = "DIR")]
    archive: Option<PathBuf>,

    #[command(flatten)]
    gate: GateArgs,
}

/// One response, reviewed. In JSON these fields stand beside the observation's.
#[derive(Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    pub pins: Option<Verdict>,
    pub pins_updated: Option<Updated>,
    #[serde(rename = "result")]
    pub exit: Exit,
}

#[derive(Default)]
pub struct Reviewer {
    pub gate: Gate,
    pub tokens: Option<Tokens>,
    pub pins: Option<Pins>,
    pub archive: Option<Archive>,
    /// The pins file and its text, if it is to be updated.
    updating: Option<(PathBuf, String)>,
}

impl ReviewArgs {
    /// Reads every file before anything is sent.
    pub fn reviewer(&self) -> Result<Reviewer> {
        ensure!(self.pins.is_some() || !self.update_pins, "--update-pins needs --pins FILE");
        let mut reviewer = Reviewer::new(&self.gate, self.archive.as_deref())?;
        let Some(path) = &self.pins else { return Ok(reviewer) };
        ensure!(path != "-" || !self.update_pins, "--update-pins cannot write to standard input");
        let text = match self.update_pins && !path.exists() {
            true => String::new(),
            false => input::read_text(path).context("--pins")?,
        };
        reviewer.pins = Some(Pins::parse(&text).with_context(|| input::name(path))?);
        reviewer.updating = self.update_pins.then(|| (path.clone(), text));
        Ok(reviewer)
    }
}

pub fn read_pins(path: &Path) -> Result<Pins> {
    Pins::parse(&input::read_text(path).context("--pins")?).with_context(|| input::name(path))
}

impl Reviewer {
    pub fn new(gate: &GateArgs, archive: Option<&Path>) -> Result<Self> {
        Ok(Self {
            gate: gate.gate(),
            tokens: Some(gate.tokens()?),
            archive: archive.map(Archive::open).transpose()?,
            ..Self::default()
        })
    }

    /// Moves the pins if that was asked for, and then reviews.
    pub fn update_and_review(&mut self, case: Case<'_>) -> Result<Review> {
        let pins_updated = self.update_pins(&case)?;
        Ok(Review { pins_updated, ..self.review(case)? })
    }

    pub fn review(&self, case: Case<'_>) -> Result<Review> {
        let (observation, reply) = (case.observation, case.reply);
        let past =
            self.archive.as_ref().map(|archive| past_quotes(archive, observation)).transpose()?;
        let mut case: Case<'_> = case;
        (case.past, case.pins) = (past.as_deref(), self.pins.as_ref());
        let mut diagnosis = diagnose(&case, self.tokens.as_ref().unwrap_or(Tokens::built_in()));
        self.gate.apply(&mut diagnosis);
        let pins = self.pins.as_ref().map(|pins| pins.check_observed(observation, reply));

        let fails = diagnosis.findings.iter().any(|f| self.gate.fail_on().takes(f.severity))
            || pins.as_ref().is_some_and(|verdict| !verdict.allowed);
        // A blocked request stays "could not tell", whatever was found in the refusal.
        let exit = match observation.grade.outcome {
            Outcome::Quoted if fails => Exit::Failed,
            outcome => outcome.into(),
        };
        Ok(Review { diagnosis, pins, pins_updated: None, exit })
    }

    fn update_pins(&mut self, case: &Case<'_>) -> Result<Option<Updated>> {
        let Some((path, text)) = &mut self.updating else { return Ok(None) };
        let url = case.observation.url.as_ref().context("--update-pins needs --url")?;
        let response = case.reply.response();
        let updated = match pins::update(text, url, case.observation.mcp_tool.as_deref(), response)
        {
            Ok(updated) => updated,
            // The check that follows refuses it, and says why.
            Err(UpdateError::Response(_)) => return Ok(None),
            Err(error) => return Err(error).with_context(|| input::name(path)),
        };
        if updated.text != *text {
            DraftFile::beside(path)?.finish(&updated.text)?;
            self.pins = Some(Pins::parse(&updated.text)?);
            text.clone_from(&updated.text);
        }
        Ok(Some(updated))
    }
}
