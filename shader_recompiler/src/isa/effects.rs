//! Which registers an instruction may write, for the analyses that run before it is lifted.

use std::ops::Range;

use super::{Field, Instruction, Opcode, RZ};

impl Instruction {
    /// The registers that it may write: up to two runs.
    pub(crate) fn written_registers(self) -> [Range<u32>; 2] {
        use Opcode::*;
        let size = self.get(Field::Size);
        let count = match self.opcode() {
            Stl | Sts | Stg | St | Ast | Sust => 0,
            Dadd | Dmul | Dfma | Dmnmx | Texs | Tlds | Tld4s => 2,
            F2f | F2i | I2f if size == 3 => 2,
            Ldc | Ldl | Lds | Ldg | Ld => access_words(size),
            Atom | Atoms | Suatom if self.flag(Field::High) || matches!(size, 2 | 3 | 5 | 7) => 2,
            Ald => size + 1,
            Suld if self.flag(Field::Raw) => access_words(self.get(Field::Mask) & 7),
            Tex | Tld | Tld4 | Txd | Tmml | Txq | Suld => self.get(Field::Mask).count_ones(),
            _ => 1,
        };
        [Field::Dest, Field::Dest2].map(|field| {
            let first = if self.has(field) { self.get(field) } else { RZ };
            first..(first + count).min(RZ)
        })
    }

    /// The predicate that a field names.
    #[inline]
    pub(crate) fn predicate_number(self, field: Field) -> u32 {
        // LDG stores its number inverted.
        self.get(field) ^ if self.opcode() == Opcode::Ldg { 7 } else { 0 }
    }
}

/// The words that a memory access of this `Size` touches.
pub(crate) const fn access_words(size: u32) -> u32 {
    match size {
        0..=4 => 1,
        5 => 2,
        _ => 4,
    }
}
