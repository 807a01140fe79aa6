//! Local, shared and global memory. Each is an array of words, and what lies outside it reads 0 and is not written.

use rspirv::spirv::{MemoryAccess, Op as Spv, StorageClass};

use super::Emitter;
use super::builtins::Key;
use super::descriptors::VIEWS;
use super::module::wide::{add_wide, subtract_wide};
use super::module::{Id, Ty, Val};
use super::values::Row;
use crate::attribute::set_bits;
use crate::ir::{Inst, Op, Origin, Transfer, Value};
use crate::lower::wide_atomics::SHARED_LONGS;
use crate::{ConstantAddress, Resource, Traits};

/// An address with more candidates than this goes through the address table, if there is one.
const FEW_BUFFERS: u32 = 4;

/// An array that an access may go to.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub class: StorageClass,
    /// The variable, or the physical address of the first word. Local memory has several variables, and 0 here.
    pub(super) base: Id,
    /// The index of the first word.
    pub(super) index: Index,
    /// For a storage buffer, its index among the buffers. For local memory, the part of a varying index that is fixed.
    pub(super) part: u32,
    /// The truth that the access goes here, unless it always does.
    pub(super) valid: Option<Val>,
}

#[derive(Clone, Copy)]
pub(super) enum Index {
    Fixed(u32),
    Varying(Val),
}

/// A buffer is bound from its address rounded down, which parts that address in two.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AddressPart {
    Start = 1,
    Rest,
}

fn uses_table(origin: &Origin, traits: &Traits) -> bool {
    origin.bases.1 == 0 || (traits.address_table && (!origin.proven || origin.bases.1 > FEW_BUFFERS))
}

/// Whether an access looks at more than the low word of its address.
pub(super) fn needs_high_word(origin: &Origin, traits: &Traits) -> bool {
    uses_table(origin, traits) || origin.bases.1 > 1
}

impl Emitter<'_, '_> {
    /// Calls `access` for each array that `pointer` may lead to, and gives what the one that it does lead to gave.
    ///
    /// With `harmless`, the access may be run on the array's first words instead of being branched around.
    pub(super) fn access_memory<const N: usize>(
        &mut self,
        pointer: Value,
        words: u32,
        harmless: bool,
        mut access: impl FnMut(&mut Self, Target) -> [Option<Val>; N],
    ) -> [Option<Val>; N] {
        let inst = *self.body.inst(pointer);
        let origin = (inst.op == Op::GlobalPointer).then(|| &self.body.origins[inst.args[2] as usize]);
        let bases = origin.filter(|origin| !uses_table(origin, self.traits)).map(|origin| self.body.bases_of(origin));
        let writes = !harmless && inst.op != Op::LocalPointer;
        let alive = if writes && origin.is_some() { self.may_write() } else { None };

        let mut results = [None; N];
        for candidate in 0..bases.map_or(1, <[_]>::len) {
            let target = match (origin, bases) {
                (Some(origin), Some(bases)) => {
                    Some(self.storage_target(&inst, origin, bases[candidate], words, writes))
                }
                (Some(origin), None) => Some(self.table_target(&inst, origin, words, writes)),
                _ => self.array_target(&inst, words),
            };
            let Some(mut target) = target else { continue };
            target.valid = self.m.all([target.valid, alive]);
            results = match (target.valid, target.index) {
                (None, _) => access(self, target),
                (Some(valid), Index::Varying(index)) if harmless => {
                    target.index = Index::Varying(self.m.select(valid, index, 0));
                    let mut earlier = results.into_iter();
                    access(self, target).map(|word| {
                        let earlier = earlier.next().flatten();
                        word.map(|word| match earlier {
                            Some(earlier) => self.m.select(valid, word, earlier),
                            None => self.m.select(valid, word, 0),
                        })
                    })
                }
                (Some(valid), _) => {
                    let selection = self.m.begin_if(valid);
                    let inside = access(self, target);
                    let zero = self.m.uint(0);
                    let otherwise = std::array::from_fn(|index| match inside[index] {
                        Some(word) => results[index].unwrap_or_else(|| self.m.constant(word.ty, 0)),
                        None => zero,
                    });
                    let mut joined =
                        self.m.end_if_with(selection, inside.map(|word| word.unwrap_or(zero)), otherwise).into_iter();
                    inside.map(|word| joined.next().filter(|_| word.is_some()))
                }
            };
        }
        results
    }

