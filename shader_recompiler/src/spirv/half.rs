//! Packed halves.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Scalar, Ty, Val};
use crate::ir::{HalfMode, Inst, Op, Value};
use crate::passes::Demand;

const HALVES: Ty = Ty::new(Scalar::F16, 2);
const FLOATS: Ty = Ty::new(Scalar::F32, 2);

impl Emitter<'_, '_> {
    pub fn has_float16(&self) -> bool {
        self.traits.float16 && !self.quirks.wrong_float16
    }

    pub(super) fn half_arithmetic(&mut self, value: Value, inst: &Inst) -> Val {
        let mode = HalfMode::from_bits_retain(inst.mode);
        let has_float = (0..3).any(|index| mode.operand(index) & HalfMode::SWIZZLE == HalfMode::FLOAT);
        let ty = if self.has_float16() && !has_float { HALVES } else { FLOATS };
        let [mut a, mut b] = [0, 1].map(|index| self.half_operand(ty, inst.arg(index), mode.operand(index)));
        if mode.contains(HalfMode::ZERO_WINS) {
            let [a_is_zero, b_is_zero] = [a, b].map(|factor| self.m.compare(Spv::FOrdEqual, factor, 0));
            let (either, zero) = (self.m.either(a_is_zero, b_is_zero), self.m.constant(ty, 0));
            [a, b] = [a, b].map(|factor| self.m.select(either, zero, factor));
        }
        let result = match inst.op {
            Op::HalfAdd => self.m.fadd(a, b),
            Op::HalfMul => self.m.fmul(a, b),
            _ => {
                let c = self.half_operand(ty, inst.c(), mode.operand(2));
                self.m.glsl(Glsl::Fma, [a, b, c])
            }
        };
        let result = self.precise(result);
        if mode.contains(HalfMode::SATURATE) {
            let result = self.saturate(result);
            return self.pack_halves(result, false);
        }
        self.pack_halves(result, self.demand(value).intersects(Demand::INT | Demand::FLOAT))
    }

    fn half_operand(&mut self, ty: Ty, value: Value, mode: HalfMode) -> Val {
        let mut lanes = match mode & HalfMode::SWIZZLE {
            HalfMode::FLOAT => {
                let float = self.float(value);
                self.m.vector(&[float; 2])
            }
            swizzle => {
                let word = self.int(value);
                let both = if ty == HALVES {
                    self.m.cast(HALVES, word)
                } else {
                    self.m.glsl_to(Glsl::UnpackHalf2x16, FLOATS, [word])
                };
                let lane = u32::from(swizzle.bits() % 2);
                if swizzle.is_empty() {
                    both
                } else {
                    self.m.op(Spv::VectorShuffle, ty, [both.id, both.id, lane, lane])
                }
            }
        };
        if mode.contains(HalfMode::ABSOLUTE) {
            lanes = self.m.glsl(Glsl::FAbs, [lanes]);
        }
        if mode.contains(HalfMode::NEGATE) { self.m.unary(Spv::FNegate, lanes) } else { lanes }
    }

    /// Two lanes as one word. A NaN's bits are the console's only where something looks at them.
    fn pack_halves(&mut self, lanes: Val, bits_are_seen: bool) -> Val {
        let word = if lanes.ty == HALVES {
            self.m.cast(Ty::U32, lanes)
        } else {
            self.m.glsl_to(Glsl::PackHalf2x16, Ty::U32, [lanes])
        };
        if !bits_are_seen {
            return word;
        }
        let is_nan = self.m.is_nan(lanes);
        let is_nan: [Val; 2] = self.m.lanes(is_nan);
        is_nan.into_iter().zip([0, 16]).fold(word, |word, (is_nan, position)| {
            let (ones, position, length) = (self.m.uint(0x7fff), self.m.uint(position), self.m.uint(16));
            let with_nan = self.m.op(Spv::BitFieldInsert, Ty::U32, [word.id, ones.id, position.id, length.id]);
            self.m.select(is_nan, with_nan, word)
        })
    }

    pub(super) fn half_to_float(&mut self, inst: &Inst) -> Val {
        let word = self.int(inst.a());
        let both = self.m.glsl_to(Glsl::UnpackHalf2x16, FLOATS, [word]);
        self.m.lane(both, inst.mode.into())
    }

    pub(super) fn floats_to_halves(&mut self, value: Value, inst: &Inst) -> Val {
        let lanes = [self.float(inst.a()), self.float(inst.b())];
        let lanes = self.m.vector(&lanes);
        self.pack_halves(lanes, self.demand(value).intersects(Demand::INT | Demand::FLOAT))
    }
}
