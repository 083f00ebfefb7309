//! The x402 manifest's lint, and what is suggested from it and a facilitator's kinds.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_discovery::manifest::lint;
use tollscope_discovery::suggest::{Served, suggest};
use tollscope_discovery::{MANIFEST_PATH, MAX_MANIFEST_BYTES, Site, txt};
use tollscope_fuzz::two_parts;

fuzz_target!(|data: &[u8]| {
    let [Ok(text), Ok(supported)] = two_parts(data).map(str::from_utf8) else { return };
    let site: Site = "example.com".parse().unwrap();
    let (host, url) = (Some(&site.host), site.url(MANIFEST_PATH));

    if let Ok(found) = lint(text, host) {
        for place in found.violations.iter().map(|violation| &violation.place) {
            let line = text.split('\n').nth(place.line - 1).unwrap();
            let from: String = line.chars().skip(place.column - 1).collect();
            assert!(from.starts_with(place.excerpt[1].trim_end_matches('…')), "{place:?}");
        }
        let mut resources = found.contents.iter().flat_map(|contents| &contents.resources);
        assert!(resources.all(|resource| site.host.contains(&resource.url)));
    }

    let mut served = Served::new(site.clone(), url.clone());
    served.document = Some((url, text.to_owned()));
    served.supported = served.supported_url().map(|_| supported.to_owned());
    let suggestion = suggest(&served);
    assert!(lint(&suggestion.manifest, host).unwrap().is_usable(), "{}", suggestion.manifest);
    assert!(suggestion.manifest.len() <= MAX_MANIFEST_BYTES);
    assert!(txt::diagnose(&suggestion.txt_record, host).is_usable(), "{}", suggestion.txt_record);
});
