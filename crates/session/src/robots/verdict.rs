//! What a run knows of each origin's robots.txt.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tokio::sync::Mutex as AsyncMutex;
use tollscope_evidence::{Capture, Request, Skip, SkipReason, Url, host_of, text};

use super::{Rules, origin_of};
use crate::lock;

/// The origins of each host that a run has come to.
#[derive(Default)]
pub(crate) struct Origins(Mutex<HashMap<String, Vec<Arc<Origin>>>>);

pub(super) struct Origin {
    name: String,
    /// Held while robots.txt is fetched, so that others wait for that fetch.
    pub reading: AsyncMutex<()>,
    pub state: Mutex<State>,
}

pub(super) enum State {
    Unread,
    /// A route could not connect, so robots.txt is to be asked for again, to speak for the others.
    Doubted,
    Read(Verdict),
}

/// What robots.txt means for this run, and the numbers of the captures that show it.
pub(super) struct Verdict {
    pub rules: Result<Rules, Skip>,
    pub captures: Range<u64>,
    pub failure: Option<Box<Failed>>,
}

/// A robots.txt that failed with no copy to stand in. One route shows whether the rest would too.
pub(super) struct Failed {
    pub why: String,
    /// `None` for no response.
    pub status: Option<u16>,
    /// The route that has failed in the same way. It alone may be asked again.
    pub route: Option<Request>,
}

/// Permission for a request that decides whether its origin's other routes are asked.
pub(crate) struct Trial(Arc<Origin>);

impl Origins {
    pub(super) fn of(&self, url: &Url) -> Arc<Origin> {
        let (mut hosts, name) = (lock(&self.0), origin_of(url));
        let known = hosts.get(host_of(url)).and_then(|all| all.iter().find(|o| o.name == name));
        if let Some(origin) = known {
            return origin.clone();
        }
        let (name, state) = (name.to_owned(), State::Unread.into());
        let origin = Arc::new(Origin { name, reading: AsyncMutex::default(), state });
        hosts.entry(host_of(url).to_owned()).or_default().push(origin.clone());
        origin
    }

    /// Drops a host's large rules. They are read again if a redirect leads to it.
    pub(super) fn forget_large(&self, host: &str) {
        let is_large = |origin: &Origin| {
            matches!(&*lock(&origin.state),
                State::Read(Verdict { rules: Ok(rules), .. }) if rules.are_large())
        };
        if let Some(origins) = lock(&self.0).get_mut(host) {
            origins.retain(|origin| !is_large(origin));
        }
    }
}

/// Why a request must not be sent, with the numbers of the captures that show it.
pub(super) type Refusal = (Skip, Range<u64>);

impl Origin {
    pub fn is_unreachable(&self) -> bool {
        matches!(&*lock(&self.state),
            State::Read(Verdict { rules: Err(skip), .. }) if skip.reason == SkipReason::RobotsUnreadable)
    }

    /// What robots.txt says of a request, or `None` if it has yet to be read.
    pub fn allows(self: &Arc<Self>, request: &Request) -> Option<Result<Option<Trial>, Refusal>> {
        let state = lock(&self.state);
        let State::Read(Verdict { rules, captures, failure }) = &*state else { return None };
        let is_same = |route: &Request| route.url == request.url && route.body() == request.body();
        let allowed = match (rules, failure.as_deref()) {
            (Err(skip), _) => Err(skip.clone()),
            (Ok(rules), None) => obey(rules, &request.url).map(|()| None),
            (Ok(_), Some(Failed { why, route: Some(route), .. })) if !is_same(route) => {
                let path = text::excerpt(route.url.path(), 100);
                Err(unreadable(&format!("{why}, and the same for {path}")))
            }
            (Ok(_), Some(_)) => Ok(Some(Trial(self.clone()))),
        };
        Some(allowed.map_err(|skip| (skip, captures.clone())))
    }
}

impl Trial {
    pub fn end(self, route: &Capture) {
        if let State::Read(Verdict { failure, .. }) = &mut *lock(&self.0.state)
            && let Some(failed) = failure
            && route.reply.was_sent()
        {
            // A robots.txt can fail with a status that is no failure of a route, such as a cut 200.
            let status = route.reply.status();
            if status == failed.status && matches!(status, None | Some(429 | 500..)) {
                failed.route = Some(route.request.clone());
            } else {
                *failure = None;
            }
        }
    }
}

pub(super) fn obey(rules: &Rules, url: &Url) -> Result<(), Skip> {
    let Some(pattern) = rules.forbids(url) else { return Ok(()) };
    let pattern = text::excerpt(pattern, 100);
    Err(Skip::new(SkipReason::RobotsDisallowed, format!("Disallow: {pattern}")))
}

pub(super) fn unreadable(why: &str) -> Skip {
    Skip::new(SkipReason::RobotsUnreadable, format!("robots.txt: {why}"))
}
