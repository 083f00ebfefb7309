//! The archive: an append-only chain of signed entries, most of them ticks.
//!
//! A tick holds captures as WARC records and observations as JSON lines. The captures are the
//! evidence; the rows can be derived from them again, byte for byte, and the index from the rows.
//! Nothing here touches the network. `docs/archive-format.md` describes every file.

#[doc(hidden)]
pub mod alerts;
mod archive;
mod audit;
mod entry;
mod error;
pub mod export;
mod files;
mod filing;
mod frames;
pub mod history;
mod index;
mod keys;
mod list;
mod offload;
mod period;
mod record;
pub mod regrade;
mod rows;
mod seal;
pub mod shipping;
mod tick;
pub mod vantages;
pub mod verify;
#[doc(hidden)]
pub mod view;
mod warc;

pub use archive::{Archive, CollectorLock};
pub use audit::FiledAudit;
pub use entry::Entry;
pub use error::{Error, Result};
pub use filing::{Filing, Instrument};
pub use index::Index;
pub use keys::PublicKey;
pub use list::{HostBlock, TargetList};
pub use period::Period;
pub use record::{Correction, Gap, ListRef, Offload, Plan, Record, Tally, Tick, tick_id};
pub use seal::{Digest, FileDigest, Seal};
pub use tick::{Cover, Event, OpenTick};

/// The format that this version writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;
