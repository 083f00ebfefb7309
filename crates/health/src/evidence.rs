//! The part of a capture that a grade points to.

use serde::{Deserialize, Serialize};
use tollscope_evidence::http::Header;
use tollscope_evidence::{Response, named_enum, text};

/// Enough to recognise the evidence and find it in the capture.
const MAX_CHARS: usize = 160;

/// How much text to keep before a marker in the middle of a script or a page.
const LEAD_CHARS: usize = 30;

named_enum! {
    /// Where a piece of evidence was found.
    #[non_exhaustive]
    pub enum Place {
        /// The status line.
        Status = "status",
        /// A header, by name.
        Header = "header",
        /// The name of a cookie. Its value is never cited.
        Cookie = "cookie",
        /// The decoded body, or a named part of it.
        Body = "body",
        /// An attribute of an HTML tag.
        Attribute = "attribute",
        /// An inline script.
        Script = "script",
        /// The page's title.
        Title = "title",
        /// The text that a page shows.
        Text = "text",
        /// The step of the connection that failed, by name.
        Network = "network",
        /// Our own reason for not asking.
        Prober = "prober",
    }
}

/// One piece of evidence. Its text is a server's own, so escape it before showing it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Where it was.
    pub place: Place,
    /// The header, attribute, member or phase, for the places that have one.
    pub name: Option<String>,
    /// What was there, cut to 160 characters.
    pub text: String,
}

impl Evidence {
    pub(crate) fn new(place: Place, found: &str) -> Self {
        Self { place, name: None, text: text::excerpt(found.trim(), MAX_CHARS) }
    }

    pub(crate) fn named(place: Place, name: &str, found: &str) -> Self {
        Self { name: Some(text::excerpt(name, MAX_CHARS)), ..Self::new(place, found) }
    }

    pub(crate) fn status(response: &Response) -> Self {
        Self::new(Place::Status, response.head().status_line())
    }

    pub(crate) fn header(header: &Header) -> Self {
        Self::named(Place::Header, &header.name, &header.text())
    }

    /// The text from a little before the byte offset `at`.
    pub(crate) fn around(place: Place, whole: &str, at: usize) -> Self {
        match whole[..at].char_indices().nth_back(LEAD_CHARS) {
            Some((start, _)) if start > 0 => {
                let shown = text::excerpt(&whole[start..], MAX_CHARS);
                Self::new(place, &format!("…{shown}"))
            }
            _ => Self::new(place, whole),
        }
    }
}