    fn storage_target(
        &mut self,
        pointer: &Inst,
        origin: &Origin,
        address: ConstantAddress,
        words: u32,
        writes: bool,
    ) -> Target {
        if !origin.proven {
            self.approximate(
                "without the address table, a pointer is taken to stay at or after the address that it came from",
            );
        }
        let buffer = self.storage_buffer(address, writes);
        let base = self.buffers[buffer].variable;
        let (offset, near) = if origin.bases.1 == 1 {
            (self.offset_in_binding(pointer, origin, buffer), None)
        } else {
            let start = [self.address_part(buffer, AddressPart::Start), self.constant_word(address.plus(4))];
            let whole = self.whole_address(pointer, origin);
            let [offset, far] = subtract_wide(self.m, whole, start);
            (offset, Some(self.m.eq(far, 0)))
        };
        let index = self.m.shr(offset, 2);
        let within = (near.is_some() || !self.traits.robust_buffer_access2).then(|| {
            let (length, last) = (
                self.m.op(Spv::ArrayLength, Ty::U32, [base, 0]),
                if words == 1 { index } else { self.m.add(index, words - 1) },
            );
            self.m.lt(last, length)
        });
        let valid = self.m.all([near, within]);
        Target { class: StorageClass::StorageBuffer, base, index: Index::Varying(index), part: buffer as u32, valid }
    }

    /// The bytes from the start of a buffer's binding to an address that surely lies in it.
    fn offset_in_binding(&mut self, pointer: &Inst, origin: &Origin, buffer: usize) -> Val {
        let (op, own, part) = match origin.offset {
            Some(offset) => (Spv::IAdd, offset, AddressPart::Rest),
            None => (Spv::ISub, pointer.a(), AddressPart::Start),
        };
        let mut offset = self.address_part(buffer, part);
        if origin.offset != Some(Value::ZERO) {
            let own = self.int(own);
            offset = self.m.shared(op, Ty::U32, [own.id, offset.id]);
        }
        if origin.displacement == 0 { offset } else { self.m.add(offset, origin.displacement as u32) }
    }

    #[inline]
    fn address_part(&mut self, buffer: usize, part: AddressPart) -> Val {
        let ids = &mut self.buffers[buffer].address;
        if ids[part as usize] == 0 {
            let rest = self.traits.limits.storage_alignment.max(4) - 1;
            self.m.swap_prologue();
            let mask = if part == AddressPart::Start { !rest } else { rest };
            ids[part as usize] = self.m.and(Val { id: ids[0], ty: Ty::U32 }, mask).id;
            self.m.swap_prologue();
        }
        Val { id: ids[part as usize], ty: Ty::U32 }
    }

    /// The index of the storage buffer that starts at the address in these constant buffer words.
    fn storage_buffer(&mut self, address: ConstantAddress, writes: bool) -> usize {
        for (index, buffer) in self.buffers.iter_mut().enumerate() {
            if let Resource::StorageBuffer { address: known, written, .. } = &mut buffer.resource
                && *known == address
            {
                *written |= writes;
                return index;
            }
        }
        self.m.swap_prologue();
        let low = self.constant_word(address);
        self.m.swap_prologue();
        let sized = self.input.program.conventions.is_storage_descriptor(address);
        let index = self.add_buffer(
            Resource::StorageBuffer { address, sized, written: writes },
            StorageClass::StorageBuffer,
            Ty::U32,
        );
        self.buffers[index].address[0] = low.id;
        index
    }

    /// Both words of the address, with the instruction's displacement.
    pub(super) fn whole_address(&mut self, pointer: &Inst, origin: &Origin) -> [Val; 2] {
        let address = [self.int(pointer.a()), self.int(pointer.b())];
        if origin.displacement == 0 {
            return address;
        }
        let displacement = [origin.displacement, origin.displacement >> 31].map(|word| self.m.uint(word as u32));
        add_wide(self.m, address, displacement)
    }

    pub(super) fn word_index(&mut self, target: Target, word: u32) -> Val {
        match target.index {
            Index::Fixed(index) => self.m.uint(index + word),
            Index::Varying(index) if word == 0 => index,
            Index::Varying(index) => self.m.add(index, word),
        }
    }

    /// A pointer to word `word` of the access.
    pub fn word_pointer(&mut self, target: Target, word: u32) -> Id {
        if target.class == StorageClass::Function {
            return self.local_pointer(target, word);
        }
        let index = self.word_index(target, word);
        let base = match target.class {
            StorageClass::StorageBuffer => target.base,
            StorageClass::Workgroup if self.can_view(target) => target.base,
            StorageClass::PhysicalStorageBuffer => {
                let block = self.variable(Key::Named("words"), |this| this.m.array_block(Ty::U32, 4, None));
                let pointer = self.m.pointer_type(target.class, block);
                self.m.op_of_type(Spv::Bitcast, pointer, [target.base], &[])
            }
            _ => return self.m.access(target.class, Ty::U32, target.base, &[index.id]),
        };
        let member = self.m.uint(0);
        self.m.access(target.class, Ty::U32, base, &[member.id, index.id])
    }

