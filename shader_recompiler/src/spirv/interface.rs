//! The variables through which attributes enter and leave a stage.

use rspirv::spirv::{BuiltIn, Capability, Decoration, StorageClass};

use super::Emitter;
use super::modes::PATCH_VERTICES;
use super::module::{Id, Ty};
use crate::{Stage, attribute, link};

/// In the per-patch space, the outer levels come first, and then the inner ones.
const INNER_LEVELS: u32 = 0x10;
pub(super) const PATCH_DATA: u32 = 0x18;

/// Where one word of an attribute lies: a variable, and the index into it after any vertex.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub variable: Id,
    pub ty: Ty,
    pub index: Option<u32>,
}

impl Emitter<'_, '_> {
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
                let variable = self.row_variable(output, false, address / 16, Ty::ROW);
                return Some(Place { variable, ty: Ty::F32, index: Some(component) });
            }
            attribute::POSITION..attribute::GENERIC => (BuiltIn::Position, Ty::ROW, None, Some(component)),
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
            variable: self.row_variable(output, false, address / 16, Ty::ROW),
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

    /// The built-in for the layer or the viewport, if this stage can have it.
    pub(super) fn routing_builtin(&mut self, address: u32, output: bool) -> Option<BuiltIn> {
        let (traits, is_layer) = (self.traits, address == attribute::LAYER);
        let capability = if !is_layer && !traits.multi_viewport {
            None
        } else if traits.geometry && (self.stage == Stage::Geometry || !output) {
            Some(if is_layer { Capability::Geometry } else { Capability::MultiViewport })
        } else if traits.routes_in_core(address) {
            Some(if is_layer { Capability::ShaderLayer } else { Capability::ShaderViewportIndex })
        } else if traits.routes_early(address) {
            self.m.extension("SPV_EXT_shader_viewport_index_layer", None);
            Some(Capability::ShaderViewportIndexLayerEXT)
        } else {
            None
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
