//! The Ed25519 keys that sign seals.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::hex_text::{from_hex, hex_text};
use crate::{At, Error, Result, files};

/// A public key. In text it is 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    pub(crate) fn has_signed(self, message: &[u8], signature: &[u8; 64]) -> bool {
        let check =
            |key: VerifyingKey| key.verify_strict(message, &Signature::from_bytes(signature));
        VerifyingKey::from_bytes(&self.0).and_then(check).is_ok()
    }
}

hex_text!(PublicKey, "a public key is 64 hex digits");

const MAX_FILE_BYTES: u64 = 1024 * 1024;

/// A key that signs seals, or what a worker ships.
pub(crate) struct SecretKey(SigningKey);

#[derive(Serialize, Deserialize)]
struct KeyFile {
    secret: String,
}

impl SecretKey {
    /// Makes a key that is kept nowhere.
    pub fn generate() -> io::Result<Self> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(SigningKey::from_bytes(&secret)))
    }

    /// Makes a key, in a file that only its owner can read.
    pub fn create(path: &Path) -> Result<Self> {
        let secret = Self::generate().at(path)?.0.to_bytes();
        let draft = path.with_added_extension("draft");
        path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
        files::remove(&draft)?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(&draft).at(&draft)?;
        let text = files::stamped("key", &KeyFile { secret: hex::encode(secret) });
        file.write_all(&text).and_then(|()| file.sync_all()).at(&draft)?;
        files::rename_synced(&draft, path)?;
        Ok(Self(SigningKey::from_bytes(&secret)))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let unreadable =
            || Error::Refused(format!("{} is not a tollscope signing key", path.display()));
        if path.metadata().is_ok_and(|found| found.is_dir() || found.len() > MAX_FILE_BYTES) {
            return Err(unreadable());
        }
        let text = tollscope_evidence::text::decode_file(&files::read_document(path)?);
        // The parser's own message could quote the secret.
        let file = files::unstamped::<KeyFile>(text.as_bytes(), "key", path).ok();
        let secret = file.and_then(|file| from_hex(&file.secret));
        secret.map(|secret| Self(SigningKey::from_bytes(&secret))).ok_or_else(unreadable)
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}
