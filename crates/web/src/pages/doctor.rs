//! The form that runs the doctor on a URL or on a pasted response. Nothing of it is stored.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use maud::{Markup, html};
use tollscope_evidence::{Target, host_of, saved};
use tollscope_findings::{Case, diagnose};
use tollscope_health::{ProbeClass, Rubric, judge_saved};
use tollscope_net::Options;
use tollscope_report::doctor::page as report;
use tollscope_runs::doctor::Doctor;
use tollscope_session::{OptOut, Policy, References, Source, registrable_domain};

use super::endpoint::quotes;
use super::observation::LISTED_FINDINGS;
use crate::{Answer, Refusal, Reply, Visit, layout, parts};

pub const PATH: &str = "/doctor";

const WINDOW: Duration = Duration::from_secs(60);
const RUNS_IN_A_WINDOW: usize = 6;
const RUNS_FOR_A_DOMAIN: usize = 2;
const MAX_ROUTES: usize = 3;
const MAX_PASTED_RESPONSES: usize = 5;
/// A page stays in memory until its visitor has read it, so a long paste is not sent back.
const MAX_KEPT_BYTES: usize = 64 * 1024;

/// Settings and rate limit for `--live-probing`.
pub struct LiveProbing {
    options: Options,
    policy: Policy,
    references: References,
    opt_out: Box<dyn Fn() -> OptOut + Send + Sync>,
    /// When each recent run began, and on which domain. Behind a proxy all visitors have one
    /// address, so the limits are on what we send, and not on who asks.
    runs: Mutex<Vec<(Instant, String)>>,
}

impl LiveProbing {
    /// Unsafe methods are never sent for a visitor, whatever `policy` says. `opt_out` is asked for
    /// the current list before each run.
    pub fn new(
        options: Options,
        mut policy: Policy,
        references: References,
        opt_out: impl Fn() -> OptOut + Send + Sync + 'static,
    ) -> Self {
        policy.allow_unsafe_methods = false;
        Self { options, policy, references, opt_out: Box::new(opt_out), runs: Mutex::default() }
    }

    fn admit(&self, target: &Target) -> Result<(), Refusal> {
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let domain = registrable_domain(host_of(&target.url));
        runs.retain(|(began, _)| began.elapsed() < WINDOW);
        let on_domain = runs.iter().filter(|(_, of)| of == domain).count();
        if runs.len() >= RUNS_IN_A_WINDOW || on_domain >= RUNS_FOR_A_DOMAIN {
            let message = format!(
                "We examine at most {RUNS_IN_A_WINDOW} URLs a minute, and {RUNS_FOR_A_DOMAIN} of \
             one domain. Try again in a minute."
            );
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        runs.push((Instant::now(), domain.to_owned()));
        Ok(())
    }

    fn examine(&self, visit: &Visit, url: &str) -> Result<Markup, Refusal> {
        let target = Target::parse(url)
            .map_err(|error| Refusal::bad(format!("That is not a URL to examine: {error}.")))?;
        self.admit(&target)?;
        let mut doctor = Doctor::new(self.options.clone(), self.policy, self.references.clone());
        (doctor.max_routes, doctor.runs_readiness) = (MAX_ROUTES, false);
        (doctor.opt_out, doctor.tokens) = ((self.opt_out)(), visit.view.tokens.clone());
        let examining = tokio::time::timeout(WINDOW, doctor.examine(&target, Source::Untrusted));
        let too_slow = |_| {
            Refusal::new(StatusCode::GATEWAY_TIMEOUT, "The examination took more than a minute.")
        };
        Ok(report::body(&tokio::runtime::Handle::current().block_on(examining).map_err(too_slow)?))
    }
}

pub fn page(visit: &Visit) -> Answer {
    with_forms(visit, html! {})
}

pub fn asks_for_a_probe(visit: &Visit) -> bool {
    visit.site.settings.live.is_some()
        && visit.text("response").is_none()
        && visit.text("url").is_some()
}

/// A refusal is shown above the form, which keeps what was typed.
pub fn submit(visit: &Visit) -> Answer {
    let result = match (visit.text("response"), visit.text("url"), &visit.site.settings.live) {
        (Some(pasted), ..) => diagnosed(visit, pasted),
        (None, Some(url), Some(live)) => live.examine(visit, url),
        (None, Some(_), None) => Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "This site does not probe on request. Paste a response in its place.",
        )),
        (None, None, _) => Err(Refusal::bad("The form was empty.")),
    };
    match result {
        Ok(result) => with_forms(visit, result),
        Err(Refusal { status, message, .. }) => {
            let page = with_forms(visit, html! { p.notice role="alert" { (message) } })?;
            Ok(Reply { status, ..page })
        }
    }
}

fn diagnosed(visit: &Visit, pasted: &str) -> Result<Markup, Refusal> {
    let (responses, has_more) = saved::read_first(pasted.as_bytes(), MAX_PASTED_RESPONSES)
        .map_err(|error| Refusal::bad(format!("That cannot be read: {error}.")))?;
    Ok(html! {
        @for saved in &responses {
            @let observation = judge_saved(saved, ProbeClass::Executed, Rubric::LATEST);
            @let (grade, diagnosis) = (&observation.grade, diagnose(&Case::new(&observation, &saved.reply), &visit.view.tokens));
            div.card {
                p.verdict { (parts::outcome(grade.outcome)) }
                dl { dt { "Rule" } dd { (parts::rule(grade.rule)) } (quotes(visit, grade.outcome, &grade.offers(), grade.is_capped())) }
            }
            h2 { (parts::counted(diagnosis.findings.len(), "finding")) }
            @for finding in diagnosis.findings.iter().take(LISTED_FINDINGS) { (report::section(finding, None)) }
            @if diagnosis.findings.len() > LISTED_FINDINGS { p.notice { "These are the first " (LISTED_FINDINGS) ". " code { "tollscope grade FILE" } " lists them all." } }
            p { small { (parts::counted(diagnosis.not_checked.len(), "check")) " could not be made on one response. " (tollscope_findings::BLIND_SPOTS) } }
        }
        @if has_more { p.notice { "Only the first " (MAX_PASTED_RESPONSES) " responses were examined." } }
    })
}

fn with_forms(visit: &Visit, result: Markup) -> Answer {
    let typed = |name| visit.text(name).filter(|text| text.len() <= MAX_KEPT_BYTES);
    let body = html! { div.prose {
        h1 { "Why is nobody paying?" }
        p.lead { "The doctor names the fault in a paid endpoint, and its fix. It never pays, and keeps nothing that you give it." }
        (result)
        @if visit.site.settings.live.is_some() {
            h2 { "Examine a URL" }
            form method="post" action=(PATH) { div.search {
                input type="url" name="url" required value=[typed("url")] aria-label="The paid route's URL" placeholder="https://api.example.com/weather";
                button { "Examine" }
            } }
        }
        h2 { "Examine a response" }
        form method="post" action=(PATH) {
            label {
                span { "Paste the output of " code { "curl -si -H 'Accept: application/json' URL" } }
                textarea name="response" rows="10" required spellcheck="false" { (typed("response").unwrap_or_default().replace('\r', "").replace('\t', " ")) }
            }
            p { button { "Examine the response" } }
        }
        p { small { "On your own machine, " code { "tollscope doctor URL" } " checks more, and can reach a private server." } }
    } };
    layout::page(visit, "Doctor", body)
}
