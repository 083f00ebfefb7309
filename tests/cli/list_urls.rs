//! `targets`, on lists and paged catalogues that a server holds.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tollscope_loopback::{Action, Page, Script, Server};

use crate::support::*;

const CATALOGUE: &str = "/discovery/resources";

fn targets(server: &Server, path: &str, flags: &[&str]) -> Run {
    run(&[&["targets", "--json", &server.url(path)], flags].concat())
}

fn page(items: Range<usize>, limit: usize, offset: usize, total: usize) -> Page {
    let item = |n| json!({"resource": format!("https://a.test/{n}"), "accepts": []});
    let items: Vec<_> = items.filter(|&n| n < total).map(item).collect();
    let pagination = json!({"limit": limit, "offset": offset, "total": total});
    Page::status(200).json(json!({"items": items, "pagination": pagination}))
}

/// A page of 35 items in tens, whatever limit was asked for.
fn honest(offset: usize) -> Page {
    page(offset..offset + 10, 10, offset, 35)
}

fn offset_in(path: &str) -> usize {
    path.split_once("offset=").map_or(0, |(_, digits)| digits.parse().unwrap())
}

/// Sweeps a server that answers by the offset and the number of the request, from 0.
fn sweep(answer: impl Fn(usize, usize) -> Page + Send + Sync + 'static) -> (Run, Server) {
    let count = AtomicUsize::new(0);
    let server = Server::http(move |request| {
        answer(offset_in(&request.path), count.fetch_add(1, Ordering::Relaxed))
    })
    .unwrap();
    (targets(&server, CATALOGUE, &[]), server)
}

fn offsets(server: &Server) -> Vec<usize> {
    server.requests().iter().map(|request| offset_in(&request.path)).collect()
}

#[track_caller]
fn assert_swept(run: &Run, targets: usize, partial: Option<&str>) {
    let summary = run.stderr.lines().next().unwrap();
    let said = summary.split_once("; partial: ").map(|(_, said)| said);
    assert_eq!((run.code, run.lines().len(), said), (0, targets, partial), "{summary}");
}

#[test]
fn a_sweep_advances_by_the_returned_limit_and_keeps_the_filters() {
    let server = Server::http(|request| honest(offset_in(&request.path))).unwrap();
    assert_swept(&targets(&server, &format!("{CATALOGUE}?type=http"), &[]), 35, None);
    assert_eq!(requests(&server)[0], format!("GET {CATALOGUE}?type=http&limit=100&offset=0"));
    assert_eq!(offsets(&server), [0, 10, 20, 30]);
    assert_swept(&targets(&server, "/mirror", &[]), 35, None);
}

#[test]
fn a_snapped_offset_repeats_rows_and_loses_none() {
    let (run, server) = sweep(|offset, number| {
        let start = offset / 20 * 20;
        if number == 0 { honest(0) } else { page(start..start + 20, 20, start, 35) }
    });
    assert_swept(&run, 35, None);
    assert!(run.stderr.contains("45 rows, 35 kept, 10 merged"), "{}", run.stderr);
    assert!(run.stderr.contains("page 2, line 1 (items[0]): merged into ep_"));
    assert_eq!(offsets(&server), [0, 10, 20]);
}

#[test]
fn a_page_that_is_wanting_once_is_asked_for_again() {
    for wanting in [page(10..13, 10, 10, 35), page(0..0, 10, 0, 0), Page::status(503)] {
        let (run, server) =
            sweep(move |offset, number| if number == 1 { wanting.clone() } else { honest(offset) });
        assert_swept(&run, 35, None);
        assert!(run.stderr.contains("35 rows"));
        assert_eq!(offsets(&server), [0, 10, 10, 20, 30]);
    }
}

#[test]
fn a_page_that_stays_wanting_makes_the_sweep_partial_and_does_not_end_it() {
    for (wanting, kept, partial) in [
        (page(10..13, 10, 10, 35), 28, "the page at offset 10 is 7 short"),
        (page(0..0, 10, 10, 0), 25, "the page at offset 10 is 10 short"),
        (Page::status(503), 25, "the page at offset 10 failed: the server answered 503"),
    ] {
        let (run, _) =
            sweep(move |offset, _| if offset == 10 { wanting.clone() } else { honest(offset) });
        assert_swept(&run, kept, Some(partial));
    }
}

#[test]
fn a_server_that_ignores_the_offset_is_left() {
    for (echoes, asked) in [(false, &[0, 10, 10][..]), (true, &[0, 10])] {
        let (run, server) =
            sweep(move |offset, _| page(0..10, 10, if echoes { offset } else { 0 }, 35));
        assert_swept(&run, 10, Some("stopped at offset 10 of 35: the server ignores the offset"));
        assert_eq!(offsets(&server), asked);
    }
}

#[test]
fn a_catalogue_with_no_end_is_left() {
    let (endless, _) = sweep(|offset, _| page(offset..offset + 1, 1, offset, 9999));
    assert_swept(&endless, 2000, Some("stopped at offset 2000 of 9999: the limit is 2000 pages"));

    let (hollow, _) = sweep(|offset, _| page(offset..10, 10, offset, 9999));
    assert!(hollow.stderr.contains("offset 40 of 9999: 3 pages in a row gave nothing"));
}

#[test]
fn a_429_is_waited_out_and_a_lasting_one_ends_the_sweep() {
    let busy = |seconds| Page::status(429).header("Retry-After", seconds);
    let (run, server) =
        sweep(move |offset, number| if number == 1 { busy("1") } else { honest(offset) });
    assert_swept(&run, 35, None);
    assert!(server.requests()[2].at - server.requests()[1].at >= Duration::from_secs(1));

    let (run, server) = sweep(move |offset, _| if offset > 0 { busy("0") } else { honest(0) });
    let partial = "stopped at offset 10 of 35: the server still answered 429 after 3 retries";
    assert_swept(&run, 10, Some(partial));
    assert_eq!(offsets(&server), [0, 10, 10, 10, 10]);
}

#[test]
fn a_cut_body_is_a_failure_and_no_short_list() {
    let start = "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhttps://a.test/\n";
    for end in [Action::Close, Action::Hang] {
        let server = Server::raw(Script::send(start).then(end)).unwrap();
        let run = targets(&server, "/list", &["--timeout", "1s"]);
        run.assert_refused("/list: it did not arrive whole");
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn only_the_typed_origin_may_be_private() {
    let other = Server::http(|_| Page::status(200).json(json!({"resources": ["/paid"]}))).unwrap();
    let elsewhere = other.url("/.well-known/x402");
    let typed = Server::http(move |request| match request.path.as_str() {
        "/away" => Page::redirect(302, &elsewhere),
        _ => Page::redirect(302, "/loop"),
    })
    .unwrap();
    targets(&typed, "/loop", &[]).assert_refused("redirects more than 5 times");
    assert_eq!(typed.requests().len(), 6);

    targets(&typed, "/away", &[]).assert_refused("private-address");
    assert!(other.requests().is_empty());
    assert_eq!(targets(&typed, "/away", &["--allow-private"]).only()["url"], other.url("/paid"));
}
