//! Packed halves.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Scalar, Ty, Val};
use crate::ir::{FloatMode, HalfMode, Inst, Op, Value, widen_half};
use crate::lower::float16;
use crate::lower::soft_float::{self, Format};
use crate::passes::Demand;

const HALVES: Ty = Ty::new(Scalar::F16, 2);
const FLOATS: Ty = Ty::new(Scalar::F32, 2);

impl Emitter<'_, '_> {
    /// Whether the module may use 16-bit floats. Exact results come from 32-bit ones, which every driver does alike.
    pub(super) fn has_float16(&self) -> bool {
        self.traits.float16 && !self.quirks.wrong_float16 && !self.state.exact_floats
    }

    /// A float has more than twice a half's digits, so rounding a sum or a product to it first does no harm.
    pub(super) fn half_arithmetic(&mut self, value: Value, inst: &Inst) -> Val {
        let mode = HalfMode::from_bits_retain(inst.mode);
        let has_float = (0..3).any(|index| mode.operand(index) & HalfMode::SWIZZLE == HalfMode::FLOAT);
        let is_at_risk = self.has_half_at_risk(inst, mode);
        let ty = if self.has_float16() && !has_float && !is_at_risk { HALVES } else { FLOATS };
        let flushes = mode.contains(HalfMode::FLUSH) && self.state.exact_floats;
        let mut operand = |index| self.half_operand(ty, inst.arg(index), mode.operand(index), flushes);
        let (mut a, mut b, c) = (operand(0), operand(1), (inst.op == Op::HalfFma).then(|| operand(2)));
        let zero_wins = mode.contains(HalfMode::ZERO_WINS).then(|| {
            let [a_is_zero, b_is_zero] = [a, b].map(|factor| self.m.compare(Spv::FOrdEqual, factor, 0));
            (self.m.either(a_is_zero, b_is_zero), self.m.constant(ty, 0))
        });
        if let Some((either, zero)) = zero_wins.filter(|_| c.is_some()) {
            [a, b] = [a, b].map(|factor| self.m.select(either, zero, factor));
        }
        if is_at_risk {
            a = self.soft_lanes(if inst.op == Op::HalfAdd { Op::FAdd } else { Op::FMul }, [a, b]);
            b = self.m.constant(ty, 1f32.to_bits().into());
        }
        let mut result = match c {
            None if is_at_risk => a,
            Some(c) if self.state.exact_floats => self.multiply_add_through_floats([a, b, c]),
            _ => self.host_arithmetic(inst.op, a, b, c),
        };
        if let Some((either, zero)) = zero_wins.filter(|_| c.is_none()) {
            result = self.m.select(either, zero, result);
        }
        let saturates = mode.contains(HalfMode::SATURATE);
        if saturates {
            result = self.saturate(result);
        }
        let word = self.pack_halves(result, !saturates && self.bits_are_seen(value));
        if flushes { self.flush_halves(word) } else { word }
    }

    fn half_operand(&mut self, ty: Ty, value: Value, mode: HalfMode, flushes: bool) -> Val {
        let mut lanes = match mode & HalfMode::SWIZZLE {
            HalfMode::FLOAT => {
                let float = self.float(value);
                self.m.vector(&[float; 2])
            }
            swizzle => {
                let both = self.both_halves(ty, value, flushes);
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

    fn both_halves(&mut self, ty: Ty, value: Value, flushes: bool) -> Val {
        if let Some(word) = self.constant(value).filter(|_| ty == FLOATS) {
            let kept =
                |half| if flushes && half & Format::Half.infinity() == 0 { half & Format::Half.sign() } else { half };
            let lanes = [word, word >> 16].map(|half| self.m.float(widen_half(kept(half))));
            return self.m.constant_vector(&lanes);
        }
        let word = self.int(value);
        let word = if flushes { self.flush_halves(word) } else { word };
        if ty == HALVES { self.m.cast(HALVES, word) } else { self.unpack_halves(word) }
    }

    fn unpack_halves(&mut self, word: Val) -> Val {
        if self.state.exact_floats {
            return float16::unpack(self.m, word);
        }
        self.m.glsl_to(Glsl::UnpackHalf2x16, FLOATS, [word])
    }

    /// Whether anything reads `value` as other than halves, and so could tell one NaN from another.
    fn bits_are_seen(&self, value: Value) -> bool {
        self.demand(value).intersects(Demand::INT | Demand::FLOAT)
    }

    /// Whether the driver's conversion to 16-bit floats can be used, and told to round to nearest even.
    fn can_narrow(&self) -> bool {
        self.has_float16() && self.can_round_to_even()
    }

    /// Two halves, or two floats rounded to nearest even, as one word.
    fn pack_halves(&mut self, lanes: Val, settles_nans: bool) -> Val {
        let halves = match lanes.ty {
            HALVES => lanes,
            _ if self.can_narrow() => self.m.convert(Spv::FConvert, Scalar::F16, lanes),
            _ => return float16::pack(self.m, lanes),
        };
        let word = self.m.cast(Ty::U32, halves);
        if settles_nans { self.settle_nans(word) } else { word }
    }

    /// Gives the NaNs among two packed halves the console's bits.
    fn settle_nans(&mut self, word: Val) -> Val {
        const SIGNS: u32 = Format::Half.sign() * 0x1_0001;
        self.m.call(("settle_nans", 0), Ty::U32, [word], |m, [word]| {
            // Only a size above infinity's carries into the sign's place.
            let sizes = m.and(word, !SIGNS);
            let carried = m.add(sizes, (Format::Half.least_normal() - 1) * 0x1_0001);
            let nans = m.and(carried, SIGNS);
            let ones = m.shr(nans, 15);
            let (payloads, others) = (m.sub(nans, ones), m.unary(Spv::Not, nans));
            let filled = m.or(word, payloads);
            m.and(filled, others)
        })
    }

    pub(super) fn half_to_float(&mut self, inst: &Inst) -> Val {
        let word = self.int(inst.a());
        let both = self.unpack_halves(word);
        self.m.lane(both, inst.mode.into())
    }

    pub(super) fn float_to_half(&mut self, value: Value, inst: &Inst) -> Val {
        let mode = FloatMode::from_bits_retain(inst.mode);
        if mode.intersects(FloatMode::ROUNDING) {
            let bits = self.soft_operand(mode, inst.a());
            return soft_float::convert(self.m, mode, Format::Half, bits);
        }
        let mut lanes = self.float(inst.a());
        if self.can_narrow() {
            let zero = self.m.float(0.0);
            lanes = self.m.vector(&[lanes, zero]);
        }
        self.pack_halves(lanes, self.bits_are_seen(value))
    }

    pub(super) fn floats_to_halves(&mut self, value: Value, inst: &Inst) -> Val {
        let lanes = [self.float(inst.a()), self.float(inst.b())];
        let lanes = self.m.vector(&lanes);
        if self.state.exact_floats {
            return float16::pack(self.m, lanes);
        }
        let word = self.m.glsl_to(Glsl::PackHalf2x16, Ty::U32, [lanes]);
        if self.bits_are_seen(value) { self.settle_nans(word) } else { word }
    }
}
