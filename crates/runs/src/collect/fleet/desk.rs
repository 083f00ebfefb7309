//! The coordinator's account of one vantage in one tick: who holds each shard, and what has counted.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use tollscope_archive::{PublicKey, Result};
use tollscope_evidence::{Skip, SkipReason};
use tollscope_net::now;

use super::intake::{Intake, Numbering};
use super::order::{Order, Terms};
use super::shards::{self, Shard};
use super::wire::{self, Answer, Ask, Call, MAX_SEGMENT_BYTES, Then, Ticket};
use super::{News, Notify, Vantage, nonce, tell};
use crate::collect::Limits;

/// Allows for clocks that run apart, and for a request that was on its way as the lease ended.
pub(super) const LEASE_MARGIN: Duration = Duration::from_secs(1);
/// A shard that fails every worker must not have its hosts asked without end.
const MAX_GRANTS: u32 = 10;
const MAX_THINGS_TOLD: usize = 1000;

pub(super) struct Desk<'t> {
    pub intake: Intake,
    /// Set when the tick must end: no shard is granted, and those that are held are asked back.
    pub is_closing: bool,
    /// Whether some shard's targets were cut by the budget.
    pub ran_out_of_time: bool,
    pub last_grant: Option<Instant>,
    vantage: &'t Vantage,
    limits: &'t Limits,
    lease: Duration,
    deadline: Instant,
    round: String,
    slots: Vec<Slot>,
    told: HashSet<String>,
    notify: Notify<'t>,
}

struct Slot {
    shard: Shard,
    state: State,
    grants: u32,
    /// When a worker may last have asked its hosts.
    asked_at: Option<Timestamp>,
    /// The last lease that was returned, whose worker may not have heard our answer.
    returned: Option<String>,
}

enum State {
    Waiting { is_offered: bool },
    Held(Box<Holder>),
    Done,
}

struct Holder {
    lease: String,
    key: PublicKey,
    heard: Instant,
    /// Kept until the worker has all of it.
    order: Vec<u8>,
    numbering: Numbering,
    next_sequence: u64,
    parts: Vec<u8>,
}

impl<'t> Desk<'t> {
    pub fn new(
        intake: Intake,
        vantage: &'t Vantage,
        limits: &'t Limits,
        lease: Duration,
        deadline: Instant,
        notify: Notify<'t>,
    ) -> Self {
        let slot = |shard| Slot {
            shard,
            state: State::Waiting { is_offered: false },
            grants: 0,
            asked_at: intake.memory.finished_at,
            returned: None,
        };
        let is_paced = !limits.domain_interval.is_zero();
        let shards = shards::split(intake.open.list(), &intake.memory, is_paced);
        Self {
            slots: shards.into_iter().map(slot).collect(),
            is_closing: false,
            ran_out_of_time: false,
            last_grant: None,
            round: nonce(),
            told: HashSet::new(),
            intake,
            vantage,
            limits,
            lease,
            deadline,
            notify,
        }
    }

