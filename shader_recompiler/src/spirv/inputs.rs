//! Reads attributes.

use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::interface::{PATCH_DATA, Place};
use super::module::{Id, Scalar, Ty, Val};
use super::values::Row;
use crate::attribute::{self, set_bits};
use crate::ir::{AttributeAccess, Inst, Op, Value};
use crate::{AttributeType, InputTopology, Stage, link};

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

        let mut words = [Val::UNUSED; 4];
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
        let (reach, index, mut chosen) = (access.reach(inst.args[2]), self.int(inst.b()), self.m.constant(Ty::ROW, 0));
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
        let variable = self.row_variable(output, patch, row, Ty::ROW);
        self.load_place(output, Place { variable, ty: Ty::ROW, index: None }, vertex)
    }

    fn load_place(&mut self, output: bool, place: Place, vertex: Option<Value>) -> Val {
        let vertex = vertex.map(|vertex| self.vertex_index(output, vertex));
        let pointer = self.point_at(output, place, vertex);
        self.m.load(place.ty, pointer)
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
}
