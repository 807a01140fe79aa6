//! The graphics pipeline cache of Skyline and Strato.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use ash::vk;
use heaviside::vulkan::{BlendEquation, FixedState, StencilFace, TargetBlend, VertexAttribute, VertexBinding};
use heaviside_recompiler::{Conventions, DepthMode, FeedbackBuffer, Stage};
use xxhash_rust::xxh64::xxh64;

use super::pipeline::{constant_address, conventions_of_texture_slot};
use super::source::{Record, Source};
use super::{GuestProgram, Pipeline, Pipelines, TextureKey, registers, skipped_tail, yuzu};

const HEADER_BYTES: u64 = 12;
const VERSION: u32 = 3;
const MAX_BODY_BYTES: u64 = 1 << 20;
/// The key is a C++ struct of bit fields. The offsets in this file are those that the Itanium ABI gives it.
const KEY_BYTES: usize = 1496;

pub(super) fn read(mut source: Source) -> Result<Pipelines> {
    let [_, version, count] = source.read(0, HEADER_BYTES, "cache header")?.words(0);
    ensure!(version == VERSION, "cache version: {version} is not the known version, {VERSION}");
    let mut offset = Some(HEADER_BYTES);
    Ok(Box::new((0..=u32::MAX).map_while(move |index| {
        let (start, size) = (offset.take()?, source.size());
        if start == size {
            return (index < count)
                .then(|| Err(anyhow!("record count: the file ends after {index} of {count} records")));
        }
        let mut end = start;
        let body = body(&mut source, &mut end).inspect(|_| offset = Some(end));
        let body = body.with_context(|| skipped_tail(index.into(), start, size));
        let pipeline = body.and_then(|body| pipeline(&body.0).with_context(|| format!("record {index}")));
        Some(pipeline.map(|pipeline| Pipeline { name: index.to_string(), ..pipeline }))
    })))
}

/// The body of the record at `offset`. Once its checksum is right, so is the place of the next one.
fn body(source: &mut Source, offset: &mut u64) -> Result<Record> {
    let head = source.advance(offset, 12, "record header")?;
    ensure!(head.size(8) <= MAX_BODY_BYTES, "record size: {} is more than {MAX_BODY_BYTES}", head.size(8));
    let body = source.advance(offset, head.size(8), "record size")?;
    ensure!(xxh64(&body.0, 0) == head.u64(0), "checksum: it does not match the record");
    Ok(body)
}

fn pipeline(mut body: &[u8]) -> Result<Pipeline> {
    let counts = Record::take(&mut body, 16, "counts")?;
    let key = Record::take(&mut body, counts.size(0), "key size")?;
    let constants = Record::take(&mut body, counts.size(4) * 16, "constant value count")?;
    let types = Record::take(&mut body, counts.size(8) * 8, "texture type count")?;
    let texture = |at| Ok((TextureKey::PoolIndex(types.u32(at)), yuzu::texture_type(types.u32(at + 4))?));
    let textures = types.entries(8).map(texture).collect::<Result<HashMap<_, _>>>()?;
    let known_key = key.0.len() == KEY_BYTES;
    ensure!(counts.u32(12) <= 6, "stage count: {} is more than 6", counts.u32(12));

    let mut pipeline = Pipeline::default();
    for stage in Stage::ALL.into_iter().take(counts.u32(12) as usize) {
        let head = Record::take(&mut body, 8, "stage header")?;
        let code = Record::take(&mut body, head.size(4), "code size")?;
        if code.0.is_empty() {
            continue;
        }
        let conventions =
            if known_key { conventions_of_texture_slot(key.bits(57, 0, 5), stage)? } else { Conventions::nvn(stage) };
        let own = constants.entries(16).filter(|&at| constants.u32(at) == stage.host() as u32 - 1);
        let word = |at| Some((constant_address(constants.u32(at + 4), constants.u32(at + 8))?, constants.u32(at + 12)));
        pipeline.programs.push(GuestProgram {
            constants: own.filter_map(word).collect(),
            start_offset: head.u32(0),
            textures: textures.clone(),
            ..GuestProgram::new(stage, code.0, conventions)
        });
    }
    pipeline.check_stages()?;
    match known_key {
        true => state(&key, &mut pipeline).context("pipeline key")?,
        false => {
            pipeline.note("the pipeline key has an unknown layout: assumed NVN's conventions and the default state")
        }
    }
    Ok(pipeline)
}

fn state(key: &Record, pipeline: &mut Pipeline) -> Result<()> {
    if pipeline.has(Stage::TessEval) {
        pipeline.state.tessellation =
            registers::tessellation(key.bits(53, 2, 2), key.bits(53, 4, 2), key.bits(53, 6, 2))?;
    }
    if pipeline.has(Stage::Geometry) {
        pipeline.state.passthrough = registers::passthrough(key.words(212));
    }
    let (topology, host_topology) = registers::topology(key.bits(52, 5, 4))?;
    let state = &mut pipeline.state;
    state.topology = topology;
    state.y_negate = key.bit(54, 5);
    state.early_z = key.bit(57, 5);
    state.depth_mode = if key.bit(57, 6) { DepthMode::MinusOneToOne } else { DepthMode::ZeroToOne };
    state.viewport_transform = key.bit(58, 6);
    if key.bit(57, 7) {
        state.feedback = feedback(key);
    }
    if key.bit(58, 3) {
        state.alpha_test = registers::compare_op(key.bits(58, 0, 3));
    }
    let mut fixed = fixed_state(key);
    fixed.assembly.topology = host_topology;
    pipeline.set_fixed_state(fixed);
    pipeline.assume_fixed_point_size();
    Ok(())
}

