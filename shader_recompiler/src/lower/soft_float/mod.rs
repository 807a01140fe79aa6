//! IEEE 754 in 32-bit integers, for every width and direction of rounding.
//!
//! It stands in for a missing `float64` or `int64`, for the directed rounding that Vulkan has no way to ask of one
//! instruction, and for denormals that the device may lose. Each operation is a helper function, which
//! takes and gives bits: a word for a float, and a pair for a double.

mod format;
mod real;
mod wide;

pub(crate) use self::format::Format;
use self::real::Real;
use self::wide::Wide;
use crate::ir::{FloatMode, Op, Rounding};
use crate::spirv::module::{Module, Ty, Val};

/// Calls a helper that works on the words of its arguments. `variant` is all that its code depends on, with their types.
fn call<const N: usize>(
    m: &mut Module,
    (name, variant): (&'static str, u32),
    result: Ty,
    args: [Val; N],
    define: impl FnOnce(&mut Module, [Wide; N]) -> Wide,
) -> Val {
    let variant = variant << 4 | u32::from(result.lanes() << 2 | args[0].ty.lanes());
    m.call((name, variant), result, args, |m, args| {
        let args = args.map(|arg| Wide::split(m, arg));
        define(m, args).join(m)
    })
}

/// `FAdd`, `FSub` or `FMul` of two operands, or `FFma` of three.
pub(crate) fn arithmetic<const N: usize>(m: &mut Module, op: Op, mode: FloatMode, operands: [Val; N]) -> Val {
    let (format, rounding) = (Format::of(mode), mode.rounding());
    call(m, ("arithmetic", (op as u32) << 2 | rounding as u32), format.bits_type(), operands, |m, operands| {
        let reals = operands.map(|bits| Real::unpack(m, format, &bits));
        let (a, last) = (&reals[0], &reals[N - 1]);
        let exact = match op {
            Op::FAdd => a.plus(m, last, rounding),
            Op::FSub => {
                let negated = last.clone().negated(m);
                a.plus(m, &negated, rounding)
            }
            Op::FMul => a.times(m, last),
            _ => a.times(m, &reals[1]).plus(m, last, rounding),
        };
        exact.pack(m, format, rounding)
    })
}

/// Any comparison but "never" and "always".
pub(crate) fn compare(m: &mut Module, mode: FloatMode, operands: [Val; 2]) -> Val {
    let compare = mode.compare();
    call(m, ("compare", compare.bits().into()), Ty::BOOL, operands, |m, operands| {
        Wide(vec![Format::of(mode).compare(m, compare, &operands)])
    })
}

/// The lesser operand or the greater.
pub(crate) fn extreme(m: &mut Module, format: Format, least: bool, operands: [Val; 2]) -> Val {
    call(m, ("extreme", least.into()), format.bits_type(), operands, |m, operands| format.extreme(m, least, &operands))
}

/// Makes a denormal a small normal number of its sign, which rounds to the same whole number.
pub(crate) fn raise_denormal(m: &mut Module, format: Format, bits: Val) -> Val {
    call(m, ("raise_denormal", 0), bits.ty, [bits], |m, [bits]| format.raise_denormal(m, &bits))
}

/// Rounds to a whole number.
pub(crate) fn round(m: &mut Module, mode: FloatMode, bits: Val) -> Val {
    let (format, rounding) = (Format::of(mode), mode.rounding());
    call(m, ("round", rounding as u32), bits.ty, [bits], |m, [bits]| {
        Real::unpack(m, format, &bits).to_whole(m, format, rounding).pack(m, format, Rounding::NearestEven)
    })
}

/// Converts a float of the width that `mode` gives to another width.
pub(crate) fn convert(m: &mut Module, mode: FloatMode, to: Format, bits: Val) -> Val {
    call(m, ("convert", (to as u32) << 2 | mode.rounding() as u32), to.bits_type(), [bits], |m, [bits]| {
        Real::unpack(m, Format::of(mode), &bits).pack(m, to, mode.rounding())
    })
}

/// Converts a word or a pair.
pub(crate) fn from_integer(m: &mut Module, mode: FloatMode, integer: Val) -> Val {
    let format = Format::of(mode);
    call(m, ("from_integer", mode.bits().into()), format.bits_type(), [integer], |m, [integer]| {
        Real::from_integer(m, mode.contains(FloatMode::SIGNED), &integer).pack(m, format, mode.rounding())
    })
}

/// Rounds, and clamps to the range of a word or a pair. NaN gives `for_nan`.
pub(crate) fn to_integer(m: &mut Module, mode: FloatMode, to: Ty, for_nan: u64, bits: Val) -> Val {
    call(m, ("to_integer", mode.bits().into()), to, [bits], |m, [bits]| {
        let (real, words) = (Real::unpack(m, Format::of(mode), &bits), to.lanes().into());
        let integer = real.to_integer(m, mode.rounding(), mode.contains(FloatMode::SIGNED), words);
        let for_nan = Wide::constant(m, words, for_nan.into());
        Wide::select(m, real.nan, &for_nan, &integer)
    })
}

/// `FNeg` or `FAbs`.
pub(crate) fn change_sign(m: &mut Module, op: Op, format: Format, bits: Val) -> Val {
    let bits = Wide::split(m, bits);
    let changed =
        if op == Op::FAbs { format.magnitude(m, &bits) } else { bits.with_top(m.xor(bits.top(), format.sign())) };
    changed.join(m)
}
