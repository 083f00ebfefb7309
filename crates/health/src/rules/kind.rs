//! What a rule means for the code that acts on a grade, so that such code needs no rule ids.

use crate::Outcome;

/// What a rule has found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuleKind {
    /// We did not ask, or our own connection failed.
    NotAsked,
    /// DNS, the connection or TLS failed, or nothing came back.
    NoResponse,
    /// Bot protection refused or challenged the request.
    BotWall,
    /// The server says that there were too many requests.
    RateLimit,
    /// The server may not serve the request, for legal reasons.
    LegalBlock,
    /// A 406, which is how some firewalls refuse.
    NotAcceptable,
    /// A price that we could read.
    Quote,
    /// A 402 with no price that we could read.
    UnreadablePaywall,
    /// A proxy says that the server behind it failed.
    OriginFailure,
    /// A parked domain's page.
    Parked,
    /// The server wants credentials, or refuses with no sign of why.
    AccessDenied,
    /// Any other response.
    OtherAnswer,
}

/// How much a grade speaks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The whole host. After a block with this scope, no URL of the host is asked.
    Host,
    /// The one URL that was asked.
    Endpoint,
}

impl RuleKind {
    pub(super) const fn outcome(self) -> Outcome {
        match self {
            Self::NotAsked => Outcome::NotProbed,
            Self::NoResponse => Outcome::Unreachable,
            Self::BotWall | Self::RateLimit | Self::LegalBlock | Self::NotAcceptable => {
                Outcome::BlockedOrChallenged
            }
            Self::Quote => Outcome::Quoted,
            Self::UnreadablePaywall
            | Self::OriginFailure
            | Self::Parked
            | Self::AccessDenied
            | Self::OtherAnswer => Outcome::AnsweredNoQuote,
        }
    }

    pub(super) const fn scope(self) -> Scope {
        match self {
            Self::BotWall | Self::RateLimit | Self::Parked => Scope::Host,
            Self::NotAsked
            | Self::NoResponse
            | Self::LegalBlock
            | Self::NotAcceptable
            | Self::Quote
            | Self::UnreadablePaywall
            | Self::OriginFailure
            | Self::AccessDenied
            | Self::OtherAnswer => Scope::Endpoint,
        }
    }
}
