//! Arithmetic on 64-bit numbers as pairs of words, which needs no capability.

use rspirv::spirv::Op as Spv;

use super::{Module, Val};

/// Adds two 64-bit numbers, each a low and a high word.
pub(crate) fn add_wide(m: &mut Module, a: [Val; 2], b: [Val; 2]) -> [Val; 2] {
    let ([low, carry], high) = (m.two_results(Spv::IAddCarry, a[0], b[0]), m.add(a[1], b[1]));
    [low, m.add(high, carry)]
}

pub(crate) fn subtract_wide(m: &mut Module, a: [Val; 2], b: [Val; 2]) -> [Val; 2] {
    let ([low, borrow], high) = (m.two_results(Spv::ISubBorrow, a[0], b[0]), m.sub(a[1], b[1]));
    [low, m.sub(high, borrow)]
}

/// Whether `a` is less than `b`, without sign.
pub(crate) fn less_wide(m: &mut Module, a: [Val; 2], b: [Val; 2]) -> Val {
    let (same_high, by_low, by_high) = (m.eq(a[1], b[1]), m.lt(a[0], b[0]), m.lt(a[1], b[1]));
    m.select(same_high, by_low, by_high)
}
