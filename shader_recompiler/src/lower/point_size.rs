//! A point's size without `late_point_size`: only the vertex stage has the built-in, so stages pass it in a location.

use crate::Stage;
use crate::attribute::POINT_SIZE;
use crate::ir::Value;
use crate::spirv::Emitter;
use crate::spirv::interface::Place;

impl Emitter<'_, '_> {
    /// Whether the size that this stage reads, or writes, is not in the built-in.
    pub fn lacks_point_size(&self, output: bool) -> bool {
        let is_from_lone_vertex_stage = output && self.stage == Stage::Vertex && self.link.is_last;
        !(self.traits.late_point_size || is_from_lone_vertex_stage)
    }

    /// The place that stands for the built-in, unless nothing can read it.
    pub fn point_size_copy(&mut self, output: bool) -> Option<Place> {
        if output && self.link.draws_points && self.state.fixed_point_size {
            self.approximate("without `late_point_size`, points that a later stage makes are one pixel wide");
        }
        self.passed_copy(output, POINT_SIZE)
    }

    /// Fails if points are to be drawn with this size, but will be one pixel wide.
    pub fn check_point_size(&mut self, size: Value) {
        let matters = self.link.draws_points && !self.state.fixed_point_size;
        if matters && self.lacks_point_size(true) {
            self.require(self.constant(size) == Some(1f32.to_bits()), "late_point_size");
        }
    }
}
