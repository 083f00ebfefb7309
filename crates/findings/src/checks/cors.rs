//! Whether a page on another origin could read the challenge and send the payment.

use tollscope_evidence::http::Head;
use tollscope_evidence::{Capture, Response, Url, VantageCheck};
use tollscope_health::{Outcome, grade};
use tollscope_payment::{KnownRail, Place, mpp, x402};

use crate::challenges::Challenges;
use crate::finding::{Finding, NEEDS_DOCTOR, Notes, either, quoted};
use crate::table::delivery::{CORS_HEADER_NOT_EXPOSED, CORS_PREFLIGHT_BLOCKED};
use crate::{Case, FindingId};

const ALLOW_ORIGIN: &str = "access-control-allow-origin";
const NEEDS_PAGE_ORIGIN: &str = "the server allows only some origins; --page-origin names one";

/// What was learnt of CORS.
pub(crate) enum Reach {
    /// The server sends no CORS headers, even when asked.
    Off,
    /// The preflight passes, but the 402 is not readable from another origin.
    ChallengeHidden,
    /// What stops each rail, and whether both checks were made.
    On { faults: Vec<(KnownRail, FindingId)>, is_complete: bool },
}

/// The request headers that would carry a payment for the challenges in a response.
pub fn payment_headers(response: &Response) -> Vec<&'static str> {
    let found = Challenges::read(response);
    KnownRail::ALL.iter().filter_map(|&rail| payment_header(rail, &found)).collect()
}

/// The request header that would carry a rail's payment, if the rail is offered over HTTP.
fn payment_header(rail: KnownRail, found: &Challenges) -> Option<&'static str> {
    Some(match rail {
        KnownRail::X402 if found.leading()?.version == Some(1) => "X-PAYMENT",
        KnownRail::X402 => "PAYMENT-SIGNATURE",
        KnownRail::Mpp => {
            let named =
                found.mpp.iter().find(|challenge| challenge.place.is_http())?.param("header");
            let is_own = |name: &str| name.eq_ignore_ascii_case("payment-authorization");
            if named.is_some_and(is_own) { "Payment-Authorization" } else { "Authorization" }
        }
    })
}

pub(crate) fn check(
    case: &Case<'_>,
    response: &Response,
    found: &Challenges,
    notes: &mut Notes,
) -> Reach {
    let mut faults = Vec::new();
    if !found.has_http() {
        return Reach::On { faults, is_complete: false };
    }
    let cors = case.further.as_ref().and_then(|further| further.cors);
    let repeated = cors.and_then(|cors| cors.with_origin?.response());
    let repeated = repeated.filter(|again| again.status() == response.status());
    let has_cors = |head: &&Head| head.first(ALLOW_ORIGIN).is_some();
    let readable =
        [Some(response), repeated].into_iter().flatten().map(Response::head).find(has_cors);
    let saw_origin = readable.is_some() || repeated.is_some();
    match readable {
        Some(head) => faults.extend(exposure(head, found, notes)),
        None if !saw_origin && cors.is_some() => {
            notes.skip(CORS_HEADER_NOT_EXPOSED, "the request with an Origin drew another answer");
        }
        None if !saw_origin => notes.skip(CORS_HEADER_NOT_EXPOSED, NEEDS_DOCTOR),
        None => {}
    }

    let rubric = case.observation.grade.rubric_version;
    let is_about_cors = |capture: &&Capture| {
        let outcome = grade(&capture.reply, &VantageCheck::NotNeeded, rubric).outcome;
        matches!(outcome, Outcome::Quoted | Outcome::AnsweredNoQuote)
    };
    let preflight = cors.map(|cors| cors.preflight).filter(is_about_cors);
    let Some((preflight, answer)) = preflight.and_then(|p| Some((p, p.reply.response()?))) else {
        let reason =
            if cors.is_some() { "the preflight was blocked or unanswered" } else { NEEDS_DOCTOR };
        notes.skip(CORS_PREFLIGHT_BLOCKED, reason);
        return Reach::On { faults, is_complete: false };
    };
    if readable.is_none() && !has_cors(&answer.head()) {
        // A server with a list of origins answers any other origin with its other CORS headers.
        let has_list = answer.head().first("access-control-allow-methods").is_some()
            || answer.head().list("vary").iter().any(|name| name == "origin");
        if !has_list {
            return if saw_origin { Reach::Off } else { Reach::On { faults, is_complete: false } };
        }
        if chosen_origin(preflight).is_none() {
            notes.skip(CORS_HEADER_NOT_EXPOSED, NEEDS_PAGE_ORIGIN);
            notes.skip(CORS_PREFLIGHT_BLOCKED, NEEDS_PAGE_ORIGIN);
            return Reach::On { faults, is_complete: false };
        }
    }
    for &rail in KnownRail::ALL {
        let header = payment_header(rail, found);
        if let Some(finding) = header.and_then(|header| refusal(preflight, answer, header)) {
            faults.push((rail, finding.id));
            notes.raise(finding);
        }
    }
    if readable.is_none() && saw_origin {
        let message =
            "The preflight has CORS headers, but the 402 has no Access-Control-Allow-Origin.";
        notes.raise(Finding::new(CORS_HEADER_NOT_EXPOSED, message));
        return Reach::ChallengeHidden;
    }
    if let Some(head) = readable.filter(|head| head.list(ALLOW_ORIGIN).len() > 1) {
        let origins = quoted(&head.list(ALLOW_ORIGIN).join(", "));
        let message = format!("The 402 allows {origins}, not one origin.");
        notes.raise(Finding::new(CORS_HEADER_NOT_EXPOSED, message));
        return Reach::ChallengeHidden;
    }
    Reach::On { faults, is_complete: saw_origin }
}

