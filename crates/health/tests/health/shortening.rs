//! Which long bodies are cut before they are stored, and that no grade moves for it.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tollscope_evidence::http::{Cut, Flaw};
use tollscope_evidence::{Capture, Request, Step, Timestamp};
use tollscope_health::{KEPT_BODY_BYTES, MAX_WHOLE_BODY_BYTES, shortened};

use super::*;

const PLAIN: &str = "Content-Type: text/plain";
const WALL: &str = "<script>window._cf_chl_opt={}</script>";

/// Base64 that does not compress.
fn noise(length: usize) -> String {
    let mut state = 402_u64;
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state.to_be_bytes()[0]
    };
    STANDARD.encode((0..length).map(next).collect::<Vec<_>>())[..length].to_owned()
}

/// A page with nothing to read until `end`, which is past both limits.
fn page(end: &str) -> String {
    format!("<html><style>{}</style>{end}</html>", noise(20_000))
}

fn stored_after(step: Step, reply: &Reply) -> Reply {
    let request = Request::new(Method::Get, "https://a.test/".parse().unwrap());
    let capture = Capture::new(step, request, reply.clone(), Timestamp::UNIX_EPOCH);
    shortened(capture.into(), Rubric::LATEST).last().reply.clone()
}

fn stored(reply: &Reply) -> Reply {
    stored_after(Step::Request, reply)
}

/// Gives the grade of what is stored.
#[track_caller]
fn assert_cut(whole: &Reply) -> Grade {
    let cut = stored(whole);
    let response = cut.response().unwrap();
    assert_eq!(response.raw().len(), response.body_start().unwrap() + KEPT_BODY_BYTES);
    assert!(whole.response().unwrap().raw().starts_with(response.raw()));
    assert_eq!(response.flaws(), [Flaw::BodyShortened]);
    let read_again = Response::from_wire(response.raw().to_vec(), Method::Get, response.cut());
    assert_eq!(read_again.as_ref(), Ok(response));
    assert_eq!(stored(&cut), cut);
    under(7, &cut)
}

#[test]
fn a_body_is_cut_only_past_the_limit() {
    let at_limit = reply(200, &[PLAIN], noise(MAX_WHOLE_BODY_BYTES));
    assert_eq!(stored(&at_limit), at_limit);
    let grade = assert_cut(&reply(200, &[PLAIN], noise(MAX_WHOLE_BODY_BYTES + 1)));
    assert_eq!(grade.rule, "R19");
    assert_eq!(grade.sub_codes, ["body-shortened"]);
    assert_eq!(grade.evidence, under(7, &at_limit).evidence);
}

