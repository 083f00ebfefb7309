//! Each kind of refusal, beside the look-alikes that must not be taken for it.

use std::time::Duration;

use tollscope_evidence::Timestamp;
use tollscope_health::{Confidence, Vendor, retry_after};

use super::*;

const CHALLENGE_PAGES: &[(Vendor, &str)] = &[
    (Vendor::Cloudflare, "<script>window._cf_chl_opt = {}</script>"),
    (Vendor::Cloudflare, "<script>s.src='/cdn-cgi/challenge-platform/h/g/orchestrate/a'</script>"),
    (
        Vendor::Cloudflare,
        "<SCRIPT defer\n SRC='/cdn-cgi/challenge-platform/h/b/orchestrate/a'></SCRIPT>",
    ),
    (Vendor::Cloudflare, "<div class='x cf-browser-verification'></div>"),
    (Vendor::Cloudflare, "<noscript><form action=/?__cf_chl_tk=1></form></noscript>"),
    (Vendor::Cloudflare, "<form action='/cdn-cgi/l/chk_jschl'></form>"),
    (Vendor::Cloudflare, "<form action='/cdn-cgi/l/chk_captcha'></form>"),
    (
        Vendor::Cloudflare,
        "<div id=cf-error-details><h1 data-translate=block_headline>No</h1></div>",
    ),
    (
        Vendor::AwsWaf,
        "<script>gokuProps={}</script><script src='//a.token.awswaf.com/c.js'></script>",
    ),
    (Vendor::Vercel, "<title>\n Vercel Security Checkpoint </title>"),
    (Vendor::Akamai, "<title>Access Denied</title><p>Reference&#32;&#35;18&#46;4f</p>"),
    (Vendor::Akamai, "<div id=sec-if-cpt-container></div>"),
    (Vendor::Akamai, "<iframe id=sec-cpt-if></iframe>"),
    (Vendor::Akamai, "<script src=/_sec/cp_challenge/a.js></script>"),
    (Vendor::Imperva, "<iframe src='/_Incapsula_Resource?a=1'></iframe>"),
    (Vendor::Imperva, "<iframe src='https://content.incapsula.com/t.html'></iframe>"),
    (Vendor::Imperva, "<iframe>Incapsula incident ID: 1-2</iframe>"),
    (Vendor::Imperva, "<script src='/_Incapsula_Resource?a=1'></script>"),
    (Vendor::Imperva, "<title>Pardon Our Interruption</title>"),
    (Vendor::Human, "<div id=px-captcha></div>"),
    (Vendor::Human, "<meta content=px-captcha name=description>"),
    (Vendor::Sucuri, "<script>sucuri_cloudproxy_js=''</script>"),
    (Vendor::Sucuri, "<title>Sucuri WebSite Firewall - Access Denied</title>"),
    (Vendor::Kasada, "<script>KPSDK={}</script><script src='/a/b/ips.js?x=1'></script>"),
    (Vendor::Fastly, "<title>Client Challenge</title><link href=/_fs-ch-1/a.css>"),
    (Vendor::Fastly, "<title>Client Challenge</title><script src=/_fs-ch-1/a.js></script>"),
    (Vendor::Anubis, "<script id=anubis_challenge type=application/json>{}</script>"),
    (Vendor::Anubis, "<img src=/app/.within.website/x/cmd/anubis/a.webp>"),
    (Vendor::Anubis, "<meta http-equiv=Refresh content='1;url=/.within.website/x/cmd/anubis/a'>"),
    (Vendor::DdosGuard, "<script src=/.well-known/ddos-guard/js-challenge/a.js></script>"),
    (Vendor::DdosGuard, "<link href=/.well-known/ddos-guard/ddg-captcha-page/a.css>"),
    (Vendor::SiteGround, "<meta http-equiv=refresh content='0;/.well-known/sgcaptcha/?r=1'>"),
    (Vendor::F5, "<title>Request Rejected</title>Your support\nID is: 7"),
];

#[test]
fn a_vendors_marker_counts_only_as_markup_on_a_thin_flipped_page() {
    let article = "word ".repeat(500);
    for &(vendor, page) in CHALLENGE_PAGES {
        let grade = graded(200, &[HTML], page);
        assert_eq!((grade.rule.as_str(), &grade.vendors[..]), ("R12", &[vendor][..]), "{page}");
        assert_rule("R12", 406, &[], page);
        assert_rule("R14a", 402, &[HTML, &x402_header()], page);

        assert_rule("R19", 200, &[HTML], &format!("{page}<p>{article}</p>"));
        assert_rule("R19", 200, &[HTML], &format!("<!-- {page} -->"));
        assert_rule("R19", 200, &["Content-Type: text/plain"], page);
        let as_data = serde_json::json!({"scraped": page}).to_string().replace('<', "\\u003c");
        assert_rule("R19", 200, &[HTML], &as_data);
        assert_rule(
            "R19",
            200,
            &[HTML],
            &format!("<script type=application/json>{as_data}</script>"),
        );
        if !page.contains("incident") {
            assert_rule("R19", 200, &[HTML], &format!("<pre>{}</pre>", page.replace('<', "&lt;")));
        }
    }
}

