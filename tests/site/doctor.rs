//! The doctor's form.

use crate::served::*;

pub fn post(site: &Served, headers: &str, field: &str, value: &str) -> (u16, String) {
    let encoded: String = value.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let response = ask(&site.address, "POST /doctor", headers, &format!("{field}={encoded}"));
    (response.status(), shown(&response.text()))
}

fn world() -> World {
    let world = World::new(|_| quoting("0.01", "0x5a3b1e0000000000000000000000000000000402"));
    world.list("a/:id").tick(&[]);
    world
}

#[test]
fn a_pasted_response_is_diagnosed_and_by_default_nothing_is_probed() {
    let world = world();
    let site = Served::start(&world, &[]);
    let saved = String::from_utf8(quoting("0.01", "0xaa").to_wire()).unwrap();
    assert_shows(&post(&site, "", "response", &saved).1, &["amount-not-atomic", "10000"]);
    assert_eq!(post(&site, "", "response", "hello").0, 400);
    assert_eq!(post(&site, "Sec-Fetch-Site: cross-site\r\n", "response", &saved).0, 403);
    assert_eq!(post(&site, "", "url", &world.url("a/x")).0, 403);
    assert!(world.asked().is_empty());
}

#[test]
fn live_probing_is_behind_the_address_guard_and_a_rate_limit() {
    let world = world();
    let mut guarded =
        world.command(&["serve", "--json", "--listen", "127.0.0.1:0", "--live-probing"]);
    guarded.env_remove("TOLLSCOPE_ALLOW_PRIVATE");
    let site = Served::of(guarded);
    let statuses = ["a/1", "x.a/2", "a/3", "b/1", "c/1", "d/1", "e/1", "f/1"]
        .map(|short| post(&site, "", "url", &world.url(short)).0);
    assert_eq!(statuses, [200, 200, 429, 200, 200, 200, 200, 429]);
    assert!(world.asked().is_empty());

    let open = Served::start(&world, &["--live-probing"]);
    assert_shows(
        &post(&open, "", "url", &world.url("a/x")).1,
        &["amount-not-atomic", "Who can pay"],
    );
}

#[test]
fn live_probing_reads_the_opt_out_list_before_each_run_and_keeps_the_last_good_one() {
    let (world, folder) = (world(), tempfile::tempdir().unwrap());
    let list = folder.path().join("opt-out.txt");
    std::fs::write(&list, world.url("a/")).unwrap();
    let site = Served::start(&world, &["--live-probing", "--opt-out", list.to_str().unwrap()]);
    let is_probed = |short: &str| {
        let before = world.asked().len();
        assert_eq!(post(&site, "", "url", &world.url(short)).0, 200);
        world.asked().len() > before
    };
    assert!(!is_probed("a/x") && is_probed("b/x"));

    std::fs::write(&list, world.url("c/")).unwrap();
    assert!(!is_probed("c/x") && is_probed("a/x"));
    std::fs::write(&list, "").unwrap();
    assert!(!is_probed("c/x"));
}
