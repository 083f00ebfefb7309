//! Follows redirects as a stock client would.

use tollscope_evidence::{Capture, Method, Request, Step, parse_url};
use tollscope_health::{Outcome, RuleKind};

use super::{Fetch, Run};

/// The most redirects that a health probe follows in a row.
pub const MAX_REDIRECTS: u8 = 5;

impl<F: Fetch> Run<'_, F> {
    /// Sends a request and those that its redirects ask for. Gives the last capture.
    pub(super) async fn follow(&mut self, step: Step, request: Request) -> &Capture {
        self.follow_at_most(MAX_REDIRECTS, step, request).await
    }

    pub(super) async fn follow_at_most(
        &mut self,
        redirects: u8,
        step: Step,
        request: Request,
    ) -> &Capture {
        self.send(step, 0, request).await;
        for hop in 1..=redirects {
            match next_hop(self.last()) {
                Some(request) if !self.last_is_a_verdict() => self.send(step, hop, request).await,
                _ => break,
            };
        }
        self.last()
    }

    /// A redirect to a captcha or a domain marketplace is itself the evidence. Going on would
    /// trade it for some other site's answer, and walk into a challenge.
    fn last_is_a_verdict(&self) -> bool {
        let grade = self.last_grade();
        grade.outcome == Outcome::BlockedOrChallenged || grade.rule.kind() == RuleKind::Parked
    }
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
