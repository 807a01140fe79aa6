//! Logic, shifts and bit fields.

use super::long::Long;
use super::{Lifted, Lifter};
use crate::ErrorKind;
use crate::ir::{Compare, Op, Value};
use crate::isa::{Field, Opcode};

impl Lifter<'_, '_> {
    /// The bits of `yes` where `mask` is set, and those of `no` elsewhere.
    pub(super) fn blend_bits(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        let differences = self.ir.bit_xor(yes, no);
        let changes = self.ir.bit_and(differences, mask);
        self.ir.bit_xor(no, changes)
    }

    pub(super) fn logic(&mut self) {
        let (a, b) = (self.a(), self.b());
        let result = if self.at.opcode() == Opcode::Lop3 {
            let c = self.c();
            self.look_up(self.get(Field::Mask), &[a, b, c])
        } else {
            let (a, b) = (self.ir.invert_if(a, self.flag(Field::InvA)), self.ir.invert_if(b, self.flag(Field::InvB)));
            match [Op::BitAnd, Op::BitOr, Op::BitXor].get(self.get(Field::Mode) as usize) {
                Some(&op) => self.ir.binary(op, false, a, b),
                None => b,
            }
        };
        if self.wants_predicate(Field::PredDest) {
            let test =
                [Compare::empty(), Compare::ORDERED, Compare::EQ, Compare::NE][self.get(Field::Compare) as usize];
            let truth = self.ir.compare(test, result, 0);
            self.set_predicate(Field::PredDest, truth);
        }
        self.set_integer_result(result);
    }

    /// The function with this truth table, whose index has the first input as its highest bit.
    fn look_up(&mut self, table: u32, inputs: &[Value]) -> Value {
        let Some((&input, rest)) = inputs.split_first() else { return self.ir.constant((table & 1).wrapping_neg()) };
        let rows = 1 << rest.len();
        let all = (1 << rows) - 1;
        let (when_clear, when_set) = (table & all, table >> rows & all);
        let (op, invert, remainder) = match (when_clear, when_set) {
            _ if when_clear == when_set => return self.look_up(when_clear, rest),
            (0, _) => (Op::BitAnd, false, when_set),
            (_, 0) => (Op::BitAnd, true, when_clear),
            _ if when_set == all => (Op::BitOr, false, when_clear),
            _ if when_clear == all => (Op::BitOr, true, when_set),
            _ if when_clear ^ when_set == all => (Op::BitXor, false, when_clear),
            _ => {
                let (base, changes) = (self.look_up(when_clear, rest), self.look_up(when_clear ^ when_set, rest));
                let changes = self.ir.bit_and(input, changes);
                return self.ir.bit_xor(base, changes);
            }
        };
        let (input, remainder) = (self.ir.invert_if(input, invert), self.look_up(remainder, rest));
        self.ir.binary(op, false, input, remainder)
    }

    /// A shift by any count: from 32 on, nothing of the word is left.
    pub(super) fn shift_clamped(&mut self, op: Op, signed: bool, a: Value, count: Value) -> Value {
        if signed {
            let count = self.ir.min(false, count, 31);
            return self.ir.binary(op, true, a, count);
        }
        let shifted = self.ir.binary(op, false, a, count);
        if self.ir.upper_bound(count) < 32 {
            return shifted;
        }
        let within = self.ir.compare(Compare::LT, count, 32);
        self.ir.select(within, shifted, Value::ZERO)
    }

    /// A, with its bits reversed if the instruction asks.
    fn reversible_a(&mut self) -> Value {
        if self.flag(Field::Reverse) { self.ir.unary(Op::BitReverse, false, self.a()) } else { self.a() }
    }

    pub(super) fn shift(&mut self) {
        if self.flag(Field::Extended) {
            self.approximate("a shift with .X is taken for a plain one");
        }
        let (a, mut count) = (self.reversible_a(), self.b());
        if self.flag(Field::Wrap) {
            count = self.ir.bit_and(count, 31);
        }
        let op = if self.at.opcode() == Opcode::Shl { Op::ShiftLeft } else { Op::ShiftRight };
        let result = self.shift_clamped(op, self.flag(Field::SignedA), a, count);
        self.set_integer_result(result);
    }

    pub(super) fn funnel_shift(&mut self) {
        let (pair, count) = (Long { low: self.a(), high: self.c() }, self.b());
        let (width, signed) = (if self.get(Field::Size) < 2 { 32 } else { 64 }, self.get(Field::Size) % 2 == 1);
        let count =
            if self.flag(Field::Wrap) { self.ir.bit_and(count, width - 1) } else { self.ir.min(false, count, width) };
        let result = match (self.flag(Field::Mode), self.flag(Field::High)) {
            (true, _) => pair.shift_left(self.ir, count).high,
            (false, true) => pair.shift_right(self.ir, signed, count).high,
            (false, false) => pair.shift_right(self.ir, signed, count).low,
        };
        self.set_integer_result(result);
    }

    /// The position and the length that a word packs.
    fn field(&mut self, packed: Value) -> [Value; 2] {
        [0, 8].map(|position| self.ir.bit_extract(false, packed, position, 8))
    }

    /// The same as numbers, if they are fixed and start within a word.
    fn fixed_field(&self, packed: Value) -> Option<(u32, u32)> {
        let [position, length, ..] = self.ir.as_constant(packed)?.to_le_bytes().map(u32::from);
        (position < 32).then(|| (position, length.min(32 - position)))
    }

