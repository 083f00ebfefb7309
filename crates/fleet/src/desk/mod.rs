//! The coordinator's account of one vantage in one tick: who holds each shard, and what has counted.

mod calls;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use tollscope_archive::PublicKey;
use tollscope_net::now;
use tollscope_runs::Limits;

use super::intake::{Intake, Numbering};
use super::shards::{self, Shard};
use super::wire::Ticket;
use super::{News, Notify, Vantage, nonce, tell};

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
    /// The workers that are not cut off, and when each was last heard.
    sound_workers: HashMap<u64, Instant>,
    /// Since when a worker that is cut off has claimed, and no other has been heard.
    only_cut_off_since: Option<Instant>,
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
            sound_workers: HashMap::new(),
            only_cut_off_since: None,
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

    /// Tells a thing once, so that a worker cannot fill the log.
    pub fn tell(&mut self, news: News, message: String) {
        if self.told.len() < MAX_THINGS_TOLD && self.told.insert(message.clone()) {
            tell(self.notify, news, &self.vantage.name, message);
        }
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
