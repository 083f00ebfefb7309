//! Grades a saved response under every version of the rubric, with no network.
//!
//!     cargo run --example compare_versions -- tests/fixtures/mpp.http

use std::error::Error;

use tollscope::Rubric;
use tollscope::evidence::saved;
use tollscope::health::{ProbeClass, judge_saved};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: compare_versions FILE")?;
    for response in saved::read(&std::fs::read(path)?, None)? {
        for rubric in Rubric::all() {
            let grade = judge_saved(&response, ProbeClass::Executed, rubric).grade;
            println!("version {rubric}: {:<5} {}", grade.rule, grade.outcome.label());
        }
    }
    Ok(())
}
