//! Builds float operations. Only rewrites that keep every bit are made.

use super::{Builder, Compare, FloatMode, Op, Type, Value};
use crate::attribute::POSITION;

const SIGN: u32 = 1 << 31;
const ONE: u32 = 1.0f32.to_bits();

/// The float that the low half of a word is.
pub(crate) fn widen_half(half: u32) -> f32 {
    let size = match half & 0x7fff {
        denormal @ ..0x400 => (denormal as f32 / 16_777_216.0).to_bits(),
        normal @ ..0x7c00 => (normal << 13) + ((127 - 15) << 23),
        special => special << 13 | f32::INFINITY.to_bits(),
    };
    f32::from_bits(size | half << 16 & SIGN)
}

impl Builder {
    /// An operation whose result has the width that its mode gives.
    #[inline(always)]
    pub fn float_op<const N: usize>(&mut self, op: Op, mode: FloatMode, args: [Value; N]) -> Value {
        self.make_typed(op, mode.ty(), mode.bits(), args)
    }

    /// A sum, a product, a multiply-add or a negation as it stands. These are most of a program.
    #[inline(always)]
    pub fn arithmetic<const N: usize>(&mut self, op: Op, mode: FloatMode, args: [Value; N]) -> Value {
        self.make_common(op, mode.ty(), mode.bits(), args)
    }

    /// `a`, made absolute and then negated as asked.
    #[inline(always)]
    pub fn signed_float(&mut self, mode: FloatMode, a: Value, absolute: bool, negate: bool) -> Value {
        if absolute || negate { self.change_sign(mode & FloatMode::DOUBLE, a, absolute, negate) } else { a }
    }

    fn change_sign(&mut self, mode: FloatMode, mut a: Value, absolute: bool, mut negate: bool) -> Value {
        let change = move |bits: u32| (if absolute { bits & !SIGN } else { bits }) ^ if negate { SIGN } else { 0 };
        let inst = self.inst(a);
        match inst.op {
            Op::Constant => return self.constant(change(inst.args[0])),
            // A device without doubles can do this too, and the words stay apart.
            Op::Pair if let Some(high) = self.as_constant(inst.b()) => {
                let high = self.constant(change(high));
                return self.pair(inst.a(), high);
            }
            Op::FNeg => (a, negate) = (inst.a(), if absolute { negate } else { !negate }),
            _ => {}
        }
        if absolute && self.inst(a).op != Op::FAbs {
            a = self.float_op(Op::FAbs, mode, [a]);
        }
        if negate { self.arithmetic(Op::FNeg, mode, [a]) } else { a }
    }

    /// One of two floats of the width that `mode` gives.
    pub fn select_floats(&mut self, mode: FloatMode, condition: Value, yes: Value, no: Value) -> Value {
        if !mode.is_double() {
            return self.select(condition, yes, no);
        }
        let [low, high] = [0, 1].map(|index| {
            let (yes, no) = (self.extract(yes, index), self.extract(no, index));
            self.select(condition, yes, no)
        });
        self.pair(low, high)
    }

    /// The low or the high half of a word, as a float.
    pub fn half_to_float(&mut self, word: Value, lane: u16) -> Value {
        match self.as_constant(word) {
            Some(bits) => self.float(widen_half(bits >> (16 * (lane % 2)))),
            None => self.make(Op::HalfToFloat, lane, [word]),
        }
    }

    /// `a` as arithmetic in this mode would hand it on.
    #[cold]
    pub fn pass_float(&mut self, mode: FloatMode, a: Value) -> Value {
        let inst = self.inst(a);
        match inst.op {
            _ if !mode.contains(FloatMode::FLUSH) => a,
            Op::Constant if f32::from_bits(inst.args[0]).is_subnormal() => self.constant(inst.args[0] & SIGN),
            _ if self.is_flushed(a) => a,
            _ => self.make(Op::FFlush, 0, [a]),
        }
    }

