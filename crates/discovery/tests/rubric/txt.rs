//! The TXT grammar.

use tollscope_discovery::txt::{Record, diagnose, zone_line};
use tollscope_discovery::vectors;

use crate::host;

/// The verdict, then each fault with its token.
fn shown(record: &str) -> String {
    let diagnosis = diagnose(record, Some(&host("s.test")));
    let faults = diagnosis.faults.iter().map(|fault| format!(" {}<{}>", fault.id, fault.token));
    format!("{}{}", diagnosis.verdict, faults.collect::<String>())
}

#[test]
fn each_record_gets_its_verdict_and_every_token_at_fault() {
    for (record, expected) in [
        (" V = x402-1 ;; beta; WK=https://a.s.test/m?x=1;", "conformant"),
        ("v=x402-1; wk=https://s.test/; __dupkey=1", "conformant"),
        ("v=x402-1; wk=https://t.test/", "conformant off-domain-pointer<https://t.test/>"),
        ("v=x402-1; wk=https://u:p@s.test/", "conformant wk-credential<https://u:p@s.test/>"),
        ("v=x402-1; wk=https://s.test:99999/", "conformant wk-invalid<https://s.test:99999/>"),
        ("v=x402-1; wk=https://s.test/m k=both", "conformant wrong-separator< >"),
        ("v=x402-1; wk=https://s.test/m?a=1,k=2; note=see url=x", "conformant"),
        ("v=x402-1; url=http://s.test/m", "malformed pointer-key<url> wk-not-https<http://>"),
        ("v=x402-1", "malformed wk-missing<>"),
        ("v=x402-1; href=https://s.test/", "malformed pointer-key<href>"),
        (
            "v=x402-1; wk=http://s.test/; k=Both",
            "malformed wk-not-https<http://> unknown-kind<k=Both>",
        ),
        ("v=x402-1; wk=HTTPS://s.test/", "malformed wk-not-https<HTTPS://>"),
        ("v=x402-1; wk=https://", "malformed wk-no-host<https://>"),
        ("v=x402-1; wk=https://s.test/; k=", "malformed unknown-kind<k=>"),
        ("v=spf1; v=x402-1; wk=https://s.test/", "malformed repeated-key<v=x402-1>"),
        ("v=x402-1; wk=https://s.test/; É=1; é=1", "malformed repeated-key<é=1>"),
        ("v=X402.1;url=https://s.test/", "near-miss version-spelling<v=X402.1> pointer-key<url>"),
        ("v=x402 1", "near-miss version-spelling<v=x402 1> wk-missing<>"),
        ("HTTPS://s.test/?v=1", "near-miss bare-url<HTTPS://s.test/?v=1>"),
        ("wk=https://s.test/", "near-miss version-missing<>"),
        ("v=x402-1 wk=https://s.test/", "near-miss wrong-separator< >"),
        (
            "v=x402-1, wk=https://s.test/, net=a,b",
            "near-miss wrong-separator<, > wrong-separator<, >",
        ),
        ("\"v=x402-1; wk=https://\" \"s.test/\"", "near-miss literal-quotes<\">"),
        ("“v=x402-1; wk=https://s.test/”", "near-miss literal-quotes<“>"),
        ("\"v=spf1 -all\"", "foreign"),
        ("v=x402-2; wk=https://s.test/", "foreign"),
        ("url=https://s.test/; url=ftp://s.test/", "foreign"),
        ("please see url=https://s.test/", "foreign"),
        ("https://", "foreign"),
    ] {
        assert_eq!(shown(record), expected, "{record}");
    }
}

#[test]
fn the_corrected_record_keeps_what_was_meant() {
    let corrected =
        |record: &str, owner: Option<&str>| diagnose(record, owner.map(host).as_ref()).corrected;
    for (record, expected) in [
        (
            "scheme=exact v=x402-1 wk=s.test/m k=Resource_Server",
            "wk=https://s.test/m; k=resource-server; scheme=exact",
        ),
        ("v=x402-1; wk=/m.json; net=a; NET=b,a; k=shop", "wk=https://s.test/m.json; net=a,b"),
        ("v=x402-1; wk=\"https://s.test/m\"; net=\"a,b\"", "wk=https://s.test/m; net=a,b"),
        ("v=x402-1; wk=<https://s.test/m>; k='both'", "wk=https://s.test/m; k=both"),
        ("v=x402-1; wk=[here](https://s.test/m)", "wk=https://s.test/m"),
        ("v=x4021; url=http://s.test/m", "wk=https://s.test/m"),
        ("v=x402-1; wk=https://u:p@s.test/m", "wk=https://s.test/m"),
        ("v=x402-1; wk=https://s.test:99999/m", "wk=https://s.test/m"),
        ("v=x402-1; wk=https://s.test/m k=both", "wk=https://s.test/m; k=both"),
        ("https://s.test/a;b", "wk=https://s.test/a%3Bb"),
        ("v=x4021;url=https://elsewhere.test/", "wk=https://s.test/.well-known/x402"),
    ] {
        assert_eq!(corrected(record, Some("s.test")), Some(format!("v=x402-1; {expected}")));
    }
    assert_eq!(corrected("v=x4021", None), None, "nothing says where the manifest is");
    assert_eq!(corrected("v=x402-1; wk=https://s.test/", Some("s.test")), None);
}

#[test]
fn a_spelling_from_another_specification_is_not_called_a_typo() {
    let message = |record: &str| diagnose(record, None).faults[0].message.clone();
    assert!(message("v=x4021;url=https://s.test/").contains("draft-jeftovic"));
    assert!(!message("v=x4021;wk=https://s.test/").contains("draft-jeftovic"));
    assert!(message("https://s.test/").contains("x402scan"));
}

#[test]
fn a_record_is_written_in_order_and_split_for_a_zone_file() {
    let record =
        Record::parse("scheme=exact;net= a, ,b,;k=both;wk=https://s.test/;v=x402-1").unwrap();
    assert_eq!(record.to_string(), "v=x402-1; wk=https://s.test/; k=both; net=a,b; scheme=exact");
    let long = "x".repeat(254);
    assert_eq!(
        zone_line(&host("s.test"), &format!("{long}\"é")),
        format!(r#"_x402.s.test. 3600 IN TXT "{long}\"" "\195\169""#)
    );
}

#[test]
fn the_vectors_have_these_model_labelled_verdicts() {
    let vectors = vectors::generate().vectors;
    let verdicts: Vec<&str> = vectors.iter().map(|vector| vector.verdict.as_str()).collect();
    assert_eq!(
        verdicts.join(" "),
        "conformant conformant conformant malformed malformed near-miss near-miss near-miss foreign foreign"
    );
    assert_eq!([1, 2].map(|index| vectors[index].in_domain), [Some(true), Some(false)]);
}
