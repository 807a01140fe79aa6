//! Reads and writes the operands of the current instruction.

use super::Lifter;
use super::registers::slot;
use crate::ConstantAddress;
use crate::ir::{Compare, FloatMode, Value};
use crate::isa::{Field, PT, RZ, Source};

impl Lifter<'_, '_> {
    #[inline(always)]
    pub(super) fn get(&self, field: Field) -> u32 {
        self.at.get(field)
    }

    #[inline(always)]
    pub(super) fn flag(&self, field: Field) -> bool {
        self.at.flag(field)
    }

    #[inline(always)]
    pub(super) fn slot(&self, slot: usize) -> Value {
        let value = self.registers.get(slot);
        if self.guard == Value::TRUE { value } else { self.ir.assuming(value, self.guard) }
    }

    #[inline(always)]
    pub(super) fn set_slot(&mut self, slot: usize, mut value: Value) {
        if self.masked {
            value = self.ir.select(self.guard, value, self.registers.get(slot));
        }
        self.registers.set(slot, value);
    }

    /// A register; any past the last is RZ.
    #[inline(always)]
    pub(super) fn register(&self, number: u32) -> Value {
        self.slot(slot::R0 + number.min(RZ) as usize)
    }

    #[inline(always)]
    pub(super) fn set_register(&mut self, number: u32, value: Value) {
        if number < RZ {
            self.set_slot(slot::R0 + number as usize, value);
        }
    }

    /// The register that `field` names.
    #[inline(always)]
    pub(super) fn read(&self, field: Field) -> Value {
        self.register(self.get(field))
    }

    /// The register `index` places after the one that `field` names.
    pub(super) fn read_next(&self, field: Field, index: u32) -> Value {
        self.register(self.get(field) + index)
    }

    #[inline(always)]
    pub(super) fn a(&self) -> Value {
        self.read(Field::A)
    }

    #[inline(always)]
    pub(super) fn b(&mut self) -> Value {
        match self.at.register_b() {
            Some(number) => self.register(number),
            None => self.any_b(),
        }
    }

    #[inline(always)]
    pub(super) fn c(&mut self) -> Value {
        match self.at.register_c() {
            Some(number) => self.register(number),
            None => self.any_c(),
        }
    }

    #[inline(never)]
    fn any_b(&mut self) -> Value {
        self.source(self.at.source_b())
    }

    #[inline(never)]
    fn any_c(&mut self) -> Value {
        self.source(self.at.source_c())
    }

    #[inline(always)]
    pub(super) fn source(&mut self, source: Source) -> Value {
        match source {
            Source::Register(number) => self.register(number),
            Source::Constant(word) => self.constant_word(word),
            Source::Immediate(bits) => self.ir.constant(bits),
        }
    }

    /// A 64-bit source, as its low and high word.
    pub(super) fn wide_source(&mut self, source: Source) -> [Value; 2] {
        match source {
            Source::Register(number) => [self.register(number), self.register(number + 1)],
            Source::Constant(word) if word.offset % 8 == 0 => [word, word.plus(4)].map(|word| self.constant_word(word)),
            high_only => [Value::ZERO, self.source(high_only)],
        }
    }

    /// A register, or the number that `is_number` says is there instead.
    pub(super) fn register_or_number(&mut self, register: Field, number: Field, is_number: Field) -> Value {
        if self.flag(is_number) { self.ir.constant(self.get(number)) } else { self.read(register) }
    }

    #[inline(never)]
    pub(super) fn constant_word(&mut self, word: ConstantAddress) -> Value {
        if usize::from(word.slot) >= ConstantAddress::SLOTS {
            return Value::ZERO;
        }
        if self.guest.conventions.literal_slot == Some(word.slot)
            && let Some(literal) = self.guest.constant(word)
        {
            return self.ir.constant(literal);
        }
        self.ir.constant_word(word)
    }

    #[inline(always)]
    pub(super) fn set_result(&mut self, value: Value) {
        self.set_register(self.get(Field::Dest), value);
    }

    /// Writes consecutive registers from the destination on.
    pub(super) fn set_results(&mut self, values: &[Value]) {
        (self.get(Field::Dest)..).zip(values).for_each(|(number, &value)| self.set_register(number, value));
    }

    #[inline(never)]
    pub(super) fn set_wide_result(&mut self, value: Value) {
        let words = [0, 1].map(|index| self.ir.extract(value, index));
        self.set_results(&words);
    }

    /// Writes an integer result, and with `.CC` the flags that describe it.
    #[inline]
    pub(super) fn set_integer_result(&mut self, value: Value) {
        if self.flag(Field::Cc) {
            self.set_integer_flags(value, Value::FALSE, Value::FALSE);
        }
        self.set_result(value);
    }

    /// With `.X` the word continues a longer number, which is zero only if all of its words are.
    pub(super) fn set_integer_flags(&mut self, value: Value, carry: Value, overflow: Value) {
        let mut zero = self.ir.flag_test(Compare::EQ, value);
        if self.flag(Field::Extended) {
            zero = self.ir.and(zero, self.slot(slot::ZERO_FLAG));
        }
        let sign = self.ir.flag_test(Compare::LT | Compare::SIGNED, value);
        self.set_flags([zero, sign, carry, overflow]);
    }

    /// Zero and sign together mean NaN.
    #[cold]
    pub(super) fn set_float_flags(&mut self, mode: FloatMode, value: Value) {
        let zero = if mode.is_double() { self.ir.pair(Value::ZERO, Value::ZERO) } else { Value::ZERO };
        let [zero, sign] =
            [Compare::EQ, Compare::LT].map(|test| self.ir.float_compare(mode, test | Compare::UNORDERED, value, zero));
        self.set_flags([zero, sign, Value::FALSE, Value::FALSE]);
    }

    pub(super) fn set_flags(&mut self, flags: [Value; 4]) {
        (slot::ZERO_FLAG..).zip(flags).for_each(|(slot, value)| self.set_slot(slot, value));
    }

    /// A predicate, plus 8 to negate it.
    pub(super) fn numbered_predicate(&mut self, number: u32) -> Value {
        self.ir.not_if(self.slot(number as usize % 8), number >= 8)
    }

    pub(super) fn guard_predicate(&mut self) -> Value {
        self.numbered_predicate(self.at.guard())
    }

    pub(super) fn predicate(&mut self, field: Field, not: Field) -> Value {
        self.numbered_predicate(self.get(field) + 8 * self.get(not))
    }

    pub(super) fn predicate_c(&mut self) -> Value {
        self.predicate(Field::PredC, Field::NotC)
    }

    /// Whether `field` is there and names a predicate that keeps what is written to it.
    #[inline]
    pub(super) fn wants_predicate(&self, field: Field) -> bool {
        self.at.has(field) && self.at.predicate_number(field) != PT
    }

    pub(super) fn set_predicate(&mut self, field: Field, value: Value) {
        if self.wants_predicate(field) {
            self.set_slot(self.at.predicate_number(field) as usize, value);
        }
    }
}
