//! Uncompressed Vulkan formats, whose names spell out their layout.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use ash::vk;
use half::f16;
use heaviside_recompiler::{AttributeType, ComponentType, ImageFormat};
use serde::{Deserialize, Deserializer, de};

/// A format, and where its channels lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    /// Vulkan's name for it.
    pub vk: vk::Format,
    /// The size of a texel.
    pub bytes: usize,
    /// Whether it holds depth.
    pub is_depth: bool,
    numeric: Numeric,
    /// The first bit and the width of red, green, blue and alpha; depth counts as red.
    channels: [(u8, u8); 4],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Ufloat,
    Sfloat,
}

/// `VK_FORMAT_D32_SFLOAT`, after which come stencil and compressed formats.
const LAST_PLAIN_FORMAT: i32 = 126;

static BY_NAME: LazyLock<HashMap<String, Format>> = LazyLock::new(|| {
    let named = (1..=LAST_PLAIN_FORMAT).map(vk::Format::from_raw).map(|format| (format!("{format:?}"), format));
    named.filter_map(|(name, format)| Format::spelled(&name, format).map(|format| (name, format))).collect()
});

#[rustfmt::skip]
const STORAGE_FORMATS: [(ImageFormat, vk::Format); 39] = {
    use ImageFormat::*;
    use vk::Format as F;
    [
        (Rgba32f, F::R32G32B32A32_SFLOAT), (Rg32f, F::R32G32_SFLOAT), (R32f, F::R32_SFLOAT),
        (Rgba32i, F::R32G32B32A32_SINT), (Rg32i, F::R32G32_SINT), (R32i, F::R32_SINT),
        (Rgba32ui, F::R32G32B32A32_UINT), (Rg32ui, F::R32G32_UINT), (R32ui, F::R32_UINT),
        (Rgba16f, F::R16G16B16A16_SFLOAT), (Rg16f, F::R16G16_SFLOAT), (R16f, F::R16_SFLOAT),
        (Rgba16, F::R16G16B16A16_UNORM), (Rg16, F::R16G16_UNORM), (R16, F::R16_UNORM),
        (Rgba16Snorm, F::R16G16B16A16_SNORM), (Rg16Snorm, F::R16G16_SNORM), (R16Snorm, F::R16_SNORM),
        (Rgba16i, F::R16G16B16A16_SINT), (Rg16i, F::R16G16_SINT), (R16i, F::R16_SINT),
        (Rgba16ui, F::R16G16B16A16_UINT), (Rg16ui, F::R16G16_UINT), (R16ui, F::R16_UINT),
        (Rgba8, F::R8G8B8A8_UNORM), (Rg8, F::R8G8_UNORM), (R8, F::R8_UNORM),
        (Rgba8Snorm, F::R8G8B8A8_SNORM), (Rg8Snorm, F::R8G8_SNORM), (R8Snorm, F::R8_SNORM),
        (Rgba8i, F::R8G8B8A8_SINT), (Rg8i, F::R8G8_SINT), (R8i, F::R8_SINT),
        (Rgba8ui, F::R8G8B8A8_UINT), (Rg8ui, F::R8G8_UINT), (R8ui, F::R8_UINT),
        (R11fG11fB10f, F::B10G11R11_UFLOAT_PACK32),
        (Rgb10A2, F::A2B10G10R10_UNORM_PACK32), (Rgb10a2ui, F::A2B10G10R10_UINT_PACK32),
    ]
};

impl Format {
    /// The format that Vulkan calls `VK_FORMAT_<name>`.
    pub fn named(name: &str) -> Option<Self> {
        BY_NAME.get(name).copied()
    }

    /// The format of a storage view.
    pub fn of_storage(format: ImageFormat) -> Option<Self> {
        let (_, vk) = STORAGE_FORMATS.iter().find(|pair| pair.0 == format)?;
        Self::named(&format!("{vk:?}"))
    }

    /// Reads a name such as `R16G16_SFLOAT` or `A2B10G10R10_UNORM_PACK32`.
    fn spelled(name: &str, vk: vk::Format) -> Option<Self> {
        let mut parts = name.split('_');
        let (layout, numeric, packed) = (parts.next()?, parts.next()?, parts.next().is_some());
        let numeric = match numeric {
            // The stored value of an sRGB texel is what gets compared.
            "UNORM" | "SRGB" => Numeric::Unorm,
            "SNORM" => Numeric::Snorm,
            "USCALED" => Numeric::Uscaled,
            "SSCALED" => Numeric::Sscaled,
            "UINT" => Numeric::Uint,
            "SINT" => Numeric::Sint,
            "UFLOAT" => Numeric::Ufloat,
            "SFLOAT" => Numeric::Sfloat,
            _ => return None,
        };
        let letters = layout.chars().filter(char::is_ascii_alphabetic);
        let widths = layout.split(|letter: char| letter.is_ascii_alphabetic()).skip(1);
        let mut fields: Vec<_> = letters.zip(widths).collect();
        // A packed format names its highest bits first.
        if packed {
            fields.reverse();
        }
        let (mut channels, mut bits) = ([(0, 0); 4], 0);
        for (letter, width) in fields {
            let width = width.parse().ok().filter(|&width| width <= 32)?;
            channels[if letter == 'D' { 0 } else { "RGBA".find(letter)? }] = (bits, width);
            bits += width;
        }
        Some(Self { vk, bytes: usize::from(bits / 8), is_depth: layout.starts_with('D'), numeric, channels })
    }

