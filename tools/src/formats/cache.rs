//! Heaviside's own disk cache.

use anyhow::{Context, Result, ensure};
use heaviside::cache::CacheFile;
use heaviside::{PipelineRecord, ProgramRecord};

use super::{GuestProgram, Pipeline, Pipelines, Source, TextureKey};

pub(super) fn read(source: Source) -> Result<Pipelines> {
    let path = source.path().to_owned();
    ensure!(source.is_on_disk(), "a Heaviside cache is a database, which cannot be read from a pipe");
    // Closing a file drops all of the process's locks on it, SQLite's too.
    drop(source);
    Ok(Box::new(CacheFile::open(&path)?.into_records()?.map(|(entry, record)| {
        let pipeline = record.map_err(Into::into).and_then(|record| pipeline(entry.id, record));
        pipeline.with_context(|| format!("entry {}", entry.id))
    })))
}

fn pipeline(id: i64, record: PipelineRecord) -> Result<Pipeline> {
    let program = |ProgramRecord { stage, code, constants, conventions, start_offset }| {
        let textures = record.textures.iter().filter(|it| it.stage == stage.host());
        GuestProgram {
            stage,
            code: code.into_iter().flat_map(u64::to_le_bytes).collect(),
            constants: constants.into_iter().collect(),
            conventions,
            start_offset: start_offset.unwrap_or(0),
            textures: textures.map(|it| (TextureKey::Use(it.texture), it.facts)).collect(),
        }
    };
    let (programs, fixed) = (record.programs.into_iter().map(program).collect(), Some(Box::new(record.fixed)));
    let pipeline = Pipeline { name: id.to_string(), programs, state: record.state, fixed, notes: Vec::new() };
    pipeline.check_stages().map(|()| pipeline)
}
