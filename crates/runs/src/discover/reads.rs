//! The reads that the resolver and the census share, so that they cannot drift apart.

use tollscope_discovery::{CONTROL_PATH, Hop, Host, Lookup, Read, Shape, next_hop};
use tollscope_evidence::{Capture, Request, Step, Url};
use tollscope_net::Client;
use tollscope_session::{Fetch, follow};

/// The TXT records under a name, and the wildcard control if there are any.
pub(crate) async fn look_up(client: &Client, name: &Host) -> Lookup {
    let lookup = Lookup::new(name.clone(), client.txt(&name.record_name()).await);
    if lookup.records.is_empty() {
        return lookup;
    }
    lookup.controlled(client.txt(&name.control_name()).await)
}

pub(crate) fn request(url: Url) -> Request {
    tollscope_session::get(url, "application/json")
}

/// Gets a URL through the redirects that stay within `domain`, and gives the last capture.
pub(crate) async fn get(fetcher: &mut impl Fetch, step: Step, url: Url, domain: &Host) -> Capture {
    let is_within = |redirect: &Capture| matches!(next_hop(redirect, domain), Hop::Follow(_));
    let hops = follow(fetcher, step, request(url), is_within).await;
    hops.into_captures().pop().expect("a probe has a capture")
}

/// Gets the catch-all control on the origin of a document that has just been read, and on the
/// origin that served it if a redirect led to another. The one that casts doubt is given.
///
/// The document goes first because a host that blocks us is asked nothing more, and a wall that
/// guards only unknown paths would otherwise hide it.
pub(crate) async fn get_control(
    fetcher: &mut impl Fetch,
    step: Step,
    (url, doc): (&Url, &Read),
    domain: &Host,
) -> Capture {
    let beside = |url: &Url| url.join(CONTROL_PATH).expect("an absolute path");
    let first = get(fetcher, step, beside(url), domain).await;
    let served =
        doc.redirected_to.as_ref().filter(|_| doc.is_success() && !Read::of(&first).is_success());
    let other = served.and_then(|served| Some(beside(&served.parse().ok()?)));
    let Some(other) = other.filter(|other| *other != beside(url) && *other != first.request.url)
    else {
        return first;
    };
    let second = get(fetcher, step, other, domain).await;
    let read = Read::of(&second);
    if !read.is_success() && read.shape != Shape::Unreachable {
        return first;
    }
    // Counted as a hop, so that the record of the read says where it was made.
    let hop = second.hop + 1;
    second.at_hop(hop)
}
