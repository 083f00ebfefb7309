//! The first release's archives under a later release, and a later release's under this one.

use std::fs;

use serde_json::{Value, json};
use tollscope_archive::verify::{Problem, Release};
use tollscope_archive::{Error, Period, RowV1};
use tollscope_health::regrade::{REVISIONS, RevisionRecord};
use tollscope_index::export::{Filter, Format, export};
use tollscope_index::history::{Subject, history, rows};
use tollscope_readiness::{Check, Finding, Purpose, Registry, regrade};

use super::fixture::{Fixture, RECORD, ROWS};
use super::*;

/// Ticks under several rubric versions, a gap, a correction, a change of key and an offload.
const TICKS: &str = "archive-1";
/// Two ticks, a census, and an audit as entry 4.
const MIXED: &str = "archive-1-mixed";
/// What revision 2 reads differently. Entry 1 is a tick: seven rows whose text revision 1 guessed
/// the charset of, and two controls. Entries 2 to 5 are audits: terms in an undeclared charset, and
/// a challenge in an MCP text part, in `error.data.x402` and in a comma-joined header.
const REGRADED: &str = "archive-1-regraded";
/// A tick of revision 2: 17,000 offers, 70 MPP challenges, a payee of 2,000 letters, and as controls
/// one offer alone and one after junk.
const UNCAPPED: &str = "archive-1-uncapped";

const REPORT: &str = "report.json";

/// A later grader gives every row and every quote a new member, and calls R15 something else.
fn write_later_row(out: &mut Vec<u8>, row: &RowV1<&str>) {
    let mut row = json!(row);
    row["http_version"] = json!("1.1");
    row["quotes"].as_array_mut().unwrap().iter_mut().for_each(|quote| quote["fee"] = json!("0"));
    if row["rule"] == "R15" {
        row["rule"] = json!("R15b");
    }
    out.extend(format!("{row}\n").into_bytes());
}

const LATER_ROWS: RevisionRecord = RevisionRecord {
    to: tollscope_health::REVISION + 1,
    rows: "R15",
    covers: |_, row| row.grade.rule == "R15",
    fields: &["rule"],
    adds: &["http_version", "quotes.fee"],
};

const LATER_AUDITS: regrade::RevisionRecord = regrade::RevisionRecord {
    to: tollscope_readiness::REVISION + 1,
    fetches: "a listing",
    covers: |fetch| fetch.role.purpose == Purpose::Listing,
    criteria: &["R6.4"],
    adds: &["R7.3"],
};

/// A release with these records. It has the later rows, a second readiness rubric and a new
/// criterion in both, and it finds R6.4 met where this release could not test it.
fn later_release(rows: RevisionRecord, audits: regrade::RevisionRecord) -> Release<'static> {
    let current = Registry::BUILT_IN;
    let rubric = |id: &'static str| {
        let mut rubric: Value = serde_json::from_str(current.rubrics[0].1).unwrap();
        let criteria = rubric["criteria"].as_array_mut().unwrap();
        let mut added = criteria.last().unwrap().clone();
        (added["id"], added["rung"]) = (json!("R7.3"), json!(3));
        criteria.push(added);
        rubric["id"] = json!(id);
        (id, &*rubric.to_string().leak())
    };
    let met = |id| Check { id, reads: &[Purpose::Listing], judge: |_| Finding::met("It is.") };
    let others = current.checks.iter().copied().filter(|check| check.id != "R6.4");
    Release {
        revisions: [REVISIONS, &[rows]].concat().leak(),
        write_row: write_later_row,
        readiness: Registry {
            rubrics: vec![rubric("test-1"), rubric("test-0")].leak(),
            checks: others.chain([met("R6.4"), met("R7.3")]).collect::<Vec<_>>().leak(),
            revisions: [current.revisions, &[audits]].concat().leak(),
        },
    }
}

