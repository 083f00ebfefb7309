//! Labelled cases and published vectors that are kept outside the repository.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tollscope_evidence::{Url, saved};
use tollscope_readiness::identity::{AgentKey, Claim, SignatureForm, thumbprint};
use tollscope_readiness::plan::Terms;
use tollscope_readiness::{AtrHash, LcpString, Rubric, legal_context, placement};

fn bytes(path: &str) -> Vec<u8> {
    let root = PathBuf::from(std::env::var_os("SHARED_DIR").expect("SHARED_DIR is set"));
    std::fs::read(root.join(path)).unwrap()
}

fn cases(path: &str) -> Vec<Value> {
    let bytes = bytes(path);
    let values = serde_json::Deserializer::from_slice(&bytes).into_iter().map(Result::unwrap);
    let each = |value: Value| {
        value.get("cases").unwrap_or(&value).as_array().cloned().unwrap_or(vec![value])
    };
    let all: Vec<Value> = values.flat_map(each).collect();
    assert!(!all.is_empty(), "{path}");
    println!("{path}: {} cases", all.len());
    all
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn each_legal_context_gets_its_code() {
    for case in cases("cases/readiness/legal-context/cases.jsonl") {
        match legal_context::parse(&bytes(&format!(
            "cases/readiness/legal-context/{}",
            text(&case["file"])
        ))) {
            Ok(context) => assert_eq!(
                json!([true, context.atr_hash, context.ignored]),
                json!([case["accepted"], case["atr_hash"], case["ignored"]]),
                "{case}"
            ),
            Err(refusal) => assert_eq!(refusal.code, case["code"], "{case}"),
        }
    }
    for level in ["1-minimal", "2-provable", "3-signed", "4-full"] {
        legal_context::parse(&bytes(&format!("data/readiness/lcp-spec/level-{level}.json")))
            .unwrap();
    }
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn each_challenge_gives_its_hash_and_link() {
    for case in cases("cases/readiness/challenges/cases.jsonl") {
        let file = bytes(&format!("cases/readiness/challenges/{}", text(&case["file"])));
        let offer = placement::read(saved::read(&file, None).unwrap()[0].reply.response().unwrap())
            .remove(0);
        let (binding, older) = (offer.binding.as_ref().ok(), offer.older.as_ref());
        assert_eq!(
            json!([
                offer.protocol,
                offer.code(),
                binding.map(|b| b.h),
                binding.map(|b| &b.l),
                older.map(|o| o.h),
                older.map(|o| &o.l)
            ]),
            json!([
                case["protocol"],
                case["code"],
                case["h"],
                case["l"],
                case["legacy"]["h"],
                case["legacy"]["l"]
            ]),
            "{case}"
        );
        assert_eq!(
            case["atr"].as_str().map(|atr| AtrHash::of(atr.as_bytes())),
            binding.map(|b| b.h)
        );
    }
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn the_version_pattern_passes_no_false_statement() {
    let matches = |case: &&Value| {
        Terms::from_text(text(&case["text"]), Rubric::test_0()).version_line.is_some()
    };
    let all = cases("cases/readiness/version-statements.jsonl");
    let (right, wrong): (Vec<_>, Vec<_>) =
        all.iter().filter(matches).partition(|case| case["states_version"] == true);
    println!("the pattern matches {} true statements", right.len());
    assert!(wrong.is_empty() && right.len() >= 14, "{wrong:?} {}", right.len());
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn the_lcp_vectors_hold() {
    for case in cases("data/readiness/lcp-vectors/compute-atrhash.json") {
        let data = text(&case["input"]["data"]);
        let bytes = if case["input"]["encoding"] == "hex" {
            hex::decode(&data[2..]).unwrap()
        } else {
            data.into()
        };
        assert_eq!(AtrHash::of(&bytes).to_string(), case["expected"]);
    }
    for case in cases("data/readiness/lcp-vectors/string-parse.json") {
        let read = LcpString::parse(text(&case["input"]["arg"]));
        assert_eq!(read.is_err(), case["error"].is_string(), "{case}");
        assert_eq!(
            json!(read.ok().flatten().map(|s| json!({"type": s.kind, "value": s.value}))),
            case["expected"]
        );
    }
    for case in cases("data/readiness/lcp-vectors/eip3009-typed-data.json") {
        assert_eq!(
            json!(AtrHash::parse(text(&case["input"]["atrHash"]))),
            case["expected"]["authorization"]["nonce"]
        );
    }
}

#[test]
#[ignore = "needs SHARED_DIR"]
fn the_web_bot_auth_vectors_hold() {
    let folder = "data/readiness/web-bot-auth";
    let jwks = cases(&format!("{folder}/jwk-thumbprint-vectors.json"));
    let case = jwks.iter().find(|case| case["name"] == "ed25519").unwrap();
    let jwk: Value = serde_json::from_str(text(&case["jwk"])).unwrap();
    assert_eq!(thumbprint(text(&jwk["x"])), case["thumbprint"]);

    let mut signed = 0;
    for (version, form) in [(1, SignatureForm::String), (2, SignatureForm::Dictionary)] {
        let all = cases(&format!("{folder}/web_bot_auth_architecture_v{version}.json"));
        for case in all.iter().filter(|case| case["key"]["kty"] == "OKP") {
            let agent: Option<Url> = case["signature_agent"]
                .as_str()
                .map(|h| h.split('"').nth(1).unwrap().parse().unwrap());
            let seconds = |key: &str| case[key].as_i64().unwrap() / 1000;
            let claim = Claim {
                url: &text(&case["target_url"]).parse().unwrap(),
                agent: agent.as_ref().map(|agent| (agent, form)),
                valid: seconds("created_ms")..seconds("expires_ms"),
                nonce: &STANDARD.decode(text(&case["nonce"])).unwrap(),
            };
            let key = AgentKey::from_jwk(&case["key"].to_string()).unwrap();
            let agent_label = case["signature_agent_key"].as_str().unwrap_or_default();
            for (name, value) in key.sign_labelled(&claim, text(&case["label"]), agent_label) {
                assert_eq!(value, case[name.to_lowercase().replace('-', "_")], "{name}");
            }
            signed += 1;
        }
    }
    assert_eq!(signed, 4);
}
