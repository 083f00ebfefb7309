//! What a probe would do first, without doing it.

use tollscope_evidence::{Method, Skip, Target};
use tollscope_health::ProbeClass;

use super::{Policy, first_request, refusal};

/// How a target would be probed, as far as can be told with no network and no clock.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Preview {
    /// The method of the first request.
    pub method: Method,
    /// Whether that request is the real one or a knock.
    pub probe_class: ProbeClass,
    /// Why it would not be sent, if it would not.
    pub not_probed: Option<Skip>,
}

/// Looks at the first request that a probe of `target` would make.
pub fn preview(target: &Target, policy: Policy) -> Preview {
    let (_, request) = first_request(target, policy.rubric);
    Preview {
        method: request.method,
        probe_class: if target.lacks_example() {
            ProbeClass::ChallengeOnly
        } else {
            ProbeClass::Executed
        },
        not_probed: refusal(target, policy),
    }
}
