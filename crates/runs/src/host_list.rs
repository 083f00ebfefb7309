//! Bare host names, which a census and an audit take and a target list does not.

use std::collections::BTreeSet;

use csv::{ReaderBuilder, StringRecord};
use tollscope_discovery::{Host, Site};
use tollscope_evidence::json::Json;
use tollscope_evidence::parse_url;
use tollscope_evidence::text::excerpt;
use tollscope_lists::has_stray_quote;

/// The likeliest last, since that one wins a tie.
const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];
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
}

/// The same list with each bare host as a URL on the same line, so that the reader of target lists
/// accounts for every row. A list that has no bare host comes back as it is.
pub fn as_urls(text: String) -> Result<String, String> {
    let plain: String =
        text.lines().flat_map(|line| [if is_comment(line) { "" } else { line }, "\n"]).collect();
    if let Ok(json) = Json::parse(&plain) {
        let items = json.array().or_else(|| json.get("hosts")?.array()).unwrap_or_default();
        let cells: Vec<_> = items.into_iter().map(cell_of).collect();
        let has_bare_host = cells.iter().any(|cell| as_url(cell).is_some());
        return Ok(if has_bare_host {
            cells.iter().map(|cell| entry(cell) + "\n").collect()
        } else {
            text
        });
    }
    // JSON lines, or a broken document, which the reader of target lists explains.
    let start = plain.trim_start();
    let is_array = start.strip_prefix('[').is_some_and(|s| s.trim_start().starts_with(['{', '"']));
    if is_array || start.starts_with(['{', '<']) {
        return Ok(text);
    }
    let table = Table::of(&plain);
    table.column()?.map_or(Ok(text), |column| table.urls(column))
}

/// An item of a JSON list: a string, or an object with a key that could head a column of hosts.
fn cell_of(item: Json<'_>) -> String {
    let keys = ["url", "resource", "endpoint", "host", "hostname", "domain"];
    let named = || {
        let members = item.object()?;
        let under = |key: &&str| members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        keys.iter().find_map(|key| under(key)?.1.string())
    };
    item.string().or_else(named).unwrap_or_default().into_owned()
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
        Self { text, delimiter, header: named.min_by_key(|row| row.width() == 1) }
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
        self.columns().is_none() && row.cell(0).contains("://") && as_url(row.cell(0)).is_none()
    }

    /// Where the hosts are, or `None` if this is for the reader of target lists as it stands.
    fn column(&self) -> Result<Option<Column>, String> {
        let (mut held, mut bare) = (BTreeSet::new(), BTreeSet::new());
        held.extend(
            self.body()
                .any(|row| self.is_listing(&row))
                .then_some(0)
                .filter(|_| self.header.is_some()),
        );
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

    fn urls(&self, column: Column) -> Result<String, String> {
        let (mut urls, mut line) = (String::new(), 0);
        for row in self.body() {
            if has_stray_quote(row.written, self.delimiter) {
                return Err(format!("line {}: a quote is opened and never closed", row.line + 1));
            }
            urls += &"\n".repeat(row.line - std::mem::replace(&mut line, row.line));
            urls += &match column {
                _ if self.is_listing(&row) => row.written.to_owned(),
                _ if self.columns().is_some_and(|header| row.width() > header.cells.len()) => {
                    "(more cells than the header)".to_owned()
                }
                Column::At(1..) if row.written.starts_with('#') => {
                    "(a row that starts as a comment does)".to_owned()
                }
                Column::At(column) => entry(row.cell(column)),
                Column::Every => row
                    .cells
                    .iter()
                    .map(bare)
                    .filter(|cell| !cell.is_empty())
                    .map(entry)
                    .collect::<Vec<_>>()
                    .join("\n"),
            };
        }
        Ok(urls + "\n")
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

/// A first column may be headed `#`, and hold cells such as `#1` or `#N/A`.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    let is_cell = |rest: &str| {
        rest.split_once(DELIMITERS).is_some_and(|(first, _)| !first.contains([' ', '.', ':']))
    };
    line.strip_prefix('#').is_some_and(|rest| !is_cell(rest))
        || line.starts_with("// ")
        || line.starts_with("```")
}

fn heading(cell: &str) -> Option<Heading> {
    let name = uncommented(cell).replace([' ', '_', '-'], "").to_ascii_lowercase();
    let url = ["url", "resource", "endpoint", "endpointurl", "apiurl", "uri", "link"]
        .iter()
        .position(|known| *known == name);
    match name.strip_suffix('s').unwrap_or(&name) {
        "host" | "hostname" | "fqdn" => Some(Heading::Host),
        "domain" | "domainname" => Some(Heading::Domain),
        "site" | "website" => Some(Heading::Site),
        "name" => Some(Heading::Name),
        _ => url.map(Heading::Url),
    }
}

