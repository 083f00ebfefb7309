//! Notices a sealed file that has been damaged or restored, without reading the whole archive.
//!
//! An entry's files are checked against its seal once, and again whenever their sizes or times change.

use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::io::ErrorKind;

use rusqlite::Connection;
use tollscope_archive::entry::{CAPTURES, ROWS};
use tollscope_archive::{Archive, Error, Result};

use super::chain::{Chain, SetAside};
use super::{Fault, count, json, short_digest, to_json};
use crate::damage::Damage;

/// Changes when anything in an entry's folder is written, replaced or removed.
fn stamp(archive: &Archive, entry: u64) -> i64 {
    let items = std::fs::read_dir(archive.folder_of(entry)).into_iter().flatten().flatten();
    let file = |item: std::fs::DirEntry| {
        let about = item.metadata().ok()?;
        Some((item.file_name().into_string().ok(), about.len(), changed_at(&about)))
    };
    short_digest(&items.filter_map(file).collect::<BTreeSet<_>>())
}

/// A copy can keep a file's time of modification, and cannot keep this one.
#[cfg(unix)]
fn changed_at(about: &Metadata) -> impl Ord + serde::Serialize + use<> {
    use std::os::unix::fs::MetadataExt;
    (about.ctime(), about.ctime_nsec())
}

#[cfg(not(unix))]
fn changed_at(about: &Metadata) -> impl Ord + serde::Serialize + use<> {
    about.modified().ok()
}

/// The stamps of the first so many entries.
pub(crate) fn stamps(archive: &Archive, entries: u64) -> Vec<i64> {
    (0..entries).map(|entry| stamp(archive, entry)).collect()
}

fn check_files(archive: &Archive, entry: u64, offloaded: &BTreeSet<u64>) -> Result<()> {
    let entry = archive.entry(entry)?;
    let is_away = |name: &str| name == CAPTURES && entry.captures_are_away(offloaded);
    let mut names = entry.seal.files.iter().map(|file| &file.name).filter(|name| !is_away(name));
    names.try_for_each(|name| entry.checked(name).map(drop))
}

/// Checks the entries whose stamps have changed, and gives all the damage that is known.
pub(crate) fn survey(
    database: &Connection,
    archive: &Archive,
    chain: &Chain,
    stamps: &[i64],
) -> rusqlite::Result<Vec<Damage>> {
    let read = |row: &rusqlite::Row<'_>| {
        Ok((count(row, "entry")?, (row.get("stamp")?, json(row, "damage")?)))
    };
    let mut known: HashMap<u64, (i64, Option<Damage>)> = database
        .prepare("SELECT * FROM soundness")?
        .query_map((), read)?
        .collect::<rusqlite::Result<_>>()?;
    let mut all: Vec<Damage> = chain.set_aside.iter().map(|one| one.damage.clone()).collect();
    let set_aside: BTreeSet<u64> = all.iter().map(|one| one.entry).collect();
    for (entry, &stamp) in (0..).zip(stamps).filter(|(entry, _)| !set_aside.contains(entry)) {
        if let Some((_, damage)) = known.remove(&entry).filter(|(then, _)| *then == stamp) {
            all.extend(damage);
            continue;
        }
        let fault = check_files(archive, entry, &chain.offloaded).err();
        // Missing captures may be excused by an entry that is not in the index yet.
        let is_missing = |fault: &Error| matches!(fault, Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound);
        let is_final = !fault.as_ref().is_some_and(is_missing);
        let Ok(damage) = fault.map(|fault| Damage::of(archive, entry, fault)).transpose() else {
            continue;
        };
        let damage = damage.map(|damage| Damage { set_aside: false, ..damage });
        if is_final {
            let mut replace = database.prepare_cached("REPLACE INTO soundness VALUES (?, ?, ?)")?;
            replace.execute((entry as i64, stamp, to_json(&damage)))?;
        }
        all.extend(damage);
    }
    all.sort_by_key(|one| one.entry);
    Ok(all)
}

/// The first file that the index needs of an entry and that is damaged.
fn obstacle(archive: &Archive, sequence: u64) -> Result<Option<String>> {
    let check = || {
        // Opened again, since an archive remembers the last list that it read.
        let archive = Archive::open(archive.root())?;
        let entry = archive.entry(sequence)?;
        entry.list().map(|list| archive.list(list)).transpose()?;
        entry.tick().map(|_| entry.checked(ROWS)).transpose()?;
        entry.audit_report().map(drop)
    };
    check().err().map(|error| Ok(Damage::of(archive, sequence, error)?.file)).transpose()
}

impl SetAside {
    /// Gives the error back if it is no damage.
    pub(super) fn of(archive: &Archive, entry: u64, error: Error) -> Result<Self> {
        let has_bytes = matches!(error, Error::Damaged { .. });
        let damage = Damage::of(archive, entry, error)?;
        // A file can match its seal and still make no sense, and then no copy will be better.
        let is_as_sealed = has_bytes && obstacle(archive, entry)?.is_none();
        Ok(Self { can_be_restored: !is_as_sealed, damage, list: None })
    }
}

/// Whether an entry that was set aside is worth another try.
pub(super) fn is_any_restored(
    database: &Connection,
    archive: &Archive,
) -> std::result::Result<bool, Fault> {
    let mut files = BTreeSet::new();
    for SetAside { damage, can_be_restored, .. } in Chain::read(database, false)?.set_aside {
        if can_be_restored
            && files.insert(damage.file.clone())
            && obstacle(archive, damage.entry)? != Some(damage.file)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
