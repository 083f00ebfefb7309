//! The versions of the rubric, each as its differences from the next.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tollscope_payment::MppReading;

/// The number of our own reading of the rubric: its markers and parsers.
pub const REVISION: u32 = 3;

/// A version of the health rubric.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u8")]
pub struct Rubric(u8);

/// A version that does not exist.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no rubric version {0}; the versions are {first} to {last}", first = Rubric::FIRST, last = Rubric::LATEST)]
pub struct UnknownVersion(String);

impl Rubric {
    /// The oldest version. No response was ever graded under a version 1.
    pub const FIRST: Self = Self(2);
    /// Version 7, for results that must not move when a later version comes.
    #[doc(hidden)]
    pub const V7: Self = Self(7);
    /// The current version.
    pub const LATEST: Self = Self::V7;

    /// Every version, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (Self::FIRST.0..=Self::LATEST.0).map(Self)
    }

    /// The version's number.
    pub const fn version(self) -> u8 {
        self.0
    }

    /// What this version does that the one before it does not.
    pub fn differences(self) -> &'static [&'static str] {
        match self.0 {
            7 => &[
                "R14f reads an x402 challenge inside a JSON-RPC reply. Earlier versions find no quote there.",
                "An MCP call accepts `text/event-stream` as well as JSON. Earlier versions ask for JSON \
                 alone, which many servers answer with 406 (R11).",
            ],
            6 => &[
                "R14d reads the MPP `request` parameter, and records the method as the quote's scheme. \
                 Earlier versions read only the flat parameters.",
            ],
            5 => &[
                "R16 takes an origin code from a body only in one of Cloudflare's own forms, and with an \
                 edge header. Earlier versions take any mention of the code on a 5xx.",
            ],
            4 => &[
                "R8 and R9 take a code from a body only in one of Cloudflare's own forms, with an error \
                 status and an edge header. Earlier versions take any mention of the code.",
                "An MPP challenge needs an amount or a recipient. Earlier versions count the bare \
                 `Payment` scheme as a quote.",
            ],
            3 => &[
                "R11 and R13 yield to a quote, as R12 does. In version 2 they overrule it.",
                "R3b takes the transport failures that have no rule of their own. Version 2 reports \
                 them under R2, with high confidence.",
            ],
            _ => &["The first version."],
        }
    }

    /// The `Accept` header of a request to an MCP server.
    #[doc(hidden)]
    pub fn mcp_accept(self) -> &'static str {
        if self.reads_jsonrpc() {
            "application/json, text/event-stream"
        } else {
            "application/json"
        }
    }

    pub(crate) fn reads_jsonrpc(self) -> bool {
        self.0 >= 7
    }

    pub(crate) fn mpp_reading(self) -> MppReading {
        match self.0 {
            6.. => MppReading::Full,
            4.. => MppReading::Flat,
            _ => MppReading::AnyToken,
        }
    }

    pub(crate) fn corroborates_origin_codes(self) -> bool {
        self.0 >= 5
    }

    pub(crate) fn corroborates_block_codes(self) -> bool {
        self.0 >= 4
    }

    pub(crate) fn admits_unnamed_failures(self) -> bool {
        self.0 >= 3
    }
}

impl Default for Rubric {
    fn default() -> Self {
        Self::LATEST
    }
}

impl TryFrom<u8> for Rubric {
    type Error = UnknownVersion;

    fn try_from(version: u8) -> Result<Self, UnknownVersion> {
        let known = Self::all().find(|rubric| rubric.0 == version);
        known.ok_or_else(|| UnknownVersion(version.to_string()))
    }
}

impl FromStr for Rubric {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        let number = text.trim().trim_start_matches(['v', 'V']).parse::<u8>();
        number.map_err(|_| UnknownVersion(format!("{text:?}")))?.try_into()
    }
}

impl fmt::Display for Rubric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
