//! The report for a terminal: routes, findings, what was not checked, and who can pay.

use tollscope_findings::{Conclusion, Payer, Verdict};
use tollscope_runs::doctor::Report;

use super::{conclusion, gist, instruments, merged, outcome, reason, remarks, tally, verdict};
use crate::sheet::Sheet;
use crate::style::{self, BAD, GOOD, QUIET, STRONG, UNSURE, paint};
use crate::{escape, findings};

const PARTY_WIDTH: usize = 21;
const VERDICT_WIDTH: usize = 13;

pub fn report(report: &Report, width: usize) -> String {
    let mut routes = String::new();
    for route in &report.routes {
        let style = if route.observation.published {
            style::of(route.observation.grade.outcome)
        } else {
            UNSURE
        };
        let mut sheet = Sheet::new(style, &outcome(route), &route.name(), width);
        sheet.wrapped(if route.prices.is_empty() { "why" } else { "price" }, &gist(route));
        routes += &sheet.finish();
    }
    let style = match report.result {
        Conclusion::Passed => GOOD,
        Conclusion::Failed => BAD,
        Conclusion::CouldNotTell => UNSURE,
    };
    let mut summary = Sheet::new(style, conclusion(report), &tally(report), width);
    [instruments(report), remarks(report)]
        .concat()
        .iter()
        .for_each(|(label, text)| summary.wrapped(label, text));
    let payers: String = report.payers.iter().map(|payer| row(payer, width)).collect();

    let mut blocks = vec![routes];
    blocks.extend(findings::blocks(merged(report).into_iter(), width));
    blocks.push(summary.finish());
    blocks.push(format!("{}\n{payers}", paint(STRONG, "Who can pay, and who can list it")));
    blocks.join("\n")
}

fn row(payer: &Payer, width: usize) -> String {
    let style = match payer.verdict {
        Verdict::Yes => GOOD,
        Verdict::No => BAD,
        Verdict::WithSetup | Verdict::Unknown => UNSURE,
        Verdict::NotOffered => QUIET,
    };
    let indent = 2 + PARTY_WIDTH + VERDICT_WIDTH;
    let options = textwrap::Options::new(width.saturating_sub(indent).max(28))
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let why = textwrap::fill(&escape::terminal(&reason(payer)), options);
    format!(
        "  {:PARTY_WIDTH$}{}{}\n",
        payer.party.meaning(),
        paint(style, &format!("{:VERDICT_WIDTH$}", verdict(payer))),
        why.replace('\n', &format!("\n{:indent$}", ""))
    )
}
