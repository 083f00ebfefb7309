//! Records a reading that is not the one before it, and groups what differs by host.

use rusqlite::{OptionalExtension, params};
use tollscope_archive::Plan;
use tollscope_evidence::text;
use tollscope_health::Outcome;
use tollscope_payment::Tokens;

use super::write::{EndpointState, Writer};
use super::{converted, json};
use crate::history::timeline::{differences, rubric_label};
use crate::history::{ChangeKind, Reading};

pub(crate) const MAX_WORDS_CHARS: usize = 400;

struct Before {
    reading: Reading,
    readings_before_outcome: i64,
    quoted_entry: Option<i64>,
}

pub(super) fn add(
    writer: &Writer<'_>,
    target: usize,
    frame: i64,
    plan: &Plan,
    state: &EndpointState,
    outcome: Outcome,
    reading: &str,
) -> rusqlite::Result<()> {
    let mut select = writer.database.prepare_cached(
        "SELECT * FROM changes WHERE endpoint = ? AND entry <= ? ORDER BY entry DESC LIMIT 1",
    )?;
    let mut up_to = |entry: i64| {
        let read = |row: &rusqlite::Row<'_>| {
            Ok(Before {
                reading: json(row, "reading")?,
                readings_before_outcome: row.get("readings_before_outcome")?,
                quoted_entry: row.get("quoted_entry")?,
            })
        };
        select.query_row([state.key, entry], read).optional()
    };
    let (mut outcome_began, mut quoted_entry) = (state.readings, None);
    if let Some(before) = (state.readings > 0).then(|| up_to(writer.entry)).transpose()?.flatten() {
        let now: Reading = converted(serde_json::from_str(reading))?;
        let last_quoted =
            before.quoted_entry.map(up_to).transpose()?.flatten().map(|change| change.reading);
        let found = differences(&before.reading, last_quoted.as_ref(), &now, Tokens::built_in());
        for (kind, was, is) in found {
            let outcome = if kind == ChangeKind::Outcome { outcome.as_str() } else { "" };
            // A new rubric is one event, and not one for each host.
            let host = if kind == ChangeKind::SeriesBreak { "" } else { writer.list.host(target) };
            add_difference(writer, [host, kind.as_str(), outcome], (state.key, frame), [was, is])?;
        }
        if rubric_label(&before.reading) == rubric_label(&now) {
            quoted_entry = before.quoted_entry;
            if before.reading.outcome == outcome {
                outcome_began = before.readings_before_outcome;
            }
        }
    }
    let quoted_entry = (outcome == Outcome::Quoted).then_some(writer.entry).or(quoted_entry);
    let insert = "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let at = plan.started_at.as_millisecond();
    let values = params![
        state.key,
        writer.entry,
        frame,
        plan.tick_id,
        at,
        state.readings,
        outcome_began,
        quoted_entry,
        state.tick,
        state.tick_at,
        reading
    ];
    writer.database.prepare_cached(insert)?.execute(values).map(drop)
}

fn add_difference(
    writer: &Writer<'_>,
    [host, kind, outcome]: [&str; 3],
    (endpoint, frame): (i64, i64),
    words: [String; 2],
) -> rusqlite::Result<()> {
    let [was, now] = words.map(|words| text::excerpt(&words, MAX_WORDS_CHARS));
    let mut group = writer.database.prepare_cached(
        "INSERT INTO events VALUES (NULL, ?1, ?2, ?3, ?4, 1, 1, ?5, ?6)
         ON CONFLICT DO UPDATE SET endpoints = endpoints + 1, are_alike = are_alike AND was = ?5 AND now = ?6
         RETURNING event",
    )?;
    let event: i64 =
        group.query_row((writer.entry, host, kind, outcome, &was, &now), |row| row.get(0))?;
    let mut insert =
        writer.database.prepare_cached("INSERT INTO differences VALUES (?, ?, ?, ?, ?)")?;
    insert.execute((event, endpoint, frame, was, now)).map(drop)
}
