//! The table of routes, and the way from a socket to one of them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::header::{ALLOW, IF_NONE_MATCH, RETRY_AFTER};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::Response;
use axum::routing::any;
use serde_json::json;
use tokio::net::TcpListener;
use tollscope_readiness::Rubric;

use super::pages::{
    audits, census, changes, doctor, endpoint, host, method, observation, overview, search,
    vantages,
};
use super::reply::{Answer, JSON, Refusal, Reply, SVG, TEXT};
use super::visit::Visit;
use super::{Site, api, badge, feed, layout, metrics};

const MAX_QUERY_BYTES: usize = 16 * 1024;
const MAX_FORM_BYTES: usize = 1024 * 1024;
const MAX_FORM_TIME: Duration = Duration::from_secs(30);
const MAX_CATCH_UP: Duration = Duration::from_secs(10);

type Handler = fn(&Visit) -> Answer;

const SITE_STYLE: &str = include_str!("site.css");
const ROBOTS: &str =
    "User-agent: *\nDisallow: /observations/\nDisallow: /endpoints?\nDisallow: /api/\n";

const ROUTES: &[(&str, Handler)] = &[
    ("/", overview::page),
    ("/endpoints", search::page),
    ("/endpoints/{id}", endpoint::page),
    ("/endpoints/{id}/badge.svg", badge::of_endpoint),
    ("/hosts/{host}", host::page),
    ("/hosts/{host}/badge.svg", badge::of_host),
    ("/hosts/{host}/changes.atom", feed::of_host),
    ("/observations/{entry}/{id}", observation::page),
    ("/observations/{entry}/{id}/captures/{number}", observation::raw_capture),
    ("/seals/{entry}", observation::raw_seal),
    ("/changes", changes::page),
    ("/changes/{event}", changes::event_page),
    ("/changes.atom", feed::of_all),
    ("/vantages", vantages::page),
    ("/census", census::latest_page),
    ("/census/{entry}", census::page),
    ("/census/{entry}/census.json", census::artifact),
    ("/audits", audits::list_page),
    ("/audits/{entry}", audits::page),
    ("/audits/{entry}/fetches/{number}", audits::raw_fetch),
    ("/method", method::page),
    ("/method/health", method::health),
    ("/method/discovery", method::discovery),
    ("/method/readiness", method::readiness),
    ("/rubric/test-0.json", |_| Reply::ok(JSON, Rubric::test_0().to_json())),
    (doctor::PATH, doctor::page),
    ("/api/v1/openapi.json", |_| Reply::ok(JSON, include_str!("api/openapi.json"))),
    ("/api/v1/endpoints", api::endpoints),
    ("/api/v1/endpoints/{id}", api::endpoint),
    ("/api/v1/endpoints/{id}/vantages", api::vantages),
    ("/api/v1/lookup", api::lookup),
    ("/api/v1/observations/{entry}/{id}", api::observation),
    ("/api/v1/changes", api::changes),
    ("/api/v1/changes/{event}", api::change),
    ("/api/v1/ticks", api::ticks),
    ("/healthz", metrics::health),
    ("/metrics", metrics::of_server),
    ("/robots.txt", |_| Reply::ok(TEXT, ROBOTS)),
    ("/site.css", |_| {
        Reply::ok("text/css; charset=utf-8", [tollscope_report::html::STYLE, SITE_STYLE].concat())
    }),
    ("/favicon.svg", |_| Reply::ok(SVG, include_str!("favicon.svg"))),
];

pub async fn serve(site: Arc<Site>, listener: TcpListener) -> std::io::Result<()> {
    let route = |name: &'static str, handler: Handler| {
        any(move |State(site): State<Arc<Site>>, request: Request| {
            respond(site, name, handler, request)
        })
    };
    let router = ROUTES
        .iter()
        .fold(Router::new(), |router, &(path, handler)| router.route(path, route(path, handler)));
    let router =
        router.fallback(route("other", |_| Err(Refusal::missing("page")))).with_state(site);
    let listener =
        axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, router).await
}

