//! A hostile or broken server costs bounded time and memory, and what it sent is kept.

use std::io::Write;

use tollscope_evidence::Response;
use tollscope_evidence::http::{Cut, Flaw, MAX_BODY_BYTES, MAX_DECODED_BYTES, MAX_HEAD_BYTES};

use super::*;

const OPEN_HEAD: &str = "HTTP/1.1 402 x\r\nX-Seen: yes\r\n";

async fn answer(script: Script, timeout: Option<Duration>) -> Response {
    let server = Server::raw(script).unwrap();
    let client = client(|options| options.timeout = timeout.unwrap_or(options.timeout));
    let response = get(&client, &server.url("/")).await.reply.response().unwrap().clone();
    assert!(response.head().first("x-seen").is_some());
    let replayed = Response::from_wire(response.raw().to_vec(), Method::Get, response.cut());
    assert_eq!(replayed.as_ref(), Ok(&response), "the kept bytes read the same again");
    response
}

fn endless(start: &str, piece: &str, gap_ms: u64) -> Script {
    let again = Action::Repeat(piece.into(), Duration::from_millis(gap_ms));
    Script::send(format!("{OPEN_HEAD}{start}")).then(again)
}

#[tokio::test]
async fn a_body_that_never_ends_stops_at_the_size_limit() {
    let response = answer(endless("\r\n", &"x".repeat(50_000), 0), None).await;
    assert_eq!(
        (response.body().len(), response.flaws()),
        (MAX_BODY_BYTES, &[Flaw::BodyTooLarge][..])
    );

    let trailers = endless("Transfer-Encoding: chunked\r\n\r\n0\r\n", &"T: v\r\n".repeat(9000), 0);
    assert_eq!(answer(trailers, None).await.flaws(), [Flaw::BodyTooLarge]);
}

#[tokio::test]
async fn a_dripping_body_or_head_stops_at_the_deadline() {
    let body = answer(endless("Content-Length: 99999\r\n\r\n", "x", 20), Some(SHORT)).await;
    assert_eq!(body.flaws(), [Flaw::BodyTimeout]);
    assert!(body.body().starts_with(b"x"));

    let head = answer(endless("X-Slow: ", "x", 20), Some(SHORT)).await;
    assert_eq!((head.flaws(), head.cut()), (&[Flaw::HeadCut][..], Some(Cut::Deadline)));
}

#[tokio::test]
async fn a_100_kib_header_is_read_and_an_endless_one_is_cut() {
    let large =
        format!("{OPEN_HEAD}X-Large: {}\r\nContent-Length: 0\r\n\r\n", "x".repeat(100 << 10));
    let response = answer(Script::send(large), None).await;
    assert_eq!(response.head().first("x-large").unwrap().value.len(), 100 << 10);
    assert_eq!(response.flaws(), []);

    let response = answer(endless("", &"A: b\r\n".repeat(5000), 0), None).await;
    assert_eq!((response.raw().len(), response.flaws()), (MAX_HEAD_BYTES, &[Flaw::HeadCut][..]));
}

#[tokio::test]
async fn a_compression_bomb_is_inflated_only_to_the_limit() {
    let mut member = Vec::new();
    flate2::write::GzEncoder::new(&mut member, Default::default())
        .write_all(&[0; 1 << 20])
        .unwrap();
    let start = Script::send(format!("{OPEN_HEAD}Content-Encoding: gzip\r\n\r\n"));
    let response =
        answer(start.then(Action::Repeat(member.repeat(50), Duration::ZERO)), None).await;
    assert_eq!(
        (response.body().len(), response.flaws()),
        (MAX_DECODED_BYTES, &[Flaw::BodyTooLarge][..])
    );
}

#[tokio::test]
async fn an_event_stream_is_left_once_it_has_replied() {
    let start = "Content-Type: text/event-stream\r\n\r\n: hello\n\ndata: {\"result\":{}}\n\n";
    let response = answer(endless(start, ": ping\n\n", 50), None).await;
    assert_eq!((response.cut(), response.flaws()), (Some(Cut::Enough), &[][..]));
    assert_eq!(response.message(), "{\"result\":{}}");
}

#[tokio::test]
async fn a_reset_after_the_headers_is_still_a_response() {
    let start = Script::send(format!("{OPEN_HEAD}Content-Length: 9\r\n\r\nabc"));
    let response = answer(start.then(Action::Wait(SHORT / 2)).then(Action::Reset), None).await;
    assert_eq!((response.body(), response.flaws()), (&b"abc"[..], &[Flaw::BodyCut][..]));
}
