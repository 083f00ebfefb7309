//! Domain-parking pages (R17).

use super::sign::Sign::{Attribute, NoText, Script, Text, Title};
use super::sign::Test::{Any, Has, Matches};
use super::sign::{Sign, any_marker, pattern};
use crate::Evidence;
use crate::answer::Answer;

const MARKETPLACES: &[&str] = &[
    "hugedomains.com",
    "afternic.com",
    "dan.com",
    "sedo.com",
    "forsale.godaddy.com",
    "expireddomains.com",
];

pattern!(TO_LANDER = r#"location\.href\s*=\s*["']/lander["']"#);
pattern!(PARK_OBJECT = r#"window\.park\s*=\s*["']ey"#);
pattern!(
    PARKING_SERVICE = r"sedoparking\.com|parkingcrew\.net|parklogic\.com|/adsense/domains/caf\.js"
);
pattern!(
    FOR_SALE = r"(?ix)
        \b (?: this | the ) \ domain (?: \ name )? (?: \ \S+\.\S+ )? \ (?: is | may\ be ) \ for\ sale
      | \b buy\ this\ domain
      | \b this\ domain (?: \ name )? \ (?: is\ parked | has\ expired )"
);

static MARKERS: &[&[Sign]] = &[
    &[Script(Matches(&TO_LANDER)), NoText],
    &[Script(Has("LANDER_SYSTEM"))],
    &[Attribute("*", "src", Has("wsimg.com/parking-lander"))],
    &[Script(Matches(&PARK_OBJECT))],
    &[Attribute("html", "data-adblockkey", Any)],
    &[Attribute("*", "src", Matches(&PARKING_SERVICE))],
    &[Script(Matches(&PARKING_SERVICE))],
    &[Title(Matches(&FOR_SALE))],
    &[Text(Matches(&FOR_SALE))],
];

pub(crate) fn parked(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    let redirect = answer.redirects_to(MARKETPLACES).map(|header| vec![Evidence::header(header)]);
    redirect.or_else(|| any_marker(answer, MARKERS))
}
