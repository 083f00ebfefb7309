//! Every request of one examination: guarded, paced, counted, and stopped by a block.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tollscope_evidence::{
    Capture, Phase, Probe, Reply, Request, Skip, SkipReason, Step, Target, VantageCheck, host_of,
};
use tollscope_health::{Scope, grade, graded_capture, judge};
use tollscope_net::{Access, Client, KeepAlive, is_public, now};
use url::Origin;

use super::Doctor;
use crate::probe::{self, Fetch, Guess};
use crate::{Checked, Source};

const PUBLIC_HOST_PAUSE: Duration = Duration::from_secs(1);
const POLL_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Visit<'d> {
    pub doctor: &'d Doctor,
    /// How many requests a server may have seen.
    pub requests: usize,
    /// The routes that have quoted.
    pub paid: Vec<Target>,
    client: Client,
    typed: Option<Origin>,
    idle: KeepAlive,
    next_at: Instant,
    waits_until: Instant,
    /// The hosts that have turned us away, and are asked nothing more.
    barred: Vec<String>,
}

impl<'d> Visit<'d> {
    pub fn new(doctor: &'d Doctor, target: &Target, source: Source) -> Self {
        Self {
            doctor,
            requests: 0,
            paid: Vec::new(),
            client: doctor.client(),
            typed: (source == Source::Typed).then(|| target.url.origin()),
            idle: KeepAlive::default(),
            next_at: Instant::now(),
            waits_until: Instant::now() + doctor.wait,
            barred: Vec::new(),
        }
    }

    pub fn is_barred(&self, target: &Target) -> bool {
        self.barred.iter().any(|host| host == host_of(&target.url))
    }

    /// Whether an answer is a block of the whole host. A legal block and a 406 are about one endpoint.
    pub fn bars_host(&self, capture: &Capture) -> bool {
        let grade = grade(&capture.reply, &VantageCheck::NotNeeded, self.doctor.policy.rubric);
        grade.rule.blocks() == Some(Scope::Host)
    }

    /// Waits until the next request is due.
    pub async fn pause(&self) {
        sleep_until(self.next_at).await;
    }

    pub async fn probe(&mut self, target: &Target) -> Probe {
        probe::run(self, target, self.doctor.policy, Guess::GetThenKnock).await
    }

    /// Grades a probe, first testing our own connection if that could be why it failed.
    pub async fn judge(&mut self, target: &Target, probe: Probe) -> Checked {
        let Doctor { policy, references, .. } = self.doctor;
        let vantage =
            references.check_after(graded_capture(&probe, policy.rubric), &self.client).await;
        let observation = judge(target, &probe, &vantage, policy.rubric);
        Checked { target: target.clone(), probe, observation }
    }

    pub async fn check(&mut self, target: &Target) -> Checked {
        let probe = self.probe(target).await;
        self.judge(target, probe).await
    }

    /// Pauses and says yes, if this looks like a server that is starting and there is time left.
    pub async fn should_retry(&mut self, probe: &Probe) -> bool {
        let is_starting = match &probe.last().reply {
            Reply::Failed(failure) => {
                failure.phase != Phase::Tls || !failure.cause.as_str().contains("certificate")
            }
            Reply::Answered(response) => matches!(response.status(), 502..=504),
            Reply::Skipped(_) => false,
        };
        let retries = is_starting && self.barred.is_empty() && Instant::now() < self.waits_until;
        if retries {
            sleep(POLL_PAUSE).await;
        }
        retries
    }
}

impl Fetch for Visit<'_> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        let Doctor { policy, host_pause, .. } = self.doctor;
        let host = host_of(&request.url).to_owned();
        if self.barred.contains(&host) {
            let skip = Skip::new(SkipReason::Backoff, "the host turned an earlier request away");
            return Capture::skipped(step, request, skip, now());
        }
        let may_be_private = policy.allow_private || self.typed == Some(request.url.origin());
        let access = if may_be_private { Access::Any } else { Access::PublicOnly };
        self.pause().await;
        let capture = self.client.send(step, request, access, &mut self.idle).await;

        let is_public = capture.route.addresses.iter().any(|&address| is_public(address));
        let usual = if is_public { PUBLIC_HOST_PAUSE } else { Duration::ZERO };
        self.next_at = Instant::now() + host_pause.unwrap_or(usual);
        self.requests += usize::from(capture.reply.was_sent()) + usize::from(capture.route.resent);
        if self.bars_host(&capture) {
            self.barred.push(host);
        }
        capture
    }
}
