//! The tables, their versions, and opening a file of any of them.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::{CacheError, CacheResult};

/// Each takes a file from the version before it to the next. Add to the list, and never change what is in it.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE code (hash INTEGER NOT NULL UNIQUE, bytes INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE TABLE programs (hash INTEGER NOT NULL UNIQUE, data BLOB NOT NULL);
    CREATE TABLE pipelines (
        id INTEGER PRIMARY KEY, family INTEGER NOT NULL, hash INTEGER NOT NULL,
        uses INTEGER NOT NULL, last_used INTEGER NOT NULL, data BLOB NOT NULL,
        UNIQUE (family, hash)
    );
"];

/// The version of the schema that this Heaviside writes. It reads all up to it.
pub const VERSION: u32 = MIGRATIONS.len() as u32;

const APPLICATION_ID: [u8; 4] = *b"Hvsd";
pub(super) const PAGE_BYTES: usize = 4096;

/// How long to wait for another process's transaction.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

/// Whether a file that starts with these bytes is a cache, of any version.
pub fn is_cache(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0") && head.get(68..72) == Some(&APPLICATION_ID)
}

/// The version that the head of a cache states.
pub(super) fn stated_version(head: &[u8]) -> Option<u32> {
    head.get(60..)?.first_chunk().copied().map(u32::from_be_bytes).filter(|_| is_cache(head))
}

/// A connection that sees the present version. A file that may not be written is migrated in a temporary copy.
pub(super) fn connect(path: &Path, access: Access) -> CacheResult<Connection> {
    connect_with(path, access, MIGRATIONS)
}

fn connect_with(path: &Path, access: Access, migrations: &[&str]) -> CacheResult<Connection> {
    // SQLite gives some relative names a meaning of their own.
    let path = std::path::absolute(path)?;
    if path.is_dir() {
        return Err(CacheError::Io("it is a folder".into()));
    }
    // Even a reader may have to roll back what a killed writer left. SQLite falls back to reading where it must.
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, access == Access::Write);
    let mut connection =
        Connection::open_with_flags(&path, flags).map_err(|error| why_unopened(&path, access, error))?;
    configure(&connection)?;
    let version = checked_version(&*connection.transaction()?, migrations)?;
    if version == migrations.len() {
        return Ok(connection);
    }
    if access == Access::Write {
        match migrate(&mut connection, migrations) {
            Err(CacheError::ReadOnly | CacheError::DiskFull) if version > 0 => {}
            outcome => return outcome.map(|()| connection),
        }
    }
    let mut copy = Connection::open("")?;
    Backup::new(&connection, &mut copy)?.run_to_completion(i32::MAX, Duration::from_millis(10), None)?;
    configure(&copy)?;
    migrate(&mut copy, migrations)?;
    copy.pragma_update(None, "query_only", true)?;
    Ok(copy)
}

/// SQLite only says that it could not.
fn why_unopened(path: &Path, access: Access, error: rusqlite::Error) -> CacheError {
    match std::fs::File::options().read(true).append(access == Access::Write).create(access == Access::Write).open(path)
    {
        Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied && !path.exists() => CacheError::ReadOnly,
        Err(cause) => cause.into(),
        Ok(_) => error.into(),
    }
}

fn configure(connection: &Connection) -> CacheResult<()> {
    connection.busy_timeout(PATIENCE)?;
    // Players share caches, and a schema can hold programs of its own.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    // Rows are found by hash, so the indexes should fit. A negative size counts KiB.
    connection.pragma_update(None, "cache_size", -8 << 10)?;
    // A salvage reads every page, and must not find rows that were removed.
    let pragmas = format!("PRAGMA page_size = {PAGE_BYTES}; PRAGMA secure_delete = ON; PRAGMA cell_size_check = ON");
    Ok(connection.execute_batch(&pragmas)?)
}

/// Fails if a later Heaviside has migrated the file since it was opened.
pub(super) fn check_version(connection: &Connection) -> CacheResult<()> {
    version(connection, MIGRATIONS).map(drop)
}

/// Also fails unless the tables and indexes are those of that version. A stranger's could compute a column of any size,
/// or lack the indexes that keep a lookup quick.
fn checked_version(connection: &Connection, migrations: &[&str]) -> CacheResult<usize> {
    let definitions = |connection: &Connection| {
        let sql =
            "SELECT name, sql FROM sqlite_schema WHERE type IN ('table', 'index') AND name NOT GLOB 'sqlite_stat*'";
        let mut select = connection.prepare(sql)?;
        select.query_map([], |row| row.try_into())?.collect::<Result<BTreeSet<(String, Option<String>)>, _>>()
    };
    let (version, model) = (version(connection, migrations)?, Connection::open_in_memory()?);
    migrations[..version].iter().try_for_each(|migration| model.execute_batch(migration))?;
    match definitions(connection)? == definitions(&model)? {
        true => Ok(version),
        false => Err(CacheError::Corrupt("its tables are not those of its version".into())),
    }
}

/// It is 0 for an empty database.
fn version(connection: &Connection, migrations: &[&str]) -> CacheResult<usize> {
    let number = |sql| connection.prepare_cached(sql)?.query_row([], |row| row.get(0)).map(i32::cast_unsigned);
    let (application, version) = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    match (application.to_be_bytes(), version as usize) {
        (APPLICATION_ID, 0) => Err(CacheError::Corrupt("it has no version".into())),
        (APPLICATION_ID, known) if known <= migrations.len() => Ok(known),
        (APPLICATION_ID, _) => Err(CacheError::Newer(version)),
        ([0, 0, 0, 0], 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(0),
        _ => Err(CacheError::NotACache),
    }
}

fn migrate(connection: &mut Connection, migrations: &[&str]) -> CacheResult<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    for migration in &migrations[version(&transaction, migrations)?..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", i32::from_be_bytes(APPLICATION_ID))?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_file_is_migrated_whole_or_not_at_all_and_only_by_a_writer() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("cache");
        connect(path, Access::Write).unwrap().execute("INSERT INTO programs VALUES (5, x'')", []).unwrap();
        let before = std::fs::read(path).unwrap();
        assert_eq!(stated_version(&before), Some(VERSION));

        let later = [MIGRATIONS, &["ALTER TABLE programs ADD extra DEFAULT 2"]].concat();
        let read = |access| {
            let connection = connect_with(path, access, &later).unwrap();
            connection.query_row("SELECT hash * extra FROM programs", [], |row| row.get::<_, i32>(0)).unwrap()
        };
        assert_eq!(read(Access::Read), 10);
        assert!(connect_with(path, Access::Write, &[&later[..], &["nonsense"]].concat()).is_err());
        assert_eq!(std::fs::read(path).unwrap(), before);
        assert_eq!(read(Access::Write), 10);
        assert_eq!(connect(path, Access::Write).err(), Some(CacheError::Newer(VERSION + 1)));
    }
}
