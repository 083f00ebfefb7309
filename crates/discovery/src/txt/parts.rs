//! A record cut into its `key=value` parts, each still a slice of the record.

use super::VERSION;

/// Other keys under which people put the manifest's URL, the likeliest first.
pub(super) const POINTER_KEYS: [&str; 5] = ["url", "manifest", "x402-manifest", "href", "uri"];

const OWN_KEYS: [&str; 5] = ["v", "wk", "k", "net", "scheme"];

#[derive(Clone, Copy)]
pub(super) struct Part<'t> {
    pub whole: &'t str,
    pub key: &'t str,
    pub value: &'t str,
}

impl Part<'_> {
    pub fn is(&self, key: &str) -> bool {
        self.key.chars().flat_map(char::to_lowercase).eq(key.chars())
    }
}

pub(super) struct Parts<'t> {
    pub text: &'t str,
    pub all: Vec<Part<'t>>,
    /// Commas and spaces that were taken for semicolons.
    pub wrong_separators: Vec<&'t str>,
}

impl<'t> Parts<'t> {
    /// Splits at semicolons only, as a resolver does.
    pub fn strict(text: &'t str) -> Self {
        Self { text, all: text.split(';').filter_map(part).collect(), wrong_separators: Vec::new() }
    }

    /// Splits as its author meant it: commas or spaces before a known key end a part too.
    pub fn lenient(text: &'t str) -> Self {
        let is_gap = |c: char| c == ',' || c.is_whitespace();
        let mut parts = Self { text, all: Vec::new(), wrong_separators: Vec::new() };
        for piece in text.split(';').map(trim) {
            let (mut start, mut at) = (0, 0);
            while let Some(gap) = piece[at..].find(is_gap).map(|found| at + found) {
                at = piece.len() - piece[gap..].trim_start_matches(is_gap).len();
                if starts_with_known_key(&piece[at..]) {
                    parts.all.extend(part(&piece[start..gap]));
                    parts.wrong_separators.push(&piece[gap..at]);
                    start = at;
                }
            }
            parts.all.extend(part(&piece[start..]));
        }
        parts
    }

    pub fn claims_version(&self) -> bool {
        self.all.iter().any(|part| part.is("v") && part.value == VERSION)
    }

    /// The part with this key. If the key is repeated, the last.
    pub fn get(&self, key: &str) -> Option<Part<'t>> {
        self.all.iter().rev().find(|part| part.is(key)).copied()
    }

    pub fn value(&self, key: &str) -> Option<&'t str> {
        self.get(key).map(|part| part.value)
    }

    /// The items of every part with this key.
    pub fn list(&self, key: &str) -> Vec<String> {
        let items = self.all.iter().filter(|part| part.is(key)).flat_map(|p| p.value.split(','));
        items.map(trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// An HTTPS URL under one of the [`POINTER_KEYS`].
    pub fn url_under_other_key(&self) -> Option<Part<'t>> {
        POINTER_KEYS.iter().filter_map(|key| self.get(key)).find(|part| is_https(part.value))
    }

    /// Like `url_under_other_key`, but takes a malformed URL too. For a record known to be for x402.
    pub fn loose_url_under_other_key(&self) -> Option<Part<'t>> {
        let mut others = POINTER_KEYS.iter().filter_map(|key| self.get(key));
        self.url_under_other_key().or_else(|| others.find(|part| part.value.contains('/')))
    }

    /// The record itself, if it is one HTTPS URL and nothing else.
    pub fn bare_url(&self) -> Option<&'t str> {
        let text = trim(self.text);
        let is_url = is_https(text) && text.len() > "https://".len();
        (is_url && !text.contains(char::is_whitespace)).then_some(text)
    }
}

fn part(piece: &str) -> Option<Part<'_>> {
    let whole = trim(piece);
    whole.split_once('=').map(|(key, value)| Part { whole, key: trim(key), value: trim(value) })
}

fn starts_with_known_key(text: &str) -> bool {
    OWN_KEYS.iter().chain(&POINTER_KEYS).any(|key| {
        text.split_at_checked(key.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(key) && rest.trim_start().starts_with('=')
        })
    })
}

/// White space as JavaScript has it, since the grammar's reference is written in that.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| (c.is_whitespace() && c != '\u{85}') || c == '\u{FEFF}')
}

/// A value without the quotes or brackets that were copied along with it.
pub(super) fn without_quotes(value: &str) -> &str {
    let value = value.trim_matches(|c: char| c.is_whitespace() || "\"'`\\<>“”‘’«»".contains(c));
    let link = value.strip_prefix('[').and_then(|rest| rest.split_once("](")?.1.strip_suffix(')'));
    let inside = |[open, close]: [char; 2]| value.strip_prefix(open)?.strip_suffix(close);
    link.or_else(|| [['(', ')'], ['[', ']'], ['{', '}']].into_iter().find_map(inside))
        .unwrap_or(value)
}

/// In any letter case.
pub(super) fn is_https(text: &str) -> bool {
    text.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("https://"))
}

/// What is between quotes around the whole record, with strings joined as `dig` parts them.
pub(super) fn unquoted(text: &str) -> Option<String> {
    let pairs = [("\"", "\""), ("'", "'"), ("“", "”"), ("\\\"", "\\\"")];
    let inside = |(open, close): &(&str, &str)| trim(text).strip_prefix(open)?.strip_suffix(close);
    pairs.iter().find_map(inside).map(|inner| inner.replace("\" \"", "").replace("\\;", ";"))
}
