//! Unsigned integers of several words, without a branch or a 64-bit type.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use crate::spirv::module::{Module, Ty, Val};

/// The words of a number, lowest first.
#[derive(Clone)]
pub(super) struct Wide(pub Vec<Val>);

impl Wide {
    /// The lanes of a word or a pair.
    pub fn split(m: &mut Module, words: Val) -> Self {
        Self((0..words.ty.lanes().into()).map(|index| m.lane(words, index)).collect())
    }

    pub fn join(&self, m: &mut Module) -> Val {
        m.vector(&self.0)
    }

    pub fn constant(m: &mut Module, words: usize, value: u128) -> Self {
        Self((0..words).map(|index| m.uint((value >> (32 * index)) as u32)).collect())
    }

    pub fn words(&self) -> usize {
        self.0.len()
    }

    pub fn bits(&self) -> u32 {
        32 * self.words() as u32
    }

    pub fn top(&self) -> Val {
        self.0[self.words() - 1]
    }

    pub fn with_top(&self, top: Val) -> Self {
        Self([&self.0[..self.words() - 1], &[top]].concat())
    }

    pub fn top_bit_is_set(&self, m: &mut Module) -> Val {
        m.compare(Spv::SLessThan, self.top(), 0)
    }

    /// Adds or drops words at the low end. If a bit that was set is dropped, the lowest bit is set in its place.
    pub fn resized(&self, m: &mut Module, words: usize) -> Self {
        match self.words().checked_sub(words) {
            None | Some(0) => Self([vec![m.uint(0); words - self.words()], self.0.clone()].concat()),
            Some(dropped) => Self(self.0[dropped..].to_vec()).sticky(m, &self.0[..dropped]),
        }
    }

    /// Sets the lowest bit unless all that was `lost` is zero.
    fn sticky(mut self, m: &mut Module, lost: &[Val]) -> Self {
        let lost = any_bits(m, lost);
        let bit = m.glsl2(Glsl::UMin, lost, 1);
        self.0[0] = m.or(self.0[0], bit);
        self
    }

    pub fn select(m: &mut Module, condition: Val, yes: &Self, no: &Self) -> Self {
        let pick = |(&yes, &no)| if yes == no { yes } else { m.select(condition, yes, no) };
        Self(yes.0.iter().zip(&no.0).map(pick).collect())
    }

    pub fn is_zero(&self, m: &mut Module) -> Val {
        let any = any_bits(m, &self.0);
        m.eq(any, 0)
    }

