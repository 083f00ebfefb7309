//! The SQLite index. It is a cache of the rows, and is made again whenever it is missing, broken
//! or of another chain.
//!
//! It keeps a tally for each endpoint and the readings that differ from the one before, so it
//! grows with events and not with ticks.

mod read;
mod write;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

pub(crate) use self::read::{IndexedChange, IndexedEndpoint};
use crate::{Archive, Error, Result, files};

/// The name holds the schema's version, so that two versions of tollscope never share a file.
const FILE: &str = "index-1.sqlite";

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -8192;
    CREATE TABLE IF NOT EXISTS head (only INTEGER PRIMARY KEY, entry INTEGER NOT NULL, seal TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS endpoints (
        key INTEGER PRIMARY KEY,
        endpoint_id TEXT NOT NULL,
        vantage TEXT NOT NULL,
        host TEXT NOT NULL,
        url TEXT NOT NULL,
        listed_url TEXT,
        method TEXT,
        mcp_tool TEXT,
        first_entry INTEGER NOT NULL,
        readings INTEGER NOT NULL,
        withheld INTEGER NOT NULL,
        not_probed INTEGER NOT NULL,
        fingerprint INTEGER,
        last_tick TEXT,
        last_tick_at INTEGER,
        UNIQUE (endpoint_id, vantage)
    );
    CREATE INDEX IF NOT EXISTS endpoints_by_host ON endpoints (host);
    CREATE TABLE IF NOT EXISTS changes (
        endpoint INTEGER NOT NULL,
        entry INTEGER NOT NULL,
        tick TEXT NOT NULL,
        tick_at INTEGER NOT NULL,
        readings_before INTEGER NOT NULL,
        tick_before TEXT,
        tick_before_at INTEGER,
        reading TEXT NOT NULL,
        UNIQUE (endpoint, entry)
    );
";

/// The index of an archive, up to the entries that were sealed when it was opened.
pub struct Index {
    database: Connection,
    path: PathBuf,
}

/// A failure of SQLite, which a fresh index may mend, or of the archive, which it will not.
enum Fault {
    Database(rusqlite::Error),
    Archive(Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Archive(error)
    }
}

impl Index {
    /// Brings the index on disk up to date, making it afresh if it is broken.
    pub fn update(archive: &Archive) -> Result<Self> {
        let path = archive.private(FILE)?;
        match Self::synced(archive, &path) {
            Err(Fault::Database(error)) if is_broken(&error) => Self::rebuild(archive),
            other => other.map_err(|fault| placed(fault, &path)),
        }
    }

    /// Reads from the index. One that turns out broken is made again, and if the archive's folder
    /// cannot be written, a temporary one is used.
    pub(crate) fn query<T>(
        archive: &Archive,
        read: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        // SQLite takes an empty name for a private temporary file.
        let temporary =
            || Self::synced(archive, Path::new("")).map_err(|fault| placed(fault, Path::new(FILE)));
        let mut index = Self::update(archive).or_else(|_| temporary())?;
        let mut result = read(&index.database);
        if result.as_ref().is_err_and(is_broken) {
            drop(index);
            index = Self::rebuild(archive).or_else(|_| temporary())?;
            result = read(&index.database);
        }
        result.map_err(|error| placed(error.into(), &index.path))
    }

    fn rebuild(archive: &Archive) -> Result<Self> {
        for suffix in ["", "-wal", "-shm"] {
            files::remove(&archive.private(&format!("{FILE}{suffix}"))?)?;
        }
        let path = archive.private(FILE)?;
        Self::synced(archive, &path).map_err(|fault| placed(fault, &path))
    }

    fn synced(archive: &Archive, path: &Path) -> std::result::Result<Self, Fault> {
        let mut database = Connection::open(path)?;
        database.busy_timeout(Duration::from_secs(120))?;
        database.execute_batch(SCHEMA)?;
        let length = archive.len()?;
        // One entry in each transaction, so that a collector and a reader can take turns.
        while next_entry(&database, archive)? < length {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let next = next_entry(&transaction, archive)?;
            if next == 0 {
                transaction.execute_batch("DELETE FROM endpoints; DELETE FROM changes;")?;
            }
            if next < length {
                let entry = archive.entry(next)?;
                write::add_entry(&transaction, archive, &entry)?;
                transaction.execute(
                    "REPLACE INTO head VALUES (1, ?, ?)",
                    (next as i64, entry.digest.to_string()),
                )?;
            }
            transaction.commit()?;
        }
        Ok(Self { database, path: path.to_owned() })
    }
}

/// The first entry that the index lacks. That is entry 0 if its last seal is not in this chain.
fn next_entry(database: &Connection, archive: &Archive) -> rusqlite::Result<u64> {
    let head =
        database.query_row("SELECT entry, seal FROM head", (), |row| row.try_into()).optional()?;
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

fn placed(fault: Fault, path: &Path) -> Error {
    match fault {
        Fault::Archive(error) => error,
        Fault::Database(error) => {
            Error::Io { path: path.to_owned(), cause: std::io::Error::other(error) }
        }
    }
}
