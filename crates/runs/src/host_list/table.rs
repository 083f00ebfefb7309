//! A table, or plain lines, with bare hosts in one of its columns.

use std::collections::BTreeSet;

use csv::{ReaderBuilder, StringRecord};
use tollscope_evidence::text::excerpt;
use tollscope_lists::{URL_NAMES, has_stray_quote, is_request_cell, request_columns};

use super::cell::{as_url, bare, entry, host_of, is_whole_url, uncommented};
use super::{DELIMITERS, Keep};

const MAX_TITLE_LINES: usize = 50;
const MAX_COLUMNS: usize = 1024;

/// What a column's name says of it, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Heading {
    Host,
    /// With its rank among the names that the reader of target lists knows.
    Url(usize),
    Domain,
    Site,
    /// It may as well hold a product's name, such as Weather.ai.
    Name,
}

struct Row<'t> {
    /// Counted from 0.
    line: usize,
    written: &'t str,
    cells: StringRecord,
}

struct Table<'t> {
    text: &'t str,
    delimiter: char,
    header: Option<Row<'t>>,
    /// Under no header, how many cells the rows that start with a bare host show the table to have.
    shown_width: usize,
}

/// The table's hosts as a target list, each on its line, or `None` if it is one already.
pub(super) fn with_urls(text: &str, keep: Keep) -> Result<Option<String>, String> {
    let table = Table::of(text);
    table.column()?.map(|column| table.urls(column, keep)).transpose()
}

impl<'t> Table<'t> {
    fn of(text: &'t str) -> Self {
        let top = |delimiter| rows(text, delimiter).take(MAX_TITLE_LINES);
        let fit = |&delimiter: &char| {
            let with_host = top(delimiter).filter(Row::has_host).count();
            (with_host, top(delimiter).filter(|row| row.cells.len() > 1).count())
        };
        let delimiter = DELIMITERS.into_iter().max_by_key(fit).unwrap_or(',');
        // Below the first host, a cell that reads "host" is data. A title may be that one word.
        let above = top(delimiter).take_while(|row| !row.has_host());
        let named = above.filter(|row| row.cells.iter().any(|cell| heading(cell).is_some()));
        let header = named.min_by_key(|row| row.width() == 1);
        let mut table = Self { text, delimiter, header, shown_width: 0 };
        if table.header.is_none() {
            let is_telling = |row: &Row<'_>| row.cells.len() > 1 && as_url(row.cell(0)).is_some();
            let widths = table.body().filter(is_telling).map(|row| row.width());
            table.shown_width = widths.max().unwrap_or(0);
        }
        table
    }

