//! Finding a version by pattern. A match is never looked at again, so the pattern is narrow.

use tollscope_evidence::text;

use crate::Rubric;
use crate::page::words;

/// A word can be of any length, so the two ends are bounded in characters too.
const MAX_CHARS_FOR_A_WORD: usize = 40;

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
    let states = |(line, before): &(&str, &str)| {
        rubric.version_pattern.find(line).is_some_and(|found| {
            !rubric.version_veto.is_match(&line[..found.end()])
                && (found.start() > 0 || !rubric.version_veto.is_match(before))
        })
    };
    lines.zip(before).find(states).map(|(line, _)| line)
}
