//! Reading entries.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use lru::LruCache;
use rusqlite::{CachedStatement, Connection};
use serde::Serialize;

use super::stored::{self, StoredPipeline, StoredProgram};
use super::{CacheError, CacheFile, CacheResult};
use crate::{PipelineRecord, ProgramRecord};

/// A pipeline in a cache, without its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    /// Its number in the file. They rise in the order of first use.
    pub id: i64,
    /// The sessions that used it; 0 if it was only imported.
    pub uses: i64,
    /// When it was last used, or else imported, in seconds since 1970.
    pub last_used: i64,
}

/// What a cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// The entries.
    pub pipelines: u64,
    /// Those of them that were imported, and that no session has used yet.
    pub unused: u64,
    /// The programs. Those that differ only in their literals share their code.
    pub programs: u64,
    /// The bytes of distinct code.
    pub code_bytes: u64,
    /// What that is compressed to.
    pub compressed_code_bytes: u64,
    /// The size of the file.
    pub file_bytes: u64,
}

/// The programs that were read last, since most are in many pipelines.
pub(super) struct RecentPrograms {
    programs: LruCache<u64, Arc<ProgramRecord>>,
    bytes: usize,
}

impl Default for RecentPrograms {
    fn default() -> Self {
        Self { programs: LruCache::unbounded(), bytes: 0 }
    }
}

impl RecentPrograms {
    const MAX_BYTES: usize = 96 << 20;

    fn get(&mut self, hash: u64) -> Option<Arc<ProgramRecord>> {
        self.programs.get(&hash).cloned()
    }

    fn put(&mut self, hash: u64, program: Arc<ProgramRecord>) {
        let bytes = |it: Arc<ProgramRecord>| size_of_val(&*it) + size_of_val(&*it.code) + size_of_val(&*it.constants);
        self.bytes += bytes(program.clone());
        self.bytes -= self.programs.put(hash, program).map_or(0, bytes);
        while self.bytes > Self::MAX_BYTES
            && let Some((_, oldest)) = self.programs.pop_lru()
        {
            self.bytes -= bytes(oldest);
        }
    }
}

/// An entry whose rows have been read.
///
/// Code is inflated for one entry at a time, and with the file unlocked: a few bytes of rows can name gigabytes.
pub(super) struct Fetched {
    pipeline: StoredPipeline,
    programs: Vec<FetchedProgram>,
}

enum FetchedProgram {
    Recent(Arc<ProgramRecord>),
    Packed(Arc<StoredProgram>, Arc<PackedCode>),
}

struct PackedCode {
    bytes: i64,
    data: Vec<u8>,
}

/// Hands out entries one by one, and fetches them a batch at a time.
pub(super) struct Cursor {
    entries: VecDeque<Entry>,
    /// The rows of the first entries.
    fetched: VecDeque<CacheResult<Fetched>>,
}

impl Cursor {
    pub fn new(entries: Vec<Entry>) -> Self {
        Self { entries: entries.into(), fetched: VecDeque::new() }
    }

    pub fn next(&mut self, file: &CacheFile) -> Option<(Entry, CacheResult<Fetched>)> {
        if self.fetched.is_empty() && !self.entries.is_empty() {
            let count = self.entries.len().min(CacheFile::BATCH);
            let batch = file.reading(|connection| file.fetch(connection, self.entries.range(..count)));
            self.fetched = batch.unwrap_or_else(|error| (0..count).map(|_| Err(error.clone())).collect());
        }
        self.entries.pop_front().zip(self.fetched.pop_front())
    }
}

impl CacheFile {
    /// How many entries to [read](Self::read) at once: enough to hide the cost of locking the file.
    pub const BATCH: usize = 64;

    /// All entries in the order to warm them in: those that most sessions used first, and then by their first use.
    pub fn entries(&self) -> CacheResult<Vec<Entry>> {
        let mut entries = self.reading(|connection| {
            let mut select = connection.prepare_cached("SELECT id, uses, last_used FROM pipelines ORDER BY id")?;
            let rows =
                select.query_map([], |row| Ok(Entry { id: row.get(0)?, uses: row.get(1)?, last_used: row.get(2)? }));
            Ok(rows?.collect::<Result<Vec<_>, _>>()?)
        })?;
        entries.sort_by_key(|entry| Reverse(entry.uses));
        Ok(entries)
    }

    /// The record of each entry, or why that one cannot be read.
    ///
    /// A record may take up to 96 MiB however small the file is, so read a stranger's with [`Self::read_each`].
    pub fn read(&self, entries: &[Entry]) -> Vec<CacheResult<PipelineRecord>> {
        self.read_each(entries).collect()
    }

