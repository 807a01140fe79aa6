//! Sums, products, extremes and comparisons of floats and doubles.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round};

use super::{Checks, ROUNDINGS, Wanted, float_of, flushed_if, is_tiny, operands};

/// In the order of their numbers: a bit each for less, equal, greater and unordered.
pub const COMPARISONS: [&str; 14] =
    ["LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU"];

pub fn holds(comparison: u32, order: Option<Ordering>) -> bool {
    comparison >> order.map_or(3, |order| order as i32 + 1) & 1 != 0
}

/// The letter of its instructions, and each `.FTZ` that they can have.
fn family<F: Float>() -> (&'static str, &'static [(&'static str, bool)]) {
    if F::BITS == 64 { ("D", &[("", false)]) } else { ("F", &[("", false), (".FTZ", true)]) }
}

pub fn rounded<F: Float + 'static>() -> Checks {
    type Operation<F> = fn([F; 3], Round) -> F;
    let operations: [(&str, &str, Operation<F>); 4] = [
        ("ADD", "R0, R2", |[a, b, _], round| a.add_r(b, round).value),
        ("ADD", "|R0|, -R2", |[a, b, _], round| a.abs().sub_r(b, round).value),
        ("MUL", "R0, R2", |[a, b, _], round| a.mul_r(b, round).value),
        ("FMA", "R0, R2, R4", |[a, b, c], round| a.mul_add_r(b, c, round).value),
    ];
    let (mut checks, (letter, flushings)) = (Checks::default(), family::<F>());
    for (name, sources, operation) in operations {
        for (&(flush, flushes), (rounding, round)) in flushings.iter().flat_map(|it| ROUNDINGS.map(|each| (it, each))) {
            checks.add(format!("{letter}{name}{flush}{rounding} R8, {sources}"), move |row| {
                let (given, is_nearest) = (row.map(float_of::<F>), round == Round::NearestTiesToEven);
                let operands = given.map(|float| flushed_if(flushes, float));
                let result = operation(operands, round);
                // Whether the console flushes before or after it rounds is not known.
                if flushes && result.is_smallest_normalized() && !operation(operands, Round::TowardZero).is_normal() {
                    return Wanted::ANYTHING;
                }
                let meets_denormal = is_tiny(result) || given.into_iter().any(F::is_denormal);
                Wanted::float(flushed_if(flushes, result))
                    .only_exactly_if(is_nearest && (name == "FMA" || meets_denormal))
            });
        }
    }
    checks
}

pub fn ordered<F: Float + 'static>() -> Checks {
    let (mut checks, (letter, flushings)) = (Checks::default(), family::<F>());
    for &(flush, flushes) in flushings {
        let operands = move |row: operands::Row| row.map(|bits| flushed_if(flushes, float_of::<F>(bits)));
        for (number, name) in (1..).zip(COMPARISONS) {
            let truth = move |order| Wanted::bits(if holds(number, order) { u32::MAX } else { 0 });
            let start = format!("{letter}SET.{name}{flush}.AND R8, R0");
            checks.add(format!("{start}, R2, PT"), move |row| truth(operands(row)[0].partial_cmp(&operands(row)[1])));
            checks.add(format!("{start}, RZ, PT"), move |row| truth(operands(row)[0].partial_cmp(&F::ZERO)));
        }
        // The last operand's lowest bit chooses.
        checks.add(format!("LOP.AND.NZ P0, RZ, R4, 1; {letter}MNMX{flush} R8, R0, R2, P0"), move |row| {
            let [a, b, _] = operands(row);
            let result = match (a.is_nan(), b.is_nan()) {
                (true, _) => b,
                (_, true) => a,
                _ if row[2] & 1 != 0 => a.minimum(b),
                _ => a.maximum(b),
            };
            Wanted::float(result).only_exactly_if(row[..2].iter().any(|&bits| {
                let given = float_of::<F>(bits);
                given.is_denormal() || (given.is_zero() && a == b)
            }))
        });
    }
    checks
}

#[test]
fn floats_round_once_in_each_direction() {
    rounded::<Single>().run(&operands::floats::<Single>(1));
}

#[test]
fn doubles_round_once_in_each_direction() {
    rounded::<Double>().run(&operands::floats::<Double>(2));
}

#[test]
fn floats_compare_and_denormals_count_unless_flushed() {
    ordered::<Single>().run(&operands::floats::<Single>(3));
}

#[test]
fn doubles_compare() {
    ordered::<Double>().run(&operands::floats::<Double>(4));
}

/// A driver's compiler sees these, and may reason that `x * 0` is 0.
#[test]
fn constant_zeros_and_infinities_keep_their_rules() {
    let mut checks = Checks::default();
    for bits in [0, 0x8000_0000, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000] {
        let (constant, load) = (float_of::<Single>(bits), format!("MOV32I R6, {bits:#x}"));
        let operands = |row: operands::Row| row.map(|bits| flushed_if(true, float_of::<Single>(bits)));
        let is_small = |row: operands::Row| row.iter().any(|&bits| !float_of::<Single>(bits).is_normal());
        let wanted =
            move |row, result: Single| Wanted::float(result).only_exactly_if(result.is_finite() && is_small(row));
        checks.add(format!("{load}; FADD.FTZ R8, R0, R6"), move |row| wanted(row, (operands(row)[0] + constant).value));
        checks.add(format!("{load}; FMUL.FTZ R8, R0, R6"), move |row| {
            Wanted::float((operands(row)[0] * constant).value).only_exactly_if(float_of::<Single>(row[0]).is_denormal())
        });
        checks.add(format!("{load}; FFMA.FTZ R8, R0, R6, R4"), move |row| {
            let [a, _, c] = operands(row);
            Wanted::float(a.mul_add(constant, c).value)
                .only_exactly_if(row.iter().any(|&it| float_of::<Single>(it).is_denormal()))
        });
        for (number, name) in (1..).zip(COMPARISONS).step_by(3) {
            checks.add(format!("{load}; FSET.{name}.FTZ.AND R8, |R0|, R6, PT"), move |row| {
                Wanted::bits(if holds(number, operands(row)[0].abs().partial_cmp(&constant)) { u32::MAX } else { 0 })
            });
        }
    }
    checks.run(&operands::floats::<Single>(5));
}
