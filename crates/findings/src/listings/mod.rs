//! The documents that list a route: which routes and examples they give, and whether their terms
//! are the live ones.

mod entries;
mod terms;

use std::sync::OnceLock;

use tollscope_evidence::json::{Json, JsonBuf};
use tollscope_evidence::{Response, Target, Url};
use tollscope_lists::TargetSet;

use self::entries::Route;
use self::terms::Entry;
use crate::Case;
use crate::challenges::Challenges;
use crate::checks::resource::path_fits;
use crate::document::Document;
use crate::finding::{Finding, NEEDS_DOCUMENTS, Notes};
use crate::table::listing::{LISTING_DRIFT, OPENAPI_MISSING};

#[derive(Debug, Clone)]
pub struct Listing {
    pub kind: Kind,
    /// What to call it, such as `/openapi.json`.
    pub name: String,
    pub url: Option<Url>,
    content: Content,
    /// Its text, if that is a JSON object.
    json: Option<JsonBuf>,
    routes: OnceLock<Vec<Target>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The origin's `/openapi.json`.
    OpenApi,
    /// The origin's `/.well-known/x402`.
    Manifest,
    /// A page of a facilitator's catalogue.
    Catalogue,
}

/// What came of asking for a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Text(String),
    /// The server said that there is none.
    Absent,
    /// We could not tell whether there is one.
    Unread,
}

impl Listing {
    /// Parses a document once, for all the routes that are compared with it.
    pub fn new(kind: Kind, name: String, url: Option<Url>, content: Content) -> Self {
        let json = match &content {
            Content::Text(text) => Json::parse(text).ok(),
            _ => None,
        };
        let json = json.filter(|json| json.source().starts_with('{')).map(JsonBuf::from);
        Self { kind, name, url, content, json, routes: OnceLock::new() }
    }

    pub fn is_unread(&self) -> bool {
        self.content == Content::Unread
    }

    /// The paid routes that it lists, with their examples.
    pub fn routes(&self) -> &[Target] {
        let read = |json: Json<'_>| targets(json.source(), self.url.as_ref());
        self.routes.get_or_init(|| self.json().map(read).unwrap_or_default())
    }

    /// The request that it gives for this route, on the route's own origin.
    pub fn example_for(&self, route: &Target) -> Option<Target> {
        let is_it = |listed: &Target| {
            let method_fits = route.method.is_none() || listed.method == route.method;
            let is_here = self.kind == Kind::OpenApi || listed.url.origin() == route.url.origin();
            method_fits
                && is_here
                && listed.mcp_tool == route.mcp_tool
                && path_fits(listed.listed().path(), route.url.path())
        };
        let mut example = self.routes().iter().find(|listed| is_it(listed))?.clone();
        let mut url = route.url.clone();
        url.set_query(example.url.query());
        if example.placeholder().is_none() {
            url.set_path(example.url.path());
        }
        let has_values = example.listed_url.is_some();
        (example.url, example.listed_url) = (url, has_values.then(|| Box::new(route.url.clone())));
        Some(example)
    }

    fn json(&self) -> Option<Json<'_>> {
        self.json.as_ref().map(JsonBuf::json)
    }
}

fn targets(text: &str, url: Option<&Url>) -> Vec<Target> {
    let mut set = TargetSet::default();
    set.read("", text.as_bytes(), url).map_or_else(|_| Vec::new(), |_| set.into_vec())
}

/// Whether a target has values that its seller chose, and not only a method and a path.
pub fn has_example(target: &Target) -> bool {
    target.example.is_some() || target.listed_url.is_some()
}

/// The example in a challenge's own bazaar extension, as a catalogue would read it.
pub fn example_in(response: &Response, url: &Url) -> Option<Target> {
    let found = Challenges::read(response);
    let challenge = found.x402.first()?.document.members();
    let extensions = challenge.get("extensions")?;
    let kind = extensions.at("bazaar.info.input.type")?;
    let item = format!(
        r#"{{"items":[{{"resource":{},"type":{},"x402Version":2,"accepts":{},"extensions":{}}}]}}"#,
        serde_json::Value::from(&url[..url::Position::AfterPath]),
        kind.source(),
        challenge.get("accepts")?.source(),
        extensions.source(),
    );
    targets(&item, None).pop().filter(|example| example.url.origin() == url.origin())
}

pub(crate) fn check(case: &Case<'_>, found: &Challenges, notes: &mut Notes) {
    let live = &found.quotes;
    let is_tool = case.observation.mcp_tool.is_some() || found.rpc.is_some();
    let Some((further, url)) = case.further.as_ref().zip(case.observation.url.as_ref()) else {
        let ids: &[_] = if is_tool { &[LISTING_DRIFT] } else { &[LISTING_DRIFT, OPENAPI_MISSING] };
        return notes.skip_all(ids, NEEDS_DOCUMENTS);
    };
    let route = Route {
        url,
        method: case.observation.method.as_deref().filter(|_| !live.is_empty()),
        tool: case.observation.mcp_tool.as_deref(),
    };
    let mut has_compared = false;
    for listing in further.listings {
        let entry = listing.json().and_then(|json| entries::find(listing, json, &route));
        if listing.kind == Kind::OpenApi && !is_tool && entry.is_none() {
            no_openapi(listing, &route, notes);
        }
        if let Some(entry) = entry.filter(|_| !live.is_empty()) {
            let name = &listing.name;
            let document = Document::new(format!("{name}, this route's entry"), entry);
            has_compared |= Entry { document, name, live, tokens: case.tokens }.compare(notes);
        }
    }
    if !has_compared {
        notes.skip(LISTING_DRIFT, "no document that was read gives terms that can be compared");
    }
}

fn no_openapi(listing: &Listing, route: &Route<'_>, notes: &mut Notes) {
    let name = &listing.name;
    let message = match (&listing.content, listing.json().and_then(|json| json.get("paths"))) {
        (Content::Unread, _) => {
            return notes.skip(OPENAPI_MISSING, "/openapi.json could not be read");
        }
        (Content::Absent, _) => format!("There is no {name}."),
        (Content::Text(text), None) if text.contains(['\0', char::REPLACEMENT_CHARACTER]) => {
            format!("{name} is not UTF-8, the only encoding that a JSON client reads.")
        }
        (Content::Text(_), None) => format!("{name} is not an OpenAPI document in JSON."),
        (Content::Text(_), Some(_)) => {
            let method = route.method.map_or(String::new(), |method| format!("{method} "));
            format!("{name} does not name {method}{}.", route.url.path())
        }
    };
    notes.raise(Finding::new(OPENAPI_MISSING, message));
}

/// A listed value that is held against every live offer, or put before every path. A longer one
/// than any real term would multiply the cost, and is taken as not stated.
fn short_text(value: Json<'_>) -> Option<String> {
    const MAX_BYTES: usize = 1024;
    (value.source().len() <= MAX_BYTES).then(|| value.text())?
}
