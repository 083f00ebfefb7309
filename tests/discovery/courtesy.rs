//! What every instrument owes a host: no request after a block, and none after an opt-out.

use serde_json::json;
use tollscope_loopback::Page;

use crate::support::*;
use crate::world::*;

const HOST: &str = "shop.test";

/// A command line for each instrument. `list.txt` holds three routes of the host.
fn instruments(world: &World) -> Vec<String> {
    let (origin, route) = (world.url(HOST, "/"), world.url(HOST, "/paid"));
    let routes = ["/paid", "/paid-2", "/paid-3"].map(|path| world.url(HOST, path));
    world.write("list.txt", &routes.join("\n"));
    let port = world.web.address().port();
    [
        format!("check {}", routes[1]),
        format!("doctor {route}"),
        format!("doctor {origin}"),
        format!("discover {HOST}:{port} --suggest"),
        format!("audit {route}"),
        "audit list.txt".to_owned(),
        format!("census run list.txt --port {port}"),
        "collect list.txt --archive tolls".to_owned(),
    ]
    .map(|line| line + " --allow-private --json")
    .into()
}

/// The paths that one run asked for.
fn asked_by(world: &World, line: &str) -> Vec<String> {
    let before = world.asked(HOST).len();
    let run = world.run(line);
    assert_ne!(run.code, 2, "{line}: {}", run.stderr);
    world.asked(HOST).split_off(before)
}

#[test]
fn no_instrument_asks_again_after_a_block() {
    let rate_limited = Page::status(429).header("Retry-After", "600");
    for (wall, is_rate_limit) in [(challenged(), false), (rate_limited, true)] {
        for open in [&[][..], &["/paid", "/robots.txt"]] {
            let world = World::new(HOST);
            world.page(HOST, wall.clone());
            for (path, page) in open.iter().zip([paywall(), Page::status(404)]) {
                world.page(&format!("{HOST}{path}"), page);
            }
            for line in instruments(&world) {
                let asked = asked_by(&world, &line);
                // Bot protection on robots.txt alone leaves one request to see whether it is the host's.
                let is_block = |path: &String| {
                    !open.contains(&path.as_str()) && (is_rate_limit || path != "/robots.txt")
                };
                let first_block = asked.iter().position(is_block);
                assert_eq!(first_block.map(|at| at + 1), Some(asked.len()), "{line}: {asked:?}");
            }
        }
    }
}

#[test]
fn no_instrument_sends_anything_to_a_host_that_opted_out() {
    let world = World::new(HOST);
    world.page(HOST, paywall());
    world.write("opt-out.txt", "Shop.test # by e-mail\r\n");
    let list_url = format!("targets {} --opt-out opt-out.txt", world.url(HOST, "/list"));
    world.run(&list_url).assert_refused("on the opt-out list");
    for line in instruments(&world) {
        let asked = asked_by(&world, &format!("{line} --opt-out opt-out.txt"));
        assert!(asked.is_empty(), "{line}: {asked:?}");
    }
    for line in instruments(&world) {
        assert!(!asked_by(&world, &line).is_empty(), "{line} asks nothing even with no opt-out");
    }
}

#[test]
fn a_host_that_opted_out_is_not_judged_and_a_redirect_does_not_reach_it() {
    let world = World::new("shop.test other.test");
    world.page("other.test", Page::redirect(302, &world.url(HOST, "/")));
    world.write("opt-out.txt", HOST);
    let flags = "--allow-private --json --opt-out opt-out.txt";

    let audit = world.run(&format!("audit {} {flags}", world.url(HOST, "/")));
    let results = audit.only()["criteria"].as_array().unwrap().clone();
    assert_eq!(audit.code, 3);
    assert!(
        results.iter().all(|c| c["result"] != "met" && c["result"] != "not_met"),
        "{results:?}"
    );
    let doctor = world.run(&format!("doctor {} {flags}", world.url(HOST, "/paid")));
    assert_eq!((doctor.code, &doctor.only()["requests"]), (3, &json!(0)));

    world.run(&format!("audit {} {flags}", world.url("other.test", "/")));
    assert!(!world.asked("other.test").is_empty() && world.asked(HOST).is_empty());
}

#[test]
fn what_an_audit_did_not_ask_after_a_block_is_not_tested() {
    let world = World::new(HOST);
    world.page(HOST, challenged());
    let report = world.run(&format!("audit --json {}", world.url(HOST, "/"))).only();
    let judged = |result: &str| -> Vec<&str> {
        let criteria = report["criteria"].as_array().unwrap().iter();
        criteria.filter(|c| c["result"] == result).map(|c| c["id"].as_str().unwrap()).collect()
    };
    assert_eq!((judged("met"), judged("not_met")), (vec![], vec!["R1.2", "R3.2"]), "{report}");
}

#[test]
fn one_run_of_the_doctor_fetches_each_document_once() {
    let world = World::new(HOST);
    world.page("shop.test/paid", paywall());
    world.manifest(HOST, ok(valid()));
    world.page("shop.test/openapi.json", ok(json!({"openapi": "3.1.0", "paths": {}})));
    let asked = asked_by(&world, &format!("doctor --json {}", world.url(HOST, "/paid")));
    for document in ["/openapi.json", "/.well-known/x402", "/robots.txt"] {
        assert_eq!(asked.iter().filter(|path| *path == document).count(), 1, "{asked:?}");
    }
}
