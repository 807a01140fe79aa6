//! A sample with gradients, where TXD has no form for it.
//!
//! Compilers then write four TEX, each between SAM and RAM. In round k, the quad takes lane k's coordinates, adds its
//! gradients lane by lane, and hands lane 0's result back to lane k. All four become one sample with gradients.

use super::Lifter;
use crate::TextureType;
use crate::ir::{Access, Level, Op, TextureOp, Value};

/// The lanes of a quad to the right, and below.
const RIGHT: u32 = 0b1010;
const BELOW: u32 = 0b1100;
/// How far back the same sample of an earlier round is looked for.
const ROUND_VALUES: usize = 512;

impl Lifter<'_, '_> {
    /// If `op` is one round: the sample that each lane would make for itself, and the lane whose turn it is.
    pub(super) fn own_sample(&self, op: &TextureOp) -> Option<(TextureOp, u16)> {
        let shape =
            op.shape.filter(|_| self.whole_quad && (op.access, op.level) == (Access::Sample, Level::Implicit))?;
        let mut turn = None;
        let mut own = |value: Value| match self.ir.defined_by(value, Op::QuadBroadcast) {
            Some(broadcast) => (*turn.get_or_insert(broadcast.mode) == broadcast.mode).then(|| broadcast.a()),
            // Only lane 0's result is kept, so the first round need not move what has no gradient.
            None => Some(value),
        };
        let (mut sample, mut across, mut down) = (*op, [Value::ZERO; 3], [Value::ZERO; 3]);
        for axis in 0..shape.coordinates() {
            let place = if shape.layer() == TextureType::Cube {
                self.without_scale(op.coordinates[axis])
            } else {
                op.coordinates[axis]
            };
            let (step_down, place) = self.step_in_lanes(place, BELOW)?;
            let (step_across, place) = self.step_in_lanes(place, RIGHT)?;
            (sample.coordinates[axis], across[axis], down[axis]) = (own(place)?, own(step_across)?, own(step_down)?);
        }
        sample.level = Level::Gradients(across, down);
        sample.handle = own(op.handle)?;
        if let Some(reference) = op.reference {
            sample.reference = Some(own(reference)?);
        }
        let masked_layer = self.ir.defined_by(op.layer, Op::BitAnd).map(|masked| masked.a());
        sample.layer = own(masked_layer.unwrap_or(op.layer))?;
        Some((sample, turn?))
    }

    /// The step and the base, if `value` is their sum in these lanes and the base in the others.
    fn step_in_lanes(&self, value: Value, lanes: u32) -> Option<(Value, Value)> {
        let (named, sum, base) = self.as_quad_choice(value)?;
        let sum = self.ir.defined_by(sum, Op::FAdd)?;
        (named == lanes && sum.b() == base).then_some((sum.a(), base))
    }

    /// A cube's coordinates are divided by the largest of them, which changes no direction.
    fn without_scale(&self, coordinate: Value) -> Value {
        let scaled =
            self.ir.defined_by(coordinate, Op::FMul).filter(|product| self.ir.inst(product.b()).op == Op::Reciprocal);
        scaled.map_or(coordinate, |product| product.a())
    }

    /// The row of an equal sample that an earlier round made in this block.
    pub(super) fn earlier_round(&self, op: &TextureOp) -> Option<Value> {
        let insts = (0..self.ir.next_value().0).rev().map(|index| (Value(index), self.ir.inst(Value(index))));
        let (row, inst) = insts.take(ROUND_VALUES).find(|(_, inst)| inst.op == Op::Texture || inst.op.has_effect())?;
        (inst.op == Op::Texture && self.ir.body.texture_ops[inst.args[0] as usize] == *op).then_some(row)
    }
}