/// The origin that a preflight names, unless it is one that no server could have listed.
fn chosen_origin(preflight: &Capture) -> Option<&str> {
    preflight.request.header("origin").filter(|origin| !origin.ends_with(".invalid"))
}

/// Whether a browser could ever send this as its origin: no path, no final slash and no pattern.
fn is_origin(text: &str) -> bool {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    !text.contains('*')
        && Url::parse(text)
            .is_ok_and(|url| !is_web(&url) || url.origin().ascii_serialization() == text)
}

fn allows_credentials(head: &Head) -> bool {
    head.first("access-control-allow-credentials").is_some_and(|header| header.is("true"))
}

/// Whether a list header names `item`. With credentials, a browser reads `*` as a name.
fn lists(head: &Head, header: &str, item: &str) -> bool {
    let takes_wildcard = !allows_credentials(head) && !item.eq_ignore_ascii_case("authorization");
    let is_it =
        |listed: &String| listed.eq_ignore_ascii_case(item) || (listed == "*" && takes_wildcard);
    head.list(header).iter().any(is_it)
}

fn exposure(head: &Head, found: &Challenges, notes: &mut Notes) -> Vec<(KnownRail, FindingId)> {
    const EXPOSE: &str = "access-control-expose-headers";
    let hidden = KnownRail::ALL.iter().filter_map(|&rail| {
        let (name, is_sent) = match rail {
            KnownRail::X402 => {
                let is_sent = found.x402_at(Place::Header).is_some();
                (x402::HEADER, is_sent || head.first(x402::HEADER).is_some())
            }
            KnownRail::Mpp => {
                (mpp::HEADER, found.mpp.iter().any(|challenge| challenge.place.is_http()))
            }
        };
        (is_sent && !lists(head, EXPOSE, name)).then_some((rail, name))
    });
    let (rails, names): (Vec<_>, Vec<_>) = hidden.unzip();
    if let Some(header) =
        head.first(EXPOSE).or(head.first(ALLOW_ORIGIN)).filter(|_| !names.is_empty())
    {
        let message = format!("Access-Control-Expose-Headers does not name {}.", either(&names));
        notes.raise(Finding::new(CORS_HEADER_NOT_EXPOSED, message).at_header(header));
    }
    rails.into_iter().map(|rail| (rail, CORS_HEADER_NOT_EXPOSED)).collect()
}

/// The first step of a browser's preflight check that fails.
fn refusal(preflight: &Capture, answer: &Response, payment: &str) -> Option<Finding> {
    let (request, head) = (&preflight.request, answer.head());
    let fail = |message: String, header: &str| {
        let finding = Finding::new(CORS_PREFLIGHT_BLOCKED, message);
        let mut finding = match head.first(header) {
            Some(header) => finding.at_header(header),
            None => finding.at_status(answer),
        };
        finding.excerpt.iter_mut().for_each(|e| e.source = "answer to OPTIONS".to_owned());
        Some(finding)
    };
    if !(200..300).contains(&answer.status()) {
        return fail(format!("OPTIONS got {}, and a browser needs a 2xx.", answer.status()), "");
    }
    let origins: Vec<_> = head.all(ALLOW_ORIGIN).map(|header| header.text()).collect();
    match origins.as_slice() {
        [] => return fail("The preflight has no Access-Control-Allow-Origin.".to_owned(), ""),
        [one] if one == "*" => {}
        [one] if !one.contains(',') => match chosen_origin(preflight) {
            Some(page) if one != page => {
                let message = format!("The preflight allows {}, not {page}.", quoted(one));
                return fail(message, ALLOW_ORIGIN);
            }
            None if one.contains(['.', '/']) && !is_origin(one) => {
                let message = format!("The preflight allows {}, which is no origin.", quoted(one));
                return fail(message, ALLOW_ORIGIN);
            }
            // A fixed origin is a seller's choice of who may pay, not a fault.
            _ => {}
        },
        several => {
            let message =
                format!("The preflight allows {}, not one origin.", quoted(&several.join(", ")));
            return fail(message, ALLOW_ORIGIN);
        }
    }
    const METHODS: &str = "access-control-allow-methods";
    let method = request.header("access-control-request-method").unwrap_or("GET");
    if !matches!(method, "GET" | "HEAD" | "POST") && !lists(head, METHODS, method) {
        return fail(format!("The preflight does not allow {method}."), METHODS);
    }
    const HEADERS: &str = "access-control-allow-headers";
    let asked = request.header("access-control-request-headers").unwrap_or_default();
    let needed =
        [payment].into_iter().chain(asked.contains("content-type").then_some("Content-Type"));
    let missing: Vec<&str> = needed.filter(|name| !lists(head, HEADERS, name)).collect();
    missing.first()?;
    fail(format!("The preflight does not allow the header {}.", either(&missing)), HEADERS)
}
