//! Flags, then variables, then the file.

use std::fs;

use tollscope_loopback::{Authority, DnsAnswer, DnsServer, Server, closed_port};

use crate::support::*;

fn in_folder_with(config: &[u8], args: &[&str], variables: &[(&str, &str)]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tollscope.toml"), config).unwrap();
    fs::write(folder.path().join("a.http"), "HTTP/1.1 200 OK\n\n").unwrap();
    Run::of(tollscope(args).current_dir(folder.path()).envs(variables.iter().copied()))
}

#[test]
fn each_layer_overrules_the_next() {
    let version = |flags: &[&str], variables: &[(&str, &str)]| {
        let args = [&["grade", "--json", "a.http"], flags].concat();
        in_folder_with(b"\xEF\xBB\xBF# mine\r\n\r\nRubric = 4\r\n", &args, variables).only()["rubric_version"].clone()
    };
    assert_eq!(version(&[], &[]), 4);
    assert_eq!(version(&[], &[("TOLLSCOPE_RUBRIC", "5")]), 5);
    assert_eq!(version(&["--rubric", "6"], &[("TOLLSCOPE_RUBRIC", "5")]), 6);
}

#[test]
fn a_variable_can_turn_off_a_switch_of_the_file() {
    let server = Server::http(|_| paywall()).unwrap();
    let args = ["check", "--json", "-X", "DELETE", &server.url("/")];
    let rule = |variables| {
        in_folder_with(b"allow_unsafe_methods = true", &args, variables).only()["rule"].clone()
    };
    assert_eq!(rule(&[]), "R14a");
    assert_eq!(rule(&[("TOLLSCOPE_ALLOW_UNSAFE_METHODS", "0")]), "R20");
}

#[test]
fn references_and_no_reference_are_one_choice_across_layers() {
    let (dns, (closed, _held)) =
        (DnsServer::start(|_| DnsAnswer::NoSuchName).unwrap(), closed_port().unwrap());
    let (reference, resolver) = (format!("http://{closed}/"), dns.address().to_string());
    let rule = |config: &str, flags: &[&str], variables: &[(&str, &str)]| {
        let args =
            [&["check", "--json", "http://a.test/", "--resolver", &resolver], flags].concat();
        let variables = [&[("TOLLSCOPE_NO_REFERENCE", "")], variables].concat();
        in_folder_with(config.as_bytes(), &args, &variables).only()["rule"].clone()
    };
    let listed = format!("reference = ['{reference}']");
    assert_eq!(rule(&listed, &[], &[]), "R0");
    assert_eq!(rule(&listed, &["--no-reference"], &[]), "R1");
    assert_eq!(rule("no-reference = true", &["--reference", &reference], &[]), "R0");
    assert_eq!(rule("no-reference = true", &[], &[("TOLLSCOPE_REFERENCE", &reference)]), "R0");
}

#[test]
fn a_path_in_the_file_is_relative_to_the_file() {
    let (authority, folder) = (Authority::generate(), tempfile::tempdir().unwrap());
    let server = Server::https(&authority.issue(&["127.0.0.1"]), |_| paywall()).unwrap();
    let config = folder.path().join("other.toml");
    fs::write(&config, "ca-file = 'ca.pem'").unwrap();
    fs::write(folder.path().join("ca.pem"), authority.pem()).unwrap();
    assert_eq!(check(&server.url("/"), &["--config", config.to_str().unwrap()])["rule"], "R14a");
}

#[test]
fn a_bad_setting_is_named_with_its_place() {
    let grade = ["grade", "a.http"];
    for (config, message) in [
        ("\ntimeot = 5", "tollscope.toml, line 2: unknown key \"timeot\""),
        ("timeout = 'soon'", "tollscope.toml, line 1: timeout cannot be \"soon\": expected a time"),
        ("timeout = [1, 2]", "line 1: timeout takes one value"),
        ("allow-private = 'perhaps'", "line 1: allow-private is true or false"),
        ("ca-file = 'a'\nca_file = 'b'", "ca-file is also set at tollscope.toml, line 1"),
        ("rubric = 7\nproxy = http://me:hunter2@a", "tollscope.toml, line 2: "),
    ] {
        let run = in_folder_with(config.as_bytes(), &grade, &[]);
        run.assert_refused(message);
        assert!(!run.stderr.contains("hunter2"));
    }
    in_folder_with(b"", &grade, &[("TOLLSCOPE_RUBRIC", "9")])
        .assert_refused("TOLLSCOPE_RUBRIC: rubric cannot be");
    run(&["grade", "x402.http", "--config", "absent.toml"])
        .assert_refused("cannot read absent.toml");
}
