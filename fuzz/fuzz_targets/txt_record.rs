//! The `_x402` TXT record: its gate, its diagnosis and its repair.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_discovery::Host;
use tollscope_discovery::txt::{Record, Verdict, diagnose, zone_line};

fuzz_target!(|text: &str| {
    let (owner, parsed) = ("example.com".parse::<Host>().unwrap(), Record::parse(text));
    if let Some(record) = &parsed {
        assert_eq!(Record::parse(&record.to_string()), parsed);
    }
    assert!(zone_line(&owner, text).bytes().all(|byte| (b' '..=b'~').contains(&byte)));
    for owner in [None, Some(&owner)] {
        let found = diagnose(text, owner);
        assert_eq!(found.verdict == Verdict::Conformant, parsed.is_some());
        assert_eq!(found.faults.is_empty(), found.is_usable() || found.verdict == Verdict::Foreign);
        for fault in &found.faults {
            assert!(text[fault.offset..].starts_with(&fault.token), "{fault:?}");
        }
        assert!(owner.is_none() || found.corrected.is_some() != found.faults.is_empty());
        if let Some(corrected) = found.corrected {
            assert!(diagnose(&corrected, owner).is_usable(), "{corrected}");
        }
    }
});
