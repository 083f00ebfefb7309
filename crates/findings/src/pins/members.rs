//! Every member of a challenge, as a path and a value, and whether a pin's own list admits them.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use tollscope_evidence::json::Json;
use tollscope_evidence::text::excerpt;
use tollscope_payment::same_address;

use super::known::Known;
use super::{Reason, Refusal};
use crate::finding::quoted;

const MAX_DEPTH: usize = 32;
const MAX_MEMBERS: usize = 1024;
/// Of the paths, and of the values that a pin would have to name.
const MAX_BYTES: usize = 64 * 1024;
/// A refusal shows no more than this of a path, a value or a line to add.
const MAX_SHOWN_CHARS: usize = 240;

/// The members that name a payee or a token, for a refusal's reason.
#[rustfmt::skip]
const REASONS: [(Reason, &[&str]); 2] = [
    (Reason::PayeeNotPinned, &[
        "recipient", "networkId", "escrowContract", "feeRecipient", "destinationRecipient",
        "destinationTag", "refundTo", "(payee)",
    ]),
    (Reason::AssetNotPinned, &["verifyingContract", "issuer"]),
];

/// What a member can do, from the least to the most. [`super::table`] says which each is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Term,
    Harmless,
    Ordinary,
    Held,
}

/// A member's value, as a pins file writes it. Its type counts: `"false"` is true in JavaScript.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a member is its path in quotes, then text, a whole number, true, false, \
    { json = \"...\" } or { any = true }")]
pub(super) enum Value {
    Text(String),
    Integer(i64),
    Flag(bool),
    Json { json: String },
    Any { any: bool },
}

impl Value {
    pub fn of(json: Json<'_>) -> Self {
        let source = json.source();
        match (json.string(), source.parse::<i64>(), source.parse::<bool>()) {
            (Some(text), ..) => Self::Text(text.into()),
            (_, Ok(number), _) => Self::Integer(number),
            (.., Ok(flag)) => Self::Flag(flag),
            _ => Self::Json { json: source.split_whitespace().collect() },
        }
    }

    fn admits(&self, live: &Self) -> bool {
        match (self, live) {
            (Self::Text(pinned), Self::Text(live)) => same_address(pinned, live),
            _ => self == live,
        }
    }

    pub fn to_toml(&self) -> toml_edit::Value {
        let table = |key, value: toml_edit::Value| toml_edit::Value::from_iter([(key, value)]);
        match self {
            Self::Text(text) => one_line(text),
            Self::Integer(number) => (*number).into(),
            Self::Flag(flag) => (*flag).into(),
            Self::Json { json } => table("json", json.into()),
            Self::Any { any } => table("any", (*any).into()),
        }
    }
}

/// The file's line ends may be rewritten, so a value must have none. JSON's escapes are TOML's.
fn one_line(text: &str) -> toml_edit::Value {
    let written = serde_json::Value::from(text).to_string().replace('\u{7F}', "\\u007F");
    written.parse().unwrap_or_else(|_| text.into())
}

#[derive(Debug, Clone)]
pub(super) struct Member {
    pub path: String,
    pub value: Value,
    pub role: Role,
}

/// The members of one part of a response. An error is a sentence that says why it is unreadable.
#[derive(Debug, Default)]
pub(super) struct Members {
    pub all: Vec<Member>,
    bytes: usize,
}

/// A member's path, and its shape, which is the same for every item of a list.
#[derive(Clone)]
pub(super) struct Path {
    pub text: String,
    shape: String,
    pub depth: usize,
}

impl Path {
    pub fn root(name: &str) -> Self {
        Self { text: name.to_owned(), shape: name.to_owned(), depth: 0 }
    }

    fn with(&self, text: &str, shape: &str) -> Self {
        let (text, shape) = (self.text.clone() + text, self.shape.clone() + shape);
        Self { text, shape, depth: self.depth + 1 }
    }

    /// Any other key is quoted, so that none can pass for a path.
    pub fn key(&self, key: &str) -> Self {
        let is_plain = |b: u8| b.is_ascii_alphanumeric() || b"_-".contains(&b);
        let step = match !key.is_empty() && key.bytes().all(is_plain) {
            true if self.text.is_empty() => key.to_owned(),
            true => format!(".{key}"),
            false => format!("[{}]", serde_json::Value::from(key)),
        };
        self.with(&step, &step)
    }

    pub fn item(&self, index: usize) -> Self {
        self.with(&format!("[{index}]"), "[]")
    }
}

impl Members {
    pub fn push(&mut self, path: String, value: Value, role: Role) -> Result<(), String> {
        self.bytes += path.len();
        if let (Value::Text(text) | Value::Json { json: text }, true) =
            (&value, role > Role::Harmless)
        {
            self.bytes += text.len();
        }
        self.all.push(Member { path, value, role });
        if self.all.len() > MAX_MEMBERS || self.bytes > MAX_BYTES {
            return Err("A challenge has too many members, or too long ones, to check.".to_owned());
        }
        Ok(())
    }

