//! Loads, stores and atomics.

use std::ops::Range;

use super::{Lifted, Lifter};
use crate::ir::{AtomicOp, AtomicType, Compare, Features, Op, Origin, Reach, Transfer, Type, Value};
use crate::isa::{Field, Opcode, RZ, access_words};
use crate::{ConstantAddress, ErrorKind, Stage};

/// The `Size` of a whole word. Those below it are bytes and halves, and the odd ones are signed.
const WORD: u32 = 4;
const UNCACHED: [u32; 2] = [1, 3];

/// The run-time part of a constant's address.
#[derive(Clone, Copy)]
struct Index {
    bytes: Value,
    most: u32,
    /// Whether it is a multiple of 16.
    by_rows: bool,
}

impl Lifter<'_, '_> {
    /// The instruction's pointer, and a word with the address's low bits.
    fn pointer(&mut self) -> Result<(Value, Value), ErrorKind> {
        use Opcode::*;
        let scale = if self.at.opcode() == Atoms { 4 } else { 1 };
        let (base, displacement) = (self.a(), self.at.get_signed(Field::Offset) * scale);
        let op = match self.at.opcode() {
            Ldl | Stl => Op::LocalPointer,
            Lds | Sts | Atoms => {
                self.only_in(&[Stage::Compute])?;
                self.uses(Features::SHARED_MEMORY);
                Op::SharedPointer
            }
            _ => {
                let high = if self.flag(Field::Wide) { self.read_next(Field::A, 1) } else { Value::ZERO };
                let origin = self.ir.body.origins.len() as u32;
                self.ir.body.origins.push(Origin { pointer: self.ir.next_value(), displacement, ..Origin::default() });
                let pointer = self.ir.append(Op::GlobalPointer, Type::Pointer, 0, [base.0, high.0, origin]);
                let is_narrow = self.get(Field::Size) < WORD;
                return Ok((pointer, if is_narrow { self.ir.add(base, displacement as u32) } else { base }));
            }
        };
        let offset = self.ir.add(base, displacement as u32);
        let mut fixed = 0;
        if op == Op::LocalPointer && self.ir.as_constant(offset).is_none() {
            let (_, Reach { base, zeros, .. }) = self.ir.reach(offset);
            let least = self.ir.body.local_zeros.get_or_insert(zeros);
            (*least, fixed) = (zeros.min(*least), base);
        }
        Ok((self.ir.make_raw(op, 0, [offset.0, self.ir.upper_bound(offset), fixed]), offset))
    }

    /// Where in its word a byte or half lies, and its length, in bits.
    fn narrow_field(&mut self, address: Value) -> (Value, u32) {
        let bytes = 1 + self.get(Field::Size) / 2;
        let within = self.ir.bit_and(address, 4 - bytes);
        (self.ir.shift_left(within, 3), bytes * 8)
    }

    /// Writes what was loaded from `address`, of which `word` gives each whole word.
    fn set_loaded(&mut self, address: Value, mut word: impl FnMut(&mut Self, u32) -> Value) {
        let (size, mut words) = (self.get(Field::Size), [Value::ZERO; 4]);
        let words = &mut words[..access_words(size) as usize];
        (0..).zip(words.iter_mut()).for_each(|(index, each)| *each = word(self, index));
        if size < WORD {
            let (position, length) = self.narrow_field(address);
            let shifted = self.ir.shift_right(false, words[0], position);
            words[0] = self.ir.bit_extract(size % 2 == 1, shifted, 0, length);
        }
        self.set_results(words);
    }

    pub(super) fn load(&mut self) -> Lifted {
        let (pointer, address) = self.pointer()?;
        let mut transfer = Transfer::from_bits_retain(access_words(self.get(Field::Size)) as u16);
        if UNCACHED.contains(&self.get(Field::Mode)) {
            transfer |= Transfer::VOLATILE;
            self.uses(Features::COHERENCE);
        }
        let row = self.ir.make(Op::Load, transfer.bits(), [pointer]);
        self.set_loaded(address, |lifter, index| lifter.ir.extract(row, index));
        self.set_predicate(Field::PredDest, Value::FALSE);
        Ok(())
    }

