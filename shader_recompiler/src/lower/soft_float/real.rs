//! Floats taken apart: exact arithmetic on them, and the one rounding that puts them together again.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Format;
use super::wide::{Wide, either_word};
use crate::ir::Rounding;
use crate::spirv::module::{Module, Ty, Val};

/// The bits below a result's last that rounding looks at. The lower tells whether anything further down was set.
const GUARD_BITS: u32 = 2;
/// An exponent below that of any product.
const FAR_BELOW: i32 = -4096;

/// A number of any width. Its significand need not be normalised.
#[derive(Clone)]
pub(super) struct Real {
    negative: Val,
    /// The power of two that the significand's highest bit stands for, with sign.
    exponent: Val,
    significand: Wide,
    /// It means nothing for a NaN.
    infinite: Val,
    pub nan: Val,
}

impl Real {
    /// Takes apart a float or a double. The significand's highest bit is left clear, for a carry.
    pub fn unpack(m: &mut Module, format: Format, bits: &Wide) -> Self {
        let size = format.magnitude(m, bits);
        let field = m.shr(size.top(), format.exponent_shift());
        let biased = m.glsl2(Glsl::UMax, field, 1);
        // Taking off all of the exponent but 1 leaves the hidden bit, which a denormal lacks.
        let excess = m.sub(biased, 1);
        let excess = m.shl(excess, format.exponent_shift());
        let significand = size.with_top(m.sub(size.top(), excess));
        Self {
            negative: bits.top_bit_is_set(m),
            exponent: m.sub(biased, format.bias() - 1),
            significand: significand.raised(m, 30 - format.exponent_shift()),
            infinite: m.ge(size.top(), format.infinity()),
            nan: format.is_nan(m, &size),
        }
    }

    pub fn from_integer(m: &mut Module, signed: bool, integer: &Wide) -> Self {
        let no = m.constant(Ty::BOOL, 0);
        let negative = if signed { integer.top_bit_is_set(m) } else { no };
        let significand = if signed { integer.negated_if(m, negative) } else { integer.clone() };
        Self { negative, exponent: m.uint(integer.bits() - 1), significand, infinite: no, nan: no }
    }

    pub fn negated(self, m: &mut Module) -> Self {
        Self { negative: m.not(self.negative), ..self }
    }

    /// The exact product, in twice the words.
    pub fn times(&self, m: &mut Module, other: &Self) -> Self {
        let significand = self.significand.times(m, &other.significand);
        let (is_zero, infinite) = (significand.is_zero(m), m.either(self.infinite, other.infinite));
        let exponent = m.add(self.exponent, other.exponent);
        // A zero must not push an addend's bits out.
        let (exponent, far_below) = (m.add(exponent, 1), m.uint(FAR_BELOW as u32));
        let (given_nan, invalid) = (m.either(self.nan, other.nan), m.both(is_zero, infinite));
        Self {
            negative: m.binary(Spv::LogicalNotEqual, self.negative, other.negative),
            exponent: m.select(is_zero, far_below, exponent),
            significand,
            infinite,
            nan: m.either(given_nan, invalid),
        }
    }

    /// The sum, in the words of `self`: near enough to round as the exact one would. `rounding` gives a zero its sign.
    pub fn plus(&self, m: &mut Module, other: &Self, rounding: Rounding) -> Self {
        let (first, second) = (&self.significand, &other.significand.resized(m, self.significand.words()));
        let gap = m.sub(self.exponent, other.exponent);
        let (second_leads, distance) = (m.compare(Spv::SLessThan, gap, 0), m.glsl(Glsl::SAbs, [gap]));
        let leading = Wide::select(m, second_leads, second, first);
        let trailing = Wide::select(m, second_leads, first, second).shifted_right(m, distance);

        let subtracts = m.binary(Spv::LogicalNotEqual, self.negative, other.negative);
        let trailing = trailing.negated_if(m, subtracts);
        let total = leading.plus(m, 0, &trailing.0);
        let (top_bit, is_zero) = (total.top_bit_is_set(m), total.is_zero(m));
        let (overshot, cancelled) = (m.both(subtracts, top_bit), m.both(subtracts, is_zero));

        let second_wins = m.binary(Spv::LogicalNotEqual, second_leads, overshot);
        let infinite = m.either(self.infinite, other.infinite);
        let second_wins = m.select(infinite, other.infinite, second_wins);
        let negative = m.select(second_wins, other.negative, self.negative);
        let (finite, zero_sign) = (m.not(infinite), m.constant(Ty::BOOL, (rounding == Rounding::Down).into()));
        let cancelled = m.both(cancelled, finite);

        let both_infinite = m.both(self.infinite, other.infinite);
        let (given_nan, invalid) = (m.either(self.nan, other.nan), m.both(both_infinite, subtracts));
        Self {
            negative: m.select(cancelled, zero_sign, negative),
            exponent: m.select(second_leads, other.exponent, self.exponent),
            significand: total.negated_if(m, overshot),
            infinite,
            nan: m.either(given_nan, invalid),
        }
    }

