//! What a worker is told when it is granted a shard.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tollscope_collector::memory::Memory;
use tollscope_evidence::Target;
use tollscope_health::Rubric;
use tollscope_runs::{Limits, OptOut, References};

use super::wire::{self, MAX_ORDER_BYTES};

/// Longer than any that the coordinator's flags allow, and short enough to add to an instant.
const MAX_TIME: Duration = Duration::from_secs(400 * 24 * 3600);

/// A worker refuses a member that it does not know, since that may be a courtesy that it would not keep.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Order {
    pub tick_id: String,
    pub started_at: Timestamp,
    /// Those of the shard that have no row yet, in the order of the list.
    pub targets: Vec<Target>,
    pub memory: Memory,
    /// How long ago its hosts may last have been asked.
    pub rested: Option<Duration>,
    /// The worker stops this long after it sent the last call that was answered.
    pub lease: Duration,
    /// A domain's rate is divided by its number here.
    pub domain_parts: HashMap<String, u32>,
    /// Whether to probe even while cut off, since the vantage has no worker that is not.
    pub is_last_resort: bool,
    pub terms: Terms,
}

/// The coordinator's settings that bind a worker.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    rubric: Rubric,
    allow_private: bool,
    allow_unsafe_methods: bool,
    no_knock: bool,
    host_pause: Duration,
    domain_interval: Duration,
    budget: Duration,
    /// How often to ask the references, if at all.
    reference_interval: Option<Duration>,
    opt_out: OptOut,
}

impl Terms {
    pub fn of(limits: &Limits, budget: Duration) -> Self {
        Self {
            rubric: limits.policy.rubric,
            allow_private: limits.policy.allow_private,
            allow_unsafe_methods: limits.policy.allow_unsafe_methods,
            no_knock: limits.policy.no_knock,
            host_pause: limits.host_pause,
            domain_interval: limits.domain_interval,
            budget,
            reference_interval: (limits.references != References::Off)
                .then_some(limits.reference_interval),
            opt_out: limits.opt_out.clone(),
        }
    }

    /// A request needs the leave of both sides, so no order lifts a worker's own guards. The
    /// references, which may be private, are the worker's alone.
    pub fn within(self, own: &Limits) -> Limits {
        let mut limits = own.clone();
        limits.policy.rubric = self.rubric;
        limits.policy.allow_private &= self.allow_private;
        limits.policy.allow_unsafe_methods &= self.allow_unsafe_methods;
        limits.policy.no_knock |= self.no_knock;
        limits.host_pause = self.host_pause.min(MAX_TIME);
        limits.domain_interval = self.domain_interval.min(MAX_TIME);
        limits.budget = self.budget.min(MAX_TIME);
        limits.opt_out = self.opt_out;
        match self.reference_interval {
            Some(interval) => limits.reference_interval = interval.min(MAX_TIME),
            None => limits.references = References::Off,
        }
        limits
    }
}

impl Order {
    pub fn pack(&self) -> Vec<u8> {
        wire::pack(&serde_json::to_vec(self).expect("our types have string keys and cannot fail"))
    }

    pub fn unpack(packed: &[u8]) -> Result<Self, String> {
        let json = wire::unpack(packed, MAX_ORDER_BYTES)?;
        let order: Self = serde_json::from_slice(&json).map_err(|error| error.to_string())?;
        // The rest is not held to a list's limit, since example values may have lengthened it.
        for target in &order.targets {
            let authority = target.url.join("/").map_err(|error| error.to_string())?;
            tollscope_evidence::parse_url(authority.as_str()).map_err(|error| error.to_string())?;
        }
        Ok(Self { lease: order.lease.min(MAX_TIME), ..order })
    }
}
