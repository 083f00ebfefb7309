//! What we did not keep or did not read is held against nobody, and lets nothing pass.

use tollscope_evidence::{Capture, Method, Probe, Reply, Request, Response, Step, Target};
use tollscope_evidence::{Timestamp, VantageCheck};
use tollscope_findings::{Case, Diagnosis, Tokens, Verdict, diagnose};
use tollscope_health::{Rubric, judge, shortened};

use crate::sample::*;

fn diagnosed(probe: &Probe) -> Diagnosis {
    let observation = judge(&Target::new(url()), probe, &VantageCheck::NotNeeded, Rubric::LATEST);
    diagnose(&Case::of_probe(&observation, probe), Tokens::built_in())
}

#[test]
fn a_shortened_body_raises_no_finding_and_stops_no_payer_that_the_whole_would_not() {
    let long = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"a":"{}"}}}}"#, "a".repeat(20_000));
    let statuses = [200, 400, 401, 403, 404, 405, 500];
    let unpaid = statuses.map(|status| http(status, &["Content-Type: text/html"], &long));
    for wire in unpaid.into_iter().chain([header_and(&v2(), &[], &long)]) {
        let response = Response::from_wire(wire.into_bytes(), Method::Get, None).unwrap();
        let (status, request) = (response.status(), Request::new(Method::Get, url()));
        let reply = Reply::Answered(response);
        let probe = Probe::from(Capture::new(Step::Request, request, reply, Timestamp::UNIX_EPOCH));
        let stored = shortened(probe.clone(), Rubric::LATEST);
        assert!(stored != probe, "{status}");

        let (whole, cut) = (diagnosed(&probe), diagnosed(&stored));
        assert!(ids(&cut).iter().all(|id| ids(&whole).contains(id)), "{:?}", cut.findings);
        for (before, after) in whole.payers.iter().zip(&cut.payers) {
            assert!([before.verdict, Verdict::Unknown].contains(&after.verdict), "{after:?}");
        }
        if status == 200 {
            assert_eq!((ids(&whole), ids(&cut)), (vec!["paywall-absent"], vec![]));
            assert!(cut.not_checked.iter().any(|skipped| skipped.id == "paywall-absent"));
        }
    }
}
