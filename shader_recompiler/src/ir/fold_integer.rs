//! Builds integer operations.

use super::{Builder, Compare, Op, Type, Value};

/// A word to build with: a value, or a number that becomes a constant.
pub(crate) trait Word: Copy {
    fn value(self, builder: &mut Builder) -> Value;
}

impl Word for Value {
    #[inline(always)]
    fn value(self, _: &mut Builder) -> Value {
        self
    }
}

impl Word for u32 {
    #[inline(always)]
    fn value(self, builder: &mut Builder) -> Value {
        builder.constant(self)
    }
}

/// What an operation on two words gives.
fn evaluate(op: Op, mode: u16, a: u32, b: u32) -> u32 {
    let signed = mode != 0;
    match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::MulHigh if signed => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
        Op::MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Op::IMin if signed => (a as i32).min(b as i32) as u32,
        Op::IMax if signed => (a as i32).max(b as i32) as u32,
        Op::IMin => a.min(b),
        Op::IMax => a.max(b),
        Op::BitAnd => a & b,
        Op::BitOr => a | b,
        Op::BitXor => a ^ b,
        Op::ShiftLeft => a.wrapping_shl(b),
        Op::ShiftRight if signed => (a as i32).wrapping_shr(b) as u32,
        Op::ShiftRight => a.wrapping_shr(b),
        _ => unreachable!("{op:?} is not built from two words"),
    }
}

fn holds(compare: Compare, a: u32, b: u32) -> bool {
    let order = if compare.contains(Compare::SIGNED) { (a as i32).cmp(&(b as i32)) } else { a.cmp(&b) };
    compare.bits() >> (order as i32 + 1) & 1 != 0
}

