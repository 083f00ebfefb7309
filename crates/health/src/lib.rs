//! The health rubric: is this endpoint quoting a price?
//!
//! A grade is a pure function of captures and a [`Rubric`] version. There is no clock, socket or
//! file here, so live runs, saved responses and replays cannot be graded differently.

mod answer;
mod counting;
mod evidence;
mod grade;
#[doc(hidden)]
pub mod mcp;
mod observation;
mod outcome;
mod page;
mod refusal;
pub mod regrade;
mod rubric;
mod rules;
mod shorten;
pub mod stamp;
mod sub_code;

pub use evidence::{Evidence, Place};
pub use grade::{Grade, ParseAttempt, grade};
pub use observation::{Observation, graded_capture, judge, judge_saved};
pub use outcome::{Confidence, Outcome, ProbeClass};
pub use refusal::{Vendor, retry_after};
pub use rubric::{REVISION, Rubric, UnknownVersion};
pub use rules::{Rule, RuleId, RuleKind, Scope};
pub use shorten::{KEPT_BODY_BYTES, MAX_WHOLE_BODY_BYTES, shortened};
pub use sub_code::{Detail, SubCode};
