//! What a worker receives when it is granted a shard: the targets, their state and the limits.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tollscope_collector::Limits;
use tollscope_collector::memory::Memory;
use tollscope_evidence::Target;
use tollscope_health::Rubric;
use tollscope_session::{OptOut, References};

use super::wire::{self, MAX_SPEC_BYTES};

/// Longer than any that the coordinator's flags allow, and short enough to add to an instant.
const MAX_TIME: Duration = Duration::from_secs(400 * 24 * 3600);

/// An unknown field is refused, since it may be a limit that this worker would fail to obey.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ShardSpec {
    pub tick_id: String,
    pub started_at: Timestamp,
    /// The shard's targets that have no row yet, in list order.
    pub targets: Vec<Target>,
    pub memory: Memory,
    /// How long ago its hosts may last have been asked.
    #[serde(rename = "rested")]
    pub idle_for: Option<Duration>,
    /// The worker stops this long after it sent the last call that was answered.
    pub lease: Duration,
    /// How many shards share each domain. Its rate is divided by that number.
    pub domain_parts: HashMap<String, u32>,
    /// Whether to probe even when no reference answers, because the vantage has no better worker.
    pub is_last_resort: bool,
    #[serde(rename = "terms")]
    pub limits: TickLimits,
}

/// The coordinator's settings that bind a worker.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TickLimits {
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

impl TickLimits {
    pub fn new(limits: &Limits, budget: Duration) -> Self {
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

    /// Combines these with the worker's own limits. Both must allow a request, so a coordinator
    /// cannot lift a worker's guards. The references, which may be private, stay the worker's.
    pub fn merge_with(self, own: &Limits) -> Limits {
        let mut limits = own.clone();
        limits.policy.rubric = self.rubric;
        limits.policy.allow_private &= self.allow_private;
        limits.policy.allow_unsafe_methods &= self.allow_unsafe_methods;
        limits.policy.no_knock |= self.no_knock;
        limits.host_pause = self.host_pause.min(MAX_TIME);
        limits.domain_interval = self.domain_interval.min(MAX_TIME);
        limits.budget = self.budget.min(MAX_TIME);
        limits.opt_out.extend(&self.opt_out);
        match self.reference_interval {
            Some(interval) => limits.reference_interval = interval.min(MAX_TIME),
            None => limits.references = References::Off,
        }
        limits
    }
}

impl ShardSpec {
    pub fn pack(&self) -> Vec<u8> {
        wire::pack(&serde_json::to_vec(self).expect("our types have string keys and cannot fail"))
    }

    pub fn unpack(packed: &[u8]) -> Result<Self, String> {
        let json = wire::unpack(packed, MAX_SPEC_BYTES)?;
        let spec: Self = serde_json::from_slice(&json).map_err(|error| error.to_string())?;
        // Only the origin is validated: example values can make a URL longer than a list allows.
        for target in &spec.targets {
            let authority = target.url.join("/").map_err(|error| error.to_string())?;
            tollscope_evidence::parse_url(authority.as_str()).map_err(|error| error.to_string())?;
        }
        Ok(Self { lease: spec.lease.min(MAX_TIME), ..spec })
    }
}
