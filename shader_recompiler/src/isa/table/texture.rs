//! Textures and surfaces.

use super::Field::*;
use super::Opcode::*;
use super::*;

const LEVELS: Names = &["", "LZ", "LB", "LL", "?", "?", "LBA", "LLA"];
const COMPONENTS: Names = &["R", "G", "B", "A"];
const OFFSETS: Names = &["", "AOFFI", "PTP"];
const TYPES: Names = &["", "S32", "U64", "F32", "F16X2", "S64", "SD32", "SD64"];
const OPERATIONS: Names = &["ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR", "EXCH"];

const BINDLESS: Part = implied(Bindless, "B");
const SHAPE: Part = choice(Shape, 28, &["1D", "ARRAY_1D", "2D", "ARRAY_2D", "3D", "ARRAY_3D", "CUBE", "ARRAY_CUBE"]);
const DC: Part = flag(DepthCompare, 50);
const NDV: Part = hint(35, &["", "NDV"]);
const NODEP: Part = hint(49, &["", "NODEP"]);
const SPARSE: Part = predicate(PredDest, 51);
const HANDLE: Part = number(Slot, 36, 13);
const MASK: Part = number(Mask, 31, 4);
const RD2: Part = register(Dest2, 28);
const PRECISION: Part = choice(Size, 59, &["F16", ""]);
const SHORT_MASK: Part = number(Mask, 50, 3);
const FETCH: [Part; 4] = [choice(Lod, 55, &["LZ", "LL"]), flag(TexelOffset, 35), flag(Multisample, 50), choice(LodClamp, 54, &["", "CL"])];
const QUERY: Part = Part::Modifier {
    field: Mode,
    bits: Bits::new(22, 6),
    names: &[
        "?", "DIMENSION", "TEXTURE_TYPE", "?", "?", "SAMPLE_POS", "?", "?", "?", "?", "?", "?", "?", "?", "?", "?",
        "FILTER", "?", "LOD", "?", "WRAP", "?", "BORDER_COLOR",
    ],
};

const RAW: Part = flag(Raw, 52);
const SURFACE_SHAPE: Part = choice(Shape, 33, &["1D", "1D_BUFFER", "1D_ARRAY", "2D", "2D_ARRAY", "3D"]);
const CLAMP: Part = choice(Wrap, 49, &["IGN", "NEAR", "TRAP"]);
const COORDINATES: Part = memory("", 20, 0, 0);
const SURFACE: Part = either(C, 39, (36, 13), 51, true);
/// With `.P`, the components; with `.D`, the size, plus 8 if x counts bytes.
const ELEMENT: Part = number(Mask, 20, 4);

