//! Fetches one whole document, or says why not.

use std::time::Duration;

use tollscope_evidence::http::Flaw;
use tollscope_evidence::{Capture, Failure, Reply, Response, Skip, Step, Timestamp, Url, text};
use tollscope_health::retry_after;

use crate::{Fetcher, MAX_REDIRECTS, follow, get};

/// How often one request is repeated after a 429.
const MAX_RATE_LIMIT_RETRIES: u32 = 3;
const MAX_WAIT: Duration = Duration::from_secs(60);

pub struct Document {
    /// Where it was served, after any redirects.
    pub url: Url,
    pub text: String,
}

/// Why a document was not fetched whole.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("{}: {}", .0.cause, .0.detail)]
    Failed(Failure),
    #[error("{}: {}", .0.reason, .0.detail)]
    Skipped(Skip),
    #[error("the server answered {0}")]
    Status(u16),
    #[error("the server still answered 429 after {MAX_RATE_LIMIT_RETRIES} retries")]
    RateLimited,
    #[error("it is larger than the limit of {} MiB", Step::List.max_body_bytes() >> 20)]
    TooLarge,
    #[error("it did not arrive whole within the timeout")]
    TooSlow,
    #[error("it did not arrive whole ({0})")]
    Incomplete(&'static str),
    #[error("it redirects more than {MAX_REDIRECTS} times")]
    TooManyRedirects,
    #[error(
        "it redirects to a challenge, a parked domain or something other than a plain http or https URL"
    )]
    BadRedirect,
}

impl Fetcher<'_> {
    /// Fetches all of a document. After a 429 it waits as the server asks, and tries again.
    pub async fn download(&mut self, url: &Url) -> Result<Document, DownloadError> {
        let mut url = url.clone();
        for retries in 0.. {
            let request = get(url, "application/json, */*;q=0.8");
            let probe = follow(self, Step::List, request, |last| last.hop < MAX_REDIRECTS).await;
            let Capture { request, reply, hop, .. } = probe.last();
            url = request.url.clone();
            let response = match reply {
                Reply::Answered(response) => response,
                Reply::Failed(failure) => return Err(DownloadError::Failed(failure.clone())),
                Reply::Skipped(skip) => return Err(DownloadError::Skipped(skip.clone())),
            };
            match response.redirect() {
                Some(_) if *hop == MAX_REDIRECTS => return Err(DownloadError::TooManyRedirects),
                Some(_) => return Err(DownloadError::BadRedirect),
                None if response.status() != 429 => {
                    return whole_text(response).map(|text| Document { url, text });
                }
                None if retries == MAX_RATE_LIMIT_RETRIES => break,
                None => {}
            }
            tokio::time::sleep(wait(retry_after(response.head(), Timestamp::now()), retries)).await;
            self.host(&url).end_rate_limit();
        }
        Err(DownloadError::RateLimited)
    }
}

fn wait(asked: Option<Duration>, retries: u32) -> Duration {
    asked.unwrap_or(Duration::from_secs(1 << retries)).min(MAX_WAIT)
}

/// The start of a list reads like a shorter list, so anything less than all of it is a failure.
fn whole_text(response: &Response) -> Result<String, DownloadError> {
    match (response.status(), response.flaws(), response.cut()) {
        (200, [], None) => Ok(text::decode_file(response.body())),
        (200, [.., Flaw::BodyTooLarge], _) => Err(DownloadError::TooLarge),
        (200, [.., Flaw::BodyTimeout], _) => Err(DownloadError::TooSlow),
        (200, [.., flaw], _) => Err(DownloadError::Incomplete(flaw.as_str())),
        (200, [], Some(cut)) => Err(DownloadError::Incomplete(cut.as_str())),
        (status, ..) => Err(DownloadError::Status(status)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_the_servers_up_to_the_cap_and_otherwise_doubles() {
        let seconds =
            |asked: Option<u64>, retries| wait(asked.map(Duration::from_secs), retries).as_secs();
        assert_eq!([seconds(Some(7), 2), seconds(Some(u64::MAX), 0)], [7, 60]);
        assert_eq!([seconds(None, 0), seconds(None, 2)], [1, 4]);
    }
}
