//! From an event to its rows. The collector, recovery, `verify` and `regrade` all come through here.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tollscope_evidence::{Probe, Reply, VantageCheck};
use tollscope_health::{Rubric, graded_capture, judge};

use super::Event;
use crate::TargetList;
use crate::rows::{self, Rows};

/// A round of requests to the reference endpoints.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Check {
    /// The numbers of its captures, from one up to another.
    pub numbers: [u64; 2],
    /// Each reference with its failure, or nothing if one answered.
    pub failures: Vec<String>,
}

impl Check {
    pub fn of(probe: &Probe, first: u64) -> Self {
        let failures = match VantageCheck::of(probe.captures()) {
            VantageCheck::Failed(failures) => failures,
            _ => Vec::new(),
        };
        Self { numbers: [first, first + probe.captures().len() as u64], failures }
    }

    pub fn failed(&self) -> bool {
        !self.failures.is_empty()
    }

    fn captures(&self) -> Range<u64> {
        self.numbers[0]..self.numbers[1].min(self.numbers[0].saturating_add(1024))
    }
}

pub(crate) struct Deriver<'a> {
    pub list: &'a TargetList,
    pub checks: &'a [Check],
    /// Whether the tick is still running, so that a check is yet to come after the last capture.
    pub is_open: bool,
}

impl Deriver<'_> {
    /// The rows of an event whose first capture has the number `first`, if it gives any.
    pub fn rows(&self, event: &Event, first: u64, rubric: Rubric) -> Option<Rows> {
        let targets = event.targets();
        let target = self.list.target(targets.first()?.start);
        let skipped;
        let (probe, own) = match event {
            Event::Skipped { skip, at, rests_on, .. } => {
                skipped = rows::skipped_probe(target, skip.clone(), *at);
                (&skipped, rests_on.clone())
            }
            Event::Check(probe) | Event::Robots { probe, .. } | Event::Probed { probe, .. } => {
                (probe, first..first + probe.captures().len() as u64)
            }
        };
        let has_failure =
            probe.captures().iter().any(|capture| matches!(capture.reply, Reply::Failed(_)));
        let failed = has_failure && matches!(graded_capture(probe, rubric).reply, Reply::Failed(_));
        let (vantage, check) = self.vantage(failed.then_some(first));
        let observation = judge(target, probe, &vantage, rubric);
        let captures = own.chain(check.into_iter().flat_map(Check::captures)).collect();
        let is_range = !matches!(event, Event::Probed { .. });
        Some(Rows { is_range, targets, captures, observation })
    }

    /// What the checks say of a row, and the check that says it. `failure` is the number of the
    /// probe's first capture, if it got no response.
    ///
    /// "Beside" goes by the order of the file and not by the clock, which can jump.
    fn vantage(&self, failure: Option<u64>) -> (VantageCheck, Option<&Check>) {
        if let Some(first) = self.checks.first().filter(|_| self.checks.iter().all(Check::failed)) {
            return (VantageCheck::Failed(first.failures.clone()), Some(first));
        }
        let Some(number) = failure else { return (VantageCheck::NotNeeded, None) };
        let (before, after) =
            self.checks.split_at(self.checks.partition_point(|c| c.numbers[0] < number));
        let failed = before.last().into_iter().chain(after.first()).find(|check| check.failed());
        match (failed, before.last()) {
            (Some(failed), _) => (VantageCheck::Unsteady, Some(failed)),
            // The tick was cut off before it could show that our connection had held.
            (None, Some(last)) if after.is_empty() && !self.is_open => {
                (VantageCheck::Unsteady, Some(last))
            }
            (None, Some(passed)) => (VantageCheck::Passed, Some(passed)),
            (None, None) => (VantageCheck::Disabled, None),
        }
    }
}
