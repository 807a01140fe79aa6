//! Local, shared and global memory. Each is an array of words, and what lies outside it reads 0 and is not written.

use rspirv::spirv::{Capability, MemoryAccess, MemorySemantics, Op as Spv, Scope, StorageClass};

use super::Emitter;
use super::builtins::Key;
use super::descriptors::VIEWS;
use super::module::{Id, Module, Ty, Val};
use super::values::Row;
use crate::attribute::set_bits;
use crate::ir::{Inst, Op, Origin, Transfer, Value};
use crate::lower::wide_atomics::SHARED_LONGS;
use crate::{ConstantAddress, Resource, SpirvVersion, Stage, Traits, Uses, limits};

/// An address with more candidates than this goes through the address table, if there is one.
const FEW_BUFFERS: u32 = 4;

/// An array that an access may go to.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub class: StorageClass,
    /// The variable, or the physical address of the first word.
    base: Id,
    /// The index of the first word.
    index: Index,
    /// For a storage buffer, its index among the buffers.
    buffer: usize,
    /// The truth that the access goes here, unless it always does.
    valid: Option<Val>,
}

#[derive(Clone, Copy)]
enum Index {
    Fixed(u32),
    Varying(Val),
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
            target.valid = [target.valid, alive].into_iter().flatten().reduce(|a, b| self.m.both(a, b));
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

    /// Local or shared memory, unless the access surely lies outside it.
    fn array_target(&mut self, pointer: &Inst, words: u32) -> Option<Target> {
        let launch = &self.state.launch;
        let (name, class, bytes) = match pointer.op {
            Op::SharedPointer => ("shared_memory", StorageClass::Workgroup, launch.shared_bytes),
            _ if self.stage == Stage::Compute => ("local_memory", StorageClass::Function, launch.local_bytes),
            _ => ("local_memory", StorageClass::Function, self.input.program.local_bytes),
        };
        match class {
            StorageClass::Workgroup => self.require(bytes <= self.traits.limits.shared_bytes, "limits.shared_bytes"),
            _ => limits::LOCAL_BYTES.check(bytes as usize).unwrap_or_else(|kind| self.fail(kind)),
        }
        let length = bytes.div_ceil(4);
        let last = length.checked_sub(words)?;
        let (index, valid) = match self.constant(pointer.a()) {
            Some(offset) => (Index::Fixed(Some(offset / 4).filter(|&index| index <= last)?), None),
            None => {
                let offset = self.int(pointer.a());
                let index = self.m.shr(offset, 2);
                (Index::Varying(index), (pointer.args[1] / 4 > last).then(|| self.m.lt(index, last + 1)))
            }
        };
        let base = self.variable(Key::Named(name), |this| {
            if class == StorageClass::Workgroup && this.wants_shared_longs() {
                return this.declare_shared_blocks(length);
            }
            let word = this.m.ty(Ty::U32);
            let array = this.m.array_type(word, length);
            this.m.variable(class, array)
        });
        Some(Target { class, base, index, buffer: 0, valid })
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
        let (base, low) = (self.buffers[buffer].variable, self.int(pointer.a()));
        let start = Val { id: self.buffers[buffer].start[0], ty: Ty::U32 };
        let (offset, near) = if origin.bases.1 == 1 {
            let offset = self.m.sub(low, start);
            (if origin.displacement == 0 { offset } else { self.m.add(offset, origin.displacement as u32) }, None)
        } else {
            let (whole, start_high) = (self.whole_address(pointer, origin), self.constant_word(address.plus(4)));
            let [offset, far] = subtract_wide(self.m, whole, [start, start_high]);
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
        let valid = [near, within].into_iter().flatten().reduce(|a, b| self.m.both(a, b));
        Target { class: StorageClass::StorageBuffer, base, index: Index::Varying(index), buffer, valid }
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
        let start = self.m.and(low, self.traits.limits.storage_alignment.max(4).wrapping_neg());
        self.m.swap_prologue();
        let sized =
            self.input.program.conventions.storage_descriptors.remaining(address).is_some_and(|left| left % 16 == 0);
        let index = self.add_buffer(
            Resource::StorageBuffer { address, sized, written: writes },
            StorageClass::StorageBuffer,
            Ty::U32,
        );
        self.buffers[index].start[0] = start.id;
        index
    }

    /// Both words of the address, with the instruction's displacement.
    fn whole_address(&mut self, pointer: &Inst, origin: &Origin) -> [Val; 2] {
        let address = [self.int(pointer.a()), self.int(pointer.b())];
        if origin.displacement == 0 {
            return address;
        }
        let displacement = [origin.displacement, origin.displacement >> 31].map(|word| self.m.uint(word as u32));
        add_wide(self.m, address, displacement)
    }

    fn table_target(&mut self, pointer: &Inst, origin: &Origin, words: u32, writes: bool) -> Target {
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
            buffer,
            valid: Some(self.m.ne(any, 0)),
        }
    }

    fn word_index(&mut self, target: Target, word: u32) -> Val {
        match target.index {
            Index::Fixed(index) => self.m.uint(index + word),
            Index::Varying(index) if word == 0 => index,
            Index::Varying(index) => self.m.add(index, word),
        }
    }

    /// A pointer to word `word` of the access.
    pub fn word_pointer(&mut self, target: Target, word: u32) -> Id {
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
            _ => match &mut self.buffers[target.buffer].views[view] {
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

    pub fn barrier(&mut self) {
        self.flush_outputs();
        let (scope, semantics) = match self.stage {
            Stage::TessControl => (Scope::Invocation, MemorySemantics::RELAXED),
            _ => (Scope::Workgroup, self.ordered_memory()),
        };
        let operands = [Scope::Workgroup as u32, scope as u32, semantics.bits()].map(|word| self.m.uint(word).id);
        self.m.statement(Spv::ControlBarrier, &operands);
    }

    pub(super) fn fence(&mut self, inst: &Inst) {
        if self.quirks.fence_waits {
            return self.approximate("under `fence_waits`, other workgroups may see a thread's writes in any order");
        }
        let scope = if inst.mode == 0 && self.stage == Stage::Compute { Scope::Workgroup } else { Scope::Device };
        let operands = [scope as u32, self.ordered_memory().bits()].map(|word| self.m.uint(word).id);
        self.m.statement(Spv::MemoryBarrier, &operands);
    }

    fn ordered_memory(&self) -> MemorySemantics {
        let mut semantics =
            MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, self.stage == Stage::Compute);
        semantics
    }
}

/// Adds two 64-bit numbers, each a low and a high word.
pub(crate) fn add_wide(m: &mut Module, a: [Val; 2], b: [Val; 2]) -> [Val; 2] {
    let ([low, carry], high) = (m.two_results(Spv::IAddCarry, a[0], b[0]), m.add(a[1], b[1]));
    [low, m.add(high, carry)]
}

pub(crate) fn subtract_wide(m: &mut Module, a: [Val; 2], b: [Val; 2]) -> [Val; 2] {
    let ([low, borrow], high) = (m.two_results(Spv::ISubBorrow, a[0], b[0]), m.sub(a[1], b[1]));
    [low, m.sub(high, borrow)]
}

/// Whether `a` is less than `b`, without sign.
pub(crate) fn less_wide(m: &mut Module, a: [Val; 2], b: [Val; 2]) -> Val {
    let (same_high, by_low, by_high) = (m.eq(a[1], b[1]), m.lt(a[0], b[0]), m.lt(a[1], b[1]));
    m.select(same_high, by_low, by_high)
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
