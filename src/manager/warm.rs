//! Making pipelines from records, before a draw wants them.

use heaviside_recompiler::Stage;
use heaviside_vulkan::{HOST_STAGES, Key, host_index};

use super::workers::Job;
use super::{Demand, ShaderManager, Shared, StageDemand};
use crate::memo::Need;
use crate::{Error, PipelineRecord, Result};

/// What came of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warmed {
    /// Its pipeline is ready to draw with.
    Ready,
    /// It lacks the facts of a texture that this version asks about. The pipeline's next use gives a whole record.
    Incomplete,
}

impl ShaderManager {
    /// Queues a pipeline to be made from a record, behind all that draws want and in the order of these calls.
    ///
    /// A worker calls `load` and then `done`, so a long queue need not hold its records in memory. A draw that wants
    /// the pipeline sooner makes it at once, and the worker then finds it made.
    pub fn warm(
        &self,
        load: impl FnOnce() -> Option<PipelineRecord> + Send + 'static,
        done: impl FnOnce(Result<Warmed>) + Send + 'static,
    ) {
        self.queue_warming([|warm: &dyn Fn(&PipelineRecord) -> _| {
            done(load().ok_or(Error::Invalid("the record could not be loaded")).and_then(|record| warm(&record)));
        }]);
    }

    /// Queues jobs, each of which is handed [`Self::warm_now`].
    pub(crate) fn queue_warming<J>(&self, jobs: impl IntoIterator<Item = J>)
    where
        J: FnOnce(&dyn Fn(&PipelineRecord) -> Result<Warmed>) + Send + 'static,
    {
        for job in jobs {
            self.shared.enqueue(Job::Warm(Box::new(|shared| job(&|record| shared.warm(record)))));
        }
    }

    /// Makes a pipeline from a record, on this thread.
    pub fn warm_now(&self, record: &PipelineRecord) -> Result<Warmed> {
        self.shared.warm(record)
    }

    /// Drops the records that no worker has started on, without calling their callbacks. Tells how many there were.
    pub fn cancel_warming(&self) -> usize {
        self.shared.queue.cancel_warming()
    }
}

impl Shared {
    fn warm(&self, record: &PipelineRecord) -> Result<Warmed> {
        let _span = tracing::debug_span!("warm").entered();
        let Some(stages) = self.recorded_stages(record)? else { return Ok(Warmed::Incomplete) };
        let (mut state, fixed) = (record.state.clone(), &record.fixed);
        if stages[host_index(Stage::Compute)].shader.is_none() {
            fixed.derive(&mut state);
        }
        let demand = Demand { stages: &stages, state: &state, fixed };
        let key = demand.key(Key::of(&state), Demand::fixed_key(fixed, self.options.dynamic_states), self.generation());
        let entry = self.entry(key, &demand, Need::Foreseen)?;
        for slot in entry.prepass.iter().map(|(_, slot)| slot).chain([&entry.slot]) {
            self.make(slot, Need::Foreseen)?;
        }
        Ok(Warmed::Ready)
    }

    fn recorded_stages(&self, record: &PipelineRecord) -> Result<Option<[StageDemand; HOST_STAGES]>> {
        let programs = &record.programs;
        if !programs.is_sorted_by(|earlier, later| earlier.stage < later.stage) {
            return Err(Error::Invalid("the programs of a record are not in pipeline order"));
        }
        if programs.len() > 1 && programs.iter().any(|program| program.stage == Stage::Compute) {
            return Err(Error::Invalid("a record has both compute and graphics programs"));
        }
        let mut stages: [StageDemand; HOST_STAGES] = Default::default();
        let discards = record.fixed.raster.discard;
        for program in programs.iter().filter(|program| !(discards && program.stage == Stage::Fragment)) {
            let (shader, place) = (self.parse_record(program)?, &mut stages[host_index(program.stage)].shader);
            *place = Some(match place.as_ref() {
                Some(vertex_a) => self.combine(vertex_a, &shader)?,
                None => shader,
            });
        }
        for StageDemand { shader, facts } in &mut stages {
            let Some(program) = shader.as_ref().map(|shader| &shader.program) else { continue };
            if program.stage() == Stage::VertexA {
                return Err(Error::Invalid("a VertexA program needs a vertex program to follow it"));
            }
            for texture in program.textures() {
                let Some(recorded) = record.facts(program.stage(), texture) else { return Ok(None) };
                facts.push(recorded);
            }
        }
        Ok(Some(stages))
    }
}
