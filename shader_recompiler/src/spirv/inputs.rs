//! Reads attributes.

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, StorageClass};

use super::Emitter;
use super::modes::PATCH_VERTICES;
use super::module::{Id, Scalar, Ty, Val};
use super::values::Row;
use crate::attribute::{self, set_bits};
use crate::ir::{AttributeAccess, Inst, Op, Value};
use crate::{AttributeType, InputTopology, Stage, link};

pub(super) const ROW: Ty = Ty::F32.times(4);
/// In the per-patch space, the outer levels come first, and then the inner ones.
pub(super) const INNER_LEVELS: u32 = 0x10;
pub(super) const PATCH_DATA: u32 = 0x18;

/// Where one word of an attribute lies: a variable, and the index into it after any vertex.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub variable: Id,
    pub ty: Ty,
    pub index: Option<u32>,
}

impl Emitter<'_, '_> {
    pub(super) fn attribute_row(&mut self, value: Value, inst: &Inst) {
        let (access, wanted) = (AttributeAccess::from_bits_retain(inst.mode), self.demand(value).words());
        let (row, patch) = (access.row(), access.contains(AttributeAccess::PATCH));
        let is_output = inst.op == Op::Output || self.is_handed_over(row);
        if self.link.role.is_some() && self.attribute_row_of_role(value, inst, is_output) {
            return;
        }
        if is_output {
            self.flush_outputs();
        } else if !patch {
            self.reflection.inputs.insert_row(row, wanted);
        }
        let written = match (is_output, patch) {
            (true, false) => self.input.program.interface.outputs.row(row),
            (true, true) => self.input.program.interface.patch_outputs.row(row),
            (false, true) => self.link.patch_written.row(row),
            (false, false) if self.stage == Stage::Vertex => self.attribute_type(row).map_or(0, |_| 0xf),
            (false, false) => self.link.written.row(row),
        };
        let is_clip_copy =
            self.stage == Stage::Fragment && (attribute::CLIP_DISTANCE..attribute::POINT_COORD).contains(&(row * 16));
        let is_numbered = |component: u32| {
            if patch {
                row * 16 + component * 4 >= PATCH_DATA
            } else {
                is_clip_copy || link::has_location(row * 16 + component * 4)
            }
        };
        let numbered = set_bits((wanted & written).into())
            .filter(|&component| is_numbered(component))
            .fold(0, |mask, component| mask | 1 << component);

        let arrayed = !patch && self.stage.has_vertex_arrays(is_output);
        let vector = (numbered != 0).then(|| match self.stage {
            _ if is_output => self.load_row(true, patch, row, arrayed.then_some(inst.a())),
            Stage::Vertex => self.vertex_attribute(row),
            Stage::Fragment => self.interpolated_row(access, inst.a()),
            _ => self.load_row(false, patch, row, arrayed.then_some(inst.a())),
        });
        if let Some(vector) = vector.filter(|_| numbered == wanted) {
            return self.define_row(value, Row::Vector(vector));
        }
        if (row * 16, self.stage) == (attribute::POSITION, Stage::Fragment) {
            let coordinate = self.guest_coordinate();
            return self.define_row(value, Row::Vector(coordinate));
        }

        let mut words = [Val { id: 0, ty: Ty::F32 }; 4];
        for component in set_bits(wanted.into()) {
            let (address, is_written) = (row * 16 + component * 4, written >> component & 1 != 0);
            let word = match vector {
                Some(vector) if numbered >> component & 1 != 0 => Some(self.m.lane(vector, component)),
                _ if is_numbered(component) => None,
                _ => self.builtin_attribute(is_output, patch, address, is_written, arrayed.then_some(inst.a())),
            };
            let default = if patch { 0.0 } else { link::default_word(address) };
            words[component as usize] = word.unwrap_or_else(|| self.m.float(default));
        }
        self.define_row(value, Row::Scalars(words));
    }

    pub(super) fn indexed_attribute_row(&mut self, value: Value, inst: &Inst) {
        let (access, interface) = (AttributeAccess::from_bits_retain(inst.mode), &self.body.interface);
        let read = if access.contains(AttributeAccess::PATCH) { interface.patch_inputs } else { interface.inputs };
        let (reach, index, mut chosen) = (access.reach(inst.args[2]), self.int(inst.b()), self.m.constant(ROW, 0));
        for row in set_bits(read.rows()) {
            let Some(offset) = reach.index_of(row * 16) else { continue };
            self.attribute_row(value, &Inst { op: Op::Input, mode: access.at(row * 16).bits(), ..*inst });
            let (words, is_chosen) = (self.row_as_floats(value), self.m.eq(index, offset));
            chosen = self.m.select(is_chosen, words, chosen);
        }
        self.define_row(value, Row::Vector(chosen));
    }