#[test]
fn a_long_page_is_not_thin_in_any_charset() {
    let page = [&b"<div id=px-captcha></div>"[..], &b"\xE4\xE0 ".repeat(1200)].concat();
    for header in ["Content-Type: text/html; charset=windows-1251", "Content-Type: text/html"] {
        assert_eq!(graded(200, &[header], &page).rule, "R19", "{header}");
    }
}

#[test]
fn a_header_marker_needs_a_flip_too() {
    for header in ["x-vercel-mitigated: deny", "x-sucuri-block: IPB17", "sg-captcha: challenge"] {
        assert_rule("R12", 403, &[header, "Content-Type: text/plain"], "No");
        let unflipped = graded(403, &[header, JSON], "{}");
        assert_eq!((unflipped.rule.as_str(), unflipped.vendors.len()), ("R18", 1));
    }
}

#[test]
fn what_vendors_add_to_served_pages_is_no_block() {
    for page in [
        "<script src=/cdn-cgi/challenge-platform/scripts/jsd/main.js></script>",
        "<script src=/cdn-cgi/challenge-platform/h/b/scripts/a.js></script>",
        "<title>Just a moment...</title><div id=cf-error-details class=cf-turnstile></div>",
        "<script src=https://a.awswaf.com/sdk.js></script>",
        "<title>Access Denied</title>Reference #30.4f",
        "<title>Shop</title><script src='/_Incapsula_Resource?SWJIYLWA=1'></script>",
        "<script>KPSDK={}</script><script src=/a/p.js></script><script src=/tips.js></script>",
        "<script src=/_fs-ch-1/a.js></script>",
        "<a href=/.well-known/ddos-guard/js-challenge/ id=px-captcha>help</a>",
        "<script src=https://js.datadome.co/tags.js></script><script>ddoptions={}</script>",
        "<script src=https://captcha-delivery.com.example.net/c.js></script>",
        "<script src=https://notcaptcha-delivery.com/c.js></script>",
        "<script>window._pxAppId='PXa1'</script>",
        "<h1>You have been blocked</h1><div class=g-recaptcha></div>",
    ] {
        assert_rule("R19", 200, &[HTML, EDGE], page);
        assert_rule("R18", 403, &[HTML, EDGE], page);
    }
    assert_rule("R18", 403, &["Access-Control-Expose-Headers: x-dd-b, cf-mitigated"], "");
    assert_rule("R19", 202, &["x-amzn-waf-action: allow", "x-dd-b: 1"], "");
}

