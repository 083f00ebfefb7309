//! A call in the form of revision 2026-07-28, which has no handshake.

use serde_json::{Value, json};
use tollscope_evidence::json::Json;
use tollscope_evidence::{Request, Step, Url};
use tollscope_health::mcp::HEADER_MISMATCH;

use super::{
    Fetch, MAX_ECHOED_BYTES, Run, STATELESS_REVISION, VERSION_HEADER, call_body, client_info,
    headers, post, read_reply,
};

const MAX_LIST_PAGES: usize = 10;

fn meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
        "io.modelcontextprotocol/clientInfo": client_info(),
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

impl<F: Fetch> Run<'_, F> {
    /// The tool's schema is fetched only if the server misses a header that it may name.
    pub(super) async fn call_statelessly(&mut self, url: &Url, tool: &str, arguments: &str) {
        let call = (self.stateless(url, "tools/call"))
            .with_header("Mcp-Name", &headers::encoded(tool))
            .with_json(call_body(tool, arguments, &format!(r#","_meta":{}"#, meta())));
        self.send(Step::McpCall, call.clone()).await;
        if self.refusal().is_none_or(|refusal| refusal.code != Some(HEADER_MISMATCH)) {
            return;
        }
        let has_any = |given: &Json<'_>| given.object().is_some_and(|o| o.iter().next().is_some());
        let Some(arguments) = Json::parse(arguments).ok().filter(has_any) else { return };
        let wanted = self.argument_headers(url, tool, arguments).await.unwrap_or_default();
        if !wanted.is_empty() {
            let call =
                wanted.iter().fold(call, |call, (name, value)| call.with_header(name, value));
            self.send(Step::McpCall, call).await;
        }
    }

    async fn argument_headers(
        &mut self,
        url: &Url,
        tool: &str,
        arguments: Json<'_>,
    ) -> Option<Vec<(String, String)>> {
        let mut params = json!({"_meta": meta()});
        for _ in 0..MAX_LIST_PAGES {
            let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": params});
            let request = self.stateless(url, "tools/list").with_json(list.to_string());
            self.send(Step::McpList, request).await;
            if !self.last_is_inconclusive() {
                return None;
            }
            let (wanted, cursor) = read_reply(self.last(), |reply| {
                let page = reply.object("result")?;
                let is_ours = |listed: &Json<'_>| {
                    listed.get("name").and_then(Json::string).is_some_and(|name| name == tool)
                };
                let listed = page.get("tools")?.array()?.into_iter().find(is_ours);
                let schema = listed.and_then(|listed| listed.get("inputSchema"));
                let cursor = page.string("nextCursor").filter(|c| c.len() <= MAX_ECHOED_BYTES);
                let wanted = schema.map(|schema| headers::of_arguments(schema, arguments));
                Some((wanted, cursor.map(|cursor| json!(cursor))))
            })?;
            if wanted.is_some() {
                return wanted;
            }
            params["cursor"] = cursor.filter(|cursor| Some(cursor) != params.get("cursor"))?;
        }
        None
    }

    fn stateless(&self, url: &Url, method: &str) -> Request {
        post(url, self.rubric)
            .with_header(VERSION_HEADER, STATELESS_REVISION)
            .with_header("Mcp-Method", method)
    }
}
