//! The loop around the collector: read the lists, tick, report, wait.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use tollscope::Target;
use tollscope_collector::{Collector, Notice};
use tollscope_fleet::Fleet;
use tollscope_index::Index;
use tollscope_index::view::TickSummary;
use tollscope_report::tick;
use tollscope_runs::{ListSource, load_lists};

use super::log::Log;
use super::notify::Notifier;
use crate::output::Output;
use crate::pace::{NO_OPT_OUT, read_opt_out};
use crate::stop::Stop;

pub const NO_TARGET: &str = "the lists have no target; `tollscope targets` shows why";

pub struct Service {
    pub collector: Collector,
    /// The workers that probe, if this machine does not.
    pub fleet: Option<Fleet>,
    pub sources: Vec<ListSource>,
    pub opt_out: Option<PathBuf>,
    pub log: Log,
    pub notifier: Notifier,
}

impl Service {
    /// What is wrong at the start is an error. What goes wrong later is logged, and the next tick
    /// is tried all the same.
    pub async fn run(mut self, out: &mut Output) -> Result<()> {
        let stop = Stop::on_signal()?;
        self.notifier.start(&self.log)?;
        let mut due = Instant::now();
        self.tick(true, &stop, out).await?;
        while let Some(every) = self.collector.limits.every {
            due = Instant::now().max(due + every);
            tokio::select! {
                biased;
                () = stop.clone().asked() => break,
                () = sleep_until(due) => {}
                () = self.notifier.keep_retrying(self.collector.client(), &self.log) => {}
            }
            if let Err(error) = self.tick(false, &stop, out).await {
                self.log.error("tick-failed", &format!("{error:#}"));
            }
        }
        Ok(())
    }

    async fn tick(&mut self, is_first: bool, stop: &Stop, out: &mut Output) -> Result<()> {
        match read_opt_out(self.opt_out.as_deref()) {
            // A failed export leaves such a file.
            Ok(list) if list.is_empty() && !self.collector.limits.opt_out.is_empty() => {
                self.log.warn("opt-out-kept", &format!("{NO_OPT_OUT}; keeping the last good list"))
            }
            Ok(list) if list.is_empty() && is_first && self.opt_out.is_some() => {
                self.log.warn("opt-out-empty", NO_OPT_OUT)
            }
            Ok(list) => self.collector.limits.opt_out = list,
            Err(error) if is_first => return Err(error),
            Err(error) => {
                self.log.warn("opt-out-kept", &format!("{error:#}; keeping the last good list"))
            }
        }
        let notify = |notice: Notice<'_>| self.log.notice(notice);
        self.collector.recover(&notify)?;
        let targets = tokio::select! {
            targets = self.targets(is_first) => targets?,
            () = stop.clone().asked() => return Ok(()),
        };
        let (collector, sources, asked) = (&self.collector, &self.sources, stop.clone().asked());
        let sealed = match &self.fleet {
            Some(fleet) => fleet.tick(collector, targets, sources, asked, &notify).await,
            None => collector.tick(targets, sources, asked, &notify).await.map(|entry| vec![entry]),
        };
        self.log.clear_progress();
        let entries = sealed.context(
            "no tick was sealed; if one had begun, the next run will seal what reached the disk",
        )?;
        if let Err(error) = Index::update(self.collector.archive()) {
            self.log.warn(
                "index-behind",
                &format!("the index was not updated, and will catch up: {error}"),
            );
        }
        for entry in &entries {
            let figures = TickSummary::of(entry, entry.tick().context("the entry is not a tick")?);
            let summary = tick::Summary::of(&figures);
            self.log.for_machines("tick-sealed", json!(summary));
            if out.is_json { out.json(&summary) } else { out.block(&summary.sheet(out.width)) }?;
            self.log.metrics.sealed(entry);
        }
        self.notifier.sealed(self.collector.client(), stop, &self.log).await;
        Ok(())
    }

    async fn targets(&self, is_first: bool) -> Result<Vec<Target>> {
        let allow_private = self.collector.limits.policy.allow_private;
        let (mut wanted, mut problems) = (Vec::new(), Vec::new());
        for source in &self.sources {
            match self.collector.refusal(source)? {
                Some(skip) => problems.push(format!("{source}: its host is {}", skip.detail)),
                None => wanted.push(source.clone()),
            }
        }
        let mut loaded = load_lists(&wanted, self.collector.client(), allow_private).await;
        loaded.accounts.iter().for_each(|account| self.log.list(account));
        // A bad file at the start is the user's mistake, to be fixed and not worked round.
        if let Some(failure) =
            loaded.failures.iter().find(|failure| is_first && !failure.source_is_remote)
        {
            bail!("{failure}");
        }
        let is_partial = loaded.accounts.iter().any(|account| account.partial.is_some());
        problems.extend(loaded.failures.iter().map(ToString::to_string));
        if is_partial || !problems.is_empty() {
            let fell_back = self.collector.fall_back(&mut loaded.targets, &self.sources)?;
            if let Some(problem) = problems.first().filter(|_| !fell_back) {
                bail!("{problem}");
            }
            problems.iter().for_each(|problem| self.log.warn("list-failed", problem));
            if fell_back {
                self.log.warn(
                    "list-kept",
                    "keeping the last tick's targets too, until every list loads in full",
                );
            }
        }
        ensure!(!loaded.targets.is_empty(), NO_TARGET);
        Ok(loaded.targets)
    }
}
