//! A [`Rubric`] as rows and records write it: `rubric_version`, and `extended` if that is true.
//!
//! For a field with `#[serde(flatten, with = "stamp")]`.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Rubric;

#[derive(Serialize, Deserialize)]
struct Stamp {
    rubric_version: u8,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    extended: bool,
}

pub fn serialize<S: Serializer>(rubric: &Rubric, serializer: S) -> Result<S::Ok, S::Error> {
    Stamp { rubric_version: rubric.version(), extended: rubric.is_extended() }.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rubric, D::Error> {
    let Stamp { rubric_version, extended } = Stamp::deserialize(deserializer)?;
    Rubric::stamped(rubric_version, extended).map_err(Error::custom)
}
