//! Surface instructions.

use super::{Lifted, Lifter};
use crate::attribute::set_bits;
use crate::ir::{Access, AtomicOp, AtomicType, Features, TextureOp, Value};
use crate::isa::{Field, Opcode, access_words};
use crate::{ErrorKind, TextureType};

impl Lifter<'_, '_> {
    pub(super) fn surface(&mut self) -> Lifted {
        // For raw access the mask holds a size, as memory instructions have it.
        let (mask, raw) = (self.get(Field::Mask), self.flag(Field::Raw));
        let size = mask & 7;
        let bytes = if size < 4 { 1 + size / 2 } else { access_words(size) * 4 };
        let (raw_bytes, counts_bytes) = (raw.then_some(bytes as u8), raw && mask & 8 != 0);

        match self.at.opcode() {
            Opcode::Suld => {
                if matches!(self.get(Field::Mode), 1 | 3) {
                    self.uses(Features::COHERENCE);
                }
                let op = self.surface_op(Access::Read(raw_bytes), counts_bytes.then_some(bytes))?;
                let mask = if raw { (1 << access_words(size)) - 1 } else { mask };
                let (_, mut words) = self.texture_results(op, mask);
                if raw && size < 4 {
                    words[0] = self.ir.bit_extract(size % 2 == 1, words[0], 0, bytes * 8);
                }
                self.set_results(&words[..mask.count_ones() as usize]);
            }
            Opcode::Sust => {
                let mut words = [Value::ZERO; 4];
                for (index, component) in
                    (0..).zip(set_bits(if raw { (1 << access_words(size)) - 1 } else { mask.into() }))
                {
                    words[component as usize] = self.read_next(Field::Dest, index);
                }
                if raw && size < 4 {
                    words[0] = self.ir.bit_extract(false, words[0], 0, bytes * 8);
                }
                let op = self.surface_op(Access::Write(raw_bytes, words), counts_bytes.then_some(bytes))?;
                self.append_texture_op(op);
            }
            _ => return self.surface_atomic(),
        }
        Ok(())
    }

    fn surface_atomic(&mut self) -> Lifted {
        let (op, ty) = self.atomic_kind()?;
        if ty.is_wide() {
            return Err(ErrorKind::Untranslatable("a 64-bit atomic on a surface of unknown format"));
        }
        let (first, second) = (self.read(Field::B), self.read_next(Field::B, 1));
        let operands = if op == AtomicOp::CompareExchange { [second, first] } else { [first, Value::ZERO] };
        // An operation that floats lack leaves the texel as it was.
        let exists = !matches!(ty, AtomicType::F32 | AtomicType::F16x2)
            || matches!(
                op,
                AtomicOp::Add | AtomicOp::Min | AtomicOp::Max | AtomicOp::Exchange | AtomicOp::CompareExchange
            );
        let access = if exists { Access::Atomic(op, ty, operands) } else { Access::Read(Some(4)) };
        let op = self.surface_op(access, self.flag(Field::Bytes).then_some(4))?;
        self.uses(Features::COHERENCE);
        let (_, words) = self.texture_results(op, 1);
        if self.at.has(Field::Dest) {
            self.set_result(words[0]);
        }
        Ok(())
    }

    /// With `texel_bytes`, x counts bytes rather than texels.
    fn surface_op(&mut self, access: Access, texel_bytes: Option<u32>) -> Result<TextureOp, ErrorKind> {
        use TextureType::*;
        let shape = [D1, Buffer, D1Array, D2, D2Array, D3].get(self.get(Field::Shape) as usize);
        let shape = *shape.ok_or(ErrorKind::Invalid("surfaces have no such shape"))?;
        if self.flag(Field::Wrap) {
            self.approximate("a surface access out of range is ignored, not clamped or trapped");
        }
        let handle = match self.at.has(Field::Slot) {
            true => self.bound_handle(Field::Slot),
            false if self.flag(Field::ImmediateA) => self.bound_handle(Field::NumberA),
            false => self.read(Field::C),
        };
        let mut op = TextureOp::new(access, handle, Some(shape));
        for axis in 0..shape.coordinates() {
            op.coordinates[axis] = self.read_next(Field::A, axis as u32);
        }
        if let Some(bytes) = texel_bytes {
            op.coordinates[0] = self.ir.shift_right(true, op.coordinates[0], bytes.ilog2());
        }
        if shape.is_array() {
            op.layer = self.ir.bit_extract(false, self.read_next(Field::A, shape.coordinates() as u32), 0, 16);
        }
        Ok(op)
    }
}
