//! A pipeline as the guest gave it, from which any version can make it again on any device.

use heaviside_recompiler::{
    Bindings, CompiledStage, Compiler, ConstantAddress, Conventions, Environment, Profile, Program, ShaderState, Stage,
    StageInput, TextureFacts, TextureUse,
};
use serde::{Deserialize, Serialize};

use crate::manager::{Demand, StageDemand};
use crate::{FixedState, VertexInput};

/// Takes note of the pipelines that the guest uses, as a disk cache does.
pub trait PipelineSink: Send + Sync {
    /// Called at a pipeline's first draw, and again if it was evicted and returns. The draw waits for it, so hand the
    /// sighting to another thread.
    fn pipeline_used(&self, sighting: Sighting);
}

/// A pipeline that was just used. It shares the programs rather than copying them, so it is cheap to make.
#[derive(Clone)]
pub struct Sighting {
    stages: Vec<StageDemand>,
    state: ShaderState,
    fixed: Box<FixedState>,
    warmed: bool,
}

impl Sighting {
    pub(crate) fn new(demand: &Demand, warmed: bool) -> Self {
        let stages = demand.stages.iter().filter(|stage| stage.shader.is_some()).cloned().collect();
        Self { stages, state: demand.state.clone(), fixed: Box::new(*demand.fixed), warmed }
    }

    /// Whether the pipeline was made by [warming](crate::ShaderManager::warm), and so is on record already.
    pub fn was_warmed(&self) -> bool {
        self.warmed
    }

    /// The evidence, as plain data.
    pub fn to_record(&self) -> PipelineRecord {
        let mut record = PipelineRecord { state: self.state.clone(), fixed: *self.fixed, ..PipelineRecord::default() };
        record.fixed.vertex_input = without_leftovers(&self.fixed.vertex_input);
        for StageDemand { shader, facts } in &self.stages {
            let Some(shader) = shader else { continue };
            let stage = shader.program.stage();
            record.programs.extend(shader.guest_programs().map(ProgramRecord::new));
            let textures = shader.program.textures().iter().zip(facts);
            record.textures.extend(textures.map(|(&texture, &facts)| TextureRecord { stage, texture, facts }));
        }
        record
    }
}

/// Unused attributes and bindings hold what earlier draws left there, which would make equal pipelines differ.
fn without_leftovers(input: &VertexInput) -> VertexInput {
    let mut used = VertexInput::default();
    for (location, attribute) in input.enabled() {
        used.attributes[location as usize] = *attribute;
        if let Some(binding) = input.bindings.get(usize::from(attribute.binding)) {
            used.bindings[usize::from(attribute.binding)] = *binding;
        }
    }
    used
}

/// All that the guest contributed to a pipeline. Nothing in it depends on the device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PipelineRecord {
    /// The programs in pipeline order, with VertexA apart; or a compute program alone.
    pub programs: Vec<ProgramRecord>,
    /// The textures that they use.
    pub textures: Vec<TextureRecord>,
    /// The state that reaches the SPIR-V.
    pub state: ShaderState,
    /// The whole fixed-function state; the default for compute.
    pub fixed: FixedState,
}

impl PipelineRecord {
    /// The facts of a texture that a stage uses, if they are on record.
    pub fn facts(&self, stage: Stage, texture: &TextureUse) -> Option<TextureFacts> {
        self.textures.iter().find(|it| it.stage == stage.host() && it.texture == *texture).map(|it| it.facts)
    }

    /// Translates its programs without a device. It gives `None` if the facts of a texture are not on record.
    pub fn translate(&self, compiler: &mut Compiler, profile: &Profile) -> crate::Result<Option<Vec<CompiledStage>>> {
        let mut parsed = Vec::with_capacity(self.programs.len());
        for record in &self.programs {
            let program = compiler.parse(record.stage, &mut record.environment())?;
            let facts = program.textures().iter().map(|texture| self.facts(record.stage, texture));
            let Some(facts) = facts.collect::<Option<Vec<_>>>() else { return Ok(None) };
            parsed.push((program, facts));
        }
        let inputs: Vec<_> = parsed.iter().map(|(program, textures)| StageInput { program, textures }).collect();
        Ok(Some(compiler.compile(&inputs, &self.state, profile, &mut Bindings::single_set())?))
    }
}

/// All that parsing one program read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProgramRecord {
    /// Its stage.
    pub stage: Stage,
    /// See [`Program::code`].
    pub code: Vec<u64>,
    /// See [`Program::constants`].
    pub constants: Vec<(ConstantAddress, u32)>,
    /// See [`Program::conventions`].
    pub conventions: Conventions,
    /// See [`Program::start_offset`].
    pub start_offset: Option<u32>,
}

impl ProgramRecord {
    /// The record of a parsed program that is not a combined one.
    pub fn new(program: &Program) -> Self {
        Self {
            stage: program.stage(),
            code: program.code().to_vec(),
            constants: program.constants().to_vec(),
            conventions: *program.conventions(),
            start_offset: program.start_offset(),
        }
    }

    /// The guest as it was, to parse the program from.
    pub fn environment(&self) -> impl Environment + '_ {
        let mut constants = self.constants.clone();
        constants.sort_unstable();
        RecordedGuest { record: self, constants }
    }
}

struct RecordedGuest<'a> {
    record: &'a ProgramRecord,
    /// Sorted.
    constants: Vec<(ConstantAddress, u32)>,
}

impl Environment for RecordedGuest<'_> {
    fn code(&mut self, offset: u32) -> Option<u64> {
        self.record.code.get(offset as usize / 8).copied()
    }

    fn constant(&mut self, address: ConstantAddress) -> Option<u32> {
        let index = self.constants.binary_search_by_key(&address, |&(at, _)| at).ok()?;
        Some(self.constants[index].1)
    }

    fn conventions(&self) -> Conventions {
        self.record.conventions
    }

    fn start_offset(&self) -> u32 {
        self.record.start_offset.unwrap_or(0)
    }
}

/// What the guest's descriptor said of a texture that a stage uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextureRecord {
    /// The stage; [`Stage::Vertex`] for both halves of a vertex program.
    pub stage: Stage,
    /// Where its handle is.
    pub texture: TextureUse,
    /// The facts.
    pub facts: TextureFacts,
}
