//! A response as the rules see it: its challenges parsed, and its body read once as what it is.

use std::cell::OnceCell;

use tollscope_evidence::Response;
use tollscope_evidence::http::{Flaw, Head, Header};
use tollscope_evidence::json::{Json, Object};
use tollscope_payment::{
    Attempt, Challenge, Kind, Quote, attempts, is_capped, quotes, read_carriers,
};

use crate::counting::{Counted, needs_extension};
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
    /// The offers that only `7+` counts, under any other rubric.
    pub uncounted: Vec<Quote>,
    /// Whether those, or the challenges that this version reads, are more than a row keeps.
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
            uncounted: Vec::new(),
            is_capped: false,
            page: OnceCell::new(),
        };
        answer.read_under(rubric, read_carriers(response));
        answer
    }

    /// Reads it under another version, given its challenges, without parsing the body again.
    pub fn read_under(&mut self, rubric: Rubric, mut challenges: Vec<Challenge>) {
        let is_uncounted = |challenge: &&Challenge| {
            !rubric.is_extended() && challenge.carrier.is_some_and(needs_extension)
        };
        let uncounted: Vec<Challenge> = challenges.iter().filter(is_uncounted).cloned().collect();
        challenges.retain(|challenge| is_read_by(rubric, challenge));
        (self.rubric, self.uncounted) = (rubric, quotes(&uncounted));
        self.is_capped = is_capped(&challenges) || is_capped(&uncounted);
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

    /// The attempts whose quotes count. R14f reads JSON-RPC only where R14a to R14e find nothing.
    pub fn quoting(&self) -> impl Iterator<Item = &Attempt> {
        let read = || self.attempts.iter().filter(|attempt| !attempt.quotes.is_empty());
        let over_http = read().any(|attempt| Counted::of(attempt.carrier) == Counted::OverHttp);
        read().filter(move |attempt| match Counted::of(attempt.carrier) {
            Counted::OverHttp => true,
            Counted::InJsonRpc => !over_http,
            Counted::ByExtension(_) => self.rubric.is_extended(),
        })
    }

    /// Those of them that count in this way.
    pub fn quoting_as(&self, way: Counted) -> impl Iterator<Item = &Attempt> {
        self.quoting().filter(move |attempt| Counted::of(attempt.carrier) == way)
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

/// Whether a rubric tries to read a challenge. One that it does not read is in no parse attempt,
/// sub-code or evidence, so a new rail must be `false` here for versions 2 to 7.
fn is_read_by(rubric: Rubric, challenge: &Challenge) -> bool {
    match challenge.kind {
        Kind::X402(_) if challenge.place == tollscope_payment::Place::A2a => rubric.is_extended(),
        Kind::X402(_) | Kind::Mpp(_) => challenge.place.is_http() || rubric.reads_jsonrpc(),
        Kind::L402(_) => rubric.is_extended(),
        Kind::Unknown { .. } => false,
    }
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
