//! Files of zstd frames. Each frame holds whole records and a checksum, so it can be read alone,
//! and a file cut at any offset still gives all the frames before the cut.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use zstd::bulk::Compressor;

use crate::{At, Error, Result};

/// A frame is closed once it holds this much: enough to compress well, little to read for one row.
pub(crate) const FRAME_BYTES: usize = 1024 * 1024;

/// A frame holds less than this, so that a damaged or hostile one cannot take all memory.
pub(crate) const MAX_FRAME_BYTES: usize = 256 * 1024 * 1024;

const LEVEL: i32 = 3;

fn compressor() -> io::Result<Compressor<'static>> {
    let mut compressor = Compressor::new(LEVEL)?;
    compressor.include_checksum(true)?;
    Ok(compressor)
}

/// One frame, in memory.
pub(crate) fn compressed(content: &[u8]) -> io::Result<Vec<u8>> {
    compress(&mut compressor()?, content)
}

/// Every frame is made here, so none is written that a reader would refuse.
fn compress(compressor: &mut Compressor<'_>, content: &[u8]) -> io::Result<Vec<u8>> {
    if content.len() >= MAX_FRAME_BYTES {
        return Err(io::Error::other("a frame would pass the limit of 256 MiB"));
    }
    compressor.compress(content)
}

pub(crate) struct FrameWriter {
    /// What the next frame will hold.
    pub pending: Vec<u8>,
    path: PathBuf,
    file: File,
    length: u64,
    compressor: Compressor<'static>,
}

impl FrameWriter {
    /// Opens a file to append after its first `keep` bytes, and drops whatever follows them.
    pub fn open(path: &Path, keep: u64) -> Result<Self> {
        let open = || {
            let mut file =
                OpenOptions::new().create(true).write(true).truncate(false).open(path)?;
            file.set_len(keep)?;
            file.seek(SeekFrom::End(0))?;
            let compressor = compressor()?;
            Ok(Self { pending: Vec::new(), path: path.to_owned(), file, length: keep, compressor })
        };
        open().at(path)
    }

    /// Writes what is pending as one frame, and gives the frame's offset.
    pub fn end_frame(&mut self) -> Result<u64> {
        let frame = compress(&mut self.compressor, &self.pending).at(&self.path)?;
        self.file.write_all(&frame).at(&self.path)?;
        self.pending.clear();
        self.length += frame.len() as u64;
        Ok(self.length - frame.len() as u64)
    }

    pub fn end_frame_if_full(&mut self) -> Result<()> {
        if self.pending.len() >= FRAME_BYTES { self.end_frame().map(drop) } else { Ok(()) }
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().at(&self.path)
    }
}

pub struct Frame {
    pub offset: u64,
    pub end: u64,
    pub content: Vec<u8>,
}

pub struct FrameReader {
    path: PathBuf,
    reader: BufReader<File>,
    offset: u64,
    length: u64,
}

impl FrameReader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        let length = file.metadata().at(path)?.len();
        let reader = BufReader::with_capacity(64 * 1024, file);
        Ok(Self { path: path.to_owned(), reader, offset: 0, length })
    }

    pub fn at(path: &Path, offset: u64) -> Result<Frame> {
        let mut reader = Self::open(path)?;
        reader.offset = reader.reader.seek(SeekFrom::Start(offset)).at(path)?;
        reader.read()
    }

    fn read(&mut self) -> Result<Frame> {
        let offset = self.offset;
        let mut content = Vec::with_capacity(FRAME_BYTES + FRAME_BYTES / 8);
        let decoded = zstd::Decoder::with_buffer(&mut self.reader).and_then(|decoder| {
            decoder.single_frame().take(MAX_FRAME_BYTES as u64).read_to_end(&mut content)
        });
        let why = match decoded {
            // The disk's own errors have a number, and are not to be taken for a torn frame.
            Err(error) if error.raw_os_error().is_some() => return Err(error).at(&self.path),
            Err(error) => error.to_string(),
            Ok(MAX_FRAME_BYTES) => "too large".to_owned(),
            Ok(_) => {
                self.offset = self.reader.stream_position().at(&self.path)?;
                return Ok(Frame { offset, end: self.offset, content });
            }
        };
        Err(Error::damaged(&self.path, format!("the frame at byte {offset} is broken: {why}")))
    }
}

impl Iterator for FrameReader {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        let frame = (self.offset < self.length).then(|| self.read())?;
        if frame.is_err() {
            self.offset = self.length;
        }
        Some(frame)
    }
}

/// The lines of a frame, without their line feeds.
pub fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', content)
        .map(move |end| &content[std::mem::replace(&mut start, end + 1)..end])
}
