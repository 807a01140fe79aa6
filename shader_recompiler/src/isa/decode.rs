//! From a word to its row of the table.

use super::encoding::{Bits, Encoding, Form, Part};
use super::table::ENCODINGS;
use super::{Field, Opcode, PT};
use crate::ConstantAddress;

/// The top 13 bits of a word tell every encoding apart.
const OPCODE_SHIFT: u32 = 51;
/// Marks the entries of control instructions, which have their encoding's index below it.
const CONTROL_FLOW: u16 = 1 << 15;
const UNKNOWN: u16 = u16::MAX;

static ENCODING_BY_OPCODE: [u16; 1 << (64 - OPCODE_SHIFT)] = {
    let mut table = [UNKNOWN; _];
    let mut index = 0;
    while index < ENCODINGS.len() {
        let fixed = (ENCODINGS[index].pattern >> OPCODE_SHIFT) as usize;
        let free = (ENCODINGS[index].operand_bits >> OPCODE_SHIFT) as usize;
        let mut subset = free;
        loop {
            assert!(table[fixed | subset] == UNKNOWN, "{}", ENCODINGS[index].definition.name);
            table[fixed | subset] =
                index as u16 | if ENCODINGS[index].opcode.is_control_flow() { CONTROL_FLOW } else { 0 };
            if subset == 0 {
                break;
            }
            subset = (subset - 1) & free;
        }
        index += 1;
    }
    table
};

/// A decoded instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub(crate) word: u64,
    pub(crate) encoding: &'static Encoding,
}

/// A B or C source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Register(u32),
    Constant(ConstantAddress),
    /// The whole word; for a 64-bit float, its high word.
    Immediate(u32),
}

impl Instruction {
    /// Decodes a word, or gives `None` if Maxwell has no such instruction.
    #[inline]
    pub fn decode(word: u64) -> Option<Self> {
        let encoding =
            ENCODINGS.get(usize::from(ENCODING_BY_OPCODE[(word >> OPCODE_SHIFT) as usize] & !CONTROL_FLOW))?;
        Some(Self { word, encoding })
    }

    /// Whether a word is an instruction that leaves control and its stack alone.
    #[inline]
    pub(crate) fn is_straight(word: u64) -> bool {
        ENCODING_BY_OPCODE[(word >> OPCODE_SHIFT) as usize] & CONTROL_FLOW == 0
    }

    /// What it does.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.encoding.opcode
    }

    /// Its mnemonic, such as `FADD32I`.
    pub fn mnemonic(self) -> &'static str {
        self.encoding.definition.name
    }

    /// The value of a field. If the encoding lacks it, that is 0, or for `Dest` and `A` whatever lies in their place.
    #[inline(always)]
    pub(crate) fn get(self, field: Field) -> u32 {
        match field {
            // These never move, and are read most.
            Field::Dest => self.word as u8 as u32,
            Field::A => (self.word >> 8) as u8 as u32,
            _ => {
                let mask = self.encoding.fields[field as usize];
                (self.word & mask).wrapping_shr(mask.trailing_zeros()) as u32
            }
        }
    }

    #[inline]
    pub(crate) fn get_signed(self, field: Field) -> i32 {
        let mask = self.encoding.fields[field as usize];
        let spare = mask.leading_zeros();
        ((self.word & mask).wrapping_shl(spare) as i64).wrapping_shr(spare + mask.trailing_zeros()) as i32
    }

    #[inline(always)]
    pub(crate) fn flag(self, field: Field) -> bool {
        self.word & self.encoding.fields[field as usize] != 0
    }

    #[inline]
    pub(crate) fn has(self, field: Field) -> bool {
        self.encoding.fields[field as usize] != 0
    }

    /// Whether float arithmetic has no modifier but `.FTZ` and negations.
    #[inline(always)]
    pub(crate) fn is_plain(self) -> bool {
        self.word & self.encoding.rare_bits == 0
    }

    /// The guard predicate, plus 8 if it is negated.
    #[inline]
    pub(crate) fn guard(self) -> u32 {
        Encoding::GUARD.get((self.word ^ Encoding::GUARD.place(PT.into())) & self.encoding.guard_bits) ^ PT
    }

    /// The number of the B source, if it is a register in its own place.
    #[inline(always)]
    pub(crate) fn register_b(self) -> Option<u32> {
        (self.encoding.form == Form::Register).then(|| Form::REGISTER_B.get(self.word))
    }

    /// The number of the C source, likewise.
    #[inline(always)]
    pub(crate) fn register_c(self) -> Option<u32> {
        let is_elsewhere = matches!(self.encoding.form, Form::ConstantC | Form::Integer32 | Form::Float32);
        (!is_elsewhere).then(|| Form::REGISTER_C.get(self.word))
    }

    #[inline(always)]
    pub(crate) fn source_b(self) -> Source {
        let bits = |position, width| Bits::new(position, width).get(self.word);
        let sign = Form::IMMEDIATE_SIGN.get(self.word) << 31;
        match self.encoding.form {
            Form::Register => Source::Register(Form::REGISTER_B.get(self.word)),
            Form::Constant => self.constant(),
            Form::ConstantC => Source::Register(Form::REGISTER_C.get(self.word)),
            Form::Integer20 => Source::Immediate(bits(20, 19) | (sign as i32 >> 12) as u32),
            Form::Float20 => Source::Immediate(bits(20, 19) << 12 | sign),
            Form::Halves20 => Source::Immediate(bits(20, 10) << 6 | bits(30, 9) << 22 | sign),
            Form::Unsigned(width) => Source::Immediate(bits(20, width)),
            Form::Integer32 | Form::Float32 => Source::Immediate(bits(20, 32)),
        }
    }

    /// A 32-bit immediate leaves no room for C, which is then the destination.
    #[inline(always)]
    pub(crate) fn source_c(self) -> Source {
        match self.encoding.form {
            Form::ConstantC => self.constant(),
            Form::Integer32 | Form::Float32 => Source::Register(self.get(Field::Dest)),
            _ => Source::Register(Form::REGISTER_C.get(self.word)),
        }
    }

    #[inline]
    fn constant(self) -> Source {
        let (slot, word) = (Form::CONSTANT_SLOT.get(self.word), Form::CONSTANT_WORD.get(self.word));
        Source::Constant(ConstantAddress::new(slot as u8, word as u16 * 4))
    }

    /// The constant buffer word that an indexed read or an indirect branch names, before any register is added.
    pub(crate) fn indexed_constant(self) -> ConstantAddress {
        ConstantAddress::new(Part::INDEXED_SLOT.get(self.word) as u8, Part::INDEXED_OFFSET.get(self.word) as u16)
    }
}

/// The instruction that runs when control reaches `address`, which counts from the first scheduling word.
#[inline]
pub(crate) const fn instruction_address(address: u32) -> u32 {
    if address.is_multiple_of(32) { address + 8 } else { address }
}

/// The instruction after the one at `address`.
#[inline]
pub(crate) const fn next_address(address: u32) -> u32 {
    instruction_address(address + 8)
}
