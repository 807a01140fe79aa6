//! Arithmetic on floats and doubles.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::Val;
use crate::ir::{Compare, FloatMode, Inst, Op, Rounding, Value};

/// By whether NaN passes, and then by [`Compare`], from LT to GE.
const COMPARISONS: [[Spv; 6]; 2] = [
    [
        Spv::FOrdLessThan,
        Spv::FOrdEqual,
        Spv::FOrdLessThanEqual,
        Spv::FOrdGreaterThan,
        Spv::FOrdNotEqual,
        Spv::FOrdGreaterThanEqual,
    ],
    [
        Spv::FUnordLessThan,
        Spv::FUnordEqual,
        Spv::FUnordLessThanEqual,
        Spv::FUnordGreaterThan,
        Spv::FUnordNotEqual,
        Spv::FUnordGreaterThanEqual,
    ],
];

impl Emitter<'_, '_> {
    /// An operand of the width that `mode` gives.
    #[inline(always)]
    pub fn float_operand(&mut self, mode: FloatMode, value: Value) -> Val {
        if mode.contains(FloatMode::DOUBLE) {
            self.require(self.traits.float64, "float64");
            self.double(value)
        } else {
            self.float(value)
        }
    }

    /// Keeps the driver from fusing or reordering the operation that gave `result`.
    #[inline(always)]
    pub fn precise(&mut self, result: Val) -> Val {
        if self.no_contraction {
            self.m.decorate(result.id, Decoration::NoContraction, []);
        }
        result
    }

    #[inline]
    pub(super) fn float_arithmetic(&mut self, inst: &Inst) -> Val {
        let mode = FloatMode::from_bits_retain(inst.mode);
        let (a, b) = (self.float_operand(mode, inst.a()), self.float_operand(mode, inst.b()));
        let result = match inst.op {
            Op::FAdd => self.m.fadd(a, b),
            Op::FSub => self.m.fsub(a, b),
            Op::FMul => self.m.fmul(a, b),
            _ => {
                let c = self.float_operand(mode, inst.c());
                self.m.glsl(Glsl::Fma, [a, b, c])
            }
        };
        self.precise(result)
    }

    pub(super) fn float_min_max(&mut self, inst: &Inst) -> Val {
        let mode = FloatMode::from_bits_retain(inst.mode);
        let operands = [inst.a(), inst.b()].map(|value| self.float_operand(mode, value));
        self.m.glsl(if inst.op == Op::FMin { Glsl::NMin } else { Glsl::NMax }, operands)
    }

    pub(super) fn float_compare(&mut self, inst: &Inst) -> Val {
        let mode = FloatMode::from_bits_retain(inst.mode);
        let [a, b] = [inst.a(), inst.b()].map(|value| self.float_operand(mode, value));
        self.compare_floats(mode.compare(), a, b)
    }

    /// Any comparison but "never" and "always".
    pub fn compare_floats(&mut self, compare: Compare, a: Val, b: Val) -> Val {
        if compare == Compare::UNORDERED || compare == Compare::ORDERED {
            let [a, b] = [a, b].map(|operand| self.m.is_nan(operand));
            let unordered = self.m.either(a, b);
            return if compare == Compare::UNORDERED { unordered } else { self.m.not(unordered) };
        }
        self.m.compare(COMPARISONS[usize::from(compare.bits() / 8)][usize::from(compare.bits() % 8) - 1], a, b)
    }

    #[inline]
    pub(super) fn float_unary(&mut self, inst: &Inst) -> Val {
        let mode = FloatMode::from_bits_retain(inst.mode);
        let a = self.float_operand(mode, inst.a());
        match inst.op {
            Op::FNeg => self.m.unary(Spv::FNegate, a),
            Op::FAbs => self.m.glsl(Glsl::FAbs, [a]),
            Op::FSaturate => self.saturate(a),
            Op::FRound => self.round(mode.rounding(), a),
            _ => a,
        }
    }

    /// Clamps to 0..1, and takes NaN to 0.
    pub fn saturate(&mut self, a: Val) -> Val {
        use super::module::{Operand, Scalar};
        let zero = 0.val(self.m, a.ty);
        let one = if a.ty.scalar == Scalar::F16 { 0x3c00.val(self.m, a.ty) } else { 1.0.val(self.m, a.ty) };
        if self.quirks.wrong_float_clamp {
            let positive = self.m.glsl(Glsl::NMax, [a, zero]);
            return self.m.glsl(Glsl::NMin, [positive, one]);
        }
        self.m.glsl(Glsl::NClamp, [a, zero, one])
    }

    /// Rounds to a whole number.
    pub fn round(&mut self, rounding: Rounding, a: Val) -> Val {
        self.m.glsl([Glsl::RoundEven, Glsl::Floor, Glsl::Ceil, Glsl::Trunc][rounding as usize], [a])
    }

    pub(super) fn float_function(&mut self, inst: &Inst) -> Val {
        use super::module::Operand;
        let a = self.float_operand(FloatMode::from_bits_retain(inst.mode), inst.a());
        let function = match inst.op {
            Op::Reciprocal => {
                let one = 1.0.val(self.m, a.ty);
                return self.m.fdiv(one, a);
            }
            Op::InverseSqrt => Glsl::InverseSqrt,
            Op::Sqrt => Glsl::Sqrt,
            Op::Exp2 => Glsl::Exp2,
            Op::Log2 => Glsl::Log2,
            Op::Sin => Glsl::Sin,
            _ => Glsl::Cos,
        };
        self.m.glsl(function, [a])
    }
}
