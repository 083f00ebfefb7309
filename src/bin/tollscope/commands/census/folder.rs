//! The folder that draws are published in. Nothing is written there that the guard has not passed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tollscope_census::guard::{self, Defect};
use tollscope_census::series::{self, Entry};
use tollscope_census::{ARTIFACT, Census, Unreadable};
use tollscope_evidence::Timestamp;
use tollscope_report::census_markdown::{REPORT_TITLE, markdown};
use tollscope_report::escape;

use super::{destination, read_census};
use crate::draft::update;
use crate::input;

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
            let name = || input::name(&root.join(SERIES));
            passes(&text).with_context(name).context(LEFT_ALONE)?;
            let latest = folder.earlier.iter().map(Entry::of).collect();
            let defects = check_rows(Some(root), &text, latest).context(LEFT_ALONE)?;
            refuse(defects).with_context(name).context(LEFT_ALONE)?;
        }
        let is_report = |text: &str| text.starts_with(REPORT_TITLE);
        destination::may_replace(&root.join(REPORT), "the report of a census", is_report)?;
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

        // A census.json that was copied here alone is the only copy that we know of.
        if let Some(earlier) = &self.earlier {
            let kept = draw_path(&self.root, earlier.observed_at);
            if !kept.exists() {
                update(&kept, &escape::json_lines(&earlier.to_text()))?;
            }
        }
        update(&draw_path(&self.root, draw.observed_at), &artifact)?;
        for (name, text) in [(ARTIFACT, &artifact), (SERIES, &series), (REPORT, &report)] {
            update(&self.root.join(name), text)?;
        }
        Ok(Written { artifact, report })
    }

    fn series(&self) -> Result<String> {
        let path = self.root.join(SERIES);
        let read = || input::read_whole_text(&path, series::MAX_SERIES_BYTES);
        path.exists().then(read).unwrap_or(Ok(String::new()))
    }
}

const LEFT_ALONE: &str = "nothing was written";

fn draw_path(root: &Path, observed_at: Timestamp) -> PathBuf {
    root.join(DRAWS).join(format!("{}.json", observed_at.strftime("%Y-%m-%dT%H%M%S%.3fZ")))
}

/// Checks the rows of a series against these draws, and against those kept in its folder.
pub fn check_rows(root: Option<&Path>, text: &str, mut draws: Vec<Entry>) -> Result<Vec<Defect>> {
    for time in series::times(text)? {
        let is_given = draws.iter().any(|draw| draw.observed_at() == time);
        let kept = root.map(|root| draw_path(root, time)).filter(|path| !is_given && path.exists());
        match kept.as_deref().map(read_census) {
            Some(Ok(census)) => draws.push(Entry::of(&census)),
            // A series outlives the revisions of the rubric.
            Some(Err(error))
                if !matches!(error.downcast_ref(), Some(Unreadable::UnknownVersion { .. })) =>
            {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(series::check_against(text, &draws)?)
}

pub fn passes(text: &str) -> Result<(), Unreadable> {
    refuse(guard::check(text)?)
}

fn refuse(defects: Vec<Defect>) -> Result<(), Unreadable> {
    if defects.is_empty() { Ok(()) } else { Err(Unreadable::Defective(defects)) }
}
