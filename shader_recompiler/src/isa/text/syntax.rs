//! How the parts of a table row map to text. Printing and parsing share these rules.

use crate::isa::encoding::{Encoding, Form, Part};
use crate::isa::{Field, Opcode, PT, RZ};

/// The modifiers that stand before or around an operand, outermost first.
pub(super) const PREFIXES: [&str; 4] = ["!", "~", "-", "|"];
/// The name of a modifier's value that means nothing.
pub(super) const RESERVED: &str = "?";

/// Each instruction has this many bits of its group's scheduling word.
pub(super) const SCHEDULING_BITS: u32 = 21;

/// An operand, with the modifiers that follow it in the table.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub part: Part,
    pub modifiers: &'static [Part],
    /// Its bits when the text leaves it out, if the text may.
    pub default: Option<u64>,
}

/// What the bits of an immediate mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Immediate {
    Integer,
    Float,
    /// The high word of a double.
    Double,
    /// Halves, which are written as their bits.
    Halves,
}

fn is_modifier(part: &Part) -> bool {
    matches!(part, Part::Modifier { .. } | Part::Implied { .. } | Part::Unused(_))
}

impl Encoding {
    /// The modifiers of the mnemonic.
    pub(super) fn modifiers(&self) -> &'static [Part] {
        let parts = self.definition.parts;
        &parts[..parts.iter().take_while(|part| is_modifier(part)).count()]
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = Operand> {
        let parts = &self.definition.parts[self.modifiers().len()..];
        parts.chunk_by(|_, next| is_modifier(next)).enumerate().map(|(index, group)| Operand {
            part: group[0],
            modifiers: &group[1..],
            default: self.default(group[0], index),
        })
    }

    fn default(&self, part: Part, index: usize) -> Option<u64> {
        use Opcode::*;
        let has_register_result = self.bits(Field::Dest).width != 0;
        let (bits, value) = match (self.opcode, part) {
            (_, Part::Predicate { bits, .. }) if index == 0 && has_register_result => (bits, PT),
            (Ipa | Ld | St | Bar, Part::Predicate { bits, .. }) => (bits, PT),
            (Ald | Ast | Ipa, Part::Register { field: Field::B | Field::C, bits }) => (bits, RZ),
            (Mov, Part::Number { bits, .. }) => (bits, 0xf),
            (Nop, Part::Number { bits, .. }) => (bits, 0),
            (Bar, Part::RegisterOrNumber { flag, .. }) if index == 1 => (flag.1, 1),
            _ => return None,
        };
        Some(bits.place(value.into()))
    }

    /// The kind of the immediate in `word`, of which only the mnemonic's modifiers need be set.
    pub(super) fn immediate(&self, word: u64) -> Immediate {
        use Opcode::*;
        match (self.opcode, self.bits(Field::SourceSize).get(word), self.form) {
            (Hadd2 | Hmul2 | Hfma2 | Hset2 | Hsetp2, ..) | (F2f | F2i, 1, _) => Immediate::Halves,
            (Dadd | Dmul | Dfma | Dmnmx | Dset | Dsetp, ..) | (F2f | F2i, 3, _) => Immediate::Double,
            (.., Form::Float20 | Form::Float32) => Immediate::Float,
            _ => Immediate::Integer,
        }
    }
}

/// Whether a modifier is the width of an integer type, which is written joined to the sign before it, as in `U16`.
pub(super) fn is_width(part: &Part) -> bool {
    matches!(part, Part::Modifier { names: ["8", ..], .. })
}

/// The signedness that goes unsaid when all of an instruction's have it.
pub(super) fn usual_sign(part: &Part) -> Option<u32> {
    match part {
        Part::Modifier { names: ["U32", "S32"], .. } => Some(1),
        Part::Modifier { names: ["U16", "S16"], .. } => Some(0),
        _ => None,
    }
}

/// The system registers that have names, without their `SR_`.
#[rustfmt::skip]
pub(super) const SYSTEM_REGISTERS: &[(u32, &str)] = &[
    (0x00, "LANEID"), (0x01, "CLOCK"), (0x02, "VIRTCFG"), (0x03, "VIRTID"), (0x0f, "ORDERING_TICKET"),
    (0x10, "PRIM_TYPE"), (0x11, "INVOCATION_ID"), (0x12, "Y_DIRECTION"), (0x13, "THREAD_KILL"), (0x14, "SHADER_TYPE"),
    (0x1c, "AFFINITY"), (0x1d, "INVOCATION_INFO"), (0x1e, "WSCALEFACTOR_XY"), (0x1f, "WSCALEFACTOR_Z"),
    (0x20, "TID"), (0x21, "TID.X"), (0x22, "TID.Y"), (0x23, "TID.Z"),
    (0x25, "CTAID.X"), (0x26, "CTAID.Y"), (0x27, "CTAID.Z"), (0x28, "NTID"),
    (0x30, "SWINLO"), (0x31, "SWINSZ"), (0x32, "SMEMSZ"), (0x33, "SMEMBANKS"),
    (0x34, "LWINLO"), (0x35, "LWINSZ"), (0x36, "LMEMLOSZ"), (0x37, "LMEMHIOFF"),
    (0x38, "EQMASK"), (0x39, "LTMASK"), (0x3a, "LEMASK"), (0x3b, "GTMASK"), (0x3c, "GEMASK"),
    (0x50, "CLOCKLO"), (0x51, "CLOCKHI"), (0x52, "GLOBALTIMERLO"), (0x53, "GLOBALTIMERHI"),
];
