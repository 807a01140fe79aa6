//! `PGPS`: the fixed-function state, in the terms of Ryujinx's renderer.

use ash::vk;
use heaviside::vulkan::{BlendEquation, FixedState, StencilFace, TargetBlend, VertexAttribute, VertexBinding};
use heaviside_recompiler::CompareOp;

use crate::formats::registers;
use crate::formats::source::Record;

/// The size in the last releases. Earlier ones moved fields and renumbered formats.
const BYTES: usize = 1456;

/// The state, if the record has the known layout and values.
pub(super) fn read(record: &Record) -> Option<FixedState> {
    if record.0.len() != BYTES {
        return None;
    }
    let mut fixed = FixedState::default();
    let FixedState { vertex_input, assembly, raster, depth_stencil: tests, blend, targets, .. } = &mut fixed;

    targets.samples = vk::SampleCountFlags::from_raw(record.u32(0).clamp(1, 16).next_power_of_two());
    for index in (0..8).filter(|index| record.flag(4 + index)) {
        targets.colors[index] = format(record.u32(12 + index * 4))?;
        let (at, write_mask) = (60 + index * 44, vk::ColorComponentFlags::from_raw(record.u32(412 + index * 4) & 0xf));
        blend.targets[index] = match record.flag(at) {
            true => TargetBlend {
                write_mask,
                enable: true,
                color: equation(record, at + 20)?,
                alpha: equation(record, at + 32)?,
            },
            false => TargetBlend { write_mask, ..TargetBlend::default() },
        };
    }
    if record.flag(44) {
        targets.depth_stencil = format(record.u32(48))?;
    }
    blend.logic_op_enable = record.flag(52);
    blend.logic_op = vk::LogicOp::from_raw(record.bits(56, 0, 4) as i32);

    for index in 0..record.u32(444).min(32) as usize {
        let [binding, offset, is_zero, number] = record.words(448 + index * 16);
        if is_zero as u8 == 0 {
            let (format, offset, binding) = (format(number)?, offset as u16, binding as u8 & 31);
            vertex_input.attributes[index] = VertexAttribute { format, offset, binding };
        }
    }
    for index in (0..record.u32(960).min(32) as usize).filter(|index| record.flag(964 + index * 12)) {
        let [stride, divisor] = record.words(968 + index * 12);
        vertex_input.bindings[index] =
            VertexBinding { stride: stride as u16, per_instance: divisor != 0, divisor: divisor.max(1) };
    }

    let compare = |at| vk::CompareOp::from_raw(compare_op(record.u32(at)) as i32);
    (tests.depth_test, tests.depth_write, tests.depth_compare) = (record.flag(1348), record.flag(1349), compare(1352));
    tests.stencil_test = record.flag(1356);
    [tests.front, tests.back] = [1360, 1388].map(|at| {
        let [fail, pass, depth_fail] = record.words(at + 4).map(stencil_op);
        StencilFace { compare: compare(at), fail, pass, depth_fail }
    });

    // The renderer's faces are OpenGL's, and so the reverse of Vulkan's.
    raster.front_face = vk::FrontFace::from_raw(record.bits(1416, 0, 1) as i32);
    if record.flag(1424) {
        raster.cull_mode = vk::CullModeFlags::from_raw(record.u32(1420).clamp(0x404, 0x406) - 0x403);
    }
    (raster.depth_bias, raster.depth_clamp, raster.discard) = (record.flag(1428), record.flag(1436), record.flag(1437));
    assembly.topology = registers::topology(record.u32(1440)).ok()?.1;
    assembly.primitive_restart = record.flag(1444);
    assembly.patch_vertices = record.u32(1448).clamp(1, 32) as u8;
    Some(fixed)
}

/// A comparison as the GPU takes it: from 1 as Direct3D numbers them, or from 0x200 as OpenGL does.
pub(super) fn compare_op(number: u32) -> CompareOp {
    registers::compare_op(if number >= 0x200 { number } else { number.wrapping_sub(1) })
}

