//! Untrusted bytes on their way to a page or a terminal.

#![no_main]
#![allow(dead_code, reason = "the module comes whole")]

#[path = "../../crates/web/src/wire.rs"]
mod wire;

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::http::cookies::redact_response;
use tollscope_evidence::{Method, Probe, Response, Step, Target, VantageCheck};
use tollscope_fuzz::{capture, url};
use tollscope_health::{Rubric, judge};
use tollscope_report::escape;

fuzz_target!(|received: &[u8]| {
    let text = String::from_utf8_lossy(received);
    assert!(!escape::terminal(&text).contains(char::is_control));
    let line = escape::json(serde_json::to_string(&text).unwrap());
    assert_eq!(serde_json::from_str::<String>(&line).unwrap(), text);

    // The framer says which lines are cookies, and the masking must agree.
    if let Ok(masked) = Response::from_wire(redact_response(received), Method::Get, None) {
        let mut cookies = masked.head().headers().iter();
        let is_bare = |name: &str, value: &str| {
            name.eq_ignore_ascii_case("set-cookie") && !value.ends_with("[value not shown]")
        };
        assert!(!cookies.any(|header| is_bare(&header.name, &header.text())), "{masked:?}");
    }

    let Ok(response) = Response::from_wire(received.to_vec(), Method::Get, None) else { return };
    let probe = Probe::from(capture(Step::Request, url(), response));
    let judged = judge(&Target::new(url()), &probe, &VantageCheck::NotNeeded, Rubric::LATEST);
    let page = wire::reply(&probe.last().reply, &judged.grade.evidence).into_string();
    assert!(!page.replace("<mark>", "").replace("</mark>", "").contains('<'), "{page}");
});