    /// Whether memory can be seen as another type than words.
    pub fn can_view(&self, target: Target) -> bool {
        match target.class {
            StorageClass::Workgroup => self.variables.get(SHARED_LONGS).is_some(),
            StorageClass::StorageBuffer => !self.quirks.no_aliased_descriptors,
            _ => true,
        }
    }

    /// A pointer to the access as one of the [`VIEWS`].
    pub fn view_pointer(&mut self, target: Target, ty: Ty) -> Id {
        let view = usize::from(ty != VIEWS[0].0);
        let variable = match target.class {
            StorageClass::PhysicalStorageBuffer => {
                let pointee = self.m.ty(ty);
                let pointer = self.m.pointer_type(target.class, pointee);
                return self.m.op_of_type(Spv::Bitcast, pointer, [target.base], &[]);
            }
            StorageClass::Workgroup => self.variables.get(SHARED_LONGS).unwrap_or_default(),
            _ => match &mut self.buffers[target.part as usize].views[view] {
                unknown @ 0 => {
                    *unknown = self.m.id();
                    *unknown
                }
                known => *known,
            },
        };
        let word = self.word_index(target, 0);
        let indices = [self.m.uint(0).id, self.m.shr(word, VIEWS[view].1.ilog2() - 2).id];
        self.m.access(target.class, ty, variable, &indices)
    }

    /// The memory operands of a load or a store.
    fn memory_operands(&self, target: Target, volatile: bool) -> ([u32; 2], usize) {
        let physical = target.class == StorageClass::PhysicalStorageBuffer;
        let mut access = MemoryAccess::empty();
        access.set(MemoryAccess::ALIGNED, physical);
        access.set(MemoryAccess::VOLATILE, volatile || (physical && self.is_coherent()));
        ([access.bits(), 4], usize::from(!access.is_empty()) + usize::from(physical))
    }

    pub fn load_word(&mut self, target: Target, word: u32, volatile: bool) -> Val {
        let (pointer, (operands, count)) = (self.word_pointer(target, word), self.memory_operands(target, volatile));
        self.m.op_parts(Spv::Load, Ty::U32, [pointer], &operands[..count])
    }

    pub fn store_word(&mut self, target: Target, word: u32, value: Val) {
        let (pointer, ([access, alignment], count)) =
            (self.word_pointer(target, word), self.memory_operands(target, false));
        self.m.statement(Spv::Store, &[pointer, value.id, access, alignment][..2 + count]);
    }

    pub(super) fn load(&mut self, value: Value, inst: &Inst) {
        let (transfer, wanted) = (Transfer::from_bits_retain(inst.mode), self.demand(value).words());
        let loaded = self.access_memory(inst.a(), (transfer & Transfer::WORDS).bits().into(), true, |this, target| {
            let mut words = [None; 4];
            for word in set_bits(wanted.into()) {
                words[word as usize] = Some(this.load_word(target, word, transfer.contains(Transfer::VOLATILE)));
            }
            words
        });
        let zero = self.m.uint(0);
        self.define_row(value, Row::Scalars(loaded.map(|word| word.unwrap_or(zero))));
    }

    pub(super) fn store(&mut self, inst: &Inst) {
        let values = self.body.list(inst);
        self.access_memory(inst.a(), values.len() as u32, false, |this, target| {
            for (word, &value) in (0..).zip(values) {
                let value = this.int(Value(value));
                this.store_word(target, word, value);
            }
            []
        });
    }

    pub(super) fn store_bits(&mut self, inst: &Inst) {
        let (bits, mask) = (self.int(inst.b()), self.int(inst.c()));
        let blend = |this: &mut Self, old: Val| {
            let differences = this.m.xor(old, bits);
            let changes = this.m.and(differences, mask);
            this.m.xor(old, changes)
        };
        self.access_memory(inst.a(), 1, false, |this, target| {
            if target.class == StorageClass::Function {
                let old = this.load_word(target, 0, false);
                let new = blend(this, old);
                this.store_word(target, 0, new);
            } else {
                let pointer = this.word_pointer(target, 0);
                this.update_atomically(pointer, target.class, Ty::U32, blend);
            }
            []
        });
    }
}
