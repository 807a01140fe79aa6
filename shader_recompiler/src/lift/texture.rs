//! Texture instructions.

use super::{Lifted, Lifter};
use crate::attribute::set_bits;
use crate::ir::{Access, FloatMode, Level, Offset, Op, Rounding, TextureOp, Type, Value};
use crate::isa::{Field, Opcode, RZ};
use crate::{ConstantAddress, ErrorKind, TextureType};

const NO_SUCH_FORM: ErrorKind = ErrorKind::Invalid("this texture instruction has no such form");

/// How the level is given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lod {
    Implicit,
    Zero,
    Bias,
    Explicit,
}

/// What an instruction takes from its registers.
#[derive(Clone, Copy)]
struct Form {
    access: Access,
    shape: TextureType,
    lod: Lod,
    /// The registers of offsets.
    offsets: u32,
    compares: bool,
    multisample: bool,
    clamps: bool,
}

impl Form {
    const fn new(access: Access, shape: TextureType, lod: Lod) -> Self {
        Self { access, shape, lod, offsets: 0, compares: false, multisample: false, clamps: false }
    }

    /// The registers that come first: the layer and the coordinates.
    fn place_registers(self) -> u32 {
        u32::from(self.shape.is_array() || self.clamps) + self.shape.coordinates() as u32
    }

    fn registers(self) -> u32 {
        let level = matches!(self.lod, Lod::Bias | Lod::Explicit);
        self.place_registers() + u32::from(level) + self.offsets + u32::from(self.compares || self.multisample)
    }
}

impl Lifter<'_, '_> {
    /// The handle that the instruction names in the driver's constant buffer.
    pub(super) fn bound_handle(&mut self, index: Field) -> Value {
        let slot = self.guest.conventions.texture_slot.min(ConstantAddress::SLOTS as u8 - 1);
        self.ir.constant_word(ConstantAddress::new(slot, self.get(index) as u16 * 4))
    }

    /// The handle, and how many of the registers from `field` on it took.
    fn handle(&mut self, field: Field) -> (Value, u32) {
        if self.flag(Field::Bindless) { (self.read(field), 1) } else { (self.bound_handle(Field::Slot), 0) }
    }

    fn shape(&self) -> Result<TextureType, ErrorKind> {
        use TextureType::*;
        let shapes = [Some(D1), Some(D1Array), Some(D2), Some(D2Array), Some(D3), None, Some(Cube), Some(CubeArray)];
        shapes[self.get(Field::Shape) as usize].ok_or(NO_SUCH_FORM)
    }

    /// Reads the operands in their one order: `in_a` of them from A on, and the rest from register `from_b` on.
    fn texture_op(&mut self, form: Form, handle: Value, in_a: u32, from_b: u32) -> Result<TextureOp, ErrorKind> {
        let is_cube = form.shape.layer() == TextureType::Cube;
        let valid = match form.access {
            Access::Gather(_) => is_cube || form.shape.layer() == TextureType::D2,
            Access::Fetch => !is_cube && (!form.multisample || form.shape.layer() == TextureType::D2),
            _ => !(form.compares && form.shape == TextureType::D3),
        };
        if !valid {
            return Err(NO_SUCH_FORM);
        }
        let first_a = self.get(Field::A);
        let mut registers = (first_a..first_a + in_a).chain(from_b..);
        let mut next = |lifter: &Self| lifter.register(registers.next().unwrap_or(RZ));

        let mut op = TextureOp::new(form.access, handle, Some(form.shape));
        if form.shape.is_array() || form.clamps {
            let word = next(self);
            op.layer = self.ir.bit_extract(false, word, 0, 16);
            op.least_level = form.clamps.then(|| self.fixed_point_level(word, 16));
        }
        op.coordinates[..form.shape.coordinates()].fill_with(|| next(self));
        op.level = match form.lod {
            Lod::Implicit => Level::Implicit,
            Lod::Zero => Level::Explicit(Value::ZERO),
            Lod::Bias => Level::Bias(next(self)),
            Lod::Explicit => Level::Explicit(next(self)),
        };
        let offset = match (form.offsets, form.access) {
            (0, _) => Offset::None,
            (1, Access::Gather(_)) => self.offsets(next(self), 0, 8, 6),
            (1, _) => self.offsets(next(self), 0, 4, 4),
            _ => Offset::Four([next(self), next(self)]),
        };
        op.offset = if is_cube { Offset::None } else { offset };
        if form.multisample {
            op.level = Level::Sample(next(self));
        }
        op.reference = form.compares.then(|| next(self));
        Ok(op)
    }

    fn offsets(&mut self, word: Value, first: u32, stride: u32, length: u32) -> Offset {
        Offset::One([0, 1, 2].map(|axis| self.ir.bit_extract(true, word, first + axis * stride, length)))
    }

