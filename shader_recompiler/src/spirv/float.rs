//! Arithmetic on floats and doubles.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Operand, Scalar, Ty, Val};
use crate::ir::{Compare, FloatMode, Inst, Op, Rounding, Value};
use crate::lower::denormals::Denormal;
use crate::lower::soft_float::{self, Format};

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
    /// Whether the device has floats of the width that `mode` gives.
    #[inline(always)]
    pub fn has_width(&self, mode: FloatMode) -> bool {
        self.traits.float64 || !mode.is_double()
    }

    /// An operand of the width that `mode` gives.
    #[inline(always)]
    pub fn float_operand(&mut self, mode: FloatMode, value: Value) -> Val {
        if mode.is_double() { self.double(value) } else { self.float(value) }
    }

    /// Likewise, as a word or a pair.
    pub fn float_bits(&mut self, mode: FloatMode, value: Value) -> Val {
        if mode.is_double() { self.words(value) } else { self.int(value) }
    }

    /// Likewise, and flushed if `mode` says so.
    pub(super) fn soft_operand(&mut self, mode: FloatMode, value: Value) -> Val {
        if !mode.contains(FloatMode::FLUSH) || self.denormal(value) == Denormal::Never {
            return self.float_bits(mode, value);
        }
        let flushed = self.flushed(value);
        self.m.cast(Ty::U32, flushed)
    }

    /// Keeps the driver from fusing or reordering the operation that gave `result`.
    #[inline(always)]
    pub fn precise(&mut self, result: Val) -> Val {
        if self.no_contraction {
            self.m.decorate(result.id, Decoration::NoContraction, []);
        }
        result
    }

    #[inline(always)]
    pub(super) fn float_arithmetic(&mut self, value: Value, inst: &Inst) {
        if self.trusts_arithmetic && inst.mode & !FloatMode::FLUSH.bits() == 0 {
            let result = self.native_arithmetic(inst, FloatMode::empty());
            return self.define(value, result);
        }
        let result = self.careful_arithmetic(inst, FloatMode::from_bits_retain(inst.mode));
        self.define(value, result);
    }

    #[inline(never)]
    fn careful_arithmetic(&mut self, inst: &Inst, mode: FloatMode) -> Val {
        if mode.intersects(FloatMode::ROUNDING) || !self.has_width(mode) || self.has_constant_at_risk(inst, mode) {
            self.soft_arithmetic(inst, mode)
        } else if self.state.exact_floats {
            self.exact_arithmetic(inst, mode)
        } else {
            self.native_arithmetic(inst, mode)
        }
    }

    #[inline(always)]
    fn native_arithmetic(&mut self, inst: &Inst, mode: FloatMode) -> Val {
        let (a, b) = (self.float_operand(mode, inst.a()), self.float_operand(mode, inst.b()));
        let c = (inst.op == Op::FFma).then(|| self.float_operand(mode, inst.c()));
        self.host_arithmetic(inst.op, a, b, c)
    }

    /// The operation as the driver does it. One with an addend `c` is a multiply-add.
    #[inline(always)]
    pub(super) fn host_arithmetic(&mut self, op: Op, a: Val, b: Val, c: Option<Val>) -> Val {
        let result = match (op, c) {
            (_, Some(c)) => self.m.glsl(Glsl::Fma, [a, b, c]),
            (Op::FAdd | Op::HalfAdd, _) => self.m.op(Spv::FAdd, a.ty, [a.id, b.id]),
            (Op::FSub, _) => self.m.op(Spv::FSub, a.ty, [a.id, b.id]),
            _ => self.m.op(Spv::FMul, a.ty, [a.id, b.id]),
        };
        self.precise(result)
    }

    /// Arithmetic that rounds to nearest and is right to the last bit, with as little code as the device allows.
    fn exact_arithmetic(&mut self, inst: &Inst, mode: FloatMode) -> Val {
        let (flushes, honoured) = (mode.contains(FloatMode::FLUSH), self.honours_denormals(mode));
        let fuses = inst.op == Op::FFma && self.traits.fused_multiply_add && !mode.is_double();
        let splits = inst.op == Op::FFma && !fuses && self.quirks.splits_multiply_add;
        if (!flushes && (!honoured || splits)) || (splits && !self.traits.float64) {
            return self.soft_arithmetic(inst, mode);
        }
        let mut operand = |value| if honoured { self.float_operand(mode, value) } else { self.flushed(value) };
        let (a, b, c) = (operand(inst.a()), operand(inst.b()), (inst.op == Op::FFma).then(|| operand(inst.c())));
        let result = match c {
            Some(c) if fuses => {
                self.m.capability(Capability::FMAKHR);
                self.m.extension("SPV_KHR_fma", None);
                let result = self.m.op(Spv::FmaKHR, a.ty, [a.id, b.id, c.id]);
                self.precise(result)
            }
            Some(c) if splits => self.multiply_add_through_doubles([a, b, c]),
            _ => self.host_arithmetic(inst.op, a, b, c),
        };
        if honoured { result } else { self.flush(result) }
    }

    fn soft_arithmetic(&mut self, inst: &Inst, mode: FloatMode) -> Val {
        let [a, b] = [inst.a(), inst.b()].map(|value| self.soft_operand(mode, value));
        let result = if inst.op == Op::FFma {
            let c = self.soft_operand(mode, inst.c());
            soft_float::arithmetic(self.m, inst.op, mode, [a, b, c])
        } else {
            soft_float::arithmetic(self.m, inst.op, mode, [a, b])
        };
        if mode.contains(FloatMode::FLUSH) { self.flush(result) } else { result }
    }

    pub(super) fn float_min_max(&mut self, inst: &Inst) -> Val {
        let (mode, least) = (FloatMode::from_bits_retain(inst.mode), inst.op == Op::FMin);
        // Drivers differ on denormals, on which zero is less, and on signalling NaNs.
        if self.state.exact_floats || !self.has_width(mode) {
            let operands = [inst.a(), inst.b()].map(|value| self.soft_operand(mode, value));
            return soft_float::extreme(self.m, Format::of(mode), least, operands);
        }
        let operands = [inst.a(), inst.b()].map(|value| self.float_operand(mode, value));
        self.m.glsl(if least { Glsl::NMin } else { Glsl::NMax }, operands)
    }

    pub(super) fn float_compare(&mut self, inst: &Inst) -> Val {
        let (mode, operands) = (FloatMode::from_bits_retain(inst.mode), [inst.a(), inst.b()]);
        if !self.has_width(mode) || self.has_constant_at_risk(inst, mode) {
            let operands = operands.map(|value| self.float_bits(mode, value));
            return soft_float::compare(self.m, mode, operands);
        }
        if !self.honours_denormals(mode)
            && let Some(truth) = self.compare_with_denormals(mode, operands)
        {
            return truth;
        }
        let [a, b] = operands.map(|value| self.float_operand(mode, value));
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
        match inst.op {
            Op::FNeg | Op::FAbs => self.change_sign(inst, mode),
            Op::FRound => self.round(mode, inst.a()),
            Op::FSaturate => {
                let a = self.float(inst.a());
                self.saturate(a)
            }
            _ if self.state.exact_floats => self.flushed(inst.a()),
            _ => self.float(inst.a()),
        }
    }

    #[inline]
    fn change_sign(&mut self, inst: &Inst, mode: FloatMode) -> Val {
        // The driver may flush even here.
        let may_lose = || !self.honours_denormals(mode) && self.denormal(inst.a()) != Denormal::Never;
        if !self.has_width(mode) || (self.state.exact_floats && may_lose()) {
            let bits = self.float_bits(mode, inst.a());
            return soft_float::change_sign(self.m, inst.op, Format::of(mode), bits);
        }
        let a = self.float_operand(mode, inst.a());
        if inst.op == Op::FNeg { self.m.unary(Spv::FNegate, a) } else { self.m.glsl(Glsl::FAbs, [a]) }
    }

    /// Clamps floats or halves to 0..1, and takes NaN to 0.
    pub(super) fn saturate(&mut self, a: Val) -> Val {
        let is_half = a.ty.scalar() == Scalar::F16;
        if self.state.exact_floats && !is_half {
            // The bits of a negative number are above infinity's, as are a NaN's.
            let bits = self.m.cast(Ty::U32.times(a.ty.lanes()), a);
            let is_positive = self.m.lt(bits, Format::Single.infinity() + 1);
            let clamped = self.m.glsl2(Glsl::UMin, bits, 1f32.to_bits());
            let result = self.m.select(is_positive, clamped, 0);
            return self.m.cast(a.ty, result);
        }
        let zero = 0.val(self.m, a.ty);
        let one = if is_half { 0x3c00.val(self.m, a.ty) } else { 1.0.val(self.m, a.ty) };
        if self.quirks.wrong_float_clamp {
            let positive = self.m.glsl(Glsl::NMax, [a, zero]);
            return self.m.glsl(Glsl::NMin, [positive, one]);
        }
        self.m.glsl(Glsl::NClamp, [a, zero, one])
    }

    /// Whether the driver can round to a whole number as `mode` asks.
    pub(super) fn can_round(&self, mode: FloatMode) -> bool {
        let is_wrong = self.quirks.wrong_double_round_even && mode.rounding() == Rounding::NearestEven;
        !mode.is_double() || (self.traits.float64 && !is_wrong)
    }

    /// Rounds to a whole number.
    pub(super) fn round(&mut self, mode: FloatMode, value: Value) -> Val {
        if !self.can_round(mode) {
            let bits = self.float_bits(mode, value);
            return soft_float::round(self.m, mode, bits);
        }
        let a = self.operand_to_round(mode, value);
        self.m.glsl([Glsl::RoundEven, Glsl::Floor, Glsl::Ceil, Glsl::Trunc][mode.rounding() as usize], [a])
    }
}
