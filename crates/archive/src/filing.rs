//! Files that another instrument made, sealed as one entry.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tollscope_evidence::named_enum;

use crate::entry::{RECORD, SEAL};
use crate::seal::is_plain_name;
use crate::{Archive, Entry, Error, Record, Result, files};

named_enum! {
    /// What made a filing.
    pub enum Instrument {
        /// A census of discovery.
        Census = "census",
        /// An audit of readiness.
        Audit = "audit",
    }
}

/// The result of one run of an instrument. Its files are the entry's other files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filing {
    pub instrument: Instrument,
    /// What it is about: an audit's origin, or the digest of a census's frame.
    pub subject: String,
    pub started_at: Timestamp,
}

#[doc(hidden)]
impl Archive {
    /// Seals files, each given by its name and its bytes. A collector may be running.
    pub fn file(&self, filing: Filing, contents: &[(&str, &[u8])]) -> Result<Entry> {
        for &(name, bytes) in contents {
            if !is_plain_name(name) || [SEAL, RECORD].contains(&name) {
                return Err(Error::Refused(format!("{name:?} cannot name a file of an entry")));
            }
            if bytes.len() as u64 > files::MAX_DOCUMENT_BYTES {
                return Err(Error::Refused(format!("{name} is larger than the limit of 64 MiB")));
            }
        }
        self.append(&Record::Filing(filing), contents)
    }
}

impl Entry {
    pub fn filing(&self) -> Option<&Filing> {
        match &self.record {
            Record::Filing(filing) => Some(filing),
            _ => None,
        }
    }

    /// The bytes of one of a filing's files, after checking them against the seal.
    pub fn filed(&self, name: &str) -> Result<Vec<u8>> {
        files::read_document(&self.checked(name)?)
    }
}
