//! The A2A task around an x402 challenge, and what an A2A client makes of it.

use tollscope_evidence::json::Json;
use tollscope_evidence::{Response, text};
use tollscope_payment::a2a::{self, CHALLENGE_KEY, PAYMENT_REQUIRED, STATUS_KEY};
use tollscope_payment::{KnownRail, Place};

use crate::Verdict;
use crate::challenges::Challenges;
use crate::document::Document;
use crate::finding::{Finding, Notes, shown};
use crate::payers::{Examined, Ruling};
use crate::table::a2a::*;

/// The state of a task that waits for its caller, in A2A 0.3 and in 1.0.
const INPUT_REQUIRED: [&str; 2] = ["input-required", "TASK_STATE_INPUT_REQUIRED"];
const COMPLETED: [&str; 2] = ["completed", "TASK_STATE_COMPLETED"];

/// The first message of a response that asks for payment.
pub(crate) fn asking_reply(response: &Response) -> Option<Document> {
    a2a::messages(&text::decode(response.body(), None)).iter().find_map(|text| {
        let json = Json::parse(text).ok()?;
        let asks = a2a::holders(json).iter().any(|(_, holder)| a2a::asks(holder));
        asks.then(|| Document::new("A2A reply", json))
    })
}

/// Whether the reply is a task that has not delivered, and so has given nothing away.
pub(crate) fn is_undelivered_task(response: &Response) -> bool {
    let message = response.message();
    let holders = Json::parse(&message).map(a2a::holders).unwrap_or_default();
    let tasks = holders.iter().filter(|(path, task)| {
        path.last() == Some(&"task")
            || task.get("contextId").is_some()
            || task.string("kind").is_some_and(|kind| kind == "task")
    });
    let mut states = tasks.filter_map(|(_, task)| task.object("status")?.string("state"));
    states.any(|state| !COMPLETED.contains(&&*state))
}

pub(super) fn check(response: &Response, found: &Challenges, notes: &mut Notes) {
    let Some(reply) = &found.a2a else { return };
    let root = reply.root();
    let holders = a2a::holders(root);
    let asking = || holders.iter().filter(|(_, holder)| a2a::asks(holder));
    let in_place = asking().find(|(path, _)| path.ends_with(&["status", "message", "metadata"]));
    let Some((path, metadata)) = in_place.or(asking().next()) else { return };
    // Points at a member of the object at a path, or at that object if it lacks the member.
    let at = |path: &[&str], key: &str, finding: Finding| {
        let holder = path.iter().try_fold(root, |json, key| json.get(key)).unwrap_or(root);
        match holder.get(key) {
            Some(value) => finding.at(reply, &[path, &[key]].concat().join("."), value),
            None => finding.at(reply, &path.join("."), holder),
        }
    };
    let said = |value: Option<Json<'_>>| value.map_or("missing".to_owned(), shown);

    if !(200..300).contains(&response.status()) {
        let message = format!("The task came with status {}.", response.status());
        notes.raise(
            Finding::new(A2A_HTTP_STATUS_WRONG, message)
                .at_status(response)
                .expecting("200".to_owned()),
        );
    }
    if in_place.is_some() {
        let status = &path[..path.len() - 2];
        let state = root.at(&status.join(".")).and_then(|status| status.get("state"));
        if !state.and_then(Json::string).is_some_and(|state| INPUT_REQUIRED.contains(&&*state)) {
            let is_v1 = status.contains(&"task") || status.contains(&"statusUpdate");
            let expected = format!("\"{}\"", INPUT_REQUIRED[usize::from(is_v1)]);
            let finding =
                Finding::new(A2A_TASK_STATE_WRONG, format!("The task's state is {}.", said(state)));
            notes.raise(at(status, "state", finding.expecting(expected)));
        }
    } else {
        let place = if path.is_empty() { "the top level".to_owned() } else { path.join(".") };
        let message = format!("The request for payment is in {place}.");
        notes.raise(at(path, CHALLENGE_KEY, Finding::new(A2A_CHALLENGE_MISPLACED, message)));
    }
    if metadata.string(STATUS_KEY).is_none_or(|status| status != PAYMENT_REQUIRED) {
        let message = format!("{STATUS_KEY} is {}.", said(metadata.get(STATUS_KEY)));
        let finding = Finding::new(A2A_PAYMENT_STATUS_WRONG, message);
        notes.raise(at(path, STATUS_KEY, finding.expecting(format!("\"{PAYMENT_REQUIRED}\""))));
    }
    if found.x402_at(Place::A2a).is_none() {
        let written = metadata.get(CHALLENGE_KEY);
        let has_artifacts = holders.iter().any(|(_, task)| {
            task.get("artifacts").and_then(Json::array).is_some_and(|all| !all.is_empty())
        });
        // In a stream, an artifact is an event of its own.
        let is_stream = response.message() != response.text();
        if written.is_none() && (has_artifacts || is_stream) {
            return notes
                .skip(A2A_CHALLENGE_MISSING, "the terms may be in an artifact, which is not read");
        }
        let message =
            format!("{CHALLENGE_KEY} is {}, and must be an x402 challenge.", said(written));
        notes.raise(at(path, CHALLENGE_KEY, Finding::new(A2A_CHALLENGE_MISSING, message)));
    }
}

/// The A2A SDK pays nothing itself, so the best that a buyer can do takes setting up.
pub(crate) fn client(examined: &Examined<'_>) -> Ruling {
    if examined.found.a2a.is_none() {
        return Ruling::new(Verdict::NotOffered, "There is no challenge in an A2A task.");
    }
    let signer = examined.on(KnownRail::X402, |at| at == Place::A2a).next();
    examined.stopped_by(ALL, "It does not take the task for a request to pay.").unwrap_or_else(
        || match signer {
            Some(ruling) if ruling.verdict == Verdict::Yes => Ruling::new(
                Verdict::WithSetup,
                "It must turn on the x402 extension, and sign with an x402 client.",
            ),
            Some(ruling) => ruling,
            None => Ruling::new(Verdict::Unknown, "The terms were not read.")
                .because([A2A_CHALLENGE_MISSING]),
        },
    )
}