    /// Whether VertexB reads a generic row from VertexA's outputs, as [`Program::combine`](crate::Program::combine) says.
    fn is_handed_over(&mut self, row: u32) -> bool {
        let Some((vertex_a, _)) = &self.input.program.vertex_a else { return false };
        if std::ptr::eq(&**vertex_a, self.body)
            || vertex_a.interface.outputs.row(row) == 0
            || !link::has_location(row * 16)
        {
            return false;
        }
        let is_bound = self.attribute_type(row).is_some();
        if is_bound {
            self.approximate("VertexB reads a vertex attribute whose number VertexA writes as an output");
        }
        !is_bound
    }

    fn attribute_type(&self, row: u32) -> Option<AttributeType> {
        let ty = self.state.attributes.get(row.checked_sub(attribute::GENERIC / 16)? as usize).copied();
        ty.filter(|&ty| ty != AttributeType::Disabled)
    }

    fn vertex_attribute(&mut self, row: u32) -> Val {
        let converts = !self.traits.scaled_vertex_formats;
        let (scalar, conversion) = match self.attribute_type(row) {
            Some(AttributeType::Sint) => (Scalar::I32, None),
            Some(AttributeType::Uint) => (Scalar::U32, None),
            Some(AttributeType::Sscaled) if converts => (Scalar::I32, Some(Spv::ConvertSToF)),
            Some(AttributeType::Uscaled) if converts => (Scalar::U32, Some(Spv::ConvertUToF)),
            _ => (Scalar::F32, None),
        };
        let variable = self.row_variable(false, false, row, Ty::new(scalar, 4));
        let vector = self.m.load(Ty::new(scalar, 4), variable);
        match conversion {
            Some(conversion) => self.m.convert(conversion, Scalar::F32, vector),
            None if scalar == Scalar::I32 => self.m.cast(Ty::U32.times(4), vector),
            None => vector,
        }
    }

    /// The length of the arrays that hold an attribute for each vertex.
    pub fn vertex_count(&self, output: bool) -> Option<u32> {
        match (self.stage, output) {
            (Stage::TessControl, true) => Some(self.output_vertices()),
            (Stage::TessControl | Stage::TessEval, false) => Some(PATCH_VERTICES),
            (Stage::Geometry, false) => Some(self.input_primitive().1),
            _ => None,
        }
    }

    /// The variable of a numbered row.
    pub fn row_variable(&mut self, output: bool, patch: bool, row: u32, ty: Ty) -> Id {
        let known = self.variables.rows[usize::from(output)][usize::from(patch)][row as usize];
        if known != 0 {
            return known;
        }
        let element = self.m.ty(ty);
        let whole =
            self.vertex_count(output).filter(|_| !patch).map_or(element, |count| self.m.array_type(element, count));
        let id = self.m.variable(if output { StorageClass::Output } else { StorageClass::Input }, whole);
        let producer = if output { &self.input.program.interface.outputs } else { &self.link.written };
        let location =
            if patch { link::patch_location(producer, row, self.copied_rows()) } else { link::location(producer, row) };
        if self.stage == Stage::Geometry && !output {
            self.require(location * 4 < self.traits.limits.geometry_inputs, "limits.geometry_inputs");
        }
        self.m.decorate(id, Decoration::Location, [location]);
        if patch {
            self.m.decorate(id, Decoration::Patch, []);
        }
        self.name(id, || {
            format!("{}{}_{:#x}", if patch { "patch_" } else { "" }, if output { "out" } else { "in" }, row * 16)
        });
        self.variables.rows[usize::from(output)][usize::from(patch)][row as usize] = id;
        id
    }

    /// The index of a vertex, kept within its array.
    fn vertex_index(&mut self, output: bool, vertex: Value) -> Id {
        let last = self.vertex_count(output).unwrap_or(1) - 1;
        match self.constant(vertex) {
            Some(number) => self.m.uint(number.min(last)).id,
            None if output && self.body.inst(vertex).op == Op::System => self.int(vertex).id,
            None => {
                let number = self.int(vertex);
                self.m.glsl2(Glsl::UMin, number, last).id
            }
        }
    }

