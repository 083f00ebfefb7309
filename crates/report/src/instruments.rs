//! What the guard, the scorer and the battery found.

use tollscope_census::guard::{Defect, Trial};
use tollscope_census::score::{KnownAnswer, RULES, Rule, Score, Scores};
use tollscope_discovery::Host;
use tollscope_runs::census::battery::Battery;

use crate::style::{BAD, GOOD, PLAIN, QUIET, STRONG};
use crate::{Sheet, counted};

fn outcome(has_passed: bool, subject: &str, width: usize) -> Sheet {
    let (style, verdict) = if has_passed { (GOOD, "Passed") } else { (BAD, "Failed") };
    Sheet::new(style, verdict, subject, width)
}

pub fn defects(defects: &[Defect], file: &str, width: usize) -> String {
    let mut sheet = outcome(defects.is_empty(), file, width);
    for defect in defects {
        sheet.next_item();
        sheet.wrapped("defect", &defect.to_string());
    }
    sheet.finish()
}

pub fn trials(trials: &[Trial], has_passed: bool, width: usize) -> String {
    let mut sheet = outcome(has_passed, "the guard's self-test", width);
    for trial in trials {
        let names: Vec<&str> = trial.caught.iter().map(|id| id.as_str()).collect();
        let label = match trial.expected {
            _ if !trial.passed => "WRONG",
            Some(_) => "caught",
            None => "passed",
        };
        sheet.whole(label, format!("{:42}{}", trial.input, names.join(", ")).trim_end());
    }
    sheet.wrapped("note", "The names of the defects are reconstructed.");
    sheet.finish()
}

fn columns<T: std::fmt::Display>(cells: impl IntoIterator<Item = T>) -> String {
    cells.into_iter().map(|cell| format!("{cell:5}")).collect()
}

const KEY: &str = "P publisher, A absent, U unreadable";

pub fn known_answers(answers: &[KnownAnswer], width: usize) -> String {
    let mut sheet = outcome(true, "the scorer's self-test", width);
    sheet.cut("hosts", QUIET, &format!("{} {KEY}", columns(RULES.map(|rule| rule.id))));
    for answer in answers {
        sheet.whole("hosts", &format!("{} {}", columns(answer.scored.chars()), answer.host));
    }
    let note = "The reads are Circadian's, and the table is reconstructed. No host is contacted.";
    sheet.wrapped("note", note);
    sheet.finish()
}

pub fn scores(scores: &Scores, width: usize) -> String {
    let draw = &scores.census;
    let subject = format!("{} drawn at {:.0}", counted(draw.hosts, "host"), draw.observed_at);
    let mut sheet = Sheet::new(STRONG, "Rival rules", &subject, width);
    sheet.cut("totals", QUIET, "rule  publisher  absent  unreadable  false blinds");
    for score in &scores.rules {
        let id = format!("{}{}", score.rule.id, if score.rule.reconstructed { "*" } else { "" });
        let Score { publisher, absent, unreadable, .. } = score;
        let blinds = score.false_blinds.len();
        let line = format!("{id:5} {publisher:9}  {absent:6}  {unreadable:10}  {blinds:12}");
        sheet.whole("totals", &line);
    }
    for Rule { id, source, text, .. } in scores.rules.iter().map(|score| &score.rule) {
        sheet.wrapped("rules", &format!("{id} ({source}) blinds when {text}."));
    }
    let gap = &scores.graded_without_control;
    let hosts = counted(gap.len(), "host");
    sheet.wrapped("R3, R3s", &format!("Graded as shipped though the control failed: {hosts}."));
    sheet.list("R3, R3s", gap.iter().map(Host::to_string));
    if !scores.disagreements.is_empty() {
        sheet.cut("differ", QUIET, &format!("{} {KEY}", columns(RULES.map(|rule| rule.id))));
    }
    let rows = scores.disagreements.iter().map(|(host, by_rule)| {
        format!("{} {host}", columns(RULES.map(|rule| by_rule[rule.id].initial())))
    });
    sheet.list("differ", rows);
    sheet.wrapped("note", "* Reconstructed in whole or part, as is the order of the three readings. No rule's owner has checked these.");
    sheet.finish()
}

/// The control battery's result. Without `shows_all`, only what went wrong is listed.
pub fn battery(battery: &Battery, shows_all: bool, width: usize) -> String {
    let (cases, mutants) = (&battery.cases, &battery.mutants);
    let mut sheet = outcome(battery.passed, "the control battery", width);
    let right = cases.iter().filter(|case| case.passed).count();
    let able = cases.iter().filter(|case| !case.kills.is_empty()).count();
    let text = format!("{right} of {} get their known answer, and {able} can fail", cases.len());
    sheet.wrapped("cases", &text);
    for case in cases.iter().filter(|case| shows_all || !case.passed || case.kills.is_empty()) {
        let (verdict, shape) =
            (case.verdict.map_or("", |v| v.as_str()), case.doc_shape.map_or("", |s| s.as_str()));
        let style = if case.passed { PLAIN } else { BAD };
        sheet.cut("cases", style, &format!("{:2}  {} ({})", case.id, case.title, case.modelled_on));
        let kills = case.kills.join(" ");
        sheet.cut("cases", QUIET, &format!("    {verdict}, document {shape}; kills {kills}"));
    }
    let killed = mutants.iter().filter(|mutant| !mutant.killed_by.is_empty()).count();
    sheet.wrapped("mutants", &format!("{killed} of {} are killed", mutants.len()));
    for mutant in mutants.iter().filter(|mutant| shows_all || mutant.killed_by.is_empty()) {
        let killers = counted(mutant.killed_by.len(), "case");
        let line = format!("{:3} {}: killed by {killers}", mutant.id, mutant.title);
        sheet.cut("mutants", PLAIN, &line);
    }
    sheet.wrapped("note", battery.note);
    sheet.finish()
}
