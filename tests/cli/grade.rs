//! `grade` on saved responses.

use serde_json::json;

use crate::support::*;

#[test]
fn the_report_reads_as_it_should() {
    let all = run(&[
        "grade",
        "x402.http",
        "mpp.http",
        "mcp.http",
        "incomplete.http",
        "blocked.http",
        "session.har",
    ]);
    assert_eq!((all.code, all.stderr.as_str()), (1, ""));
    insta::assert_snapshot!(all.stdout);
}

#[test]
fn the_json_keeps_its_shape() {
    let seen = run(&["grade", "--json", "--url", "https://api.example.com/tides", "session.har"]);
    assert_eq!(seen.code, 0);
    insta::assert_snapshot!(serde_json::to_string_pretty(&seen.only()).unwrap());
}

#[test]
fn standard_input_from_powershell_reads_like_the_file() {
    let text = format!("\u{FEFF}{}\r\n", include_str!("../fixtures/mcp.http"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut piped = Run::with_input(&mut tollscope(&["grade", "--json", "-"]), &utf16).only();
    assert_eq!(piped["file"], "-");
    piped["file"] = json!("mcp.http");
    assert_eq!(piped, run(&["grade", "--json", "mcp.http"]).only());
}

#[test]
fn the_version_and_the_probe_class_are_the_users_to_give() {
    let old = run(&["grade", "--json", "--rubric", "5", "mpp.http"]);
    assert_has(&old.only(), json!({"rule": "R15", "rubric_version": 5, "url": null}));
    assert_eq!(old.code, 1);

    let knocks =
        run(&["grade", "--json", "--probe-class", "challenge-only", "blocked.http", "x402.http"]);
    let published: Vec<_> = knocks.lines().iter().map(|line| line["published"].clone()).collect();
    assert_eq!((knocks.code, json!(published)), (3, json!([false, true])));
}

#[test]
fn a_bad_file_is_named_and_the_others_are_still_graded() {
    let run = Run::with_input(
        &mut tollscope(&["grade", "--json", "absent.http", "-", "x402.http"]),
        b"{\x1b}",
    );
    run.assert_refused("cannot read absent.http");
    run.assert_refused("standard input: no HTTP status line: line 1 starts with \"{\\u{1b}}\"");
    assert_eq!(run.only()["rule"], "R14a");
}

#[test]
#[cfg(unix)]
fn an_endless_file_is_refused_at_the_limit() {
    run(&["grade", "/dev/zero"]).assert_refused("larger than the limit of 64 MiB");
}
