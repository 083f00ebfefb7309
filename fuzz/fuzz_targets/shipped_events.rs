//! WARC records into a tick's events, as a worker ships them.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_archive::shipping::{events, write_event};
use tollscope_fuzz::warc;

const LIST_LEN: usize = 4;

fuzz_target!(|data: &[u8]| {
    for (first, event) in events(&warc(data), LIST_LEN).flatten() {
        assert!(event.targets().iter().all(|range| !range.is_empty() && range.end <= LIST_LEN));
        // The collector stores what it has read, and must read that again.
        let mut stored = Vec::new();
        write_event(&mut stored, &event, first);
        assert_eq!(events(&stored, LIST_LEN).collect::<Vec<_>>(), [Ok((first, event))]);
    }
});
