//! The layouts of floats, and what can be told from their bits alone.

use rspirv::spirv::Op as Spv;

use super::wide::Wide;
use crate::ir::{Compare, FloatMode};
use crate::spirv::module::{Module, Ty, Val};

/// A width of float. Its masks are those of its highest word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half = 16,
    Single = 32,
    Double = 64,
}

impl Format {
    #[inline]
    pub fn of(mode: FloatMode) -> Self {
        if mode.is_double() { Self::Double } else { Self::Single }
    }

    /// The integers that hold its bits.
    pub const fn bits_type(self) -> Ty {
        Ty::U32.times(self.words() as u8)
    }

    pub const fn words(self) -> usize {
        (self as usize).div_ceil(32)
    }

    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    pub const fn bias(self) -> u32 {
        (1 << (self as u32 - self.fraction_bits() - 2)) - 1
    }

    pub const fn sign(self) -> u32 {
        1 << ((self as u32 - 1) % 32)
    }

    /// The position of the exponent.
    pub const fn exponent_shift(self) -> u32 {
        self.fraction_bits() % 32
    }

    pub const fn least_normal(self) -> u32 {
        1 << self.exponent_shift()
    }

    /// Also the mask of the exponent.
    pub const fn infinity(self) -> u32 {
        self.sign() - self.least_normal()
    }

    /// The NaN that the console makes.
    pub const fn nan(self) -> u32 {
        self.sign() - 1
    }

    /// The number that has `top` as its highest word, and no other bit.
    pub(super) const fn whole(self, top: u32) -> u128 {
        (top as u128) << (32 * (self.words() - 1))
    }

    pub(super) fn constant(self, m: &mut Module, top: u32) -> Wide {
        Wide::constant(m, self.words(), self.whole(top))
    }

    pub(super) fn magnitude(self, m: &mut Module, bits: &Wide) -> Wide {
        bits.with_top(m.and(bits.top(), self.sign() - 1))
    }

    pub(super) fn is_nan(self, m: &mut Module, magnitude: &Wide) -> Val {
        self.constant(m, self.infinity()).is_below(m, magnitude)
    }

    /// The bits of any float but NaN as a number that is ordered like it, with -0 below +0.
    fn rank(self, m: &mut Module, bits: &Wide) -> Wide {
        let negative = bits.top_bit_is_set(m);
        bits.with_top(m.or(bits.top(), self.sign())).inverted_if(m, negative)
    }

    /// Any comparison but "never" and "always".
    pub(super) fn compare(self, m: &mut Module, compare: Compare, operands: &[Wide; 2]) -> Val {
        let sizes = operands.each_ref().map(|bits| self.magnitude(m, bits));
        let [a_is_nan, b_is_nan] = sizes.each_ref().map(|size| self.is_nan(m, size));
        let unordered = m.either(a_is_nan, b_is_nan);

        // Of a test and its opposite, one accepts at most one order.
        let opposite = (compare & Compare::ORDERED).bits().count_ones() > 1;
        let compare = if opposite { !compare } else { compare };
        let both_zero = Wide(sizes.map(|size| size.0).concat()).is_zero(m);
        let in_order = match compare & Compare::ORDERED {
            Compare::EQ => {
                let same = operands[0].equals(m, &operands[1]);
                m.either(same, both_zero)
            }
            order if order.is_empty() => m.constant(Ty::BOOL, 0),
            order => {
                let [a, b] = operands.each_ref().map(|bits| self.rank(m, bits));
                let below = if order == Compare::LT { a.is_below(m, &b) } else { b.is_below(m, &a) };
                let differ = m.not(both_zero);
                m.both(below, differ)
            }
        };
        let for_nan = m.constant(Ty::BOOL, compare.contains(Compare::UNORDERED).into());
        let truth = m.select(unordered, for_nan, in_order);
        if opposite { m.not(truth) } else { truth }
    }

    /// The lesser or the greater. A NaN gives way to the other operand.
    pub(super) fn extreme(self, m: &mut Module, least: bool, operands: &[Wide; 2]) -> Wide {
        let [a_is_nan, b_is_nan] = operands.each_ref().map(|bits| {
            let size = self.magnitude(m, bits);
            self.is_nan(m, &size)
        });
        let [a, b] = operands.each_ref().map(|bits| self.rank(m, bits));
        let b_wins = if least { b.is_below(m, &a) } else { a.is_below(m, &b) };
        let either_is_nan = m.either(a_is_nan, b_is_nan);
        let takes_b = m.select(either_is_nan, a_is_nan, b_wins);
        Wide::select(m, takes_b, &operands[1], &operands[0])
    }

    /// Makes a denormal a small normal number of its sign, which rounds to the same whole number.
    pub(super) fn raise_denormal(self, m: &mut Module, bits: &Wide) -> Wide {
        let (is_zero, exponent) = (self.magnitude(m, bits).is_zero(m), m.and(bits.top(), self.infinity()));
        let (is_tiny, raised) = (m.eq(exponent, 0), m.or(bits.top(), self.least_normal()));
        let is_denormal = m.binary(Spv::LogicalNotEqual, is_tiny, is_zero);
        bits.with_top(m.select(is_denormal, raised, bits.top()))
    }
}
