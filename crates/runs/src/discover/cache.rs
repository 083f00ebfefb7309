//! The failures that a resolver remembers.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use tollscope_discovery::Site;
use tollscope_discovery::resolution::{Report, Verdict};

const MAX_ENTRIES: usize = 5000;

/// A host decides how large its report is, and must not decide how much memory we keep.
const MAX_REPORT_BYTES: usize = 16 * 1024;

/// A site, and whether it was allowed to be private.
type Key = (Site, bool);

#[derive(Default)]
pub(super) struct Failures {
    reports: HashMap<Key, (Instant, Report)>,
    oldest_first: VecDeque<Key>,
}

impl Failures {
    pub fn get(&self, key: &Key, now: Instant) -> Option<Report> {
        self.reports.get(key).filter(|(until, _)| now < *until).map(|(_, report)| report.clone())
    }

    pub fn note(&mut self, key: Key, report: &Report, now: Instant) {
        let minutes = match report.verdict {
            Verdict::Discoverable | Verdict::Inherited => return,
            Verdict::NoRecord => 30,
            Verdict::Invalid => 5,
            Verdict::Uninformative | Verdict::Unreachable => 1,
        };
        if !serde_json::to_vec(report).is_ok_and(|json| json.len() <= MAX_REPORT_BYTES) {
            return;
        }
        let entry = (now + Duration::from_secs(60 * minutes), report.clone());
        if self.reports.insert(key.clone(), entry).is_some() {
            self.oldest_first.retain(|held| *held != key);
        }
        self.oldest_first.push_back(key);
        if let Some(oldest) = self.oldest_first.pop_front_if(|_| self.reports.len() > MAX_ENTRIES) {
            self.reports.remove(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use tollscope_discovery::resolution::Attempt;
    use tollscope_evidence::Timestamp;

    use super::*;

    fn entry(number: usize, verdict: Verdict) -> (Key, Report) {
        let site: Site = format!("h{number}.test").parse().unwrap();
        let own = Attempt::begin(&site, None);
        let mut report = Report::new(&site, own, Vec::new(), Timestamp::UNIX_EPOCH);
        report.verdict = verdict;
        ((site, false), report)
    }

    #[test]
    fn each_failure_has_its_own_life_and_a_success_has_none() {
        use Verdict::*;
        let now = Instant::now();
        for (verdict, seconds) in
            [(NoRecord, 1800), (Invalid, 300), (Unreachable, 60), (Inherited, 0)]
        {
            let (mut failures, (key, report)) = (Failures::default(), entry(0, verdict));
            failures.note(key.clone(), &report, now);
            let is_held = |after| failures.get(&key, now + Duration::from_secs(after)).is_some();
            assert_eq!((0..2000).filter(|&after| is_held(after)).count(), seconds, "{verdict}");
        }
    }

    #[test]
    fn the_oldest_makes_room_and_one_noted_again_is_young() {
        let (mut failures, now) = (Failures::default(), Instant::now());
        for number in (0..MAX_ENTRIES).chain([0, MAX_ENTRIES]) {
            let (key, report) = entry(number, Verdict::NoRecord);
            failures.note(key, &report, now);
        }
        let is_held = |number| failures.get(&entry(number, Verdict::NoRecord).0, now).is_some();
        assert_eq!([0, 1, 2, MAX_ENTRIES].map(is_held), [true, false, true, true]);
    }
}
