//! Conversions.

use super::long::Long;
use super::{Lifted, Lifter};
use crate::ErrorKind;
use crate::ir::{FloatMode, Op, Value};
use crate::isa::{Field, Source};

/// A size field holds the base-2 logarithm of the bytes.
const HALF: u32 = 1;
const WORD: u32 = 2;
const WIDE: u32 = 3;

const NO_SUCH_TYPES: ErrorKind = ErrorKind::Invalid("the hardware does not convert between these types");

impl Lifter<'_, '_> {
    /// The source of a conversion from a float, a half having become a float. The mode tells its width.
    fn float_to_convert(&mut self) -> Result<(Value, FloatMode), ErrorKind> {
        let mode = FloatMode::empty().rounded(self.get(Field::Rounding));
        let mode = match self.get(Field::SourceSize) {
            WIDE => mode | FloatMode::DOUBLE,
            WORD => mode.with(FloatMode::FLUSH, self.flag(Field::Ftz)),
            HALF => {
                let (word, half) = match self.at.source_b() {
                    Source::Immediate(bits) => (self.ir.constant(bits >> 12), 0),
                    source => (self.source(source), self.get(Field::SelectB)),
                };
                let float = self.ir.half_to_float(word, half as u16);
                return Ok((self.ir.signed_float(mode, float, self.flag(Field::AbsB), self.flag(Field::NegB)), mode));
            }
            _ => return Err(NO_SUCH_TYPES),
        };
        Ok((self.float_b(mode), mode))
    }

    /// Writes a float result of the instruction's size. A half comes as a float.
    fn set_converted_float(&mut self, mode: FloatMode, mut value: Value) {
        if self.get(Field::Size) != HALF {
            return self.set_float_result(mode.with(FloatMode::DOUBLE, self.get(Field::Size) == WIDE), value);
        }
        if self.flag(Field::Sat) {
            value = self.ir.make(Op::FSaturate, 0, [value]);
        }
        let half = self.ir.make(Op::FloatToHalf, (mode & (FloatMode::ROUNDING | FloatMode::FLUSH)).bits(), [value]);
        if self.flag(Field::Cc) {
            let rounded = self.ir.half_to_float(half, 0);
            self.set_float_flags(FloatMode::empty(), rounded);
        }
        self.set_result(half);
    }

    pub(super) fn float_to_float(&mut self) -> Lifted {
        let (value, mode) = self.float_to_convert()?;
        let result = match (self.get(Field::SourceSize), self.get(Field::Size)) {
            (_, 0) | (HALF, WIDE) | (WIDE, HALF) => return Err(NO_SUCH_TYPES),
            (WORD, WIDE) => {
                let result = self.ir.make(Op::FloatToDouble, 0, [value]);
                self.set_float_result(FloatMode::DOUBLE, result);
                return Ok(());
            }
            (WIDE, WORD) => {
                let result = self.ir.make(Op::DoubleToFloat, mode.bits(), [value]);
                if self.flag(Field::Cc) {
                    self.set_float_flags(FloatMode::empty(), result);
                }
                self.set_result(result);
                return Ok(());
            }
            (from, to) if from == to && self.flag(Field::Mode) => self.ir.float_op(Op::FRound, mode, [value]),
            _ => self.ir.pass_float(mode, value),
        };
        self.set_converted_float(mode, result);
        Ok(())
    }

    pub(super) fn float_to_integer(&mut self) -> Lifted {
        let (value, mode) = self.float_to_convert()?;
        let (size, signed) = (self.get(Field::Size), self.flag(Field::SignedDest));
        if matches!((self.get(Field::SourceSize), size), (HALF, WIDE) | (WIDE, ..WORD)) {
            return Err(NO_SUCH_TYPES);
        }
        let mode = mode.with(FloatMode::SIGNED, signed).bits();
        if size == WIDE {
            let long = self.ir.make(Op::FloatToLong, mode, [value]);
            self.set_wide_result(long);
            return Ok(());
        }
        let mut result = self.ir.make(Op::FloatToInt, mode, [value]);
        if size < WORD {
            let most = u32::MAX >> (32 - (8 << size) + u32::from(signed));
            result = self.ir.min(signed, result, most);
            if signed {
                result = self.ir.max(true, result, !most);
            }
        }
        self.set_integer_result(result);
        Ok(())
    }

    /// The selected part of B, extended by its own type.
    fn integer_to_convert(&mut self) -> Value {
        let (word, bits) = (self.b(), 8 << self.get(Field::SourceSize));
        let position = self.get(Field::SelectB) * 8 / bits * bits;
        self.ir.bit_extract(self.flag(Field::SignedB), word, position, bits)
    }

    pub(super) fn integer_to_float(&mut self) -> Lifted {
        if self.get(Field::Size) == 0 {
            return Err(NO_SUCH_TYPES);
        }
        let (signed, absolute, negate) = (self.flag(Field::SignedB), self.flag(Field::AbsB), self.flag(Field::NegB));
        let result_mode = FloatMode::empty()
            .rounded(self.get(Field::Rounding))
            .with(FloatMode::DOUBLE, self.get(Field::Size) == WIDE);
        // An unsigned source is negated as a float, so up and down change places until then.
        let rounding = self.get(Field::Rounding);
        let rounding = if negate && !signed { [0, 2, 1, 3][rounding as usize] } else { rounding };
        let always_fits = self.get(Field::SourceSize) < self.get(Field::Size).max(WORD);
        let mode = result_mode.rounded(if always_fits { 0 } else { rounding }).with(FloatMode::SIGNED, signed);

        let float = if self.get(Field::SourceSize) == WIDE {
            let [low, high] = self.wide_source(self.at.source_b());
            let long = Long { low, high };
            let long = if signed && absolute { long.absolute(self.ir) } else { long };
            let long = if signed && negate { long.negate(self.ir) } else { long };
            let pair = self.ir.pair(long.low, long.high);
            self.ir.float_op(Op::LongToFloat, mode, [pair])
        } else {
            let mut word = self.integer_to_convert();
            if signed && (absolute || negate) {
                word = self.change_integer_sign(word);
                word = self.ir.bit_extract(true, word, 0, 8 << self.get(Field::SourceSize));
            }
            self.ir.float_op(Op::IntToFloat, mode, [word])
        };
        let result = self.ir.signed_float(mode, float, false, negate && !signed);
        self.set_converted_float(result_mode, result);
        Ok(())
    }

    fn change_integer_sign(&mut self, mut word: Value) -> Value {
        if self.flag(Field::AbsB) && self.flag(Field::SignedB) {
            word = self.ir.unary(Op::IAbs, false, word);
        }
        if self.flag(Field::NegB) { self.ir.negate(word) } else { word }
    }

    pub(super) fn integer_to_integer(&mut self) -> Lifted {
        if self.get(Field::Size) == WIDE || self.get(Field::SourceSize) == WIDE {
            return Err(NO_SUCH_TYPES);
        }
        let (word, bits) = (self.integer_to_convert(), 8 << self.get(Field::Size));
        let result = if self.flag(Field::Sat) {
            let long = Long::extend(self.ir, self.at.flag(Field::SignedB), word);
            let long = if self.flag(Field::AbsB) { long.absolute(self.ir) } else { long };
            let long = if self.flag(Field::NegB) { long.negate(self.ir) } else { long };
            long.saturate(self.ir, self.at.flag(Field::SignedDest), bits)
        } else {
            let word = self.change_integer_sign(word);
            self.ir.bit_extract(false, word, 0, bits)
        };
        self.set_integer_result(result);
        Ok(())
    }
}
