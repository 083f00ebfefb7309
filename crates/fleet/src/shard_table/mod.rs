//! The coordinator's state for one vantage in one tick: who holds each shard, and what is done.

mod calls;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use tollscope_archive::PublicKey;
use tollscope_collector::Limits;
use tollscope_net::now;

use super::intake::{IndexMap, Intake};
use super::shards::{self, Shard};
use super::wire::Ticket;
use super::{FleetEvent, Notify, Vantage, log_event, nonce};

/// Allows for clock drift, and for a request that was on its way as the lease ended.
pub(super) const LEASE_MARGIN: Duration = Duration::from_secs(1);
/// Stops a shard that crashes every worker from being probed for ever.
const MAX_GRANTS: u32 = 10;
const MAX_LOGGED: usize = 1000;

pub(super) struct ShardTable<'t> {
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
    /// The workers that are not cut off, and when each last called.
    healthy_workers: HashMap<u64, Instant>,
    /// Since when only workers that are cut off have called.
    only_cut_off_since: Option<Instant>,
    logged: HashSet<String>,
    notify: Notify<'t>,
}

struct Slot {
    shard: Shard,
    state: State,
    grants: u32,
    /// When a worker may last have asked its hosts.
    asked_at: Option<Timestamp>,
    /// The last lease that was returned, whose worker may have missed our answer.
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
    last_seen: Instant,
    /// Kept until the worker has all of it.
    spec: Vec<u8>,
    index_map: IndexMap,
    next_sequence: u64,
    parts: Vec<u8>,
}

impl<'t> ShardTable<'t> {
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
            healthy_workers: HashMap::new(),
            only_cut_off_since: None,
            logged: HashSet::new(),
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
                && holder.last_seen.elapsed() > self.lease + LEASE_MARGIN
            {
                let message = format!("shard {shard} is taken back from the silent {}", holder.key);
                self.log_once(FleetEvent::LeaseLost, &message);
                self.release(shard);
            }
        }
    }

    /// Logs each message once, so that a worker cannot fill the log.
    pub fn log_once(&mut self, event: FleetEvent, message: &str) {
        if self.logged.len() < MAX_LOGGED && self.logged.insert(message.to_owned()) {
            log_event(self.notify, event, &self.vantage.name, message);
        }
    }

    fn release(&mut self, shard: usize) {
        let (remaining, at) = (self.remaining(shard), now());
        let Intake { open, memory, .. } = &mut self.intake;
        for &index in &remaining {
            memory.rest_again(open.list().host(index), at);
        }
        let slot = &mut self.slots[shard];
        slot.asked_at = Some(at);
        slot.state = if remaining.is_empty() || slot.grants >= MAX_GRANTS {
            State::Done
        } else {
            State::Waiting { is_offered: false }
        };
    }

    /// The list indices of a shard's targets that have no row.
    fn remaining(&self, shard: usize) -> Vec<usize> {
        let indices = self.slots[shard].shard.hosts.iter().cloned().flatten();
        indices.filter(|&index| self.intake.open.cover(index).is_none()).collect()
    }
}
