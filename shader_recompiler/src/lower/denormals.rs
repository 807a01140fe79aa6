//! Denormals, where the module's float controls do not treat them as an instruction asks.
//!
//! The guest chooses for each instruction, and Vulkan at best for a whole module. Code makes up the difference wherever
//! a denormal may decide a comparison or a conversion, and in arithmetic only under `exact_floats`.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::soft_float::{self, Format};
use crate::ir::{Compare, FloatMode, Op, Rounding, Value};
use crate::spirv::Emitter;
use crate::spirv::module::{Module, Operand, Ty, Val};

/// How many operations deep the search for denormals looks.
const DEPTH: u32 = 3;

/// What a module's float controls do with the denormals of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DenormalMode {
    Flush,
    Preserve,
    /// The driver does as it likes.
    Unknown,
}

/// Whether a value can be a denormal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Denormal {
    Never,
    /// Only where the guest has a zero.
    Unflushed,
    Possible,
}

impl Emitter<'_, '_> {
    /// Whether the module's own instructions treat denormals as `mode` asks.
    #[inline]
    pub fn honours_denormals(&self, mode: FloatMode) -> bool {
        let wanted = if mode.contains(FloatMode::FLUSH) { DenormalMode::Flush } else { DenormalMode::Preserve };
        self.denormal_mode(Format::of(mode)) == wanted
    }

    pub fn denormal(&self, value: Value) -> Denormal {
        self.denormal_within(value, DEPTH)
    }

    fn denormal_within(&self, value: Value, depth: u32) -> Denormal {
        use Op::*;
        let inst = self.body.inst(value);
        let of = |index| self.denormal_within(inst.arg(index), depth - 1);
        let flushed = if self.state.exact_floats { Denormal::Never } else { Denormal::Unflushed };
        let flushes = FloatMode::from_bits_retain(inst.mode).contains(FloatMode::FLUSH);
        match inst.op {
            Constant | Pair if self.constant_float(value).is_some_and(|(_, is_denormal)| !is_denormal) => {
                Denormal::Never
            }
            IntToFloat | LongToFloat | FRound | HalfToFloat | FloatToDouble => Denormal::Never,
            InverseSqrt | Sqrt | Log2 | Cos => Denormal::Never,
            FFlush | Reciprocal | Exp2 | Sin => flushed,
            FAdd | FSub | FMul | FFma | FMin | FMax if flushes => flushed,
            _ if depth == 0 => Denormal::Possible,
            FNeg | FAbs | FSaturate => of(0),
            FMin | FMax => of(0).max(of(1)),
            Select => of(1).max(of(2)),
            _ => Denormal::Possible,
        }
    }

    /// For a constant float or double: whether it is a zero, and whether it is a denormal.
    fn constant_float(&self, value: Value) -> Option<(bool, bool)> {
        let inst = self.body.inst(value);
        if inst.op == Op::Pair {
            let bits = u64::from(self.constant(inst.b())?) << 32 | u64::from(self.constant(inst.a())?);
            return Some((bits << 1 == 0, f64::from_bits(bits).is_subnormal()));
        }
        self.constant(value).map(|bits| (bits << 1 == 0, f32::from_bits(bits).is_subnormal()))
    }

    /// Takes a denormal float to the zero of its sign.
    pub fn flush(&mut self, float: Val) -> Val {
        let float = self.m.cast(Ty::F32, float);
        self.m.call(("flush", 0), Ty::F32, [float], |m, [float]| {
            let bits = m.cast(Ty::U32, float);
            let (exponent, zero) = (m.and(bits, Format::Single.infinity()), m.and(bits, Format::Single.sign()));
            let is_tiny = m.eq(exponent, 0);
            let flushed = m.select(is_tiny, zero, bits);
            m.cast(Ty::F32, flushed)
        })
    }

    /// A float that is surely no denormal.
    pub fn flushed(&mut self, value: Value) -> Val {
        let float = self.float(value);
        if self.denormal(value) == Denormal::Never { float } else { self.flush(float) }
    }

