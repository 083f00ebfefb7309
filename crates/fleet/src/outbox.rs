//! A worker's events, gathered into the segments that the archive takes whole.
//!
//! The archive judges a failure by the checks on both sides of it in the file, and all of a
//! vantage's workers write to one file. So a failure is held until this worker's next check, and
//! goes in a segment that begins and ends with its own two.

use std::mem::take;
use std::ops::Range;
use std::rc::Rc;

use jiff::Timestamp;
use tokio::sync::{Notify, oneshot};
use tollscope_archive::shipping::write_event;
use tollscope_archive::{Event, Result, TargetList};
use tollscope_collector::Limits;
use tollscope_collector::journal::Journal;
use tollscope_evidence::{Reply, Skip, VantageCheck};
use tollscope_health::{Observation, Rubric, judge};
use tollscope_session::References;

/// A segment is closed once it holds this much.
const SEGMENT_BYTES: usize = 1024 * 1024;
const MAX_WAITING_BYTES: usize = 2 * SEGMENT_BYTES;

pub(super) struct Outbox<'a> {
    list: &'a TargetList,
    rubric: Rubric,
    needs_references: bool,
    has_row: Vec<bool>,
    covered: usize,
    next_capture: u64,
    closed: Vec<Vec<u8>>,
    open: Vec<u8>,
    held: Vec<Vec<u8>>,
    last_check: Vec<u8>,
    /// Notified when something must be shipped before the next renewal.
    urgent: Rc<Notify>,
    /// Dropped once the shard's hosts are queued for concurrency slots.
    starting: Option<oneshot::Sender<()>>,
}

/// Whether an event holds a transport failure, whose grade depends on the checks around it.
pub(super) fn has_failure(event: &Event) -> bool {
    !matches!(event, Event::Check(_))
        && event.captures().iter().any(|capture| matches!(capture.reply, Reply::Failed(_)))
}

impl<'a> Outbox<'a> {
    pub fn new(
        list: &'a TargetList,
        limits: &Limits,
        urgent: Rc<Notify>,
        starting: oneshot::Sender<()>,
    ) -> Self {
        Self {
            list,
            rubric: limits.policy.rubric,
            needs_references: limits.references != References::Off,
            has_row: vec![false; list.len()],
            covered: 0,
            next_capture: 0,
            closed: Vec::new(),
            open: Vec::new(),
            held: Vec::new(),
            last_check: Vec::new(),
            urgent,
            starting: Some(starting),
        }
    }

    /// All that can be shipped now. Failures that no check ever follows are never shipped, and
    /// their targets go to another worker.
    pub fn take_segments(&mut self) -> Vec<Vec<u8>> {
        self.close();
        take(&mut self.closed)
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.closed.push(take(&mut self.open));
        }
    }

    fn add(&mut self, event: &Event) {
        let first = self.next_capture;
        self.next_capture += event.captures().len() as u64;
        for target in event.targets().into_iter().flatten() {
            self.covered += usize::from(!std::mem::replace(&mut self.has_row[target], true));
        }
        // A skip must come after the captures that it rests on, which may be held.
        let may_rest_on_held = !self.held.is_empty()
            && matches!(event, Event::Skipped { rests_on, .. } if !rests_on.is_empty());
        if let Event::Check(_) = event {
            let before = take(&mut self.last_check);
            write_event(&mut self.last_check, event, first);
            if self.held.is_empty() {
                self.open.extend(&self.last_check);
            }
            for held in take(&mut self.held) {
                self.close();
                self.closed.push([&before[..], &held, &self.last_check].concat());
            }
        } else if self.needs_references && (has_failure(event) || may_rest_on_held) {
            if self.held.last().is_none_or(|held| held.len() >= SEGMENT_BYTES) {
                self.held.push(Vec::new());
            }
            write_event(self.held.last_mut().expect("just made"), event, first);
        } else {
            write_event(&mut self.open, event, first);
        }
        if self.open.len() >= SEGMENT_BYTES {
            self.close();
            self.urgent.notify_one();
        }
    }
}

impl Journal for Outbox<'_> {
    /// The observation is for the worker's own back-off. The coordinator grades for itself.
    fn record(&mut self, event: &Event) -> Result<Option<Observation>> {
        self.add(event);
        let Event::Probed { target, probe } = event else { return Ok(None) };
        Ok(Some(judge(self.list.target(*target), probe, &VantageCheck::NotNeeded, self.rubric)))
    }

    fn skip(
        &mut self,
        target: usize,
        skip: Skip,
        at: Timestamp,
        rests_on: Range<u64>,
    ) -> Result<()> {
        self.add(&Event::Skipped { targets: target..target + 1, skip, at, rests_on });
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.urgent.notify_one();
        Ok(())
    }

    fn has_row(&self, target: usize) -> bool {
        self.has_row[target]
    }

    fn covered(&self) -> usize {
        self.covered
    }

    fn next_capture(&self) -> u64 {
        self.next_capture
    }

    fn is_backed_up(&self) -> bool {
        self.closed.iter().map(Vec::len).sum::<usize>() > MAX_WAITING_BYTES
    }

    fn probing_begins(&mut self) {
        self.starting.take();
    }
}
