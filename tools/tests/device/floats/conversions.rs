//! Conversions between every pair of types that the hardware has, in each direction of rounding.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Checks, ROUNDINGS, Wanted, float_of, flushed_if, is_tiny, operands};

/// The names that F2I has for [`ROUNDINGS`].
const TO_WHOLE: [&str; 4] = ["", ".FLOOR", ".CEIL", ".TRUNC"];

/// Each `.FTZ` that does anything with a source of this type.
fn flushings<F: Float>() -> impl Iterator<Item = (&'static str, bool)> {
    [("", false), (".FTZ", true)].into_iter().take(if F::BITS == 32 { 2 } else { 1 })
}

fn add_float_to_float<From: FloatConvert<To> + 'static, To: Float>(checks: &mut Checks) {
    for (rounding, round) in ROUNDINGS.into_iter().take(if To::BITS < From::BITS { 4 } else { 1 }) {
        for (flush, flushes) in flushings::<From>() {
            checks.add(format!("F2F{flush}.F{}.F{}{rounding} R8, R0", To::BITS, From::BITS), move |[bits, ..]| {
                let result: To =
                    flushed_if(flushes && To::BITS < 64, float_of::<From>(bits)).convert_r(round, &mut false).value;
                Wanted::float(result).only_exactly_if(To::BITS == 32 && is_tiny(result) && rounding.is_empty())
            });
        }
    }
}

/// Rounding to a whole float, and to integers of these sizes.
pub fn to_whole<F: Float + 'static>(sizes: &[usize]) -> Checks {
    let mut checks = Checks::default();
    for (((rounding, round), to_whole), (flush, flushes)) in
        ROUNDINGS.into_iter().zip(TO_WHOLE).flat_map(|each| flushings::<F>().map(move |flush| (each, flush)))
    {
        let whole = move |bits| flushed_if(flushes, float_of::<F>(bits)).round_to_integral(round).value;
        checks.add(format!("F2F{flush}.F{0}.F{0}.ROUND{rounding} R8, R0", F::BITS), move |[bits, ..]| {
            Wanted::float(whole(bits))
        });
        for (size, signed) in sizes.iter().flat_map(|&size| [(size, false), (size, true)]) {
            let sign = if signed { 'S' } else { 'U' };
            checks.add(format!("F2I{flush}.{sign}{size}.F{}{to_whole} R8, R0", F::BITS), move |[bits, ..]| {
                let (whole, span) = (whole(bits), 1i128 << (size - usize::from(signed)));
                let integer = match whole.is_nan() {
                    true => i128::from(size == 64 || F::BITS == 64) << (size - 1),
                    false => whole.to_i128(100).value.clamp(if signed { -span } else { 0 }, span - 1),
                };
                Wanted::bits(if size == 64 { integer as u64 } else { u64::from(integer as u32) })
            });
        }
    }
    checks
}

pub fn from_integers<F: Float>(sizes: &[u32]) -> Checks {
    let mut checks = Checks::default();
    for ((rounding, round), &size) in ROUNDINGS.into_iter().flat_map(|each| sizes.iter().map(move |size| (each, size)))
    {
        let (start, unused) = (format!("I2F.F{}", F::BITS), 64 - size);
        let wanted = move |integer: i128| Wanted::float(F::from_i128_r(integer, round).value);
        let unsigned = move |bits: u64| i128::from(bits << unused >> unused);
        checks.add(format!("{start}.U{size}{rounding} R8, R0"), move |[bits, ..]| wanted(unsigned(bits)));
        checks.add(format!("{start}.S{size}{rounding} R8, R0"), move |[bits, ..]| {
            wanted(((bits << unused) as i64 >> unused).into())
        });
        if round == Round::TowardPositive {
            checks.add(format!("{start}.U{size}{rounding} R8, -R0"), move |[bits, ..]| match unsigned(bits) {
                0 => Wanted::float(-F::ZERO),
                integer => wanted(-integer),
            });
        }
    }
    checks
}

#[test]
fn from_halves() {
    let mut checks = to_whole::<Half>(&[16, 32]);
    add_float_to_float::<Half, Single>(&mut checks);
    checks.run(&operands::floats::<Half>(11));
}

#[test]
fn from_floats() {
    let mut checks = to_whole::<Single>(&[16, 32, 64]);
    add_float_to_float::<Single, Half>(&mut checks);
    add_float_to_float::<Single, Double>(&mut checks);
    checks.run(&operands::floats::<Single>(12));
}

#[test]
fn from_doubles() {
    let mut checks = to_whole::<Double>(&[32, 64]);
    add_float_to_float::<Double, Single>(&mut checks);
    checks.run(&operands::floats::<Double>(13));
}

#[test]
fn from_integers_of_each_size() {
    let all = [
        from_integers::<Half>(&[8, 16, 32]),
        from_integers::<Single>(&[16, 32, 64]),
        from_integers::<Double>(&[32, 64]),
    ];
    Checks(all.into_iter().flat_map(|checks| checks.0).collect()).run(&operands::integers(14));
}
