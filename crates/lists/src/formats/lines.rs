//! One URL a line, with a method before or after it if the list knows one.

use tollscope_evidence::Url;

use super::Read;
use super::field::is_heading;
use super::layout::TOP_LINES;
use crate::Format;
use crate::error::{Fault, Row, quote};
use crate::listing::{Listing, decoded, is_method, trim};
use crate::set::Rows;

pub(super) fn read(text: &str, rows: &mut Rows<'_, '_>) -> Read {
    let entries = rows.entries();
    // A table of one column is such a list under a header, which may have titles above it.
    let is_header = |line: &str| is_heading(plain(line), entries);
    let is_text = |line: &&str| !line.contains("://") && !entries.is_bare_host(plain(line));
    let titles = significant(text).take(TOP_LINES).take_while(is_text).position(is_header);
    for line in significant(text).skip(titles.unwrap_or(0)).filter(|line| !is_header(line)) {
        rows.add(line, row(line, |url| entries.url(url)))?;
    }
    Ok(Format::Lines)
}

/// Reads a list such as `a.test, b.test`, which is one line with nothing but hosts in it.
pub(super) fn read_one_line(text: &str, delimiter: char, rows: &mut Rows<'_, '_>) -> Option<Read> {
    let (entries, mut lines) = (rows.entries(), significant(text));
    let line = lines.next().filter(|_| lines.next().is_none())?;
    let hosts =
        || without_comment(line).split(delimiter).map(plain).filter(|cell| !cell.is_empty());
    hosts().all(|cell| entries.is_bare_host(cell)).then(|| {
        hosts().try_for_each(|host| rows.add(line, row(host, |url| entries.url(url))))?;
        Ok(Format::Lines)
    })
}

/// The lines that are neither blank nor comments, trimmed.
pub(super) fn significant(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(trim).filter(|line| !line.is_empty() && !is_comment(line))
}

/// A Markdown fence counts, since it comes along when a list is pasted.
pub(super) fn is_comment(line: &str) -> bool {
    ["#", "// ", "```"].iter().any(|mark| line.starts_with(mark))
}

/// A `#` with no space beside it is a URL's fragment.
pub(super) fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices('#').map(|(at, _)| line.split_at(at));
    let comment = marks
        .find(|(before, from)| before.ends_with(char::is_whitespace) || from.starts_with("# "));
    comment.map_or(line, |(before, _)| trim(before))
}

/// A line or a cell without its comment, and the spaces and quotes around it.
pub(super) fn plain(written: &str) -> &str {
    unquoted(without_comment(trim(written)))
}

pub(super) fn row(line: &str, url_of: impl Fn(&str) -> Result<Url, Fault>) -> Row {
    let is_word = |word: &str| word.bytes().all(|b| b.is_ascii_alphabetic());
    // A spreadsheet ends a row with a delimiter for each empty column.
    let line = decoded(without_comment(line))?.trim_end_matches([',', ';']);
    let mut words = unquoted(line).split_whitespace().map(unquoted);
    let (method, url) = match (words.next(), words.next(), words.next()) {
        (Some(url), None, _) => (None, url),
        (Some(method), Some(url), None) if is_word(method) && !is_method(url) => {
            (Some(method), url)
        }
        (Some(url), Some(method), None) if is_word(method) => (Some(method), url),
        _ => {
            let detail = format!("{} is not a URL with at most a method beside it", quote(line));
            return Err(Fault::unreadable(detail));
        }
    };
    let path = url.split('?').next().unwrap_or_default();
    let is_url = |cell: &str| cell.starts_with("http://") || cell.starts_with("https://");
    if path.split([',', ';', '|']).skip(1).any(is_url) {
        return Err(Fault::unreadable(format!("{} is several URLs; give one a line", quote(url))));
    }
    let parsed = url_of(url)?;
    if parsed.host_str().is_some_and(|host| host.contains([',', ';'])) {
        let detail =
            format!("{} is two cells; give the table a header with a url column", quote(url));
        return Err(Fault::unreadable(detail));
    }
    Listing { method, ..Listing::default() }.at(parsed)
}

pub(super) fn unquoted(text: &str) -> &str {
    let inner =
        text.strip_prefix(['"', '\'', '“']).and_then(|rest| rest.strip_suffix(['"', '\'', '”']));
    inner.filter(|inner| !inner.contains('"')).unwrap_or(text)
}
