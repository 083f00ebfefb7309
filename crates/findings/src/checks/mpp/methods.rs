//! What the request of each MPP method and intent must hold, from the drafts in tempoxyz/mpp-specs
//! at f9506cd3. Where the stock server of mppx 0.17.4 writes otherwise, that is admitted too.

use self::Form::*;
use self::Presence::*;
use self::When::*;
use crate::schemes::{SPL_TOKEN, TOKEN_PROGRAMS};

/// Each method, its intents, and the CAIP-2 namespace of its addresses if it has just one.
pub(super) const METHODS: &[(&str, &[&str], Option<&str>)] = &[
    ("tempo", &["charge", "session", "subscription"], Some("eip155")),
    ("evm", &["charge", "session"], Some("eip155")),
    ("solana", &["charge", "session"], Some("solana")),
    ("stellar", &["charge"], Some("stellar")),
    ("hedera", &["charge", "session"], None),
    ("usdc", &["charge"], None),
    ("nearintents", &["charge"], None),
    ("lightning", &["charge", "session"], None),
    ("stripe", &["charge", "subscription"], None),
    ("card", &["charge"], None),
];

pub(super) struct Rule {
    /// The methods, or `method/intent` pairs, with spaces between them.
    pub of: &'static str,
    /// Its conditions, on paths from the top of the request. All must hold.
    pub when: &'static [When],
    /// The path of the object that holds the members.
    pub inside: &'static str,
    pub members: &'static [(Presence, &'static str, Form)],
}

pub(super) enum When {
    Has(&'static str),
    Lacks(&'static str),
    Is(&'static str, &'static str),
    IsNot(&'static str, &'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Required,
    /// The draft requires it, and the stock client pays without it.
    Expected,
    Optional,
    Forbidden,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// The price, in the currency's smallest unit.
    Price,
    /// An account that is paid.
    Payee,
    /// The token that is paid.
    Token,
    /// Any other account or contract on the same network.
    Address,
    /// The decimals of the token.
    Decimals,
    /// A list of at most so many recipients, with amounts that leave some of the price.
    Splits(usize),
    /// A list of recipients with shares in basis points.
    Shares,
    Text,
    Texts,
    Object,
    Flag,
    Digits,
    /// A string of digits that does not start with 0.
    Count,
    /// A whole JSON number over 0.
    Positive,
    /// This prefix, and then 32 bytes in hex.
    Hash(&'static str),
    Time,
    HttpsUrl,
    IsoCurrency,
    Caip2,
    Caip19,
    Invoice,
    OneOf(&'static [&'static str]),
    SomeOf(&'static [&'static str]),
    NumberIn(&'static [i64]),
}

const TOP: &str = "";
const DETAILS: &str = "methodDetails";
const TYPE: &str = "methodDetails.type";

const CLUSTER: Form = OneOf(&["mainnet", "mainnet-beta", "devnet", "testnet", "localnet"]);

const fn rule(
    of: &'static str,
    when: &'static [When],
    inside: &'static str,
    members: &'static [(Presence, &'static str, Form)],
) -> Rule {
    Rule { of, when, inside, members }
}

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    rule("tempo evm solana stellar hedera usdc nearintents lightning stripe card", &[], TOP, &[
        (Required, "amount", Price), (Optional, DETAILS, Object),
    ]),
    rule("tempo evm stellar hedera solana/session", &[], TOP, &[(Required, "currency", Token)]),
    rule("evm solana stellar hedera usdc nearintents tempo/session tempo/subscription", &[], TOP, &[
        (Required, "recipient", Payee),
    ]),
    rule("tempo/session evm/session hedera/session solana/session", &[], TOP, &[
        (Optional, "unitType", Text), (Optional, "suggestedDeposit", Digits),
    ]),
    rule("tempo/session evm/session hedera/session solana/session", &[], DETAILS, &[
        (Optional, "minVoucherDelta", Digits),
    ]),
    rule("tempo evm solana stellar", &[], DETAILS, &[(Optional, "feePayer", Flag)]),