    /// Adds a value and all that is in it, but for the keys of its own that are read elsewhere.
    pub fn walk(
        &mut self,
        known: &Known<'_>,
        path: &Path,
        json: Json<'_>,
        skipped: &[&str],
    ) -> Result<(), String> {
        if known.is_opaque(&path.shape) {
            return Ok(());
        }
        if path.depth > MAX_DEPTH || path.text.len() > MAX_BYTES / MAX_DEPTH {
            return Err("A challenge has a member too deep to check.".to_owned());
        }
        let (members, items) =
            (json.object().unwrap_or_default(), json.array().unwrap_or_default());
        let mut seen = HashMap::new();
        for (key, value) in members.iter() {
            // Go and .NET match keys in any case, and parsers differ on which of two counts.
            match seen.insert(key.to_uppercase().to_lowercase(), (key, value)) {
                None if !skipped.contains(&key) => self.walk(known, &path.key(key), value, &[])?,
                Some(earlier) if earlier != (key, value) => {
                    return Err(format!(
                        "The key {} is repeated, or in another case.",
                        quoted(key)
                    ));
                }
                _ => {}
            }
        }
        for (index, item) in items.iter().enumerate() {
            self.walk(known, &path.item(index), *item, &[])?;
        }
        if !seen.is_empty() || !items.is_empty() || known.is_left_out(&path.shape, json) {
            return Ok(());
        }
        self.push(path.text.clone(), Value::of(json), known.role(&path.shape, json))
    }
}

/// A member that is not as a pin has it.
pub(super) struct Difference<'a> {
    path: &'a str,
    live: Option<&'a Value>,
    pinned: Option<&'a Value>,
}

/// Where `live` departs from a pin's members. One whose role is `free` or less need not be named.
pub(super) fn differences<'a>(
    named: &'a BTreeMap<String, Value>,
    live: &[&'a Member],
    free: Role,
) -> Vec<Difference<'a>> {
    let is_any = |path: &str| {
        let ends = path.match_indices(['.', '[']).map(|(end, _)| end).chain([path.len()]);
        ends.into_iter().any(|end| named.get(&path[..end]) == Some(&Value::Any { any: true }))
    };
    let changed = live.iter().filter_map(|Member { path, value, role }| {
        let pinned = named.get(path);
        let is_admitted = pinned.map_or(*role <= free || is_any(path), |pinned| {
            pinned.admits(value) || *pinned == Value::Any { any: true }
        });
        (!is_admitted).then_some(Difference { path, live: Some(value), pinned })
    });
    // A tag that is dropped sends the money elsewhere. What stood beside the challenge may go.
    let is_missing = |(path, value): &(&String, &Value)| {
        !matches!(value, Value::Any { any: true })
            && !path.starts_with('(')
            && live.iter().all(|member| member.path != **path)
    };
    let missing = named.iter().filter(is_missing);
    changed
        .chain(missing.map(|(path, v)| Difference { path, live: None, pinned: Some(v) }))
        .collect()
}

/// Names the gravest of the differences, if there is one, and says what would allow it.
pub(super) fn refuse(differences: &[Difference<'_>], price: &str) -> Result<(), Refusal> {
    let rank = |one: &&Difference<'_>| {
        let key = one.path.rsplit('.').next().unwrap_or_default();
        REASONS.iter().position(|(_, keys)| keys.contains(&key)).unwrap_or(REASONS.len())
    };
    let Some(first) = differences.iter().min_by_key(rank) else { return Ok(()) };
    let reason = REASONS.get(rank(&first)).map_or(Reason::MemberNotPinned, |(reason, _)| *reason);
    let written = |value: Option<&Value>| value.map(|value| value.to_toml().to_string());
    let [live, pinned] = [first.live, first.pinned]
        .map(|value| written(value).map_or("none".into(), |text| excerpt(&text, MAX_SHOWN_CHARS)));
    let line = written(first.live).map(|value| format!("{} = {value}", one_line(first.path)));
    let remedy = match (line, differences.len() - 1) {
        (None, 0) => "remove it from [pin.members]".to_owned(),
        (Some(line), 0) if line.len() <= MAX_SHOWN_CHARS => format!("put {line} in [pin.members]"),
        (_, 0) => "use --update-pins".to_owned(),
        (_, more) => format!("and {more} more, use --update-pins"),
    };
    let (path, comma) =
        (excerpt(first.path, MAX_SHOWN_CHARS), if differences.len() == 1 { "," } else { "" });
    let detail =
        format!("For {price}, {path} is {live}; pinned is {pinned}. To allow it{comma} {remedy}.");
    Err(Refusal::new(reason, detail))
}
