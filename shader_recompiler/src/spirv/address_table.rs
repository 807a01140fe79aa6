//! Follows a guest pointer through the table of mapped ranges.

use rspirv::spirv::{Capability, Op as Spv, StorageClass};

use super::Emitter;
use super::memory::{Index, Target};
use super::module::wide::{add_wide, less_wide, subtract_wide};
use super::module::{Id, Module, Ty, Val};
use crate::ir::{Inst, Origin};
use crate::{Resource, SpirvVersion, Uses};

impl Emitter<'_, '_> {
    pub(super) fn table_target(&mut self, pointer: &Inst, origin: &Origin, words: u32, writes: bool) -> Target {
        self.require_capability(Capability::PhysicalStorageBufferAddresses, self.traits.address_table, "address_table");
        self.m.extension("SPV_KHR_physical_storage_buffer", Some(SpirvVersion::V1_5));
        self.reflection.uses |= if writes { Uses::UNBOUNDED_WRITES } else { Uses::UNBOUNDED_READS };
        let known = self.buffers.iter().position(|buffer| buffer.resource == Resource::AddressTable);
        let buffer = known
            .unwrap_or_else(|| self.add_buffer(Resource::AddressTable, StorageClass::StorageBuffer, Ty::U32.times(4)));
        let ([low, high], bytes, table) =
            (self.whole_address(pointer, origin), self.m.uint(words * 4), self.buffers[buffer].variable);
        let host = self.m.call(("find_address", 0), Ty::PAIR, [low, high, bytes], |m, [low, high, bytes]| {
            find_address(m, table, [low, high], bytes)
        });
        let [low, high] = self.m.lanes(host);
        let any = self.m.or(low, high);
        Target {
            class: StorageClass::PhysicalStorageBuffer,
            base: host.id,
            index: Index::Fixed(0),
            part: buffer as u32,
            valid: Some(self.m.ne(any, 0)),
        }
    }
}

/// Searches the table of [`AddressRange`](crate::AddressRange)s for the host address of `bytes` guest bytes; 0 if none has them.
fn find_address(m: &mut Module, table: Id, [low, high]: [Val; 2], bytes: Val) -> Val {
    let zero = m.uint(0);
    let address = [m.and(low, !3), high];
    let load = |m: &mut Module, range: Val, part: u32| -> [Val; 4] {
        let first = m.shl(range, 1);
        let row = m.add(first, part);
        let pointer = m.access(StorageClass::StorageBuffer, Ty::U32.times(4), table, &[zero.id, row.id]);
        let row = m.load(Ty::U32.times(4), pointer);
        m.lanes(row)
    };
    let rows = m.op(Spv::ArrayLength, Ty::U32, [table, 0]);
    let count = m.shr(rows, 1);

    let search = m.begin_repeat([zero, count]);
    let [first, count] = search.carried;
    let half = m.shr(count, 1);
    let middle = m.add(first, half);
    let [start_low, start_high, ..] = load(m, middle, 0);
    let is_before = less_wide(m, address, [start_low, start_high]);
    let (first, count) = (m.select(is_before, first, middle), m.sub(count, half));
    let again = m.ge(count, 2);
    m.end_repeat(search, again, [first, count]);

    let ([start_low, start_high, size_low, size_high], [host_low, host_high, ..]) =
        (load(m, first, 0), load(m, first, 1));
    let offset = subtract_wide(m, address, [start_low, start_high]);
    let end = add_wide(m, offset, [bytes, zero]);
    let (starts_inside, ends_outside) =
        (less_wide(m, offset, [size_low, size_high]), less_wide(m, [size_low, size_high], end));
    let ends_inside = m.not(ends_outside);
    let (inside, host) = (m.both(starts_inside, ends_inside), add_wide(m, [host_low, host_high], offset));
    let host = m.vector(&host);
    m.select(inside, host, 0)
}
