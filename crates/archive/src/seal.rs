//! A seal: the signed list of an entry's files, which also names the seal before it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::hex_text::{from_hex, hex_text};
use crate::keys::SecretKey;
use crate::{At, Error, PublicKey, Result, files};

/// A SHA-256 digest. In text it is 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(pub(crate) [u8; 32]);

impl Digest {
    #[doc(hidden)]
    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The digest of a seal from a copy of its file, whose line ends and margins may have changed
    /// on the way. `None` if the copy is not a seal with a good signature.
    pub fn of_seal_copy(copy: &str) -> Option<Self> {
        let lines = copy.lines().map(str::trim).filter(|line| line.starts_with('{'));
        let bytes: String = lines.flat_map(|line| [line, "\n"]).collect();
        Seal::read(bytes.as_bytes(), Path::new("")).ok().map(|_| Self::of(bytes.as_bytes()))
    }
}

hex_text!(Digest, "a digest is 64 hex digits");

/// A file of an entry, as it lies on disk.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDigest {
    pub name: String,
    pub bytes: u64,
    /// The digest of its stored bytes.
    pub sha256: Digest,
}

impl FileDigest {
    pub(crate) fn of(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        let mut reader = BufReader::with_capacity(256 * 1024, File::open(&path).at(&path)?);
        let (mut hasher, mut bytes) = (Sha256::new(), 0);
        while let chunk @ [_, ..] = reader.fill_buf().at(&path)? {
            hasher.update(chunk);
            let length = chunk.len();
            bytes += length as u64;
            reader.consume(length);
        }
        Ok(Self { name: name.to_owned(), bytes, sha256: Digest(hasher.finalize().into()) })
    }

    /// Checks that the file in `folder` is still this one.
    pub(crate) fn check(&self, folder: &Path) -> Result<()> {
        let found = Self::of(folder, &self.name)?;
        let what = match found.bytes == self.bytes {
            true if found.sha256 == self.sha256 => return Ok(()),
            true => "its bytes are not the ones that were sealed".to_owned(),
            false => format!("it has {} bytes, and {} were sealed", found.bytes, self.bytes),
        };
        Err(Error::damaged(&folder.join(&self.name), what))
    }
}

/// What is signed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal {
    /// The entry's place in the chain, from 0.
    pub sequence: u64,
    /// The digest of the whole seal file before this one.
    pub previous: Option<Digest>,
    pub key: PublicKey,
    /// When, by the signer's clock. Order comes from the chain, never from this.
    pub sealed_at: Timestamp,
    /// Every other file of the entry.
    pub files: Vec<FileDigest>,
}

impl Seal {
    /// The seal's file: one line to be signed, and one with the signature.
    pub(crate) fn signed(&self, key: &SecretKey) -> Vec<u8> {
        let statement = files::stamped("seal", self);
        [&statement[..], signature_line(&key.sign(&statement)).as_bytes()].concat()
    }

    /// Reads a seal's file, and checks its signature against the key that it names.
    ///
    /// Every format keeps these members, so a seal of a later one is checked too. Otherwise a
    /// changed seal could pass for a later one. [`crate::Entry`] looks at the version.
    pub(crate) fn read(bytes: &[u8], path: &Path) -> Result<Self> {
        let (statement, rest) = bytes.split_at(statement(bytes).len());
        if let Err(error @ Error::Damaged { .. }) = files::Stamp::check(statement, "seal", path) {
            return Err(error);
        }
        let seal: Self =
            serde_json::from_slice(statement).map_err(|why| Error::damaged(path, why))?;
        let digits = rest.strip_prefix(b"{\"signature\":\"").and_then(|rest| rest.get(..128));
        let signature = digits.and_then(|digits| from_hex(std::str::from_utf8(digits).ok()?));
        // One spelling only, or the same seal could have two digests.
        let signature = signature.filter(|signature| signature_line(signature).as_bytes() == rest);
        if !signature.is_some_and(|signature| seal.key.has_signed(statement, &signature)) {
            return Err(Error::damaged(path, "its signature does not match"));
        }
        if let Some(file) = seal.files.iter().find(|file| !is_plain_name(&file.name)) {
            return Err(Error::damaged(path, format!("{:?} is not a plain file name", file.name)));
        }
        Ok(seal)
    }

    pub(crate) fn file(&self, name: &str) -> Option<&FileDigest> {
        self.files.iter().find(|file| file.name == name)
    }
}

/// The first line of a seal's file, which is what is signed.
pub(crate) fn statement(file: &[u8]) -> &[u8] {
    file.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default()
}

fn signature_line(signature: &[u8; 64]) -> String {
    format!("{{\"signature\":\"{}\"}}\n", hex::encode(signature))
}

/// Whether a name stays inside its folder, on every system.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b))
}
