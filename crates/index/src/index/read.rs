//! Looks endpoints and their changes up in the index.

use std::error::Error;
use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, Result, Row};
use tollscope_evidence::{EndpointId, Url};

use super::Notes;
use crate::history::{Reading, TickRef};

pub(crate) struct IndexedEndpoint {
    pub key: i64,
    pub endpoint_id: EndpointId,
    pub vantage: String,
    pub url: Url,
    pub listed_url: Option<Url>,
    pub method: Option<String>,
    pub mcp_tool: Option<String>,
    pub first_entry: u64,
    pub readings: u64,
    pub withheld: u64,
    pub not_probed: u64,
    /// The tick of its last reading.
    pub last: Option<TickRef>,
}

/// A reading that differs from the one before it.
pub(crate) struct IndexedChange {
    pub entry: u64,
    pub frame: usize,
    pub tick: TickRef,
    pub readings_before: u64,
    /// The tick of the reading before it.
    pub before: Option<TickRef>,
    pub reading: Reading,
    pub notes: Notes,
}

impl IndexedEndpoint {
    pub fn find(database: &Connection, host_or_id: &str) -> Result<Vec<Self>> {
        let mut select = database.prepare_cached(
            "SELECT * FROM endpoints WHERE host = ?1 OR endpoint_id = ?1 ORDER BY url, key",
        )?;
        let read = |row: &Row<'_>| {
            let listed_url: Option<String> = row.get("listed_url")?;
            Ok(Self {
                key: row.get("key")?,
                endpoint_id: parsed(row, "endpoint_id")?,
                vantage: row.get("vantage")?,
                url: parsed(row, "url")?,
                listed_url: converted(listed_url.map(|url| url.parse()).transpose())?,
                method: row.get("method")?,
                mcp_tool: row.get("mcp_tool")?,
                first_entry: count(row, "first_entry")?,
                readings: count(row, "readings")?,
                withheld: count(row, "withheld")?,
                not_probed: count(row, "not_probed")?,
                last: tick(row, "last_tick")?,
            })
        };
        select.query_map([host_or_id], read)?.collect()
    }

    /// Its changes, or only the newest so many, oldest first.
    pub fn changes(
        &self,
        database: &Connection,
        newest: Option<usize>,
    ) -> Result<Vec<IndexedChange>> {
        let mut select = database.prepare_cached(
            "SELECT * FROM (SELECT * FROM changes WHERE endpoint = ? ORDER BY entry DESC LIMIT ?) ORDER BY entry",
        )?;
        let read = |row: &Row<'_>| {
            Ok(IndexedChange {
                entry: count(row, "entry")?,
                frame: count(row, "frame")? as usize,
                tick: tick(row, "tick")?.ok_or(rusqlite::Error::InvalidQuery)?,
                readings_before: count(row, "readings_before")?,
                before: tick(row, "tick_before")?,
                reading: json(row, "reading")?,
                notes: json(row, "notes")?,
            })
        };
        select.query_map([self.key, newest.map_or(-1, |newest| newest as i64)], read)?.collect()
    }

    /// The readings on both sides of each run of rows that were none, from this time on.
    pub fn breaks(&self, database: &Connection, since: Timestamp) -> Result<Vec<[TickRef; 2]>> {
        let mut select = database.prepare_cached(
            "SELECT * FROM breaks WHERE endpoint = ? AND tick_at >= ? ORDER BY tick_at",
        )?;
        let read = |row: &Row<'_>| {
            let sides = tick(row, "tick_before")?.zip(tick(row, "tick")?);
            sides.map(Into::into).ok_or(rusqlite::Error::InvalidQuery)
        };
        select.query_map([self.key, since.as_millisecond()], read)?.collect()
    }
}

/// The tick in a column, whose time is in the column of that name with `_at`.
fn tick(row: &Row<'_>, column: &str) -> Result<Option<TickRef>> {
    let Some(tick_id) = row.get(column)? else { return Ok(None) };
    Ok(Some(TickRef { tick_id, at: instant(row, &format!("{column}_at"))? }))
}

pub(crate) fn instant(row: &Row<'_>, column: &str) -> Result<Timestamp> {
    converted(Timestamp::from_millisecond(row.get(column)?))
}

pub(crate) fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(
    row: &Row<'_>,
    column: &str,
) -> Result<T> {
    converted(row.get::<_, String>(column)?.parse())
}

pub(crate) fn json<T: serde::de::DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    converted(serde_json::from_slice(converted(row.get_ref(column)?.as_bytes())?))
}

pub(crate) fn count(row: &Row<'_>, column: &str) -> Result<u64> {
    converted(row.get::<_, i64>(column)?.try_into())
}

pub(crate) fn converted<T>(result: Result<T, impl Error + Send + Sync + 'static>) -> Result<T> {
    result
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, Box::new(error)))
}
