//! The sample's archive: a few real ticks while its sellers change, a census and an audit.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use tollscope::{Source, Target};
use tollscope_archive::Archive;
use tollscope_census::Census;
use tollscope_collector::{Collector, Limits};
use tollscope_net::{Client, Options};
use tollscope_readiness::Report;
use tollscope_report::census_files::Publication;
use tollscope_report::stderr;
use tollscope_runs::audit::{Auditor, Site};
use tollscope_session::References;

use super::population::Population;
use super::{sellers, shop};

const FIRST_TICKS: usize = 12;
const PERIOD: Duration = Duration::from_secs(60);

/// Beside those that the demo checks, so that a host has several.
const MORE_ROUTES: [(&str, &str); 7] = [
    ("weather", "/tides"),
    ("weather", "/winds"),
    ("images", "/upscale"),
    ("images", "/caption"),
    ("images", "/crop"),
    ("maps", "/geocode"),
    (shop::NAME, "/chart"),
];

pub struct Observatory<'p> {
    population: &'p Population,
    collector: Collector,
    targets: Vec<Target>,
}

impl<'p> Observatory<'p> {
    /// Also gives the shop's audit.
    pub async fn fill(
        folder: &Path,
        population: &'p Population,
        options: Options,
        draw: &Census,
    ) -> Result<(Self, Report)> {
        let mut limits = Limits::default();
        (limits.host_pause, limits.domain_interval) = (Duration::ZERO, Duration::ZERO);
        (limits.policy.allow_private, limits.references) =
            (true, References::Given(vec![population.reference()]));
        let auditor =
            Auditor::new(Client::new(options.clone()), limits.policy, limits.references.clone());
        let collector =
            Collector::new(Archive::create(folder, None)?, Client::new(options), "local", limits)?;
        let more = MORE_ROUTES.map(|(seller, path)| Target::new(population.url(seller, path)));
        let observatory =
            Self { population, collector, targets: [&population.targets[..], &more].concat() };
        for _ in 0..FIRST_TICKS {
            observatory.tick().await?;
        }

        let archive = observatory.collector.archive();
        Publication::new(draw, None, "")?.file_in(archive)?;
        let audited =
            auditor.audit(&Site::new(population.url(shop::NAME, "/"), Source::Typed)).await;
        archive.file_audit(&audited.dossier, &auditor.rubric, &audited.report)?;
        Ok((observatory, audited.report))
    }

    async fn tick(&self) -> Result<()> {
        self.collector.tick(self.targets.clone(), &[], std::future::pending(), &|_| {}).await?;
        self.population.move_on(sellers::ROUNDS);
        Ok(())
    }

    /// Never returns.
    pub async fn keep_ticking<T>(&self) -> T {
        loop {
            tokio::time::sleep(PERIOD).await;
            self.tick().await.unwrap_or_else(|error| stderr::report_error(&error));
        }
    }
}
