//! `tollscope explain`: what a rule, a sub-code or another term means.

use anyhow::{Result, anyhow};
use serde::Serialize;
use tollscope::{Outcome, Rubric};
use tollscope_discovery::glossary;
use tollscope_findings::{FindingId, Severity, pins};
use tollscope_health::{Confidence, ProbeClass, Rule, SubCode};
use tollscope_readiness::{self as readiness, Criterion, Verdict, placement};

use crate::exit::Exit;
use crate::output::Output;
use crate::render::sheet::{Sheet, fit};
use crate::render::style::{STRONG, paint};
use crate::render::{findings_page, rubric};

#[derive(clap::Args)]
pub struct Args {
    /// A finding (amount-not-atomic), rule (R14a), criterion (R4.2), sub-code (dns-nxdomain), outcome, probe class,
    /// version (v6) or term of discovery (near-miss). With none, lists them all
    id: Option<String>,

    /// Print a whole page of the manual as Markdown
    #[arg(
        long,
        value_name = "PAGE",
        num_args = 0..=1,
        default_missing_value = "rubric",
        conflicts_with_all = ["id", "json"]
    )]
    markdown: Option<Page>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Page {
    Rubric,
    Findings,
}

#[derive(Serialize)]
struct Term {
    id: String,
    kind: &'static str,
    summary: String,
    meaning: String,
    detail: Option<String>,
    outcome: Option<Outcome>,
    confidence: Option<Confidence>,
    severity: Option<Severity>,
    remedy: Option<&'static str>,
}

impl Term {
    fn new(kind: &'static str, id: impl ToString, meaning: &str) -> Self {
        let (id, summary, meaning) = (id.to_string(), meaning.to_owned(), meaning.to_owned());
        let (detail, outcome, confidence, severity, remedy) = Default::default();
        Self { id, kind, summary, meaning, detail, outcome, confidence, severity, remedy }
    }

    fn of_finding(id: FindingId) -> Self {
        let definition = id.definition();
        Self {
            summary: format!("{}: {}", definition.severity, definition.title),
            detail: Some(definition.needs.meaning().to_owned()),
            severity: Some(definition.severity),
            remedy: Some(definition.remedy),
            ..Self::new("finding", id, definition.explanation)
        }
    }

    fn of_criterion(criterion: &'static Criterion) -> Self {
        Self {
            summary: criterion.question.clone(),
            detail: Some(criterion.evidence.clone()),
            remedy: Some(&criterion.remedy),
            ..Self::new("criterion", &criterion.id, &criterion.passes_when)
        }
    }

    fn of_rule(rule: &Rule) -> Self {
        let standing = rubric::standing(rule).map(|words| format!(" {words}")).unwrap_or_default();
        Self {
            summary: format!("{}: {}", rule.outcome.label(), rule.title),
            detail: Some(format!("{}{standing}", rule.detail)),
            outcome: Some(rule.outcome),
            confidence: Some(rule.confidence),
            ..Self::new("rule", rule.id, rule.why)
        }
    }
}

fn terms() -> Vec<Term> {
    let mut all: Vec<Term> = Rule::all().iter().map(Term::of_rule).collect();
    all.extend(FindingId::all().map(Term::of_finding));
    all.extend(pins::Reason::ALL.iter().map(|r| Term::new("pin refusal", r, r.meaning())));
    all.extend(Outcome::ALL.iter().map(|o| Term::new("outcome", o, o.meaning())));
    all.extend(Confidence::ALL.iter().map(|c| Term::new("confidence", c, c.meaning())));
    all.extend(ProbeClass::ALL.iter().map(|c| Term::new("probe class", c, c.meaning())));
    all.extend(
        Rubric::all()
            .map(|v| Term::new("rubric version", format!("v{v}"), &v.differences().join(" "))),
    );
    all.extend(SubCode::all().map(|code| Term::new("sub-code", code, code.meaning())));
    all.extend(readiness::Rubric::test_0().criteria().iter().map(Term::of_criterion));
    all.extend(Verdict::ALL.iter().map(|v| Term::new("criterion's result", v, v.meaning())));
    all.extend(placement::Fault::ALL.iter().map(|f| Term::new("fault of H and L", f, f.meaning())));
    all.extend(glossary().iter().map(|term| Term::new(term.kind, &term.id, &term.meaning)));
    all
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let all = terms();
    let chosen = match &args.id {
        Some(id) => find(&all, id)?,
        None => all.iter().collect(),
    };
    if let Some(page) = args.markdown {
        out.block(&match page {
            Page::Rubric => rubric::markdown(),
            Page::Findings => findings_page::markdown(),
        })?;
    } else if out.is_json {
        chosen.iter().try_for_each(|term| out.json(term))?;
    } else if args.id.is_some() {
        chosen.iter().try_for_each(|term| out.block(&page(term, out.width)))?;
    } else {
        all.chunk_by(|a, b| a.kind == b.kind)
            .try_for_each(|kind| out.block(&index(kind, out.width)))?;
    }
    Ok(Exit::Passed)
}

/// The term with this id, or a family such as R14.
fn find<'t>(all: &'t [Term], id: &str) -> Result<Vec<&'t Term>> {
    let plain = |id: &str| id.trim().to_lowercase().replace('_', "-");
    let wanted = plain(id);
    if let Some(term) = all.iter().find(|term| plain(&term.id) == wanted) {
        return Ok(vec![term]);
    }
    let in_family = |term: &&Term| {
        term.kind == "rule" && plain(&term.id).trim_end_matches(char::is_alphabetic) == wanted
    };
    let family: Vec<&Term> = all.iter().filter(in_family).collect();
    if !family.is_empty() {
        return Ok(family);
    }
    let likeness = |term: &Term| strsim::jaro_winkler(&plain(&term.id), &wanted);
    let nearest = all.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint =
        nearest.filter(|term| likeness(term) > 0.85).map(|term| format!(" (perhaps {})", term.id));
    Err(anyhow!(
        "nothing is called {id:?}{}; `tollscope explain` lists every id",
        hint.unwrap_or_default()
    ))
}

fn page(term: &Term, width: usize) -> String {
    let heading = if term.detail.is_some() { &term.summary } else { term.kind };
    let mut sheet = Sheet::new(STRONG, &term.id, heading, width);
    sheet.wrapped("means", &term.meaning);
    if let Some(detail) = &term.detail {
        sheet.wrapped(if term.remedy.is_some() { "needs" } else { "when" }, detail);
    }
    if let Some(remedy) = term.remedy {
        sheet.wrapped("fix", remedy);
    }
    if let Some(confidence) = term.confidence {
        sheet.wrapped("how sure", &format!("{confidence}: {}", confidence.meaning()));
    }
    sheet.finish()
}

fn index(terms: &[Term], width: usize) -> String {
    let column = terms.iter().map(|term| term.id.len()).max().unwrap_or(0);
    let row = |term: &Term| fit(&format!("  {:column$}  {}", term.id, term.summary), width) + "\n";
    format!("{}\n{}", paint(STRONG, terms[0].kind), terms.iter().map(row).collect::<String>())
}
