//! Validates a worker's segment and writes it to the vantage's open tick, all or nothing.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tollscope_archive::{Event, OpenTick, PublicKey, Result, shipping};
use tollscope_collector::memory::{Memory, TickContext};
use tollscope_evidence::Probe;
use tollscope_session::robots::origin_of;

use super::outbox::has_failure;

/// Limited because a skip is copied to each of its targets. A real detail is far shorter.
const MAX_DETAIL_BYTES: usize = 32 * 1024;

/// A vantage's open tick, and the state that is carried to the next.
pub(super) struct Intake {
    pub open: OpenTick,
    pub memory: Memory,
    pub needs_references: bool,
    last_check: Option<Probe>,
}

/// Maps a worker's target and capture numbers to the tick's.
pub(super) struct IndexMap {
    /// For each target of the shard, its index in the tick's list.
    indices: Vec<usize>,
    /// The captures of each robots.txt fetch, on which a later skip may rest.
    robots: HashMap<Range<u64>, Range<u64>>,
}

impl IndexMap {
    pub fn new(indices: Vec<usize>) -> Self {
        Self { indices, robots: HashMap::from([(0..0, 0..0)]) }
    }

    fn ranges(&self, own: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let indices: Vec<usize> = own.into_iter().flatten().map(|at| self.indices[at]).collect();
        indices.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    }
}

/// A valid segment's events, each with the worker's numbers for its captures.
pub(super) struct ValidSegment(Vec<(Range<u64>, Event)>);

impl Intake {
    pub fn new(open: OpenTick, memory: Memory, needs_references: bool) -> Self {
        Self { open, memory, needs_references, last_check: None }
    }

    /// Reads a segment, and says what is wrong with it if anything is.
    pub fn validate(
        &self,
        segment: &[u8],
        index_map: &IndexMap,
    ) -> std::result::Result<ValidSegment, String> {
        let (mut events, mut claimed, mut robots) = (Vec::new(), HashSet::new(), HashSet::new());
        for read in shipping::events(segment, index_map.indices.len()) {
            let (first, event) = read?;
            let numbers = first..first + event.captures().len() as u64;
            for index in event.targets().into_iter().flatten().map(|at| index_map.indices[at]) {
                let url = &self.open.list().target(index).url;
                if self.open.cover(index).is_some() || !claimed.insert(index) {
                    return Err(format!("it has a second result for {url}"));
                }
                let matches_target = event.captures().first().is_none_or(|capture| match event {
                    Event::Robots { .. } => origin_of(&capture.request.url) == origin_of(url),
                    _ => capture.request.url == *url,
                });
                if !matches_target {
                    return Err(format!("its result for {url} is of another URL"));
                }
            }
            match &event {
                Event::Robots { .. } => drop(robots.insert(numbers.clone())),
                Event::Skipped { skip, .. } if skip.detail.len() > MAX_DETAIL_BYTES => {
                    return Err("a skip's detail is longer than the limit of 32 KiB".to_owned());
                }
                Event::Skipped { rests_on, .. }
                    if !index_map.robots.contains_key(rests_on) && !robots.contains(rests_on) =>
                {
                    return Err("a skip rests on captures that were not sent".to_owned());
                }
                _ => {}
            }
            events.push((numbers, event));
        }
        let is_between_checks = matches!(
            &events[..],
            [(_, Event::Check(before)), .., (_, Event::Check(after))] if before != after
        );
        let has_failed = events.iter().any(|(_, event)| has_failure(event));
        if self.needs_references && has_failed && !is_between_checks {
            return Err("it has a failure that is not between two checks".to_owned());
        }
        Ok(ValidSegment(events))
    }

    /// Archives and grades the events, and updates the back-off state as a local tick would.
    pub fn record(
        &mut self,
        ValidSegment(events): ValidSegment,
        index_map: &mut IndexMap,
        worker: PublicKey,
    ) -> Result<()> {
        let (mut began_backoff, count) = (false, events.len());
        for (position, (numbers, event)) in events.into_iter().enumerate() {
            let event = match event {
                Event::Skipped { targets, skip, at, rests_on } => {
                    for &index in &index_map.indices[targets] {
                        let rests_on = index_map.robots[&rests_on].clone();
                        self.open.skip(index, skip.clone(), at, rests_on)?;
                    }
                    continue;
                }
                Event::Check(probe) => {
                    // A worker's shards share its checks. One that closes a segment must follow it.
                    if self.last_check.as_ref() == Some(&probe) && position + 1 < count {
                        continue;
                    }
                    Event::Check(self.last_check.insert(probe).clone())
                }
                Event::Robots { probe, speaks_for } => {
                    let first = self.open.next_capture();
                    index_map.robots.insert(numbers, first..first + probe.captures().len() as u64);
                    Event::Robots { probe, speaks_for: index_map.ranges(speaks_for) }
                }
                Event::Probed { target, probe } => {
                    Event::Probed { target: index_map.indices[target], probe }
                }
            };
            let observation = self.open.record_from(worker, &event)?;
            let context = TickContext::of(&self.open);
            began_backoff |= self.memory.learn(context, &event, observation.as_ref());
        }
        // A block must be on disk at once, or a crash would have us ask that host again.
        if began_backoff { self.open.flush() } else { Ok(()) }
    }
}
