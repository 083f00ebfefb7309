//! A worker: pulls tickets while it has free concurrency slots, and probes their shards.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tollscope_archive::Archive;
use tollscope_archive::shipping::WorkerKey;
use tollscope_collector::Limits;
use tollscope_collector::machine::Machine;
use tollscope_evidence::Probe;
use tollscope_net::{Client, now};
use tollscope_session::{References, ask_reference};

use super::connection::{self, Connection};
use super::lease::{Lease, LeaseError};
use super::queue::{self, Queue};
use super::shard_spec::ShardSpec;
use super::wire::{self, MAX_PART_BYTES, WorkerStatus};
use super::{FleetError, FleetEvent, Nats, Notify, log_event, random};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// A refused worker waits this long, so that the others get the tickets.
const REFUSED_PAUSE: Duration = Duration::from_secs(5);

/// Probes for a coordinator. It keeps nothing on disk, and only dials out.
pub struct Worker {
    pub(super) connection: Connection,
    pub(super) vantage: String,
    pub(super) key: WorkerKey,
    pub(super) client: Client,
    pub(super) limits: Limits,
    pub(super) machine: Machine,
    /// The bytes that may be on their way to the coordinator at once.
    pub(super) uplink: Semaphore,
    id: u64,
    has_found_queue: Cell<bool>,
    /// The last fault that was logged, so that a lasting one is logged once.
    last_logged: RefCell<String>,
}

impl Worker {
    /// Connects to NATS. Of `limits` it reads the policy, the concurrency and the references; the
    /// rest comes with each shard.
    pub async fn connect(
        nats: &Nats,
        vantage: &str,
        key: WorkerKey,
        client: Client,
        limits: Limits,
    ) -> Result<Self, FleetError> {
        Archive::check_vantage(vantage).map_err(|error| FleetError(error.to_string()))?;
        Ok(Self {
            connection: Connection::connect(nats, &connection::inbox(vantage)).await?,
            vantage: vantage.to_owned(),
            machine: Machine::new(limits.concurrency),
            uplink: Semaphore::new(MAX_PART_BYTES),
            id: random(),
            has_found_queue: Cell::new(false),
            last_logged: RefCell::default(),
            key,
            client,
            limits,
        })
    }

    /// Works until `stop` is ready, and then hands back what it holds. The future must stay on one
    /// thread.
    pub async fn run(
        &self,
        stop: impl Future<Output = ()>,
        notify: Notify<'_>,
    ) -> Result<(), FleetError> {
        let (stop, (sender, mut granted)) = (stop.shared(), mpsc::unbounded_channel());
        let take_shards = async move {
            let mut consumer = None;
            loop {
                // The semaphore is fair, so this waits until every host that we hold has had a slot.
                drop(self.machine.turns.acquire().await);
                // Take no new shard while results are waiting to be sent.
                drop(self.uplink.acquire().await);
                let Some(grant) = self.next_shard(&mut consumer, notify).await else { continue };
                let (starting, has_begun) = oneshot::channel();
                let _ = sender.send((grant, starting));
                let _ = has_begun.await;
            }
        };
        let until_stopped = async {
            tokio::select! { () = stop.clone() => {}, () = take_shards => {} }
        };
        let work = stream::poll_fn(|context| granted.poll_recv(context)).for_each_concurrent(
            None,
            |((lease, spec), starting): ((Lease<'_>, ShardSpec), _)| {
                lease.work(spec, starting, stop.clone(), notify)
            },
        );
        let both = async { tokio::join!(until_stopped, work) };
        let denied = self.connection.log_events(notify, || !self.has_found_queue.get());
        tokio::select! { _ = both => Ok(()), error = denied => Err(error) }
    }

    pub(super) fn status(&self) -> WorkerStatus {
        WorkerStatus {
            id: self.id,
            clock: now(),
            has_references: self.limits.references != References::Off,
            is_cut_off: self.machine.is_cut_off.get(),
        }
    }

    /// A check that belongs to no shard, to learn whether the connection is back.
    async fn check_again(&self) {
        let ask = async |url| ask_reference(&self.client, url).await;
        let round = async { Probe::new(self.limits.references.ask_each(&ask).await) };
        self.machine.check(Instant::now(), Duration::ZERO, round).await;
    }

    async fn next_shard(
        &self,
        consumer: &mut Option<PullConsumer>,
        notify: Notify<'_>,
    ) -> Option<(Lease<'_>, ShardSpec)> {
        let log = |event, message: &str| {
            if self.last_logged.replace(message.to_owned()) != message {
                log_event(notify, event, &self.vantage, message);
            }
        };
        let message = match self.pull_ticket(consumer, notify).await {
            Ok(message) => message?,
            Err(error) => {
                let event = if self.has_found_queue.get() {
                    FleetEvent::NatsFault
                } else {
                    FleetEvent::QueueAwaited
                };
                log(event, &format!("waiting for the queue: {error}"));
                sleep(RETRY_PAUSE).await;
                return None;
            }
        };
        let claimed = match wire::read(&message.payload) {
            Ok((ticket, _)) => Lease::claim(self, ticket).await,
            // Left on the queue, it would come first for ever.
            Err(why) => {
                log(FleetEvent::NatsFault, &format!("a ticket is dropped: {why}"));
                Err(LeaseError::Gone)
            }
        };
        let is_spent = matches!(claimed, Ok(_) | Err(LeaseError::Gone));
        // If this is lost the ticket comes again, and its claim is turned down.
        let reply = message.ack_with(if is_spent { AckKind::Ack } else { AckKind::Nak(None) });
        let _ = timeout(RETRY_PAUSE, reply).await;
        match claimed {
            Ok(grant) => {
                self.last_logged.take();
                return Some(grant);
            }
            Err(LeaseError::Gone) => {}
            Err(LeaseError::ForAnother) => {
                log(FleetEvent::CutOff, "no reference answers, so shards are left to others");
                sleep(REFUSED_PAUSE).await;
                self.check_again().await;
            }
            Err(LeaseError::NoAnswer) => log(FleetEvent::NatsFault, "no coordinator answers"),
            Err(LeaseError::Refused(why)) => {
                log(FleetEvent::WorkerRefused, &why);
                sleep(REFUSED_PAUSE).await;
            }
        }
        None
    }

    async fn pull_ticket(
        &self,
        consumer: &mut Option<PullConsumer>,
        notify: Notify<'_>,
    ) -> Result<Option<Message>, async_nats::Error> {
        if let Some(consumer) = consumer {
            return queue::pull_ticket(consumer).await;
        }
        let found = Queue::new(&self.connection.client, &self.vantage).consumer().await?;
        self.has_found_queue.set(true);
        let message = format!("working with the key {}", self.key.public());
        log_event(notify, FleetEvent::WorkerReady, &self.vantage, &message);
        queue::pull_ticket(consumer.insert(found)).await
    }
}
