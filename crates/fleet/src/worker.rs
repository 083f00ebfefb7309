//! A member of a vantage: draws tickets while it has turns to spare, and works their shards.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tollscope_archive::Archive;
use tollscope_archive::shipping::WorkerKey;
use tollscope_collector::Notice;
use tollscope_collector::machine::Machine;
use tollscope_evidence::Probe;
use tollscope_net::{Client, now};
use tollscope_runs::references::ask_reference;
use tollscope_runs::{Limits, References};

use super::lease::{Lease, Loss};
use super::link::{self, Link};
use super::order::Order;
use super::queue::{self, Queue};
use super::wire::{self, Caller, MAX_PART_BYTES};
use super::{FleetError, Nats, News, Notify, random, tell};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Long enough that a worker that is refused keeps no ticket from those that are not.
const REFUSED_PAUSE: Duration = Duration::from_secs(5);

/// Probes for a coordinator. It keeps nothing on disk, and only dials out.
pub struct Worker {
    pub(super) link: Link,
    pub(super) vantage: String,
    pub(super) key: WorkerKey,
    pub(super) client: Client,
    pub(super) limits: Limits,
    pub(super) machine: Machine,
    /// The bytes that may be on their way to the coordinator at once.
    pub(super) uplink: Semaphore,
    id: u64,
    has_found_queue: Cell<bool>,
    /// So that a fault that lasts is told once.
    last_trouble: RefCell<String>,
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
            link: Link::connect(nats, &link::inbox(vantage)).await?,
            vantage: vantage.to_owned(),
            machine: Machine::new(limits.concurrency),
            uplink: Semaphore::new(MAX_PART_BYTES),
            id: random(),
            has_found_queue: Cell::new(false),
            last_trouble: RefCell::default(),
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
        notify: &dyn Fn(Notice<'_>),
    ) -> Result<(), FleetError> {
        let (stop, (sender, mut granted)) = (stop.shared(), mpsc::unbounded_channel());
        let take_shards = async move {
            let mut consumer = None;
            loop {
                // Turns are given in order, so this waits until every host that we hold has had one.
                drop(self.machine.turns.acquire().await);
                // Nor is more taken on while results are waiting to leave.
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
            |((lease, order), starting): ((Lease<'_>, Order), _)| {
                lease.work(order, starting, stop.clone(), notify)
            },
        );
        let both = async { tokio::join!(until_stopped, work) };
        let denied = self.link.report(notify, || !self.has_found_queue.get());
        tokio::select! { _ = both => Ok(()), error = denied => Err(error) }
    }

    pub(super) fn as_caller(&self) -> Caller {
        let has_references = self.limits.references != References::Off;
        Caller {
            id: self.id,
            clock: now(),
            has_references,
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
    ) -> Option<(Lease<'_>, Order)> {
        let message = match self.draw(consumer, notify).await {
            Ok(message) => message?,
            Err(error) => {
                let news =
                    if self.has_found_queue.get() { News::NatsFault } else { News::QueueAwaited };
                self.trouble(notify, news, format!("waiting for the queue: {error}"));
                sleep(RETRY_PAUSE).await;
                return None;
            }
        };
        let claimed = match wire::read(&message.payload) {
            Ok((ticket, _)) => Lease::claim(self, ticket).await,
            // Left on the queue, it would come first for ever.
            Err(why) => {
                self.trouble(notify, News::NatsFault, format!("a ticket is dropped: {why}"));
                Err(Loss::Gone)
            }
        };
        let is_spent = matches!(claimed, Ok(_) | Err(Loss::Gone));
        // If this is lost the ticket comes again, and its claim is turned down.
        let reply = message.ack_with(if is_spent { AckKind::Ack } else { AckKind::Nak(None) });
        let _ = timeout(RETRY_PAUSE, reply).await;
        match claimed {
            Ok(grant) => {
                self.last_trouble.take();
                return Some(grant);
            }
            Err(Loss::Gone) => {}
            Err(Loss::ForAnother) => {
                self.trouble(
                    notify,
                    News::CutOff,
                    "no reference answers, so shards are left to others".to_owned(),
                );
                sleep(REFUSED_PAUSE).await;
                self.check_again().await;
            }
            Err(Loss::Silence) => {
                self.trouble(notify, News::NatsFault, "no coordinator answers".to_owned());
            }
            Err(Loss::Refused(why)) => {
                self.trouble(notify, News::WorkerRefused, why);
                sleep(REFUSED_PAUSE).await;
            }
        }
        None
    }

    async fn draw(
        &self,
        consumer: &mut Option<PullConsumer>,
        notify: Notify<'_>,
    ) -> Result<Option<Message>, async_nats::Error> {
        let consumer = match consumer {
            Some(consumer) => consumer,
            None => {
                let found = Queue::new(&self.link.client, &self.vantage).consumer().await?;
                self.has_found_queue.set(true);
                tell(
                    notify,
                    News::WorkerReady,
                    &self.vantage,
                    format!("working with the key {}", self.key.public()),
                );
                consumer.insert(found)
            }
        };
        queue::draw(consumer).await
    }

    fn trouble(&self, notify: Notify<'_>, news: News, message: String) {
        if self.last_trouble.replace(message.clone()) != message {
            tell(notify, news, &self.vantage, message);
        }
    }
}
