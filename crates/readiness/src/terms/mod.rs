//! Whether a document is readable terms, and whether it states its version.

mod candidates;
mod names;
mod version;

pub use candidates::{guessed_candidates, named_candidates};

use tollscope_evidence::text;

use crate::dossier::Answer;
use crate::page::{Page, words};
use crate::{Dossier, Fetch, Rubric};

/// A document that is readable terms.
#[derive(Debug, Clone)]
pub struct Terms {
    pub(crate) words: usize,
    /// Its start and its end.
    pub(crate) ends: String,
    /// The line in which the pattern found its version.
    pub version_line: Option<String>,
    pub(crate) is_whole: bool,
}

/// Why a document is not.
#[derive(Debug, Clone)]
pub(crate) enum Shortfall {
    Fails(String),
    Unknown(String),
}

impl Terms {
    /// The terms that a fetch gave, if it gave any.
    pub fn of(dossier: &Dossier, fetch: &Fetch, home: &Page, rubric: &Rubric) -> Option<Self> {
        Self::assess(dossier, fetch, home, rubric).ok()
    }

    /// Text taken to be terms.
    pub fn from_text(text: &str, rubric: &Rubric) -> Self {
        let ends = version::ends(text, rubric);
        Self {
            words: words::spans(text).count(),
            version_line: version::stated(&ends, rubric).map(|line| text::excerpt(line, 120)),
            ends,
            is_whole: true,
        }
    }

    pub(crate) fn assess(
        dossier: &Dossier,
        fetch: &Fetch,
        home: &Page,
        rubric: &Rubric,
    ) -> Result<Self, Shortfall> {
        let response = match dossier.answer(fetch, rubric) {
            Answer::Served(response) if response.status() == 200 => response,
            answer @ (Answer::Unknown(_) | Answer::Silent(_))
                if fetch.end().reply.response().is_none() =>
            {
                return Err(Shortfall::Unknown(answer.in_words()));
            }
            answer => return Err(Shortfall::Fails(answer.in_words())),
        };
        let end = fetch.end();
        if end.hop > 0 && end.request.url.path() == "/" && fetch.url().path() != "/" {
            return Err(Shortfall::Fails("redirects to a home page".to_owned()));
        }
        let page =
            Page::of(response).map_err(|why| Shortfall::Unknown(format!("was not read: {why}")))?;
        let terms =
            Self { is_whole: response.body_is_whole(), ..Self::from_text(&page.text, rubric) };
        let parameters = rubric.parameters();
        let is_named = page.titles.iter().any(|title| names::in_label(title))
            || names::in_text(words::first(&page.text, parameters.opening_words));
        let why = if terms.words > 0 && page.text == home.text {
            "repeats the home page".to_owned()
        } else if terms.words < parameters.terms_min_words {
            format!("has {} words, and terms need {}", terms.words, parameters.terms_min_words)
        } else if !is_named {
            "does not call itself terms in its title, first heading or opening".to_owned()
        } else {
            return Ok(terms);
        };
        Err(match response.flaws().last().filter(|_| !terms.is_whole) {
            Some(flaw) => {
                Shortfall::Unknown(format!("was not read in full ({flaw}); that part {why}"))
            }
            None => Shortfall::Fails(why),
        })
    }
}