/// A line for the reader of target lists. In brackets, a cell is set aside whatever it holds.
fn entry(cell: &str) -> String {
    let url = || parse_url(cell).ok().map(String::from);
    as_url(cell).or_else(url).unwrap_or_else(|| match cell {
        "" => "(no host)".to_owned(),
        _ if cell.contains('@') => "(a cell with an @)".to_owned(),
        _ => format!("({})", excerpt(cell, 60).replace(DELIMITERS, " ").replace(['\r', '\n'], " ")),
    })
}

fn uncommented(cell: &str) -> &str {
    bare(cell.split('#').next().unwrap_or_default())
}

fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"'\u{FEFF}\u{200B}\u{1A}".contains(c))
}

/// The host of a cell that is a bare host or a URL.
fn host_of(cell: &str) -> Option<Host> {
    Host::of(&parse_url(as_url(cell).as_deref().unwrap_or(bare(cell))).ok()?).ok()
}

/// A word, a number or a path is not taken for a host.
fn as_url(cell: &str) -> Option<String> {
    let cell = Some(uncommented(cell).trim_end_matches('/'));
    let cell = cell.filter(|cell| !cell.contains(['/', '?', ' ', '\t', '\r', '\n']))?;
    let site: Site = cell.parse().ok()?;
    let is_name = site.host.walk().next().is_some();
    let is_address =
        cell.starts_with(site.host.as_str()) && site.host.as_str().contains(['.', '[']);
    (is_name || is_address).then(|| site.url("/").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urls(list: &str) -> String {
        as_urls(list.into()).unwrap()
    }

    #[test]
    fn hosts_become_urls_and_keep_their_lines() {
        let both = "https://a.test/\nhttps://b.test/\n";
        for list in
            ["A.test.\n\"b.test\" # ours, j.smith", "a.test, b.test", "a.test\nhttps://b.test/"]
        {
            assert_eq!(urls(list), both, "{list}");
        }
        for json in
            [r#"["a.test", "https://b.test/"]"#, "# ours\n[{\"host\": \"a.test\"}, \"b.test\"]"]
        {
            assert_eq!(urls(json), both, "{json}");
        }
        assert_eq!(
            urls("rank,host\n#1,a.test\n2,b.test"),
            "\n(a row that starts as a comment does)\nhttps://b.test/\n"
        );
        let table = "Our sellers\nDomain;Host;Price\nx.test;a.x.test;1.5\n;;\nx.test;soon;2";
        assert_eq!(urls(table), "\n\nhttps://a.x.test/\n\n(soon)\n");
        assert_eq!(urls("1.5\n192.0.2.1"), "(1.5)\nhttps://192.0.2.1/\n");
    }

    #[test]
    fn only_the_column_of_hosts_is_taken() {
        for table in [
            "host,kind\na.test,domain\nb.test,host",
            "a.test,domain\nb.test,name",
            "name,endpoint\nWeather.ai,a.test\nMaps.io,https://b.test/",
            "site,owner\na.test,john.smith\nb.test,jane.doe",
            "note,host\n\"one, c.test,\nd.test\",a.test\nSeller #2,b.test",
            "# from https://c.test/\nhost,notes\na.test,https://c.test/docs\nb.test,",
            "Hosts\n#\tHost name\n1\ta.test\n2\tb.test",
            "host,url\na.test,https://a.test/x\nb.test,",
            "name,price\na.test,1.5\nb.test,2",
        ] {
            let found = urls(table);
            assert_eq!(
                found.split_whitespace().collect::<Vec<_>>(),
                ["https://a.test/", "https://b.test/"],
                "{table}"
            );
        }
        for list in [
            "name,url\nWeather.ai,https://a.test/",
            "https://a.test/?in=x,b.test",
            "POST,https://a.test/",
        ] {
            assert_eq!(urls(list), list);
        }
    }

    #[test]
    fn a_table_that_can_be_read_two_ways_is_refused() {
        for (table, why) in [
            ("name,address\nWeather.ai,a.test", "columns 1 (name) and 2 (address)"),
            ("seller,owner\na.test,john.smith", "columns 1 and 2"),
            ("a.test,john.smith\nb.test,jane.doe", "columns 1 and 2"),
            ("host,url\na.test,https://docs.test/", "columns 1 (host) and 2 (url)"),
            ("host,note\na.test,\"open\nb.test,x", "line 2: a quote"),
            ("host,note\na.test,\"open\nb.test,5\" disk", "line 2: a quote"),
        ] {
            assert!(as_urls(table.into()).unwrap_err().starts_with(why), "{table}");
        }
    }
}