    /// What a shader sees of it as a texture or a target.
    pub fn components(self) -> ComponentType {
        match self.numeric {
            Numeric::Uint => ComponentType::Uint,
            Numeric::Sint => ComponentType::Sint,
            _ => ComponentType::Float,
        }
    }

    /// What a shader sees of it as a vertex attribute.
    pub fn attribute_type(self) -> AttributeType {
        match self.numeric {
            Numeric::Uint => AttributeType::Uint,
            Numeric::Sint => AttributeType::Sint,
            Numeric::Uscaled => AttributeType::Uscaled,
            Numeric::Sscaled => AttributeType::Sscaled,
            _ => AttributeType::Float,
        }
    }

    /// Its name in SPIR-V, if a storage image can have it.
    pub fn storage(self) -> Option<ImageFormat> {
        STORAGE_FORMATS.iter().find(|pair| pair.1 == self.vk).map(|pair| pair.0)
    }

    /// The number of its channels.
    pub fn channel_count(self) -> usize {
        self.channels.iter().filter(|(_, width)| *width > 0).count()
    }

    /// The channels of the texel at the start of `texel`. Those that the format lacks are (0, 0, 0, 1).
    pub fn decode(self, texel: &[u8]) -> [f64; 4] {
        let bits = texel.iter().take(self.bytes).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        std::array::from_fn(|channel| match self.channels[channel] {
            (_, 0) => f64::from(channel == 3),
            (first, width) => self.numeric.decode((bits >> first) as u32 & u32::MAX >> (32 - width), width.into()),
        })
    }
}

impl Numeric {
    fn decode(self, bits: u32, width: u32) -> f64 {
        let signed = f64::from((bits << (32 - width)).cast_signed() >> (32 - width));
        let largest = f64::from(u32::MAX >> (32 - width));
        match self {
            Self::Unorm => f64::from(bits) / largest,
            Self::Snorm => (signed / (largest / 2.0).floor()).max(-1.0),
            Self::Uint | Self::Uscaled => bits.into(),
            Self::Sint | Self::Sscaled => signed,
            Self::Sfloat if width == 32 => f32::from_bits(bits).into(),
            Self::Sfloat => f16::from_bits(bits as u16).into(),
            // These are halves without the sign and the low bits.
            Self::Ufloat => f16::from_bits((bits << (15 - width)) as u16).into(),
        }
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.vk.fmt(f)
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| de::Error::custom(format_args!("`{name}` is not an uncompressed format")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(name: &str, texel: &[u8]) -> [f64; 4] {
        let format = Format::named(name).unwrap();
        assert_eq!(format.bytes, texel.len());
        format.decode(texel)
    }

    #[test]
    fn channels_are_found_in_byte_order_and_in_packed_order() {
        assert_eq!(decoded("B8G8R8A8_UINT", &[1, 2, 3, 4]), [3.0, 2.0, 1.0, 4.0]);
        assert_eq!(
            decoded("A2B10G10R10_UINT_PACK32", &(1u32 | 2 << 10 | 3 << 20 | 2 << 30).to_le_bytes()),
            [1.0, 2.0, 3.0, 2.0]
        );
        assert_eq!(decoded("R32G32B32A32_SINT", &[0xff; 16]), [-1.0; 4]);
    }

    #[test]
    fn numbers_have_their_vulkan_values() {
        assert_eq!(decoded("R8G8_SNORM", &[0x80, 0x7f]), [-1.0, 1.0, 0.0, 1.0]);
        assert_eq!(decoded("D16_UNORM", &[0xff, 0xff]), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(decoded("R16_SFLOAT", &[0x00, 0xc0])[0], -2.0);
        let packed = 0x3c0u32 | 0x400 << 11 | 0x1c0 << 22;
        assert_eq!(decoded("B10G11R11_UFLOAT_PACK32", &packed.to_le_bytes()), [1.0, 2.0, 0.5, 1.0]);
    }

    #[test]
    fn every_storage_format_maps_both_ways() {
        for (storage, _) in STORAGE_FORMATS {
            assert_eq!(Format::of_storage(storage).and_then(Format::storage), Some(storage));
        }
        assert_eq!(Format::named("BC1_RGB_UNORM_BLOCK"), None);
    }
}
