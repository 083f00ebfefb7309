//! Probes one endpoint now and grades it.

use tollscope_evidence::{Capture, Probe, Request, Step, Target};
use tollscope_health::{Observation, graded_capture, judge};
use tollscope_net::{Access, Client, KeepAlive};
use url::Origin;

use crate::References;
use crate::probe::{self, Fetch, Guess, Policy};

/// Where a URL came from, which decides whether it may be private.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// The user chose it. Its origin may be private, since sellers test on localhost; a
    /// redirect to any other origin must be public.
    Typed,
    /// It came from a list, a document or a model, and must be public.
    Untrusted,
}

/// An observation, with the captures that it rests on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Checked {
    /// What was probed.
    pub target: Target,
    /// Every request and what came of it.
    pub probe: Probe,
    /// The grade.
    pub observation: Observation,
}

impl Checked {
    /// The capture that was graded.
    pub fn graded(&self) -> &Capture {
        graded_capture(&self.probe, self.observation.grade.rubric_version)
    }
}

/// Probes endpoints on demand. It never pays and never sends a credential.
pub struct Checker {
    client: Client,
    policy: Policy,
    references: References,
}

impl Checker {
    /// A checker that sends through `client`.
    pub fn new(client: Client, policy: Policy, references: References) -> Self {
        Self { client, policy, references }
    }

    /// Probes one endpoint and grades what came of it. A failure is a grade, not an error.
    pub async fn check(&self, target: &Target, source: Source) -> Checked {
        let mut fetcher = Direct {
            client: &self.client,
            idle: KeepAlive::default(),
            allow_private: self.policy.allow_private,
            typed: (source == Source::Typed).then(|| target.url.origin()),
        };
        let probe = probe::run(&mut fetcher, target, self.policy, Guess::GetThenKnock).await;
        let graded = graded_capture(&probe, self.policy.rubric);
        let vantage = self.references.check_after(graded, &self.client).await;
        let observation = judge(target, &probe, &vantage, self.policy.rubric);
        Checked { target: target.clone(), probe, observation }
    }
}

impl Default for Checker {
    fn default() -> Self {
        Self::new(Client::new(Default::default()), Policy::default(), References::Default)
    }
}

/// Sends at once, behind the address guard.
struct Direct<'c> {
    client: &'c Client,
    idle: KeepAlive,
    allow_private: bool,
    typed: Option<Origin>,
}

impl Fetch for Direct<'_> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        let may_be_private = self.allow_private || self.typed == Some(request.url.origin());
        let access = if may_be_private { Access::Any } else { Access::PublicOnly };
        self.client.send(step, request, access, &mut self.idle).await
    }
}
