//! Local and shared memory, as arrays of words.
//!
//! A driver keeps a small array in registers, and reaches it with a ladder of tests that is as long as the array. So
//! local memory is dealt into *columns*, where its indices move by several words. Each access then has a shorter
//! ladder, and a column that no index reaches has none.

use rspirv::spirv::StorageClass;

use super::Emitter;
use super::builtins::Key;
use super::memory::{Index, Target};
use super::module::{Id, Ty};
use crate::ir::{Inst, Op};
use crate::{Stage, limits};

const COLUMNS: [&str; 4] = ["local_memory", "local_memory_1", "local_memory_2", "local_memory_3"];
/// Drivers put a larger array in memory, which serves better than ladders would.
const MOST_BYTES_IN_REGISTERS: u32 = 256;

impl Emitter<'_, '_> {
    /// Where an access of so many words goes, unless it surely lies outside its memory.
    pub(super) fn array_target(&mut self, pointer: &Inst, words: u32) -> Option<Target> {
        let is_shared = pointer.op == Op::SharedPointer;
        let bytes = if is_shared { self.state.launch.shared_bytes } else { self.local_bytes() };
        if is_shared {
            self.require(bytes <= self.traits.limits.shared_bytes, "limits.shared_bytes");
        } else if let Err(kind) = limits::LOCAL_BYTES.check(bytes as usize) {
            self.fail(kind);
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
        let (class, base) = match is_shared {
            true => (StorageClass::Workgroup, self.shared_memory(length)),
            false => (StorageClass::Function, 0),
        };
        Some(Target { class, base, index, part: pointer.args[2] / 4, valid })
    }

    fn shared_memory(&mut self, words: u32) -> Id {
        self.variable(Key::Named("shared_memory"), |this| match this.wants_shared_longs() {
            true => this.declare_shared_blocks(words),
            false => this.declare_words(StorageClass::Workgroup, words),
        })
    }

    pub fn declare_words(&mut self, class: StorageClass, words: u32) -> Id {
        let word = self.m.ty(Ty::U32);
        let array = self.m.array_type(word, words);
        self.m.variable(class, array)
    }

    fn local_bytes(&self) -> u32 {
        if self.stage == Stage::Compute { self.state.launch.local_bytes } else { self.input.program.local_bytes }
    }

    fn local_columns(&self) -> u32 {
        let zeros = self.input.program.bodies().chain([self.body]).filter_map(|body| body.local_zeros).min();
        let zeros = zeros.filter(|_| self.local_bytes() <= MOST_BYTES_IN_REGISTERS);
        zeros.map_or(1, |zeros| ((1 << zeros) / 4).clamp(1, COLUMNS.len() as u32))
    }

    /// A pointer to word `word` of an access to local memory.
    pub(super) fn local_pointer(&mut self, target: Target, word: u32) -> Id {
        let columns = self.local_columns();
        let (column, row) = match target.index {
            Index::Fixed(index) => (index + word, self.m.uint((index + word) / columns)),
            Index::Varying(_) => {
                let index = self.word_index(target, word);
                (target.part + word, if columns == 1 { index } else { self.m.shr(index, columns.ilog2()) })
            }
        };
        let variable = self.variable(Key::Named(COLUMNS[(column % columns) as usize]), |this| {
            this.declare_words(StorageClass::Function, this.local_bytes().div_ceil(4 * columns))
        });
        self.m.access(StorageClass::Function, Ty::U32, variable, &[row.id])
    }
}