    fn load_row(&mut self, output: bool, patch: bool, row: u32, vertex: Option<Value>) -> Val {
        let variable = self.row_variable(output, patch, row, ROW);
        self.load_place(output, Place { variable, ty: ROW, index: None }, vertex)
    }

    fn load_place(&mut self, output: bool, place: Place, vertex: Option<Value>) -> Val {
        let vertex = vertex.map(|vertex| self.vertex_index(output, vertex));
        let pointer = self.point_at(output, place, vertex);
        self.m.load(place.ty, pointer)
    }

    pub(super) fn point_at(&mut self, output: bool, place: Place, vertex: Option<Id>) -> Id {
        let indices = [vertex, place.index.map(|index| self.m.uint(index).id)];
        let class = if output { StorageClass::Output } else { StorageClass::Input };
        match indices {
            [Some(vertex), Some(index)] => self.m.access(class, place.ty, place.variable, &[vertex, index]),
            [one, other] => self.m.access(class, place.ty, place.variable, one.or(other).as_slice()),
        }
    }

    /// The place of a built-in word that one stage writes for the next, if the device has it.
    pub(super) fn passed_builtin(&mut self, output: bool, patch: bool, address: u32) -> Option<Place> {
        let (component, vertices) = (address / 4 % 4, self.vertex_count(output));
        let (builtin, ty, length, index) = match address {
            ..INNER_LEVELS if patch => (BuiltIn::TessLevelOuter, Ty::F32, Some(4), Some(component)),
            _ if patch => (BuiltIn::TessLevelInner, Ty::F32, Some(2), Some(component)),
            // Only the last stage has these as built-ins.
            attribute::LAYER | attribute::VIEWPORT | attribute::VIEWPORT_MASK if self.stage != Stage::Fragment => {
                let variable = self.row_variable(output, false, address / 16, ROW);
                return Some(Place { variable, ty: Ty::F32, index: Some(component) });
            }
            attribute::POSITION..attribute::GENERIC => (BuiltIn::Position, ROW, None, Some(component)),
            attribute::POINT_SIZE => {
                let capability = match self.stage {
                    Stage::Fragment => return None,
                    _ if self.lacks_point_size(output) => return self.point_size_copy(output),
                    Stage::Vertex => Capability::Shader,
                    Stage::Geometry => Capability::GeometryPointSize,
                    _ => Capability::TessellationPointSize,
                };
                self.m.capability(capability);
                (BuiltIn::PointSize, Ty::F32, None, None)
            }
            attribute::CLIP_DISTANCE..attribute::POINT_COORD => {
                let (index, count) = ((address - attribute::CLIP_DISTANCE) / 4, self.clip_distance_count(output));
                if index >= count {
                    return self.passed_copy(output, address);
                }
                self.m.capability(Capability::ClipDistance);
                (BuiltIn::ClipDistance, Ty::F32, Some(count), Some(index))
            }
            _ => return None,
        };
        let variable = self.builtin(output, builtin, ty, [length, vertices.filter(|_| !patch)]);
        Some(Place { variable, ty: Ty::F32, index })
    }

    /// The location in which one stage before the rasteriser passes the next a built-in word that the device lacks.
    pub fn passed_copy(&mut self, output: bool, address: u32) -> Option<Place> {
        let is_read = !output || (!self.link.is_last && self.link.kept_rows >> (address / 16) & 1 != 0);
        is_read.then(|| Place {
            variable: self.row_variable(output, false, address / 16, ROW),
            ty: Ty::F32,
            index: Some(address / 4 % 4),
        })
    }

    /// The rows that may have such a copy.
    fn copied_rows(&self) -> u64 {
        let clip_distances = if self.traits.limits.clip_distances < 8 { link::CLIP_ROWS } else { 0 };
        clip_distances | if self.traits.late_point_size { 0 } else { link::POINT_SIZE_ROW }
    }

    pub(super) fn clip_distance_count(&mut self, output: bool) -> u32 {
        let used = if output { &self.input.program.interface.outputs } else { &self.link.written };
        let count = 8 - link::clip_distances(used).leading_zeros();
        if output
            && self.link.is_last
            && self.link.fragment_reads_clip.is_none()
            && count > self.traits.limits.clip_distances
        {
            self.approximate("clip distances past the device's limit only clip when there is a fragment program");
        }
        count.min(self.traits.limits.clip_distances)
    }

