//! Looks endpoints and their changes up in the index.

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, Row};
use tollscope_evidence::{EndpointId, Url};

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
}

impl IndexedEndpoint {
    /// Those on a host, or with an id.
    pub fn find(database: &Connection, host_or_id: &str) -> rusqlite::Result<Vec<Self>> {
        let mut select = database.prepare_cached(
            "SELECT * FROM endpoints WHERE host = ?1 OR endpoint_id = ?1 ORDER BY url, key",
        )?;
        let read = |row: &Row<'_>| {
            Ok(Self {
                key: row.get("key")?,
                endpoint_id: converted(row.get::<_, String>("endpoint_id")?.parse())?,
                vantage: row.get("vantage")?,
                url: converted(row.get::<_, String>("url")?.parse())?,
                listed_url: converted(
                    row.get::<_, Option<String>>("listed_url")?.map(|url| url.parse()).transpose(),
                )?,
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
    ) -> rusqlite::Result<Vec<IndexedChange>> {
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
            })
        };
        select.query_map([self.key, newest.map_or(-1, |newest| newest as i64)], read)?.collect()
    }

    /// The readings on both sides of each run of rows that were none, from this time on.
    pub fn breaks(
        &self,
        database: &Connection,
        since: Timestamp,
    ) -> rusqlite::Result<Vec<[TickRef; 2]>> {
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
fn tick(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<TickRef>> {
    let (id, millis): (Option<String>, Option<i64>) =
        (row.get(column)?, row.get(&*format!("{column}_at"))?);
    let at = converted(millis.map(Timestamp::from_millisecond).transpose())?;
    Ok(id.zip(at).map(|(tick_id, at)| TickRef { tick_id, at }))
}

pub(crate) fn json<T: serde::de::DeserializeOwned>(
    row: &Row<'_>,
    column: &str,
) -> rusqlite::Result<T> {
    converted(serde_json::from_slice(converted(row.get_ref(column)?.as_bytes())?))
}

pub(crate) fn count(row: &Row<'_>, column: &str) -> rusqlite::Result<u64> {
    converted(row.get::<_, i64>(column)?.try_into())
}

pub(crate) fn converted<T>(
    result: Result<T, impl std::error::Error + Send + Sync + 'static>,
) -> rusqlite::Result<T> {
    result
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, Box::new(error)))
}
