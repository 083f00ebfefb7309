//! No input panics a parser, and no mix of answers is judged against a site when the fault was ours.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tollscope_evidence::{Capture, Method, Reply, Request, Skip, SkipReason, Step, Timestamp, Url};
use tollscope_readiness::{
    Dossier, Fetch, Identity, Purpose, Role, Rubric, Verdict, judge, legal_context, placement,
};

use crate::response;

const PIECES: &str = r#"(<(main|nav|svg|title|h1|a href=/terms|script type=application/ld\+json)/?>|</(a|main|script|title)>|%PDF-1.4|[{}\[\]:,"\\]|"(terms|@type|ucp|leiCode|x402Version|links|id)":|"Store"|https://é|Terms of use|利用規約| |\n|.){0,60}"#;

fn fetch(purpose: Purpose, reply: Reply) -> Fetch {
    let request = Request::new(Method::Get, site());
    Fetch {
        role: Role::new(purpose, Identity::Anon, "WooCommerce"),
        probe: Capture::new(Step::Page, request, reply, Timestamp::UNIX_EPOCH).into(),
    }
}

fn site() -> Url {
    "https://a.test/".parse().unwrap()
}

fn dossier(reply: impl Fn() -> Reply) -> Dossier {
    let mut dossier = Dossier::new(&site(), Timestamp::UNIX_EPOCH);
    dossier.particulars.transaction = Some("0x1".to_owned());
    dossier.fetches = Purpose::ALL.iter().map(|purpose| fetch(*purpose, reply())).collect();
    dossier
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_body_is_judged(body in PIECES, media in "(text/html|text/plain|application/pdf)(; charset=(utf-16|iso-2022-jp))?") {
        let answer = response(200, &[("Content-Type", &media)], &body);
        let report = judge(&dossier(|| Reply::Answered(answer.clone())), Rubric::test_0());
        prop_assert!(report.criteria.iter().all(|criterion| !criterion.reason.is_empty()));
        prop_assert!(placement::read(&answer).iter().all(|offer| offer.binding.is_err()));
        prop_assert_eq!(
            legal_context::parse(body.as_bytes()).is_ok(),
            report.criterion("R5.2").unwrap().result == Verdict::Met
        );
    }
}

#[test]
fn no_reason_of_ours_makes_a_criterion_not_met() {
    for &reason in SkipReason::ALL.iter().filter(|reason| **reason != SkipReason::RobotsDisallowed)
    {
        let report = judge(&dossier(|| Reply::Skipped(Skip::new(reason, ""))), Rubric::test_0());
        assert!(report.criteria.iter().all(|c| c.result >= Verdict::NotTested), "{reason}");
    }
}
