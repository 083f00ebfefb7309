//! HTML into its content and its links, in one pass and with no tree.

use html5gum::{StartTag, State, Token, Tokenizer};

use super::{Link, Page};

/// Deeper elements are read as part of their ancestor, which bounds the work for each tag.
const MAX_DEPTH: usize = 256;
const MAX_LINKS: usize = 20_000;
const MAX_LINK_TEXT_BYTES: usize = 200;

const VOID: [&str; 13] = [
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track",
    "wbr",
];
const INLINE: [&str; 20] = [
    "a", "abbr", "b", "bdi", "cite", "code", "em", "font", "i", "label", "mark", "q", "small",
    "span", "strong", "sub", "sup", "time", "u", "wbr",
];
/// Their end tags may be left out, so they would pile up. Nothing depends on being inside one.
const NOT_TRACKED: [&str; 8] = ["p", "li", "dd", "dt", "option", "td", "th", "tr"];

/// Their text is left out, so one that is never closed takes the rest of the page with it.
const LEFT_OUT: [&str; 11] = [
    "dialog", "footer", "header", "iframe", "nav", "noscript", "script", "style", "svg",
    "template", "title",
];
/// Less than this is no document.
const MIN_SWALLOWED_BYTES: usize = 500;
/// Ids and classes of a footer that is a plain `div`.
const FOOTER_NAMES: [&str; 6] =
    ["footer", "site-footer", "page-footer", "main-footer", "global-footer", "colophon"];

/// What an open element and its ancestors make of the text inside them.
#[derive(Clone, Copy, Default)]
struct Within {
    unseen: bool,
    hidden: bool,
    dialog: bool,
    main: bool,
    section: bool,
    nav: bool,
    footer: bool,
    banner: bool,
    json_ld: bool,
    title: Option<usize>,
    link: Option<usize>,
    /// How much text had been left out when the element began.
    left_out_before: usize,
}

#[derive(Default)]
struct Content {
    text: String,
    prose: String,
}

#[derive(Default)]
struct Reader {
    page: Page,
    open: Vec<(String, Within)>,
    body: Content,
    main: Option<Content>,
    left_out_bytes: usize,
    /// The title, the first `h1`, and the first heading of the content.
    titles: [Option<String>; 3],
}

pub(super) fn read(html: &str) -> Page {
    let mut reader = Reader::default();
    let mut tokenizer = Tokenizer::new(html);
    while let Some(Ok(token)) = tokenizer.next() {
        match token {
            Token::StartTag(tag) => tokenizer.set_state(reader.start(&tag)),
            Token::EndTag(tag) => reader.end(&String::from_utf8_lossy(&tag.name)),
            Token::String(bytes) => reader.text(&String::from_utf8_lossy(&bytes)),
            _ => {}
        }
    }
    reader.abandon(0);
    let Reader { page, body, main, titles, .. } = reader;
    let Content { text, prose } = main.unwrap_or(body);
    let titles = titles.into_iter().flatten().map(|title| title.trim().to_owned()).collect();
    Page { titles, text, prose: Some(prose), ..page }
}

impl Reader {
    fn within(&self) -> Within {
        self.open.last().map(|(_, within)| *within).unwrap_or_default()
    }

    fn start(&mut self, tag: &StartTag<()>) -> State {
        let name = String::from_utf8_lossy(&tag.name).into_owned();
        let attribute = |key: &str| {
            let value = tag.attributes.get(key.as_bytes())?;
            Some(String::from_utf8_lossy(value).trim().to_owned())
        };
        let role = attribute("role").unwrap_or_default();
        let is = |element: &str, landmark: &str| name == element || role == landmark;
        self.end_line(&name);

        let mut within = Within { left_out_before: self.left_out_bytes, ..self.within() };
        // HTML would leave `<style/>` open, but in SVG and XHTML it is empty.
        let is_raw =
            matches!(&*name, "script" | "style" | "noscript" | "iframe") && !tag.self_closing;
        let is_whole_page = matches!(&*name, "html" | "body");
        let style = attribute("style").unwrap_or_default().to_ascii_lowercase().replace(' ', "");
        let is_hidden = attribute("hidden").is_some()
            || style.contains("display:none")
            || style.contains("visibility:hidden");
        let is_footer = ["id", "class"].into_iter().filter_map(attribute).any(|names| {
            names.to_ascii_lowercase().split_whitespace().any(|one| FOOTER_NAMES.contains(&one))
        });
        if is("main", "main") && !within.unseen {
            // Whatever holds the main content is no header, but one that was never closed.
            (within.main, within.banner, within.nav, within.footer) = (true, false, false, false);
            self.main.get_or_insert_default();
        }
        within.banner |= role == "banner" || (name == "header" && !within.main && !within.section);
        within.section |= matches!(&*name, "article" | "section");
        within.nav |= is("nav", "navigation");
        within.footer |= is("footer", "contentinfo") || (is_footer && !is_whole_page);
        within.hidden |= is_hidden && !is_whole_page;
        within.dialog |= is("dialog", "dialog")
            || role == "alertdialog"
            || attribute("aria-modal").is_some_and(|value| value == "true");
        within.title = self.title_slot(&name, within).or(within.title);
        within.unseen |= is_raw || matches!(&*name, "template" | "svg" | "title");
        match (&*name, attribute("href")) {
            ("html", _) => self.page.language = attribute("lang").unwrap_or_default(),
            ("base", href) => self.page.base = self.page.base.take().or(href),
            ("a" | "link", Some(href)) if self.page.links.len() < MAX_LINKS => {
                within.link = Some(self.page.links.len());
                let (rel, text) = (attribute("rel").unwrap_or_default(), String::new());
                let (in_footer, in_nav) = (within.footer, within.nav);
                self.page.links.push(Link { href, rel, text, in_footer, in_nav });
            }
            ("script", _) => {
                within.json_ld = attribute("type")
                    .is_some_and(|t| t.eq_ignore_ascii_case("application/ld+json"));
                if within.json_ld {
                    self.page.json_ld.push(String::new());
                }
            }
            _ => {}
        }

        let state = match &*name {
            "script" if is_raw => State::ScriptData,
            "title" if !tag.self_closing => State::RcData,
            _ if is_raw => State::RawText,
            _ => State::Data,
        };
        let is_empty = VOID.contains(&&*name)
            || (tag.self_closing && (within.unseen || LEFT_OUT.contains(&&*name)));
        // Raw text holds no tags, so it can always have one more level.
        let has_room = self.open.len() < MAX_DEPTH || is_raw;
        if !is_empty && !NOT_TRACKED.contains(&&*name) && has_room {
            self.open.push((name, within));
        }
        state
    }