/// Vulkan's number for a value that Direct3D and OpenGL number differently, given both in Vulkan's order.
fn either<const N: usize>(number: u32, direct3d: [u32; N], opengl: [u32; N]) -> Option<i32> {
    direct3d.into_iter().chain(opengl).position(|value| value == number).map(|index| (index % N) as i32)
}

fn stencil_op(number: u32) -> vk::StencilOp {
    let opengl = [0x1e00, 0, 0x1e01, 0x1e02, 0x1e03, 0x150a, 0x8507, 0x8508];
    vk::StencilOp::from_raw(either(number, [1, 2, 3, 4, 5, 6, 7, 8], opengl).unwrap_or(0))
}

#[rustfmt::skip]
fn equation(record: &Record, at: usize) -> Option<BlendEquation> {
    let [op, source, destination] = record.words(at);
    let direct3d = [1, 2, 3, 4, 9, 10, 5, 6, 7, 8, 14, 15, 0xc003, 0xc004, 11, 16, 17, 18, 19];
    let opengl = [
        0x4000, 0x4001, 0x4300, 0x4301, 0x4306, 0x4307, 0x4302, 0x4303, 0x4304, 0x4305,
        0xc001, 0xc002, 0xc003, 0xc004, 0x4308, 0xc900, 0xc901, 0xc902, 0xc903,
    ];
    Some(BlendEquation {
        op: vk::BlendOp::from_raw(either(op, [1, 2, 3, 4, 5], [0x8006, 0x800a, 0x800b, 0x8007, 0x8008])?),
        source: vk::BlendFactor::from_raw(either(source, direct3d, opengl)?),
        destination: vk::BlendFactor::from_raw(either(destination, direct3d, opengl)?),
    })
}

/// The renderer's formats that a target or an attribute can have.
#[rustfmt::skip]
fn format(number: u32) -> Option<vk::Format> {
    use vk::Format as F;
    /// The plain formats come in a run for each count of channels.
    const PLAIN: [(u32, &str); 12] = [
        (8, "UNORM"), (8, "SNORM"), (8, "UINT"), (8, "SINT"),
        (16, "SFLOAT"), (16, "UNORM"), (16, "SNORM"), (16, "UINT"), (16, "SINT"), (32, "SFLOAT"), (32, "UINT"), (32, "SINT"),
    ];
    const SCALED: [(u32, &str); 6] =
        [(8, "USCALED"), (8, "SSCALED"), (16, "USCALED"), (16, "SSCALED"), (32, "UINT"), (32, "SINT")];
    let in_runs = |run: &[(u32, &str)], index: usize| {
        let (bits, numeric) = run[index % run.len()];
        let layout: String = "RGBA".chars().take(index / run.len() + 1).map(|channel| format!("{channel}{bits}")).collect();
        registers::compose(&layout, numeric).map(|format| format.vk)
    };
    Some(match number as usize {
        index @ 0..48 => in_runs(&PLAIN, index)?,
        index @ 84..108 => in_runs(&SCALED, index - 84)?,
        48 => F::S8_UINT, 49 => F::D16_UNORM, 50 | 52 => F::D24_UNORM_S8_UINT, 51 => F::D32_SFLOAT,
        53 => F::D32_SFLOAT_S8_UINT, 146 => F::X8_D24_UNORM_PACK32,
        54 => F::R8G8B8A8_SRGB, 143 => F::B8G8R8A8_UNORM, 144 => F::B8G8R8A8_SRGB,
        57 | 58 | 141 => F::A1R5G5B5_UNORM_PACK16, 59 | 140 => F::R5G6B5_UNORM_PACK16, 62 => F::B10G11R11_UFLOAT_PACK32,
        60 => F::A2B10G10R10_UNORM_PACK32, 61 => F::A2B10G10R10_UINT_PACK32, 145 => F::A2R10G10B10_UNORM_PACK32,
        108 => F::A2B10G10R10_SNORM_PACK32, 109 => F::A2B10G10R10_SINT_PACK32,
        110 => F::A2B10G10R10_USCALED_PACK32, 111 => F::A2B10G10R10_SSCALED_PACK32,
        _ => return None,
    })
}
