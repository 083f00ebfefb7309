//! A tick from several vantages at once, over NATS JetStream.
//!
//! The coordinator splits the list into shards of hosts, and puts a ticket for each on every
//! vantage's work queue. A [`Worker`] draws a ticket, claims its shard from the coordinator, probes
//! it as a local tick would, and ships the events back. The queue is only transport: who holds a
//! shard, and which results count, is decided by the coordinator alone, so a ticket may come twice
//! or be lost. `docs/fleet.md` describes the rest.

#![allow(missing_docs, reason = "nothing here is part of the supported library")]

mod coordinator;
mod desk;
#[cfg(fuzzing)]
pub mod fuzzing;
mod intake;
mod lease;
mod link;
mod order;
mod outbox;
mod queue;
mod shards;
mod wire;
mod worker;

use tollscope_collector::Notice;
use tollscope_evidence::named_enum;

pub use self::coordinator::{Fleet, Vantage};
pub use self::link::{Credentials, Nats};
pub use self::worker::Worker;

/// Why a fleet's member cannot start. It never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FleetError(String);

named_enum! {
    /// What a [`Notice::Fleet`] is about.
    #[non_exhaustive]
    pub enum News {
        /// A connection to NATS was made.
        NatsConnected = "nats-connected",
        /// A worker is waiting for a coordinator to make its vantage's queue.
        QueueAwaited = "queue-awaited",
        /// A worker found its vantage's queue.
        WorkerReady = "worker-ready",
        /// A key claimed its first shard of the tick.
        WorkerJoined = "worker-joined",
        /// A worker returned a shard.
        ShardReturned = "shard-returned",
        /// The connection was lost, or NATS refused or failed a request.
        NatsFault = "nats-fault",
        /// A shard's worker and the coordinator lost touch for a whole lease.
        LeaseLost = "lease-lost",
        /// The coordinator refused a worker's message.
        WorkerRefused = "worker-refused",
        /// No reference answered a worker, so its shards go to others if there are any.
        CutOff = "cut-off",
        /// No worker of a vantage is taking its shards.
        NoWorkers = "no-workers",
        /// Workers may still hold shards of a tick that was cut short, so this one waits.
        LeasesAwaited = "leases-awaited",
    }
}

impl News {
    fn notice<'a>(self, vantage: Option<&'a str>, message: &'a str) -> Notice<'a> {
        Notice::Fleet { event: self.as_str(), is_warning: self.is_warning(), vantage, message }
    }

    /// Whether an operator may need to act.
    fn is_warning(self) -> bool {
        !matches!(
            self,
            Self::NatsConnected
                | Self::QueueAwaited
                | Self::WorkerReady
                | Self::WorkerJoined
                | Self::ShardReturned
        )
    }
}

type Notify<'a> = &'a dyn Fn(Notice<'_>);

fn tell(notify: Notify<'_>, news: News, vantage: &str, message: impl AsRef<str>) {
    notify(news.notice(Some(vantage), message.as_ref()));
}

fn random() -> u64 {
    getrandom::u64().expect("the system has randomness")
}

/// A name that nobody else will pick.
fn nonce() -> String {
    format!("{:016x}{:016x}", random(), random())
}
