//! The key that ends a graphics record: the fixed-function state, as yuzu packs it.

use anyhow::Result;
use ash::vk;
use heaviside::vulkan::{BlendEquation, FixedState, StencilFace, TargetBlend, VertexAttribute, VertexBinding};
use heaviside_recompiler::{DepthMode, FeedbackBuffer, Stage, Tessellation};

use crate::formats::source::Record;
use crate::formats::{Pipeline, registers};

/// The code hashes that every key starts with.
pub(super) const HASH_BYTES: u64 = 48;

const FLAGS: usize = 48;
const MORE_FLAGS: usize = 52;

/// The layout of a graphics key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeyKind {
    Vulkan,
    /// Eden appended 16 bytes.
    Eden,
    /// Eden then inserted the driver's id and version at offset 64.
    EdenWithDriver,
    OpenGl,
    /// One of this many bytes, whose fields are not known.
    Unknown(u64),
}

impl KeyKind {
    /// The keys that were written under a version number, the longest first.
    pub fn of_version(version: u32) -> &'static [Self] {
        match version {
            9..=11 => &[Self::Vulkan, Self::OpenGl],
            12 | 13 => &[Self::Eden, Self::Vulkan, Self::OpenGl],
            14..=17 => &[Self::Eden, Self::OpenGl],
            18 => &[Self::EdenWithDriver],
            _ => &[],
        }
    }

    pub fn bytes(self) -> u64 {
        match self {
            Self::Vulkan => 1032,
            Self::Eden => 1048,
            Self::EdenWithDriver => 1056,
            Self::OpenGl => 624,
            Self::Unknown(bytes) => bytes,
        }
    }

    /// Whether the bytes could be such a key. An OpenGL one is blank where Vulkan's has its formats.
    pub fn admits(self, key: &Record) -> bool {
        self != Self::OpenGl || key.words(MORE_FLAGS) == [0; 3]
    }

    /// Gives `pipeline` the state in `key`.
    pub fn apply(self, key: &Record, pipeline: &mut Pipeline) -> Result<()> {
        match self {
            Self::Vulkan | Self::Eden => vulkan(key, pipeline),
            Self::EdenWithDriver => vulkan(&Record([&key.0[..64], &key.0[72..]].concat()), pipeline),
            Self::OpenGl => opengl(key, pipeline),
            Self::Unknown(_) => {
                pipeline.note("the pipeline key has an unknown layout: assumed the default state");
                Ok(())
            }
        }
    }
}

fn opengl(key: &Record, pipeline: &mut Pipeline) -> Result<()> {
    pipeline.state.early_z = key.bit(FLAGS, 1);
    pipeline.state.topology = registers::topology(key.bits(FLAGS, 2, 4))?.0;
    pipeline.state.tessellation = tessellation(key, 6, pipeline)?;
    pipeline.state.feedback = feedback(key, 0, 64)?;
    pipeline.note("an OpenGL cache holds no attribute, target or depth state: assumed floats and the default state");
    Ok(())
}

fn vulkan(key: &Record, pipeline: &mut Pipeline) -> Result<()> {
    let (topology, host_topology) = registers::topology(key.bits(FLAGS, 24, 4))?;
    pipeline.state.tessellation = tessellation(key, 10, pipeline)?;
    let state = &mut pipeline.state;
    state.topology = topology;
    state.feedback = feedback(key, 6, 472)?;
    state.depth_mode = if key.bit(FLAGS, 7) { DepthMode::MinusOneToOne } else { DepthMode::ZeroToOne };
    state.alpha_test = registers::compare_op(key.bits(MORE_FLAGS, 1, 3));
    state.early_z = key.bit(MORE_FLAGS, 4);
    state.y_negate = key.bit(MORE_FLAGS, 11);

    let mut fixed = FixedState::default();
    fixed.assembly.topology = host_topology;
    fixed.assembly.patch_vertices = key.bits(FLAGS, 15, 5) as u8 + 1;
    fixed.raster.polygon_mode = vk::PolygonMode::from_raw(2 - key.bits(FLAGS, 8, 2).min(2) as i32);
    fixed.raster.provoking_vertex_last = key.bit(MORE_FLAGS, 12);
    fixed.raster.conservative = key.bit(MORE_FLAGS, 13);
    fixed.raster.smooth_lines = key.bit(MORE_FLAGS, 14);
    fixed.multisample.alpha_to_coverage = key.bit(MORE_FLAGS, 15);
    fixed.multisample.alpha_to_one = key.bit(MORE_FLAGS, 16);
    fixed.targets.colors = key.array(56).map(registers::color_format);
    if key.bit(MORE_FLAGS, 5) {
        fixed.targets.depth_stencil = registers::depth_format(key.bits(MORE_FLAGS, 6, 5));
    }
    let samples = [1, 2, 4, 8, 8, 2, 16, 1, 4, 4, 8, 8, 1, 1, 1, 1][key.bits(FLAGS, 28, 4) as usize];
    fixed.targets.samples = vk::SampleCountFlags::from_raw(samples);
    vertex_input(key, &mut fixed);
    static_state(key, &mut fixed);

    pipeline.set_fixed_state(fixed);
    pipeline.state.dual_source |= key.bit(FLAGS, 21);
    pipeline.assume_fixed_point_size();
    if key.bits(FLAGS, 0, 6) != 0 {
        pipeline.note("the emulator set some fixed-function state with commands: assumed the default for it");
    }
    Ok(())
}

