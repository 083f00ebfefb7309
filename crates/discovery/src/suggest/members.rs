//! A JSON object being edited. Members keep their order, and values their exact text.

use std::collections::HashSet;

use serde_json::json;
use tollscope_evidence::json::Object;

use crate::MAX_MANIFEST_BYTES;

/// Deeper values are not indented further, so that the text stays in proportion.
const MAX_INDENT: usize = 12;

pub(super) struct Members(Vec<(String, String)>);

impl Members {
    /// Of repeated keys only the last is kept, as that is the one that counts.
    pub fn of(object: &Object<'_>) -> Self {
        let mut seen = HashSet::new();
        let all: Vec<_> = object.iter().collect();
        let last = all.into_iter().rev().filter(|(key, _)| seen.insert(*key));
        let mut members: Vec<_> =
            last.map(|(k, v)| (k.to_owned(), v.source().to_owned())).collect();
        members.reverse();
        Self(members)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.position(key).map(|at| self.0[at].1.as_str())
    }

    pub fn put(&mut self, key: &str, value: String) {
        self.put_at(self.0.len(), key, value);
    }

    pub fn put_first(&mut self, key: &str, value: String) {
        self.put_at(0, key, value);
    }

    pub fn put_after_version(&mut self, key: &str, value: String) {
        self.put_at(self.position("x402Version").map_or(0, |at| at + 1), key, value);
    }

    pub fn retain(&mut self, keeps: impl Fn(&str, &str) -> bool) {
        self.0.retain(|(key, value)| keeps(key, value));
    }

    pub fn to_compact(&self) -> String {
        let members: Vec<String> =
            self.0.iter().map(|(k, v)| format!("{}:{v}", json!(k))).collect();
        format!("{{{}}}", members.join(","))
    }

    /// Indented, unless that would take it past the resolver's cap.
    pub fn to_text(&self) -> String {
        let compact = self.to_compact();
        let indented = reformat(&compact, true) + "\n";
        let fits = indented.len() <= MAX_MANIFEST_BYTES;
        if fits { indented } else { reformat(&compact, false) + "\n" }
    }

    fn put_at(&mut self, index: usize, key: &str, value: String) {
        match self.position(key) {
            Some(existing) => self.0[existing].1 = value,
            None => self.0.insert(index, (key.to_owned(), value)),
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|(existing, _)| existing == key)
    }
}

/// Valid JSON with other white space. A trip through `serde_json::Value` would reorder its keys
/// and round its large numbers.
fn reformat(json: &str, indents: bool) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    let (mut in_string, mut is_escaped, mut last) = (false, false, ' ');
    for c in json.chars() {
        if in_string {
            in_string = is_escaped || c != '"';
            is_escaped = !is_escaped && c == '\\';
        } else if c.is_whitespace() {
            continue;
        } else {
            let (opened, closes) = (matches!(last, '{' | '['), matches!(c, '}' | ']'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if indents && (opened != closes || last == ',') {
                text.push('\n');
                text += &"  ".repeat(depth.min(MAX_INDENT));
            } else if indents && last == ':' {
                text.push(' ');
            }
            (in_string, last) = (c == '"', c);
        }
        text.push(c);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_white_space_changes() {
        let text = r#"{"z" : [ ], "a":{"s":"\\\" {, ","n":[12345678901234567890123,{}]}}"#;
        let indented = "{\n  \"z\": [],\n  \"a\": {\n    \"s\": \"\\\\\\\" {, \",\n    \"n\": [\n      \
                        12345678901234567890123,\n      {}\n    ]\n  }\n}";
        assert_eq!(reformat(text, true), indented);
        assert_eq!(reformat(indented, false), text.replacen(" : [ ], ", ":[],", 1));
    }
}
