//! System registers.

use super::{Lifted, Lifter};
use crate::ir::{Features, Op, SystemValue, Value};
use crate::isa::Field;
use crate::{ErrorKind, Stage};

impl Lifter<'_, '_> {
    /// A system value, or 0 in a stage that lacks it.
    pub(super) fn system_value(&mut self, mut value: SystemValue) -> Value {
        use SystemValue::*;
        let stage = self.guest.stage;
        // A patch is taken to start its warp, so that "lane - invocation + k" names its vertex k.
        if (stage, value) == (Stage::TessControl, Lane) {
            value = Invocation;
        }
        let exists = match value {
            ThreadX | ThreadY | ThreadZ | GroupX | GroupY | GroupZ | GroupThreads => stage == Stage::Compute,
            Invocation => matches!(stage, Stage::TessControl | Stage::Geometry),
            InputVertices => matches!(stage, Stage::TessControl | Stage::TessEval | Stage::Geometry),
            OrderingTicket => stage == Stage::Fragment,
            _ => true,
        };
        if !exists {
            return Value::ZERO;
        }
        if value == Lane {
            self.uses(Features::WARP);
        }
        self.ir.body.interface.system_values |= 1 << value as u32;
        self.ir.make(Op::System, value as u16, [])
    }

    pub(super) fn system_register(&mut self) -> Lifted {
        use SystemValue::*;
        let number = self.get(Field::Number);
        let value = match number {
            0x00 => self.system_value(Lane),
            0x0f => self.system_value(OrderingTicket),
            0x10 | 0x1d => {
                // In the invocation info, the low byte numbers the primitive within its batch: always the first here.
                let vertices = self.system_value(InputVertices);
                self.ir.shift_left(vertices, if number == 0x10 { 8 } else { 16 })
            }
            0x11 => self.system_value(Invocation),
            0x12 => self.system_value(YDirection),
            0x13 if self.guest.stage == Stage::Fragment => {
                let helper = self.ir.make(Op::IsHelper, 0, []);
                self.ir.select_constants(helper, u32::MAX, 0)
            }
            0x13 | 0x1c | 0xff => Value::ZERO,
            0x1e | 0x1f => self.ir.float(1.0),
            0x20 => {
                let [x, y, z] = [ThreadX, ThreadY, ThreadZ].map(|axis| self.system_value(axis));
                let xy = self.ir.bit_insert(x, y, 16, 10);
                self.ir.bit_insert(xy, z, 26, 6)
            }
            0x21..=0x23 => self.system_value([ThreadX, ThreadY, ThreadZ][number as usize - 0x21]),
            0x25..=0x27 => self.system_value([GroupX, GroupY, GroupZ][number as usize - 0x25]),
            0x28 => self.system_value(GroupThreads),
            0x2e..=0x31 | 0x34 | 0x35 => return Err(ErrorKind::Untranslatable("a window onto shared or local memory")),
            0x38..=0x3c => self.lane_mask(number - 0x38),
            _ => {
                self.approximate("clocks, counters and the numbers of hardware units read 0");
                Value::ZERO
            }
        };
        self.set_result(value);
        Ok(())
    }

    /// The lanes equal to, less than, at most, greater than, or at least this one.
    fn lane_mask(&mut self, relation: u32) -> Value {
        let (pattern, invert) = [(1u32, false), (!0, true), (!1, true), (!1, false), (!0, false)][relation as usize];
        let lane = self.system_value(SystemValue::Lane);
        let mask = self.ir.shift_left(pattern, lane);
        self.ir.invert_if(mask, invert)
    }
}
