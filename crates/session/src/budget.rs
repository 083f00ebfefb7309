//! The limits of a run on one site.

use std::time::Duration;

use tokio::time::Instant;
use tollscope_evidence::{Capture, Skip, SkipReason};

/// No request starts once any of these is reached.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// What to call the run in a message, such as "the audit".
    pub name: &'static str,
    /// Requests, redirects and robots.txt included.
    pub requests: usize,
    /// The responses so far, as they came and decoded.
    pub mebibytes: usize,
    pub minutes: u64,
    /// An origin whose robots.txt asks for a longer pause gets no request.
    pub crawl_delay: Duration,
}

#[derive(Default)]
pub(crate) struct Spending {
    /// With the time at which it began.
    budget: Option<(Budget, Instant)>,
    requests: usize,
    bytes: usize,
}

impl Spending {
    pub fn of(budget: Budget) -> Self {
        Self { budget: Some((budget, Instant::now())), ..Self::default() }
    }

    pub fn add(&mut self, capture: &Capture) {
        self.requests += 1;
        self.bytes += capture.reply.response().map_or(0, |r| r.raw().len() + r.body().len());
    }

    pub fn refusal(&self) -> Option<Skip> {
        let (budget, began) = self.budget?;
        let limit = if self.requests >= budget.requests {
            format!("{} requests", budget.requests)
        } else if self.bytes >> 20 >= budget.mebibytes {
            format!("{} MiB", budget.mebibytes)
        } else if began.elapsed().as_secs() / 60 >= budget.minutes {
            format!("{} minutes", budget.minutes)
        } else {
            return None;
        };
        let detail = format!("{} reached its limit of {limit}", budget.name);
        Some(Skip::new(SkipReason::BudgetExhausted, detail))
    }

    pub fn allow_crawl_delay(&self, delay: Duration) -> Result<(), Skip> {
        if self.budget.is_some_and(|(budget, _)| delay > budget.crawl_delay) {
            let detail = format!("robots.txt asks for {} s between requests", delay.as_secs());
            return Err(Skip::new(SkipReason::BudgetExhausted, detail));
        }
        Ok(())
    }
}
