//! Writes attributes. Stores are held back until control flow moves, so that a whole row goes in one.

use std::mem::offset_of;

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass};

use super::Emitter;
use super::builtins::Key;
use super::interface::{PATCH_DATA, Place};
use super::module::{Id, Ty, Val};
use crate::attribute::{self, set_bits};
use crate::ir::{Inst, SystemValue, Value};
use crate::{DepthMode, PushConstants, Stage, link};

/// The stores that are held back: by whether they are per patch, and by row.
pub(super) struct Pending {
    rows: [u64; 2],
    words: [[[Option<Value>; 4]; 64]; 2],
}

impl Default for Pending {
    fn default() -> Self {
        Self { rows: [0; 2], words: [[[None; 4]; 64]; 2] }
    }
}

impl Pending {
    pub fn clear(&mut self) {
        self.rows = [0; 2];
    }

    /// Takes the words of a row.
    pub fn take(&mut self, patch: bool, row: u32) -> [Option<Value>; 4] {
        let rows = &mut self.rows[usize::from(patch)];
        let is_pending = *rows >> row & 1 != 0;
        *rows &= !(1 << row);
        if is_pending { self.words[usize::from(patch)][row as usize] } else { [None; 4] }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn store_output(&mut self, inst: &Inst) {
        let (patch, address) = (inst.mode != 0, inst.args[1]);
        if address == attribute::POINT_SIZE && !patch {
            self.check_point_size(inst.a());
        }
        let mut words = self.pending.take(patch, address / 16);
        words[address as usize / 4 % 4] = Some(inst.a());
        self.pending.words[usize::from(patch)][address as usize / 16] = words;
        self.pending.rows[usize::from(patch)] |= 1 << (address / 16);
    }

    #[inline]
    pub(super) fn flush_outputs(&mut self) {
        if self.pending.rows != [0; 2] {
            self.flush_rows();
        }
    }

    fn flush_rows(&mut self) {
        for patch in [false, true] {
            let rows = self.pending.rows[usize::from(patch)];
            let vertex = (self.stage == Stage::TessControl && !patch && rows != 0)
                .then(|| self.system_value(SystemValue::Invocation).id);
            for row in set_bits(rows) {
                let words = self.pending.take(patch, row);
                self.store_row(patch, row, words, vertex);
            }
        }
    }

    fn store_row(&mut self, patch: bool, row: u32, words: [Option<Value>; 4], vertex: Option<Id>) {
        let interface = &self.input.program.interface;
        let written = if patch { &interface.patch_outputs } else { &interface.outputs }.row(row);
        let is_whole = (0..4).all(|component| words[component].is_some() || written >> component & 1 == 0);
        let is_numbered = |address| if patch { address >= PATCH_DATA } else { link::has_location(address) };
        let is_kept = patch || self.link.kept_rows >> row & 1 != 0;
        let is_position = !patch && row * 16 == attribute::POSITION;
        if !patch {
            self.reflection.outputs.insert_row(row, written);
        }
        if !self.recorded.is_empty() {
            self.record_row(row, words);
        }

        if is_whole && (is_position || is_numbered(row * 16)) {
            if !is_position && !is_kept {
                return;
            }
            let variable =
                if is_position { self.position_variable() } else { self.row_variable(true, patch, row, Ty::ROW) };
            // The next stage reads no word that is never written, but the rasteriser does.
            let present = words.into_iter().enumerate().filter_map(|(index, word)| Some((index, word?)));
            let vector = if is_position { None } else { self.existing_vector(present) };
            let vector = vector.unwrap_or_else(|| self.output_vector(Ty::F32, words));
            let pointer = self.point_at(true, Place { variable, ty: Ty::ROW, index: None }, vertex);
            return self.m.store(pointer, vector);
        }
        for (component, word) in (0..).zip(words) {
            let (Some(word), address) = (word, row * 16 + component * 4) else { continue };
            let place = match is_numbered(address) {
                true if !is_kept => None,
                true => Some(Place {
                    variable: self.row_variable(true, patch, row, Ty::ROW),
                    ty: Ty::F32,
                    index: Some(component),
                }),
                false => self.builtin_output(patch, address),
            };
            for place in place.into_iter().chain(self.clip_distance_copy(patch, address)) {
                let (pointer, word) = (
                    self.point_at(true, place, vertex),
                    if place.ty == Ty::F32 { self.float(word) } else { self.int(word) },
                );
                self.m.store(pointer, word);
            }
        }
    }

    /// A row of `ty`, with (0, 0, 0, 1) for the words that are missing.
    pub(super) fn output_vector(&mut self, ty: Ty, words: [Option<Value>; 4]) -> Val {
        if let Some(vector) =
            self.existing_vector(words.into_iter().map(|word| word.unwrap_or(Value::ZERO)).enumerate())
        {
            return self.m.cast(ty.times(4), vector);
        }
        let lanes = [0, 1, 2, 3].map(|component| match (words[component], ty == Ty::F32) {
            (Some(word), true) => self.float(word),
            (Some(word), false) => self.int(word),
            (None, true) => self.m.float(if component == 3 { 1.0 } else { 0.0 }),
            (None, false) => self.m.uint((component == 3).into()),
        });
        let is_constant = words.into_iter().flatten().all(|word| self.constant(word).is_some());
        let vector = if is_constant { self.m.constant_vector(&lanes) } else { self.m.vector(&lanes) };
        self.m.cast(ty.times(4), vector)
    }

    fn clip_distance_copy(&mut self, patch: bool, address: u32) -> Option<Place> {
        (!patch && self.copies_clip_distance(address)).then(|| Place {
            variable: self.row_variable(true, false, address / 16, Ty::ROW),
            ty: Ty::F32,
            index: Some(address / 4 % 4),
        })
    }

    pub(super) fn position_variable(&mut self) -> Id {
        self.builtin(true, BuiltIn::Position, Ty::ROW, [None, self.vertex_count(true)])
    }

    pub(super) fn builtin_output(&mut self, patch: bool, address: u32) -> Option<Place> {
        let (builtin, length) = match address {
            _ if patch => return self.passed_builtin(true, true, address),
            attribute::PRIMITIVE_ID if self.stage == Stage::Geometry => (BuiltIn::PrimitiveId, None),
            attribute::LAYER | attribute::VIEWPORT if self.link.is_last => (self.routing_builtin(address, true)?, None),
            attribute::VIEWPORT_MASK if self.link.is_last && self.traits.viewport_mask => {
                self.m.capability(Capability::ShaderViewportMaskNV);
                self.m.extension("SPV_NV_viewport_array2", None);
                self.m.extension("SPV_EXT_shader_viewport_index_layer", None);
                (BuiltIn::ViewportMaskNV, Some(1))
            }
            attribute::VIEWPORT_MASK if self.link.is_last => {
                self.approximate("without `viewport_mask`, a primitive goes to one viewport only");
                return None;
            }
            _ => return self.passed_builtin(true, false, address),
        };
        Some(Place {
            variable: self.builtin(true, builtin, Ty::U32, [length, None]),
            ty: Ty::U32,
            index: length.map(|_| 0),
        })
    }

    pub(super) fn end_thread(&mut self) {
        match self.stage {
            Stage::Fragment => self.finish_fragment(),
            // What a geometry program has not emitted is lost.
            Stage::Geometry => self.pending.clear(),
            _ => self.finish_vertex(),
        }
        self.m.terminate(Spv::Return, []);
    }

    /// Stores what is held back, and before the rasteriser applies the state that Vulkan has no switch for.
    pub(super) fn finish_vertex(&mut self) {
        if !self.link.is_last {
            return self.flush_outputs();
        }
        let outputs = &self.input.program.interface.outputs;
        if outputs.row(attribute::POSITION / 16) == 0 {
            self.store_row(false, attribute::POSITION / 16, [None; 4], None);
        }
        self.flush_outputs();
        self.record_defaults(0);
        if self.link.mixed_rows != [0; 2] {
            self.copy_mixed_rows();
        }
        if self.adjusts_position() {
            self.adjust_position();
        }

        if self.link.draws_points && (self.state.fixed_point_size || !outputs.contains(attribute::POINT_SIZE)) {
            let size = self.push_constant(Ty::F32, offset_of!(PushConstants, point_size), None);
            self.store_builtin(attribute::POINT_SIZE, size);
        }
        if self.state.resolution_scaling && (self.link.draws_points || outputs.contains(attribute::POINT_SIZE)) {
            self.scale_point_size();
        }
        // Every distance in the array clips, unless it is 0.
        for index in (0..self.clip_distance_count(true)).filter(|index| self.state.clip_distances >> index & 1 == 0) {
            let zero = self.m.float(0.0);
            self.store_builtin(attribute::CLIP_DISTANCE + index * 4, zero);
        }
    }

    fn store_builtin(&mut self, address: u32, value: Val) {
        if let Some(place) = self.passed_builtin(true, false, address) {
            let pointer = self.point_at(true, place, None);
            self.m.store(pointer, value);
        }
    }

    fn halves_depth(&self) -> bool {
        self.state.depth_mode == DepthMode::MinusOneToOne && !self.traits.depth_clip_control
    }

    /// Whether the rasteriser gets another position than the program wrote.
    pub(super) fn adjusts_position(&self) -> bool {
        self.halves_depth() || !self.state.viewport_transform
    }

    fn adjust_position(&mut self) {
        let variable = self.position_variable();
        let position = self.m.load(Ty::ROW, variable);
        let mut lanes: [Val; 4] = self.m.lanes(position);
        if self.halves_depth() {
            let sum = self.m.fadd(lanes[2], lanes[3]);
            let sum = self.precise(sum);
            lanes[2] = self.m.fmul(sum, 0.5);
        }
        if !self.state.viewport_transform {
            for (axis, lane) in lanes[..2].iter_mut().enumerate() {
                let size = self.push_constant(Ty::F32, offset_of!(PushConstants, viewport_size) + axis * 4, None);
                let doubled = self.m.fmul(*lane, 2.0);
                let scaled = self.m.fdiv(doubled, size);
                *lane = self.m.fsub(scaled, 1.0);
            }
        }
        let position = self.m.vector(&lanes);
        self.m.store(variable, position);
    }

    /// Declares the output for a colour target, or for its second source.
    pub(super) fn color_variable(&mut self, output: u32, ty: Ty) -> Id {
        let row = attribute::GENERIC / 16 + output;
        if !(self.state.dual_source && output == 1) {
            return self.row_variable(true, false, row, ty);
        }
        self.require(self.traits.dual_source_blend, "dual_source_blend");
        self.variable(Key::Named("second_source"), |this| {
            let ty = this.m.ty(ty);
            let variable = this.m.variable(StorageClass::Output, ty);
            this.m.decorate(variable, Decoration::Location, [0]);
            this.m.decorate(variable, Decoration::Index, [1]);
            variable
        })
    }
}
