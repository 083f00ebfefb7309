//! The requests of one health probe: the target's own, the knock, or an MCP call.

mod mcp;
mod preview;
mod redirects;

pub use preview::{Preview, preview};
pub use redirects::MAX_REDIRECTS;

use tollscope_evidence::{
    Capture, Method, Probe, Request, Skip, SkipReason, Step, Target, Timestamp, VantageCheck,
};
use tollscope_health::{Grade, Outcome, Rubric};

/// What a probe may send.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Policy {
    /// The version to probe and grade under.
    pub rubric: Rubric,
    /// Whether a target may be sent PUT, PATCH or DELETE.
    pub allow_unsafe_methods: bool,
    /// Whether any URL may lead to a private address, not only one that the user typed.
    pub allow_private: bool,
}

/// Sends one request, or declines to. Every hop of every probe goes through one of these.
pub(crate) trait Fetch {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture;
}

/// A probe under way.
struct Run<'f, F> {
    fetcher: &'f mut F,
    rubric: Rubric,
    captures: Vec<Capture>,
}

pub(crate) async fn run(fetcher: &mut impl Fetch, target: &Target, policy: Policy) -> Probe {
    let mut run = Run { fetcher, rubric: policy.rubric, captures: Vec::new() };
    let (step, request) = first_request(target, policy.rubric);
    if let Some(skip) = refusal(target, policy) {
        run.captures.push(Capture::skipped(step, request, skip, Timestamp::now()));
    } else if let Some(tool) = &target.mcp_tool {
        run.call_tool(request, tool, arguments(target)).await;
    } else {
        let status = run.follow(step, request).await.reply.status();
        if target.method_is_guessed()
            && matches!(status, Some(404 | 405))
            && run.last_is_inconclusive()
        {
            run.follow(Step::Knock, http_request(Method::Post, target).with_json("{}")).await;
        }
    }
    Probe::new(target.clone(), run.captures).expect("every branch makes a capture")
}

fn first_request(target: &Target, rubric: Rubric) -> (Step, Request) {
    if let Some(tool) = &target.mcp_tool {
        return (Step::McpCall, mcp::bare_call(&target.url, tool, arguments(target), rubric));
    }
    match (target.method, &target.example) {
        (method, Some(example)) => {
            (Step::Request, http_request(method.unwrap_or(Method::Post), target).with_json(example))
        }
        (Some(method), None) if method.takes_body() => {
            (Step::Knock, http_request(method, target).with_json("{}"))
        }
        (method, None) => (Step::Request, http_request(method.unwrap_or(Method::Get), target)),
    }
}

/// Asking for JSON matters: stock paywalls send a browser an HTML page with no challenge in it.
fn http_request(method: Method, target: &Target) -> Request {
    Request::new(method, target.url.clone())
        .with_header("Accept", "application/json")
        .with_header("Accept-Encoding", "gzip, br, zstd")
}

fn arguments(target: &Target) -> &str {
    target.example.as_deref().unwrap_or("{}")
}

/// Why we will not send this target's request at all.
fn refusal(target: &Target, policy: Policy) -> Option<Skip> {
    if let Some(placeholder) = target.placeholder() {
        return Some(Skip::new(
            SkipReason::UrlTemplate,
            format!("the path still has {placeholder}"),
        ));
    }
    let method =
        target.method.filter(|method| method.is_unsafe() && !policy.allow_unsafe_methods)?;
    Some(Skip::new(SkipReason::UnsafeMethod, format!("{method} was not sent")))
}

impl<F: Fetch> Run<'_, F> {
    async fn send(&mut self, step: Step, hop: u8, request: Request) -> &Capture {
        let capture = self.fetcher.fetch(step, request).await;
        self.captures.push(Capture { hop, ..capture });
        self.last()
    }

    fn last(&self) -> &Capture {
        self.captures.last().expect("called after a request")
    }

    fn last_grade(&self) -> Grade {
        tollscope_health::grade(&self.last().reply, &VantageCheck::NotNeeded, self.rubric)
    }

    /// A quote needs no second request, and after a block one would be an attempt to get round it.
    fn last_is_inconclusive(&self) -> bool {
        self.last_grade().outcome == Outcome::AnsweredNoQuote
    }
}
