//! Conversions of halves that leave nothing to the driver: `PackHalf2x16` may round either way, and both it and
//! `UnpackHalf2x16` may lose denormals.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::denormals::widen_denormals;
use super::soft_float::Format::{Half, Single};
use crate::spirv::module::{Module, Scalar, Ty, Val};

const DROPPED_BITS: u32 = Single.fraction_bits() - Half.fraction_bits();
/// What a float's bits have over a half's that are shifted into place.
const REBIAS: u32 = (Single.bias() - Half.bias()) << Single.exponent_shift();
/// How many of the least denormal half make 1.
const UNITS: f64 = (1 << (Half.bias() + Half.fraction_bits() - 1)) as f64;

/// One float or two as halves in a word, rounded to nearest even. NaN becomes 0x7fff.
pub(crate) fn pack(m: &mut Module, floats: Val) -> Val {
    let lanes = floats.ty.lanes();
    m.call(("pack_halves", lanes.into()), Ty::U32, [floats], |m, [floats]| {
        let bits = m.cast(Ty::U32.times(lanes), floats);
        let size = m.and(bits, Single.sign() - 1);
        let last = m.shr(size, DROPPED_BITS);
        let (odd, biased) = (m.and(last, 1), m.sub(size, REBIAS - ((1 << (DROPPED_BITS - 1)) - 1)));
        let rounded = m.add(biased, odd);
        let normal = m.shr(rounded, DROPPED_BITS);
        let normal = m.glsl2(Glsl::UMin, normal, Half.infinity());

        let absolute = m.cast(floats.ty, size);
        let units = m.fmul(absolute, UNITS);
        let units = m.glsl(Glsl::RoundEven, [units]);
        let (denormal, is_tiny) =
            (m.convert(Spv::ConvertFToU, Scalar::U32, units), m.lt(size, REBIAS + Single.least_normal()));

        let (unsigned, high) = (m.select(is_tiny, denormal, normal), m.shr(bits, 16));
        let sign = m.and(high, Half.sign());
        let (half, is_number) = (m.or(unsigned, sign), m.lt(size, Single.infinity() + 1));
        let halves = m.select(is_number, half, Half.nan());
        if lanes == 1 {
            return halves;
        }
        let [low, high] = m.lanes(halves);
        let high = m.shl(high, 16);
        m.or(low, high)
    })
}

/// The two halves of a word as floats.
pub(crate) fn unpack(m: &mut Module, word: Val) -> Val {
    m.call(("unpack_halves", 0), Ty::F32.times(2), [word], |m, [word]| {
        let halves = [m.and(word, 0xffff), m.shr(word, 16)];
        let (halves, floats) = (m.vector(&halves), m.glsl_to(Glsl::UnpackHalf2x16, Ty::F32.times(2), [word]));
        widen_denormals(m, Half, halves, floats)
    })
}
