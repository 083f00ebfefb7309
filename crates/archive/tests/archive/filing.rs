use tollscope_archive::{Filing, Instrument};

use super::*;

#[test]
fn a_filing_is_sealed_beside_an_open_tick_and_reads_back_until_it_is_changed() {
    let sample = Sample::new();
    let open = sample.begin("2026-01-01T00:00:00Z");
    let filing = Filing {
        instrument: Instrument::Census,
        subject: "a frame".to_owned(),
        started_at: Timestamp::UNIX_EPOCH,
    };
    let file = |name| sample.archive.file(filing.clone(), &[(name, b"{}")]);
    assert!(["seal.json", "../x", "..", ""].into_iter().all(|name| file(name).is_err()));
    let entry = file("artifact.json").unwrap();
    assert_eq!((entry.sequence(), sample.seal(open).sequence()), (1, 2));
    assert_eq!(entry.filing(), Some(&filing));
    assert_eq!(entry.filed("artifact.json").unwrap(), b"{}");
    assert!(sample.verify().passed);

    std::fs::write(entry.folder.join("artifact.json"), "[]").unwrap();
    assert!(entry.filed("artifact.json").is_err());
    sample.assert_broken("00000001/artifact.json", "not the ones that were sealed");
}