    /// A level with four bits before the point and eight after it.
    fn fixed_point_level(&mut self, word: Value, position: u32) -> Value {
        let fixed = self.ir.bit_extract(false, word, position, 12);
        let (float, scale) = (self.ir.make(Op::IntToFloat, 0, [fixed]), self.ir.float(1.0 / 256.0));
        self.ir.float_mul(FloatMode::FLUSH, float, scale)
    }

    pub(super) fn texture(&mut self) -> Lifted {
        let (access, lod) = match (self.at.opcode(), self.get(Field::Lod)) {
            (Opcode::Tld, explicit) => (Access::Fetch, if explicit != 0 { Lod::Explicit } else { Lod::Zero }),
            (Opcode::Tld4, _) => (Access::Gather(self.get(Field::Component) as u8), Lod::Implicit),
            (Opcode::Tmml, _) => (Access::Level, Lod::Implicit),
            (_, 0) => (Access::Sample, Lod::Implicit),
            (_, 1) => (Access::Sample, Lod::Zero),
            (_, 2 | 6) => (Access::Sample, Lod::Bias),
            (_, 3 | 7) => (Access::Sample, Lod::Explicit),
            _ => return Err(NO_SUCH_FORM),
        };
        let form = Form {
            offsets: self.get(Field::TexelOffset).min(2),
            compares: self.flag(Field::DepthCompare),
            multisample: self.flag(Field::Multisample),
            clamps: access == Access::Sample && self.flag(Field::LodClamp),
            ..Form::new(access, self.shape()?, lod)
        };
        let (handle, taken) = self.handle(Field::B);
        let op = self.texture_op(form, handle, form.place_registers(), self.get(Field::B) + taken)?;
        self.finish_texture(op);
        Ok(())
    }

    /// TEXS, TLDS and TLD4S, which have a few common forms and take their operands from two pairs of registers.
    pub(super) fn short_texture(&mut self) -> Lifted {
        use {Lod::*, TextureType::*};
        let sample = |shape, lod, compares| Form { compares, ..Form::new(Access::Sample, shape, lod) };
        let fetch = |shape, lod, offsets| Form { offsets, ..Form::new(Access::Fetch, shape, lod) };
        let (opcode, mode) = (self.at.opcode(), self.get(Field::Mode));
        let form = match (opcode, mode) {
            (Opcode::Texs, 0) => sample(D1, Zero, false),
            (Opcode::Texs, 1..=3) => sample(D2, [Implicit, Zero, Explicit][mode as usize - 1], false),
            (Opcode::Texs, 4..=6) => sample(D2, [Implicit, Explicit, Zero][mode as usize - 4], true),
            (Opcode::Texs, 7..=9) => sample(D2Array, if mode == 7 { Implicit } else { Zero }, mode == 9),
            (Opcode::Texs, 10 | 11) => sample(D3, if mode == 10 { Implicit } else { Zero }, false),
            (Opcode::Texs, 12 | 13) => sample(Cube, if mode == 12 { Implicit } else { Explicit }, false),
            (Opcode::Tlds, 0 | 1) => fetch(D1, if mode == 0 { Zero } else { Explicit }, 0),
            (Opcode::Tlds, 2 | 4) => fetch(D2, Zero, mode / 4),
            (Opcode::Tlds, 5 | 12) => fetch(D2, Explicit, mode / 12),
            (Opcode::Tlds, 6) => Form { multisample: true, ..fetch(D2, Zero, 0) },
            (Opcode::Tlds, 7) => fetch(D3, Zero, 0),
            (Opcode::Tlds, 8) => fetch(D2Array, Zero, 0),
            (Opcode::Tld4s, _) => Form {
                offsets: self.get(Field::TexelOffset),
                compares: self.flag(Field::DepthCompare),
                ..Form::new(Access::Gather(self.get(Field::Component) as u8), D2, Implicit)
            },
            _ => return Err(NO_SUCH_FORM),
        };
        let in_a = if form.registers() <= 2 || (opcode, mode) == (Opcode::Tlds, 8) { 1 } else { 2 };
        let handle = self.bound_handle(Field::Slot);
        let op = self.texture_op(form, handle, in_a, self.get(Field::B))?;

        let masks: &[u32] =
            if self.get(Field::Dest2) == RZ { &[1, 2, 4, 8, 3, 9, 10, 12] } else { &[7, 11, 13, 14, 15] };
        let mask = if opcode == Opcode::Tld4s {
            15
        } else {
            *masks.get(self.get(Field::Mask) as usize).ok_or(NO_SUCH_FORM)?
        };
        let (_, words) = self.texture_results(op, mask);
        let packed = self.flag(Field::Size) == (opcode == Opcode::Tld4s);
        for (pair, field) in words[..mask.count_ones() as usize].chunks(2).zip([Field::Dest, Field::Dest2]) {
            if packed {
                let halves =
                    self.ir.make(Op::FloatsToHalves, 0, [pair[0], pair.get(1).copied().unwrap_or(Value::ZERO)]);
                self.set_register(self.get(field), halves);
            } else {
                (self.get(field)..).zip(pair).for_each(|(register, &word)| self.set_register(register, word));
            }
        }
        Ok(())
    }

