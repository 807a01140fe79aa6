//! The vocabulary of the instruction table.

use super::{Field, Opcode};

/// Where a field lies in an instruction word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    pub position: u8,
    pub width: u8,
}

impl Bits {
    pub const fn new(position: u8, width: u8) -> Self {
        Self { position, width }
    }

    pub const fn mask(self) -> u64 {
        ((1 << self.width) - 1) << self.position
    }

    #[inline(always)]
    pub const fn get(self, word: u64) -> u32 {
        (word >> self.position & ((1 << self.width) - 1)) as u32
    }

    /// `value`, cut to the field's width and moved to its place.
    pub const fn place(self, value: u64) -> u64 {
        value << self.position & self.mask()
    }

    #[inline]
    pub const fn get_signed(self, word: u64) -> i32 {
        let spare = 32 - self.width as u32;
        (self.get(word) as i32).wrapping_shl(spare).wrapping_shr(spare)
    }
}

/// Where an encoding takes its B and C sources from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// B and C are registers.
    Register,
    /// B is in a constant buffer.
    Constant,
    /// C is in a constant buffer, and B is in C's place.
    ConstantC,
    /// B is a signed 20-bit integer.
    Integer20,
    /// B is the high 20 bits of a float, or of a double.
    Float20,
    /// B is the high 10 bits of each of two halves.
    Halves20,
    /// B is an unsigned integer of this many bits.
    Unsigned(u8),
    /// B is a whole word.
    Integer32,
    /// B is a whole float.
    Float32,
}

impl Form {
    pub const REGISTER_B: Bits = Bits::new(20, 8);
    pub const REGISTER_C: Bits = Bits::new(39, 8);
    pub const CONSTANT_WORD: Bits = Bits::new(20, 14);
    pub const CONSTANT_SLOT: Bits = Bits::new(34, 5);
    pub const IMMEDIATE_SIGN: Bits = Bits::new(56, 1);

    /// The bits that hold the source which is not an ordinary register.
    pub const fn mask(self) -> u64 {
        match self {
            Self::Register => Self::REGISTER_B.mask(),
            Self::Constant | Self::ConstantC => Bits::new(20, 19).mask(),
            Self::Integer20 | Self::Float20 | Self::Halves20 => Bits::new(20, 19).mask() | Self::IMMEDIATE_SIGN.mask(),
            Self::Unsigned(width) => Bits::new(20, width).mask(),
            Self::Integer32 | Self::Float32 => Bits::new(20, 32).mask(),
        }
    }
}

/// A piece of an instruction, in the order of its text.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    /// A modifier of the operand before it, or of the mnemonic. `names` has one for each value: an empty one is not
    /// written, and `?` or a missing one is reserved.
    Modifier {
        field: Field,
        bits: Bits,
        names: &'static [&'static str],
    },
    /// A modifier that the opcode implies.
    Implied {
        field: Field,
        name: &'static str,
    },
    /// Bits that the hardware doesn't look at.
    Unused(Bits),
    Register {
        field: Field,
        bits: Bits,
    },
    Predicate {
        field: Field,
        bits: Bits,
    },
    Number {
        field: Field,
        bits: Bits,
        signed: bool,
    },
    /// The B source, as the form has it.
    SourceB,
    /// The C source, as the form has it.
    SourceC,
    /// A register, or a number when `flag` holds `number_when`. The modifiers after it belong to the register alone.
    RegisterOrNumber {
        register: (Field, Bits),
        number: (Field, Bits),
        flag: (Field, Bits),
        number_when: bool,
    },
    /// `space[A + offset]`, where the offset counts units of `1 << shift` bytes.
    Memory {
        space: &'static str,
        offset: Bits,
        shift: u8,
        signed: bool,
    },
    /// `c[slot][A + offset]`.
    IndexedConstant,
    /// A system register.
    System,
    /// A branch target: an offset from the next instruction or from the code region, or else, with
    /// [`Field::Indirect`], the constant buffer word that holds it.
    Target {
        absolute: bool,
    },
}

impl Part {
    pub const REGISTER_A: Bits = Bits::new(8, 8);
    pub const INDEXED_OFFSET: Bits = Bits::new(20, 16);
    pub const INDEXED_SLOT: Bits = Bits::new(36, 5);

