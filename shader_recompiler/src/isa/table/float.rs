//! Floats of each width, and conversions.

use super::Field::*;
use super::Form::*;
use super::Opcode::*;
use super::*;

const COMPARE: Names = &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];
const FLUSH: Names = &["", "FTZ", "FMZ"];
const SWIZZLE: Names = &["", "F32", "H0_H0", "H1_H1"];
const FLOAT: Names = &["?", "F16", "F32", "F64"];
const WIDTH: Names = &["8", "16", "32", "64"];
const SIGN: Names = &["U", "S"];
const HALF: Names = &["", "H1"];

const ROUND: Part = choice(Rounding, 39, ROUNDING);
const TEST: Part = choice(Compare, 48, COMPARE);
const MERGE: Part = choice(Merge, 49, &["", "F32", "MRG_H0", "MRG_H1"]);
const HALF_A: Part = choice(SelectA, 47, SWIZZLE);
const HALF_B: Part = choice(SelectB, 28, SWIZZLE);
const NEG_A: Part = flag(NegA, 48);
const ABS_A: Part = flag(AbsA, 46);
const NEG_B: Part = flag(NegB, 45);
const ABS_B: Part = flag(AbsB, 49);
const HALF_NEG_A: Part = flag(NegA, 43);
const HALF_ABS_A: Part = flag(AbsA, 44);