    /// Like [`Self::read`], with each record made as it is wanted.
    pub fn read_each(&self, entries: &[Entry]) -> impl Iterator<Item = CacheResult<PipelineRecord>> + use<'_> {
        let mut cursor = Cursor::new(entries.to_vec());
        std::iter::from_fn(move || cursor.next(self).map(|(_, fetched)| self.inflate(fetched?)))
    }

    /// Each of [`Self::entries`] with its record, read as they are wanted.
    pub fn into_records(
        self,
    ) -> CacheResult<impl Iterator<Item = (Entry, CacheResult<PipelineRecord>)> + Send + use<>> {
        let mut cursor = Cursor::new(self.entries()?);
        Ok(std::iter::from_fn(move || {
            cursor.next(&self).map(|(entry, fetched)| (entry, fetched.and_then(|it| self.inflate(it))))
        }))
    }

    /// What it holds.
    pub fn summary(&self) -> CacheResult<Summary> {
        self.reading(|connection| {
            let number = |sql: &str| connection.query_row(sql, [], |row| row.get::<_, u64>(0));
            Ok(Summary {
                pipelines: number("SELECT count(*) FROM pipelines")?,
                unused: number("SELECT count(*) FROM pipelines WHERE uses = 0")?,
                programs: number("SELECT count(*) FROM programs")?,
                code_bytes: number("SELECT CAST(total(bytes) AS INTEGER) FROM code")?,
                compressed_code_bytes: number("SELECT CAST(total(length(data)) AS INTEGER) FROM code")?,
                file_bytes: std::fs::metadata(self.path())?.len(),
            })
        })
    }

    /// Entries that name the same row share it, so the batch is no larger than the file.
    fn fetch<'a>(
        &self,
        connection: &Connection,
        entries: impl Iterator<Item = &'a Entry>,
    ) -> CacheResult<VecDeque<CacheResult<Fetched>>> {
        let mut lookup = Lookup::new(connection)?;
        let (mut known_programs, mut known_code) = (HashMap::new(), HashMap::new());
        let mut fetch_program = |lookup: &mut Lookup, hash| {
            if let Some(program) = self.recent.lock().get(hash) {
                return Ok(FetchedProgram::Recent(program));
            }
            let program = known_programs.entry(hash).or_insert_with(|| lookup.program(hash).map(Arc::new)).clone()?;
            let code = known_code.entry(program.code).or_insert_with(|| lookup.code(program.code).map(Arc::new));
            code.clone().map(|code| FetchedProgram::Packed(program, code))
        };
        let fetch_entry = |entry: &Entry| {
            let pipeline = lookup.pipeline(entry.id)?;
            let programs = pipeline.programs.iter().map(|&hash| fetch_program(&mut lookup, hash));
            Ok(Fetched { programs: programs.collect::<CacheResult<_>>()?, pipeline })
        };
        Ok(entries.map(fetch_entry).collect())
    }

    pub(super) fn inflate(&self, Fetched { pipeline, programs }: Fetched) -> CacheResult<PipelineRecord> {
        let programs = programs.into_iter().zip(&pipeline.programs);
        let programs = programs.map(|(program, &hash)| self.inflate_program(hash, program).map(Arc::unwrap_or_clone));
        let programs = programs.collect::<CacheResult<_>>()?;
        Ok(pipeline.into_record(programs))
    }

    fn inflate_program(&self, hash: u64, fetched: FetchedProgram) -> CacheResult<Arc<ProgramRecord>> {
        let (program, code) = match fetched {
            FetchedProgram::Recent(program) => return Ok(program),
            FetchedProgram::Packed(program, code) => (program, code),
        };
        // An earlier entry of the batch may have had it too.
        if let Some(program) = self.recent.lock().get(hash) {
            return Ok(program);
        }
        let words = stored::unpack(&code.data, code.bytes, program.code.cast_signed())?;
        let program = Arc::new(program.to_record(words));
        self.recent.lock().put(hash, program.clone());
        Ok(program)
    }
}

/// Finds rows by their keys.
pub(super) struct Lookup<'a> {
    pipelines: CachedStatement<'a>,
    programs: CachedStatement<'a>,
    code: CachedStatement<'a>,
}

impl<'a> Lookup<'a> {
    pub fn new(connection: &'a Connection) -> CacheResult<Self> {
        Ok(Self {
            pipelines: connection.prepare_cached("SELECT hash, family, data FROM pipelines WHERE id = ?")?,
            programs: connection.prepare_cached("SELECT data FROM programs WHERE hash = ?")?,
            code: connection.prepare_cached("SELECT bytes, data FROM code WHERE hash = ?")?,
        })
    }

    pub fn pipeline(&mut self, id: i64) -> CacheResult<StoredPipeline> {
        let mut rows = self.pipelines.query([id])?;
        let row = rows.next()?.ok_or(CacheError::Missing)?;
        let hash = row.get::<_, i64>(0)? ^ row.get::<_, i64>(1)?;
        stored::decode(blob(row, 2)?, hash, "pipeline").and_then(StoredPipeline::within_limits)
    }

    pub fn program(&mut self, hash: u64) -> CacheResult<StoredProgram> {
        let mut rows = self.programs.query([hash.cast_signed()])?;
        stored::decode(blob(rows.next()?.ok_or(CacheError::Missing)?, 0)?, hash.cast_signed(), "program")
    }

    fn code(&mut self, hash: u64) -> CacheResult<PackedCode> {
        let mut rows = self.code.query([hash.cast_signed()])?;
        let (bytes, data) = rows.next()?.ok_or(CacheError::Missing)?.try_into()?;
        Ok(PackedCode { bytes, data })
    }
}

fn blob<'a>(row: &'a rusqlite::Row, column: usize) -> rusqlite::Result<&'a [u8]> {
    Ok(row.get_ref(column)?.as_blob()?)
}
