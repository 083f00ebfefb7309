//! The stored bytes behind a row.

use std::collections::BTreeSet;

use tollscope_archive::entry::CAPTURES;
use tollscope_archive::frames::FrameReader;
use tollscope_archive::offload::offloaded;
use tollscope_archive::tick::read_events_from;
use tollscope_archive::{Archive, Entry, Error, PublicKey, Result};
use tollscope_evidence::Capture;

use super::FullRow;

#[derive(Debug, Clone)]
pub struct Exchange {
    /// Its number within its tick.
    pub number: u64,
    /// What happened. Its request has only the method and the URL.
    pub capture: Capture,
    pub sent: Vec<u8>,
    pub received: Vec<u8>,
    /// The key of the worker that made it, in a fleet.
    pub worker: Option<PublicKey>,
}

/// The captures that a row rests on, or `None` if they were moved away.
pub fn exchanges(archive: &Archive, row: &FullRow) -> Result<Option<Vec<Exchange>>> {
    let entry = archive.entry(row.entry)?;
    if row.captures.is_empty() {
        return Ok(Some(Vec::new()));
    }
    if !entry.folder.join(CAPTURES).exists()
        && offloaded(&archive.entries()?.flatten().collect::<Vec<_>>()).contains(&row.entry)
    {
        return Ok(None);
    }
    entry.checked(CAPTURES)?;
    read(&entry, &row.captures).map(Some)
}

/// The captures with these numbers. Only their own frames are read, and checked by their checksums.
pub(crate) fn read(entry: &Entry, numbers: &[u64]) -> Result<Vec<Exchange>> {
    let Some(tick) = entry.tick() else { return Ok(Vec::new()) };
    let path = entry.folder.join(CAPTURES);
    let frame_of = |number: &u64| tick.frames.iter().rfind(|place| place.first_capture <= *number);
    let offsets: BTreeSet<u64> =
        numbers.iter().filter_map(frame_of).map(|place| place.captures_at).collect();
    let mut found = Vec::new();
    for offset in offsets {
        let frame = FrameReader::at(&path, offset)?;
        for stored in read_events_from(&frame.content, tick.plan.list.targets, numbers) {
            let stored = stored.map_err(|why| Error::unreadable(&path, why))?;
            let numbered = stored.numbers().zip(stored.event.captures());
            for (number, capture) in numbered.filter(|(number, _)| numbers.contains(number)) {
                let [sent, received] = ["request", "response"]
                    .map(|part| stored.block(number, part).unwrap_or_default().to_vec());
                let capture = capture.clone();
                found.push(Exchange { number, capture, sent, received, worker: stored.worker });
            }
        }
    }
    Ok(found)
}
