//! A lazy view of untrusted JSON.
//!
//! `serde_json::Value` turns integers past 64 bits into floats and rejects a whole document
//! for one lone surrogate or `1e999`, all of which a JavaScript client reads. This view keeps
//! each value as its source text and decodes only what is asked for.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// One valid JSON value, as its source text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    /// Checks that `text` is exactly one JSON value.
    pub fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<&RawValue>(text).map(|raw| Self(raw.get()))
    }

    pub fn source(self) -> &'a str {
        self.0
    }

    pub fn object(self) -> Option<Object<'a>> {
        self.0.starts_with('{').then(|| serde_json::from_str(self.0).ok())?
    }

    /// One member, if this is an object that has it. For several, call [`Self::object`] once.
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        self.object()?.get(key)
    }

    /// The value at a path of keys, such as `error.data`.
    pub fn at(self, path: &str) -> Option<Json<'a>> {
        path.split('.').try_fold(self, Json::get)
    }

    pub fn array(self) -> Option<Vec<Json<'a>>> {
        let items: Vec<&RawValue> =
            self.0.starts_with('[').then(|| serde_json::from_str(self.0).ok())??;
        Some(items.into_iter().map(|raw| Self(raw.get())).collect())
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(Cow::Borrowed(inner));
        }
        serde_json::from_str::<Lossy>(self.0).ok().map(|text| text.0)
    }

    /// The digits as written, if this is a number.
    pub fn number(self) -> Option<&'a str> {
        self.0.starts_with(|c: char| c == '-' || c.is_ascii_digit()).then_some(self.0)
    }

    /// A string's text, or a number as written.
    pub fn text(self) -> Option<String> {
        self.string().map(Into::into).or_else(|| self.number().map(str::to_owned))
    }

    /// The value, if this is a number with no fraction. `2.0` counts, as it does in JavaScript.
    pub fn integer(self) -> Option<i64> {
        let digits = self.number()?;
        digits.parse().ok().or_else(|| {
            let float: f64 = digits.parse().ok()?;
            (float.fract() == 0.0 && float.abs() < 2f64.powi(53)).then_some(float as i64)
        })
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// Every string value at any depth, without the keys, in one pass.
    pub fn strings(self) -> impl Iterator<Item = Cow<'a, str>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            loop {
                let literal = &rest[rest.find('"')?..];
                let bytes = literal.as_bytes();
                let mut end = 1;
                while *bytes.get(end)? != b'"' {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                rest = &literal[end + 1..];
                if !rest.trim_start().starts_with(':') {
                    return Json(&literal[..=end]).string();
                }
            }
        })
    }
}

/// A [`Json`] that owns its text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JsonBuf(String);

impl JsonBuf {
    /// The value, with no second check of its text.
    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }
}

impl From<Json<'_>> for JsonBuf {
    fn from(json: Json<'_>) -> Self {
        Self(json.0.to_owned())
    }
}

#[derive(Debug, Clone, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Object<'a> {
    /// A member. Of repeated keys the last counts, as in JavaScript.
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    pub fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.string()
    }

    /// A member that is a string with more than white space in it.
    pub fn non_blank(&self, key: &str) -> Option<Cow<'a, str>> {
        self.string(key).filter(|text| !text.trim().is_empty())
    }

    pub fn object(&self, key: &str) -> Option<Object<'a>> {
        self.get(key)?.object()
    }

    /// The members in source order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), *value))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some((key, value)) = map.next_entry::<Lossy, &RawValue>()? {
                    members.push((key.0, Json(value.get())));
                }
                Ok(Object(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}

/// A string read as bytes, which is how serde_json lets a lone surrogate through.
struct Lossy<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Lossy<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;

        impl<'de> Visitor<'de> for Bytes {
            type Value = Lossy<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes)))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Lossy(Cow::Owned(String::from_utf8_lossy(bytes).into_owned())))
            }
        }

        deserializer.deserialize_bytes(Bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_javascript_reads_is_read_and_numbers_stay_exact() {
        let text =
            r#" {"n":123456789012345678901234567890,"far":1e999,"cut":"a\ud83d","n\u0032":2.0} "#;
        let object = Json::parse(text).unwrap().object().unwrap();
        assert_eq!(object.get("n").unwrap().number(), Some("123456789012345678901234567890"));
        assert!(object.string("cut").unwrap().starts_with("a\u{FFFD}"));
        assert_eq!(object.get("n2").unwrap().integer(), Some(2));
        assert_eq!(object.get("far").unwrap().integer(), None);
    }

    #[test]
    fn the_last_of_repeated_keys_counts() {
        assert_eq!(Json::parse(r#"{"a":1,"a":2}"#).unwrap().get("a").unwrap().source(), "2");
    }

    #[test]
    fn strings_are_values_and_never_keys() {
        let json = Json::parse(r#"{"k" : ["a\"b", {"é": "c\\"}], "z": "d"}"#).unwrap();
        assert_eq!(json.strings().collect::<Vec<_>>(), ["a\"b", "c\\", "d"]);
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let text = format!("{{\"a\":{}\"x\"{}}}", "[".repeat(200_000), "]".repeat(200_000));
        let json = Json::parse(&text).unwrap();
        assert!(json.get("a").is_some());
        assert_eq!(json.strings().count(), 1);
    }
}
