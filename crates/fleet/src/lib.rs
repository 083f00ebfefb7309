//! A tick from several vantages at once, over NATS JetStream.
//!
//! The coordinator splits the list into shards of hosts, and puts a ticket for each on every
//! vantage's work queue. A [`Worker`] pulls a ticket, claims its shard from the coordinator, probes
//! it as a local tick would, and ships the events back. The queue is only transport: who holds a
//! shard, and which results count, is decided by the coordinator alone, so a ticket may come twice
//! or be lost. `docs/fleet.md` describes the rest.

mod connection;
mod coordinator;
#[cfg(fuzzing)]
pub mod fuzzing;
mod intake;
mod lease;
mod outbox;
mod queue;
mod shard_spec;
mod shard_table;
mod shards;
mod wire;
mod worker;

use tollscope_collector::Notice;

pub use self::connection::{Credentials, Nats};
pub use self::coordinator::{Fleet, Vantage};
pub use self::worker::Worker;

/// Why a coordinator or a worker cannot start. The message never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FleetError(String);

/// What a [`Notice::Fleet`] is about.
#[derive(Clone, Copy)]
enum FleetEvent {
    /// A connection to NATS was made.
    NatsConnected,
    /// A worker is waiting for a coordinator to make its vantage's queue.
    QueueAwaited,
    /// A worker found its vantage's queue.
    WorkerReady,
    /// A key claimed its first shard of the tick.
    WorkerJoined,
    /// A worker returned a shard.
    ShardReturned,
    /// The connection was lost, or NATS refused or failed a request.
    NatsFault,
    /// A shard's worker and the coordinator lost touch for a whole lease.
    LeaseLost,
    /// The coordinator refused a worker's message.
    WorkerRefused,
    /// No reference answered a worker, so its shards go to others if there are any.
    CutOff,
    /// No worker of a vantage is taking its shards.
    NoWorkers,
    /// Workers may still hold shards of a tick that was cut short, so this one waits.
    LeasesAwaited,
}

impl FleetEvent {
    fn notice<'a>(self, vantage: Option<&'a str>, message: &'a str) -> Notice<'a> {
        let (event, is_warning) = match self {
            Self::NatsConnected => ("nats-connected", false),
            Self::QueueAwaited => ("queue-awaited", false),
            Self::WorkerReady => ("worker-ready", false),
            Self::WorkerJoined => ("worker-joined", false),
            Self::ShardReturned => ("shard-returned", false),
            Self::NatsFault => ("nats-fault", true),
            Self::LeaseLost => ("lease-lost", true),
            Self::WorkerRefused => ("worker-refused", true),
            Self::CutOff => ("cut-off", true),
            Self::NoWorkers => ("no-workers", true),
            Self::LeasesAwaited => ("leases-awaited", true),
        };
        Notice::Fleet { event, is_warning, vantage, message }
    }
}

type Notify<'a> = &'a dyn Fn(Notice<'_>);

fn log_event(notify: Notify<'_>, event: FleetEvent, vantage: &str, message: impl AsRef<str>) {
    notify(event.notice(Some(vantage), message.as_ref()));
}

fn random() -> u64 {
    getrandom::u64().expect("the system has randomness")
}

/// A random 128-bit id.
fn nonce() -> String {
    format!("{:016x}{:016x}", random(), random())
}
