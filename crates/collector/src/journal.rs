//! Where a running tick puts what happens: the archive, or a worker's outbox.

use std::ops::Range;

use jiff::Timestamp;
use tollscope_archive::{Event, OpenTick, Result};
use tollscope_evidence::Skip;
use tollscope_health::Observation;

/// A method that shares its name with one of [`OpenTick`]'s does what that one does.
pub trait Journal {
    fn record(&mut self, event: &Event) -> Result<Option<Observation>>;
    fn skip(
        &mut self,
        target: usize,
        skip: Skip,
        at: Timestamp,
        rests_on: Range<u64>,
    ) -> Result<()>;
    fn flush(&mut self) -> Result<()>;
    fn has_row(&self, target: usize) -> bool;
    fn covered(&self) -> usize;
    fn next_capture(&self) -> u64;

    /// The hosts are about to ask for their turns.
    fn probing_begins(&mut self) {}

    /// Whether so much is waiting to be sent that probing should pause.
    fn is_backed_up(&self) -> bool {
        false
    }
}

impl Journal for OpenTick {
    fn record(&mut self, event: &Event) -> Result<Option<Observation>> {
        OpenTick::record(self, event)
    }

    fn skip(
        &mut self,
        target: usize,
        skip: Skip,
        at: Timestamp,
        rests_on: Range<u64>,
    ) -> Result<()> {
        OpenTick::skip(self, target, skip, at, rests_on)
    }

    fn flush(&mut self) -> Result<()> {
        OpenTick::flush(self)
    }

    fn has_row(&self, target: usize) -> bool {
        self.cover(target).is_some()
    }

    fn covered(&self) -> usize {
        OpenTick::covered(self)
    }

    fn next_capture(&self) -> u64 {
        OpenTick::next_capture(self)
    }
}
