//! Why a cache could not be read or written.

use std::io;

use rusqlite::ErrorCode;

/// The result of a call into the disk cache.
pub type CacheResult<T> = Result<T, CacheError>;

/// A failure of the disk cache, or of one entry. None loses what was committed before.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CacheError {
    /// The file is another program's database. It was left untouched.
    #[error("it is a database, but not a Heaviside cache")]
    NotACache,
    /// A later Heaviside wrote the file. It was left untouched.
    #[error("it is of version {0}, which is newer than version {known} of this Heaviside", known = super::VERSION)]
    Newer(u32),
    /// The file is damaged: see [`CacheFile::repair`](super::CacheFile::repair).
    #[error("it is corrupt: {0}")]
    Corrupt(String),
    /// There is no room.
    #[error("the disk is full")]
    DiskFull,
    /// The file or its folder cannot be written.
    #[error("the file or its folder is read-only")]
    ReadOnly,
    /// Another process has held the file for too long.
    #[error("another process keeps it locked")]
    Busy,
    /// The system or SQLite failed for another reason.
    #[error("{0}")]
    Io(String),
    /// The entry, or a program that it names, is not in the file. Its next use brings it back.
    #[error("a part of the entry is missing")]
    Missing,
    /// The entry holds a value that only a later Heaviside knows.
    #[error("the entry holds a value that this version does not know")]
    UnknownValue,
    /// The record has more than six programs, or one of more than 16 MiB.
    #[error("the entry has more than 6 programs, or more than 16 MiB of code in one")]
    TooLarge,
}

impl CacheError {
    /// Whether a [repair](super::CacheFile::repair) would help.
    pub fn is_corruption(&self) -> bool {
        matches!(self, Self::Corrupt(_))
    }
}

impl From<rusqlite::Error> for CacheError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => Self::ReadOnly,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Busy,
            // Our statements suit our schema and its data, so a missing table or a value of another type is damage.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
                Self::Corrupt(error.to_string())
            }
            Some(_) => Self::Io(error.to_string()),
        }
    }
}

impl From<io::Error> for CacheError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            _ => Self::Io(error.to_string()),
        }
    }
}
