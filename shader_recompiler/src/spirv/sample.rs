//! Samples and gathers: the lookups that go through a sampler.

use rspirv::spirv::{Capability, GlslStd450Op as Glsl, ImageOperands, Op as Spv};

use super::Emitter;
use super::module::{Id, Scalar, Ty, Val};
use super::texture::Texel;
use super::texture_binding::Bound;
use crate::ir::{Access, Level, Offset, TextureOp, Value};
use crate::{Stage, TextureType};

/// The offsets that every device takes as constants.
const SAFE_OFFSETS: std::ops::RangeInclusive<i32> = -8..=7;

/// The optional operands of an image instruction. They must be added in the order of their bits.
#[derive(Default)]
struct Operands {
    words: [Id; 8],
    count: usize,
}

impl Operands {
    fn add(&mut self, kind: ImageOperands, values: &[Val]) {
        self.words[0] |= kind.bits();
        self.count = self.count.max(1);
        for value in values {
            self.words[self.count] = value.id;
            self.count += 1;
        }
    }

    fn words(&self) -> &[Id] {
        &self.words[..self.count]
    }
}

/// The offset of one lookup.
#[derive(Clone, Copy)]
enum Shift {
    None,
    Fixed([i32; 3]),
    Varying(Val),
}

impl Emitter<'_, '_> {
    pub fn floats(&mut self, values: &[Value]) -> Val {
        let lanes = [0, 1, 2].map(|axis| values.get(axis).map(|&value| self.float(value)));
        let lanes = lanes.map(|lane| lane.unwrap_or(Val::UNUSED));
        self.m.vector(&lanes[..values.len()])
    }

    fn shift(&mut self, offsets: [Value; 3], axes: usize) -> Shift {
        let constants = offsets.map(|offset| self.constant(offset).map(|bits| bits as i32));
        if constants[..axes].iter().all(Option::is_some) {
            let fixed = constants.map(|offset| offset.unwrap_or(0));
            return if fixed[..axes].iter().all(|&offset| offset == 0) { Shift::None } else { Shift::Fixed(fixed) };
        }
        let lanes = offsets.map(|offset| self.int(offset));
        Shift::Varying(self.m.vector(&lanes[..axes]))
    }

    pub(super) fn filter(&mut self, op: &TextureOp, bound: &Bound) -> Texel {
        let axes = bound.view.shape.coordinates();
        let [first, second] = match op.offset {
            Offset::None => return self.look_up(op, bound, Shift::None),
            Offset::One(offsets) => {
                let shift = self.shift(offsets, axes);
                return self.look_up(op, bound, shift);
            }
            Offset::Four(packed) => packed,
        };
        // Four gathers, of which each gives its own texel last: some drivers can't compile the four-offset form.
        let mut residency = None;
        let texels = [(first, 0), (first, 16), (second, 0), (second, 16)].map(|(packed, position)| {
            let shift = match self.constant(packed) {
                Some(bits) => Shift::Fixed([0, 8, 0].map(|axis| ((bits << (26 - position - axis)) as i32) >> 26)),
                None => {
                    let packed = self.int(packed);
                    let lanes = [0, 8].map(|axis| self.bit_field(true, packed, position + axis, 6));
                    Shift::Varying(self.m.vector(&lanes))
                }
            };
            let [texels, code] = self.look_up(op, bound, shift);
            residency = code;
            texels.map(|texels| self.m.lane(texels, 3))
        });
        let [Some(x), Some(y), Some(z), Some(w)] = texels else { return [None; 2] };
        [Some(self.m.vector(&[x, y, z, w])), residency]
    }

    /// One sample or gather.
    fn look_up(&mut self, op: &TextureOp, bound: &Bound, shift: Shift) -> Texel {
        let (axes, is_gather) = (bound.view.shape.coordinates(), op.access != Access::Sample);
        let takes_varying = self.traits.extended_gather && (is_gather || self.traits.variable_offsets);
        let (offset, moved) = match shift {
            Shift::None => (None, None),
            Shift::Fixed(offsets) => {
                let lanes = offsets.map(|offset| self.m.constant(Ty::I32, (offset as u32).into()));
                let vector = self.m.constant_vector(&lanes[..axes]);
                let fits =
                    self.traits.extended_gather || offsets[..axes].iter().all(|offset| SAFE_OFFSETS.contains(offset));
                if fits { (Some((ImageOperands::CONST_OFFSET, vector)), None) } else { (None, Some(vector)) }
            }
            Shift::Varying(vector) if takes_varying => {
                self.m.capability(Capability::ImageGatherExtended);
                (Some((ImageOperands::OFFSET, self.m.cast(Ty::I32.times(vector.ty.lanes()), vector))), None)
            }
            Shift::Varying(vector) => (None, Some(vector)),
        };
        let nudge = is_gather && self.quirks.gather_rounds_down && bound.view.shape.layer() != TextureType::Cube;
        let face = self.cube_face(op, bound);
        let place = if let Some(face) = face {
            face.place
        } else if bound.counts_texels() || moved.is_some() || nudge {
            self.moved_place(op, bound, moved, nudge)
        } else {
            self.filtered_place(op, bound.view.shape, None)
        };

        let gradients = face.map_or(bound.slopes, |face| face.gradients);
        let mut operands = Operands::default();
        let is_implicit = !is_gather && self.add_level(&mut operands, op, bound, gradients);
        offset.into_iter().for_each(|(kind, vector)| operands.add(kind, &[vector]));
        let has_gradients = gradients.is_some() || matches!(op.level, Level::Gradients(..));
        if let Some(least) = op.least_level.filter(|_| is_implicit || has_gradients) {
            if self.traits.min_lod {
                self.m.capability(Capability::MinLod);
                operands.add(ImageOperands::MIN_LOD, &[self.float(least)]);
            } else {
                self.approximate("without `min_lod`, a sample's least level is ignored");
            }
        }

        let (forms, argument) = match (op.access, op.reference, is_implicit) {
            (Access::Gather(_), Some(reference), _) => {
                ([Spv::ImageDrefGather, Spv::ImageSparseDrefGather], Some(self.float(reference)))
            }
            (Access::Gather(component), ..) => {
                ([Spv::ImageGather, Spv::ImageSparseGather], Some(self.m.uint(component.into())))
            }
            (_, Some(reference), true) => {
                ([Spv::ImageSampleDrefImplicitLod, Spv::ImageSparseSampleDrefImplicitLod], Some(self.float(reference)))
            }
            (_, Some(reference), false) => {
                ([Spv::ImageSampleDrefExplicitLod, Spv::ImageSparseSampleDrefExplicitLod], Some(self.float(reference)))
            }
            (_, None, true) => ([Spv::ImageSampleImplicitLod, Spv::ImageSparseSampleImplicitLod], None),
            (_, None, false) => ([Spv::ImageSampleExplicitLod, Spv::ImageSparseSampleExplicitLod], None),
        };
        let ty = bound.view.components.ty().times(if op.reference.is_some() && !is_gather { 1 } else { 4 });
        let image = self.sampled_image(bound);
        let mut words = [image, place.id, argument.map_or(0, |argument| argument.id), 0, 0, 0, 0, 0, 0, 0, 0];
        let fixed = 2 + usize::from(argument.is_some());
        words[fixed..][..operands.words().len()].copy_from_slice(operands.words());
        self.read_texel(op, forms, ty, &words[..fixed + operands.words().len()])
    }

