//! Changes by someone who does not hold the key.

use std::fs;

use tollscope_archive::Error;

use super::*;

fn two_ticks() -> (Sample, Vec<String>) {
    let sample = Sample::new();
    sample.tick("2026-03-01T10:00:00Z");
    sample.tick("2026-03-01T11:00:00Z");
    let mut files = vec!["latest-seal.json".to_owned()];
    for entry in sample.archive.entries().unwrap().map(Result::unwrap) {
        let names = entry.seal.files.iter().map(|file| file.name.as_str()).chain(["seal.json"]);
        files.extend(names.map(|name| format!("chain/{:08}/{name}", entry.sequence())));
    }
    assert_eq!(
        (sample.verify().passed, sample.verify().rows.identical, files.len()),
        (true, 8, 14)
    );
    (sample, files)
}

#[test]
fn any_flipped_bit_is_found_in_its_file() {
    let (sample, files) = two_ticks();
    // The second tick's files are of the same kinds as the first's.
    for name in files.iter().filter(|name| !name.contains("00000002")) {
        let original = fs::read(sample.path(name)).unwrap();
        for at in 0..original.len() {
            let mut changed = original.clone();
            changed[at] ^= 1 << (at % 8);
            fs::write(sample.path(name), changed).unwrap();
            sample.assert_broken(name, "");
        }
        fs::write(sample.path(name), original).unwrap();
    }
    assert!(sample.verify().passed);
}

#[test]
fn any_removed_added_or_lengthened_file_is_named() {
    let (sample, files) = two_ticks();
    for name in &files {
        let original = fs::read(sample.path(name)).unwrap();
        fs::remove_file(sample.path(name)).unwrap();
        sample.assert_broken(name, "missing");
        fs::write(sample.path(name), [&original[..], b"\n"].concat()).unwrap();
        sample.assert_broken(name, "");
        fs::write(sample.path(name), original).unwrap();
    }
    fs::write(sample.path("chain/00000001/more.jsonl"), "").unwrap();
    sample.assert_broken("more.jsonl", "does not list");
}

#[test]
fn reordered_ticks_are_found() {
    let (sample, _) = two_ticks();
    for (from, to) in [("00000001", "swap"), ("00000002", "00000001"), ("swap", "00000002")] {
        fs::rename(sample.path("chain").join(from), sample.path("chain").join(to)).unwrap();
    }
    sample.assert_broken("00000001/seal.json", "sealed as entry 2");
}

#[test]
fn a_removed_last_tick_is_found_and_is_not_sealed_over() {
    let (sample, _) = two_ticks();
    fs::remove_dir_all(sample.path("chain/00000002")).unwrap();
    sample.assert_broken("00000002/seal.json", "missing");
    assert!(matches!(Archive::create(sample.folder.path(), None), Err(Error::Damaged { .. })));
}

#[test]
fn a_tick_from_another_archive_does_not_fit() {
    let ((sample, _), (other, _)) = (two_ticks(), two_ticks());
    fs::remove_dir_all(sample.path("chain/00000001")).unwrap();
    fs::rename(other.path("chain/00000001"), sample.path("chain/00000001")).unwrap();
    sample.assert_broken("00000001/seal.json", "does not follow from");
}
