//! What a vantage remembers from tick to tick. It is sealed with each tick, and learnt from the
//! tick's events alone, so recovery after a crash learns the same.

mod share;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tollscope_archive::{Cover, Event, OpenTick, TargetList};
use tollscope_evidence::{
    Capture, EndpointId, Probe, Skip, SkipReason, Step, VantageCheck, host_of,
};
use tollscope_health::{
    Grade, Observation, ProbeClass, Rubric, Scope, grade, graded_capture, retry_after,
};
use tollscope_runs::probe::Guess;
use tollscope_session::block_scope;
use tollscope_session::robots::{self, Fetched, Rules, StoredCopy};
use url::Position;

const DAY: SignedDuration = SignedDuration::from_hours(24);
const FIRST_BACKOFF: Duration = Duration::from_secs(30 * 60);
const LONG_CRAWL_DELAY: Duration = Duration::from_secs(60);
const ROBOTS_COPY_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// After this long with no new block, earlier blocks no longer lengthen the next back-off.
const STRIKE_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);
/// For one host, which could otherwise make up a new name for every answer.
const MAX_REDIRECTS_KEPT: usize = 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    /// When the last tick made its last request.
    pub finished_at: Option<Timestamp>,
    hosts: BTreeMap<String, Backoff>,
    endpoints: BTreeMap<EndpointId, Backoff>,
    /// For a URL with no stated method: when its knock last found nothing, or `None` if it
    /// drew a payment challenge.
    knocks: BTreeMap<EndpointId, Option<Timestamp>>,
    robots: BTreeMap<String, RobotsCopy>,
    /// For a host with a Crawl-delay: when its last request ended, and that delay in milliseconds.
    #[serde(default)]
    resting: BTreeMap<String, (Timestamp, i64)>,
    /// The hosts that the last tick did not finish.
    unfinished: BTreeMap<String, Resume>,
    /// The other hosts to which each host has redirected, and when it last did. A fleet keeps them
    /// in one shard.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    redirects: BTreeMap<String, BTreeMap<String, Timestamp>>,
    /// The last tick of a fleet that ended with no shard in a worker's hands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled_tick: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Backoff {
    since: Timestamp,
    seconds: u32,
    /// Blocks in a row.
    strikes: u32,
    rule: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct RobotsCopy {
    at: Timestamp,
    rules: Rules,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Resume {
    /// The first target that was cut, by what the list is sorted on, since the list may change.
    from: (String, EndpointId),
    /// The last tick in which any of the host's targets was probed.
    served: u64,
}

/// The tick in which an event happened.
#[derive(Clone, Copy)]
pub struct TickContext<'a> {
    pub list: &'a TargetList,
    pub rubric: Rubric,
    pub started_at: Timestamp,
}

impl<'a> TickContext<'a> {
    pub fn of(open: &'a OpenTick) -> Self {
        let plan = open.plan();
        Self { list: open.list(), rubric: plan.rubric_version, started_at: plan.started_at }
    }
}

impl Backoff {
    fn until(&self) -> Timestamp {
        self.since
            .checked_add(SignedDuration::from_secs(self.seconds.into()))
            .unwrap_or(Timestamp::MAX)
    }

    /// A back-off that holds at a tick's start, or begins during it, holds for the whole tick.
    fn skip(&self, tick_start: Timestamp) -> Option<Skip> {
        let detail = || format!("left alone until {:.0}, after {}", self.until(), self.rule);
        (self.until() >= tick_start).then(|| Skip::new(SkipReason::Backoff, detail()))
    }

    fn after(
        earlier: Option<&Self>,
        capture: &Capture,
        grade: &Grade,
        tick_start: Timestamp,
    ) -> Self {
        // Requests that were on their way together meet one block, and not several in a row.
        let is_new = earlier.is_none_or(|earlier| earlier.since < tick_start);
        let strikes =
            earlier.map_or(0, |earlier| earlier.strikes).saturating_add(is_new.into()).max(1);
        let asked =
            capture.reply.response().and_then(|r| retry_after(r.head(), capture.started_at));
        let wait = asked.unwrap_or(FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(strikes - 1)));
        let ended = capture.started_at.checked_add(Duration::from_micros(capture.timings.total_us));
        Self {
            since: ended.unwrap_or(tick_start).max(tick_start),
            seconds: wait.min(DAY.unsigned_abs()).as_secs() as u32,
            strikes,
            rule: grade.rule.to_string(),
        }
    }
}

impl Memory {
    /// Prepares it for a tick that begins at `now`. A time in the future means that the clock has
    /// jumped, and is taken as now, so that nothing is remembered for longer than it should be.
    pub fn open(&mut self, now: Timestamp) {
        let is_fresh = |at: &mut Timestamp, life: SignedDuration| {
            *at = now.min(*at);
            now.duration_since(*at) < life
        };
        self.hosts.retain(|_, backoff| is_fresh(&mut backoff.since, STRIKE_LIFE));
        self.endpoints.retain(|_, backoff| is_fresh(&mut backoff.since, STRIKE_LIFE));
        self.knocks.retain(|_, failed| failed.as_mut().is_none_or(|at| is_fresh(at, DAY)));
        self.robots.retain(|_, copy| is_fresh(&mut copy.at, ROBOTS_COPY_LIFE));
        self.redirects.retain(|_, others| {
            others.retain(|_, at| is_fresh(at, STRIKE_LIFE));
            !others.is_empty()
        });
        self.resting
            .retain(|_, (ended, delay)| is_fresh(ended, SignedDuration::from_millis(*delay)));
    }