    rule("tempo", &[], DETAILS, &[(Optional, "chainId", Positive)]),
    // A charge of 0 asks only for proof of who the caller is.
    rule("tempo/charge", &[IsNot("amount", "0")], TOP, &[(Required, "recipient", Payee)]),
    rule("tempo/charge", &[], DETAILS, &[
        (Optional, "memo", Hash("0x")), (Optional, "splits", Splits(usize::MAX)),
        (Optional, "supportedModes", SomeOf(&["pull", "push"])),
    ]),
    rule("tempo/session", &[], DETAILS, &[
        (Expected, "escrowContract", Address), (Optional, "sessionProtocol", OneOf(&["v1", "v2"])),
        (Optional, "operator", Address), (Optional, "feeToken", Address),
    ]),
    rule("tempo/subscription", &[], TOP, &[
        (Required, "periodUnit", OneOf(&["day", "week", "dev_second"])),
        (Required, "periodCount", Count), (Required, "subscriptionExpires", Time),
    ]),
    rule("tempo/subscription", &[], DETAILS, &[
        (Required, "accessKey", Object), (Required, "accessKey.accessKeyAddress", Address),
        (Required, "accessKey.keyType", OneOf(&["p256", "secp256k1", "webAuthn"])),
    ]),

    // The draft of a charge requires permit2Address too, but gives it a default.
    rule("evm", &[], DETAILS, &[
        (Required, "chainId", Positive), (Optional, "credentialTypes", Texts),
        (Optional, "decimals", Decimals),
    ]),
    rule("evm/charge", &[], DETAILS, &[
        (Optional, "permit2Address", Address), (Optional, "splits", Splits(usize::MAX)),
    ]),
    rule("evm/session", &[], DETAILS, &[(Optional, "permit2Contract", Address)]),
    rule("evm/session hedera/session", &[], DETAILS, &[(Required, "escrowContract", Address)]),

    rule("solana/charge", &[IsNot("currency", "sol")], TOP, &[(Required, "currency", Token)]),
    rule("solana/charge", &[Is("currency", "sol")], DETAILS, &[
        (Forbidden, "decimals", Text), (Forbidden, "tokenProgram", Text),
    ]),
    rule("solana", &[IsNot("currency", "sol")], DETAILS, &[
        (Required, "decimals", Decimals), (Optional, "tokenProgram", OneOf(TOKEN_PROGRAMS)),
    ]),
    rule("solana", &[Is("methodDetails.feePayer", "true")], DETAILS, &[(Required, "feePayerKey", Address)]),
    rule("solana/charge", &[], DETAILS, &[(Optional, "network", CLUSTER), (Optional, "splits", Splits(8))]),
    rule("solana/session", &[], DETAILS, &[
        (Required, "network", CLUSTER), (Required, "channelProgram", Address),
        (Optional, "voucherSigner", OneOf(&["client", "operator"])),
        (Optional, "distributionSplits", Shares),
    ]),
    rule("solana/session", &[Lacks("methodDetails.channelId")], DETAILS, &[
        (Required, "recentBlockhash", Text), (Required, "recentSlot", Digits),
        (Required, "gracePeriodSeconds", Positive),
    ]),
    rule("solana/session", &[Is("methodDetails.voucherSigner", "operator")], DETAILS, &[
        (Required, "operator", Address),
    ]),

    rule("stellar", &[], DETAILS, &[(Required, "network", OneOf(&["stellar:pubnet", "stellar:testnet"]))]),

    rule("hedera", &[], DETAILS, &[(Optional, "chainId", NumberIn(&[295, 296]))]),
    rule("hedera/charge", &[], TOP, &[(Optional, "splits", Splits(9))]),

