//! The rubric as data.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Registry;
use crate::criteria::Check;
use crate::hash::sha256_hex;

/// The number of our own reading of the rubric: what its probes send and how answers are read.
pub const REVISION: u32 = Registry::BUILT_IN.revision();

const FORMAT: &str = "tollscope-readiness-rubric";
const FORMAT_VERSION: u32 = 1;

/// The numbers and patterns that the criteria leave open.
///
/// Stored reports hold these, so a new one needs a `#[serde(default)]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub terms_min_words: usize,
    /// How many of a document's first words are its opening.
    pub opening_words: usize,
    pub max_terms_candidates: usize,
    /// How many of the first words are searched for a version.
    pub version_head_words: usize,
    /// How many of the last words are.
    pub version_tail_words: usize,
    /// A line that matches states a version.
    pub version_pattern: String,
    /// Unless it or the line before matches this, as another document's version would.
    pub version_veto: String,
    /// How often L is fetched.
    pub atr_fetches: usize,
    /// The version of the health rubric that tells a refusal.
    pub refusal_rubric: tollscope_health::Rubric,
}

/// A word for how far up the ladder a site is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Headline {
    /// Its id, in lower case.
    pub id: String,
    pub name: String,
    /// The least level that it takes of each dimension.
    pub requires: BTreeMap<String, u8>,
}

/// One ladder of rungs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dimension {
    /// Such as `R4`.
    pub id: String,
    pub name: String,
    pub question: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    /// Such as `R4.2`.
    pub id: String,
    pub dimension: String,
    pub rung: u8,
    pub question: String,
    pub passes_when: String,
    /// What it rests on.
    pub evidence: String,
    /// The probes that gather that.
    pub probes: Vec<String>,
    /// Who they ask as.
    pub identities: Vec<String>,
    pub standards: Vec<String>,
    /// Whether a model may decide it.
    pub is_judgement: bool,
    pub remedy: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Document {
    format: String,
    version: u32,
    pub id: String,
    parameters: Parameters,
    headlines: Vec<Headline>,
    dimensions: Vec<Dimension>,
    pub criteria: Vec<Criterion>,
}

/// A readiness rubric that has been checked.
#[derive(Debug, Clone)]
pub struct Rubric {
    document: Document,
    pub(crate) json: String,
    /// The test of each criterion, in the same order.
    pub(crate) checks: Vec<Check>,
    pub(crate) version_pattern: Regex,
    pub(crate) version_veto: Regex,
}

/// What is wrong with a rubric's file, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{what}")]
pub struct RubricError {
    what: String,
    /// Whether it names a format, a rubric or a criterion that a later release may have.
    pub is_unknown: bool,
}

impl RubricError {
    pub(crate) fn invalid(what: impl Display) -> Self {
        Self { what: what.to_string(), is_unknown: false }
    }

    pub(crate) fn unknown(what: String) -> Self {
        Self { what, is_unknown: true }
    }
}

fn ensure(holds: bool, what: impl FnOnce() -> String) -> Result<(), RubricError> {
    if holds { Ok(()) } else { Err(RubricError::invalid(what())) }
}

impl Rubric {
    /// Our encoding of `test-0`.
    pub fn test_0() -> &'static Self {
        static RUBRIC: LazyLock<Rubric> = LazyLock::new(|| {
            Rubric::from_json(r#"{"id": "test-0"}"#).expect("the built-in rubric is valid")
        });
        &RUBRIC
    }

    /// Reads a rubric. What it leaves out comes from the built-in rubric with its `id`, or else
    /// from `test-0`.
    pub fn from_json(json: &str) -> Result<Self, RubricError> {
        Registry::BUILT_IN.rubric(json)
    }

    pub(crate) fn new(document: Document, checks: Vec<Check>) -> Result<Self, RubricError> {
        document.check()?;
        let compile = |name: &str, pattern: &str| {
            Regex::new(pattern)
                .map_err(|why| RubricError::invalid(format!("parameters.{name}: {why}")))
        };
        Ok(Self {
            version_pattern: compile("version_pattern", &document.parameters.version_pattern)?,
            version_veto: compile("version_veto", &document.parameters.version_veto)?,
            json: serde_json::to_string_pretty(&document).expect("it has string keys") + "\n",
            document,
            checks,
        })
    }

    /// The whole rubric in its one spelling.
    pub fn to_json(&self) -> String {
        self.json.clone()
    }

    /// The SHA-256 of [`Self::to_json`], in hex.
    pub fn sha256(&self) -> String {
        sha256_hex(&self.json)
    }

    pub fn id(&self) -> &str {
        &self.document.id
    }

    pub fn parameters(&self) -> &Parameters {
        &self.document.parameters
    }

    /// Its headlines, lowest first.
    pub fn headlines(&self) -> &[Headline] {
        &self.document.headlines
    }

    pub fn dimensions(&self) -> &[Dimension] {
        &self.document.dimensions
    }

    pub fn criteria(&self) -> &[Criterion] {
        &self.document.criteria
    }
}

impl Document {
    pub fn of(json: &Value) -> Result<Self, RubricError> {
        if json["format"] != FORMAT || json["version"] != FORMAT_VERSION {
            let what = format!("this tollscope reads format {FORMAT:?}, version {FORMAT_VERSION}");
            let is_unknown = json["version"].as_u64() > Some(FORMAT_VERSION.into());
            return Err(RubricError { what, is_unknown });
        }
        serde_path_to_error::deserialize(json).map_err(RubricError::invalid)
    }

    /// The id of each criterion with its dimension and rung, and then the id of each dimension.
    pub fn shape(&self) -> impl Iterator<Item = (&str, Option<(&str, u8)>)> {
        let criteria = self.criteria.iter().map(|c| (&*c.id, Some((&*c.dimension, c.rung))));
        criteria.chain(self.dimensions.iter().map(|dimension| (&*dimension.id, None)))
    }

    fn check(&self) -> Result<(), RubricError> {
        let p = &self.parameters;
        let ranges = [
            ("terms_min_words", p.terms_min_words, 1..=100_000),
            ("opening_words", p.opening_words, 0..=10_000),
            ("max_terms_candidates", p.max_terms_candidates, 1..=20),
            ("version_head_words", p.version_head_words, 0..=2000),
            ("version_tail_words", p.version_tail_words, 0..=2000),
            ("atr_fetches", p.atr_fetches, 1..=10),
        ];
        for (name, value, range) in ranges {
            let (least, most) = (range.start(), range.end());
            ensure(range.contains(&value), || {
                format!("parameters.{name}: {value} is not from {least} to {most}")
            })?;
        }
        ensure((1..=16).contains(&self.headlines.len()), || "headlines: give 1 to 16".to_owned())?;
        let mut ids = HashSet::from(["none"]);
        for (index, Headline { id, requires, .. }) in self.headlines.iter().enumerate() {
            let is_plain = id.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            ensure(is_plain && !id.is_empty() && ids.insert(id), || {
                format!("headlines[{index}].id: {id:?} is taken, or is not a word in lower case")
            })?;
            ensure(!requires.is_empty(), || format!("headlines[{index}].requires is empty"))?;
            for (dimension, level) in requires {
                let reaches = |c: &Criterion| c.dimension == *dimension && c.rung >= *level;
                ensure(*level > 0 && self.criteria.iter().any(reaches), || {
                    format!("headlines[{index}].requires: {dimension} has no level {level}")
                })?;
            }
        }
        Ok(())
    }
}