    /// Adds what chooses a sample's level, and tells whether the quad does. `face_gradients` stand in for a cube's.
    fn add_level(
        &mut self,
        operands: &mut Operands,
        op: &TextureOp,
        bound: &Bound,
        face_gradients: Option<[Val; 2]>,
    ) -> bool {
        let (axes, has_quad) = (bound.view.shape.coordinates(), self.stage == Stage::Fragment);
        match op.level {
            _ if let Some(gradients) = face_gradients => {
                operands.add(ImageOperands::GRAD, &gradients);
                false
            }
            Level::Implicit if has_quad => true,
            Level::Bias(bias) if has_quad => {
                operands.add(ImageOperands::BIAS, &[self.float(bias)]);
                true
            }
            Level::Gradients(across, down) => {
                let mut gradients = [self.floats(&across[..axes]), self.floats(&down[..axes])];
                if bound.counts_texels() {
                    let size = self.size_in_texels(bound, None);
                    gradients = gradients.map(|gradient| self.m.fdiv(gradient, size));
                }
                operands.add(ImageOperands::GRAD, &gradients);
                false
            }
            level => {
                let mut level = self.float(if let Level::Explicit(level) = level { level } else { Value::ZERO });
                if let Some(least) = op.least_level {
                    let least = self.float(least);
                    level = self.m.glsl(Glsl::NMax, [level, least]);
                }
                operands.add(ImageOperands::LOD, &[level]);
                false
            }
        }
    }

    /// The coordinates, or these others, and then the layer.
    fn filtered_place(&mut self, op: &TextureOp, shape: TextureType, coordinates: Option<Val>) -> Val {
        let axes = shape.coordinates();
        // An instruction passes over the lanes that it has no use for.
        if coordinates.is_none()
            && axes > 1
            && !shape.is_array()
            && let Some(vector) = self.existing_vector(op.coordinates.into_iter().enumerate().take(axes))
        {
            return vector;
        }
        let mut lanes = [Val::UNUSED; 4];
        for (axis, lane) in lanes[..axes].iter_mut().enumerate() {
            *lane = match coordinates {
                Some(vector) if !shape.is_array() => return vector,
                Some(vector) => self.m.lane(vector, axis as u32),
                None => self.float(op.coordinates[axis]),
            };
        }
        if shape.is_array() {
            let layer = self.int(op.layer);
            lanes[axes] = self.m.convert(Spv::ConvertUToF, Scalar::F32, layer);
        }
        self.m.vector(&lanes[..axes + usize::from(shape.is_array())])
    }

    /// The place, for a lookup whose coordinates count texels or must be moved by some.
    fn moved_place(&mut self, op: &TextureOp, bound: &Bound, moved: Option<Val>, nudge: bool) -> Val {
        let mut coordinates = self.floats(&op.coordinates[..bound.view.shape.coordinates()]);
        let level = match op.level {
            Level::Explicit(level) if moved.is_some() && level != Value::ZERO => {
                let level = self.float(level);
                let nearest = self.m.fadd(level, 0.5);
                Some(self.m.convert(Spv::ConvertFToU, Scalar::U32, nearest))
            }
            _ => None,
        };
        if moved.is_some() && op.access == Access::Sample && op.level != Level::Explicit(Value::ZERO) {
            self.approximate("without `variable_offsets`, a run-time offset counts the texels of one level only");
        }
        let size = self.size_in_texels(bound, level);
        if bound.counts_texels() {
            coordinates = self.m.fdiv(coordinates, size);
        }
        let moved = moved.map(|texels| self.m.convert(Spv::ConvertSToF, Scalar::F32, texels));
        let nudge = nudge.then(|| self.m.constant(size.ty, (1.0f32 / 512.0).to_bits().into()));
        for texels in moved.into_iter().chain(nudge) {
            let distance = self.m.fdiv(texels, size);
            coordinates = self.m.fadd(coordinates, distance);
        }
        self.filtered_place(op, bound.view.shape, Some(coordinates))
    }
}
