//! Arithmetic on floats and doubles.

use super::{Lifted, Lifter};
use crate::ErrorKind;
use crate::ir::{Compare, FloatMode, Op, Value};
use crate::isa::{Field, Source};

/// The value of the `Ftz` field for `.FMZ`, under which zero times anything is zero.
pub(super) const ZERO_WINS: u32 = 2;

/// The widths of the instructions that come in both.
pub(super) const SINGLE: bool = false;
pub(super) const DOUBLE: bool = true;

impl Lifter<'_, '_> {
    /// The rounding and flushing that the instruction asks for, on floats or on doubles.
    #[inline(always)]
    pub(super) fn float_mode<const WIDE: bool>(&mut self) -> FloatMode {
        if WIDE { FloatMode::DOUBLE } else { self.flush_mode() }.rounded(self.get(Field::Rounding))
    }

    #[inline(always)]
    fn flush_mode(&mut self) -> FloatMode {
        self.float_counts[usize::from(self.flag(Field::Ftz))] += 1;
        FloatMode::empty().with(FloatMode::FLUSH, self.flag(Field::Ftz))
    }

    #[cold]
    fn double_source(&mut self, source: Source) -> Value {
        let [low, high] = self.wide_source(source);
        self.ir.pair(low, high)
    }

    #[inline(always)]
    pub(super) fn float_a(&mut self, mode: FloatMode) -> Value {
        let a = if mode.is_double() { self.double_source(Source::Register(self.get(Field::A))) } else { self.a() };
        self.ir.signed_float(mode, a, self.flag(Field::AbsA), self.flag(Field::NegA))
    }

    #[inline(always)]
    pub(super) fn float_b(&mut self, mode: FloatMode) -> Value {
        let b = if mode.is_double() { self.double_source(self.at.source_b()) } else { self.b() };
        self.ir.signed_float(mode, b, self.flag(Field::AbsB), self.flag(Field::NegB))
    }

    #[inline(always)]
    fn float_c(&mut self, mode: FloatMode) -> Value {
        let c = if mode.is_double() { self.double_source(self.at.source_c()) } else { self.c() };
        self.ir.signed_float(mode, c, false, self.flag(Field::NegC))
    }

    /// Saturates, sets the flags and writes the destination, as the instruction asks.
    #[inline(always)]
    pub(super) fn set_float_result(&mut self, mode: FloatMode, mut value: Value) {
        let double = mode.is_double();
        if self.flag(Field::Sat) && !double {
            value = self.ir.make(Op::FSaturate, 0, [value]);
        }
        if self.flag(Field::Cc) {
            self.set_float_flags(mode, value);
        }
        if double { self.set_wide_result(value) } else { self.set_result(value) }
    }

    /// Most of a program is [plain](crate::isa::Instruction::is_plain) arithmetic, which is spared the other tests.
    #[inline(always)]
    pub(super) fn plain_arithmetic(&mut self, op: Op) {
        let (mode, b) = (self.flush_mode(), self.b());
        let a = self.ir.signed_float(mode, self.a(), false, self.flag(Field::NegA));
        let result = if op == Op::FAdd && self.flag(Field::NegB) {
            self.ir.float_sub(mode, a, b)
        } else {
            let b = self.ir.signed_float(mode, b, false, self.flag(Field::NegB));
            match op {
                Op::FAdd => self.ir.float_add(mode, a, b),
                Op::FMul => self.ir.float_mul(mode, a, b),
                _ => {
                    let c = self.float_c(mode);
                    self.ir.arithmetic(op, mode, [a, b, c])
                }
            }
        };
        self.set_result(result);
    }

    pub(super) fn float_add<const WIDE: bool>(&mut self) {
        let mode = self.float_mode::<WIDE>();
        let (a, b) = (self.float_a(mode), self.float_b(mode));
        let sum = self.ir.float_add(mode, a, b);
        self.set_float_result(mode, sum);
    }

    pub(super) fn float_multiply<const WIDE: bool>(&mut self) {
        let mode = self.float_mode::<WIDE>();
        let (mut a, b) = (self.float_a(mode), self.float_b(mode));
        if self.flag(Field::Scale) {
            let scale = self.ir.float([1.0, 0.5, 0.25, 0.125, 8.0, 4.0, 2.0, 1.0][self.get(Field::Scale) as usize]);
            a = self.ir.float_mul(mode, a, scale);
        }
        let mut product = self.ir.float_mul(mode, a, b);
        if self.get(Field::Ftz) == ZERO_WINS {
            let zero = self.either_is_zero(mode, a, b);
            product = self.ir.select(zero, Value::ZERO, product);
        }
        self.set_float_result(mode, product);
    }

    pub(super) fn float_multiply_add<const WIDE: bool>(&mut self) {
        let mode = self.float_mode::<WIDE>();
        let (mut a, mut b) = (self.float_a(mode), self.float_b(mode));
        let c = self.float_c(mode);
        if self.get(Field::Ftz) == ZERO_WINS {
            let zero = self.either_is_zero(mode, a, b);
            [a, b] = [a, b].map(|factor| self.ir.select(zero, Value::ZERO, factor));
        }
        let result = self.ir.arithmetic(Op::FFma, mode, [a, b, c]);
        self.set_float_result(mode, result);
    }

    fn either_is_zero(&mut self, mode: FloatMode, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|factor| self.ir.float_compare(mode, Compare::EQ, factor, Value::ZERO));
        self.ir.or(a, b)
    }

    pub(super) fn float_min_max<const WIDE: bool>(&mut self) {
        let mode = self.float_mode::<WIDE>();
        let (a, b, wants_least) = (self.float_a(mode), self.float_b(mode), self.predicate_c());
        let mut extreme = |op| self.ir.float_op(op, mode, [a, b]);
        let result = match wants_least {
            Value::TRUE => extreme(Op::FMin),
            Value::FALSE => extreme(Op::FMax),
            _ => {
                let (least, greatest) = (extreme(Op::FMin), extreme(Op::FMax));
                self.ir.select_floats(mode, wants_least, least, greatest)
            }
        };
        self.set_float_result(mode, result);
    }

    /// The host's functions reduce their own arguments.
    pub(super) fn range_reduction(&mut self) {
        let value = self.float_b(FloatMode::empty());
        self.set_result(value);
    }

    pub(super) fn special_function(&mut self) -> Lifted {
        use Op::{Cos, Exp2, InverseSqrt, Log2, Reciprocal, Sin, Sqrt};
        let (function, a) = (self.get(Field::Mode), self.float_a(FloatMode::empty()));
        let result = match function {
            2 => self.ir.make(Exp2, 0, [self.ir.ignoring_sign_of_zero(a)]),
            0..6 => self.ir.make([Cos, Sin, Exp2, Log2, Reciprocal, InverseSqrt][function as usize], 0, [a]),
            6 | 7 => self.ir.make(Op::HighWordInverse, (function == 7).into(), [a]),
            8 => self.ir.make(Sqrt, 0, [a]),
            _ => return Err(ErrorKind::Invalid("MUFU has no such function")),
        };
        self.set_float_result(FloatMode::empty(), result);
        Ok(())
    }
}
