//! Takes a worker's segment into a vantage's open tick: all of it, or none.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tollscope_archive::{Event, OpenTick, PublicKey, Result, shipping};
use tollscope_collector::memory::{Memory, Scene};
use tollscope_evidence::Probe;
use tollscope_runs::robots::origin_of;

use super::outbox::has_failure;

/// A skip is copied for each of its targets. Ours quote at most a part of a URL.
const MAX_DETAIL_BYTES: usize = 32 * 1024;

/// A vantage's side of the archive.
pub(super) struct Intake {
    pub open: OpenTick,
    pub memory: Memory,
    /// Whether workers must ask their references.
    pub is_checked: bool,
    last_check: Option<Probe>,
}

/// How one worker's numbers become the tick's.
pub(super) struct Numbering {
    /// The place in the tick's list of each target of the order.
    places: Vec<usize>,
    /// The captures of each robots.txt fetch, on which a later skip may rest.
    robots: HashMap<Range<u64>, Range<u64>>,
}

impl Numbering {
    pub fn new(places: Vec<usize>) -> Self {
        Self { places, robots: HashMap::from([(0..0, 0..0)]) }
    }

    fn ranges(&self, own: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let places: Vec<usize> = own.into_iter().flatten().map(|at| self.places[at]).collect();
        places.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    }
}

/// A segment's events that passed, each with the worker's numbers for its captures.
pub(super) struct Vetted(Vec<(Range<u64>, Event)>);

impl Intake {
    pub fn new(open: OpenTick, memory: Memory, is_checked: bool) -> Self {
        Self { open, memory, is_checked, last_check: None }
    }

    /// Reads a segment, and says what is wrong with it if anything is.
    pub fn vet(
        &self,
        segment: &[u8],
        numbering: &Numbering,
    ) -> std::result::Result<Vetted, String> {
        let (mut events, mut claimed, mut robots) = (Vec::new(), HashSet::new(), HashSet::new());
        for read in shipping::events(segment, numbering.places.len()) {
            let (first, event) = read?;
            let numbers = first..first + event.captures().len() as u64;
            for place in event.targets().into_iter().flatten().map(|at| numbering.places[at]) {
                let url = &self.open.list().target(place).url;
                if self.open.cover(place).is_some() || !claimed.insert(place) {
                    return Err(format!("it has a second result for {url}"));
                }
                let is_about_it = event.captures().first().is_none_or(|capture| match event {
                    Event::Robots { .. } => origin_of(&capture.request.url) == origin_of(url),
                    _ => capture.request.url == *url,
                });
                if !is_about_it {
                    return Err(format!("its result for {url} is of another URL"));
                }
            }
            match &event {
                Event::Robots { .. } => drop(robots.insert(numbers.clone())),
                Event::Skipped { skip, .. } if skip.detail.len() > MAX_DETAIL_BYTES => {
                    return Err("a skip's detail is longer than the limit of 32 KiB".to_owned());
                }
                Event::Skipped { rests_on, .. }
                    if !numbering.robots.contains_key(rests_on) && !robots.contains(rests_on) =>
                {
                    return Err("a skip rests on captures that were not sent".to_owned());
                }
                _ => {}
            }
            events.push((numbers, event));
        }
        let is_bracketed = matches!(
            &events[..],
            [(_, Event::Check(before)), .., (_, Event::Check(after))] if before != after
        );
        if self.is_checked && !is_bracketed && events.iter().any(|(_, event)| has_failure(event)) {
            return Err("it has a failure that is not between two checks".to_owned());
        }
        Ok(Vetted(events))
    }

    /// Archives and grades the events, and learns from them as a local tick would.
    pub fn take(
        &mut self,
        Vetted(events): Vetted,
        numbering: &mut Numbering,
        worker: PublicKey,
    ) -> Result<()> {
        let (mut began_backoff, count) = (false, events.len());
        for (index, (numbers, event)) in events.into_iter().enumerate() {
            let event = match event {
                Event::Skipped { targets, skip, at, rests_on } => {
                    for &place in &numbering.places[targets] {
                        let rests_on = numbering.robots[&rests_on].clone();
                        self.open.skip(place, skip.clone(), at, rests_on)?;
                    }
                    continue;
                }
                Event::Check(probe) => {
                    // A worker's shards share its checks. One that closes a segment must follow it.
                    if self.last_check.as_ref() == Some(&probe) && index + 1 < count {
                        continue;
                    }
                    Event::Check(self.last_check.insert(probe).clone())
                }
                Event::Robots { probe, speaks_for } => {
                    let first = self.open.next_capture();
                    numbering.robots.insert(numbers, first..first + probe.captures().len() as u64);
                    Event::Robots { probe, speaks_for: numbering.ranges(speaks_for) }
                }
                Event::Probed { target, probe } => {
                    Event::Probed { target: numbering.places[target], probe }
                }
                other => other,
            };
            let observation = self.open.record_from(worker, &event)?;
            let scene = Scene::of(&self.open);
            began_backoff |= self.memory.learn(scene, &event, observation.as_ref());
        }
        // A block must be on disk at once, or a crash would have us ask that host again.
        if began_backoff { self.open.flush() } else { Ok(()) }
    }
}