async fn respond(
    site: Arc<Site>,
    route: &'static str,
    handler: Handler,
    request: Request,
) -> Response {
    let (began, (mut head, body)) = (Instant::now(), request.into_parts());
    let (view, now, path) = (site.view(), tollscope_net::now(), head.uri.path().to_owned());
    let mut visit =
        Visit { site: site.clone(), view, now, path, segments: Vec::new(), parameters: Vec::new() };
    let (is_api, takes_forms) = (visit.is_api(), route == doctor::PATH);
    let handler = match head.method {
        Method::GET | Method::HEAD => read_query(&mut head, &mut visit).await.map(|()| handler),
        Method::POST if takes_forms => {
            read_form(&head, body, &mut visit).await.map(|()| doctor::submit as Handler)
        }
        _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "This site is read-only.")),
    };
    if handler.is_ok() && route.contains("{entry}") {
        catch_up(&mut visit).await;
    }
    // Routes read files and the index, which must not hold up the sockets.
    let answer = move || {
        handler
            .and_then(|handler| handler(&visit))
            .unwrap_or_else(|refusal| refused(&visit, refusal))
    };
    let failed = |_| Reply {
        status: StatusCode::INTERNAL_SERVER_ERROR,
        media_type: TEXT,
        body: "It failed.\n".into(),
    };
    let reply = tokio::task::spawn_blocking(answer).await.unwrap_or_else(failed);

    let held = head
        .headers
        .get(IF_NONE_MATCH)
        .and_then(|tags| tags.to_str().ok())
        .filter(|_| head.method != Method::POST);
    let mut response = reply.into_response(held, is_api);
    let more = match response.status() {
        StatusCode::METHOD_NOT_ALLOWED => {
            Some((ALLOW, if takes_forms { "GET, HEAD, POST" } else { "GET, HEAD" }))
        }
        StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "60")),
        _ => None,
    };
    response
        .headers_mut()
        .extend(more.map(|(name, value)| (name, HeaderValue::from_static(value))));
    site.metrics.count(route, response.status(), began.elapsed());
    response
}

/// The index can be a tick ahead of the view, so a page can link to an entry that is not shown yet.
async fn catch_up(visit: &mut Visit) {
    let Ok(entry) = visit.segment::<u64>(0, "entry") else { return };
    let began = Instant::now();
    while entry >= visit.view.entries() && visit.view.is_behind() && began.elapsed() < MAX_CATCH_UP
    {
        tokio::time::sleep(Duration::from_millis(20)).await;
        visit.view = visit.site.view();
    }
}

async fn read_query(head: &mut Parts, visit: &mut Visit) -> Result<(), Refusal> {
    let query = head.uri.query().unwrap_or_default();
    if query.len() > MAX_QUERY_BYTES {
        return Err(Refusal::new(
            StatusCode::URI_TOO_LONG,
            "The query is longer than the limit of 16 KiB.",
        ));
    }
    visit.parameters = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let segments =
        RawPathParams::from_request_parts(head, &()).await.map_err(|_| Refusal::missing("page"))?;
    visit.segments = segments.iter().map(|(_, value)| value.to_owned()).collect();
    Ok(())
}

async fn read_form(head: &Parts, body: axum::body::Body, visit: &mut Visit) -> Result<(), Refusal> {
    // Another site's page must not make a visitor's browser spend our probes.
    if head
        .headers
        .get("sec-fetch-site")
        .is_some_and(|from| from != "same-origin" && from != "none")
    {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "Send the form from this site."));
    }
    let read =
        tokio::time::timeout(MAX_FORM_TIME, axum::body::to_bytes(body, MAX_FORM_BYTES)).await;
    let too_much = || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "The form passed the limit of 1 MiB or 30 seconds.",
        )
    };
    let bytes = read.ok().and_then(Result::ok).ok_or_else(too_much)?;
    visit.parameters = url::form_urlencoded::parse(&bytes).into_owned().collect();
    Ok(())
}

fn refused(visit: &Visit, Refusal { status, code, message }: Refusal) -> Reply {
    let title = status.canonical_reason().unwrap_or_default();
    let reply = match visit.is_api() {
        true => Reply::json(&json!({"code": code, "message": message})),
        false => layout::page(visit, title, maud::html! { h1 { (title) } p { (message) } }),
    };
    reply.map_or_else(|_| unreachable!("neither can fail"), |reply| Reply { status, ..reply })
}
