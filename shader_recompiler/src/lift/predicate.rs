//! Moves, predicates and condition codes.

use super::Lifter;
use super::registers::slot;
use crate::flow::Condition;
use crate::ir::{Compare, Value};
use crate::isa::Field;

impl Lifter<'_, '_> {
    pub(super) fn move_register(&mut self) {
        let mut value = self.b();
        if self.get(Field::Mask) != 0xf {
            value = self.in_quad_lanes(self.get(Field::Mask), value, self.read(Field::Dest));
        }
        self.set_result(value);
    }

    pub(super) fn select_register(&mut self) {
        let (b, condition) = (self.b(), self.predicate_c());
        let result = self.ir.select(condition, self.a(), b);
        self.set_result(result);
    }

    pub(super) fn predicate_set(&mut self) {
        let (a, b) = (self.predicate(Field::PredA, Field::NotA), self.predicate(Field::PredB, Field::NotB));
        let truth = self.combine(Field::Combine2, a, b);
        self.set_truths(truth, |lifter| {
            let not_a = lifter.ir.not(a);
            lifter.combine(Field::Combine2, not_a, b)
        });
    }

    pub(super) fn condition_set(&mut self) {
        let truth = self.test_flags(self.get(Field::Condition));
        self.set_truth(truth);
    }

    pub(super) fn condition(&mut self, condition: Condition) -> Value {
        let (guard, flags) = (self.numbered_predicate(condition.guard.into()), self.test_flags(condition.flags.into()));
        self.ir.and(guard, flags)
    }

    /// Zero and sign together mean "unordered", so the ordered tests are not a CPU's.
    fn test_flags(&mut self, test: u32) -> Value {
        let [z, s, c, o] = [0, 1, 2, 3].map(|index| self.slot(slot::ZERO_FLAG + index));
        let ir = &mut *self.ir;
        // Each test from 0 to 7 is the negation of one from 15 down to 8, and likewise for 16 to 23 and for the last two.
        let (base, negate) = match test {
            8..=15 => (15 - test, true),
            20..=23 => (39 - test, true),
            31 => (30, true),
            _ => (test, false),
        };
        let truth = match base {
            0 => Value::FALSE,
            1 | 2 => {
                let (set, clear) = if base == 1 { (s, z) } else { (z, s) };
                let clear = ir.not(clear);
                let alone = ir.and(set, clear);
                if base == 1 { ir.xor(alone, o) } else { alone }
            }
            3 => {
                let either = ir.or(z, o);
                ir.xor(s, either)
            }
            4 | 6 => {
                let less = ir.xor(s, o);
                let fails = if base == 4 { ir.or(less, z) } else { less };
                ir.not(fails)
            }
            5 => ir.not(z),
            7 => {
                let unordered = ir.and(s, z);
                ir.not(unordered)
            }
            16 => ir.not(o),
            17 => ir.not(c),
            18 => ir.not(s),
            19 => {
                let borrow = ir.not(c);
                ir.or(z, borrow)
            }
            30 => ir.or(s, z),
            _ => {
                self.approximate("the clip state machine is not modelled, and tests of it fail");
                Value::FALSE
            }
        };
        self.ir.not_if(truth, negate)
    }

    /// The slots of the predicates, or of the flags.
    fn bank(&self) -> std::ops::Range<usize> {
        if self.flag(Field::Mode) { slot::ZERO_FLAG..slot::OVERFLOW_FLAG + 1 } else { 0..7 }
    }

    pub(super) fn predicates_to_register(&mut self) {
        let (mask, shift) = (self.b(), self.get(Field::SelectA) * 8);
        let wanted = self.ir.as_constant(mask).unwrap_or(u32::MAX);
        let mut bits = Value::ZERO;
        for (index, slot) in self.bank().enumerate().filter(|(index, _)| wanted >> index & 1 != 0) {
            let bit = self.ir.select_constants(self.slot(slot), 1 << index << shift, 0);
            bits = self.ir.bit_or(bits, bit);
        }
        let mask = self.ir.bit_and(mask, 0xff);
        let mask = self.ir.shift_left(mask, shift);
        let result = self.blend_bits(mask, bits, self.a());
        self.set_result(result);
    }

    pub(super) fn register_to_predicates(&mut self) {
        let (bits, mask, shift) = (self.a(), self.b(), self.get(Field::SelectA) * 8);
        for (index, slot) in (0..).zip(self.bank()) {
            let [changes, value] = [(mask, index), (bits, index + shift)].map(|(word, position)| {
                let bit = self.ir.bit_and(word, 1 << position);
                self.ir.compare(Compare::NE, bit, 0)
            });
            let value = self.ir.select(changes, value, self.slot(slot));
            self.set_slot(slot, value);
        }
    }
}
