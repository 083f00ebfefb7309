//! Everything that is known of one endpoint. Only the observation and its reply are required.

use tollscope_evidence::{Capture, Probe, Reply, Step, Url};
use tollscope_health::{Observation, graded_capture};

use crate::Past;
use crate::listings::Listing;
use crate::pins::Pins;

/// The inputs of a diagnosis.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Case<'a> {
    /// What the rubric made of the reply.
    pub observation: &'a Observation,
    /// The reply that was graded.
    pub reply: &'a Reply,
    /// The reply to a request with no example, if one was sent and is not the one graded.
    pub knock: Option<&'a Reply>,
    /// What `doctor` learnt from further requests.
    pub further: Option<Further<'a>>,
    /// What an archive holds of this endpoint, oldest first.
    pub past: Option<&'a [Past]>,
    /// The terms that a buyer has pinned.
    pub pins: Option<&'a Pins>,
}

/// The results of the requests that follow a health probe.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Further<'a> {
    /// Whether the graded request was itself an example that the seller publishes.
    pub is_published_example: bool,
    /// What a browser would have been told.
    pub cors: Option<Cors<'a>>,
    /// The seller's examples, sent as written.
    pub replays: Vec<Replay<'a>>,
    /// The documents that may list the route.
    pub listings: &'a [Listing],
}

/// The answers to requests that name an origin.
#[derive(Debug, Clone, Copy)]
pub struct Cors<'a> {
    /// The preflight for the paid request.
    pub preflight: &'a Capture,
    /// The graded request again with an `Origin`, unless its first answer had CORS headers.
    pub with_origin: Option<&'a Reply>,
}

/// A published example and what it drew.
#[derive(Debug, Clone, Copy)]
pub struct Replay<'a> {
    /// Where the example is published, such as `/openapi.json`.
    pub source: &'a str,
    /// What the rubric made of the answer.
    pub observation: &'a Observation,
    /// The answer.
    pub reply: &'a Reply,
}

impl<'a> Case<'a> {
    /// One reply, live or saved.
    pub fn new(observation: &'a Observation, reply: &'a Reply) -> Self {
        Self { observation, reply, knock: None, further: None, past: None, pins: None }
    }

    /// A live probe, with its knock if that was not what was graded.
    pub fn of_probe(observation: &'a Observation, probe: &'a Probe) -> Self {
        let (graded, last) =
            (graded_capture(probe, observation.grade.rubric_version), probe.last());
        let knock = (last.step == Step::Knock && graded.step != Step::Knock).then_some(&last.reply);
        Self { knock, ..Self::new(observation, &graded.reply) }
    }

    /// The URL that gave the reply.
    pub(crate) fn url(&self) -> Option<&'a Url> {
        self.observation.final_url.as_ref().or(self.observation.url.as_ref())
    }
}
