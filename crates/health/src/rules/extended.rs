//! Our own rules, for the quotes that version 7 does not count. Only `7+` has them.

use super::table::usual;
use super::{Rule, RuleKind, Test};

const OWN: Rule = Rule { since: 7, test: Test::Extension, ..usual(RuleKind::Quote) };

pub(crate) const L402: Rule = Rule {
    id: "T1",
    title: "L402 challenge",
    why: "WWW-Authenticate offers L402 with a Lightning invoice that states an amount.",
    detail: "The scheme is `L402` or `LSAT`, and the invoice's checksum and signature hold. The \
             amount, network and payee are the invoice's. The same terms under both names are \
             recorded once. Neither the status nor the expiry is tested.",
    ..OWN
};

pub(crate) const MPP_IN_JSONRPC: Rule = Rule {
    id: "T2",
    title: "MPP challenge inside JSON-RPC",
    why: "The JSON-RPC reply holds an MPP challenge with an amount or a recipient.",
    detail: "The challenge is in `error.data.challenges`, or under \
             `org.paymentauth/payment-required` in `result._meta`. The error's code is not tested.",
    ..OWN
};

pub(crate) const X402_OVER_A2A: Rule = Rule {
    id: "T3",
    title: "x402 challenge in an A2A task",
    why: "The A2A reply holds a well-formed x402 challenge.",
    detail: "The challenge is `x402.payment.required` in the metadata of a task, its status \
             message or a message, in the forms of A2A 0.3 and 1.0. The task's state is not tested.",
    ..OWN
};
