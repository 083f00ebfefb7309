//! A count with its uncertainty.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A count as an interval, shown as `lo–hi`. `lo` is the number observed, and `hi` adds those that
/// could not be graded (the slack), since a failed read can hide a member but never add one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bound {
    observed: u32,
    indeterminate: u32,
    lo: u32,
    hi: u32,
    basis: String,
}

impl Bound {
    /// `basis` says why the indeterminate ones could not be graded.
    pub fn new(observed: usize, indeterminate: usize, basis: impl Into<String>) -> Self {
        let [observed, indeterminate] =
            [observed, indeterminate].map(|n| n.try_into().unwrap_or(u32::MAX));
        let hi = u32::saturating_add(observed, indeterminate);
        Self { observed, indeterminate, lo: observed, hi, basis: basis.into() }
    }

    pub fn interval(&self) -> std::ops::RangeInclusive<u32> {
        self.lo..=self.hi
    }

    pub fn basis(&self) -> &str {
        &self.basis
    }

    /// Whether `lo` and `hi` follow from the counts. In an edited file they may not.
    pub(super) fn is_consistent(&self) -> bool {
        self.lo == self.observed && self.observed.checked_add(self.indeterminate) == Some(self.hi)
    }

    pub(super) fn indeterminate(&self) -> u32 {
        self.indeterminate
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}–{}", self.lo, self.hi))
    }
}
