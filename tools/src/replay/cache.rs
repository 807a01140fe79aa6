//! `--cache`: each case is warmed from the entries that have its programs, and records its pipelines.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use heaviside::cache::{CacheFile, DiskCache};
use heaviside::{PipelineRecord, ProgramRecord, ShaderManager, Warmed};
use serde::{Deserialize, Serialize};

use crate::suite::Case;

/// What the cache did for a case, or for many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CacheUse {
    /// The pipelines that were made from the cache before the first step.
    pub warmed: u64,
    /// The draws and dispatches that found their pipeline not made yet.
    pub compiled_at_draw: u64,
    /// Whether some pipelines could not be written.
    pub unwritten: bool,
}

impl std::ops::AddAssign for CacheUse {
    fn add_assign(&mut self, more: Self) {
        self.warmed += more.warmed;
        self.compiled_at_draw += more.compiled_at_draw;
        self.unwritten |= more.unwritten;
    }
}

pub(super) struct ReplayCache {
    pub disk: Arc<DiskCache>,
    /// As they were at the start.
    records: Vec<PipelineRecord>,
    usage: CacheUse,
}

impl ReplayCache {
    pub fn open(path: &Path) -> Result<Self> {
        let disk = DiskCache::open(path, crate::cache::warn)?;
        let records = CacheFile::open(path)?.into_records()?.filter_map(|(_, record)| record.ok()).collect();
        Ok(Self { disk, records, usage: CacheUse::default() })
    }

    /// A case has a manager of its own, and a render pass only for its own targets.
    pub fn warm(&mut self, manager: &ShaderManager, case: &Case, exact_floats: bool) {
        let targets = case.target.as_ref().and_then(|target| target.formats().ok());
        for record in &self.records {
            let is_compute = || record.fixed == Default::default();
            if record.programs.iter().all(|it| is_of(it, case))
                && (Some(record.fixed.targets) == targets || is_compute())
            {
                let mut record = record.clone();
                record.state.exact_floats = exact_floats;
                self.usage.warmed += u64::from(manager.warm_now(&record) == Ok(Warmed::Ready));
            }
        }
    }

    pub fn count_draws(&mut self, manager: &ShaderManager) {
        self.usage.compiled_at_draw += manager.counters().draws_unready;
    }

    /// Commits the case's pipelines, since the next case may crash the process.
    pub fn end_case(&mut self) -> CacheUse {
        CacheUse { unwritten: self.disk.flush().is_err(), ..std::mem::take(&mut self.usage) }
    }
}

/// A record has zeros for the words that parsing did not read.
fn is_of(recorded: &ProgramRecord, case: &Case) -> bool {
    case.programs.get(&recorded.stage).is_some_and(|program| {
        let words = program.code.as_chunks().0;
        let is_same = |(&read, word): (&u64, &[u8; 8])| read == 0 || read == u64::from_le_bytes(*word);
        recorded.code.len() <= words.len() && recorded.code.iter().zip(words).rev().all(is_same)
    })
}
