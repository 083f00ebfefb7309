//! Fetching robots.txt, and what to do when it cannot be read.

mod rules;

use std::ops::Range;

use tollscope_evidence::http::Flaw;
use tollscope_evidence::{
    Capture, Method, Probe, Reply, Request, Skip, SkipReason, Step, Url, VantageCheck, text,
};
use tollscope_health::{Rubric, grade};
use url::Position;

pub use self::rules::{PRODUCT_TOKEN, Rules};
use crate::{Fetch, Fetcher, Hooks, MAX_REDIRECTS, follow};

/// The rules that an earlier run read. They stand in if robots.txt cannot be read now.
pub struct StoredCopy {
    pub rules: Rules,
    /// Whether to go by them without asking again.
    pub is_current: bool,
}

/// What an origin's robots.txt means for this run, and the numbers of the captures that show it.
pub(crate) struct Verdict {
    rules: Result<Rules, Skip>,
    captures: Range<u64>,
}

impl<H: Hooks> Fetcher<'_, H> {
    pub(crate) async fn robots_refusal(&mut self, url: &Url) -> Option<Skip> {
        let cell = self.session.robots_of(url);
        let verdict = match cell.get() {
            Some(verdict) => verdict,
            // Boxed, so that the many requests that find it read do not carry its state.
            None => Box::pin(cell.get_or_init(|| self.robots_verdict(url))).await,
        };
        let skip = match &verdict.rules {
            Ok(rules) => {
                let pattern = text::excerpt(rules.forbids(url)?, 100);
                Skip::new(SkipReason::RobotsDisallowed, format!("Disallow: {pattern}"))
            }
            Err(skip) => skip.clone(),
        };
        self.refused_by = verdict.captures.clone();
        Some(skip)
    }

    async fn robots_verdict(&mut self, url: &Url) -> Verdict {
        let (rules, captures) = match self.hooks.robots_copy(url) {
            Some(copy) if copy.is_current => (Ok(copy.rules), 0..0),
            copy => self.fetch_robots(url, copy.map(|copy| copy.rules)).await,
        };
        let rules = rules.and_then(|rules| {
            let delay = rules.crawl_delay().unwrap_or_default();
            self.spending.allow_crawl_delay(delay)?;
            self.host(url).slow_to(delay);
            Ok(rules)
        });
        Verdict { rules, captures }
    }

    /// With no copy a failure stands for the whole origin, so it gets a second try. A block does not.
    async fn fetch_robots(
        &mut self,
        url: &Url,
        copy: Option<Rules>,
    ) -> (Result<Rules, Skip>, Range<u64>) {
        let mut may_retry = copy.is_none();
        loop {
            let may_follow = |redirect: &Capture| redirect.hop < MAX_REDIRECTS;
            let probe =
                follow(&mut RobotsFetcher(self), Step::Robots, request(url), may_follow).await;
            let fetched = read(&probe);
            let has_failed = matches!(fetched, Fetched::Unreachable | Fetched::Unreadable(_));
            let is_block = || {
                let grade = grade(&probe.last().reply, &VantageCheck::NotNeeded, self.rubric());
                grade.rule.blocks().is_some()
            };
            let retries = has_failed && std::mem::take(&mut may_retry) && !is_block();
            let is_final = matches!(fetched, Fetched::Unreachable) && copy.is_none() && !retries;
            let captures = self.hooks.record_robots(probe, is_final);
            if !retries {
                return (
                    copy.filter(|_| has_failed).map_or_else(|| fetched.into_rules(), Ok),
                    captures,
                );
            }
        }
    }
}

/// Fetches robots.txt itself, which no robots.txt governs.
struct RobotsFetcher<'f, 's, H>(&'f mut Fetcher<'s, H>);

impl<H: Hooks> Fetch for RobotsFetcher<'_, '_, H> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        let access = self.0.session.access(&request.url);
        self.0.send(step, request, access).await
    }

    fn rubric(&self) -> Rubric {
        self.0.rubric()
    }
}

/// What one fetch gave.
pub enum Fetched {
    /// The rules, which are none if the host has no file.
    Rules(Rules),
    /// The host itself could not be reached, or its edge could not reach it.
    Unreachable,
    /// It answered and we do not know its rules.
    Unreadable(String),
    /// We did not ask it.
    Declined(Skip),
}

impl Fetched {
    /// The rules, or the reason for asking nothing of the origin.
    fn into_rules(self) -> Result<Rules, Skip> {
        let unreadable =
            |why: &str| Skip::new(SkipReason::RobotsUnreadable, format!("robots.txt: {why}"));
        match self {
            Self::Rules(rules) => Ok(rules),
            Self::Declined(skip) => Err(skip),
            Self::Unreachable => Err(unreadable("no response")),
            Self::Unreadable(why) => Err(unreadable(&why)),
        }
    }
}

/// The request for the robots.txt that governs a URL.
fn request(of: &Url) -> Request {
    let mut url = of.clone();
    url.set_path("/robots.txt");
    url.set_query(None);
    Request::new(Method::Get, url)
        .with_header("Accept", "text/plain, */*")
        .with_header("Accept-Encoding", "gzip")
}

/// The origin whose robots.txt governs a URL.
pub fn origin_of(url: &Url) -> String {
    url[..Position::BeforePath].to_owned()
}

pub fn read(probe: &Probe) -> Fetched {
    let last = probe.last();
    // Another host's failure at the end of a redirect is no evidence about this one.
    let unreachable_or =
        |why: String| if last.hop == 0 { Fetched::Unreachable } else { Fetched::Unreadable(why) };
    let response = match &last.reply {
        Reply::Answered(response) => response,
        Reply::Failed(failure) => return unreachable_or(failure.cause.to_string()),
        Reply::Skipped(skip) if last.hop == 0 => return Fetched::Declined(skip.clone()),
        Reply::Skipped(skip) => {
            return Fetched::Unreadable(format!("its redirect was not followed: {}", skip.reason));
        }
    };
    match response.status() {
        // The RFC lets a crawler stop at a size limit, but a file that broke off may hide a rule.
        200..=299 => match response
            .flaws()
            .iter()
            .find(|f| ![Flaw::BodyTooLarge, Flaw::HeaderMalformed].contains(f))
        {
            Some(flaw) => Fetched::Unreadable(flaw.to_string()),
            None => Fetched::Rules(Rules::parse(&response.text())),
        },
        status @ 520..=527 => unreachable_or(format!("status {status}")),
        status @ (429 | 500..) => Fetched::Unreadable(format!("status {status}")),
        _ => Fetched::Rules(Rules::default()),
    }
}
