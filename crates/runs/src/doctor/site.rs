//! The two instruments that look at the whole origin: discovery and readiness.

use tollscope_evidence::Target;
use tollscope_findings::diagnose_site;

use super::visit::Visit;
use super::{Doctor, Report};
use crate::audit::{Auditor, Site};
use crate::{Discovered, Discoverer, Source};

const TURNED_AWAY: &str = "the host turned a request away, and was asked nothing more";
const LEFT_OUT: &str = "it was left out of this run";

impl Doctor {
    pub(super) async fn examine_site(
        &self,
        visit: &mut Visit<'_>,
        target: &Target,
        source: Source,
        report: &mut Report,
    ) {
        let has_answered =
            report.routes.iter().any(|route| route.observation.grade.status.is_some());
        let closed = match visit.is_barred(target) {
            true => Some(TURNED_AWAY),
            false => (!has_answered).then_some("there was no response"),
        };
        let mut discovery = Err(closed.unwrap_or(LEFT_OUT));
        if closed.is_none() && self.runs_discovery {
            visit.pause().await;
            discovery = self.discover(target, source).await;
        }
        let is_blocked = discovery.as_ref().is_ok_and(|found: &Discovered| {
            found.captures.iter().any(|capture| visit.bars_host(capture))
        });
        let closed = closed.or(is_blocked.then_some(TURNED_AWAY));
        let mut readiness = Err(closed.unwrap_or(LEFT_OUT));
        if closed.is_none() && self.runs_readiness {
            let mut site = Site::new(target.url.clone(), source);
            site.paid = visit.paid.iter().take(1).cloned().collect();
            let mut auditor = Auditor::new(self.client(), self.policy, self.references.clone());
            auditor.host_pause = self.host_pause;
            visit.pause().await;
            readiness = Ok(auditor.audit(&site).await.report);
        }

        let found = discovery.as_ref().map(|found| &found.report).map_err(|reason| *reason);
        let mut diagnosis = diagnose_site(found, readiness.as_ref().map_err(|reason| *reason));
        self.gate.apply(&mut diagnosis);
        report.add(None, diagnosis);
        let captures = discovery.iter().flat_map(|found| &found.captures);
        report.requests += captures.filter(|capture| capture.reply.was_sent()).count();
        report.requests += readiness.as_ref().map_or(0, |audit| audit.requests);
        (report.discovery, report.readiness) =
            (discovery.ok().map(|found| found.report), readiness.ok());
    }

    async fn discover(&self, target: &Target, source: Source) -> Result<Discovered, &'static str> {
        // Another port of this host may be another service altogether.
        let site = tollscope_discovery::Site::of(&target.url)
            .ok()
            .filter(|_| target.url.scheme() == "https");
        let site = site.ok_or("discovery is over HTTPS only")?;
        Ok(Discoverer::new(self.client(), self.policy, self.references.clone())
            .discover(&site, source)
            .await)
    }
}
