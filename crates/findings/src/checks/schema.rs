//! Validates against an untrusted JSON Schema, without letting it choose our cost or load anything.

use boon::{
    CompileError, Compiler, ErrorKind, InstanceToken, Schemas, SchemeUrlLoader, ValidationError,
};
use serde_json::Value;
use tollscope_evidence::json::Json;
use tollscope_evidence::text;

const LOCATION: &str = "https://schema.invalid/bazaar";

/// The most nodes of schema, with its references expanded, times nodes of instance.
const MAX_WORK: usize = 1_000_000;
const MAX_NODES: usize = 10_000;
const MAX_DEPTH: usize = 48;
const MAX_PATTERNS: usize = 32;

pub(super) enum Validation {
    Passed,
    Failed { path: Vec<String>, why: String },
    BadSchema(&'static str),
    Unchecked(&'static str),
}

const TOO_COSTLY: Validation =
    Validation::Unchecked("the schema is recursive, or too large to run");
const CANNOT_RUN: Validation =
    Validation::Unchecked("the schema has a pattern or a dialect that we cannot run");

pub(super) fn validate(schema: Json<'_>, instance: Json<'_>) -> Validation {
    let parse = |json: Json<'_>| serde_json::from_str::<Value>(json.source()).ok();
    let Some((schema, instance)) = parse(schema).zip(parse(instance)) else { return TOO_COSTLY };
    let mut cost = Cost { root: &schema, nodes: 0, patterns: 0 };
    if let Err(refusal) = cost.add(&schema, 0) {
        return refusal;
    }
    if cost.nodes * nodes_of(&instance) > MAX_WORK {
        return TOO_COSTLY;
    }
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    // The default loader reads files.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    if compiler.add_resource(LOCATION, schema).is_err() {
        return CANNOT_RUN;
    }
    match compiler.compile(LOCATION, &mut schemas) {
        Ok(index) => {
            schemas.validate(&instance, index).map_or_else(first_cause, |()| Validation::Passed)
        }
        Err(CompileError::ValidationError { src, .. }) if !is_about_a_pattern(&src) => {
            Validation::BadSchema("is not a valid JSON Schema")
        }
        Err(_) => CANNOT_RUN,
    }
}

/// A pattern that we cannot compile may be valid in JavaScript.
fn is_about_a_pattern(error: &ValidationError<'_, '_>) -> bool {
    matches!(error.kind, ErrorKind::Format { want: "regex", .. })
        || error.causes.iter().any(is_about_a_pattern)
}

fn first_cause(error: ValidationError<'_, '_>) -> Validation {
    let mut cause = &error;
    while let Some(inner) = cause.causes.first() {
        cause = inner;
    }
    let path = cause.instance_location.tokens.iter().map_while(|token| match token {
        InstanceToken::Prop(name) => Some(name.to_string()),
        InstanceToken::Item(_) => None,
    });
    Validation::Failed { path: path.collect(), why: text::excerpt(&cause.kind.to_string(), 120) }
}

fn nodes_of(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(nodes_of).sum(),
        Value::Object(members) => members.values().map(nodes_of).sum(),
        _ => 0,
    }
}

/// A Unicode class, a repeated group or a long run can take 10 MB to compile, and counts as several.
fn weight(pattern: &str) -> usize {
    let count = |rest: &str| {
        let bounds = rest.split('}').next().unwrap_or_default().split(',');
        bounds.filter_map(|bound| bound.trim().parse::<u32>().ok()).max().unwrap_or(0)
    };
    let repeats: u64 = pattern.split('{').skip(1).map(|rest| u64::from(count(rest))).sum();
    let is_heavy = [r"\p", r"\P", "){", "}{"].iter().any(|sign| pattern.contains(sign))
        || repeats + pattern.len() as u64 > 1000;
    if is_heavy { MAX_PATTERNS / 4 } else { 1 }
}

struct Cost<'s> {
    root: &'s Value,
    nodes: usize,
    patterns: usize,
}

impl Cost<'_> {
    fn add(&mut self, schema: &Value, depth: usize) -> Result<(), Validation> {
        self.nodes += 1;
        if self.nodes > MAX_NODES || depth > MAX_DEPTH || self.patterns > MAX_PATTERNS {
            return Err(TOO_COSTLY);
        }
        let members = match schema {
            Value::Array(items) => {
                return items.iter().try_for_each(|item| self.add(item, depth + 1));
            }
            Value::Object(members) => members,
            _ => return Ok(()),
        };
        for (key, value) in members {
            match (key.as_str(), value) {
                ("$ref" | "$id", Value::String(target)) if !target.starts_with('#') => {
                    return Err(Validation::BadSchema("refers to another document"));
                }
                ("$ref", Value::String(target)) => {
                    self.add(self.root.pointer(&target[1..]).ok_or(TOO_COSTLY)?, depth + 1)?;
                }
                ("$dynamicRef" | "$recursiveRef", _) => return Err(TOO_COSTLY),
                ("pattern", Value::String(pattern)) => self.patterns += weight(pattern),
                ("patternProperties", Value::Object(patterns)) => {
                    self.patterns += patterns.keys().map(|pattern| weight(pattern)).sum::<usize>();
                }
                _ => {}
            }
            self.add(value, depth + 1)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_costly_patterns_are_run_and_many_plain_ones() {
        let is_run = |pattern: &str, copies| {
            let schema =
                serde_json::json!({"allOf": vec![serde_json::json!({"pattern": pattern}); copies]});
            let mut cost = Cost { root: &schema, nodes: 0, patterns: 0 };
            cost.add(&schema, 0).is_ok()
        };
        assert!(is_run("^0x[0-9a-f]{40}$", 32));
        for costly in [r"^\p{L}{170}$", "(a{900}){300}", ".{900}.{900}"] {
            assert!(is_run(costly, 4) && !is_run(costly, 5), "{costly}");
        }
    }
}
