//! Grading a response, with its page's markers, under every version of the rubric.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::{Probe, Step, Target, Timestamp, VantageCheck};
use tollscope_fuzz::{capture, response, url};
use tollscope_health::regrade::unnamed_between;
use tollscope_health::{
    MAX_WHOLE_BODY_BYTES, Observation, Outcome, Place, Rubric, judge, retry_after, shortened,
};

fuzz_target!(|data: &[u8]| {
    let Some(response) = response(data) else { return };
    let _ = retry_after(response.head(), Timestamp::UNIX_EPOCH);
    let (target, probe) =
        (Target::new(url()), Probe::from(capture(Step::Request, url(), response)));
    let judged = |rubric| {
        let observation = judge(&target, &probe, &VantageCheck::NotNeeded, rubric);
        check(&observation);
        observation
    };
    assert_eq!(unnamed_between(Rubric::FIRST, Rubric::EXTENDED, judged), [""; 0]);

    // Few inputs are long enough to be cut, so the body is also tried with a long tail.
    let Some(long) = tollscope_fuzz::response(&[data, &[b' '; MAX_WHOLE_BODY_BYTES]].concat())
    else {
        return;
    };
    let whole = Probe::from(capture(Step::Request, url(), long));
    let stored = shortened(whole.clone(), Rubric::LATEST);
    for rubric in Rubric::runnable() {
        let [before, after] =
            [&whole, &stored].map(|probe| judge(&target, probe, &VantageCheck::NotNeeded, rubric));
        assert_eq!((before.grade.rule, before.published), (after.grade.rule, after.published));
    }
});

fn check(observation: &Observation) {
    let grade = &observation.grade;
    assert!(!matches!(grade.outcome, Outcome::Unreachable | Outcome::NotProbed), "{grade:?}");
    assert!(!grade.evidence.is_empty(), "{grade:?}");
    assert!(grade.outcome != Outcome::Quoted || !grade.quotes.is_empty(), "{grade:?}");
    if grade.outcome == Outcome::BlockedOrChallenged {
        let cites_more = grade.evidence.iter().any(|cited| cited.place != Place::Status);
        assert!(cites_more || matches!(grade.status, Some(406 | 429 | 451)), "{grade:?}");
    }
    if grade.rubric_version == Rubric::LATEST {
        let row = serde_json::to_vec(observation).unwrap();
        assert!(row.len() <= 180 * 1024 && grade.quotes.len() <= tollscope_payment::MAX_OFFERS);
        assert_eq!(serde_json::from_slice::<Observation>(&row).unwrap(), *observation);
    }
}
