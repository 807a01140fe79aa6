//! Conversions between floats, doubles and integers.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Scalar, Ty, Val};
use crate::ir::{FloatMode, Inst, Op, Rounding};

impl Emitter<'_, '_> {
    pub(super) fn convert(&mut self, inst: &Inst) -> Val {
        let mode = FloatMode::from_bits_retain(inst.mode);
        match inst.op {
            Op::FloatToDouble | Op::DoubleToFloat => {
                self.require(self.traits.float64, "float64");
                let a = self.float_operand(mode, inst.a());
                self.m.convert(Spv::FConvert, if inst.op == Op::FloatToDouble { Scalar::F64 } else { Scalar::F32 }, a)
            }
            Op::FloatToInt | Op::FloatToLong => {
                let a = self.float_operand(mode, inst.a());
                self.float_to_integer(mode, a, inst.op == Op::FloatToLong)
            }
            _ => {
                let a = if inst.op == Op::IntToFloat {
                    self.int(inst.a())
                } else {
                    self.require(self.traits.int64, "int64");
                    let words = self.words(inst.a());
                    self.m.cast(Ty::U64, words)
                };
                self.require(self.traits.float64 || !mode.contains(FloatMode::DOUBLE), "float64");
                let op = if mode.contains(FloatMode::SIGNED) { Spv::ConvertSToF } else { Spv::ConvertUToF };
                self.m.convert(op, if mode.contains(FloatMode::DOUBLE) { Scalar::F64 } else { Scalar::F32 }, a)
            }
        }
    }

    /// The host's conversion is undefined outside the integer's range, and the guest's clamps.
    fn float_to_integer(&mut self, mode: FloatMode, a: Val, wide: bool) -> Val {
        self.require(self.traits.int64 || !wide, "int64");
        let (ty, bits) = if wide { (Ty::U64, 64) } else { (Ty::U32, 32) };
        let signed = mode.contains(FloatMode::SIGNED);
        let whole = if mode.rounding() == Rounding::TowardZero { a } else { self.round(mode.rounding(), a) };
        let limit = 2f64.powi(bits - i32::from(signed));
        let floored = self.m.glsl2(Glsl::NMax, whole, if signed { -limit } else { 0.0 });
        let converted = self.m.op(if signed { Spv::ConvertFToS } else { Spv::ConvertFToU }, ty, [floored.id]);
        let too_large = self.m.compare(Spv::FOrdGreaterThanEqual, whole, limit);
        let most = self.m.constant(ty, u64::MAX >> (64 - bits + i32::from(signed)));
        let mut result = self.m.select(too_large, most, converted);

        // NaN has become the least value. It gives 0 where both sides have 32 bits, and else only the top bit.
        let top_bit_for_nan = wide || a.ty == Ty::F64;
        if signed != top_bit_for_nan {
            let (is_nan, for_nan) = (self.m.is_nan(a), self.m.constant(ty, u64::from(top_bit_for_nan) << (bits - 1)));
            result = self.m.select(is_nan, for_nan, result);
        }
        if wide { self.m.cast(Ty::PAIR, result) } else { result }
    }
}
