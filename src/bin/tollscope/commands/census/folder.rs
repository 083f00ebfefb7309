//! The folder that draws are published in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tollscope_census::guard::{self, Defect};
use tollscope_census::series::{self, Entry};
use tollscope_census::{ARTIFACT, Census, Unreadable};
use tollscope_report::census_files::{DRAWS, Publication, REPORT, SERIES, artifact, draw_path};
use tollscope_report::census_markdown::REPORT_TITLE;

use super::{destination, read_census};
use crate::draft::update;
use crate::input;

const LEFT_ALONE: &str = "nothing was written";

pub struct Folder {
    root: PathBuf,
    earlier: Option<Census>,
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
            guard::pass(&text).with_context(name).context(LEFT_ALONE)?;
            let latest = folder.earlier.iter().map(Entry::of).collect();
            let defects = check_rows(Some(root), &text, latest).context(LEFT_ALONE)?;
            guard::refuse(defects).with_context(name).context(LEFT_ALONE)?;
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

    pub fn publish<'c>(&self, draw: &'c Census) -> Result<Publication<'c>> {
        let publication =
            Publication::new(draw, self.earlier.as_ref(), &self.series()?).context(LEFT_ALONE)?;
        // A census.json that was copied here alone is the only copy that we know of.
        if let Some(earlier) = &self.earlier {
            let kept = self.root.join(draw_path(earlier.observed_at));
            if !kept.exists() {
                update(&kept, &artifact(earlier))?;
            }
        }
        for (path, text) in publication.files() {
            update(&self.root.join(path), text)?;
        }
        Ok(publication)
    }

    fn series(&self) -> Result<String> {
        let path = self.root.join(SERIES);
        let read = || input::read_whole_text(&path, series::MAX_SERIES_BYTES);
        path.exists().then(read).unwrap_or(Ok(String::new()))
    }
}

/// Checks the rows of a series against these draws, and against those kept in its folder.
pub fn check_rows(root: Option<&Path>, text: &str, mut draws: Vec<Entry>) -> Result<Vec<Defect>> {
    for time in series::times(text)? {
        let is_given = draws.iter().any(|draw| draw.observed_at == time);
        let kept =
            root.map(|root| root.join(draw_path(time))).filter(|path| !is_given && path.exists());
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
