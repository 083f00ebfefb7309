//! The library, used alone.

use std::sync::Arc;

use tollscope::evidence::SkipReason;
use tollscope::net::{Client, Options, Policy, References};
use tollscope::{Checker, Source, Target};
use tollscope_loopback::{Page, Server};

#[tokio::test]
async fn a_checker_can_be_shared_between_tasks_and_guards_untrusted_urls() {
    let offer = "Payment method=stripe, amount=199, currency=usd";
    let server =
        Server::http(move |_| Page::status(402).header("WWW-Authenticate", offer)).unwrap();
    let checker =
        Arc::new(Checker::new(Client::new(Options::default()), Policy::default(), References::Off));
    let check = |source| {
        let (checker, target) = (checker.clone(), Target::parse(&server.url("/")).unwrap());
        tokio::spawn(async move { checker.check(&target, source).await })
    };

    assert!(
        check(Source::Untrusted).await.unwrap().observation.grade.has(SkipReason::PrivateAddress)
    );
    assert!(server.requests().is_empty());

    let checked = check(Source::Typed).await.unwrap();
    assert_eq!(checked.observation.grade.quotes[0].price(), "1.99 USD");
    assert_eq!(checked.graded().reply.status(), Some(402));
}
