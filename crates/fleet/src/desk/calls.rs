//! What a desk does about each message of a worker.

use std::time::Duration;

use tokio::time::Instant;
use tollscope_archive::{PublicKey, Result};
use tollscope_evidence::text::excerpt;
use tollscope_evidence::{Skip, SkipReason};
use tollscope_net::now;

use super::{Desk, Holder, Slot, State};
use crate::intake::{Intake, Numbering};
use crate::order::{Order, Terms};
use crate::wire::{self, Answer, Ask, Call, Caller, MAX_SEGMENT_BYTES, Then};
use crate::{News, nonce};

/// A worker dates its captures, and reckons Crawl-delays from times that others wrote.
const MAX_SKEW: Duration = Duration::from_secs(15);
const MAX_WORKERS_NOTED: usize = 1024;
/// An idle worker is not heard until it draws a ticket. This is its time to do so.
pub(super) const FIRST_REFUSAL: Duration = Duration::from_secs(3);

impl Desk<'_> {
    /// Answers a worker's message. An error is the archive's.
    pub fn answer(&mut self, message: &[u8], part_bytes: usize) -> Result<(Answer, Vec<u8>)> {
        let answer = match Call::read(message, &self.vantage.trusted) {
            Err(why) => Answer::Refused { why },
            Ok((_, Call { ticket, .. }, _))
                if ticket.round != self.round || ticket.shard >= self.slots.len() =>
            {
                Answer::Gone
            }
            Ok((key, call, bytes)) => {
                let objection = self.objection(key, &call);
                match (call.ask, objection) {
                    (_, Some(objection)) => objection,
                    (Ask::Claim { offset }, _) => {
                        return Ok(self.claim(key, &call, offset, part_bytes));
                    }
                    (Ask::Renew, _) => match Self::holder(&mut self.slots, key, &call) {
                        Some(_) => Answer::Taken { wind_up: self.is_closing },
                        None => Answer::Gone,
                    },
                    (Ask::Ship { sequence, then }, _) => {
                        self.ship(key, &call, sequence, then, bytes)?
                    }
                }
            }
        };
        if let Answer::Refused { why } = &answer {
            self.tell(News::WorkerRefused, format!("a message was refused: {why}"));
        }
        Ok((answer, Vec::new()))
    }

    /// Notes how the caller stands, and says why it may not have the shard that it claims.
    fn objection(&mut self, key: PublicKey, call: &Call) -> Option<Answer> {
        let Caller { id, clock, has_references, is_cut_off } = call.caller;
        self.sound_workers.retain(|&other, heard| other != id && heard.elapsed() < self.lease);
        let is_waiting = matches!(self.slots[call.ticket.shard].state, State::Waiting { .. });
        let is_new_claim = is_waiting && matches!(call.ask, Ask::Claim { .. });
        let skew = now().duration_since(clock).unsigned_abs();
        let refused = |why: String| Some(Answer::Refused { why });
        if is_new_claim && !has_references && self.intake.is_checked {
            return refused("the worker asks no references, and this tick needs them".to_owned());
        }
        if is_new_claim && skew > MAX_SKEW {
            let limit = MAX_SKEW.as_secs();
            return refused(format!(
                "the clock of {key} is more than {limit} s from the coordinator's"
            ));
        }
        if is_cut_off && self.intake.is_checked {
            self.tell(News::CutOff, format!("a worker with the key {key} reaches no reference"));
            return (is_new_claim && !self.needs_last_resort()).then_some(Answer::ForAnother);
        }
        self.only_cut_off_since = None;
        if self.sound_workers.len() < MAX_WORKERS_NOTED {
            self.sound_workers.insert(id, Instant::now());
        }
        None
    }

    fn needs_last_resort(&mut self) -> bool {
        if !self.sound_workers.is_empty() {
            return false;
        }
        let since = *self.only_cut_off_since.get_or_insert_with(Instant::now);
        // A worker that is turned away pauses, and R0 says more than a row that was not returned.
        since.elapsed() >= FIRST_REFUSAL || self.deadline < since + 5 * FIRST_REFUSAL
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
            is_last_resort: call.caller.is_cut_off,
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
            Ok(events) => self.intake.take(events, &mut holder.numbering, key)?,
            // Nothing more counts under this lease, and it is left to run out: the worker may
            // not hear of this before then.
            Err(why) => {
                holder.lease = nonce();
                let why = excerpt(&why, 240);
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
}
