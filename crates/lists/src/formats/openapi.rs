//! The operations of an OpenAPI 3 document. The paid ones have `x-payment-info`.

use std::borrow::Cow;

use tollscope_evidence::json::{Json, Object};
use tollscope_evidence::{Url, text};

use super::Read;
use super::references::References;
use crate::error::{Fault, Row};
use crate::listing::{Listing, is_method, url_below, url_within};
use crate::set::Rows;
use crate::template::Parameters;
use crate::{Format, ListError, MAX_EXPANDED_BYTES, Reason};

/// The longest server URL, variable or parameter name.
const MAX_NAME_BYTES: usize = 2048;

const MAX_VARIABLES: usize = 32;

/// What a path's operations share.
struct Route<'r, 'a> {
    path: &'r str,
    server: Result<Url, Fault>,
    parameters: Vec<Json<'a>>,
}

pub(super) fn read(json: Json<'_>, url: Option<&Url>, rows: &mut Rows<'_, '_>) -> Read {
    let document = json.object().unwrap_or_default();
    let mut references = References::new(json);
    let root_server = server(&document, url).unwrap_or_else(|| url_within(url, "/"));
    let paths = document.object("paths").unwrap_or_default();
    for (path, json) in paths.iter().filter(|(path, _)| !path.starts_with("x-")) {
        let place = format!("paths[{}]", text::excerpt(path, 100));
        let item = json.object().unwrap_or_default();
        let route = Route {
            path,
            server: server(&item, url).unwrap_or_else(|| root_server.clone()),
            parameters: item.get("parameters").and_then(Json::array).unwrap_or_default(),
        };
        let mut operations: Vec<(&str, Json<'_>)> = Vec::new();
        for (method, operation) in item.iter().filter(|(key, _)| is_method(key) || *key == "trace")
        {
            // Of repeated keys the last counts.
            operations.retain(|(held, _)| !held.eq_ignore_ascii_case(method));
            operations.push((method, operation));
        }
        if operations.is_empty() {
            let fault = Fault::unreadable("the path has no operation of its own");
            rows.add_json(json, || place.clone(), Err(fault))?;
        }
        for (method, operation) in operations {
            let row = row(&route, method, operation, url, &mut references);
            if references.example_bytes > MAX_EXPANDED_BYTES {
                return Err(ListError::ExpandsTooFar(rows.place(operation.source())));
            }
            rows.add_json(operation, || format!("{place}.{method}"), row)?;
        }
    }
    Ok(Format::OpenApi)
}

fn row<'a>(
    route: &Route<'_, 'a>,
    method: &str,
    operation: Json<'a>,
    url: Option<&Url>,
    references: &mut References<'a>,
) -> Row {
    let operation = operation.object().unwrap_or_default();
    if operation.get("x-payment-info").is_none_or(Json::is_null) {
        return Err(Fault::new(Reason::Free, "it has no x-payment-info"));
    }
    let base = server(&operation, url).unwrap_or_else(|| route.server.clone())?;
    let own = operation.get("parameters").and_then(Json::array).unwrap_or_default();
    let mut parameters = Parameters::default();
    // The operation's own come first, and so override the path's. Headers are never forwarded.
    for &parameter in own.iter().chain(&route.parameters) {
        let mut word = |key| references.get(parameter, key).and_then(short_string);
        let (Some(name), Some(place)) = (word("name"), word("in")) else { continue };
        match (place.as_ref(), example(parameter, references)) {
            ("path", Some(value)) => _ = parameters.path.entry(name).or_insert(value),
            ("query", Some(value)) => parameters.query.push((name, value)),
            _ => {}
        }
    }
    let example = operation.get("requestBody").and_then(|body| {
        let content = references.get(body, "content")?;
        example(references.first_json_media(content)?, references)
    });
    let listing = Listing { method: Some(method), example, parameters, ..Listing::default() };
    listing.at(url_below(&base, route.path)?)
}

/// The example of a parameter or a media type, or else of its schema.
fn example<'a>(holder: Json<'a>, references: &mut References<'a>) -> Option<Json<'a>> {
    let example = own_example(holder, references)
        .or_else(|| own_example(references.get(holder, "schema")?, references))?;
    references.example_bytes += example.source().len();
    Some(example)
}

fn own_example<'a>(holder: Json<'a>, references: &mut References<'a>) -> Option<Json<'a>> {
    references.get(holder, "example").or_else(|| {
        let examples = references.get(holder, "examples")?;
        let first = references.first(examples)?;
        // A schema lists bare values; elsewhere they are named and wrapped.
        let is_bare = examples.source().starts_with('[');
        if is_bare { Some(first) } else { references.get(first, "value") }
    })
}

/// The first of `servers`, with its variables at their defaults.
fn server(holder: &Object<'_>, document: Option<&Url>) -> Option<Result<Url, Fault>> {
    let server = holder.get("servers")?.array()?.first()?.object()?;
    let mut base = server.string("url")?.into_owned();
    let variables = server.object("variables").unwrap_or_default();
    for (name, variable) in variables.iter().take(MAX_VARIABLES) {
        let default = variable.get("default").and_then(short_string);
        if let Some(default) = default.filter(|_| base.len() <= MAX_NAME_BYTES) {
            base = base.replace(&format!("{{{name}}}"), &default);
        }
    }
    if base.contains('{') {
        return Some(Err(Fault::new(Reason::InvalidUrl, "a server variable has no default")));
    }
    Some(url_within(document, &base))
}

fn short_string(json: Json<'_>) -> Option<Cow<'_, str>> {
    (json.source().len() <= MAX_NAME_BYTES).then(|| json.string())?
}
