//! Is this paid endpoint quoting a price? tollscope probes x402, MPP and paid MCP endpoints
//! without paying, and grades what they answer under a versioned rubric.
//!
//! Grade a response that you already hold. This needs no network and no runtime:
//!
//! ```
//! use tollscope::health::{Outcome, ProbeClass, Rubric, judge_saved};
//!
//! let saved = b"HTTP/1.1 402 Payment Required\n\
//!     WWW-Authenticate: Payment method=\"stripe\", amount=\"199\", currency=\"usd\"\n\n";
//! let responses = tollscope::evidence::saved::read(saved, None)?;
//! let grade = judge_saved(&responses[0], ProbeClass::Executed, Rubric::LATEST).grade;
//!
//! assert_eq!(grade.outcome, Outcome::Quoted);
//! assert_eq!(grade.rule, "R14d");
//! assert_eq!(grade.quotes[0].price(), "1.99 USD");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Probe a live endpoint, on a Tokio runtime:
//!
//! ```no_run
//! use tollscope::{Checker, Source, Target};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let target = Target::parse("https://api.example.com/weather")?;
//! let checked = Checker::default().check(&target, Source::Untrusted).await;
//! println!("{}", checked.observation.grade.outcome.label());
//! # Ok(())
//! # }
//! ```
//!
//! Depend on it with `default-features = false` to leave out the command line.

pub use tollscope_archive as archive;
pub use tollscope_discovery as discovery;
pub use tollscope_evidence as evidence;
pub use tollscope_findings as findings;
pub use tollscope_health as health;
pub use tollscope_lists as lists;
pub use tollscope_net as net;
pub use tollscope_payment as payment;
pub use tollscope_readiness as readiness;
pub use tollscope_runs as runs;

pub use tollscope_evidence::Target;
pub use tollscope_findings::pins::Pins;
pub use tollscope_health::{Observation, Outcome, Rubric};
pub use tollscope_payment::Quote;
pub use tollscope_runs::doctor::Doctor;
pub use tollscope_runs::{Checked, Checker, Discovered, Discoverer, Source};
