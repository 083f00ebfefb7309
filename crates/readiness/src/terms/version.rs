//! Finding a version by pattern. A match is never looked at again, so the pattern is narrow.

use tollscope_evidence::text;

use crate::Rubric;
use crate::page::words;

/// A word can be of any length, so the two ends are bounded in characters too.
const MAX_CHARS_FOR_A_WORD: usize = 40;

/// The lines that a title and what belongs to it take up.
const TITLE_LINES: usize = 3;

/// Stands where text was cut, so that the cut is no start or end of a line.
const CUT: &str = "…";

/// The start and the end of a document, where a version would stand.
pub(super) fn ends(text: &str, rubric: &Rubric) -> String {
    let (head, tail) =
        (rubric.parameters().version_head_words, rubric.parameters().version_tail_words);
    let count = words::spans(text).count();
    if count <= head + tail {
        return text::excerpt(text.trim(), (head + tail) * MAX_CHARS_FOR_A_WORD);
    }
    let start = words::first(text, head);
    let cut = words::first(text, count - tail).len();
    let mark = |before: &str| if before.ends_with('\n') { "" } else { CUT };
    let [start_text, end_text] = [(start, head), (&text[cut..], tail)]
        .map(|(part, words)| text::excerpt(part.trim_start(), words * MAX_CHARS_FOR_A_WORD));
    format!("{start_text}{}\n{CUT}\n{}{end_text}", mark(start), mark(&text[..cut]))
}

/// The first line that states a version.
pub(super) fn stated<'t>(ends: &'t str, rubric: &Rubric) -> Option<&'t str> {
    let lines = ends.lines().map(str::trim).filter(|line| !line.is_empty());
    let before = std::iter::once("").chain(lines.clone());
    let states = |(number, (line, before)): &(usize, (&str, &str))| {
        rubric.version_pattern.find(line).is_some_and(|found| {
            (!is_bare(found.as_str()) || is_subtitle(*number, line))
                && !rubric.version_veto.is_match(&line[..found.end()])
                && (found.start() > 0 || !rubric.version_veto.is_match(before))
        })
    };
    lines.zip(before).enumerate().find(states).map(|(_, (line, _))| line)
}

/// "V60" may be a product and "v4.12.0" a build, when no word says what they are of.
fn is_bare(text: &str) -> bool {
    let mut letters = text.chars().filter(|c| c.is_alphabetic());
    matches!((letters.next(), letters.next()), (Some('v' | 'V'), None))
}

/// Such a number is the document's own on a line to itself under the title.
fn is_subtitle(number: usize, line: &str) -> bool {
    number < TITLE_LINES && is_bare(line) && line.contains(['v', '.'])
}