    /// A built-in word, or `None` if it reads its default.
    fn builtin_attribute(
        &mut self,
        output: bool,
        patch: bool,
        address: u32,
        is_written: bool,
        vertex: Option<Value>,
    ) -> Option<Val> {
        let lane = address / 4 % 2;
        let word = match (self.stage, address) {
            _ if output || patch => None,
            (Stage::Vertex, attribute::VERTEX_ID) => Some(self.load_builtin(BuiltIn::VertexIndex, Ty::U32)),
            (Stage::Vertex, attribute::INSTANCE_ID) => {
                let (index, first) = (self.load_builtin(BuiltIn::InstanceIndex, Ty::U32), self.draw_parameter(1));
                Some(self.m.sub(index, first))
            }
            (Stage::Vertex, _) => return None,
            (_, attribute::PRIMITIVE_ID) => Some(self.primitive_id(is_written)),
            (Stage::TessEval, attribute::TESS_COORD..attribute::INSTANCE_ID) => {
                Some(self.load_builtin_lane(BuiltIn::TessCoord, Ty::F32.times(3), lane))
            }
            (Stage::Fragment, attribute::POINT_COORD..attribute::FOG) => {
                Some(self.load_builtin_lane(BuiltIn::PointCoord, Ty::F32.times(2), lane))
            }
            (Stage::Fragment, attribute::FRONT_FACING) => {
                let (is_front, ones) = (self.is_front_facing(), self.m.uint(u32::MAX));
                Some(self.m.select(is_front, ones, 0))
            }
            (Stage::Fragment, attribute::LAYER | attribute::VIEWPORT) if is_written => {
                let builtin = self.routing_builtin(address, false)?;
                Some(self.load_builtin(builtin, Ty::U32))
            }
            _ => None,
        };
        if word.is_some() || !is_written {
            return word;
        }
        if !output && !patch && address / 16 == attribute::POSITION / 16 && self.quirks.no_bare_position_input {
            let vertex = self.vertex_index(false, vertex?);
            return Some(self.position_in_block(vertex, address / 4 % 4));
        }
        let place =
            if output { self.builtin_output(patch, address) } else { self.passed_builtin(false, patch, address) }?;
        Some(self.load_place(output, place, vertex))
    }

    fn primitive_id(&mut self, is_written: bool) -> Val {
        if self.stage == Stage::Fragment {
            let capability = if self.traits.geometry { Capability::Geometry } else { Capability::Tessellation };
            self.require_capability(capability, self.traits.geometry || self.traits.tessellation, "geometry");
        }
        let id = self.load_builtin(BuiltIn::PrimitiveId, Ty::U32);
        if self.state.topology == InputTopology::Quads && !is_written { self.m.shr(id, 1) } else { id }
    }

    pub(super) fn is_front_facing(&mut self) -> Val {
        let is_front = self.load_builtin(BuiltIn::FrontFacing, Ty::BOOL);
        if !self.quirks.unstable_front_facing {
            return is_front;
        }
        let one = self.m.float(1.0);
        let as_float = self.m.select(is_front, one, 0.0);
        self.m.compare(Spv::FOrdGreaterThan, as_float, 0.0)
    }

    /// The built-in for the layer or the viewport, if this stage can have it.
    pub(super) fn routing_builtin(&mut self, address: u32, output: bool) -> Option<BuiltIn> {
        let (traits, is_layer) = (self.traits, address == attribute::LAYER);
        let capability = match () {
            () if !is_layer && !traits.multi_viewport => None,
            () if traits.geometry && (self.stage == Stage::Geometry || !output) => {
                Some(if is_layer { Capability::Geometry } else { Capability::MultiViewport })
            }
            () if traits.routes_in_core(address) => {
                Some(if is_layer { Capability::ShaderLayer } else { Capability::ShaderViewportIndex })
            }
            () if traits.routes_early(address) => {
                self.m.extension("SPV_EXT_shader_viewport_index_layer", None);
                Some(Capability::ShaderViewportIndexLayerEXT)
            }
            () => None,
        };
        match capability {
            Some(capability) => self.m.capability(capability),
            None => {
                self.approximate("the device cannot choose a layer or a viewport in this stage, so the first is used")
            }
        }
        capability.map(|_| if is_layer { BuiltIn::Layer } else { BuiltIn::ViewportIndex })
    }
}