    pub fn has_waiting(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot.state, State::Waiting { .. }))
    }

    pub fn has_held(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot.state, State::Held(_)))
    }

    /// Tickets for the shards that are waiting: all of them, or those that have had none.
    pub fn tickets(&mut self, all: bool) -> Vec<Ticket> {
        let due = self.slots.iter_mut().enumerate().filter_map(|(shard, slot)| {
            let State::Waiting { is_offered } = &mut slot.state else { return None };
            let was_offered = std::mem::replace(is_offered, true);
            (all || !was_offered).then(|| Ticket { round: self.round.clone(), shard })
        });
        due.collect()
    }

    /// Takes back the shards whose workers have been silent for so long that they have stopped.
    pub fn reclaim(&mut self) {
        for shard in 0..self.slots.len() {
            if let State::Held(holder) = &self.slots[shard].state
                && holder.heard.elapsed() > self.lease + LEASE_MARGIN
            {
                let message = format!("shard {shard} is taken back from the silent {}", holder.key);
                self.tell(News::LeaseLost, message);
                self.release(shard);
            }
        }
    }

    /// Answers a worker's message. An error is the archive's.
    pub fn answer(&mut self, message: &[u8], part_bytes: usize) -> Result<(Answer, Vec<u8>)> {
        let answer = match Call::read(message, &self.vantage.trusted) {
            Err(why) => Answer::Refused { why },
            Ok((_, Call { ticket, .. }, _))
                if ticket.round != self.round || ticket.shard >= self.slots.len() =>
            {
                Answer::Gone
            }
            Ok((key, call, bytes)) => match call.ask {
                Ask::Claim { has_references: false, .. } if self.intake.is_checked => {
                    let why = "the worker asks no references, and this tick needs them".to_owned();
                    Answer::Refused { why }
                }
                Ask::Claim { offset, .. } => return Ok(self.claim(key, &call, offset, part_bytes)),
                Ask::Ship { sequence, then } => self.ship(key, &call, sequence, then, bytes)?,
            },
        };
        if let Answer::Refused { why } = &answer {
            self.tell(News::WorkerRefused, format!("a message was refused: {why}"));
        }
        Ok((answer, Vec::new()))
    }

    /// Tells a thing once, so that a worker cannot fill the log.
    pub fn tell(&mut self, news: News, message: String) {
        if self.told.len() < MAX_THINGS_TOLD && self.told.insert(message.clone()) {
            tell(self.notify, news, format!("{}: {message}", self.vantage.name));
        }
    }

    fn holder<'s>(slots: &'s mut [Slot], key: PublicKey, call: &Call) -> Option<&'s mut Holder> {
        let State::Held(holder) = &mut slots[call.ticket.shard].state else { return None };
        if (holder.key, &holder.lease) != (key, &call.lease) {
            return None;
        }
        holder.heard = Instant::now();
        Some(holder)
    }

    fn claim(
        &mut self,
        key: PublicKey,
        call: &Call,
        offset: usize,
        part: usize,
    ) -> (Answer, Vec<u8>) {
        let slot = &self.slots[call.ticket.shard];
        let is_new = offset == 0 && slot.returned.as_ref() != Some(&call.lease);
        let is_open = !self.is_closing && Instant::now() < self.deadline;
        if is_new && is_open && matches!(slot.state, State::Waiting { .. }) {
            self.grant(key, call);
        }
        let Some(rest) =
            Self::holder(&mut self.slots, key, call).and_then(|h| h.order.get(offset..))
        else {
            return (Answer::Gone, Vec::new());
        };
        (
            Answer::Granted { is_last_part: rest.len() <= part },
            rest[..rest.len().min(part)].to_vec(),
        )
    }

    /// The order is made now, and not with the ticket, so that it has all that is known by now.
    fn grant(&mut self, key: PublicKey, call: &Call) {
        let places = self.left(call.ticket.shard);
        let (slot, Intake { open, memory, .. }) =
            (&mut self.slots[call.ticket.shard], &self.intake);
        let (list, plan) = (open.list(), open.plan());
        let order = Order {
            tick_id: plan.tick_id.clone(),
            started_at: plan.started_at,
            targets: places.iter().map(|&place| list.target(place).clone()).collect(),
            memory: memory.share(list, &places, plan.started_at),
            rested: slot.asked_at.map(|at| now().duration_since(at).try_into().unwrap_or_default()),
            lease: self.lease,
            domain_parts: slot.shard.domain_parts.clone(),
            terms: Terms::of(self.limits, self.deadline.saturating_duration_since(Instant::now())),
        };
        slot.grants += 1;
        slot.state = State::Held(Box::new(Holder {
            lease: call.lease.clone(),
            key,
            heard: Instant::now(),
            order: order.pack(),
            numbering: Numbering::new(places),
            next_sequence: 0,
            parts: Vec::new(),
        }));
        self.last_grant = Some(Instant::now());
        self.tell(News::WorkerJoined, format!("the key {key} is taking shards"));
    }

    fn ship(
        &mut self,
        key: PublicKey,
        call: &Call,
        sequence: u64,
        then: Then,
        part: &[u8],
    ) -> Result<Answer> {
        let (shard, taken) = (call.ticket.shard, Answer::Taken { wind_up: self.is_closing });
        if self.slots[shard].returned.as_ref() == Some(&call.lease) {
            return Ok(taken);
        }
        let Some(holder) = Self::holder(&mut self.slots, key, call) else {
            return Ok(Answer::Gone);
        };
        if sequence < holder.next_sequence {
            return Ok(taken);
        }
        holder.order = Vec::new();
        let vetted = if sequence > holder.next_sequence {
            Err("an earlier part is missing".to_owned())
        } else if holder.parts.len() + part.len() > MAX_SEGMENT_BYTES {
            Err("the segment is longer than the limit of 32 MiB".to_owned())
        } else {
            holder.next_sequence += 1;
            holder.parts.extend(part);
            if then == Then::NextPart {
                return Ok(taken);
            }
            wire::unpack(&std::mem::take(&mut holder.parts), MAX_SEGMENT_BYTES)
                .and_then(|segment| self.intake.vet(&segment, &holder.numbering))
        };
        match vetted {
            Ok(events) => self.intake.take(events, &mut holder.numbering)?,
            // Nothing more counts under this lease, and it is left to run out: the worker may
            // not hear of this before then.
            Err(why) => {
                holder.lease = nonce();
                return Ok(Answer::Refused { why: format!("shard {shard} from {key}: {why}") });
            }
        }
        if then == Then::OutOfTime {
            let (at, detail) = (now(), "the tick ended before this endpoint's turn");
            for place in self.left(shard) {
                self.ran_out_of_time = true;
                self.intake.open.skip(
                    place,
                    Skip::new(SkipReason::BudgetExhausted, detail),
                    at,
                    0..0,
                )?;
            }
        }
        if then != Then::NextSegment {
            self.slots[shard].returned = Some(call.lease.clone());
            self.release(shard);
        }
        Ok(taken)
    }

    fn release(&mut self, shard: usize) {
        let (left, at) = (self.left(shard), now());
        let Intake { open, memory, .. } = &mut self.intake;
        left.iter().for_each(|&place| memory.rest_again(open.list().host(place), at));
        let slot = &mut self.slots[shard];
        slot.asked_at = Some(at);
        slot.state = match left.is_empty() || slot.grants >= MAX_GRANTS {
            true => State::Done,
            false => State::Waiting { is_offered: false },
        };
    }

    /// The places of a shard's targets that have no row.
    fn left(&self, shard: usize) -> Vec<usize> {
        let places = self.slots[shard].shard.hosts.iter().cloned().flatten();
        places.filter(|&place| self.intake.open.cover(place).is_none()).collect()
    }
}

#[cfg(test)]
#[path = "desk_tests.rs"]
mod tests;
