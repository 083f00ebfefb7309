//! The probes `payment`, `atr` and `settle`.

use serde_json::json;
use tollscope_evidence::saved::Saved;
use tollscope_evidence::{Capture, Method, Reply, Request, Response, Step, Target, Url, parse_url};
use tollscope_lists::TargetSet;
use tollscope_readiness::plan::{
    NAMED_ROUTE, atr_holds, ledger_calls, offers_in, wants_newer_messages,
};
use tollscope_readiness::{AtrHash, Identity, Purpose, Role, placement};
use tollscope_session::get;

use super::redact;
use super::site::JSON;
use super::visit::Visit;
use crate::probe;

const MAX_ADVERTISED_ROUTES: usize = 3;
const MAX_SUPPLIED: usize = 16;
/// How many different records are fetched before giving up, and one more for each named route.
const MAX_RECORDS: usize = 3;

/// All that a challenge needs. The rest of a saved response may be the user's cookies.
const KEPT_HEADERS: [&str; 4] =
    ["content-type", "payment-required", "www-authenticate", "x-lcp-hash"];

impl Visit<'_> {
    pub(super) async fn challenges(&mut self) {
        let site = self.site;
        let supplied: Vec<Capture> = site
            .challenges
            .iter()
            .filter_map(|saved| self.supplied(saved))
            .take(MAX_SUPPLIED)
            .collect();
        for capture in supplied {
            self.file(Role::new(Purpose::Supplied, Identity::Anon, ""), capture.into());
        }
        for target in &site.paid {
            self.probe(Role::new(Purpose::Payment, Identity::Anon, NAMED_ROUTE), target).await;
        }
        for target in self.advertised() {
            if offers_in(&self.dossier, self.instructions.rubric)
                .iter()
                .any(|(_, offer)| offer.binding.is_ok())
            {
                break;
            }
            self.probe(Role::new(Purpose::Payment, Identity::Anon, "advertised"), &target).await;
        }
    }

    fn supplied(&self, saved: &Saved) -> Option<Capture> {
        let response = saved.reply.response().filter(|r| !placement::read(r).is_empty())?;
        let mut wire = format!("HTTP/1.1 {} \r\n", response.status()).into_bytes();
        for header in KEPT_HEADERS.iter().flat_map(|name| response.head().all(name)) {
            wire.extend([header.name.as_bytes(), b": ", &header.value, b"\r\n"].concat());
        }
        wire.extend(
            [
                format!("Content-Length: {}\r\n\r\n", response.body().len()).as_bytes(),
                response.body(),
            ]
            .concat(),
        );
        // A checkout's path or query is often all that it takes to open it.
        let origin = saved.url.as_ref().map(|url| url.origin().ascii_serialization());
        let url = origin.and_then(|origin| parse_url(&origin).ok()).unwrap_or_else(|| self.at("/"));
        let reply = Reply::Answered(Response::from_wire(wire, Method::Get, None).ok()?);
        let at = saved.started_at.unwrap_or(self.dossier.particulars.started_at);
        Some(Capture::new(Step::Request, Request::new(Method::Get, url), reply, at))
    }

    /// Routes that the site's own documents list as paid, and that are safe to ask.
    fn advertised(&self) -> Vec<Target> {
        let mut listed = TargetSet::default();
        for fetch in
            self.dossier.fetches.iter().filter(|fetch| fetch.role.purpose == Purpose::Listing)
        {
            let document = self.dossier.document(fetch, self.instructions.rubric);
            if let Some(json) =
                document.filter(|document| document.json_text().trim_start().starts_with('{'))
            {
                // A document that lists nothing is the usual case, and no fault.
                let _ = listed.read(
                    "",
                    json.body(),
                    Some(&fetch.end(self.instructions.rubric).request.url),
                );
            }
        }
        let is_new = |target: &Target| self.site.paid.iter().all(|named| named.url != target.url);
        let can_be_sent =
            |target: &Target| probe::refusal(target, self.fetcher.session.policy).is_none();
        let mut routes: Vec<Target> =
            listed.into_vec().into_iter().filter(is_new).filter(can_be_sent).collect();
        routes.sort_by_key(|target| {
            (target.url.origin() != self.site.url.origin(), target.lacks_example())
        });
        routes.truncate(MAX_ADVERTISED_ROUTES);
        routes
    }

    pub(super) async fn records(&mut self) {
        let offers = offers_in(&self.dossier, self.instructions.rubric);
        let is_named = |place: usize| self.dossier.fetches[place].role.label == NAMED_ROUTE;
        let mut bindings: Vec<_> = offers
            .iter()
            .filter_map(|(place, offer)| Some((is_named(*place), offer.binding.as_ref().ok()?)))
            .collect();
        bindings.sort_by_key(|(is_named, _)| !is_named);
        let (mut tried, mut has_held) = (Vec::new(), false);
        let fetches = self.instructions.rubric.parameters().atr_fetches;
        // One record that holds is enough, but the user is told of each route that they named.
        for &(is_named, binding) in &bindings {
            let has_room = tried.len() < MAX_RECORDS + self.site.paid.len();
            if has_room && (is_named || !has_held) && !tried.contains(&binding) {
                tried.push(binding);
                has_held |= self.record_holds(binding.h, &binding.l, fetches).await;
            }
        }
        let older = offers
            .iter()
            .find_map(|(_, offer)| offer.older.as_ref())
            .filter(|_| bindings.is_empty());
        if let Some((h, l)) = older.and_then(|older| Some((older.h, older.l.as_ref()?))) {
            self.record_holds(h, l, 1).await;
        }
    }

    /// Every third fetch asks for HTML, since content negotiation is how records come to differ.
    async fn record_holds(&mut self, h: AtrHash, link: &str, fetches: usize) -> bool {
        let Ok(url) = parse_url(link) else { return false };
        for number in 1..=fetches {
            let accept = if number % 3 == 0 { "text/html" } else { "*/*" };
            let request = get(url.clone(), accept).with_header("Accept-Encoding", "identity");
            self.ask(Role::new(Purpose::Atr, Identity::Anon, h.to_string()), Step::Atr, request)
                .await;
            let last = self.dossier.fetches.last();
            if !last
                .is_some_and(|fetch| atr_holds(&self.dossier, fetch, h, self.instructions.rubric))
            {
                return false;
            }
        }
        true
    }

    pub(super) async fn settlement(&mut self) {
        let Some(settlement) = &self.site.settlement else { return };
        self.dossier.particulars.transaction = Some(settlement.transaction.clone());
        let is_supplied =
            |place: usize| self.dossier.fetches[place].role.purpose == Purpose::Supplied;
        let offers = offers_in(&self.dossier, self.instructions.rubric)
            .into_iter()
            .filter(|(place, _)| is_supplied(*place));
        let offers: Vec<_> = offers.map(|(_, offer)| offer).collect();
        for newer_messages in [false, true] {
            for (method, params) in ledger_calls(&offers, &settlement.transaction, newer_messages) {
                let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
                let capture = self.call_node(&settlement.rpc, call.to_string()).await;
                self.file_sent(Role::new(Purpose::Settle, Identity::Anon, method), capture.into())
                    .await;
            }
            if !self.last_document().is_some_and(wants_newer_messages) {
                break;
            }
        }
    }

    /// The node is the user's own choice, so it may be private and its robots.txt is not read.
    async fn call_node(&mut self, node: &Url, call: String) -> Capture {
        let mut request = get(node.clone(), JSON).with_json(call);
        request.method = Method::Post;
        self.fetcher.hooks.identity = Identity::Anon;
        let mut capture = self.fetcher.fetch_chosen(Step::Page, request).await;
        capture.request.url = node.join("/").expect("a valid path");
        capture.reply = redact::reply(capture.reply, node);
        capture
    }
}
