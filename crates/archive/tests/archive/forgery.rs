//! Changes by the holder of the key, who can sign them. Only the replay finds these.

use std::fs;

use ed25519_dalek::{Signer, SigningKey};
use serde_json::Value;
use tollscope_archive::Digest;

use super::*;

const TICK: &str = "chain/00000001";

/// Signs the tick's files as they now are, as the format's page says to.
fn seal_again(sample: &Sample, key: &SigningKey, edit: impl Fn(&mut Value)) {
    let path = sample.path(TICK).join("seal.json");
    let mut seal: Value =
        serde_json::from_str(fs::read_to_string(&path).unwrap().lines().next().unwrap()).unwrap();
    for file in seal["files"].as_array_mut().unwrap() {
        let bytes = fs::read(sample.path(TICK).join(file["name"].as_str().unwrap())).unwrap();
        (file["bytes"], file["sha256"]) =
            (bytes.len().into(), Digest::of(&bytes).to_string().into());
    }
    seal["key"] = hex::encode(key.verifying_key().to_bytes()).into();
    edit(&mut seal);
    let statement = format!("{seal}\n");
    let signed = format!(
        "{statement}{{\"signature\":\"{}\"}}\n",
        hex::encode(key.sign(statement.as_bytes()).to_bytes())
    );
    fs::write(path, &signed).unwrap();
    fs::write(sample.path("latest-seal.json"), signed).unwrap();
}

fn own_key(sample: &Sample) -> SigningKey {
    let file: Value =
        serde_json::from_slice(&fs::read(sample.path("private/signing-key.json")).unwrap())
            .unwrap();
    SigningKey::from_bytes(
        &hex::decode(file["secret"].as_str().unwrap()).unwrap().try_into().unwrap(),
    )
}

/// A sealed tick, with the text of one file's last frame changed and signed again.
fn forged(name: &str, edit: impl Fn(String) -> String) -> Sample {
    let sample = Sample::new();
    sample.tick("2026-03-01T10:00:00Z");
    let path = sample.path(TICK).join(name);
    let bytes = fs::read(&path).unwrap();
    let changed = match zstd::zstd_safe::find_frame_compressed_size(&bytes) {
        Ok(first) => {
            let text = edit(String::from_utf8(zstd::decode_all(&bytes[first..]).unwrap()).unwrap());
            [&bytes[..first], &zstd::encode_all(text.as_bytes(), 1).unwrap()].concat()
        }
        Err(_) => edit(String::from_utf8(bytes).unwrap()).into_bytes(),
    };
    fs::write(path, changed).unwrap();
    seal_again(&sample, &own_key(&sample), |_| {});
    sample
}

#[test]
fn signing_again_with_no_change_verifies() {
    assert!(forged("rows.jsonl.zst", |rows| rows).verify().passed);
}

#[test]
fn a_row_that_its_captures_do_not_give_is_named_with_its_fields() {
    let sample = forged("rows.jsonl.zst", |rows| rows.replace("\"R18\"", "\"R4\""));
    sample.assert_broken("rows.jsonl.zst", "the row of https://a.test/1 in t20260301T100000Z-1 differs from what its captures give, in rule");
    assert_eq!((sample.verify().rows.identical, sample.verify().rows.disagreeing), (3, 1));

    forged("captures.warc.zst", |warc| warc.replace("HTTP/1.1 403", "HTTP/1.1 429"))
        .assert_broken("rows.jsonl.zst", "outcome");
    forged("rows.jsonl.zst", |rows| rows.replacen(",", ", ", 1))
        .assert_broken("rows.jsonl.zst", "not written as");
    forged("rows.jsonl.zst", |rows| rows.replace("\"revision\":", "\"revision\":99"))
        .assert_broken("rows.jsonl.zst", "or revision than its record");
    forged("rows.jsonl.zst", |rows| rows.replace("[2,4]", "[2,3]"))
        .assert_broken("rows.jsonl.zst", "in range");
}

#[test]
fn a_dropped_or_added_row_or_a_false_tally_is_found() {
    let last_line = |rows: &str| rows.lines().last().unwrap().to_owned() + "\n";
    forged("rows.jsonl.zst", |rows| rows.replace(&last_line(&rows), ""))
        .assert_broken("rows.jsonl.zst", "is missing");
    forged("rows.jsonl.zst", |rows| rows.clone() + &last_line(&rows))
        .assert_broken("rows.jsonl.zst", "no capture gives");
    forged("record.json", |record| record.replace("\"withheld\":0", "\"withheld\":1"))
        .assert_broken("record.json", "tally");
}

#[test]
fn rows_in_a_frame_that_the_record_does_not_list_are_found() {
    let sample = forged("record.json", |record| record);
    let path = sample.path(TICK).join("rows.jsonl.zst");
    fs::write(
        &path,
        [fs::read(&path).unwrap(), zstd::encode_all(&b"{\"target\":0}\n"[..], 1).unwrap()].concat(),
    )
    .unwrap();
    seal_again(&sample, &own_key(&sample), |_| {});
    sample.assert_broken("record.json", "is not where it says");
}

#[test]
fn a_seal_by_another_key_or_with_a_path_in_it_is_refused() {
    let sample = forged("record.json", |record| record);
    seal_again(&sample, &SigningKey::from_bytes(&[7; 32]), |_| {});
    sample.assert_broken("seal.json", "the chain's key is");
    seal_again(&sample, &own_key(&sample), |seal| seal["files"][0]["name"] = "../x".into());
    sample.assert_broken("seal.json", "not a plain file name");
}

#[test]
fn a_tick_whose_list_is_sealed_nowhere_does_not_verify() {
    let elsewhere = |entry: u64| {
        forged("record.json", |record| {
            let mut record: Value = serde_json::from_str(&record).unwrap();
            record["plan"]["list"]["entry"] = entry.into();
            record.to_string()
        })
    };
    elsewhere(0).assert_broken("00000000/list.jsonl.zst", "it is missing");
    elsewhere(9).assert_broken("00000009/list.jsonl.zst", "it is missing");
}
