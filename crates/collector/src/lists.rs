//! The targets of the next tick, and what stands in for a list that does not load.

use std::collections::HashSet;

use tollscope_archive::{Entry, Error};
use tollscope_evidence::{Target, host_of};
use tollscope_net::now;
use tollscope_runs::{Entries, ListSource, load_lists};
use tollscope_session::Session;

use crate::{Collector, Notice, sources_digest};

/// Why there is nothing to probe.
#[derive(Debug, thiserror::Error)]
pub enum ListsError {
    #[error("{0}")]
    NotLoaded(String),
    #[error("the lists have no target; `tollscope targets` shows why")]
    NoTarget,
    #[error(transparent)]
    Archive(#[from] Error),
}

impl Collector {
    /// Loads the lists. While one fails or is partial, the last tick's targets are kept too. In the
    /// first tick of a run a bad file is the user's mistake, to be fixed and not worked round.
    pub async fn targets(
        &self,
        sources: &[ListSource],
        is_first: bool,
        notify: &dyn Fn(Notice<'_>),
    ) -> Result<Vec<Target>, ListsError> {
        let (mut wanted, mut problems) = (Vec::new(), Vec::new());
        let limits = &self.limits;
        let session =
            Session::new(&self.client, limits.policy, &limits.references, &limits.opt_out);
        for source in sources {
            let refusal = match source.url() {
                Some(url) => session.opted_out(&url).or(self
                    .memory(&self.vantage, now(), &|_| {})?
                    .host_backoff(host_of(&url), now())),
                None => None,
            };
            match refusal {
                Some(skip) => problems.push(format!("{source}: its host is {}", skip.detail)),
                None => wanted.push(source.clone()),
            }
        }
        let mut loaded = load_lists(&wanted, Entries::Urls, session).await;
        loaded.accounts.iter().for_each(|account| notify(Notice::ListLoaded(account)));
        let bad_file = loaded.failures.iter().find(|failure| !failure.source_is_remote);
        if let Some(failure) = bad_file.filter(|_| is_first) {
            return Err(ListsError::NotLoaded(failure.to_string()));
        }
        problems.extend(loaded.failures.iter().map(ToString::to_string));
        if !problems.is_empty() || loaded.accounts.iter().any(|list| list.partial.is_some()) {
            if self.add_last_targets(&mut loaded.targets, sources)? {
                problems.iter().for_each(|problem| notify(Notice::ListFailed(problem)));
                notify(Notice::ListKept);
            } else if let Some(problem) = problems.into_iter().next() {
                return Err(ListsError::NotLoaded(problem));
            }
        }
        if loaded.targets.is_empty() { Err(ListsError::NoTarget) } else { Ok(loaded.targets) }
    }

    /// Does nothing, and says so, unless the last tick read the same sources.
    fn add_last_targets(
        &self,
        targets: &mut Vec<Target>,
        sources: &[ListSource],
    ) -> Result<bool, Error> {
        let last = self.last_tick(&self.vantage)?;
        let is_same = |entry: &Entry| {
            entry.tick().is_some_and(|tick| tick.plan.limits["sources"] == sources_digest(sources))
        };
        let Some(list) = last.filter(is_same).and_then(|entry| entry.list()) else {
            return Ok(false);
        };
        let have: HashSet<_> = targets.iter().map(Target::id).collect();
        let list = self.archive.list(list)?;
        targets.extend(
            list.iter().filter(|(id, _)| !have.contains(id)).map(|(_, target)| target.clone()),
        );
        Ok(true)
    }
}
