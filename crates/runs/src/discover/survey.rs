//! Looks for what a host already serves, to make a suggestion from.

use std::collections::HashSet;

use tollscope_discovery::manifest::Resource;
use tollscope_discovery::resolution::{Attempt, Problem};
use tollscope_discovery::suggest::Served;
use tollscope_discovery::txt::{Record, Verdict};
use tollscope_discovery::{MANIFEST_PATH, Read, Shape, Site};
use tollscope_evidence::{Capture, Step, Target, VantageCheck, parse_url};
use tollscope_health::judge;
use tollscope_lists::TargetSet;
use tollscope_session::Fetch;

use super::{Discovered, Visit, reads};
use crate::probe::{self, Guess};

/// Where one host in twelve that has a manifest keeps it.
const OTHER_MANIFEST_PATH: &str = "/.well-known/x402.json";
const OPENAPI_PATH: &str = "/openapi.json";

/// How many routes are tried for a 402 challenge.
const MAX_PROBES: usize = 3;

impl Visit<'_> {
    pub(super) async fn survey(&mut self, site: &Site, found: &Discovered) -> Option<Served> {
        let own = found.report.names.first()?;
        self.captures.clone_from(&found.captures);
        let followed = own.url.clone().filter(|_| own.manifest.is_some());
        let mut served = Served::new(site.clone(), followed.unwrap_or(site.url(MANIFEST_PATH)));
        let records = own.txt.iter().flat_map(|txt| &txt.records);
        let ours = records.clone().filter(|record| record.verdict != Verdict::Foreign);
        let is_known =
            own.txt.as_ref().is_none_or(|txt| txt.cause.is_none() || !txt.records.is_empty());
        served.published = is_known.then(|| ours.map(|found| found.record.clone()).collect());
        served.record =
            records.filter_map(|r| Record::parse(r.corrected.as_ref().unwrap_or(&r.record))).next();
        self.find_document(&mut served, own).await?;
        if let Some(url) = served.supported_url() {
            let answer = self.fetch(Step::Discovery, reads::request(url)).await.reply;
            served.supported = answer.response().map(|response| response.json_text().into_owned());
        }
        let mut targets: Vec<Target> = served.resources().into_iter().map(target_of).collect();
        if targets.is_empty() {
            targets = self.openapi_routes(site).await;
            let route = |target: &Target| Resource::new(target.listed().clone(), target.method);
            let source = format!("the paid operations of {}", site.url(OPENAPI_PATH));
            // A manifest lists URLs, and a template is none.
            let whole = targets
                .iter()
                .filter(|target| target.listed_url.is_none() && target.placeholder().is_none());
            served.routes = Some((source, whole.map(route).collect()));
        }
        let policy = self.fetcher.session.policy;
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

    /// `None` if a place where a resolver looks, or where a record points, could not be read.
    async fn find_document(&mut self, served: &mut Served, own: &Attempt) -> Option<()> {
        let site = served.site.clone();
        let meant = served.record.as_ref().and_then(|record| record.pointer_within(&site.host));
        let meant = meant.and_then(|url| parse_url(url.as_str()).ok());
        let usual = [MANIFEST_PATH, OTHER_MANIFEST_PATH].map(|path| site.url(path));
        let mut asked = HashSet::new();
        for url in own.url.iter().cloned().chain(meant.clone()).chain(usual) {
            if !asked.insert(url.clone()) {
                continue;
            }
            let is_resolvers = own.url.as_ref() == Some(&url);
            let capture = match self.already_read(own).filter(|_| is_resolvers) {
                Some(capture) => capture,
                None => reads::get(self, Step::Survey, url.clone(), &site.host).await,
            };
            let (Read { shape, status, .. }, response) =
                (Read::of(&capture), capture.reply.response());
            // A 403 or a redirect that we may not follow is `absent` to a census, and may hide one.
            let is_unread = shape == Shape::Unreachable
                || (shape == Shape::Absent && !matches!(status, 404 | 410));
            if is_unread
                && (is_resolvers || meant.as_ref() == Some(&url) || url.path() == MANIFEST_PATH)
            {
                return None;
            }
            served.document =
                response.filter(|_| shape.is_served()).map(|r| (url, r.json_text().into()));
            // What a catch-all says to any path is no basis, unless it shows itself a manifest.
            let is_noise = own.ctrl.as_ref().is_some_and(Read::is_success)
                && shape == Shape::CoreInvalid
                && served.resources().is_empty();
            served.document.take_if(|_| is_noise);
            if served.document.is_some() {
                break;
            }
        }
        Some(())
    }

    /// The resolver's own capture of the manifest, unless it stopped at its cap.
    fn already_read(&self, own: &Attempt) -> Option<Capture> {
        let held = self.captures.iter().find(|c| Some(&c.request.url) == own.final_url.as_ref());
        held.filter(|_| own.problem != Some(Problem::TooLarge)).cloned()
    }

    async fn openapi_routes(&mut self, site: &Site) -> Vec<Target> {
        let capture = reads::get(self, Step::Survey, site.url(OPENAPI_PATH), &site.host).await;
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
