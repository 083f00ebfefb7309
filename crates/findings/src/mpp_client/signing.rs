//! What the client's methods ask of a challenge that is otherwise sound.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::SignedDuration;
use tollscope_evidence::Url;
use tollscope_evidence::json::Json;
use tollscope_payment::same_address;

use super::Obstacle;
use crate::amount;
use crate::checks::mpp::{Request, rfc3339};

/// Marks the name of a parameter, as opposed to a path in the request.
pub(super) const PARAMETER: &str = "Payment ";

/// The chains that it has a node's URL for.
const TEMPO_CHAINS: [&str; 2] = ["eip155:4217", "eip155:42431"];

const TEMPO_ESCROW: &str = "0x4d50500000000000000000000000000000000000";

/// `evm.assets`, the only tokens whose signing domain it knows.
const EVM_ASSETS: [(&str, &str); 5] = [
    ("eip155:8453", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
    ("eip155:84532", "0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
    ("eip155:42220", "0xcebA9300f2b948710d2653dD7B07f33A8B32118C"),
    ("eip155:42220", "0x48065fbBE25f71C9282ddf5e1cD6D6A887483D5e"),
    ("eip155:11142220", "0x01C5C0122039549AD1493B8220cABEdD739BC44E"),
];

const MAX_UINT96: &str = "79228162514264337593543950335";

/// JavaScript's largest exact integer.
const MAX_PERIOD_SECONDS: u128 = (1 << 53) - 1;

/// A sponsor refuses a transaction with less time left.
const MIN_SPONSORED_LIFE: SignedDuration = SignedDuration::from_secs(15);

pub(super) fn has_method(request: &Request<'_>) -> bool {
    match (request.method, request.intent) {
        ("tempo", "session") => {
            request.text("methodDetails.sessionProtocol").as_deref() == Some("v2")
        }
        ("tempo" | "evm" | "stripe", "charge") => true,
        _ => false,
    }
}

/// Whether what is signed could be replayed at another host of the same realm.
pub(super) fn is_bound_to_realm(request: &Request<'_>) -> bool {
    request.method == "tempo"
        && (request.intent == "session" || (request.intent == "charge" && request.is_free))
}

/// Each obstacle, with the path or the parameter that it is about.
pub(super) fn obstacles(request: &Request<'_>, url: Option<&Url>) -> Vec<(&'static str, Obstacle)> {
    let mut signer = Signer { request, found: Vec::new() };
    match (request.method, request.intent) {
        ("tempo", "charge") => signer.tempo_charge(),
        ("tempo", "session") => signer.tempo_session(),
        ("tempo", "subscription") => signer.tempo_subscription(),
        ("evm", "charge") => signer.evm_charge(),
        ("stripe", "charge") => signer.stripe_charge(),
        _ => return Vec::new(),
    }
    signer.any_method(url);
    signer.found
}

struct Signer<'a> {
    request: &'a Request<'a>,
    found: Vec<(&'static str, Obstacle)>,
}

impl Signer<'_> {
    fn refuses(&mut self, applies: bool, at: &'static str, why: &'static str) {
        if applies {
            self.found.push((at, Obstacle::firm(why)));
        }
    }

    fn needs_setup(&mut self, applies: bool, at: &'static str, why: &'static str) {
        if applies {
            self.found.push((at, Obstacle::until_set_up(why)));
        }
    }

    fn any_method(&mut self, url: Option<&Url>) {
        let (request, challenge) = (self.request, self.request.challenge);
        let is_leap = challenge.param("expires").and_then(|time| time.get(17..19)) == Some("60");
        self.refuses(is_leap, "Payment expires", "It cannot read a time with a leap second.");
        let is_over = self.life().is_some_and(|life| life.is_zero());
        self.refuses(
            is_over,
            "Payment expires",
            "It refuses a challenge that expires as it is sent.",
        );
        let written_back = ["id", "realm", "description", "digest", "opaque"];
        let has_break = challenge.params.iter().any(|(name, value)| {
            written_back.contains(&name.as_str()) && value.contains(['\r', '\n'])
        });
        let why = "It throws on a line break in a challenge, unless it is used as McpClient.wrap.";
        self.needs_setup(has_break, "Payment description", why);

        let realm = challenge.param("realm").unwrap_or_default();
        let host = url.and_then(Url::host_str).filter(|_| is_bound_to_realm(request));
        self.needs_setup(
            host.is_some_and(|host| !host.eq_ignore_ascii_case(realm)),
            "Payment realm",
            "It signs a session or a charge of 0 only if the realm is the bare host name, or is in \
             trustedTempoProofRealms.",
        );
        self.needs_setup(
            request.method == "tempo" && !TEMPO_CHAINS.contains(&&*request.network),
            "methodDetails.chainId",
            "It has a node for Tempo's two public chains alone, and needs getClient for another.",
        );
    }

    fn tempo_charge(&mut self) {
        if self.request.is_free {
            return;
        }
        let is_sponsored = self.request.get("methodDetails.feePayer").is_some_and(Json::is_true);
        self.refuses(
            is_sponsored && self.life().is_some_and(|life| life <= MIN_SPONSORED_LIFE),
            "Payment expires",
            "It refuses a sponsored charge that has no more than 15 seconds to live.",
        );
    }

    fn tempo_session(&mut self) {
        let request = self.request;
        self.needs_setup(
            !has_method(request),
            "methodDetails.sessionProtocol",
            "It passes over a session whose sessionProtocol is not v2, which takes an older client.",
        );
        let escrow = request.text("methodDetails.escrowContract");
        let escrow = escrow.or_else(|| request.text("methodDetails.escrow"));
        self.needs_setup(
            has_method(request) && escrow.is_some_and(|at| !same_address(&at, TEMPO_ESCROW)),
            "methodDetails.escrowContract",
            "It deposits in no escrow but Tempo's own, unless allowCustomEscrow is set.",
        );
        self.needs_setup(
            request.get("methodDetails.sessionSnapshot").is_some(),
            "methodDetails.sessionSnapshot",
            "It takes up a channel from a snapshot only if its origin is set.",
        );
        let is_number = request.get("amount").and_then(Json::number).is_some();
        self.refuses(is_number, "amount", "It reads a session's amount only from a string.");
        self.fits_channel("amount");
        self.fits_channel("suggestedDeposit");
    }

    fn tempo_subscription(&mut self) {
        let request = self.request;
        let id = request.challenge.param("id").unwrap_or_default().trim_end_matches('=');
        let id = URL_SAFE_NO_PAD.decode(id.replace('+', "-").replace('/', "_"));
        let why = "It signs a subscription only if the id is 32 bytes in base64.";
        self.refuses(!id.is_ok_and(|bytes| bytes.len() == 32), "Payment id", why);
        let unit: u128 = match request.text("periodUnit").as_deref() {
            Some("week") => 604_800,
            Some("day") => 86_400,
            _ => 1,
        };
        let count = request.text("periodCount").and_then(|count| count.parse::<u64>().ok());
        let is_long = count.is_none_or(|count| u128::from(count) * unit > MAX_PERIOD_SECONDS);
        self.refuses(is_long, "periodCount", "It cannot count the seconds of so long a period.");
    }

    fn evm_charge(&mut self) {
        let request = self.request;
        let types = request.get("methodDetails.credentialTypes");
        if !types.is_some_and(|types| types.strings().any(|name| name == "authorization")) {
            let why = "It signs only the authorization credential, and credentialTypes does not \
                       list that. Another takes a plug-in.";
            return self.needs_setup(true, "methodDetails.credentialTypes", why);
        }
        let why = "It cannot pay an evm charge with splits, which take a plug-in.";
        let splits = request.get("methodDetails.splits").and_then(Json::array).unwrap_or_default();
        self.needs_setup(!splits.is_empty(), "methodDetails.splits", why);
        let currency = request.text("currency").unwrap_or_default();
        let is_this =
            |(on, at): &(&str, &str)| *on == request.network && same_address(at, &currency);
        self.needs_setup(
            !EVM_ASSETS.iter().any(is_this),
            "currency",
            "It knows the signing domain of a few tokens on Base and Celo, and needs its \
             authorization setting for this one.",
        );
    }

    fn stripe_charge(&mut self) {
        const RESERVED: &str = "methodDetails.metadata.externalId";
        let is_used = self.request.text(RESERVED).is_some_and(|id| !id.is_empty());
        self.refuses(is_used, RESERVED, "It keeps the metadata key externalId for itself.");
    }

    /// How long the challenge had to live when it was sent.
    fn life(&self) -> Option<SignedDuration> {
        let expires = self.request.challenge.param("expires").and_then(rfc3339)?;
        Some(expires.duration_since(self.request.sent_at?))
    }

    fn fits_channel(&mut self, path: &'static str) {
        let is_over =
            self.request.digits(path).is_some_and(|it| amount::compare(&it, MAX_UINT96).is_gt());
        self.refuses(is_over, path, "It cannot fit so large an amount in a channel.");
    }
}
