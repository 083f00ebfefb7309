//! Tells a list's format from its text, never from its name, and hands it to that reader.

mod bazaar;
mod field;
mod layout;
mod lines;
mod mpp;
mod openapi;
mod records;
mod references;
mod table;
mod well_known;

pub use bazaar::Pagination;
pub use field::URL_NAMES;
pub use table::{has_stray_quote, is_request_cell, request_columns};

use tollscope_evidence::Url;
use tollscope_evidence::json::Json;

use self::layout::Layout;
use crate::listing::trim;
use crate::place::offset_of;
use crate::set::Rows;
use crate::{Format, ListError};

type Read = Result<Format, ListError>;

pub(crate) fn read(text: &str, url: Option<&Url>, rows: &mut Rows<'_, '_>) -> Read {
    let mut lines = lines::significant(text);
    let first = lines.next().ok_or(ListError::Empty)?;
    if let Some(kind) = foreign_kind(text, first) {
        return Err(ListError::Foreign(kind));
    }
    // A title in brackets is not the start of an array.
    let opens_array =
        first.strip_prefix('[').is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    if first.starts_with('{') || opens_array {
        let is_record = |line: &str| line.starts_with('{') && Json::parse(line).is_ok();
        // Two lines are looked at, so that a broken first row costs only itself.
        let is_json_lines = !opens_array
            && !first.ends_with('[')
            && lines.next().into_iter().chain([first]).any(is_record);
        let (comments, document) = text.split_at(offset_of(first, text));
        let document = trim(trim(document).trim_end_matches('`'));
        return match Json::parse(document) {
            Ok(json) => read_document(json, url, rows),
            Err(_) if is_json_lines => records::read_lines(text, rows),
            Err(error) => {
                // Again with the lines above it, so that the error names the file's own line.
                let padded = "\n".repeat(comments.matches('\n').count()) + document;
                Err(ListError::Json(Json::parse(&padded).err().unwrap_or(error)))
            }
        };
    }
    match Layout::of(text) {
        Some(layout) => table::read(text, &layout, rows),
        None if first.contains(':') && Json::parse(first).is_ok() => {
            records::read_lines(text, rows)
        }
        None => lines::read(text, rows),
    }
}

/// An error page with one bare URL in it must not pass for a list of one.
fn foreign_kind(text: &str, first_line: &str) -> Option<&'static str> {
    if text.contains('\0') {
        Some("binary (a spreadsheet, an archive, or UTF-16 added to UTF-8?)")
    } else if first_line.starts_with('<') {
        Some("HTML or XML")
    } else {
        let is_yaml = lines::significant(text).take(5).any(|line| line.starts_with("openapi:"));
        is_yaml.then_some("OpenAPI in YAML (convert it to JSON)")
    }
}

fn read_document(json: Json<'_>, url: Option<&Url>, rows: &mut Rows<'_, '_>) -> Read {
    let Some(document) = json.object() else {
        return records::read_array("", &json.array().unwrap_or_default(), rows);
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
        records::read_array("targets", &targets, rows)
    } else if records::names_a_url(&document) {
        rows.add(json.source(), records::row(json))?;
        Ok(Format::JsonLines)
    } else {
        Err(ListError::UnknownDocument)
    }
}
