//! Saved `curl -i` output and HAR files.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::http::MAX_DECODED_BYTES;
use tollscope_evidence::saved;
use tollscope_fuzz::url;

fuzz_target!(|file: &[u8]| {
    for asked in [None, Some(url())] {
        let Ok(all) = saved::read(file, asked.as_ref()) else { continue };
        assert!((1..=saved::MAX_RESPONSES).contains(&all.len()));
        for saved in all {
            for url in saved.url.iter().chain(&saved.final_url) {
                assert!(url.username().is_empty() && url.password().is_none(), "{url}");
            }
            if let Some(response) = saved.reply.response() {
                assert!((100..1000).contains(&response.status()));
                assert!(response.body().len() <= MAX_DECODED_BYTES);
            }
        }
    }
});
