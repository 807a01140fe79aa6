//! The names of the bit fields of instructions.

/// A bit field. Encodings place it where they like, so the lifter reads `Sat` alike in FMUL and FMUL32I.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Field {
    // Registers.
    Dest, Dest2, A, B, C,
    // Predicates written, and read.
    PredDest, PredDest2, PredA, NotA, PredB, NotB, PredC, NotC,
    // Numbers. `ImmediateA` and `ImmediateB` choose between a register and the number that overlaps it.
    Offset, Slot, Shift, Mask, Number, NumberA, NumberB, ImmediateA, ImmediateB,
    // What happens to a source.
    NegA, NegB, NegC, AbsA, AbsB, InvA, InvB, SelectA, SelectB, SelectC, SignedA, SignedB, SignedDest,
    // Arithmetic.
    Cc, Extended, Sat, Ftz, Rounding, Scale, High, Wrap, Reverse, Merge, Mode, Mode2,
    // Tests.
    Compare, Combine, Combine2, FloatResult, Condition,
    // Memory.
    Size, SourceSize, Wide, Patch, Output, Indirect,
    // Textures.
    Bindless, Shape, Lod, LodClamp, TexelOffset, DepthCompare, Multisample, Component, Raw, Bytes,
    /// Changes nothing that a program can see. An encoding may have many, so it cannot be read.
    Hint,
}

impl Field {
    pub(super) const COUNT: usize = Self::Hint as usize;
}
