//! A stretch of time.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// From one instant up to, and not including, another. A tick belongs to the instant it began.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    /// The start, or the beginning of the archive.
    pub from: Option<Timestamp>,
    /// The end, or no end.
    pub to: Option<Timestamp>,
}

impl Period {
    /// The second in which the tick with this id began.
    #[doc(hidden)]
    pub fn of_tick(tick_id: &str) -> Option<Self> {
        let from: Timestamp = tick_id.strip_prefix('t')?.split_once('-')?.0.parse().ok()?;
        let to = from.checked_add(std::time::Duration::from_secs(1)).ok();
        Some(Self { from: Some(from), to })
    }

    /// Whether an instant is within it.
    pub fn holds(&self, instant: Timestamp) -> bool {
        self.overlaps(instant, instant)
    }

    /// Whether any instant from `first` to `last` is within it.
    #[doc(hidden)]
    pub fn overlaps(&self, first: Timestamp, last: Timestamp) -> bool {
        self.from.is_none_or(|from| from <= last) && self.to.is_none_or(|to| first < to)
    }
}
