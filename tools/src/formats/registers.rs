//! The values of the GPU's registers, which the caches of all emulators keep more or less as they are.

use anyhow::{Context, Result};
use ash::vk;
use heaviside_recompiler::{
    AttributeSet, CompareOp, ComponentType, FeedbackBuffer, ImageFormat, InputTopology, TessDomain, TessOutput,
    TessSpacing, Tessellation, TextureFacts, TextureType,
};

use crate::suite::Format;

/// Entry `number` of a table of a field's values.
pub(super) fn pick<T: Copy>(values: &[T], number: u32, field: &str) -> Result<T> {
    values.get(number as usize).copied().with_context(|| format!("{field}: {number} is not one of its values"))
}

/// The tessellator's mode. The windings are those that a Vulkan device needs in order to draw what the console does.
pub(super) fn tessellation(domain: u32, spacing: u32, output: u32) -> Result<Tessellation> {
    use {TessDomain::*, TessOutput::*, TessSpacing::*};
    Ok(Tessellation {
        domain: pick(&[Isolines, Triangles, Quads], domain, "tessellation domain")?,
        spacing: pick(&[Equal, FractionalOdd, FractionalEven], spacing, "tessellation spacing")?,
        output: pick(&[Points, Lines, Cw, Ccw], output, "tessellation output")?,
    })
}

pub(super) fn tessellation_mode(register: u32) -> Result<Tessellation> {
    tessellation(register & 3, register >> 4 & 3, register >> 8 & 3)
}

/// The attributes that a geometry program passes through, from the register that marks those it does not.
pub(super) fn passthrough(skipped: [u32; 8]) -> AttributeSet {
    AttributeSet(std::array::from_fn(|index| {
        !(u64::from(skipped[index * 2]) | u64::from(skipped[index * 2 + 1]) << 32)
    }))
}

/// A comparison, whose low bits count as Vulkan's do.
pub(super) fn compare_op(number: u32) -> CompareOp {
    use CompareOp::*;
    [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always][number as usize & 7]
}

/// What shaders see of a topology, and what the host draws for it.
pub(super) fn topology(number: u32) -> Result<(InputTopology, vk::PrimitiveTopology)> {
    use InputTopology::*;
    use vk::PrimitiveTopology as Host;
    let topologies = [
        (Points, Host::POINT_LIST),
        (Lines, Host::LINE_LIST),
        (Lines, Host::LINE_STRIP),
        (Lines, Host::LINE_STRIP),
        (Triangles, Host::TRIANGLE_LIST),
        (Triangles, Host::TRIANGLE_STRIP),
        (Triangles, Host::TRIANGLE_FAN),
        (Quads, Host::TRIANGLE_LIST),
        (Quads, Host::TRIANGLE_LIST),
        (Triangles, Host::TRIANGLE_FAN),
        (LinesAdjacency, Host::LINE_LIST_WITH_ADJACENCY),
        (LinesAdjacency, Host::LINE_STRIP_WITH_ADJACENCY),
        (TrianglesAdjacency, Host::TRIANGLE_LIST_WITH_ADJACENCY),
        (TrianglesAdjacency, Host::TRIANGLE_STRIP_WITH_ADJACENCY),
        (Patches, Host::PATCH_LIST),
    ];
    pick(&topologies, number, "topology")
}

/// One transform feedback buffer, of whose `locations` the first `count` are in use.
pub(super) fn feedback_buffer(stream: u32, stride: u32, count: u32, locations: [u8; 128]) -> Result<FeedbackBuffer> {
    let words = locations.get(..count as usize).with_context(|| format!("feedback count: {count} is more than 128"))?;
    Ok(FeedbackBuffer { stream: stream as u8 & 3, stride, words: words.to_vec() })
}

pub(super) fn components(format: ImageFormat) -> ComponentType {
    Format::of_storage(format).map(Format::components).unwrap_or_default()
}

/// The format with the channels `layout`, such as `R8G8`, and the numbers `numeric`, such as `UNORM`.
pub(super) fn compose(layout: &str, numeric: &str) -> Option<Format> {
    match layout {
        "B10G11R11" => Format::named("B10G11R11_UFLOAT_PACK32"),
        "A2B10G10R10" => Format::named(&format!("{layout}_{numeric}_PACK32")),
        _ => Format::named(&format!("{layout}_{numeric}")),
    }
}

/// A vertex attribute's format. Vulkan has no normalised or scaled 32-bit ones, so floats stand in for those.
#[rustfmt::skip]
pub(super) fn attribute_format(size: u32, kind: u32) -> vk::Format {
    let layout = match size {
        0x01 => "R32G32B32A32", 0x02 => "R32G32B32", 0x04 => "R32G32", 0x12 => "R32",
        0x03 => "R16G16B16A16", 0x05 => "R16G16B16", 0x0f => "R16G16", 0x1b => "R16",
        0x0a | 0x2f | 0x33 => "R8G8B8A8", 0x13 => "R8G8B8", 0x18 | 0x32 => "R8G8", 0x1d | 0x34 => "R8",
        0x30 => "A2B10G10R10", 0x31 => "B10G11R11",
        _ => "R32G32B32A32",
    };
    let numeric = ["SFLOAT", "SNORM", "UNORM", "SINT", "UINT", "USCALED", "SSCALED", "SFLOAT"][kind as usize & 7];
    let format = compose(layout, numeric).or_else(|| compose(layout, "SFLOAT"));
    format.map_or(vk::Format::R32G32B32A32_SFLOAT, |format| format.vk)
}

