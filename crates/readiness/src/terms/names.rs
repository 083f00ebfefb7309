//! What terms are called, in the languages that we know.

use unicode_normalization::UnicodeNormalization;

use crate::page::words;

const NAMES: &[&str] = &[
    "terms of service",
    "terms of use",
    "terms of sale",
    "terms of business",
    "terms and conditions",
    "terms & conditions",
    "conditions of use",
    "conditions of sale",
    "user agreement",
    "customer agreement",
    "service agreement",
    "services agreement",
    "subscriber agreement",
    "allgemeine geschäftsbedingungen",
    "allgemeinen geschäftsbedingungen",
    "nutzungsbedingungen",
    "conditions générales",
    "conditions d'utilisation",
    "términos y condiciones",
    "términos de servicio",
    "términos del servicio",
    "términos de uso",
    "condiciones de uso",
    "condiciones generales",
    "termini e condizioni",
    "condizioni generali",
    "termos de uso",
    "termos de serviço",
    "termos e condições",
    "algemene voorwaarden",
    "gebruiksvoorwaarden",
    "regulamin",
    "köpvillkor",
    "användarvillkor",
    "пользовательское соглашение",
    "условия использования",
    "利用規約",
    "服务条款",
    "服務條款",
    "用户协议",
    "이용약관",
];

/// Too common in prose to count there.
const SHORT_NAMES: [&str; 7] = ["terms", "tos", "t&c", "t&cs", "agb", "cgv", "cgu"];

/// With one of these, "terms" are words and no contract.
const OF_VOCABULARY: [&str; 9] = [
    "glossary",
    "dictionary",
    "definitions",
    "explained",
    "jargon",
    "slang",
    "vocabulary",
    "search",
    "common",
];
/// One of these before "terms" makes it part of a sentence.
const PREPOSITIONS: [&str; 6] = ["of", "in", "to", "on", "with", "about"];

const NOT_FOUND: [&str; 22] = [
    "not found",
    "not be found",
    "can't be found",
    "cannot be found",
    "doesn't exist",
    "does not exist",
    "nothing found",
    "nicht gefunden",
    "introuvable",
    "non trouvée",
    "no encontrada",
    "non trovata",
    "não encontrada",
    "niet gevonden",
    "nie znaleziono",
    "hittades inte",
    "не найдена",
    "見つかりません",
    "页面不存在",
    "未找到",
    "找不到",
    "찾을 수 없",
];
/// Titles of pages that stand before the one asked for, and that mention the terms in passing.
const WALLS: [&str; 10] = [
    "before you continue",
    "your privacy",
    "cookie consent",
    "cookie settings",
    "use cookies",
    "sign in",
    "log in",
    "login",
    "create an account",
    "verify your age",
];

fn folded(text: &str) -> String {
    let lower =
        text.nfkc().collect::<String>().to_lowercase().replace('’', "'").replace('\u{AD}', "");
    lower.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether running text names the terms.
pub(super) fn in_text(text: &str) -> bool {
    let text = folded(text);
    NAMES.iter().any(|name| text.contains(name))
}

/// Whether a title or a heading does. That is evidence, where a link is only a lead.
pub(super) fn in_title(title: &str) -> bool {
    let title = folded(title);
    let names = |part: &str| {
        let words: Vec<&str> = label_words(part).collect();
        let Some(at) = words.iter().position(|word| SHORT_NAMES.contains(word)) else {
            return false;
        };
        let is_prominent = at == 0 || at + 1 == words.len() || words.len() <= 4;
        is_prominent && !words[..at].iter().any(|word| PREPOSITIONS.contains(word))
    };
    let is_of_vocabulary = label_words(&title).any(|word| OF_VOCABULARY.contains(&word));
    let parts = title.replace(" - ", "|");
    in_text(&title) || (!is_of_vocabulary && parts.split(['|', '–', '—', '·', ':', '(']).any(names))
}

/// Whether a title says that there is no such page.
pub(super) fn says_not_found(title: &str) -> bool {
    let title = folded(title);
    NOT_FOUND.iter().any(|words| title.contains(words))
        || (label_words(&title).any(|word| word == "404") && !in_title(&title))
}

/// Whether a title is that of a consent or sign-in page.
pub(super) fn is_wall(title: &str) -> bool {
    let title = folded(title);
    WALLS.iter().any(|phrase| words::has_phrase(&title, phrase))
}

fn label_words(label: &str) -> impl Iterator<Item = &str> {
    label.split(|c: char| !c.is_alphanumeric() && c != '&').filter(|word| !word.is_empty())
}

/// Whether a link does.
pub(super) fn in_label(label: &str) -> bool {
    let label = folded(label);
    in_text(&label) || label_words(&label).any(|word| SHORT_NAMES.contains(&word))
}

/// Whether a URL's path does.
pub(super) fn in_path(path: &str) -> bool {
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    in_label(&path.replace(['-', '_'], " "))
}
