//! Checking, repairing, merging and pruning.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::Serialize;

use super::file::{beside, temporary_beside};
use super::row::Row;
use super::schema::{self, Access};
use super::stored::{self, PipelineLinks, ProgramLink};
use super::wire::Message;
use super::{Added, CacheError, CacheFile, CacheResult, Entry, pages};

/// What was done about a corrupt file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Repair {
    /// What was wrong with it.
    pub cause: String,
    /// Where it lies now, unchanged.
    pub moved_to: PathBuf,
    /// The entries that were copied to the new file.
    pub salvaged: u64,
}

/// What a merge did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    /// What came of the other file's entries.
    pub added: Added,
    /// What is wrong with the other file, if only a part of it could be read.
    pub damage: Option<CacheError>,
}

impl CacheFile {
    /// Reads the whole file, and fails unless its structure is sound and each row matches its hash.
    pub fn check(&self) -> CacheResult<()> {
        let verdict: String =
            self.reading(|connection| Ok(connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?))?;
        if verdict != "ok" {
            return Err(CacheError::Corrupt(verdict.lines().last().unwrap_or_default().to_owned()));
        }
        self.for_each_batch(|_| Ok(()))
    }

    /// Unless the file passes a [check](Self::check), moves it aside and puts all that can be read of it in its place.
    ///
    /// At each moment the path holds either the old file or the whole new one.
    pub fn repair(path: &Path) -> CacheResult<Option<Repair>> {
        let cause = match Self::unopened(path, Access::Read).check() {
            Err(CacheError::Corrupt(cause)) => cause,
            sound_or_unreadable => return sound_or_unreadable.map(|()| None),
        };
        refuse_if_newer(path)?;
        let fresh = temporary_beside(path);
        let replace = || {
            let mut salvaged = Added::default();
            let file = Self::create(&fresh)?;
            pages::scavenge(path, |rows| file.insert(rows, true, &mut salvaged))?;
            drop(file);
            let moved_to = keep_aside(path)?;
            fs::rename(&fresh, path)?;
            Ok(Some(Repair { cause, moved_to, salvaged: salvaged.new }))
        };
        replace().inspect_err(|_| drop(fs::remove_file(&fresh)))
    }

    /// Copies in the entries of another cache, which is only read, in several transactions. Of a corrupt one it takes
    /// what a repair would. `progress` is told the entries so far.
    pub fn merge(&self, other: &Path, mut progress: impl FnMut(Added)) -> CacheResult<Merged> {
        let source = Self::unopened(other, Access::Read);
        let damage = match source.check() {
            Err(error) if !error.is_corruption() => return Err(error),
            verdict => verdict.err(),
        };
        let mut added = Added::default();
        let take = |rows| self.insert(rows, false, &mut added).inspect(|()| progress(added));
        match damage {
            None => source.for_each_batch(take)?,
            Some(_) => refuse_if_newer(other).and_then(|()| pages::scavenge(other, take))?,
        }
        Ok(Merged { added, damage })
    }

    fn insert(&self, mut rows: Vec<Row>, keep_ids: bool, total: &mut Added) -> CacheResult<()> {
        *total += self.writing(|connection| {
            let mut added = Added::default();
            for row in &mut rows {
                let Row::Pipeline { id, .. } = row else {
                    row.insert(connection)?;
                    continue;
                };
                *id = id.filter(|_| keep_ids);
                *(if row.insert(connection)? { &mut added.new } else { &mut added.known }) += 1;
            }
            Ok(added)
        })?;
        Ok(())
    }

    /// Removes these entries, and the programs and code that no entry names. Then it shrinks the file.
    pub fn remove(&self, entries: &[Entry]) -> CacheResult<()> {
        self.writing(|connection| {
            let mut delete = connection.prepare("DELETE FROM pipelines WHERE id = ?")?;
            entries.iter().try_for_each(|entry| delete.execute([entry.id]).map(drop))?;
            keep_named(connection, "programs", "hash, family, data FROM pipelines", |links: PipelineLinks| {
                links.programs
            })?;
            keep_named(connection, "code", "hash, 0, data FROM programs", |link: ProgramLink| vec![link.code])
        })?;
        self.with_connection(|connection| Ok(connection.execute_batch("VACUUM")?))
    }
}

/// Removes the rows of `table` that none of the rows which `naming` selects links to.
fn keep_named<T: Message>(
    connection: &Connection,
    table: &str,
    naming: &str,
    links: fn(T) -> Vec<u64>,
) -> CacheResult<()> {
    let mut named = HashSet::new();
    let mut select = connection.prepare(&format!("SELECT {naming}"))?;
    for row in select.query_map([], |row| <(i64, i64, Vec<u8>)>::try_from(row))? {
        let (hash, family, data) = row?;
        named.extend(links(stored::decode(&data, hash ^ family, "row")?));
    }
    let mut select = connection.prepare(&format!("SELECT hash FROM {table}"))?;
    let present = select.query_map([], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?;
    let mut delete = connection.prepare(&format!("DELETE FROM {table} WHERE hash = ?"))?;
    let mut unnamed = present.into_iter().filter(|hash| !named.contains(&hash.cast_unsigned()));
    Ok(unnamed.try_for_each(|hash| delete.execute([hash]).map(drop))?)
}

/// For a file that SQLite cannot read.
fn refuse_if_newer(path: &Path) -> CacheResult<()> {
    let mut head = Vec::new();
    File::open(path)?.take(100).read_to_end(&mut head)?;
    match schema::stated_version(&head) {
        Some(version) if version > schema::VERSION => Err(CacheError::Newer(version)),
        _ => Ok(()),
    }
}

/// Gives the file a second name that was not taken, and moves any journal there.
fn keep_aside(path: &Path) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let aside = beside(path, &format!(".corrupt-{number}"));
        // The file systems of memory cards have no links.
        let kept = fs::hard_link(path, &aside).or_else(|_| {
            let mut copy = File::create_new(&aside)?;
            io::copy(&mut File::open(path)?, &mut copy).and_then(|_| copy.sync_all())
        });
        match kept {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            kept => {
                kept?;
                // SQLite would play it back into the new file.
                return match fs::rename(beside(path, "-journal"), beside(&aside, "-journal")) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
                    _ => Ok(aside),
                };
            }
        }
    }
}
