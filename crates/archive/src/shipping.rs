//! Events on their way from a worker to the archive: their bytes, and the key that signs them.
//!
//! They travel as the WARC records in which they will be stored.

use std::path::Path;

use tollscope_evidence::{Probe, Request};

use crate::hex_text::from_hex;
use crate::keys::SecretKey;
use crate::tick::{Encoder, read_events};
use crate::{At, Digest, Event, PublicKey, Result};

/// Appends an event whose first capture has the number `first`.
pub fn write_event(out: &mut Vec<u8>, event: &Event, first: u64) {
    Encoder::named("shipped").write_event(out, event, first, None);
}

/// Reads back what [`write_event`] wrote for a list of `list_len` targets: each event, whole, with
/// the number of its first capture. It ends at the first fault.
pub fn events(
    bytes: &[u8],
    list_len: usize,
) -> impl Iterator<Item = std::result::Result<(u64, Event), String>> {
    read_events(bytes, list_len).map(|stored| {
        let stored = stored?;
        let sent: Vec<_> = stored.numbers().map(|at| stored.block(at, "request")).collect();
        let with_requests = |probe: Probe| {
            let mut captures = probe.into_captures();
            for (capture, wire) in captures.iter_mut().zip(sent).filter(|(c, _)| c.reply.was_sent())
            {
                let Request { method, url, .. } = &capture.request;
                capture.request = Request::from_wire(*method, url.clone(), wire?)?;
            }
            Probe::new(captures)
        };
        let event = match stored.event {
            Event::Check(probe) => with_requests(probe).map(Event::Check),
            Event::Robots { probe, speaks_for } => {
                with_requests(probe).map(|probe| Event::Robots { probe, speaks_for })
            }
            Event::Probed { target, probe } => {
                with_requests(probe).map(|probe| Event::Probed { target, probe })
            }
            skipped @ Event::Skipped { .. } => Some(skipped),
        };
        Ok((stored.first, event.ok_or("a request is missing, or is not for its URL")?))
    })
}

/// The key with which a worker signs what it sends. Its file is like an archive's key's.
pub struct WorkerKey(SecretKey);

impl WorkerKey {
    /// A key for this run alone.
    pub fn generate() -> Result<Self> {
        SecretKey::generate().map(Self).at(Path::new("the system's randomness"))
    }

    /// The key in a file, which is made if it is not there.
    pub fn load_or_create(path: &Path) -> Result<Self> {
        if path.exists() { SecretKey::load(path) } else { SecretKey::create(path) }.map(Self)
    }

    /// The key that a coordinator is told to trust.
    pub fn public(&self) -> PublicKey {
        self.0.public()
    }

    /// The signature of a message, in hex.
    pub fn sign(&self, message: &[u8]) -> String {
        hex::encode(self.0.sign(&statement(message)))
    }
}

/// Whether [`WorkerKey::sign`] gave this signature for this message under this key.
pub fn is_signed(key: PublicKey, message: &[u8], signature: &str) -> bool {
    from_hex(signature).is_some_and(|signature| key.has_signed(&statement(message), &signature))
}

/// No seal has this prefix, so a signature can never pass for a seal's, even if one key makes both.
fn statement(message: &[u8]) -> Vec<u8> {
    format!("tollscope-worker {}", Digest::of(message)).into_bytes()
}
