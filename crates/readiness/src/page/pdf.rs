//! The text of a PDF, within limits.
//!
//! lopdf's own extraction joins lines that are placed by position, and a version is found by its line.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::catch_unwind;

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Encoding, LoadOptions, Object, ObjectId};

const MAX_FILE_BYTES: usize = 4 << 20;
/// For all of a file's packed objects together, and again for any one page or font.
const MAX_INFLATED_BYTES: usize = 1 << 20;
const MAX_CONTENT_BYTES: usize = 16 << 20;
const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_PAGES: usize = 300;
const MAX_FONTS: usize = 64;

/// A move of this many thousandths of the font's size is a space.
const WORD_GAP: f32 = 150.0;

thread_local! {
    /// lopdf's filter is a plain function, so its budget has nowhere else to live.
    static PACKED_BYTES_LEFT: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn text(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err("it is a PDF of more than 4 MiB".to_owned());
    }
    match catch_unwind(|| extract(bytes)) {
        Ok(Ok(text)) if text.contains(char::is_alphanumeric) => Ok(text),
        Ok(Ok(_)) => Err("it is a PDF with no text that we can extract".to_owned()),
        Ok(Err(error)) => Err(format!("it is a PDF that we cannot read ({error})")),
        Err(_) => Err("it is a PDF that we cannot read".to_owned()),
    }
}

fn within_budget(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    if let Some(packed) = object.as_stream().ok().filter(|stream| stream.dict.has_type(b"ObjStm")) {
        let left = PACKED_BYTES_LEFT.take();
        let inflated = packed.get_plain_content_with_limit(left).ok()?;
        PACKED_BYTES_LEFT.set(left.checked_sub(inflated.len())?);
    }
    Some((id, object.clone()))
}

fn extract(bytes: &[u8]) -> Result<String, Box<dyn std::error::Error>> {
    PACKED_BYTES_LEFT.set(MAX_INFLATED_BYTES);
    let mut options = LoadOptions::with_max_decompressed_size(MAX_INFLATED_BYTES);
    options.filter = Some(within_budget);
    let document = Document::load_mem_with_options(bytes, options)?;
    let mut reader = Reader { document: &document, fonts: Vec::new(), text: String::new() };
    let mut content_bytes = 0;
    for (page, number) in document.page_iter().zip(1..) {
        let content = document.get_page_content_with_limit(page, MAX_INFLATED_BYTES)?;
        content_bytes += content.len();
        if number > MAX_PAGES || content_bytes > MAX_CONTENT_BYTES {
            return Err("it passes our limit of 300 pages and 16 MiB of content".into());
        }
        reader.read_page(&Content::decode(&content)?.operations, &document.get_page_fonts(page)?);
    }
    Ok(reader.text)
}

struct Reader<'d> {
    document: &'d Document,
    fonts: Vec<(&'d Dictionary, Option<Encoding<'d>>)>,
    text: String,
}

impl<'d> Reader<'d> {
    fn read_page(&mut self, operations: &[Operation], named: &BTreeMap<Vec<u8>, &'d Dictionary>) {
        let (mut font, mut line, mut shown_line) = (None, 0.0, f32::NAN);
        for Operation { operator, operands } in operations {
            let number =
                |at: usize| operands.get(at).and_then(|n| n.as_float().ok()).unwrap_or(0.0);
            match operator.as_str() {
                "Tf" => {
                    let name = operands.first().and_then(|name| name.as_name().ok());
                    font = name.and_then(|name| self.font(named.get(name)?));
                }
                "BT" => line = 0.0,
                "Td" | "TD" => line += number(1),
                "Tm" => line = number(5),
                "T*" | "'" | "\"" => shown_line = f32::NAN,
                _ => {}
            }
            if matches!(operator.as_str(), "Tj" | "TJ" | "'" | "\"") {
                if std::mem::replace(&mut shown_line, line) != line {
                    self.text.push('\n');
                }
                font.zip(operands.last())
                    .into_iter()
                    .for_each(|(font, shown)| self.show(font, shown));
            }
        }
    }

    fn font(&mut self, font: &'d Dictionary) -> Option<usize> {
        self.fonts.iter().position(|(held, _)| std::ptr::eq(*held, font)).or_else(|| {
            (self.fonts.len() < MAX_FONTS).then(|| {
                let encoding = font.get_font_encoding_with_limit(self.document, MAX_INFLATED_BYTES);
                self.fonts.push((font, encoding.ok()));
                self.fonts.len() - 1
            })
        })
    }

    fn show(&mut self, font: usize, shown: &Object) {
        let Some(encoding) = &self.fonts[font].1 else { return };
        let parts = shown.as_array().map_or(std::slice::from_ref(shown), Vec::as_slice);
        for part in parts {
            match part {
                _ if self.text.len() > MAX_TEXT_BYTES => return,
                Object::String(bytes, _) => {
                    self.text.extend(Document::decode_text(encoding, bytes))
                }
                gap if gap.as_float().is_ok_and(|gap| gap < -WORD_GAP) => self.text.push(' '),
                _ => {}
            }
        }
    }
}