    /// The header, unless it is one word and so tells no column from another.
    fn columns(&self) -> Option<&Row<'t>> {
        self.header.as_ref().filter(|header| header.cells.len() > 1)
    }

    fn body(&self) -> impl Iterator<Item = Row<'t>> {
        let first = self.header.as_ref().map_or(0, |header| header.line + 1);
        rows(self.text, self.delimiter).filter(move |row| row.line >= first).map(|mut row| {
            let ends_row = |cell: &str| cell.contains('#') && as_url(cell).is_some();
            if let Some(last) =
                row.cells.iter().position(ends_row).filter(|_| self.columns().is_none())
            {
                row.cells.truncate(last + 1);
            }
            row
        })
    }

    /// A line of a target list, whose URL may hold a delimiter or have a method beside it.
    fn is_listing(&self, row: &Row<'_>) -> bool {
        self.columns().is_none()
            && is_whole_url(row.cell(0))
            && !(2..=self.shown_width).contains(&row.width())
    }

    /// A row of a target list with no header, as in `POST,https://a.test/x`.
    fn is_request(&self, row: &Row<'_>, column: usize) -> bool {
        self.columns().is_none()
            && is_whole_url(row.cell(column))
            && row.cells.iter().map(bare).any(is_request_cell)
    }

    /// Where the hosts are, or `None` if this is for the reader of target lists as it stands.
    fn column(&self) -> Result<Option<Column>, String> {
        let (mut held, mut bare) = (BTreeSet::new(), BTreeSet::new());
        if self.header.is_some() && self.body().any(|row| self.is_listing(&row)) {
            held.insert(0);
        }
        for row in self.body().filter(|row| !self.is_listing(row)) {
            for (column, cell) in row.cells.iter().enumerate().take(MAX_COLUMNS) {
                bare.extend((!bare.contains(&column) && as_url(cell).is_some()).then_some(column));
                held.extend((!held.contains(&column) && host_of(cell).is_some()).then_some(column));
            }
        }
        let names =
            self.columns().into_iter().flat_map(|header| header.cells.iter().zip(0..MAX_COLUMNS));
        let mut named: Vec<(Heading, usize)> =
            names.filter_map(|(name, at)| Some((heading(name)?, at))).collect();
        named.retain(|(heading, _)| *heading != Heading::Name);
        named.sort_by_key(|&(heading, at)| (!held.contains(&at), heading));
        if let [(best, column), others @ ..] = &named[..] {
            let is_rival = |(other, at): &&(Heading, usize)| {
                (other == best || matches!((best, other), (Heading::Host, Heading::Url(_))))
                    && self.disagree(*column, *at)
            };
            if let Some((_, rival)) = others.iter().find(is_rival) {
                return Err(self.ambiguous([*column, *rival]));
            }
            let is_target_list = matches!(best, Heading::Url(_)) && !bare.contains(column);
            return Ok((!is_target_list).then_some(Column::At(*column)));
        }
        let is_one_line = || self.columns().is_none() && self.body().count() == 1 && bare == held;
        match held.iter().copied().collect::<Vec<_>>()[..] {
            // Under a heading such as "host", which the reader of target lists would take for a row.
            [0] if self.header.is_some() && self.columns().is_none() => Ok(Some(Column::At(0))),
            _ if bare.is_empty() && self.columns().is_none() => Ok(None),
            [] => Ok(None),
            [only] => Ok(Some(Column::At(only))),
            _ if is_one_line() => Ok(Some(Column::Every)),
            [one, other, ..] => Err(self.ambiguous([one, other])),
        }
    }

    fn disagree(&self, one: usize, other: usize) -> bool {
        self.body().any(|row| {
            host_of(row.cell(other)).is_some_and(|host| host_of(row.cell(one)) != Some(host))
        })
    }

    fn ambiguous(&self, columns: [usize; 2]) -> String {
        let [one, other] = columns.map(|column| match self.columns() {
            Some(header) => format!("{} ({})", column + 1, excerpt(header.cell(column), 30)),
            None => (column + 1).to_string(),
        });
        format!(
            "columns {one} and {other} could both be the hosts; \
             head one \"host\" and remove or rename the other, or give one host a line"
        )
    }

    fn urls(&self, column: Column, keep: Keep) -> Result<String, String> {
        let keeps_requests = keep == Keep::Requests;
        let (route, fields) = (self.columns().filter(|_| keeps_requests))
            .map(|header| request_columns(&header.cells))
            .unwrap_or_default();
        let (mut urls, mut line) = (String::new(), 0);
        if self.header.is_some() {
            urls = fields.iter().fold("url".to_owned(), |header, (name, _)| header + "," + name);
        }
        for row in self.body() {
            if has_stray_quote(row.written, self.delimiter) {
                return Err(format!("line {}: a quote is opened and never closed", row.line + 1));
            }
            let written = match column {
                _ if self.is_listing(&row) => row.written.to_owned(),
                Column::At(column) if keeps_requests && self.is_request(&row, column) => {
                    row.written.to_owned()
                }
                Column::At(column) => {
                    let route = route.filter(|&route| is_whole_url(row.cell(route)));
                    self.request(&row, route.unwrap_or(column), &fields)
                }
                Column::Every => {
                    let hosts = row.cells.iter().map(bare).filter(|cell| !cell.is_empty());
                    hosts.map(entry).collect::<Vec<_>>().join("\n")
                }
            };
            urls += &"\n".repeat(row.line.saturating_sub(line));
            urls += &written;
            line = row.line + written.matches('\n').count();
        }
        Ok(urls + "\n")
    }

    fn url(&self, row: &Row<'_>, column: usize) -> String {
        if self.columns().is_some_and(|header| row.width() > header.cells.len()) {
            "(more cells than the header)".to_owned()
        } else if column > 0 && row.written.starts_with('#') {
            "(a row that starts as a comment does)".to_owned()
        } else {
            entry(row.cell(column))
        }
    }

    /// The cells that say how to ask go with a whole URL. A bare host names no route to ask.
    fn request(&self, row: &Row<'_>, column: usize, fields: &[(&str, usize)]) -> String {
        let url = self.url(row, column);
        if fields.is_empty() && !url.contains(DELIMITERS) {
            return url;
        }
        let stated = fields.iter().filter(|_| is_whole_url(row.cell(column)));
        let cells = stated.map(|&(_, at)| row.cells.get(at).unwrap_or_default());
        let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
        std::iter::once(url.as_str()).chain(cells).map(quoted).collect::<Vec<_>>().join(",")
    }
}

#[derive(Clone, Copy)]
enum Column {
    At(usize),
    /// The list is one line of hosts.
    Every,
}

impl Row<'_> {
    fn cell(&self, column: usize) -> &str {
        bare(self.cells.get(column).unwrap_or_default())
    }

    /// Up to the last cell that is filled.
    fn width(&self) -> usize {
        (0..self.cells.len())
            .rfind(|&column| !self.cell(column).is_empty())
            .map_or(0, |last| last + 1)
    }

    fn has_host(&self) -> bool {
        self.cells.iter().take(MAX_COLUMNS).any(|cell| host_of(cell).is_some())
    }
}

/// The rows that are not blank.
fn rows(text: &str, delimiter: char) -> impl Iterator<Item = Row<'_>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter as u8).has_headers(false).flexible(true);
    let (mut reader, mut end, mut line) = (builder.from_reader(text.as_bytes()), 0, 0);
    let next = move || {
        let mut cells = StringRecord::new();
        // Text in memory, in rows of any length, leaves the reader no way to fail.
        reader.read_record(&mut cells).unwrap_or(false).then_some(())?;
        let start = std::mem::replace(&mut end, reader.position().byte() as usize);
        let ends = |text: &str| text.matches(['\r', '\n']).count();
        let (span, written) = (&text[start..end], text[start..end].trim_start());
        line += ends(span);
        Some(Row { line: line - ends(written), written: written.trim_end(), cells })
    };
    std::iter::from_fn(next).filter(|row| row.width() > 0)
}

fn heading(cell: &str) -> Option<Heading> {
    let name = uncommented(cell).replace([' ', '_', '-'], "").to_ascii_lowercase();
    let url = URL_NAMES.iter().position(|known| *known == name);
    match name.strip_suffix('s').unwrap_or(&name) {
        "host" | "hostname" | "fqdn" => Some(Heading::Host),
        "domain" | "domainname" => Some(Heading::Domain),
        "site" | "website" => Some(Heading::Site),
        "name" => Some(Heading::Name),
        _ => url.map(Heading::Url),
    }
}
