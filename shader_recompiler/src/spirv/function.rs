//! The special functions: reciprocals, roots, exponentials and sines.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Module, Ty, Val};
use crate::ir::{Inst, Op};
use crate::lower::soft_float::Format::{Double, Single};
use crate::lower::special_values;

impl Emitter<'_, '_> {
    #[inline]
    pub(super) fn float_function(&mut self, inst: &Inst) -> Val {
        let is_corrected = self.state.exact_floats || (inst.op == Op::Log2 && self.quirks.wrong_logarithm_limits);
        if !is_corrected {
            let a = self.float(inst.a());
            return host_function(self.m, inst.op, a);
        }
        let a = self.flushed(inst.a());
        let approximate = host_function(self.m, inst.op, a);
        let result = special_values::correct(self.m, inst.op, a, approximate);
        if matches!(inst.op, Op::Reciprocal | Op::Exp2 | Op::Sin) { self.flush(result) } else { result }
    }

    /// A double's high word has fewer digits than a float, so once its exponent is set aside a float does the work.
    pub(super) fn high_word_function(&mut self, inst: &Inst) -> Val {
        const NARROWER: u32 = Single.exponent_shift() - Double.exponent_shift();
        const REBIAS: u32 = (Double.bias() - Single.bias()) << Double.exponent_shift();
        let (word, is_root) = (self.int(inst.a()), inst.mode != 0);
        self.m.call(("high_word_function", is_root.into()), Ty::U32, [word], |m, [word]| {
            let size = m.and(word, Double.sign() - 1);
            let unbiased = m.sub(size, Double.bias() << Double.exponent_shift());
            // A root halves the power of two that is set aside, which must then be even.
            let power = m.and(unbiased, u32::MAX << (Double.exponent_shift() + u32::from(is_root)));
            let reduced = m.sub(size, power);
            let reduced = m.sub(reduced, REBIAS);
            let reduced = m.shl(reduced, NARROWER);
            let reduced = m.cast(Ty::F32, reduced);
            let inverse = host_function(m, if is_root { Op::InverseSqrt } else { Op::Reciprocal }, reduced);

            let inverse = m.cast(Ty::U32, inverse);
            let rounded = m.add(inverse, 1 << (NARROWER - 1));
            let rounded = m.shr(rounded, NARROWER);
            let (widened, power) =
                (m.add(rounded, REBIAS), m.binary(Spv::ShiftRightArithmetic, power, u32::from(is_root)));
            let result = m.sub(widened, power);

            let (is_normal, is_finite) =
                (m.compare(Spv::SGreaterThanEqual, result, Double.least_normal()), m.lt(size, Double.infinity()));
            let (is_nonzero, is_number) =
                (m.both(is_normal, is_finite), m.lt(if is_root { word } else { size }, Double.infinity() + 1));
            let result = m.select(is_nonzero, result, 0);
            let (result, can_invert) = (m.select(is_number, result, Double.nan()), m.ge(size, Double.least_normal()));
            let (result, sign) = (m.select(can_invert, result, Double.infinity()), m.xor(word, size));
            m.or(result, sign)
        })
    }
}

#[inline]
fn host_function(m: &mut Module, op: Op, a: Val) -> Val {
    let function = match op {
        Op::Reciprocal => {
            let one = m.float(1.0);
            return m.fdiv(one, a);
        }
        Op::InverseSqrt => Glsl::InverseSqrt,
        Op::Sqrt => Glsl::Sqrt,
        Op::Exp2 => Glsl::Exp2,
        Op::Log2 => Glsl::Log2,
        Op::Sin => Glsl::Sin,
        _ => Glsl::Cos,
    };
    m.glsl(function, [a])
}
