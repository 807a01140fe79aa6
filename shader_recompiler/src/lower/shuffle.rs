//! Shuffles and quad exchanges on a device that lacks them.

use rspirv::spirv::Op as Spv;

use crate::ir::{Inst, Op, SystemValue};
use crate::spirv::Emitter;
use crate::spirv::module::{Id, Scalar, Ty, Val};

impl Emitter<'_, '_> {
    /// Each lane in turn tells all the others its value.
    pub fn shuffle_by_broadcasts(&mut self, scope: Id, value: Val, source: Val) -> Val {
        let lanes = self.reflection.required_subgroup_size.unwrap_or(self.traits.subgroup.max_size).min(128);
        self.m.call(("shuffle", 0), Ty::U32, [value, source], |m, [value, source]| {
            (0..lanes).fold(value, |result, lane| {
                let lane = m.uint(lane);
                let (theirs, is_source) =
                    (m.op(Spv::GroupNonUniformBroadcast, Ty::U32, [scope, value.id, lane.id]), m.eq(source, lane));
                m.select(is_source, theirs, result)
            })
        })
    }

    /// A fine derivative is the difference to a neighbour. For 16-bit numbers it is exact, so a word goes in two halves.
    pub fn quad_exchange_by_derivatives(&mut self, inst: &Inst, word: Val) -> Val {
        let (lane, bits) = (self.system_value(SystemValue::QuadLane), self.m.cast(Ty::U32, word));
        let halves = [self.m.and(bits, 0xffff), self.m.shr(bits, 16)];
        let halves = self.m.vector(&halves);
        let mut halves = self.m.convert(Spv::ConvertUToF, Scalar::F32, halves);
        for axis in 0..2 {
            let (bit, is_broadcast) = (inst.mode >> axis & 1 != 0, inst.op == Op::QuadBroadcast);
            if !bit && !is_broadcast {
                continue;
            }
            let side = self.m.and(lane, 1 << axis);
            let (is_second, slope) = (self.m.ne(side, 0), self.fine_derivative(axis, halves));
            // What the second lane along this axis takes, and what the first does.
            let for_second = if is_broadcast && bit { halves } else { self.m.fsub(halves, slope) };
            let for_first = if is_broadcast && !bit { halves } else { self.m.fadd(halves, slope) };
            halves = self.m.select(is_second, for_second, for_first);
        }
        let halves = self.m.convert(Spv::ConvertFToU, Scalar::U32, halves);
        let [low, high] = self.m.lanes(halves);
        let high = self.m.shl(high, 16);
        let bits = self.m.or(low, high);
        self.m.cast(word.ty, bits)
    }
}
