//! The list of operators who have asked not to be probed.

use std::collections::{HashMap, HashSet};

use tollscope_evidence::{Url, host_of, normal_escapes, parse_url, text};

/// Hosts, each with all the names below it, and paths on a host.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct OptOut {
    hosts: HashSet<String>,
    paths: HashMap<String, Vec<String>>,
}

/// A line that cannot be read. It is never passed over: that would probe someone who asked us
/// not to.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
#[non_exhaustive]
pub struct OptOutError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub problem: String,
}

/// Delimiters, quotation marks, and the invisible characters that come with pasted text.
const BETWEEN_ENTRIES: &str = ",;|\"'`<>“”‘’«»\u{FEFF}\u{200B}\u{200E}\u{200F}\u{2060}\u{1A}";

impl OptOut {
    /// What to say of a file that gave an empty list.
    #[doc(hidden)]
    pub const NO_ENTRY: &str = "the --opt-out file has no entry";

    /// Decodes a file, and reads it as [`Self::parse`] does.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, OptOutError> {
        let list = text::decode_file(bytes);
        // What `echo a.test >>` adds to a UTF-16 file decodes with no error, to characters from
        // U+2D00 on. They could pass for a title, part of a host, or part of a comment.
        let is_dot_of_a_host = |c: char| match u32::from(c).to_le_bytes() {
            [b'.', next, 0, 0] | [next, b'.', 0, 0] => next.is_ascii_alphanumeric(),
            _ => false,
        };
        let is_doubtful = |line: &str| {
            let used = if line.ends_with('\n') { without_comment(line) } else { line };
            used.contains(|c| ('\u{2D00}'..='\u{D7FF}').contains(&c))
                || text::is_undecodable(used)
                || line.contains(is_dot_of_a_host)
        };
        if text::is_utf16(bytes)
            && let Some(index) = list.split_inclusive('\n').position(is_doubtful)
        {
            let problem = "it may be UTF-8 that was added to a UTF-16 file; check it, and save the file as UTF-8";
            return Err(OptOutError { line: index + 1, problem: problem.to_owned() });
        }
        Self::parse(&list)
    }

    /// Reads hosts and URLs, separated by line ends, commas, semicolons or spaces. `#` starts a
    /// comment, and titles may come before the first entry.
    pub fn parse(list: &str) -> Result<Self, OptOutError> {
        let mut opt_out = Self::default();
        let mut is_first = true;
        for (line, number) in list.lines().zip(1..) {
            let error = |problem: &str| OptOutError { line: number, problem: problem.to_owned() };
            // UTF-16 with no mark, which may have been added to the end of a comment.
            if line.contains('\0') {
                return Err(error(text::NOT_UTF8));
            }
            let words = without_comment(line).split(is_between_entries);
            let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
            let is_prose = |word: &&str| {
                *word != "localhost"
                    && !word.trim_end_matches(['.', ':']).contains(['.', '/', ':', '@'])
            };
            let is_title = is_first && words.iter().all(is_prose);
            is_first = is_title;
            for word in words.into_iter().filter(|_| !is_title) {
                if text::is_undecodable(word) {
                    return Err(error(text::NOT_UTF8));
                }
                let url = entry(word).ok_or_else(|| {
                    error(&format!("{:?} is neither a host nor a URL", text::excerpt(word, 40)))
                })?;
                opt_out.add(&url);
            }
        }
        Ok(opt_out)
    }

    /// Takes on a list that was read again. If that failed, or the list has gone empty as after a
    /// failed export, this one stays in force and the error says why.
    #[doc(hidden)]
    pub fn update(&mut self, read: Result<Self, String>) -> Result<(), String> {
        let why = match read {
            Ok(list) if list.is_empty() && !self.is_empty() => Self::NO_ENTRY.to_owned(),
            Ok(list) => {
                *self = list;
                return Ok(());
            }
            Err(error) => error,
        };
        Err(format!("{why}; keeping the last good list"))
    }

    /// Adds the entries of another list.
    pub fn extend(&mut self, other: &Self) {
        self.hosts.extend(other.hosts.iter().cloned());
        for (host, paths) in &other.paths {
            self.paths.entry(host.clone()).or_default().extend(paths.iter().cloned());
        }
    }

    fn add(&mut self, url: &Url) {
        let host = host_of(url).to_owned();
        // A template or a wildcard covers all that starts as it does.
        let path = normal_escapes(url.path());
        let open_at = ["*", "/:", "/%7B", "/["]
            .iter()
            .filter_map(|mark| Some(path.find(mark)? + usize::from(mark.len() > 1)));
        match &path[..open_at.min().unwrap_or(path.len())] {
            "/" => drop(self.hosts.insert(host)),
            path => self.paths.entry(host).or_default().push(path.to_owned()),
        }
    }

    /// How many entries it has.
    pub fn len(&self) -> usize {
        self.hosts.len() + self.paths.values().map(Vec::len).sum::<usize>()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a URL is covered, on any scheme and port.
    pub fn covers(&self, url: &Url) -> bool {
        let host = host_of(url);
        let mut names = std::iter::successors(Some(host), |name| Some(name.split_once('.')?.1));
        let is_below = |prefixes: &Vec<String>| {
            let path = normal_escapes(url.path());
            prefixes.iter().any(|prefix| path.starts_with(prefix))
        };
        names.any(|name| self.hosts.contains(name)) || self.paths.get(host).is_some_and(is_below)
    }
}