    /// Takes each denormal of two packed halves to the zero of its sign.
    pub fn flush_halves(&mut self, word: Val) -> Val {
        const EXPONENTS: u32 = Format::Half.infinity() * 0x1_0001;
        const SIGNS: u32 = Format::Half.sign() * 0x1_0001;
        self.m.call(("flush_halves", 0), Ty::U32, [word], |m, [word]| {
            // Any exponent but 0 carries into the sign's place, and that bit less 1 is the mask of the rest.
            let exponents = m.and(word, EXPONENTS);
            let carried = m.add(exponents, EXPONENTS);
            let normal = m.and(carried, SIGNS);
            let ones = m.shr(normal, 15);
            let rest = m.sub(normal, ones);
            let kept = m.or(rest, SIGNS);
            m.and(word, kept)
        })
    }

    /// A comparison that the module's denormal mode could get wrong. `None` if no denormal can decide it.
    pub fn compare_with_denormals(&mut self, mode: FloatMode, operands: [Value; 2]) -> Option<Val> {
        let (compare, [a, b]) = (mode.compare(), operands);
        let (constant, denormal) = (self.constant_float(b), self.denormal(a).max(self.denormal(b)));
        let only_finds_nan = [Compare::empty(), Compare::ORDERED].contains(&(compare & Compare::ORDERED));
        if only_finds_nan || constant == Some((false, false)) || denormal == Denormal::Never {
            return None;
        }
        if !mode.contains(FloatMode::FLUSH) && denormal == Denormal::Possible {
            let operands = operands.map(|value| self.float_bits(mode, value));
            return Some(soft_float::compare(self.m, mode, operands));
        }
        if constant.is_some() {
            let a = self.float(a);
            return Some(self.compare_with_flushed_zero(compare, a));
        }
        // Flushing changes the outcome only if it makes both zero.
        let ([a_bits, b_bits], [a, b]) =
            (operands.map(|value| self.int(value)), operands.map(|value| self.float(value)));
        let (truth, either) = (self.compare_floats(compare, a, b), self.m.or(a_bits, b_bits));
        let exponents = self.m.and(either, Format::Single.infinity());
        let (test, join) = if compare.contains(Compare::EQ) {
            (Spv::IEqual, Spv::LogicalOr)
        } else {
            (Spv::INotEqual, Spv::LogicalAnd)
        };
        let by_size = self.m.compare(test, exponents, 0);
        Some(self.m.binary(join, truth, by_size))
    }

    /// Zero is then all that lies between the least normal numbers.
    fn compare_with_flushed_zero(&mut self, compare: Compare, mut a: Val) -> Val {
        let order = compare & Compare::ORDERED;
        if order == Compare::EQ || order == Compare::NE {
            a = self.m.glsl(Glsl::FAbs, [a]);
        }
        let (order, bound) = match order {
            Compare::LT => (Compare::LE, -f32::MIN_POSITIVE),
            Compare::GE => (Compare::GT, -f32::MIN_POSITIVE),
            Compare::EQ | Compare::LE => (Compare::LT, f32::MIN_POSITIVE),
            _ => (Compare::GE, f32::MIN_POSITIVE),
        };
        let bound = self.m.float(bound);
        self.compare_floats(order | compare & Compare::UNORDERED, a, bound)
    }

    /// The operand of a rounding to a whole number, which up or down may take a denormal to 1.
    pub fn operand_to_round(&mut self, mode: FloatMode, value: Value) -> Val {
        let float = self.float_operand(mode, value);
        if !matches!(mode.rounding(), Rounding::Down | Rounding::Up) || self.honours_denormals(mode) {
            return float;
        }
        match self.denormal(value) {
            Denormal::Never => float,
            Denormal::Possible if !mode.contains(FloatMode::FLUSH) => {
                let bits = self.float_bits(mode, value);
                let raised = soft_float::raise_denormal(self.m, Format::of(mode), bits);
                self.m.cast(float.ty, raised)
            }
            _ => self.flush(float),
        }
    }
}

/// `widened`, the host's conversion of the floats or halves with these `bits`, but with no denormal lost.
pub(crate) fn widen_denormals(m: &mut Module, from: Format, bits: Val, widened: Val) -> Val {
    let size = m.and(bits, from.sign() - 1);
    let (below, negative) = (m.sub(size, 1), m.ge(bits, from.sign()));
    let is_denormal = m.lt(below, from.least_normal() - 1);
    let unit = 0.5f64.powi((from.bias() + from.fraction_bits() - 1) as i32);
    let (units, negative_unit) = (m.convert(Spv::ConvertUToF, widened.ty.scalar(), size), (-unit).val(m, widened.ty));
    let unit = m.select(negative, negative_unit, unit);
    let denormal = m.fmul(units, unit);
    m.select(is_denormal, denormal, widened)
}
