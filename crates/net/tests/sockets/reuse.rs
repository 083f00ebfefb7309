//! What goes wrong on a kept-alive connection is tried again on a new one.

use super::*;

/// The second of two requests in a row, and how many the server saw in all.
async fn second(on_reuse: Script, on_new: Script, timeout: Duration) -> (Capture, usize) {
    let server = Server::http(move |request| match (request.path.as_str(), request.connection) {
        ("/first", _) => Page::status(402).into(),
        (_, 0) => on_reuse.clone(),
        _ => on_new.clone(),
    })
    .unwrap();
    let mut idle = KeepAlive::default();
    let mut send = async |client: Client, path| {
        client.send(Step::Request, request(&server.url(path)), Access::Any, &mut idle).await
    };
    send(client(|_| {}), "/first").await;
    let capture = send(client(|options| options.timeout = timeout), "/second").await;
    (capture, server.requests().len())
}

#[tokio::test]
async fn a_reused_connection_that_fails_in_any_way_is_replaced() {
    for (stale, timeout) in [
        (Action::Reset.into(), 50 * SHORT),
        (Action::Close.into(), 50 * SHORT),
        (Script::from(Page::status(408)).then(Action::Close), 50 * SHORT),
        (Page::status(421).into(), 50 * SHORT),
        (Script::send("the rest of an earlier body\r\n"), 50 * SHORT),
        (Action::Hang.into(), 4 * SHORT),
    ] {
        let (Capture { reply, route, .. }, seen) =
            second(stale, Page::status(402).into(), timeout).await;
        assert_eq!((reply.status(), route.reused, route.resent, seen), (Some(402), false, true, 3));
    }
}

#[tokio::test]
async fn a_request_is_sent_again_only_once_and_never_after_an_answer() {
    let timed_out = || Script::from(Page::status(408));
    let (capture, seen) = second(timed_out(), timed_out(), 50 * SHORT).await;
    assert_eq!((capture.reply.status(), capture.route.resent, seen), (Some(408), true, 3));

    let slow = Script::from(Action::Wait(2 * SHORT)).then(Page::status(503));
    let (Capture { reply, route, .. }, seen) = second(slow, timed_out(), 50 * SHORT).await;
    assert_eq!((reply.status(), route.reused, route.resent, seen), (Some(503), true, false, 2));
}
