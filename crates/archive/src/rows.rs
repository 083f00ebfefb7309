//! Rows: how they are written, and reading them back with ranges and missed ticks expanded.

use std::ops::Range;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tollscope_evidence::{
    Capture, EndpointId, Method, Probe, Request, Skip, SkipReason, Step, Target, VantageCheck,
};
use tollscope_health::{Observation, ProbeClass, judge};

use crate::entry::ROWS;
use crate::files::{self, Stamp};
use crate::frames::{self, FrameReader};
use crate::{Entry, Error, Gap, Period, Record, Result, TargetList};

/// The rows of one event: one observation, and the targets that it is for.
pub(crate) struct Rows {
    pub targets: Vec<Range<usize>>,
    /// Whether they are stored as ranges.
    pub is_range: bool,
    pub captures: Vec<u64>,
    pub observation: Observation,
}

/// The line of one target. Its members are in this order, so that a reader can filter on the first.
#[derive(Serialize)]
struct RowLine<'a> {
    target: usize,
    endpoint_id: EndpointId,
    vantage: &'a str,
    tick_id: &'a str,
    captures: &'a [u64],
    #[serde(flatten)]
    observation: &'a Observation,
}

/// The line of a range of targets. The members that tell them apart are those of the first.
#[derive(Serialize)]
struct RangeLine<'a> {
    range: [usize; 2],
    vantage: &'a str,
    tick_id: &'a str,
    captures: &'a [u64],
    #[serde(flatten)]
    observation: &'a Observation,
}

/// Either kind of line, read in full.
#[derive(Deserialize)]
pub struct ParsedLine {
    pub target: Option<usize>,
    pub range: Option<[usize; 2]>,
    pub endpoint_id: Option<EndpointId>,
    pub vantage: String,
    pub tick_id: String,
    pub captures: Vec<u64>,
    #[serde(flatten)]
    pub observation: Observation,
}

impl Rows {
    pub fn len(&self) -> u64 {
        self.targets.iter().map(|range| range.len() as u64).sum()
    }

    pub fn write(&self, vantage: &str, tick_id: &str, list: &TargetList, out: &mut Vec<u8>) {
        let Self { captures, observation, .. } = self;
        for &Range { start, end } in &self.targets {
            if self.is_range {
                files::push_json_line(
                    out,
                    &RangeLine { range: [start, end], vantage, tick_id, captures, observation },
                );
            } else {
                let endpoint_id = list.id(start);
                files::push_json_line(
                    out,
                    &RowLine {
                        target: start,
                        endpoint_id,
                        vantage,
                        tick_id,
                        captures,
                        observation,
                    },
                );
            }
        }
    }
}

/// A skip as the probe that the rubric grades.
pub(crate) fn skipped_probe(target: &Target, skip: Skip, at: Timestamp) -> Probe {
    let request = Request::new(target.method.unwrap_or(Method::Get), target.url.clone());
    Capture::skipped(Step::Request, request, skip, at).into()
}

/// One target's row in one tick.
pub struct Row<'a> {
    pub target: usize,
    /// When its tick began or was due.
    pub tick_at: Timestamp,
    /// One line of JSON, without its line feed.
    pub json: &'a [u8],
}

/// A stored line, before ranges are expanded.
pub enum Line<'a> {
    One { target: usize, json: &'a [u8] },
    Range(Range<usize>, Box<ParsedLine>),
}

/// Shows each stored line of a tick with the index of its frame, once its file is seen to be the one that was sealed.
pub fn for_each_line<E: From<Error>>(
    entry: &Entry,
    list_len: usize,
    mut visit: impl FnMut(usize, Line<'_>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let path = entry.checked(ROWS)?;
    for (index, frame) in FrameReader::open(&path)?.enumerate() {
        let frame = frame?;
        let mut lines = frames::lines(&frame.content);
        if frame.offset == 0 {
            Stamp::check(lines.next().unwrap_or_default(), "rows", &path)?;
        }
        lines.try_for_each(|json| visit(index, read_line(json, list_len, &path)?))?;
    }
    Ok(())
}

pub fn read_line<'a>(json: &'a [u8], list_len: usize, path: &Path) -> Result<Line<'a>> {
    let outside = || Error::damaged(path, "a row names no target of the list");
    if let Some(rest) = json.strip_prefix(b"{\"target\":") {
        let digits = &rest[..rest.iter().take_while(|b| b.is_ascii_digit()).count()];
        let target = std::str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        return Ok(Line::One {
            target: target.filter(|&at| at < list_len).ok_or_else(outside)?,
            json,
        });
    }
    let parsed: ParsedLine = files::parse(json, path)?;
    let [start, end] =
        parsed.range.filter(|[start, end]| start < end && *end <= list_len).ok_or_else(outside)?;
    Ok(Line::Range(start..end, Box::new(parsed)))
}

/// Shows the row of each wanted target, for each of an entry's ticks that is within the period.
pub fn for_each_row(
    entry: &Entry,
    list: &TargetList,
    period: Period,
    is_wanted: impl Fn(usize) -> bool,
    mut visit: impl FnMut(Row<'_>) -> Result<()>,
) -> Result<()> {
    let mut show = |line: Line<'_>, tick_at: Timestamp| match line {
        Line::One { target, json } if is_wanted(target) => visit(Row { target, tick_at, json }),
        Line::One { .. } => Ok(()),
        Line::Range(targets, mut line) => {
            targets.filter(|&target| is_wanted(target)).try_for_each(|target| {
                visit(Row { target, tick_at, json: &expand(&mut line, target, list) })
            })
        }
    };
    match &entry.record {
        Record::Tick(tick) if period.holds(tick.plan.started_at) => {
            for_each_line(entry, list.len(), |_, line| show(line, tick.plan.started_at))
        }
        Record::Gap(gap) if !list.is_empty() => {
            gap.missed().filter(|(_, due)| period.holds(*due)).try_for_each(|(id, due)| {
                show(Line::Range(0..list.len(), Box::new(missed_line(gap, id, due, list))), due)
            })
        }
        _ => Ok(()),
    }
}

/// The row of one target of a range.
pub fn expand(line: &mut ParsedLine, index: usize, list: &TargetList) -> Vec<u8> {
    let (target, observation) = (list.target(index), &mut line.observation);
    observation.url = Some(target.url.clone());
    observation.method = target.method.map(|method| method.to_string());
    observation.mcp_tool = target.mcp_tool.clone();
    observation.probe_class =
        if target.lacks_example() { ProbeClass::ChallengeOnly } else { ProbeClass::Executed };
    let ParsedLine { vantage, tick_id, captures, observation, .. } = line;
    let mut json = files::json_line(&RowLine {
        target: index,
        endpoint_id: list.id(index),
        vantage,
        tick_id,
        captures,
        observation,
    });
    json.pop();
    json
}

fn missed_line(gap: &Gap, tick_id: String, due: Timestamp, list: &TargetList) -> ParsedLine {
    let skip = Skip::new(SkipReason::SchedulerGap, "no collector ran this tick");
    let probe = skipped_probe(list.target(0), skip, due);
    let mut observation =
        judge(list.target(0), &probe, &VantageCheck::NotNeeded, gap.rubric_version);
    observation.grade.revision = gap.revision;
    let vantage = gap.vantage.clone();
    ParsedLine {
        target: None,
        range: None,
        endpoint_id: None,
        vantage,
        tick_id,
        captures: Vec::new(),
        observation,
    }
}
