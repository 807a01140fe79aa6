//! Arrays of cubes without `cube_arrays`.
//!
//! The first few cubes each get a view of their own, which filters exactly. For the rest, each face is a layer of a flat
//! array, and the module finds the face.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use crate::ir::{Access, Level, TextureOp, Value};
use crate::spirv::Emitter;
use crate::spirv::module::{Module, Scalar, Val};
use crate::spirv::texture::Texel;
use crate::spirv::texture_binding::Bound;
use crate::{Stage, TextureType, TextureView};

pub(crate) const FACES: u32 = 6;
const SINGLE_CUBES: u16 = 8;

/// A lookup within one face.
#[derive(Clone, Copy)]
pub(crate) struct Face {
    /// The two coordinates, and then the layer.
    pub place: Val,
    /// Those of the coordinates, unless the level is given. The quad's own are wrong where it spans two faces.
    pub gradients: Option<[Val; 2]>,
}

/// The axis along which a direction is longest.
#[derive(Clone, Copy)]
struct Axis {
    is_y: Val,
    is_z: Val,
    /// 1 or -1.
    sign: Val,
}

impl Axis {
    /// That of `options` which belongs to this axis.
    fn pick(self, m: &mut Module, [x, y, z]: [Val; 3]) -> Val {
        let other = m.select(self.is_y, y, x);
        m.select(self.is_z, z, other)
    }

    /// A vector in the face's own terms: across and down it, and then towards it.
    fn turn(self, m: &mut Module, vector @ [x, y, z]: [Val; 3]) -> (Val, Val) {
        let [signed_x, signed_z] = [x, z].map(|value| m.fmul(value, self.sign));
        let [minus_y, minus_signed_z] = [y, signed_z].map(|value| m.unary(Spv::FNegate, value));
        let within = [self.pick(m, [minus_signed_z, x, signed_x]), self.pick(m, [minus_y, signed_z, minus_y])];
        let along = self.pick(m, vector);
        let towards = m.fmul(along, self.sign);
        (m.vector(&within), m.vector(&[towards; 2]))
    }
}

impl Emitter<'_, '_> {
    pub fn needs_single_cubes(&self, op: &TextureOp) -> bool {
        op.shape == Some(TextureType::CubeArray)
            && !self.traits.cube_arrays
            && matches!(op.access, Access::Sample | Access::Gather(_))
    }

    /// Calls `access` for each cube that has a view, and then for the flat array, within a switch on the layer.
    pub fn in_single_cubes(
        &mut self,
        op: &TextureOp,
        index: u32,
        access: &mut dyn FnMut(&mut Self, Bound) -> Texel,
    ) -> Texel {
        let texture = self.body.textures[index as usize];
        let (flat, singles) = (self.bound(op, index), u32::from(SINGLE_CUBES.min(self.array_budget(false) - 1)));
        let (layer, slopes) = (self.int(op.layer), self.direction_slopes(op));
        self.switch_over(layer, singles + 1, &mut |this, cube| {
            let view = TextureView { shape: TextureType::Cube, cube: cube as u8, ..flat.view };
            let bound = if cube < singles { this.bound_to(op, texture, flat.facts, view) } else { flat };
            access(this, Bound { slopes, ..bound })
        })
    }

    /// Where a lookup in an array of cubes falls, if the view is a flat one.
    pub fn cube_face(&mut self, op: &TextureOp, bound: &Bound) -> Option<Face> {
        if (op.shape, bound.view.shape) != (Some(TextureType::CubeArray), TextureType::D2Array) {
            return None;
        }
        self.approximate("without `cube_arrays`, only the first cubes of an array are filtered across their edges");
        let direction = op.coordinates.map(|value| self.float(value));
        let slopes = bound.slopes.or_else(|| self.direction_slopes(op));
        let (cube, image) = (self.int(op.layer), self.image(bound));
        let size = self.image_size(bound, image, None);
        let m = &mut *self.m;

        let [x, y, z] = direction.map(|value| m.glsl(Glsl::FAbs, [value]));
        let longer = m.glsl(Glsl::FMax, [x, y]);
        let [is_y, is_z] = [(y, x), (z, longer)].map(|(a, b)| m.compare(Spv::FOrdGreaterThanEqual, a, b));
        let mut axis = Axis { is_y, is_z, sign: m.float(-1.0) };
        let along = axis.pick(m, direction);
        let is_negative = m.compare(Spv::FOrdLessThan, along, 0.0);
        axis.sign = m.select(is_negative, axis.sign, 1.0);

        let (within, towards) = axis.turn(m, direction);
        let centered = m.fdiv(within, towards);
        let gradients = slopes.map(|slopes| {
            slopes.map(|slope| {
                let slope = m.lanes(slope);
                let (slope_within, slope_towards) = axis.turn(m, slope);
                let drift = m.fmul(centered, slope_towards);
                let net = m.fsub(slope_within, drift);
                let whole = m.fdiv(net, towards);
                m.fmul(whole, 0.5)
            })
        });

        let [width, _, layers] = m.lanes(size);
        let [across, down] = inside_edges(m, centered, width);
        let first_faces = [0, 2, 4].map(|face| m.uint(face));
        let (face, one) = (axis.pick(m, first_faces), m.uint(1));
        let side = m.select(is_negative, one, 0);
        let cubes = m.binary(Spv::UDiv, layers, FACES);
        let last = m.sub(cubes, 1);
        let cube = m.glsl(Glsl::UMin, [cube, last]);
        let layer = [face, side].into_iter().fold(m.mul(cube, FACES), |sum, part| m.add(sum, part));
        let layer = m.convert(Spv::ConvertUToF, Scalar::F32, layer);
        Some(Face { place: m.vector(&[across, down, layer]), gradients })
    }

    /// How the direction changes across and down the screen, if that decides the level.
    fn direction_slopes(&mut self, op: &TextureOp) -> Option<[Val; 2]> {
        let bias = match op.level {
            _ if op.access != Access::Sample => return None,
            Level::Gradients(across, down) => return Some([self.floats(&across), self.floats(&down)]),
            Level::Implicit if self.stage == Stage::Fragment => Value::ZERO,
            Level::Bias(bias) if self.stage == Stage::Fragment => bias,
            _ => return None,
        };
        let (direction, bias) = (self.floats(&op.coordinates), self.float(bias));
        let scale = self.m.glsl(Glsl::Exp2, [bias]);
        Some([Spv::DPdx, Spv::DPdy].map(|derivative| {
            let slope = self.m.unary(derivative, direction);
            self.m.binary(Spv::VectorTimesScalar, slope, scale)
        }))
    }
}

/// Coordinates from 0 to 1, kept half a texel within the face so that a sampler that repeats does not wrap round.
fn inside_edges(m: &mut Module, centered: Val, width: Val) -> [Val; 2] {
    let (width, half) = (m.convert(Spv::ConvertUToF, Scalar::F32, width), m.float(0.5));
    let (least, one) = (m.fdiv(half, width), m.float(1.0));
    let most = m.fsub(one, least);
    m.lanes(centered).map(|coordinate| {
        let coordinate = m.glsl(Glsl::Fma, [coordinate, half, half]);
        let coordinate = m.glsl(Glsl::FMax, [coordinate, least]);
        m.glsl(Glsl::FMin, [coordinate, most])
    })
}
