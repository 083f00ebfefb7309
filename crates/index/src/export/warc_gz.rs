//! The stored WARC records as they are, each in a gzip member of its own, as WARC tools expect.

use std::io::Write;
use std::path::Path;

use flate2::write::GzEncoder;
use tollscope_archive::entry::CAPTURES;
use tollscope_archive::frames::FrameReader;
use tollscope_archive::offload::offloaded;
use tollscope_archive::tick::read_events;
use tollscope_archive::warc::read_record;
use tollscope_archive::{Archive, At, Error, Event, Result, TargetList};
use tollscope_evidence::host_of;

use super::{Exported, Filter, OUTPUT};
use crate::damage::{OnFault, readable_entries};

pub(super) fn write(
    archive: &Archive,
    filter: &Filter,
    on_fault: OnFault<'_>,
    mut out: impl Write,
) -> Result<Exported> {
    let entries = readable_entries(archive, on_fault)?;
    let absent = offloaded(&entries);
    let (mut count, mut absent_ticks) = (0, 0);
    let mut write_record = |bytes: &[u8]| {
        count += 1;
        let mut member = GzEncoder::new(&mut out, flate2::Compression::default());
        member.write_all(bytes).and_then(|()| member.finish().map(drop)).at(Path::new(OUTPUT))
    };
    for entry in entries.iter().filter(|entry| filter.takes_entry(entry)) {
        let Some(list) = entry.tick().and(entry.list()) else { continue };
        if entry.captures_are_away(&absent) {
            absent_ticks += 1;
            continue;
        }
        let (list, path) =
            match archive.list(list).and_then(|list| Ok((list, entry.checked(CAPTURES)?))) {
                Ok(sound) => sound,
                Err(error) => {
                    on_fault(entry.sequence(), error)?;
                    continue;
                }
            };
        for frame in FrameReader::open(&path)? {
            let frame = frame?;
            let first = read_record(&mut &frame.content[..]);
            if let Some(info) = first.filter(|first| first.kind == "warcinfo") {
                write_record(info.bytes)?;
            }
            for stored in read_events(&frame.content, list.len()) {
                let stored = stored.map_err(|why| Error::unreadable(&path, why))?;
                if takes(filter, &list, &stored.event) {
                    stored.records.iter().try_for_each(|record| write_record(record.bytes))?;
                }
            }
        }
    }
    Ok(Exported { count, absent_ticks })
}

/// A host's robots.txt goes with it. The reference checks go only with a whole tick.
fn takes(filter: &Filter, list: &TargetList, event: &Event) -> bool {
    match event {
        Event::Check(_) => filter.hosts.is_empty() && filter.endpoints.is_empty(),
        Event::Robots { probe, .. } => filter.takes_host(host_of(&probe.captures()[0].request.url)),
        _ => event.targets().into_iter().flatten().any(|target| filter.takes(list, target)),
    }
}
