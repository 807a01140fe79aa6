//! The state that follows a program's stages in `shared.data`.

use std::io::Read;

use anyhow::{Result, ensure};
use heaviside_recompiler::{AttributeType, ComponentType, DepthMode, InputTopology, Launch, Stage};

use super::host_state;
use crate::formats::pipeline::constant_address;
use crate::formats::source::Record;
use crate::formats::{Pipeline, TextureKey, registers};

const HAS_FEEDBACK: u32 = 8;
const HAS_ARRAY_LENGTHS: [u32; 2] = [16, 32];

pub(super) fn read(stream: &mut impl Read, pipeline: &mut Pipeline) -> Result<()> {
    let head = Record::take(stream, 5, "state flags")?;
    let is_compute = pipeline.has(Stage::Compute);
    ensure!(head.flag(4) == is_compute, "compute flag: it disagrees with the stage mask");
    let main = tagged(stream, if is_compute { "COMS" } else { "GFXS" })?;

    let stages_with_buffers = Record::take(stream, 1, "constant buffer stage mask")?.u8(0);
    Record::take(stream, u64::from(stages_with_buffers.count_ones()) * 4, "constant buffer masks")?;
    let has_host_state = Record::take(stream, 1, "pipeline state flag")?.flag(0);
    let host = has_host_state.then(|| tagged(stream, "PGPS")).transpose()?;
    if is_compute {
        pipeline.state.launch =
            Launch { local_size: main.words(0), local_bytes: main.u32(12), shared_bytes: main.u32(16) };
    } else {
        graphics(&main, pipeline)?;
        match host.as_ref().and_then(host_state::read) {
            Some(fixed) => pipeline.fixed = Some(Box::new(fixed)),
            None => pipeline.note("the entry holds no fixed-function state in a known layout"),
        }
    }

    if head.u32(0) & HAS_FEEDBACK != 0 {
        let buffers = count(stream, "feedback buffer count")?;
        ensure!(buffers <= 4, "feedback buffer count: {buffers} is more than 4");
        for _ in 0..buffers {
            let buffer = tagged(stream, "TFBD")?;
            let [vertex_stream, stride, words] = buffer.words(0);
            pipeline.state.feedback.push(registers::feedback_buffer(vertex_stream, stride, words, buffer.array(12))?);
        }
    }
    for _ in 0..count(stream, "texture count")? {
        texture(&tagged(stream, "TEXK")?, &tagged(stream, "TEXS")?, pipeline)?;
    }
    // Heaviside sizes arrays of textures from the code, and needs none of these.
    for _ in HAS_ARRAY_LENGTHS.into_iter().filter(|flag| head.u32(0) & flag != 0) {
        for _ in 0..count(stream, "texture array count")? {
            tagged(stream, "TEXK")?;
            Record::take(stream, 4, "texture array length")?;
        }
    }
    Ok(())
}

fn count(stream: &mut impl Read, field: &str) -> Result<u16> {
    Ok(Record::take(stream, 2, field)?.u16(0))
}

/// A struct after its tag and size. Older versions wrote shorter ones.
fn tagged(stream: &mut impl Read, tag: &str) -> Result<Record> {
    const MAX_BYTES: u64 = 4096;
    let head = Record::take(stream, 8, &format!("{tag} tag"))?;
    ensure!(head.0.starts_with(tag.as_bytes()), "{tag} tag: found `{}` in its place", head.0[..4].escape_ascii());
    ensure!(head.size(4) <= MAX_BYTES, "{tag} size: {} is more than {MAX_BYTES}", head.size(4));
    Record::take(stream, head.size(4), tag)
}

fn graphics(record: &Record, pipeline: &mut Pipeline) -> Result<()> {
    use AttributeType::*;
    if pipeline.has(Stage::TessEval) {
        pipeline.state.tessellation = registers::tessellation_mode(record.u32(8))?;
    }
    let state = &mut pipeline.state;
    state.early_z = record.flag(0);
    state.topology = registers::topology(record.u32(4))?.0;
    state.alpha_dither = record.flag(12) && record.flag(13);
    state.viewport_transform = !record.flag(14);
    state.depth_mode = if record.flag(15) { DepthMode::MinusOneToOne } else { DepthMode::ZeroToOne };
    state.fixed_point_size = !record.flag(16) && state.topology == InputTopology::Points;
    if record.flag(24) {
        state.alpha_test = host_state::compare_op(record.u32(28));
    }
    for (attribute, kind) in state.attributes.iter_mut().zip(record.array::<32>(36)) {
        *attribute = registers::pick(&[Float, Sint, Uint, Sscaled, Uscaled], u32::from(kind) & 0x3f, "attribute type")?;
    }
    state.host_draw_parameters = record.flag(68);
    for (target, kind) in state.targets.iter_mut().zip(record.array::<8>(70)) {
        let types = [ComponentType::Float, ComponentType::Sint, ComponentType::Uint];
        *target = Some(registers::pick(&types, kind.into(), "output type")?);
    }
    state.dual_source = record.flag(78);
    state.y_negate = record.flag(79);
    Ok(())
}

fn texture(key: &Record, descriptor: &Record, pipeline: &mut Pipeline) -> Result<()> {
    const FROM_POOL: u32 = 4;
    let facts = registers::texture(descriptor.u32(4), descriptor.u8(9).into(), descriptor.flag(10))?;
    let [stage, handle, slots] = key.words(0);
    for program in &mut pipeline.programs {
        let number = if program.stage == Stage::Compute { 0 } else { program.stage.host() as u32 - 1 };
        let slot = if (slots as i32) < 0 { program.conventions.texture_slot.into() } else { slots & 0xffff };
        let word =
            constant_address(slot, (handle & 0x3fff) * 4).filter(|_| number == stage && handle >> 28 != FROM_POOL);
        program.textures.extend(word.map(|word| (TextureKey::Location(word), facts)));
    }
    Ok(())
}
