//! From what another program's file says of a pipeline to the record that a draw would have left.

use anyhow::{Result, ensure};
use ash::vk;
use heaviside::{FixedState, PipelineRecord, ProgramRecord, TextureRecord};
use heaviside_recompiler::{
    AttributeType, Bindings, Compiler, ComponentType, Header, InputTopology, Program, Resource, Stage, StageInput,
    TextureFacts, TextureType, TextureUse,
};

use crate::formats::{GuestProgram, Pipeline};
use crate::profile::ProfileArg;

/// The record of a pipeline. What had to be assumed is added to its notes.
pub fn to_record(pipeline: &mut Pipeline, compiler: &mut Compiler) -> Result<PipelineRecord> {
    let is_compute = pipeline.has(Stage::Compute);
    ensure!(is_compute || pipeline.has(Stage::Vertex), "without a vertex program it is no whole pipeline");
    let parsed: Vec<_> =
        pipeline.programs.iter().map(|mut guest| compiler.parse(guest.stage, &mut guest).ok()).collect();
    let programs = pipeline.programs.iter().zip(&parsed);
    let programs =
        programs.map(|(guest, program)| program.as_ref().map_or_else(|| unparsed(guest), ProgramRecord::new));
    let mut record =
        PipelineRecord { programs: programs.collect(), state: pipeline.state.clone(), ..Default::default() };
    if !is_compute {
        record.fixed = pipeline.fixed.as_deref().copied().unwrap_or_else(|| likely_fixed_state(pipeline, &parsed));
        record.fixed.derive(&mut record.state);
    }
    if parsed.iter().any(Option::is_none) {
        pipeline.note("a program cannot be translated yet: kept it whole for a later version");
    }

    let mut guessed = Vec::new();
    for (guest, program) in pipeline.programs.iter().zip(&parsed) {
        for &texture in program.iter().flat_map(Program::textures) {
            let (stage, facts) = (guest.stage.host(), guest.facts(&texture));
            if record.facts(stage, &texture).is_none() {
                guessed.extend(facts.is_none_or(|facts| facts.shape.is_none()).then_some(record.textures.len()));
                record.textures.push(TextureRecord { stage, texture, facts: facts.unwrap_or_default() });
            }
        }
    }
    if !guessed.is_empty() {
        pipeline.note("some textures are unknown: assumed floats, in the shape that each instruction names");
        let shapes = shapes_in_use(&record, &parsed, compiler);
        for index in guessed {
            let TextureRecord { stage, texture, facts } = &mut record.textures[index];
            let shape = shapes.iter().find(|it| (it.0, it.1) == (*stage, *texture)).map(|it| it.2);
            *facts = TextureFacts { shape, ..*facts };
        }
    }
    Ok(record)
}

fn unparsed(guest: &GuestProgram) -> ProgramRecord {
    ProgramRecord {
        stage: guest.stage,
        code: guest.code.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(),
        constants: guest.constants.words().to_vec(),
        conventions: guest.conventions,
        start_offset: Some(guest.start_offset),
    }
}

/// The shape that each texture is taken to have. A draw's descriptor will most often say the same, and then share the
/// warmed module.
fn shapes_in_use(
    record: &PipelineRecord,
    parsed: &[Option<Program>],
    compiler: &mut Compiler,
) -> Vec<(Stage, TextureUse, TextureType)> {
    let inputs: Vec<_> = parsed.iter().flatten().map(|program| StageInput { program, textures: &[] }).collect();
    let profile = ProfileArg::default().without_device();
    let stages = compiler.compile(&inputs, &record.state, &profile, &mut Bindings::single_set()).unwrap_or_default();
    let descriptors = stages.iter().flat_map(|it| it.reflection.descriptors.iter().map(|one| (it.stage, one.resource)));
    let shape = |(stage, resource)| match resource {
        Resource::Texture { handle, view } => Some((stage, TextureUse { handle, storage: false }, view.shape)),
        Resource::Image { handle, view, .. } => Some((stage, TextureUse { handle, storage: true }, view.shape)),
        _ => None,
    };
    descriptors.filter_map(shape).collect()
}

/// A fixed-function state under which the programs translate as they would under the file's state.
fn likely_fixed_state(pipeline: &mut Pipeline, parsed: &[Option<Program>]) -> FixedState {
    use vk::{Format as F, PrimitiveTopology as Topology};
    pipeline.note("the file holds no fixed-function state: assumed common formats, and no tests or blending");
    let (state, mut fixed) = (&pipeline.state, FixedState::default());
    let headers = |stage| parsed.iter().flatten().filter(move |it| it.stage().host() == stage).map(Program::header);
    let is_read = |location| headers(Stage::Vertex).any(|header| header.inputs().generic(location) != 0);
    for (location, attribute) in (0..).zip(&mut fixed.vertex_input.attributes).filter(|(at, _)| is_read(*at)) {
        attribute.format = match state.attributes[location as usize] {
            AttributeType::Float => F::R32G32B32A32_SFLOAT,
            AttributeType::Sint => F::R32G32B32A32_SINT,
            AttributeType::Uint => F::R32G32B32A32_UINT,
            AttributeType::Sscaled => F::R16G16B16A16_SSCALED,
            AttributeType::Uscaled => F::R16G16B16A16_USCALED,
            AttributeType::Disabled => F::UNDEFINED,
        };
    }
    let written = headers(Stage::Fragment).next().map_or(0, Header::color_components);
    for (index, format) in fixed.targets.colors.iter_mut().enumerate().filter(|(at, _)| written >> (4 * at) & 0xf != 0)
    {
        *format = state.targets[index].map_or(F::UNDEFINED, |components| match components {
            ComponentType::Float => F::R8G8B8A8_UNORM,
            ComponentType::Sint => F::R32G32B32A32_SINT,
            ComponentType::Uint => F::R32G32B32A32_UINT,
        });
    }
    if state.dual_source {
        let blend = &mut fixed.blend.targets[0];
        (blend.enable, blend.color.destination) = (true, vk::BlendFactor::SRC1_COLOR);
    }
    fixed.assembly.topology = match state.topology {
        _ if pipeline.has(Stage::TessEval) => Topology::PATCH_LIST,
        InputTopology::Points => Topology::POINT_LIST,
        InputTopology::Lines => Topology::LINE_LIST,
        InputTopology::LinesAdjacency => Topology::LINE_LIST_WITH_ADJACENCY,
        InputTopology::TrianglesAdjacency => Topology::TRIANGLE_LIST_WITH_ADJACENCY,
        InputTopology::Triangles | InputTopology::Quads | InputTopology::Patches => Topology::TRIANGLE_LIST,
    };
    fixed
}
