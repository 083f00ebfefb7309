//! The pins file and the token table, and a response that is checked and pinned.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_findings::pins::{Pins, update};
use tollscope_findings::{Tokens, offers};
use tollscope_fuzz::{response, two_parts, url};

fuzz_target!(|data: &[u8]| {
    let [file, wire] = two_parts(data);
    let Ok(file) = str::from_utf8(file) else { return };
    let (pins, tokens) = (Pins::parse(file), Tokens::built_in().overridden(file));
    for error in pins.as_ref().err().into_iter().chain(tokens.as_ref().err()) {
        assert!((1..=file.split('\n').count() + 1).contains(&error.line), "{error}");
    }

    let (Ok(pins), Some(response)) = (pins, response(wire)) else { return };
    let verdict = pins.check(&url(), None, &response);
    assert_eq!(verdict.allowed, verdict.refusals.is_empty());
    assert!(!verdict.allowed || !offers(&response).is_empty());
    // A new pin needs the members that it names.
    if let Ok(fresh) = update("", &url(), None, Some(&response), Tokens::built_in())
        && let Some((terms, _)) = fresh.text.split_once("\n[pin.members]\n")
        && fresh.added.len() == 1
    {
        assert!(!Pins::parse(terms).unwrap().check(&url(), None, &response).allowed);
    }
    if let Ok(updated) = update(file, &url(), None, Some(&response), Tokens::built_in()) {
        assert!(Pins::parse(&updated.text).unwrap().check(&url(), None, &response).allowed);
        assert_eq!(
            update(&updated.text, &url(), None, Some(&response), Tokens::built_in()).unwrap().text,
            updated.text
        );
    }
});
