//! What is known of each member of a challenge. A member that is not here is held to the pin.
//!
//! An entry is a parent's path and a list of its members:
//!
//! | Written | Means |
//! | --- | --- |
//! | `key` | Any text, number or truth value |
//! | `key[]` | A list of those |
//! | `key.*` | Anything, to any depth |
//! | `key=a\|b` | One of these values |
//! | `key=@name` | One of a list in [`LISTS`] |
//! | `key<=n` | A whole number up to `n` |

use crate::checks::extensions;
use crate::schemes::{ESCROWS, TOKEN_PROGRAMS};

type Members = &'static [(&'static str, &'static str)];

pub(super) struct Rules {
    pub rail: &'static str,
    /// x402 schemes or MPP methods. With none, the rules are for the whole rail.
    pub schemes: &'static [&'static str],
    /// CAIP-2 namespaces or MPP intents. With none, the rules are for any.
    pub only: &'static [&'static str],
    /// Each repeats a term that a pin has a key for. One that says anything else is held.
    pub terms: Members,
    /// These change neither who is paid nor how much.
    pub harmless: Members,
    /// These can move money, and an ordinary challenge has them. A format 1 pin has no place for
    /// them, and so takes them on trust.
    pub ordinary: Members,
}

const X402: Rules =
    Rules { rail: "x402", schemes: &[], only: &[], terms: &[], harmless: &[], ordinary: &[] };
const MPP: Rules = Rules { rail: "mpp", ..X402 };

pub(super) const OPTION: &str = "accepts[]";
const EXTRA: &str = "accepts[].extra";
const REQUEST: &str = "request";
const DETAILS: &str = "request.methodDetails";

/// The most of a price, in basis points, that a format 1 pin lets go to a party that it does not
/// name. It is the fee of the example in the specification of `auth-capture`.
const TRUSTED_FEES: &str = "minFeeBps<=1000 maxFeeBps<=1000";

