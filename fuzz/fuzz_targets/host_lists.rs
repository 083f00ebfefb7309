//! An operator's lists of hosts: a census's frame, audit origins, opt-outs; and a proxy's URL.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::{Url, parse_url, text};
use tollscope_lists::{Entries, TargetSet};
use tollscope_net::Proxy;
use tollscope_session::OptOut;

fuzz_target!(|file: &[u8]| {
    let text = text::decode_file(file);
    for entries in [Entries::Sites, Entries::Hosts] {
        let mut set = TargetSet::new(entries);
        let account = set.read("hosts", file, None);
        let targets = set.into_vec();
        assert_eq!(targets.len(), account.as_ref().map_or(0, |account| account.kept));
        assert!(targets.iter().all(|t| parse_url(t.url.as_str()).as_ref() == Ok(&t.url)));
        if let Ok(account) = account {
            assert_eq!(account.rows, account.kept + account.merged + account.set_aside);
            let lines = 1..=text.lines().count();
            assert!(account.set_aside_rows.iter().all(|row| lines.contains(&row.place.line)));
        }
    }

    match OptOut::from_bytes(file) {
        Ok(opt_out) => {
            let is_one_url = !text.contains(|c: char| c.is_whitespace() || ",;\"'`<>".contains(c));
            let own = Url::parse(&text).ok().filter(|_| is_one_url && text.starts_with("https://"));
            assert!(own.is_none_or(|url| opt_out.covers(&url)));
        }
        Err(error) => assert!((1..=text.lines().count()).contains(&error.line)),
    }

    if let Ok(proxy) = text.parse::<Proxy>() {
        let shown = proxy.to_string();
        assert!(!shown.contains('@'), "{shown}");
        assert_eq!(shown.parse::<Proxy>().unwrap().to_string(), shown);
    }
});