#[test]
fn any_framing_and_coding_is_cut_and_shows_only_its_own_start() {
    let body = format!(r#"{{"image":"{}"}}"#, noise(200_000));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(body.as_bytes()).unwrap();
    let chunks = body.as_bytes().chunks(999);
    let chunked =
        chunks.flat_map(|c| [format!("{:x}\r\n", c.len()).as_bytes(), c, b"\r\n"].concat());
    for (header, wire, is_shown) in [
        (&*format!("Content-Length: {}", body.len()), body.clone().into_bytes(), true),
        ("Transfer-Encoding: chunked", chunked.chain(*b"0\r\n\r\n").collect(), true),
        ("Content-Encoding: gzip", gzip.finish().unwrap(), true),
        // Its first block is longer than what is kept.
        ("Content-Encoding: zstd", zstd::encode_all(body.as_bytes(), 3).unwrap(), false),
    ] {
        let whole = reply(200, &[JSON, header], wire);
        let grade = assert_cut(&whole);
        assert_eq!(
            (grade.parse_attempts.len(), grade.evidence.len() == 2),
            (0, is_shown),
            "{header}"
        );
        assert!(body.as_bytes().starts_with(stored(&whole).response().unwrap().body()), "{header}");
    }
}

#[test]
fn a_body_that_never_ended_or_lies_beside_a_quote_is_cut() {
    assert_cut(&reply(200, &[PLAIN], noise(300_000)));
    let stream = format!("HTTP/1.1 200 \r\n\r\ndata: {}", noise(20_000)).into_bytes();
    let late = Response::from_wire(stream, Method::Get, Some(Cut::Deadline)).unwrap();
    assert_cut(&Reply::Answered(late));
    assert_eq!(assert_cut(&reply(402, &[HTML, &x402_header()], page("Pay"))).rule, "R14a");
}

#[test]
fn evidence_past_the_limit_keeps_the_body_whole() {
    let json = |member: &str| format!(r#"{{"id":1,"padding":"{}",{member}}}"#, noise(20_000));
    let mpp = r#""error":{"data":{"challenges":[{"method":"tempo","request":{"amount":"1"}}]}}"#;
    for (status, headers, body) in [
        (200, &[JSON][..], json(&X402[1..X402.len() - 1])),
        (200, &[JSON], json(&format!(r#""nested":{X402}"#))),
        (200, &[JSON], json(mpp)),
        (200, &[JSON], json(r#""paymentRequestToken":"a""#)),
        (402, &[HTML], page("Pay by other means")),
        (200, &[HTML], page(WALL)),
        (402, &[HTML, &x402_header()], page(WALL)),
        (429, &[HTML], page("")),
        (403, &[JSON], json(r#""message":"rate limit exceeded""#)),
        (200, &[HTML], page("This domain is for sale")),
        (404, &[HTML], page("<title>No such app</title>")),
        // Only the early versions take these for a block, and for an origin's failure.
        (200, &[PLAIN], noise(20_000) + " error 1020"),
        (500, &[PLAIN], noise(20_000) + " error 1016"),
        // Its start alone would be a challenge.
        (200, &[JSON], format!(r#"{{"accepts":[{{}}]}}{}junk"#, " ".repeat(20_000))),
    ] {
        let whole = reply(status, headers, &body);
        assert!(stored(&whole) == whole, "{status} {}", &body[body.len() - 80..]);
    }
}

#[test]
fn an_article_that_is_cut_at_a_closing_tag_is_no_short_page() {
    let start = format!("<html>{WALL}{}", " ".repeat(KEPT_BODY_BYTES));
    let start = format!("{}</html>", &start[..KEPT_BODY_BYTES - "</html>".len()]);
    assert_eq!(assert_cut(&reply(200, &[HTML], start + &noise(20_000))).rule, "R19");
}

#[test]
fn a_robots_txt_is_cut_only_if_it_surely_has_no_rules() {
    let is_cut = |whole: Reply| stored_after(Step::Robots, &whole) != whole;
    let rules = format!("# {}\r USER-AGENT : *\rDisallow: /", noise(20_000));
    assert!(!is_cut(reply(200, &[PLAIN], &rules)));
    assert!(!is_cut(reply(200, &[HTML, "Content-Length: 99999"], page(""))));
    assert!(is_cut(reply(200, &[HTML], page("Your user-agent: unknown"))));
    assert!(is_cut(reply(404, &[PLAIN], &rules)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(402),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_version_grades_what_is_stored_differently(
        status in prop::sample::select(&[200_u16, 402, 403, 404, 406, 503][..]),
        headers in prop::sample::subsequence(
            &[HTML, JSON, EDGE, "Set-Cookie: datadome=a", "x-sucuri-block: 1"][..], 0..3),
        [before, after] in prop::array::uniform2(prop::sample::select(&[
            "", "{\"a\":\"", "\"}", "[\"", "\"]", "<html><style>", "</style></html>", WALL, X402,
            "error code: 1020", " too many requests ", "<title>Buy this domain</title>",
        ][..])),
        is_blank: bool,
    ) {
        let middle = if is_blank { " ".repeat(17_000) } else { noise(17_000) };
        let whole = reply(status, &headers, [before, &middle, after].concat());
        let cut = stored(&whole);
        for version in Rubric::all().map(Rubric::version) {
            let [one, other] = [&whole, &cut].map(|reply| under(version, reply));
            prop_assert_eq!(
                (one.rule, one.confidence, one.quotes, one.vendors),
                (other.rule, other.confidence, other.quotes, other.vendors)
            );
        }
    }
}
