//! Whether a text is a table, and if so what parts its cells and where its header is.

use super::field::Field;
use super::lines::{self, unquoted};
use crate::listing::{is_method, trim};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// How far down a header is looked for.
const MAX_TITLE_LINES: usize = 50;

/// As many as a spreadsheet has.
pub(super) const MAX_COLUMNS: usize = 16_384;

pub(super) struct Layout<'t> {
    pub delimiter: char,
    pub header: Option<&'t str>,
}

impl<'t> Layout<'t> {
    pub fn of(text: &'t str) -> Option<Self> {
        let declared = text.lines().next().and_then(declared_delimiter);
        let delimiters = declared.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
        Self::with_header(text, delimiters).or_else(|| {
            let delimiter = declared
                .or_else(|| lines::significant(text).find_map(shown_delimiter))
                .or_else(|| under_an_unknown_header(text))
                .or_else(|| before_a_word_in_every_row(text))?;
            Some(Self { delimiter, header: None })
        })
    }

    /// The line that names the most columns, since a title may be the one word "Endpoint".
    fn with_header(text: &'t str, delimiters: &[char]) -> Option<Self> {
        let mut best = None;
        let mut most = (0, 0);
        for line in text.lines().take(MAX_TITLE_LINES).filter(|line| !line.contains("://")) {
            for &delimiter in delimiters {
                let cells = || line.split(delimiter).take(MAX_COLUMNS).map(trim);
                let has = |field: &Field| cells().any(|cell| field.is_named(cell));
                let is_comment = cells().next().is_some_and(|c| c.starts_with('#') && c != "#");
                if is_comment || !line.contains(delimiter) || !has(&Field::Url) {
                    continue;
                }
                let known = Field::ALL.into_iter().filter(has).count();
                let score = (known, cells().filter(|cell| !cell.is_empty()).count());
                if score > most {
                    (most, best) = (score, Some(Self { delimiter, header: Some(line) }));
                }
            }
        }
        best
    }
}

/// Excel's `sep=;` line.
pub(super) fn declared_delimiter(line: &str) -> Option<char> {
    let (key, value) = unquoted(line.trim_matches([' ', '\r'])).split_once('=')?;
    let delimiter = value.chars().next().filter(|c| DELIMITERS.contains(c))?;
    key.eq_ignore_ascii_case("sep").then_some(delimiter)
}

/// The line above the first URL, if it has as many cells as each of the next few.
fn under_an_unknown_header(text: &str) -> Option<char> {
    let written = || lines::significant(text).map(lines::without_comment);
    let first_row = written().take(MAX_TITLE_LINES).position(|line| line.contains("://"))?;
    let top: Vec<&str> = written().skip(first_row.checked_sub(1)?).take(5).collect();
    let (header, rows) = top.split_first()?;
    // A method, a tab and a URL are a plain line.
    DELIMITERS.into_iter().filter(|&delimiter| delimiter != '\t').find(|&delimiter| {
        let count = |line: &str| line.matches(delimiter).count();
        count(header) > 0 && rows.iter().all(|row| count(row) == count(header))
    })
}

/// Rows such as `https://a.test/x,Weather`, each of which would pass for one URL.
fn before_a_word_in_every_row(text: &str) -> Option<char> {
    let rows = || lines::significant(text).map(lines::without_comment).take(MAX_TITLE_LINES);
    DELIMITERS.into_iter().filter(|&delimiter| delimiter != '\t').find(|&delimiter| {
        let ends_in_a_word = |row: &&str| {
            row.split_once(delimiter).is_some_and(|(url, cells)| {
                let is_word = cells.starts_with(char::is_alphabetic) && !cells.contains(['/', '=']);
                url.starts_with("http") && !url.contains('?') && is_word
            })
        };
        rows().all(|row| row.contains(delimiter)) && rows().filter(ends_in_a_word).count() > 1
    })
}

/// URLs may hold commas, so a line shows a table only by a cell that is no part of a URL.
fn shown_delimiter(line: &str) -> Option<char> {
    let line = lines::without_comment(line);
    DELIMITERS.into_iter().filter(|&delimiter| line.contains(delimiter)).find(|&delimiter| {
        let cells = || line.split(delimiter).map(trim);
        let is_url = |cell: &str| {
            let start = cell.trim_start_matches('"').get(..4);
            start.is_some_and(|start| start.eq_ignore_ascii_case("http")) && cell.contains("://")
        };
        // A method, a tab and a URL are a plain line too.
        let is_telling = |cell: &str| {
            cell.starts_with("\"{")
                || cell.starts_with("{\"")
                || (delimiter != '\t' && is_method(unquoted(cell)))
        };
        cells().any(is_url) && cells().any(is_telling)
    })
}
