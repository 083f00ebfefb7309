//! Holds what the collector said against what the plan made true.

use std::collections::{BTreeMap, BTreeSet};

use crate::collector::{OUR_FAULTS, Record, Statement};
use crate::network::{Fault, State};
use crate::plan::{Host, LAST_TICK, Planted, Quirk, TICKS};

/// The least share of healthy rows that must be Quoted in a calm tick, and over the whole run.
/// A failing resolver can rightly cost two ticks of the six, and a busy machine more.
const QUOTED_WHEN_CALM: f64 = 0.9;
const QUOTED_IN_ALL: f64 = 0.4;
const QUOTED_WITH_EACH_QUIRK: f64 = 0.75;

pub fn problems(state: &State, record: &Record) -> Vec<String> {
    let mut problems = false_statements(state, record);
    problems.extend(too_few_quotes(state, record));
    for host in &state.plan.hosts {
        problems.extend(host.planted.and_then(|planted| missed(record, host, planted)));
        problems.extend(slow_recovery(record, host));
    }
    problems.extend(never_fired(state));
    if record.verify.code != 0 {
        problems.push(format!("verify failed: {}{}", record.verify.stdout, record.verify.stderr));
    }
    problems
}

pub fn summary(state: &State, record: &Record) -> String {
    let in_tick = |tick| quoted_share(healthy_rows(state, record).filter(|row| row.tick == tick));
    format!(
        "{} rows, {} changes, {} alerts; healthy rows Quoted in each tick {:.2?}",
        record.rows.len(),
        record.changes.len(),
        record.alerts.len(),
        (0..TICKS).map(in_tick).collect::<Vec<_>>()
    )
}

fn is_reading(row: &Statement) -> bool {
    row.json["published"] == true && row.json["outcome"] != "not_probed"
}

fn is_quoted(row: &Statement) -> bool {
    is_reading(row) && row.json["outcome"] == "quoted"
}

fn host_of<'s>(state: &'s State, statement: &Statement) -> &'s Host {
    state.host(&statement.host).expect("a listed host")
}

fn true_outcome(host: &Host, tick: usize) -> &'static str {
    match (host.outage_in(tick), host.quirks[tick]) {
        (Some(planted), _) => planted.outcome,
        (None, Some(Quirk::Deploy | Quirk::Costly)) => "answered_no_quote",
        (None, _) => "quoted",
    }
}

fn blames_us(row: &Statement) -> bool {
    let codes = row.json["sub_codes"].as_array().unwrap();
    row.json["rule"] == "R0" || codes.iter().any(|code| OUR_FAULTS.iter().any(|ours| code == ours))
}

fn grade(row: &Statement) -> String {
    let withheld = if row.json["published"] == true { "" } else { " withheld" };
    format!("{} {}{withheld}", row.json["rule"], row.json["sub_codes"]).replace('"', "")
}

fn describe(host: &Host, tick: usize) -> String {
    match (host.outage_in(tick), host.quirks[tick]) {
        (Some(planted), _) => format!("a host with {:?}", planted.outage),
        (None, Some(quirk)) => format!("a healthy host with {quirk:?}"),
        (None, None) => "a healthy host".to_owned(),
    }
}

/// No published row, change or alert may say anything but the truth, of any host.
fn false_statements(state: &State, record: &Record) -> Vec<String> {
    let mut found = BTreeMap::<String, Vec<&str>>::new();
    let rows = record.rows.iter().filter(|row| is_reading(row));
    let statements = (rows.map(|row| ("row", "outcome", row)))
        .chain(record.changes.iter().map(|change| ("change", "to", change)))
        .chain(record.alerts.iter().map(|alert| ("alert", "to", alert)));
    for (kind, outcome, statement) in statements {
        let (host, tick, json) = (host_of(state, statement), statement.tick, &statement.json);
        let has_wrong_rule = kind == "row"
            && host.outage_in(tick).is_some_and(|planted| json["rule"] != planted.rule);
        if json[outcome] != true_outcome(host, tick) || has_wrong_rule {
            let said = if kind == "row" { grade(statement) } else { json[outcome].to_string() };
            let problem =
                format!("false {kind} in tick {tick}: {said} of {}", describe(host, tick));
            found.entry(problem).or_default().push(&statement.url);
        }
    }
    let line = |(problem, urls): (String, Vec<&str>)| {
        format!("{problem} ({}, as {})", urls.len(), urls[0])
    };
    found.into_iter().map(line).collect()
}

fn healthy_rows<'r>(state: &'r State, record: &'r Record) -> impl Iterator<Item = &'r Statement> {
    record.rows.iter().filter(|row| true_outcome(host_of(state, row), row.tick) == "quoted")
}

