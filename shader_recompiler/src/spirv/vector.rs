//! The vector operations that [`Vectors`](crate::passes::Vectors) found.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Ty, Val};
use crate::ir::{Inst, Op, Value};
use crate::passes::{Demand, Lane, Role, Vector, lane_operands};

impl Emitter<'_, '_> {
    /// Emits the whole operation at its first lane, and takes out each lane that a scalar operation wants.
    pub(super) fn lane_of_vector(&mut self, value: Value, inst: &Inst, lane: Lane) {
        if self.demands.vectors.all[lane.vector()].leader == value {
            let vector = self.demands.vectors.all[lane.vector()];
            self.values.vectors[lane.vector()] = self.vector_operation(inst, &vector).id;
        }
        if self.demand(value) != Demand::VECTOR {
            let scalar = self.take_lane(lane);
            self.define(value, scalar);
        }
    }

    pub(super) fn take_lane(&mut self, lane: Lane) -> Val {
        let whole = self.whole_vector(lane.vector());
        self.m.lane(whole, lane.index() as u32)
    }

    fn whole_vector(&mut self, vector: usize) -> Val {
        match self.values.vectors[vector] {
            0 => self.row_as_floats(self.demands.vectors.all[vector].leader),
            id => Val { id, ty: Ty::ROW },
        }
    }

    fn vector_operation(&mut self, inst: &Inst, vector: &Vector) -> Val {
        if let (Op::FMul, Some(shared)) = (inst.op, vector.roles[..2].iter().position(|&role| role == Role::Shared)) {
            let (lanes, scalar) = (self.vector_operand(inst, vector, 1 - shared), self.float(inst.arg(shared)));
            let product = self.m.op(Spv::VectorTimesScalar, Ty::ROW, [lanes.id, scalar.id]);
            return self.precise(product);
        }
        let count = lane_operands(inst).unwrap_or(1);
        let a = self.vector_operand(inst, vector, 0);
        let [b, c] = [1, 2].map(|operand| (operand < count).then(|| self.vector_operand(inst, vector, operand)));
        match (inst.op, b) {
            (Op::FMin, Some(b)) => self.m.glsl(Glsl::NMin, [a, b]),
            (Op::FMax, Some(b)) => self.m.glsl(Glsl::NMax, [a, b]),
            (op, Some(b)) => self.host_arithmetic(op, a, b, c),
            (Op::FNeg, _) => self.m.unary(Spv::FNegate, a),
            (Op::FAbs, _) => self.m.glsl(Glsl::FAbs, [a]),
            _ => self.saturate(a),
        }
    }

    fn vector_operand(&mut self, inst: &Inst, vector: &Vector, operand: usize) -> Val {
        let first = inst.arg(operand);
        match (vector.roles[operand], self.demands.vectors.lane(first)) {
            (Role::Lanes, Some(lane)) => self.whole_vector(lane.vector()),
            (Role::Constants, _) => {
                let constants = vector
                    .lanes
                    .map(|lane| if lane == Value::ZERO { first } else { self.body.inst(lane).arg(operand) });
                if constants == [first; 4] {
                    return self.m.constant(Ty::ROW, self.body.inst(first).args[0].into());
                }
                let constants = constants.map(|constant| self.float(constant));
                self.m.constant_vector(&constants)
            }
            _ => {
                let scalar = self.float(first);
                self.m.shared(Spv::CompositeConstruct, Ty::ROW, [scalar.id; 4])
            }
        }
    }

    /// A vector of four floats that holds each of these values in its own lane, if there is one already.
    pub(super) fn existing_vector(&mut self, values: impl Iterator<Item = (usize, Value)>) -> Option<Val> {
        let mut vector = None;
        for (index, value) in values {
            let lane = self.demands.vectors.lane(value).filter(|lane| lane.index() == index)?;
            (*vector.get_or_insert(lane.vector()) == lane.vector()).then_some(())?;
        }
        Some(self.whole_vector(vector?))
    }
}
