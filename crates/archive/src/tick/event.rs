//! What happens in a tick, and the note that closes each event in the captures file.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tollscope_evidence::http::Cut;
use tollscope_evidence::{Capture, Failure, Method, Probe, Route, Skip, Step, Timings, named_enum};

use crate::PublicKey;

/// One thing that a tick did. Targets are named by their place in its list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// A round of requests to the reference endpoints.
    Check(Probe),
    /// A fetch of robots.txt. Its failure is the evidence for the targets that it `speaks_for`.
    Robots {
        probe: Probe,
        speaks_for: Vec<Range<usize>>,
    },
    Probed {
        target: usize,
        probe: Probe,
    },
    /// Targets that were not asked. The decision `rests_on` captures, such as those of a robots.txt.
    Skipped {
        targets: Range<usize>,
        skip: Skip,
        at: Timestamp,
        rests_on: Range<u64>,
    },
}

impl Event {
    pub fn captures(&self) -> &[Capture] {
        match self {
            Self::Check(probe) | Self::Robots { probe, .. } | Self::Probed { probe, .. } => {
                probe.captures()
            }
            Self::Skipped { .. } => &[],
        }
    }

    /// The targets to which it gives a row.
    pub fn targets(&self) -> Vec<Range<usize>> {
        match self {
            Self::Check(_) => Vec::new(),
            Self::Robots { speaks_for, .. } => speaks_for.clone(),
            Self::Probed { target, .. } => std::iter::once(*target..target + 1).collect(),
            Self::Skipped { targets, .. } => vec![targets.clone()],
        }
    }
}

named_enum! {
    pub(super) enum Kind {
        /// [`Event::Check`]
        Check = "check",
        /// [`Event::Robots`]
        Robots = "robots",
        /// [`Event::Probed`]
        Probed = "probed",
        /// [`Event::Skipped`]
        Skipped = "skipped",
    }
}

/// The block of an event's metadata record: all that its request and response records lack.
#[derive(Serialize, Deserialize)]
pub(super) struct Note<Url> {
    pub event: Kind,
    /// Each from one place up to, and not including, another.
    pub targets: Vec<[usize; 2]>,
    /// The numbers of its own captures, or for a skip those that it rests on, in the same form.
    pub numbers: [u64; 2],
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub captures: Vec<CaptureNote<Url>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<Skip>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<PublicKey>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CaptureNote<Url> {
    pub step: Step,
    pub hop: u8,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry: bool,
    pub method: Method,
    pub url: Url,
    pub route: Route,
    pub started_at: Timestamp,
    pub timings: Timings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<Skip>,
}
