//! Adds one entry's rows to the index.

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tollscope_health::Outcome;

use super::Fault;
use crate::entry::ROWS;
use crate::rows::{Line, expand, for_each_line};
use crate::{Archive, Digest, Entry, Record, TargetList, files};

/// The part of a row that makes a reading the same as another. The quotes hold no nonce or expiry.
#[derive(Serialize, Deserialize)]
struct Reading<'a> {
    outcome: &'a str,
    rule: &'a str,
    rubric_version: u8,
    revision: u32,
    probe_class: &'a str,
    #[serde(borrow)]
    quotes: &'a RawValue,
    #[serde(skip_serializing)]
    published: bool,
}

struct Writer<'a> {
    database: &'a Connection,
    list: &'a TargetList,
    vantage: &'a str,
    entry: i64,
    tick: &'a str,
    tick_at: i64,
}

/// What one row, or one target's rows of a gap, add to an endpoint.
#[derive(Default)]
struct Step {
    withheld: i64,
    not_probed: i64,
    /// A reading, as JSON.
    reading: Option<String>,
}

pub(super) fn add_entry(
    database: &Connection,
    archive: &Archive,
    entry: &Entry,
) -> Result<(), Fault> {
    let Some(list) = entry.list() else { return Ok(()) };
    let list = &*archive.list(list)?;
    let writer = Writer {
        database,
        list,
        vantage: "",
        entry: entry.sequence() as i64,
        tick: "",
        tick_at: 0,
    };
    match &entry.record {
        Record::Tick(tick) => {
            let (plan, tick_at) = (&tick.plan, tick.plan.started_at.as_millisecond());
            add_tick(
                &Writer { vantage: &plan.vantage, tick: &plan.tick_id, tick_at, ..writer },
                entry,
            )
        }
        Record::Gap(gap) => {
            let (writer, step) = (
                Writer { vantage: &gap.vantage, ..writer },
                Step { not_probed: gap.ticks as i64, ..Step::default() },
            );
            Ok((0..list.len()).try_for_each(|target| writer.add(target, &step))?)
        }
        _ => Ok(()),
    }
}

fn add_tick(writer: &Writer<'_>, entry: &Entry) -> Result<(), Fault> {
    let path = entry.folder.join(ROWS);
    let step_of = |json: &[u8]| {
        let reading: Reading<'_> = files::parse(json, &path)?;
        Ok::<_, Fault>(match reading {
            _ if !reading.published => Step { withheld: 1, ..Step::default() },
            _ if reading.outcome == Outcome::NotProbed.as_str() => {
                Step { not_probed: 1, ..Step::default() }
            }
            _ => Step { reading: serde_json::to_string(&reading).ok(), ..Step::default() },
        })
    };
    for_each_line(entry, writer.list.len(), |line| match line {
        Line::One { target, json } => Ok(writer.add(target, &step_of(json)?)?),
        Line::Range(mut targets, line) if line.observation.grade.outcome == Outcome::NotProbed => {
            Ok(targets.try_for_each(|target| {
                writer.add(target, &Step { not_probed: 1, ..Step::default() })
            })?)
        }
        Line::Range(mut targets, mut line) => targets.try_for_each(|target| {
            Ok(writer.add(target, &step_of(&expand(&mut line, target, writer.list))?)?)
        }),
    })
}

/// What is held of an endpoint before this row: its key, readings, fingerprint and last tick.
type Held = (i64, i64, Option<i64>, Option<String>, Option<i64>);

impl Writer<'_> {
    fn add(&self, target: usize, step: &Step) -> rusqlite::Result<()> {
        let id = self.list.id(target).to_string();
        let fingerprint = step.reading.as_ref().map(|json| {
            Digest::of(json.as_bytes()).0[..8]
                .iter()
                .fold(0, |all, &byte| all << 8 | i64::from(byte))
        });
        let (tick, tick_at) = fingerprint.map(|_| (self.tick, self.tick_at)).unzip();
        let (readings, Step { withheld, not_probed, .. }) =
            (i64::from(fingerprint.is_some()), step);
        let held: Option<Held> = self
            .database
            .prepare_cached(
                "SELECT key, readings, fingerprint, last_tick, last_tick_at FROM endpoints
                 WHERE endpoint_id = ? AND vantage = ?",
            )?
            .query_row((&id, self.vantage), |row| row.try_into())
            .optional()?;
        let listed = self.list.target(target);
        let (key, readings_before, fingerprint_before, tick_before, tick_before_at) = match held {
            Some(held) => {
                let mut update = self.database.prepare_cached(
                    "UPDATE endpoints SET url = ?, readings = readings + ?, withheld = withheld + ?,
                         not_probed = not_probed + ?, fingerprint = coalesce(?, fingerprint),
                         last_tick = coalesce(?, last_tick), last_tick_at = coalesce(?, last_tick_at)
                     WHERE key = ?",
                )?;
                update.execute((
                    listed.url.as_str(),
                    readings,
                    withheld,
                    not_probed,
                    fingerprint,
                    tick,
                    tick_at,
                    held.0,
                ))?;
                held
            }
            None => {
                let mut insert = self.database.prepare_cached(
                    "INSERT INTO endpoints VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                )?;
                let key = insert.insert(params![
                    id,
                    self.vantage,
                    self.list.host(target),
                    listed.url.as_str(),
                    listed.listed_url.as_ref().map(|url| url.as_str()),
                    listed.method.map(|method| method.as_str()),
                    listed.mcp_tool,
                    self.entry,
                    readings,
                    withheld,
                    not_probed,
                    fingerprint,
                    tick,
                    tick_at,
                ])?;
                (key, 0, None, None, None)
            }
        };
        if let Some(reading) = step.reading.as_ref().filter(|_| fingerprint != fingerprint_before) {
            let mut insert = self
                .database
                .prepare_cached("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
            insert.execute((
                key,
                self.entry,
                self.tick,
                self.tick_at,
                readings_before,
                tick_before,
                tick_before_at,
                reading,
            ))?;
        }
        Ok(())
    }
}
