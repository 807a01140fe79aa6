//! What is known of a word's bits without running the program.

use super::{Builder, Op, Reach, SystemValue, Value};

/// How many operations deep a question looks.
const DEPTH: u32 = 5;

impl Builder {
    /// How many of the word's lowest bits are surely 0.
    pub fn trailing_zeros(&self, value: Value) -> u32 {
        self.zeros_within(value, DEPTH)
    }

    /// A number that the word, taken without sign, never exceeds.
    pub fn upper_bound(&self, value: Value) -> u32 {
        self.bound_within(value, DEPTH)
    }

    /// The run-time part of an address, and where that can lead.
    pub fn reach(&self, address: Value) -> (Value, Reach) {
        let sum = self.defined_by(address, Op::IAdd);
        let (index, base) = sum.and_then(|sum| Some((sum.a(), self.as_constant(sum.b())?))).unwrap_or((address, 0));
        let zeros = self.trailing_zeros(index).min(Reach::MOST_ZEROS);
        (index, Reach { base, zeros, most: self.upper_bound(index) })
    }

    fn zeros_within(&self, value: Value, depth: u32) -> u32 {
        let inst = self.inst(value);
        let zeros = |index| self.zeros_within(inst.arg(index), depth - 1);
        match inst.op {
            Op::Constant => inst.args[0].trailing_zeros(),
            _ if depth == 0 => 0,
            Op::ShiftLeft => (zeros(0) + self.as_constant(inst.b()).unwrap_or(0) % 32).min(32),
            Op::IMul => (zeros(0) + zeros(1)).min(32),
            Op::Mul16 if inst.mode == 0 => (zeros(0) + zeros(1)).min(16),
            Op::BitAnd => zeros(0).max(zeros(1)),
            Op::IAdd | Op::ISub | Op::BitOr | Op::BitXor | Op::IMin | Op::IMax => match zeros(1) {
                0 => 0,
                second => second.min(zeros(0)),
            },
            Op::BitInsert => zeros(0).min((inst.args[2] & 0xff) + zeros(1)),
            Op::Select => zeros(1).min(zeros(2)),
            _ => 0,
        }
    }

    fn bound_within(&self, value: Value, depth: u32) -> u32 {
        let inst = self.inst(value);
        let bound = |index| self.bound_within(inst.arg(index), depth - 1);
        let count = || self.as_constant(inst.b()).filter(|&count| count < 32);
        let unsigned = inst.mode == 0;
        match inst.op {
            Op::Constant => inst.args[0],
            Op::BitExtract if unsigned => u32::MAX >> (32 - inst.args[2]),
            Op::BitCount => 32,
            Op::System => match SystemValue::ALL[usize::from(inst.mode)] {
                SystemValue::Lane => 31,
                SystemValue::QuadLane => 3,
                SystemValue::Invocation | SystemValue::InputVertices => 127,
                SystemValue::ThreadX | SystemValue::ThreadY | SystemValue::ThreadZ => 1023,
                _ => u32::MAX,
            },
            _ if depth == 0 => u32::MAX,
            Op::BitAnd => bound(1).min(bound(0)),
            Op::IMin if unsigned => bound(1).min(bound(0)),
            Op::IAdd => bound(0).saturating_add(bound(1)),
            Op::IMul => bound(0).saturating_mul(bound(1)),
            Op::Mul16 if unsigned => bound(0).min(0xffff) * bound(1).min(0xffff),
            Op::BitOr | Op::BitXor => u32::MAX.checked_shr((bound(0) | bound(1)).leading_zeros()).unwrap_or(0),
            Op::ShiftLeft => count().map_or(u32::MAX, |count| bound(0).saturating_mul(1 << count)),
            Op::ShiftRight if unsigned => count().map_or(u32::MAX, |count| bound(0) >> count),
            Op::Select => bound(1).max(bound(2)),
            _ => u32::MAX,
        }
    }
}
