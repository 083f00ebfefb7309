//! Follows redirects as a stock client would.

use tollscope_evidence::{Capture, Method, Probe, Request, Step, VantageCheck, parse_url};
use tollscope_health::{Outcome, Rubric, RuleKind, grade};

use crate::Fetch;

/// The most redirects that a health probe or a download follows in a row.
pub const MAX_REDIRECTS: u8 = 5;

/// Sends a request, and then the one that each redirect asks for as long as `may_follow` allows it.
pub async fn follow(
    fetcher: &mut impl Fetch,
    step: Step,
    request: Request,
    may_follow: impl Fn(&Capture) -> bool,
) -> Probe {
    let mut captures = vec![fetcher.fetch(step, request).await];
    while let Some(last) = captures.last()
        && let Some(request) = next_hop(last)
        && may_follow(last)
        && !is_evidence(last, fetcher.rubric())
    {
        let hop = last.hop + 1;
        captures.push(fetcher.fetch(step, request).await.at_hop(hop));
    }
    Probe::new(captures).expect("a request makes a capture")
}

/// A redirect to a captcha or a domain marketplace is itself the evidence. Going on would trade it
/// for some other site's answer, and walk into a challenge.
fn is_evidence(redirect: &Capture, rubric: Rubric) -> bool {
    let grade = grade(&redirect.reply, &VantageCheck::NotNeeded, rubric);
    grade.outcome == Outcome::BlockedOrChallenged || grade.rule.kind() == RuleKind::Parked
}

fn next_hop(capture: &Capture) -> Option<Request> {
    let response = capture.reply.response()?;
    let location = capture.request.url.join(&response.redirect()?).ok()?;
    let mut request = capture.request.clone();
    request.url = parse_url(location.as_str()).ok()?;
    let becomes_get = match response.status() {
        301 | 302 => request.method == Method::Post,
        303 => request.method != Method::Head,
        _ => false,
    };
    if becomes_get {
        request.method = Method::Get;
        request = request.without_body();
    }
    Some(request)
}
