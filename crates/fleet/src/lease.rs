//! A worker's hold on one shard: the claim, the probing, and the shipping that renews it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use async_nats::{Request, RequestErrorKind};
use tokio::sync::{self, oneshot};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tollscope_archive::TargetList;
use tollscope_collector::journal::Journal;
use tollscope_collector::tick::Running;
use tollscope_evidence::SkipReason;
use tollscope_net::now;
use tollscope_session::{References, registrable_domain};

use self::LeaseError::{ForAnother, Gone, NoAnswer, Refused};
use super::FleetEvent::{LeaseLost, ShardReturned, WorkerRefused};
use super::outbox::Outbox;
use super::shard_spec::ShardSpec;
use super::wire::{self, Answer, Call, MAX_SPEC_BYTES, RequestKind, SegmentEnd, Ticket};
use super::{Notify, Worker, connection, log_event, nonce};

/// A worker that dies loses at most this much of its answered probes.
const SHIP_INTERVAL: Duration = Duration::from_secs(2);
const CLAIM_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Why a lease was not granted, or was lost.
pub(super) enum LeaseError {
    Gone,
    ForAnother,
    NoAnswer,
    Refused(String),
}

type Result<T> = std::result::Result<T, LeaseError>;

pub(super) struct Lease<'w> {
    worker: &'w Worker,
    ticket: Ticket,
    id: String,
    /// When we sent the last call that was answered. The coordinator received it later, so
    /// our lease always ends before it gives the shard to another.
    renewed: Cell<Instant>,
    next_sequence: Cell<u64>,
    wind_up: sync::Notify,
}

impl<'w> Lease<'w> {
    pub async fn claim(worker: &'w Worker, ticket: Ticket) -> Result<(Self, ShardSpec)> {
        let lease = Self {
            worker,
            ticket,
            id: nonce(),
            renewed: Instant::now().into(),
            next_sequence: 0.into(),
            wind_up: sync::Notify::new(),
        };
        let mut packed = Vec::new();
        while packed.len() <= MAX_SPEC_BYTES {
            let kind = RequestKind::Claim { offset: packed.len() };
            let (answer, part) = lease.call(kind, &[], CLAIM_TIMEOUT).await?;
            packed.extend(part);
            if answer != (Answer::Granted { is_last_part: false }) {
                break;
            }
        }
        let unreadable = |why| Refused(format!("a shard cannot be read: {why}"));
        Ok((lease, ShardSpec::unpack(&packed).map_err(unreadable)?))
    }

    pub async fn work(
        self,
        spec: ShardSpec,
        starting: oneshot::Sender<()>,
        stop: impl Future<Output = ()>,
        notify: Notify<'_>,
    ) {
        let ShardSpec { tick_id, started_at, mut memory, lease: length, .. } = spec;
        let Worker { client, machine, limits: own, .. } = self.worker;
        let list = TargetList::new(spec.targets, registrable_domain);
        let limits = spec.limits.merge_with(own);
        memory.finished_at = spec.idle_for.and_then(|idle| now().checked_sub(idle).ok());
        let (urgent, ending) = (Rc::new(sync::Notify::new()), Cell::new(None));
        let outbox = RefCell::new(Outbox::new(&list, &limits, urgent.clone(), starting));

        let probe = async {
            let mut running =
                Running::new(client, &limits, &list, started_at, machine, &outbox, memory);
            running.domain_parts = spec.domain_parts;
            running.yields_if_cut_off =
                limits.references != References::Off && !spec.is_last_resort;
            let stop = async {
                tokio::select! { () = stop => {}, () = self.wind_up.notified() => {} }
            };
            let end = tokio::select! {
                // First, so that a worker that was suspended sends nothing as it wakes.
                biased;
                () = self.expiry(length) => SegmentEnd::Returned,
                ran = running.run(stop, &|_| {}) => match ran {
                    Ok((_, Some(SkipReason::BudgetExhausted))) => SegmentEnd::OutOfTime,
                    _ => SegmentEnd::Returned,
                },
            };
            ending.set(Some(end));
            urgent.notify_one();
            std::future::pending().await
        };
        let interval = SHIP_INTERVAL.min(length / 4);
        let ship = async {
            loop {
                let _ = timeout(interval, urgent.notified()).await;
                let (ending, mut segments) = (ending.get(), outbox.borrow_mut().take_segments());
                let last = segments.pop().unwrap_or_default();
                for segment in segments {
                    self.ship(&segment, SegmentEnd::NextSegment, length).await?;
                }
                self.ship(&last, ending.unwrap_or(SegmentEnd::NextSegment), length).await?;
                if ending.is_some() {
                    return Ok(());
                }
            }
        };
        // A part can wait long for its turn on a slow line, and the lease must outlast that.
        let renew = async {
            loop {
                sleep(interval).await;
                if self.renewed.get().elapsed() > interval.mul_f32(1.25) {
                    let _ = self.call(RequestKind::Renew, &[], length).await;
                }
            }
        };
        let shipped: Result<()> = tokio::select! {
            shipped = ship => shipped,
            never = probe => never,
            never = renew => never,
        };
        let (event, what) = match shipped {
            Ok(()) => {
                let (done, all) = (outbox.borrow().covered(), list.len());
                (ShardReturned, format!("returned with {done} of {all} targets"))
            }
            Err(Gone | ForAnother) => (LeaseLost, "is no longer ours".to_owned()),
            Err(NoAnswer) => (LeaseLost, "is dropped: no coordinator answers".to_owned()),
            Err(Refused(why)) => (WorkerRefused, format!("is dropped: {why}")),
        };
        let message = format!("shard {} of {tick_id} {what}", self.ticket.shard);
        log_event(notify, event, &self.worker.vantage, &message);
    }

