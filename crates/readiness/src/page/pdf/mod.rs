//! The text of a PDF, within limits.
//!
//! lopdf's own extraction joins lines that are placed by position, and a version is found by its line.
//! The limits count work and not seconds, so that a stored audit is judged as the live one was.

mod cost;

use std::cell::Cell;
use std::panic::{catch_unwind, resume_unwind};

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Encoding, LoadOptions, Object, ObjectId, Stream};

const MAX_FILE_BYTES: usize = 4 << 20;
/// For all of a file's packed objects together, and again for any one page or font.
const MAX_INFLATED_BYTES: usize = 1 << 20;
const MAX_CONTENT_BYTES: usize = 16 << 20;
const MAX_TEXT_BYTES: usize = 2 << 20;
const MAX_PAGES: usize = 300;
const MAX_FONTS: usize = 64;
const MAX_FORM_DEPTH: usize = 8;
/// For a file's objects, and again for any one page. A token takes about 120 bytes once parsed.
const MAX_TOKENS: usize = 600_000;
/// Tokens of content, operations run and codes of fonts, for the whole file.
const MAX_WORK: usize = 3_000_000;
const WORK_OF_AN_OPERATION: usize = 4;
/// One code can stand for hundreds of characters, so a long string is decoded in parts.
const DECODED_AT_ONCE: usize = 1024;

/// A move of this many thousandths of the font's size is a space.
const WORD_GAP: f32 = 150.0;
/// Stands for a move along a line until the whole line is known.
const MOVE: char = '\u{1F}';

const TOO_COMPLEX: &str = "it passes our limits on size and complexity";

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;
/// The text, and why some may be missing.
type Extracted = (String, Option<&'static str>);

thread_local! {
    /// lopdf's filter is a plain function, so its budgets have nowhere else to live.
    static PACKED_BYTES_LEFT: Cell<usize> = const { Cell::new(0) };
    static TOKENS_LEFT: Cell<usize> = const { Cell::new(0) };
}

/// Unwinds out of lopdf's loader, which a filter has no other way to stop.
struct OverBudget;

pub(super) fn text(bytes: &[u8]) -> Result<Extracted, String> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err("it is a PDF of more than 4 MiB".to_owned());
    }
    let unread = |why: &str| Err(format!("it is a PDF that we cannot read ({why})"));
    match catch_unwind(|| extract(bytes)) {
        Ok(Ok(read)) if read.0.contains(char::is_alphanumeric) => Ok(read),
        Ok(Ok(_)) => Err("it is a PDF with no text that we can extract".to_owned()),
        Ok(Err(error)) => unread(&error.to_string()),
        Err(stop) if stop.is::<OverBudget>() => unread(TOO_COMPLEX),
        Err(_) => unread("it is malformed"),
    }
}

fn within_budget(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    let stop = || -> ! { resume_unwind(Box::new(OverBudget)) };
    let Some(left) = TOKENS_LEFT.get().checked_sub(cost::of_object(object)) else { stop() };
    TOKENS_LEFT.set(left);
    if let Some(packed) = object.as_stream().ok().filter(|stream| stream.dict.has_type(b"ObjStm")) {
        let bytes_left = PACKED_BYTES_LEFT.get();
        match packed.get_plain_content_with_limit(bytes_left) {
            Ok(inflated) if cost::of_source(&inflated) <= left => {
                PACKED_BYTES_LEFT.set(bytes_left.saturating_sub(inflated.len()));
            }
            _ => stop(),
        }
    }
    Some((id, object.clone()))
}

fn extract(bytes: &[u8]) -> Result<Extracted> {
    if cost::of_source(bytes) > MAX_TOKENS {
        return Err(TOO_COMPLEX.into());
    }
    PACKED_BYTES_LEFT.set(MAX_INFLATED_BYTES);
    TOKENS_LEFT.set(MAX_TOKENS);
    let mut options = LoadOptions::with_max_decompressed_size(MAX_INFLATED_BYTES);
    options.filter = Some(within_budget);
    let document = &Document::load_mem_with_options(bytes, options)?;
    let (fonts, text, doubt, work, content_bytes) = Default::default();
    let mut reader = Reader { document, fonts, text, doubt, work, content_bytes };
    for (page, number) in document.page_iter().zip(1..) {
        if number > MAX_PAGES {
            return Err("it passes our limit of 300 pages".into());
        }
        let (own, inherited) = document.get_page_resources(page)?;
        let inherited = inherited.into_iter().filter_map(|id| document.get_dictionary(id).ok());
        let resources: Vec<_> = own.into_iter().chain(inherited).collect();
        let content = document.get_page_content_with_limit(page, MAX_INFLATED_BYTES)?;
        reader.read(&content, &resources, 0)?;
    }
    let is_guessed = reader.text.contains(MOVE);
    let doubt = reader.doubt.or(is_guessed.then_some("its words are parted only by position"));
    Ok((reader.text.lines().map(spaced).collect::<Vec<_>>().join("\n"), doubt))
}

/// We know no glyph's width. A move is a space in a line that has none and is not set letter by letter.
fn spaced(line: &str) -> String {
    let moves = line.matches(MOVE).count();
    let is_by_word = !line.trim().contains(' ') && line.chars().count() - moves >= 2 * (moves + 1);
    line.replace(MOVE, if is_by_word { " " } else { "" })
}

