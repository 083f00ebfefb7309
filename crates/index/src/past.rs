//! What an archive knows of an endpoint, in the form that findings take.

use tollscope_archive::{Archive, Result};
use tollscope_findings::Past;
use tollscope_health::Observation;

use crate::history::{History, Span, Subject, history};

/// The quotes that an archive holds for the request of an observation, oldest first.
///
/// Of several vantages, the one that saw a quote last is taken. Corrected readings are left out,
/// and so is a price or a payee over the time in which it kept changing.
pub fn past_quotes(archive: &Archive, observation: &Observation) -> Result<Vec<Past>> {
    let Some(url) = &observation.url else { return Ok(Vec::new()) };
    let is_it = |history: &History| {
        let methods = history.method.as_ref().zip(observation.method.as_ref());
        history.mcp_tool == observation.mcp_tool && methods.is_none_or(|(then, now)| then == now)
    };
    let quoted = |span: Span| {
        let (reading, Span { first, last, readings, corrections, .. }) = (span.steady_part(), span);
        let is_kept = reading.has_price() && corrections.is_empty();
        let past = Past { first: first.at, last: last.at, readings, quotes: reading.quotes };
        is_kept.then_some(past)
    };
    let histories = history(archive, &Subject::Url(url.clone()))?.into_iter().filter(is_it);
    let pasts =
        histories.map(|history| history.spans.into_iter().filter_map(quoted).collect::<Vec<_>>());
    Ok(pasts.max_by_key(|past| past.last().map(|latest| latest.last)).unwrap_or_default())
}
