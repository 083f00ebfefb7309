//! Looks for what a host already serves, to make a suggestion from.

use tollscope_discovery::manifest::Resource;
use tollscope_discovery::resolution::Attempt;
use tollscope_discovery::suggest::Served;
use tollscope_discovery::{MANIFEST_PATH, Read, Shape, Site};
use tollscope_evidence::{Step, Target, Url, VantageCheck, parse_url};
use tollscope_health::judge;
use tollscope_lists::TargetSet;

use super::{Discovered, Visit, reads};
use crate::probe::{self, Fetch, Guess};

/// Where one host in twelve that has a manifest keeps it.
const OTHER_MANIFEST_PATH: &str = "/.well-known/x402.json";
const OPENAPI_PATH: &str = "/openapi.json";

/// How many routes are tried for a 402 challenge.
const MAX_PROBES: usize = 3;

impl Visit<'_> {
    pub(super) async fn survey(&mut self, site: &Site, found: &Discovered) -> Option<Served> {
        let own = found.report.names.first()?;
        self.captures = found.captures.clone();
        let followed = own.url.clone().filter(|_| own.manifest.is_some());
        let mut served = Served::new(site.clone(), followed.unwrap_or(site.url(MANIFEST_PATH)));
        served.document = self.find_document(site, own).await?;
        if let Some(url) = served.supported_url() {
            let answer = self.fetch(Step::Discovery, reads::request(url)).await.reply;
            served.supported = answer.response().map(|response| response.text().into_owned());
        }
        let mut targets: Vec<Target> = served.resources().into_iter().map(target_of).collect();
        if targets.is_empty() {
            targets = self.openapi_routes(site).await;
            let route = |target: &Target| Resource::new(target.listed().clone(), target.method);
            let source = format!("the paid operations of {}", site.url(OPENAPI_PATH));
            served.routes = Some((source, targets.iter().map(route).collect()));
        }
        let policy = self.policy;
        targets.retain(|target| probe::refusal(target, policy).is_none());
        for target in targets.iter().take(MAX_PROBES) {
            let probe = probe::run(self, target, policy, Guess::GetThenKnock).await;
            let quotes =
                judge(target, &probe, &VantageCheck::NotNeeded, policy.rubric).grade.quotes;
            if quotes.iter().any(|quote| quote.x402_version.is_some()) {
                served.challenge = Some((target.url.clone(), quotes));
                break;
            }
        }
        Some(served)
    }

    /// The outer `None` means that a place where it may be could not be read.
    async fn find_document(&mut self, site: &Site, own: &Attempt) -> Option<Option<(Url, String)>> {
        let records = own.txt.iter().flat_map(|txt| &txt.records);
        let meant = records.filter_map(|record| parse_url(record.manifest_url.as_ref()?).ok());
        let meant = meant.filter(|url| url.scheme() == "https" && site.host.contains(url)).take(1);
        let usual = [MANIFEST_PATH, OTHER_MANIFEST_PATH].map(|path| site.url(path));
        let catch_all = own.ctrl.as_ref().filter(|ctrl| ctrl.fires()).map(|ctrl| &ctrl.sha256);
        let mut places: Vec<Url> = own.url.iter().cloned().chain(meant).chain(usual).collect();
        places.dedup();
        for url in places {
            let is_known = own.url.as_ref() == Some(&url);
            let held = self
                .captures
                .iter()
                .find(|c| is_known && Some(&c.request.url) == own.final_url.as_ref());
            let capture = match held {
                Some(capture) => capture.clone(),
                None => reads::get(self, Step::Discovery, url.clone(), &site.host).await,
            };
            let read = Read::of(&capture);
            if read.shape.is_served() && catch_all != Some(&read.sha256) {
                return Some(Some((url, capture.reply.response()?.text().into_owned())));
            }
            if read.shape == Shape::Unreachable && url.path() == MANIFEST_PATH {
                return None;
            }
        }
        Some(None)
    }

    async fn openapi_routes(&mut self, site: &Site) -> Vec<Target> {
        let capture = reads::get(self, Step::Discovery, site.url(OPENAPI_PATH), &site.host).await;
        let response = capture.reply.response().filter(|r| r.status() == 200 && r.body_is_whole());
        let mut set = TargetSet::default();
        let account =
            response.and_then(|r| set.read("", r.body(), Some(&capture.request.url)).ok());
        let mut targets = set.into_vec();
        let is_openapi = account.is_some_and(|a| a.format == tollscope_lists::Format::OpenApi);
        targets.retain(|t| is_openapi && t.url.scheme() == "https" && site.host.contains(&t.url));
        targets
    }
}

fn target_of(resource: Resource) -> Target {
    let mut target = Target::new(resource.url);
    target.method = resource.method.and_then(|method| method.parse().ok());
    target
}
