//! The shell of a self-contained page. maud escapes all text, and the policy lets nothing run or load.

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub const STYLE: &str = include_str!("report.css");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Bad,
    Unsure,
    Quiet,
}

/// The words say it all, and the colour only repeats them.
pub fn badge(tone: Tone, words: &str) -> Markup {
    let class = match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Unsure => "unsure",
        Tone::Quiet => "quiet",
    };
    html! { span class={ "badge " (class) } { (words) } }
}

pub fn document(title: &str, body: &Markup) -> String {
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
    page.into_string().lines().map(|line| super::escape::terminal(line) + "\n").collect()
}
