//! Arithmetic and comparisons on packed halves.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Half;

use super::arithmetic::{COMPARISONS, holds};
use super::operands::{self, Row};
use super::{Checks, Wanted, bits_of, float_of, flushed_if};

type Operation = fn([Half; 3]) -> Half;

/// Two rows of halves in each.
fn rows(seed: u64) -> Vec<Row> {
    let (low, high) = (operands::floats::<Half>(seed), operands::floats::<Half>(!seed));
    low.iter().zip(high.iter().rev()).map(|(low, high)| [0, 1, 2].map(|index| high[index] << 16 | low[index])).collect()
}

fn lanes(row: Row) -> [[Half; 3]; 2] {
    [0, 16].map(|position| row.map(|bits| float_of(bits >> position)))
}

fn saturate(half: Half) -> Half {
    if half > Half::ZERO { half.min(Half::from_u128(1).value) } else { Half::ZERO }
}

pub fn checks() -> Checks {
    let operations: [(&str, &str, Operation); 8] = [
        ("HADD2", "R0, R2", |[a, b, _]| (a + b).value),
        ("HADD2", "-R0, |R2|", |[a, b, _]| (b.abs() - a).value),
        ("HMUL2", "R0, R2", |[a, b, _]| (a * b).value),
        ("HMUL2", "R0, RZ", |[a, ..]| (a * Half::ZERO).value),
        ("HFMA2", "R0, R2, R4", |[a, b, c]| a.mul_add(b, c).value),
        ("HFMA2", "R0, RZ, R4", |[a, _, c]| a.mul_add(Half::ZERO, c).value),
        ("HADD2.SAT", "R0, R2", |[a, b, _]| saturate((a + b).value)),
        ("HMUL2.SAT", "R0, R2", |[a, b, _]| saturate((a * b).value)),
    ];
    let mut checks = Checks::default();
    for (flush, flushes) in [("", false), (".FTZ", true)] {
        let flushed = move |half| flushed_if(flushes, half);
        for (name, sources, operation) in operations {
            let (name, saturation) = name.split_at(5);
            checks.add(format!("{name}{flush}{saturation} R8, {sources}"), move |row| {
                let results = lanes(row).map(|operands| operation(operands.map(flushed)));
                let meets_denormal = lanes(row).iter().flatten().chain(&results).any(|half| half.is_denormal());
                // A driver's clamp may keep the sign of a zero.
                let may_be_signed = !saturation.is_empty() && results.iter().any(|half| half.is_zero());
                let [low, high] = results.map(flushed).map(bits_of);
                Wanted::bits(high << 16 | low)
                    .only_exactly_if(name == "HFMA2" || (flushes && meets_denormal) || may_be_signed)
            });
        }
        for (number, name) in (1..).zip(COMPARISONS) {
            checks.add(format!("HSET2.{name}{flush}.AND R8, R0, R2, PT"), move |row| {
                let [low, high] = lanes(row).map(|[a, b, _]| holds(number, flushed(a).partial_cmp(&flushed(b))));
                Wanted::bits(u32::from(high) * 0xffff_0000 + u32::from(low) * 0xffff)
            });
        }
    }
    checks
}

#[test]
fn halves_round_to_even_and_compare() {
    checks().run(&rows(21));
}
