//! The sizes, levels and samples of a texture.

use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Id, Scalar, Ty, Val};
use super::texture::shape_for;
use super::texture_binding::Bound;
use crate::ir::{Access, Level, TextureOp, Value};
use crate::lower::cube_arrays::FACES;
use crate::{Stage, TextureType};

impl Emitter<'_, '_> {
    /// The size of a level of a texture, without its layers, as floats.
    pub fn size_in_texels(&mut self, bound: &Bound, level: Option<Val>) -> Val {
        let axes = bound.view.shape.coordinates().min(size_lanes(bound.view.shape).into()) as u8;
        let image = self.image(bound);
        let size = self.guest_size(bound, image, level);
        let size = match axes {
            _ if axes == size.ty.lanes() => size,
            1 => self.m.lane(size, 0),
            _ => self.m.op(Spv::VectorShuffle, size.ty.times(2), [size.id, size.id, 0, 1]),
        };
        self.m.convert(Spv::ConvertUToF, Scalar::F32, size)
    }

    /// The size of an image, with its layers last.
    pub fn image_size(&mut self, bound: &Bound, image: Id, level: Option<Val>) -> Val {
        self.m.capability(Capability::ImageQuery);
        if bound.nonuniform && self.quirks.wrong_nonuniform_size {
            self.approximate("under `wrong_nonuniform_size`, all lanes get the size of one lane's texture");
        }
        let ty = Ty::U32.times(size_lanes(bound.view.shape));
        if !self.has_levels(bound) {
            return self.m.op(Spv::ImageQuerySize, ty, [image]);
        }
        let first = self.m.uint(0);
        let size = self.m.op(Spv::ImageQuerySizeLod, ty, [image, first.id]);
        // Some drivers take one lane's level for all, so the size is halved here.
        let Some(level) = level else { return size };
        let mut shifts = [level; 3];
        if bound.view.shape.is_array() {
            shifts[usize::from(ty.lanes()) - 1] = first;
        }
        let shifts = self.m.vector(&shifts[..ty.lanes().into()]);
        let halved = self.m.shr(size, shifts);
        let least = self.m.glsl2(Glsl::UMin, size, 1);
        self.m.glsl(Glsl::UMax, [halved, least])
    }

    pub(super) fn has_levels(&self, bound: &Bound) -> bool {
        !(bound.view.multisample || bound.view.shape == TextureType::Buffer || bound.is_storage)
    }

    /// How many levels or samples an image has.
    pub fn image_depth(&mut self, bound: &Bound, image: Id) -> Option<Val> {
        self.m.capability(Capability::ImageQuery);
        let query = if bound.view.multisample {
            Spv::ImageQuerySamples
        } else {
            self.has_levels(bound).then_some(Spv::ImageQueryLevels)?
        };
        Some(self.m.op(query, Ty::U32, [image]))
    }

    pub(super) fn clamp_queried_level(&mut self, bound: &Bound, levels: Val) -> Val {
        let ([clamped, unclamped], image) = (self.m.lanes(levels), self.image(bound));
        let count = self.m.op(Spv::ImageQueryLevels, Ty::U32, [image]);
        let last = self.m.sub(count, 1);
        let last = self.m.convert(Spv::ConvertUToF, Scalar::F32, last);
        let clamped = self.m.glsl(Glsl::FMin, [clamped, last]);
        self.m.vector(&[clamped, unclamped])
    }

    pub(super) fn query(&mut self, op: &TextureOp, bound: &Bound) -> Val {
        if op.access == Access::Level {
            if self.stage != Stage::Fragment {
                return self.m.float(0.0);
            }
            self.m.capability(Capability::ImageQuery);
            let place = match self.cube_face(op, bound) {
                Some(face) => self.m.op(Spv::VectorShuffle, Ty::F32.times(2), [face.place.id, face.place.id, 0, 1]),
                None => self.floats(&op.coordinates[..bound.view.shape.coordinates()]),
            };
            let image = self.sampled_image(bound);
            let levels = self.m.op(Spv::ImageQueryLod, Ty::F32.times(2), [image, place.id]);
            return if self.quirks.unclamped_level_query { self.clamp_queried_level(bound, levels) } else { levels };
        }
        let (image, zero, one) = (self.image(bound), self.m.uint(0), self.m.uint(1));
        let depth = self.image_depth(bound, image).unwrap_or(one);
        if op.access == Access::Samples {
            return self.m.vector(&[zero, zero, if bound.view.multisample { depth } else { one }, zero]);
        }
        let level = match op.level {
            Level::Explicit(level) if level != Value::ZERO && self.has_levels(bound) => Some(self.int(level)),
            _ => None,
        };
        // A level past the last has no size.
        let exists = level.map(|level| self.m.lt(level, depth));
        let level = level.zip(exists).map(|(level, exists)| self.m.select(exists, level, 0));
        let size = self.guest_size(bound, image, level);
        let size = exists.map_or(size, |exists| self.m.select(exists, size, 0));
        let mut words = [zero, zero, zero, if bound.view.multisample { one } else { depth }];
        (0..size.ty.lanes()).for_each(|axis| words[usize::from(axis)] = self.m.lane(size, axis.into()));
        if shape_for(op, &bound.facts) != bound.view.shape {
            words[2] = self.m.binary(Spv::UDiv, words[2], FACES);
        }
        self.m.vector(&words)
    }
}

/// The numbers that give the size of an image of this shape.
fn size_lanes(shape: TextureType) -> u8 {
    (if shape.layer() == TextureType::Cube { 2 } else { shape.coordinates() as u8 }) + u8::from(shape.is_array())
}
