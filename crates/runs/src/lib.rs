//! Decides which requests to make. It renders nothing and grades nothing itself.

mod checker;
mod probe;
mod references;

pub use checker::{Checked, Checker, Source};
pub use probe::{MAX_REDIRECTS, Policy};
pub use references::References;
