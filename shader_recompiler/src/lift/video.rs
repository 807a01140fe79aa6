//! The video instructions: arithmetic on a byte, half or word of each source, without overflow, and then a second step.

use super::long::Long;
use super::{Lifted, Lifter};
use crate::ErrorKind;
use crate::ir::{Compare, Op, Value};
use crate::isa::{Field, Opcode};

impl Lifter<'_, '_> {
    /// The two operands, each extended to a word, with their signedness.
    fn video_operands(&mut self) -> [(Value, bool); 2] {
        // The flag is set for a register; a number has 16 bits.
        let b = match self.flag(Field::ImmediateB) {
            true => (self.read(Field::B), self.get(Field::SelectB), Field::SignedB),
            false => (self.ir.constant(self.get(Field::NumberB)), 4, Field::SignedB),
        };
        [(self.a(), self.get(Field::SelectA), Field::SignedA), b].map(|(word, lane, signed)| {
            let (position, length) = match lane {
                0..=3 => (lane * 8, 8),
                4 | 5 => (lane % 2 * 16, 16),
                _ => (0, 32),
            };
            (self.ir.bit_extract(self.flag(signed), word, position, length), self.flag(signed))
        })
    }

    fn long_video_operands(&mut self) -> [Long; 2] {
        self.video_operands().map(|(word, signed)| Long::extend(self.ir, signed, word))
    }

    pub(super) fn video(&mut self) {
        let ([a, b], mode, compare) = (self.long_video_operands(), self.get(Field::Mode), self.comparison());
        let ir = &mut *self.ir;
        let first = match (self.at.opcode(), mode) {
            (Opcode::Vadd, 0) => a.add(ir, b),
            (Opcode::Vadd, 1) => a.subtract(ir, b),
            (Opcode::Vadd, 2) => b.subtract(ir, a),
            (Opcode::Vadd, _) => Long::constant(ir, 1).add(ir, a).add(ir, b),
            (Opcode::Vabsdiff, _) => a.subtract(ir, b).absolute(ir),
            (Opcode::Vmnmx, _) => {
                let takes_a = a.compare(ir, if mode == 0 { Compare::LT } else { Compare::GT }, b);
                Long::select(ir, takes_a, a, b)
            }
            (Opcode::Vset, _) => {
                let truth = a.compare(ir, compare, b);
                Long { low: ir.select_constants(truth, 1, 0), high: Value::ZERO }
            }
            (shift, _) => {
                let count = if self.at.flag(Field::Wrap) { ir.bit_and(b.low, 31) } else { ir.min(false, b.low, 32) };
                if shift == Opcode::Vshl { a.shift_left(ir, count) } else { a.shift_right(ir, true, count) }
            }
        };

        let (c, step, signed) = (self.read(Field::C), self.get(Field::Merge), self.flag(Field::SignedDest));
        let field = [(16, 16), (0, 16), (0, 8), (16, 8)].get(step as usize).copied();
        let width = field.map_or(32, |(_, length)| length);
        let word = if self.flag(Field::Sat) { first.saturate(self.ir, signed, width) } else { first.low };
        let result = match (field, step) {
            (Some((position, length)), _) => self.ir.bit_insert(c, word, position, length),
            (_, 4) => self.ir.add(word, c),
            (_, 5) => self.ir.min(signed, word, c),
            (_, 6) => self.ir.max(signed, word, c),
            _ => word,
        };
        self.set_integer_result(result);
    }

    pub(super) fn video_set_predicate(&mut self) {
        let compare = self.comparison() | if self.flag(Field::High) { Compare::GT } else { Compare::empty() };
        let [a, b] = self.long_video_operands();
        let truth = a.compare(self.ir, compare, b);
        self.set_truth(truth);
    }

    pub(super) fn video_multiply_add(&mut self) {
        let [a, b] = self.video_operands();
        let (negate_product, negate_c, c) = (self.flag(Field::NegA), self.flag(Field::NegC), self.read(Field::C));
        let (scale, saturate) = (self.get(Field::Scale), self.flag(Field::Sat));
        let signed = a.1 || b.1 || negate_product != negate_c;
        let ir = &mut *self.ir;
        let (product, c) = (Long::product(ir, a, b), Long::extend(ir, signed, c));
        let sum = match (negate_product, negate_c) {
            (false, false) => product.add(ir, c),
            (false, true) => product.subtract(ir, c),
            (true, false) => c.subtract(ir, product),
            (true, true) => Long::constant(ir, 1).add(ir, product).add(ir, c),
        };
        let count = ir.constant([0, 7, 15, 0][scale as usize]);
        let sum = sum.shift_right(ir, signed, count);
        let result = match (saturate, signed) {
            (false, _) => sum.low,
            (true, true) => sum.saturate(ir, true, 32),
            // An unsigned sum needs all 64 bits.
            (true, false) => {
                let (fits, most) = (ir.compare(Compare::EQ, sum.high, 0), ir.constant(u32::MAX));
                ir.select(fits, sum.low, most)
            }
        };
        self.set_integer_result(result);
    }

    pub(super) fn video_difference4(&mut self) -> Lifted {
        const FROM_A: [u32; 14] = [
            0x0000, 0x1111, 0x2222, 0x3333, 0x3210, 0x4321, 0x5432, 0x6543, 0x3201, 0x3012, 0x0213, 0x3120, 0x1230,
            0x2310,
        ];
        const FROM_B: [u32; 11] =
            [0x4444, 0x5555, 0x6666, 0x7777, 0x7654, 0x6543, 0x5432, 0x4321, 0x4567, 0x6745, 0x5467];
        let selectors =
            FROM_A.get(self.get(Field::SelectA) as usize).zip(FROM_B.get(self.get(Field::SelectB) as usize));
        let (&from_a, &from_b) = selectors.ok_or(ErrorKind::Invalid("VABSDIFF4 has no such selector"))?;
        let bytes = Long { low: self.a(), high: self.read(Field::B) };
        let (a, b) = (self.permute_fixed(bytes, from_a), self.permute_fixed(bytes, from_b));

        let lanes = self.get(Field::Mask) | self.get(Field::Component) << 2;
        let mut result = self.read(Field::C);
        for position in crate::attribute::set_bits(lanes.into()).map(|lane| lane * 8) {
            let x = self.ir.bit_extract(self.flag(Field::SignedA), a, position, 8);
            let y = self.ir.bit_extract(self.flag(Field::SignedB), b, position, 8);
            let difference = self.ir.sub(x, y);
            let mut distance = self.ir.unary(Op::IAbs, false, difference);
            if self.flag(Field::Sat) {
                distance = self.ir.min(false, distance, if self.flag(Field::SignedDest) { 127 } else { 255 });
            }
            result = if self.flag(Field::Merge) {
                self.ir.add(result, distance)
            } else {
                self.ir.bit_insert(result, distance, position, 8)
            };
        }
        self.set_result(result);
        Ok(())
    }
}
