//! How fast and for how long a collector probes.

use std::time::Duration;

use serde_json::{Value, json};
use tollscope_session::{DEFAULT_CONCURRENCY, OptOut, Pace, Policy, References};

#[derive(Debug, Clone)]
pub struct Limits {
    pub policy: Policy,
    /// The pause between the end of one request to a host and the start of the next.
    pub host_pause: Duration,
    /// The least time between the starts of two requests to one registrable domain.
    pub domain_interval: Duration,
    /// How many hosts are asked at once.
    pub concurrency: usize,
    /// How long a tick may probe.
    pub budget: Duration,
    /// How far apart ticks are due, for a collector on a schedule.
    pub every: Option<Duration>,
    pub references: References,
    /// How often during a tick, besides at both ends.
    pub reference_interval: Duration,
    pub opt_out: OptOut,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            host_pause: Pace::SWEEP.host_pause.unwrap_or_default(),
            domain_interval: Pace::SWEEP.domain_interval,
            concurrency: DEFAULT_CONCURRENCY,
            budget: Duration::from_secs(50 * 60),
            every: None,
            references: References::Default,
            reference_interval: Duration::from_secs(30),
            opt_out: OptOut::default(),
        }
    }
}

impl Limits {
    /// The settings as a tick's plan records them.
    pub fn on_record(&self, sources: &str, timeout: Duration) -> Value {
        let millis = |time: Duration| u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
        json!({
            "allow_private": self.policy.allow_private,
            "allow_unsafe_methods": self.policy.allow_unsafe_methods,
            "budget_ms": millis(self.budget),
            "concurrency": self.concurrency,
            "domain_interval_us": millis(self.domain_interval.saturating_mul(1000)),
            "every_ms": self.every.map(millis),
            "host_pause_us": millis(self.host_pause.saturating_mul(1000)),
            "knock": !self.policy.no_knock,
            "opt_out_entries": self.opt_out.len(),
            "reference_interval_ms": millis(self.reference_interval),
            "references": self.references.urls(),
            "sources": sources,
            "timeout_ms": millis(timeout),
        })
    }
}
