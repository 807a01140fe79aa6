//! Integer additions, minima and maxima.

use super::Lifter;
use super::long::Long;
use super::registers::slot;
use crate::ir::{Compare, Value};
use crate::isa::Field;

impl Lifter<'_, '_> {
    /// `±a ± b`, with `.X`, `.CC` and `.SAT` as the instruction has them. Both negations together mean "plus one".
    pub(super) fn add_with_flags(&mut self, (a, negate_a): (Value, bool), (b, negate_b): (Value, bool)) -> Value {
        let (extended, plus_one) = (self.flag(Field::Extended), negate_a && negate_b);
        let plain = match (negate_a, negate_b) {
            _ if extended || plus_one => None,
            (true, _) => Some(self.ir.sub(b, a)),
            (_, true) => Some(self.ir.sub(a, b)),
            _ => Some(self.ir.add(a, b)),
        };
        let has_flags = self.flag(Field::Cc) || self.flag(Field::Sat);
        if let Some(sum) = plain.filter(|_| !has_flags) {
            return sum;
        }

        // The hardware negates by inverting and carrying 1 in, which shows in the carry out.
        let [x, y] =
            [(a, negate_a), (b, negate_b)].map(|(value, negate)| self.ir.invert_if(value, negate && !plus_one));
        let carry_in = if extended { self.slot(slot::CARRY_FLAG) } else { Value::from_bool(negate_a || negate_b) };
        let mut sum = plain.unwrap_or_else(|| {
            let (sum, one) = (self.ir.add(x, y), self.ir.select_constants(carry_in, 1, 0));
            self.ir.add(sum, one)
        });
        if !has_flags {
            return sum;
        }
        let overflow = self.ir.add_flag(false, x, y, carry_in);
        if self.flag(Field::Sat) {
            let sign = self.ir.sign_of(x);
            let limit = self.ir.bit_xor(sign, i32::MAX as u32);
            sum = self.ir.select(overflow, limit, sum);
        }
        if self.flag(Field::Cc) {
            let carry = match plain {
                Some(_) if negate_a => self.ir.compare(Compare::GE, b, a),
                Some(_) if negate_b => self.ir.compare(Compare::GE, a, b),
                Some(sum) => self.ir.carry_of(sum, a, b),
                None => self.ir.add_flag(true, x, y, carry_in),
            };
            self.set_integer_flags(sum, carry, overflow);
        }
        sum
    }

    pub(super) fn integer_add(&mut self) {
        let (mut a, b) = (self.a(), self.b());
        if self.flag(Field::Shift) {
            a = self.ir.shift_left(a, self.get(Field::Shift));
        }
        let sum = self.add_with_flags((a, self.flag(Field::NegA)), (b, self.flag(Field::NegB)));
        self.set_result(sum);
    }

    pub(super) fn integer_add3(&mut self) {
        let sources = [
            (self.a(), Field::SelectA, Field::NegA),
            (self.b(), Field::SelectB, Field::NegB),
            (self.c(), Field::SelectC, Field::NegC),
        ];
        let [a, b, c] = sources.map(|(mut value, half, negate)| {
            if let half @ (1 | 2) = self.get(half) {
                value = self.ir.bit_extract(false, value, (half - 1) * 16, 16);
            }
            if self.flag(negate) { self.ir.negate(value) } else { value }
        });
        let mut first = self.ir.add(a, b);
        let first_carry = self.ir.carry_of(first, a, b);
        match self.get(Field::Mode) {
            1 => {
                let (low, top) =
                    (self.ir.shift_right(false, first, 16), self.ir.select_constants(first_carry, 1 << 16, 0));
                first = self.ir.bit_or(low, top);
            }
            2 => first = self.ir.shift_left(first, 16),
            _ => {}
        }
        let mut sum = self.ir.add(first, c);
        if self.flag(Field::Extended) {
            // The two additions of the word before left their carries in these.
            for flag in [slot::CARRY_FLAG, slot::OVERFLOW_FLAG] {
                let carry = self.ir.select_constants(self.slot(flag), 1, 0);
                sum = self.ir.add(sum, carry);
            }
        }
        if self.flag(Field::Cc) {
            let carry = self.ir.compare(Compare::LT, sum, first);
            self.set_integer_flags(sum, carry, first_carry);
        }
        self.set_result(sum);
    }

    pub(super) fn effective_address(&mut self) {
        let (shift, b) = (self.get(Field::Shift), self.b());
        let mut index = Long { low: self.a(), high: if self.flag(Field::High) { self.c() } else { Value::ZERO } };
        if self.flag(Field::NegA) {
            index = index.negate(self.ir);
        }
        let shift = self.ir.constant(shift);
        let scaled = index.shift_left(self.ir, shift);
        let scaled = if self.flag(Field::High) { scaled.high } else { scaled.low };
        let sum = self.add_with_flags((scaled, false), (b, false));
        // It tells of an address in the shared or local window, which programs have no way to make.
        self.set_predicate(Field::PredDest, Value::FALSE);
        self.set_result(sum);
    }

    pub(super) fn integer_min_max(&mut self) {
        const LOW: u32 = 1;
        const MIDDLE: u32 = 2;
        let (a, b, wants_least, part) = (self.a(), self.b(), self.predicate_c(), self.get(Field::Mode));
        let continues = matches!(part, LOW | MIDDLE);
        let signed = self.flag(Field::SignedA) && !continues;
        let mut result = match wants_least {
            Value::TRUE => self.ir.min(signed, a, b),
            Value::FALSE => self.ir.max(signed, a, b),
            _ => {
                let (least, greatest) = (self.ir.min(signed, a, b), self.ir.max(signed, a, b));
                self.ir.select(wants_least, least, greatest)
            }
        };
        if part == 0 {
            return self.set_integer_result(result);
        }

        // The words of a long number go highest first. The flags carry whether they were equal, and whether A was less.
        let mut equal = self.ir.compare(Compare::EQ, a, b);
        let mut less = self.ir.compare(if signed { Compare::LT | Compare::SIGNED } else { Compare::LT }, a, b);
        if continues {
            let (undecided, was_less) = (self.slot(slot::ZERO_FLAG), self.slot(slot::SIGN_FLAG));
            let takes_b = self.ir.xor(was_less, wants_least);
            let decided = self.ir.select(takes_b, b, a);
            result = self.ir.select(undecided, result, decided);
            (equal, less) = (self.ir.and(undecided, equal), self.ir.select(undecided, less, was_less));
        }
        if self.flag(Field::Cc) {
            self.set_flags([equal, less, Value::FALSE, Value::FALSE]);
        }
        self.set_result(result);
    }
}