pub(super) const TABLE: &[Definition] = &[
    row("TEX", Tex, &only(0xc000), &[SHAPE, choice(Lod, 55, LEVELS), flag(LodClamp, 58), flag(TexelOffset, 54), DC, NDV, NODEP, SPARSE, RD, RA, RB, HANDLE, MASK]),
    row("TEX", Tex, &only(0xde80), &[BINDLESS, SHAPE, choice(Lod, 37, LEVELS), flag(LodClamp, 40), flag(TexelOffset, 36), DC, NDV, NODEP, SPARSE, RD, RA, RB, MASK]),
    row("TEXS", Texs, &only(0xd000), &[
        PRECISION,
        choice(Mode, 53, &[
            "1D.LZ", "2D", "2D.LZ", "2D.LL", "2D.DC", "2D.LL.DC", "2D.LZ.DC", "ARRAY_2D", "ARRAY_2D.LZ", "ARRAY_2D.LZ.DC", "3D", "3D.LZ", "CUBE", "CUBE.LL",
        ]),
        NODEP, RD2, RD, RA, RB, HANDLE, SHORT_MASK,
    ]),
    row("TLD", Tld, &only(0xdc00), &[SHAPE, FETCH[0], FETCH[1], FETCH[2], FETCH[3], NODEP, SPARSE, RD, RA, RB, HANDLE, MASK]),
    row("TLD", Tld, &only(0xdd00), &[BINDLESS, SHAPE, FETCH[0], FETCH[1], FETCH[2], FETCH[3], NODEP, SPARSE, RD, RA, RB, MASK]),
    row("TLDS", Tlds, &only(0xd200), &[
        PRECISION,
        choice(Mode, 53, &["1D.LZ", "1D.LL", "2D.LZ", "?", "2D.LZ.AOFFI", "2D.LL", "2D.LZ.MS", "3D.LZ", "ARRAY_2D.LZ", "?", "?", "?", "2D.LL.AOFFI"]),
        NODEP, RD2, RD, RA, RB, HANDLE, SHORT_MASK,
    ]),
    row("TLD4", Tld4, &only(0xc800), &[SHAPE, choice(Component, 56, COMPONENTS), choice(TexelOffset, 54, OFFSETS), DC, NDV, NODEP, SPARSE, RD, RA, RB, HANDLE, MASK]),
    row("TLD4", Tld4, &only(0xdec0), &[BINDLESS, SHAPE, choice(Component, 38, COMPONENTS), choice(TexelOffset, 36, OFFSETS), DC, NDV, NODEP, SPARSE, RD, RA, RB, MASK]),
    row("TLD4S", Tld4s, &only(0xdf00), &[choice(Size, 55, &["", "F16"]), choice(Component, 52, COMPONENTS), flag(TexelOffset, 51), DC, NODEP, RD2, RD, RA, RB, HANDLE]),
    row("TXD", Txd, &only(0xde00), &[SHAPE, flag(LodClamp, 50), flag(TexelOffset, 35), NODEP, SPARSE, RD, RA, RB, HANDLE, MASK]),
    row("TXD", Txd, &only(0xde40), &[BINDLESS, SHAPE, flag(LodClamp, 50), flag(TexelOffset, 35), NODEP, SPARSE, RD, RA, RB, MASK]),
    row("TMML", Tmml, &only(0xdf58), &[SHAPE, NDV, NODEP, RD, RA, RB, HANDLE, MASK]),
    row("TMML", Tmml, &only(0xdf60), &[BINDLESS, SHAPE, NDV, NODEP, RD, RA, RB, MASK]),
    row("TXQ", Txq, &only(0xdf48), &[QUERY, NODEP, RD, RA, HANDLE, MASK]),
    row("TXQ", Txq, &only(0xdf50), &[BINDLESS, QUERY, NODEP, RD, RA, MASK]),
    row("TXA", Txa, &only(0xdf40), &[NDV, NODEP, RD, RA, HANDLE, MASK]),

    row("SULD", Suld, &only(0xeb00), &[RAW, SURFACE_SHAPE, choice(Mode, 24, &["", "CG", "CI", "CV"]), CLAMP, RD, COORDINATES, SURFACE, ELEMENT]),
    row("SUST", Sust, &only(0xeb20), &[RAW, SURFACE_SHAPE, hint(24, &["", "CG", "CS", "WT"]), CLAMP, COORDINATES, RD, SURFACE, ELEMENT]),
    row("SUATOM", Suatom, &only(0xea00), &[flag(Bytes, 28), SURFACE_SHAPE, choice(Mode, 29, OPERATIONS), choice(Size, 51, TYPES), CLAMP, RD, COORDINATES, RB, HANDLE]),
    row("SUATOM", Suatom, &only(0xea80), &[flag(Bytes, 28), SURFACE_SHAPE, implied(Compare, "CAS"), choice(Size, 51, TYPES), CLAMP, RD, COORDINATES, RB, HANDLE]),
    row("SUATOM", Suatom, &only(0xea60), &[
        BINDLESS, RAW, flag(Bytes, 28), SURFACE_SHAPE, choice(Mode, 29, OPERATIONS), choice(Size, 36, TYPES), CLAMP, unused(51, 1), RD, COORDINATES, RB, RC,
    ]),
    row("SUATOM", Suatom, &only(0xeac0), &[
        BINDLESS, RAW, flag(Bytes, 28), SURFACE_SHAPE, implied(Compare, "CAS"), choice(Size, 36, TYPES), CLAMP, unused(51, 1), RD, COORDINATES, RB, RC,
    ]),
    row("SURED", Sured, &only(0xeb40), &[
        RAW, flag(Bytes, 23), SURFACE_SHAPE, choice(Mode, 24, &["ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR"]), choice(Size, 20, TYPES), CLAMP,
        COORDINATES, register(B, 0), SURFACE,
    ]),
];
