//! Adding entries, counting their uses, and completing them.

use std::collections::HashSet;
use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, params};

use super::read::Lookup;
use super::row::Row;
use super::stored::{self, StoredPipeline, StoredProgram};
use super::wire::Message;
use super::{CacheError, CacheFile, CacheResult};
use crate::{PipelineRecord, ProgramRecord};

/// Where a record comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The game used it, so its answers are the guest's own. Each [`CacheFile`] counts as one session.
    Used,
    /// Another program's cache held it, so some answers may be guesses.
    Imported,
}

/// What came of the records that were given to a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Added {
    /// Those that became entries.
    pub new: u64,
    /// Those that completed an entry which had fewer answers, or guesses.
    pub completed: u64,
    /// Those that it held already.
    pub known: u64,
}

impl std::ops::AddAssign for Added {
    fn add_assign(&mut self, more: Self) {
        *self = Self {
            new: self.new + more.new,
            completed: self.completed + more.completed,
            known: self.known + more.known,
        };
    }
}

/// The entries of a family that a new record is compared with. A game that streams literals makes families of any size.
const MAX_RELATIVES: u32 = 32;

impl CacheFile {
    /// Adds records: all of them, or after a failure none.
    pub fn add(&self, records: &[PipelineRecord], origin: Origin) -> CacheResult<Added> {
        let mut used = self.used.lock();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs().cast_signed());
        let (added, used_now) = self.writing(|connection| {
            let (added, used_now) = Default::default();
            let mut batch = Batch { connection, origin, now, used_before: &used, used_now, added };
            records.iter().try_for_each(|record| batch.add(record))?;
            Ok((batch.added, batch.used_now))
        })?;
        used.extend(used_now);
        Ok(added)
    }
}

struct Batch<'a> {
    connection: &'a Connection,
    origin: Origin,
    now: i64,
    used_before: &'a HashSet<i64>,
    used_now: HashSet<i64>,
    added: Added,
}

impl Batch<'_> {
    fn add(&mut self, record: &PipelineRecord) -> CacheResult<()> {
        let programs = record.programs.iter().map(|program| self.add_program(program));
        let (hashes, programs): (_, Vec<_>) = programs.collect::<CacheResult<_>>()?;
        let pipeline = StoredPipeline::new(record, hashes)?;
        let (family, data) = (pipeline.family(&programs), pipeline.encode());
        // So the hash vouches for the family too.
        let hash = stored::hash(&data) ^ family;
        let counts = self.origin == Origin::Used && !self.used_before.contains(&hash) && self.used_now.insert(hash);

        let mut find = self.connection.prepare_cached("SELECT id FROM pipelines WHERE family = ? AND hash = ?")?;
        let id = if let Some(id) = find.query_row([family, hash], |row| row.get(0)).optional()? {
            self.added.known += 1;
            id
        } else if let Some(id) = self.entry_completed_by(family, &pipeline, &programs)? {
            let mut update = self.connection.prepare_cached("UPDATE pipelines SET hash = ?, data = ? WHERE id = ?")?;
            update.execute(params![hash, data, id])?;
            self.added.completed += 1;
            id
        } else {
            Row::Pipeline { id: None, family, hash, uses: counts.into(), last_used: self.now, data }
                .insert(self.connection)?;
            self.added.new += 1;
            return Ok(());
        };
        if counts {
            let sql = "UPDATE pipelines SET uses = min(uses, 1 << 62) + 1, last_used = ? WHERE id = ?";
            self.connection.prepare_cached(sql)?.execute([self.now, id])?;
        }
        Ok(())
    }

    /// Each part is looked for each time, which brings back one that a salvage could not save.
    fn add_program(&self, record: &ProgramRecord) -> CacheResult<(u64, StoredProgram)> {
        let program = StoredProgram::new(record)?;
        let hash = program.code.cast_signed();
        if !self.connection.prepare_cached("SELECT 1 FROM code WHERE hash = ?")?.exists([hash])? {
            let bytes = size_of_val(record.code.as_slice()) as i64;
            Row::Code { hash, bytes, data: stored::pack(&record.code)? }.insert(self.connection)?;
        }
        let data = program.encode();
        let hash = stored::hash(&data);
        Row::Program { hash, data }.insert(self.connection)?;
        Ok((hash.cast_unsigned(), program))
    }

    /// An entry of the same code and state, of which the new record says all that was known, and more.
    fn entry_completed_by(
        &self,
        family: i64,
        new: &StoredPipeline,
        programs: &[StoredProgram],
    ) -> CacheResult<Option<i64>> {
        if self.origin != Origin::Used {
            return Ok(None);
        }
        let mut select =
            self.connection.prepare_cached("SELECT id, hash, uses FROM pipelines WHERE family = ? LIMIT ?")?;
        let mut relatives = select.query(params![family, MAX_RELATIVES])?;
        while let Some(relative) = relatives.next()? {
            let (id, hash, uses): (i64, i64, i64) = relative.try_into()?;
            // What this session used is whole, however few its answers.
            if self.used_before.contains(&hash) || self.used_now.contains(&hash) {
                continue;
            }
            match self.is_within(id, uses == 0, new, programs) {
                Ok(true) => return Ok(Some(id)),
                Ok(false) | Err(CacheError::Missing | CacheError::UnknownValue | CacheError::TooLarge) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn is_within(
        &self,
        id: i64,
        has_guesses: bool,
        new: &StoredPipeline,
        programs: &[StoredProgram],
    ) -> CacheResult<bool> {
        let mut lookup = Lookup::new(self.connection)?;
        let old = lookup.pipeline(id)?;
        for (&hash, program) in old.programs.iter().zip(programs) {
            let old = lookup.program(hash)?;
            if !(old.is_within(program) && (has_guesses || old.conventions == program.conventions)) {
                return Ok(false);
            }
        }
        Ok(has_guesses || old.textures.iter().all(|texture| new.textures.contains(texture)))
    }
}
