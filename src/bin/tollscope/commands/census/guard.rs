//! `tollscope census guard`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;
use tollscope::discovery::census::{MAX_ARTIFACT_BYTES, guard};

use crate::exit::Exit;
use crate::input;
use crate::output::{self, Output};
use crate::render::instruments;

const EXAMPLES: &str = "\
Examples:
  tollscope census guard census/census.json census/series.csv
  tollscope census guard --self-test

Exit codes: 0 clean, 1 a defect, 2 a file is cut short, of an unknown version or no artifact.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Artifacts of run, compare or walk, and series; - is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Show the self-test, which always runs first. This is the default with no FILE
    #[arg(long, alias = "selftest")]
    self_test: bool,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    if args.self_test || args.files.is_empty() {
        let trials = guard::self_test();
        let passed = trials.iter().all(|trial| trial.passed);
        match out.is_json {
            true => out.json(&json!({"passed": passed, "self_test": trials}))?,
            false => out.block(&instruments::trials(&trials, passed, out.width))?,
        }
        if !passed {
            return Ok(Exit::Failed);
        }
    } else {
        trust()?;
    }
    let mut exit = Exit::Passed;
    for path in &args.files {
        let name = input::name(path);
        let text = input::read_text_within(path, MAX_ARTIFACT_BYTES);
        match text.and_then(|text| guard::check(&text).with_context(|| name.clone())) {
            Ok(defects) => {
                exit = exit.max(Exit::of_test(defects.is_empty()));
                match out.is_json {
                    true => out.json(
                        &json!({"file": name, "passed": defects.is_empty(), "defects": defects}),
                    )?,
                    false => out.block(&instruments::defects(&defects, &name, out.width))?,
                }
            }
            Err(error) => {
                output::report_error(&error);
                exit = Exit::BadInput;
            }
        }
    }
    Ok(exit)
}

/// The guard is used only once it has passed its self-test.
pub fn trust() -> Result<()> {
    match guard::self_test().iter().find(|trial| !trial.passed) {
        Some(trial) => bail!("the guard failed its self-test on {}; this is our bug", trial.input),
        None => Ok(()),
    }
}