fn tessellation(key: &Record, first_bit: u32, pipeline: &Pipeline) -> Result<Tessellation> {
    if !pipeline.has(Stage::TessEval) {
        return Ok(Tessellation::default());
    }
    // Only the winding is kept of the output.
    let domain = key.bits(FLAGS, first_bit, 2);
    let output = if domain == 0 { 1 } else { 3 - key.bits(FLAGS, first_bit + 4, 1) };
    registers::tessellation(domain, key.bits(FLAGS, first_bit + 2, 2), output)
}

fn feedback(key: &Record, enable_bit: u32, offset: usize) -> Result<Vec<FeedbackBuffer>> {
    let buffer = |index: usize| {
        let [stream, count, stride] = key.words(offset + index * 12);
        registers::feedback_buffer(stream, stride, count, key.array(offset + 48 + index * 128))
    };
    (0..4).filter(|_| key.bit(FLAGS, enable_bit)).map(buffer).collect()
}

fn vertex_input(key: &Record, fixed: &mut FixedState) {
    let (dynamic_strides, dynamic_input) = (key.bit(FLAGS, 0), key.bit(FLAGS, 5));
    for index in 0..32 {
        let at = 152 + index * 4;
        if dynamic_input {
            // Only the type is kept, which is all that a shader sees.
            use vk::Format as F;
            let formats = [F::UNDEFINED, F::R32G32B32A32_SFLOAT, F::R32G32B32A32_SINT, F::R32G32B32A32_UINT];
            fixed.vertex_input.attributes[index].format = formats[key.bits(104, index as u32 * 2, 2) as usize];
            continue;
        }
        if key.bit(at, 0) {
            let format = registers::attribute_format(key.bits(at, 23, 6), key.bits(at, 20, 3));
            let (binding, offset) = (key.bits(at, 1, 5) as u8, key.bits(at, 6, 14) as u16);
            fixed.vertex_input.attributes[index] = VertexAttribute { format, offset, binding };
        }
        let (per_instance, stride) = (key.bit(104, index as u32), key.u16(408 + index * 2));
        let divisor = if per_instance { key.u32(280 + index * 4) } else { 1 };
        fixed.vertex_input.bindings[index] =
            VertexBinding { stride: if dynamic_strides { 0 } else { stride }, per_instance, divisor };
    }
}

/// The state that the key holds only when the emulator's device could not set it with commands.
fn static_state(key: &Record, fixed: &mut FixedState) {
    const RASTER: usize = 112;
    const TESTS: usize = 116;
    let is_static = |extension: u32| !key.bit(FLAGS, extension);
    if is_static(0) {
        let culled = if key.bit(RASTER, 2) { (key.bits(RASTER, 0, 2) + 1).min(3) } else { 0 };
        fixed.raster.cull_mode = vk::CullModeFlags::from_raw(culled);
        fixed.raster.front_face = vk::FrontFace::from_raw(1 - key.bits(TESTS, 28, 1) as i32);
        let field = |first| key.bits(TESTS, first, 3) as i32;
        let tests = &mut fixed.depth_stencil;
        [tests.front, tests.back] = [0, 12].map(|first| StencilFace {
            fail: vk::StencilOp::from_raw(field(first)),
            depth_fail: vk::StencilOp::from_raw(field(first + 3)),
            pass: vk::StencilOp::from_raw(field(first + 6)),
            compare: vk::CompareOp::from_raw(field(first + 9)),
        });
        [tests.stencil_test, tests.depth_write, tests.depth_bounds_test, tests.depth_test] =
            [24, 25, 26, 27].map(|bit| key.bit(TESTS, bit));
        tests.depth_compare = vk::CompareOp::from_raw(field(29));
    }
    if is_static(1) {
        fixed.assembly.primitive_restart = key.bit(RASTER, 3);
        fixed.raster.depth_bias = key.bit(RASTER, 4);
        fixed.raster.discard = !key.bit(RASTER, 5);
    }
    if is_static(2) {
        fixed.blend.logic_op = vk::LogicOp::from_raw(key.bits(RASTER, 6, 4) as i32);
    }
    if is_static(3) {
        fixed.blend.targets = std::array::from_fn(|index| blend(key, 120 + index * 4));
    }
    if is_static(4) {
        fixed.blend.logic_op_enable = key.bit(RASTER, 10);
        fixed.raster.depth_clamp = !key.bit(RASTER, 11);
    }
}

fn blend(key: &Record, at: usize) -> TargetBlend {
    // Vulkan's number for each of yuzu's.
    const FACTORS: [i32; 19] = [0, 1, 2, 3, 6, 7, 8, 9, 4, 5, 14, 15, 16, 17, 18, 10, 11, 12, 13];
    let factor = |first| vk::BlendFactor::from_raw(FACTORS.get(key.bits(at, first, 5) as usize).map_or(0, |&it| it));
    let equation = |op, factors| BlendEquation {
        op: vk::BlendOp::from_raw(key.bits(at, op, 3).min(4) as i32),
        source: factor(factors),
        destination: factor(factors + 5),
    };
    let write_mask = vk::ColorComponentFlags::from_raw(key.bits(at, 0, 4));
    match key.bit(at, 30) {
        true => TargetBlend { write_mask, enable: true, color: equation(4, 10), alpha: equation(7, 20) },
        false => TargetBlend { write_mask, ..TargetBlend::default() },
    }
}
