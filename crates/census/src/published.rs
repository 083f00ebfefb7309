//! The published counts, each a bound over the rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tollscope_discovery::{DnsVerdict, ManifestVerdict};
use tollscope_evidence::named_enum;

use super::{Bound, Row};

named_enum! {
    /// One of the two things that a census checks for each host.
    pub enum Leg {
        /// The document at `/.well-known/x402`.
        Manifest = "manifest",
        /// The `_x402` TXT record.
        Dns = "dns",
    }
}

named_enum! {
    /// Something that a census counts.
    pub enum Class {
        /// serve a JSON document at the well-known path
        Serving = "serving",
        /// serve a valid manifest
        Valid = "valid",
        /// break only rules of the extension, such as kind
        OneEditAway = "one_edit_away",
        /// break a core rule, such as x402Version
        CoreInvalid = "core_invalid",
        /// publish a conformant TXT record
        Conformant = "conformant",
        /// publish a near-miss
        NearMiss = "near_miss",
        /// publish a malformed record, or several
        Malformed = "malformed",
        /// have a TXT answer only at an ancestor
        Inherited = "inherited",
        /// publish a record that points off-domain
        OffDomain = "off_domain",
    }
}

impl Class {
    pub fn leg(self) -> Leg {
        if self <= Self::CoreInvalid { Leg::Manifest } else { Leg::Dns }
    }

    fn contains(self, row: &Row) -> bool {
        match self {
            Self::Serving => {
                [Self::Valid, Self::OneEditAway, Self::CoreInvalid].iter().any(|c| c.contains(row))
            }
            Self::Valid => row.manifest == Some(ManifestVerdict::Valid),
            Self::OneEditAway => row.manifest == Some(ManifestVerdict::OneEditAway),
            Self::CoreInvalid => row.manifest == Some(ManifestVerdict::CoreInvalid),
            Self::Conformant => row.dns == Some(DnsVerdict::Conformant),
            Self::NearMiss => row.dns == Some(DnsVerdict::NearMiss),
            Self::Malformed => row.dns == Some(DnsVerdict::Malformed),
            Self::Inherited => row.dns == Some(DnsVerdict::Inherited),
            Self::OffDomain => row.dns == Some(DnsVerdict::OffDomain),
        }
    }
}

impl Leg {
    pub(super) fn ran_on(self, row: &Row) -> bool {
        match self {
            Self::Manifest => row.manifest.is_some(),
            Self::Dns => row.dns.is_some(),
        }
    }

    /// Whether the host also answers the invented name or path, so that its answer proves nothing.
    pub fn is_blinded(self, row: &Row) -> bool {
        match self {
            Self::Manifest => row.manifest == Some(ManifestVerdict::Blinded),
            Self::Dns => row.dns == Some(DnsVerdict::Blinded),
        }
    }

    /// Whether the host gave no answer on this leg.
    pub fn is_unreachable(self, row: &Row) -> bool {
        match self {
            Self::Manifest => row.manifest == Some(ManifestVerdict::Unreachable),
            Self::Dns => row.dns == Some(DnsVerdict::Unreachable),
        }
    }
}

/// The bounds of each leg's classes over one denominator. A leg that was not run has none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Bounds {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    manifest: BTreeMap<Class, Bound>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    dns: BTreeMap<Class, Bound>,
}

/// A census's counts, by host and by registrable domain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    manifest: BTreeMap<Class, Bound>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    dns: BTreeMap<Class, Bound>,
    domains: Bounds,
}

impl Published {
    pub(super) fn of(rows: &[Row]) -> Self {
        let mut by_domain = BTreeMap::<&str, Vec<&Row>>::new();
        rows.iter().for_each(|row| by_domain.entry(&row.domain).or_default().push(row));
        let over = |bound: &dyn Fn(Class) -> Bound| {
            let of_leg = |leg: Leg| {
                let has_run = rows.iter().any(|row| leg.ran_on(row));
                let classes = Class::ALL.iter().filter(|class| has_run && class.leg() == leg);
                classes.map(|&class| (class, bound(class))).collect()
            };
            Bounds { manifest: of_leg(Leg::Manifest), dns: of_leg(Leg::Dns) }
        };
        let Bounds { manifest, dns } = over(&|class| over_hosts(class, rows));
        Self { manifest, dns, domains: over(&|class| over_domains(class, &by_domain)) }
    }

    /// How many hosts are in a class, if its leg was run.
    pub fn hosts(&self, class: Class) -> Option<&Bound> {
        if class.leg() == Leg::Dns { &self.dns } else { &self.manifest }.get(&class)
    }

    /// How many registrable domains have a host in it.
    pub fn domains(&self, class: Class) -> Option<&Bound> {
        if class.leg() == Leg::Dns { &self.domains.dns } else { &self.domains.manifest }.get(&class)
    }
}

fn over_hosts(class: Class, rows: &[Row]) -> Bound {
    let count = |test: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
    let leg = class.leg();
    let (unreachable, blinded) = (count(&|r| leg.is_unreachable(r)), count(&|r| leg.is_blinded(r)));
    let basis = format!("{unreachable} unreachable, {blinded} blinded by their own control");
    Bound::new(count(&|row| class.contains(row)), unreachable + blinded, basis)
}

/// An ungraded host widens its domain's bound only if no other host there is in the class.
fn over_domains(class: Class, by_domain: &BTreeMap<&str, Vec<&Row>>) -> Bound {
    let is_ungraded = |row: &&Row| class.leg().is_unreachable(row) || class.leg().is_blinded(row);
    let (inside, others): (Vec<_>, Vec<_>) =
        by_domain.values().partition(|rows| rows.iter().any(|row| class.contains(row)));
    let open = others.iter().filter(|rows| rows.iter().any(is_ungraded)).count();
    Bound::new(inside.len(), open, format!("{open} with an ungraded host and none in the class"))
}
