//! Delivers alerts, signed as Standard Webhooks are. It is not a stable interface.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use tokio::time::Instant;
use tollscope_archive::{Archive, Digest, Result};
use tollscope_evidence::{Method, Reply, Request, Step, Url, text};
use tollscope_index::alerts::{Alert, Outbox, Replaced};
use tollscope_index::visible;
use tollscope_net::{Client, KeepAlive, now};
use tollscope_session::send_to_own_service;

/// For each receiver, so that a slow one cannot hold up a tick for long.
const MAX_ROUND: Duration = Duration::from_secs(60);
/// Alerts that a receiver rejects would otherwise fill every round, ahead of those that it takes.
const REST_AFTER_REJECTION: Duration = Duration::from_secs(3600);
const MAX_SLACK_LINES: usize = 5;

/// Where alerts go.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Webhook {
    /// Its URL, which may be a secret.
    pub url: Url,
    /// Whether it takes Slack's form, and not ours.
    pub is_slack: bool,
}

pub struct Alerts {
    archive: Arc<Archive>,
    outbox: Outbox,
    /// A damaged outbox that nobody has been told of yet.
    replaced: Option<Replaced>,
    webhooks: Vec<Webhook>,
    key: Option<Vec<u8>>,
    held: u64,
    /// When each alert that waits for a retry was rejected, by its number.
    rejected: RefCell<HashMap<i64, Instant>>,
}

/// What came of offering a receiver its alerts.
pub struct Round {
    /// The origin of its URL.
    pub receiver: String,
    pub delivered: u64,
    pub waiting: i64,
    pub failure: Option<String>,
}

impl Webhook {
    fn name(&self) -> String {
        Digest::of(format!("{} {}", self.is_slack, self.url).as_bytes()).to_string()
    }
}

/// The key of a secret: one that starts with `whsec_` is base64, and any other is its own bytes.
pub fn key_of(secret: &str) -> Option<Vec<u8>> {
    // Docker leaves the quotes of an env file in the value.
    let secret = secret.trim_matches(|c: char| c.is_whitespace() || "\"'\u{FEFF}".contains(c));
    let key = match secret.strip_prefix("whsec_") {
        Some(encoded) => STANDARD_NO_PAD
            .decode(encoded.trim_end_matches('=').replace('-', "+").replace('_', "/"))
            .ok()?,
        None => secret.into(),
    };
    Some(key).filter(|key| !key.is_empty())
}

impl Alerts {
    /// With a `key`, each alert is signed.
    pub fn open(
        archive: Archive,
        webhooks: Vec<Webhook>,
        key: Option<Vec<u8>>,
        held: u64,
    ) -> Result<Self> {
        let (outbox, replaced) = Outbox::open(&archive)?;
        Ok(Self {
            outbox,
            replaced,
            archive: archive.into(),
            webhooks,
            key,
            held,
            rejected: RefCell::default(),
        })
    }

    /// Queues what the ticks since the last call have shown.
    pub fn raise(&mut self) -> Result<()> {
        let receivers: Vec<String> = self.webhooks.iter().map(Webhook::name).collect();
        // Opened again each time, since damage need not wait for a restart.
        let (outbox, replaced) = Outbox::open(&self.archive)?;
        self.outbox = outbox;
        if replaced.is_some() {
            self.replaced = replaced;
            self.rejected.get_mut().clear();
        }
        self.outbox.fill(self.archive.clone(), self.held, &receivers)
    }

    /// The outbox that was found damaged since the last call, if one was.
    pub fn take_replaced(&mut self) -> Option<Replaced> {
        self.replaced.take()
    }

    /// Offers each receiver what waits for it, oldest first. An alert is forgotten only after a 2xx.
    pub async fn deliver(&self, client: &Client) -> Result<Vec<Round>> {
        self.rejected.borrow_mut().retain(|_, at| at.elapsed() < REST_AFTER_REJECTION);
        futures_util::future::try_join_all(
            self.webhooks.iter().map(|webhook| self.round(webhook, client)),
        )
        .await
    }

