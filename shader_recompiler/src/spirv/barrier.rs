//! Barriers and fences.

use rspirv::spirv::{MemorySemantics, Op as Spv, Scope};

use super::Emitter;
use crate::Stage;
use crate::ir::Inst;

impl Emitter<'_, '_> {
    pub fn barrier(&mut self) {
        self.flush_outputs();
        let (scope, semantics) = match self.stage {
            Stage::TessControl => (Scope::Invocation, MemorySemantics::RELAXED),
            _ => (Scope::Workgroup, self.ordered_memory()),
        };
        self.wait_for_workgroup(scope, semantics);
    }

    pub fn wait_for_workgroup(&mut self, scope: Scope, semantics: MemorySemantics) {
        let operands = [Scope::Workgroup as u32, scope as u32, semantics.bits()].map(|word| self.m.uint(word).id);
        self.m.statement(Spv::ControlBarrier, &operands);
    }

    pub(super) fn fence(&mut self, inst: &Inst) {
        if self.quirks.fence_waits {
            return self.approximate("under `fence_waits`, other workgroups may see a thread's writes in any order");
        }
        let scope = if inst.mode == 0 && self.stage == Stage::Compute { Scope::Workgroup } else { Scope::Device };
        let operands = [scope as u32, self.ordered_memory().bits()].map(|word| self.m.uint(word).id);
        self.m.statement(Spv::MemoryBarrier, &operands);
    }

    fn ordered_memory(&self) -> MemorySemantics {
        let mut semantics =
            MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, self.stage == Stage::Compute);
        semantics
    }
}