#[track_caller]
fn assert_lists(problems: &[Problem], place: &str, what: &str) {
    let is_it = |p: &Problem| p.place.ends_with(place) && p.message.contains(what);
    assert!(problems.iter().any(is_it), "{place}: {what}: {problems:#?}");
}

#[track_caller]
fn assert_damaged(report: &Report, place: &str, what: &str) {
    assert!(!report.passed);
    assert_lists(&report.problems, place, what);
}

#[track_caller]
fn assert_needs_newer(fixture: &Fixture, place: &str, what: &str) -> Report {
    let report = fixture.verify(&Release::CURRENT);
    assert_eq!((report.passed, &report.problems[..]), (false, &[][..]));
    assert_lists(&report.needs_newer, place, what);
    assert_lists(&report.needs_newer, place, "this needs a newer tollscope");
    report
}

fn set_result(report: &mut Value, id: &str, result: &str) {
    let criteria = report["criteria"].as_array_mut().unwrap();
    criteria.iter_mut().find(|criterion| criterion["id"] == id).unwrap()["result"] = json!(result);
}

#[test]
fn old_archives_verify_under_a_new_revision_row_field_criterion_and_rubric() {
    let later = later_release(LATER_ROWS, LATER_AUDITS);
    assert_eq!(later.readiness.rubric(r#"{"id": "test-0"}"#).unwrap().criteria().len(), 11);
    for (name, has_r15, audits) in [(TICKS, true, 0), (MIXED, false, 1)] {
        let fixture = Fixture::new(name);
        let now = fixture.verify(&Release::CURRENT);
        assert!(now.passed, "{now:#?}");
        assert_eq!((now.rows.regraded, now.audits, now.audits_regraded), (0, audits, 0));

        let entries = fixture.archive().entries().unwrap().flatten().collect::<Vec<_>>();
        let replayed = entries.iter().filter(|e| e.folder.join("captures.warc.zst").exists());
        let r15: u64 = replayed.filter_map(|entry| entry.tick()?.tally.rules.get("R15")).sum();
        let then = fixture.verify(&later);
        assert!(then.passed && has_r15 == (r15 > 0), "{then:#?}");
        assert_eq!((then.rows.identical, then.rows.regraded), (now.rows.identical - r15, r15));
        assert_eq!((then.audits, then.audits_regraded), (0, audits));
        assert!(fixture.signed_again().verify(&later).passed);
    }
}

#[test]
fn what_revision_2_reads_differently_verifies_as_regraded() {
    let fixture = Fixture::new(REGRADED);
    let report = fixture.verify(&Release::CURRENT);
    assert!(report.passed, "{report:#?}");
    assert_eq!((report.rows.regraded, report.rows.identical), (7, 2));
    assert_eq!((report.audits_regraded, report.audits), (4, 0));

    // No record covers a row of plain UTF-8, or the status of a GET.
    for (from, to, what) in [
        (r#""rule":"R18""#, r#""rule":"R19""#, "h-plain"),
        (r#""status":429"#, r#""status":200"#, "in status"),
    ] {
        let forged = Fixture::new(REGRADED).replace_in_rows(1, from, to);
        assert_damaged(&forged.verify(&Release::CURRENT), ROWS, what);
    }
    // R4.3 reads the terms, which this audit's challenge has no part in.
    let forged = fixture.edit(3, REPORT, |report| set_result(report, "R4.3", "not_tested"));
    assert_damaged(&forged.verify(&Release::CURRENT), REPORT, "it says R4.3 not_tested");
}

#[test]
fn what_revision_3_caps_verifies_as_regraded() {
    let report = Fixture::new(UNCAPPED).verify(&Release::CURRENT);
    assert!(report.passed, "{report:#?}");
    assert_eq!((report.rows.regraded, report.rows.identical), (3, 2));

    // No record covers the rule of a capped row, or the offers of any other.
    for (from, to, what) in [
        (r#""rule":"R14d""#, r#""rule":"R14a""#, "give, in rule"),
        (r#""amount":"700""#, r#""amount":"7""#, "/plain in"),
    ] {
        let forged = Fixture::new(UNCAPPED).replace_in_rows(1, from, to);
        assert_damaged(&forged.verify(&Release::CURRENT), ROWS, what);
    }
}

#[test]
fn a_false_tally_fails_under_a_new_revision_and_without_captures() {
    let later = later_release(LATER_ROWS, LATER_AUDITS);
    // Entry 1 has no captures, and entry 3 has rows that are re-graded.
    for entry in [1, 3] {
        let forged = Fixture::new(TICKS).edit(entry, RECORD, |record| {
            let rules = record["tally"]["rules"].as_object_mut().unwrap();
            let rows = rules.remove("R15").unwrap();
            rules.insert("R15b".to_owned(), rows);
        });
        let place = format!("{entry:08}/{RECORD}");
        assert_damaged(&forged.verify(&later), &place, "its tally is not that of the rows");
    }
}

#[test]
fn a_record_excuses_only_its_own_rows_and_fields() {
    let later = later_release(LATER_ROWS, LATER_AUDITS);
    for (from, to, what) in [
        (r#""rule":"R19""#, r#""rule":"R15""#, "give, in rule"),
        (r#""status":402"#, r#""status":200"#, "give, in status"),
        (r#""amount":""#, r#""amount":"9"#, "give, in quotes"),
        (r#""rule":"R15""#, r#""rule":"R4","rule":"R15""#, "is not written as"),
    ] {
        let forged = Fixture::new(TICKS).replace_in_rows(3, from, to);
        assert_damaged(&forged.verify(&later), ROWS, what);
    }
    let fixture = Fixture::new(TICKS);
    for (record, what) in [
        (RevisionRecord { adds: &["quotes.fee"], ..LATER_ROWS }, "in http_version"),
        (RevisionRecord { adds: &["http_version"], ..LATER_ROWS }, "in quotes"),
        (RevisionRecord { fields: &[], ..LATER_ROWS }, "in rule"),
        (RevisionRecord { covers: |_, _| false, ..LATER_ROWS }, "in rule"),
        (RevisionRecord { to: 1, adds: &[], ..LATER_ROWS }, "rule"),
    ] {
        assert_damaged(&fixture.verify(&later_release(record, LATER_AUDITS)), ROWS, what);
    }
}

#[test]
fn a_record_excuses_only_its_own_criteria_and_fetches() {
    let later = later_release(LATER_ROWS, LATER_AUDITS);
    let forged = |edit: fn(&mut Value)| Fixture::new(MIXED).edit(4, REPORT, edit).verify(&later);
    let result = forged(|report| set_result(report, "R4.3", "met"));
    assert_damaged(&result, REPORT, "it says R4.3 met, and its evidence gives R4.3 not_tested");
    assert_damaged(&forged(|report| report["headline"] = json!("none")), REPORT, "headline none");
    let version = forged(|report| report["rubric"]["parameters"]["refusal_rubric"] = json!(6));
    assert_damaged(&version, REPORT, "health rubric 6");

    for record in [
        regrade::RevisionRecord { criteria: &["R6.3"], ..LATER_AUDITS },
        regrade::RevisionRecord { covers: |f| f.role.purpose == Purpose::Home, ..LATER_AUDITS },
    ] {
        let report = Fixture::new(MIXED).verify(&later_release(LATER_ROWS, record));
        assert_damaged(&report, REPORT, "its evidence gives");
    }
}

#[test]
fn a_later_revision_needs_a_newer_tollscope_and_is_still_counted() {
    let later = || {
        Fixture::new(TICKS)
            .replace_in_rows(3, r#""revision":1,"#, r#""revision":99,"hops":0,"#)
            .replace_in_rows(3, r#""rail":"x402""#, r#""rail":"pigeon""#)
            .edit(3, RECORD, |record| record["plan"]["revision"] = json!(99))
    };
    let fixture = later();
    let rows = assert_needs_newer(&fixture, "00000003/record.json", "revision 99").rows;
    assert_eq!((rows.needs_newer, rows.identical, rows.disagreeing), (13, 39, 0));
    let regraded = tollscope_archive::regrade::regrade(
        &fixture.archive(),
        Rubric::FIRST,
        Period::default(),
        drop,
    );
    assert!(regraded.as_ref().is_err_and(Error::needs_newer), "{regraded:?}");

    let forged = later().edit(3, RECORD, |record| record["tally"]["withheld"] = json!(1));
    assert_damaged(&forged.verify(&Release::CURRENT), RECORD, "its tally");
}

#[test]
fn the_readers_of_rows_say_when_a_name_needs_a_newer_tollscope() {
    let fixture = Fixture::new(TICKS).replace_in_rows(3, r#""rail":"x402""#, r#""rail":"pigeon""#);
    let (archive, all) = (fixture.archive(), Filter::default());
    let host = Subject::Host("images.sample.test".to_owned());
    let table = export(&archive, &all, Format::Csv, Vec::new());
    for error in [history(&archive, &host).err(), rows(&archive, &all).err(), table.err()] {
        let message = error.unwrap().to_string();
        assert!(
            message.contains("pigeon") && message.ends_with("needs a newer tollscope"),
            "{message}"
        );
    }
}

#[test]
fn a_later_rubric_member_record_or_format_needs_a_newer_tollscope() {
    let version = Fixture::new(TICKS).json(3, RECORD)["plan"]["rubric_version"].clone();
    let rubric = Fixture::new(TICKS)
        .replace_in_rows(3, &format!(r#""rubric_version":{version},"#), r#""rubric_version":99,"#)
        .edit(3, RECORD, |record| record["plan"]["rubric_version"] = json!(99));
    assert_eq!(assert_needs_newer(&rubric, RECORD, "no rubric version 99").rows.needs_newer, 13);
    assert!(rubric.archive().entry(3).is_err_and(|error| error.needs_newer()));

    let member = Fixture::new(TICKS).replace_in_rows(3, r#""status":"#, r#""hops":0,"status":"#);
    assert_eq!(assert_needs_newer(&member, ROWS, "hops").rows.needs_newer, 13);

    for (entry, name, pointer, value, what) in [
        (3, RECORD, "/kind", json!("witness"), "witness"),
        (3, RECORD, "/instrument", json!("rehearsal"), "rehearsal"),
        (1, RECORD, "/version", json!(3), "format version 3"),
        (1, "seal.json", "/version", json!(2), "format version 2"),
        (4, REPORT, "/rubric/revision", json!(99), "revision 99"),
        (4, "dossier.json", "/fetches/1/purpose", json!("returns"), "returns"),
        (4, "rubric.json", "/criteria/9/id", json!("R7.3"), "no test for \"R7.3\""),
        (4, "rubric.json", "/parameters/refusal_rubric", json!(99), "no rubric version 99"),
    ] {
        let edit = |json: &mut Value| *json.pointer_mut(pointer).unwrap() = value;
        assert_needs_newer(&Fixture::new(MIXED).edit(entry, name, edit), name, what);
    }
    let parameter = |rubric: &mut Value| rubric["parameters"]["max_age"] = json!(1);
    let fixture = Fixture::new(MIXED).edit(4, "rubric.json", parameter);
    assert_needs_newer(&fixture, "rubric.json", "max_age");
}

#[test]
fn an_unsigned_change_cannot_pass_for_a_later_release() {
    for name in ["seal.json", RECORD] {
        let fixture = Fixture::new(MIXED);
        let text = fs::read_to_string(fixture.path(1, name)).unwrap();
        fs::write(fixture.path(1, name), text.replacen(r#""version":1"#, r#""version":2"#, 1))
            .unwrap();
        let report = fixture.verify(&Release::CURRENT);
        assert_damaged(&report, name, "");
        assert_eq!(report.needs_newer, []);
    }
}
