//! Tells a list's format from its text, never from its name, and hands it to that reader.

mod bazaar;
mod field;
mod host_column;
mod layout;
mod lines;
mod mpp;
mod openapi;
mod records;
mod references;
mod table;
mod well_known;

pub use bazaar::Pagination;

use tollscope_evidence::Url;
use tollscope_evidence::json::Json;
use tollscope_evidence::text::offset_in;

use self::layout::Layout;
use crate::listing::trim;
use crate::set::Rows;
use crate::{Entries, Format, ListError};

type Read = Result<Format, ListError>;

pub(crate) fn read(text: &str, url: Option<&Url>, rows: &mut Rows<'_, '_>) -> Read {
    if let Some(at) = text.find('\0') {
        return Err(ListError::NotText(rows.place(&text[at..])));
    }
    let first = lines::significant(text).next().ok_or(ListError::Empty)?;
    if let Some(kind) = foreign_kind(text, first) {
        return Err(ListError::Foreign(kind));
    }
    if let Some(read) = read_json(text, first, url, rows) {
        return read;
    }
    match Layout::of(text, rows.entries()) {
        Some(layout) => lines::read_one_line(text, layout.delimiter, rows)
            .unwrap_or_else(|| table::read(text, &layout, rows)),
        None if first.contains(':') && Json::parse(first).is_ok() => {
            records::read_lines(text, rows)
        }
        None => lines::read(text, rows),
    }
}

/// `None` if the text, whose first significant line is `first`, is not meant as JSON.
fn read_json(text: &str, first: &str, url: Option<&Url>, rows: &mut Rows<'_, '_>) -> Option<Read> {
    let after_bracket = first.strip_prefix(['{', '['])?;
    let (comments, document) = text.split_at(offset_in(text, first));
    let document = trim(trim(document).trim_end_matches('`'));
    let error = match Json::parse(document) {
        Ok(json) => return Some(read_document(json, url, rows)),
        Err(error) => error,
    };
    if first.starts_with('[') {
        // A title or an IPv6 address in brackets is not the start of an array.
        if after_bracket.starts_with(char::is_alphabetic)
            || rows.entries().url(lines::plain(first)).is_ok()
        {
            return None;
        }
    } else if !first.ends_with('[') {
        // Two lines are looked at, so that a broken first row costs only itself.
        let is_record = |line: &str| line.starts_with('{') && Json::parse(line).is_ok();
        if lines::significant(text).take(2).any(is_record) {
            return Some(records::read_lines(text, rows));
        }
    }
    // Again with the lines above it, so that the error names the file's own line.
    let padded = "\n".repeat(comments.matches('\n').count()) + document;
    Some(Err(ListError::Json(Json::parse(&padded).err().unwrap_or(error))))
}

/// An error page with one bare URL in it must not pass for a list of one.
fn foreign_kind(text: &str, first_line: &str) -> Option<&'static str> {
    if first_line.starts_with('<') {
        return Some("HTML or XML");
    }
    let is_yaml = lines::significant(text).take(5).any(|line| line.starts_with("openapi:"));
    is_yaml.then_some("OpenAPI in YAML (convert it to JSON)")
}

fn read_document(json: Json<'_>, url: Option<&Url>, rows: &mut Rows<'_, '_>) -> Read {
    let entries = rows.entries();
    let Some(document) = json.object() else {
        return records::read_array("", &json.array().unwrap_or_default(), entries, rows);
    };
    let array = |key: &str| document.get(key)?.array();
    if document.get("openapi").is_some() && document.get("paths").is_some() {
        openapi::read(json, url, rows)
    } else if let Some(items) = array("items") {
        bazaar::read(&document, "items", &items, rows)
    } else if let Some(resources) = array("resources") {
        let has_items = || resources.iter().filter_map(|r| r.object()).any(|r| bazaar::is_item(&r));
        if !url.is_some_and(well_known::is_served_at) && has_items() {
            bazaar::read(&document, "resources", &resources, rows)
        } else {
            well_known::read(&resources, url, rows)
        }
    } else if let Some(services) = array("services") {
        mpp::read(&services, rows)
    } else if let Some(targets) = array("targets") {
        records::read_array("targets", &targets, entries, rows)
    } else if let Some(hosts) = array("hosts").filter(|_| entries != Entries::Urls) {
        records::read_array("hosts", &hosts, entries, rows)
    } else if records::url_member(&document, entries).is_some() {
        rows.add(json.source(), records::row(json, entries))?;
        Ok(Format::JsonLines)
    } else {
        Err(ListError::UnknownDocument)
    }
}