    rule("usdc", &[], DETAILS, &[(Required, "type", OneOf(&["evm", "solana", "stacks", "gateway"]))]),
    rule("usdc", &[IsNot(TYPE, "gateway")], TOP, &[(Required, "currency", Token)]),
    rule("usdc", &[Has(TYPE), IsNot(TYPE, "evm")], DETAILS, &[(Forbidden, "evm", Object)]),
    rule("usdc", &[Has(TYPE), IsNot(TYPE, "solana")], DETAILS, &[(Forbidden, "solana", Object)]),
    rule("usdc", &[Has(TYPE), IsNot(TYPE, "stacks")], DETAILS, &[(Forbidden, "stacks", Object)]),
    rule("usdc", &[Has(TYPE), IsNot(TYPE, "gateway")], DETAILS, &[(Forbidden, "gateway", Object)]),
    rule("usdc", &[Is(TYPE, "evm")], "methodDetails.evm", &[
        (Required, "chainId", Positive), (Required, "decimals", NumberIn(&[6])),
        (Optional, "credentialTypes", SomeOf(&["authorization"])),
    ]),
    rule("usdc", &[Is(TYPE, "solana")], "methodDetails.solana", &[
        (Required, "network", CLUSTER), (Required, "decimals", NumberIn(&[6])),
        (Required, "tokenProgram", OneOf(&[SPL_TOKEN])),
    ]),
    rule("usdc", &[Is("methodDetails.solana.feePayer", "true")], "methodDetails.solana", &[
        (Required, "feePayerKey", Address),
    ]),
    rule("usdc", &[Is(TYPE, "stacks")], "methodDetails.stacks", &[
        (Required, "network", OneOf(&["mainnet", "testnet"])),
        (Required, "contractAddress", Text), (Required, "contractName", Text),
        (Required, "assetName", Text), (Required, "functionName", OneOf(&["transfer"])),
        (Required, "decimals", NumberIn(&[6])),
    ]),
    rule("usdc", &[Is("methodDetails.stacks.network", "mainnet")], "methodDetails.stacks", &[
        (Required, "chainId", OneOf(&["1"])),
    ]),
    rule("usdc", &[Is("methodDetails.stacks.network", "testnet")], "methodDetails.stacks", &[
        (Required, "chainId", OneOf(&["2147483648"])),
    ]),
    rule("usdc", &[Is("methodDetails.stacks.feePayer", "true")], "methodDetails.stacks", &[
        (Required, "feePayerAddress", Address),
    ]),
    rule("usdc", &[Is(TYPE, "gateway")], TOP, &[(Required, "currency", OneOf(&["usdc"]))]),
    rule("usdc", &[Is(TYPE, "gateway")], "methodDetails.gateway", &[
        (Required, "acceptedSources", Texts), (Required, "destinationNetwork", Caip2),
        (Required, "maxFee", Digits), (Optional, "credentialTypes", SomeOf(&["transfer"])),
    ]),

    rule("nearintents", &[], TOP, &[(Required, "currency", Caip19)]),
    rule("nearintents", &[], DETAILS, &[
        (Required, "originNetwork", Caip2), (Required, "destinationNetwork", Caip2),
        (Required, "destinationAsset", Caip19), (Required, "destinationRecipient", Text),
        (Required, "amountOut", Digits), (Required, "minAmountIn", Digits),
        (Required, "refundTo", Address), (Optional, "credentialTypes", SomeOf(&["hash"])),
    ]),

    rule("lightning", &[], TOP, &[(Required, "currency", OneOf(&["sat"]))]),
    rule("lightning/charge", &[], DETAILS, &[
        (Required, "invoice", Invoice), (Optional, "paymentHash", Hash("")),
        (Optional, "network", OneOf(&["mainnet", "regtest", "signet", "testnet"])),
    ]),
    // A request with no credential is asked to open a session, which takes a deposit.
    rule("lightning/session", &[], TOP, &[
        (Required, "depositInvoice", Invoice), (Required, "paymentHash", Hash("")),
        (Optional, "depositAmount", Digits), (Optional, "unitType", Text),
    ]),

    rule("stripe card", &[], TOP, &[(Required, "currency", IsoCurrency)]),
    rule("stripe", &[], DETAILS, &[(Required, "networkId", Text), (Optional, "metadata", Object)]),
    rule("stripe/charge", &[], DETAILS, &[(Expected, "paymentMethodTypes", Texts)]),
    rule("stripe/subscription", &[], DETAILS, &[(Required, "paymentMethodTypes", Texts)]),
    rule("stripe/subscription", &[], TOP, &[
        (Required, "periodUnit", OneOf(&["day", "week", "month"])), (Required, "periodCount", Count),
        (Forbidden, "recipient", Text), (Forbidden, "subscriptionExpires", Time),
    ]),

    rule("card", &[], DETAILS, &[(Required, "acceptedNetworks", Texts), (Required, "merchantName", Text)]),
    rule("card", &[Has("methodDetails.jwksUri")], DETAILS, &[
        (Required, "jwksUri", HttpsUrl), (Required, "kid", Text), (Forbidden, "encryptionJwk", Object),
    ]),
    rule("card", &[Lacks("methodDetails.jwksUri")], DETAILS, &[
        (Required, "encryptionJwk", Object), (Required, "encryptionJwk.kid", Text),
        (Required, "encryptionJwk.kty", OneOf(&["RSA"])), (Required, "encryptionJwk.use", OneOf(&["enc"])),
        (Required, "encryptionJwk.alg", OneOf(&["RSA-OAEP-256"])),
        (Required, "encryptionJwk.n", Text), (Required, "encryptionJwk.e", Text),
    ]),
];
