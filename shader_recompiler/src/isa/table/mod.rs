//! The instruction table, one file for each family, and the shorthand that it is written in.

#[rustfmt::skip]
mod control;
#[rustfmt::skip]
mod float;
#[rustfmt::skip]
mod integer;
#[rustfmt::skip]
mod memory;
#[rustfmt::skip]
mod texture;

use super::encoding::{Bits, Definition, Encoding, Form, Part};
use super::{Field, Opcode};

const FAMILIES: [&[Definition]; 5] = [float::TABLE, integer::TABLE, memory::TABLE, texture::TABLE, control::TABLE];

/// Every form of every instruction.
pub(super) static ENCODINGS: [Encoding; flatten::<0>().1] = flatten().0;

/// The first `N` encodings, and how many there are.
const fn flatten<const N: usize>() -> ([Encoding; N], usize) {
    let mut encodings = [Encoding::new(&FAMILIES[0][0], Form::Register, 0); N];
    let (mut count, mut family) = (0, 0);
    while family < FAMILIES.len() {
        let mut row = 0;
        while row < FAMILIES[family].len() {
            let definition = &FAMILIES[family][row];
            let mut each = 0;
            while each < definition.forms.len() {
                if count < N {
                    let (form, pattern) = definition.forms[each];
                    encodings[count] = Encoding::new(definition, form, pattern);
                }
                (count, each) = (count + 1, each + 1);
            }
            row += 1;
        }
        family += 1;
    }
    (encodings, count)
}

type Names = &'static [&'static str];

const fn row(name: &'static str, opcode: Opcode, forms: &'static [(Form, u16)], parts: &'static [Part]) -> Definition {
    Definition { name, opcode, forms, parts }
}

/// The only form of an instruction.
const fn only(pattern: u16) -> [(Form, u16); 1] {
    [(Form::Register, pattern)]
}

/// The three usual forms, whose patterns lie at fixed distances from the register form's.
const fn usual(pattern: u16, immediate: Form) -> [(Form, u16); 3] {
    let distance = if pattern >= 0x5c00 { 0x2400 } else { 0x2500 };
    [(Form::Register, pattern), (Form::Constant, pattern - 0x1000), (immediate, pattern - distance)]
}

/// The forms of an instruction whose C may be in a constant buffer too.
const fn with_constant_c(pattern: u16, immediate: (Form, u16)) -> [(Form, u16); 4] {
    [(Form::Register, pattern), (Form::Constant, pattern - 0x1000), (Form::ConstantC, pattern - 0x0800), immediate]
}

/// A modifier just wide enough for its names.
const fn choice(field: Field, position: u8, names: Names) -> Part {
    Part::Modifier { field, bits: Bits::new(position, names.len().next_power_of_two().ilog2() as u8), names }
}

/// A one-bit modifier that always has the same name.
const fn flag(field: Field, position: u8) -> Part {
    use Field::*;
    let names: Names = match field {
        NegA | NegB | NegC => &["", "-"],
        AbsA | AbsB => &["", "|"],
        InvA | InvB => &["", "~"],
        NotA | NotB | NotC => &["", "!"],
        SignedA | SignedB => &["U32", "S32"],
        Cc => &["", "CC"],
        Extended => &["", "X"],
        Sat => &["", "SAT"],
        Ftz => &["", "FTZ"],
        High => &["", "HI"],
        Wrap => &["", "W"],
        Reverse => &["", "BREV"],
        FloatResult => &["", "BF"],
        Wide => &["", "E"],
        Patch => &["", "P"],
        Output => &["", "O"],
        LodClamp => &["", "LC"],
        TexelOffset => &["", "AOFFI"],
        DepthCompare => &["", "DC"],
        Multisample => &["", "MS"],
        Raw => &["P", "D"],
        Bytes => &["", "BA"],
        _ => panic!("this field has no standard name"),
    };
    choice(field, position, names)
}

const fn hint(position: u8, names: Names) -> Part {
    choice(Field::Hint, position, names)
}

const fn implied(field: Field, name: &'static str) -> Part {
    Part::Implied { field, name }
}

const fn unused(position: u8, width: u8) -> Part {
    Part::Unused(Bits::new(position, width))
}

const fn register(field: Field, position: u8) -> Part {
    Part::Register { field, bits: Bits::new(position, 8) }
}

const fn predicate(field: Field, position: u8) -> Part {
    Part::Predicate { field, bits: Bits::new(position, 3) }
}

const fn number(field: Field, position: u8, width: u8) -> Part {
    Part::Number { field, bits: Bits::new(position, width), signed: false }
}

/// `space[A + offset]` with a signed offset.
const fn memory(space: &'static str, position: u8, width: u8, shift: u8) -> Part {
    Part::Memory { space, offset: Bits::new(position, width), shift, signed: true }
}

/// The register `field` at `position`, or the number at `number` when bit `flag` is `number_when`.
const fn either(field: Field, position: u8, number: (u8, u8), flag: u8, number_when: bool) -> Part {
    let (number_field, flag_field) = match field {
        Field::B => (Field::NumberB, Field::ImmediateB),
        _ => (Field::NumberA, Field::ImmediateA),
    };
    Part::RegisterOrNumber {
        register: (field, Bits::new(position, 8)),
        number: (number_field, Bits::new(number.0, number.1)),
        flag: (flag_field, Bits::new(flag, 1)),
        number_when,
    }
}

const RD: Part = register(Field::Dest, 0);
const RA: Part = register(Field::A, 8);
const RB: Part = register(Field::B, 20);
const RC: Part = register(Field::C, 39);
const SB: Part = Part::SourceB;
const SC: Part = Part::SourceC;
const CC: Part = flag(Field::Cc, 47);
const PD: Part = predicate(Field::PredDest, 3);
const PD2: Part = predicate(Field::PredDest2, 0);
const PC: Part = predicate(Field::PredC, 39);
const NOT_PC: Part = flag(Field::NotC, 42);
const COMBINE: Part = choice(Field::Combine, 45, &["AND", "OR", "XOR"]);
const ROUNDING: Names = &["", "RM", "RP", "RZ"];
const BYTE: Names = &["", "B1", "B2", "B3"];
#[rustfmt::skip]
const CONDITIONS: Names = &[
    "F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "",
    "OFF", "LO", "SFF", "LS", "HI", "SFT", "HS", "OFT",
    "CSM_TA", "CSM_TR", "CSM_MX", "FCSM_TA", "FCSM_TR", "FCSM_MX", "RLE", "RGT",
];
