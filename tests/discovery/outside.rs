//! An outside corpus and real third-party measurements, in the folder that `SHARED_DIR` names.
//!
//! They name real hosts. None is contacted: the only name server is ours, and it gives loopback.

use std::path::PathBuf;

use serde_json::{Value, json};
use tollscope_discovery::CONTROL_PATH;
use tollscope_loopback::{Action, Page, Script};

use crate::support::*;
use crate::world::*;

fn path(name: &str) -> String {
    let folder = PathBuf::from(std::env::var_os("SHARED_DIR").expect("SHARED_DIR is set"));
    folder.join(name).display().to_string()
}

fn labels(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(path(name)).unwrap();
    let labels: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    println!("{name}: {} cases", labels.len());
    assert!(!labels.is_empty());
    labels
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn every_record_gets_its_verdict_and_every_correction_passes() {
    for label in labels("cases/discovery/txt.jsonl") {
        let lint = |record: &Value| {
            run(&["lint", "txt", text(record), "--domain", text(&label["domain"]), "--json"])
        };
        let found = lint(&label["record"]).only();
        assert_eq!(found["verdict"], label["verdict"], "{label}");
        if label["verdict"] == "conformant" {
            assert_eq!(
                found["in_domain"],
                !text(&label["why"]).starts_with("off-domain:"),
                "{label}"
            );
        } else if label["verdict"] != "foreign" {
            assert_eq!(lint(&found["corrected"]).code, 0, "{label}");
        }
    }
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn every_manifest_gets_its_violations_in_order() {
    for label in labels("cases/discovery/manifests/cases.jsonl") {
        let file = path(&format!("cases/discovery/manifests/{}", text(&label["file"])));
        let found = run(&["lint", "manifest", &file, "--json"]).only();
        let pair =
            |violation: &Value| json!({"field": violation["field"], "source": violation["source"]});
        let violations: Value = found["violations"].as_array().unwrap().iter().map(pair).collect();
        assert_eq!(
            (&found["valid"], &violations),
            (&label["valid"], &label["violations"]),
            "{label}"
        );
    }
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn the_walk_over_1521_real_hosts_gives_the_reference_figures() {
    let [hosts, list] = ["bazaar-targets-1521.json", "public_suffix_list.dat"]
        .map(|name| path(&format!("data/discovery/{name}")));
    let walk = run(&["census", "walk", &hosts, "--psl", &list, "--offline", "--json"]).only();
    let figures = json!({
        "names_walked": 2043, "hosts_reaching_public_suffix": 424,
        "public_suffixes_reached": 26, "registrable_domains": 1035,
    });
    assert_has(&walk, figures);
    assert_eq!(
        walk["frame"]["digest"],
        "sha256:a34d348006f01780a27f73f031beb3634db54eaf8b87b955a82e7a090ab72105"
    );
    assert!(text(&walk["suffix_list"]["digest"]).starts_with("sha256:14ef61b1"));
    assert_has(&walk["suffixes"][0], json!({"suffix": "vercel.app", "hosts": 202}));
}

/// A response with a recorded read's status, type and length. The file has no digests, so bodies
/// of one length are made the same.
fn replay(read: &Value, is_json: bool) -> Script {
    let (status, bytes) =
        (read["status"].as_u64().unwrap() as u16, read["bytes"].as_u64().unwrap() as usize);
    let mut body = if is_json { b"{}".to_vec() } else { b"x".to_vec() };
    body.resize(bytes, b' ');
    match (status, text(&read["ct"])) {
        (0, _) => Action::Reset.into(),
        (_, "") => Script::send(format!("HTTP/1.1 {status} \r\nContent-Length: {bytes}\r\n\r\n"))
            .then(Action::Send(body)),
        (_, media_type) => Page::status(status).body(media_type, body).into(),
    }
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn the_171_real_reads_replayed_on_loopback_give_the_reference_totals() {
    let file = std::fs::read_to_string(path("data/discovery/control-reads-171.json")).unwrap();
    let file: Value = serde_json::from_str(&file).unwrap();
    let rows = file["rows"].as_array().unwrap();
    let world =
        World::new(&rows.iter().map(|row| text(&row["host"])).collect::<Vec<_>>().join(" "));
    for row in rows {
        let (host, real) = (text(&row["host"]), &row["real"]);
        let is_json =
            real["status"] == 200 && real["ct"] != "text/html" && row["verdict"] != "NON_JSON";
        world.manifest(host, replay(real, is_json));
        world.page(&format!("{host}{CONTROL_PATH}"), replay(&row["ctrl"], false));
    }

    let census = world.census("--leg manifest --concurrency 16");
    assert_eq!(
        census["frame"]["digest"],
        "sha256:e4ec42ed1ebf3c2e78227090dc6f05f889bbb6668737f11504fb972ce7753b6e"
    );
    let basis = "14 unreachable, 8 blinded by their own control";
    assert_has(
        &census["published"]["manifest"]["serving"],
        json!({"lo": 112, "hi": 134, "basis": basis}),
    );
    let scores = world.run("census score census/census.json --json").only();
    let total = |s: &Value| {
        format!("{} {}/{}/{}", text(&s["id"]), s["publisher"], s["absent"], s["unreadable"])
    };
    assert_eq!(
        scores["rules"].as_array().unwrap().iter().map(total).collect::<Vec<_>>(),
        [
            "R1 111/36/24",
            "R1s 112/36/23",
            "R2 115/37/19",
            "R2b 115/36/20",
            "R2bs 115/36/20",
            "R3 112/37/22",
            "R3s 112/37/22",
            "R4 116/13/42"
        ]
    );
    assert_eq!(scores["rules"][5]["false_blinds"].as_array().unwrap().len(), 4);
}
