//! A request during which our own thread was held up.

use futures_util::future::join_all;

use super::*;

const TIMEOUT: Duration = Duration::from_secs(4);

/// The replies to requests that have just begun when the thread is blocked for half their timeout.
async fn held_up(cases: Vec<(&str, Script)>) -> Vec<Reply> {
    let client = client(|options| options.timeout = TIMEOUT);
    let start = |(scheme, script)| (scheme, Server::raw(script).unwrap());
    let servers: Vec<(&str, Server)> = cases.into_iter().map(start).collect();
    let asking = servers.iter().map(async |(scheme, server)| {
        get(&client, &format!("{scheme}://{}/", server.address())).await.reply
    });
    let block = async { std::thread::sleep(TIMEOUT / 2) };
    tokio::join!(biased; join_all(asking), block).0
}

#[tokio::test]
async fn what_a_slow_client_would_get_is_our_fault() {
    let half_a_body = Script::send("HTTP/1.1 402 x\r\nContent-Length: 9\r\n\r\n{");
    let cases = vec![
        ("http", Action::Hang.into()),
        ("https", Action::Hang.into()),
        ("http", Action::Close.into()),
        ("http", Page::status(408).into()),
        ("http", half_a_body.then(Action::Hang)),
    ];
    for reply in held_up(cases).await {
        let Reply::Skipped(skip) = reply else { panic!("{reply:?}") };
        assert_eq!(skip.reason, SkipReason::OwnFault);
        assert!(skip.detail.starts_with("we were held up for"), "{}", skip.detail);
    }
}

#[tokio::test]
async fn what_no_delay_explains_stands() {
    let cases = vec![("http", Page::status(503).into()), ("http", Script::send("220 mail\r\n"))];
    let replies = held_up(cases).await;
    assert_eq!(replies[0].status(), Some(503));
    assert!(matches!(&replies[1], Reply::Failed(failure) if failure.cause == Cause::NotHttp));
}
