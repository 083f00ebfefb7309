//! What the official x402 client does with a challenge, as it comes: `exact` registered, default
//! assets, and a cap of $1. `tests/interop/differential.test.js` holds this model to the real one.
//!
//! The client filters the options and then signs the first that is left. It does not go on to a
//! second, so a broken option can hide a good one.

use tollscope_evidence::json::Json;
use tollscope_payment::x402::amount_fields;

use crate::checks::option::Offer;
use crate::finding::Finding;
use crate::ledger::Ledger;
use crate::payers::Ruling;
use crate::table::offer::*;
use crate::{FindingId, Verdict, amount};

/// What the client makes of one option.
pub(crate) struct Stance {
    /// The kind of wallet that has a scheme for it.
    wallet: Option<Ledger>,
    step: Step,
    /// Options that pay up front are taken only if no other is left.
    is_last_resort: bool,
    ruling: Ruling,
}

#[derive(PartialEq)]
enum Step {
    PassesOver,
    Keeps,
    /// It throws while filtering, whichever option it would have signed.
    Throws,
}

impl Stance {
    pub fn of(offer: &Offer<'_>, raised: &[Finding]) -> Self {
        let has = |id: &FindingId| raised.iter().any(|finding| finding.id == *id);
        let errors: Vec<FindingId> = raised.iter().filter(|f| f.is_error()).map(|f| f.id).collect();
        let unmatched = [
            NETWORK_V1_NAME_IN_V2,
            NETWORK_CAIP2_IN_V1,
            NETWORK_ID_INVALID,
            SCHEME_UNKNOWN,
            PAYMENT_FLOW_UNKNOWN,
        ];
        let unmatched: Vec<FindingId> = unmatched.into_iter().filter(has).collect();
        let is_stock_asset = offer.token.is_some_and(|token| token.is_stock);
        let [amount_field, _] = amount_fields(offer.challenge.version);
        let has_price = offer.members.get(amount_field).is_some_and(can_be_capped);
        let path = &offer.path;
        let no = |reason: String| {
            Ruling::new(Verdict::No, reason).because(unmatched.iter().chain(&errors).copied())
        };
        let with_setup = |need: &str| match errors.is_empty() {
            true => Ruling::new(Verdict::WithSetup, format!("{path} {need}.")),
            false => no(format!("{path} is faulty.")),
        };
        let (step, ruling) = if offer.json.is_null() {
            (Step::Throws, no(format!("It throws on {path}.")))
        } else if !unmatched.is_empty() {
            (Step::PassesOver, no(format!("It has no scheme for {path}.")))
        } else if !offer.is_exact() || offer.ledger.is_none() {
            (Step::PassesOver, with_setup("needs its scheme or network registered"))
        } else if offer.members.string("asset").is_none() || (is_stock_asset && !has_price) {
            (Step::Throws, no(format!("It throws on {path}, and tries no other.")))
        } else if !is_stock_asset {
            (Step::PassesOver, with_setup("is in a token that the buyer must allow"))
        } else if has(&PRICE_OVER_DEFAULT_CAP) {
            let ruling = with_setup("needs the spending cap raised");
            (Step::PassesOver, ruling.because([PRICE_OVER_DEFAULT_CAP]))
        } else if !errors.is_empty() {
            (Step::Keeps, no(format!("It takes {path}, which cannot settle.")))
        } else if offer.transfers_by("erc7710")
            || (offer.signs_for_another_contract() && !offer.transfers_by("permit2"))
        {
            let ruling = with_setup("needs the client of its own gateway");
            (Step::Keeps, ruling.because([EIP712_DOMAIN_MISMATCH]))
        } else {
            (Step::Keeps, Ruling::new(Verdict::Yes, format!("It signs {path}.")))
        };
        let flow = offer.extra.string("paymentFlow");
        let is_last_resort = flow.is_some_and(|flow| flow != "authorization");
        Self { wallet: offer.ledger, step, is_last_resort, ruling }
    }
}

/// Whether the client can hold an amount against its cap: digits, or a string with one point in it.
fn can_be_capped(amount: Json<'_>) -> bool {
    match amount.string() {
        Some(text) => !text.starts_with('.') && amount::is_atomic(&text.replacen('.', "", 1)),
        None => amount::is_atomic(amount.source()),
    }
}

/// The best outcome for a buyer with an EVM wallet or a Solana one.
pub(crate) fn ruling(stances: &[Stance]) -> Option<Ruling> {
    let for_wallet = |wallet: Option<Ledger>| {
        let own = || stances.iter().filter(move |stance| stance.wallet == wallet);
        let throws = |stance: &&Stance| {
            stance.step == Step::Throws && (stance.wallet == wallet || stance.wallet.is_none())
        };
        let kept = own().filter(|stance| stance.step == Step::Keeps);
        let signed = kept.min_by_key(|stance| stance.is_last_resort);
        let best = Ruling::best(own().map(|stance| stance.ruling.clone()))?;
        Some(stances.iter().find(throws).or(signed).map_or(best, |stance| stance.ruling.clone()))
    };
    Ruling::best([Some(Ledger::Evm), Some(Ledger::Solana), None].into_iter().filter_map(for_wallet))
}
