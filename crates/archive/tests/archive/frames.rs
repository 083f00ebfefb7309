//! No frame is written that a reader would refuse, and the tick is sealed all the same.

use tollscope_archive::entry::ROWS;
use tollscope_archive::frames::FrameReader;
use tollscope_archive::{Error, Filing, Instrument};
use tollscope_evidence::{Cause, Failure, Phase};

use super::*;

const AT: &str = "2026-03-01T10:00:00Z";
const MIB: usize = 1024 * 1024;

fn largest_frame_of_rows(entry: &Entry) -> usize {
    let frames = FrameReader::open(&entry.folder.join(ROWS)).unwrap();
    frames.map(|frame| frame.unwrap().content.len()).max().unwrap()
}

#[test]
fn a_state_over_the_limit_is_left_out_and_its_tick_is_kept() {
    let sample = Sample::new();
    let mut open = sample.begin(AT);
    (0..TARGETS).for_each(|target| probe(&mut open, target, 402));
    // Raw JSON is copied as it is, which keeps the test quick.
    let part = serde_json::value::to_raw_value(&"a".repeat(MIB)).unwrap();
    let state = std::collections::BTreeMap::from([("robots", vec![&part; 256])]);
    let entry = open.seal(&sample.archive, None, &state).unwrap();

    assert!(!entry.folder.join("state.json.zst").exists());
    let error = entry.state::<serde_json::Value>().unwrap_err().to_string();
    assert!(error.contains("no state, since that passed the limit"), "{error}");
    assert_eq!(sample.verify().rows.identical, TARGETS as u64);
}

#[test]
fn an_event_over_the_limit_is_refused_and_its_target_can_still_have_a_row() {
    let sample = Sample::new();
    let mut open = sample.begin(AT);
    let mut capture = probed(&open, 0, 200).captures()[0].clone();
    capture.request = capture.request.with_json("0".repeat(128 * MIB));
    let refused = open.record(&Event::Probed { target: 0, probe: capture.into() });
    assert!(matches!(refused, Err(Error::Refused(_))));
    probe(&mut open, 0, 402);
    sample.seal(open);
    assert!(sample.verify().passed);
}

#[test]
fn an_event_with_very_many_rows_is_spread_over_frames() {
    let sample = Sample::new();
    let mut all = Vec::from_iter(list_of(0..3000).iter().map(|(_, target)| target.clone()));
    // Every line of the event repeats its first target's URL.
    all[0].url.set_query(Some(&"a".repeat(4000)));
    let mut open = sample.begin_with(Arc::new(TargetList::new(all, |host| host)), AT);
    let request = Request::new(Method::Get, "https://a.test/robots.txt".parse().unwrap());
    let failure = Reply::Failed(Failure::new(Phase::Dns, Cause::DnsNxdomain, "no such name"));
    let probe = Capture::new(Step::Robots, request, failure, open.plan().started_at).into();
    let speaks_for = (0..3000).map(|place| place..place + 1).collect();
    open.record(&Event::Robots { probe, speaks_for }).unwrap();

    let entry = sample.seal(open);
    assert!(largest_frame_of_rows(&entry) < 5 * MIB);
    assert_eq!(
        (entry.tick().unwrap().tally.rules["R1"], sample.verify().rows.identical),
        (3000, 3000)
    );
}

#[test]
fn a_record_over_the_limit_does_not_join_the_chain() {
    let sample = Sample::new();
    let (subject, started_at) = ("a".repeat(64 * MIB), Timestamp::UNIX_EPOCH);
    let filing = Filing { instrument: Instrument::Census, subject, started_at };
    assert!(matches!(sample.archive.file(filing, &[]), Err(Error::Refused(_))));
    assert_eq!(sample.tick(AT).sequence(), 1);
}
