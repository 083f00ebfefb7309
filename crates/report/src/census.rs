//! A draw, a comparison of two, and the ancestor walk.

use tollscope_census::compare::Comparison;
use tollscope_census::walk::Walk;
use tollscope_census::{Census, Class, Leg, Row};
use tollscope_discovery::{Host, Lookup};

use crate::style::{GOOD, PLAIN, QUIET, STRONG, UNSURE};
use crate::{Sheet, counted};

pub fn sheet(census: &Census, width: usize) -> Sheet {
    let (hosts, domains, published) = (census.frame.hosts, census.domains(), &census.published);
    let subject = format!("{} in {}", counted(hosts, "host"), counted(domains, "domain"));
    let mut sheet = Sheet::new(GOOD, "Census", &subject, width);
    let column = (2 * hosts.to_string().len() + 1).max("domains".len());
    sheet.cut("", QUIET, &format!("{:>column$}  {:>column$}", "hosts", "domains"));
    for &leg in Leg::ALL {
        let mut basis = None;
        for &class in Class::ALL.iter().filter(|class| class.leg() == leg) {
            if let Some((hosts, domains)) = published.hosts(class).zip(published.domains(class)) {
                let line = format!("{hosts:>column$}  {domains:>column$}  {}", class.meaning());
                sheet.whole(leg.as_str(), &line);
                basis = Some(hosts.basis());
            }
        }
        let ungraded = basis.map_or("not run".into(), |who| format!("not graded: {who}"));
        sheet.cut(leg.as_str(), QUIET, &ungraded);
    }
    let is_private =
        |row: &Row| row.doc.iter().any(|d| d.cause.as_deref() == Some("private-address"));
    let mut note = |test: fn(&Row) -> bool, what: &str| {
        if let hosts @ 1.. = census.count(test) {
            sheet.wrapped("note", &format!("{}: {what}.", counted(hosts, "host")));
        }
    };
    note(Row::is_false_blind, "blinded, with a JSON document that is recorded and not graded");
    note(Row::is_uncontrolled, "counted as serving, with a control that failed");
    note(is_private, "at a private address, which --allow-private would let us ask");
    let known = &census.controls.known_positive.name;
    sheet.whole("control", &format!("the known-positive {known} was seen"));
    sheet.whole("frame", &census.frame.digest);
    sheet.wrapped("method", "Some verdicts and names are reconstructed. The artifact lists which.");
    sheet
}

pub fn comparison(comparison: &Comparison, width: usize) -> String {
    let (style, verdict) =
        if comparison.same_frame { (GOOD, "Same frame") } else { (UNSURE, "Different frames") };
    let days = format!("{:.0} → {:.0}", comparison.from.observed_at, comparison.to.observed_at);
    let mut sheet = Sheet::new(style, verdict, &days, width);
    sheet.wrapped("frames", &comparison.sentence);
    for delta in &comparison.deltas {
        sheet.whole(delta.class.leg().as_str(), &format!("{:14} {}", delta.class, delta.sentence));
    }
    sheet.list("entered", comparison.entered.iter().map(Host::to_string));
    sheet.list("left", comparison.left.iter().map(Host::to_string));
    sheet.finish()
}

pub fn walk(walk: &Walk, width: usize) -> String {
    let (hosts, reaching) = (walk.frame.hosts, walk.hosts_reaching_public_suffix);
    let subject =
        format!("{} in {}", counted(hosts, "host"), counted(walk.registrable_domains, "domain"));
    let mut sheet = Sheet::new(STRONG, "Ancestor walk", &subject, width);
    let share = 100.0 * reaching as f64 / hosts as f64;
    sheet.whole("exact", &format!("names walked: {}", walk.names_walked));
    sheet.whole("exact", &format!("hosts that reach a public suffix: {reaching} ({share:.1}%)"));
    sheet.whole("exact", &format!("suffixes reached: {}", walk.public_suffixes_reached));
    let bound = &walk.suffixes_carrying_record;
    sheet.wrapped("observed", &format!("suffixes with a record: {bound} ({})", bound.basis()));
    let column = reaching.to_string().len();
    let suffixes = walk.suffixes.iter().map(|suffix| {
        let verdict = suffix.lookup.as_ref().map(|lookup| format!(" ({})", lookup.verdict()));
        format!("{:column$}  {}{}", suffix.hosts, suffix.suffix, verdict.unwrap_or_default())
    });
    sheet.list("suffixes", suffixes);
    let lookups = walk.suffixes.iter().filter_map(|suffix| suffix.lookup.as_ref());
    let carriers: Vec<&Lookup> = lookups.filter(|lookup| lookup.has_x402_record()).collect();
    let record = |one: &&Lookup| format!("{} ({})", one.owner.record_name(), one.verdict());
    sheet.list("records", carriers.iter().map(record));
    sheet.whole("frame", &walk.frame.digest);
    sheet.whole("list", &walk.suffix_list.digest);
    walk.suffix_list.version.iter().for_each(|version| sheet.cut("list", PLAIN, version));
    for what in &walk.reconstructed {
        sheet.wrapped("note", &format!("Reconstructed: {what}."));
    }
    sheet.finish()
}
