//! CSV and its kin, as spreadsheets save them.

use csv::{ReaderBuilder, StringRecord};

use super::Read;
use super::field::Field;
use super::layout::{Layout, MAX_COLUMNS, declared_delimiter};
use super::lines::{self, unquoted};
use crate::error::{Fault, Row, quote};
use crate::listing::{Listing, is_method, trim, url_of};
use crate::place::offset_of;
use crate::set::Rows;
use crate::{Format, ListError, example};

/// For each of [`Field::ALL`], its column.
type Columns = [Option<usize>; Field::ALL.len()];

pub(super) fn read(text: &str, layout: &Layout<'_>, rows: &mut Rows<'_, '_>) -> Read {
    let (titles, table) = text.split_at(layout.header.map_or(0, |line| offset_of(line, text)));
    for line in lines::significant(titles).filter(|line| line.contains("://")) {
        rows.add(line, Err(Fault::unreadable("it is above the header")))?;
    }
    let mut reader = ReaderBuilder::new()
        .delimiter(layout.delimiter as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(table.as_bytes());
    let (mut record, mut end) = (StringRecord::new(), 0);
    let mut header: Option<(Columns, usize)> = None;
    // Text in memory, in rows of any length, leaves the reader no way to fail.
    while reader.read_record(&mut record).unwrap_or(false) {
        let start = std::mem::replace(&mut end, reader.position().byte() as usize);
        let written = trim(&table[start..end]);
        if has_stray_quote(written, layout.delimiter) {
            return Err(ListError::UnclosedQuote(rows.place(written)));
        }
        if layout.header.is_some() && header.is_none() {
            header = Some((named_columns(&record), record.len()));
            continue;
        }
        let is_header = match layout.header {
            Some(line) => trim(line) == written,
            None => Field::Url.is_named(written),
        };
        let is_no_row = lines::is_comment(written)
            || declared_delimiter(written).is_some()
            || is_header
            || record.iter().all(|cell| trim(cell).is_empty());
        let url_cell = header
            .and_then(|(columns, _)| columns[Field::Url as usize])
            .filter(|&column| column > 0);
        if written.starts_with('#')
            && url_cell
                .and_then(|column| record.get(column))
                .is_some_and(|cell| cell.contains("://"))
        {
            let detail = "it starts with #, as a comment does; quote its first cell to keep it";
            rows.add(written, Err(Fault::unreadable(detail)))?;
        } else if !is_no_row {
            let columns = match header {
                Some((columns, width)) => within(width, &record).map(|()| columns),
                None => columns_by_content(&record),
            };
            rows.add(written, columns.and_then(|columns| row(&record, columns)))?;
        }
    }
    Ok(Format::Csv)
}

/// Whether a row runs over several lines by mistake, and so has swallowed the rows below it: its
/// quote is never closed, or is closed in the middle of a cell.
pub fn has_stray_quote(row: &str, delimiter: char) -> bool {
    let is_cell_end = |after: &str| {
        let after = after.trim_start_matches(' ');
        after.is_empty() || after.starts_with(delimiter)
    };
    let mut pieces = row.split('"').skip(1);
    // Inside quotes and outside them in turn. A doubled quote leaves an empty piece outside.
    let mut pairs = std::iter::from_fn(|| Some((pieces.next()?, pieces.next())));
    row.contains('\n') && pairs.any(|(_, after)| !after.is_some_and(is_cell_end))
}

/// Under a header, the column of URLs, and those that say how to ask, each with its usual name.
pub fn request_columns(header: &StringRecord) -> (Option<usize>, Vec<(&'static str, usize)>) {
    let columns = named_columns(header);
    let others = Field::ALL.into_iter().filter(|field| *field != Field::Url);
    let named = others.filter_map(|field| Some((field.names()[0], columns[field as usize]?)));
    (columns[Field::Url as usize], named.collect())
}

/// Whether a cell under no header is a method or a JSON object, and so says how to ask.
pub fn is_request_cell(cell: &str) -> bool {
    is_method(cell) || cell.starts_with('{')
}

fn named_columns(header: &StringRecord) -> Columns {
    Field::ALL.map(|field| field.among(|| header.iter().zip(0..MAX_COLUMNS)))
}

/// A cell too many means that a delimiter was not quoted, and that the cells have shifted.
fn within(width: usize, record: &StringRecord) -> Result<(), Fault> {
    if record.iter().skip(width).all(|cell| trim(cell).is_empty()) {
        return Ok(());
    }
    let cells = record.len();
    Err(Fault::unreadable(format!(
        "it has {cells} cells and the header {width}; quote a cell that holds the delimiter"
    )))
}

fn columns_by_content(record: &StringRecord) -> Result<Columns, Fault> {
    let mut columns = Columns::default();
    for (column, cell) in record.iter().map(|cell| unquoted(trim(cell))).enumerate() {
        let field = match cell.as_bytes() {
            [] => continue,
            [b'{' | b'[', ..] => Some(Field::Body),
            _ if cell.contains("://") => Some(Field::Url),
            _ if is_method(cell) => Some(Field::Method),
            [b'0'..=b'9', ..] if cell.contains(['-', '/']) => Some(Field::LiveFrom),
            _ => None,
        };
        if field.is_none_or(|field| columns[field as usize].replace(column).is_some()) {
            let detail = format!(
                "cannot tell what {} is; give the table a header with a url column, or if each \
                 line is one URL, head them with the word url",
                quote(cell)
            );
            return Err(Fault::unreadable(detail));
        }
    }
    Ok(columns)
}

fn row(record: &StringRecord, columns: Columns) -> Row {
    let cell = |field: Field| {
        Some(trim(record.get(columns[field as usize]?)?)).filter(|cell| !cell.is_empty())
    };
    // Quotes survive the CSV reader when a space comes before them.
    let text = |field: Field| cell(field).map(unquoted);
    let url = url_of(text(Field::Url).ok_or_else(|| Fault::unreadable("it has no URL"))?)?;
    let listing = Listing {
        listed_url: text(Field::ListedUrl),
        method: text(Field::Method),
        example: cell(Field::Body).map(example::of_cell).transpose()?,
        mcp_tool: text(Field::McpTool),
        live_from: text(Field::LiveFrom),
        ..Listing::default()
    };
    listing.at(url)
}
