//! A response as the rules see it: its challenges parsed, and its body read once as what it is.

use std::cell::OnceCell;

use tollscope_evidence::Response;
use tollscope_evidence::http::{Flaw, Head, Header};
use tollscope_evidence::json::{Json, Object};
use tollscope_payment::{Attempt, Carrier, Challenge, Kind, attempts, is_capped, read_carriers};

use crate::page::Page;
use crate::{Evidence, Place, Rubric};

pub(crate) struct Answer<'a> {
    pub response: &'a Response,
    pub rubric: Rubric,
    pub text: &'a str,
    /// The body, if it parses as JSON, whatever its label.
    pub json: Option<Json<'a>>,
    /// The members of the body, or none if it is not a JSON object.
    pub members: Object<'a>,
    pub media_type: Option<String>,
    /// Every parse that this version of the rubric makes.
    pub attempts: Vec<Attempt>,
    /// Whether the challenges that this version reads have more than a row keeps.
    pub is_capped: bool,
    page: OnceCell<Option<Page>>,
}

impl<'a> Answer<'a> {
    pub fn new(response: &'a Response, text: &'a str, rubric: Rubric) -> Self {
        let json = Json::parse(text).ok();
        let mut answer = Self {
            response,
            rubric,
            text,
            json,
            members: json.and_then(Json::object).unwrap_or_default(),
            media_type: response.head().media_type(),
            attempts: Vec::new(),
            is_capped: false,
            page: OnceCell::new(),
        };
        answer.read_under(rubric, read_carriers(response));
        answer
    }

    /// Reads it under another version, given its challenges, without parsing the body again.
    pub fn read_under(&mut self, rubric: Rubric, mut challenges: Vec<Challenge>) {
        challenges.retain(|challenge| is_read_by(rubric, challenge));
        (self.rubric, self.is_capped) = (rubric, is_capped(&challenges));
        self.attempts = attempts(challenges, rubric.mpp_reading());
    }

    pub fn status(&self) -> u16 {
        self.response.status()
    }

    pub fn head(&self) -> &'a Head {
        self.response.head()
    }

    pub fn has_error_status(&self) -> bool {
        (400..=599).contains(&self.status())
    }

    /// The attempts whose quotes count. JSON-RPC is read only where no other carrier quotes.
    pub fn quoting(&self) -> impl Iterator<Item = &Attempt> {
        let read = || self.attempts.iter().filter(|attempt| !attempt.quotes.is_empty());
        let plain = read().any(|attempt| is_plain_http(attempt.carrier));
        read().filter(move |attempt| {
            is_plain_http(attempt.carrier) || (!plain && attempt.carrier.is_x402_in_jsonrpc())
        })
    }

    pub fn is_quoting(&self) -> bool {
        self.quoting().next().is_some()
    }

    /// The content type, if the response is not the JSON that we asked for.
    pub fn non_json_content_type(&self) -> Option<Evidence> {
        match self.media_type.as_deref() {
            _ if self.json.is_some() => None,
            Some("application/json" | "text/event-stream") => None,
            Some(media) if media.ends_with("+json") => None,
            Some(_) => self.head().first("content-type").map(Evidence::header),
            None => self.is_html().then(|| Evidence::new(Place::Body, self.text)),
        }
    }

    pub fn is_html(&self) -> bool {
        match self.media_type.as_deref() {
            Some(media) => {
                matches!(media, "text/html" | "application/xhtml+xml") && self.json.is_none()
            }
            None => self.text.trim_start().starts_with('<'),
        }
    }

    /// The body as a page, if it is HTML with little to read. A page whose end we did not see
    /// may have any amount to read.
    pub fn thin_page(&self) -> Option<&Page> {
        let is_shortened = self.response.flaws().contains(&Flaw::BodyShortened);
        let saw_its_end = || {
            self.response.body_is_whole()
                || (!is_shortened && self.text.trim_end().ends_with("</html>"))
        };
        let parse = || (self.is_html() && saw_its_end()).then(|| Page::parse_thin(self.text))?;
        self.page.get_or_init(parse).as_ref()
    }

    /// Any copy of a header that has one of these values.
    pub fn header_is(&self, name: &str, values: &[&str]) -> Option<&'a Header> {
        self.head().all(name).find(|header| values.iter().any(|value| header.is(value)))
    }

    /// A cookie that the response sets, by one of these exact names.
    pub fn cookie(&self, names: &[&str]) -> Option<Evidence> {
        self.head().all("set-cookie").find_map(|header| {
            let line = header.text();
            let name = line.split_once('=')?.0.trim();
            names.contains(&name).then(|| Evidence::new(Place::Cookie, name))
        })
    }

    /// The `Location` of a 3xx, if its host is one of these or below one.
    pub fn redirects_to(&self, domains: &[&str]) -> Option<&'a Header> {
        let is_listed = |header: &&Header| domains.iter().any(|d| url_is_on(&header.text(), d));
        self.head().all("location").find(is_listed).filter(|_| (300..400).contains(&self.status()))
    }
}

/// Whether a version of the rubric sees a challenge at all. One that it does not see leaves no
/// trace in a row, so a new rail must be `false` here for versions 2 to 7. A version that counts
/// the rail also needs its carrier in [`Answer::quoting`], and a rule.
fn is_read_by(rubric: Rubric, challenge: &Challenge) -> bool {
    match challenge.kind {
        Kind::X402(_) | Kind::Mpp(_) => challenge.place.is_http() || rubric.reads_jsonrpc(),
        Kind::Unknown { .. } => false,
    }
}

/// The carriers of R14a to R14e.
fn is_plain_http(carrier: Carrier) -> bool {
    matches!(carrier, Carrier::X402Header | Carrier::X402Body | Carrier::MppHeader)
}

/// Whether an absolute or scheme-relative URL is on `domain` or below it.
pub(crate) fn url_is_on(url: &str, domain: &str) -> bool {
    let url = url.trim();
    let parsed = match url.strip_prefix("//") {
        Some(rest) => url::Url::parse(&format!("https://{rest}")),
        None => url::Url::parse(url),
    };
    parsed.ok().as_ref().and_then(url::Url::host_str).is_some_and(|host| {
        let above = host.trim_end_matches('.').strip_suffix(domain);
        above.is_some_and(|above| above.is_empty() || above.ends_with('.'))
    })
}
