//! The two instruments that look at the whole origin: discovery and readiness.

use tollscope_discovery::resolution;
use tollscope_evidence::Target;
use tollscope_findings::diagnose_site;
use tollscope_session::Source;

use super::Report;
use super::visit::Visit;
use crate::audit::{Instructions, Site};
use crate::discover::discover;

impl Visit<'_> {
    pub(super) async fn examine_site(&self, target: &Target, source: Source, report: &mut Report) {
        let has_answered =
            report.routes.iter().any(|route| route.observation.grade.status.is_some());
        let may_run = |is_wanted: bool| {
            if self.is_blocked(target) {
                Err("the host turned a request away, and was asked nothing more")
            } else if self.fetcher.session.opted_out(&target.url).is_some() {
                Err("it is on the opt-out list")
            } else if !has_answered {
                Err("there was no response")
            } else if !is_wanted {
                Err("it was left out of this run")
            } else {
                Ok(())
            }
        };
        let discovery = match may_run(self.doctor.runs_discovery) {
            Ok(()) => self.discover(target).await,
            Err(reason) => Err(reason),
        };
        let readiness = match may_run(self.doctor.runs_readiness) {
            Ok(()) => {
                let mut site = Site::new(target.url.clone(), source);
                site.paid = self.paid.iter().take(1).cloned().collect();
                Ok(Instructions::anonymous().audit(self.fetcher.session, &site).await.report)
            }
            Err(reason) => Err(reason),
        };

        let mut diagnosis = diagnose_site(
            discovery.as_ref().map_err(|reason| *reason),
            readiness.as_ref().map_err(|reason| *reason),
        );
        self.doctor.gate.apply(&mut diagnosis);
        report.add(None, diagnosis);
        (report.discovery, report.readiness) = (discovery.ok(), readiness.ok());
    }

    async fn discover(&self, target: &Target) -> Result<resolution::Report, &'static str> {
        // Another port of this host may be another service altogether.
        let site = tollscope_discovery::Site::of(&target.url)
            .ok()
            .filter(|_| target.url.scheme() == "https");
        let site = site.ok_or("discovery is over HTTPS only")?;
        Ok(discover(self.fetcher.session, &site).await.report)
    }
}
