//! What terms are called, in the languages that we know.

use unicode_normalization::UnicodeNormalization;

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

/// Whether a title, a heading or a link does.
pub(super) fn in_label(label: &str) -> bool {
    let label = folded(label);
    let mut words = label.split(|c: char| !c.is_alphanumeric() && c != '&');
    in_text(&label) || words.any(|word| SHORT_NAMES.contains(&word))
}

/// Whether a URL's path does.
pub(super) fn in_path(path: &str) -> bool {
    in_label(
        &percent_encoding::percent_decode_str(path).decode_utf8_lossy().replace(['-', '_'], " "),
    )
}
