//! 64-bit integers as two words, for the instructions that work wider than their result. The IR has no wider integer.

use crate::ir::{Builder, Compare, Op, Value};

#[derive(Clone, Copy)]
pub(super) struct Long {
    pub low: Value,
    pub high: Value,
}

impl Long {
    pub fn extend(ir: &mut Builder, signed: bool, low: Value) -> Self {
        Self { low, high: if signed { ir.sign_of(low) } else { Value::ZERO } }
    }

    pub fn constant(ir: &mut Builder, value: i64) -> Self {
        Self { low: ir.constant(value as u32), high: ir.constant((value >> 32) as u32) }
    }

    /// The whole product of two words, each with its own signedness.
    pub fn product(ir: &mut Builder, (a, a_signed): (Value, bool), (b, b_signed): (Value, bool)) -> Self {
        let mut high = ir.binary(Op::MulHigh, a_signed && b_signed, a, b);
        if a_signed != b_signed {
            let (signed, unsigned) = if a_signed { (a, b) } else { (b, a) };
            let sign = ir.sign_of(signed);
            let excess = ir.bit_and(sign, unsigned);
            high = ir.sub(high, excess);
        }
        Self { low: ir.mul(a, b), high }
    }

    pub fn add(self, ir: &mut Builder, other: Self) -> Self {
        let low = ir.add(self.low, other.low);
        let carry = ir.carry_of(low, self.low, other.low);
        let (high, carry) = (ir.add(self.high, other.high), ir.select_constants(carry, 1, 0));
        Self { low, high: ir.add(high, carry) }
    }

    pub fn subtract(self, ir: &mut Builder, other: Self) -> Self {
        let borrow = ir.compare(Compare::LT, self.low, other.low);
        let (high, borrow) = (ir.sub(self.high, other.high), ir.select_constants(borrow, 1, 0));
        Self { low: ir.sub(self.low, other.low), high: ir.sub(high, borrow) }
    }

    pub fn negate(self, ir: &mut Builder) -> Self {
        Self { low: Value::ZERO, high: Value::ZERO }.subtract(ir, self)
    }

    pub fn absolute(self, ir: &mut Builder) -> Self {
        let (negative, negated) = (ir.compare(Compare::LT | Compare::SIGNED, self.high, 0), self.negate(ir));
        Self::select(ir, negative, negated, self)
    }

    pub fn select(ir: &mut Builder, condition: Value, yes: Self, no: Self) -> Self {
        Self { low: ir.select(condition, yes.low, no.low), high: ir.select(condition, yes.high, no.high) }
    }

    /// Compares with sign.
    pub fn compare(self, ir: &mut Builder, compare: Compare, other: Self) -> Value {
        let same_high = ir.compare(Compare::EQ, self.high, other.high);
        let (low, high) =
            (ir.compare(compare, self.low, other.low), ir.compare(compare | Compare::SIGNED, self.high, other.high));
        ir.select(same_high, low, high)
    }

    /// The nearest number that an integer of this kind holds.
    pub fn saturate(self, ir: &mut Builder, signed: bool, bits: u32) -> Value {
        let range = if signed { [-1 << (bits - 1), (1 << (bits - 1)) - 1] } else { [0, (1 << bits) - 1] };
        range.into_iter().zip([Compare::LT, Compare::GT]).fold(self.low, |word, (limit, beyond)| {
            let limit = Self::constant(ir, limit);
            let outside = self.compare(ir, beyond, limit);
            ir.select(outside, limit.low, word)
        })
    }

    /// The count is at most 64.
    pub fn shift_left(self, ir: &mut Builder, count: Value) -> Self {
        let [low, high] = shift(ir, Op::ShiftLeft, false, [self.low, self.high], count);
        Self { low, high }
    }

    /// The count is at most 64.
    pub fn shift_right(self, ir: &mut Builder, signed: bool, count: Value) -> Self {
        let [high, low] = shift(ir, Op::ShiftRight, signed, [self.high, self.low], count);
        Self { low, high }
    }
}

/// Shifts bits out of the first word into the second.
fn shift(ir: &mut Builder, op: Op, signed: bool, [source, sink]: [Value; 2], count: Value) -> [Value; 2] {
    let opposite = if op == Op::ShiftLeft { Op::ShiftRight } else { Op::ShiftLeft };
    let within = ir.bit_and(count, 31);
    let (shifted, kept) = (ir.binary(op, signed, source, within), ir.binary(op, false, sink, within));
    let crossing = match ir.as_constant(within) {
        Some(0) => Value::ZERO,
        Some(within) => ir.binary(opposite, false, source, 32 - within),
        // Two steps, as a count of 32 would be undefined.
        None => {
            let (nearly, rest) = (ir.binary(opposite, false, source, 1), ir.bit_xor(within, 31));
            ir.binary(opposite, false, nearly, rest)
        }
    };
    let mut words = [shifted, ir.bit_or(kept, crossing)];
    let fill = if signed { ir.sign_of(source) } else { Value::ZERO };
    for (threshold, further) in [(32, [fill, shifted]), (64, [fill, fill])] {
        if ir.upper_bound(count) >= threshold {
            let beyond = ir.compare(Compare::GE, count, threshold);
            words = [0, 1].map(|index| ir.select(beyond, further[index], words[index]));
        }
    }
    words
}
