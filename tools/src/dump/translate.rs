//! Translates the programs of one pipeline. A program that fails takes no other with it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::time::{Duration, Instant};

use heaviside_recompiler::isa::Listing;
use heaviside_recompiler::{
    Bindings, CompiledStage, Compiler, Error, LinkedStage, Profile, Program, ShaderState, Stage, StageInput,
    StageSource, TextureFacts,
};

use super::diagnose;
use super::plan::Job;
use crate::formats::GuestProgram;

thread_local! {
    static COMPILER: RefCell<Compiler> = RefCell::default();
}

/// The outcome for one stage of the host's pipeline.
pub struct Translated<'a> {
    /// Its file and record, for people.
    pub label: &'a str,
    /// The path of its outputs in the output folder, less their extensions.
    pub path: String,
    /// The stage.
    pub stage: Stage,
    /// The guest's code: one program, or VertexA and VertexB.
    pub guests: &'a [GuestProgram],
    /// The parsed program, if it got that far.
    pub program: Option<Program>,
    /// The module, if it got that far.
    pub module: Option<Module>,
    /// The first thing that went wrong.
    pub failure: Option<Failure>,
    /// What was assumed.
    pub notes: Vec<Cow<'static, str>>,
    /// How long parsing and compiling took.
    pub time: Duration,
}

impl Translated<'_> {
    /// Records a fault, unless there is one already.
    pub(super) fn fail(&mut self, error: anyhow::Error) {
        let text = format!("{} program: {error:#}", self.stage);
        let (message, detail) = text.split_once('\n').unwrap_or((&text, ""));
        self.failure.get_or_insert(Failure { message: message.into(), place: None, detail: detail.into() });
    }

    /// The IR of each guest program, as lines with their addresses.
    pub fn ir(&self) -> Vec<(Stage, Vec<(u32, String)>)> {
        let mut lines = self.program.iter().flat_map(Program::ir_listing).collect::<Vec<_>>();
        let mut parts = Vec::new();
        if let [vertex_a, _] = self.guests {
            // The two halves are listed as one, and their addresses overlap.
            let own = Compiler::new().parse(Stage::VertexA, &mut &*vertex_a).map_or(0, |it| it.ir_listing().len());
            parts.push((Stage::VertexA, lines.drain(..own.min(lines.len())).collect()));
        }
        parts.push((self.stage.host(), lines));
        parts
    }

    /// The assembly of the program, or of VertexB.
    pub fn listing(&self) -> Listing {
        self.guests[self.guests.len() - 1].disassemble()
    }
}

/// A compiled stage.
pub struct Module {
    /// The SPIR-V and its reflection.
    pub compiled: CompiledStage,
    /// The same module with guest addresses, if it was asked for.
    pub annotated: Option<Vec<u32>>,
}

/// What went wrong with a program.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The cause, on one line.
    pub message: String,
    /// The guest program and address at fault.
    pub place: Option<(Stage, u32)>,
    /// The instructions around that address, or other lines that explain the cause.
    pub detail: String,
}

/// One host stage of a pipeline, after parsing.
struct Parsed<'a> {
    guests: &'a [GuestProgram],
    program: Result<Program, Error>,
    time: Duration,
}

/// Compiles the stages of a pipeline in order.
struct Linker<'a> {
    profile: &'a Profile,
    state: Cow<'a, ShaderState>,
    /// All the stages, unless one of them failed to parse.
    programs: Option<&'a [&'a Program]>,
    bindings: Bindings<'a>,
}

impl Linker<'_> {
    /// Also tells whether generated stages follow. Those are compiled too, since they take bindings.
    fn compile(&mut self, input: StageInput) -> Result<(CompiledStage, bool), Error> {
        let alone = [input.program];
        let programs = self.programs.unwrap_or(&alone);
        COMPILER.with_borrow_mut(|compiler| {
            let linked = compiler.link(programs, &self.state, self.profile);
            let own =
                linked.iter().position(|it| std::ptr::eq(it.source.program(programs), input.program)).unwrap_or(0);
            let compiled = compiler.compile_stage(input, &linked[own].state, self.profile, &mut self.bindings)?;
            let mut is_followed = false;
            for LinkedStage { source, state } in &linked[own + 1..] {
                let StageSource::Generated(program) = source else { break };
                compiler.compile_stage(
                    StageInput { program, textures: &[] },
                    state,
                    self.profile,
                    &mut self.bindings,
                )?;
                is_followed = true;
            }
            Ok((compiled, is_followed))
        })
    }
}

