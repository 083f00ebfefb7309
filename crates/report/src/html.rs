//! The shell of a self-contained page. maud escapes all text, and the policy lets nothing run or load.

use anstyle::Style;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{escape, style};

/// The style sheet of a report, which the web site extends.
pub const STYLE: &str = include_str!("report.css");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// A coloured label. The colour only repeats what the words say.
pub(crate) fn badge(colour: Style, words: &str) -> Markup {
    html! { span class={ "badge " (style::class(colour)) } { (words) } }
}

pub(crate) fn document(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                main { h1 { (title) } (body) }
                footer { "tollscope " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    // Escaping leaves in the characters that reorder or hide text.
    escape::lines(&page.into_string()) + "\n"
}
