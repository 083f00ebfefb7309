//! Reads the TOML files that are a `format` and one list of flat tables: tokens and pins.

use std::collections::BTreeMap;

use toml_edit::{Document, Item, TableLike, Value};

/// The only version of either file so far.
pub(crate) const FORMAT: i64 = 1;

const MAX_ROWS: usize = 10_000;

/// A fault in a file of tokens or of pins.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
#[non_exhaustive]
pub struct FileError {
    /// Where it is, counted from 1.
    pub line: usize,
    /// What is wrong.
    pub problem: String,
}

/// One table, with each value as text beside its line.
pub(crate) struct Row {
    line: usize,
    values: BTreeMap<&'static str, (String, usize)>,
}

impl Row {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(|(value, _)| value.as_str())
    }

    pub fn require(&self, key: &str) -> Result<&str, FileError> {
        self.get(key).ok_or_else(|| self.error(key, format!("this entry has no {key}")))
    }

    /// An error at a key's line, or at the entry's if it has no such key.
    pub fn error(&self, key: &str, problem: impl Into<String>) -> FileError {
        let line = self.values.get(key).map_or(self.line, |(_, line)| *line);
        FileError { line, problem: problem.into() }
    }
}

/// Whether a key is `name`, however its words are cased and joined.
pub(crate) fn is_key(written: &str, name: &str) -> bool {
    let plain = |key: &str| key.to_ascii_lowercase().replace(['-', '_'], "");
    plain(written) == plain(name)
}

struct Lines(Vec<usize>);

impl Lines {
    fn of(&self, span: Option<std::ops::Range<usize>>) -> usize {
        let offset = span.map_or(0, |span| span.start);
        self.0.partition_point(|&line_end| line_end < offset) + 1
    }
}

/// Names a slip on the line of a syntax error that the parser's own message hides.
pub fn toml_hint(text: &str, span: Option<std::ops::Range<usize>>) -> &'static str {
    let at = text.floor_char_boundary(span.map_or(0, |span| span.start));
    let line =
        text[text[..at].rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or_default();
    match () {
        () if line.contains('\u{A0}') => "; the line has a no-break space",
        () if line.contains(['“', '”', '‘', '’']) => "; the line has curly quotes",
        () if line.contains('\\') => "; put a path with backslashes in single quotes",
        () => "",
    }
}

/// The file's own `top_keys`, and each `[[list]]` entry. Any other key is an error.
pub(crate) fn read(
    text: &str,
    top_keys: &[&'static str],
    list: &str,
    keys: &[&'static str],
) -> Result<(Row, Vec<Row>), FileError> {
    let lines = Lines(text.match_indices('\n').map(|(at, _)| at).collect());
    let document = Document::parse(text).map_err(|error| FileError {
        line: lines.of(error.span()),
        problem: format!("not TOML: {}{}", error.message(), toml_hint(text, error.span())),
    })?;
    let top = read_table(document.as_table(), 1, top_keys, Some(list), &lines)?;
    match top.get("format") {
        Some(format) if format == FORMAT.to_string() => {}
        Some(other) => {
            let problem = format!("format {other} is unknown; this version reads format {FORMAT}");
            return Err(top.error("format", problem));
        }
        None => return Err(top.error("format", format!("start the file with format = {FORMAT}"))),
    }
    let mut rows = Vec::new();
    for (_, item) in document.iter().filter(|(key, _)| is_key(key, list)) {
        let tables = item.as_array_of_tables().ok_or_else(|| FileError {
            line: lines.of(item.span()),
            problem: format!("begin each entry with the line [[{list}]]"),
        })?;
        for table in tables {
            let line = lines.of(table.span());
            if rows.len() == MAX_ROWS {
                let problem = format!("there are more than the limit of {MAX_ROWS} entries");
                return Err(FileError { line, problem });
            }
            rows.push(read_table(table, line, keys, None, &lines)?);
        }
    }
    Ok((top, rows))
}

fn read_table(
    table: &dyn TableLike,
    line: usize,
    keys: &[&'static str],
    list: Option<&str>,
    lines: &Lines,
) -> Result<Row, FileError> {
    let mut values = BTreeMap::new();
    for (written, item) in table.iter().filter(|(key, _)| !list.is_some_and(|l| is_key(key, l))) {
        let line = lines.of(table.key(written).and_then(|key| key.span()));
        let fail = |problem| Err(FileError { line, problem });
        let Some(&key) = keys.iter().find(|key| is_key(written, key)) else {
            let known: Vec<&str> = keys.iter().copied().chain(list).collect();
            return fail(format!("unknown key {written:?}; the keys are {}", known.join(", ")));
        };
        let Some(value) = plain_value(item) else {
            return fail(format!(
                "{key} takes text in quotes or a whole number, and cannot be empty"
            ));
        };
        if values.insert(key, (value, line)).is_some() {
            return fail(format!("{key} is given twice"));
        }
    }
    Ok(Row { line, values })
}

fn plain_value(item: &Item) -> Option<String> {
    match item.as_value()? {
        Value::String(text) => {
            // Text copied from a web page has no-break spaces.
            Some(text.value().replace('\u{A0}', " ").trim().to_owned())
                .filter(|text| !text.is_empty())
        }
        Value::Integer(number) => Some(number.value().to_string()),
        Value::Boolean(truth) => Some(truth.value().to_string()),
        Value::Datetime(date) => Some(date.value().to_string()),
        _ => None,
    }
}
