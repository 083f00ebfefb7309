//! A fleet's tickets, calls, answers and shard specs.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_fleet::fuzzing::{reread_message, reread_spec};

fuzz_target!(|data: &[u8]| {
    for reread in [reread_message, reread_spec] {
        if let Some(written) = reread(data) {
            assert_eq!(reread(&written).map(sorted), Some(sorted(written)));
        }
    }
});

/// A shard spec holds hash maps, which are written in any order.
fn sorted(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.sort_unstable();
    bytes
}