    /// A word with its lowest `length` bits set.
    fn low_bits(&mut self, length: Value) -> Value {
        let ones = self.ir.constant(u32::MAX);
        let above = self.shift_clamped(Op::ShiftLeft, false, ones, length);
        self.ir.invert_if(above, true)
    }

    pub(super) fn field_extract(&mut self) {
        let (a, packed, signed) = (self.reversible_a(), self.b(), self.flag(Field::SignedA));
        if let Some((position, length)) = self.fixed_field(packed) {
            let result = self.ir.bit_extract(signed, a, position, length);
            return self.set_integer_result(result);
        }
        let field = self.field(packed);
        let (shifted, mask) = (self.shift_clamped(Op::ShiftRight, signed, a, field[0]), self.low_bits(field[1]));
        let mut result = self.ir.bit_and(shifted, mask);
        if signed {
            let below_top = self.ir.shift_right(false, mask, 1);
            let top = self.ir.bit_xor(mask, below_top);
            let flipped = self.ir.bit_xor(result, top);
            result = self.ir.sub(flipped, top);
        }
        self.set_integer_result(result);
    }

    pub(super) fn field_insert(&mut self) {
        let (new, packed, base) = (self.a(), self.b(), self.c());
        let result = match self.fixed_field(packed) {
            Some((position, length)) => self.ir.bit_insert(base, new, position, length),
            None => {
                let field = self.field(packed);
                let mask = self.low_bits(field[1]);
                let [mask, new] = [mask, new].map(|word| self.shift_clamped(Op::ShiftLeft, false, word, field[0]));
                self.blend_bits(mask, new, base)
            }
        };
        self.set_integer_result(result);
    }

    fn invertible_b(&mut self) -> Value {
        let b = self.b();
        self.ir.invert_if(b, self.flag(Field::InvB))
    }

    pub(super) fn find_leading_one(&mut self) {
        let b = self.invertible_b();
        let mut result = self.ir.unary(Op::FindHighBit, self.flag(Field::SignedA), b);
        if self.flag(Field::Shift) {
            let (from_top, not_found) = (self.ir.bit_xor(result, 31), self.ir.sign_of(result));
            result = self.ir.bit_or(from_top, not_found);
        }
        self.set_integer_result(result);
    }

    pub(super) fn population_count(&mut self) {
        let b = self.invertible_b();
        let count = self.ir.unary(Op::BitCount, false, b);
        self.set_result(count);
    }

    pub(super) fn permute(&mut self) -> Lifted {
        /// Each special mode is four selectors, of which B's low two bits pick one.
        const MODES: [u64; 6] = [
            0x6543_5432_4321_3210,
            0x0123_7012_6701_5670,
            0x3333_2222_1111_0000,
            0x3333_3222_3211_3210,
            0x3210_2210_1110_0000,
            0x3232_1010_3232_1010,
        ];
        let (bytes, mut selector) = (Long { low: self.a(), high: self.c() }, self.b());
        if let Some(mode) = self.get(Field::Mode).checked_sub(1) {
            let selectors = *MODES.get(mode as usize).ok_or(ErrorKind::Invalid("PRMT has no such mode"))?;
            let which = self.ir.bit_and(selector, 3);
            let count = self.ir.shift_left(which, 4);
            selector = Long::constant(self.ir, selectors as i64).shift_right(self.ir, false, count).low;
        }
        let result = match self.ir.as_constant(selector) {
            Some(selector) => self.permute_fixed(bytes, selector),
            None => (0..4).fold(Value::ZERO, |result, index| {
                let byte = self.pick_byte(bytes, selector, index);
                self.ir.bit_insert(result, byte, index * 8, 8)
            }),
        };
        self.set_result(result);
        Ok(())
    }

    /// Moves each run of neighbouring bytes, or of copies of one sign, as a whole.
    pub(super) fn permute_fixed(&mut self, bytes: Long, selector: u32) -> Value {
        let nibble = |index: u32| selector >> (index * 4) & 0xf;
        let (mut result, mut start) = (Value::ZERO, 0);
        while start < 4 {
            let first = nibble(start);
            let (word, position, is_sign) =
                (if first & 4 == 0 { bytes.low } else { bytes.high }, first % 4, first >= 8);
            let continues = |step: &u32| match is_sign {
                true => nibble(start + step) == first,
                false => nibble(start + step) == first + step && position + step < 4,
            };
            let length = 1 + (1..4 - start).take_while(continues).count() as u32;
            let run = match is_sign {
                true => self.ir.bit_extract(true, word, position * 8 + 7, 1),
                false => self.ir.shift_right(false, word, position * 8),
            };
            result = if start == 0 { run } else { self.ir.bit_insert(result, run, start * 8, length * 8) };
            start += length;
        }
        result
    }

    /// A word whose low byte is what nibble `index` of the selector names.
    fn pick_byte(&mut self, bytes: Long, selector: Value, index: u32) -> Value {
        let [position, from_high, is_sign] =
            [(0, 2), (2, 1), (3, 1)].map(|(at, length)| self.ir.bit_extract(false, selector, index * 4 + at, length));
        let [from_high, is_sign] = [from_high, is_sign].map(|bit| self.ir.compare(Compare::NE, bit, 0));
        let (word, count) = (self.ir.select(from_high, bytes.high, bytes.low), self.ir.shift_left(position, 3));
        let byte = self.ir.shift_right(false, word, count);
        let sign = self.ir.bit_extract(true, byte, 7, 1);
        self.ir.select(is_sign, sign, byte)
    }
}
