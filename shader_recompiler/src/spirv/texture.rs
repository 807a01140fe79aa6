//! Samples, gathers and fetches.

use rspirv::spirv::{Capability, GlslStd450Op as Glsl, ImageOperands, Op as Spv};

use super::Emitter;
use super::module::{Id, Scalar, Ty, Val};
use super::texture_binding::{Bound, Texel};
use super::values::Row;
use crate::ir::{Access, Inst, Level, Offset, Source, TextureOp, Value};
use crate::{ComponentType, Stage, TextureFacts, TextureType, TextureView};

/// The offsets that every device takes as constants.
const SAFE_OFFSETS: std::ops::RangeInclusive<i32> = -8..=7;

/// The optional operands of an image instruction. They must be added in the order of their bits.
#[derive(Default)]
pub(crate) struct Operands {
    words: [Id; 8],
    count: usize,
}

impl Operands {
    pub fn add(&mut self, kind: ImageOperands, values: &[Val]) {
        self.words[0] |= kind.bits();
        self.count = self.count.max(1);
        for value in values {
            self.words[self.count] = value.id;
            self.count += 1;
        }
    }

    pub fn words(&self) -> &[Id] {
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
        let facts = self.input.facts(&self.body.textures[usize::from(index)]).unwrap_or_default();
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

    pub fn floats(&mut self, values: &[Value]) -> Val {
        let lanes = [0, 1, 2].map(|axis| values.get(axis).map(|&value| self.float(value)));
        let lanes = lanes.map(|lane| lane.unwrap_or(Val { id: 0, ty: Ty::F32 }));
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

    fn filter(&mut self, op: &TextureOp, bound: &Bound) -> Texel {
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
        let counts_texels = bound.facts.unnormalized && bound.view.shape.layer() != TextureType::Cube;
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
        } else if counts_texels || moved.is_some() || nudge {
            self.moved_place(op, bound, counts_texels, moved, nudge)
        } else {
            self.filtered_place(op, bound.view.shape, None)
        };

        let mut operands = Operands::default();
        let has_quad = self.stage == Stage::Fragment;
        let face_gradients = face.map_or(bound.slopes, |face| face.gradients);
        let is_implicit = match op.level {
            _ if is_gather => false,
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
                if counts_texels {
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
        };
        offset.into_iter().for_each(|(kind, vector)| operands.add(kind, &[vector]));
        let has_gradients = face_gradients.is_some() || matches!(op.level, Level::Gradients(..));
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
        let mut lanes = [Val { id: 0, ty: Ty::F32 }; 4];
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
    fn moved_place(
        &mut self,
        op: &TextureOp,
        bound: &Bound,
        counts_texels: bool,
        moved: Option<Val>,
        nudge: bool,
    ) -> Val {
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
        if counts_texels {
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

    /// Reads with the plain form of an instruction, or with its sparse one.
    fn read_texel(&mut self, op: &TextureOp, [plain, sparse]: [Spv; 2], ty: Ty, operands: &[Id]) -> Texel {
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
        let (shape, mut lanes) = (bound.view.shape, [Val { id: 0, ty: Ty::U32 }; 4]);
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
