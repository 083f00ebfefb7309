//! Results as text for a terminal.

pub mod curl;
pub mod escape;
pub mod history;
pub mod lists;
pub mod observation;
pub mod rubric;
pub mod sheet;
pub mod style;
pub mod tick;