    async fn expiry(&self, length: Duration) {
        while Instant::now() < self.renewed.get() + length {
            sleep_until(self.renewed.get() + length).await;
        }
    }

    async fn ship(&self, segment: &[u8], end: SegmentEnd, time_limit: Duration) -> Result<()> {
        let packed = wire::pack(segment);
        let mut rest = &packed[..];
        loop {
            let part_bytes = wire::part_bytes(&self.worker.connection.client);
            let part = &rest[..rest.len().min(part_bytes)];
            rest = &rest[part.len()..];
            let sequence = self.next_sequence.replace(self.next_sequence.get() + 1);
            let end = if rest.is_empty() { end } else { SegmentEnd::NextPart };
            let _permit = self.worker.uplink.acquire_many(part.len() as u32).await;
            self.call(RequestKind::Ship { sequence, end }, part, time_limit).await?;
            if rest.is_empty() {
                return Ok(());
            }
        }
    }

    /// Sends one call until it is answered, or `time_limit` runs out.
    async fn call(
        &self,
        kind: RequestKind,
        bytes: &[u8],
        time_limit: Duration,
    ) -> Result<(Answer, Vec<u8>)> {
        let Worker { connection, vantage, key, .. } = self.worker;
        let (ticket, lease) = (self.ticket.clone(), self.id.clone());
        let call = Call { ticket, lease, caller: self.worker.status(), kind };
        let (message, give_up) = (call.signed(bytes, key), Instant::now() + time_limit);
        // A retry that is sent too soon only queues behind the first, so each timeout is doubled.
        let mut wait = connection::REQUEST_TIMEOUT;
        loop {
            let sent = Instant::now();
            let request = Request::new().payload(message.clone().into()).timeout(Some(wait));
            let request = connection.client.send_request(connection::calls(vantage), request);
            let reply = match timeout_at(give_up, request).await.map_err(|_| NoAnswer)? {
                Ok(reply) => reply,
                Err(error) => {
                    wait *= if error.kind() == RequestErrorKind::TimedOut { 2 } else { 1 };
                    sleep(RETRY_PAUSE).await;
                    if Instant::now() >= give_up {
                        return Err(NoAnswer);
                    }
                    continue;
                }
            };
            let unreadable = |why| Refused(format!("an answer cannot be read: {why}"));
            return match wire::read(&reply.payload).map_err(unreadable)? {
                (Answer::Gone, _) => Err(Gone),
                (Answer::ForAnother, _) => Err(ForAnother),
                (Answer::Refused { why }, _) => {
                    Err(Refused(format!("the coordinator refused a message: {why}")))
                }
                (answer, bytes) => {
                    self.renewed.set(sent.max(self.renewed.get()));
                    if answer == (Answer::Taken { wind_up: true }) {
                        self.wind_up.notify_one();
                    }
                    Ok((answer, bytes.to_vec()))
                }
            };
        }
    }
}