pub(super) const TABLE: &[Definition] = &[
    row("FADD", Fadd, &usual(0x5c58, Float20), &[flag(Ftz, 44), ROUND, flag(Sat, 50), RD, CC, RA, NEG_A, ABS_A, SB, NEG_B, ABS_B]),
    row("FADD32I", Fadd, &[(Float32, 0x0800)], &[flag(Ftz, 55), RD, flag(Cc, 52), RA, flag(NegA, 56), flag(AbsA, 54), SB, flag(NegB, 53), flag(AbsB, 57)]),
    row("FMUL", Fmul, &usual(0x5c68, Float20), &[
        choice(Ftz, 44, FLUSH), choice(Scale, 41, &["", "D2", "D4", "D8", "M8", "M4", "M2"]), ROUND, flag(Sat, 50), RD, CC, RA, SB, flag(NegB, 48),
    ]),
    row("FMUL32I", Fmul, &[(Float32, 0x1e00)], &[choice(Ftz, 53, FLUSH), flag(Sat, 55), RD, flag(Cc, 52), RA, SB]),
    row("FFMA", Ffma, &with_constant_c(0x5980, (Float20, 0x3280)), &[
        choice(Ftz, 53, FLUSH), choice(Rounding, 51, ROUNDING), flag(Sat, 50), RD, CC, RA, SB, flag(NegB, 48), SC, flag(NegC, 49),
    ]),
    row("FFMA32I", Ffma, &[(Float32, 0x0c00)], &[choice(Ftz, 53, FLUSH), flag(Sat, 55), RD, flag(Cc, 52), RA, flag(NegA, 56), SB, register(C, 0), flag(NegC, 57)]),
    row("FMNMX", Fmnmx, &usual(0x5c60, Float20), &[flag(Ftz, 44), RD, CC, RA, NEG_A, ABS_A, SB, NEG_B, ABS_B, PC, NOT_PC]),
    row("FCMP", Fcmp, &with_constant_c(0x5ba0, (Float20, 0x36a0)), &[TEST, flag(Ftz, 47), RD, RA, SB, SC]),
    row("FSET", Fset, &[(Register, 0x5800), (Constant, 0x4800), (Float20, 0x3000)], &[
        flag(FloatResult, 52), TEST, flag(Ftz, 55), COMBINE, RD, CC, RA, flag(NegA, 43), flag(AbsA, 54), SB, flag(NegB, 53), flag(AbsB, 44), PC, NOT_PC,
    ]),
    row("FSETP", Fsetp, &usual(0x5bb0, Float20), &[
        TEST, flag(Ftz, 47), COMBINE, PD, PD2, RA, flag(NegA, 43), flag(AbsA, 7), SB, flag(NegB, 6), flag(AbsB, 44), PC, NOT_PC,
    ]),
    row("FSWZADD", Fswzadd, &only(0x50f8), &[flag(Ftz, 44), ROUND, hint(38, &["", "NDV"]), RD, CC, RA, SB, number(Mask, 28, 8)]),
    row("FCHK", Fchk, &usual(0x5c88, Float20), &[implied(Hint, "DIVIDE"), PD, RA, NEG_A, ABS_A, SB, NEG_B, ABS_B]),
    row("MUFU", Mufu, &only(0x5080), &[
        choice(Mode, 20, &["COS", "SIN", "EX2", "LG2", "RCP", "RSQ", "RCP64H", "RSQ64H", "SQRT"]), flag(Sat, 50), RD, RA, NEG_A, ABS_A,
    ]),
    row("RRO", Rro, &usual(0x5c90, Float20), &[choice(Mode, 39, &["SINCOS", "EX2"]), RD, SB, NEG_B, ABS_B]),

    row("DADD", Dadd, &usual(0x5c70, Float20), &[ROUND, RD, CC, RA, NEG_A, ABS_A, SB, NEG_B, ABS_B]),
    row("DMUL", Dmul, &usual(0x5c80, Float20), &[ROUND, RD, CC, RA, SB, flag(NegB, 48)]),
    row("DFMA", Dfma, &with_constant_c(0x5b70, (Float20, 0x3670)), &[choice(Rounding, 50, ROUNDING), RD, CC, RA, SB, flag(NegB, 48), SC, flag(NegC, 49)]),
    row("DMNMX", Dmnmx, &usual(0x5c50, Float20), &[RD, CC, RA, NEG_A, ABS_A, SB, NEG_B, ABS_B, PC, NOT_PC]),
    row("DSET", Dset, &[(Register, 0x5900), (Constant, 0x4900), (Float20, 0x3200)], &[
        flag(FloatResult, 52), TEST, COMBINE, RD, CC, RA, flag(NegA, 43), flag(AbsA, 54), SB, flag(NegB, 53), flag(AbsB, 44), PC, NOT_PC,
    ]),
    row("DSETP", Dsetp, &usual(0x5b80, Float20), &[TEST, COMBINE, PD, PD2, RA, flag(NegA, 43), flag(AbsA, 7), SB, flag(NegB, 6), flag(AbsB, 44), PC, NOT_PC]),

    row("HADD2", Hadd2, &only(0x5d10), &[MERGE, flag(Ftz, 39), flag(Sat, 32), RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, flag(NegB, 31), flag(AbsB, 30), HALF_B]),
    row("HADD2", Hadd2, &[(Constant, 0x7a80)], &[MERGE, flag(Ftz, 39), flag(Sat, 52), RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, flag(NegB, 56), flag(AbsB, 54), unused(53, 1), unused(51, 1)]),
    row("HADD2", Hadd2, &[(Halves20, 0x7a00)], &[MERGE, flag(Ftz, 39), flag(Sat, 52), RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB]),
    row("HADD2_32I", Hadd2, &[(Integer32, 0x2c00)], &[flag(Ftz, 55), flag(Sat, 52), RD, RA, flag(NegA, 56), choice(SelectA, 53, SWIZZLE), SB]),
    row("HMUL2", Hmul2, &only(0x5d08), &[MERGE, choice(Ftz, 39, FLUSH), flag(Sat, 32), RD, RA, HALF_ABS_A, HALF_A, SB, flag(NegB, 31), flag(AbsB, 30), HALF_B]),
    row("HMUL2", Hmul2, &[(Constant, 0x7880)], &[MERGE, choice(Ftz, 39, FLUSH), flag(Sat, 52), RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, flag(AbsB, 54)]),
    row("HMUL2", Hmul2, &[(Halves20, 0x7800)], &[MERGE, choice(Ftz, 39, FLUSH), flag(Sat, 52), RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB]),
    row("HMUL2_32I", Hmul2, &[(Integer32, 0x2a00)], &[choice(Ftz, 55, FLUSH), flag(Sat, 52), RD, RA, choice(SelectA, 53, SWIZZLE), SB]),
    row("HFMA2", Hfma2, &only(0x5d00), &[
        MERGE, choice(Ftz, 37, FLUSH), flag(Sat, 32), RD, RA, HALF_A, SB, flag(NegB, 31), HALF_B, SC, flag(NegC, 30), choice(SelectC, 35, SWIZZLE),
    ]),
    row("HFMA2", Hfma2, &[(Constant, 0x7080)], &[
        MERGE, choice(Ftz, 57, FLUSH), flag(Sat, 52), RD, RA, HALF_A, SB, flag(NegB, 56), SC, flag(NegC, 51), choice(SelectC, 53, SWIZZLE),
    ]),
    row("HFMA2", Hfma2, &[(ConstantC, 0x6080)], &[
        MERGE, choice(Ftz, 57, FLUSH), flag(Sat, 52), RD, RA, HALF_A, SB, flag(NegB, 56), choice(SelectB, 53, SWIZZLE), SC, flag(NegC, 51),
    ]),
    row("HFMA2", Hfma2, &[(Halves20, 0x7000)], &[
        MERGE, choice(Ftz, 57, FLUSH), flag(Sat, 52), RD, RA, HALF_A, SB, SC, flag(NegC, 51), choice(SelectC, 53, SWIZZLE),
    ]),
    row("HFMA2_32I", Hfma2, &[(Integer32, 0x2800)], &[choice(Ftz, 55, FLUSH), RD, RA, choice(SelectA, 53, SWIZZLE), SB, register(C, 0), flag(NegC, 52)]),
    row("HSET2", Hset2, &only(0x5d18), &[
        flag(FloatResult, 49), choice(Compare, 35, COMPARE), flag(Ftz, 50), COMBINE,
        RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, flag(NegB, 31), flag(AbsB, 30), HALF_B, PC, NOT_PC,
    ]),
    row("HSET2", Hset2, &[(Constant, 0x7c80)], &[
        flag(FloatResult, 53), choice(Compare, 49, COMPARE), flag(Ftz, 54), COMBINE, RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, flag(NegB, 56), PC, NOT_PC,
    ]),
    row("HSET2", Hset2, &[(Halves20, 0x7c00)], &[
        flag(FloatResult, 53), choice(Compare, 49, COMPARE), flag(Ftz, 54), COMBINE, RD, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, PC, NOT_PC,
    ]),
    row("HSETP2", Hsetp2, &only(0x5d20), &[
        choice(Compare, 35, COMPARE), choice(Merge, 49, &["", "H_AND"]), flag(Ftz, 6), COMBINE,
        PD, PD2, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, flag(NegB, 31), flag(AbsB, 30), HALF_B, PC, NOT_PC,
    ]),
    row("HSETP2", Hsetp2, &[(Constant, 0x7e80)], &[
        choice(Compare, 49, COMPARE), choice(Merge, 53, &["", "H_AND"]), flag(Ftz, 6), COMBINE,
        PD, PD2, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, flag(NegB, 56), flag(AbsB, 54), PC, NOT_PC,
    ]),
    row("HSETP2", Hsetp2, &[(Halves20, 0x7e00)], &[
        choice(Compare, 49, COMPARE), choice(Merge, 53, &["", "H_AND"]), flag(Ftz, 6), COMBINE, unused(54, 1),
        PD, PD2, RA, HALF_NEG_A, HALF_ABS_A, HALF_A, SB, PC, NOT_PC,
    ]),

    row("F2F", F2f, &usual(0x5ca8, Float20), &[
        flag(Ftz, 44), choice(Size, 8, FLOAT), choice(SourceSize, 10, FLOAT), choice(Mode, 42, &["", "ROUND"]), ROUND, flag(Sat, 50),
        RD, CC, SB, NEG_B, ABS_B, choice(SelectB, 41, HALF),
    ]),
    row("F2I", F2i, &usual(0x5cb0, Float20), &[
        flag(Ftz, 44), choice(SignedDest, 12, SIGN), choice(Size, 8, WIDTH), choice(SourceSize, 10, FLOAT), choice(Rounding, 39, &["", "FLOOR", "CEIL", "TRUNC"]),
        RD, CC, SB, NEG_B, ABS_B, choice(SelectB, 41, HALF),
    ]),
    row("I2F", I2f, &usual(0x5cb8, Integer20), &[
        choice(Size, 8, FLOAT), choice(SignedB, 13, SIGN), choice(SourceSize, 10, WIDTH), ROUND, RD, CC, SB, NEG_B, ABS_B, choice(SelectB, 41, BYTE),
    ]),
    row("I2I", I2i, &usual(0x5ce0, Integer20), &[
        choice(SignedDest, 12, SIGN), choice(Size, 8, WIDTH), choice(SignedB, 13, SIGN), choice(SourceSize, 10, WIDTH), flag(Sat, 50),
        RD, CC, SB, NEG_B, ABS_B, choice(SelectB, 41, BYTE),
    ]),
];
