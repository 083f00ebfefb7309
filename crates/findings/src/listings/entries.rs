//! Finds the part of a document that is about one route.

use tollscope_evidence::json::Json;
use tollscope_evidence::{Url, host_of};

use super::{Kind, Listing, short_text};
use crate::checks::resource::path_fits;
use crate::ledger::is_internal;

pub(super) struct Route<'a> {
    pub url: &'a Url,
    /// `None` unless this method is known to meet the paywall.
    pub method: Option<&'a str>,
    pub tool: Option<&'a str>,
}

impl Route<'_> {
    fn takes(&self, method: Option<&str>) -> bool {
        self.method.zip(method).is_none_or(|(ours, theirs)| ours.eq_ignore_ascii_case(theirs))
    }

    /// Of the entries whose path fits, a literal one before a template.
    fn closest<'j>(&self, entries: impl Iterator<Item = (String, Json<'j>)>) -> Option<Json<'j>> {
        let fitting = entries.filter(|(path, _)| path_fits(path, self.url.path()));
        fitting.min_by_key(|(path, _)| path != self.url.path()).map(|(_, entry)| entry)
    }
}

pub(super) fn find<'j>(listing: &Listing, json: Json<'j>, route: &Route<'_>) -> Option<Json<'j>> {
    match listing.kind {
        Kind::OpenApi if route.tool.is_some() => None,
        Kind::OpenApi => operation(json, route),
        Kind::Manifest | Kind::Catalogue => item(listing, json, route),
    }
}

fn operation<'j>(json: Json<'j>, route: &Route<'_>) -> Option<Json<'j>> {
    let document = json.object()?;
    // The server's host is left out, so that a document written for production fits a test run.
    let base = |holder: Option<Json<'_>>| {
        let server = short_text(holder?.array()?.first()?.get("url")?)?;
        Some(route.url.join("/").ok()?.join(&server).ok()?.path().trim_end_matches('/').to_owned())
    };
    let root = base(document.get("servers")).unwrap_or_default();
    let paths = document.object("paths")?;
    route.closest(paths.iter().filter_map(|(path, item)| {
        let item = item.object()?;
        let is_it =
            |key: &str| key.parse::<tollscope_evidence::Method>().is_ok() && route.takes(Some(key));
        let (_, operation) = item.iter().find(|(key, _)| is_it(key))?;
        let own = base(operation.get("servers")).or_else(|| base(item.get("servers")));
        Some((format!("{}{path}", own.as_ref().unwrap_or(&root)), operation))
    }))
}

fn item<'j>(listing: &Listing, json: Json<'j>, route: &Route<'_>) -> Option<Json<'j>> {
    let document = json.object()?;
    let lists = ["items", "resources", "endpoints"].map(|key| document.get(key)?.array());
    route.closest(lists.into_iter().flatten().flatten().filter_map(|json| {
        let item = json.object()?;
        let written = ["resource", "url", "path"].iter().find_map(|key| item.string(key))?;
        let url = listing.url.as_ref().unwrap_or(route.url).join(&written).ok()?;
        let is_test_run = listing.kind == Kind::Manifest && is_internal(route.url);
        (is_test_run || host_of(&url) == host_of(route.url)).then_some(())?;
        let input =
            json.at("extensions.bazaar.info.input").and_then(Json::object).unwrap_or_default();
        let method = item.string("method").or(input.string("method"));
        let tool = input.string("toolName").or(input.string("tool"));
        (route.takes(method.as_deref()) && tool.as_deref() == route.tool)
            .then(|| (url.path().to_owned(), json))
    }))
}