    pub(super) fn texture_with_gradients(&mut self) -> Lifted {
        let (shape, (handle, taken)) = (self.shape()?, self.handle(Field::A));
        let mut op = TextureOp::new(Access::Sample, handle, Some(shape));
        let (mut across, mut down) = ([Value::ZERO; 3], [Value::ZERO; 3]);
        for (axis, index) in (0..shape.coordinates()).zip(0..) {
            op.coordinates[axis] = self.read_next(Field::A, taken + index);
            (across[axis], down[axis]) = (self.read_next(Field::B, index * 2), self.read_next(Field::B, index * 2 + 1));
        }
        op.level = Level::Gradients(across, down);

        // One register holds the layer, the offsets and the least level.
        let (packed, clamps) =
            (self.read_next(Field::A, taken + shape.coordinates() as u32), self.flag(Field::LodClamp));
        let layer_bits = if clamps { 12 } else { 16 };
        if shape.is_array() {
            op.layer = self.ir.bit_extract(false, packed, 0, layer_bits);
        }
        if self.flag(Field::TexelOffset) && shape.layer() != TextureType::Cube {
            op.offset = self.offsets(packed, layer_bits, 4, 4);
        }
        op.least_level = clamps.then(|| self.fixed_point_level(packed, 20));
        self.finish_texture(op);
        Ok(())
    }

    pub(super) fn texture_query(&mut self) -> Lifted {
        let access = match self.get(Field::Mode) {
            1 => Access::Size,
            2 => Access::Samples,
            _ => {
                return Err(ErrorKind::Untranslatable(
                    "asking for a sampler's settings or a texture's sample positions",
                ));
            }
        };
        let (handle, taken) = self.handle(Field::A);
        let level = Level::Explicit(if access == Access::Size { self.read_next(Field::A, taken) } else { Value::ZERO });
        self.finish_texture(TextureOp { level, ..TextureOp::new(access, handle, None) });
        Ok(())
    }

    /// Writes the enabled components to consecutive registers, and the residency to the predicate.
    pub(super) fn finish_texture(&mut self, op: TextureOp) {
        let (mask, sparse) = (self.get(Field::Mask), self.wants_predicate(Field::PredDest));
        let (row, words) = self.texture_results(TextureOp { sparse, ..op }, mask);
        if sparse {
            let resident = self.ir.make(Op::Resident, 0, [row]);
            let missing = self.ir.not(resident);
            self.set_predicate(Field::PredDest, missing);
        }
        self.set_results(&words[..mask.count_ones() as usize]);
    }

    pub(super) fn append_texture_op(&mut self, op: TextureOp) -> Value {
        let kind = if matches!(op.access, Access::Write(..) | Access::Atomic(..)) { Op::Surface } else { Op::Texture };
        self.ir.body.texture_ops.push(op);
        self.ir.append(kind, Type::Row, 0, [self.ir.body.texture_ops.len() as u32 - 1, 0, 0])
    }

    /// The operation's row, and the components that `mask` names, moved to the front.
    pub(super) fn texture_results(&mut self, op: TextureOp, mask: u32) -> (Value, [Value; 4]) {
        let round = self.own_sample(&op);
        let row = match round {
            Some((mut sample, _)) => {
                sample.layer = self.ir.bit_extract(false, sample.layer, 0, 16);
                self.earlier_round(&sample).unwrap_or_else(|| self.append_texture_op(sample))
            }
            None => self.append_texture_op(op),
        };
        let mut words = [Value::ZERO; 4];
        for (word, component) in words.iter_mut().zip(set_bits(mask.into())) {
            *word = match (op.access, component) {
                (Access::Sample, 3) if op.reference.is_some() => self.ir.float(1.0),
                (Access::Sample, _) if op.reference.is_some() => self.ir.extract(row, 0),
                (Access::Level, 0 | 1) => self.level_as_fixed_point(row, component),
                (Access::Level, _) => Value::ZERO,
                _ => self.ir.extract(row, component),
            };
            if let Some((_, turn)) = round.filter(|_| self.ir.as_constant(*word).is_none()) {
                *word = self.ir.make_typed(Op::QuadBroadcast, Type::Float, turn, [*word]);
            }
        }
        (row, words)
    }

    /// The guest has the unclamped level first, and both with eight bits after the point.
    fn level_as_fixed_point(&mut self, levels: Value, component: u32) -> Value {
        let (level, scale) = (self.ir.extract(levels, 1 - component), self.ir.float(256.0));
        let scaled = self.ir.float_mul(FloatMode::FLUSH, level, scale);
        let fixed =
            self.ir.make(Op::FloatToInt, FloatMode::SIGNED.rounded(Rounding::NearestEven as u32).bits(), [scaled]);
        self.ir.max(true, fixed, i16::MIN as u32)
    }
}
