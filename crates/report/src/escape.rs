//! Escapes untrusted text, so that it cannot control a terminal or a shell.

use std::io::{self, Write};

/// Control characters, and the invisible ones that reorder or hide text.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{AD}' | '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{2069}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
}

fn replace_unsafe(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { safe += &spell(c) } else { safe.push(c) }
    }
    safe
}

/// One line in which each control or invisible character is escaped, as in `\u{1b}`.
pub fn terminal(text: &str) -> String {
    replace_unsafe(text, |c| c.escape_default().to_string())
}

/// Escapes each line as [`terminal`] does, and keeps the line feeds.
pub fn lines(text: &str) -> String {
    text.split('\n').map(terminal).collect::<Vec<_>>().join("\n")
}

/// Replaces U+FFFE and U+FFFF, which XML cannot hold even as references.
pub fn xml(text: &str) -> String {
    text.replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}

/// Escapes the unsafe characters that serde leaves raw in a line of JSON. Its value is unchanged.
pub fn json(line: String) -> String {
    if line.bytes().all(|b| b < 0x7F) {
        return line;
    }
    replace_unsafe(&line, |c| {
        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
    })
}

/// Applies [`json`] to each line.
pub fn json_lines(text: &str) -> String {
    text.lines().map(|line| json(line.to_owned()) + "\n").collect()
}

/// Passes UTF-8 text on a line at a time, escaped as by [`json`].
pub struct Lines<W> {
    to: W,
    line: Vec<u8>,
}

impl<W> Lines<W> {
    pub fn new(to: W) -> Self {
        Self { to, line: Vec::new() }
    }
}

impl<W: Write> Write for Lines<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&b| b == b'\n') {
            self.line.extend_from_slice(piece);
            if self.line.pop_if(|last| *last == b'\n').is_some() {
                writeln!(self.to, "{}", json(String::from_utf8_lossy(&self.line).into_owned()))?;
                self.line.clear();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}

/// One shell word that stands for exactly this text.
pub fn shell(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@%+,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    if !word.contains(is_unsafe) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let quoted = word.replace('\\', r"\\").replace('\'', r"\'");
    let bytes = |c: char| c.to_string().bytes().map(|b| format!("\\x{b:02x}")).collect();
    format!("$'{}'", replace_unsafe(&quoted, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\r\n\u{9b}\u{202e}\u{e0041}é'\\$(x)";

    #[test]
    fn a_terminal_gets_no_hazard() {
        assert_eq!(terminal(HOSTILE), r"a\u{1b}[2J\r\n\u{9b}\u{202e}\u{e0041}é'\$(x)");
    }

    #[test]
    fn json_keeps_its_value_and_loses_its_hazards() {
        let line = json(serde_json::to_string(HOSTILE).unwrap());
        assert!(!line.contains(is_unsafe), "{line}");
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), HOSTILE);
    }

    #[test]
    fn lines_are_escaped_however_their_bytes_arrive() {
        let mut lines = Lines::new(Vec::new());
        "a\u{9b}\né\n".bytes().for_each(|byte| lines.write_all(&[byte]).unwrap());
        assert_eq!(String::from_utf8(lines.to).unwrap(), "a\\u009b\né\n");
    }

    #[test]
    #[cfg(unix)]
    fn a_shell_reads_back_the_same_word() {
        for word in [HOSTILE, "it's `id` $HOME", "", "plain-word", "a b", "~", "*"] {
            let script = format!("printf %s {}", shell(word));
            assert!(!script.contains(is_unsafe));
            let printed =
                std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(printed.stdout).unwrap(), word);
        }
    }
}
