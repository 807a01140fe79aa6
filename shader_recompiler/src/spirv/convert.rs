//! Conversions between floats, doubles and integers.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Scalar, Ty, Val};
use crate::ir::{FloatMode, Inst, Op, Rounding};
use crate::lower::denormals::{self, Denormal};
use crate::lower::soft_float::{self, Format};

impl Emitter<'_, '_> {
    pub(super) fn float_to_double(&mut self, inst: &Inst) -> Val {
        let mode = FloatMode::empty();
        if !self.traits.float64 {
            let bits = self.int(inst.a());
            return soft_float::convert(self.m, mode, Format::Double, bits);
        }
        let a = self.float(inst.a());
        if self.honours_denormals(mode) || self.denormal(inst.a()) != Denormal::Possible {
            return self.m.convert(Spv::FConvert, Scalar::F64, a);
        }
        self.m.call(("float_to_double", 0), Ty::F64, [a], |m, [a]| {
            let (bits, widened) = (m.cast(Ty::U32, a), m.convert(Spv::FConvert, Scalar::F64, a));
            denormals::widen_denormals(m, Format::Single, bits, widened)
        })
    }

    pub(super) fn double_to_float(&mut self, inst: &Inst) -> Val {
        let mode = FloatMode::from_bits_retain(inst.mode);
        let may_lose_denormal = self.state.exact_floats && !self.honours_denormals(FloatMode::empty());
        if mode.intersects(FloatMode::ROUNDING) || !self.traits.float64 || may_lose_denormal {
            let bits = self.words(inst.a());
            return soft_float::convert(self.m, mode, Format::Single, bits);
        }
        let a = self.double(inst.a());
        self.m.convert(Spv::FConvert, Scalar::F32, a)
    }

    pub(super) fn integer_to_float(&mut self, inst: &Inst) -> Val {
        let (mode, is_long) = (FloatMode::from_bits_retain(inst.mode), inst.op == Op::LongToFloat);
        let integer = if is_long { self.words(inst.a()) } else { self.int(inst.a()) };
        let is_wrong = self.quirks.wrong_unsigned_to_float && !mode.contains(FloatMode::SIGNED);
        if mode.intersects(FloatMode::ROUNDING) || !self.has_width(mode) || (is_long && !self.traits.int64) || is_wrong
        {
            return soft_float::from_integer(self.m, mode, integer);
        }
        let integer = if is_long { self.m.cast(Ty::U64, integer) } else { integer };
        let op = if mode.contains(FloatMode::SIGNED) { Spv::ConvertSToF } else { Spv::ConvertUToF };
        self.m.convert(op, if mode.is_double() { Scalar::F64 } else { Scalar::F32 }, integer)
    }

    /// The host's conversion is undefined outside the integer's range, and the guest's clamps.
    pub(super) fn float_to_integer(&mut self, inst: &Inst) -> Val {
        let (mode, is_long) = (FloatMode::from_bits_retain(inst.mode), inst.op == Op::FloatToLong);
        let (ty, words, bits) = if is_long { (Ty::U64, Ty::PAIR, 64) } else { (Ty::U32, Ty::U32, 32) };
        // NaN gives 0 where both sides have 32 bits, and else only the top bit.
        let for_nan = u64::from(is_long || mode.is_double()) << (bits - 1);
        if !self.can_round(mode) || (is_long && !self.traits.int64) {
            let float = self.soft_operand(mode, inst.a());
            return soft_float::to_integer(self.m, mode, words, for_nan, float);
        }

        let (a, signed) = (self.float_operand(mode, inst.a()), mode.contains(FloatMode::SIGNED));
        let whole = if mode.rounding() == Rounding::TowardZero { a } else { self.round(mode, inst.a()) };
        let limit = 2f64.powi(bits - i32::from(signed));
        let floored = self.m.glsl2(Glsl::NMax, whole, if signed { -limit } else { 0.0 });
        let converted = self.m.op(if signed { Spv::ConvertFToS } else { Spv::ConvertFToU }, ty, [floored.id]);
        let too_large = self.m.compare(Spv::FOrdGreaterThanEqual, whole, limit);
        let most = self.m.constant(ty, u64::MAX >> (64 - bits + i32::from(signed)));
        let mut result = self.m.select(too_large, most, converted);

        // NaN has become the least value, which may be right already.
        if signed != (for_nan != 0) {
            let (is_nan, for_nan) = (self.m.is_nan(a), self.m.constant(ty, for_nan));
            result = self.m.select(is_nan, for_nan, result);
        }
        self.m.cast(words, result)
    }
}
