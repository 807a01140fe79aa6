//! Integers and truths. All arithmetic is unsigned, as Metal takes signed overflow for impossible.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Ty, Val};
use crate::ir::{Inst, Op, Value};

/// By signedness and then by [`Compare`](crate::ir::Compare), from LT to GE.
const COMPARISONS: [[Spv; 6]; 2] = [
    [Spv::ULessThan, Spv::IEqual, Spv::ULessThanEqual, Spv::UGreaterThan, Spv::INotEqual, Spv::UGreaterThanEqual],
    [Spv::SLessThan, Spv::IEqual, Spv::SLessThanEqual, Spv::SGreaterThan, Spv::INotEqual, Spv::SGreaterThanEqual],
];

impl Emitter<'_, '_> {
    pub(super) fn logic(&mut self, inst: &Inst) -> Val {
        let a = self.truth(inst.a());
        let op = match inst.op {
            Op::Not => return self.m.not(a),
            Op::And => Spv::LogicalAnd,
            Op::Or => Spv::LogicalOr,
            _ => Spv::LogicalNotEqual,
        };
        let b = self.truth(inst.b());
        self.m.binary(op, a, b)
    }

    #[inline]
    pub(super) fn integer_binary(&mut self, inst: &Inst) -> Val {
        let (a, b, signed) = (self.int(inst.a()), self.int(inst.b()), inst.mode != 0);
        let op = match inst.op {
            Op::IAdd if self.quirks.wrong_shifted_add && self.joins_halves(inst) => Spv::BitwiseOr,
            Op::IAdd => Spv::IAdd,
            Op::ISub => Spv::ISub,
            Op::IMul => Spv::IMul,
            Op::BitAnd => Spv::BitwiseAnd,
            Op::BitOr => Spv::BitwiseOr,
            Op::BitXor => Spv::BitwiseXor,
            Op::ShiftLeft => Spv::ShiftLeftLogical,
            Op::ShiftRight if signed => Spv::ShiftRightArithmetic,
            Op::ShiftRight => Spv::ShiftRightLogical,
            Op::ICompare => {
                return self.m.compare(COMPARISONS[usize::from(inst.mode / 8)][usize::from(inst.mode % 8) - 1], a, b);
            }
            Op::IMin => return self.m.glsl(if signed { Glsl::SMin } else { Glsl::UMin }, [a, b]),
            Op::IMax => return self.m.glsl(if signed { Glsl::SMax } else { Glsl::UMax }, [a, b]),
            Op::MulHigh => return self.high_product(signed, a, b),
            _ => {
                let (a, b) = (self.half_of(inst.a(), inst.mode & 1 != 0), self.half_of(inst.b(), inst.mode & 2 != 0));
                return self.m.mul(a, b);
            }
        };
        self.m.op(op, Ty::U32, [a.id, b.id])
    }

    fn high_product(&mut self, signed: bool, a: Val, b: Val) -> Val {
        // SPIRV-Cross takes the signedness from the type.
        let (op, ty) = if signed { (Spv::SMulExtended, Ty::I32) } else { (Spv::UMulExtended, Ty::U32) };
        let [a, b] = [a, b].map(|factor| self.m.cast(ty, factor));
        let [_, high] = self.m.two_results(op, a, b);
        self.m.cast(Ty::U32, high)
    }

    fn half_of(&mut self, value: Value, high: bool) -> Val {
        if let Some(bits) = self.constant(value) {
            return self.m.uint(if high { bits >> 16 } else { bits & 0xffff });
        }
        let word = self.int(value);
        if high { self.m.shr(word, 16) } else { self.m.and(word, 0xffff) }
    }

    /// Whether a sum is `(x << 16) + (y >> 16)`, which no carry can disturb.
    fn joins_halves(&self, sum: &Inst) -> bool {
        let shift = |value| {
            Some(self.body.inst(value))
                .filter(|inst| inst.mode == 0 && matches!(inst.op, Op::ShiftLeft | Op::ShiftRight))
        };
        let by_half = |value| shift(value).filter(|inst| self.constant(inst.b()) == Some(16)).map(|inst| inst.op);
        by_half(sum.a()).zip(by_half(sum.b())).is_some_and(|(first, second)| first != second)
    }

    pub(super) fn integer_unary(&mut self, inst: &Inst) -> Val {
        let (a, signed) = (self.int(inst.a()), inst.mode != 0);
        match inst.op {
            Op::IAbs => self.m.glsl(Glsl::SAbs, [a]),
            Op::BitNot => self.m.unary(Spv::Not, a),
            Op::BitReverse => self.m.unary(Spv::BitReverse, a),
            Op::BitCount => self.m.unary(Spv::BitCount, a),
            Op::FindHighBit => self.m.glsl(if signed { Glsl::FindSMsb } else { Glsl::FindUMsb }, [a]),
            Op::BitExtract => self.bit_field(signed, a, inst.args[1], inst.args[2]),
            _ => {
                let (new, position, length) =
                    (self.int(inst.b()), self.m.uint(inst.args[2] & 0xff), self.m.uint(inst.args[2] >> 8));
                self.m.op(Spv::BitFieldInsert, Ty::U32, [a.id, new.id, position.id, length.id])
            }
        }
    }

    pub fn bit_field(&mut self, signed: bool, word: Val, position: u32, length: u32) -> Val {
        let (position, length) = (self.m.uint(position), self.m.uint(length));
        self.m.op(
            if signed { Spv::BitFieldSExtract } else { Spv::BitFieldUExtract },
            Ty::U32,
            [word.id, position.id, length.id],
        )
    }

    pub(super) fn add_flag(&mut self, inst: &Inst) -> Val {
        let (a, b, is_carry) = (self.int(inst.a()), self.int(inst.b()), inst.mode != 0);
        let mut sum = self.m.add(a, b);
        let carry_in = (inst.c() != Value::FALSE).then(|| self.truth(inst.c()));
        if let Some(carry_in) = carry_in {
            let more = self.m.add(sum, 1);
            sum = self.m.select(carry_in, more, sum);
        }
        if !is_carry {
            let (from_a, from_b) = (self.m.xor(sum, a), self.m.xor(sum, b));
            let from_both = self.m.and(from_a, from_b);
            return self.m.compare(Spv::SLessThan, from_both, 0);
        }
        let wrapped = self.m.lt(sum, a);
        let Some(carry_in) = carry_in else { return wrapped };
        let full_turn = self.m.compare(Spv::ULessThanEqual, sum, a);
        self.m.select(carry_in, full_turn, wrapped)
    }
}
