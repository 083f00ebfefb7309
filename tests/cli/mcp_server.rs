//! `tollscope mcp` answers every request, whatever is wrong with it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const URL: &str = "https://api.test/x";

struct Session {
    server: Child,
    replies: Receiver<Value>,
    _folder: TempDir,
}

impl Session {
    fn start() -> Self {
        let (folder, offer) = (tempfile::tempdir().unwrap(), &challenge("1")["accepts"][0]);
        let (pins, Value::Object(offer)) = (folder.path().join("pins.toml"), offer) else {
            panic!()
        };
        let terms = format!(
            "network = {}\nasset = {}\npay_to = {}",
            offer["network"], offer["asset"], offer["payTo"]
        );
        std::fs::write(
            &pins,
            format!("format = 1\n[[pin]]\nurl = '{URL}'\nmax_amount = '10000'\n{terms}"),
        )
        .unwrap();
        let mut command = tollscope(&["mcp", "--pins", pins.to_str().unwrap()]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, replies)) =
            (BufReader::new(server.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut session = Self { server, replies, _folder: folder };
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        session.ask(
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).to_string(),
        );
        session
    }

    fn tell(&mut self, line: impl AsRef<[u8]>) {
        self.server.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    fn ask(&mut self, line: impl AsRef<[u8]>) -> Value {
        self.tell(line);
        self.replies.recv_timeout(Duration::from_secs(60)).expect("a reply")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// A call of `check_pins` with its id last, as the JavaScript SDK writes it.
fn check_pins(members: impl AsRef<[u8]>) -> Vec<u8> {
    let start = format!(
        r#"{{"method":"tools/call","params":{{"name":"check_pins","arguments":{{"url":"{URL}","status":402,"#
    );
    [start.as_bytes(), members.as_ref(), br#"}},"jsonrpc":"2.0","id":7}"#].concat()
}

fn id_and_code(reply: &Value) -> Value {
    json!([reply.get("id").expect("an id, if only null"), reply["error"]["code"]])
}

#[test]
fn a_request_that_cannot_be_read_gets_an_error_with_its_id() {
    let mut session = Session::start();
    let deep = format!(r#""body":{}{}"#, "[".repeat(200), "]".repeat(200));
    for (line, expected) in [
        (check_pins(r#""body":"\ud83d""#), json!([7, -32602])),
        (check_pins(deep), json!([7, -32602])),
        (check_pins(r#""body":1e999"#), json!([7, -32602])),
        (check_pins(b"\"body\":\"\xFF\""), json!([7, -32700])),
        (check_pins(format!(r#""body":"{}""#, "a".repeat(9 << 20))), json!([7, -32600])),
        ("{not json".into(), json!([null, -32700])),
        (r#"{"id":"a","method":"ping",oops"#.into(), json!(["a", -32700])),
        (r#"{"id":3,"method":"ping"}"#.into(), json!([3, -32600])),
        (r#"{"jsonrpc":"2.0","id":4}"#.into(), json!([4, -32600])),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#.into(), json!([1.5, -32600])),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.into(), json!([null, -32600])),
        (r#"{"jsonrpc":"2.0","method":1}"#.into(), json!([null, -32600])),
        ("12".into(), json!([null, -32600])),
        ("[]".into(), json!([null, -32600])),
    ] {
        let start = String::from_utf8_lossy(&line[..line.len().min(150)]).into_owned();
        assert_eq!(id_and_code(&session.ask(line)), expected, "{start}");
    }
    let batch = session
        .ask(r#"[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","method":"a"},5]"#);
    let replies: Value = batch.as_array().unwrap().iter().map(id_and_code).collect();
    assert_eq!(replies, json!([[1, -32600], [null, -32600]]));
}

#[test]
fn a_notification_or_a_response_gets_no_reply_even_if_it_cannot_be_read() {
    let mut session = Session::start();
    session.tell(
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"reason":"\ud83d"}}"#,
    );
    session.tell(b"{\"jsonrpc\":\"2.0\",\"method\":\"a\",\"params\":{\"b\":\"\xFF\"}}");
    session.tell(r#"[{"jsonrpc":"2.0","method":"notifications/initialized"}]"#);
    session.tell(r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"an echo"}}"#);
    session.tell("\r");
    let pong = session.ask(r#"{"jsonrpc":"2.0","id":9,"method":"ping"}"#);
    assert_eq!(pong, json!({"jsonrpc": "2.0", "id": 9, "result": {}}));
}

#[test]
fn check_pins_allows_nothing_that_it_did_not_read_whole() {
    let mut session = Session::start();
    let mut allows = |members: String| {
        session.ask(check_pins(members))["result"]["structuredContent"]["summary"]["allowed"]
            == true
    };
    let body = |amount, tail: &str| json!(challenge(amount).to_string() + tail).to_string();
    let good = body("10000", "");
    assert!(allows(format!(r#""body":{good}"#)));
    for members in [
        format!(r#""body":{good},"headers":{{"X-Note":"\ud83d"}}"#),
        format!(r#""body":{},"body":{good}"#, body("99999", "")),
        format!(
            r#""body":{good},"headers":{{"WWW-Authenticate":"Payment a=b","WWW-Authenticate":""}}"#
        ),
        format!(r#""body":{}"#, body("10000", &(" ".repeat(1 << 20) + "unread"))),
        format!(
            r#""body":{good},"headers":{{"A":"{}","PAYMENT-REQUIRED":"e30="}}"#,
            "a".repeat(200_000)
        ),
    ] {
        let end = members[members.len() - 60..].to_owned();
        assert!(!allows(members), "{end}");
    }
}