struct Reader<'d> {
    document: &'d Document,
    fonts: Vec<(&'d Dictionary, Option<Encoding<'d>>)>,
    text: String,
    doubt: Option<&'static str>,
    work: usize,
    content_bytes: usize,
}

impl<'d> Reader<'d> {
    fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        let is_over = self.work > MAX_WORK
            || self.content_bytes > MAX_CONTENT_BYTES
            || self.text.len() > MAX_TEXT_BYTES;
        if is_over { Err(TOO_COMPLEX.into()) } else { Ok(()) }
    }

    /// Reads the content of a page, or of a form that it draws.
    fn read(&mut self, content: &[u8], resources: &[&'d Dictionary], depth: usize) -> Result<()> {
        let tokens = cost::of_source(content);
        if tokens > MAX_TOKENS || depth > MAX_FORM_DEPTH {
            return Err(TOO_COMPLEX.into());
        }
        self.content_bytes += content.len();
        self.spend(tokens)?;
        let document = self.document;
        let (mut font, mut line, mut shown_line, mut has_moved) = (None, 0.0, f32::NAN, false);
        for operation in Content::decode_iter(content) {
            let Operation { operator, operands } = operation?;
            self.spend(WORK_OF_AN_OPERATION)?;
            let number =
                |at: usize| operands.get(at).and_then(|n| n.as_float().ok()).unwrap_or(0.0);
            let resource = |kind: &[u8]| {
                let name = operands.first()?.as_name().ok()?;
                resources.iter().find_map(|all| {
                    let named = all.get_deref(kind, document).and_then(Object::as_dict).ok()?;
                    named.get_deref(name, document).ok()
                })
            };
            match operator.as_str() {
                "Tf" => {
                    font = match resource(b"Font").and_then(|font| font.as_dict().ok()) {
                        Some(named) => self.font(named)?,
                        None => None,
                    }
                }
                "BT" => (line, has_moved) = (0.0, true),
                "Td" | "TD" => (line, has_moved) = (line + number(1), true),
                "Tm" => (line, has_moved) = (number(5), true),
                "T*" | "'" | "\"" => shown_line = f32::NAN,
                "BI" | "Do" => {
                    let drawn = resource(b"XObject").and_then(|object| object.as_stream().ok());
                    self.draw(drawn, resources, depth)?;
                }
                _ => {}
            }
            if matches!(operator.as_str(), "Tj" | "TJ" | "'" | "\"") {
                let is_new_line = std::mem::replace(&mut shown_line, line) != line;
                let gap = std::mem::take(&mut has_moved).then_some(MOVE);
                self.text.extend(is_new_line.then_some('\n').or(gap));
                operands.last().map_or(Ok(()), |shown| self.show(font, shown))?;
            }
        }
        Ok(())
    }

    fn draw(
        &mut self,
        drawn: Option<&'d Stream>,
        outer: &[&'d Dictionary],
        depth: usize,
    ) -> Result<()> {
        let is_form = |drawn: &&Stream| {
            drawn.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|kind| kind == b"Form")
        };
        let Some(form) = drawn.filter(is_form) else {
            self.doubt = Some("it is a PDF with pictures, which may be of text");
            return Ok(());
        };
        let own = form.dict.get_deref(b"Resources", self.document).and_then(Object::as_dict);
        let resources: Vec<_> = own.into_iter().chain(outer.iter().copied()).collect();
        self.content_bytes += form.content.len();
        self.read(&form.get_plain_content_with_limit(MAX_INFLATED_BYTES)?, &resources, depth + 1)
    }

    fn font(&mut self, font: &'d Dictionary) -> Result<Option<usize>> {
        let held = self.fonts.iter().position(|(held, _)| std::ptr::eq(*held, font));
        if held.is_some() || self.fonts.len() == MAX_FONTS {
            return Ok(held);
        }
        if let Ok(map) = font.get_deref(b"ToUnicode", self.document).and_then(Object::as_stream) {
            let map = map.get_plain_content_with_limit(MAX_INFLATED_BYTES)?;
            self.content_bytes += map.len();
            self.spend(cost::of_character_map(&map))?;
        }
        let encoding = font.get_font_encoding_with_limit(self.document, MAX_INFLATED_BYTES);
        self.fonts.push((font, encoding.ok()));
        Ok(Some(self.fonts.len() - 1))
    }

    fn show(&mut self, font: Option<usize>, shown: &Object) -> Result<()> {
        for part in shown.as_array().map_or(std::slice::from_ref(shown), Vec::as_slice) {
            if part.as_float().is_ok_and(|gap| gap < -WORD_GAP) {
                self.text.push(' ');
            }
            for codes in part.as_str().unwrap_or_default().chunks(DECODED_AT_ONCE) {
                let encoding = font.and_then(|font| self.fonts[font].1.as_ref());
                let text = encoding.and_then(|known| Document::decode_text(known, codes).ok());
                if text.as_ref().is_none_or(|text| text.is_empty() || text.contains('\u{FFFD}')) {
                    self.doubt = Some("it is a PDF with a font that we cannot read");
                }
                self.text.extend(text);
                self.spend(codes.len() / 2)?;
            }
        }
        Ok(())
    }
}
