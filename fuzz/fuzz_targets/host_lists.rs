//! An operator's lists of hosts: a census's frame, audit origins, opt-outs; and a proxy's URL.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::{Url, text};
use tollscope_lists::TargetSet;
use tollscope_net::Proxy;
use tollscope_runs::audit::read_origins;
use tollscope_runs::{OptOut, Keep, hosts_as_urls};

fuzz_target!(|file: &[u8]| {
    let text = text::decode_file(file);
    if let Ok(urls) = hosts_as_urls(text.clone(), Keep::Hosts) {
        let _ = TargetSet::default().read("hosts", urls.as_bytes(), None);
    }

    if let Ok((origins, account)) = read_origins("origins", file) {
        assert_eq!(origins.len(), account.kept);
        assert_eq!(account.rows, account.kept + account.merged + account.set_aside);
    }

    match OptOut::parse(&text) {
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
