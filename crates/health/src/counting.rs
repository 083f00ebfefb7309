//! Which rule counts a quote in each carrier.

use tollscope_payment::{Carrier, KnownRail, Transport};

use crate::rules::extended;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counted {
    /// By R14a to R14e.
    OverHttp,
    /// By R14f, where none of those applies.
    InJsonRpc,
    /// By the rule of our own with this id, and so only under `7+`.
    ByExtension(&'static str),
}

impl Counted {
    /// A new rail or transport needs an extension's rule here: any other would move archived rows.
    pub fn of(carrier: Carrier) -> Self {
        use {KnownRail::*, Transport::*};
        match (carrier.rail(), carrier.transport()) {
            (X402 | Mpp, Http) => Self::OverHttp,
            (X402, JsonRpc) => Self::InJsonRpc,
            (L402, _) => Self::ByExtension(extended::L402.id),
            (Mpp, JsonRpc | A2a) => Self::ByExtension(extended::MPP_IN_JSONRPC.id),
            (X402, A2a) => Self::ByExtension(extended::X402_OVER_A2A.id),
        }
    }
}

/// Whether only `7+` counts a quote in this carrier.
pub(crate) fn needs_extension(carrier: Carrier) -> bool {
    matches!(Counted::of(carrier), Counted::ByExtension(_))
}
