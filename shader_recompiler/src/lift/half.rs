//! Packed halves.

use super::Lifter;
use super::float::ZERO_WINS;
use crate::ir::{Compare, FloatMode, HalfMode, Op, Value};
use crate::isa::{Field, Opcode, Source};

impl Lifter<'_, '_> {
    /// Source `index`, with its swizzle and signs.
    fn half_operand(&mut self, index: usize) -> (Value, HalfMode) {
        let (source, swizzle, negate, absolute) = match index {
            0 => (Source::Register(self.get(Field::A)), Field::SelectA, Field::NegA, self.flag(Field::AbsA)),
            1 => (self.at.source_b(), Field::SelectB, Field::NegB, self.flag(Field::AbsB)),
            _ => (self.at.source_c(), Field::SelectC, Field::NegC, false),
        };
        let mut mode = match source {
            Source::Constant(_) => HalfMode::FLOAT,
            _ => HalfMode::from_bits_retain(self.get(swizzle) as u16),
        };
        mode.set(HalfMode::NEGATE, self.flag(negate));
        mode.set(HalfMode::ABSOLUTE, absolute);
        (self.source(source), mode)
    }

    pub(super) fn half_arithmetic(&mut self) {
        let (op, count) = match self.at.opcode() {
            Opcode::Hadd2 => (Op::HalfAdd, 2),
            Opcode::Hmul2 => (Op::HalfMul, 2),
            _ => (Op::HalfFma, 3),
        };
        let (mut mode, mut args) = (HalfMode::empty(), [Value::ZERO; 3]);
        for (index, arg) in args.iter_mut().enumerate().take(count) {
            let (value, operand) = self.half_operand(index);
            (*arg, mode) = (value, mode | HalfMode::from_bits_retain(operand.bits() << (index * 4)));
        }
        mode.set(HalfMode::SATURATE, self.flag(Field::Sat));
        mode.set(HalfMode::FLUSH, self.flag(Field::Ftz));
        mode.set(HalfMode::ZERO_WINS, self.get(Field::Ftz) == ZERO_WINS);
        let halves = self.ir.make(op, mode.bits(), args);

        let old = self.read(Field::Dest);
        let result = match self.get(Field::Merge) {
            0 => halves,
            1 => self.ir.half_to_float(halves, 0),
            2 => self.ir.bit_insert(old, halves, 0, 16),
            _ => self.ir.bit_insert(halves, old, 0, 16),
        };
        self.set_result(result);
    }

    /// One lane of an operand, as a float.
    fn half_lane(&mut self, (mut word, mode): (Value, HalfMode), lane: u16) -> Value {
        let swizzle = mode & HalfMode::SWIZZLE;
        if swizzle != HalfMode::FLOAT {
            let half = if swizzle.is_empty() { lane } else { swizzle.bits() % 2 };
            let float = self.ir.half_to_float(word, half);
            word = if self.flag(Field::Ftz) { self.flush_half(float) } else { float };
        }
        self.ir.signed_float(
            FloatMode::empty(),
            word,
            mode.contains(HalfMode::ABSOLUTE),
            mode.contains(HalfMode::NEGATE),
        )
    }

    /// Zero, if the float was a denormal as a half.
    fn flush_half(&mut self, float: Value) -> Value {
        let (size, least_normal) =
            (self.ir.signed_float(FloatMode::empty(), float, true, false), self.ir.float(1.0 / 16384.0));
        let tiny = self.ir.float_compare(FloatMode::empty(), Compare::LT, size, least_normal);
        self.ir.select(tiny, Value::ZERO, float)
    }

    pub(super) fn half_set(&mut self) {
        let (a, b, other) = (self.half_operand(0), self.half_operand(1), self.predicate_c());
        let mode = FloatMode::empty().with(FloatMode::FLUSH, self.flag(Field::Ftz));
        let [mut low, mut high] = [0, 1].map(|lane| {
            let (a, b) = (self.half_lane(a, lane), self.half_lane(b, lane));
            let truth = self.ir.float_compare(mode, self.comparison(), a, b);
            self.combine(Field::Combine, truth, other)
        });
        if self.at.opcode() == Opcode::Hset2 {
            let yes = if self.flag(Field::FloatResult) { 0x3c00 } else { 0xffff };
            let (low, high) = (self.ir.select_constants(low, yes, 0), self.ir.select_constants(high, yes << 16, 0));
            let result = self.ir.bit_or(low, high);
            return self.set_result(result);
        }
        if self.flag(Field::Merge) {
            low = self.ir.and(low, high);
            high = self.ir.not(low);
        }
        self.set_predicate(Field::PredDest, low);
        self.set_predicate(Field::PredDest2, high);
    }
}