impl Builder {
    #[inline]
    pub fn add(&mut self, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::IAdd, false, a, b)
    }

    pub fn sub(&mut self, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::ISub, false, a, b)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        self.sub(0, a)
    }

    pub fn mul(&mut self, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::IMul, false, a, b)
    }

    pub fn min(&mut self, signed: bool, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::IMin, signed, a, b)
    }

    pub fn max(&mut self, signed: bool, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::IMax, signed, a, b)
    }

    pub fn bit_and(&mut self, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::BitAnd, false, a, b)
    }

    pub fn bit_or(&mut self, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::BitOr, false, a, b)
    }

    pub fn bit_xor(&mut self, a: impl Word, b: impl Word) -> Value {
        self.binary(Op::BitXor, false, a, b)
    }

    pub fn shift_left(&mut self, a: impl Word, count: impl Word) -> Value {
        self.binary(Op::ShiftLeft, false, a, count)
    }

    pub fn shift_right(&mut self, signed: bool, a: impl Word, count: impl Word) -> Value {
        self.binary(Op::ShiftRight, signed, a, count)
    }

    /// All ones for a negative word, else 0.
    pub fn sign_of(&mut self, a: Value) -> Value {
        self.shift_right(true, a, 31)
    }

    #[inline(always)]
    pub fn binary(&mut self, op: Op, signed: bool, a: impl Word, b: impl Word) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        if op == Op::IAdd && a.min(b) == Value::ZERO {
            return a.max(b);
        }
        self.fold_binary(op, signed.into(), a, b)
    }

    fn fold_binary(&mut self, op: Op, mode: u16, mut a: Value, mut b: Value) -> Value {
        let commutes = !matches!(op, Op::ISub | Op::ShiftLeft | Op::ShiftRight);
        let folded = match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => return self.constant(evaluate(op, mode, a, b)),
            (None, Some(constant)) => self.fold_with_constant(op, mode, a, constant),
            (Some(constant), None) if commutes => {
                (a, b) = (b, a);
                self.fold_with_constant(op, mode, a, constant)
            }
            (Some(0), None) if op != Op::ISub => Some(Value::ZERO),
            (Some(_), None) => None,
            (None, None) => {
                if commutes && a > b {
                    (a, b) = (b, a);
                }
                self.fold_variables(op, a, b)
            }
        };
        folded.unwrap_or_else(|| self.make_common(op, Type::Int, mode, [a, b]))
    }

    fn fold_with_constant(&mut self, op: Op, mode: u16, a: Value, constant: u32) -> Option<Value> {
        match (op, constant) {
            (Op::IAdd | Op::ISub | Op::BitOr | Op::BitXor | Op::ShiftLeft | Op::ShiftRight, 0)
            | (Op::IMul, 1)
            | (Op::BitAnd, u32::MAX) => return Some(a),
            (Op::IMul | Op::MulHigh | Op::BitAnd, 0) => return Some(Value::ZERO),
            (Op::BitOr, u32::MAX) => return Some(self.constant(constant)),
            (Op::ISub, _) => return Some(self.add(a, constant.wrapping_neg())),
            _ => {}
        }
        if let Some((condition, yes, no)) = self.as_constant_choice(a) {
            return Some(self.select_constants(
                condition,
                evaluate(op, mode, yes, constant),
                evaluate(op, mode, no, constant),
            ));
        }
        let inner = self.inst(a);
        match op {
            Op::IAdd if inner.op == Op::IAdd && !self.body.is_plain => {
                let first = self.as_constant(inner.b())?;
                Some(self.add(inner.a(), first.wrapping_add(constant)))
            }
            Op::BitAnd if constant.ilog2() < self.trailing_zeros(a) => Some(Value::ZERO),
            Op::BitAnd if constant & constant.wrapping_add(1) == 0 => (self.upper_bound(a) <= constant).then_some(a),
            Op::IMin if mode == 0 => (self.upper_bound(a) <= constant).then_some(a),
            _ => None,
        }
    }

    fn fold_variables(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        match op {
            Op::ISub | Op::BitXor if a == b => Some(Value::ZERO),
            Op::BitAnd | Op::BitOr | Op::IMin | Op::IMax if a == b => Some(a),
            // Compilers keep truths as masks, and combine those.
            Op::BitAnd | Op::BitOr | Op::BitXor => {
                let (first, second) = (self.as_mask(a)?, self.as_mask(b)?);
                let truth = match op {
                    Op::BitAnd => self.and(first, second),
                    Op::BitOr => self.or(first, second),
                    _ => self.xor(first, second),
                };
                Some(self.select_constants(truth, u32::MAX, 0))
            }
            _ => None,
        }
    }

    /// The truth that makes `value` all ones rather than 0, if it is always one of the two.
    fn as_mask(&mut self, value: Value) -> Option<Value> {
        match self.as_constant_choice(value)? {
            (condition, u32::MAX, 0) => Some(condition),
            (condition, 0, u32::MAX) => Some(self.not(condition)),
            _ => None,
        }
    }

    /// An operation on one word.
    pub fn unary(&mut self, op: Op, signed: bool, a: Value) -> Value {
        let evaluate = |a: u32| match op {
            Op::BitNot => !a,
            Op::IAbs => (a as i32).unsigned_abs(),
            Op::BitReverse => a.reverse_bits(),
            Op::BitCount => a.count_ones(),
            _ => if signed && (a as i32) < 0 { !a } else { a }.checked_ilog2().unwrap_or(u32::MAX),
        };
        match (self.as_constant(a), self.as_constant_choice(a)) {
            (Some(a), _) => self.constant(evaluate(a)),
            (_, Some((condition, yes, no))) => self.select_constants(condition, evaluate(yes), evaluate(no)),
            _ => self.make(op, signed.into(), [a]),
        }
    }

    pub fn invert_if(&mut self, a: Value, invert: bool) -> Value {
        if invert { self.unary(Op::BitNot, false, a) } else { a }
    }

    /// A field that lies within the word.
    pub fn bit_extract(&mut self, signed: bool, a: Value, position: u32, length: u32) -> Value {
        let inner = self.inst(a);
        // The field that an insert wrote, if that is what `a` is.
        let (start, end) = (inner.args[2] & 0xff, (inner.args[2] & 0xff) + (inner.args[2] >> 8));
        if length == 0 {
            Value::ZERO
        } else if inner.op == Op::BitInsert && (start..end).contains(&position) && position + length <= end {
            self.bit_extract(signed, inner.b(), position - start, length)
        } else if inner.op == Op::BitInsert && position + length <= start {
            self.bit_extract(signed, inner.a(), position, length)
        } else if position + length == 32 {
            self.shift_right(signed, a, position)
        } else if inner.op == Op::Constant {
            let high = inner.args[0] << (32 - position - length);
            self.constant(evaluate(Op::ShiftRight, signed.into(), high, 32 - length))
        } else if position == 0 && !signed {
            self.bit_and(a, (1 << length) - 1)
        } else if inner.op == Op::ShiftLeft && self.as_constant(inner.b()) == Some(position) && position > 0 {
            self.bit_extract(signed, inner.a(), 0, length)
        } else {
            self.make_raw(Op::BitExtract, signed.into(), [a.0, position, length])
        }
    }

    /// `base` with a field that lies within the word replaced by the low bits of `new`.
    pub fn bit_insert(&mut self, base: Value, new: Value, position: u32, length: u32) -> Value {
        let mask = u32::MAX.checked_shr(32 - length).map_or(0, |ones| ones.wrapping_shl(position));
        match (self.as_constant(base), self.as_constant(new)) {
            _ if length == 0 => base,
            _ if length == 32 => new,
            (Some(base), Some(new)) => self.constant(base & !mask | new << position & mask),
            _ => self.make_raw(Op::BitInsert, 0, [base.0, new.0, position | length << 8]),
        }
    }

    pub fn compare(&mut self, compare: Compare, a: impl Word, b: impl Word) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        self.fold_compare(compare, a, b)
    }

    fn fold_compare(&mut self, mut compare: Compare, a: Value, b: Value) -> Value {
        let outcomes = compare & Compare::ORDERED;
        if outcomes.is_empty() || outcomes == Compare::ORDERED || a == b {
            return Value::from_bool(outcomes.contains(Compare::EQ));
        }
        if outcomes == Compare::EQ || outcomes == Compare::NE {
            compare = outcomes;
        }
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => Value::from_bool(holds(compare, a, b)),
            (Some(_), None) => self.fold_compare(compare.swapped(), b, a),
            (None, Some(constant)) if let Some((condition, yes, no)) = self.as_constant_choice(a) => {
                let [yes, no] = [yes, no].map(|word| Value::from_bool(holds(compare, word, constant)));
                self.select(condition, yes, no)
            }
            _ => self.make(Op::ICompare, compare.bits(), [a, b]),
        }
    }

    /// Compares with 0. Most flags are never read, so little is spent on simplifying this one.
    #[inline]
    pub fn flag_test(&mut self, compare: Compare, a: Value) -> Value {
        match self.inst(a).op {
            Op::Constant | Op::Select => self.compare(compare, a, Value::ZERO),
            _ => self.append(Op::ICompare, Type::Bool, compare.bits(), [a.0, 0, 0]),
        }
    }

    /// The carry out of `sum`, which is `a + b`.
    pub fn carry_of(&mut self, sum: Value, a: Value, b: Value) -> Value {
        match a.min(b) {
            Value::ZERO => Value::FALSE,
            _ => self.append(Op::ICompare, Type::Bool, Compare::LT.bits(), [sum.0, a.0, 0]),
        }
    }

    /// The carry out of `a + b + carry_in`, or its signed overflow.
    pub fn add_flag(&mut self, carry: bool, a: Value, b: Value, carry_in: Value) -> Value {
        match (a.min(b), carry_in) {
            (Value::ZERO, Value::FALSE) => Value::FALSE,
            _ => self.append(Op::AddFlag, Type::Bool, carry.into(), [a.0, b.0, carry_in.0]),
        }
    }
}
