//! Random devices, states and pipelines.

use heaviside_recompiler::{
    AttributeType, Bindings, CompareOp, CompiledStage, Compiler, ComponentType, Conventions, DepthMode, FeedbackBuffer,
    ImageFormat, InputTopology, Launch, Profile, Result, ShaderState, SliceEnvironment, SpirvVersion, Stage,
    StageInput, TessDomain, TessOutput, TextureFacts, TextureType,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Random;
use crate::program::{Mix, Program};

/// A built-in profile, often with some traits and quirks turned over.
pub fn random_profile(random: &mut Random) -> Profile {
    let profile = Profile::builtin(random.pick(&Profile::BUILTIN_NAMES)).expect("the name is built in");
    if random.one_in(2) {
        return profile;
    }
    let mut profile = with_flipped_flags(random, &profile, 6);
    profile.traits.spirv =
        random.pick(&[SpirvVersion::V1_3, SpirvVersion::V1_4, SpirvVersion::V1_5, SpirvVersion::V1_6]);
    profile
}

/// Going through JSON reaches the flags that are added later too.
fn with_flipped_flags<T: Serialize + DeserializeOwned>(random: &mut Random, value: &T, one_in: u32) -> T {
    fn flip(random: &mut Random, value: &mut Value, one_in: u32) {
        match value {
            Value::Bool(flag) => *flag ^= random.one_in(one_in),
            Value::Object(fields) => fields.values_mut().for_each(|field| flip(random, field, one_in)),
            _ => {}
        }
    }
    let mut json = serde_json::to_value(value).expect("it has only plain data");
    flip(random, &mut json, one_in);
    serde_json::from_value(json).expect("only flags changed")
}

fn random_state(random: &mut Random) -> ShaderState {
    use {AttributeType as A, InputTopology::*};
    let mut state = with_flipped_flags(random, &ShaderState::default(), 5);
    state.attributes.fill_with(|| random.pick(&[A::Float, A::Sint, A::Uint, A::Sscaled, A::Uscaled, A::Disabled]));
    state.targets.fill_with(|| (!random.one_in(4)).then(|| random_components(random)));
    state.topology = random.pick(&[Points, Lines, LinesAdjacency, Triangles, TrianglesAdjacency, Quads]);
    state.tessellation.domain = random.pick(&[TessDomain::Isolines, TessDomain::Triangles, TessDomain::Quads]);
    state.tessellation.output = random.pick(&[TessOutput::Points, TessOutput::Lines, TessOutput::Ccw]);
    state.depth_mode = random.pick(&[DepthMode::ZeroToOne, DepthMode::MinusOneToOne]);
    state.alpha_test = random.pick(&[CompareOp::Always, CompareOp::Always, CompareOp::Less, CompareOp::Never]);
    state.clip_distances = random.bits() as u8;
    let local_size = random.pick(&[[1; 3], [32, 1, 1], [8, 8, 1], [3, 5, 2]]);
    state.launch =
        Launch { local_size, shared_bytes: random.pick(&[0, 6, 4096]), local_bytes: random.pick(&[0, 4, 64]) };
    if random.one_in(8) {
        let words =
            (0..random.below(12)).map(|_| random.pick(&[0xff, 0x1c, 0x1d, 0x1b, 0x20, 0x21, 0x26, 0xb0])).collect();
        state.feedback.push(FeedbackBuffer { stream: random.below(2) as u8, stride: 48, words });
    }
    state
}

fn random_components(random: &mut Random) -> ComponentType {
    random.pick(&[ComponentType::Float, ComponentType::Sint, ComponentType::Uint])
}

fn random_facts(random: &mut Random) -> TextureFacts {
    use {ImageFormat::*, TextureType::*};
    let (shape, format) = (
        random.pick(&[D1, D1Array, D2, D2, D2Array, D3, Cube, CubeArray, Buffer]),
        random.pick(&[Rgba8, Rg16f, R32ui, Rg8i, R32f, Rgba32i]),
    );
    let facts = TextureFacts {
        shape: random.one_in(2).then_some(shape),
        components: random_components(random),
        format: (!random.one_in(4)).then_some(format),
        ..TextureFacts::default()
    };
    with_flipped_flags(random, &facts, 5)
}

/// One stage's share of the guest.
#[derive(Clone)]
pub struct GuestCode {
    /// Its stage.
    pub stage: Stage,
    /// Its header and instructions.
    pub code: Vec<u8>,
    /// The contents of `c[1]`.
    pub literals: Vec<u8>,
}

impl GuestCode {
    /// Changes a few bytes, as often in the header as in all the rest.
    pub fn damage(&mut self, random: &mut Random) {
        for _ in 0..random.within(1..6) {
            let end = random.pick(&[self.stage.header_bytes().max(1), self.code.len() as u32]);
            self.code[random.below(end) as usize] = random.bits() as u8;
        }
    }
}

impl From<&Program> for GuestCode {
    fn from(program: &Program) -> Self {
        let assembly = program.assemble();
        Self { stage: assembly.stage, literals: program.literals(&assembly), code: assembly.code }
    }
}

/// Random programs for the stages of some pipeline.
pub fn random_programs(random: &mut Random, statements: u32) -> Vec<Program> {
    use Stage::*;
    let stages: &[Stage] = random.pick(&[
        &[Compute][..],
        &[Compute],
        &[Vertex, Fragment],
        &[TessControl],
        &[VertexA, Vertex, Fragment],
        &[Vertex, Geometry, Fragment],
        &[Vertex, TessControl, TessEval, Fragment],
    ]);
    let program = |&stage| {
        let statements = random.within(1..statements);
        Program::random(random, stage, Mix::Anything, statements)
    };
    stages.iter().map(program).collect()
}

/// All that a translation depends on besides the code.
#[derive(Clone, Debug)]
pub struct Surroundings {
    /// The device.
    pub profile: Profile,
    /// The guest's state.
    pub state: ShaderState,
    /// The facts of each stage's first textures.
    pub textures: Vec<TextureFacts>,
    /// Whether the driver is NVN, or else unknown.
    pub is_nvn: bool,
}

impl Surroundings {
    /// Any device and any state.
    pub fn random(random: &mut Random) -> Self {
        let (profile, state) = (random_profile(random), random_state(random));
        Self { profile, state, textures: (0..8).map(|_| random_facts(random)).collect(), is_nvn: random.one_in(2) }
    }

    /// Parses and compiles a pipeline.
    pub fn translate(&self, compiler: &mut Compiler, guest: &[GuestCode]) -> Result<Vec<CompiledStage>> {
        let mut programs = Vec::new();
        for GuestCode { stage, code, literals } in guest {
            let conventions = if self.is_nvn { Conventions::nvn(*stage) } else { Conventions::default() };
            let mut environment =
                SliceEnvironment { code, constant_buffers: &[&[], literals], conventions, start_offset: 0 };
            programs.push(compiler.parse(*stage, &mut environment)?);
        }
        let inputs: Vec<_> = programs.iter().map(|program| StageInput { program, textures: &self.textures }).collect();
        compiler.compile(&inputs, &self.state, &self.profile, &mut Bindings::single_set())
    }
}
