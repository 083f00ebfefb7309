//! An Organization in a page's JSON-LD, and the form of its identifiers.

use serde::{Deserialize, Serialize};
use tollscope_evidence::json::Json;
use tollscope_evidence::{named_enum, text};

use crate::catalogue::at;
use crate::page::Page;

const MAX_DEPTH: usize = 12;
const MAX_NODES: usize = 2000;
const MAX_IDENTIFIERS: usize = 16;

const TYPES: [&str; 7] = [
    "Organization",
    "Corporation",
    "OnlineStore",
    "OnlineBusiness",
    "LocalBusiness",
    "Store",
    "NGO",
];

type Form = fn(&str) -> bool;

const PROPERTIES: [(&str, Form); 6] = [
    ("leiCode", is_lei),
    ("duns", is_duns),
    ("globalLocationNumber", is_gln),
    ("vatID", is_vat),
    ("taxID", |text| !text.is_empty()),
    ("iso6523Code", is_iso6523),
];

named_enum! {
    /// How much a home page says of who runs it.
    pub enum Presence {
        /// It describes no organisation.
        None = "none",
        /// It describes one, with no name or no well-formed legal identifier.
        Organization = "organization",
        /// It names one, with a well-formed legal identifier. Well formed is not verified.
        WithIdentifier = "organization_with_identifier",
    }
}

/// What a home page says of who runs it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Organization {
    pub presence: Presence,
    pub name: Option<String>,
    pub identifiers: Vec<Identifier>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identifier {
    /// Its schema.org property, such as `leiCode`.
    pub property: String,
    pub value: String,
    /// Whether it has that property's form and check digits.
    pub well_formed: bool,
}

impl Organization {
    /// The one that says the most, and of those the first.
    pub(crate) fn of(page: &Page) -> Self {
        let none = Self { presence: Presence::None, name: None, identifiers: Vec::new() };
        let all = json_ld_nodes(page).into_iter().filter_map(Self::read);
        all.fold(none, |best, next| if next.presence > best.presence { next } else { best })
    }

    fn read(node: Json<'_>) -> Option<Self> {
        let values = |key: &str| {
            let text = |value: Json<'_>| {
                value.string().map(Into::into).or(value.number().map(str::to_owned))
            };
            at(node, key).into_iter().filter_map(text).collect::<Vec<String>>()
        };
        let is_known =
            |iri: &String| iri.rsplit(['/', ':']).next().is_some_and(|t| TYPES.contains(&t));
        values("@type").into_iter().find(is_known)?;
        let identifiers = PROPERTIES.iter().flat_map(|(property, is_valid)| {
            values(property).into_iter().map(move |value| Identifier {
                property: (*property).to_owned(),
                well_formed: is_valid(value.trim()),
                value: text::excerpt(value.trim(), 80),
            })
        });
        let identifiers: Vec<_> = identifiers.take(MAX_IDENTIFIERS).collect();
        let name =
            values("name").into_iter().chain(values("legalName")).find(|n| !n.trim().is_empty());
        let is_identified = name.is_some() && identifiers.iter().any(|id| id.well_formed);
        Some(Self {
            presence: if is_identified { Presence::WithIdentifier } else { Presence::Organization },
            name: name.map(|name| text::excerpt(name.trim(), 120)),
            identifiers,
        })
    }
}

/// Every object in a page's JSON-LD, outermost first. A product's maker is not the seller.
pub(crate) fn json_ld_nodes(page: &Page) -> Vec<Json<'_>> {
    let mut level: Vec<Json<'_>> =
        page.json_ld.iter().flat_map(|block| Json::parse(block)).collect();
    let mut nodes = Vec::new();
    for _ in 0..MAX_DEPTH {
        for json in std::mem::take(&mut level).into_iter().take(MAX_NODES) {
            level.extend(json.array().unwrap_or_default());
            if let Some(object) = json.object() {
                nodes.push(json);
                let inner =
                    object.iter().filter(|(key, _)| !matches!(*key, "brand" | "manufacturer"));
                let values = inner.map(|(_, value)| value);
                level.extend(values.filter(|value| value.source().starts_with(['{', '['])));
            }
        }
    }
    nodes
}

fn has_digits(text: &str, count: usize) -> bool {
    text.len() == count && text.bytes().all(|b| b.is_ascii_digit())
}

fn is_lei(text: &str) -> bool {
    let step = |rest: u32, c: char| {
        let value = c.to_digit(36).filter(|_| !c.is_lowercase())?;
        Some((rest * if value < 10 { 10 } else { 100 } + value) % 97)
    };
    text.get(18..).is_some_and(|check| has_digits(check, 2))
        && text.chars().try_fold(0, step) == Some(1)
}

fn is_duns(text: &str) -> bool {
    has_digits(&text.replace('-', ""), 9)
}

fn is_gln(text: &str) -> bool {
    let weighted =
        text.chars().zip([1, 3].into_iter().cycle()).map(|(c, w)| c.to_digit(10).unwrap_or(0) * w);
    has_digits(text, 13) && weighted.sum::<u32>() % 10 == 0
}

fn is_vat(text: &str) -> bool {
    let bare = text.replace([' ', '.', '-'], "");
    (4..=14).contains(&bare.len())
        && bare.bytes().take(2).all(|b| b.is_ascii_uppercase())
        && bare.bytes().all(|b| b.is_ascii_alphanumeric())
        && bare.bytes().any(|b| b.is_ascii_digit())
}

fn is_iso6523(text: &str) -> bool {
    let parts: Vec<&str> = text.split(':').collect();
    let fits = (2..=3).contains(&parts.len())
        && parts[1..].iter().all(|p| (1..=35).contains(&p.chars().count()));
    fits && match parts[0] {
        "0199" => is_lei(parts[1]),
        "0060" => is_duns(parts[1]),
        "0088" => is_gln(parts[1]),
        "0009" => has_digits(parts[1], 14),
        scheme => has_digits(scheme, 4),
    }
}
