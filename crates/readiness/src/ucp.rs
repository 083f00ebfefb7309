//! The Universal Commerce Protocol: finding a catalogue search in a profile, and reading its reply.

use serde_json::{Value, json};
use tollscope_evidence::json::Json;
use tollscope_evidence::{Response, Url, named_enum, parse_url};

use crate::catalogue::{Shape, at};
use crate::page::Page;

pub(crate) const SERVICE: &str = "dev.ucp.shopping";
pub(crate) const SEARCH: &str = "dev.ucp.shopping.catalog.search";

const PRODUCTS: Shape = Shape {
    items: "products",
    title: "title",
    prices: &["price_range.min.amount", "variants.price.amount"],
};

/// Each of these is about our own profile, and says nothing of the site.
const OUR_FAULTS: [&str; 5] = [
    "invalid_profile_url",
    "profile_unreachable",
    "profile_malformed",
    "version_unsupported",
    "capabilities_incompatible",
];

named_enum! {
    /// How a search is sent.
    pub enum Transport {
        /// A POST to `catalog/search`.
        Rest = "rest",
        /// The tool `search_catalog`.
        Mcp = "mcp",
    }
}

/// The endpoints at which a profile offers a catalogue search, at most one for each transport.
pub fn search_services(profile: &Response) -> Vec<(Transport, Url)> {
    let text = profile.json_text();
    let Some(ucp) = Json::parse(&text).ok().and_then(|json| json.get("ucp")) else {
        return Vec::new();
    };
    let is = |json: &Json<'_>, key: &str, value: &str| {
        json.get(key).and_then(Json::string).is_some_and(|held| held == value)
    };
    // The first version has a list of capabilities and one service object; later ones the reverse.
    let can_search =
        at(ucp, "capabilities").iter().any(|c| c.get(SEARCH).is_some() || is(c, "name", SEARCH));
    let services = ucp.get("services").and_then(|all| all.get(SERVICE)).filter(|_| can_search);
    let services = services.map(|services| at(services, "")).unwrap_or_default();
    let endpoint = |transport: &Transport| {
        services.iter().find_map(|service| {
            let own = is(service, "transport", transport.as_str()).then_some(*service);
            let url = own.or_else(|| service.get(transport.as_str()))?.get("endpoint")?.string()?;
            Some((*transport, parse_url(&url).ok()?))
        })
    };
    Transport::ALL.iter().filter_map(endpoint).collect()
}

/// Up to three searches, since a server may insist on a query or on a filter.
pub fn search_requests(home: &Page) -> Vec<Value> {
    let word = |text: &str| {
        let mut words = text.split(|c: char| !c.is_alphabetic());
        let word =
            words.find(|word| (4..=40).contains(&word.len()) && !word.eq_ignore_ascii_case("home"));
        word.map(str::to_owned)
    };
    let from_title = home.titles.iter().find_map(|title| word(title));
    let from_nav = home.links.iter().filter(|link| link.in_nav).find_map(|link| word(&link.text));
    let mut queries: Vec<String> = from_title.into_iter().chain(from_nav).collect();
    queries.dedup();
    if queries.is_empty() {
        queries.push("product".to_owned());
    }
    let by_query =
        queries.into_iter().map(|query| json!({"query": query, "pagination": {"limit": 5}}));
    let by_price = json!({"filters": {"price": {"min": 0}}, "pagination": {"limit": 5}});
    [by_price].into_iter().chain(by_query).collect()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Searched {
    /// An item, by its title.
    Item(String),
    /// The site could not use our agent profile, for this reason.
    OurFault(&'static str),
    /// No item with a title and a price.
    Nothing,
}

impl Searched {
    /// Reads a reply of either transport.
    pub fn of(response: &Response) -> Self {
        let message = response.message();
        let json = Json::parse(&message).ok();
        let texts = json.iter().flat_map(|json| at(*json, "result.content.text"));
        let texts: Vec<_> = texts.filter_map(Json::string).collect();
        let structured = json.and_then(|json| json.get("result")?.get("structuredContent"));
        let replies =
            json.into_iter().chain(structured).chain(texts.iter().flat_map(|t| Json::parse(t)));
        if let Some(title) =
            replies.filter(|_| response.status() == 200).find_map(|r| PRODUCTS.first_item(r))
        {
            return Self::Item(title);
        }
        let code = json.and_then(|json| json.get("error")?.get("code")?.integer());
        let lower = message.to_lowercase();
        match OUR_FAULTS.into_iter().find(|fault| lower.contains(fault)) {
            Some(fault) => Self::OurFault(fault),
            None if response.status() == 424 || code == Some(-32001) => {
                Self::OurFault("a profile error")
            }
            None => Self::Nothing,
        }
    }
}
