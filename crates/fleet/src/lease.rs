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
use tollscope_net::pace::registrable_domain;
use tollscope_runs::References;

use super::order::Order;
use super::outbox::Outbox;
use super::wire::{self, Answer, Ask, Call, MAX_ORDER_BYTES, Then, Ticket};
use super::{News, Notify, Worker, link, nonce, tell};

/// A worker that dies loses at most this much of its answered probes.
const SHIP_INTERVAL: Duration = Duration::from_secs(2);
const CLAIM_PATIENCE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Why a shard is not ours.
pub(super) enum Loss {
    Gone,
    ForAnother,
    Silence,
    Refused(String),
}

pub(super) struct Lease<'w> {
    worker: &'w Worker,
    ticket: Ticket,
    id: String,
    /// When we sent the last call that was answered. The coordinator heard it later than that, so
    /// our lease always ends before it gives the shard to another.
    renewed: Cell<Instant>,
    next_sequence: Cell<u64>,
    wind_up: sync::Notify,
}

impl<'w> Lease<'w> {
    pub async fn claim(worker: &'w Worker, ticket: Ticket) -> Result<(Self, Order), Loss> {
        let lease = Self {
            worker,
            ticket,
            id: nonce(),
            renewed: Instant::now().into(),
            next_sequence: 0.into(),
            wind_up: sync::Notify::new(),
        };
        let mut packed = Vec::new();
        while packed.len() <= MAX_ORDER_BYTES {
            let ask = Ask::Claim { offset: packed.len() };
            let (answer, part) = lease.call(ask, &[], CLAIM_PATIENCE).await?;
            packed.extend(part);
            if answer != (Answer::Granted { is_last_part: false }) {
                break;
            }
        }
        let unreadable = |why| Loss::Refused(format!("a shard cannot be read: {why}"));
        Ok((lease, Order::unpack(&packed).map_err(unreadable)?))
    }

    pub async fn work(
        self,
        order: Order,
        starting: oneshot::Sender<()>,
        stop: impl Future<Output = ()>,
        notify: Notify<'_>,
    ) {
        let Order { tick_id, started_at, mut memory, lease: length, .. } = order;
        let Worker { client, machine, limits: own, .. } = self.worker;
        let (list, limits) =
            (TargetList::new(order.targets, registrable_domain), order.terms.within(own));
        memory.finished_at = order.rested.and_then(|rested| now().checked_sub(rested).ok());
        let (urgent, ending) = (Rc::new(sync::Notify::new()), Cell::new(None));
        let outbox = RefCell::new(Outbox::new(&list, &limits, urgent.clone(), starting));
        let subject = format!("shard {} of {tick_id}", self.ticket.shard);

        let probe = async {
            let mut running =
                Running::new(client, &limits, &list, started_at, machine, &outbox, memory);
            running.domain_parts = order.domain_parts;
            running.yields_if_cut_off =
                limits.references != References::Off && !order.is_last_resort;
            let stop = async {
                tokio::select! { () = stop => {}, () = self.wind_up.notified() => {} }
            };
            let then = tokio::select! {
                // First, so that a worker that was suspended sends nothing as it wakes.
                biased;
                () = self.lapse(length) => Then::Returned,
                ran = running.run(stop, &|_| {}) => match ran {
                    Ok((_, Some(SkipReason::BudgetExhausted))) => Then::OutOfTime,
                    _ => Then::Returned,
                },
            };
            ending.set(Some(then));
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
                    self.ship(&segment, Then::NextSegment, length).await?;
                }
                self.ship(&last, ending.unwrap_or(Then::NextSegment), length).await?;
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
                    let _ = self.call(Ask::Renew, &[], length).await;
                }
            }
        };
        let shipped: Result<(), Loss> = tokio::select! { shipped = ship => shipped, never = probe => never, never = renew => never };
        let (news, what) = match shipped {
            Ok(()) => {
                let done = outbox.borrow().covered();
                (News::ShardReturned, format!("returned with {done} of {} targets", list.len()))
            }
            Err(Loss::Gone | Loss::ForAnother) => (News::LeaseLost, "is no longer ours".to_owned()),
            Err(Loss::Silence) => {
                (News::LeaseLost, "is dropped: no coordinator answers".to_owned())
            }
            Err(Loss::Refused(why)) => (News::WorkerRefused, format!("is dropped: {why}")),
        };
        tell(notify, news, &self.worker.vantage, format!("{subject} {what}"));
    }

    async fn lapse(&self, length: Duration) {
        while Instant::now() < self.renewed.get() + length {
            sleep_until(self.renewed.get() + length).await;
        }
    }

    async fn ship(&self, segment: &[u8], then: Then, patience: Duration) -> Result<(), Loss> {
        let packed = wire::pack(segment);
        let mut rest = &packed[..];
        loop {
            let part;
            (part, rest) =
                rest.split_at(rest.len().min(wire::part_bytes(&self.worker.link.client)));
            let sequence = self.next_sequence.replace(self.next_sequence.get() + 1);
            let ask =
                Ask::Ship { sequence, then: if rest.is_empty() { then } else { Then::NextPart } };
            let _its_share = self.worker.uplink.acquire_many(part.len() as u32).await;
            self.call(ask, part, patience).await?;
            if rest.is_empty() {
                return Ok(());
            }
        }
    }

    /// Sends one call until it is answered, or `patience` runs out.
    async fn call(
        &self,
        ask: Ask,
        bytes: &[u8],
        patience: Duration,
    ) -> Result<(Answer, Vec<u8>), Loss> {
        let Worker { link, vantage, key, .. } = self.worker;
        let call = Call {
            ticket: self.ticket.clone(),
            lease: self.id.clone(),
            caller: self.worker.as_caller(),
            ask,
        };
        let (message, give_up) = (call.signed(bytes, key), Instant::now() + patience);
        // A copy that is sent too soon only queues behind the first, so each gets longer than the last.
        let mut wait = link::REQUEST_TIMEOUT;
        loop {
            let sent = Instant::now();
            let request = Request::new().payload(message.clone().into()).timeout(Some(wait));
            let request = link.client.send_request(link::calls(vantage), request);
            let reply = match timeout_at(give_up, request).await.map_err(|_| Loss::Silence)? {
                Ok(reply) => reply,
                Err(error) => {
                    wait *= if error.kind() == RequestErrorKind::TimedOut { 2 } else { 1 };
                    sleep(RETRY_PAUSE).await;
                    if Instant::now() >= give_up {
                        return Err(Loss::Silence);
                    }
                    continue;
                }
            };
            let unreadable = |why| Loss::Refused(format!("an answer cannot be read: {why}"));
            return match wire::read(&reply.payload).map_err(unreadable)? {
                (Answer::Gone, _) => Err(Loss::Gone),
                (Answer::ForAnother, _) => Err(Loss::ForAnother),
                (Answer::Refused { why }, _) => {
                    Err(Loss::Refused(format!("the coordinator refused a message: {why}")))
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
