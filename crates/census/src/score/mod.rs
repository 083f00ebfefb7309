//! Applies other tools' rules for detecting a catch-all host to a stored census, with no request.

mod rules;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::rules::{RULES, Reading, Rule};
use tollscope_discovery::{Host, Read, Shape};

use super::compare::Draw;
use super::file::SCORES;
use super::{Census, Leg, Row};

/// The `artifact` member of saved scores.
pub const ARTIFACT: &str = SCORES.name;

const JSON: &str = "application/json";

/// Hosts on which instruments disagree, with their controls as Circadian read them on 23 August
/// 2026. Each served a JSON document. The last is a known catch-all. The expected readings are
/// computed from the rules' texts, in the order of [`RULES`]: the thread's own table was not seen.
const KNOWN_ANSWERS: [(&str, u16, &str, &str); 5] = [
    ("gateway.apiosk.com", 400, JSON, "UPPUPPPP"),
    ("padelmaps.org", 200, "text/html", "UUPPPUUP"),
    ("twitter.surf.cascade.fyi", 200, "text/html", "UUPPPUUP"),
    ("www.cloudworldmodel.ai", 200, "text/html", "UUPPPUUP"),
    ("api.hergertsynthora.com", 200, "", "UUUPUUUP"),
];

/// Every rule, applied to one draw.
#[derive(Debug, Clone, Serialize)]
pub struct Scores {
    artifact: &'static str,
    version: &'static str,
    pub census: Draw,
    /// The self-test that came first.
    pub self_test: Vec<KnownAnswer>,
    pub rules: Vec<Score>,
    /// The hosts that R3s grades and R3 does not, because their control failed.
    pub graded_without_control: Vec<Host>,
    /// The hosts on which the rules differ, and each rule's reading.
    pub disagreements: BTreeMap<Host, BTreeMap<&'static str, Reading>>,
}

/// One rule's totals, which add up to the frame.
#[derive(Debug, Clone, Serialize)]
pub struct Score {
    #[serde(flatten)]
    pub rule: Rule,
    /// The hosts that it reads as serving a document. With `unreadable`, this bounds their number.
    pub publisher: usize,
    /// The hosts that it reads as serving none.
    pub absent: usize,
    /// The hosts for which it cannot tell.
    pub unreadable: usize,
    /// The hosts that it blinds though their document is JSON.
    pub false_blinds: Vec<Host>,
}

/// One row of the self-test. The table is reconstructed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct KnownAnswer {
    /// The host whose published reads are used. It is not contacted.
    pub host: &'static str,
    /// The first letter of each rule's expected reading.
    pub expected: &'static str,
    /// The first letter of the reading that each rule gave.
    pub scored: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ScoreError {
    #[error("the scorer failed its self-test on {}: {} for {}", .0.host, .0.scored, .0.expected)]
    SelfTest(KnownAnswer),
    #[error("the draw has no manifest leg, and the rules are about that leg's control")]
    NoManifestLeg,
}

/// Scores the hosts whose answers are known.
pub fn self_test() -> Result<Vec<KnownAnswer>, ScoreError> {
    let answer = |(host, status, media_type, expected)| {
        let shape = if status == 200 { Shape::NotJson } else { Shape::Absent };
        let (ctrl, doc) =
            (Read::new(status, media_type, 0, shape), Read::new(200, JSON, 0, Shape::CoreInvalid));
        let initial = |rule: &Rule| rule.read(&ctrl, &doc).0.initial();
        let answer = KnownAnswer { host, expected, scored: RULES.iter().map(initial).collect() };
        if answer.scored == expected { Ok(answer) } else { Err(ScoreError::SelfTest(answer)) }
    };
    KNOWN_ANSWERS.into_iter().map(answer).collect()
}

/// Scores a draw, after the self-test.
pub fn score(census: &Census) -> Result<Scores, ScoreError> {
    let self_test = self_test()?;
    if !census.has(Leg::Manifest) {
        return Err(ScoreError::NoManifestLeg);
    }
    let start =
        |rule| Score { rule, publisher: 0, absent: 0, unreadable: 0, false_blinds: Vec::new() };
    let mut scores = Scores {
        artifact: SCORES.name,
        version: SCORES.version,
        census: Draw::of(census),
        self_test,
        rules: RULES.map(start).into(),
        graded_without_control: Vec::new(),
        disagreements: BTreeMap::new(),
    };
    census.rows.iter().for_each(|row| scores.add(row));
    Ok(scores)
}

impl Scores {
    fn add(&mut self, row: &Row) {
        let (Some(ctrl), Some(doc)) = (&row.ctrl, &row.doc) else { return };
        let mut readings = BTreeMap::new();
        for score in &mut self.rules {
            let (reading, is_blinded) = score.rule.read(ctrl, doc);
            match reading {
                Reading::Publisher => score.publisher += 1,
                Reading::Absent => score.absent += 1,
                Reading::Unreadable => score.unreadable += 1,
            }
            if is_blinded && row.has_document() {
                score.false_blinds.push(row.host.clone());
            }
            readings.insert(score.rule.id, reading);
        }
        if readings["R3"] != readings["R3s"] {
            self.graded_without_control.push(row.host.clone());
        }
        if readings.values().any(|reading| *reading != readings["R3"]) {
            self.disagreements.insert(row.host.clone(), readings);
        }
    }
}
