//! URLs, endpoint ids, hosts and sites.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_discovery::{Host, MANIFEST_PATH, Site};
use tollscope_evidence::{EndpointId, Method, Request, Target, normal_url, parse_url};

fuzz_target!(|text: &str| {
    if let Ok(id) = text.parse::<EndpointId>() {
        assert_eq!(id.to_string(), text.to_ascii_lowercase());
    }
    if let Ok(target) = Target::parse(text) {
        check_target(&target);
    }
    text.parse::<Host>().map(Site::from).into_iter().chain(text.parse()).for_each(check_site);
});

fn check_target(target: &Target) {
    // Lists, archives and orders hold the URL as text, and read it again.
    assert_eq!(parse_url(target.url.as_str()).as_ref(), Ok(&target.url));
    assert_eq!(target.id().to_string().parse().ok(), Some(target.id()));
    assert!(target.placeholder().is_none_or(|name| target.url.path().contains(name)));
    assert!(!normal_url(&target.url).contains('\n'));

    let request = Request::new(Method::Get, target.url.clone());
    let wire = request.to_wire();
    assert_eq!(wire.iter().filter(|&&byte| byte == b' ').count(), 3);
    assert_eq!(Request::from_wire(Method::Get, target.url.clone(), &wire), Some(request));
}

fn check_site(site: Site) {
    let url = site.url(MANIFEST_PATH);
    assert_eq!(Site::of(&url).as_ref(), Ok(&site));
    for name in site.host.walk() {
        assert!(name.contains(&url));
        assert_eq!(name.as_str().parse().as_ref(), Ok(&name));
    }
}