    pub fn host_backoff(&self, host: &str, tick_start: Timestamp) -> Option<Skip> {
        self.hosts.get(host)?.skip(tick_start)
    }

    pub fn endpoint_backoff(&self, endpoint: EndpointId, tick_start: Timestamp) -> Option<Skip> {
        self.endpoints.get(&endpoint)?.skip(tick_start)
    }

    pub fn guess(&self, endpoint: EndpointId) -> Guess {
        match self.knocks.get(&endpoint) {
            None => Guess::GetThenKnock,
            Some(None) => Guess::KnockThenGet,
            Some(Some(_)) => Guess::GetAlone,
        }
    }

    /// Asking again would spend one of the few requests that a long Crawl-delay allows, and RFC 9309
    /// lets a copy stand for a day.
    pub fn robots_copy(&self, origin: &str, now: Timestamp) -> Option<StoredCopy> {
        let RobotsCopy { at, rules } = self.robots.get(origin)?;
        let is_current =
            rules.crawl_delay() > Some(LONG_CRAWL_DELAY) && now.duration_since(*at) < DAY;
        Some(StoredCopy { rules: rules.clone(), is_current })
    }

    /// How much of its Crawl-delay a host still has to run.
    pub fn crawl_delay_left(&self, host: &str, now: Timestamp) -> Duration {
        let left = |&(ended, delay): &(Timestamp, i64)| {
            let delay = SignedDuration::from_millis(delay);
            delay.saturating_sub(now.duration_since(ended)).min(delay).try_into().ok()
        };
        self.resting.get(host).and_then(left).unwrap_or_default()
    }

    fn learn_crawl_delay(&mut self, capture: &Capture) {
        let url = &capture.request.url;
        let delay =
            self.robots.get(&url[..Position::BeforePath]).and_then(|copy| copy.rules.crawl_delay());
        if let Some(delay) = delay.filter(|_| capture.reply.was_sent()) {
            let ended = capture
                .started_at
                .checked_add(Duration::from_micros(capture.timings.total_us.saturating_add(1000)));
            let rest = self.resting.entry(host_of(url).to_owned()).or_default();
            // A worker's failures come in after its later answers.
            *rest = (rest.0.max(ended.unwrap_or(capture.started_at)), delay.as_millis() as i64);
        }
    }

    /// A host's targets in the order to probe them: from where the last tick stopped, wrapping round.
    pub fn order(
        &self,
        list: &TargetList,
        block: Range<usize>,
    ) -> impl Iterator<Item = usize> + use<> {
        let is_due = |resume: &Resume| {
            let (url, id) = &resume.from;
            block.clone().find(|&at| (list.target(at).url.as_str(), list.id(at)) >= (url, *id))
        };
        let start =
            self.unfinished.get(list.host(block.start)).and_then(is_due).unwrap_or(block.start);
        (start..block.end).chain(block.start..start)
    }

    /// Lower goes first: hosts that were cut, and of those the ones that have waited longest.
    pub fn priority(&self, host: &str) -> u64 {
        self.unfinished.get(host).map_or(u64::MAX, |resume| resume.served)
    }

    /// Learns from an event, and says whether it began a back-off.
    pub fn learn(
        &mut self,
        context: TickContext<'_>,
        event: &Event,
        observation: Option<&Observation>,
    ) -> bool {
        let TickContext { list, rubric, started_at: tick_start } = context;
        let grade_of = |capture: &Capture| grade(&capture.reply, &VantageCheck::NotNeeded, rubric);
        let began_backoff = match (event, observation) {
            (Event::Probed { target, probe }, Some(observation)) => {
                let id = list.id(*target);
                if list.target(*target).method_is_guessed() {
                    self.learn_method(id, probe, observation, tick_start);
                }
                // A block always ends a probe, but a knock's is not always what is graded.
                let last = probe.last();
                let is_graded = std::ptr::eq(last, graded_capture(probe, rubric));
                let other = (!is_graded).then(|| grade_of(last));
                self.learn_answer(
                    id,
                    last,
                    other.as_ref().unwrap_or(&observation.grade),
                    tick_start,
                )
            }
            (Event::Robots { probe, .. }, _) => {
                if let Fetched::Rules(rules) = robots::read(probe) {
                    let origin = robots::origin_of(&probe.captures()[0].request.url);
                    self.robots.insert(origin, RobotsCopy { at: tick_start, rules });
                }
                // Nearly every host answers 200 or 404, and neither can be a rate limit.
                let (last, is_usual) =
                    (probe.last(), matches!(probe.last().reply.status(), Some(200 | 404)));
                let grade = (!is_usual).then(|| grade_of(last));
                let limit = grade.filter(|grade| block_scope(last, grade) == Some(Scope::Host));
                limit.map(|grade| self.back_off_host(last, &grade, tick_start)).is_some()
            }
            _ => false,
        };
        event.captures().iter().for_each(|capture| self.learn_crawl_delay(capture));
        if !matches!(event, Event::Check(_)) {
            self.learn_redirects(event.captures(), tick_start);
        }
        began_backoff
    }

