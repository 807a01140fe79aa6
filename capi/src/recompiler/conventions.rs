//! The habits of guest drivers.

use std::mem::MaybeUninit;

use heaviside_recompiler::{self as rust, ConstantAddress, ConstantRange, DrawParameters, Stage};

use crate::arguments::{Checked, checked_enums, give};
use crate::failure::Status;

/// A guest graphics driver.
#[derive(Clone, Copy)]
#[repr(u8)]
#[allow(dead_code, reason = "C makes them")]
pub enum GuestDriver {
    /// NVIDIA's, which games use.
    Nvn,
    /// The homebrew driver.
    Deko3d,
    /// Mesa's NVK.
    Mesa,
}

checked_enums!(GuestDriver: Nvn..=Mesa);

/// Where a guest driver keeps things in one stage's constant buffers. Only `texture_slot` is needed for right results:
/// the rest, which may be zeros, lets more accesses become plain descriptors, and literals become constants.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Conventions {
    /// The constant buffer in which bound texture instructions find their handles. A GPU register sets it.
    pub texture_slot: u8,
    /// Whether `literal_slot` holds the compiler's literals, whose fixed reads are then made while parsing.
    pub has_literals: bool,
    /// See `has_literals`.
    pub literal_slot: u8,
    /// Whether `draw_parameters` is known.
    pub has_draw_parameters: bool,
    /// The table of texture and image handles, which bounds an indexed handle.
    pub handles: ConstantRange,
    /// The table of storage buffer descriptors: 16 bytes each, a 64-bit address and then a 32-bit size.
    pub storage_descriptors: ConstantRange,
    /// Where the driver puts the parameters of a draw.
    pub draw_parameters: DrawParameters,
}

impl From<Conventions> for rust::Conventions {
    #[inline]
    fn from(it: Conventions) -> Self {
        Self {
            texture_slot: it.texture_slot,
            literal_slot: it.has_literals.then_some(it.literal_slot),
            handles: it.handles,
            storage_descriptors: it.storage_descriptors,
            draw_parameters: it.has_draw_parameters.then_some(it.draw_parameters),
        }
    }
}

/// Gives the conventions of a known driver.
#[unsafe(no_mangle)]
pub extern "C" fn hv_conventions(
    driver: MaybeUninit<GuestDriver>,
    stage: MaybeUninit<Stage>,
    out: Option<&mut MaybeUninit<Conventions>>,
) -> Status {
    give(out, || {
        let it = match (driver.checked()?, stage.checked()?) {
            (GuestDriver::Nvn, stage) => rust::Conventions::nvn(stage),
            (GuestDriver::Deko3d, stage) => rust::Conventions::deko3d(stage),
            (GuestDriver::Mesa, _) => rust::Conventions::mesa(),
        };
        let none = ConstantAddress::default();
        let nowhere = DrawParameters { base_vertex: none, base_instance: none, draw_index: none };
        Ok(Conventions {
            texture_slot: it.texture_slot,
            has_literals: it.literal_slot.is_some(),
            literal_slot: it.literal_slot.unwrap_or(0),
            has_draw_parameters: it.draw_parameters.is_some(),
            handles: it.handles,
            storage_descriptors: it.storage_descriptors,
            draw_parameters: it.draw_parameters.unwrap_or(nowhere),
        })
    })
}
