//! Comparisons, and what the SET and SETP families do with a truth.

use super::Lifter;
use super::float::SINGLE;
use super::registers::slot;
use crate::ir::{Compare, Value};
use crate::isa::Field;

impl Lifter<'_, '_> {
    pub(super) fn comparison(&self) -> Compare {
        Compare::from_bits_retain(self.get(Field::Compare) as u16)
    }

    fn integer_comparison(&self) -> Compare {
        self.comparison() | if self.flag(Field::SignedA) { Compare::SIGNED } else { Compare::empty() }
    }

    /// AND, OR or XOR, as `field` says.
    pub(super) fn combine(&mut self, field: Field, a: Value, b: Value) -> Value {
        match self.get(field) {
            0 => self.ir.and(a, b),
            1 => self.ir.or(a, b),
            _ => self.ir.xor(a, b),
        }
    }

    pub(super) fn set_truth(&mut self, truth: Value) {
        self.set_truths(truth, |lifter| lifter.ir.not(truth));
    }

    /// Combines a truth with predicate C, and writes it to a register, or it and its counterpart to two predicates.
    pub(super) fn set_truths(&mut self, truth: Value, counterpart: impl FnOnce(&mut Self) -> Value) {
        let other = self.predicate_c();
        let first = self.combine(Field::Combine, truth, other);
        if self.at.has(Field::Dest) {
            let yes = if self.flag(Field::FloatResult) { 1.0f32.to_bits() } else { u32::MAX };
            let result = self.ir.select_constants(first, yes, 0);
            if self.flag(Field::Cc) {
                let (zero, sign) = (self.ir.not(first), if yes == u32::MAX { first } else { Value::FALSE });
                self.set_flags([zero, sign, Value::FALSE, Value::FALSE]);
            }
            return self.set_result(result);
        }
        let second = self.wants_predicate(Field::PredDest2).then(|| counterpart(self));
        self.set_predicate(Field::PredDest, first);
        if let Some(second) = second {
            let second = self.combine(Field::Combine, second, other);
            self.set_predicate(Field::PredDest2, second);
        }
    }

    pub(super) fn float_set<const WIDE: bool>(&mut self) {
        let mode = self.float_mode::<WIDE>();
        let (a, b) = (self.float_a(mode), self.float_b(mode));
        let truth = self.ir.float_compare(mode, self.comparison(), a, b);
        self.set_truth(truth);
    }

    pub(super) fn float_select(&mut self) {
        let (mode, b, c) = (self.float_mode::<SINGLE>(), self.b(), self.c());
        let truth = self.ir.float_compare(mode, self.comparison(), c, Value::ZERO);
        let result = self.ir.select(truth, self.a(), b);
        self.set_result(result);
    }

    pub(super) fn integer_set(&mut self) {
        let (a, b, compare) = (self.a(), self.b(), self.integer_comparison());
        let truth = if self.flag(Field::Extended) {
            self.compare_extended(compare, a, b)
        } else {
            self.ir.compare(compare, a, b)
        };
        self.set_truth(truth);
    }

    /// Compares `a - b - 1 + carry` with 0: the high words of two numbers whose low words were subtracted.
    fn compare_extended(&mut self, compare: Compare, a: Value, b: Value) -> Value {
        let (carry, low_zero) = (self.slot(slot::CARRY_FLAG), self.slot(slot::ZERO_FLAG));
        let sign = compare & Compare::SIGNED;
        let [below, at_most, same] =
            [Compare::LT, Compare::LE, Compare::EQ].map(|test| self.ir.compare(test | sign, a, b));
        let less = self.ir.select(carry, below, at_most);

        let (difference, above) = (self.ir.sub(a, b), self.ir.not(at_most));
        let one_apart = self.ir.compare(Compare::EQ, difference, 1);
        let one_above = self.ir.and(above, one_apart);
        let zero = self.ir.select(carry, same, one_above);
        let equal = self.ir.and(zero, low_zero);

        // The three outcomes exclude one another, so a test that accepts "greater" negates the opposite test.
        let opposite = compare.contains(Compare::GT);
        let pick = |outcome, truth| if compare.contains(outcome) != opposite { truth } else { Value::FALSE };
        let truth = self.ir.or(pick(Compare::LT, less), pick(Compare::EQ, equal));
        self.ir.not_if(truth, opposite)
    }

    pub(super) fn integer_select(&mut self) {
        let (b, c) = (self.b(), self.c());
        let truth = self.ir.compare(self.integer_comparison(), c, 0);
        let result = self.ir.select(truth, self.a(), b);
        self.set_result(result);
    }
}