/// `#1,` or `#A12,` starts a row of a table, and a `#` inside a URL its fragment. Neither is a comment.
fn without_comment(line: &str) -> &str {
    let after_label = line.strip_prefix('#').and_then(|rest| {
        let (label, rest) = rest.split_once([',', ';', '\t', '|'])?;
        let is_label = label.bytes().any(|b| b.is_ascii_digit())
            && label.bytes().all(|b| b.is_ascii_alphanumeric());
        is_label.then_some(rest)
    });
    let line = after_label.unwrap_or(line);
    let is_fragment = |at: usize| {
        let word = line[..at].rsplit(is_between_entries).next().unwrap_or_default();
        word.contains('/') && line[at + 1..].starts_with(|c: char| !c.is_whitespace())
    };
    let comment = line.match_indices('#').find(|&(at, _)| !is_fragment(at));
    comment.map_or(line, |(at, _)| &line[..at])
}

fn is_between_entries(c: char) -> bool {
    c.is_whitespace() || BETWEEN_ENTRIES.contains(c)
}

fn entry(word: &str) -> Option<Url> {
    let word = word.trim_start_matches("*.").trim_start_matches('.');
    // A sentence may end after it. A shorter path covers more, which is the safe side.
    let word = word.trim_end_matches(['.', '…', ':', '!', '?', ')']);
    let url = parse_url(word).or_else(|_| parse_url(&format!("https://{word}"))).ok()?;
    let host = host_of(&url);
    let is_name = host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.[]:".contains(&b));
    let is_network =
        url.domain().is_none() && !word.contains("://") && url.path()[1..].parse::<u8>().is_ok();
    (is_name && !is_network && (host.contains(['.', '[']) || host == "localhost")).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_covers_the_names_below_it_and_a_url_the_paths_below_it() {
        let list = OptOut::parse(
            "Who opted out\n\n*.Shop.test # by e-mail\r\n\"http://api.test:8/v1/\";bücher.test\n",
        )
        .unwrap();
        let covers = |url: &str| list.covers(&url.parse().unwrap());
        assert!(covers("https://shop.test./a") && covers("http://a.b.shop.test:9/"));
        assert!(covers("https://api.test/%761/x") && covers("https://xn--bcher-kva.test/"));
        assert!(
            !covers("https://myshop.test/")
                && !covers("https://api.test/v2")
                && !covers("https://x.api.test/v1/")
        );
        assert_eq!(list.len(), 3);
    }

    #[test]
    fn a_template_or_a_wildcard_covers_what_it_would_be_filled_to() {
        for line in
            ["https://a.test/users/:id/x", "<a.test/users/{id}>", "'a.test/*/'", "a.test/us*s"]
        {
            assert!(
                OptOut::parse(line).unwrap().covers(&"https://a.test/users/42/x".parse().unwrap()),
                "{line}"
            );
        }
    }

    #[test]
    fn what_comes_with_pasted_text_hides_no_entry() {
        for list in [
            "http://a.test/private\u{200B}",
            "“http://a.test/private”",
            "http://a.test/private.",
            "http://a.test/priv…",
            "#1,a.test",
            "#A12,a.test",
            "#2026-01-01, by e-mail\na.test",
            "https://b.test/#/x,a.test",
            "https://b.test/docs#top a.test",
            "http://a.test/private# by e-mail",
            "a.test#by e-mail",
            "b.test|http://a.test/private",
            "sep=;\nWho opted out\nhost\n\u{FEFF}a.test;",
        ] {
            let covered =
                OptOut::parse(list).unwrap().covers(&"https://a.test/private".parse().unwrap());
            assert!(covered, "{list}");
        }
    }

    #[test]
    fn a_line_that_cannot_be_read_is_an_error() {
        for first in ["ops@a.test", "htp://a.test", "https//a.test", "10.0.0.*", "10.0.0.0/24"] {
            assert_eq!(
                OptOut::parse(&format!("# opt-outs\n{first}")).unwrap_err().line,
                2,
                "{first}"
            );
        }
        let error = OptOut::parse("shop.test\nand friends\n").unwrap_err();
        assert_eq!(error.to_string(), "line 2: \"and\" is neither a host nor a URL");
    }

    #[test]
    fn no_entry_is_lost_to_an_encoding() {
        let read = |bytes: &[u8]| OptOut::from_bytes(bytes).map(|list| list.len());
        let refused_at = |bytes: &[u8]| {
            let error = read(bytes).unwrap_err();
            assert!(error.problem.ends_with("save the file as UTF-8"), "{error}");
            error.line
        };
        assert_eq!(read(b"Soci\xE9t\xE9s\na.test # caf\xE9\nb.test"), Ok(2));
        assert_eq!(refused_at(b"a.test\nb\xFCcher.test"), 2);
        assert_eq!(refused_at(b"a.test/caf\xE9"), 1);
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide = |text: &str| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
            assert_eq!(read(&wide("\u{FEFF}“a.test” # 上海\r\nbücher.test")), Ok(2));
            assert_eq!(read(&wide("\u{FEFF}Opt-outs – 2026\r\na.test # it’s – ok™")), Ok(1));
            assert_eq!(refused_at(&wide("# ours\r\na.test")), 1);
            assert_eq!(refused_at(&[b"a.test\n# ours", &wide("b.test")[..]].concat()), 2);
            for (saved, line) in [("", 1), ("# ours", 1), ("Hosts\r\n", 2), ("a.test", 1)] {
                for added in ["b.test", "b.test\n", "b.test\r\n", "https://b.test/x\n"] {
                    let file = [&wide(&format!("\u{FEFF}{saved}")), added.as_bytes()].concat();
                    assert_eq!(refused_at(&file), line, "{saved} {added}");
                }
            }
            let between = [&wide("\u{FEFF}a.test\n")[..], b"bc.test\n", &wide("d.test\n")].concat();
            assert_eq!(refused_at(&between), 2);
            for added in ["b.test", "bc.test\n", "b.test\n", "10.0.0.1\r\n", "https://b.test/x"] {
                let (before, after) = (wide("\u{FEFF}a.test\n# ours"), wide("\r\nd.test\r\n"));
                let in_a_comment = [&before, added.as_bytes(), &after].concat();
                assert_eq!(refused_at(&in_a_comment), 2, "{added}");
            }
        }
    }
}
