//! Why a list, or one row of it, cannot be used.

use tollscope_evidence::{Target, UrlError, text};

use crate::{MAX_EXPANDED_BYTES, MAX_LIST_BYTES, MAX_ROWS, Place, Reason, SetAsideRow};

/// Why a whole list cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ListError {
    /// It has too many bytes.
    #[error("it is larger than the limit of {} MiB", MAX_LIST_BYTES >> 20)]
    TooLarge,
    /// It has too many rows.
    #[error("{0}: it has more than the limit of {MAX_ROWS} rows")]
    TooManyRows(Place),
    /// Its rows stand for too much text.
    #[error("{0}: its URLs and examples pass the limit of {limit} MiB", limit = MAX_EXPANDED_BYTES >> 20)]
    ExpandsTooFar(Place),
    /// It is some other kind of file.
    #[error("it is {0}, not a list in a format that tollscope reads")]
    Foreign(&'static str),
    /// It has a NUL byte, which no text in UTF-8 has.
    #[error(
        "{0}: it is binary, as a spreadsheet is, or UTF-16 with no mark; save the file as UTF-8"
    )]
    NotText(Place),
    /// It starts as JSON and does not go on so.
    #[error("it is not valid JSON: {0}")]
    Json(serde_json::Error),
    /// It is a JSON object that holds no list.
    #[error("it is JSON with no array of items, resources, services or targets, and no OpenAPI")]
    UnknownDocument,
    /// A quoted cell never ends, and would swallow the rows after it.
    #[error("{0}: a quote is opened and never closed")]
    UnclosedQuote(Place),
    /// A table of hosts can be read in two ways.
    #[error(
        "{place}: columns {} and {} could both be the hosts; \
         head one \"host\" and remove or rename the other, or give one host a line",
        columns[0], columns[1]
    )]
    TwoHostColumns {
        /// The first row that shows it.
        place: Place,
        /// Each column's number, and its name if it has one.
        columns: [String; 2],
    },
    /// It has no rows.
    #[error("it lists nothing")]
    Empty,
    /// Every row was set aside.
    #[error("it has no usable row ({rows} set aside); {first}")]
    NoUsableRow {
        /// How many rows it has.
        rows: usize,
        /// The first of them.
        first: Box<SetAsideRow>,
    },
}

/// What a row comes to.
pub(crate) type Row = Result<Target, Fault>;

/// Why one row gives no target.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub reason: Reason,
    pub detail: String,
}

impl Fault {
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }

    pub fn unreadable(detail: impl Into<String>) -> Self {
        Self::new(Reason::Unreadable, detail)
    }

    pub fn of_url(url: &str, error: UrlError) -> Self {
        let reason = match error {
            UrlError::Scheme(_) => Reason::NonHttpScheme,
            UrlError::Credential => Reason::CredentialInUrl,
            _ => Reason::InvalidUrl,
        };
        Self::new(reason, format!("{}: {}", quote(url), text::excerpt(&error.to_string(), 100)))
    }
}

/// The start of a list's text for a message, without what may be a password.
pub(crate) fn quote(listed: &str) -> String {
    match listed.rsplit_once('@') {
        Some((_, rest)) => format!("\"…@{}\"", text::excerpt(rest, 60)),
        None => format!("\"{}\"", text::excerpt(listed, 60)),
    }
}
