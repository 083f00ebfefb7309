//! The table's rules that apply to one offer, and what they say of a member.

use std::collections::HashMap;
use std::sync::LazyLock;

use tollscope_evidence::json::Json;
use tollscope_payment::{KnownRail, Quote, same_address};

use super::beside::is_address;
use super::members::Role;
use super::table::{LISTS, Rules, TABLE};

enum Values {
    Term,
    Scalar,
    OneOf(Vec<&'static str>),
    UpTo(i64),
    Anything,
}

/// One entry of the table, by the shape of each member's path. A parent has no values.
type Index = HashMap<String, Vec<(Role, Values)>>;

static INDEXES: LazyLock<Vec<Index>> = LazyLock::new(|| TABLE.iter().map(index).collect());

fn index(rules: &Rules) -> Index {
    let mut index = Index::new();
    let lists = [
        (rules.terms, Role::Term),
        (rules.harmless, Role::Harmless),
        (rules.ordinary, Role::Ordinary),
    ];
    for (list, role) in lists {
        let entries =
            list.iter().flat_map(|(parent, all)| all.split(' ').map(move |e| (parent, e)));
        for (parent, entry) in entries {
            let (key, values) = parse(entry, role);
            let shape = if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") };
            for (end, _) in shape.match_indices(['.', '[']) {
                index.entry(shape[..end].to_owned()).or_default();
            }
            index.entry(shape).or_default().push((role, values));
        }
    }
    index
}

fn parse(entry: &'static str, role: Role) -> (&'static str, Values) {
    if let Some((key, most)) = entry.split_once("<=") {
        (key, Values::UpTo(most.parse().expect("the table's limits are numbers")))
    } else if let Some((key, values)) = entry.split_once('=') {
        let list = LISTS.iter().find(|(name, _)| *name == values).map(|(_, list)| list.to_vec());
        (key, Values::OneOf(list.unwrap_or_else(|| values.split('|').collect())))
    } else if let Some(key) = entry.strip_suffix(".*") {
        (key, Values::Anything)
    } else {
        (entry, if role == Role::Term { Values::Term } else { Values::Scalar })
    }
}

pub(super) struct Known<'q> {
    indexes: Vec<&'static Index>,
    quote: Option<&'q Quote>,
    /// Whether the table has the offer's scheme, on its ledger or with its intent.
    pub has_scheme: bool,
}

impl<'q> Known<'q> {
    /// For the members of an x402 challenge that are outside its options.
    pub fn x402_envelope() -> Self {
        let is_general = |rules: &Rules| rules.rail == "x402" && rules.schemes.is_empty();
        let general = TABLE.iter().zip(&*INDEXES).filter(|(rules, _)| is_general(rules));
        Self { indexes: general.map(|(_, index)| index).collect(), quote: None, has_scheme: true }
    }

    pub fn of(quote: &'q Quote) -> Self {
        let within = match quote.rail.known() {
            KnownRail::X402 => match quote.settles_on().and_then(|id| id.split_once(':')) {
                Some((namespace, _)) => Some(namespace),
                // A version 1 name that the table lacks.
                None => quote.asset.as_deref().is_some_and(is_address).then_some("eip155"),
            },
            KnownRail::Mpp => quote.intent.as_deref().or(Some("charge")),
            KnownRail::L402 => None,
        };
        let has = |list: &[&str], name: Option<&str>| {
            list.is_empty() || name.is_some_and(|name| list.contains(&name))
        };
        let applies = |(rules, _): &(&Rules, _)| {
            rules.rail == quote.rail.as_str()
                && has(rules.schemes, quote.scheme.as_deref())
                && has(rules.only, within)
        };
        let (rules, indexes): (Vec<_>, _) = TABLE.iter().zip(&*INDEXES).filter(applies).unzip();
        let has_scheme = quote.scheme.is_none() || rules.iter().any(|one| !one.schemes.is_empty());
        Self { indexes, quote: Some(quote), has_scheme }
    }

    fn rules(&self, shape: &str) -> impl Iterator<Item = &'static (Role, Values)> {
        self.indexes.iter().copied().filter_map(move |index| index.get(shape)).flatten()
    }

    /// Whether nothing at or below this member can move money.
    pub fn is_opaque(&self, shape: &str) -> bool {
        self.rules(shape).any(|(_, values)| matches!(values, Values::Anything))
    }

    /// Whether it is a null or an empty parent, which some servers write for a member left out.
    pub fn is_left_out(&self, shape: &str, value: Json<'_>) -> bool {
        let is_named = self.indexes.iter().any(|index| index.contains_key(shape));
        let is_parent =
            || self.rules(shape).all(|rule| matches!(rule, (Role::Harmless, Values::Scalar)));
        is_named && (value.is_null() || (!is_scalar(value) && is_parent()))
    }

    /// The role of a member that has no members of its own.
    pub fn role(&self, shape: &str, value: Json<'_>) -> Role {
        let text = value.text();
        let is = |one: &str| text.as_deref().is_some_and(|text| same_address(one, text));
        let fits = |(_, values): &&(Role, Values)| match values {
            Values::Term => self.term(shape).is_some_and(is),
            Values::Scalar | Values::Anything => is_scalar(value),
            Values::OneOf(all) => all.iter().copied().any(is),
            Values::UpTo(most) => value.integer().is_some_and(|n| (0..=*most).contains(&n)),
        };
        self.rules(shape).filter(fits).map(|(role, _)| *role).min().unwrap_or(Role::Held)
    }

    /// The term that a member of this name stands for.
    fn term(&self, shape: &str) -> Option<&str> {
        let quote = self.quote?;
        let (network, per) = (quote.network.as_deref(), quote.per.as_deref());
        let period = per.map(|per| per.split_once(' ').unwrap_or(("1", per)));
        let unit = period.map(|(count, unit)| match count {
            "1" => unit,
            _ => unit.strip_suffix('s').unwrap_or(unit),
        });
        match shape.rsplit('.').next().unwrap_or(shape) {
            "scheme" | "method" => quote.scheme.as_deref(),
            "network" | "originNetwork" => network,
            "chainId" => network.and_then(|id| id.strip_prefix("eip155:")),
            "asset" | "currency" | "verifyingContract" => quote.asset.as_deref(),
            "amount" | "maxAmountRequired" => quote.amount.as_deref(),
            "payTo" | "recipient" | "networkId" => quote.pay_to.as_deref(),
            "unitType" => per,
            "periodCount" => period.map(|(count, _)| count),
            "periodUnit" => unit,
            _ => None,
        }
    }
}

fn is_scalar(value: Json<'_>) -> bool {
    !value.source().starts_with(['{', '['])
}
