//! An offer of every scheme and method, with the members that this test holds to be harmless.
//!
//! A list has JSON pointers, with `#` for any index, `**` for all below, and `=a|b` for a member
//! that is harmless only with those values.

use serde_json::{Value, json};

use crate::pins_invoices::{INVOICE, NODE};
use crate::sample::*;

pub struct Sample {
    pub name: String,
    pub challenge: Value,
    pub harmless: Vec<String>,
}

const A: &str = "0x30bbf69184fc7506451f02589ddbcbce575efbff";
const B: &str = "0xfed991a3f93f9f8dfff1978d46726d6cf52cd8ce";
pub const MINT: &str = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v";
const TOKEN_PROGRAM: &str = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
const BASE: [&str; 3] = ["eip155:8453", USDC, PAYEE];
const ON_SOLANA: [&str; 3] = [SOLANA, MINT, SOLANA_KEY];

fn under(parent: &str, keys: &str) -> Vec<String> {
    keys.split_whitespace().map(|key| format!("{parent}/{key}")).collect()
}

fn x402(scheme: &str, [network, asset, payee]: [&str; 3], extra: Value, harmless: &str) -> Sample {
    let option = json!({
        "scheme": scheme, "network": network, "amount": "10000", "asset": asset, "payTo": payee,
        "maxTimeoutSeconds": 60, "extra": extra,
    });
    let challenge = json!({"x402Version": 2, "accepts": [option]});
    let harmless = [
        under("", "x402Version=1|2 error/** resource description mimeType type"),
        under("/resource", "url description mimeType"),
        under("/extensions", "bazaar/info/** bazaar/schema/** sign-in-with-x/schema/**"),
        under("/extensions/sign-in-with-x/info", "nonce version"),
        under("/accepts/0", "maxTimeoutSeconds resource description mimeType outputSchema/**"),
        under("/accepts/0/extra", harmless),
    ];
    Sample { name: format!("{scheme} on {network}"), challenge, harmless: harmless.concat() }
}

#[rustfmt::skip]
pub fn x402_samples() -> Vec<Sample> {
    let evm = "name version decimals assetTransferMethod=eip3009|permit2";
    let blocks = "memo recentBlockhash lastValidBlockHeight recentSlot";
    let fee_payer = |ledger, payer| x402("exact", ledger, json!({"feePayer": payer}), "feePayer decimals");
    let mut first = x402("exact", BASE, json!({"name": "USD Coin", "version": "2"}), evm);
    first.challenge = v1();
    let mut extended = x402("exact", BASE, json!({}), evm);
    extended.challenge = v2();
    extended.challenge["extensions"]["sign-in-with-x"] = json!({"info": {"nonce": "ab", "version": "1"}});
    extended.challenge["extensions"]["tips"] = json!({"info": {"to": [A], "share": 0.5}});
    let mut issued = x402("exact", ["xrpl:0", "USD", "rPayee"],
        json!({"areFeesSponsored": false, "issuer": "rIssuer", "destinationTag": 12, "invoiceId": "a"}),
        "areFeesSponsored invoiceId");
    issued.challenge["accepts"][0]["amount"] = json!("10000.5");
    let mut lightning = x402("exact", ["lnbtc:000000000019d6689c085ae165831e93", "BTC", NODE],
        json!({"invoice": INVOICE, "paymentFlow": "upfront", "requestHash": "ab"}),
        &format!("paymentFlow=upfront requestHash paymentHash invoice={INVOICE}"));
    lightning.challenge["accepts"][0]["amount"] = json!("100000");
    vec![
        first,
        issued,
        lightning,
        extended,
        x402("exact", BASE, json!({"name": "USD Coin", "version": "2", "assetTransferMethod": "permit2"}), evm),
        x402("exact", BASE, json!({"name": "Gateway", "verifyingContract": A, "paymentFlow": "upfront"}), evm),
        x402("exact", BASE, json!({"assetTransferMethod": "erc7710"}), evm),
        x402("upto", BASE, json!({"assetTransferMethod": "permit2", "facilitatorAddress": A}), evm),
        x402("batch-settlement", BASE, json!({"receiverAuthorizer": A, "withdrawDelay": 900, "minDeposit": "99"}), evm),
        x402("auth-capture", BASE, json!({
            "captureAuthorizer": A, "feeRecipient": B, "minFeeBps": 0, "maxFeeBps": 100, "policy": B,
            "captureDeadline": 1_900_000_000, "refundDeadline": 1_900_600_000, "paymentFlow": "escrow",
        }), &format!("{evm} captureDeadline refundDeadline")),
        x402("batch-settlement", ["cloudflare:402", "USD", "merchant"], json!({"version": "1.0.0"}), "version"),
        x402("exact", ON_SOLANA, json!({"feePayer": MINT, "memo": "a", "recentBlockhash": "b", "lastValidBlockHeight": "7"}),
            &format!("{blocks} feePayer decimals")),
        x402("upto", ON_SOLANA, json!({
            "feePayer": MINT, "receiverAuthorizer": MINT, "withdrawDelay": 900, "tokenProgram": TOKEN_PROGRAM, "recentSlot": "7",
        }), &format!("{blocks} tokenProgram={TOKEN_PROGRAM}")),
        fee_payer(["algorand:wGHE2Pwdvd7S12BL5FaOP20EGYesN73k", "31566704", "PAYEE"], "PAYER"),
        fee_payer(["aptos:1", "0xbae2", "0x01"], "0x02"),
        fee_payer(["hedera:mainnet", "0.0.456858", "0.0.7"], "0.0.8"),
        fee_payer(["ccd:9dd9ca4d19e9393877d2c44b70f89acb", "CCD", "3kBx"], "4FmX"),
        x402("exact", ["stellar:pubnet", "CCW67T", "GPAYEE"], json!({"areFeesSponsored": true}), "areFeesSponsored"),
        x402("exact", ["tvm:-239", "0:b113", "0:aa"],
            json!({"areFeesSponsored": true, "forwardTonAmount": "5", "responseDestination": "0:bb"}), "areFeesSponsored"),
        x402("exact", ["near:mainnet", "usdc.near", "payee.near"], json!({}), ""),
        x402("exact", ["sui:mainnet", "0x2::sui::SUI", "0x01"], json!({"gasStation": "https://a.example"}), ""),
        x402("exact", ["keeta:21378", "keeta_token", "keeta_payee"], json!({"external": "0123"}), ""),
        x402("exact", ["cardano:mainnet", "c48c.0014", "addr1payee"],
            json!({"assetTransferMethod": "script", "script": {"type": "plutusV3", "code": "ab"}}), ""),
        x402("exact", ["canton:mainnet", "canton-coin", "payee::1220"], json!({"synchronizerId": "global::1220"}), ""),
        x402("next-years", BASE, json!({"name": "USD Coin", "route": [{"to": A, "memo": "a"}]}), ""),
    ]
}

