//! Derives a tick's rows again from its captures, and compares the bytes.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use tollscope_health::regrade::{REVISIONS, is_regraded, moved_fields};

use super::Findings;
use crate::entry::{CAPTURES, RECORD, ROWS};
use crate::files::{self, Stamp};
use crate::frames::{self, FrameReader};
use crate::rows::ParsedLine;
use crate::tick::{Check, Deriver, read_events};
use crate::{Entry, Error, Event, Result, Tally, TargetList, Tick};

/// What replaying some frames found.
#[derive(Default)]
struct Replayed {
    found: Findings,
    tally: Tally,
    checks: Vec<Check>,
    covered: Vec<Range<usize>>,
}

impl Replayed {
    fn merge(mut self, mut other: Self) -> Self {
        self.tally.merge(&other.tally);
        self.checks.append(&mut other.checks);
        self.covered.append(&mut other.covered);
        Self { found: self.found.merge(other.found), ..self }
    }
}

pub(super) fn check(entry: &Entry, tick: &Tick, list: &TargetList) -> Findings {
    let replay = |index: usize| {
        let mut replayed = Replayed::default();
        if let Err(error) = replay_frame(entry, tick, list, index, &mut replayed) {
            replayed.found.fault(error);
        }
        replayed
    };
    let frames = (0..tick.frames.len()).into_par_iter().map(replay);
    let Replayed { mut found, tally, checks, mut covered } =
        frames.reduce(Replayed::default, Replayed::merge);
    if !found.errors.is_empty() {
        return found;
    }
    covered.sort_unstable_by_key(|range| range.start);
    let reached =
        covered.iter().try_fold(0, |next, range| (range.start == next).then_some(range.end));
    let claims = [
        (reached == Some(list.len()), "the targets do not have exactly one row each"),
        (checks == tick.checks, "its reference checks are not those of the captures"),
        (tally == tick.tally || found.rows.regraded > 0, "its tally is not that of the rows"),
    ];
    for (_, what) in claims.into_iter().filter(|(holds, _)| !holds) {
        found.fault(Error::damaged(&entry.folder.join(RECORD), what));
    }
    found
}

fn replay_frame(
    entry: &Entry,
    tick: &Tick,
    list: &TargetList,
    index: usize,
    replayed: &mut Replayed,
) -> Result<()> {
    let (captures_path, rows_path) = (entry.folder.join(CAPTURES), entry.folder.join(ROWS));
    let (place, next) = (tick.frames[index], tick.frames.get(index + 1));
    let captures = FrameReader::at(&captures_path, place.captures_at)?;
    let rows = FrameReader::at(&rows_path, place.rows_at)?;

    // Bytes between the listed frames would be rows that readers show and no replay sees.
    let length = |name: &str| entry.seal.file(name).map(|file| file.bytes);
    let ends = next.map_or((length(CAPTURES), length(ROWS)), |next| {
        (Some(next.captures_at), Some(next.rows_at))
    });
    let starts_well = index > 0 || (place.captures_at, place.rows_at) == (0, 0);
    if !starts_well || ends != (Some(captures.end), Some(rows.end)) {
        return Err(Error::damaged(
            &entry.folder.join(RECORD),
            format!("frame {index} is not where it says"),
        ));
    }

    let mut stored_lines = frames::lines(&rows.content);
    if index == 0 {
        Stamp::check(stored_lines.next().unwrap_or_default(), "rows", &rows_path)?;
    }
    let deriver = Deriver { plan: &tick.plan, list, checks: &tick.checks, is_open: false };
    let (mut derived, mut next_capture) = (Vec::new(), place.first_capture);
    for stored in read_events(&captures.content, list.len()) {
        let stored = stored.map_err(|why| Error::damaged(&captures_path, why))?;
        if !stored.numbers().is_empty()
            && std::mem::replace(&mut next_capture, stored.numbers().end) != stored.first
        {
            return Err(Error::damaged(
                &captures_path,
                format!("capture {} is out of order", stored.first),
            ));
        }
        if let Event::Check(probe) = &stored.event {
            replayed.checks.push(Check::of(probe, stored.first));
        }
        let Some(rows) = deriver.rows(&stored.event, stored.first, tick.plan.rubric_version) else {
            continue;
        };
        derived.clear();
        deriver.write(&rows, &mut derived);
        replayed.tally.count(&rows.observation, rows.len());
        for (line, targets) in frames::lines(&derived).zip(&rows.targets) {
            let subject = || {
                format!("the row of {} in {}", list.target(targets.start).url, tick.plan.tick_id)
            };
            let held = stored_lines
                .next()
                .ok_or_else(|| Error::damaged(&rows_path, format!("{} is missing", subject())))?;
            let counts = &mut replayed.found.rows;
            if held == line {
                counts.identical += targets.len() as u64;
            } else if let Some(why) = disagreement(held, line, &rows_path) {
                counts.disagreeing += targets.len() as u64;
                replayed.found.fault(Error::damaged(&rows_path, format!("{} {why}", subject())));
            } else {
                counts.regraded += targets.len() as u64;
            }
        }
        replayed.covered.extend(rows.targets);
    }
    match stored_lines.next() {
        Some(_) => Err(Error::damaged(
            &rows_path,
            format!("frame {index} has a row that no capture gives"),
        )),
        None => Ok(()),
    }
}

/// How two lines that differ disagree, or `None` if a revision's record accounts for it.
fn disagreement(held: &[u8], derived: &[u8], path: &Path) -> Option<String> {
    let parse = |line| files::parse::<ParsedLine>(line, path);
    let (Ok(held), Ok(derived)) = (parse(held), parse(derived)) else {
        return Some("cannot be read".to_owned());
    };
    let identity = |l: &ParsedLine| {
        (l.target, l.range, l.endpoint_id, l.vantage.clone(), l.tick_id.clone(), l.captures.clone())
    };
    if identity(&held) != identity(&derived) {
        return Some("names another target, tick or capture".to_owned());
    }
    let (held, derived) = (held.observation, derived.observation);
    if held.grade.revision > derived.grade.revision {
        return Some(format!(
            "is of revision {}, which needs a newer tollscope",
            held.grade.revision
        ));
    }
    (!is_regraded(&held, &derived, REVISIONS)).then(|| {
        match moved_fields(&held, &derived).join(", ") {
            none if none.is_empty() => "is not written as its captures give it".to_owned(),
            fields => format!("differs from what its captures give, in {fields}"),
        }
    })
}
