//! The built-in rubrics by id, and reading a rubric against them.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::criteria::{CHECKS, Check};
use crate::regrade::{REVISIONS, RevisionRecord};
use crate::rubric::Document;
use crate::{Rubric, RubricError};

/// The rubrics, criteria and revisions that a release knows.
#[derive(Debug, Clone, Copy)]
pub struct Registry<'a> {
    /// Each built-in rubric's id and JSON. The first is the default.
    pub rubrics: &'a [(&'a str, &'a str)],
    pub checks: &'a [Check],
    /// The records of every revision after the first, oldest first.
    pub revisions: &'a [RevisionRecord],
}

impl Registry<'_> {
    pub const BUILT_IN: Registry<'static> = Registry {
        rubrics: &[("test-0", include_str!("../rubric/test-0.json"))],
        checks: CHECKS,
        revisions: REVISIONS,
    };

    pub const fn revision(&self) -> u32 {
        match self.revisions.last() {
            Some(record) => record.to,
            None => 1,
        }
    }

    pub(crate) fn since(&self, revision: u32) -> impl Iterator<Item = &RevisionRecord> {
        self.revisions.iter().filter(move |record| record.to > revision)
    }

    /// Reads a rubric's file. What it leaves out comes from the built-in rubric with its `id`, or
    /// else from the default.
    pub fn rubric(&self, json: &str) -> Result<Rubric, RubricError> {
        self.read(json, self.revision())
    }

    /// Reads the rubric that was stored with an audit of this revision. It keeps its own text,
    /// and so its digest, whatever has been added to the built-in rubrics since.
    pub fn stored_rubric(&self, json: &str, revision: u32) -> Result<Rubric, RubricError> {
        let mut rubric = self.read(json, revision)?;
        rubric.json = json.to_owned();
        Ok(rubric)
    }

    fn read(&self, json: &str, revision: u32) -> Result<Rubric, RubricError> {
        let given: Map<String, Value> = serde_json::from_str(json).map_err(RubricError::invalid)?;
        let named = self.rubrics.iter().find(|(id, _)| given.get("id").is_some_and(|is| is == id));
        let (_, base) = named.unwrap_or(&self.rubrics[0]);
        let document = Document::of(&merged(parse(base), given))?;

        let added: Vec<&str> = self.since(revision).flat_map(|r| r.adds).copied().collect();
        let has_its_shape = |(_, built_in): &(&str, &str)| {
            let built_in = Document::deserialize(parse(built_in)).expect("a built-in is valid");
            built_in.shape().filter(|(id, _)| !added.contains(id)).eq(document.shape())
        };
        let checks = document.criteria.iter().map(|criterion| {
            let check = self.checks.iter().find(|check| check.id == criterion.id);
            check.copied().ok_or_else(|| {
                RubricError::unknown(format!("criteria: we have no test for {:?}", criterion.id))
            })
        });
        let checks = checks.collect::<Result<_, _>>()?;
        if !self.rubrics.iter().any(has_its_shape) {
            let rule = "criteria and dimensions can be reworded, and not added, removed or moved";
            let is_built_in = self.rubrics.iter().any(|(id, _)| *id == document.id);
            return Err(if is_built_in {
                RubricError::invalid(rule)
            } else {
                RubricError::unknown(format!("{:?} is no built-in rubric; {rule}", document.id))
            });
        }
        Rubric::new(document, checks)
    }
}

fn parse(built_in: &str) -> Value {
    serde_json::from_str(built_in).expect("a built-in rubric is JSON")
}

/// A given member replaces the base's whole, but parameters replace them one by one.
fn merged(mut base: Value, given: Map<String, Value>) -> Value {
    for (name, value) in given {
        match (value, &mut base[&name]) {
            (Value::Object(changes), Value::Object(parameters)) if name == "parameters" => {
                let spelt = |key: String| {
                    if key == "termsMinWords" { "terms_min_words".to_owned() } else { key }
                };
                parameters.extend(changes.into_iter().map(|(key, value)| (spelt(key), value)));
            }
            (whole, member) => *member = whole,
        }
    }
    base
}
