//! One endpoint from several vantages, side by side. Their readings are compared, never merged.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tollscope_evidence::{EndpointId, Url, named_enum};
use tollscope_payment::Quote;

use crate::history::timeline::{price_terms, prices};
use crate::history::{History, Reading, Span, TickRef};

/// What each vantage says of an endpoint, and where they differ.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The endpoint.
    pub endpoint_id: EndpointId,
    /// Its URL.
    pub url: Url,
    /// The method that its list states.
    pub method: Option<String>,
    /// The MCP tool.
    pub mcp_tool: Option<String>,
    /// Each vantage's latest readings, or `None` if it has had none.
    pub latest: BTreeMap<String, Option<Span>>,
    /// Oldest first.
    pub disagreements: Vec<Disagreement>,
}

named_enum! {
    /// What vantages differ on. The first that applies is given.
    #[non_exhaustive]
    pub enum Difference {
        /// The outcome.
        Outcome = "outcome",
        /// The amounts, or the ways to pay.
        Price = "price",
        /// Who is paid.
        Payee = "payee",
    }
}

/// A stretch of time over which vantages held different readings.
///
/// A vantage holds a reading from the first tick that showed it to the last. One that could not
/// tell (R0, R20 or a withheld row) has no reading, and so disagrees with nobody.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Disagreement {
    /// The first tick of the stretch.
    pub first: TickRef,
    /// The last.
    pub last: TickRef,
    /// What they differ on.
    pub kind: Difference,
    /// The reading of each vantage that held one.
    pub readings: BTreeMap<String, Reading>,
}

/// Compares the histories of each endpoint, in the order in which the endpoints first come.
pub fn compare(histories: &[History]) -> Vec<Comparison> {
    let (mut groups, mut places) = (Vec::<Vec<&History>>::new(), BTreeMap::new());
    for history in histories {
        let place = *places.entry(history.endpoint_id).or_insert(groups.len());
        groups.resize_with(places.len(), Vec::new);
        groups[place].push(history);
    }
    let comparison = |group: Vec<&History>| Comparison {
        endpoint_id: group[0].endpoint_id,
        url: group[0].url.clone(),
        method: group[0].method.clone(),
        mcp_tool: group[0].mcp_tool.clone(),
        latest: group.iter().map(|one| (one.vantage.clone(), one.spans.last().cloned())).collect(),
        disagreements: disagreements(&group),
    };
    groups.into_iter().map(comparison).collect()
}

fn disagreements(group: &[&History]) -> Vec<Disagreement> {
    let mut spans: Vec<(&str, &Span)> =
        group.iter().flat_map(|one| one.spans.iter().map(|span| (&*one.vantage, span))).collect();
    spans.sort_by_key(|(_, span)| span.first.at);
    let (mut held, mut found) = (BTreeMap::<&str, &Span>::new(), Vec::new());
    // A disagreement can begin only where a reading does.
    for beginning in spans.chunk_by(|a, b| a.1.first.at == b.1.first.at) {
        let first = &beginning[0].1.first;
        held.retain(|_, span| span.last.at >= first.at);
        held.extend(beginning.iter().copied());
        let pairs =
            beginning.iter().flat_map(|(_, new)| held.values().map(move |old| (*new, *old)));
        let differing: Vec<_> = pairs
            .filter_map(|(a, b)| {
                let last = if a.last.at < b.last.at { &a.last } else { &b.last };
                Some((difference(&a.reading, &b.reading)?, last))
            })
            .collect();
        let kind = Difference::ALL.iter().find(|kind| differing.iter().any(|(is, _)| is == *kind));
        let last = differing.iter().map(|(_, last)| *last).max_by_key(|last| last.at);
        if let Some((&kind, last)) = kind.zip(last) {
            let readings = held.iter().map(|(&name, span)| (name.to_owned(), span.reading.clone()));
            found.push(Disagreement {
                first: first.clone(),
                last: last.clone(),
                kind,
                readings: readings.collect(),
            });
        }
    }
    found
}

/// What two vantages' readings differ on. Those under different rubrics are not compared.
pub fn difference(a: &Reading, b: &Reading) -> Option<Difference> {
    let offers = |reading: &Reading| -> BTreeSet<_> {
        let with_payee = |quote: &Quote| (price_terms(quote), quote.terms()[4].take());
        reading.quotes.iter().map(with_payee).collect()
    };
    match () {
        () if a == b || (a.rubric_version, a.revision) != (b.rubric_version, b.revision) => None,
        () if a.outcome != b.outcome => Some(Difference::Outcome),
        () if prices(a) != prices(b) => Some(Difference::Price),
        () => (offers(a) != offers(b)).then_some(Difference::Payee),
    }
}
