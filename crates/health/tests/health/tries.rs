//! Which capture of a probe is graded.

use tollscope_evidence::{
    Capture, Cause, Failure, Method, Phase, Probe, Reply, Request, Skip, SkipReason, Step, Target,
    Timestamp, VantageCheck, saved,
};
use tollscope_health::{Detail, Observation, Outcome, Rubric, judge};

fn target() -> Target {
    Target::new("https://a.test/".parse().unwrap())
}

fn probe<const N: usize>(replies: [(Step, Reply); N]) -> Probe {
    let request = Request::new(Method::Get, target().url);
    let capture = |(step, reply)| Capture::new(step, request.clone(), reply, Timestamp::UNIX_EPOCH);
    Probe::new(replies.map(capture).into()).unwrap()
}

fn status(status: u16) -> Reply {
    saved::read(format!("HTTP/1.1 {status}\n\n").as_bytes(), None).unwrap().remove(0).reply
}

fn judged(probe: &Probe) -> Observation {
    judge(&target(), probe, &VantageCheck::NotNeeded, Rubric::LATEST)
}

#[test]
fn a_get_does_not_stand_when_a_fault_of_ours_stopped_the_knock() {
    let outcome = |reason| {
        let knock = Reply::Skipped(Skip::new(reason, ""));
        judged(&probe([(Step::Request, status(405)), (Step::Knock, knock)])).grade.outcome
    };
    assert_eq!(outcome(SkipReason::OwnFault), Outcome::NotProbed);
    assert_eq!(outcome(SkipReason::RobotsDisallowed), Outcome::AnsweredNoQuote);
}

#[test]
fn nothing_of_an_earlier_try_is_graded() {
    let reset = Reply::Failed(Failure::new(Phase::Exchange, Cause::ConnectionReset, ""));
    let mut tries = probe([(Step::Knock, status(404)), (Step::Request, reset)]);
    tries.add_try(probe([(Step::Knock, status(400))]));
    let row = judged(&tries);
    assert_eq!((row.grade.status, row.published), (Some(400), false));
    assert!(row.grade.has(Detail::AskedAgain));
}
