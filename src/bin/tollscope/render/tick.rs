//! The summary of a sealed tick.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use tollscope::Outcome;
use tollscope_archive::{Digest, Entry};
use tollscope_evidence::{SkipReason, Timestamp};

use super::sheet::Sheet;
use super::style::{GOOD, UNSURE};

#[derive(Serialize)]
pub struct Summary<'a> {
    tick_id: &'a str,
    vantage: &'a str,
    started_at: Timestamp,
    elapsed_ms: u128,
    ended_early: Option<SkipReason>,
    targets: u64,
    /// Every outcome, so that a script need not treat a missing one as zero.
    outcomes: BTreeMap<Outcome, u64>,
    withheld: u64,
    rules: &'a BTreeMap<String, u64>,
    not_probed: &'a BTreeMap<String, u64>,
    entry: u64,
    seal: Digest,
    bytes: u64,
}

impl<'a> Summary<'a> {
    pub fn of(entry: &'a Entry, elapsed: Duration) -> Option<Self> {
        let (tick, plan) = entry.tick().map(|tick| (tick, &tick.plan))?;
        let count =
            |outcome: &Outcome| (*outcome, tick.tally.outcomes.get(outcome).copied().unwrap_or(0));
        Some(Self {
            tick_id: &plan.tick_id,
            vantage: &plan.vantage,
            started_at: plan.started_at,
            elapsed_ms: elapsed.as_millis(),
            ended_early: tick.ended_early,
            targets: tick.tally.rows,
            outcomes: Outcome::ALL.iter().map(count).collect(),
            withheld: tick.tally.withheld,
            rules: &tick.tally.rules,
            not_probed: &tick.tally.not_probed,
            entry: entry.sequence(),
            seal: entry.digest,
            bytes: entry.seal.files.iter().map(|file| file.bytes).sum(),
        })
    }

    pub fn sheet(&self, width: usize) -> String {
        let (style, verdict) =
            if self.ended_early.is_some() { (UNSURE, "Sealed early") } else { (GOOD, "Sealed") };
        let seconds = self.elapsed_ms as f64 / 1000.0;
        let subject = format!(
            "{} from {}: {} targets in {seconds:.1} s",
            self.tick_id, self.vantage, self.targets
        );
        let mut sheet = Sheet::new(style, verdict, &subject, width);
        let digits = self.targets.to_string().len();
        for (outcome, rows) in &self.outcomes {
            sheet.whole("rows", &format!("{rows:digits$}  {}", outcome.label()));
        }
        sheet.whole(
            "rows",
            &format!("{:digits$}  Withheld, as the answer may be about our request", self.withheld),
        );
        if !self.not_probed.is_empty() {
            let reasons = self.not_probed.iter().map(|(reason, rows)| format!("{rows} {reason}"));
            sheet.wrapped("unprobed", &reasons.collect::<Vec<_>>().join(", "));
        }
        sheet.whole("seal", &self.seal.to_string());
        sheet.whole("stored", &format!("entry {}, {} bytes", self.entry, self.bytes));
        sheet.finish()
    }
}
