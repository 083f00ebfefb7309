//! What each x402 scheme asks of an option on each ledger. A pair that is not here is not checked.
//!
//! The rows for EVM chains, Solana, Algorand and Stellar are held to the official clients by
//! `tests/interop/differential.test.js`. The rest follow the specifications.

use self::Form::*;

pub(crate) const EXACT: &str = "exact";
pub(crate) const UPTO: &str = "upto";
pub(crate) const BATCH: &str = "batch-settlement";
pub(crate) const AUTH_CAPTURE: &str = "auth-capture";
pub(crate) const SCHEMES: [&str; 4] = [EXACT, UPTO, BATCH, AUTH_CAPTURE];

/// One scheme on one ledger.
pub(crate) struct Binding {
    scheme: &'static str,
    /// The CAIP-2 namespace.
    ledger: &'static str,
    /// The members of `extra` that it needs, beyond a token's signing domain.
    pub required: Members,
    /// Those that must have their form if they are there.
    pub optional: Members,
    /// The largest amount that its payment can hold.
    pub max_amount: Option<&'static str>,
    /// The warnings that are errors here, since its client throws on them.
    pub refuses: &'static [Slip],
}

type Members = &'static [(&'static str, Form)];

/// What the value of a member must be.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Address,
    /// An address that is not the zero address.
    Signer,
    /// An EVM address whose capitals, if it has any, are its checksum.
    CasedAddress,
    /// One of these words or addresses.
    OneOf(&'static [&'static str]),
    /// A JSON number that is whole and within these bounds.
    Whole(i64, i64),
    Flag(bool),
    Text,
    /// Text of at most so many bytes.
    ShortText(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slip {
    /// A payee or an asset whose capitals are not its checksum.
    Case,
    AmountAsNumber,
    TimeoutAsText,
    ZeroPrice,
}

const U32: i64 = u32::MAX as i64;
const U48: i64 = (1 << 48) - 1;
pub(crate) const U64: Option<&str> = Some("18446744073709551615");
const U120: Option<&str> = Some("1329227995784915872903807060280344575");
const I128: Option<&str> = Some("170141183460469231731687303715884105727");
const U128: Option<&str> = Some("340282366920938463463374607431768211455");
pub(crate) const U256: Option<&str> =
    Some("115792089237316195423570985008687907853269984665640564039457584007913129639935");

const FEE_PAYER: (&str, Form) = ("feePayer", Address);
const MEMO: (&str, Form) = ("memo", ShortText(256));
const TRANSFER: (&str, Form) = ("assetTransferMethod", OneOf(&["eip3009", "permit2"]));

pub(crate) const SPL_TOKEN: &str = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
const TOKEN_2022: &str = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb";
pub(crate) const TOKEN_PROGRAMS: &[&str] = &[SPL_TOKEN, TOKEN_2022];
/// The published contracts of `auth-capture`.
pub(crate) const ESCROWS: &[&str] =
    &["0xf96815976523E00e65Be8f34cA5e64b4f41EB19c", "0xBdEA0D1bcC5966192B070Fdf62aB4EF5b4420cff"];

const fn on(scheme: &'static str, ledger: &'static str, required: Members) -> Binding {
    Binding { scheme, ledger, required, optional: &[], max_amount: None, refuses: &[] }
}

const BINDINGS: &[Binding] = &[
    Binding { max_amount: U256, ..on(EXACT, "eip155", &[]) },
    Binding { max_amount: U256, ..on(UPTO, "eip155", &[("facilitatorAddress", Signer)]) },
    Binding {
        optional: &[("withdrawDelay", Whole(900, 2_592_000)), TRANSFER],
        max_amount: U128,
        refuses: &[Slip::Case],
        ..on(BATCH, "eip155", &[("receiverAuthorizer", Signer)])
    },
    Binding {
        required: &[
            ("captureAuthorizer", CasedAddress),
            ("feeRecipient", CasedAddress),
            ("captureDeadline", Whole(0, U48)),
            ("refundDeadline", Whole(0, U48)),
            ("minFeeBps", Whole(0, 10_000)),
            ("maxFeeBps", Whole(0, 10_000)),
        ],
        optional: &[
            TRANSFER,
            ("authCaptureEscrow", OneOf(ESCROWS)),
            ("paymentFlow", OneOf(&["escrow", "authorization"])),
            ("captureMode", OneOf(&["sync", "deferred"])),
            ("operatorType", OneOf(&["delegated", "custom"])),
            ("receiverAuthorizer", Address),
            ("policy", Address),
        ],
        max_amount: U120,
        refuses: &[Slip::Case, Slip::TimeoutAsText],
        ..on(AUTH_CAPTURE, "eip155", &[])
    },
    Binding { optional: &[MEMO], max_amount: U64, ..on(EXACT, "solana", &[FEE_PAYER]) },
    Binding {
        required: &[FEE_PAYER, ("receiverAuthorizer", Address), ("withdrawDelay", Whole(1, U32))],
        optional: &[("tokenProgram", OneOf(TOKEN_PROGRAMS)), MEMO],
        max_amount: U64,
        ..on(UPTO, "solana", &[])
    },
    // With no fee payer, the buyer pays the fee.
    Binding { optional: &[FEE_PAYER], max_amount: U64, ..on(EXACT, "algorand", &[]) },
    Binding { optional: &[FEE_PAYER], max_amount: U64, ..on(EXACT, "aptos", &[]) },
    Binding {
        max_amount: I128,
        refuses: &[Slip::AmountAsNumber, Slip::ZeroPrice],
        ..on(EXACT, "stellar", &[("areFeesSponsored", Flag(true))])
    },
    on(EXACT, "hedera", &[FEE_PAYER]),
    on(EXACT, "tvm", &[("areFeesSponsored", Flag(true))]),
    on(EXACT, "near", &[]),
    Binding { max_amount: U64, ..on(EXACT, "sui", &[]) },
    Binding { optional: &[("external", Text)], ..on(EXACT, "keeta", &[]) },
    on(EXACT, "ccd", &[FEE_PAYER]),
    Binding {
        optional: &[("assetTransferMethod", OneOf(&["default", "masumi", "script"]))],
        ..on(EXACT, "cardano", &[])
    },
    Binding {
        optional: &[("issuer", Address), ("destinationTag", Whole(0, U32)), ("invoiceId", Text)],
        ..on(EXACT, "xrpl", &[("areFeesSponsored", Flag(false))])
    },
    on(EXACT, "canton", &[("synchronizerId", Text)]),
    on(EXACT, "lnbtc", &[("invoice", Text), ("requestHash", Text)]),
    on(BATCH, "cloudflare", &[("version", Text)]),
];

impl Binding {
    pub fn of(scheme: &str, ledger: &str) -> Option<&'static Self> {
        BINDINGS.iter().find(|binding| binding.scheme == scheme && binding.ledger == ledger)
    }
}
