//! Sites that are huge, broken, hostile or out of reach.

use std::time::Duration;

use serde_json::json;
use tollscope_loopback::{Action, Script, closed_port};

use crate::shop::*;
use crate::terms::{pdf, pdf_of, stream};

#[test]
fn endless_redirects_cost_no_more_than_the_limit_and_fail_nothing_that_was_not_asked() {
    let shop = Shop::bare();
    shop.answer("*", |request| {
        Page::redirect(302, &format!("{}x", request.path.split('?').next().unwrap()))
    });
    let report = shop.audit(&[]);
    assert_eq!((shop.server.requests().len(), &report["requests"]), (80, &json!(80)));
    assert_is(judged(&report, "R5.2"), "not_met", "redirects lead nowhere");
    assert_is(judged(&report, "R1.3"), "not_tested", "limit of 80 requests");
}

#[test]
fn a_huge_page_is_read_in_part_and_nothing_follows_from_what_it_lacks() {
    let shop = Shop::provable();
    shop.set("/", html("<div>".repeat(20_000) + &"a".repeat(5 << 20)))
        .pin(&(terms("") + &"a".repeat(9 << 20)));
    let report = shop.audit(&[]);
    assert_eq!(with_result(&report, "not_met"), "");
    assert_is(judged(&report, "R5.3"), "not_tested", "body-too-large");
}

#[test]
fn a_pdf_that_is_broken_or_has_no_text_is_not_tested() {
    let whole = pdf(&["Terms of Use", &clauses()]);
    for bytes in [whole[..whole.len() / 2].to_vec(), b"%PDF-1.7\n\0\xFF".to_vec(), pdf(&[])] {
        let shop = Shop::bare();
        assert_is(
            shop.set("/terms", Page::status(200).body("application/pdf", bytes))
                .judged("R4.2", &[]),
            "not_tested",
            "PDF",
        );
    }
}

#[test]
fn a_link_to_a_private_address_is_not_followed_and_not_held_against_the_site() {
    let shop = Shop::provable();
    let elsewhere = |path| shop.server.url_on("other.test", path);
    let h = AtrHash::of(RECORD.as_bytes());
    shop.set(CONTEXT, ok(json!({"terms": elsewhere("/record"), "atrHash": h})));
    let report =
        shop.set("/paid", with_record(challenge("1"), h, &elsewhere("/record"))).audit(&[]);
    for id in ["R5.3", "R6.3"] {
        assert_is(judged(&report, id), "not_tested", "private-address");
    }
    assert!(shop.server.requests().iter().all(|request| request.host() == "shop.test"));
    assert_eq!(with_result(&shop.audit(&["--allow-private"]), "not_tested"), "R6.4");
}

#[test]
fn no_response_fails_only_the_home_page_and_not_even_that_if_the_fault_may_be_ours() {
    let (shop, (closed, _held)) = (Shop::bare(), closed_port().unwrap());
    let audit = |reference: &str| {
        let mut command = shop.command(&["audit", "gone.test", "--json", "--reference", reference]);
        with_result(&Run::of(command.env_remove("TOLLSCOPE_NO_REFERENCE")).only(), "not_met")
    };
    assert_eq!([audit(&shop.url("/")), audit(&format!("http://{closed}/"))], ["R1.2", ""]);
    assert_is(
        shop.set(CONTEXT, Action::Hang).judged("R5.2", &["--timeout", "2s"]),
        "not_tested",
        "silence",
    );
}

#[test]
fn a_host_that_fails_on_every_path_is_judged_by_its_home_page_alone() {
    let wall =
        Page::status(429).header("x-vercel-mitigated", "challenge").header("Retry-After", "1");
    for (answer, not_met) in [(Script::from(wall), "R1.2 R3.2"), (Action::Reset.into(), "R1.2")] {
        let shop = Shop::provable();
        shop.set("/robots.txt", answer.clone()).set("/", answer);
        let report = shop.audit(&[]);
        assert_eq!(with_result(&report, "not_met"), not_met);
        let paths: Vec<_> =
            shop.server.requests().into_iter().map(|request| request.path).collect();
        assert_eq!(paths, ["/robots.txt", "/"]);
        let reason = criterion(&report, "R5.2").to_string();
        assert!(reason.contains("robots-unreadable") || reason.contains("backoff"), "{reason}");
    }
}

