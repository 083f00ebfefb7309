//! An unpaid `tools/call` over MCP's streamable HTTP transport.
//!
//! The bare call comes first, since stateless servers answer it. A 400 then says whether the
//! server wants the 2026 form of the call or a session.

use serde_json::json;
use tollscope_evidence::json::{Json, Object};
use tollscope_evidence::{Capture, Method, Request, Step, Url};
use tollscope_health::{Outcome, Rubric};

use super::{Fetch, Run};

/// The last revision with a handshake.
const SESSION_REVISION: &str = "2025-11-25";
/// The first revision without one.
const STATELESS_REVISION: &str = "2026-07-28";
/// The errors by which a server of that revision refuses an older call.
const WANTS_STATELESS_FORM: [i64; 2] = [-32020, -32022];

const SESSION_HEADER: &str = "Mcp-Session-Id";
const VERSION_HEADER: &str = "MCP-Protocol-Version";

/// The longest session id or revision that we will send back.
const MAX_ECHOED_BYTES: usize = 2048;

pub(super) fn bare_call(url: &Url, tool: &str, arguments: &str, rubric: Rubric) -> Request {
    post(url, rubric).with_json(call_body(tool, arguments, ""))
}

/// No compression is offered, so that the reply can be seen in a stream that stays open.
fn post(url: &Url, rubric: Rubric) -> Request {
    Request::new(Method::Post, url.clone()).with_header("Accept", rubric.mcp_accept())
}

/// The arguments are spliced in as text, so that their numbers stay exactly as written.
fn call_body(tool: &str, arguments: &str, more_params: &str) -> String {
    let params = format!(r#"{{"name":{},"arguments":{arguments}{more_params}}}"#, json!(tool));
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

fn client_info() -> serde_json::Value {
    json!({"name": "tollscope", "version": env!("CARGO_PKG_VERSION")})
}

impl<F: Fetch> Run<'_, F> {
    pub(super) async fn call_tool(&mut self, bare_call: Request, tool: &str, arguments: &str) {
        let answer = self.follow(Step::McpCall, bare_call).await;
        let (status, url) = (answer.reply.status(), answer.request.url.clone());
        let code = read_reply(answer, |reply| reply.object("error")?.get("code")?.integer());
        if status != Some(400) || !self.last_is_inconclusive() {
            return;
        }
        if code.is_some_and(|code| WANTS_STATELESS_FORM.contains(&code)) {
            self.send(Step::McpCall, stateless_call(&url, tool, arguments, self.rubric)).await;
        } else {
            self.call_in_session(&url, tool, arguments).await;
        }
    }

    async fn call_in_session(&mut self, url: &Url, tool: &str, arguments: &str) {
        let base = post(url, self.rubric);
        let params = json!({"protocolVersion": SESSION_REVISION, "capabilities": {}, "clientInfo": client_info()});
        let initialize =
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        let answer =
            self.send(Step::McpInitialize, base.clone().with_json(initialize.to_string())).await;
        let agreed = read_reply(answer, |reply| {
            echoable(&reply.object("result")?.string("protocolVersion")?)
        });
        let Some(revision) = agreed.filter(|_| succeeded(answer)) else { return };
        let session = answer
            .reply
            .response()
            .and_then(|response| echoable(&response.head().first(SESSION_HEADER)?.text()));

        let mut base = base.with_header(VERSION_HEADER, &revision);
        if let Some(id) = &session {
            base = base.with_header(SESSION_HEADER, id);
        }
        let initialized =
            base.clone().with_json(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        if succeeded(self.send(Step::McpInitialized, initialized).await) {
            self.send(Step::McpCall, base.clone().with_json(call_body(tool, arguments, ""))).await;
        }
        // After a block even this would be one request too many.
        if session.is_some() && self.last_grade().outcome != Outcome::BlockedOrChallenged {
            base.method = Method::Delete;
            self.send(Step::McpClose, base).await;
        }
    }
}

fn stateless_call(url: &Url, tool: &str, arguments: &str, rubric: Rubric) -> Request {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
        "io.modelcontextprotocol/clientInfo": client_info(),
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    post(url, rubric)
        .with_header(VERSION_HEADER, STATELESS_REVISION)
        .with_header("Mcp-Method", "tools/call")
        .with_header("Mcp-Name", tool)
        .with_json(call_body(tool, arguments, &format!(r#","_meta":{meta}"#)))
}

fn succeeded(capture: &Capture) -> bool {
    capture.reply.status().is_some_and(|status| (200..300).contains(&status))
}

fn read_reply<T>(capture: &Capture, read: impl FnOnce(&Object<'_>) -> Option<T>) -> Option<T> {
    let message = capture.reply.response()?.message();
    read(&Json::parse(&message).ok()?.object()?)
}

/// A server's text, if it is fit to go back in a header.
fn echoable(text: &str) -> Option<String> {
    let fits = (1..=MAX_ECHOED_BYTES).contains(&text.len());
    (fits && text.bytes().all(|b| b.is_ascii_graphic())).then(|| text.to_owned())
}
