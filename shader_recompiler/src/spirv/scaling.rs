//! Resolution scaling. The program goes on counting the guest's pixels and texels, while the host's targets and
//! textures have more or fewer. The scales, and which textures have one, are read at run time.

use std::mem::offset_of;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::Emitter;
use super::module::{Id, Scalar, Ty, Val};
use super::texture_binding::Bound;
use crate::attribute::POINT_SIZE;
use crate::{PushConstants, Stage, TextureType};

/// The bits that each stage has in [`PushConstants::scaled_textures`].
const SCALED_BITS: u32 = 128;
/// Less than any real fraction of a texel, and more than a division's error.
const SLACK: f64 = 1.0 / 64.0;

/// The place of a texel, and how far a write to it goes on.
pub(super) struct Block {
    pub place: Val,
    /// The columns and rows, if there may be several.
    extent: Option<Val>,
}

impl Emitter<'_, '_> {
    fn target_scale(&mut self) -> Val {
        self.push_constant(Ty::F32, offset_of!(PushConstants, target_scale), None)
    }

    /// The fragment's coordinate, with x and y in the guest's pixels.
    pub(super) fn guest_coordinate(&mut self) -> Val {
        let coordinate = self.fragment_coordinate();
        if !self.state.resolution_scaling {
            return coordinate;
        }
        let (scale, mut lanes) = (self.target_scale(), self.m.lanes::<4>(coordinate));
        lanes[..2].iter_mut().for_each(|lane| *lane = self.m.fdiv(*lane, scale));
        self.m.vector(&lanes)
    }

    /// Turns the point size that was stored into the host's pixels.
    pub(super) fn scale_point_size(&mut self) {
        if let Some(place) = self.passed_builtin(true, false, POINT_SIZE) {
            let (size, scale) = (self.m.load(Ty::F32, place.variable), self.target_scale());
            let size = self.m.fmul(size, scale);
            self.m.store(place.variable, size);
        }
    }

    /// The truth that a texture is scaled, if it can be.
    fn is_scaled(&mut self, bound: &Bound) -> Option<Val> {
        if !self.state.resolution_scaling || bound.view.shape.layer() != TextureType::D2 {
            return None;
        }
        let Some(bits) = self.scale_bits(bound).filter(|bits| bits.end <= SCALED_BITS) else {
            self.approximate("a texture from the pool, or past a stage's first 128, is taken to be unscaled");
            return None;
        };
        let row = if self.stage == Stage::Compute { 0 } else { self.stage as usize - Stage::Vertex as usize };
        let offset = offset_of!(PushConstants, scaled_textures) + row * SCALED_BITS as usize / 8;
        let masked = match bound.element {
            None => {
                let word = self.push_constant(Ty::U32, offset + bits.start as usize / 32 * 4, None);
                self.m.and(word, 1 << (bits.start % 32))
            }
            Some(element) => {
                // Push constants take only uniform indices, which an element may not be.
                let bit = self.m.add(element, bits.start);
                let word = (bits.start / 32..bits.end.div_ceil(32)).fold(self.m.uint(0), |lower, index| {
                    let (word, is_reached) =
                        (self.push_constant(Ty::U32, offset + index as usize * 4, None), self.m.ge(bit, index * 32));
                    self.m.select(is_reached, word, lower)
                });
                let position = self.m.and(bit, 31);
                let shifted = self.m.shr(word, position);
                self.m.and(shifted, 1)
            }
        };
        Some(self.m.ne(masked, 0))
    }

    /// What `scaled` gives if the texture is scaled, and `otherwise` if not. It gets the scale for x and y.
    fn if_scaled<const N: usize>(
        &mut self,
        is_scaled: Val,
        otherwise: [Val; N],
        scaled: impl FnOnce(&mut Self, Val) -> [Val; N],
    ) -> [Val; N] {
        let selection = self.m.begin_if(is_scaled);
        let scale = self.push_constant(Ty::F32, offset_of!(PushConstants, texture_scale), None);
        let scale = self.m.vector(&[scale; 2]);
        let results = scaled(self, scale);
        self.m.end_if_with(selection, results, otherwise)
    }

    /// The x and y of a place or a size.
    fn plane(&mut self, vector: Val) -> Val {
        match vector.ty.lanes() {
            2 => vector,
            _ => self.m.op(Spv::VectorShuffle, vector.ty.times(2), [vector.id, vector.id, 0, 1]),
        }
    }

    fn plane_as_floats(&mut self, vector: Val) -> Val {
        let plane = self.plane(vector);
        self.m.convert(Spv::ConvertUToF, Scalar::F32, plane)
    }

    /// `vector` with another x and y.
    fn with_plane(&mut self, vector: Val, plane: Val) -> Val {
        match vector.ty.lanes() {
            2 => plane,
            _ => self.m.op(Spv::VectorShuffle, vector.ty, [plane.id, vector.id, 0, 1, 4]),
        }
    }

