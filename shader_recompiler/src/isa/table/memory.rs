//! Memory and attributes.

use super::Field::*;
use super::Form::*;
use super::Opcode::*;
use super::*;

const SIZES: Names = &["U8", "S8", "U16", "S16", "", "64", "128", "U128"];
const LOAD_CACHE: Names = &["", "CG", "CI", "CV"];
const STORE_CACHE: Names = &["", "CG", "CS", "WT"];
const OPERATIONS: Names = &["ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR", "EXCH", "?", "SAFEADD"];
const TYPES: Names = &["", "S32", "U64", "F32", "F16X2", "S64"];
const CACHE_CONTROL: Names = &["QRY1", "PF1", "PF1_5", "PF2", "WB", "IV", "IVALL", "RS", "?", "RSLB"];

const SIZE: Part = choice(Size, 48, SIZES);
const ADDRESS: Part = memory("", 20, 24, 0);
const ATOM_ADDRESS: Part = memory("", 28, 20, 0);
const ATOMS_ADDRESS: Part = memory("", 30, 22, 2);
const ATTRIBUTE: Part = memory("a", 20, 11, 0);
const WORDS: Part = choice(Size, 47, &["", "64", "96", "128"]);

pub(super) const TABLE: &[Definition] = &[
    row("LDC", Ldc, &only(0xef90), &[choice(Mode, 44, &["", "IL", "IS", "ISL"]), SIZE, RD, Part::IndexedConstant]),
    row("LDL", Ldl, &only(0xef40), &[hint(44, &["", "LU", "CI", "CV"]), SIZE, RD, ADDRESS]),
    row("STL", Stl, &only(0xef50), &[hint(44, STORE_CACHE), SIZE, ADDRESS, RD]),
    row("LDS", Lds, &only(0xef48), &[hint(44, &["", "U"]), SIZE, RD, ADDRESS]),
    row("STS", Sts, &only(0xef58), &[SIZE, ADDRESS, RD]),
    row("LDG", Ldg, &only(0xeed0), &[flag(Wide, 45), choice(Mode, 46, LOAD_CACHE), SIZE, RD, ADDRESS]),
    // The predicate, whose number is stored inverted, tells of a sparse access that missed.
    row("LDG", Ldg, &only(0xeec8), &[implied(Hint, "SPARSE"), flag(Wide, 45), choice(Mode, 46, LOAD_CACHE), SIZE, number(PredDest, 41, 3), RD, memory("", 20, 20, 0)]),
    row("STG", Stg, &only(0xeed8), &[flag(Wide, 45), hint(46, STORE_CACHE), SIZE, ADDRESS, RD]),
    row("LD", Ld, &only(0x8000), &[flag(Wide, 52), choice(Mode, 56, LOAD_CACHE), choice(Size, 53, SIZES), RD, memory("", 20, 32, 0), predicate(PredC, 58)]),
    row("ST", St, &only(0xa000), &[flag(Wide, 52), hint(56, STORE_CACHE), choice(Size, 53, SIZES), memory("", 20, 32, 0), RD, predicate(PredC, 58)]),
    row("ATOM", Atom, &only(0xed00), &[flag(Wide, 48), choice(Mode, 52, OPERATIONS), choice(Size, 49, TYPES), RD, ATOM_ADDRESS, RB]),
    // `Merge` says which of the two operands is zero rather than in a register.
    row("ATOM", Atom, &only(0xeef0), &[
        flag(Wide, 48), implied(Compare, "CAS"), choice(High, 49, &["", "64"]), choice(Merge, 50, &["", "NEW_RZ", "OLD_RZ"]), RD, ATOM_ADDRESS, RB,
    ]),
    row("ATOMS", Atoms, &only(0xec00), &[choice(Mode, 52, OPERATIONS), choice(Size, 28, &["", "S32", "U64", "S64"]), RD, ATOMS_ADDRESS, RB]),
    row("ATOMS", Atoms, &only(0xee00), &[
        implied(Compare, ""), choice(Mode2, 53, &["CAST", "CAST.SPIN", "CAS"]), choice(High, 52, &["", "64"]), RD, ATOMS_ADDRESS, RB,
    ]),
    row("RED", Red, &only(0xebf8), &[
        flag(Wide, 48), choice(Mode, 23, &["ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR"]), choice(Size, 20, TYPES), ATOM_ADDRESS, register(B, 0),
    ]),
    row("MEMBAR", Membar, &only(0xef98), &[choice(Mode, 8, &["CTA", "GL", "SYS", "VC"]), hint(0, &["", "IVALLD", "IVALLT", "IVALLTD"])]),
    row("CCTL", Cctl, &only(0xef60), &[flag(Wide, 52), hint(4, &["", "U", "C", "I", "CRS"]), hint(0, CACHE_CONTROL), memory("", 22, 30, 2)]),
    row("CCTLL", Cctll, &only(0xef80), &[hint(0, CACHE_CONTROL), unused(51, 1), memory("", 22, 22, 2)]),
    row("CCTLT", Cctlt, &only(0xebf0), &[number(Number, 36, 13)]),

    row("ALD", Ald, &only(0xefd8), &[flag(Output, 32), flag(Patch, 31), WORDS, RD, ATTRIBUTE, RC]),
    row("AST", Ast, &only(0xeff0), &[flag(Patch, 31), WORDS, ATTRIBUTE, RD, RC]),
    row("AL2P", Al2p, &only(0xefa0), &[flag(Output, 32), WORDS, predicate(PredDest, 44), RD, RA, Part::Number { field: Offset, bits: Bits::new(20, 11), signed: true }]),
    row("IPA", Ipa, &only(0xe000), &[
        choice(Indirect, 38, &["", "IDX"]), choice(Mode, 54, &["PASS", "", "CONSTANT", "SC"]), choice(Mode2, 52, &["", "CENTROID", "OFFSET"]), flag(Sat, 51),
        RD, Part::Memory { space: "a", offset: Bits::new(28, 10), shift: 0, signed: false }, RB, RC, predicate(PredC, 47), flag(NotC, 50),
    ]),
    row("ISBERD", Isberd, &only(0xefd0), &[
        flag(Output, 32), choice(Mode, 33, &["", "PATCH", "PRIM", "ATTR"]), choice(Shift, 31, &["", "SKEW"]), choice(Size, 47, &["", "U16", "32"]), RD, memory("", 20, 0, 0),
    ]),
    row("OUT", Out, &[(Register, 0xfbe0), (Constant, 0xebe0), (Integer20, 0xf6e0)], &[choice(Mode, 39, &["", "EMIT", "CUT", "EMIT_THEN_CUT"]), RD, RA, SB]),
    row("PIXLD", Pixld, &only(0xefe8), &[
        choice(Mode, 31, &["MSCOUNT", "COVMASK", "COVERED", "OFFSET", "CENTROID_OFFSET", "MY_INDEX"]), RD, predicate(PredDest, 45), memory("", 20, 8, 0),
    ]),
];
