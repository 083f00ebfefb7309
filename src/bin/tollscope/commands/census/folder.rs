//! The folder that draws are published in. Nothing is written there that the guard has not passed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tollscope::discovery::census::{Census, Unreadable, guard, markdown, series};

use super::read_census;
use crate::input;
use crate::output::save;
use crate::render::escape;

pub const ARTIFACT: &str = "census.json";
pub const SERIES: &str = "series.csv";
pub const REPORT: &str = "report.md";
const DRAWS: &str = "draws";

pub struct Folder {
    root: PathBuf,
    earlier: Option<Census>,
}

pub struct Written {
    pub artifact: String,
    pub report: String,
}

impl Folder {
    /// Checks what is there already, and writes nothing.
    pub fn open(root: &Path) -> Result<Self> {
        let latest = root.join(ARTIFACT);
        let earlier = latest.exists().then(|| read_census(&latest)).transpose();
        let folder = Self { root: root.to_owned(), earlier: earlier.context(LEFT_ALONE)? };
        let text = folder.series()?;
        if !text.trim().is_empty() {
            let checked = passes(&text).and_then(|()| series::check_columns(&text));
            checked.with_context(|| input::name(&root.join(SERIES))).context(LEFT_ALONE)?;
        }
        Ok(folder)
    }

    /// Shows that the folder can be written, so that a sweep is not made for nothing.
    pub fn prepare(&self) -> Result<()> {
        let made = fs::create_dir_all(self.root.join(DRAWS));
        let tried = made.and_then(|()| tempfile::tempfile_in(&self.root));
        tried.map(drop).with_context(|| format!("cannot write in {}", self.root.display()))
    }

    pub fn publish(&self, draw: &Census) -> Result<Written> {
        let artifact = escape::json_lines(&draw.to_text());
        let series = series::append(&self.series()?, draw).context(LEFT_ALONE)?;
        passes(&artifact).and_then(|()| passes(&series)).context(LEFT_ALONE)?;
        let report = markdown(draw, self.earlier.as_ref());

        let name = format!("{}.json", draw.observed_at.strftime("%Y-%m-%dT%H%M%S%.3fZ"));
        save(&self.root.join(DRAWS).join(name), &artifact)?;
        for (name, text) in [(ARTIFACT, &artifact), (SERIES, &series), (REPORT, &report)] {
            save(&self.root.join(name), text)?;
        }
        Ok(Written { artifact, report })
    }

    fn series(&self) -> Result<String> {
        let path = self.root.join(SERIES);
        let read = || input::read_text_within(&path, series::MAX_SERIES_BYTES);
        path.exists().then(read).unwrap_or(Ok(String::new()))
    }
}

const LEFT_ALONE: &str = "nothing was written";

pub fn passes(text: &str) -> Result<(), Unreadable> {
    let defects = guard::check(text)?;
    if defects.is_empty() { Ok(()) } else { Err(Unreadable::Defective(defects)) }
}
