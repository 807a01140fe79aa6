//! Constant buffers that no uniform buffer can hold, on a device with few storage buffers: they share one.

use rspirv::spirv::StorageClass;

use crate::Resource;
use crate::spirv::Emitter;
use crate::spirv::constant_buffers::Constants;
use crate::spirv::module::{Ty, Val};

/// With this many, the guest's 16 storage buffers leave enough for each such constant buffer to have its own.
const ENOUGH_STORAGE_BUFFERS: u32 = 22;

impl Emitter<'_, '_> {
    pub fn packs_constants(&self) -> bool {
        self.traits.limits.storage_buffers < ENOUGH_STORAGE_BUFFERS
    }

    pub fn add_to_pack(&mut self, slot: u8) -> Constants {
        for (index, buffer) in self.buffers.iter_mut().enumerate() {
            if let Resource::ConstantPack { slots } = &mut buffer.resource {
                *slots |= 1 << slot;
                return Constants { buffer: index, slot };
            }
        }
        let pack = Resource::ConstantPack { slots: 1 << slot };
        Constants { buffer: self.add_buffer(pack, StorageClass::StorageBuffer, Ty::U32.times(4)), slot }
    }

    /// Loads a row, or with `word` one word of it.
    pub fn load_from_pack(&mut self, from: Constants, row: Val, word: Option<Val>) -> Val {
        let slot = self.m.uint(from.slot.into());
        let extent = self.load_from_rows(from.buffer, slot, None);
        let [first, count] = self.m.lanes(extent);
        let (inside, place) = (self.m.lt(row, count), self.m.add(first, row));
        let place = self.m.select(inside, place, 0);
        let loaded = self.load_from_rows(from.buffer, place, word);
        self.m.select(inside, loaded, 0)
    }
}
