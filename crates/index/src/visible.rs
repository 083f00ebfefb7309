//! Characters that show nothing. Exports, alerts and reports all spell out the same ones.

/// Whether a character shows nothing, and can reorder or hide the text around it.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{AD}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
        | '\u{2060}'..='\u{206F}' | '\u{FEFF}' | '\u{FFF9}'..='\u{FFFB}' | '\u{E0000}'..='\u{E007F}')
}

/// A character as JSON escapes it, as in `\u202e`.
pub fn json_escape(c: char) -> String {
    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

/// One line, with a space for each control character and each invisible one spelt out.
pub fn line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) {
            line += &json_escape(c);
        } else {
            line.push(if c.is_control() { ' ' } else { c });
        }
    }
    line
}
