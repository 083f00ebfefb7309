//! The paid routes in a document of any known shape, and the `resources` that a resolver reads.

use std::collections::HashSet;

use serde_json::json;
use tollscope_evidence::json::Json;
use tollscope_evidence::{Method, Url, parse_url};

use super::{Members, Notes, Served};
use crate::Site;
use crate::manifest::{CONTAINERS, Resource, url_of_entry};

impl Resource {
    /// A paid route.
    pub fn new(url: Url, method: Option<Method>) -> Self {
        Self { url, method: method.map(|method| method.to_string()) }
    }

    pub(super) fn to_json(&self) -> String {
        let method = self.method.as_ref().map(|method| format!(r#","method":{}"#, json!(method)));
        format!(r#"{{"url":{}{}}}"#, json!(self.url), method.unwrap_or_default())
    }
}

/// The routes of the first container that has any, and its name.
pub(super) fn listed(root: Json<'_>, site: &Site) -> (&'static str, Vec<Resource>) {
    let members = root.object().unwrap_or_default();
    let named = CONTAINERS.into_iter().filter_map(|key| Some((key, members.get(key)?)));
    let whole = root.array().map(|_| ("top-level array", root));
    let mut found = named.chain(whole).map(|(key, container)| (key, routes(container, site)));
    let challenge = || {
        let own = route_of(root, site).filter(|_| members.get("accepts").is_some());
        ("resource", Vec::from_iter(own))
    };
    found.find(|(_, routes)| !routes.is_empty()).unwrap_or_else(challenge)
}

/// An array of entries, or an object with a route in each key or value.
fn routes(container: Json<'_>, site: &Site) -> Vec<Resource> {
    let (entries, members) = (container.array(), container.object().unwrap_or_default());
    let in_array = entries.into_iter().flatten().filter_map(|entry| route_of(entry, site));
    let in_object = members.iter().filter_map(|(key, entry)| {
        route_of(entry, site).or_else(|| route(key, entry.get("method"), site))
    });
    let mut seen = HashSet::new();
    in_array.chain(in_object).filter(|r| seen.insert((r.url.clone(), r.method.clone()))).collect()
}

fn route_of(entry: Json<'_>, site: &Site) -> Option<Resource> {
    let other = || ["endpoint", "path", "route"].iter().find_map(|key| entry.get(key)?.string());
    route(&url_of_entry(entry).or_else(other)?, entry.get("method"), site)
}

/// Reads `URL`, `/path` or either after a method.
fn route(written: &str, method: Option<Json<'_>>, site: &Site) -> Option<Resource> {
    let (before, written) = written.trim().split_once(' ').unwrap_or(("", written.trim()));
    let stated = method.and_then(|method| method.string()?.parse().ok());
    let method = if before.is_empty() { stated } else { Some(before.parse().ok()?) };
    let url = match written.trim() {
        path if path.starts_with('/') && !path.starts_with("//") => site.url(path),
        url => parse_url(url).ok()?,
    };
    (url.scheme() == "https" && site.host.contains(&url)).then(|| Resource::new(url, method))
}

/// Gives the manifest `resources` that a resolver can read, and says whether it has any.
pub(super) fn repair(served: &Served, members: &mut Members, notes: &mut Notes) -> bool {
    let site = &served.site;
    let stated = served.root().and_then(|root| root.get("resources")?.array()).unwrap_or_default();
    let routes: Vec<_> = stated.iter().map(|entry| route_of(*entry, site)).collect();
    if routes.iter().any(Option::is_some) {
        let mut rewritten = 0;
        let entry = |(entry, route): (&Json<'_>, Option<Resource>)| {
            let is_readable = url_of_entry(*entry).is_some_and(|url| parse_url(&url).is_ok());
            let Some(route) = route.filter(|_| !is_readable) else {
                return entry.source().to_owned();
            };
            rewritten += 1;
            let Some(mut members) = entry.object().as_ref().map(Members::of) else {
                return route.to_json();
            };
            members.put_first("url", json!(route.url).to_string());
            route.method.iter().for_each(|method| members.put("method", json!(method).to_string()));
            members.to_compact()
        };
        members.put("resources", array(stated.iter().zip(routes).map(entry)));
        if rewritten > 0 {
            notes.infer("resources", format!("{rewritten} rewritten with a plain HTTPS URL"));
        }
        return true;
    }
    let found = served.resources();
    if !found.is_empty() {
        let in_document =
            served.root().map(|root| listed(root, site)).filter(|(_, r)| !r.is_empty());
        let elsewhere = served.routes.as_ref().map(|(source, _)| source.clone());
        let basis = in_document.map(|(key, _)| format!("the document's {key}")).or(elsewhere);
        notes.infer("resources", basis.unwrap_or_default());
        let kept = stated.iter().map(|entry| entry.source().to_owned());
        members.put("resources", array(kept.chain(found.iter().map(Resource::to_json))));
    }
    !found.is_empty() || !stated.is_empty()
}

pub(super) fn array(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}
