//! A count that cannot be published without its slack.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How many are in a class: at least those observed, and at most those and all that could not be
/// graded. A read that does not settle can hide a member, and never add one.
///
/// It is written as an object of five members and shown as `lo–hi`. There is no way to make one
/// without stating its slack and the reason for it.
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
    /// `basis` says who the indeterminate ones are.
    pub fn new(observed: usize, indeterminate: usize, basis: impl Into<String>) -> Self {
        let [observed, indeterminate] =
            [observed, indeterminate].map(|n| n.try_into().unwrap_or(u32::MAX));
        let hi = u32::saturating_add(observed, indeterminate);
        Self { observed, indeterminate, lo: observed, hi, basis: basis.into() }
    }

    /// The floor and the ceiling.
    pub fn interval(&self) -> std::ops::RangeInclusive<u32> {
        self.lo..=self.hi
    }

    /// Who could not be graded.
    pub fn basis(&self) -> &str {
        &self.basis
    }

    /// One that was read from a file may have been edited.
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
