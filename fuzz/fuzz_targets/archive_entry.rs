//! An entry that is rightly signed and holds anything: its record, list, frames and rows.
//!
//! Each part of an input is a file's name on one line, and then its content.

#![no_main]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ed25519_dalek::{Signer, SigningKey};
use libfuzzer_sys::fuzz_target;
use serde_json::json;
use tollscope_archive::regrade::regrade;
use tollscope_archive::verify::{Options, verify};
use tollscope_archive::{Archive, Digest, Period};
use tollscope_fuzz::{parts, warc};
use tollscope_health::Rubric;
use tollscope_index::export::{Filter, Format, export};

type Files<'a> = BTreeMap<&'a str, Vec<u8>>;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const MAX_FILES: usize = 6;

fuzz_target!(|data: &[u8]| {
    let _ = Digest::of_seal_copy(&String::from_utf8_lossy(data));

    let (folder, key) = (tempfile::tempdir().unwrap(), SigningKey::from_bytes(&[7; 32]));
    let first =
        json!({"format": "tollscope-record", "version": 1, "kind": "key", "key": public(&key)});
    let first = Files::from([("record.json", first.to_string().into_bytes())]);
    let previous = write_entry(folder.path(), None, first, &key);
    write_entry(folder.path(), Some(previous), files_of(data), &key);

    let archive = Archive::open(folder.path()).unwrap();
    let report = verify(&archive, &Options::default());
    let exported = [Format::Csv, Format::Warc]
        .map(|format| export(&archive, &Filter::default(), format, std::io::sink()).err());
    let regraded = regrade(&archive, Rubric::FIRST, Period::default(), drop).err();
    // What has been proved can be read.
    let faults: Vec<_> = exported.into_iter().chain([regraded]).flatten().collect();
    assert!(!report.passed || faults.is_empty(), "{faults:?}");
});

/// `$LIST` in the record stands for the list's digest.
fn files_of(data: &[u8]) -> Files<'_> {
    let mut files: Files<'_> = parts(data).take(MAX_FILES).filter_map(named_file).collect();
    let list = Digest::of(files.get("list.jsonl.zst").map_or(&[], Vec::as_slice)).to_string();
    if let Some(record) = files.get_mut("record.json") {
        *record = String::from_utf8_lossy(record).replace("$LIST", &list).into_bytes();
    }
    for (name, content) in &mut files {
        if name.ends_with(".zst") && !content.starts_with(&ZSTD_MAGIC) {
            *content = zstd::bulk::compress(&warc(content), 1).unwrap();
        }
    }
    files
}

fn named_file(part: &[u8]) -> Option<(&str, Vec<u8>)> {
    let end = memchr::memchr(b'\n', part).filter(|&end| end < 32)?;
    let name = str::from_utf8(&part[..end]).ok()?;
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || b".-".contains(&byte));
    is_plain.then(|| (name, part[end + 1..].to_vec()))
}

fn write_entry(
    root: &Path,
    previous: Option<Digest>,
    files: Files<'_>,
    key: &SigningKey,
) -> Digest {
    let sequence = u8::from(previous.is_some());
    let folder = root.join(format!("chain/{sequence:08}"));
    fs::create_dir_all(&folder).unwrap();
    let mut listed = Vec::new();
    for (name, content) in files {
        listed.push(json!({"name": name, "bytes": content.len(), "sha256": Digest::of(&content)}));
        fs::write(folder.join(name), content).unwrap();
    }
    let statement = json!({
        "format": "tollscope-seal", "version": 1, "sequence": sequence, "previous": previous,
        "key": public(key), "sealed_at": "2027-01-31T09:00:00Z", "files": listed,
    });
    let signature = hex::encode(key.sign(format!("{statement}\n").as_bytes()).to_bytes());
    let seal = format!("{statement}\n{}\n", json!({"signature": signature}));
    for path in [folder.join("seal.json"), root.join("latest-seal.json")] {
        fs::write(path, &seal).unwrap();
    }
    Digest::of(seal.as_bytes())
}

fn public(key: &SigningKey) -> String {
    hex::encode(key.verifying_key().as_bytes())
}