/// A colour target's format; `UNDEFINED` for none.
#[rustfmt::skip]
pub(super) fn color_format(number: u8) -> vk::Format {
    use vk::Format as F;
    match number {
        0 => F::UNDEFINED,
        0xc0 | 0xc3 => F::R32G32B32A32_SFLOAT, 0xc1 | 0xc4 => F::R32G32B32A32_SINT, 0xc2 | 0xc5 => F::R32G32B32A32_UINT,
        0xc6 => F::R16G16B16A16_UNORM, 0xc7 => F::R16G16B16A16_SNORM, 0xc8 => F::R16G16B16A16_SINT,
        0xc9 => F::R16G16B16A16_UINT, 0xca | 0xce => F::R16G16B16A16_SFLOAT,
        0xcb => F::R32G32_SFLOAT, 0xcc => F::R32G32_SINT, 0xcd => F::R32G32_UINT,
        0xcf | 0xe6 => F::B8G8R8A8_UNORM, 0xd0 | 0xe7 => F::B8G8R8A8_SRGB,
        0xd1 => F::A2B10G10R10_UNORM_PACK32, 0xd2 => F::A2B10G10R10_UINT_PACK32, 0xdf => F::A2R10G10B10_UNORM_PACK32,
        0xd6 | 0xfa => F::R8G8B8A8_SRGB, 0xd7 => F::R8G8B8A8_SNORM, 0xd8 => F::R8G8B8A8_SINT, 0xd9 => F::R8G8B8A8_UINT,
        0xda => F::R16G16_UNORM, 0xdb => F::R16G16_SNORM, 0xdc => F::R16G16_SINT, 0xdd => F::R16G16_UINT,
        0xde => F::R16G16_SFLOAT, 0xe0 => F::B10G11R11_UFLOAT_PACK32,
        0xe3 => F::R32_SINT, 0xe4 => F::R32_UINT, 0xe5 => F::R32_SFLOAT,
        0xe8 => F::R5G6B5_UNORM_PACK16, 0xe9 | 0xf8 => F::A1R5G5B5_UNORM_PACK16,
        0xea => F::R8G8_UNORM, 0xeb => F::R8G8_SNORM, 0xec => F::R8G8_SINT, 0xed => F::R8G8_UINT,
        0xee => F::R16_UNORM, 0xef => F::R16_SNORM, 0xf0 => F::R16_SINT, 0xf1 => F::R16_UINT, 0xf2 => F::R16_SFLOAT,
        0xf3 => F::R8_UNORM, 0xf4 => F::R8_SNORM, 0xf5 => F::R8_SINT, 0xf6 => F::R8_UINT,
        _ => F::R8G8B8A8_UNORM,
    }
}

pub(super) fn depth_format(number: u32) -> vk::Format {
    match number {
        0x0a => vk::Format::D32_SFLOAT,
        0x13 => vk::Format::D16_UNORM,
        0x15 => vk::Format::X8_D24_UNORM_PACK32,
        0x17 => vk::Format::S8_UINT,
        0x19 => vk::Format::D32_SFLOAT_S8_UINT,
        _ => vk::Format::D24_UNORM_S8_UINT,
    }
}

/// The facts in a texture descriptor: its first word, its type and whether its coordinates are normalised.
#[rustfmt::skip]
pub(super) fn texture(format_word: u32, kind: u32, normalized: bool) -> Result<TextureFacts> {
    use TextureType::*;
    let layout = match format_word & 0x7f {
        0x01 => "R32G32B32A32", 0x04 => "R32G32", 0x0f => "R32", 0x03 => "R16G16B16A16", 0x0c => "R16G16", 0x1b => "R16",
        0x08 => "R8G8B8A8", 0x18 => "R8G8", 0x1d => "R8", 0x09 => "A2B10G10R10", 0x21 => "B10G11R11", 0x02 => "R32G32B32",
        _ => "",
    };
    let numeric = ["", "SNORM", "UNORM", "SINT", "UINT", "SNORM", "UNORM", "SFLOAT"][format_word as usize >> 7 & 7];
    let format = compose(layout, numeric);
    let shape = pick(&[D1, D2, D3, Cube, D1Array, D2Array, Buffer, D2, CubeArray], kind, "texture type")?;
    Ok(TextureFacts {
        shape: Some(shape),
        components: format.map(Format::components).unwrap_or_default(),
        format: format.and_then(Format::storage),
        unnormalized: !normalized && shape != Buffer,
        multisample: false,
    })
}
