//! JSON laid out for reading, so that a value's place in it can be shown.
//!
//! The checks read this text and not the wire's, which makes every value a slice of it.

use tollscope_evidence::json::{Json, Object};
use tollscope_evidence::text;

use crate::Excerpt;

/// Deeper values stay on one line, which bounds how far the text can grow.
const MAX_INDENTED_DEPTH: usize = 6;
const MAX_LINE_CHARS: usize = 76;
const LINES_BEFORE: usize = 1;
const LINES_AFTER: usize = 1;

/// An object that is short of a field is shown for this many lines.
const OBJECT_LINES: usize = 7;

pub(crate) struct Document {
    pub source: String,
    text: String,
    line_ends: Vec<usize>,
}

impl Document {
    pub fn new(source: impl Into<String>, json: Json<'_>) -> Self {
        let text = indent(json.source());
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { source: source.into(), text, line_ends }
    }

    pub fn root(&self) -> Json<'_> {
        Json::parse(&self.text).expect("white space between tokens keeps JSON valid")
    }

    pub fn members(&self) -> Object<'_> {
        self.root().object().unwrap_or_default()
    }

    /// The lines around a value. Of a value on several lines, the opening bracket is marked.
    pub fn excerpt(&self, value: Json<'_>) -> Excerpt {
        let start = text::offset_in(&self.text, value.source());
        let marked = value.source().lines().next().unwrap_or_default();
        let is_block = marked.len() < value.source().len();
        let (above, below) = (&self.text[..start], &self.text[start + marked.len()..]);
        let (lines_before, lines_after) = match is_block {
            true => (0, value.source().lines().take(OBJECT_LINES + 1).count() - 1),
            false => (LINES_BEFORE, LINES_AFTER),
        };
        let cut = |line: &str| text::excerpt(line, MAX_LINE_CHARS);
        let mut before: Vec<String> = above.rsplit('\n').take(lines_before + 1).map(cut).collect();
        before.reverse();
        let after: Vec<String> = below.split('\n').take(lines_after + 1).map(cut).collect();
        Excerpt {
            source: self.source.clone(),
            first_line: Some(self.line_ends.partition_point(|&end| end < start) + 2 - before.len()),
            before: before.join("\n"),
            marked: text::excerpt(marked, MAX_LINE_CHARS - 16),
            after: after.join("\n"),
        }
    }
}

/// Changes only the white space between tokens, so every string and number stays as written.
fn indent(json: &str) -> String {
    let mut text = String::with_capacity(json.len() * 2);
    let (mut depth, mut in_string, mut is_escaped, mut just_opened) = (0, false, false, false);
    let break_line = |text: &mut String, level: usize, depth: usize| {
        if depth <= MAX_INDENTED_DEPTH {
            text.push('\n');
            text.extend(std::iter::repeat_n("  ", level));
        }
    };
    for c in json.chars() {
        if in_string {
            in_string = is_escaped || c != '"';
            is_escaped = !is_escaped && c == '\\';
            text.push(c);
            continue;
        }
        if c.is_ascii_whitespace() {
            continue;
        }
        let closes = matches!(c, '}' | ']');
        if std::mem::take(&mut just_opened) != closes {
            break_line(&mut text, depth - usize::from(closes), depth);
        }
        text.push(c);
        match c {
            '{' | '[' => (depth, just_opened) = (depth + 1, true),
            '}' | ']' => depth -= 1,
            ',' => break_line(&mut text, depth, depth),
            ':' => text.push(' '),
            _ => in_string = c == '"',
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(json: &str) -> Document {
        Document::new("body", Json::parse(json).unwrap())
    }

    #[test]
    fn values_stay_as_they_were_written() {
        assert_eq!(
            document(r#"{ "a":[ ],"b" :[1e999,"\\\" ,{"],"c":{}}"#).text,
            "{\n  \"a\": [],\n  \"b\": [\n    1e999,\n    \"\\\\\\\" ,{\"\n  ],\n  \"c\": {}\n}"
        );
    }

    #[test]
    fn an_excerpt_marks_the_value_and_numbers_its_first_line() {
        let document = document(r#"{"a":1,"b":2,"c":"é","d":4,"e":5}"#);
        let excerpt = document.excerpt(document.root().get("c").unwrap());
        assert_eq!(excerpt.first_line, Some(3));
        assert_eq!(
            [excerpt.before, excerpt.marked, excerpt.after],
            ["  \"b\": 2,\n  \"c\": ", "\"é\"", ",\n  \"d\": 4,"]
        );
    }

    #[test]
    fn deep_nesting_does_not_multiply_the_text() {
        let json = "[".repeat(100_000) + &"]".repeat(100_000);
        assert!(document(&json).text.len() < json.len() + 200);
    }
}
