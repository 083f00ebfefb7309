//! Payees that rotate, prices that float, and rows with too many offers.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tollscope_archive::Archive;
use tollscope_index::alerts::Outbox;

use crate::alerts::Receiver;
use crate::served::*;

/// Offers of a network, an amount and a payee.
fn offering(offers: &[(&str, usize, &str)]) -> Page {
    let offer = |(network, amount, payee): &(&str, usize, &str)| json!({"scheme": "exact", "network": network, "amount": amount.to_string(), "payTo": payee});
    Page::status(402)
        .json(json!({"x402Version": 2, "accepts": offers.iter().map(offer).collect::<Vec<_>>()}))
}

/// Runs a tick for each page, and gives its alerts' kinds, with `+` if it keeps changing.
fn alerts(pages: impl IntoIterator<Item = Page>) -> (Vec<String>, World) {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    let kind = |alert: &Value| {
        let mark = if alert["data"]["endpoints"][0]["keeps_changing"] == true { "+" } else { "" };
        format!("{}{mark}", alert["data"]["kind"].as_str().unwrap())
    };
    let tick = |page| {
        sellers.set("a", page);
        receiver.tick(world.list("a/1"), &[]).iter().map(kind).collect::<Vec<_>>().join(" ")
    };
    (pages.into_iter().map(tick).collect(), world)
}

#[test]
fn a_rotating_payee_is_one_state_until_it_settles() {
    let payees = [1, 2, 3, 4, 5, 6, 7, 7, 8, 8, 8, 9];
    let (told, world) = alerts(payees.map(|payee| quoting("10000", &format!("0xa{payee}"))));
    assert_eq!(told, ["", "payee", "payee+", "", "", "", "", "", "", "", "", "payee"]);

    let site = Served::start(&world, &[]);
    let detail = &site.json(&format!("/endpoints/{}", site.id(&world, "a/1")))["items"][0];
    let span =
        |span: &Value| json!([span["quotes"][0]["pay_to"], span["readings"], span["varies"]]);
    assert_eq!(
        detail["spans"].as_array().unwrap().iter().map(span).collect::<Value>(),
        json!([
            ["0xa1", 1, null],
            ["0xa2", 1, null],
            ["0xa3", 4, ["payee"]],
            ["0xa7", 2, null],
            ["0xa8", 3, null],
            ["0xa9", 1, null]
        ])
    );
    let change = |change: &Value| json!([change["from"], change["to"], change["keeps_changing"]]);
    assert_eq!(
        detail["changes"].as_array().unwrap().iter().map(change).collect::<Value>(),
        json!([["0xa1", "0xa2", null], ["0xa2", "0xa3", true], ["0xa8", "0xa9", null]])
    );
    assert_shows(&site.text("/changes.atom"), &["On 1 endpoint the payee rotates"]);
    assert_shows(
        &world.run(&["history", "a.test"]).stdout,
        &["the payee rotates, and this is the first"],
    );
}

#[test]
fn what_keeps_changing_hides_no_other_change_and_its_latest_value_is_shown() {
    let page = |tick: usize| {
        let (payee, fixed) = (if tick < 4 { "0xaa" } else { "0xbb" }, if tick < 5 { 7 } else { 8 });
        let offers =
            [("one:1", 100 + tick, payee), ("two:1", fixed, "0xcc"), ("three:1", 9, "0xcc")];
        if tick == 7 {
            Page::status(500)
        } else {
            offering(&offers[..if tick < 6 { 2 } else { 3 }])
        }
    };
    let (told, world) = alerts((0..12).map(page));
    assert_eq!(told, ["", "price", "price+", "", "payee", "price", "price", "", "", "", "", ""]);
    let site = Served::start(&world, &[]);
    assert_eq!(site.json("/endpoints")["items"][0]["quotes"][0]["amount"], "111");
    for path in ["/endpoints".to_owned(), format!("/endpoints/{}", site.id(&world, "a/1"))] {
        assert_shows(&site.text(&path), &["111 "]);
    }
}

#[test]
fn a_payee_from_a_small_pool_does_not_settle_by_chance_for_ever() {
    let payees = "abaaabaaabaaabaaa".chars();
    let (told, _) = alerts(payees.map(|payee| quoting("10000", &format!("0x{payee}"))));
    assert_eq!(told.join(","), ",payee,payee+,,,payee,payee+,,,,,,,,,,");
}

