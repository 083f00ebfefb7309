//! Which changes are worth an alert, and the outbox that keeps them until they are delivered.
//!
//! Only readings count, so neither a withheld row nor a failure of our own vantage raises one.
//! It serves the collector's webhooks, and is not a stable interface.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction};
use serde::{Deserialize, Serialize};
use tollscope_archive::{Archive, At, Digest, Result};
use tollscope_health::Outcome;

use crate::history::ChangeKind;
use crate::history::timeline::rubric_label;
use crate::index::{count, json};
use crate::view::{Changed, Endpoint, View, first_quotes};

/// This is not a cache: it records which alerts were raised, and the chain does not.
const FILE: &str = "alerts-1.sqlite";

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS head (only INTEGER PRIMARY KEY, entry INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS told (subject TEXT PRIMARY KEY, standard TEXT NOT NULL, outcome TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, alert TEXT NOT NULL);
";

const MAX_LISTED_ENDPOINTS: usize = 100;

/// One host's changes of one kind, as one vantage saw them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// Its id, which does not change when a delivery is retried.
    pub id: String,
    /// `outcome`, `price` or `payee`.
    pub kind: ChangeKind,
    pub host: String,
    pub vantage: String,
    pub tick_id: String,
    /// When that tick began.
    pub at: Timestamp,
    pub count: u64,
    /// The first hundred of them.
    pub endpoints: Vec<Changed>,
}

pub struct Outbox {
    database: Connection,
    path: PathBuf,
}

impl Outbox {
    pub fn open(archive: &Archive) -> Result<Self> {
        let path = archive.private(FILE)?;
        let opened = Connection::open(&path)
            .and_then(|database| database.execute_batch(SCHEMA).map(|()| database));
        Ok(Self { database: opened.map_err(io::Error::other).at(&path)?, path })
    }

    /// Queues for each receiver what is new since the last call. The first call raises nothing.
    /// An outcome raises an alert once it has held for `held` readings in a row.
    pub fn fill(&mut self, view: &View, held: u64, receivers: &[String]) -> Result<()> {
        let transaction = self.with_path(self.database.unchecked_transaction())?;
        let seen = transaction.query_row("SELECT entry FROM head", (), |row| count(row, "entry"));
        let mut alerts = match self.with_path(seen.optional())? {
            Some(entry) => terms_changed(view, entry)?,
            None => Vec::new(),
        };
        alerts.extend(self.with_path(outcomes_changed(&transaction, view, held))?);
        for alert in &alerts {
            let alert = serde_json::to_string(alert).expect("plain data");
            for receiver in receivers {
                let insert = "INSERT INTO outbox VALUES (NULL, ?, ?)";
                self.with_path(transaction.execute(insert, (receiver, &alert)))?;
            }
        }
        let head = view.entries() as i64 - 1;
        self.with_path(transaction.execute("REPLACE INTO head VALUES (1, ?)", [head]))?;
        self.with_path(transaction.commit())
    }

    /// A receiver's oldest alert after the one with this number.
    pub fn next(&self, receiver: &str, after: i64) -> Result<Option<(i64, Alert)>> {
        let query = "SELECT number, alert FROM outbox WHERE receiver = ? AND number > ? ORDER BY number LIMIT 1";
        let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, json(row, "alert")?));
        self.with_path(self.database.query_row(query, (receiver, after), read).optional())
    }

    pub fn waiting(&self, receiver: &str) -> Result<i64> {
        let query = "SELECT count(*) FROM outbox WHERE receiver = ?";
        self.with_path(self.database.query_row(query, [receiver], |row| row.get(0)))
    }

    /// Forgets an alert that its receiver has taken.
    pub fn delivered(&self, number: i64) -> Result<()> {
        let deleted = self.database.execute("DELETE FROM outbox WHERE number = ?", [number]);
        self.with_path(deleted.map(drop))
    }

    fn with_path<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(io::Error::other).at(&self.path)
    }
}

fn alert(
    view: &View,
    entry: u64,
    host: &str,
    kind: ChangeKind,
    count: u64,
    endpoints: Vec<Changed>,
) -> Option<Alert> {
    let (tick, first) = (view.tick(entry)?, endpoints.first()?);
    let name = format!("{} {} {kind} {}", tick.tick_id, tick.vantage, first.endpoint_id);
    Some(Alert {
        id: format!("alert_{:.24}", Digest::of(name.as_bytes()).to_string()),
        kind,
        host: host.to_owned(),
        vantage: tick.vantage.clone(),
        tick_id: tick.tick_id.clone(),
        at: tick.started_at,
        count,
        endpoints,
    })
}

fn terms_changed(view: &View, after: u64) -> Result<Vec<Alert>> {
    let mut alerts = Vec::new();
    for event in view.events_after(after)? {
        if let (ChangeKind::Price | ChangeKind::Payee, Some(host)) = (event.kind, &event.host) {
            let listed = view.differences(&event, 0, MAX_LISTED_ENDPOINTS)?;
            alerts.extend(alert(view, event.entry, host, event.kind, event.endpoints, listed));
        }
    }
    Ok(alerts)
}

fn outcomes_changed(
    database: &Transaction<'_>,
    view: &View,
    held: u64,
) -> rusqlite::Result<Vec<Alert>> {
    let mut select = database.prepare("SELECT subject, standard, outcome FROM told")?;
    let told: HashMap<String, (String, String)> = select
        .query_map((), |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?
        .collect::<rusqlite::Result<_>>()?;
    let mut tell = database.prepare("REPLACE INTO told VALUES (?, ?, ?)")?;
    let mut groups = BTreeMap::<(u64, &str, Outcome), Vec<Changed>>::new();
    for Endpoint { id, vantage, host, url, latest, .. } in view.endpoints() {
        let Some(latest) = latest else { continue };
        let (subject, standard, outcome) =
            (format!("{id} {vantage}"), rubric_label(&latest.reading), latest.reading.outcome);
        // Nothing is compared across a series break.
        match told.get(&subject).filter(|(under, _)| *under == standard) {
            Some((_, was)) if was == outcome.as_str() || latest.outcome_held < held => continue,
            Some((_, was)) => {
                let changed = Changed {
                    endpoint_id: *id,
                    url: url.to_string(),
                    from: was.clone(),
                    to: outcome.to_string(),
                    place: latest.place,
                    from_quotes: Vec::new(),
                    to_quotes: first_quotes(&latest.reading),
                };
                groups.entry((latest.place.entry, host, outcome)).or_default().push(changed);
            }
            // A blip must not be what later readings are said to have changed from.
            None if latest.had_another_outcome && latest.outcome_held < held => continue,
            None => {}
        }
        tell.execute((subject, standard, outcome.as_str()))?;
    }
    let alerts = groups.into_iter().filter_map(|((entry, host, _), mut changed)| {
        let count = changed.len() as u64;
        changed.truncate(MAX_LISTED_ENDPOINTS);
        alert(view, entry, host, ChangeKind::Outcome, count, changed)
    });
    Ok(alerts.collect())
}