    /// Whether the guest's `a` is surely no denormal.
    fn is_flushed(&self, a: Value) -> bool {
        let inst = self.inst(a);
        match inst.op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FFma => {
                FloatMode::from_bits_retain(inst.mode).contains(FloatMode::FLUSH)
            }
            Op::Constant | Op::FFlush | Op::IntToFloat | Op::FRound => true,
            _ => false,
        }
    }

    #[inline(always)]
    pub fn float_add(&mut self, mode: FloatMode, a: Value, b: Value) -> Value {
        let (first, second) = (self.inst(a), self.inst(b));
        let is_identity = |inst: super::Inst| {
            (inst.op, inst.args[0]) == (Op::Constant, SIGN) && !mode.intersects(FloatMode::ROUNDING)
        };
        let (op, args) = match (first.op, second.op) {
            _ if self.body.is_plain => (Op::FAdd, [a, b]),
            _ if is_identity(first) => return self.pass_float(mode, b),
            _ if is_identity(second) => return self.pass_float(mode, a),
            (_, Op::FNeg) => (Op::FSub, [a, second.a()]),
            (Op::FNeg, _) => (Op::FSub, [b, first.a()]),
            _ => (Op::FAdd, [a, b]),
        };
        self.arithmetic(op, mode, args)
    }

    /// `a - b`, without making the negation where nothing could come of it.
    #[inline(always)]
    pub fn float_sub(&mut self, mode: FloatMode, a: Value, b: Value) -> Value {
        if self.body.is_plain || self.inst(a).op == Op::Constant || matches!(self.inst(b).op, Op::Constant | Op::FNeg) {
            let negated = self.signed_float(mode, b, false, true);
            return self.float_add(mode, a, negated);
        }
        self.arithmetic(Op::FSub, mode, [a, b])
    }

    #[inline(always)]
    pub fn float_mul(&mut self, mode: FloatMode, a: Value, b: Value) -> Value {
        let (first, second) = (self.inst(a), self.inst(b));
        match (first.op, second.op) {
            (_, Op::Constant) if second.args[0] == ONE => self.pass_float(mode, a),
            (Op::Constant, _) if first.args[0] == ONE => self.pass_float(mode, b),
            (Op::FMul, Op::Reciprocal) if self.undoes_perspective(first.b(), b) => first.a(),
            (Op::Reciprocal, Op::FMul) if self.undoes_perspective(second.b(), a) => second.a(),
            _ => self.arithmetic(Op::FMul, mode, [a, b]),
        }
    }

    /// `a`, or something simpler that differs at most in the sign of a zero: `.FMZ` by an ordinary constant, as in a power.
    pub fn ignoring_sign_of_zero(&self, a: Value) -> Value {
        let product = self.defined_by(a, Op::Select).filter(|select| select.b() == Value::ZERO).and_then(|select| {
            let (test, product) = (self.defined_by(select.a(), Op::FCompare)?, self.defined_by(select.c(), Op::FMul)?);
            let factor = [[product.a(), product.b()], [product.b(), product.a()]]
                .into_iter()
                .find(|pair| pair[0] == test.a())?[1];
            let tests_zero = (test.b(), test.mode) == (Value::ZERO, product.mode | Compare::EQ.bits());
            (tests_zero && f32::from_bits(self.as_constant(factor)?).is_finite()).then_some(select.c())
        });
        product.filter(|_| !self.body.is_plain).unwrap_or(a)
    }

    /// Whether `factor` is 1 / `w`, and `w` the fragment's. The guest interpolates a / w and multiplies w back; the
    /// host has done both.
    pub fn undoes_perspective(&self, w: Value, factor: Value) -> bool {
        self.defined_by(factor, Op::Reciprocal).is_some_and(|reciprocal| reciprocal.a() == w)
            && self.defined_by(w, Op::Extract).is_some_and(|word| {
                let row = self.inst(word.a());
                (word.mode, row.op, u32::from(row.mode)) == (3, Op::Input, POSITION / 16) && self.in_fragment
            })
    }

    pub fn float_compare(&mut self, mode: FloatMode, compare: Compare, a: Value, b: Value) -> Value {
        let mode = mode & (FloatMode::FLUSH | FloatMode::DOUBLE);
        if compare.is_empty() || compare.is_all() {
            return Value::from_bool(compare.is_all());
        }
        let holds = |a: u32, b: u32| {
            let [a, b] = [a, b].map(f32::from_bits).map(|x| if x.is_subnormal() && !mode.is_empty() { 0.0 } else { x });
            Value::from_bool(compare.bits() >> a.partial_cmp(&b).map_or(3, |order| order as i32 + 1) & 1 != 0)
        };
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => holds(a, b),
            (Some(_), None) => self.float_compare(mode, compare.swapped(), b, a),
            (None, Some(constant)) if let Some((condition, yes, no)) = self.as_constant_choice(a) => {
                self.select(condition, holds(yes, constant), holds(no, constant))
            }
            _ => self.make_typed(Op::FCompare, Type::Bool, mode.bits() | compare.bits(), [a, b]),
        }
    }
}
