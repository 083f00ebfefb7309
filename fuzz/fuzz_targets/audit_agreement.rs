//! Where a challenge places H and L, and a ledger's answers about its payment.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::{Response, Step, Timestamp, Url};
use tollscope_fuzz::{capture, parts, response, url};
use tollscope_readiness::plan::{ledger_calls, wants_newer_messages};
use tollscope_readiness::{Dossier, Fetch, Identity, Purpose, Role, Rubric, judge, placement};

fuzz_target!(|data: &[u8]| {
    let mut parts = parts(data);
    let Some(challenge) = parts.next().and_then(response) else { return };
    let offers = placement::read(&challenge);
    for offer in &offers {
        assert_eq!(offer.code().is_none(), offer.binding.is_ok());
        if let Ok(binding) = &offer.binding {
            assert_eq!(Url::parse(&binding.l).unwrap().scheme(), "https");
        }
    }

    let transaction = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    let mut dossier = Dossier::new(&url(), Timestamp::UNIX_EPOCH);
    dossier.fetches.push(fetch(Purpose::Supplied, "", url(), challenge));
    let record = Response::from_parts(200, [("Content-Type", "text/plain")], b"").unwrap();
    for binding in offers.iter().filter_map(|offer| offer.binding.as_ref().ok()) {
        let at = Url::parse(&binding.l).unwrap();
        dossier
            .fetches
            .extend(vec![fetch(Purpose::Atr, &binding.h.to_string(), at, record.clone()); 2]);
    }
    for ((method, _), body) in ledger_calls(&offers, &transaction, false).into_iter().zip(parts) {
        let answer =
            Response::from_parts(200, [("Content-Type", "application/json")], body).unwrap();
        let _ = wants_newer_messages(&answer);
        dossier.fetches.push(fetch(Purpose::Settle, method, url(), answer));
    }
    dossier.particulars.transaction = Some(transaction);
    let report = judge(&dossier, Rubric::test_0());
    assert!(report.criteria.iter().all(|criterion| !criterion.reason.is_empty()));
});

fn fetch(purpose: Purpose, label: &str, url: Url, response: Response) -> Fetch {
    let role = Role::new(purpose, Identity::Anon, label);
    Fetch { role, probe: capture(Step::Request, url, response).into() }
}