#[test]
fn robots_txt_and_a_rate_limit_are_obeyed() {
    let audit = |path: &str, page: Page| {
        let shop = Shop::provable();
        (with_result(&shop.set(path, page).audit(&[]), "not_met"), shop.server.requests().len())
    };
    for failure in [429, 503] {
        let as_with_none = audit("/robots.txt", Page::status(404));
        assert_eq!(audit("/robots.txt", Page::status(failure)), as_with_none);
    }
    assert_eq!(audit("/robots.txt", text("User-agent: *\nCrawl-delay: 31")), (String::new(), 1));
    assert_eq!(
        audit("/robots.txt", text("User-agent: *\nDisallow: /")),
        ("R1.2 R1.3 R3.2 R4.2 R4.3 R5.2 R5.3".to_owned(), 1)
    );
    assert_eq!(audit("/", Page::status(429)), ("R1.2 R3.2".to_owned(), 2));

    let shop = Shop::provable();
    shop.set("/robots.txt", text("User-agent: *\nCrawl-delay: 0.1")).audit(&[]);
    assert!(
        shop.server
            .requests()
            .windows(2)
            .all(|pair| pair[1].at - pair[0].at >= Duration::from_millis(100))
    );
}

#[test]
fn a_key_is_never_replaced_or_published_and_a_sites_own_files_are_kept() {
    let shop = Shop::bare();
    let id = shop.run(&["identity", "key", "key.json", "--json"]).only()["key_id"].clone();
    shop.run(&["identity", "key", "key.json"]).assert_refused("cannot make key.json");
    let files = |out: &str| {
        shop.run(&[
            "identity",
            "files",
            "--agent-key",
            "key.json",
            "--agent",
            "https://agent.test",
            "--out",
            out,
        ])
    };
    files(".").assert_refused("the private key is inside");
    assert_eq!([files("www").code, files("www").code], [0, 0]);
    let directory =
        std::fs::read(shop.path("www/.well-known/http-message-signatures-directory")).unwrap();
    assert_has(
        &serde_json::from_slice::<serde_json::Value>(&directory).unwrap()["keys"][0],
        json!({"kid": id}),
    );
    assert!(!String::from_utf8(directory).unwrap().contains("\"d\""));
    shop.write("www/_headers", "/*\n  X-Mine: 1\n");
    files("www").assert_refused("holds something else");
}

#[test]
fn a_pdf_that_would_blow_up_is_not_tested() {
    let mapped = |codes: usize, section: &str| {
        let map = format!(
            "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n/CMapName /A def\n\
            /CMapType 2 def\n1 begincodespacerange\n<00> <FF>\nendcodespacerange\n{section}\n\
            endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n"
        );
        let content = format!("BT /F 9 Tf ({}) Tj ET", "A".repeat(codes));
        pdf_of(&content, "/ToUnicode 5 0 R", &stream("", &map))
    };
    for bytes in [
        pdf_of("", "", &format!("[{}]", "[]".repeat(200_000))),
        pdf_of("/X Do", "", &stream("/Subtype/Form", "/X Do")),
        pdf_of(
            &"/X Do ".repeat(99),
            "",
            &stream("/Subtype/Form", &format!("%{}", "[".repeat(99_999))),
        ),
        mapped(500_000, &format!("1 beginbfchar\n<41> <{}>\nendbfchar", "4E00".repeat(256))),
        mapped(1, "1 beginbfrange\n<00000000> <FFFFFFFF> <0041>\nendbfrange"),
    ] {
        assert_is(
            Shop::bare().set("/terms", text(bytes)).judged("R4.2", &[]),
            "not_tested",
            "our limits",
        );
    }
}
