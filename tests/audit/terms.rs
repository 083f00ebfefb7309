//! Finding the terms, and reading them in each format.

use serde_json::json;

use crate::shop::*;

fn linked(page: Page) -> Shop {
    let shop = Shop::bare();
    shop.set("/", html("<footer><a href=/doc>Terms</a></footer>")).set("/doc", page);
    shop
}

/// One page, whose lines are placed by position and whose words by kerning.
pub fn pdf(lines: &[&str]) -> Vec<u8> {
    let shown: String = lines
        .iter()
        .map(|line| format!("0 -14 Td [({})] TJ ", line.replace(' ', ")-300(")))
        .collect();
    let content = format!("BT /F 9 Tf {shown}ET");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        "<</Type/Pages/Kids[3 0 R]/Count 1>>".to_owned(),
        "<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>>>".to_owned(),
        format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()),
    ];
    let (mut file, mut table) =
        ("%PDF-1.4\n".to_owned(), "xref\n0 5\n0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len())
        .into_bytes()
}

#[test]
fn terms_are_read_in_every_format_and_charset() {
    let body = clauses();
    let utf16 =
        format!("<title>利用規約</title><p>Version 2<p>{}", "本規約に同意します".repeat(40));
    // "Условия использования" in windows-1251.
    let cyrillic =
        b"\xD3\xF1\xEB\xEE\xE2\xE8\xFF \xE8\xF1\xEF\xEE\xEB\xFC\xE7\xEE\xE2\xE0\xED\xE8\xFF";
    let pages = [
        html(format!("<header><h1>AGB</h1></header><main><p>Fassung <b>2</b></p>{body}</main>")),
        html(
            [b"<meta charset=windows-1251><p>", &cyrillic[..], b"<p>v2<p>", body.as_bytes()]
                .concat(),
        ),
        Page::status(200).body(
            "text/html; charset=utf-16le",
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        ),
        text(format!("\u{FEFF}Conditions d’utilisation\r\nVersion 2\r\n{body}")),
        ok(json!({"title": "Terms", "version": 2, "clauses": [body]})),
        Page::status(200)
            .body("application/octet-stream", pdf(&["Terms of Use", "Version 2", &body])),
    ];
    for page in pages {
        let report = linked(page).audit(&[]);
        assert_is(judged(&report, "R4.2"), "met", "");
        assert_is(judged(&report, "R4.3"), "met", "2");
    }
}

#[test]
fn a_page_that_only_links_to_the_terms_or_hides_them_is_not_the_terms() {
    let body = clauses();
    for (page, why) in [
        (
            html(format!(
                "<nav>Terms of Service</nav><h1>About</h1>{body}<footer>Terms of Use</footer>"
            )),
            "does not call itself",
        ),
        (html(format!("<h1>About</h1>{body}<h2>Terms of Use</h2>")), "does not call itself"),
        (
            html(format!(
                "<title>Terms</title><script>{body}</script><svg><text>{body}</text></svg><p>Wait"
            )),
            "has 1 words",
        ),
        (html(format!("<title>Terms</title><div>{body}</div><main>Loading</main>")), "has 1 words"),
        (Page::redirect(302, "/"), "redirects to a home page"),
        (Page::status(403).body("text/plain", terms("")), "was refused"),
    ] {
        assert_is(linked(page).judged("R4.2", &[]), "not_met", why);
    }
    let catch_all = Shop::bare();
    catch_all.set("*", html(terms(""))).set("/", html(terms("")));
    assert_is(catch_all.judged("R4.2", &[]), "not_met", "repeats the home page");
}

#[test]
fn each_way_of_pointing_to_the_terms_is_followed() {
    let json_ld =
        format!("<script type=application/ld+json>{}</script>", json!({"termsOfService": "/agb"}));
    for (path, page, how) in [
        (
            "/",
            paywall().header("Link", "</a>; rel=next, </agb>; rel=\"help terms-of-service\""),
            "Link header",
        ),
        ("/", html("<base href=/x/><link rel=terms-of-service href=../agb>"), "rel attribute"),
        ("/", html(json_ld), "JSON-LD"),
        ("/openapi.json", ok(json!({"info": {"termsOfService": "/agb"}})), "OpenAPI"),
        ("/", html("<a href=/agb><span>Kleingedrucktes</span></a>"), "link"),
        ("/", html("<html lang=de-AT>"), "usual path"),
    ] {
        let report = Shop::bare().set("/agb", text(terms(""))).set(path, page).audit(&[]);
        assert_eq!(
            criterion(&report, "R4.2")["evidence"][0]["note"],
            format!("is readable terms (found by {how})")
        );
    }
}

#[test]
fn a_widgets_terms_are_not_tried_and_no_more_than_eight_are() {
    let links: String = (0..30).map(|number| format!("<a href=/t{number}>Terms</a>")).collect();
    let home = html(format!(
        "<a href=https://policies.google.com/terms>Terms</a>{links}<footer><a href=/last>Terms</a>"
    ));
    let report = Shop::bare().set("/", home).audit(&[]);
    let tried: Vec<_> = criterion(&report, "R4.2")["evidence"]
        .as_array()
        .unwrap()
        .iter()
        .map(|e| e["url"].as_str().unwrap())
        .collect();
    assert!(
        tried.len() == 8 && tried[0].ends_with("/last") && tried[1].ends_with("/t0"),
        "{tried:?}"
    );
}

#[test]
fn terms_that_robots_txt_forbids_are_not_fetched_unless_the_owner_says_so() {
    let shop = Shop::provable();
    let report =
        shop.set("/robots.txt", text("User-agent: tollscope\nDisallow: /terms.md")).audit(&[]);
    assert_is(judged(&report, "R4.2"), "not_met", "Disallow: /terms.md");
    assert_is(judged(&report, "R5.3"), "not_tested", "robots.txt");
    assert_eq!(criterion(&report, "R5.3")["evidence"][2]["probe"], "robots");
    assert!(shop.asked("/terms.md").is_empty());
    assert_has(
        &shop.audit(&["--ignore-robots"]),
        json!({"unbroken_headline": "provable", "robots_ignored": true}),
    );
}

#[test]
fn pinned_terms_are_hashed_as_served_with_a_warning_for_a_redirect() {
    let shop = Shop::provable();
    shop.set("/terms.md", Page::redirect(301, "/v3")).set("/v3", text(terms("Version 3")));
    let report = shop.audit(&[]);
    assert_is(judged(&report, "R5.3"), "met", "");
    assert!(criterion(&report, "R5.3")["warnings"][0].as_str().unwrap().contains("redirects"));
    assert_is(
        shop.set("/v3", text(terms("Version 3") + "\n")).judged("R5.3", &[]),
        "not_met",
        "hash to 0x",
    );
}
