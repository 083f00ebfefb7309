//! Who is let in, and whose results count.

use std::process::Command;
use std::time::Duration;

use async_nats::{ConnectOptions, Event};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::members::*;

#[test]
#[ignore = "needs nats-server"]
fn the_documented_permissions_confine_a_worker_to_its_vantage() {
    let nats = Nats::as_documented(1);
    let (sender, mut complaints) = tokio::sync::mpsc::unbounded_channel();
    let options = ConnectOptions::new().event_callback(move |event| {
        if let Event::ServerError(error) = event {
            sender.send(error.to_string()).unwrap();
        }
        std::future::ready(())
    });
    with_client(&nats, "paris", options, async |client| {
        let mut assert_denied = async |subject: &str| {
            let complaint = tokio::time::timeout(Duration::from_secs(20), complaints.recv()).await;
            let complaint = complaint.expect(subject).unwrap().to_lowercase();
            assert!(complaint.contains("permissions violation"), "{complaint}");
            assert!(complaint.contains(&subject.to_lowercase()), "{complaint}");
        };
        for subject in [
            "tollscope.lima.calls",
            "tollscope.lima.work",
            "tollscope.paris.work",
            "$JS.API.CONSUMER.MSG.NEXT.tollscope-lima.workers",
            "$JS.ACK.tollscope-lima.workers.1.1.1.1.0",
            "$JS.API.STREAM.PURGE.tollscope-paris",
            "_INBOX.worker.paris.x",
        ] {
            client.publish(subject, "".into()).await.unwrap();
            assert_denied(subject).await;
        }
        for subject in
            ["tollscope.paris.calls", "_INBOX.worker.lima.>", "_INBOX.coordinator.>", ">"]
        {
            let _subscription = client.subscribe(subject).await.unwrap();
            assert_denied(subject).await;
        }
    });
}

#[test]
#[ignore = "needs nats-server"]
fn a_wrong_password_certificate_or_user_is_named_and_no_password_is_shown() {
    let (world, nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list("a/x");
    let ca = nats.ca_file().display().to_string();
    let run = |args: &[&str], login: &str| {
        let run = world.run(&[args, &["--vantage", "paris", "--nats", &nats.urls(login)]].concat());
        assert!(!run.stderr.contains("secret-of"), "{}", run.stderr);
        run
    };
    run(&["worker", "--nats-ca-file", &ca], "paris:secret-of-lima@")
        .assert_refused("authorization");
    run(&["worker", "--nats-ca-file", &ca], "").assert_refused("authorization");
    run(&["worker", "--ca-file", &ca], "paris:secret-of-paris@").assert_refused("certificate");
    run(&["collect", "list.txt", "--nats-ca-file", &ca], "paris:secret-of-paris@")
        .assert_refused("ermissions");
}

#[test]
#[ignore = "needs nats-server"]
fn only_a_key_that_is_trusted_for_the_vantage_gets_shards() {
    let (world, nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list("a/x b/x");
    let key = |file| world.run(&["worker", "--print-key", "--worker-key", file]).stdout;
    let [paris, lima] = ["paris", "lima"].map(|name| format!("{name}={}", key(name).trim()));
    let reference = ["--reference", &world.url("reference/")];
    let start =
        |name, key| worker(&world, &nats, name, &[&reference[..], &["--worker-key", key]].concat());
    let (_lima, impostor) = (start("lima", "lima"), start("paris-1", "lima"));
    let unchecked = worker(&world, &nats, "paris-2", &["--worker-key", "paris"]);
    let flags = [&UNPACED[..], &reference, &["--trust", &paris, "--trust", &lima]].concat();
    let tick = coordinator(&world, &nats, "paris lima", &flags);
    wait_until("the impostor is refused", || impostor.log().contains("is not trusted"));
    wait_until("the other is too", || unchecked.log().contains("asks no references"));
    let _trusted = start("paris-3", "paris");
    let log = tick.finish();

    assert_eq!(briefs(&world, "paris", 1), ["a/x R14a", "b/x R14a"]);
    assert_eq!(asked_by(&world, "paris").len(), asked_by(&world, "paris-3").len());
    let record = std::fs::read_to_string(world.path("archive/chain/00000001/record.json")).unwrap();
    assert!(record.contains(&paris["paris=".len()..]) && log.contains("is not trusted"));
    assert!(![log, record, impostor.log()].concat().contains("secret-of"));
}

/// Runs a tick whose members log in with a file of this text.
fn assert_lets_in(nats: &Nats, credentials: &str) {
    let world = World::new(|_| paywall());
    world.list("a/x").write("user.creds", credentials);
    let start = |mut command: Command| {
        command.args([
            "--vantage",
            "paris",
            "--nats",
            &nats.urls(""),
            "--nats-creds",
            "user.creds",
        ]);
        Member::start(&world, command.arg("--nats-ca-file").arg(nats.ca_file()))
    };
    let _worker = start(world.command(&["worker"]));
    start(world.collector(&["--host-rate", "0", "--budget", "30s"])).finish();
    assert_eq!(briefs(&world, "paris", 1), ["a/x R14a"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_seed_logs_in() {
    let user = KeyPair::new_user();
    let users = format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key());
    assert_lets_in(&Nats::with_users(&users), &format!("\u{feff}{}\r\n", user.seed().unwrap()));
}

#[test]
#[ignore = "needs nats-server"]
fn a_creds_file_logs_in() {
    let jwt = |issuer: &KeyPair, subject: &KeyPair, mut claims: Value| {
        claims["version"] = json!(2);
        let claims =
            json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
        let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
    };
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let (system, account) = (KeyPair::new_account(), KeyPair::new_account());
    let limits = json!({
        "subs": -1, "data": -1, "payload": -1, "conn": -1, "wildcards": true,
        "disk_storage": -1, "streams": -1, "consumer": -1,
    });
    let nats = Nats::with_users(&format!(
        "operator: {:?}\nsystem_account: {system_key}\nresolver: MEMORY\n\
         resolver_preload {{\n{system_key}: {:?}\n{}: {:?}\n}}",
        jwt(&operator, &operator, json!({"type": "operator"})),
        jwt(&operator, &system, json!({"type": "account"})),
        account.public_key(),
        jwt(&operator, &account, json!({"type": "account", "limits": limits})),
        system_key = system.public_key(),
    ));
    let file = format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
        jwt(&account, &user, json!({"type": "user", "subs": -1, "data": -1, "payload": -1})),
        user.seed().unwrap(),
    );
    assert_lets_in(&nats, &file);
}