/// The key lists, for each attribute word, where it is recorded.
fn feedback(key: &Record) -> Vec<FeedbackBuffer> {
    let mut buffers = vec![FeedbackBuffer::default(); 4];
    for (word, at) in (0..u8::MAX).zip((468..).step_by(4)).filter(|&(_, at)| key.bit(at + 3, 7)) {
        let (buffer, place) = (&mut buffers[key.bits(at + 3, 0, 2) as usize], usize::from(key.u8(at + 2)));
        buffer.stride = key.u16(at).into();
        buffer.words.resize(buffer.words.len().max(place + 1), 0xff);
        buffer.words[place] = word;
    }
    buffers
}

/// Skyline numbers its enumerations as Vulkan does.
fn fixed_state(key: &Record) -> FixedState {
    const NO_DEPTH: u32 = 0x1f;
    let raw = |at, first, width, highest: u32| key.bits(at, first, width).min(highest) as i32;
    let mut fixed = FixedState::default();
    let FixedState { vertex_input, assembly, raster, depth_stencil: tests, blend, targets, .. } = &mut fixed;

    for (attribute, at) in vertex_input.attributes.iter_mut().zip((72..).step_by(4)).filter(|it| !key.bit(it.1, 6)) {
        let format = registers::attribute_format(key.bits(at, 21, 6), key.bits(at, 27, 3));
        *attribute = VertexAttribute { format, offset: key.bits(at, 7, 14) as u16, binding: key.bits(at, 0, 5) as u8 };
    }
    for (index, binding) in vertex_input.bindings[..16].iter_mut().enumerate() {
        let per_instance = key.bit(244 + index * 8, 0);
        let divisor = if per_instance { key.u32(248 + index * 8) } else { 1 };
        *binding = VertexBinding { stride: key.u16(436 + index * 2), per_instance, divisor };
    }
    assembly.primitive_restart = key.bit(53, 1);
    assembly.patch_vertices = key.u32(60).clamp(1, 32) as u8;

    raster.discard = key.bit(54, 0);
    raster.polygon_mode = vk::PolygonMode::from_raw(raw(54, 1, 2, 2));
    raster.cull_mode = vk::CullModeFlags::from_raw(key.bits(54, 3, 2));
    raster.front_face = vk::FrontFace::from_raw(raw(54, 6, 1, 1));
    raster.depth_bias = key.bit(54, 7);
    raster.provoking_vertex_last = key.bit(55, 0);
    raster.depth_clamp = key.bit(58, 4);

    [tests.depth_test, tests.depth_write, tests.depth_bounds_test, tests.stencil_test] =
        [1, 2, 6, 7].map(|bit| key.bit(55, bit));
    tests.depth_compare = vk::CompareOp::from_raw(raw(55, 3, 3, 7));
    [tests.front, tests.back] = [48, 50].map(|at| StencilFace {
        pass: vk::StencilOp::from_raw(raw(at, 0, 3, 7)),
        fail: vk::StencilOp::from_raw(raw(at, 3, 3, 7)),
        depth_fail: vk::StencilOp::from_raw(raw(at + 1, 0, 3, 7)),
        compare: vk::CompareOp::from_raw(raw(at + 1, 3, 3, 7)),
    });

    blend.logic_op_enable = key.bit(56, 0);
    blend.logic_op = vk::LogicOp::from_raw(raw(56, 1, 4, 15));
    let equation = |op: (usize, u32), at| BlendEquation {
        op: vk::BlendOp::from_raw(raw(op.0, op.1, 3, 4)),
        source: vk::BlendFactor::from_raw(raw(at, 0, 5, 18)),
        destination: vk::BlendFactor::from_raw(raw(at + 1, 0, 5, 18)),
    };
    for index in 0..key.bits(208, 0, 4).min(8) as usize {
        let target = key.bits(208, 4 + index as u32 * 3, 3) as usize;
        targets.colors[index] = registers::color_format(key.u8(200 + target));
        let at = 372 + index * 8;
        let write_mask = vk::ColorComponentFlags::from_raw(key.bits(at, 0, 4));
        let (color, alpha) = (equation((at, 4), at + 1), equation((at + 2, 5), at + 3));
        blend.targets[index] = TargetBlend { write_mask, enable: key.bit(at + 4, 5), color, alpha };
    }
    if key.bits(52, 0, 5) != NO_DEPTH {
        targets.depth_stencil = registers::depth_format(key.bits(52, 0, 5) + 0x0a);
    }
    fixed
}
