//! A site with the user's own table of tokens.

use serde_json::json;

use crate::doctor::post;
use crate::served::*;

const TOKEN: &str = "0x1111111111111111111111111111111111111111";

fn in_own_token(amount: &str, network: &str) -> Page {
    let mut challenge = challenge(amount);
    challenge["accepts"][0]["asset"] = TOKEN.into();
    challenge["accepts"][0]["network"] = network.into();
    Page::status(402).json(challenge)
}

/// `a.test` has doubled its price. `b.test` calls the network by its name.
fn world() -> World {
    let (sellers, world) = Sellers::with_world();
    sellers.set("b", in_own_token("50000", "ownnet"));
    for amount in ["10000", "20000"] {
        sellers.set("a", in_own_token(amount, "eip155:777001"));
        world.list("a/x b/x").tick(&[]);
    }
    let table = format!(
        "format = 1
        [[network]]
        id = 'eip155:777001'
        name = 'Ownnet'
        v1_name = 'ownnet'
        [[token]]
        network = 'eip155:777001'
        address = '{TOKEN}'
        symbol = 'OWN'
        decimals = 6
        dollar = true
        name = 'Own Dollar'
        version = '1'"
    );
    world.write("own.toml", &table);
    world
}

#[test]
fn every_price_and_filter_follows_the_table_and_the_index_does_not() {
    let world = world();
    // So that the index is made by a server that has the table.
    let _ = std::fs::remove_file(world.path("archive/private/index-2.sqlite"));
    let own = Served::start(&world, &["--tokens", "own.toml"]);
    let built_in = Served::start(&world, &[]);
    for (path, response) in crawl(&own) {
        assert!(!response.text().contains("atomic units of 0x1111"), "{path}");
    }
    let change = "0.01 OWN on Ownnet → 0.02 OWN on Ownnet";
    let id = own.id(&world, "a/x");
    for path in ["/", "/changes", "/changes/1", "/changes.atom", &format!("/endpoints/{id}")] {
        assert_shows(&own.text(path), &[change]);
        assert_shows(&built_in.text(path), &["→ 20000 atomic units of 0x1111"]);
    }
    let detail = &own.json(&format!("/endpoints/{id}"))["items"][0];
    assert_eq!(detail["latest"]["prices"], json!(["0.02 OWN on Ownnet"]));
    assert_eq!(detail["changes"][0]["from"], "0.01 OWN on Ownnet");
    assert_eq!(own.json("/changes")["items"][0]["to"], "0.02 OWN on Ownnet");

    for (query, expected) in [
        ("max_price=0.03", [1, 0]),
        ("min_price=0.02", [2, 0]),
        ("network=ownnet", [2, 1]),
        ("network=eip155:777001", [2, 1]),
    ] {
        let found = |site: &Served| {
            site.json(&format!("/endpoints?{query}"))["items"].as_array().unwrap().len()
        };
        assert_eq!([&own, &built_in].map(found), expected, "{query}");
    }
}

#[test]
fn findings_and_both_doctors_follow_the_table() {
    let world = world();
    let saved = String::from_utf8(in_own_token("20000", "eip155:777001").to_wire()).unwrap();
    for (flags, is_known) in [(&["--tokens", "own.toml"][..], true), (&[], false)] {
        let site = Served::start(&world, &[flags, &["--live-probing"]].concat());
        for shown in [
            site.text(&format!("/endpoints/{}", site.id(&world, "a/x"))),
            post(&site, "", "response", &saved).1,
            post(&site, "", "url", &world.url("a/x")).1,
        ] {
            // Only the finding on the signing domain gives this name.
            assert_eq!(shown.contains("Own Dollar"), is_known, "{shown}");
            assert_eq!(shown.contains("0.02 OWN on Ownnet"), is_known, "{shown}");
        }
    }
    world.run(&["serve", "--tokens", "missing.toml"]).assert_refused("missing.toml");
}
