//! Results as text for a terminal.

pub mod audit;
pub mod census;
pub mod curl;
pub mod discovery;
pub mod doctor;
pub mod escape;
pub mod findings;
pub mod findings_page;
pub mod history;
pub mod html;
pub mod instruments;
pub mod lint;
pub mod lists;
pub mod observation;
pub mod rubric;
pub mod sheet;
pub mod style;
pub mod tick;
pub mod vantages;
