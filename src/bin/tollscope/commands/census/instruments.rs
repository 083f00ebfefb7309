//! The census commands that need no network: `compare`, `score`, `report`, `battery`, `vectors`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use tollscope_census::{compare, score};
use tollscope_discovery::vectors;
use tollscope_report::census_markdown::markdown;
use tollscope_report::{census, instruments, stderr};
use tollscope_runs::census::battery;

use super::{destination, read_census};
use crate::{Exit, Output, draft, input};

#[derive(clap::Args)]
pub struct CompareArgs {
    /// The artifact of the earlier draw
    earlier: PathBuf,

    /// The artifact of the later one
    later: PathBuf,
}

pub fn compare(args: &CompareArgs, out: &mut Output) -> Result<Exit> {
    let found = compare::compare(&read_census(&args.earlier)?, &read_census(&args.later)?);
    if found.from.observed_at > found.to.observed_at {
        stderr::warn("the first draw is the later one, so each change runs back in time");
    }
    out.show(&found, |width| census::comparison(&found, width))?;
    Ok(Exit::Passed)
}

#[derive(clap::Args)]
pub struct ScoreArgs {
    /// The artifact of a draw
    #[arg(required_unless_present = "self_test")]
    artifact: Option<PathBuf>,

    /// Save the scores here
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Show only the self-test, which always runs first
    #[arg(long, alias = "selftest", conflicts_with_all = ["artifact", "out"])]
    self_test: bool,
}

pub fn score(args: &ScoreArgs, out: &mut Output) -> Result<Exit> {
    let answers = match score::self_test() {
        Ok(answers) => answers,
        Err(error) => return Ok(fail(&error.into())),
    };
    let Some(path) = &args.artifact else {
        let json = json!({"passed": true, "self_test": answers});
        out.show(&json, |width| instruments::known_answers(&answers, width))?;
        return Ok(Exit::Passed);
    };
    args.out
        .iter()
        .try_for_each(|path| destination::may_replace_artifact(path, score::ARTIFACT))?;
    let scores = score::score(&read_census(path)?).with_context(|| input::name(path))?;
    out.show(&scores, |width| instruments::scores(&scores, width))?;
    args.out.iter().try_for_each(|path| draft::save_json(path, &scores))?;
    Ok(Exit::Passed)
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The artifact of a draw
    artifact: PathBuf,

    /// Add what changed since this earlier draw
    #[arg(long, value_name = "ARTIFACT")]
    earlier: Option<PathBuf>,
}

pub fn report(args: &ReportArgs, out: &mut Output) -> Result<Exit> {
    let earlier = args.earlier.as_deref().map(read_census).transpose()?;
    let page = markdown(&read_census(&args.artifact)?, earlier.as_ref());
    out.show(&json!({"markdown": page}), |_| page)?;
    Ok(Exit::Passed)
}

#[derive(clap::Args)]
pub struct BatteryArgs {
    /// Show every case, and the mutants that it kills
    #[arg(long, short)]
    verbose: bool,
}

pub fn battery(args: &BatteryArgs, out: &mut Output) -> Result<Exit> {
    let found = battery::run();
    out.show(&found, |width| instruments::battery(&found, args.verbose, width))?;
    Ok(Exit::of_test(found.passed))
}

#[derive(clap::Args)]
pub struct VectorsArgs {
    /// Print nothing, and fail unless this file is what the generator writes
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
}

pub fn vectors(args: &VectorsArgs, out: &mut Output) -> Result<Exit> {
    let generated = vectors::generate();
    let text = serde_json::to_string_pretty(&generated)? + "\n";
    let Some(path) = &args.check else {
        out.show(&generated, |_| text)?;
        return Ok(Exit::Passed);
    };
    // Git may have changed the line ends, and that is no drift.
    let held = input::read_text(path)?;
    let passed = held.trim_end().lines().eq(text.lines());
    if out.is_json {
        out.json(&json!({"passed": passed}))?;
    }
    if passed {
        return Ok(Exit::Passed);
    }
    let line = held.lines().zip(text.lines()).take_while(|(a, b)| a == b).count() + 1;
    let name = input::name(path);
    Ok(fail(&anyhow!("{name}, line {line}: it is not what `tollscope census vectors` writes")))
}

fn fail(error: &anyhow::Error) -> Exit {
    stderr::report_error(error);
    Exit::Failed
}
