//! Counts a server's handshake records, by their headers, which are never encrypted.
//!
//! rustls does not say how far a failed handshake got, nor that it declined to renegotiate.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

const CHANGE_CIPHER_SPEC: u8 = 20;
pub(super) const HANDSHAKE: u8 = 22;

#[derive(Default)]
pub(crate) struct Records {
    header: [u8; 5],
    header_filled: usize,
    body_left: usize,
    has_greeted: bool,
    has_changed_cipher: bool,
    later_handshakes: u8,
}

impl Records {
    /// Whether the server took up our hello.
    pub fn has_greeted(&self) -> bool {
        self.has_greeted
    }

    /// In TLS 1.2 one record ends the handshake after the change of cipher. Another starts a new one.
    pub fn asks_to_renegotiate(&self) -> bool {
        self.later_handshakes > 1
    }

    fn note(&mut self, mut bytes: &[u8]) {
        loop {
            let skipped = self.body_left.min(bytes.len());
            self.body_left -= skipped;
            let [byte, rest @ ..] = &bytes[skipped..] else { return };
            (self.header[self.header_filled], bytes) = (*byte, rest);
            self.header_filled = (self.header_filled + 1) % self.header.len();
            if self.header_filled == 0 {
                let [kind, _, _, high, low] = self.header;
                self.body_left = u16::from_be_bytes([high, low]).into();
                self.has_greeted |= kind == HANDSHAKE;
                self.has_changed_cipher |= kind == CHANGE_CIPHER_SPEC;
                if kind == HANDSHAKE && self.has_changed_cipher {
                    self.later_handshakes = self.later_handshakes.saturating_add(1);
                }
            }
        }
    }
}

/// A socket that notes the records that are read from it.
pub(crate) struct Watched {
    socket: TcpStream,
    pub records: Records,
}

impl Watched {
    pub fn new(socket: TcpStream) -> Self {
        Self { socket, records: Records::default() }
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?;
        self.records.note(&buffer.filled()[before..]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_counted_however_the_bytes_are_split() {
        let record = |kind| [kind, 3, 3, 0, 3, HANDSHAKE, HANDSHAKE, HANDSHAKE];
        for (kinds, renegotiates) in
            [(&[22, 22, 20, 22, 23][..], false), (&[22, 20, 22, 23, 22][..], true)]
        {
            let wire: Vec<u8> = kinds.iter().copied().flat_map(record).collect();
            for size in 1..=wire.len() {
                let mut records = Records::default();
                wire.chunks(size).for_each(|chunk| records.note(chunk));
                assert_eq!(records.asks_to_renegotiate(), renegotiates, "{size}");
            }
        }
    }
}
