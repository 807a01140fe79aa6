//! Hands each texture operation on by its kind, chooses its view, and fetches.

use rspirv::spirv::{Capability, ImageOperands, Op as Spv};

use super::Emitter;
use super::module::{Id, Scalar, Ty, Val};
use super::texture_binding::Bound;
use super::values::Row;
use crate::ir::{Access, Inst, Level, Offset, Source, TextureOp, Value};
use crate::{ComponentType, TextureFacts, TextureType, TextureView};

/// The words that an operation gives, and its residency code.
pub(crate) type Texel = [Option<Val>; 2];

impl Emitter<'_, '_> {
    pub(super) fn texture(&mut self, value: Value, inst: &Inst) {
        let op = &self.body.texture_ops[inst.args[0] as usize];
        let [texel, residency] = match self.has_wrong_dimension(op) {
            true => [None; 2],
            false => self.with_descriptor(op, &mut |this, bound| {
                let [texel, residency] = match op.access {
                    Access::Sample | Access::Gather(_) => this.filter(op, &bound),
                    Access::Fetch => this.fetch(op, &bound, this.demand(value).words() >> 3 != 0),
                    Access::Size | Access::Samples | Access::Level => [Some(this.query(op, &bound)), None],
                    _ => [this.surface(op, &bound), None],
                };
                // Signed words have no view of their own, and the arms of a switch must agree.
                let is_mixed = matches!(op.source, Source::Choice(..) | Source::Element(_)) || op.is_storage();
                [
                    texel.map(|texel| {
                        if is_mixed || texel.ty.scalar() == Scalar::I32 {
                            this.m.cast(Ty::U32.times(texel.ty.lanes()), texel)
                        } else {
                            texel
                        }
                    }),
                    residency,
                ]
            }),
        };
        let texel = texel.unwrap_or_else(|| self.m.uint(0));
        self.define_row(value, Row::Vector(texel));
        *self.residency(value) = residency.map_or(0, |code| code.id);
    }

    pub(super) fn resident(&mut self, inst: &Inst) -> Val {
        match *self.residency(inst.a()) {
            0 => self.m.constant(Ty::BOOL, 1),
            code => self.m.op(Spv::ImageSparseTexelsResident, Ty::BOOL, [code]),
        }
    }

    /// The console reads zeros from a texture of another dimension than the instruction's.
    fn has_wrong_dimension(&mut self, op: &TextureOp) -> bool {
        let Source::Bound(index) = op.source else { return false };
        let facts = self.facts(index.into());
        !op.is_storage() && facts.shape.is_some_and(|shape| shape.layer() != shape_for(op, &facts).layer())
    }

    pub fn view_for(&mut self, op: &TextureOp, facts: &TextureFacts) -> TextureView {
        if op.is_storage() {
            return self.storage_view(op, facts);
        }
        let (shape, depth_compare) = (shape_for(op, facts), op.reference.is_some());
        let multisample = match op.access {
            Access::Fetch => facts.multisample || (matches!(op.level, Level::Sample(_)) && facts.shape.is_none()),
            Access::Size | Access::Samples => facts.multisample,
            _ => false,
        };
        let components = if depth_compare { ComponentType::Float } else { facts.components };
        TextureView {
            shape: if shape == TextureType::CubeArray && !self.traits.cube_arrays {
                TextureType::D2Array
            } else {
                shape
            },
            cube: 0,
            components,
            multisample: multisample && shape.layer() == TextureType::D2,
            depth_compare,
            format: None,
        }
    }

    /// Reads with the plain form of an instruction, or with its sparse one.
    pub(super) fn read_texel(&mut self, op: &TextureOp, [plain, sparse]: [Spv; 2], ty: Ty, operands: &[Id]) -> Texel {
        if op.sparse && !self.traits.sparse_residency {
            self.approximate("without `sparse_residency`, every texel counts as resident");
        }
        if !(op.sparse && self.traits.sparse_residency) {
            return [Some(self.m.op_parts(plain, ty, [], operands)), None];
        }
        self.m.capability(Capability::SparseResidency);
        let members = [self.m.ty(Ty::U32), self.m.ty(ty)];
        let both = self.m.unique_type(Spv::TypeStruct, &members);
        let both = self.m.op_of_type(sparse, both, [], operands);
        [
            Some(self.m.op(Spv::CompositeExtract, ty, [both, 1])),
            Some(self.m.op(Spv::CompositeExtract, Ty::U32, [both, 0])),
        ]
    }

    /// The integer coordinates with their offsets, and then the layer.
    pub(super) fn texel_place(&mut self, op: &TextureOp, bound: &Bound) -> Val {
        let (shape, mut lanes) = (bound.view.shape, [Val::UNUSED; 4]);
        for (axis, lane) in lanes[..shape.coordinates()].iter_mut().enumerate() {
            *lane = self.int(op.coordinates[axis]);
            if let Offset::One(offsets) = op.offset
                && offsets[axis] != Value::ZERO
            {
                let offset = self.int(offsets[axis]);
                *lane = self.m.add(*lane, offset);
            }
        }
        if shape.is_array() {
            lanes[shape.coordinates()] = self.int(op.layer);
        }
        self.m.vector(&lanes[..shape.coordinates() + usize::from(shape.is_array())])
    }

    fn fetch(&mut self, op: &TextureOp, bound: &Bound, reads_alpha: bool) -> Texel {
        let place = self.texel_place(op, bound);
        let (kind, mut index) = match (op.level, bound.view.multisample) {
            (Level::Sample(sample), true) => (ImageOperands::SAMPLE, self.int(sample)),
            (Level::Explicit(level), false) => (ImageOperands::LOD, self.int(level)),
            (_, multisample) => (if multisample { ImageOperands::SAMPLE } else { ImageOperands::LOD }, self.m.uint(0)),
        };
        let level = matches!(op.level, Level::Explicit(level) if level != Value::ZERO && !bound.view.multisample);
        let mut place = self.scaled_texel(bound, place, level.then_some(index), false).place;
        let image = self.image(bound);
        let needs_test = reads_alpha || !self.is_robust(bound);
        let inside = if needs_test { self.confine_texel(bound, image, &mut place, Some(&mut index)) } else { None };
        let is_buffer = bound.view.shape == TextureType::Buffer;
        let operands = &[image, place.id, kind.bits(), index.id][..if is_buffer { 2 } else { 4 }];
        let op = TextureOp { sparse: op.sparse && !is_buffer, ..*op };
        let [texel, residency] = self.read_texel(
            &op,
            [Spv::ImageFetch, Spv::ImageSparseFetch],
            bound.view.components.ty().times(4),
            operands,
        );
        [texel.map(|texel| inside.map_or(texel, |inside| self.m.select(inside, texel, 0))), residency]
    }
}

/// The shape of the view: the instruction's, where it has one and can tell it from a buffer.
pub(super) fn shape_for(op: &TextureOp, facts: &TextureFacts) -> TextureType {
    match (op.shape, facts.shape) {
        (Some(TextureType::D1), Some(TextureType::Buffer)) if op.access == Access::Fetch => TextureType::Buffer,
        (asked, known) => asked.or(known).unwrap_or_default(),
    }
}