/// `annotate` asks for [`Module::annotated`].
pub(super) fn translate<'a>(job: &'a Job, profile: &Profile, annotate: bool) -> Vec<Translated<'a>> {
    let by_host_stage = job.pipeline.programs.chunk_by(|one, next| one.stage.host() == next.stage.host());
    let parsed: Vec<Parsed> = by_host_stage.map(parse).collect();
    let programs: Option<Vec<&Program>> = parsed.iter().map(|parsed| parsed.program.as_ref().ok()).collect();
    let linker = |state| Linker { profile, state, programs: programs.as_deref(), bindings: Bindings::single_set() };
    let mut plain = linker(Cow::Borrowed(&job.pipeline.state));
    let mut debug =
        annotate.then(|| linker(Cow::Owned(ShaderState { debug_names: true, ..job.pipeline.state.clone() })));

    let mut results = Vec::with_capacity(parsed.len());
    for &Parsed { guests, ref program, mut time } in &parsed {
        let stage = guests[guests.len() - 1].stage;
        let mut notes = job.pipeline.notes.clone();
        if stage == Stage::VertexA {
            notes.push("there is no VertexB: compiled VertexA as a whole vertex program".into());
        }
        let module = program.as_ref().map_err(Error::clone).and_then(|program| {
            if programs.is_none() {
                notes.push("compiled alone, as another stage of its pipeline failed".into());
            }
            let input = StageInput { program, textures: &texture_facts(program, guests, &mut notes) };
            let start = Instant::now();
            let (compiled, is_followed) = plain.compile(input)?;
            time += start.elapsed();
            if compiled.reflection.pass.is_some() {
                notes.push(
                    "the device lacks what this pipeline's first stages need, so this is a compute module".into(),
                );
            }
            if is_followed {
                notes.push("a generated stage hands the outputs to the rasteriser, and is not shown".into());
            }
            let annotated = debug.as_mut().map(|debug| debug.compile(input)).transpose()?;
            Ok(Module { compiled, annotated: annotated.map(|(stage, _)| stage.spirv) })
        });
        let failure = module.as_ref().err().map(|error| diagnose::explain(error, guests));
        let (label, path) = (&job.origins[&stage].label, format!("{}.{stage}", job.origins[&stage].path));
        results.push(Translated {
            label,
            path,
            stage,
            guests,
            program: None,
            module: module.ok(),
            failure,
            notes,
            time,
        });
    }
    drop((plain, debug));
    results.iter_mut().zip(parsed).for_each(|(result, parsed)| result.program = parsed.program.ok());
    results
}

fn parse(guests: &[GuestProgram]) -> Parsed<'_> {
    let start = Instant::now();
    let parse = |stage, mut guest| COMPILER.with_borrow_mut(|compiler| compiler.parse(stage, &mut guest));
    let program = match guests {
        [first, second] => {
            parse(first.stage, first).and_then(|first| Program::combine(&first, &parse(second.stage, second)?))
        }
        _ => parse(guests[0].stage.host(), &guests[0]),
    };
    Parsed { guests, program, time: start.elapsed() }
}

fn texture_facts(program: &Program, guests: &[GuestProgram], notes: &mut Vec<Cow<'static, str>>) -> Vec<TextureFacts> {
    let facts = program.textures().iter().map(|texture| guests.iter().find_map(|guest| guest.facts(texture)));
    let facts: Vec<_> = facts.collect();
    if facts.contains(&None) {
        notes.push(
            "some textures are unknown: assumed floats, in the shape that each instruction names (see --state)".into(),
        );
    }
    facts.into_iter().map(Option::unwrap_or_default).collect()
}
