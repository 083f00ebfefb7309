//! One module for each command: its flags, and what it does with them.

pub mod append;
pub mod check;
pub mod collect;
pub mod demo;
pub mod explain;
pub mod export;
pub mod grade;
pub mod history;
pub mod regrade;
pub mod targets;
pub mod verify;

use serde::Serialize;
use tollscope::{Observation, Quote};

/// An observation in JSON, with what is derived for the reader and never stored.
#[derive(Serialize)]
struct ObservationLine<'a, More> {
    #[serde(flatten)]
    observation: &'a Observation,
    prices: Vec<String>,
    #[serde(flatten)]
    more: More,
}

impl<'a, More> ObservationLine<'a, More> {
    fn new(observation: &'a Observation, more: More) -> Self {
        let prices = observation.grade.quotes.iter().map(Quote::price).collect();
        Self { observation, prices, more }
    }
}
