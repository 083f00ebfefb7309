//! Every id that discovery and the census print, with its meaning.

use tollscope_discovery::manifest::{KnownShape, Source};
use tollscope_discovery::resolution::{self, LiveCheck, Problem};
use tollscope_discovery::{DnsVerdict, ManifestVerdict, Shape, txt};

use crate::guard::DefectId;
use crate::score::RULES;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Term {
    pub kind: &'static str,
    pub id: String,
    pub meaning: String,
}

/// The terms, grouped by kind. Several kinds share an id, such as `conformant`.
pub fn glossary() -> Vec<Term> {
    let term =
        |kind, id: &str, meaning: &str| Term { kind, id: id.into(), meaning: meaning.into() };
    macro_rules! of {
        ($kind:literal, $values:expr) => {
            $values.iter().map(|v| term($kind, v.as_str(), v.meaning())).collect::<Vec<_>>()
        };
    }
    let rival = |rule: &crate::score::Rule| {
        let meaning =
            format!("{}. Blinds a host when {}. {}", rule.source, rule.text, rule.standing);
        term("rival blinding rule", &format!("rival-{}", rule.id), &meaning)
    };
    [
        of!("TXT diagnosis", txt::Verdict::ALL),
        of!("TXT fault", txt::FaultId::ALL),
        of!("manifest rule source", Source::ALL),
        of!("known manifest shape", KnownShape::ALL),
        of!("discover verdict", resolution::Verdict::ALL),
        of!("discover problem", Problem::ALL),
        of!("facilitator live check", LiveCheck::ALL),
        of!("census, manifest leg", Shape::ALL),
        of!("census, manifest leg", [ManifestVerdict::Blinded]),
        of!("census, DNS leg", DnsVerdict::ALL),
        of!("census defect", DefectId::ALL),
        RULES.iter().map(rival).collect(),
    ]
    .concat()
}
