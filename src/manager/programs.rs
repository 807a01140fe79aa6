//! Parsed programs, shared by their contents.

use std::sync::Arc;

use heaviside_recompiler::{ConstantAddress, Conventions, Environment, Program, Stage};
use heaviside_vulkan::{Key, handle_slots};
use xxhash_rust::xxh3::xxh3_64;

use super::Shared;
use crate::memo::Need;
use crate::{ProgramRecord, Result};

/// A program, with what it is known by.
pub(crate) struct Shader {
    pub program: Program,
    /// Stands for all that parsing read.
    pub key: Key,
    /// Stands for the code alone, in every version and on every machine.
    pub hash: u64,
    /// The constant buffer slots that hold its texture handles, one bit each.
    pub handle_slots: u32,
    /// VertexA and VertexB, if it was combined from them.
    halves: Option<[Arc<Shader>; 2]>,
}

impl Shader {
    fn new(program: Program, key: Key, hash: u64, halves: Option<[Arc<Shader>; 2]>) -> Self {
        let handle_slots = program.textures().iter().fold(0, |slots, texture| slots | handle_slots(&texture.handle));
        Self { program, key, hash, handle_slots, halves }
    }

    pub(super) fn parsed(program: Program) -> Self {
        let code = program.code();
        let key =
            evidence_key(program.stage(), code, program.constants(), program.conventions(), program.start_offset());
        let hash = xxh3_64(&little_endian(code));
        Self::new(program, key, hash, None)
    }

    /// Itself, or the two that it was combined from.
    pub fn guest_shaders(&self) -> impl Iterator<Item = &Self> {
        let halves = self.halves.iter().flatten().map(Arc::as_ref);
        halves.chain(self.halves.is_none().then_some(self))
    }

    pub fn guest_programs(&self) -> impl Iterator<Item = &Program> {
        self.guest_shaders().map(|shader| &shader.program)
    }
}

pub(super) fn little_endian(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// How many programs' room this much code takes. One branch can make a program span megabytes, so a count alone would
/// let a small cache file fill the memory.
fn weight(words: usize) -> usize {
    const WORDS_PER_PROGRAM: usize = (32 << 10) / 8;
    words.div_ceil(WORDS_PER_PROGRAM).max(1)
}

fn evidence_key(
    stage: Stage,
    code: &[u64],
    constants: &[(ConstantAddress, u32)],
    conventions: &Conventions,
    start_offset: Option<u32>,
) -> Key {
    Key::of(&(stage, code, constants, conventions, start_offset))
}

impl Shared {
    /// Parses a program, and gives the equal one that is known already if there is one.
    pub fn parse(&self, stage: Stage, environment: &mut impl Environment) -> Result<Arc<Shader>> {
        let shader = self.parse_unshared(stage, environment)?;
        self.programs.get_or_make_weighing(weight(shader.program.code().len()), shader.key, Need::Now, || Ok(shader))
    }

    pub(super) fn parse_record(&self, record: &ProgramRecord) -> Result<Arc<Shader>> {
        let ProgramRecord { stage, code, constants, conventions, start_offset } = record;
        let key = evidence_key(*stage, code, constants, conventions, *start_offset);
        let parse = || self.parse_unshared(*stage, &mut record.environment());
        self.programs.get_or_make_weighing(weight(code.len()), key, Need::Now, parse)
    }

    fn parse_unshared(&self, stage: Stage, environment: &mut impl Environment) -> Result<Arc<Shader>> {
        let _span = tracing::debug_span!("parse", %stage).entered();
        self.counters.programs_parsed.add(1);
        let program = self.with_compiler(|compiler| compiler.parse(stage, environment));
        let program = program.inspect_err(|error| tracing::warn!(%error, "a program could not be parsed"))?;
        Ok(Arc::new(Shader::parsed(program)))
    }

    pub fn combine(&self, vertex_a: &Arc<Shader>, vertex_b: &Arc<Shader>) -> Result<Arc<Shader>> {
        let key = Key::of(&(vertex_a.key, vertex_b.key));
        let words = vertex_a.program.code().len() + vertex_b.program.code().len();
        self.programs.get_or_make_weighing(weight(words), key, Need::Now, || {
            let _span = tracing::debug_span!("combine").entered();
            self.counters.programs_combined.add(1);
            let program = Program::combine(&vertex_a.program, &vertex_b.program)?;
            let hash = xxh3_64(&little_endian(&[vertex_a.hash, vertex_b.hash]));
            Ok(Arc::new(Shader::new(program, key, hash, Some([vertex_a.clone(), vertex_b.clone()]))))
        })
    }
}
