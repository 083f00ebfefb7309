//! `/api/v1/`. `openapi.json` describes it.

use serde::Serialize;
use serde_json::{Value, json};
use tollscope_evidence::{EndpointId, Url, host_of, normal_url, parse_url};
use tollscope_index::history::{FullRow, History};
use tollscope_index::vantages::compare;
use tollscope_index::view::{Endpoint, HostEvent, Spread, WITHHELD};
use tollscope_payment::Quote;
use tollscope_report::tick;

use super::filter::{self, Filter};
use super::pages::endpoint::NEWEST_CHANGES;
use super::pages::vantages::disagree;
use super::reply::{Answer, Refusal, Reply};
use super::visit::Visit;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 500;

#[derive(Serialize)]
struct Page<T> {
    items: Vec<T>,
    next: Option<String>,
}

#[derive(Serialize)]
struct Item {
    #[serde(flatten)]
    row: FullRow,
    prices: Vec<String>,
    stale: bool,
}

#[derive(Serialize)]
struct Detail {
    #[serde(flatten)]
    history: History,
    listed: bool,
    latest: Option<Item>,
}

#[derive(Serialize)]
struct Tick<'a> {
    #[serde(flatten)]
    summary: tick::Summary<'a>,
    hosts: &'a Spread,
    domains: &'a Spread,
}

fn limit(visit: &Visit) -> Result<usize, Refusal> {
    let limit = visit.parsed("limit")?.unwrap_or(DEFAULT_LIMIT);
    (1..=MAX_LIMIT)
        .contains(&limit)
        .then_some(limit)
        .ok_or_else(|| Refusal::bad(format!("limit: give 1 to {MAX_LIMIT}")))
}

/// Takes one more than a page, to learn whether there is another and where it starts.
fn paged<T>(
    found: impl IntoIterator<Item = T>,
    limit: usize,
    cursor: impl Fn(&T) -> String,
) -> Page<T> {
    let mut items: Vec<T> = found.into_iter().take(limit + 1).collect();
    Page { next: items.split_off(limit.min(items.len())).first().map(cursor), items }
}

fn item(visit: &Visit, mut row: FullRow) -> Item {
    for evidence in &mut row.observation.grade.evidence {
        evidence.text = super::wire::up_to_a_cookie(&evidence.text);
    }
    let began = visit.view.tick(row.entry).map(|tick| tick.started_at);
    Item {
        prices: row.observation.grade.quotes.iter().map(Quote::price).collect(),
        stale: began.is_some_and(|at| visit.view.is_stale(&row.vantage, at, visit.now)),
        row,
    }
}

fn latest(visit: &Visit, endpoint: &Endpoint) -> Result<Option<Item>, Refusal> {
    Ok(visit.view.latest_row(endpoint)?.map(|row| item(visit, row)))
}

fn latest_of(visit: &Visit, Page { items, next }: Page<&Endpoint>) -> Answer {
    let items = items.into_iter().filter_map(|endpoint| latest(visit, endpoint).transpose());
    Reply::json(&Page { items: items.collect::<Result<Vec<_>, _>>()?, next })
}

/// Ordered by id, which no tick changes, so a walk misses nothing that was there when it began.
pub fn endpoints(visit: &Visit) -> Answer {
    visit.allow_only(&[&filter::NAMES[..], &["url", "disagree", "cursor", "limit"]].concat())?;
    let (filter, limit) = (Filter::of(visit)?, limit(visit)?);
    let cursor = visit.text("cursor").unwrap_or("ep_0000000000000000.").split_once('.');
    let cursor = cursor.and_then(|(id, vantage)| Some((id.parse::<EndpointId>().ok()?, vantage)));
    let (id, vantage) =
        cursor.ok_or_else(|| Refusal::bad("cursor: give the next of an earlier page"))?;
    let url = visit.text("url").map(with_normal_form).transpose()?;
    let wants_disagreement = visit.parsed::<bool>("disagree")?;
    let is_disagreed_on = |one: &Endpoint| {
        !visit.view.is_retired(&one.vantage)
            && disagree(visit, &visit.view.with_id(one.id).collect::<Vec<_>>())
    };
    let is_wanted = |one: &&Endpoint| {
        one.latest.is_some()
            && filter.takes(one)
            && wants_disagreement.is_none_or(|wanted| {
                wanted == (visit.has_several_vantages() && is_disagreed_on(one))
            })
            && url.as_ref().is_none_or(|url| is_at(one, url))
    };
    latest_of(
        visit,
        paged(visit.view.from_id(id, vantage).filter(is_wanted), limit, |one| {
            format!("{}.{}", one.id, one.vantage)
        }),
    )
}

fn with_normal_form(text: &str) -> Result<(Url, String), Refusal> {
    let url = parse_url(text).map_err(|error| Refusal::bad(format!("url: {error}")))?;
    Ok((url.clone(), normal_url(&url)))
}

