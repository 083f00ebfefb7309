//! Whether a text is a table, and if so what its delimiter is and where its header is.
//!
//! A URL may hold a comma, so a text is a table only where something shows it: a header, a
//! `sep=` line, or a cell that can be no part of a URL.

use super::field::{Field, host_heading, is_heading};
use super::lines::{self, plain, unquoted};
use crate::Entries;
use crate::listing::{is_method, trim};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// How many lines a header is looked for in, and how many rows stand for the whole table.
pub(super) const TOP_LINES: usize = 50;

/// As many as a spreadsheet has.
pub(super) const MAX_COLUMNS: usize = 16_384;

pub(super) struct Layout<'t> {
    pub delimiter: char,
    pub header: Option<&'t str>,
}

impl<'t> Layout<'t> {
    pub fn of(text: &'t str, entries: Entries) -> Option<Self> {
        let declared = text.lines().next().and_then(declared_delimiter);
        let delimiters = declared.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
        Self::with_header(text, delimiters, entries).or_else(|| {
            let rows = || lines::significant(text).map(lines::without_comment);
            let delimiter = declared
                .or_else(|| rows().find_map(|row| delimiter_of_row(row, entries)))
                .or_else(|| delimiter_after_urls(&rows().take(TOP_LINES).collect::<Vec<_>>()))?;
            Some(Self { delimiter, header: None })
        })
    }

    /// The line that names the most columns, since a title may be the one word "Endpoint".
    fn with_header(text: &'t str, delimiters: &[char], entries: Entries) -> Option<Self> {
        let (mut best, mut most) = (None, (0, 0));
        let next_lines = text.lines().skip(1).chain([""]);
        for (line, next) in text.lines().zip(next_lines).take(TOP_LINES) {
            for &delimiter in delimiters.iter().filter(|&&delimiter| line.contains(delimiter)) {
                let names = || cells(line, delimiter);
                let Some(column) = names().position(|name| is_heading(name, entries)) else {
                    continue;
                };
                let is_comment = names().next().is_some_and(|c| c.starts_with('#') && c != "#");
                // `a.test,domain` is a row, and `domain,meta.title` with a host below is a header.
                let below = cells(next, delimiter).nth(column).unwrap_or_default();
                let is_row = line.contains("://")
                    || names().any(|name| entries.is_bare_host(name))
                        && entries.url(below).is_err();
                let is_named = |field: &Field| match field {
                    Field::Url => names().any(|name| host_heading(name).is_some()),
                    _ => names().any(|name| field.is_named(name)),
                };
                let known = Field::ALL.into_iter().filter(is_named).count();
                let score = (known, names().filter(|name| !name.is_empty()).count());
                if !is_comment && !is_row && score > most {
                    (most, best) = (score, Some(Self { delimiter, header: Some(line) }));
                }
            }
        }
        best
    }
}

pub(super) fn cells(line: &str, delimiter: char) -> impl Iterator<Item = &str> {
    line.split(delimiter).take(MAX_COLUMNS).map(plain)
}

/// Excel's `sep=;` line.
pub(super) fn declared_delimiter(line: &str) -> Option<char> {
    let (key, value) = unquoted(line.trim_matches([' ', '\r'])).split_once('=')?;
    let delimiter = value.chars().next().filter(|c| DELIMITERS.contains(c))?;
    key.eq_ignore_ascii_case("sep").then_some(delimiter)
}

/// The delimiter that sets off a bare host, or a method or a JSON object from a URL.
fn delimiter_of_row(row: &str, entries: Entries) -> Option<char> {
    let shows_cells = |&delimiter: &char| {
        // A method, a tab and a URL are a plain line.
        let is_field = |cell: &str| {
            cell.starts_with("\"{")
                || cell.starts_with("{\"")
                || (delimiter != '\t' && is_method(unquoted(cell)))
        };
        let mut before_urls = cells(row, delimiter).take_while(|cell| !is_url(cell));
        before_urls.any(|cell| entries.is_bare_host(cell))
            || cells(row, delimiter).any(is_url) && row.split(delimiter).map(trim).any(is_field)
    };
    let present = DELIMITERS.into_iter().filter(|&delimiter| row.contains(delimiter));
    present.filter(shows_cells).max_by_key(|&delimiter| row.matches(delimiter).count())
}

/// The delimiter of rows such as `https://a.test/x,Weather`, each of which would pass for one URL.
/// It shows in a header of unknown names, or in a word that follows it in row after row.
fn delimiter_after_urls(top: &[&str]) -> Option<char> {
    let (above, rows) = top.split_at(top.iter().position(|line| line.contains("://"))?);
    let header = above.last().copied().unwrap_or_default();
    DELIMITERS.into_iter().filter(|&delimiter| delimiter != '\t').find(|&delimiter| {
        let count = |line: &str| line.matches(delimiter).count();
        let ends_in_a_word = |row: &&&str| {
            row.split_once(delimiter).is_some_and(|(url, rest)| {
                !url.contains('?')
                    && rest.starts_with(char::is_alphabetic)
                    && !rest.contains(['/', '='])
            })
        };
        let has_words = rows.iter().filter(ends_in_a_word).count() > 1
            && !is_heading(header, Entries::Hosts)
            && rows.iter().all(|row| count(row) > 0);
        has_words || (count(header) > 0 && count(header) == count(rows[0]))
    })
}

fn is_url(cell: &str) -> bool {
    let start = cell.trim_start_matches('"').get(..4);
    start.is_some_and(|start| start.eq_ignore_ascii_case("http")) && cell.contains("://")
}
