//! A cache file, read and written on the calling thread.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

use super::read::RecentPrograms;
use super::schema::{self, Access};
use super::{CacheError, CacheResult};

/// A cache file, for tools. Any thread may call it, and each call waits for the disk.
/// An emulator wants a [`DiskCache`](super::DiskCache).
///
/// Each call is one transaction unless it says otherwise, and no lock on the file is held between calls.
pub struct CacheFile {
    path: PathBuf,
    access: Access,
    /// It is dropped after a failure, so that the next call finds a file that was repaired or replaced.
    pub(super) connection: Mutex<Option<Connection>>,
    pub(super) recent: Mutex<RecentPrograms>,
    /// The hashes of the pipelines whose use this handle has counted.
    pub(super) used: Mutex<HashSet<i64>>,
}

impl CacheFile {
    /// Opens a cache to read and write it. It is created, with its folder, if need be, and migrated if it is older.
    pub fn create(path: &Path) -> CacheResult<Self> {
        if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
            std::fs::create_dir_all(folder)?;
        }
        Self::unopened(path, Access::Write).connected()
    }

    /// Opens a cache only to read it.
    pub fn open(path: &Path) -> CacheResult<Self> {
        Self::unopened(path, Access::Read).connected()
    }

    pub(super) fn unopened(path: &Path, access: Access) -> Self {
        let (connection, recent, used) = Default::default();
        Self { path: std::path::absolute(path).unwrap_or(path.into()), access, connection, recent, used }
    }

    fn connected(self) -> CacheResult<Self> {
        self.with_connection(|_| Ok(())).map(|()| self)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn with_connection<T>(&self, task: impl FnOnce(&mut Connection) -> CacheResult<T>) -> CacheResult<T> {
        let mut place = self.connection.lock();
        let mut connection = place.take().map_or_else(|| schema::connect(&self.path, self.access), Ok)?;
        task(&mut connection).inspect(|_| *place = Some(connection))
    }

    pub(super) fn reading<T>(&self, task: impl FnOnce(&Connection) -> CacheResult<T>) -> CacheResult<T> {
        self.with_connection(|connection| task(&*connection.transaction()?))
    }

    pub(super) fn writing<T>(&self, mut task: impl FnMut(&Connection) -> CacheResult<T>) -> CacheResult<T> {
        if self.access == Access::Read {
            return Err(CacheError::ReadOnly);
        }
        let mut attempt = || {
            self.with_connection(|connection| {
                let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
                schema::check_version(&transaction)?;
                let value = task(&transaction)?;
                transaction.commit()?;
                Ok(value)
            })
        };
        match attempt() {
            // Another process may have repaired it. SQLite calls a file that was moved aside read-only.
            Err(CacheError::ReadOnly | CacheError::Corrupt(_)) => attempt(),
            outcome => outcome,
        }
    }
}

/// `path` with more at the end of its name.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// A name beside `path` that no other thread or process is using.
pub(super) fn temporary_beside(path: &Path) -> PathBuf {
    use std::hash::{BuildHasher, RandomState};
    beside(path, &format!(".{:016x}.tmp", RandomState::new().hash_one(std::process::id())))
}
