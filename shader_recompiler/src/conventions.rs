//! Where a guest driver keeps things in its constant buffers.

use std::fmt;

use crate::Stage;

/// A word of a constant buffer: `c[slot][offset]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct ConstantAddress {
    /// The buffer's slot in its stage.
    pub slot: u8,
    /// The byte offset, a multiple of 4.
    pub offset: u16,
}

impl ConstantAddress {
    /// The constant buffer slots of a graphics stage.
    pub const SLOTS: usize = 18;

    /// `c[slot][offset]`.
    pub const fn new(slot: u8, offset: u16) -> Self {
        Self { slot, offset }
    }

    /// The word `bytes` further on in the same buffer.
    pub const fn plus(self, bytes: u16) -> Self {
        Self::new(self.slot, self.offset.wrapping_add(bytes))
    }
}

impl fmt::Display for ConstantAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c[{:#x}][{:#x}]", self.slot, self.offset)
    }
}

/// Consecutive bytes of a constant buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct ConstantRange {
    /// The first word.
    pub start: ConstantAddress,
    /// The length; 0 for a table that the driver doesn't have.
    pub bytes: u16,
}

impl ConstantRange {
    const fn new(slot: u8, offset: u16, bytes: u16) -> Self {
        Self { start: ConstantAddress::new(slot, offset), bytes }
    }

    /// The bytes from `at` to the end of the range, if `at` lies in it.
    pub fn remaining(self, at: ConstantAddress) -> Option<u16> {
        let before = at.offset.checked_sub(self.start.offset).filter(|_| at.slot == self.start.slot)?;
        self.bytes.checked_sub(before).filter(|&left| left > 0)
    }
}

/// The words that a driver fills with the parameters of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct DrawParameters {
    /// The first vertex.
    pub base_vertex: ConstantAddress,
    /// The first instance.
    pub base_instance: ConstantAddress,
    /// The number of the draw within a multi-draw.
    pub draw_index: ConstantAddress,
}

/// The habits of a guest driver, for one stage.
///
/// Only [`texture_slot`](Self::texture_slot) is needed for right results. The rest lets more accesses
/// become plain descriptors, and literals become constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Conventions {
    /// The constant buffer in which bound texture instructions find their handles. A GPU register sets it.
    pub texture_slot: u8,
    /// The constant buffer that holds the compiler's literals. Its fixed reads are made while parsing.
    pub literal_slot: Option<u8>,
    /// The table of texture and image handles, which bounds an indexed handle.
    pub handles: ConstantRange,
    /// The table of storage buffer descriptors: 16 bytes each, a 64-bit address and then a 32-bit size.
    pub storage_descriptors: ConstantRange,
    /// Where the driver puts the parameters of a draw.
    pub draw_parameters: Option<DrawParameters>,
}

impl Conventions {
    pub(crate) const DESCRIPTOR_BYTES: u16 = 16;

    /// Whether one of the driver's storage buffer descriptors starts at `word`.
    pub(crate) fn is_storage_descriptor(&self, word: ConstantAddress) -> bool {
        self.storage_descriptors.remaining(word).is_some_and(|left| left % Self::DESCRIPTOR_BYTES == 0)
    }

    /// NVN, NVIDIA's driver, which games use.
    pub const fn nvn(stage: Stage) -> Self {
        let storage = match stage {
            Stage::VertexA | Stage::Vertex => 0x110,
            Stage::TessControl => 0x210,
            Stage::TessEval | Stage::Compute => 0x310,
            Stage::Geometry => 0x410,
            Stage::Fragment => 0x510,
        };
        Self {
            texture_slot: 2,
            literal_slot: Some(1),
            handles: ConstantRange::new(2, 0x20, 0x648),
            storage_descriptors: ConstantRange::new(0, storage, 0x100),
            draw_parameters: Some(DrawParameters::at(0x640)),
        }
    }

    /// deko3d, the homebrew driver.
    pub const fn deko3d(stage: Stage) -> Self {
        let base = match stage {
            Stage::VertexA | Stage::Vertex => 0x010,
            Stage::TessControl => 0x1b0,
            Stage::TessEval => 0x350,
            Stage::Geometry => 0x4f0,
            Stage::Fragment => 0x690,
            Stage::Compute => 0x0a0,
        };
        Self {
            texture_slot: 0,
            literal_slot: Some(1),
            handles: ConstantRange::new(0, base, 0xa0),
            storage_descriptors: ConstantRange::new(0, base + 0xa0, 0x100),
            draw_parameters: Some(DrawParameters::at(0)),
        }
    }

    /// NVK, Mesa's Vulkan driver. Only its dynamic buffers have a fixed place.
    pub const fn mesa() -> Self {
        Self {
            texture_slot: 0,
            literal_slot: None,
            handles: ConstantRange::new(0, 0, 0),
            storage_descriptors: ConstantRange::new(0, 0x348, 0x400),
            draw_parameters: Some(DrawParameters::at(0)),
        }
    }
}

impl DrawParameters {
    const fn at(offset: u16) -> Self {
        let first = ConstantAddress::new(0, offset);
        Self { base_vertex: first, base_instance: first.plus(4), draw_index: first.plus(8) }
    }
}
