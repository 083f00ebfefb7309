//! The census: its artifact, and the instruments that read nothing else.

mod artifact;
mod bound;
pub mod compare;
mod file;
mod frame;
pub mod guard;
mod markdown;
mod published;
mod row;
pub mod score;
pub mod series;
mod suffixes;
pub mod walk;

pub use artifact::{Census, Controls, KnownPositive};
pub use bound::Bound;
pub use file::{MAX_ARTIFACT_BYTES, Unreadable};
pub use frame::{Frame, MAX_HOSTS};
pub use markdown::{REPORT_TITLE, markdown};
pub use published::{Class, Leg, Published};
pub use row::Row;
pub use suffixes::{Pin, SuffixList, SuffixListError};
