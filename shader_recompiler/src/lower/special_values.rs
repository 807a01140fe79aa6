//! The results of MUFU that the console gives exactly, and that Vulkan leaves undefined or approximate.

use std::f32::consts::FRAC_PI_2;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::soft_float::Format::Single;
use crate::ir::Op;
use crate::spirv::module::{Module, Operand, Scalar, Ty, Val};

const INFINITY: u32 = Single.infinity();

/// Corrects `approximate`, which is the host's `op` of `a`. That is no denormal.
pub(crate) fn correct(m: &mut Module, op: Op, a: Val, approximate: Val) -> Val {
    m.call(("special_values", op as u32), Ty::F32, [a, approximate], |m, [a, approximate]| {
        let (bits, mut result) = (m.cast(Ty::U32, a), m.cast(Ty::U32, approximate));
        for (applies, exact) in exceptions(m, op, a, bits) {
            let exact = m.cast(Ty::U32, exact);
            result = m.select(applies, exact, result);
        }
        m.cast(Ty::F32, result)
    })
}

/// When each exact result applies, and what it is. A later one overrides an earlier.
fn exceptions(m: &mut Module, op: Op, a: Val, bits: Val) -> Vec<(Val, Val)> {
    let (size, nan) = (m.and(bits, Single.sign() - 1), m.uint(Single.nan()));
    match op {
        Op::Reciprocal => {
            // Powers of two mirror their exponents about that of 1, and zero and infinity change places.
            let (two_ones, is_zero) = (m.uint(2 * 1f32.to_bits()), m.eq(size, 0));
            let mirrored = m.sub(two_ones, size);
            let (mirrored, infinity) = (m.glsl2(Glsl::SMax, mirrored, 0), m.uint(INFINITY));
            let (inverse, sign) = (m.select(is_zero, infinity, mirrored), m.xor(bits, size));
            vec![(has_no_fraction(m, bits), m.or(inverse, sign))]
        }
        Op::Exp2 => {
            let (low, high) = ((-127.0).val(m, Ty::F32), 128.0.val(m, Ty::F32));
            let (is_small, is_large) =
                (m.compare(Spv::FOrdLessThanEqual, a, low), m.compare(Spv::FOrdGreaterThanEqual, a, high));
            let whole = m.convert(Spv::ConvertFToS, Scalar::U32, a);
            let (back, biased) = (m.convert(Spv::ConvertSToF, Scalar::F32, whole), m.add(whole, Single.bias()));
            let power = (m.compare(Spv::FOrdEqual, back, a), m.shl(biased, Single.exponent_shift()));
            vec![power, (is_small, m.uint(0)), (is_large, m.uint(INFINITY)), (m.ge(size, INFINITY + 1), nan)]
        }
        Op::Sin => vec![(m.ge(size, INFINITY), nan)],
        Op::Cos => vec![(m.eq(size, FRAC_PI_2.to_bits()), m.uint(0)), (m.ge(size, INFINITY), nan)],
        _ => {
            let (mut exceptions, is_infinite) = (Vec::new(), m.eq(bits, INFINITY));
            let (of_zero, of_infinity) = match op {
                Op::Sqrt => (bits, bits),
                Op::InverseSqrt => (m.or(bits, INFINITY), m.uint(0)),
                _ => {
                    let biased = m.shr(bits, Single.exponent_shift());
                    let exponent = m.sub(biased, Single.bias());
                    exceptions.push((has_no_fraction(m, bits), m.convert(Spv::ConvertSToF, Scalar::F32, exponent)));
                    (m.uint(Single.sign() | INFINITY), bits)
                }
            };
            // The bits of a negative number are above infinity's, as are a NaN's.
            exceptions.extend([(is_infinite, of_infinity), (m.ge(bits, INFINITY + 1), nan), (m.eq(size, 0), of_zero)]);
            exceptions
        }
    }
}

fn has_no_fraction(m: &mut Module, bits: Val) -> Val {
    let fraction = m.and(bits, Single.least_normal() - 1);
    m.eq(fraction, 0)
}
