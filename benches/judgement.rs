//! How often R4.3 is right with a model of your choice.
//!
//!     MODEL_URL=http://127.0.0.1:8080/v1 MODEL=NAME CASES=FILE cargo bench --bench judgement
//!
//! Each line of the file is `{"text": …, "states_version": true or false}`. Each text is served on
//! loopback as a site's terms, and that site is audited.

use std::collections::BTreeMap;
use std::env::var;

use serde_json::{Value, json};
use tollscope::Source;
use tollscope_loopback::{Page, Server};
use tollscope_net::{Client, Options};
use tollscope_readiness::Rubric;
use tollscope_runs::audit::{Auditor, Model, Site};
use tollscope_session::{Policy, References};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (Ok(url), Ok(name), Ok(cases)) = (var("MODEL_URL"), var("MODEL"), var("CASES")) else {
        println!("judgement: set MODEL_URL, MODEL and CASES to run this");
        return Ok(());
    };
    let mut auditor =
        Auditor::new(Client::new(Options::default()), Policy::default(), References::Off);
    auditor.rubric = Rubric::from_json(&json!({"parameters": {"terms_min_words": 1}}).to_string())?;
    let key = var("TOLLSCOPE_MODEL_KEY").ok();
    auditor.model = Some(Model::new(&url.parse()?, &name, key.as_deref(), Options::default())?);

    let mut tally = BTreeMap::new();
    for line in std::fs::read_to_string(cases)?.lines() {
        let case: Value = serde_json::from_str(line)?;
        let text = case["text"].as_str().ok_or("a case has no text")?;
        let page = format!(
            "<title>Terms</title>{}",
            text.replace('&', "&amp;").replace('<', "&lt;").replace('\n', "<br>")
        );
        let site = Server::http(move |request| match request.path.as_str() {
            "/terms" => Page::status(200).body("text/html", page.clone()),
            _ => Page::status(404),
        })?;
        let report = auditor.audit(&Site::new(site.url("/").parse()?, Source::Typed)).await.report;
        let result = report.criterion("R4.3").ok_or("there is no R4.3")?;
        let by = match report.judgement {
            Some(_) => "model",
            None if result.result.as_str() == "met" => "pattern",
            None => return Err(result.reason.clone().into()),
        };
        *tally.entry((by, case["states_version"] == true, result.result)).or_insert(0) += 1;
    }
    for ((by, states_version, result), count) in tally {
        println!("{by:8} states a version: {states_version:5}  {result:10} {count}");
    }
    Ok(())
}
