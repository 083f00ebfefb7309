//! What a crash can leave behind, and a clock that cannot be trusted.

use std::fs;
use std::time::Duration;

use tollscope_archive::{Gap, Record};

use super::*;

const CAPTURES: &str = "private/open-tick/captures.warc.zst";

fn resume(sample: &Sample) -> (OpenTick, Vec<Event>) {
    let (plan, mut events) =
        (sample.archive.unsealed_plan(&sample.lock).unwrap().unwrap(), Vec::new());
    let open = sample
        .archive
        .resume_tick(&sample.lock, plan, |_, event, _| events.push(event.clone()))
        .unwrap();
    (open, events)
}

/// An open tick with one probe in each frame. Gives the events, and where each one's frame ends.
fn crashed_tick(sample: &Sample) -> (Vec<Event>, Vec<usize>) {
    let mut open = sample.begin("2026-03-01T10:00:00Z");
    let write = |target| {
        let event = probed(&open, target, 402);
        open.record(&event).unwrap();
        open.flush().unwrap();
        (event, fs::metadata(sample.path(CAPTURES)).unwrap().len() as usize)
    };
    (0..3).map(write).unzip()
}

#[test]
fn a_segment_cut_at_any_offset_gives_exactly_the_events_before_the_cut() {
    let sample = Sample::new();
    let (events, ends) = crashed_tick(&sample);
    let whole = fs::read(sample.path(CAPTURES)).unwrap();
    for cut in 0..=whole.len() {
        // A power cut can also leave zeros where the data should be.
        for tail in [0, whole.len() - cut] {
            let left = [&whole[..cut], &vec![0; tail]].concat();
            let kept = ends.iter().filter(|&&end| left.get(..end) == Some(&whole[..end])).count();
            fs::write(sample.path(CAPTURES), left).unwrap();
            let (open, replayed) = resume(&sample);
            assert_eq!((open.covered(), &replayed[..]), (kept, &events[..kept]), "cut at {cut}");
        }
    }
}

#[test]
fn a_cut_tick_is_sealed_with_one_row_for_each_target() {
    let sample = Sample::new();
    for share in 0..=8 {
        let (_, ends) = crashed_tick(&sample);
        let cut = ends[2] * share / 8;
        fs::File::options()
            .write(true)
            .open(sample.path(CAPTURES))
            .unwrap()
            .set_len(cut as u64)
            .unwrap();
        let entry = sample.seal(resume(&sample).0);
        let tally = &entry.tick().unwrap().tally;
        let kept = ends.iter().filter(|&&end| end <= cut).count() as u64;
        assert_eq!((tally.rows, tally.not_probed["interrupted"]), (4, 4 - kept));
    }
    assert_eq!((sample.verify().problems, sample.verify().rows.identical), (vec![], 36));
}

#[test]
fn a_crash_just_after_the_seal_does_not_seal_the_tick_twice() {
    let sample = Sample::new();
    let (open, before) =
        (sample.begin("2026-03-01T10:00:00Z"), fs::read(sample.path("latest-seal.json")).unwrap());
    let plan = fs::read(sample.path("private/open-tick.json")).unwrap();
    let entry = sample.seal(open);
    fs::write(sample.path("private/open-tick.json"), plan).unwrap();
    fs::write(sample.path("latest-seal.json"), before).unwrap();

    assert!(sample.verify().passed);
    assert_eq!(sample.archive.unsealed_plan(&sample.lock).unwrap(), None);
    Archive::create(sample.folder.path(), None).unwrap();
    assert_eq!(
        tollscope_archive::Digest::of(&fs::read(sample.path("latest-seal.json")).unwrap()),
        entry.digest
    );
}

#[test]
fn a_crash_in_the_middle_of_a_change_of_key_is_finished_by_the_next_seal() {
    let sample = Sample::new();
    let (key, next) =
        (sample.path("private/signing-key.json"), sample.path("private/signing-key.json.next"));
    let old = fs::read(&key).unwrap();
    let new_key = sample.archive.rotate_key().unwrap().next_key();
    fs::rename(&key, next).unwrap();
    fs::write(&key, old).unwrap();
    assert_eq!(sample.tick("2026-03-01T10:00:00Z").seal.key, new_key);
    assert!(sample.verify().passed);
}

#[test]
fn a_target_cannot_have_two_rows_or_none() {
    let sample = Sample::new();
    let mut open = sample.begin("2026-03-01T10:00:00Z");
    probe(&mut open, 0, 402);
    assert!(open.record(&probed(&open, 0, 200)).is_err());
    assert!(open.seal(&sample.archive, None, &serde_json::json!({})).is_err());
}

#[test]
fn ticks_keep_their_order_and_their_own_ids_whatever_the_clock_does() {
    let sample = Sample::new();
    let missed_before = |at: &str| {
        let gap = sample.archive.record_missed_ticks(
            &sample.lock,
            "local",
            Duration::from_secs(3600),
            at.parse().unwrap(),
        );
        let missed = match gap.unwrap().map(|entry| entry.record) {
            Some(Record::Gap(gap)) => gap.ticks,
            _ => 0,
        };
        (missed, sample.tick(at).tick().unwrap().plan.tick_id.clone())
    };
    for (at, missed, id) in [
        ("2026-03-01T10:00:00Z", 0, "t20260301T100000Z-1"),
        ("2026-03-01T11:20:00Z", 0, "t20260301T112000Z-2"),
        ("2026-03-01T14:19:00Z", 2, "t20260301T141900Z-5"),
        ("2026-03-01T10:00:00Z", 0, "t20260301T100000Z-6"),
        ("2099-01-01T00:00:00Z", Gap::MAX_TICKS, "t20990101T000000Z-10007"),
    ] {
        assert_eq!(missed_before(at), (missed, id.to_owned()));
    }
    assert_eq!(
        (sample.verify().passed, sample.verify().rows.missed),
        (true, 4 * (2 + Gap::MAX_TICKS))
    );
}