    async fn round(&self, webhook: &Webhook, client: &Client) -> Result<Round> {
        let (name, began, mut idle) = (webhook.name(), Instant::now(), KeepAlive::default());
        let (mut delivered, mut failure, mut after) = (0, None, 0);
        while let Some((number, alert)) =
            self.outbox.next(&name, after)?.filter(|_| began.elapsed() < MAX_ROUND)
        {
            after = number;
            if self.rejected.borrow().contains_key(&number) {
                continue;
            }
            let reply = send_to_own_service(
                client,
                Step::Request,
                self.request(webhook, &alert),
                &mut idle,
            )
            .await
            .reply;
            failure = Some(match &reply {
                Reply::Answered(response) if (200..300).contains(&response.status()) => {
                    delivered += 1;
                    self.outbox.delivered(number)?;
                    continue;
                }
                Reply::Answered(response) => format!("it answered {}", response.status()),
                Reply::Failed(failure) => failure.cause.to_string(),
                Reply::Skipped(skip) => skip.reason.to_string(),
            });
            // One alert that a receiver rejects must not keep the rest from it.
            if !matches!(reply.status(), Some(400 | 413 | 422)) {
                break;
            }
            self.rejected.borrow_mut().insert(number, Instant::now());
        }
        let receiver = webhook.url.origin().ascii_serialization();
        Ok(Round { receiver, delivered, waiting: self.outbox.waiting(&name)?, failure })
    }

    fn request(&self, webhook: &Webhook, alert: &Alert) -> Request {
        let body = match webhook.is_slack {
            true => json!({"text": slack_text(alert), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}),
            false => json!({"type": format!("{}.changed", alert.kind), "version": 1, "timestamp": alert.at, "data": alert}),
        }
        .to_string();
        let sent_at = now().as_second().to_string();
        let signature = self.key.as_ref().map(|key| {
            let mut mac =
                Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
            mac.update([&alert.id, &sent_at, &body].map(String::as_str).join(".").as_bytes());
            format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
        });
        let request = Request::new(Method::Post, webhook.url.clone()).with_json(body);
        let request =
            request.with_header("webhook-id", &alert.id).with_header("webhook-timestamp", &sent_at);
        signature
            .iter()
            .fold(request, |request, signature| request.with_header("webhook-signature", signature))
    }
}

/// With `&`, `<` and `>` escaped, a server's text cannot become a mention or a named link.
fn slack_text(alert: &Alert) -> String {
    let inert = |words: &str| {
        let line = visible::line(&text::excerpt(words, 200));
        line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    };
    let Alert { kind, host, vantage, count, endpoints, .. } = alert;
    let mut lines = vec![format!(
        "{}: the {kind} changed, seen from {vantage} (endpoints: {count})",
        inert(host)
    )];
    let listed = endpoints.iter().take(MAX_SLACK_LINES);
    lines.extend(listed.map(|one| {
        let mut line = format!(
            "• {}: {} → {}",
            inert(&one.url),
            inert(kind.in_words(&one.from)),
            inert(kind.in_words(&one.to))
        );
        if one.keeps_changing {
            line += &format!(
                " ({}: no more alerts of it until it settles)",
                kind.keeps_changing_words()
            );
        }
        if one.offers_capped {
            line += " (it has more offers)";
        }
        line
    }));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::key_of;

    #[test]
    fn a_secret_gives_its_key_however_it_was_pasted_or_else_none() {
        for secret in ["whsec_+/8=", "whsec_-_8", "\u{FEFF}\"whsec_+/8=\"\r"] {
            assert_eq!(key_of(secret), Some(vec![0xFB, 0xFF]), "{secret}");
        }
        assert_eq!(
            ["plain", "whsec_", "whsec_a b"].map(key_of),
            [Some(b"plain".into()), None, None]
        );
    }
}
