//! Texels out of range without `robust_image_access2`: the console reads zeros there, and drops writes.

use rspirv::spirv::Op as Spv;

use crate::TextureType;
use crate::spirv::Emitter;
use crate::spirv::module::{Id, Ty, Val};
use crate::spirv::texture_binding::Bound;

impl Emitter<'_, '_> {
    /// Whether the device reads zeros out of range, and drops writes. It may give an alpha of 1 if the format has none.
    pub fn is_robust(&self, bound: &Bound) -> bool {
        match bound.view.shape {
            TextureType::Buffer => self.traits.robust_buffer_access2,
            _ => self.traits.robust_image_access2,
        }
    }

    /// Gives the truth that a texel exists. If it doesn't, its level or sample becomes 0, as does its place unless the
    /// device is robust.
    pub fn confine_texel(&mut self, bound: &Bound, image: Id, place: &mut Val, index: Option<&mut Val>) -> Option<Val> {
        if bound.nonuniform && self.quirks.wrong_nonuniform_size {
            self.approximate("under `wrong_nonuniform_size`, a texel out of range is left to the device");
            return None;
        }
        let (zero, mut level, mut exists) = (self.m.uint(0), None, None);
        if let Some(index) = index.filter(|index| **index != zero)
            && let Some(count) = self.image_depth(bound, image)
        {
            let is_below = self.m.lt(*index, count);
            *index = self.m.select(is_below, *index, zero);
            (level, exists) = (Some(*index), Some(is_below));
        }
        let size = self.image_size(bound, image, level);
        let within = self.m.lt(*place, size);
        let within = if within.ty == Ty::BOOL { within } else { self.m.op(Spv::All, Ty::BOOL, [within.id]) };
        if !self.is_robust(bound) {
            *place = self.m.select(within, *place, 0);
        }
        Some(exists.map_or(within, |exists| self.m.both(exists, within)))
    }
}
