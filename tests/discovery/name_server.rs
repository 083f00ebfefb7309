//! A census against NSD and TLS hosts, with a planted truth.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::json;
use tollscope_discovery::{CONTROL_PATH, MANIFEST_PATH};
use tollscope_loopback::{Page, ReservedPort};

use crate::support::assert_has;
use crate::world::*;

/// Each host below `.test`, and its verdicts on the DNS leg and on the manifest leg.
const TRUTH: [(&str, &str, &str); 19] = [
    ("plain", "conformant", "valid"),
    ("split", "conformant", "one_edit_away"),
    ("large", "conformant", "core_invalid"),
    ("alias", "conformant", "valid"),
    ("dangling", "absent", "absent"),
    ("outward", "absent", "absent"),
    ("pointer", "off_domain", "not_json"),
    ("twice", "malformed", "absent"),
    ("halves", "malformed", "absent"),
    ("near", "near_miss", "absent"),
    ("mail", "foreign", "absent"),
    ("api.parent", "inherited", "valid"),
    ("a.b.c.parent", "absent", "absent"),
    ("wild", "uninformative_wildcard", "uninformative_soft_200"),
    ("shop.wild", "uninformative_wildcard", "uninformative_soft_200"),
    ("failing", "unreachable", "unreachable"),
    ("api.failing", "unreachable", "absent"),
    ("delegated", "unreachable", "absent"),
    ("empty", "absent", "absent"),
];

struct Nsd(Child);

impl Drop for Nsd {
    /// A kill would leave its children running.
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

fn zone(world: &World) -> String {
    let record = |host: &str| world.record(&format!("{host}.test"));
    let addresses: String =
        TRUTH.iter().filter(|t| t.0 != "alias").map(|t| format!("{} A 127.0.0.1\n", t.0)).collect();
    // Too much for any UDP answer, so the record among them arrives only over TCP.
    let filler: String =
        (0..24).map(|n| format!("_x402.large TXT \"filler-{n}-{}\"\n", "x".repeat(230))).collect();
    let split = record("split");
    let (first, second) = split.split_at(5);
    let [known, plain, large, alias, parent, wild] =
        ["known", "plain", "large", "alias", "parent", "wild"].map(record);
    format!(
        r#"$TTL 60
@ SOA ns admin 1 60 60 60 60
@ NS ns
ns A 127.0.0.1
{addresses}{filler}
_x402.known TXT "{known}"
_x402.plain TXT "{plain}"
_x402.split TXT "{first}" "{second}"
_x402.large TXT "{large}"
alias CNAME plain
_x402.alias CNAME held.provider
held.provider TXT "{alias}"
_x402.dangling CNAME nowhere
_x402.outward CNAME record.elsewhere.invalid.
_x402.pointer TXT "{plain}"
_x402.twice TXT "v=x402-1; wk=https://twice.test/a"
_x402.twice TXT "v=x402-1; wk=https://twice.test/b"
_x402.halves TXT "v=x402-1;"
_x402.halves TXT "wk=https://halves.test/"
_x402.near TXT "v=x4021;url=https://near.test/"
_x402.mail TXT "v=spf1 -all"
_x402.parent TXT "{parent}"
*.wild TXT "{wild}"
_x402.delegated NS ns.elsewhere.invalid.
_x402.empty A 127.0.0.1
"#
    )
}

fn start_nsd(world: &mut World) -> Nsd {
    let reserved = ReservedPort::new().unwrap();
    let address = reserved.address;
    let (folder, port) = (world.path("").display().to_string(), address.port());
    world.write("test.zone", &zone(world));
    // NSD answers SERVFAIL for a zone whose file is missing.
    let configuration = format!(
        "server:\n ip-address: 127.0.0.1@{port}\n username: \"\"\n database: \"\"\n pidfile: \"\"\n \
         zonesdir: \"{folder}\"\n xfrdir: \"{folder}\"\n xfrdfile: \"\"\n zonelistfile: zone.list\n \
         logfile: nsd.log\n rrl-ratelimit: 0\nremote-control:\n control-enable: no\n\
         zone:\n name: test\n zonefile: test.zone\nzone:\n name: _x402.failing.test\n zonefile: missing\n"
    );
    world.write("nsd.conf", &configuration);
    let program = if Path::new("/usr/sbin/nsd").exists() { "/usr/sbin/nsd" } else { "nsd" };
    let nsd = Nsd(Command::new(program)
        .args(["-d", "-c"])
        .arg(world.path("nsd.conf"))
        .spawn()
        .expect("nsd is installed"));
    let mut tries = (0..200).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
    assert!(tries.any(|_| TcpStream::connect(address).is_ok()), "nsd did not start");
    world.resolver = address;
    nsd
}

#[test]
#[ignore = "needs NSD"]
fn a_census_against_nsd_finds_the_planted_truth() {
    let mut world = World::new(&TRUTH.map(|(host, ..)| format!("{host}.test")).join(" "));
    let _nsd = start_nsd(&mut world);
    for host in ["plain.test", "alias.test", "wild.test"] {
        world.manifest(host, ok(valid()));
    }
    world.page(&format!("alias.test{CONTROL_PATH}"), Page::status(500));
    world.manifest("split.test", ok(json!({"x402Version": 2, "resources": []})));
    world.manifest("large.test", ok(json!({"version": 1, "resources": []})));
    world.manifest("pointer.test", html());
    world.manifest("api.parent.test", Page::redirect(308, "/moved"));
    world.page("api.parent.test/moved", ok(valid()));
    world.manifest("outward.test", Page::redirect(302, &world.url("plain.test", MANIFEST_PATH)));
    world.page("wild.test", Page::status(200));
    world.page("shop.wild.test", html());
    world.page("failing.test", Page::status(502));

    let census = world.census("");
    for (host, dns, manifest) in TRUTH {
        assert_has(
            row(&census, &format!("{host}.test")),
            json!({"dns": dns, "manifest": manifest}),
        );
    }
    assert_has(
        row(&census, "api.parent.test"),
        json!({"dns_owner": "parent.test", "dns_diagnosis": "conformant"}),
    );
    assert_eq!(row(&census, "failing.test")["dns_cause"], "dns-servfail");
    assert_eq!(row(&census, "large.test")["records"].as_array().unwrap().len(), 25);
    assert_eq!(row(&census, "wild.test")["doc"]["shape"], "valid");
    assert_eq!(world.asked("plain.test").len(), 2, "an off-domain redirect is not followed");

    let shown = |leg: &str, classes: &[&str]| -> Vec<String> {
        classes.iter().map(|class| interval(&census["published"][leg][class])).collect()
    };
    assert_eq!(
        shown("manifest", &["serving", "valid", "one_edit_away", "core_invalid"]),
        ["5-8", "3-6", "1-4", "1-4"]
    );
    assert_eq!(
        shown("dns", &["conformant", "near_miss", "malformed", "inherited", "off_domain"]),
        ["4-9", "1-6", "2-7", "1-6", "1-6"]
    );
    assert_eq!(interval(&census["published"]["domains"]["dns"]["conformant"]), "4-7");
    assert_eq!(world.run("census guard census/census.json census/series.csv").code, 0);

    for host in ["large", "split", "alias"] {
        assert_eq!(
            world.on_port(&format!("discover {host}.test --json")).only()["names"][0]["via"],
            "dns-txt"
        );
    }
}
