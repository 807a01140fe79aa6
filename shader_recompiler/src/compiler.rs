//! The entry points, and the order of the passes.

use crate::{
    Bindings, Environment, Error, ErrorKind, Profile, Program, Reflection, Result, ShaderState, Stage, TextureFacts,
};

/// A program to compile, with the facts of its textures.
#[derive(Clone, Copy, Debug)]
pub struct StageInput<'a> {
    /// The program.
    pub program: &'a Program,
    /// The facts for each of [`Program::textures`]. Those left out are unknown.
    pub textures: &'a [TextureFacts],
}

/// The SPIR-V of one stage, with its interface.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompiledStage {
    /// The stage.
    pub stage: Stage,
    /// The module. Its entry point is `main`.
    pub spirv: Vec<u32>,
    /// What it needs from the renderer.
    pub reflection: Reflection,
}

/// The part of a pipeline's state that one stage reads. Stages whose program, texture facts, `StageState` and
/// [first binding](Bindings::next) are equal have equal SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StageState(ShaderState);

impl StageState {
    /// The state of `programs[index]`. The programs are in pipeline order, with VertexA combined.
    pub fn new(_programs: &[&Program], _index: usize, state: &ShaderState) -> Self {
        Self(state.clone())
    }
}

/// Scratch memory for translating. Keep one for each thread: results never depend on what it did before.
#[derive(Default)]
pub struct Compiler {}

impl Compiler {
    /// A compiler that has allocated nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Parses one guest program.
    pub fn parse(&mut self, stage: Stage, environment: &mut impl Environment) -> Result<Program> {
        Header::default().check(stage).ok();
        Ok(Program { stage, header: Header::default(), conventions: environment.conventions() })
    }

    /// Compiles the programs of a pipeline, given in pipeline order. A VertexA program is combined with the next.
    pub fn compile(
        &mut self,
        stages: &[StageInput],
        _state: &ShaderState,
        _profile: &Profile,
        _bindings: &mut Bindings,
    ) -> Result<Vec<CompiledStage>> {
        Err(Error::new(stages[0].program.stage, ErrorKind::UnknownInstruction))
    }

    /// Compiles one stage: the step beneath [`Self::compile`], for callers that keep modules.
    pub fn compile_stage(
        &mut self,
        input: StageInput,
        _state: &StageState,
        _profile: &Profile,
        _bindings: &mut Bindings,
    ) -> Result<CompiledStage> {
        Err(Error::new(input.program.stage, ErrorKind::UnknownInstruction))
    }
}
use crate::Header;
