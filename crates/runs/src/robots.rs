//! Asking for robots.txt, and reading what came of it.

use tollscope_evidence::http::Flaw;
use tollscope_evidence::{Method, Probe, Reply, Request, Skip, SkipReason, Url, text};
use tollscope_net::robots::Rules;
use url::Position;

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
    pub fn into_rules(self) -> Result<Rules, Skip> {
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
pub fn request(of: &Url) -> Request {
    let mut url = of.clone();
    url.set_path("/robots.txt");
    url.set_query(None);
    Request::new(Method::Get, url)
        .with_header("Accept", "text/plain, */*")
        .with_header("Accept-Encoding", "gzip")
}

pub fn refusal(rules: &Rules, url: &Url) -> Option<Skip> {
    let pattern = text::excerpt(rules.forbids(url)?, 100);
    Some(Skip::new(SkipReason::RobotsDisallowed, format!("Disallow: {pattern}")))
}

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
