//! Decides which requests to make. It renders nothing and grades nothing itself.

pub mod audit;
pub mod census;
mod checker;
mod discover;
pub mod doctor;
mod limits;
mod opt_out;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod references;
#[doc(hidden)]
pub mod robots;
mod sources;

pub use checker::{Checked, Checker, Source};
pub use discover::{Discovered, Discoverer};
pub use limits::Limits;
pub use opt_out::{OptOut, OptOutError};
pub use probe::{MAX_REDIRECTS, Policy, Preview, preview};
pub use references::References;
pub use sources::{ListAccount, ListSource, LoadError, LoadedLists, load_lists};