    /// The fields that it places.
    const fn fields(self) -> [Option<(Field, Bits)>; 3] {
        match self {
            Self::Modifier { field, bits, .. }
            | Self::Register { field, bits }
            | Self::Predicate { field, bits }
            | Self::Number { field, bits, .. } => [Some((field, bits)), None, None],
            Self::Implied { .. } | Self::SourceB | Self::SourceC => [None; 3],
            Self::Unused(bits) => [Some((Field::Hint, bits)), None, None],
            Self::RegisterOrNumber { register, number, flag, .. } => [Some(register), Some(number), Some(flag)],
            Self::Memory { offset, .. } => [Some((Field::A, Self::REGISTER_A)), Some((Field::Offset, offset)), None],
            Self::IndexedConstant => [
                Some((Field::A, Self::REGISTER_A)),
                Some((Field::Offset, Self::INDEXED_OFFSET)),
                Some((Field::Slot, Self::INDEXED_SLOT)),
            ],
            Self::System => [Some((Field::Number, Bits::new(20, 8))), None, None],
            Self::Target { absolute } => [
                Some((Field::Offset, Bits::new(20, if absolute { 32 } else { 24 }))),
                Some((Field::Slot, Self::INDEXED_SLOT)),
                Some((Field::Indirect, Bits::new(5, 1))),
            ],
        }
    }
}

/// A row of the table: a mnemonic whose forms share one layout.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition {
    pub name: &'static str,
    pub opcode: Opcode,
    /// Each form, with the top 16 bits of its word when all fields are 0.
    pub forms: &'static [(Form, u16)],
    pub parts: &'static [Part],
}

/// One form of a [`Definition`], laid out for decoding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoding {
    pub opcode: Opcode,
    pub form: Form,
    /// The bits of each field; none for those that it lacks.
    pub fields: [u64; Field::COUNT],
    /// The word with all fields 0.
    pub pattern: u64,
    /// The bits that some part holds. The rest of the top 13 are the opcode.
    pub operand_bits: u64,
    /// Those of [`Self::GUARD`], if it has one.
    pub guard_bits: u64,
    /// Those that ask more of float arithmetic than `.FTZ` and negations.
    pub rare_bits: u64,
    pub definition: &'static Definition,
}

impl Encoding {
    /// The guard predicate, and above it the bit that negates it.
    pub const GUARD: Bits = Bits::new(16, 4);

    /// Where a field lies.
    pub fn bits(&self, field: Field) -> Bits {
        let mask = self.fields[field as usize];
        Bits::new(mask.trailing_zeros() as u8 % 64, mask.count_ones() as u8)
    }

    pub(super) const fn new(definition: &'static Definition, form: Form, pattern: u16) -> Self {
        let pattern = (pattern as u64) << 48;
        let mut fields = [0; Field::COUNT];
        let guard_bits = if definition.opcode.has_guard() { Self::GUARD.mask() } else { 0 };
        let mut operand_bits = guard_bits;
        let mut index = 0;
        while index < definition.parts.len() {
            let part = definition.parts[index];
            match part {
                Part::SourceB => operand_bits |= form.mask(),
                Part::SourceC => operand_bits |= Form::REGISTER_C.mask(),
                // An opcode bit that is always 1 serves as the field.
                Part::Implied { field, .. } if !matches!(field, Field::Hint) => {
                    fields[field as usize] = 1 << pattern.ilog2();
                }
                _ => {}
            }
            let placed = part.fields();
            let mut each = 0;
            while each < placed.len() {
                if let Some((field, bits)) = placed[each] {
                    operand_bits |= bits.mask();
                    if !matches!(field, Field::Hint) {
                        fields[field as usize] = bits.mask();
                    }
                }
                each += 1;
            }
            index += 1;
        }
        assert!(pattern & operand_bits == 0, "a field overlaps the opcode");
        // `.FMZ` is the second bit of `Ftz`.
        let mut rare_bits = fields[Field::Ftz as usize] & fields[Field::Ftz as usize] << 1;
        let mut rare: &[Field] = &[Field::AbsA, Field::AbsB, Field::Cc, Field::Rounding, Field::Sat, Field::Scale];
        while let [field, rest @ ..] = rare {
            (rare_bits, rare) = (rare_bits | fields[*field as usize], rest);
        }
        Self { opcode: definition.opcode, form, fields, pattern, operand_bits, guard_bits, rare_bits, definition }
    }
}
