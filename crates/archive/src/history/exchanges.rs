//! The stored bytes behind a row.

use std::collections::BTreeSet;

use tollscope_evidence::Capture;

use super::FullRow;
use crate::entry::CAPTURES;
use crate::frames::FrameReader;
use crate::offload::offloaded;
use crate::tick::read_events;
use crate::{Archive, Entry, Error, Result};

/// One capture with its bytes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exchange {
    /// Its number within its tick.
    pub number: u64,
    /// What happened. Its request has only the method and the URL.
    pub capture: Capture,
    /// The bytes that were sent, if any were.
    pub sent: Vec<u8>,
    /// The bytes that arrived, if any did.
    pub received: Vec<u8>,
}

/// The captures that a row rests on, or `None` if they were moved away.
pub fn exchanges(archive: &Archive, row: &FullRow) -> Result<Option<Vec<Exchange>>> {
    let entry = archive.entry(row.entry)?;
    let Some(tick) = entry.tick().filter(|_| !row.captures.is_empty()) else {
        return Ok(Some(Vec::new()));
    };
    if !entry.folder.join(CAPTURES).exists() {
        let entries: Vec<Entry> = archive.entries()?.collect::<Result<_>>()?;
        if offloaded(&entries).contains(&row.entry) {
            return Ok(None);
        }
    }
    let path = entry.checked(CAPTURES)?;
    let frame_of = |number: &u64| tick.frames.iter().rfind(|place| place.first_capture <= *number);
    let offsets: BTreeSet<u64> =
        row.captures.iter().filter_map(frame_of).map(|place| place.captures_at).collect();
    let mut found = Vec::new();
    for offset in offsets {
        for stored in read_events(&FrameReader::at(&path, offset)?.content, tick.plan.list.targets)
        {
            let stored = stored.map_err(|why| Error::damaged(&path, why))?;
            let numbered = stored.numbers().zip(stored.event.captures());
            for (number, capture) in numbered.filter(|(number, _)| row.captures.contains(number)) {
                let [sent, received] = ["request", "response"]
                    .map(|part| stored.block(number, part).unwrap_or_default().to_vec());
                found.push(Exchange { number, capture: capture.clone(), sent, received });
            }
        }
    }
    Ok(Some(found))
}
