//! The extension from which a facilitator's catalogue learns how to call a route.

use percent_encoding::percent_decode_str;
use tollscope_evidence::json::Json;
use tollscope_evidence::text;

use super::schema::{self, Validation};
use crate::challenges::X402;
use crate::finding::{Finding, Notes, shown};
use crate::table::listing::{BAZAAR_INVALID, BAZAAR_MISSING};

fn extension(challenge: &X402) -> Option<Json<'_>> {
    challenge.document.root().at("extensions.bazaar").filter(|bazaar| !bazaar.is_null())
}

/// For the challenge that a client reads, and so echoes to the facilitator.
pub(crate) fn check_present(challenge: &X402, notes: &mut Notes) {
    let options = challenge.options();
    let has_schema =
        |option: &Json<'_>| option.get("outputSchema").and_then(Json::object).is_some();
    let lacks = match challenge.version {
        _ if options.is_empty() || extension(challenge).is_some() => return,
        Some(1) if !options.iter().any(has_schema) => "No option has an outputSchema.",
        Some(2) => "The challenge has no extensions.bazaar.",
        _ => return,
    };
    notes.raise(Finding::new(BAZAAR_MISSING, lacks));
}

pub(crate) fn check(challenge: &X402, notes: &mut Notes) {
    let Some(bazaar) = extension(challenge) else { return };
    let invalid = |key: &str, value: Json<'_>, fault: &str| {
        let field = format!("extensions.bazaar{key}");
        let finding = Finding::new(BAZAAR_INVALID, format!("{field} {fault}."));
        finding.at(&challenge.document, &field, value)
    };
    let template = bazaar.get("routeTemplate").filter(|template| !template.is_null());
    if let Some(template) = template.filter(|t| !t.string().is_some_and(|t| is_plain_path(&t))) {
        let fault = format!("is {}, which is no plain path", shown(template));
        notes.raise(invalid(".routeTemplate", template, &fault));
    }
    let is_object = |value: &Json<'_>| value.object().is_some();
    let Some(info) = bazaar.at("info.input").filter(is_object).and(bazaar.get("info")) else {
        return notes.raise(invalid("", bazaar, "has no info.input"));
    };
    let Some(schema) = bazaar.get("schema").filter(is_object) else {
        return notes.raise(invalid("", bazaar, "has no schema"));
    };
    if schema.at("properties.input").is_none() {
        return notes.raise(invalid(".schema", schema, "defines no input"));
    }
    match schema::validate(schema, info) {
        Validation::Passed => {}
        Validation::Unchecked(reason) => notes.skip(BAZAAR_INVALID, reason),
        Validation::BadSchema(why) => notes.raise(invalid(".schema", schema, why)),
        Validation::Failed { path, why } => {
            let (mut key, mut value) = (".info".to_owned(), info);
            for name in path.iter().take(8) {
                let Some(inner) = value.get(name) else { break };
                key = format!("{key}.{}", text::excerpt(name, 40));
                value = inner;
            }
            notes.raise(invalid(&key, value, &format!("fails the schema: {why}")));
        }
    }
}

fn is_plain_path(template: &str) -> bool {
    let is_allowed = |b: u8| b.is_ascii_alphanumeric() || b"_/:.-~%".contains(&b);
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let decoded = decode(&decode(template));
    template.len() > 1
        && template.starts_with('/')
        && template.bytes().all(is_allowed)
        && !decoded.contains("..")
        && !decoded.contains("://")
}
