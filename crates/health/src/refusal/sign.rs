//! The small language in which vendors' markers are written down.

use std::sync::LazyLock;

use regex::Regex;

use crate::answer::{Answer, url_is_on};
use crate::page::{Page, Tag};
use crate::{Evidence, Place};

#[derive(Clone, Copy)]
pub(crate) enum Test {
    Any,
    /// The whole text, in any case.
    Is(&'static str),
    /// A part of the text, in this case.
    Has(&'static str),
    StartsWith(&'static str),
    /// One of the words of a class list.
    Word(&'static str),
    /// A URL on this domain or below it.
    Host(&'static str),
    Matches(&'static LazyLock<Regex>),
}

impl Test {
    /// The byte offset at which the text passes.
    fn find(self, text: &str) -> Option<usize> {
        match self {
            Self::Any => Some(0),
            Self::Is(whole) => text.trim().eq_ignore_ascii_case(whole).then_some(0),
            Self::Has(part) => text.find(part),
            Self::StartsWith(start) => text.trim_start().starts_with(start).then_some(0),
            Self::Word(word) => text.split_whitespace().any(|one| one == word).then_some(0),
            Self::Host(domain) => url_is_on(text, domain).then_some(0),
            Self::Matches(pattern) => pattern.find(text).map(|found| found.start()),
        }
    }

    fn cite(self, place: Place, text: &str) -> Option<Evidence> {
        self.find(text).map(|at| Evidence::around(place, text, at))
    }
}

/// One thing that a response can show. The HTML signs hold only on a thin page.
#[derive(Clone, Copy)]
pub(crate) enum Sign {
    Header(&'static str, Test),
    /// A body that is neither JSON nor HTML.
    PlainBody(Test),
    /// A top-level string member of a JSON body.
    Member(&'static str, Test),
    Title(Test),
    Text(Test),
    Script(Test),
    /// An attribute of the named tag, or of any tag for `*`.
    Attribute(&'static str, &'static str, Test),
    /// A `meta` tag whose first-named attribute has this value, and a test on its `content`.
    Meta(&'static str, &'static str, Test),
    NoText,
    NoTitle,
}

/// The evidence for the first marker whose signs all hold.
pub(crate) fn any_marker(answer: &Answer<'_>, markers: &[&[Sign]]) -> Option<Vec<Evidence>> {
    markers.iter().find_map(|signs| all_signs(answer, signs))
}

pub(crate) fn all_signs(answer: &Answer<'_>, signs: &[Sign]) -> Option<Vec<Evidence>> {
    signs.iter().map(|sign| sign.find(answer)).collect()
}

impl Sign {
    pub(crate) fn find(self, answer: &Answer<'_>) -> Option<Evidence> {
        let page = || answer.thin_page();
        match self {
            Self::Header(name, test) => {
                let mut copies = answer.head().all(name);
                copies.find(|header| test.find(&header.text()).is_some()).map(Evidence::header)
            }
            Self::PlainBody(_) if answer.json.is_some() || answer.is_html() => None,
            Self::PlainBody(test) => test.cite(Place::Body, answer.text),
            Self::Member(key, test) => {
                let value = answer.members.string(key)?;
                test.find(&value).map(|_| Evidence::named(Place::Body, key, &value))
            }
            Self::Title(test) => test.cite(Place::Title, &page()?.title),
            Self::Text(test) => test.cite(Place::Text, &page()?.text),
            Self::Script(test) => page()?.scripts.iter().find_map(|s| test.cite(Place::Script, s)),
            Self::Attribute(tag, attribute, test) => {
                // A link that a reader may follow is never a marker.
                let wanted = |found: &Tag| found.name == tag || (tag == "*" && found.name != "a");
                find_attribute(page()?, wanted, attribute, test)
            }
            Self::Meta(key, value, test) => {
                let wanted = |found: &Tag| {
                    found.name == "meta"
                        && found.attribute(key).is_some_and(|held| held.eq_ignore_ascii_case(value))
                };
                find_attribute(page()?, wanted, "content", test)
            }
            Self::NoText => page()?.shows_nothing().then(|| Evidence::new(Place::Text, "")),
            Self::NoTitle => page()?.title.is_empty().then(|| Evidence::new(Place::Title, "")),
        }
    }
}

fn find_attribute(
    page: &Page,
    wanted: impl Fn(&Tag) -> bool,
    attribute: &str,
    test: Test,
) -> Option<Evidence> {
    page.tags.iter().filter(|tag| wanted(tag)).find_map(|tag| {
        let value = tag.attribute(attribute)?;
        let cited = test.cite(Place::Attribute, value)?;
        Some(Evidence::named(Place::Attribute, &format!("{} {attribute}", tag.name), &cited.text))
    })
}

/// Declares a pattern that is compiled on first use, since most responses need none.
macro_rules! pattern {
    ($name:ident = $source:expr) => {
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"));
    };
}

pub(crate) use pattern;
