//! Integers, bits, video instructions, moves and predicates.

use super::Field::*;
use super::Form::*;
use super::Opcode::*;
use super::*;

const LOGIC: Names = &["AND", "OR", "XOR", "PASS_B"];
const ZERO_TEST: Names = &["", "T", "Z", "NZ"];
const HALVES: Names = &["", "H0", "H1"];
const HIGH_HALF: Names = &["", "H1"];
const SIGN16: Names = &["U16", "S16"];
const SIGN: Names = &["U", "S"];
const ADDEND: Names = &["", "CLO", "CHI", "CSFU"];
const ADDEND_OR_BASE: Names = &["", "CLO", "CHI", "CSFU", "CBCC"];
const LANE: Names = &["B0", "B1", "B2", "B3", "H0", "H1", "", "W1"];
const BANK: Names = &["PR", "CC"];

const TEST: Part = choice(Compare, 49, &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"]);
const SIGNED: Part = flag(SignedA, 48);
const X: Part = flag(Extended, 43);
const PD48: Part = predicate(PredDest, 48);
const FUNNEL: [Part; 4] = [flag(Wrap, 50), choice(Size, 37, &["", "?", "U64", "S64"]), flag(High, 48), flag(Extended, 49)];
const VIDEO_SIGN_A: Part = choice(SignedA, 48, SIGN);
const VIDEO_SIGN_B: Part = choice(SignedB, 49, SIGN);
const VIDEO_SIGN_D: Part = choice(SignedDest, 54, &["UD", "SD"]);
const VIDEO_A: Part = choice(SelectA, 36, LANE);
const VIDEO_SOURCE: Part = either(B, 20, (20, 16), 50, false);
const VIDEO_B: Part = choice(SelectB, 28, LANE);
const VIDEO_SAT: Part = flag(Sat, 55);
const VIDEO_STEP: Part = choice(Merge, 51, &["MRG_16H", "MRG_16L", "MRG_8B0", "MRG_8B2", "ACC", "MIN", "MAX", ""]);
const VIDEO_TEST: [Part; 2] = [choice(High, 47, &["", "OR_GT"]), choice(Compare, 43, &["F", "LT", "EQ", "LE"])];
const PREDICATES: [Part; 4] = [predicate(PredA, 12), flag(NotA, 15), predicate(PredB, 29), flag(NotB, 32)];
const FIRST_COMBINE: Part = choice(Combine2, 24, &["AND", "OR", "XOR"]);
const FLAG_TEST: Part = choice(Condition, 8, CONDITIONS);

pub(super) const TABLE: &[Definition] = &[
    // Both negations together mean "plus one".
    row("IADD", Iadd, &usual(0x5c10, Integer20), &[flag(Sat, 50), X, RD, CC, RA, flag(NegA, 49), SB, flag(NegB, 48)]),
    row("IADD32I", Iadd, &[(Integer32, 0x1c00)], &[flag(Sat, 54), flag(Extended, 53), RD, flag(Cc, 52), RA, flag(NegA, 56), SB, flag(NegB, 55)]),
    row("IADD3", Iadd3, &only(0x5cc0), &[
        choice(Mode, 37, &["", "RS", "LS"]), flag(Extended, 48), RD, CC,
        RA, flag(NegA, 51), choice(SelectA, 35, HALVES), SB, flag(NegB, 50), choice(SelectB, 33, HALVES), SC, flag(NegC, 49), choice(SelectC, 31, HALVES),
    ]),
    row("IADD3", Iadd3, &[(Constant, 0x4cc0), (Integer20, 0x38c0)], &[flag(Extended, 48), RD, CC, RA, flag(NegA, 51), SB, flag(NegB, 50), SC, flag(NegC, 49)]),
    row("ISCADD", Iscadd, &usual(0x5c18, Integer20), &[RD, CC, RA, flag(NegA, 49), SB, flag(NegB, 48), number(Shift, 39, 5)]),
    row("ISCADD32I", Iscadd, &[(Integer32, 0x1400)], &[RD, flag(Cc, 52), RA, SB, number(Shift, 53, 5)]),
    row("LEA", Lea, &usual(0x5bd0, Integer20), &[flag(Extended, 46), PD48, RD, CC, RA, flag(NegA, 45), SB, number(Shift, 39, 5)]),
    row("LEA", Lea, &only(0x5bd8), &[implied(High, "HI"), flag(Extended, 38), PD48, RD, CC, RA, flag(NegA, 37), SB, SC, number(Shift, 28, 5)]),
    row("LEA", Lea, &[(Constant, 0x1800)], &[implied(High, "HI"), flag(Extended, 57), PD48, RD, CC, RA, flag(NegA, 56), SB, SC, number(Shift, 51, 5)]),
    row("IMUL", Imul, &usual(0x5c38, Integer20), &[flag(SignedA, 40), flag(SignedB, 41), flag(High, 39), RD, CC, RA, SB]),
    row("IMUL32I", Imul, &[(Integer32, 0x1f00)], &[flag(SignedA, 54), flag(SignedB, 55), flag(High, 53), RD, flag(Cc, 52), RA, SB]),
    row("IMAD", Imad, &with_constant_c(0x5a00, (Integer20, 0x3400)), &[
        SIGNED, flag(SignedB, 53), flag(High, 54), flag(Sat, 50), flag(Extended, 49), RD, CC, RA, flag(NegA, 51), SB, SC, flag(NegC, 52),
    ]),
    row("IMAD32I", Imad, &[(Integer32, 0x1000)], &[
        flag(SignedA, 54), flag(SignedB, 57), flag(High, 53), RD, flag(Cc, 52), RA, flag(NegA, 56), SB, register(C, 0), flag(NegC, 55),
    ]),
    row("IMADSP", Imadsp, &with_constant_c(0x5a80, (Integer20, 0x3480)), &[
        choice(SelectA, 48, &["U32", "S32", "U24", "S24", "U16H0", "S16H0", "U16H1", "S16H1"]), choice(SelectB, 53, &["U24", "S24", "U16H0", "S16H0"]),
        choice(SelectC, 51, &["C32", "C24", "C16H0"]), RD, CC, RA, SB, SC,
    ]),
    row("XMAD", Xmad, &only(0x5b00), &[
        choice(SignedA, 48, SIGN16), choice(SignedB, 49, SIGN16), choice(Shift, 36, &["", "PSL"]), choice(Merge, 37, &["", "MRG"]), choice(Mode, 50, ADDEND_OR_BASE),
        flag(Extended, 38), RD, CC, RA, choice(SelectA, 53, HIGH_HALF), SB, choice(SelectB, 35, HIGH_HALF), SC,
    ]),
    row("XMAD", Xmad, &[(Unsigned(16), 0x3600)], &[
        choice(SignedA, 48, SIGN16), choice(SignedB, 49, SIGN16), choice(Shift, 36, &["", "PSL"]), choice(Merge, 37, &["", "MRG"]), choice(Mode, 50, ADDEND_OR_BASE),
        flag(Extended, 38), unused(56, 1), RD, CC, RA, choice(SelectA, 53, HIGH_HALF), SB, SC,
    ]),
    row("XMAD", Xmad, &[(Constant, 0x4e00)], &[
        choice(SignedA, 48, SIGN16), choice(SignedB, 49, SIGN16), choice(Shift, 55, &["", "PSL"]), choice(Merge, 56, &["", "MRG"]), choice(Mode, 50, ADDEND),
        flag(Extended, 54), RD, CC, RA, choice(SelectA, 53, HIGH_HALF), SB, choice(SelectB, 52, HIGH_HALF), SC,
    ]),
    row("XMAD", Xmad, &[(ConstantC, 0x5100)], &[
        choice(SignedA, 48, SIGN16), choice(SignedB, 49, SIGN16), choice(Mode, 50, ADDEND),
        flag(Extended, 54), RD, CC, RA, choice(SelectA, 53, HIGH_HALF), SB, choice(SelectB, 52, HIGH_HALF), SC,
    ]),
    row("IDP", Idp, &[(Register, 0x53f8), (Constant, 0x53d8)], &[
        choice(Mode, 48, &["4A", "2A"]), choice(High, 50, &["", "HI"]), choice(SignedA, 49, SIGN), choice(SignedB, 47, SIGN), RD, RA, SB, SC,
    ]),
    row("IMNMX", Imnmx, &usual(0x5c20, Integer20), &[SIGNED, choice(Mode, 43, &["", "XLO", "XMED", "XHI"]), RD, CC, RA, SB, PC, NOT_PC]),
    row("ICMP", Icmp, &with_constant_c(0x5b40, (Integer20, 0x3640)), &[TEST, SIGNED, RD, RA, SB, SC]),
    row("ISET", Iset, &usual(0x5b50, Integer20), &[flag(FloatResult, 44), TEST, SIGNED, X, COMBINE, RD, CC, RA, SB, PC, NOT_PC]),
    row("ISETP", Isetp, &usual(0x5b60, Integer20), &[TEST, SIGNED, X, COMBINE, PD, PD2, RA, SB, PC, NOT_PC]),

    row("LOP", Lop, &usual(0x5c40, Integer20), &[choice(Mode, 41, LOGIC), X, choice(Compare, 44, ZERO_TEST), PD48, RD, CC, RA, flag(InvA, 39), SB, flag(InvB, 40)]),
    row("LOP32I", Lop, &[(Integer32, 0x0400)], &[choice(Mode, 53, LOGIC), flag(Extended, 57), RD, flag(Cc, 52), RA, flag(InvA, 55), SB, flag(InvB, 56)]),
    row("LOP3", Lop3, &only(0x5be0), &[implied(Hint, "LUT"), flag(Extended, 38), choice(Compare, 36, ZERO_TEST), PD48, RD, CC, RA, SB, SC, number(Mask, 28, 8)]),
    row("LOP3", Lop3, &[(Constant, 0x0200)], &[implied(Hint, "LUT"), flag(Extended, 56), RD, CC, RA, SB, SC, number(Mask, 48, 8)]),
    row("LOP3", Lop3, &[(Integer20, 0x3c00)], &[implied(Hint, "LUT"), flag(Extended, 57), RD, CC, RA, SB, SC, number(Mask, 48, 8)]),
    row("SHL", Shl, &usual(0x5c48, Integer20), &[flag(Wrap, 39), X, RD, CC, RA, SB]),
    row("SHR", Shr, &usual(0x5c28, Integer20), &[SIGNED, flag(Wrap, 39), flag(Extended, 44), flag(Reverse, 40), RD, CC, RA, SB]),
    row("SHF", Shf, &only(0x5bf8), &[implied(Mode, "L"), FUNNEL[0], FUNNEL[1], FUNNEL[2], FUNNEL[3], RD, CC, RA, SB, SC]),
    row("SHF", Shf, &[(Unsigned(6), 0x36f8)], &[implied(Mode, "L"), FUNNEL[0], FUNNEL[1], FUNNEL[2], FUNNEL[3], unused(56, 1), RD, CC, RA, SB, SC]),
    row("SHF", Shf, &only(0x5cf8), &[implied(Hint, "R"), FUNNEL[0], FUNNEL[1], FUNNEL[2], FUNNEL[3], RD, CC, RA, SB, SC]),
    row("SHF", Shf, &[(Unsigned(6), 0x38f8)], &[implied(Hint, "R"), FUNNEL[0], FUNNEL[1], FUNNEL[2], FUNNEL[3], unused(56, 1), RD, CC, RA, SB, SC]),
    row("BFE", Bfe, &usual(0x5c00, Integer20), &[SIGNED, flag(Reverse, 40), RD, CC, RA, SB]),
    row("BFI", Bfi, &with_constant_c(0x5bf0, (Integer20, 0x36f0)), &[RD, CC, RA, SB, SC]),
    row("FLO", Flo, &usual(0x5c30, Integer20), &[SIGNED, choice(Shift, 41, &["", "SH"]), RD, CC, SB, flag(InvB, 40)]),
    row("POPC", Popc, &usual(0x5c08, Integer20), &[RD, SB, flag(InvB, 40)]),
    row("PRMT", Prmt, &with_constant_c(0x5bc0, (Integer20, 0x36c0)), &[choice(Mode, 48, &["", "F4E", "B4E", "RC8", "ECL", "ECR", "RC16", "?", "?"]), RD, RA, SB, SC]),

    row("VADD", Vadd, &only(0x2000), &[
        VIDEO_SIGN_D, VIDEO_SIGN_A, VIDEO_SIGN_B, choice(Mode, 56, &["", "SUB", "RSUB", "PO"]), VIDEO_SAT, VIDEO_STEP, RD, CC, RA, VIDEO_A, VIDEO_SOURCE, VIDEO_B, RC,
    ]),
    row("VABSDIFF", Vabsdiff, &only(0x5400), &[VIDEO_SIGN_D, VIDEO_SIGN_A, VIDEO_SIGN_B, VIDEO_SAT, VIDEO_STEP, RD, CC, RA, VIDEO_A, VIDEO_SOURCE, VIDEO_B, RC]),
    row("VABSDIFF4", Vabsdiff4, &only(0x5000), &[
        choice(SignedDest, 38, &["UD", "SD"]), VIDEO_SIGN_A, VIDEO_SIGN_B, flag(Sat, 50), choice(Merge, 53, &["", "ACC", "?"]),
        choice(Mask, 51, &["", "X", "Y", "XY"]), choice(Component, 36, &["", "Z", "W", "ZW"]), RD,
        RA, choice(SelectA, 32, &["0000", "1111", "2222", "3333", "", "4321", "5432", "6543", "3201", "3012", "0213", "3120", "1230", "2310"]),
        RB, choice(SelectB, 28, &["4444", "5555", "6666", "7777", "", "6543", "5432", "4321", "4567", "6745", "5467"]), RC,
    ]),
    row("VMAD", Vmad, &only(0x5f00), &[
        VIDEO_SIGN_A, VIDEO_SIGN_B, choice(Scale, 51, &["", "SHR_7", "SHR_15"]), VIDEO_SAT, RD, CC, RA, flag(NegA, 54), VIDEO_A, VIDEO_SOURCE, VIDEO_B, RC, flag(NegC, 53),
    ]),
    row("VMNMX", Vmnmx, &only(0x3a00), &[
        VIDEO_SIGN_D, VIDEO_SIGN_A, VIDEO_SIGN_B, choice(Mode, 56, &["", "MX"]), VIDEO_SAT, VIDEO_STEP, RD, CC, RA, VIDEO_A, VIDEO_SOURCE, VIDEO_B, RC,
    ]),
    row("VSET", Vset, &only(0x4000), &[choice(Compare, 54, &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"]), VIDEO_SIGN_A, VIDEO_SIGN_B, VIDEO_STEP, RD, CC, RA, VIDEO_A, VIDEO_SOURCE, VIDEO_B, RC]),
    // The comparison's three bits are scattered: `High` is the one that accepts "greater".
    row("VSETP", Vsetp, &only(0x50f0), &[VIDEO_TEST[1], VIDEO_TEST[0], VIDEO_SIGN_A, VIDEO_SIGN_B, COMBINE, PD, PD2, RA, VIDEO_A, VIDEO_SOURCE, VIDEO_B, PC, NOT_PC]),
    row("VSHL", Vshl, &only(0x5700), &[VIDEO_SIGN_D, VIDEO_SIGN_A, flag(Wrap, 49), VIDEO_SAT, VIDEO_STEP, RD, CC, RA, VIDEO_A, VIDEO_SOURCE, VIDEO_B, RC]),
    row("VSHR", Vshr, &only(0x5600), &[VIDEO_SIGN_D, VIDEO_SIGN_A, flag(Wrap, 49), VIDEO_SAT, VIDEO_STEP, RD, CC, RA, VIDEO_A, VIDEO_SOURCE, VIDEO_B, RC]),

    row("MOV", Mov, &usual(0x5c98, Integer20), &[RD, SB, number(Mask, 39, 4)]),
    row("MOV32I", Mov, &[(Integer32, 0x0100)], &[RD, SB, number(Mask, 12, 4)]),
    row("SEL", Sel, &usual(0x5ca0, Integer20), &[RD, RA, SB, PC, NOT_PC]),
    row("PSET", Pset, &only(0x5088), &[flag(FloatResult, 44), FIRST_COMBINE, COMBINE, RD, CC, PREDICATES[0], PREDICATES[1], PREDICATES[2], PREDICATES[3], PC, NOT_PC]),
    row("PSETP", Psetp, &only(0x5090), &[FIRST_COMBINE, COMBINE, PD, PD2, PREDICATES[0], PREDICATES[1], PREDICATES[2], PREDICATES[3], PC, NOT_PC]),
    row("CSET", Cset, &only(0x5098), &[flag(FloatResult, 44), FLAG_TEST, COMBINE, RD, CC, PC, NOT_PC]),
    row("CSETP", Csetp, &only(0x50a0), &[FLAG_TEST, COMBINE, PD, PD2, PC, NOT_PC]),
    row("P2R", P2r, &usual(0x5ce8, Integer20), &[choice(Mode, 40, BANK), choice(SelectA, 41, BYTE), RD, RA, SB]),
    row("R2P", R2p, &usual(0x5cf0, Integer20), &[choice(Mode, 40, BANK), RA, choice(SelectA, 41, BYTE), SB]),
    row("S2R", S2r, &only(0xf0c8), &[RD, Part::System]),
    row("CS2R", S2r, &only(0x50c8), &[RD, Part::System]),
    row("LEPC", Lepc, &only(0x50d0), &[RD]),
];
