//! The entry points, and the order of the passes.

use std::sync::{Arc, OnceLock};

use crate::flow::{Flow, Layout};
use crate::guest::{Guest, Reader, Record};
use crate::ir::{Body, Features, SystemValue};
use crate::passes::{self, Addresses};
use crate::prepass::Role;
use crate::program::Recorded;
use crate::{
    Bindings, Environment, Error, ErrorKind, LinkedStage, Profile, Program, Reflection, Result, ShaderState, Stage,
    StageSource, StageState, TextureFacts, lift, lower, spirv,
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

impl CompiledStage {
    /// The Vulkan stage that the module is for: its own, unless it is a pass of a [prepass](crate::prepass).
    pub fn runs_as(&self) -> Stage {
        if self.reflection.pass.is_some() { Stage::Compute } else { self.stage }
    }
}

/// Scratch memory for translating. Keep one for each thread: results never depend on what it did before.
#[derive(Default)]
pub struct Compiler {
    record: Record,
    flow: Flow,
    lifter: lift::Scratch,
    addresses: Addresses,
    emitter: spirv::Scratch,
}

impl Compiler {
    /// A compiler that has allocated nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A compiler that leaves out the rewrites which only make code shorter. It serves to test them against.
    pub fn without_optimizations() -> Self {
        let mut compiler = Self::new();
        compiler.lifter.builder.body.is_plain = true;
        compiler
    }

    /// Parses one guest program.
    pub fn parse(&mut self, stage: Stage, environment: &mut impl Environment) -> Result<Program> {
        // VertexB must follow VertexA on every path, and a patch must meet at its barriers.
        let layout =
            if matches!(stage, Stage::VertexA | Stage::TessControl) { Layout::SingleExit } else { Layout::Free };
        let (header, conventions, mut body) = self.lift(stage, environment, layout, Features::empty())?;
        // Copies follow a passthrough program on every path too, and every fragment must pass its interlock.
        if (stage == Stage::Geometry && header.geometry_passthrough()) || body.interlocked.is_some() {
            (.., body) = self.lift(stage, environment, Layout::SingleExit, Features::empty())?;
        }
        Ok(Program {
            stage,
            header,
            conventions,
            code: self.record.words.as_slice().into(),
            constants: self.record.constants.as_slice().into(),
            start_offset: self.record.start_offset,
            instructions: self.flow.graph.instructions,
            vertex_a: None,
            interface: body.interface,
            features: body.features,
            local_bytes: header.local_bytes(),
            is_generated: false,
            lockstep: OnceLock::new(),
            body,
        })
    }

    fn lift(
        &mut self,
        stage: Stage,
        environment: &mut dyn Reader,
        layout: Layout,
        features: Features,
    ) -> Result<(crate::Header, crate::Conventions, Arc<Body>)> {
        let mut guest = Guest::open(stage, environment, &mut self.record)?;
        self.flow.explore(&mut guest)?;
        self.flow.structure(&guest, layout)?;
        lift::lift(&mut self.lifter, &mut guest, &self.flow, layout, features)?;
        let ir = &mut self.lifter.builder;
        #[cfg(debug_assertions)]
        ir.body.verify();
        if ir.body.interface.reads(SystemValue::OrderingTicket) {
            ir.body.interlocked = passes::remove_lock(&mut ir.body);
        }
        passes::track_handles(ir, &guest.conventions).map_err(|kind| Error::new(stage, kind))?;
        self.addresses.track(ir, &guest.conventions);
        #[cfg(debug_assertions)]
        ir.body.verify();
        Ok((guest.header, guest.conventions, Arc::new(ir.body.clone())))
    }

    /// Compiles the programs of a pipeline, given in pipeline order. A VertexA program is combined with the next.
    ///
    /// The result has a module for each stage that [`Self::link`] gives.
    pub fn compile(
        &mut self,
        stages: &[StageInput],
        state: &ShaderState,
        profile: &Profile,
        bindings: &mut Bindings,
    ) -> Result<Vec<CompiledStage>> {
        if let [first, second, rest @ ..] = stages
            && first.program.stage == Stage::VertexA
        {
            let program = &Program::combine(first.program, second.program)?;
            let facts =
                |texture| [second, first].into_iter().find_map(|input| input.facts(texture)).unwrap_or_default();
            let textures = &program.textures().iter().map(facts).collect::<Vec<_>>();
            return self.compile(&[&[StageInput { program, textures }], rest].concat(), state, profile, bindings);
        }
        let programs: Vec<&Program> = stages.iter().map(|input| input.program).collect();
        if let Some(pair) =
            programs.windows(2).find(|pair| pair[0].stage >= pair[1].stage || pair[1].stage == Stage::Compute)
        {
            return Err(Error::new(
                pair[1].stage,
                ErrorKind::Invalid("the stages of a pipeline must come in order, once each"),
            ));
        }
        let linked = self.link(&programs, state, profile);
        let mut compiled = Vec::with_capacity(linked.len());
        for LinkedStage { source, state } in &linked {
            let input = match source {
                StageSource::Guest(index) => stages[*index],
                StageSource::Generated(program) => StageInput { program, textures: &[] },
            };
            compiled.push(self.compile_stage(input, state, profile, bindings)?);
        }
        Ok(compiled)
    }

    /// Compiles one stage: the step beneath [`Self::compile`], for callers that keep modules.
    pub fn compile_stage(
        &mut self,
        input: StageInput,
        state: &StageState,
        profile: &Profile,
        bindings: &mut Bindings,
    ) -> Result<CompiledStage> {
        let program = input.program;
        if program.is_passthrough() {
            let program = &lower::with_copies(program, state);
            return self.compile_stage(StageInput { program, ..input }, state, profile, bindings);
        }
        if state.role == Some(Role::Pass) {
            return spirv::emit(&mut self.emitter, input, None, state, profile, &mut bindings.apart());
        }
        let lockstep = match lower::needs_lockstep(program, &state.shader.launch, profile) {
            true => Some(program.lockstep.get_or_init(|| {
                self.lift(program.stage, &mut Recorded(program), Layout::Lockstep, program.features)
                    .map(|(.., body)| body)
            })),
            false => None,
        };
        let lockstep = lockstep.map(|body| body.as_deref().map_err(Error::clone)).transpose()?;
        spirv::emit(&mut self.emitter, input, lockstep, state, profile, bindings)
    }
}

impl StageInput<'_> {
    pub(crate) fn facts(&self, texture: &crate::TextureUse) -> Option<TextureFacts> {
        self.textures.get(self.program.textures().iter().position(|known| known == texture)?).copied()
    }
}