    /// A page's `h1` often stands in a header above its content, so it counts wherever it is.
    fn title_slot(&mut self, name: &str, within: Within) -> Option<usize> {
        let slot = match name {
            _ if within.unseen || within.nav || within.footer => return None,
            _ if within.hidden || within.dialog => return None,
            "title" => 0,
            "h1" if self.titles[1].is_none() && within.banner => 1,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" if !within.banner => 2,
            _ => return None,
        };
        self.titles[slot].is_none().then(|| {
            self.titles[slot] = Some(String::new());
            slot
        })
    }

    fn end(&mut self, name: &str) {
        self.end_line(name);
        if let Some(at) = self.open.iter().rposition(|(open, _)| open == name) {
            self.abandon(at + 1);
            self.open.truncate(at);
        }
    }

    /// Notes what was lost to the elements from this depth on, which end with no tag of their own.
    fn abandon(&mut self, depth: usize) {
        let has_swallowed = |(name, within): &(String, Within)| {
            LEFT_OUT.contains(&name.as_str())
                && self.left_out_bytes - within.left_out_before >= MIN_SWALLOWED_BYTES
        };
        if self.open[depth..].iter().any(has_swallowed) {
            self.page.doubt = Some("some of its text is in an element that is never closed");
        }
    }

    fn end_line(&mut self, name: &str) {
        let contents = self.main.iter_mut().chain([&mut self.body]);
        let texts = contents.flat_map(|content| [&mut content.text, &mut content.prose]);
        for text in texts.chain([&mut self.page.hidden_text]) {
            if !INLINE.contains(&name) && !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
        }
    }

    fn text(&mut self, text: &str) {
        let within = self.within();
        if let Some(block) = self.page.json_ld.last_mut().filter(|_| within.json_ld) {
            block.push_str(text);
        }
        if let Some(slot) = within.title.filter(|slot| *slot == 0 || !within.unseen) {
            push_collapsed(self.titles[slot].get_or_insert_default(), text);
        }
        let is_margin = within.nav || within.footer || within.banner;
        if within.unseen || is_margin || within.dialog {
            self.left_out_bytes += text.trim().len();
        }
        if within.unseen {
            return;
        }
        let link = within.link.map(|at| &mut self.page.links[at].text);
        if let Some(label) = link.filter(|label| label.len() < MAX_LINK_TEXT_BYTES) {
            push_collapsed(label, text);
        }
        if is_margin {
            return;
        }
        if within.hidden || within.dialog {
            push_collapsed(&mut self.page.hidden_text, text);
        }
        // What is hidden may be a folded clause, so it is content. A dialog lies over any page.
        let main = self.main.iter_mut().filter(|_| within.main);
        for content in main.chain([&mut self.body]).filter(|_| !within.dialog) {
            push_collapsed(&mut content.text, text);
            if !within.hidden && within.link.is_none() {
                push_collapsed(&mut content.prose, text);
            }
        }
    }
}

fn push_collapsed(to: &mut String, text: &str) {
    for (index, word) in text.split(char::is_whitespace).enumerate() {
        if index > 0 && !to.is_empty() && !to.ends_with([' ', '\n']) {
            to.push(' ');
        }
        to.push_str(word);
    }
}