    pub fn equals(&self, m: &mut Module, other: &Self) -> Val {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| m.xor(a, b)).collect()).is_zero(m)
    }

    pub fn is_below(&self, m: &mut Module, other: &Self) -> Val {
        let lowest = m.lt(self.0[0], other.0[0]);
        self.0.iter().zip(&other.0).skip(1).fold(lowest, |lower, (&a, &b)| {
            let (same, below) = (m.eq(a, b), m.lt(a, b));
            m.select(same, lower, below)
        })
    }

    pub fn at_most(&self, m: &mut Module, limit: &Self) -> Self {
        let below = self.is_below(m, limit);
        Self::select(m, below, self, limit)
    }

    /// Adds the words of `other` from word `start` on, and wraps.
    pub fn plus(mut self, m: &mut Module, start: usize, other: &[Val]) -> Self {
        let (last, mut carry) = (self.words() - 1, None);
        for (index, word) in self.0.iter_mut().enumerate().skip(start) {
            for term in [carry.take(), other.get(index - start).copied()].into_iter().flatten() {
                if index == last {
                    *word = m.add(*word, term);
                    continue;
                }
                let [sum, out] = m.two_results(Spv::IAddCarry, *word, term);
                (*word, carry) = (sum, Some(carry.map_or(out, |earlier| m.or(earlier, out))));
            }
        }
        self
    }

    pub fn inverted_if(&self, m: &mut Module, condition: Val) -> Self {
        let mask = either_word(m, condition, u32::MAX, 0);
        Self(self.0.iter().map(|&word| m.xor(word, mask)).collect())
    }

    pub fn negated_if(&self, m: &mut Module, condition: Val) -> Self {
        let one = either_word(m, condition, 1, 0);
        self.inverted_if(m, condition).plus(m, 0, &[one])
    }

    /// The whole product with a number of the same length.
    pub fn times(&self, m: &mut Module, other: &Self) -> Self {
        let partial = |m: &mut Module, i: usize, j: usize| m.two_results(Spv::UMulExtended, self.0[i], other.0[j]);
        let words = self.words();
        let diagonal = Self((0..words).flat_map(|i| partial(m, i, i)).collect());
        let others = (0..words).flat_map(|i| (0..words).map(move |j| (i, j))).filter(|(i, j)| i != j);
        others.fold(diagonal, |sum, (i, j)| {
            let term = partial(m, i, j);
            sum.plus(m, i + j, &term)
        })
    }

    /// The index of the highest bit that is set. That of zero means nothing.
    pub fn highest_bit(&self, m: &mut Module) -> Val {
        let (mut word, mut base) = (self.0[0], None);
        for (index, &higher) in (0..).zip(&self.0).skip(1) {
            let (is_set, own, lower) = (m.ne(higher, 0), m.uint(32 * index), base.unwrap_or(m.uint(0)));
            (word, base) = (m.select(is_set, higher, word), Some(m.select(is_set, own, lower)));
        }
        let bit = m.glsl(Glsl::FindUMsb, [word]);
        base.map_or(bit, |base| m.add(bit, base))
    }

    /// Shifts left by 1 to 31 bits.
    pub fn raised(&self, m: &mut Module, count: u32) -> Self {
        self.funnel(m, Left, |m, word| m.shl(word, count), |m, word| m.shr(word, 32 - count))
    }

    /// Shifts right by 1 to 31 bits.
    pub fn lowered(&self, m: &mut Module, count: u32) -> Self {
        self.funnel(m, Right, |m, word| m.shr(word, count), |m, word| m.shl(word, 32 - count))
    }

    /// Shifts left. A count of the length or more gives bits that mean nothing, unless the number is zero.
    pub fn shifted_left(&self, m: &mut Module, count: Val) -> Self {
        self.shifted(m, Left, count).0
    }

    /// Shifts right by any count, and sets the lowest bit if one that was set is lost.
    pub fn shifted_right(&self, m: &mut Module, count: Val) -> Self {
        let count = m.glsl2(Glsl::UMin, count, self.bits() - 1);
        let (result, lost) = self.shifted(m, Right, count);
        result.sticky(m, &lost)
    }

    /// The shifted number, and for a shift to the right, words with the bits that it lost.
    fn shifted(&self, m: &mut Module, direction: Direction, count: Val) -> (Self, Vec<Val>) {
        let (zero, mut moved, mut lost) = (m.uint(0), self.clone(), Vec::new());
        for step in [1, 2].into_iter().filter(|&step| step < self.words()) {
            let (bit, zeros) = (m.and(count, 32 * step as u32), &[zero; 2][..step]);
            let moves = m.ne(bit, 0);
            let further = match direction {
                Left => [zeros, &moved.0[..self.words() - step]].concat(),
                Right => {
                    let dropped = any_bits(m, &moved.0[..step]);
                    lost.push(m.select(moves, dropped, zero));
                    [&moved.0[step..], zeros].concat()
                }
            };
            moved = Self::select(m, moves, &Self(further), &moved);
        }
        let (along, against) = match direction {
            Left => (Spv::ShiftLeftLogical, Spv::ShiftRightLogical),
            Right => (Spv::ShiftRightLogical, Spv::ShiftLeftLogical),
        };
        let bits = m.and(count, 31);
        let rest = m.xor(bits, 31);
        // In two steps, as a shift by 32 is undefined.
        let spill = |m: &mut Module, word| {
            let once = m.binary(against, word, 1);
            m.binary(against, once, rest)
        };
        lost.extend((direction == Right).then(|| spill(m, moved.0[0])));
        (moved.funnel(m, direction, |m, word| m.binary(along, word, bits), spill), lost)
    }

    /// Joins what `stays` of each word with what `spills` from its neighbour.
    fn funnel(
        &self,
        m: &mut Module,
        direction: Direction,
        stays: impl Fn(&mut Module, Val) -> Val,
        spills: impl Fn(&mut Module, Val) -> Val,
    ) -> Self {
        let word = |index: usize| {
            let own = stays(m, self.0[index]);
            let neighbour = if direction == Left { index.wrapping_sub(1) } else { index + 1 };
            self.0.get(neighbour).map_or(own, |&neighbour| {
                let spilt = spills(m, neighbour);
                m.or(own, spilt)
            })
        };
        Self((0..self.words()).map(word).collect())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Left,
    Right,
}
use Direction::{Left, Right};

fn any_bits(m: &mut Module, words: &[Val]) -> Val {
    words[1..].iter().fold(words[0], |any, &word| m.or(any, word))
}

/// One of two constants.
pub(super) fn either_word(m: &mut Module, condition: Val, yes: u32, no: u32) -> Val {
    let yes = m.constant(Ty::U32, yes.into());
    m.select(condition, yes, no)
}