    pub(super) fn store(&mut self) -> Lifted {
        let ((pointer, address), size) = (self.pointer()?, self.get(Field::Size));
        let words = [0, 1, 2, 3].map(|index| self.read_next(Field::Dest, index));
        if size < WORD {
            let (position, length) = self.narrow_field(address);
            let (bits, mask) =
                (self.ir.shift_left(words[0], position), self.ir.shift_left((1 << length) - 1, position));
            self.ir.make(Op::StoreBits, 0, [pointer, bits, mask]);
        } else {
            let words = words.map(|word| word.0).into_iter().take(access_words(size) as usize);
            self.ir.make_listed(Op::Store, Type::Void, 0, pointer, words);
        }
        Ok(())
    }

    pub(super) fn load_constant(&mut self) {
        const LINEAR: u32 = 1;
        let (first_slot, mode) = (self.get(Field::Slot), self.get(Field::Mode));
        let (mut index, mut displacement) = (self.a(), self.at.get_signed(Field::Offset) as u32);
        // Without a register the offset has no sign, as an operand's has none.
        if self.get(Field::A) == RZ {
            displacement &= 0xffff;
        }
        // The other modes take the buffer's number from the high half of the address, or of the register.
        let (mut slots, mut further) = (first_slot..first_slot + 1, Value::ZERO);
        if mode != 0 {
            if mode == LINEAR {
                (index, displacement) = (self.ir.add(index, displacement), 0);
            }
            [index, further] = [0, 16].map(|position| self.ir.bit_extract(false, index, position, 16));
            let count = if self.guest.stage == Stage::Compute { 8 } else { ConstantAddress::SLOTS as u32 };
            slots.end = count.min((first_slot + 1).saturating_add(self.ir.upper_bound(further)));
        }
        let address = if self.get(Field::Size) < WORD { self.ir.add(index, displacement) } else { index };
        let index =
            Index { bytes: index, most: self.ir.upper_bound(index), by_rows: self.ir.trailing_zeros(index) >= 4 };
        self.set_loaded(address, |lifter, word| {
            let displacement = displacement.wrapping_add(word * 4);
            match lifter.ir.as_constant(further).map(|further| first_slot + further) {
                Some(slot) if slots.contains(&slot) => lifter.indexed_constant(slot as u8, index, displacement),
                None if !slots.is_empty() => lifter.constant_in_slots(&slots, further, index, displacement),
                _ => Value::ZERO,
            }
        });
    }

    /// A word of the buffer that is `further` slots past the first of `slots`.
    fn constant_in_slots(&mut self, slots: &Range<u32>, further: Value, index: Index, displacement: u32) -> Value {
        let offset = self.ir.add(index.bytes, if index.by_rows { displacement & !15 } else { displacement });
        let (mode, most) = ((slots.start | slots.end << 8) as u16, self.ir.upper_bound(offset));
        let row = self.ir.make_raw(Op::SlotRow, mode, [offset.0, further.0, most]);
        if index.by_rows {
            return self.ir.extract(row, displacement / 4 % 4);
        }
        let place = self.ir.bit_and(offset, 12);
        (1..4).fold(self.ir.extract(row, 0), |others, word| {
            let (chosen, word) = (self.ir.compare(Compare::EQ, place, word * 4), self.ir.extract(row, word));
            self.ir.select(chosen, word, others)
        })
    }

