//! Clip distances as ordinary outputs.
//!
//! The built-in ones must be zeroed where the guest has disabled them, so a fragment program that reads them reads a
//! copy. Distances past the device's limit are copied too, and the fragment is discarded where one is negative.

use rspirv::spirv::Op as Spv;

use crate::attribute::{CLIP_DISTANCE, set_bits};
use crate::ir::{AttributeAccess, Value};
use crate::spirv::Emitter;
use crate::spirv::module::Val;

impl Emitter<'_, '_> {
    /// Whether `address` is a clip distance that the fragment stage wants a copy of.
    pub fn copies_clip_distance(&self, address: u32) -> bool {
        let index = address.wrapping_sub(CLIP_DISTANCE) / 4;
        index < 8
            && self.link.fragment_reads_clip.is_some_and(|reads| reads || index >= self.traits.limits.clip_distances)
    }

    /// The truth that a distance which the device could not clip by is negative, if there is such a distance.
    pub fn is_clipped(&mut self) -> Option<Val> {
        let native = self.traits.limits.clip_distances;
        set_bits(self.state.clip_distances.into()).filter(|&index| index >= native).fold(None, |earlier, index| {
            let row = self.interpolated_row(AttributeAccess::empty().at(CLIP_DISTANCE + index * 4), Value::ZERO);
            let distance = self.m.lane(row, index % 4);
            let is_negative = self.m.compare(Spv::FOrdLessThan, distance, 0);
            Some(earlier.map_or(is_negative, |earlier| self.m.either(earlier, is_negative)))
        })
    }
}
