//! A home page and terms, as HTML, JSON or text: links, the organization, the version line.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::{Response, Step, Timestamp};
use tollscope_fuzz::{capture, two_parts, url};
use tollscope_readiness::plan::{Page, guessed_candidates, named_candidates, search_requests};
use tollscope_readiness::{Dossier, Fetch, Identity, Purpose, Report, Role, Rubric, judge};

fuzz_target!(|data: &[u8]| {
    let mut dossier = Dossier::new(&url(), Timestamp::UNIX_EPOCH);
    for (purpose, part) in [Purpose::Home, Purpose::Terms].into_iter().zip(two_parts(data)) {
        let (media_type, body) = part.split_at(memchr::memchr(b'\n', part).unwrap_or(0));
        let response = Response::from_parts(200, [("Content-Type", media_type)], body).unwrap();
        let fetched = capture(Step::Page, url(), response.clone());
        if let (Purpose::Home, Ok(page)) = (purpose, Page::of(&response)) {
            let named = named_candidates(&fetched, &page, Some(&response));
            for (candidate, _) in named.into_iter().chain(guessed_candidates(&url(), &page)) {
                assert!(matches!(candidate.scheme(), "http" | "https"), "{candidate}");
                assert!(candidate.username().is_empty() && candidate.password().is_none());
            }
            assert!(search_requests(&page).len() <= 3);
        }
        let role = Role::new(purpose, Identity::Anon, "a link");
        dossier.fetches.push(Fetch { role, probe: fetched.into() });
    }

    let report = judge(&dossier, Rubric::test_0());
    assert!(report.criteria.iter().all(|criterion| !criterion.reason.is_empty()));
    let stored = serde_json::to_vec(&report).unwrap();
    assert_eq!(serde_json::from_slice::<Report>(&stored).unwrap(), report);
});
