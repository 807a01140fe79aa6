//! Warps and quads on the host's subgroups. A subgroup of more than 32 lanes holds several warps.

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, Op as Spv, Scope};

use super::Emitter;
use super::builtins::Key;
use super::module::{Id, Scalar, Ty, Val};
use crate::ir::{Inst, Op, Value};
use crate::{Stage, lower};

impl Emitter<'_, '_> {
    /// Whether this stage has subgroups, with an operation that the device `offers`.
    fn has_subgroup(&self, offers: bool) -> bool {
        // A pass has no lockstep to stand in for ballots, and without them must not number its lanes either.
        let subgroup = &self.traits.subgroup;
        offers && subgroup.stages.contains(self.runs_as().into()) && (subgroup.ballot || !self.is_pass())
    }

    /// Prepares for an operation on the warp, and gives its scope. Without one, a thread is a warp of its own.
    fn subgroup(&mut self, capability: Capability, offered: bool) -> Option<Id> {
        if !self.has_subgroup(offered) {
            self.approximate("the stage has no subgroups, so each thread is the only one in its warp");
            return None;
        }
        let subgroup = self.traits.subgroup;
        if (subgroup.min_size, subgroup.max_size) != (lower::WARP, lower::WARP)
            && subgroup.pinnable.contains(self.runs_as().into())
        {
            self.reflection.required_subgroup_size = Some(lower::WARP);
        } else if subgroup.min_size < lower::WARP && self.stage != Stage::Compute {
            self.approximate("subgroups are narrow, so warps are only partly filled");
        }
        if self.traits.maximal_reconvergence {
            self.variable(Key::Named("main"), |this| {
                this.m.extension("SPV_KHR_maximal_reconvergence", None);
                this.m.execution_mode(ExecutionMode::MaximallyReconvergesKHR, &[]);
                this.m.main()
            });
        }
        self.m.capability(Capability::GroupNonUniform);
        self.m.capability(capability);
        Some(self.m.uint(Scope::Subgroup as u32).id)
    }

    /// The lane in the subgroup, if that may hold more than one warp.
    fn lane_in_wide_subgroup(&mut self) -> Option<Val> {
        let is_wide = self.traits.subgroup.max_size > lower::WARP && self.reflection.required_subgroup_size.is_none();
        is_wide.then(|| self.load_builtin(BuiltIn::SubgroupLocalInvocationId, Ty::U32))
    }

    pub(super) fn lane_in_warp(&mut self) -> Val {
        let lane = if self.lockstep {
            self.thread_index()
        } else if self.has_subgroup(true) {
            self.subgroup(Capability::GroupNonUniform, true);
            self.load_builtin(BuiltIn::SubgroupLocalInvocationId, Ty::U32)
        } else {
            // An evaluation program only asks in order to name its own vertex.
            return self.m.uint(0);
        };
        self.m.and(lane, lower::WARP - 1)
    }

    pub(super) fn lane_in_quad(&mut self) -> Val {
        if self.stage != Stage::Fragment {
            let lane = self.lane_in_warp();
            return self.m.and(lane, 3);
        }
        let coordinate = self.load_builtin(BuiltIn::FragCoord, Ty::ROW);
        let pixel = self.m.convert(Spv::ConvertFToU, Scalar::U32, coordinate);
        let parity = self.m.and(pixel, 1);
        let [x, y] = self.m.lanes(parity);
        let row = self.m.shl(y, 1);
        self.m.or(x, row)
    }

    pub(super) fn ballot(&mut self, inst: &Inst) -> Val {
        let truth = self.truth(inst.a());
        if self.lockstep {
            return self.ballot_in_lockstep(truth);
        }
        let Some(scope) = self.subgroup(Capability::GroupNonUniformBallot, self.traits.subgroup.ballot) else {
            let one = self.m.uint(1);
            return self.m.select(truth, one, 0);
        };
        let lanes = self.m.op(Spv::GroupNonUniformBallot, Ty::U32.times(4), [scope, truth.id]);
        let first = self.m.lane(lanes, 0);
        let Some(lane) = self.lane_in_wide_subgroup() else { return first };
        // Selects, as some drivers fail on a run-time index into a ballot.
        (1..self.traits.subgroup.max_size.min(128) / lower::WARP).fold(first, |earlier, warp| {
            let (is_later, word) = (self.m.ge(lane, warp * lower::WARP), self.m.lane(lanes, warp));
            self.m.select(is_later, word, earlier)
        })
    }

    pub(super) fn shuffle(&mut self, inst: &Inst) -> Val {
        let (value, mut source) = (self.int(inst.a()), self.int(inst.b()));
        if self.lockstep {
            return self.shuffle_in_lockstep(value, source);
        }
        let subgroup = self.traits.subgroup;
        let shuffles = subgroup.shuffle && !self.quirks.wrong_subgroup_shuffle;
        let capability = if shuffles { Capability::GroupNonUniformShuffle } else { Capability::GroupNonUniformBallot };
        let Some(scope) = self.subgroup(capability, shuffles || subgroup.ballot) else { return value };
        if let Some(lane) = self.lane_in_wide_subgroup() {
            let first = self.m.and(lane, !(lower::WARP - 1));
            source = self.m.or(first, source);
        }
        if shuffles {
            self.m.op(Spv::GroupNonUniformShuffle, Ty::U32, [scope, value.id, source.id])
        } else {
            self.shuffle_by_broadcasts(scope, value, source)
        }
    }

    pub(super) fn quad_exchange(&mut self, value: Value, inst: &Inst) -> Val {
        let word = self.like(value, inst.a());
        if self.stage != Stage::Fragment {
            self.approximate("only fragments have quads, so a thread is its own neighbour");
            return word;
        }
        if !self.has_subgroup(self.traits.subgroup.quad) {
            return self.quad_exchange_by_derivatives(inst, word);
        }
        self.m.capability(Capability::GroupNonUniform);
        self.m.capability(Capability::GroupNonUniformQuad);
        let (op, operand) = if inst.op == Op::QuadSwap {
            (Spv::GroupNonUniformQuadSwap, inst.mode - 1)
        } else {
            (Spv::GroupNonUniformQuadBroadcast, inst.mode)
        };
        let [scope, operand] = [Scope::Subgroup as u32, operand.into()].map(|word| self.m.uint(word).id);
        self.m.op(op, word.ty, [scope, word.id, operand])
    }

    pub(super) fn derivative(&mut self, inst: &Inst) -> Val {
        let value = self.float(inst.a());
        self.fine_derivative(inst.mode.into(), value)
    }

    /// Along x for axis 0, and along y for axis 1.
    pub fn fine_derivative(&mut self, axis: usize, value: Val) -> Val {
        self.m.capability(Capability::DerivativeControl);
        self.m.unary([Spv::DPdxFine, Spv::DPdyFine][axis], value)
    }
}
