//! SARIF 2.1.0.

use serde_json::{Value, json};
use tollscope_findings::{Conclusion, Finding, FindingId, Severity};
use tollscope_runs::doctor::{Located, Report};

use super::{inconclusive, sentence};
use crate::escape;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn report(report: &Report, source_file: Option<&str>) -> String {
    let raised = report.findings.iter().map(|located| result(report, located, source_file));
    let ignored = report.ignored.iter().map(|located| {
        let mut result = result(report, located, source_file);
        result["suppressions"] = json!([{"kind": "external"}]);
        result
    });
    let unreached = report.routes.iter().filter(|route| !route.is_conclusive());
    let unreached =
        unreached.map(|route| json!({"level": "error", "message": message(&inconclusive(route))}));
    let unchecked = report.not_checked.iter().map(|Located { item, route, .. }| {
        let text = format!("{}: not checked: {}", report.name_of(*route), item.reason);
        json!({"level": "note", "message": message(&text), "associatedRule": {"id": item.id}})
    });
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "tollscope",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": FindingId::all().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": report.result != Conclusion::CouldNotTell,
                "startTimeUtc": report.observed_at,
                "toolExecutionNotifications": unreached.chain(unchecked).collect::<Vec<_>>(),
            }],
            "results": raised.chain(ignored).collect::<Vec<_>>(),
            "properties": {"result": report.result, "requests": report.requests, "payers": report.payers},
        }],
    });
    format!("{log:#}").lines().map(|line| escape::json(line.to_owned()) + "\n").collect()
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}

/// In a SARIF message, brackets before a parenthesis make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = escape::terminal(text).replace("](", "\\](").replace('{', "{{").replace('}', "}}");
    json!({"text": text})
}

fn rule(id: FindingId) -> Value {
    let definition = id.definition();
    json!({
        "id": id,
        "shortDescription": {"text": definition.title},
        "fullDescription": {"text": definition.explanation},
        "help": {"text": definition.remedy},
        "defaultConfiguration": {"level": level(definition.severity)},
    })
}

fn result(report: &Report, located: &Located<Finding>, source_file: Option<&str>) -> Value {
    let finding = &located.item;
    let route = located.route.map(|index| &report.routes[index].observation);
    let url = route.and_then(|route| route.url.as_ref()).unwrap_or(&report.url);
    let artifact = source_file
        .map_or_else(|| uri(url.as_str(), ":/?&=%[]"), |path| uri(&path.replace('\\', "/"), "/"));
    // The host and port are left out, so that a finding is the same one in every test run.
    let call = route.and_then(|route| route.mcp_tool.as_deref().or(route.method.as_deref()));
    let field = finding.field.as_deref().unwrap_or_default();
    json!({
        "ruleId": finding.id,
        "ruleIndex": FindingId::all().position(|id| id == finding.id),
        "level": level(finding.severity),
        "message": message(&sentence(report, located.route, finding)),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": artifact}, "region": {"startLine": 1}},
            "logicalLocations": [{"fullyQualifiedName": report.name_of(located.route), "kind": "resource"}],
        }],
        "partialFingerprints": {
            "tollscope/v1": format!("{} {} {} {field}", finding.id, call.unwrap_or_default(), url.path()),
        },
        "properties": {"field": finding.field, "expected": finding.expected},
    })
}

/// A browser's URL may hold characters that a strict URI may not. Brackets belong to the host alone.
fn uri(text: &str, keeps: &str) -> String {
    let path_start = text.match_indices('/').nth(2).map_or(0, |(at, _)| at);
    let encode = |(at, byte): (usize, u8)| {
        let is_escape = || {
            text.as_bytes()
                .get(at + 1..at + 3)
                .is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit))
        };
        let is_kept = match byte {
            b'[' | b']' if at > path_start => false,
            b'%' if !is_escape() => false,
            _ => {
                byte.is_ascii_alphanumeric()
                    || b"-._~".contains(&byte)
                    || keeps.contains(char::from(byte))
            }
        };
        if is_kept { char::from(byte).to_string() } else { format!("%{byte:02X}") }
    };
    text.bytes().enumerate().map(encode).collect()
}
