//! A list as its difference from an earlier one: lines to keep, to drop and to add, in order.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::frames::{self, FrameReader, FrameWriter};
use crate::{Error, ListRef, Result, files};

const KIND: &str = "list-difference";

#[derive(Serialize, Deserialize)]
struct Header {
    base: ListRef,
}

/// What to do with the base's next lines.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Run {
    Keep(usize),
    Drop(usize),
}

enum Step {
    Run(Run),
    Add(Vec<u8>),
}

pub(super) struct Difference {
    pub base: ListRef,
    path: PathBuf,
    /// Those that are yet to be taken.
    steps: VecDeque<Step>,
}

impl Difference {
    /// Reads the file of a list that is this many differences from a whole one.
    pub fn read(path: PathBuf, differences: u8) -> Result<Self> {
        let (mut header, mut steps) = (None, VecDeque::new());
        for frame in FrameReader::open(&path)? {
            for line in frames::lines(&frame?.content) {
                if header.is_none() {
                    header = Some(files::unstamped::<Header>(line, KIND, &path)?);
                } else if line.starts_with(b"{\"keep\":") || line.starts_with(b"{\"drop\":") {
                    steps.push_back(Step::Run(files::parse(line, &path)?));
                } else {
                    steps.push_back(Step::Add(line.to_vec()));
                }
            }
        }
        // The count falls with each base, so no chain of them can loop or be long.
        let is_next = |base: &ListRef| {
            base.entry.is_some() && base.differences.checked_add(1) == Some(differences)
        };
        match header.map(|header| header.base).filter(is_next) {
            Some(base) => Ok(Self { base, path, steps }),
            None => Err(Error::damaged(&path, "it does not name the list before it")),
        }
    }
}

/// Passes a whole list's next line, or `None` at its end, through `differences`, oldest first.
pub(super) fn apply(
    differences: &mut [Difference],
    line: Option<&[u8]>,
    visit: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    let Some((Difference { path, steps, .. }, later)) = differences.split_first_mut() else {
        line.into_iter().for_each(visit);
        return Ok(());
    };
    while let Some(Step::Add(added)) = steps.pop_front_if(|step| matches!(step, Step::Add(_))) {
        apply(later, Some(&added), visit)?;
    }
    let (is_kept, left) = match (steps.front_mut(), line) {
        (None, None) => return apply(later, None, visit),
        (Some(Step::Run(Run::Keep(left @ 1..))), Some(_)) => (true, left),
        (Some(Step::Run(Run::Drop(left @ 1..))), Some(_)) => (false, left),
        _ => return Err(Error::damaged(path, "it does not fit the list before it")),
    };
    *left -= 1;
    if *left == 0 {
        steps.pop_front();
    }
    if is_kept { apply(later, line, visit) } else { Ok(()) }
}

pub(super) struct DifferenceWriter {
    writer: FrameWriter,
    /// The run that may still grow.
    run: Option<Run>,
}

impl DifferenceWriter {
    pub fn create(path: &Path, base: ListRef) -> Result<Self> {
        let mut writer = FrameWriter::open(path, 0)?;
        writer.pending = files::stamped(KIND, &Header { base });
        Ok(Self { writer, run: None })
    }

    /// Keeps or drops the base's next line.
    pub fn pass(&mut self, is_kept: bool) {
        match (&mut self.run, is_kept) {
            (Some(Run::Keep(count)), true) | (Some(Run::Drop(count)), false) => *count += 1,
            _ => {
                self.end_run();
                self.run = Some(if is_kept { Run::Keep(1) } else { Run::Drop(1) });
            }
        }
    }

    pub fn add(&mut self, line: &impl Serialize) -> Result<()> {
        self.end_run();
        files::push_json_line(&mut self.writer.pending, line);
        self.writer.end_frame_if_full()
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_run();
        self.writer.end_frame()?;
        self.writer.sync()
    }

    fn end_run(&mut self) {
        if let Some(run) = self.run.take() {
            files::push_json_line(&mut self.writer.pending, &run);
        }
    }
}
