//! 64-bit atomics.
//!
//! Without `shared_int64_atomics` and a second view of shared memory, they take a lock there. So they would in global
//! memory without `buffer_int64_atomics`, but a lock can only be kept for one workgroup. Sums and logic are therefore
//! done word by word, which leaves the right result in memory however threads interleave.

use rspirv::spirv::{Capability, Decoration, MemorySemantics, Op as Spv, Scope, StorageClass};

use crate::ir::{AtomicOp, AtomicType, Op};
use crate::spirv::Emitter;
use crate::spirv::builtins::Key;
use crate::spirv::memory::Target;
use crate::spirv::module::wide::{add_wide, less_wide};
use crate::spirv::module::{Id, Ty, Val};
use crate::{SpirvVersion, Stage};

/// Shared memory as 64-bit integers.
pub(crate) const SHARED_LONGS: Key = Key::Named("shared_longs");

impl Emitter<'_, '_> {
    /// Whether shared memory is to have a second view. All blocks there overlap, so it can then hold nothing else.
    pub fn wants_shared_longs(&self) -> bool {
        let (traits, insts) = (self.traits, &self.body.insts);
        let needs_no_lock = traits.int64 && traits.buffer_int64_atomics && !self.quirks.no_aliased_descriptors;
        let has_blocks = traits.explicit_workgroup_layout && traits.spirv >= SpirvVersion::V1_4;
        (needs_no_lock && traits.shared_int64_atomics && has_blocks && !self.lockstep)
            && insts.iter().any(|inst| {
                inst.op == Op::Atomic
                    && AtomicOp::from_mode(inst.mode).1.is_wide()
                    && self.body.inst(inst.a()).op == Op::SharedPointer
            })
            && insts.iter().all(|inst| inst.op != Op::CountThreads)
    }

    /// Declares both views of shared memory, and gives the one of words.
    pub fn declare_shared_blocks(&mut self, words: u32) -> Id {
        self.m.capability(Capability::WorkgroupMemoryExplicitLayoutKHR);
        self.m.extension("SPV_KHR_workgroup_memory_explicit_layout", None);
        let declare = |this: &mut Self, ty, words_each: u32| {
            let block = this.m.array_block(ty, words_each * 4, Some((words / words_each).max(1)));
            let variable = this.m.variable(StorageClass::Workgroup, block);
            this.m.decorate(variable, Decoration::Aliased, []);
            variable
        };
        self.variable(SHARED_LONGS, |this| declare(this, Ty::U64, 2));
        declare(self, Ty::U32, 1)
    }

    /// The operands and the old value that it gives are pairs of words.
    pub fn wide_atomic(&mut self, target: Target, op: AtomicOp, ty: AtomicType, operands: [Val; 2]) -> Val {
        let (traits, is_global) = (self.traits, target.class != StorageClass::Workgroup);
        if traits.int64 && traits.buffer_int64_atomics && self.can_view(target) {
            self.m.capability(Capability::Int64Atomics);
            let (pointer, operands) =
                (self.view_pointer(target, Ty::U64), operands.map(|operand| self.m.cast(Ty::U64, operand)));
            let old = self.atomic_at(pointer, target.class, op, ty, operands);
            return self.m.cast(Ty::PAIR, old);
        }
        let operands = operands.map(|operand| self.m.lanes(operand));
        let by_words = matches!(op, AtomicOp::Add | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor);
        if is_global {
            self.approximate(
                "without `buffer_int64_atomics`, a 64-bit atomic is only whole among the threads of one workgroup",
            );
        }
        let update = |this: &mut Self| {
            if by_words {
                this.update_by_words(target, op, operands[0])
            } else {
                this.update_whole(target, op, ty, operands)
            }
        };
        let old = if self.stage == Stage::Compute { self.with_lock(update) } else { update(self) };
        self.m.vector(&old)
    }

    fn update_by_words(&mut self, target: Target, op: AtomicOp, [low, mut high]: [Val; 2]) -> [Val; 2] {
        let pointers = [0, 1].map(|word| self.word_pointer(target, word));
        let old_low = self.atomic_at(pointers[0], target.class, op, AtomicType::U32, [low; 2]);
        if op == AtomicOp::Add {
            let zero = self.m.uint(0);
            [_, high] = add_wide(self.m, [old_low, zero], [low, high]);
        }
        [old_low, self.atomic_at(pointers[1], target.class, op, AtomicType::U32, [high; 2])]
    }

    fn update_whole(
        &mut self,
        target: Target,
        op: AtomicOp,
        ty: AtomicType,
        [operand, expected]: [[Val; 2]; 2],
    ) -> [Val; 2] {
        let old = [0, 1].map(|word| self.load_word(target, word, true));
        let m = &mut *self.m;
        let replaces = match op {
            AtomicOp::CompareExchange => {
                let [low, high] = [0, 1].map(|word| m.eq(old[word], expected[word]));
                m.both(low, high)
            }
            AtomicOp::Min | AtomicOp::Max => {
                let [old, new] = [old, operand]
                    .map(|[low, high]| [low, if ty == AtomicType::S64 { m.xor(high, 1 << 31) } else { high }]);
                if op == AtomicOp::Min { less_wide(m, new, old) } else { less_wide(m, old, new) }
            }
            _ => m.constant(Ty::BOOL, 1),
        };
        let selection = m.begin_if(replaces);
        (0..).zip(operand).for_each(|(word, value)| self.store_word(target, word, value));
        self.m.end_if(selection);
        old
    }

    /// Runs `update` in one thread of the workgroup at a time. The lock is freed within the round that takes it, so
    /// threads that run in step cannot wait for each other for ever.
    fn with_lock(&mut self, update: impl FnOnce(&mut Self) -> [Val; 2]) -> [Val; 2] {
        let [free, taken] = [0, 1].map(|word| self.m.uint(word));
        let order =
            MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::UNIFORM_MEMORY;
        let [scope, semantics] = [Scope::Workgroup as u32, order.bits()].map(|word| self.m.uint(word).id);
        let lock = self.variable(Key::Named("lock"), |this| {
            let word = this.m.ty(Ty::U32);
            let lock = this.m.variable(StorageClass::Workgroup, word);
            this.m.swap_prologue();
            this.m.store(lock, free);
            this.wait_for_workgroup(Scope::Workgroup, order);
            this.m.swap_prologue();
            lock
        });
        let semantics =
            if self.quirks.fence_waits { self.m.uint(MemorySemantics::RELAXED.bits()).id } else { semantics };
        let repeat = self.m.begin_repeat([]);
        let found = self.m.op(Spv::AtomicExchange, Ty::U32, [lock, scope, semantics, taken.id]);
        let is_ours = self.m.eq(found, free);
        let selection = self.m.begin_if(is_ours);
        let old = update(self);
        self.m.op(Spv::AtomicExchange, Ty::U32, [lock, scope, semantics, free.id]);
        let old = self.m.end_if_with(selection, old, [free; 2]);
        let again = self.m.not(is_ours);
        self.m.end_repeat(repeat, again, []);
        old
    }
}