/// In a tick that was run again, a route counts once, and by its best row.
fn quoted_share<'r>(rows: impl Iterator<Item = &'r Statement>) -> f64 {
    let mut routes = BTreeMap::<_, bool>::new();
    for row in rows {
        *routes.entry((&row.url, row.tick)).or_default() |= is_quoted(row);
    }
    routes.values().filter(|is_quoted| **is_quoted).count() as f64 / routes.len().max(1) as f64
}

/// Saying nothing is never false, so it must not be enough.
fn too_few_quotes(state: &State, record: &Record) -> Vec<String> {
    let mut problems = Vec::new();
    let mut require = |least: f64, what: &str, is_among: &dyn Fn(&Statement) -> bool| {
        let rows = || healthy_rows(state, record).filter(|row| is_among(row));
        let share = quoted_share(rows());
        if share < least {
            let others: BTreeSet<_> = rows().filter(|row| !is_quoted(row)).map(grade).collect();
            problems.push(format!("only {share:.2} of healthy rows are Quoted {what}: {others:?}"));
        }
    };
    require(QUOTED_IN_ALL, "in all", &|_| true);
    for tick in [0, LAST_TICK] {
        require(QUOTED_WHEN_CALM, &format!("in tick {tick}"), &|row| row.tick == tick);
    }
    let quirks: BTreeSet<_> = state.plan.hosts.iter().filter_map(|h| h.quirks[LAST_TICK]).collect();
    for quirk in quirks {
        require(QUOTED_WITH_EACH_QUIRK, &format!("in calm ticks with {quirk:?}"), &|row| {
            state.plan.ticks[row.tick].is_calm()
                && host_of(state, row).quirks[row.tick] == Some(quirk)
        });
    }
    problems
}

fn rows_of<'r>(record: &'r Record, host: &Host, tick: usize) -> Vec<&'r Statement> {
    record.rows.iter().filter(|row| row.host == host.name && row.tick == tick).collect()
}

/// A route of the host must be published with the outage's rule within two ticks, and before the
/// run ends. A tick is not counted if one of the host's rows in it blames our own side.
fn missed(record: &Record, host: &Host, planted: Planted) -> Option<String> {
    let is_counted = |tick: &usize| !rows_of(record, host, *tick).iter().any(|row| blames_us(row));
    let due = (planted.from_tick..TICKS).filter(is_counted).nth(1).unwrap_or(LAST_TICK);
    let rows: Vec<_> = (planted.from_tick..=due).flat_map(|t| rows_of(record, host, t)).collect();
    let is_new = host.listed_from == planted.from_tick;
    let what = format!(
        "{:?} from tick {} on {}, {}",
        planted.outage,
        planted.from_tick,
        host.name,
        if is_new { "a new host" } else { "which had quoted" }
    );
    let is_right = |row: &&&Statement| is_reading(row) && row.json["rule"] == planted.rule;
    let Some(first) = rows.iter().find(is_right) else {
        let grades: Vec<_> =
            rows.iter().map(|row| format!("{}: {}", row.tick, grade(row))).collect();
        return Some(format!("not published by tick {due}: {what}: {}", grades.join(", ")));
    };
    let had_quoted = record.rows.iter().any(|row| row.url == first.url && is_quoted(row));
    let tells = |statements: &[Statement]| {
        statements.iter().any(|told| told.url == first.url && told.json["to"] == planted.outcome)
    };
    let is_untold = had_quoted && !(tells(&record.changes) && tells(&record.alerts));
    is_untold.then(|| format!("published, with no change or no alert: {what}"))
}

/// The tick after a deploy must read its routes as Quoted again.
fn slow_recovery(record: &Record, host: &Host) -> Option<String> {
    let deploy = host.quirks.iter().position(|quirk| *quirk == Some(Quirk::Deploy))?;
    let rows = rows_of(record, host, deploy + 1);
    let row = rows.iter().find(|row| !is_quoted(row) && !blames_us(row))?;
    Some(format!("not Quoted after its 404 in tick {deploy}: {} is {}", row.url, grade(row)))
}

fn never_fired(state: &State) -> Vec<String> {
    let resolvers = [false, true].map(|has_cache| Fault::Resolver { has_cache });
    let mut planned = BTreeSet::from_iter(resolvers.into_iter().chain([Fault::Pause]));
    for host in &state.plan.hosts {
        planned.extend(host.quirks.into_iter().flatten().map(Fault::Quirk));
        planned.extend(host.planted.map(|planted| Fault::Outage(planted.outage)));
    }
    planned.retain(|fault| !state.has_fired(*fault));
    planned.iter().map(|fault| format!("never fired: {fault:?}")).collect()
}