fn mpp(
    kind: &str,
    [currency, payee]: [&str; 2],
    more: Value,
    details: Value,
    free: &str,
) -> Sample {
    let (method, intent) = kind.split_once('/').unwrap();
    let mut request = json!({"amount": "10000", "currency": currency, "methodDetails": details});
    let members = request.as_object_mut().unwrap();
    members.extend(more.as_object().unwrap().clone());
    members.extend((!payee.is_empty()).then(|| ("recipient".to_owned(), json!(payee))));
    let challenge = json!({
        "id": "a", "realm": "api.example.com", "method": method, "intent": intent,
        "expires": "2030-01-01T00:00:00Z", "opaque": "e30", "request": request,
    });
    let harmless = [
        under("", "id realm expires opaque description intent=charge"),
        under("/request", "description externalId expires"),
        under("/request", if intent == "subscription" { "subscriptionExpires" } else { "" }),
        under("/request", if method == "hedera" { "splits/#/memo" } else { "" }),
        under("/request", if method == "lightning" { "paymentHash" } else { "" }),
        under("/request/methodDetails", free),
    ];
    Sample { name: kind.to_owned(), challenge, harmless: harmless.concat() }
}

#[rustfmt::skip]
pub fn mpp_samples() -> Vec<Sample> {
    let (tempo, evm, solana, cash) = ([PATH_USD, PAYEE], [USDC, PAYEE], [MINT, SOLANA_KEY], ["usd", ""]);
    let splits = |payee| json!([{"amount": "5", "recipient": payee, "memo": "a"}]);
    let (none, order) = (|| json!({}), json!({"externalId": "7", "description": "Tides"}));
    let session = || json!({"unitType": "token", "suggestedDeposit": "500000"});
    let period = || json!({"periodUnit": "week", "periodCount": "2", "subscriptionExpires": "2031-01-01T00:00:00Z"});
    let stripe = || json!({"networkId": "profile_1", "paymentMethodTypes": ["card"], "metadata": {"order": "7"}});
    let on_evm = "decimals credentialTypes/# feePayer splits/#/memo";
    let on_solana = "decimals feePayer feePayerKey recentBlockhash recentSlot splits/#/memo";
    let on_usdc = "evm/decimals evm/credentialTypes/# gateway/credentialTypes/# solana/decimals solana/feePayer \
        solana/feePayerKey solana/recentBlockhash stacks/decimals stacks/feePayer";
    vec![
        mpp("tempo/charge", tempo, order, json!({"chainId": 4217, "feePayer": true, "memo": "0x01", "splits": splits(A)}),
            "feePayer memo splits/#/memo"),
        mpp("tempo/session", tempo, session(), json!({"chainId": 4217, "escrowContract": A, "operator": B, "sessionProtocol": "v2"}),
            "feePayer sessionProtocol=v2"),
        mpp("tempo/subscription", tempo, period(), json!({"chainId": 4217, "accessKey": {"accessKeyAddress": A, "keyType": "p256"}}),
            "accessKey/accessKeyAddress accessKey/keyType"),
        mpp("evm/charge", evm, none(), json!({"chainId": 8453, "decimals": 6, "credentialTypes": ["permit2"], "permit2Address": A}), on_evm),
        mpp("evm/session", evm, session(), json!({"chainId": 8453, "escrowContract": A, "minVoucherDelta": "5"}), on_evm),
        mpp("stripe/charge", cash, none(), stripe(), "paymentMethodTypes/# metadata/**"),
        mpp("stripe/subscription", cash, period(), stripe(), "paymentMethodTypes/# metadata/**"),
        mpp("card/charge", ["usd", "merchant_1"], none(),
            json!({"acceptedNetworks": ["visa"], "merchantName": "Tides", "encryptionJwk": {"kty": "RSA", "n": "ab"}}), "acceptedNetworks/#"),
        mpp("solana/charge", solana, none(),
            json!({"network": "mainnet", "decimals": 6, "feePayer": true, "feePayerKey": MINT, "recentBlockhash": "b", "splits": splits(MINT)}), on_solana),
        mpp("solana/session", solana, session(), json!({
            "network": "devnet", "channelProgram": MINT, "recentSlot": "7", "gracePeriodSeconds": 900,
            "distributionSplits": [{"recipient": MINT, "shareBps": 100}],
        }), on_solana),
        mpp("lightning/charge", ["sat", ""], none(), json!({"invoice": INVOICE, "paymentHash": "ab"}), "paymentHash"),
        mpp("lightning/session", ["sat", ""], json!({"depositInvoice": INVOICE, "depositAmount": "100", "paymentHash": "ab"}), none(), "paymentHash"),
        mpp("stellar/charge", ["CCW67T", "GPAYEE"], none(), json!({"network": "stellar:pubnet", "feePayer": true}), "feePayer"),
        mpp("hedera/charge", ["0.0.456858", "0.0.7"], json!({"splits": splits("0.0.8")}), json!({"chainId": 295}), "decimals"),
        mpp("hedera/session", evm, session(), json!({"chainId": 295, "escrowContract": A}), "decimals"),
        mpp("usdc/charge", evm, none(), json!({"type": "evm", "evm": {"chainId": 8453, "decimals": 6}}), on_usdc),
        mpp("usdc/charge", solana, none(), json!({"type": "solana", "solana": {"network": "mainnet", "decimals": 6}}), on_usdc),
        mpp("usdc/charge", ["SP1.usdcx", "SP2"], none(),
            json!({"type": "stacks", "stacks": {"network": "mainnet", "chainId": "1", "contractAddress": "SP1"}}), on_usdc),
        mpp("usdc/charge", ["usdc", PAYEE], none(),
            json!({"type": "gateway", "gateway": {"acceptedSources": ["eip155:1"], "destinationNetwork": "eip155:8453", "maxFee": "5"}}), on_usdc),
        mpp("nearintents/charge", ["eip155:42161/erc20:0xaf88", A], none(), json!({
            "originNetwork": "eip155:42161", "destinationNetwork": "near:mainnet", "destinationRecipient": "payee.near",
            "amountOut": "9000", "refundTo": B, "timeEstimate": 30,
        }), "timeEstimate credentialTypes/# originNetwork=eip155:42161"),
        mpp("tempo/next-years", tempo, none(), json!({"chainId": 4217, "feePayer": true}), ""),
        mpp("next-years/charge", evm, none(), json!({"chainId": 1, "memo": "a", "route": [{"to": A}]}), ""),
    ]
}

pub fn l402_sample() -> Sample {
    let challenge = json!({"version": "0", "token": "AgEL", "invoice": INVOICE, "tip": "5"});
    Sample { name: "L402".to_owned(), challenge, harmless: under("", "version token realm") }
}
