//! Self-test: shows that the guard catches each defect, by giving it a file broken in that way.

use serde::Serialize;
use serde_json::{Value, json};
use tollscope_discovery::{Host, Read, Shape};
use tollscope_evidence::Timestamp;

use super::DefectId::{self, *};
use super::check;
use crate::{Census, Frame, KnownPositive, Leg, Row, compare, series};

/// One input of the self-test, and what the guard made of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Trial {
    pub input: &'static str,
    /// The one defect that the guard must report, or `None` for a valid input.
    pub expected: Option<DefectId>,
    pub caught: Vec<DefectId>,
    /// Whether `caught` is exactly what was expected.
    pub passed: bool,
}

type Edit = fn(&mut Value);

const CENSUS_EDITS: [(&str, DefectId, Edit); 12] = [
    ("a census with no published block", NoPublishedBlock, |v| v["published"] = json!({})),
    ("a count written as a number", BareNumber, |v| v["published"]["manifest"]["valid"] = json!(1)),
    ("a bound with no basis", IncompleteBound, |v| valid(v)["basis"] = Value::Null),
    ("a ceiling lowered to its floor", SlackEdited, |v| valid(v)["hi"] = json!(1)),
    ("slack taken out of every member alike", SlackEdited, |v| set(v, [1, 0, 1, 1])),
    ("a bound upside down", InvertedInterval, |v| set(v, [1, 1, 2, 1])),
    ("a count raised in every member alike", CountEdited, |v| set(v, [2, 1, 2, 3])),
    ("a frame with no digest", NoFrameDigest, |v| v["frame"]["digest"] = Value::Null),
    ("a host renamed in the frame", DigestMismatch, |v| {
        v["frame"]["host_list"][2] = json!("z.test")
    }),
    ("a blinded host marked valid", RowEdited, |v| v["rows"][1]["manifest"] = json!("valid")),
    ("a known-positive not seen", NoKnownPositive, |v| {
        v["controls"]["known_positive"]["seen"] = json!(false)
    }),
    ("a draw given another date", ContentEdited, |v| {
        v["observed_at"] = json!("2030-01-01T00:00:00Z")
    }),
];

const SERIES: [(&str, DefectId, &str); 4] = [
    ("a column of counts", BareColumn, "observed_at,valid\nMonday,4\n"),
    ("a column of counts named as a floor", BareColumn, "observed_at,valid_lo\nMonday,4\n"),
    (
        "a series with a ceiling left out",
        IncompleteBound,
        "observed_at,valid_lo,valid_hi\nMonday,4,\n",
    ),
    ("a series upside down", InvertedInterval, "observed_at,valid_lo,valid_hi\nMonday,9,4\n"),
];

/// Runs the guard over clean inputs and over one defective input, at least, for each defect.
pub fn self_test() -> Vec<Trial> {
    let census = sample();
    let comparison = compare::compare(&census, &census);
    let edited = |mut value: Value, edit: Edit| {
        edit(&mut value);
        value.to_string()
    };
    let mut trials = vec![
        trial("a clean census", None, &census.to_text()),
        trial("a clean series", None, &series::append("", &census).unwrap_or_default()),
        trial("a clean comparison", None, &json!(comparison).to_string()),
    ];
    trials.extend(
        CENSUS_EDITS.map(|(input, id, edit)| trial(input, Some(id), &edited(json!(census), edit))),
    );
    trials.extend(SERIES.map(|(input, id, text)| trial(input, Some(id), text)));
    let claim = edited(json!(comparison), |v| v["deltas"][0]["direction"] = json!("up"));
    trials.push(trial("a rise claimed across an overlap", Some(UnsupportedDirection), &claim));
    trials
}

fn trial(input: &'static str, expected: Option<DefectId>, text: &str) -> Trial {
    let result = check(text);
    let mut caught: Vec<DefectId> = result.iter().flatten().map(|defect| defect.id).collect();
    caught.dedup();
    Trial { input, expected, passed: result.is_ok() && caught == expected.as_slice(), caught }
}

fn valid(census: &mut Value) -> &mut Value {
    &mut census["published"]["manifest"]["valid"]
}

fn set(census: &mut Value, figures: [u32; 4]) {
    for (key, figure) in ["observed", "indeterminate", "lo", "hi"].into_iter().zip(figures) {
        valid(census)[key] = json!(figure);
    }
}

/// A publisher, a catch-all and a host with nothing.
fn sample() -> Census {
    let host = |name: &str| name.parse::<Host>().expect("a valid name");
    let found = Read::new(200, "application/json", 40, Shape::Valid);
    let missing = Read::new(404, "", 0, Shape::Absent);
    let reads =
        [("a.test", &found, &missing), ("b.test", &found, &found), ("c.test", &missing, &missing)];
    let rows = reads.map(|(name, doc, ctrl)| {
        Row::new(host(name), name).with_dns(None).with_manifest(doc.clone(), ctrl.clone())
    });
    let frame = Frame::new("the self-test", rows.iter().map(|row| row.host.clone()));
    let seen = KnownPositive::seen(host("known.test"), Leg::Dns, "v=x402-1".to_owned());
    Census::new(frame, rows.into(), seen, 443, None, Timestamp::UNIX_EPOCH)
}
