//! The versions of the rubric, each as its differences from the next.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use tollscope_payment::MppReading;

/// The number of our own reading of the rubric: its markers and parsers.
pub const REVISION: u32 = 3;

/// A version of the health rubric. In JSON it is its number, or `"7+"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rubric {
    version: u8,
    is_extended: bool,
}

/// A version that does not exist.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no rubric version {0}; the versions are {first} to {last}, and {extended}", first = Rubric::FIRST, last = Rubric::LATEST, extended = Rubric::EXTENDED)]
pub struct UnknownVersion(String);

impl Rubric {
    /// The oldest version. No response was ever graded under a version 1.
    pub const FIRST: Self = Self::numbered(2);
    /// Version 7, for results that must not move when a later version comes.
    #[doc(hidden)]
    pub const V7: Self = Self::numbered(7);
    /// The current version.
    pub const LATEST: Self = Self::V7;
    /// `7+`: version 7 with rules of our own for L402, MPP inside JSON-RPC and x402 over A2A.
    pub const EXTENDED: Self = Self { is_extended: true, ..Self::V7 };

    const fn numbered(version: u8) -> Self {
        Self { version, is_extended: false }
    }

    /// The rubric of a row with this `rubric_version` and `extended`.
    #[doc(hidden)]
    pub fn stamped(version: u8, is_extended: bool) -> Result<Self, UnknownVersion> {
        let rubric = Self { version, is_extended };
        Self::runnable()
            .find(|known| *known == rubric)
            .ok_or_else(|| UnknownVersion(rubric.to_string()))
    }

    /// Every version, oldest first, and then [`Self::EXTENDED`].
    pub fn runnable() -> impl DoubleEndedIterator<Item = Self> {
        Self::all().chain([Self::EXTENDED])
    }

    /// Whether it has our own rules beside its version's.
    pub const fn is_extended(self) -> bool {
        self.is_extended
    }

    /// Every version that the rubric's publisher has numbered, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (Self::FIRST.version..=Self::LATEST.version).map(Self::numbered)
    }

    /// The version's number.
    pub const fn version(self) -> u8 {
        self.version
    }

    /// What this version does that the one before it does not.
    pub fn differences(self) -> &'static [&'static str] {
        match self.version {
            _ if self.is_extended => &[
                "Rules T1 to T3, which are ours and not the rubric's, count L402, MPP inside JSON-RPC and \
                 x402 over A2A as quotes. Its rows say `rubric_version: 7` and `extended: true`.",
            ],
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
        self.version >= 7
    }

    pub(crate) fn mpp_reading(self) -> MppReading {
        match self.version {
            6.. => MppReading::Full,
            4.. => MppReading::Flat,
            _ => MppReading::AnyToken,
        }
    }

    pub(crate) fn corroborates_origin_codes(self) -> bool {
        self.version >= 5
    }

    pub(crate) fn corroborates_block_codes(self) -> bool {
        self.version >= 4
    }

    pub(crate) fn admits_unnamed_failures(self) -> bool {
        self.version >= 3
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
        Self::stamped(version, false)
    }
}

impl FromStr for Rubric {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        let name = text.trim().trim_start_matches(['v', 'V']);
        let number = name.strip_suffix('+').unwrap_or(name).parse();
        Self::stamped(number.map_err(|_| UnknownVersion(format!("{text:?}")))?, name.ends_with('+'))
    }
}

impl fmt::Display for Rubric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_extended {
            true => f.pad(&format!("{}+", self.version)),
            false => self.version.fmt(f),
        }
    }
}

impl Serialize for Rubric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.is_extended {
            true => serializer.collect_str(self),
            false => serializer.serialize_u8(self.version),
        }
    }
}

impl<'de> Deserialize<'de> for Rubric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a rubric's version, such as 7 or \"7+\"")]
        enum Written {
            Number(u8),
            Name(String),
        }
        let rubric = match Written::deserialize(deserializer)? {
            Written::Number(version) => version.try_into(),
            Written::Name(name) => name.parse(),
        };
        rubric.map_err(de::Error::custom)
    }
}