#[rustfmt::skip]
pub(super) const TABLE: &[Rules] = &[
    Rules {
        terms: &[
            (OPTION, "scheme network asset amount maxAmountRequired payTo"),
            // Some servers repeat these under MPP's names.
            (OPTION, "currency recipient"),
            (EXTRA, "verifyingContract"),
        ],
        harmless: &[
            ("", "x402Version=1|2 error.* message payer resource description mimeType"),
            // The same object may be a problem document, or the data of a JSON-RPC error.
            ("", "type title status detail instance hint challengeId httpStatus problem.*"),
            ("resource", "url description mimeType serviceName tags[] iconUrl"),
            (OPTION, "maxTimeoutSeconds resource description mimeType outputSchema.*"),
            (EXTRA, "atrHash legalContextUrl"),
        ],
        ..X402
    },
    Rules { harmless: extensions::known::MEMBERS, ..X402 },
    Rules {
        schemes: &["exact"],
        harmless: &[(EXTRA, "paymentFlow=authorization")],
        ordinary: &[(EXTRA, "paymentFlow=upfront")],
        ..X402
    },
    // With the wrong name or version a signature is void. Either method binds payee and amount.
    Rules {
        schemes: &["exact", "upto", "batch-settlement", "auth-capture"], only: &["eip155"],
        harmless: &[(EXTRA, "name version decimals assetTransferMethod=eip3009|permit2")],
        ..X402
    },
    Rules {
        schemes: &["exact"], only: &["eip155"],
        ordinary: &[(EXTRA, "assetTransferMethod=erc7710")],
        ..X402
    },
    // A facilitator may have several accounts that pay the network's fee.
    Rules {
        schemes: &["exact"], only: &["solana", "algorand", "aptos", "hedera", "ccd"],
        harmless: &[(EXTRA, "feePayer decimals")],
        ..X402
    },
    Rules {
        schemes: &["exact", "upto"], only: &["solana"],
        harmless: &[(EXTRA, "memo recentBlockhash lastValidBlockHeight recentSlot validAfter")],
        ..X402
    },
    Rules {
        schemes: &["exact"], only: &["stellar", "tvm", "xrpl"],
        harmless: &[(EXTRA, "areFeesSponsored")],
        ..X402
    },
    Rules {
        schemes: &["exact"], only: &["xrpl"],
        harmless: &[(EXTRA, "invoiceId")],
        ordinary: &[(EXTRA, "issuer")],
        ..X402
    },
    Rules {
        schemes: &["exact"], only: &["cardano"],
        harmless: &[(EXTRA, "assetTransferMethod=default")],
        ..X402
    },
    Rules {
        schemes: &["exact"], only: &["canton"],
        ordinary: &[(EXTRA, "transferMethod facilitatorParty synchronizerId")],
        ..X402
    },
    Rules {
        schemes: &["exact"], only: &["lnbtc"],
        harmless: &[
            (EXTRA, "paymentFlow=upfront assetTransferMethod=bolt11 paymentHash requestHash"),
            (EXTRA, "requestBindingProfile requestBindingParams.*"),
        ],
        ..X402
    },
    Rules {
        schemes: &["upto"], only: &["eip155"],
        ordinary: &[(EXTRA, "facilitatorAddress")],
        ..X402
    },
    Rules {
        schemes: &["upto"], only: &["solana"],
        harmless: &[(EXTRA, "paymentFlow=escrow"), (EXTRA, SOLANA_TOKEN_PROGRAM)],
        ordinary: &[(EXTRA, "feePayer receiverAuthorizer withdrawDelay")],
        ..X402
    },
    Rules {
        schemes: &["batch-settlement"], only: &["eip155"],
        ordinary: &[(EXTRA, "receiverAuthorizer withdrawDelay minDeposit")],
        ..X402
    },
    Rules {
        schemes: &["batch-settlement"], only: &["cloudflare"],
        harmless: &[(EXTRA, "version")],
        ..X402
    },
    Rules {
        schemes: &["auth-capture"], only: &["eip155"],
        harmless: &[(EXTRA, "captureDeadline refundDeadline")],
        ordinary: &[
            (EXTRA, TRUSTED_FEES),
            (EXTRA, "captureAuthorizer receiverAuthorizer feeRecipient autoCapture captureMode"),
            (EXTRA, "paymentFlow=escrow|authorization operatorType=delegated"),
            (EXTRA, "authCaptureEscrow=@escrows"),
        ],
        ..X402
    },

    Rules {
        terms: &[
            ("", "method amount currency recipient"),
            (REQUEST, "amount currency recipient"),
            (DETAILS, "chainId network networkId"),
        ],
        harmless: &[
            ("", "id realm expires description digest opaque header meta.* intent=charge"),
            (REQUEST, "description externalId expires"),
            (DETAILS, "atrHash legalContextUrl"),
        ],
        // A format 1 pin holds the intent by `per`, and each of these payees by a pin of its own.
        ordinary: &[
            ("", "intent"),
            (DETAILS, "networkId escrowContract splits[].recipient splits[].amount"),
        ],
        ..MPP
    },
    Rules {
        only: &["session"],
        terms: &[(REQUEST, "unitType")],
        ordinary: &[(REQUEST, "suggestedDeposit minimumDeposit"), (DETAILS, "minVoucherDelta")],
        ..MPP
    },
    Rules {
        only: &["subscription"],
        terms: &[(REQUEST, "periodUnit periodCount")],
        harmless: &[(REQUEST, "subscriptionExpires")],
        ..MPP
    },
    Rules {
        schemes: &["tempo"], only: &["charge"],
        harmless: &[(DETAILS, "feePayer memo supportedModes[] splits[].memo")],
        ordinary: &[(DETAILS, "machineTokenEnabled zones zones[]")],
        ..MPP
    },
    Rules {
        schemes: &["tempo"], only: &["session"],
        harmless: &[(DETAILS, "feePayer sessionProtocol=v2")],
        ordinary: &[(DETAILS, "feeToken sessionProtocol=v1")],
        ..MPP
    },
    // A server may make a key for each challenge. It can send only the price, to the recipient.
    Rules {
        schemes: &["tempo"], only: &["subscription"],
        harmless: &[("request.methodDetails.accessKey", "accessKeyAddress keyType keyToken")],
        ..MPP
    },
    Rules {
        schemes: &["evm"], only: &["charge", "session"],
        harmless: &[
            (DETAILS, "decimals credentialTypes[] feePayer splits[].memo"),
            (DETAILS, "permit2Address=0x000000000022D473030F116dDEE9F6B43aC78BA3"),
            (DETAILS, "permit2Contract=0x000000000022D473030F116dDEE9F6B43aC78BA3"),
        ],
        ..MPP
    },
    Rules {
        schemes: &["stripe"], only: &["charge", "subscription"],
        harmless: &[(DETAILS, "paymentMethodTypes[] metadata.*")],
        ..MPP
    },
    // Whoever has the key can read the card's token.
    Rules {
        schemes: &["card"], only: &["charge"],
        harmless: &[(DETAILS, "acceptedNetworks[] billingRequired")],
        ordinary: &[
            (DETAILS, "merchantName jwksUri kid"),
            ("request.methodDetails.encryptionJwk", "kty kid use alg n e"),
        ],
        ..MPP
    },
    Rules {
        schemes: &["solana"], only: &["charge", "session"],
        harmless: &[
            (DETAILS, "decimals feePayer feePayerKey recentBlockhash recentSlot splits[].memo"),
            (DETAILS, SOLANA_TOKEN_PROGRAM),
        ],
        ordinary: &[(DETAILS, "splits[].ataCreationRequired")],
        ..MPP
    },
    Rules {
        schemes: &["solana"], only: &["session"],
        harmless: &[
            (DETAILS, "ttlSeconds idleTimeoutSeconds idleTimeoutOptionsSeconds[] voucherSigner=client"),
        ],
        ordinary: &[
            (DETAILS, "channelProgram gracePeriodSeconds"),
            (DETAILS, "distributionSplits[].recipient distributionSplits[].shareBps"),
        ],
        ..MPP
    },
    Rules {
        schemes: &["lightning"], only: &["charge", "session"],
        harmless: &[(DETAILS, "paymentHash"), (REQUEST, "paymentHash idleTimeout")],
        ordinary: &[(REQUEST, "depositAmount")],
        ..MPP
    },
    Rules { schemes: &["stellar"], only: &["charge"], harmless: &[(DETAILS, "feePayer")], ..MPP },
    Rules {
        schemes: &["hedera"], only: &["charge", "session"],
        harmless: &[(DETAILS, "decimals"), (REQUEST, "splits[].memo")],
        ordinary: &[(REQUEST, "splits[].recipient splits[].amount")],
        ..MPP
    },
    Rules {
        schemes: &["usdc"], only: &["charge"],
        terms: &[(DETAILS, "evm.chainId solana.network")],
        harmless: &[
            (DETAILS, "type=evm|solana evm.decimals evm.credentialTypes[] gateway.credentialTypes[]"),
            ("request.methodDetails.solana", "decimals feePayer feePayerKey recentBlockhash"),
            ("request.methodDetails.solana", SOLANA_TOKEN_PROGRAM),
            ("request.methodDetails.stacks", "decimals feePayer feePayerAddress"),
        ],
        ordinary: &[
            (DETAILS, "type=stacks"),
            ("request.methodDetails.stacks", "network chainId contractAddress contractName"),
            ("request.methodDetails.stacks", "assetName functionName=transfer"),
        ],
        ..MPP
    },
    Rules {
        schemes: &["nearintents"], only: &["charge"],
        terms: &[(DETAILS, "originNetwork")],
        harmless: &[(DETAILS, "timeEstimate credentialTypes[] settlementBackend=near-intents")],
        ordinary: &[
            (DETAILS, "destinationNetwork destinationAsset destinationRecipient amountOut"),
            (DETAILS, "minAmountIn slippageTolerance refundTo depositMemo"),
        ],
        ..MPP
    },

    Rules {
        rail: "l402", schemes: &["l402"],
        harmless: &[("", "version token macaroon realm")],
        ..X402
    },
];

const SOLANA_TOKEN_PROGRAM: &str = "tokenProgram=@token-programs";

pub(super) const LISTS: [(&str, &[&str]); 2] =
    [("@token-programs", TOKEN_PROGRAMS), ("@escrows", ESCROWS)];
