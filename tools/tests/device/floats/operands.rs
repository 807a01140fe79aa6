//! Seeded operands that crowd where rounding, cancellation and the ends of the range are.

use heaviside_testkit::Random;
use rustc_apfloat::{Float, Round};

use super::float_of;

/// The bits of three operands.
pub type Row = [u64; 3];

const RANDOM_ROWS: usize = 4096;

fn edges<F: Float>() -> Vec<F> {
    let number = |text| F::from_str_r(text, Round::NearestTiesToEven).unwrap().value;
    let (one, normal) = (number("1"), F::smallest_normalized());
    let sizes = [F::ZERO, F::SMALLEST, normal.next_down().value, normal, one.next_down().value, one, F::largest()];
    let sizes = sizes.into_iter().chain([F::INFINITY, F::NAN]).chain(["0.5", "1.5", "2.5", "65520"].map(number));
    sizes.flat_map(|size| [size, -size]).collect()
}

/// Bits that are often a few ones among zeros, or the reverse, which makes ties and long carries.
pub fn pattern(random: &mut Random) -> u64 {
    let run = |random: &mut Random| u64::MAX << random.below(64);
    match random.below(4) {
        0 => random.bits(),
        1 => random.bits() & run(random),
        2 => run(random) ^ run(random),
        _ => run(random) ^ run(random) ^ 1 << random.below(64),
    }
}

/// A finite float of either sign, with about this power of two.
fn near<F: Float>(random: &mut Random, power: i32) -> F {
    let fraction_bits = F::PRECISION - 1;
    let fraction = pattern(random) >> (64 - fraction_bits);
    let field = (power + F::MAX_EXP).clamp(0, 2 * F::MAX_EXP) as u64;
    let size: F =
        float_of(field << fraction_bits | fraction >> if field == 0 { random.below(F::PRECISION as u32) } else { 0 });
    if random.one_in(2) { -size } else { size }
}

fn row<F: Float>(random: &mut Random, edges: &[F]) -> [F; 3] {
    let around =
        |random: &mut Random, power: i32, reach: i32| power - reach + random.below(2 * reach as u32 + 1) as i32;
    let power = |random: &mut Random| match random.below(4) {
        0 => around(random, 0, F::MAX_EXP + 1),
        1 => around(random, 24, 42),
        _ => {
            let landmark = random.pick(&[0, F::MIN_EXP, F::MIN_EXP / 2, F::MAX_EXP, F::MAX_EXP / 2, -20, -136, 127]);
            around(random, landmark.clamp(F::MIN_EXP, F::MAX_EXP), 12)
        }
    };
    let (first, digits) = (power(random), F::PRECISION as i32);
    let second = if random.one_in(2) { around(random, first, digits + 2) } else { power(random) };
    let third = around(random, first + second, 2 * digits + 4);
    let mut row = [first, second, third].map(|power| near::<F>(random, power));
    match random.below(8) {
        0 => row[1] = -row[0].next_up().value,
        1 => row[2] = -(row[0] * row[1]).value,
        2 => row[random.below(3) as usize] = random.pick(edges),
        _ => {}
    }
    row
}

/// Every pair of edges, and then random rows.
pub fn floats<F: Float>(seed: u64) -> Vec<Row> {
    let (mut random, edges, mut rows) = (Random::new(seed), edges::<F>(), Vec::new());
    for &a in &edges {
        rows.extend(edges.iter().flat_map(|&b| [[a, b, random.pick(&edges)], [a, b, -(a * b).value]]));
    }
    rows.extend((0..RANDOM_ROWS).map(|_| row(&mut random, &edges)));
    rows.into_iter().map(|row| row.map(|float| float.to_bits() as u64)).collect()
}

pub fn integers(seed: u64) -> Vec<Row> {
    let mut random = Random::new(seed);
    let edges = [0, 1, 0x80, 0x8000, 1 << 31, 1 << 63, u64::MAX, 65519, 65520];
    let others = (0..RANDOM_ROWS).map(|_| (pattern(&mut random) as i64 >> random.below(64)) as u64);
    edges.into_iter().chain(others).map(|integer| [integer, 0, 0]).collect()
}
