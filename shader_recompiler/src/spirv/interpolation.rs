//! Reads a fragment's attributes at its centre, its centroid or an offset.

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, StorageClass};

use super::Emitter;
use super::module::{Id, Scalar, Ty, Val};
use crate::Interpolation;
use crate::attribute;
use crate::ir::{AttributeAccess, Value};
use crate::lower::mixed_interpolation;

impl Emitter<'_, '_> {
    pub fn fragment_coordinate(&mut self) -> Val {
        self.load_builtin(BuiltIn::FragCoord, Ty::ROW)
    }

    pub fn interpolated_row(&mut self, access: AttributeAccess, offset: Value) -> Val {
        let (row, back_row) = (access.row(), access.row() + 2);
        let front = self.interpolate_row(row, row, access, offset);
        let is_color = (attribute::COLOR / 16..attribute::COLOR / 16 + 2).contains(&row);
        if !(is_color && self.state.two_sided_color && self.link.written.row(back_row) != 0) {
            return front;
        }
        let (back, is_front) = (self.interpolate_row(back_row, row, access, offset), self.is_front_facing());
        self.m.select(is_front, front, back)
    }

    /// Reads `row`, which varies as the header says of `like`.
    fn interpolate_row(&mut self, row: u32, like: u32, access: AttributeAccess, offset: Value) -> Val {
        let (program, is_color) =
            (self.input.program, (attribute::COLOR..attribute::CLIP_DISTANCE).contains(&(row * 16)));
        let mut modes = mixed_interpolation::interpolations(&program.header, like);
        let first = match modes.next() {
            _ if is_color && self.state.flat_color => Interpolation::Flat,
            first => first.unwrap_or(Interpolation::Perspective),
        };
        let only_centroid = (program.interface.centroid_rows & !program.interface.center_rows) >> like & 1 != 0;
        let decorate = |this: &mut Self, variable: Id, mode: Interpolation| {
            match mode {
                Interpolation::Flat => return this.m.decorate(variable, Decoration::Flat, []),
                Interpolation::Linear => this.m.decorate(variable, Decoration::NoPerspective, []),
                Interpolation::Perspective => {}
            }
            if only_centroid {
                this.m.decorate(variable, Decoration::Centroid, []);
            }
        };
        let access = if only_centroid { access - AttributeAccess::CENTROID } else { access };

        let is_new = self.variables.rows[0][0][row as usize] == 0;
        let variable = self.row_variable(false, false, row, Ty::ROW);
        if is_new {
            decorate(self, variable, first);
        }
        let mut words = self.interpolate(variable, Ty::ROW, access, offset);
        for (number, mode) in modes.enumerate().filter(|_| !(is_color && self.state.flat_color)) {
            let Some((.., location)) = self.row_copies(false).find(|copy| (copy.0, copy.1) == (row, number)) else {
                self.approximate(
                    "a row that has no copy for each way of interpolating it varies as its first word does",
                );
                break;
            };
            let variable = self.copy_variable(StorageClass::Input, location, |this, id| decorate(this, id, mode));
            let copy = self.interpolate(variable, Ty::ROW, access, offset);
            let picks = [0, 1, 2, 3]
                .map(|word| word + 4 * u32::from(program.header.interpolation(like * 16 + word * 4) == Some(mode)));
            words = self.m.op_parts(Spv::VectorShuffle, Ty::ROW, [words.id, copy.id], &picks);
        }
        words
    }

    fn interpolate(&mut self, variable: Id, ty: Ty, access: AttributeAccess, offset: Value) -> Val {
        if !access.intersects(AttributeAccess::CENTROID | AttributeAccess::AT_OFFSET) {
            return self.m.load(ty, variable);
        }
        // Each half of the offset is signed, with 12 bits after the point.
        let offset = access.contains(AttributeAccess::AT_OFFSET).then(|| {
            let packed = self.int(offset);
            let fixed = [0, 16].map(|position| self.bit_field(true, packed, position, 16));
            let fixed = self.m.vector(&fixed);
            let scaled = self.m.convert(Spv::ConvertSToF, Scalar::F32, fixed);
            self.m.fmul(scaled, 1.0 / 4096.0)
        });
        if self.traits.sample_rate_shading {
            self.m.capability(Capability::InterpolationFunction);
            let function = if offset.is_some() { Glsl::InterpolateAtOffset } else { Glsl::InterpolateAtCentroid };
            return self.m.interpolate(function, ty, variable, offset.map(|offset| offset.id).as_slice());
        }
        self.approximate("without sample rate shading, an input away from the pixel's centre is found from its slope");
        let center = self.m.load(ty, variable);
        offset.into_iter().flat_map(|offset| [(offset, Spv::DPdx, 0), (offset, Spv::DPdy, 1)]).fold(
            center,
            |sum, (offset, slope, axis)| {
                let (slope, distance) = (self.m.unary(slope, center), self.m.lane(offset, axis));
                let distance = self.m.vector(&[distance; 4][..ty.lanes().into()]);
                self.m.glsl(Glsl::Fma, [slope, distance, sum])
            },
        )
    }
}
