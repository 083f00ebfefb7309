//! Counts a tick's stored rows. This takes no captures and no rubric, so it is also done for a
//! tick whose captures were moved away, and for one that a later release graded.

use rayon::prelude::*;
use serde::Deserialize;

use crate::entry::{RECORD, ROWS};
use crate::files::{self, Stamp};
use crate::frames::{self, FrameReader};
use crate::record::FramePlace;
use crate::{Entry, Error, ListRef, Result, RowV1, Tally};

/// What a tick's record says of its rows, whichever rubric and revision graded them.
#[derive(Deserialize)]
pub(super) struct Claims {
    plan: Plan,
    pub tally: Tally,
    frames: Vec<FramePlace>,
}

#[derive(Deserialize)]
struct Plan {
    tick_id: String,
    vantage: String,
    rubric_version: u8,
    extended: Option<bool>,
    revision: u32,
    list: ListRef,
}

pub(super) fn check(entry: &Entry, claims: &Claims) -> Result<()> {
    let frames = (0..claims.frames.len()).into_par_iter().map(|at| count_frame(entry, claims, at));
    let (mut tally, mut covered) = (Tally::default(), Vec::new());
    for (counted, ranges) in frames.collect::<Result<Vec<_>>>()? {
        tally.merge(&counted);
        covered.extend(ranges);
    }
    covered.sort_unstable();
    let reached = covered.iter().try_fold(0, |next, &[start, end]| (start == next).then_some(end));
    let what = if reached != Some(claims.plan.list.targets) {
        "the targets do not have exactly one row each"
    } else if tally != claims.tally {
        "its tally is not that of the rows"
    } else {
        return Ok(());
    };
    Err(Error::damaged(&entry.folder.join(RECORD), what))
}

/// The tally of one frame, and the ranges of targets that it covers.
fn count_frame(entry: &Entry, claims: &Claims, index: usize) -> Result<(Tally, Vec<[usize; 2]>)> {
    let (path, plan) = (entry.folder.join(ROWS), &claims.plan);
    let content = listed_frame(entry, ROWS, &claims.frames, index, |place| place.rows_at)?;
    let mut lines = frames::lines(&content);
    if index == 0 {
        Stamp::check(lines.next().unwrap_or_default(), "rows", &path)?;
    }
    let (mut tally, mut covered) = (Tally::default(), Vec::new());
    for line in lines {
        let row: RowV1 = files::parse(line, &path)?;
        if (&row.tick_id, &row.vantage, row.rubric_version, row.extended, row.revision)
            != (&plan.tick_id, &plan.vantage, plan.rubric_version, plan.extended, plan.revision)
        {
            let what = "a row has another tick, vantage, rubric or revision than its record";
            return Err(Error::damaged(&path, what));
        }
        let targets = row.targets(plan.list.targets.min(u32::MAX as usize), &path)?;
        tally.count(&row, targets.len() as u64);
        covered.push([targets.start, targets.end]);
    }
    Ok((tally, covered))
}

/// The content of a frame that the record lists, which must end where the next one starts.
/// Bytes between the listed frames would be rows that readers show and no check sees.
pub(super) fn listed_frame(
    entry: &Entry,
    file: &str,
    places: &[FramePlace],
    index: usize,
    offset: fn(&FramePlace) -> u64,
) -> Result<Vec<u8>> {
    let frame = FrameReader::at(&entry.folder.join(file), offset(&places[index]))?;
    let end = places.get(index + 1).map(offset).or(entry.seal.file(file).map(|file| file.bytes));
    if (index == 0 && frame.offset != 0) || end != Some(frame.end) {
        let what = format!("frame {index} is not where it says");
        return Err(Error::damaged(&entry.folder.join(RECORD), what));
    }
    Ok(frame.content)
}
