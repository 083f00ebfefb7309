//! Whether a page is in a language in which we know what terms are called.

use crate::page::{Page, words};

const CODES: [&str; 13] =
    ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "ru", "ja", "zh", "ko"];

/// Common in those languages, and rare in their neighbours.
const COMMON_WORDS: &[&str] = &[
    "the", "and", "of", "you", "your", "with", "our", "und", "die", "das", "nicht", "les", "et",
    "des", "vous", "los", "las", "y", "il", "di", "che", "não", "os", "ao", "em", "het", "van",
    "een", "się", "w", "oraz", "och", "att", "что", "это", "или", "если",
];
const SAMPLE_WORDS: usize = 1000;
/// Running text has one of them in at least this many words.
const WORDS_FOR_A_COMMON_ONE: usize = 50;

/// The language that a page declares, if it is none of ours.
pub(crate) fn declared_unknown(page: &Page) -> Option<String> {
    let code = page.language_code();
    let is_code = (2..=3).contains(&code.len()) && code.bytes().all(|b| b.is_ascii_lowercase());
    (is_code && !CODES.contains(&code.as_str())).then_some(code)
}

/// Themes declare English whatever is written in them, so the text has to agree.
pub(super) fn is_known(page: &Page) -> bool {
    let sample = words::first(&page.text, SAMPLE_WORDS).to_lowercase();
    let is_cjk = |c: char| matches!(c, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}');
    let all = words::spans(&sample).map(|span| &sample[span]);
    let common = all.filter(|word| COMMON_WORDS.contains(word) || word.starts_with(is_cjk)).count();
    declared_unknown(page).is_none()
        && common * WORDS_FOR_A_COMMON_ONE >= words::spans(&sample).count()
}
