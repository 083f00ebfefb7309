//! Target lists and catalogues in every format, with their URL templates.

#![no_main]

use libfuzzer_sys::fuzz_target;
use std::collections::HashSet;

use tollscope_evidence::{Target, parse_url, text};
use tollscope_lists::{Pagination, TargetSet};

fuzz_target!(|file: &[u8]| {
    let text = text::decode_file(file);
    let _ = Pagination::of(&text);
    for served_at in [None, parse_url("https://api.example.com/.well-known/x402").ok()] {
        let mut set = TargetSet::default();
        let Ok(account) = set.read("list", file, served_at.as_ref()) else {
            assert_eq!(set.into_vec(), []);
            continue;
        };
        assert_eq!(set.read("again", file, served_at.as_ref()).unwrap().kept, 0);

        let targets = set.into_vec();
        let ids: HashSet<_> = targets.iter().map(Target::id).collect();
        assert_eq!([targets.len(), ids.len()], [account.kept; 2]);
        assert_eq!(account.rows, account.kept + account.merged + account.set_aside);
        assert!(account.merged_rows.iter().all(|row| ids.contains(&row.endpoint_id)));
        let lines = 1..=text.split(['\r', '\n']).count();
        assert!(account.set_aside_rows.iter().all(|row| lines.contains(&row.place.line)));
        for target in targets {
            assert_eq!(parse_url(target.url.as_str()).as_ref(), Ok(&target.url));
            assert_eq!(target.listed().origin(), target.url.origin());
        }
    }
});
