//! Faults in one payment option.

findings! {
    OPTION_INCOMPLETE = "option-incomplete", Error, Response;
    "a payment option lacks a field",
    "Each entry of `accepts` needs `scheme`, `network`, an amount, `asset`, `payTo` and \
     `maxTimeoutSeconds`. No client looks for them anywhere else.",
    "Give every field in the `accepts` entry itself.";

    AMOUNT_NOT_ATOMIC = "amount-not-atomic", Error, Response;
    "the amount is not in the asset's smallest unit",
    "On an EVM chain, on Solana and in MPP, an amount is a string of digits. A client throws on a \
     decimal point or a currency sign. A whole JSON number is a warning: it is signed, but fails \
     the schema. Other ledgers may use decimals, and are not checked.",
    "Write the amount as a string of base units: 0.01 USDC is \"10000\".";

    AMOUNT_FIELD_WRONG_VERSION = "amount-field-wrong-version", Error, Response;
    "the amount is in the other version's field",
    "Version 2 calls it `amount`, and version 1 `maxAmountRequired`. A client reads only the field \
     of the version that the challenge declares.",
    "Rename the field to match `x402Version`.";

    PRICE_OVER_DEFAULT_CAP = "price-over-default-cap", Info, Response;
    "the price is over a stock client's spending cap",
    "The stock x402 client passes over an option that costs more than $1, until its owner raises \
     the cap.",
    "Tell buyers to raise `spendControls.maxAmountPerPayment`.";

    NETWORK_V1_NAME_IN_V2 = "network-v1-name-in-v2", Error, Response;
    "version 2 needs a CAIP-2 network id",
    "The challenge says version 2 and gives the network by name, as in `base`. A client finds no \
     scheme for it.",
    "Give the network's CAIP-2 id: Base is `eip155:8453`.";

    NETWORK_CAIP2_IN_V1 = "network-caip2-in-v1", Error, Response;
    "version 1 needs a network name",
    "The challenge says version 1 and gives a `namespace:reference` id. A client finds no scheme \
     for it.",
    "Move the challenge to version 2, or give the network's version 1 name.";

    NETWORK_ID_INVALID = "network-id-invalid", Warning, Response;
    "the network id is malformed",
    "It has a colon but breaks the grammar of CAIP-2, or its namespace's own form: a decimal chain \
     id for `eip155`, 32 characters of the genesis hash for `solana`.",
    "Use the id that the network's CAIP-2 namespace defines.";

    TESTNET_ONLY = "testnet-only", Warning, Response;
    "every option is on a test network",
    "Only play money is accepted. The SDK's default facilitator serves test networks alone, so a \
     first deployment often stays this way.",
    "Add an option on a main network, with a facilitator that serves it.";

    SCHEME_UNKNOWN = "scheme-unknown", Warning, Response;
    "the scheme is not a published one",
    "It is none of `exact`, `upto`, `batch-settlement` and `auth-capture`, so a stock client passes \
     over the option.",
    "Offer an `exact` option beside it.";

    PAYMENT_FLOW_UNKNOWN = "payment-flow-unknown", Error, Response;
    "the payment flow is not a published one",
    "`extra.paymentFlow` is none of `authorization`, `upfront` and `escrow`, so a stock client \
     passes over the option.",
    "Use one of the three flows, or leave the field out.";

    ASSET_INVALID = "asset-invalid", Error, Response;
    "the asset is not a token of this chain",
    "On an EVM chain or on Solana, the asset is empty, a ticker, no address, or the address that \
     USDC has on another chain.",
    "Give the token's address on the option's own network.";

    PAYEE_INVALID = "payee-invalid", Error, Response;
    "the payee is not a usable address",
    "It is no address of the option's chain, has white space around it, or is the zero address, \
     for which a stock client does sign. A role such as `merchant` is valid off chain.",
    "Set the payee to an address that you control on that chain.";

    EIP712_DOMAIN_MISSING = "eip712-domain-missing", Error, Response;
    "the token's signing domain is missing",
    "An `exact` payment by EIP-3009 is signed under the token's EIP-712 name and version. A client \
     takes both from `extra`, and throws without them.",
    "Add `extra.name` and `extra.version`, as the token's contract states them.";

    EIP712_DOMAIN_MISMATCH = "eip712-domain-mismatch", Error, Response;
    "the signing domain is not the token's",
    "`extra.name` or `extra.version` differs from the token's own, which varies by chain. A client \
     signs all the same, and the contract refuses every signature. It is not checked for a token \
     outside the table, or when `extra.verifyingContract` names another contract.",
    "Use the name and version that the token has on this chain.";

    SVM_FEE_PAYER_MISSING = "svm-fee-payer-missing", Error, Response;
    "a Solana option names no fee payer",
    "A client builds the transaction with the facilitator as its fee payer, and throws unless \
     `extra.feePayer` gives that address.",
    "Copy `feePayer` from your facilitator's `/supported` into `extra`.";

    TIMEOUT_INVALID = "timeout-invalid", Error, Response;
    "the timeout is not a whole number above zero",
    "A client adds `maxTimeoutSeconds` to the time. It then throws, or signs a payment that has \
     already lapsed. A string of digits is a warning: it is signed, but fails the schema.",
    "Give `maxTimeoutSeconds` as a JSON number, such as 60.";

    TIMEOUT_OUT_OF_RANGE = "timeout-out-of-range", Info, Response;
    "the timeout is unusually short or long",
    "Under 10 seconds a payment can lapse before it settles. Over an hour a signed payment stays \
     spendable for long. Some gateways do need days.",
    "Use 30 to 300 seconds, unless your facilitator asks for more.";
}
