//! The SQLite index. It is a cache of the rows, and is made again whenever it is missing, broken
//! or of another chain.
//!
//! It keeps a summary of each entry, a tally and the latest reading of each endpoint, and the
//! readings that differ from the one before, so it grows with events and not with rows.

mod chain;
mod changes;
mod read;
mod write;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

pub(crate) use self::chain::Chain;
pub use self::chain::{Filed, Spread, TickSummary};
pub(crate) use self::changes::MAX_WORDS_CHARS;
pub(crate) use self::read::{
    IndexedChange, IndexedEndpoint, converted, count, instant, json, parsed,
};
pub(crate) use self::write::LATENCY_BYTES;
use tollscope_archive::{Archive, Error, Result, files};

/// The name holds the schema's version, so that two versions of tollscope never share a file.
const FILE: &str = "index-1.sqlite";

const SCHEMA: &str = include_str!("schema.sql");
const TABLES: [&str; 7] =
    ["entries", "endpoints", "latest", "changes", "breaks", "differences", "events"];

/// The index of an archive, up to the entries that were sealed when it was opened.
pub struct Index {
    pub(crate) database: Connection,
    path: PathBuf,
}

/// A failure of SQLite, which a fresh index may fix, or of the archive, which it will not.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum Fault {
    Database(#[from] rusqlite::Error),
    Archive(#[from] Error),
}

impl Index {
    /// Brings the index on disk up to date, making it afresh if it is broken.
    pub fn update(archive: &Archive) -> Result<Self> {
        let path = archive.private(FILE)?;
        match Self::synced(archive, &path) {
            Err(Fault::Database(error)) if is_broken(&error) => Self::rebuild(archive),
            other => other.map_err(|fault| archive_error(fault, &path)),
        }
    }

    /// Reads from the index. One that turns out broken is made again, and if the archive's folder
    /// cannot be written, a temporary one is used.
    pub(crate) fn query<T>(
        archive: &Archive,
        read: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        Self::open_and(archive, None, read).map(|(_, found)| found)
    }

    /// As [`Self::query`], but keeps the index. `spare` is where a temporary one is kept from call to call.
    pub(crate) fn open_and<T>(
        archive: &Archive,
        spare: Option<&Path>,
        read: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<(Self, T)> {
        // SQLite takes an empty name for a private temporary file.
        let spare = spare.unwrap_or(Path::new(""));
        let temporary =
            || Self::synced(archive, spare).map_err(|fault| archive_error(fault, Path::new(FILE)));
        let mut index = Self::update(archive).or_else(|_| temporary())?;
        let mut result = read(&index.database);
        if result.as_ref().is_err_and(is_broken) {
            drop(index);
            index = Self::rebuild(archive).or_else(|_| temporary())?;
            result = read(&index.database);
        }
        let found = result.map_err(|error| index.archive_error(error))?;
        Ok((index, found))
    }

    pub(crate) fn archive_error(&self, error: rusqlite::Error) -> Error {
        archive_error(error.into(), &self.path)
    }

    fn rebuild(archive: &Archive) -> Result<Self> {
        for suffix in ["", "-wal", "-shm"] {
            files::remove(&archive.private(&format!("{FILE}{suffix}"))?)?;
        }
        let path = archive.private(FILE)?;
        Self::synced(archive, &path).map_err(|fault| archive_error(fault, &path))
    }

    fn synced(archive: &Archive, path: &Path) -> std::result::Result<Self, Fault> {
        let mut database = Connection::open(path)?;
        database.busy_timeout(Duration::from_secs(120))?;
        database.execute_batch(SCHEMA)?;
        let length = archive.next_sequence()?;
        // One entry in each transaction, so that a collector and a reader can take turns.
        while next_entry(&database, archive)? < length {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let next = next_entry(&transaction, archive)?;
            if next == 0 {
                transaction
                    .execute_batch(&TABLES.map(|table| format!("DELETE FROM {table};")).concat())?;
            }
            if next < length {
                write::add_entry(&transaction, archive, &archive.entry(next)?)?;
            }
            transaction.commit()?;
        }
        Ok(Self { database, path: path.to_owned() })
    }
}

/// The first entry that the index lacks. That is entry 0 if its last seal is not in this chain.
fn next_entry(database: &Connection, archive: &Archive) -> rusqlite::Result<u64> {
    let query = "SELECT entry, seal FROM entries ORDER BY entry DESC LIMIT 1";
    let head = database.query_row(query, (), |row| row.try_into()).optional()?;
    let is_ours = |(entry, seal): &(i64, String)| {
        archive.entry(*entry as u64).is_ok_and(|e| e.digest.to_string() == *seal)
    };
    Ok(head.filter(is_ours).map_or(0, |(entry, _)| entry as u64 + 1))
}

/// Anything but a busy, full or unwritable disk means that the file's content is at fault.
fn is_broken(error: &rusqlite::Error) -> bool {
    use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, ReadOnly, SystemIoFailure};
    !matches!(
        error.sqlite_error_code(),
        Some(DatabaseBusy | DiskFull | ReadOnly | CannotOpen | SystemIoFailure)
    )
}

fn archive_error(fault: Fault, path: &Path) -> Error {
    match fault {
        Fault::Archive(error) => error,
        // The index keeps parts of rows as they were stored, which a later release may have written.
        Fault::Database(rusqlite::Error::FromSqlConversionFailure(_, _, why)) => {
            Error::unreadable(path, why)
        }
        Fault::Database(error) => {
            Error::Io { path: path.to_owned(), cause: std::io::Error::other(error) }
        }
    }
}
