//! Where the components of a vertex format lie, and what they mean.

use ash::vk::Format;
use heaviside_recompiler::prepass::layout::{Component, Conversion, FetchJob};

const RGBA: [usize; 4] = [0, 1, 2, 3];
const BGRA: [usize; 4] = [2, 1, 0, 3];

/// Vulkan numbers formats in runs of UNORM, SNORM, USCALED, SSCALED, UINT, SINT and SFLOAT. Each run here has its first
/// format, the part of those seven that it has, its widths from the lowest bit on, and the field of each component.
type Run = (Format, std::ops::Range<i32>, [u32; 4], [usize; 4]);

const RUNS: [Run; 18] = [
    (Format::R8_UNORM, 0..6, [8, 0, 0, 0], RGBA),
    (Format::R8G8_UNORM, 0..6, [8, 8, 0, 0], RGBA),
    (Format::R8G8B8_UNORM, 0..6, [8, 8, 8, 0], RGBA),
    (Format::B8G8R8_UNORM, 0..6, [8, 8, 8, 0], BGRA),
    (Format::R8G8B8A8_UNORM, 0..6, [8; 4], RGBA),
    (Format::B8G8R8A8_UNORM, 0..6, [8; 4], BGRA),
    (Format::A8B8G8R8_UNORM_PACK32, 0..6, [8; 4], RGBA),
    (Format::A2R10G10B10_UNORM_PACK32, 0..6, [10, 10, 10, 2], BGRA),
    (Format::A2B10G10R10_UNORM_PACK32, 0..6, [10, 10, 10, 2], RGBA),
    (Format::R16_UNORM, 0..7, [16, 0, 0, 0], RGBA),
    (Format::R16G16_UNORM, 0..7, [16, 16, 0, 0], RGBA),
    (Format::R16G16B16_UNORM, 0..7, [16, 16, 16, 0], RGBA),
    (Format::R16G16B16A16_UNORM, 0..7, [16; 4], RGBA),
    (Format::R32_UINT, 4..7, [32, 0, 0, 0], RGBA),
    (Format::R32G32_UINT, 4..7, [32, 32, 0, 0], RGBA),
    (Format::R32G32B32_UINT, 4..7, [32, 32, 32, 0], RGBA),
    (Format::R32G32B32A32_UINT, 4..7, [32; 4], RGBA),
    (Format::B10G11R11_UFLOAT_PACK32, 6..7, [11, 11, 10, 0], RGBA),
];

/// The bytes of an element, and the part of a job that follows from the format.
pub(super) fn describe(format: Format) -> Option<(u32, FetchJob)> {
    let (kind, widths, fields) = RUNS.into_iter().find_map(|(first, kinds, widths, fields)| {
        let kind = format.as_raw().saturating_sub(first.as_raw() - kinds.start);
        kinds.contains(&kind).then_some((kind, widths, fields))
    })?;
    let (conversion, one) = match kind {
        0 | 1 => (Conversion::Normalized, 1f32.to_bits()),
        2 | 3 => (Conversion::Scaled, 1f32.to_bits()),
        4 | 5 => (Conversion::None, 1),
        _ => (if widths[0] == 32 { Conversion::None } else { Conversion::Widened }, 1f32.to_bits()),
    };
    let components = fields.map(|field| Component {
        position: widths[..field].iter().sum(),
        width: widths[field],
        default: if field == 3 { one } else { 0 },
    });
    let job = FetchJob { signed: kind as u32 % 2, conversion, components, ..FetchJob::default() };
    Some((widths.iter().sum::<u32>() / 8, job))
}