/// Whether it is listed or probed at a URL, in any spelling.
fn is_at(endpoint: &Endpoint, (url, normal): &(Url, String)) -> bool {
    let mut own = endpoint.listed_url.iter().chain([&endpoint.url]);
    *endpoint.host == *host_of(url)
        && own.any(|own| own.parse().is_ok_and(|own| normal_url(&own) == *normal))
}

pub fn lookup(visit: &Visit) -> Answer {
    visit.allow_only(&["url"])?;
    let url = visit.text("url").ok_or_else(|| Refusal::bad("url: give the endpoint's URL"))?;
    let url = with_normal_form(url)?;
    details(
        visit,
        visit
            .view
            .on_host(host_of(&url.0))
            .iter()
            .filter(|one| is_at(one, &url))
            .take(DEFAULT_LIMIT)
            .collect(),
    )
}

pub fn endpoint(visit: &Visit) -> Answer {
    visit.allow_only(&[])?;
    details(visit, visit.endpoint(0)?)
}

pub fn vantages(visit: &Visit) -> Answer {
    visit.allow_only(&[])?;
    let histories =
        visit.endpoint(0)?.into_iter().map(|one| visit.view.history(one, NEWEST_CHANGES));
    Reply::json(&compare(&histories.collect::<Result<Vec<_>, _>>()?)[0])
}

fn details(visit: &Visit, endpoints: Vec<&Endpoint>) -> Answer {
    let detail = |endpoint: &&Endpoint| {
        let (history, listed) =
            (visit.view.history(endpoint, NEWEST_CHANGES)?, visit.view.is_listed(endpoint));
        Ok(Detail { history, listed, latest: latest(visit, endpoint)? })
    };
    endpoints.first().ok_or_else(|| Refusal::missing("endpoint"))?;
    Reply::json(&Page {
        items: endpoints.iter().map(detail).collect::<Result<Vec<_>, Refusal>>()?,
        next: None,
    })
}

pub fn observation(visit: &Visit) -> Answer {
    visit.allow_only(&[])?;
    let (_, row) = visit.row()?;
    if !row.observation.published {
        let message = "That row is withheld, and is no grade of the operator.".to_owned();
        return Err(Refusal { code: WITHHELD, message, ..Refusal::missing("observation") });
    }
    Reply::json(&item(visit, row))
}

pub fn changes(visit: &Visit) -> Answer {
    visit.allow_only(&["host", "kind", "vantage", "cursor", "limit"])?;
    let (limit, from) = (limit(visit)?, visit.parsed("cursor")?.unwrap_or(u64::MAX));
    let host = visit.named_host();
    let events = visit.view.events(
        host.as_deref(),
        visit.parsed("kind")?,
        visit.text("vantage"),
        from,
        limit + 1,
    )?;
    let Page { items, next } = paged(events, limit, |event| event.id.to_string());
    let item = |event: &HostEvent| -> Option<Value> {
        let tick = visit.view.tick(event.entry)?;
        Some(json!({
            "id": event.id, "entry": event.entry, "tick_id": tick.tick_id, "vantage": tick.vantage, "at": tick.started_at,
            "host": event.host, "kind": event.kind, "outcome": event.outcome, "count": event.endpoints,
            "from": event.from, "to": event.to, "alike": event.are_alike,
            "host_corrected": visit.view.is_corrected(event.entry, event.host.as_deref()),
        }))
    };
    Reply::json(&Page { items: items.iter().filter_map(item).collect(), next })
}

pub fn change(visit: &Visit) -> Answer {
    visit.allow_only(&["cursor", "limit"])?;
    let (limit, skip) = (limit(visit)?, visit.parsed::<usize>("cursor")?.unwrap_or(0));
    let event = visit.view.event(visit.segment(0, "change")?)?;
    let listed = visit.view.differences(
        &event.ok_or_else(|| Refusal::missing("change"))?,
        skip,
        limit + 1,
    )?;
    Reply::json(&paged(listed, limit, |_| skip.saturating_add(limit).to_string()))
}

pub fn ticks(visit: &Visit) -> Answer {
    visit.allow_only(&["vantage", "cursor", "limit"])?;
    let (vantage, from) = (visit.text("vantage"), visit.parsed("cursor")?.unwrap_or(u64::MAX));
    let newest_first = visit.view.ticks().iter().rev();
    let ticks = newest_first
        .filter(|tick| tick.entry <= from && vantage.is_none_or(|name| name == tick.vantage));
    let Page { items, next } = paged(ticks, limit(visit)?, |tick| tick.entry.to_string());
    let items = items.into_iter().map(|tick| Tick {
        summary: tick::Summary::of(tick),
        hosts: &tick.hosts,
        domains: &tick.domains,
    });
    Reply::json(&Page { items: items.collect(), next })
}
