//! An origin's own documents, and the routes that they list.

use std::collections::HashSet;

use tollscope_discovery::MANIFEST_PATH;
use tollscope_evidence::{Probe, Step, Target, Url, VantageCheck, host_of};
use tollscope_findings::is_internal;
use tollscope_findings::listings::{Content, Kind, Listing};
use tollscope_health::{Outcome, grade};
use tollscope_session::{MAX_REDIRECTS, follow, get};

use super::route::Role;
use super::visit::Visit;
use super::{Report, SkippedRoute};
use crate::{Checked, preview};

const OPENAPI_PATH: &str = "/openapi.json";

impl Visit<'_> {
    async fn get(&mut self, origin: &Url, path: &str) -> Probe {
        let request = get(origin.join(path).expect("the path is absolute"), "application/json");
        follow(&mut self.fetcher, Step::List, request, |last| last.hop < MAX_REDIRECTS).await
    }

    fn outcome(&self, probe: &Probe) -> Outcome {
        grade(&probe.last().reply, &VantageCheck::NotNeeded, self.doctor.policy.rubric).outcome
    }

    fn listing(&self, kind: Kind, name: &str, probe: &Probe) -> Listing {
        let last = probe.last();
        let content = match last.reply.response() {
            _ if self.outcome(probe) == Outcome::BlockedOrChallenged => Content::Unread,
            Some(response) if response.status() == 200 && response.body_is_whole() => {
                Content::Text(response.json_text().into_owned())
            }
            // A document that a stranger is refused is none for a directory.
            Some(response) if matches!(response.status(), 401..=405 | 410) => Content::Absent,
            _ => Content::Unread,
        };
        Listing::new(kind, name.to_owned(), Some(last.request.url.clone()), content)
    }

    async fn listings_after(&mut self, origin: &Url, openapi: &Probe) -> Vec<Listing> {
        let manifest = self.get(origin, MANIFEST_PATH).await;
        let own = [
            self.listing(Kind::OpenApi, OPENAPI_PATH, openapi),
            self.listing(Kind::Manifest, MANIFEST_PATH, &manifest),
        ];
        own.into_iter().chain(self.doctor.catalogues.iter().cloned()).collect()
    }

    pub(super) async fn examine_one(&mut self, target: &Target, report: &mut Report) {
        let mut probe = self.probe(target).await;
        while self.should_retry(&probe).await {
            probe = self.probe(target).await;
        }
        let checked = Checked::judge(target, probe, self.fetcher.session).await;
        let listings = if checked.graded().reply.response().is_some() {
            let openapi = self.get(&target.url, OPENAPI_PATH).await;
            self.listings_after(&target.url, &openapi).await
        } else {
            Vec::new()
        };
        self.examine_route(checked, &listings, Role::Given, report).await;
    }

    pub(super) async fn examine_origin(&mut self, origin: &Target, report: &mut Report) {
        let mut openapi = self.get(&origin.url, OPENAPI_PATH).await;
        while self.should_retry(&openapi).await {
            openapi = self.get(&origin.url, OPENAPI_PATH).await;
        }
        if self.is_blocked(origin) || !openapi.captures()[0].reply.was_sent() {
            // No route can be found, so this request is all the evidence there is.
            let document = Target::new(openapi.captures()[0].request.url.clone());
            let checked = Checked::judge(&document, openapi, self.fetcher.session).await;
            return self.examine_route(checked, &[], Role::Given, report).await;
        }
        let listings = self.listings_after(&origin.url, &openapi).await;
        let routes = self.choose(listed_routes(&listings, &origin.url), &origin.url, report);
        for route in &routes {
            let checked = self.check(route).await;
            self.examine_route(checked, &listings, Role::Listed, report).await;
        }
        if routes.is_empty() {
            let checked = self.check(origin).await;
            let is_unread = listings.iter().any(Listing::is_unread);
            let may_have_routes = is_unread || report.skipped_route_count > 0;
            let role = if may_have_routes { Role::StandIn } else { Role::Given };
            self.examine_route(checked, &listings, role, report).await;
        }
    }

    /// The routes to probe. Each of the others goes into the report with its reason.
    fn choose(&self, listed: Vec<Target>, origin: &Url, report: &mut Report) -> Vec<Target> {
        let mut chosen = Vec::new();
        for route in listed {
            let below = host_of(&route.url).strip_suffix(host_of(origin));
            let reason = match preview(&route, self.doctor.policy).not_probed {
                _ if !below.is_some_and(|labels| labels.is_empty() || labels.ends_with('.')) => {
                    "it is on another domain".to_owned()
                }
                Some(skip) => format!("{}: {}", skip.reason, skip.detail),
                None if chosen.len() >= self.doctor.max_routes => {
                    format!("it is past the limit of {} routes", self.doctor.max_routes)
                }
                None => {
                    chosen.push(route);
                    continue;
                }
            };
            report.skip_route(SkippedRoute { url: route.url, method: route.method, reason });
        }
        chosen
    }
}

/// The routes of the origin's own documents, each once.
fn listed_routes(listings: &[Listing], origin: &Url) -> Vec<Target> {
    let own = listings.iter().filter(|listing| listing.kind != Kind::Catalogue);
    let mut routes: Vec<Target> = own.flat_map(Listing::routes).cloned().collect();
    if is_internal(origin) {
        // A document written for production, served by a test run.
        for route in routes.iter_mut().filter(|route| route.url.origin() != origin.origin()) {
            let listed = std::mem::replace(&mut route.url, origin.clone());
            route.url.set_path(listed.path());
            route.url.set_query(listed.query());
        }
    }
    let (mut seen, mut paths) = (HashSet::new(), HashSet::new());
    routes.retain(|route| {
        let path = (route.url.origin(), route.listed().path().to_owned(), route.mcp_tool.clone());
        // A manifest's bare URL adds nothing to an operation at the same path.
        let is_new_path = paths.insert(path.clone());
        seen.insert((path, route.method)) && (is_new_path || route.method.is_some())
    });
    routes
}
