//! A fleet's tickets, calls, answers and orders.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_fleet::fuzzing::{reread_message, reread_order};

fuzz_target!(|data: &[u8]| {
    for reread in [reread_message, reread_order] {
        if let Some(written) = reread(data) {
            assert_eq!(reread(&written).map(sorted), Some(sorted(written)));
        }
    }
});

/// An order holds hash maps, which are written in any order.
fn sorted(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.sort_unstable();
    bytes
}
