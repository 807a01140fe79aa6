//! Reads and writes the passes' buffers, each an array of words.

use rspirv::spirv::{Op as Spv, StorageClass};

use super::layout::List;
use crate::spirv::module::{Id, Module, Operand, Ty, Val};

/// The word at which a field of a [`layout`](super::layout) structure lies.
macro_rules! field {
    ($structure:ty, $($path:tt)+) => {
        (std::mem::offset_of!($structure, $($path)+) / 4) as u32
    };
}
pub(super) use field;

/// The variable of a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Words(pub Id);

impl Words {
    fn pointer(self, m: &mut Module, index: impl Operand) -> Id {
        let indices = [m.uint(0).id, index.val(m, Ty::U32).id];
        m.access(StorageClass::StorageBuffer, Ty::U32, self.0, &indices)
    }

    pub fn get(self, m: &mut Module, index: impl Operand) -> Val {
        let pointer = self.pointer(m, index);
        m.load(Ty::U32, pointer)
    }

    pub fn get_at(self, m: &mut Module, start: Val, offset: impl Operand) -> Val {
        let index = m.add(start, offset);
        self.get(m, index)
    }

    /// Whether a word is other than 0.
    pub fn flag(self, m: &mut Module, index: impl Operand) -> Val {
        let word = self.get(m, index);
        m.ne(word, 0)
    }

    pub fn set(self, m: &mut Module, index: impl Operand, word: impl Operand) {
        let (pointer, word) = (self.pointer(m, index), word.val(m, Ty::U32));
        m.store(pointer, word);
    }

    pub fn set_at(self, m: &mut Module, start: Val, offset: impl Operand, word: impl Operand) {
        let index = m.add(start, offset);
        self.set(m, index, word);
    }

    /// The [`List`] at word `at`.
    pub fn list(self, m: &mut Module, at: u32) -> Primitives {
        let mut get = |field| self.get(m, at + field);
        Primitives {
            scratch: self,
            start: get(field!(List, start)),
            length: get(field!(List, length)),
            corners: get(field!(List, corners)),
            instances: get(field!(List, instances)),
            instance_words: get(field!(List, instance_words)),
        }
    }
}

/// A [`List`] that has been read.
#[derive(Clone, Copy)]
pub(crate) struct Primitives {
    scratch: Words,
    start: Val,
    pub length: Val,
    pub corners: Val,
    pub instances: Val,
    instance_words: Val,
}

impl Primitives {
    /// Where an entry is.
    pub fn entry(self, m: &mut Module, number: Val) -> Val {
        let words = m.add(self.corners, 1);
        m.mul_add(number, words, self.start)
    }

    /// Where a vertex of an entry is.
    pub fn vertex(self, m: &mut Module, entry: Val, corner: impl Operand, instance: Val) -> Val {
        let before = m.add(entry, corner);
        let first = self.scratch.get_at(m, before, 1);
        m.mul_add(instance, self.instance_words, first)
    }
}

impl Module {
    pub(super) fn mul_add(&mut self, a: Val, b: impl Operand, c: impl Operand) -> Val {
        let product = self.mul(a, b);
        self.add(product, c)
    }

    /// The quotient and the remainder.
    pub(super) fn divide(&mut self, a: Val, b: impl Operand) -> (Val, Val) {
        (self.binary(Spv::UDiv, a, b), self.binary(Spv::UMod, a, b))
    }

    /// Loops over a range, which may be empty. Gives what the last round carried on.
    ///
    /// The test comes first, so that only phis leave the loop: nothing else is safe from `stale_loop_values`.
    pub(super) fn for_each<const N: usize>(
        &mut self,
        (from, to): (Val, Val),
        initial: [Val; N],
        round: impl FnOnce(&mut Self, Val, [Val; N]) -> [Val; N],
    ) -> [Val; N] {
        let (header, body, latch, merge) = (self.id(), self.id(), self.id(), self.id());
        let before = self.loop_header(header, latch, merge);
        let (index, index_hole) = self.loop_phi(from, before, latch);
        let phis = initial.map(|value| self.loop_phi(value, before, latch));
        let (carried, goes_on) = (phis.map(|(phi, _)| phi), self.lt(index, to));
        self.terminate(Spv::BranchConditional, [goes_on.id, body, merge]);
        self.label(body);
        let (next, next_index) = (round(self, index, carried), self.add(index, 1));
        self.fill(index_hole, next_index);
        phis.into_iter().zip(next).for_each(|((_, hole), value)| self.fill(hole, value));
        self.branch(latch);
        self.label(latch);
        self.branch(header);
        self.label(merge);
        carried
    }

    pub(super) fn when(&mut self, condition: Val, then: impl FnOnce(&mut Self)) {
        let selection = self.begin_if(condition);
        then(self);
        self.end_if(selection);
    }

    pub(super) fn return_if(&mut self, condition: Val) {
        self.when(condition, |m| _ = m.terminate(Spv::Return, []));
    }
}
