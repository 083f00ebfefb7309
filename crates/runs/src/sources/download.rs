//! Fetches one whole document, or says why not.

use std::time::Duration;

use tollscope_evidence::http::Flaw;
use tollscope_evidence::{
    Failure, Method, Reply, Request, Response, Skip, Step, Timestamp, Url, parse_url, text,
};
use tollscope_health::retry_after;
use tollscope_net::{Access, Client, KeepAlive};
use url::Origin;

use crate::MAX_REDIRECTS;

/// How often one request is repeated after a 429.
const MAX_RATE_LIMIT_RETRIES: u32 = 3;
const MAX_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Document {
    /// Where it was served, after any redirects.
    pub url: Url,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum DownloadError {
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
    #[error("it redirects to something other than a plain http or https URL")]
    BadRedirect,
}

pub(super) struct Downloader<'c> {
    client: &'c Client,
    idle: KeepAlive,
    typed: Option<Origin>,
    allow_private: bool,
}

impl<'c> Downloader<'c> {
    pub fn new(client: &'c Client, typed: Option<Origin>, allow_private: bool) -> Self {
        Self { client, idle: KeepAlive::default(), typed, allow_private }
    }

    pub async fn get(&mut self, url: &Url) -> Result<Document, DownloadError> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_patiently(&url).await?;
            let Some(location) = response.redirect() else {
                return whole_text(&response).map(|text| Document { url, text });
            };
            let next = url.join(&location).ok().and_then(|next| parse_url(next.as_str()).ok());
            url = next.ok_or(DownloadError::BadRedirect)?;
        }
        Err(DownloadError::TooManyRedirects)
    }

    async fn send_patiently(&mut self, url: &Url) -> Result<Response, DownloadError> {
        let mut retries = 0;
        loop {
            let response = self.send(url).await?;
            if response.status() != 429 {
                return Ok(response);
            }
            if retries == MAX_RATE_LIMIT_RETRIES {
                return Err(DownloadError::RateLimited);
            }
            tokio::time::sleep(wait(retry_after(response.head(), Timestamp::now()), retries)).await;
            retries += 1;
        }
    }

    async fn send(&mut self, url: &Url) -> Result<Response, DownloadError> {
        let may_be_private = self.allow_private || self.typed == Some(url.origin());
        let access = if may_be_private { Access::Any } else { Access::PublicOnly };
        let request = Request::new(Method::Get, url.clone())
            .with_header("Accept", "application/json, */*;q=0.8")
            .with_header("Accept-Encoding", "gzip, br, zstd");
        match self.client.send(Step::List, request, access, &mut self.idle).await.reply {
            Reply::Answered(response) => Ok(response),
            Reply::Failed(failure) => Err(DownloadError::Failed(failure)),
            Reply::Skipped(skip) => Err(DownloadError::Skipped(skip)),
        }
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
