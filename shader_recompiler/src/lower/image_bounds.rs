//! Texels out of range without `robust_image_access2`: the console reads zeros there, and drops writes.

use rspirv::spirv::Op as Spv;

use crate::TextureType;
use crate::spirv::Emitter;
use crate::spirv::module::{Id, Ty, Val};
use crate::spirv::texture_binding::Bound;

impl Emitter<'_, '_> {
    /// Gives the truth that a texel exists, unless the device sees to that. If it doesn't exist, its place and its level
    /// or sample become 0.
    pub fn confine_texel(&mut self, bound: &Bound, image: Id, place: &mut Val, index: Option<&mut Val>) -> Option<Val> {
        let is_buffer = bound.view.shape == TextureType::Buffer;
        if if is_buffer { self.traits.robust_buffer_access2 } else { self.traits.robust_image_access2 } {
            return None;
        }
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
        *place = self.m.select(within, *place, 0);
        Some(exists.map_or(within, |exists| self.m.both(exists, within)))
    }
}
