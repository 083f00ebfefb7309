//! Where a row is.

use std::fmt;

use serde::Serialize;
use tollscope_evidence::text::offset_in;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The page, from 1, if the list came in pages.
    pub page: Option<u32>,
    /// The line, from 1.
    pub line: usize,
    /// The path within a JSON document, such as `items[12]`.
    pub path: Option<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(page) = self.page {
            write!(f, "page {page}, ")?;
        }
        write!(f, "line {}", self.line)?;
        self.path.iter().try_for_each(|path| write!(f, " ({path})"))
    }
}

/// Finds the lines of slices of one text, counting on from the last so as to read it only once.
pub(crate) struct LineCounter<'t> {
    text: &'t str,
    offset: usize,
    line: usize,
}

impl<'t> LineCounter<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    /// `slice` must be borrowed from the text.
    pub fn line_of(&mut self, slice: &str) -> usize {
        let offset = offset_in(self.text, slice);
        let between = &self.text[offset.min(self.offset)..offset.max(self.offset)];
        let breaks = between.matches('\n').count();
        self.line = if offset < self.offset { self.line - breaks } else { self.line + breaks };
        self.offset = offset;
        self.line
    }
}
