//! Zeros, infinities and NaNs as operands, on a device without `preserve_specials`.
//!
//! Its hardware knows them, but its compiler may take `x * 0` for 0, `x + 0` for `x`, and any `x` for finite. So an
//! operation in which it would see such a constant is done in software, most of which it then folds away.

use super::soft_float::{self, Format};
use crate::ir::{FloatMode, HalfMode, Inst, Op, Value};
use crate::spirv::Emitter;
use crate::spirv::module::{Ty, Val};

impl Emitter<'_, '_> {
    /// The highest word of a constant float or double.
    fn constant_top(&self, value: Value) -> Option<u32> {
        let inst = self.body.inst(value);
        self.constant(if inst.op == Op::Pair { inst.b() } else { value })
    }

    /// Whether the driver may get operand `index` of `op` wrong, if it is a constant with this highest word.
    fn is_at_risk(&self, op: Op, index: usize, format: Format, top: u32) -> bool {
        let zero_matters = match op {
            Op::FCompare => false,
            Op::FMul | Op::FFma | Op::HalfMul | Op::HalfFma if index < 2 => true,
            // Only the sign of a zero is at stake.
            _ => self.state.exact_floats,
        };
        top & format.infinity() == format.infinity() || (zero_matters && top & (format.sign() - 1) == 0)
    }

    /// Of arithmetic on floats or doubles, or a comparison.
    #[inline(always)]
    pub fn has_constant_at_risk(&self, inst: &Inst, mode: FloatMode) -> bool {
        !self.preserves_specials(Format::of(mode)) && self.has_special_constant(inst, Format::of(mode))
    }

    fn has_special_constant(&self, inst: &Inst, format: Format) -> bool {
        (0..if inst.op == Op::FFma { 3 } else { 2 }).any(|index| {
            self.constant_top(inst.arg(index)).is_some_and(|top| self.is_at_risk(inst.op, index, format, top))
        })
    }

    /// Of the first two operands of arithmetic on halves.
    pub fn has_half_at_risk(&self, inst: &Inst, mode: HalfMode) -> bool {
        let is_at_risk = |index, word: u32| match mode.operand(index) & HalfMode::SWIZZLE {
            HalfMode::FLOAT => self.is_at_risk(inst.op, index, Format::Single, word),
            _ => [word, word >> 16].into_iter().any(|half| self.is_at_risk(inst.op, index, Format::Half, half)),
        };
        !self.preserves_specials(Format::Half)
            && (0..2).any(|index| self.constant(inst.arg(index)).is_some_and(|word| is_at_risk(index, word)))
    }

    /// `FAdd` or `FMul` of two lanes of floats, in software.
    pub fn soft_lanes(&mut self, op: Op, operands: [Val; 2]) -> Val {
        let bits = operands.map(|floats| self.m.cast(Ty::PAIR, floats));
        let lanes = [0, 1].map(|index| {
            let operands = bits.map(|both| self.m.lane(both, index));
            soft_float::arithmetic(self.m, op, FloatMode::empty(), operands)
        });
        let lanes = self.m.vector(&lanes);
        self.m.cast(operands[0].ty, lanes)
    }
}
