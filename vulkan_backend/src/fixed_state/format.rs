//! What a shader sees of a format.

use ash::vk;
use heaviside_recompiler::{AttributeType, ComponentType};

/// Vulkan numbers its plain formats in runs that differ only in this, in this order.
const RUN: [AttributeType; 7] = {
    use AttributeType::{Float, Sint, Sscaled, Uint, Uscaled};
    [Float, Float, Uscaled, Sscaled, Uint, Sint, Float]
};

/// The first and last format of each series of like runs, and the part of [`RUN`] that they repeat.
const SERIES: [(vk::Format, vk::Format, usize, usize); 4] = [
    (vk::Format::R8_UNORM, vk::Format::A8B8G8R8_SRGB_PACK32, 0, 7),
    (vk::Format::A2R10G10B10_UNORM_PACK32, vk::Format::A2B10G10R10_SINT_PACK32, 0, 6),
    (vk::Format::R16_UNORM, vk::Format::R16G16B16A16_SFLOAT, 0, 7),
    (vk::Format::R32_UINT, vk::Format::R64G64B64A64_SFLOAT, 4, 3),
];

const TYPES: [AttributeType; 128] = {
    let mut types = [AttributeType::Float; 128];
    types[0] = AttributeType::Disabled;
    let mut series = 0;
    while series < SERIES.len() {
        let (first, last, start, length) = SERIES[series];
        let (first, last) = (first.as_raw() as usize, last.as_raw() as usize);
        let mut format = first;
        while format <= last {
            types[format] = RUN[start + (format - first) % length];
            format += 1;
        }
        series += 1;
    }
    types
};

pub(super) fn attribute_type(format: vk::Format) -> AttributeType {
    TYPES.get(format.as_raw() as usize).copied().unwrap_or_default()
}

pub(super) fn component_type(format: vk::Format) -> Option<ComponentType> {
    match attribute_type(format) {
        AttributeType::Disabled => None,
        AttributeType::Sint => Some(ComponentType::Sint),
        AttributeType::Uint => Some(ComponentType::Uint),
        AttributeType::Float | AttributeType::Sscaled | AttributeType::Uscaled => Some(ComponentType::Float),
    }
}

/// The integer twin of a scaled format; any other as it is.
pub(super) fn unscaled(format: vk::Format) -> vk::Format {
    match attribute_type(format) {
        AttributeType::Sscaled | AttributeType::Uscaled => vk::Format::from_raw(format.as_raw() + 2),
        _ => format,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_agree_with_the_names_of_the_formats() {
        for format in (1..vk::Format::D16_UNORM.as_raw()).map(vk::Format::from_raw) {
            let name = format!("{format:?}");
            let expected = match name.split('_').nth(1).unwrap() {
                "UINT" => AttributeType::Uint,
                "SINT" => AttributeType::Sint,
                "USCALED" => AttributeType::Uscaled,
                "SSCALED" => AttributeType::Sscaled,
                _ => AttributeType::Float,
            };
            assert_eq!(attribute_type(format), expected, "{name}");
            assert_eq!(format!("{:?}", unscaled(format)), name.replace("SCALED", "INT"));
        }
    }
}
