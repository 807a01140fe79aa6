//! The ends of the section that fragments of one pixel run in order.

use rspirv::spirv::{Capability, ExecutionMode, Op as Spv};

use super::Emitter;
use crate::ir::Value;

impl Emitter<'_, '_> {
    /// Begins or ends the section, if it does so before `value`.
    pub(super) fn mark_interlock(&mut self, value: Value) {
        let Some(section) = self.body.interlocked.as_ref().filter(|_| self.m.block().is_some()) else { return };
        if !self.traits.fragment_interlock {
            return self.approximate("without `fragment_interlock`, the fragments of a pixel run in any order");
        }
        if value == section.start {
            self.m.capability(Capability::FragmentShaderPixelInterlockEXT);
            self.m.extension("SPV_EXT_fragment_shader_interlock", None);
            self.m.execution_mode(ExecutionMode::PixelInterlockOrderedEXT, &[]);
            self.m.statement(Spv::BeginInvocationInterlockEXT, &[]);
        }
        if value == section.end {
            self.m.statement(Spv::EndInvocationInterlockEXT, &[]);
        }
    }
}
