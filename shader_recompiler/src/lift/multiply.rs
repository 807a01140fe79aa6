//! Integer multiplications.

use super::Lifter;
use super::long::Long;
use crate::ir::{Compare, Op, Value};
use crate::isa::{Field, Opcode};

/// XMAD's ways to take its addend.
const LOW_HALF: u32 = 1;
const HIGH_HALF: u32 = 2;
const SIGN_FIXUP: u32 = 3;
const PLUS_B: u32 = 4;

impl Lifter<'_, '_> {
    pub(super) fn integer_multiply(&mut self) {
        let (a, b) = (self.a(), self.b());
        let product = match self.flag(Field::High) {
            true => Long::product(self.ir, (a, self.at.flag(Field::SignedA)), (b, self.at.flag(Field::SignedB))).high,
            false => self.ir.mul(a, b),
        };
        if self.at.opcode() == Opcode::Imul {
            return self.set_integer_result(product);
        }
        let c = self.c();
        let sum = self.add_with_flags((product, self.flag(Field::NegA)), (c, self.flag(Field::NegC)));
        self.set_result(sum);
    }

    pub(super) fn extracted_multiply_add(&mut self) {
        const FIELDS: [(u32, u32); 4] = [(0, 32), (0, 24), (0, 16), (16, 16)];
        let (kind_a, kind_b) = (self.get(Field::SelectA), self.get(Field::SelectB));
        let sources = [
            (self.a(), kind_a / 2, kind_a % 2),
            (self.b(), kind_b / 2 + 1, kind_b % 2),
            (self.c(), self.get(Field::SelectC), (kind_a | kind_b) % 2),
        ];
        let [a, b, c] = sources.map(|(value, field, signed)| {
            let (position, length) = FIELDS[field as usize];
            self.ir.bit_extract(signed != 0, value, position, length)
        });
        let product = self.ir.mul(a, b);
        let sum = self.add_with_flags((product, false), (c, false));
        self.set_result(sum);
    }

    pub(super) fn dot_product(&mut self) {
        let (a, b, mut sum) = (self.a(), self.b(), self.c());
        let (terms, first_byte) = if self.flag(Field::Mode) { (2, 2 * self.get(Field::High)) } else { (4, 0) };
        for term in 0..terms {
            let x = self.ir.bit_extract(self.flag(Field::SignedA), a, term * 32 / terms, 32 / terms);
            let y = self.ir.bit_extract(self.flag(Field::SignedB), b, (first_byte + term) * 8, 8);
            let product = self.ir.mul(x, y);
            sum = self.ir.add(sum, product);
        }
        self.set_result(sum);
    }

    pub(super) fn short_multiply_add(&mut self) {
        let (a, b, c) = (self.a(), self.b(), self.c());
        let result = self.whole_multiply_add(a, b, c).unwrap_or_else(|| self.half_multiply_add(a, b, c));
        self.set_result(result);
    }

    fn half_multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let mode = self.get(Field::Mode);
        let mut addend = match mode {
            LOW_HALF => self.ir.bit_extract(false, c, 0, 16),
            HIGH_HALF => self.ir.bit_extract(false, c, 16, 16),
            PLUS_B => {
                let shifted = self.ir.shift_left(b, 16);
                self.ir.add(c, shifted)
            }
            _ => c,
        };
        let mut product = if self.flag(Field::SignedA) || self.flag(Field::SignedB) {
            let [x, y] = [(a, Field::SignedA, Field::SelectA), (b, Field::SignedB, Field::SelectB)]
                .map(|(value, signed, half)| self.ir.bit_extract(self.flag(signed), value, self.get(half) * 16, 16));
            if mode == SIGN_FIXUP {
                addend = self.fix_signs(x, y, addend);
            }
            self.ir.mul(x, y)
        } else {
            self.multiply_halves((a, self.get(Field::SelectA)), (b, self.get(Field::SelectB)))
        };
        if self.flag(Field::Shift) {
            product = self.ir.shift_left(product, 16);
        }
        let sum = self.add_with_flags((product, false), (addend, false));
        if self.flag(Field::Merge) { self.ir.bit_insert(sum, b, 16, 16) } else { sum }
    }

    /// Takes 65536 off the addend for each negative factor of a product that is not 0.
    fn fix_signs(&mut self, x: Value, y: Value, addend: Value) -> Value {
        [(x, y), (y, x)].into_iter().fold(addend, |addend, (factor, other)| {
            let (sign, other_is_zero) = (self.ir.bit_and(factor, 0xffff_0000), self.ir.compare(Compare::EQ, other, 0));
            let correction = self.ir.select(other_is_zero, Value::ZERO, sign);
            self.ir.add(addend, correction)
        })
    }

    /// The product of one half of each of two words.
    fn multiply_halves(&mut self, (a, half_a): (Value, u32), (b, half_b): (Value, u32)) -> Value {
        if a == Value::ZERO || b == Value::ZERO {
            return Value::ZERO;
        }
        self.ir.make(Op::Mul16, (half_a | half_b << 1) as u16, [a, b])
    }

    /// Maxwell has no fast 32-bit multiply, so compilers write two or three XMADs. This recognises the last of them.
    fn whole_multiply_add(&mut self, a: Value, b: Value, c: Value) -> Option<Value> {
        let unusual = [Field::SignedA, Field::SignedB, Field::Merge, Field::Extended, Field::Cc];
        if !self.flag(Field::Shift)
            || !self.flag(Field::SelectA)
            || unusual.iter().any(|&field| self.flag(field))
            || self.ir.body.is_plain
        {
            return None;
        }
        let factor = match (self.get(Field::Mode), self.flag(Field::SelectB)) {
            // B is the factor's low half above the product of A's low half and the factor's high half.
            (PLUS_B, true) => {
                let merged = self.ir.defined_by(b, Op::BitInsert).filter(|insert| insert.args[2] == 16 | 16 << 8)?;
                let cross = self.ir.defined_by(merged.a(), Op::Mul16)?;
                ((cross.mode, cross.a(), cross.b()) == (2, a, merged.b())).then_some(merged.b())?
            }
            (0, false) if self.ir.upper_bound(b) <= 0xffff => b,
            _ => return None,
        };
        let is_low_product = |value| {
            let product = self.ir.defined_by(value, Op::Mul16);
            product.is_some_and(|product| {
                product.mode == 0 && [[a, factor], [factor, a]].contains(&[product.a(), product.b()])
            })
        };
        let addend = match self.ir.inst(c) {
            _ if is_low_product(c) => Value::ZERO,
            sum if sum.op == Op::IAdd && is_low_product(sum.a()) => sum.b(),
            sum if sum.op == Op::IAdd && is_low_product(sum.b()) => sum.a(),
            _ => return None,
        };
        let product = self.ir.mul(a, factor);
        Some(self.ir.add(product, addend))
    }
}
