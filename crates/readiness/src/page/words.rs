//! Counting words, in scripts with spaces and without.

use std::ops::Range;

/// Han, kana and Thai, where two characters count as a word.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}'
        | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}' | '\u{20000}'..='\u{323AF}')
}

/// Where each word lies: a run with a letter or a digit in it, or a pair of unspaced characters.
pub(crate) fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        loop {
            let (start, first) = chars.find(|(_, c)| !c.is_whitespace())?;
            if is_unspaced(first) {
                chars.next_if(|(_, c)| is_unspaced(*c));
            } else {
                while chars.next_if(|(_, c)| !c.is_whitespace() && !is_unspaced(*c)).is_some() {}
            }
            let end = chars.peek().map_or(text.len(), |(at, _)| *at);
            if text[start..end].contains(char::is_alphanumeric) {
                return Some(start..end);
            }
        }
    })
}

/// Up to the end of this many words.
pub(crate) fn first(text: &str, words: usize) -> &str {
    &text[..spans(text).nth(words).map_or(text.len(), |next| next.start)]
}

/// Whether a phrase is in a text with no word cut at either of its ends.
pub(crate) fn has_phrase(text: &str, phrase: &str) -> bool {
    let is_spaced = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && !is_unspaced(c));
    let cuts = |left: &str, right: &str| {
        is_spaced(left.chars().next_back()) && is_spaced(right.chars().next())
    };
    text.match_indices(phrase)
        .any(|(at, _)| !cuts(&text[..at], phrase) && !cuts(phrase, &text[at + phrase.len()..]))
}
