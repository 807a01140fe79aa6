//! Operations within a quad, and the derivatives that compilers write with them.

use super::Lifter;
use super::warp::{BUTTERFLY, INDEXED};
use crate::Stage;
use crate::ir::{Compare, FloatMode, Op, SystemValue, Value};
use crate::isa::Field;

/// SHFL's bounds for segments of four lanes.
const QUAD_BOUNDS: u32 = 0x1c03;

impl Lifter<'_, '_> {
    /// `yes` in the lanes of each quad that `mask` names, and `no` in the others.
    pub(super) fn in_quad_lanes(&mut self, mut mask: u32, mut yes: Value, mut no: Value) -> Value {
        // A lane's broadcast is its own value to it. So a value that is put together lane by lane comes out whole.
        if let Some(broadcast) =
            self.ir.defined_by(yes, Op::QuadBroadcast).filter(|broadcast| mask == 1 << broadcast.mode)
        {
            yes = broadcast.a();
        }
        match (self.ir.defined_by(no, Op::QuadBroadcast), self.as_quad_choice(no)) {
            (Some(broadcast), _) if broadcast.a() == yes => mask |= 1 << broadcast.mode,
            (_, Some((lanes, chosen, rest))) if chosen == yes => (mask, no) = (mask | lanes, rest),
            _ => {}
        }
        match mask {
            0 => return no,
            0xf => return yes,
            _ => {}
        }
        let lane = self.system_value(SystemValue::QuadLane);
        let shifted = self.ir.shift_right(false, mask, lane);
        let bit = self.ir.bit_and(shifted, 1);
        let named = self.ir.compare(Compare::NE, bit, 0);
        self.ir.select(named, yes, no)
    }

    /// The arguments that [`Self::in_quad_lanes`] made `value` from, if it did.
    pub(super) fn as_quad_choice(&self, value: Value) -> Option<(u32, Value, Value)> {
        let select = self.ir.defined_by(value, Op::Select)?;
        let test = self
            .ir
            .defined_by(select.a(), Op::ICompare)
            .filter(|test| (test.mode, test.b()) == (Compare::NE.bits(), Value::ZERO))?;
        let bit = self.ir.defined_by(test.a(), Op::BitAnd).filter(|bit| self.ir.as_constant(bit.b()) == Some(1))?;
        let shifted = self.ir.defined_by(bit.a(), Op::ShiftRight)?;
        let lane = self.ir.defined_by(shifted.b(), Op::System)?;
        (lane.mode == SystemValue::QuadLane as u16).then_some((
            self.ir.as_constant(shifted.a())? & 0xf,
            select.b(),
            select.c(),
        ))
    }

    /// The result of a shuffle with a fixed partner in the same quad, where there are quads.
    pub(super) fn shuffle_in_quad(&mut self, value: Value, operand: Value, bounds: Value) -> Option<Value> {
        let operand = self.ir.as_constant(operand).filter(|&lane| lane < 4)?;
        if (self.guest.stage != Stage::Fragment && !self.whole_quad) || self.ir.as_constant(bounds)? != QUAD_BOUNDS {
            return None;
        }
        let op = match (self.get(Field::Mode), self.ir.inst(value).op) {
            (INDEXED | BUTTERFLY, Op::Constant | Op::QuadBroadcast) => return Some(value),
            (BUTTERFLY, _) if operand == 0 => return Some(value),
            (BUTTERFLY, _) => Op::QuadSwap,
            (INDEXED, _) => Op::QuadBroadcast,
            _ => return None,
        };
        Some(self.ir.make_typed(op, self.ir.inst(value).ty, operand as u16, [value]))
    }

    /// Each lane of a quad has two bits, lane 0 the highest: a + b, b - a, a - b, or b.
    pub(super) fn swizzled_add(&mut self) {
        let mode = FloatMode::empty().rounded(self.get(Field::Rounding)).with(FloatMode::FLUSH, self.flag(Field::Ftz));
        let (a, b, pattern) = (self.a(), self.b(), self.get(Field::Mask));
        let partner = self.ir.defined_by(a, Op::QuadSwap).filter(|swap| self.ir.assuming(swap.a(), self.guard) == b);
        let result = match partner.map(|swap| (swap.mode, pattern, swap.a())) {
            Some((1, 0x99, value)) => self.ir.make(Op::Derivative, 0, [value]),
            Some((2, 0xa5, value)) => self.ir.make(Op::Derivative, 1, [value]),
            _ => [(Op::FAdd, [a, b]), (Op::FSub, [b, a]), (Op::FSub, [a, b])].into_iter().zip(0..).fold(
                b,
                |others, ((op, args), code)| {
                    let lanes = (0..4)
                        .filter(|lane| pattern >> (6 - 2 * lane) & 3 == code)
                        .fold(0, |mask, lane| mask | 1 << lane);
                    let value = self.ir.float_op(op, mode, args);
                    self.in_quad_lanes(lanes, value, others)
                },
            ),
        };
        self.set_float_result(mode, result);
    }
}