#[test]
fn the_index_does_not_grow_with_rotating_floating_or_respelt_offers() {
    let tick = Arc::new(AtomicUsize::new(0));
    let now = tick.clone();
    let world = World::new(move |request| {
        let tick = now.load(Ordering::Relaxed);
        let mut offers = [("one:1", 1, "0xab"), ("two:1", 2, "0xcd")];
        let payee = format!("0x{tick:040x}");
        match request.host() {
            "rotates.test" => offers[0].2 = &payee,
            "floats.test" => offers[0].1 = 1000 + tick,
            "shuffles.test" => offers.rotate_left(tick % 2),
            _ => offers[0].2 = ["0xab", "0xAB"][tick % 2],
        }
        offering(&offers)
    });
    let routes = |host| (0..25).map(move |route| format!("{host}/{route} "));
    world.list(
        &["rotates", "floats", "shuffles", "respells"]
            .into_iter()
            .flat_map(routes)
            .collect::<String>(),
    );
    let bytes_after = |ticks: usize| {
        for _ in 0..ticks {
            world.collect(&["--host-rate", "0", "--domain-rate", "0"]);
            tick.fetch_add(1, Ordering::Relaxed);
        }
        world.path("archive/private/index-2.sqlite").metadata().unwrap().len()
    };
    let (before, after) = (bytes_after(8), bytes_after(12));
    let bytes_a_row = (after - before) / (12 * 100);
    // What does grow is each endpoint's list of latencies, until it holds 48.
    assert!(bytes_a_row < 100, "{bytes_a_row}");
    for host in ["shuffles.test", "respells.test"] {
        assert_eq!(world.run(&["history", host, "--json"]).lines()[0]["changes"], json!([]));
    }
}

#[test]
fn a_live_check_knows_a_rotating_payee_from_the_archive() {
    let (sellers, world) = Sellers::with_world();
    for payee in 0..8 {
        sellers.set("a", quoting("10000", &format!("0xa{payee}")));
        if payee < 7 {
            world.list("a/1").tick(&[]);
        }
    }
    let seen = world.run(&["check", &world.url("a/1"), "--json", "--archive", "archive"]).only();
    let findings = seen["findings"].to_string();
    assert!(
        findings.contains("payee-rotates") && !findings.contains("payee-changed"),
        "{findings}"
    );
    assert_eq!(seen["standing"]["price"]["readings"], 7);
}

#[test]
fn of_more_offers_than_a_row_keeps_the_order_is_no_news_and_a_new_payee_is() {
    let networks: Vec<String> = (0..100).map(|number| format!("chain:{number}")).collect();
    let page = |(turn, payee): (usize, &str)| {
        let mut offers: Vec<_> = networks.iter().map(|network| (&**network, 1, payee)).collect();
        offers.rotate_left(turn);
        offering(&offers)
    };
    let (told, world) =
        alerts([(0, "0xa"), (9, "0xa"), (50, "0xa"), (3, "0xa"), (7, "0xb")].map(page));
    assert_eq!(told, ["", "", "", "", "payee"]);
    assert_shows(&Served::start(&world, &[]).text("/endpoints"), &["more that are left out"]);
}

/// The first release wrote the fixture: one offer, then 17,000, then those in reverse. Never make it again.
#[test]
fn rows_of_17000_offers_from_the_first_release_stay_small_everywhere_but_in_an_export() {
    let (_, world) = Sellers::with_world();
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/archive-1-many-offers");
    let copy = |name: &str| copy_folder(&fixture.join(name), &world.path("archive").join(name));
    ["chain/00000000", "chain/00000001"].into_iter().for_each(copy);
    let archive = Arc::new(Archive::open(&world.path("archive")).unwrap());
    let (mut outbox, _) = Outbox::open(&archive).unwrap();
    let mut fill = || outbox.fill(archive.clone(), 1, &["hook".to_owned()]).unwrap();
    fill();
    copy("chain");
    fill();
    let (_, alert) = outbox.next("hook", 0).unwrap().unwrap();
    assert!(alert.endpoints[0].offers_capped && json!(alert).to_string().len() < 8000);
    assert_eq!(outbox.waiting("hook").unwrap(), 1, "their order is no change");
    assert!(world.path("archive/private/index-2.sqlite").metadata().unwrap().len() < 500_000);

    let site = Served::start(&world, &[]);
    let latest = &site.json("/endpoints")["items"][0];
    let id = latest["endpoint_id"].as_str().unwrap();
    assert_eq!(latest["quotes"][0]["amount"], "17000");
    for path in
        ["/endpoints", "/changes/1", &format!("/endpoints/{id}"), &format!("/observations/2/{id}")]
    {
        let json = site.page(&format!("/api/v1{path}"));
        assert!(json.len() < 60_000 && json.contains("\"offers_capped\":true"), "{path}");
    }
    assert!(site.page("/changes.atom").len() < 2000);
    assert_shows(&site.text(&format!("/endpoints/{id}")), &["more offers than we show"]);
    assert_eq!(world.rows()[1]["quotes"].as_array().unwrap().len(), 17_000);
}
