//! The cases of a suite, each as the pipeline of its first draw or dispatch.

use anyhow::{Context, Result};

use super::{GuestProgram, Pipeline, TextureKey};
use crate::suite::Entry;

pub(super) fn pipeline(entry: &Entry) -> Result<Pipeline> {
    let case = entry.case().with_context(|| format!("case {:?}", entry.name))?;
    let first = case.first_pipeline();
    let program = |stage| {
        let environment = first.environment(stage);
        let mut program = GuestProgram::new(stage, environment.code.to_vec(), environment.conventions);
        (0..).zip(environment.constant_buffers).for_each(|(slot, bytes)| program.constants.set_buffer(slot, bytes));
        program.textures = case.textures.iter().map(|it| (TextureKey::PoolIndex(it.id), it.facts())).collect();
        program
    };
    let programs = first.stages().map(program).collect();
    let pipeline = Pipeline { name: entry.name.clone(), programs, state: first.state, ..Pipeline::default() };
    pipeline.check_stages().with_context(|| format!("case {:?}", entry.name))?;
    Ok(pipeline)
}
