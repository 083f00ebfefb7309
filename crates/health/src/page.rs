//! An HTML page split into the parts where a marker can count: attributes, inline scripts, the
//! title and the visible text. A marker quoted in an article is then only visible text.

use html5gum::{State, Token, Tokenizer};

/// A page with this many letters has content, whatever markers it embeds or quotes.
const THIN_PAGE_LETTERS: usize = 2000;

#[derive(Debug)]
pub(crate) struct Tag {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    /// Where the tag stands in the visible text, as a byte offset.
    pub text_offset: usize,
}

impl Tag {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(held, _)| held == name).map(|(_, value)| value.as_str())
    }

    pub fn has_class(&self, class: &str) -> bool {
        self.attribute("class").is_some_and(|all| all.split_whitespace().any(|one| one == class))
    }

    /// JSON in a script tag is a page's data, which can be an article about any marker.
    fn is_data_block(&self) -> bool {
        self.attribute("type").is_some_and(|media| media.to_ascii_lowercase().ends_with("json"))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Page {
    pub tags: Vec<Tag>,
    pub scripts: Vec<String>,
    pub title: String,
    /// Entities are decoded and white space is collapsed.
    pub text: String,
}

/// What the text after a start tag is.
#[derive(Clone, Copy)]
enum Part {
    Visible,
    Script,
    Title,
    Hidden,
}

impl Page {
    /// The page, if it is thin enough for its markers to count.
    pub fn parse_thin(html: &str) -> Option<Self> {
        let mut page = Self::default();
        let mut part = Part::Visible;
        let mut letters = 0;
        let mut tokenizer = Tokenizer::new(html);
        while let Some(Ok(token)) = tokenizer.next() {
            match token {
                Token::StartTag(start) => {
                    let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                    let attributes = start.attributes.iter().map(|(n, v)| (lossy(n), lossy(v)));
                    let (name, attributes) = (lossy(&start.name), attributes.collect());
                    page.break_word();
                    let tag = Tag { name, attributes, text_offset: page.text.len() };
                    let state;
                    (part, state) = page.part_after(&tag);
                    tokenizer.set_state(state);
                    page.tags.push(tag);
                }
                Token::EndTag(_) => {
                    part = Part::Visible;
                    page.break_word();
                }
                Token::String(bytes) => {
                    let text = String::from_utf8_lossy(&bytes);
                    match part {
                        Part::Visible => {
                            // An article in an undeclared charset is still an article.
                            let is_letter =
                                |c: &char| c.is_alphabetic() || *c == char::REPLACEMENT_CHARACTER;
                            letters += text.chars().filter(is_letter).count();
                            push_collapsed(&mut page.text, &text);
                        }
                        Part::Script => page.scripts.push(text.into_owned()),
                        Part::Title => push_collapsed(&mut page.title, &text),
                        Part::Hidden => {}
                    }
                }
                _ => {}
            }
            if letters >= THIN_PAGE_LETTERS {
                return None;
            }
        }
        page.title.truncate(page.title.trim_end().len());
        Some(page)
    }

    /// The visible text from a tag on.
    pub fn text_after(&self, tag: &Tag) -> &str {
        self.text[tag.text_offset..].trim_start()
    }

    pub fn shows_nothing(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// `noscript` is read as markup, as by a client that runs no scripts.
    fn part_after(&self, tag: &Tag) -> (Part, State) {
        match tag.name.as_str() {
            "script" if tag.is_data_block() => (Part::Hidden, State::ScriptData),
            "script" => (Part::Script, State::ScriptData),
            "style" => (Part::Hidden, State::RawText),
            "title" if self.title.is_empty() => (Part::Title, State::RcData),
            "title" | "textarea" => (Part::Visible, State::RcData),
            "iframe" | "xmp" => (Part::Visible, State::RawText),
            _ => (Part::Visible, State::Data),
        }
    }

    fn break_word(&mut self) {
        push_collapsed(&mut self.text, " ");
    }
}

fn push_collapsed(to: &mut String, text: &str) {
    for c in text.chars() {
        if !c.is_whitespace() {
            to.push(c);
        } else if !to.is_empty() && !to.ends_with(' ') {
            to.push(' ');
        }
    }
}
