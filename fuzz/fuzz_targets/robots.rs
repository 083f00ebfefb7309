//! robots.txt, and a path that is held against it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use std::time::Duration;

use tollscope_evidence::{Url, text};
use tollscope_fuzz::two_parts;
use tollscope_session::robots::Rules;

fuzz_target!(|data: &[u8]| {
    let [file, path] = two_parts(data).map(|part| text::decode(part, None));
    let rules = Rules::parse(&file);
    assert!(rules.crawl_delay() <= Some(Duration::from_secs(24 * 3600)));
    // A tick's sealed state holds the rules.
    let sealed = serde_json::to_vec(&rules).unwrap();
    assert_eq!(serde_json::from_slice::<Rules>(&sealed).unwrap(), rules);

    let Ok(url) = Url::parse(&format!("https://example.com/{path}")) else { return };
    let _ = rules.forbids(&url);
    let own_path = &url.as_str()["https://example.com".len()..];
    let against_it = Rules::parse(&format!("User-agent: *\nDisallow: {own_path}"));
    let is_exempt = url.path() == "/robots.txt" || own_path.contains('$');
    assert!(is_exempt || against_it.forbids(&url).is_some(), "{url}");
});