#[test]
fn datadome_and_human_are_known_by_what_they_send_only_when_refusing() {
    let captcha = "https://geo.captcha-delivery.com/captcha/?a=1";
    assert_rule("R6", 200, &[JSON], &format!(r#"{{"url":"{captcha}"}}"#));
    assert_rule("R6", 302, &[&format!("Location: {captcha}")], "");
    assert_rule("R6", 200, &[HTML], &format!("<iframe src='{captcha}'></iframe>"));
    assert_rule("R6", 200, &[HTML], "<script>var dd={'host':'geo.captcha-delivery.com'}</script>");
    assert_rule("R19", 200, &[JSON], &format!(r#"{{"seen":{{"url":"{captcha}"}}}}"#));

    assert_rule("R7", 200, &[JSON], r#"{"appId":"PXa1","action":"captcha","page":"PGh0"}"#);
    assert_rule("R18", 403, &[JSON], r#"{"appId":"PXa1","jsClientSrc":"/a.js","action":"x"}"#);
    assert_rule("R18", 403, &[JSON], r#"{"appId":"shop","blockScript":"/a.js"}"#);
}

#[test]
fn a_cookie_counts_only_on_a_403_that_is_not_plainly_the_origins() {
    for (rule, cookie) in
        [("R6", "Set-Cookie: datadome=secret; Path=/"), ("R7", "Set-Cookie: _pxhd=secret")]
    {
        let grade = graded(403, &[cookie, HTML], "<p>Sorry</p>");
        assert_eq!((grade.rule.as_str(), grade.confidence), (rule, Confidence::Medium));
        assert_eq!(grade.sub_codes, ["cookie-only"]);
        assert!(!format!("{grade:?}").contains("secret"));

        assert_rule("R19", 200, &[cookie, HTML], "<p>Hello</p>");
        assert_rule("R14a", 403, &[cookie, &x402_header()], "");
        assert_rule("R18", 403, &[cookie, HTML], r#"{"error":"no"}"#);
        assert_rule("R18", 403, &[cookie, "Content-Length: 99"], r#"{"error":"#);
        assert_rule("R18", 403, &[cookie, HTML], "<title>403 Forbidden</title>");
    }
    assert_rule("R18", 403, &["Set-Cookie: my_datadome=1; datadome=2"], "Sorry");
}

fn cloudflare_forms(code: u16) -> [(&'static str, String); 6] {
    [
        ("Content-Type: text/plain", format!("error code: {code}\n")),
        (JSON, format!(r#"{{"cloudflare_error":true,"error_code":{code}}}"#)),
        (
            "Content-Type: text/markdown",
            format!("---\r\nerror_code: {code}\r\ncloudflare_error: true\r\n---\r\n"),
        ),
        (HTML, format!("<span class='cf-error-code'>{code}</span>")),
        (HTML, format!("<span data-translate=error>Error</span>\n <span>{code}</span>")),
        (HTML, format!("<span class=code-label>Error code <span>{code}</span></span>")),
    ]
}

#[test]
fn a_cloudflare_code_needs_its_own_form_an_error_status_and_the_edge() {
    for (code, status, rule, otherwise) in
        [(1020, 403, "R8", "R18"), (1015, 503, "R9", "R19"), (1033, 530, "R16", "R19")]
    {
        for (media, body) in cloudflare_forms(code) {
            assert_rule(rule, status, &[media, EDGE], &body);
            assert_rule(rule, status, &[media, "Server: Cloudflare"], &body);
            assert_rule(otherwise, status, &[media], &body);
            assert_rule("R19", 200, &[media, EDGE], &body);
        }
        for prose in [
            format!("Our supplier said error code: {code}"),
            format!(r#"{{"error_code":{code}}}"#),
            format!(r#"{{"cause":{{"cloudflare_error":true,"error_code":{code}}}}}"#),
            format!("<script>t='<span class=\"cf-error-code\">{code}</span>'</script>"),
            format!("<span data-translate=error>Error</span> in order <span>{code}</span>"),
        ] {
            assert_rule(otherwise, status, &[EDGE], &prose);
        }
    }
    assert_rule("R18", 403, &[EDGE], "error code: 1002");
    assert_rule("R16", 530, &[EDGE], "error code: 1002");
    assert_rule("R18", 403, &[EDGE], "error code: 1027");
    assert_eq!(
        graded(429, &[EDGE], "error code: 1027").sub_codes,
        ["operator-quota", "retry-after-absent"]
    );
    for (status, rule) in [(519, "R19"), (520, "R16"), (527, "R16"), (528, "R19"), (530, "R19")] {
        assert_rule(rule, status, &[], "");
    }
}

#[test]
fn a_403_is_a_rate_limit_only_if_it_says_one_was_hit() {
    for words in [
        "You are being Rate-Limited",
        "API_RATE_LIMITED",
        "userRateLimitExceeded",
        "The rate limit has been reached",
        "You exceeded your secondary rate limit",
        "Too\n many requests",
        "Request was throttled.",
        "Not allowed: rate limit exceeded",
    ] {
        assert_rule("R13", 403, &[], words);
        assert_rule("R13", 403, &[HTML], &format!("<p>{words}</p>"));
        assert_rule(
            "R13",
            403,
            &[JSON],
            &serde_json::json!({"errors": [{"text": words}]}).to_string(),
        );
        assert_rule("R19", 503, &[], words);
    }
    for words in [
        "See our rate limits",
        "You are not being rate limited",
        "You aren't rate-limited; the key is wrong",
        "Monthly quota exceeded",
        "Acme Corporate Limited needs a separate limited licence",
        "Bad key. You have not exceeded your rate limit.",
        r#"[{"rate_limited":false,"#,
        "data: {\"result\":{\"rate_limited\":false}}\n\n",
        r#"{"rate_limited":false}"#,
        r#"{"rate_limited":false,"#,
        "<script>retryWhen('too many requests')</script>",
    ] {
        assert_rule("R18", 403, &["X-RateLimit-Remaining: 0", "Retry-After: 5"], words);
    }
}

#[test]
fn retry_after_is_kept_as_written_and_read_only_in_http_forms() {
    let received: Timestamp = "2026-03-01T00:00:00Z".parse().unwrap();
    let dated = "Date: Sun, 06 Nov 1994 08:49:00 GMT";
    for (headers, seconds, sub_code) in [
        (&["Retry-After: 120"][..], Some(120), "retry-after"),
        (&["Retry-After: 99999999999999999999999"], Some(u64::MAX), "retry-after"),
        (&["Retry-After: Sun, 06 Nov 1994 08:49:37 GMT", dated], Some(37), "retry-after"),
        (&["Retry-After: Sunday, 06-Nov-94 08:49:37 GMT", dated], Some(37), "retry-after"),
        (&["Retry-After: Sun Nov  6 08:49:37 1994"], Some(0), "retry-after"),
        (&["Retry-After: Sun, 01 Mar 2026 00:01:00 GMT"], Some(60), "retry-after"),
        (&["Retry-After: 1.5"], None, "retry-after-unparsed"),
        (&["Retry-After: 1", "Retry-After: 2"], None, "retry-after-unparsed"),
        (&[], None, "retry-after-absent"),
    ] {
        let reply = reply(429, headers, "");
        let wait = retry_after(reply.response().unwrap().head(), received);
        assert_eq!(wait, seconds.map(Duration::from_secs), "{headers:?}");
        assert_eq!(under(7, &reply).sub_codes, [sub_code]);
    }
    assert_eq!(graded(429, &["Retry-After: 60s"], "").retry_after.as_deref(), Some("60s"));
}

#[test]
fn a_406_is_a_medium_block_and_says_when_the_request_caused_it() {
    assert_eq!(graded(406, &[], "").confidence, Confidence::Medium);
    let mcp = graded(
        406,
        &[JSON],
        r#"{"jsonrpc":"2.0","error":{"message":"Client must accept a stream"}}"#,
    );
    assert_eq!((mcp.rule.as_str(), mcp.sub_codes[0].id()), ("R11", "accept-mismatch"));
}

#[test]
fn parking_is_told_from_pages_that_only_speak_of_domains() {
    for page in [
        "<script>window.location.href=\"/lander\"</script>",
        "<script>window.LANDER_SYSTEM='x'</script>",
        "<script src=https://img1.wsimg.com/parking-lander/a.js></script>",
        "<script>window.park = \"eyJ\"</script>",
        "<html data-adblockkey=a>",
        "<script src=//www.sedoparking.com/a.js></script>",
        "<script>load('/adsense/domains/caf.js')</script>",
        "<title>Buy this domain</title>",
        "<p>The domain name <b>acme.example</b> may be for sale</p>",
        "<p>This domain has expired.</p>",
    ] {
        assert_rule("R17", 200, &[HTML], page);
        assert_rule("R17", 403, &[HTML], page);
    }
    assert_rule("R17", 302, &["Location: https://www.hugedomains.com/?d=acme"], "");
    assert_rule("R19", 302, &["Location: https://jordan.com/"], "");
    assert_rule("R19", 200, &[JSON], r#"{"note":"This domain is for sale"}"#);
    assert_rule("R19", 200, &[HTML], "<h1>Airport parking, coming soon</h1>");
    assert_rule("R19", 200, &[HTML], "<script>location.href='/lander'</script><p>Moon lander</p>");
}

#[test]
fn an_xml_tag_is_not_words() {
    let xml = ["Content-Type: application/xml"];
    assert_rule("R18", 403, &xml, "<Error><RateLimited>false</RateLimited></Error>");
    assert_rule("R13", 403, &xml, "<Error><Message>Rate limit exceeded</Message></Error>");
}

#[test]
fn nothing_follows_from_a_body_that_was_not_read_to_its_end() {
    let page = format!(
        "<script src=/_Incapsula_Resource></script><style>{}</style>Hello",
        "a{}".repeat(100_000)
    );
    assert_rule("R19", 200, &[HTML], &page);

    let wire = b"HTTP/1.1 403 x\r\nSet-Cookie: datadome=1\r\n\r\n".to_vec();
    let head_only = Reply::Answered(Response::from_wire(wire, Method::Head, None).unwrap());
    assert_eq!(under(7, &head_only).rule, "R18");
}

/// Each of these would take minutes if its scan were quadratic.
#[test]
fn a_body_full_of_near_matches_is_graded() {
    assert_rule("R18", 403, &[], &"not rate limited ".repeat(15_000));
    assert_rule("R18", 403, &[], &format!("not {}", "ratelimit".repeat(28_000)));
    assert_rule(
        "R18",
        403,
        &[EDGE],
        &("<span class=cf-error-code>".repeat(5000) + &"1".repeat(120_000)),
    );
}