    /// Notes the other hosts that a probe was led to.
    pub fn learn_redirects(&mut self, captures: &[Capture], tick_start: Timestamp) {
        let mut hosts = captures.iter().map(|capture| host_of(&capture.request.url));
        let Some(first) = hosts.next() else { return };
        for other in hosts.filter(|host| *host != first) {
            let known = self.redirects.entry(first.to_owned()).or_default();
            if known.len() < MAX_REDIRECTS_KEPT || known.contains_key(other) {
                known.insert(other.to_owned(), tick_start);
            }
        }
    }

    fn learn_method(
        &mut self,
        id: EndpointId,
        probe: &Probe,
        observation: &Observation,
        tick_start: Timestamp,
    ) {
        let knock = probe.captures().iter().find(|capture| capture.step == Step::Knock);
        if let Some(knock) = knock.filter(|knock| knock.reply.was_sent()) {
            let stands = observation.probe_class == ProbeClass::ChallengeOnly;
            let was_remembered = probe.captures()[0].step == Step::Knock;
            // A block or a failure says nothing against a method that has worked.
            let drew_challenge = stands && (observation.published || was_remembered);
            let is_outage =
                knock.reply.status().is_some_and(|status| (502..=504).contains(&status));
            if drew_challenge || !is_outage {
                self.knocks.insert(id, (!drew_challenge).then_some(tick_start));
            }
        }
    }

    fn learn_answer(
        &mut self,
        id: EndpointId,
        capture: &Capture,
        grade: &Grade,
        tick_start: Timestamp,
    ) -> bool {
        let host = host_of(&capture.request.url);
        let Some(scope) = block_scope(capture, grade) else {
            // An answer that was already on its way when the host refused another resets nothing.
            if capture.reply.response().is_some() && self.host_backoff(host, tick_start).is_none() {
                self.hosts.remove(host);
                self.endpoints.remove(&id);
            }
            return false;
        };
        if scope == Scope::Endpoint {
            let backoff = Backoff::after(self.endpoints.get(&id), capture, grade, tick_start);
            self.endpoints.insert(id, backoff);
        } else {
            self.back_off_host(capture, grade, tick_start);
        }
        true
    }

    pub fn learn_list_refusal(&mut self, capture: &Capture, rubric: Rubric, tick_start: Timestamp) {
        let grade = grade(&capture.reply, &VantageCheck::NotNeeded, rubric);
        self.back_off_host(capture, &grade, tick_start);
    }

    /// Whether the host's last answer was a block, be its back-off over or not.
    pub fn was_blocked(&self, host: &str) -> bool {
        self.hosts.contains_key(host)
    }

    fn back_off_host(&mut self, capture: &Capture, grade: &Grade, tick_start: Timestamp) {
        let host = host_of(&capture.request.url);
        let earlier = self.hosts.get(host);
        let backoff = Backoff::after(earlier, capture, grade, tick_start);
        if earlier.is_none_or(|earlier| earlier.until() <= backoff.until()) {
            self.hosts.insert(host.to_owned(), backoff);
        }
    }

    /// Notes where each host stopped, once every target has its row.
    pub fn close(&mut self, open: &OpenTick, now: Timestamp) {
        use SkipReason::{ArchiveWriteFailed, Backoff, BudgetExhausted, Interrupted, NotReturned};
        let list = open.list();
        let was_cut = |at: &usize| {
            matches!(
                open.cover(*at),
                Some(Cover::Skipped(
                    BudgetExhausted | Interrupted | ArchiveWriteFailed | NotReturned
                ))
            ) || (open.cover(*at) == Some(Cover::Skipped(Backoff))
                && !self.endpoints.contains_key(&list.id(*at)))
        };
        let unfinished = list.hosts().iter().filter_map(|block| {
            let (host, mut targets) = (list.host(block.targets.start), block.targets.clone());
            let first_cut = self.order(list, targets.clone()).find(was_cut)?;
            let served = match targets.any(|at| open.cover(at) == Some(Cover::Captured)) {
                true => open.plan().number,
                false => {
                    self.unfinished.get(host).map_or(open.plan().number - 1, |resume| resume.served)
                }
            };
            let from = (list.target(first_cut).url.to_string(), list.id(first_cut));
            Some((host.to_owned(), Resume { from, served }))
        });
        self.unfinished = unfinished.collect();
        let listed: HashSet<EndpointId> = list.iter().map(|(id, _)| id).collect();
        self.knocks.retain(|id, _| listed.contains(id));
        self.finished_at = Some(now);
    }
}
