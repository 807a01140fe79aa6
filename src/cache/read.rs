//! Reading entries.

use std::cmp::Reverse;
use std::collections::HashMap;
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

enum Fetched {
    Recent(Arc<ProgramRecord>),
    /// With its code, which is inflated once the connection is free for other threads.
    Packed {
        program: StoredProgram,
        bytes: i64,
        packed: Vec<u8>,
    },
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
    pub fn read(&self, entries: &[Entry]) -> Vec<CacheResult<PipelineRecord>> {
        let mut programs = HashMap::new();
        let pipelines = self.reading(|connection| {
            let mut lookup = Lookup::new(connection)?;
            let pipelines: Vec<_> = entries.iter().map(|entry| lookup.pipeline(entry.id)).collect();
            for &hash in pipelines.iter().flatten().flat_map(|pipeline| &pipeline.programs) {
                programs.entry(hash).or_insert_with(|| self.fetch(&mut lookup, hash));
            }
            Ok(pipelines)
        });
        let programs: HashMap<_, _> =
            programs.into_iter().map(|(hash, fetched)| (hash, fetched.and_then(|it| self.inflate(hash, it)))).collect();
        let assemble = |pipeline: StoredPipeline| {
            let own = pipeline.programs.iter().map(|hash| programs[hash].clone().map(Arc::unwrap_or_clone));
            own.collect::<CacheResult<_>>().map(|own| pipeline.into_record(own))
        };
        match pipelines {
            Ok(pipelines) => pipelines.into_iter().map(|pipeline| pipeline.and_then(assemble)).collect(),
            Err(error) => vec![Err(error); entries.len()],
        }
    }

    /// Each of [`Self::entries`] with its record, read as they are wanted.
    pub fn into_records(
        self,
    ) -> CacheResult<impl Iterator<Item = (Entry, CacheResult<PipelineRecord>)> + Send + use<>> {
        let batches: Vec<_> = self.entries()?.chunks(Self::BATCH).map(<[_]>::to_vec).collect();
        Ok(batches.into_iter().flat_map(move |batch| batch.clone().into_iter().zip(self.read(&batch))))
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

    fn fetch(&self, lookup: &mut Lookup, hash: u64) -> CacheResult<Fetched> {
        let recent = self.recent.lock().programs.get(&hash).cloned();
        recent.map_or_else(|| lookup.packed_program(hash), |program| Ok(Fetched::Recent(program)))
    }

    fn inflate(&self, hash: u64, fetched: Fetched) -> CacheResult<Arc<ProgramRecord>> {
        match fetched {
            Fetched::Recent(program) => Ok(program),
            Fetched::Packed { program, bytes, packed } => {
                let code = stored::unpack(&packed, bytes, program.code.cast_signed())?;
                let program = Arc::new(program.into_record(code));
                self.recent.lock().put(hash, program.clone());
                Ok(program)
            }
        }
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

    fn packed_program(&mut self, hash: u64) -> CacheResult<Fetched> {
        let program = self.program(hash)?;
        let mut rows = self.code.query([program.code.cast_signed()])?;
        let (bytes, packed) = rows.next()?.ok_or(CacheError::Missing)?.try_into()?;
        Ok(Fetched::Packed { program, bytes, packed })
    }
}

fn blob<'a>(row: &'a rusqlite::Row, column: usize) -> rusqlite::Result<&'a [u8]> {
    Ok(row.get_ref(column)?.as_blob()?)
}