    /// Whether a directed rounding takes it away from zero.
    fn rounds_outward(&self, m: &mut Module, rounding: Rounding) -> Val {
        match rounding {
            Rounding::Down => self.negative,
            Rounding::Up => m.not(self.negative),
            _ => m.constant(Ty::BOOL, 0),
        }
    }

    /// Shifts `bits` right by `count`, and rounds off the guard bits that are then lowest.
    fn round(&self, m: &mut Module, rounding: Rounding, bits: &Wide, count: Val) -> Wide {
        let guarded = bits.shifted_right(m, count);
        let increment = if rounding == Rounding::NearestEven {
            let last = m.shr(guarded.0[0], GUARD_BITS);
            let odd = m.and(last, 1);
            m.add(odd, 1)
        } else {
            let outward = self.rounds_outward(m, rounding);
            either_word(m, outward, 3, 0)
        };
        guarded.plus(m, 0, &[increment]).lowered(m, GUARD_BITS)
    }

    /// The bits of the float that it rounds to.
    ///
    /// A select would do for NaN, but the branch ends the expression. LLVM otherwise takes a chain of operations for one
    /// expression, and copies all of it for each use after a barrier.
    pub fn pack(&self, m: &mut Module, format: Format, rounding: Rounding) -> Wide {
        let (is_number, nan) = (m.not(self.nan), m.constant(format.bits_type(), format.nan().into()));
        let selection = m.begin_if(is_number);
        let number = self.pack_number(m, format, rounding).join(m);
        let [bits] = m.end_if_with(selection, [number], [nan]);
        Wide::split(m, bits)
    }

    fn pack_number(&self, m: &mut Module, format: Format, rounding: Rounding) -> Wide {
        let (highest, top) = (self.significand.highest_bit(m), m.uint(self.significand.bits() - 1));
        let zeros = m.sub(top, highest);
        let normalised = self.significand.shifted_left(m, zeros).resized(m, format.words());

        // The exponent's field, less the 1 that the hidden bit will add. It is negative for a denormal.
        let exponent = m.sub(self.exponent, zeros);
        let (field, is_normalised) = (m.add(exponent, format.bias() - 1), normalised.top_bit_is_set(m));
        let field = m.select(is_normalised, field, 0);
        let (deficit, spare) =
            (m.glsl2(Glsl::SMin, field, 0), m.uint(normalised.bits() - 1 - format.fraction_bits() - GUARD_BITS));
        let count = m.sub(spare, deficit);
        let rounded = self.round(m, rounding, &normalised, count);
        let field = m.sub(field, deficit);
        let field = m.glsl2(Glsl::UMin, field, 2 * format.bias());
        let field = m.shl(field, format.exponent_shift());
        let mut size = rounded.with_top(m.add(rounded.top(), field));

        let infinity = format.constant(m, format.infinity());
        let overflowed = m.ge(size.top(), format.infinity());
        let mut infinite = overflowed;
        if rounding != Rounding::NearestEven {
            let greatest = Wide::constant(m, format.words(), format.whole(format.infinity()) - 1);
            let outward = self.rounds_outward(m, rounding);
            (size, infinite) = (Wide::select(m, overflowed, &greatest, &size), m.both(overflowed, outward));
        }
        let infinite = m.either(infinite, self.infinite);
        let size = Wide::select(m, infinite, &infinity, &size);
        let sign = either_word(m, self.negative, format.sign(), 0);
        size.with_top(m.or(size.top(), sign))
    }

    /// Its size as a whole number of this many words. One that takes more than all but four of their bits is not
    /// exact, but stays that large.
    fn whole_part(&self, m: &mut Module, rounding: Rounding, words: usize) -> Wide {
        let bits = self.significand.resized(m, words);
        let units = m.uint(bits.bits() - 1 - GUARD_BITS);
        let count = m.sub(units, self.exponent);
        let count = m.glsl2(Glsl::SMax, count, 0);
        self.round(m, rounding, &bits, count)
    }

    /// The whole number that it rounds to, still with its sign if that is zero.
    pub fn to_whole(&self, m: &mut Module, format: Format, rounding: Rounding) -> Self {
        let (whole, exponent) = (self.whole_part(m, rounding, format.words()), m.uint(self.significand.bits() - 1));
        let has_fraction = m.compare(Spv::SLessThanEqual, self.exponent, format.fraction_bits());
        Self {
            significand: Wide::select(m, has_fraction, &whole, &self.significand),
            exponent: m.select(has_fraction, exponent, self.exponent),
            ..self.clone()
        }
    }

    /// Rounds, and clamps to the range of an integer of this many words. What NaN gives means nothing.
    pub fn to_integer(&self, m: &mut Module, rounding: Rounding, signed: bool, words: usize) -> Wide {
        let span = 1 << (32 * words - usize::from(signed));
        let [below, above] = [if signed { span } else { 0 }, span - 1].map(|size| Wide::constant(m, words + 1, size));
        let limit = Wide::select(m, self.negative, &below, &above);
        let mut size = self.whole_part(m, rounding, words + 1).at_most(m, &limit);
        size.0.pop();
        if signed { size.negated_if(m, self.negative) } else { size }
    }
}
