//! Changes, grouped so that one host's outage is one event.

use rusqlite::Row;
use tollscope_evidence::EndpointId;
use tollscope_health::Outcome;

use super::{RowPlace, View};
use crate::Result;
use crate::history::ChangeKind;
use crate::index::{converted, count};

/// One host's like changes in one tick.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HostEvent {
    /// Its number. An index that is made again gives it the same.
    pub id: u64,
    /// Its tick's entry.
    pub entry: u64,
    /// The host. A series break has none.
    pub host: Option<String>,
    /// What changed.
    pub kind: ChangeKind,
    /// The new outcome, if that is what changed.
    pub outcome: Option<Outcome>,
    /// How many endpoints changed so.
    pub endpoints: u64,
    /// Whether `from` and `to` are those of them all, and not only of the first.
    pub are_alike: bool,
    /// What it was, in words.
    pub from: String,
    /// What it became.
    pub to: String,
}

/// One endpoint's part in an event.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Difference {
    /// The endpoint.
    pub endpoint_id: EndpointId,
    /// Its URL.
    pub url: String,
    /// The row that first showed it.
    pub place: RowPlace,
    /// What it was, in words.
    pub from: String,
    /// What it became.
    pub to: String,
}

fn event(row: &Row<'_>) -> rusqlite::Result<HostEvent> {
    Ok(HostEvent {
        id: count(row, "event")?,
        entry: count(row, "entry")?,
        host: Some(row.get::<_, String>("host")?).filter(|host| !host.is_empty()),
        kind: converted(row.get::<_, String>("kind")?.parse())?,
        outcome: row.get::<_, String>("outcome")?.parse().ok(),
        endpoints: count(row, "endpoints")?,
        are_alike: row.get("are_alike")?,
        from: row.get("was")?,
        to: row.get("now")?,
    })
}

fn number(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

impl View {
    /// Up to `limit` events, newest first, from the one with the number `from` down.
    pub fn events(
        &self,
        host: Option<&str>,
        kind: Option<ChangeKind>,
        from: u64,
        limit: usize,
    ) -> Result<Vec<HostEvent>> {
        // Each filter is spelt out, so that SQLite can use its index.
        let of_host = if host.is_some() { "host = ?1" } else { "?1 IS NULL" };
        let of_kind = match (kind, host) {
            (None, _) => "?2 IS NULL",
            (Some(_), None) => "kind = ?2",
            (Some(_), Some(_)) => "+kind = ?2",
        };
        let query = format!(
            "SELECT * FROM events WHERE {of_host} AND {of_kind} AND event <= ?3 AND +entry < ?4
             ORDER BY event DESC LIMIT ?5"
        );
        let values = (
            host,
            kind.map(ChangeKind::as_str),
            number(from),
            number(self.entries()),
            number(limit as u64),
        );
        self.query(|database| database.prepare_cached(&query)?.query_map(values, event)?.collect())
    }

    /// The events after an entry, oldest first.
    pub(crate) fn events_after(&self, entry: u64) -> Result<Vec<HostEvent>> {
        let query = "SELECT * FROM events WHERE entry > ? AND entry < ? ORDER BY event";
        self.query(|database| {
            database
                .prepare(query)?
                .query_map([number(entry), number(self.entries())], event)?
                .collect()
        })
    }

    /// Up to `limit` of an event's endpoints.
    pub fn differences(
        &self,
        event: &HostEvent,
        skip: usize,
        limit: usize,
    ) -> Result<Vec<Difference>> {
        let query = "SELECT endpoint_id, url, frame, was, now FROM differences JOIN endpoints ON key = endpoint
                     WHERE event = ? ORDER BY endpoint LIMIT ? OFFSET ?";
        let read = |row: &Row<'_>| {
            Ok(Difference {
                endpoint_id: converted(row.get::<_, String>("endpoint_id")?.parse())?,
                url: row.get("url")?,
                place: RowPlace { entry: event.entry, frame: count(row, "frame")? as usize },
                from: row.get("was")?,
                to: row.get("now")?,
            })
        };
        let values = [event.id, limit as u64, skip as u64].map(number);
        self.query(|database| database.prepare_cached(query)?.query_map(values, read)?.collect())
    }
}