    fn indexed_constant(&mut self, slot: u8, Index { bytes, most, by_rows }: Index, displacement: u32) -> Value {
        if let Some(bytes) = self.ir.as_constant(bytes) {
            let offset = u16::try_from(bytes.wrapping_add(displacement) & !3);
            return offset.map_or(Value::ZERO, |offset| self.constant_word(ConstantAddress::new(slot, offset)));
        }
        if usize::from(slot) >= ConstantAddress::SLOTS {
            return Value::ZERO;
        }
        if !by_rows {
            return self.ir.make_raw(Op::IndexedWord, slot.into(), [bytes.0, displacement, most]);
        }
        let row = self.ir.make_raw(Op::IndexedRow, slot.into(), [bytes.0, displacement & !15, most]);
        self.ir.extract(row, displacement / 4 % 4)
    }

    /// The operation and type of an atomic on memory or on a surface.
    pub(super) fn atomic_kind(&self) -> Result<(AtomicOp, AtomicType), ErrorKind> {
        const SAFE_ADD: u32 = 10;
        let op = match self.get(Field::Mode) {
            _ if self.flag(Field::Compare) => AtomicOp::CompareExchange,
            SAFE_ADD => AtomicOp::Add,
            op @ ..=8 => AtomicOp::ALL[op as usize],
            _ => return Err(ErrorKind::Invalid("there is no such atomic operation")),
        };
        let ty = match self.get(Field::Size) {
            _ if self.flag(Field::High) => AtomicType::U64,
            3 if self.at.opcode() == Opcode::Atoms => AtomicType::S64,
            ty @ ..=5 => AtomicType::ALL[ty as usize],
            // Surfaces only: the format's signedness decides, which is not known yet.
            6 => AtomicType::S32,
            _ => AtomicType::S64,
        };
        Ok((op, ty))
    }

    pub(super) fn atomic(&mut self) -> Lifted {
        use AtomicOp::*;
        let ((op, ty), (pointer, _)) = (self.atomic_kind()?, self.pointer()?);
        let exists = match ty {
            AtomicType::U32 => true,
            AtomicType::S32 | AtomicType::U64 => !matches!(op, Increment | Decrement),
            AtomicType::S64 => matches!(op, Min | Max),
            AtomicType::F32 => op == Add,
            AtomicType::F16x2 => matches!(op, Add | Min | Max),
        };
        let words = 1 + u32::from(ty.is_wide());
        let operand = |lifter: &mut Self, index: u32| {
            let [low, high] = [0, 1].map(|word| lifter.read_next(Field::B, index * words + word));
            if ty.is_wide() { lifter.ir.pair(low, high) } else { low }
        };
        let zero = if ty.is_wide() { self.ir.pair(Value::ZERO, Value::ZERO) } else { Value::ZERO };
        let (new, expected) = match (op, self.get(Field::Merge)) {
            (CompareExchange, 0) => (operand(self, 1), operand(self, 0)),
            (CompareExchange, 1) => (zero, operand(self, 0)),
            _ => (operand(self, 0), zero),
        };

        self.uses(Features::COHERENCE);
        // An operation that the type lacks leaves memory as it was.
        let old = match exists {
            true => self.ir.make_typed(
                Op::Atomic,
                if ty.is_wide() { Type::Pair } else { Type::Int },
                op.mode(ty),
                [pointer, new, expected],
            ),
            false => self.ir.make(Op::Load, words as u16, [pointer]),
        };
        if !self.at.has(Field::Dest) {
            return Ok(());
        }
        let old = [0, 1].map(|word| if ty.is_wide() || !exists { self.ir.extract(old, word % words) } else { old });
        if self.at.has(Field::Mode2) && self.get(Field::Mode2) < 2 {
            // CAST tells whether it stored.
            let same = (0..words).fold(Value::TRUE, |same, word| {
                let equal = self.ir.compare(Compare::EQ, old[word as usize], self.read_next(Field::B, word));
                self.ir.and(same, equal)
            });
            let stored = self.ir.select_constants(same, 1, 0);
            self.set_result(stored);
        } else {
            self.set_results(&old[..words as usize]);
        }
        Ok(())
    }

    pub(super) fn fence(&mut self) {
        self.uses(Features::FENCE);
        self.ir.make(Op::Fence, self.flag(Field::Mode).into(), []);
    }
}
