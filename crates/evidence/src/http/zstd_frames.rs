//! zstd with no C, for builds without the `libzstd` feature.

use std::io::{self, ErrorKind, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// Reads every frame and checks its checksum, which ruzstd's own reader does not.
pub(super) struct Decoder<'a> {
    frame: FrameDecoder,
    rest: &'a [u8],
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { frame: FrameDecoder::new(), rest: bytes }
    }

    fn start_frame(&mut self) -> io::Result<()> {
        match self.frame.init(&mut self.rest) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                self.rest = self.rest.get(length as usize..).ok_or(ErrorKind::UnexpectedEof)?;
                Ok(())
            }
            started => started.map_err(io::Error::other),
        }
    }
}

impl Read for Decoder<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            let stated = self.frame.get_checksum_from_data();
            if !self.frame.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.rest, one_block).map_err(io::Error::other)?;
            } else if stated.is_some() && stated != self.frame.get_calculated_checksum() {
                return Err(ErrorKind::InvalidData.into());
            } else if self.rest.is_empty() {
                return Ok(0);
            } else {
                self.start_frame()?;
            }
        }
        self.frame.read(out)
    }
}