    /// As [`Self::image_size`], but in the guest's texels.
    pub(super) fn guest_size(&mut self, bound: &Bound, image: Id, level: Option<Val>) -> Val {
        let size = self.image_size(bound, image, level);
        let Some(is_scaled) = self.is_scaled(bound) else { return size };
        let [size] = self.if_scaled(is_scaled, [size], |this, scale| {
            // The host rounded the first level down, and the guest's other levels follow from its own first.
            let first = level.map_or(size, |_| this.image_size(bound, image, None));
            let first = this.plane_as_floats(first);
            let quotient = this.m.fdiv(first, scale);
            let rounded_up = this.m.fadd(quotient, 1.0 - SLACK);
            let mut plane = this.m.convert(Spv::ConvertFToU, Scalar::U32, rounded_up);
            if let Some(level) = level {
                let levels = this.m.vector(&[level; 2]);
                let halved = this.m.shr(plane, levels);
                plane = this.m.glsl2(Glsl::UMax, halved, 1);
            }
            [this.with_plane(size, plane)]
        });
        size
    }

    /// The host's texels for the guest's texel at `place`.
    ///
    /// The fragments of one guest pixel each take the texel that lies as they do. Any other thread stands for a whole
    /// texel: it reads the middle of it and, if it `writes`, changes all of it.
    pub(super) fn scaled_texel(&mut self, bound: &Bound, place: Val, level: Option<Val>, writes: bool) -> Block {
        let Some(is_scaled) = self.is_scaled(bound) else { return Block { place, extent: None } };
        let one = self.m.constant(Ty::PAIR, 1);
        let [place, extent] = self.if_scaled(is_scaled, [place, one], |this, scale| {
            let (guest, mut within) = (this.plane_as_floats(place), this.place_in_pixel());
            let next = this.m.fadd(guest, 1.0);
            let end = this.m.fmul(next, scale);
            let mut extent = one;
            if writes {
                let (is_whole, zero) = (this.shades_whole_pixel(), this.m.constant(within.ty, 0));
                let start = this.m.fmul(guest, scale);
                let [start, end] = [start, end].map(|edge| this.m.convert(Spv::ConvertFToU, Scalar::U32, edge));
                let texels = this.m.sub(end, start);
                // A scale that makes no sense must not hang the device.
                let most = this.m.constant(Ty::PAIR, 16);
                let texels = this.m.glsl(Glsl::UClamp, [texels, one, most]);
                (within, extent) = (this.m.select(is_whole, zero, within), this.m.select(is_whole, texels, one));
            }
            let exact = this.m.fadd(guest, within);
            let host = this.m.fmul(exact, scale);
            let host = this.m.convert(Spv::ConvertFToU, Scalar::U32, host);
            let host = this.kept_on_its_side(bound, level, host, guest, end);
            [this.with_plane(place, host), extent]
        });
        Block { place, extent: writes.then_some(extent) }
    }

    /// Sizes were rounded, so a texel near the edge may have crossed it. One that lies outside must stay outside.
    fn kept_on_its_side(&mut self, bound: &Bound, level: Option<Val>, host: Val, guest: Val, end: Val) -> Val {
        let image = self.image(bound);
        let level = level.and_then(|level| {
            let levels = self.image_depth(bound, image)?;
            let exists = self.m.lt(level, levels);
            Some(self.m.select(exists, level, 0))
        });
        let size = self.image_size(bound, image, level);
        let size = self.plane(size);
        let (last, size) = (self.m.sub(size, 1), self.plane_as_floats(size));
        let limit = self.m.fadd(size, 1.0 - SLACK);
        let (fits, is_first) =
            (self.m.compare(Spv::FOrdLessThan, end, limit), self.m.compare(Spv::FOrdEqual, guest, 0));
        let (is_inside, inside) = (self.m.either(fits, is_first), self.m.glsl2(Glsl::UMin, host, last));
        self.m.select(is_inside, inside, 1 << 30)
    }

    /// Where this thread lies in its guest pixel, from 0 to 1.
    fn place_in_pixel(&mut self) -> Val {
        if self.stage != Stage::Fragment {
            return self.m.constant(Ty::F32.times(2), 0.5f32.to_bits().into());
        }
        let coordinate = self.guest_coordinate();
        let plane = self.plane(coordinate);
        self.m.glsl(Glsl::Fract, [plane])
    }

    fn shades_whole_pixel(&mut self) -> Val {
        if self.stage != Stage::Fragment {
            return self.m.constant(Ty::BOOL, 1);
        }
        let scale = self.target_scale();
        self.m.compare(Spv::FOrdLessThanEqual, scale, 1.0)
    }

    /// Calls `access` for each texel of a block, and gives what it gave for the last.
    pub(super) fn over_block(
        &mut self,
        Block { place, extent }: Block,
        access: impl FnOnce(&mut Self, Val) -> Option<Val>,
    ) -> Option<Val> {
        let Some(extent) = extent else { return access(self, place) };
        let ([columns, rows], zero) = (self.m.lanes(extent), self.m.uint(0));
        let count = self.m.mul(columns, rows);
        let repeat = self.m.begin_repeat([zero]);
        let [index] = repeat.carried;
        let step = [self.m.binary(Spv::UMod, index, columns), self.m.binary(Spv::UDiv, index, columns), zero];
        let step = self.m.vector(&step[..place.ty.lanes().into()]);
        let texel = self.m.add(place, step);
        let result = access(self, texel);
        let next = self.m.add(index, 1);
        let again = self.m.lt(next, count);
        self.m.end_repeat(repeat, again, [next]);
        result
    }
}
