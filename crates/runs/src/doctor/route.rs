//! The further requests for one route: its published examples, and what a browser would send.

use tollscope_evidence::{Capture, Method, Request, Response, Step, Target};
use tollscope_findings::listings::{self, Listing, has_example};
use tollscope_findings::{Case, Cors, Further, Replay, diagnose, payment_headers};
use tollscope_health::Outcome;
use tollscope_session::Fetch;

use super::Report;
use super::visit::Visit;
use crate::Checked;

const BAZAAR: &str = "extensions.bazaar";

/// How a route came to be probed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Given,
    Listed,
    /// The origin's `/`, in place of routes that were skipped or whose document was not read.
    StandIn,
}

fn response(checked: &Checked) -> Option<&Response> {
    checked.graded().reply.response()
}

fn has_price(checked: &Checked) -> bool {
    checked.observation.grade.parse_attempts.iter().any(|attempt| attempt.offers > 0)
}

/// Whether a probe has already sent this example.
fn has_sent(checked: &Checked, example: &Target) -> bool {
    let method = example.method.unwrap_or(match example.example {
        None if example.mcp_tool.is_none() => Method::Get,
        _ => Method::Post,
    });
    let body = |target: &Target| {
        serde_json::from_str::<serde_json::Value>(target.example.as_deref().unwrap_or("{}")).ok()
    };
    let sent = &checked.target;
    (&sent.url, &sent.mcp_tool, body(sent)) == (&example.url, &example.mcp_tool, body(example))
        && checked.probe.captures().iter().any(|capture| capture.request.method == method)
}

impl Visit<'_> {
    pub(super) async fn examine_route(
        &mut self,
        mut main: Checked,
        listings: &[Listing],
        role: Role,
        report: &mut Report,
    ) {
        let mut is_published_example = role == Role::Listed && has_example(&main.target);
        let mut first_try = None;
        let mut replays: Vec<(&str, Checked)> = Vec::new();
        let outcome = main.observation.grade.outcome;
        let examples = match outcome {
            Outcome::Quoted | Outcome::AnsweredNoQuote => published_examples(&main, listings),
            _ => Vec::new(),
        };
        for (source, example) in examples {
            if has_sent(&main, &example) {
                is_published_example |= has_example(&example);
            } else if !replays.iter().any(|(_, replayed)| has_sent(replayed, &example)) {
                let replayed = self.check(&example).await;
                // The user gave only a URL, and the seller's documents know how to call it.
                let Target { url, example: body, .. } = &main.target;
                let is_bare =
                    body.is_none() && url.query().is_none() && url.path() == example.url.path();
                if is_bare && !has_price(&main) && has_price(&replayed) {
                    is_published_example = has_example(&example);
                    first_try = Some(std::mem::replace(&mut main, replayed));
                } else if has_example(&example) {
                    replays.push((source, replayed));
                }
            }
        }
        let browser = self.ask_as_a_page(&main).await;

        let is_stand_in = role == Role::StandIn;
        let listings = if is_stand_in && !has_price(&main) { &[] } else { listings };
        let cors = browser.as_ref().map(|(preflight, again)| Cors {
            preflight,
            with_origin: again.as_ref().map(|capture| &capture.reply),
        });
        let sent = replays.iter().map(|(source, replayed)| Replay {
            source,
            observation: &replayed.observation,
            reply: &replayed.graded().reply,
        });
        let further =
            Further { is_published_example, is_stand_in, cors, replays: sent.collect(), listings };
        let mut case = Case::of_probe(&main.observation, &main.probe);
        case.knock = first_try.as_ref().map(|first| &first.probe.last().reply).or(case.knock);
        case.further = Some(further);
        let mut diagnosis = diagnose(&case, &self.doctor.tokens);
        let doubt = case.doubt();
        self.doctor.gate.apply(&mut diagnosis);
        if has_price(&main) {
            self.paid.push(main.target.clone());
        }
        report.add_route(main, diagnosis, doubt, &self.doctor.tokens);
    }

    /// The preflight, and the request again with an `Origin` if its first answer had no CORS headers.
    ///
    /// Only where the paywall has answered, since anywhere else a repeat would run the handler.
    async fn ask_as_a_page(&mut self, checked: &Checked) -> Option<(Capture, Option<Capture>)> {
        let (request, response) = (&checked.graded().request, response(checked)?);
        let mut headers = payment_headers(response);
        if headers.is_empty() || response.status() != 402 {
            return None;
        }
        let origin = self.doctor.page_origin.origin().ascii_serialization();
        let again = match response.head().first("access-control-allow-origin") {
            Some(_) => None,
            None => Some(
                self.fetcher
                    .fetch(Step::Request, request.clone().with_header("Origin", &origin))
                    .await,
            ),
        };
        headers.extend(request.body().map(|_| "content-type"));
        let mut headers: Vec<String> = headers.into_iter().map(str::to_lowercase).collect();
        headers.sort();
        let preflight = Request::new(Method::Options, request.url.clone())
            .with_header("Origin", &origin)
            .with_header("Access-Control-Request-Method", request.method.as_str())
            .with_header("Access-Control-Request-Headers", &headers.join(","));
        Some((self.fetcher.fetch(Step::Request, preflight).await, again))
    }
}

/// At most one from the challenge and one from each document.
fn published_examples<'l>(checked: &Checked, listings: &'l [Listing]) -> Vec<(&'l str, Target)> {
    let mut route = checked.target.clone();
    if has_price(checked) && route.mcp_tool.is_none() {
        route.method = checked.observation.method.as_deref().and_then(|method| method.parse().ok());
    }
    let in_challenge =
        response(checked).and_then(|response| listings::example_in(response, &route.url));
    let listed = listings.iter().filter_map(|l| Some((l.name.as_str(), l.example_for(&route)?)));
    let mut all: Vec<_> =
        in_challenge.map(|example| (BAZAAR, example)).into_iter().chain(listed).collect();
    all.retain(|(_, example)| {
        example.mcp_tool == route.mcp_tool && (has_example(example) || !has_price(checked))
    });
    all.truncate(3);
    all
}
