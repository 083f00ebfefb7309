//! The doctor's checks of a response, and of a document that lists its route.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::{Probe, Step, Target, VantageCheck};
use tollscope_findings::listings::{Content, Kind, Listing, example_in};
use tollscope_findings::{Case, Cors, Further, Tokens, Verdict, diagnose, offers};
use tollscope_fuzz::{capture, response, two_parts, url};
use tollscope_health::{Rubric, judge};

fuzz_target!(|data: &[u8]| {
    let [wire, document] = two_parts(data);
    let Some(response) = response(wire) else { return };
    let target = Target::new(url());
    let probe = Probe::from(capture(Step::Request, url(), response.clone()));
    let observation = judge(&target, &probe, &VantageCheck::NotNeeded, Rubric::LATEST);
    let listings = [Kind::OpenApi, Kind::Manifest, Kind::Catalogue].map(|kind| {
        let content = Content::Text(String::from_utf8_lossy(document).into_owned());
        Listing::new(kind, "the listing".to_owned(), Some(url()), content)
    });

    let mut case = Case::of_probe(&observation, &probe);
    let cors = Some(Cors { preflight: probe.last(), with_origin: Some(case.reply) });
    case.further = Some(Further { cors, listings: &listings, ..Further::default() });
    let diagnosis = diagnose(&case, Tokens::built_in());

    let can_pay = diagnosis.payers.iter().any(|payer| payer.verdict == Verdict::Yes);
    assert!(!can_pay || !offers(&response).is_empty(), "{:?}", diagnosis.payers);
    for excerpt in diagnosis.findings.iter().filter_map(|finding| finding.excerpt.as_ref()) {
        assert!(!excerpt.marked.contains('\n') && excerpt.marked.chars().count() <= 80);
    }
    // An example is sent, so a server must not be able to point it elsewhere.
    let listed = listings.iter().filter_map(|listing| listing.example_for(&target));
    for example in listed.chain(example_in(&response, &url())) {
        assert_eq!(example.url.origin(), url().origin());
    }
});
