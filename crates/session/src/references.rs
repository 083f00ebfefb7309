//! The reference endpoints, which tell a failure of ours from a failure of the endpoint (R0).

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tollscope_evidence::{
    Capture, Method, Reply, Request, Skip, SkipReason, Step, Url, VantageCheck, host_of,
};
use tollscope_net::{Client, KeepAlive, is_public};

use crate::{Session, send_to_own_service};

/// Connectivity checks that three unrelated operators publish for this purpose.
const DEFAULT_URLS: [&str; 3] = [
    "https://www.cloudflare.com/cdn-cgi/trace",
    "https://www.google.com/generate_204",
    "https://detectportal.firefox.com/success.txt",
];

/// Names under these never exist on the public internet.
const PRIVATE_SUFFIXES: [&str; 7] =
    [".localhost", ".local", ".internal", ".home.arpa", ".test", ".invalid", ".example"];

/// Which endpoints to ask in order to test our own connection.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum References {
    /// Three public connectivity checks.
    #[default]
    Default,
    /// These URLs, which may be private.
    Given(Vec<Url>),
    /// None. A failure that would have been checked says so.
    Off,
}

impl References {
    /// The URLs that would be asked.
    #[doc(hidden)]
    pub fn urls(&self) -> Vec<Url> {
        match self {
            Self::Default => DEFAULT_URLS.map(|url| url.parse().expect("a valid URL")).into(),
            Self::Given(urls) => urls.clone(),
            Self::Off => Vec::new(),
        }
    }

    /// Whether a failed request could be our connection's fault in a way that these would show.
    ///
    /// A private host fails or works whatever the internet does. A name that did not resolve has
    /// no address to judge by, so the public defaults are spared only for reserved names.
    fn bear_on(&self, failed: &Capture) -> bool {
        if !failed.route.addresses.is_empty() {
            return failed.route.addresses.iter().any(|&address| is_public(address));
        }
        let host = host_of(&failed.request.url);
        let is_reserved = !host.contains('.') || PRIVATE_SUFFIXES.iter().any(|s| host.ends_with(s));
        !is_reserved || *self != Self::Default
    }

    /// Asks them all at once through `ask_one`, and stops at the first answer.
    #[doc(hidden)]
    pub async fn ask_each<F: Future<Output = Capture>>(
        &self,
        ask_one: impl Fn(Url) -> F,
    ) -> Vec<Capture> {
        let mut asking: FuturesUnordered<_> = self.urls().into_iter().map(ask_one).collect();
        let mut captures = Vec::new();
        while let Some(capture) = asking.next().await {
            let answered = capture.reply.response().is_some();
            captures.push(capture);
            if answered {
                break;
            }
        }
        captures
    }
}

impl Session<'_> {
    /// Whether a request failed in a way that our own connection could explain.
    pub fn may_be_our_fault(&self, capture: &Capture) -> bool {
        match &capture.reply {
            Reply::Answered(_) => false,
            Reply::Failed(_) => self.references.bear_on(capture),
            Reply::Skipped(skip) => skip.reason == SkipReason::VantageFault,
        }
    }

    /// Why a failed lookup is our resolver's fault, if it is. The references cannot show that: the
    /// resolver may know their names from its own cache, or they may have none.
    pub(crate) async fn resolver_fault(&self, failed: &Capture) -> Option<Skip> {
        if *self.references == References::Off || !self.references.bear_on(failed) {
            return None;
        }
        let why = self.client.resolver_fault(failed).await?;
        Some(Skip::new(SkipReason::VantageFault, why))
    }

    pub async fn ask_references(&self) -> Vec<Capture> {
        self.references.ask_each(|url| ask_reference(self.client, url)).await
    }

    /// Tests our own connection, if it could explain what came of this request.
    pub async fn check_connection_after(&self, capture: &Capture) -> VantageCheck {
        if !self.may_be_our_fault(capture) {
            return VantageCheck::NotNeeded;
        }
        VantageCheck::of(&self.ask_references().await)
    }
}

/// Asks one reference endpoint, with a lookup and a connection of its own.
pub async fn ask_reference(client: &Client, url: Url) -> Capture {
    let request = Request::new(Method::Get, url).with_header("Accept", "*/*");
    send_to_own_service(client, Step::Reference, request, &mut KeepAlive::afresh()).await
}

#[cfg(test)]
mod tests {
    use tollscope_evidence::Timestamp;

    use super::*;

    fn failed(url: &str, addresses: &[&str]) -> Capture {
        let request = Request::new(Method::Get, url.parse().unwrap());
        let skip = Skip::new(SkipReason::OwnFault, "");
        let mut capture = Capture::skipped(Step::Request, request, skip, Timestamp::UNIX_EPOCH);
        capture.route.addresses = addresses.iter().map(|a| a.parse().unwrap()).collect();
        capture
    }

    #[test]
    fn only_a_public_host_calls_for_the_public_references() {
        let bears = |url, addresses| References::Default.bear_on(&failed(url, addresses));
        assert!(bears("https://api.example.com/", &["11.0.0.1"]));
        assert!(bears("https://api.example.com/", &[]));
        assert!(!bears("https://api.example.com/", &["10.0.0.1"]));
        assert!(!bears("http://db/", &[]));
        assert!(!bears("https://shop.test./", &[]));
    }

    #[test]
    fn given_references_are_asked_about_any_name_that_did_not_resolve() {
        let given = References::Given(vec!["http://127.0.0.1/".parse().unwrap()]);
        assert!(given.bear_on(&failed("https://shop.test/", &[])));
        assert!(!given.bear_on(&failed("https://shop.test/", &["127.0.0.1"])));
    }
}
