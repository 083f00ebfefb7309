//! The names of a table's columns, which are also the keys of a JSON row.

/// The names of the column of URLs, the best first.
pub const URL_NAMES: [&str; 7] =
    ["url", "resource", "endpoint", "endpointurl", "apiurl", "uri", "link"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Url,
    ListedUrl,
    Method,
    Body,
    McpTool,
    LiveFrom,
}

impl Field {
    pub const ALL: [Self; 6] =
        [Self::Url, Self::ListedUrl, Self::Method, Self::Body, Self::McpTool, Self::LiveFrom];

    /// The best name first.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Url => &URL_NAMES,
            Self::ListedUrl => &["listedurl"],
            Self::Method => &["method", "httpmethod", "verb"],
            Self::Body => &["body", "requestbody", "example"],
            Self::McpTool => &["mcptool", "tool", "toolname"],
            Self::LiveFrom => &["livefrom"],
        }
    }

    /// The value under this field's best name, however that is cased, spaced or quoted.
    pub fn among<'n, T, Named>(self, named: impl Fn() -> Named) -> Option<T>
    where
        Named: Iterator<Item = (&'n str, T)>,
    {
        self.names().iter().find_map(|name| {
            named().find(|(written, _)| is_spelling(written, name)).map(|(_, value)| value)
        })
    }

    pub fn is_named(self, written: &str) -> bool {
        self.names().iter().any(|name| is_spelling(written, name))
    }
}

fn is_spelling(written: &str, name: &str) -> bool {
    let letters = written.chars().filter(|c| !c.is_whitespace() && !"_-\"\u{FEFF}".contains(*c));
    letters.map(|c| c.to_ascii_lowercase()).eq(name.chars())
}
