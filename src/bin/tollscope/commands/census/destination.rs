//! What `--out` may replace. No command reads the kind of file that it saves there, so an input is
//! never among them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tollscope_census::MAX_ARTIFACT_BYTES;
use tollscope_evidence::json::Json;
use tollscope_evidence::text::decode_file;

use crate::input;

/// Refuses a file that holds anything but `what`. An empty one, or a device, has nothing to lose.
pub fn may_replace(path: &Path, what: &str, is_ours: impl Fn(&str) -> bool) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    // Joined, so that a file named - is not taken for standard input.
    let bytes = input::read_unclaimed(&Path::new(".").join(path), MAX_ARTIFACT_BYTES);
    let text = decode_file(&bytes.context("--out")?);
    ensure!(
        text.trim().is_empty() || is_ours(&text),
        "--out would replace {}, which is not {what}; move it, or choose another name",
        path.display()
    );
    Ok(())
}

/// Refuses a file that holds anything but an earlier artifact of this kind.
pub fn may_replace_artifact(path: &Path, kind: &str) -> Result<()> {
    let stated =
        |text: &str| Json::parse(text).ok()?.object()?.string("artifact").map(|s| s == kind);
    may_replace(path, &format!("an {kind} artifact"), |text| stated(text) == Some(true))
}
