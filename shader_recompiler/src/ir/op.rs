//! The operations of the IR.

use super::Type;

/// How an operation reads one of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// It is a plain number, or absent.
    None,
    /// As integers.
    Int,
    /// As a float of either width.
    Float,
    /// As a float that goes into a vector, so that a vector which holds it may serve instead.
    Lane,
    /// As two halves, whose NaNs have no bits to speak of.
    Halves,
    /// In the only view that it has: a truth, a row or a pointer.
    Whole,
    /// In the view of the result.
    Same,
}

/// What may be done with an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// Equal ones are merged, and an unused one is dropped.
    Pure,
    /// Its result depends on where it stands, but an unused one is dropped.
    Pinned,
    /// It always stays.
    Effect,
}

macro_rules! operations {
    ($($class:ident { $($(#[$doc:meta])* $name:ident($($how:ident),*) -> $ty:ident;)* })*) => {
        /// An operation. The comments name its arguments, and then its mode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Op { $($($(#[$doc])* $name,)*)* }

        const SIGNATURES: &[(Class, Type, [Use; 3])] = &[$($((Class::$class, Type::$ty, pad(&[$(Use::$how),*])),)*)*];
    };
}

const fn pad(uses: &[Use]) -> [Use; 3] {
    let mut padded = [Use::None; 3];
    padded.split_at_mut(uses.len()).0.copy_from_slice(uses);
    padded
}

operations! {
    Pure {
        /// A word.
        Constant(None) -> Word;
        /// [`Value::FALSE`](super::Value::FALSE) or [`Value::TRUE`](super::Value::TRUE).
        Truth(None) -> Bool;
        /// A condition, and the results when it holds and when it doesn't.
        Select(Whole, Same, Same) -> Word;
        /// The low and the high word.
        Pair(Int, Int) -> Pair;
        /// A row or a pair; the index of a word.
        Extract(Whole) -> Word;

        Not(Whole) -> Bool;
        And(Whole, Whole) -> Bool;
        Or(Whole, Whole) -> Bool;
        Xor(Whole, Whole) -> Bool;

        IAdd(Int, Int) -> Int;
        ISub(Int, Int) -> Int;
        IMul(Int, Int) -> Int;
        /// The high word of the product; whether it is signed.
        MulHigh(Int, Int) -> Int;
        /// The product of two unsigned halves of words; one bit for each, set for the high half.
        Mul16(Int, Int) -> Int;
        /// Two words and a truth; 1 for the carry out of their sum, or 0 for its signed overflow.
        AddFlag(Int, Int, Whole) -> Bool;
        IAbs(Int) -> Int;
        /// Whether it is signed.
        IMin(Int, Int) -> Int;
        /// Whether it is signed.
        IMax(Int, Int) -> Int;
        /// A [`Compare`](super::Compare).
        ICompare(Int, Int) -> Bool;
        BitNot(Int) -> Int;
        BitAnd(Int, Int) -> Int;
        BitOr(Int, Int) -> Int;
        BitXor(Int, Int) -> Int;
        /// A count of 32 or more gives an undefined word.
        ShiftLeft(Int, Int) -> Int;
        /// Likewise; whether it is signed.
        ShiftRight(Int, Int) -> Int;
        /// A word, and the position and length of a field within it as plain numbers; whether it is signed.
        BitExtract(Int, None, None) -> Int;
        /// The base, the new bits, and the field's position and length as one number: `position | length << 8`.
        BitInsert(Int, Int, None) -> Int;
        BitReverse(Int) -> Int;
        BitCount(Int) -> Int;
        /// The highest bit that is set, or all ones; whether to look for one that differs from the sign instead.
        FindHighBit(Int) -> Int;

        /// This and the other float operations have a [`FloatMode`](super::FloatMode).
        FAdd(Float, Float) -> Float;
        FSub(Float, Float) -> Float;
        FMul(Float, Float) -> Float;
        FFma(Float, Float, Float) -> Float;
        FNeg(Float) -> Float;
        FAbs(Float) -> Float;
        /// Clamps to 0..1, and takes NaN to 0.
        FSaturate(Float) -> Float;
        /// Takes a denormal to zero, as arithmetic with `.FTZ` would in passing.
        FFlush(Float) -> Float;
        /// A NaN gives way to the other operand.
        FMin(Float, Float) -> Float;
        FMax(Float, Float) -> Float;
        /// Rounds to a whole number.
        FRound(Float) -> Float;
        /// The mode also holds a [`Compare`](super::Compare).
        FCompare(Float, Float) -> Bool;
        Reciprocal(Float) -> Float;
        InverseSqrt(Float) -> Float;
        Sqrt(Float) -> Float;
        Exp2(Float) -> Float;
        Log2(Float) -> Float;
        Sin(Float) -> Float;
        Cos(Float) -> Float;
        /// The reciprocal of a double, both as their high words; whether it is that of the square root instead.
        HighWordInverse(Int) -> Int;

        /// Arithmetic on two halves at once; a [`HalfMode`](super::HalfMode).
        HalfAdd(Halves, Halves) -> Int;
        HalfMul(Halves, Halves) -> Int;
        HalfFma(Halves, Halves, Halves) -> Int;
        /// Which half.
        HalfToFloat(Halves) -> Float;
        /// The low and the high half, rounded either way. NaN becomes 0x7fff.
        FloatsToHalves(Float, Float) -> Int;
        /// The low half, rounded as the mode says. NaN becomes 0x7fff.
        FloatToHalf(Float) -> Int;
        FloatToDouble(Float) -> Double;
        DoubleToFloat(Float) -> Float;
        /// Rounds, and clamps to the integer's range. NaN gives what the console gives.
        FloatToInt(Float) -> Int;
        /// Likewise, to 64 bits.
        FloatToLong(Float) -> Pair;
        IntToFloat(Int) -> Float;
        LongToFloat(Int) -> Float;

        /// The byte offset of a row; the slot.
        ConstantRow(None) -> Row;
        /// Two byte offsets, whose sum is a multiple of 16, and the most that the first can be; the slot.
        /// Outside the buffer it reads 0.
        IndexedRow(Int, None, None) -> Row;
        /// Likewise, for a sum that is rounded down to a word.
        IndexedWord(Int, None, None) -> Word;
        /// A byte offset that is rounded down to a row, how many slots past the first the buffer is, and the most that
        /// the offset can be; the first slot, and in the high byte the end of the slots. Past those it reads 0.
        SlotRow(Int, Int, None) -> Row;
        /// The vertex of an arrayed input, or else a packed offset to interpolate at; an
        /// [`AttributeAccess`](super::AttributeAccess).
        Input(Int) -> Row;
        /// The vertex, a byte offset from the mode's row that is a multiple of 16, and the most that it can be; an
        /// [`AttributeAccess`](super::AttributeAccess). A row that the program does not declare reads 0.
        IndexedInput(Int, Int, None) -> Row;
        /// A [`SystemValue`](super::SystemValue).
        System() -> Int;
        /// A byte offset, the most that it can be, and the part of it that is fixed.
        LocalPointer(Int, None, None) -> Pointer;
        SharedPointer(Int, None, None) -> Pointer;
    }
    Pinned {
        /// A list with a value for each edge to the marker before it, in the order that the edges were written.
        /// A loop's entry comes before its latch; the `If` of a missing `Else` comes last.
        Phi() -> Word;
        /// A loop's phi that turned out to change nothing.
        Copy(Same) -> Word;
        /// As `Input`, but of the program's own outputs.
        Output(Int) -> Row;
        /// The low and high word of an address, and the index of its [`Origin`](super::Origin).
        GlobalPointer(Int, Int, None) -> Pointer;
        IsHelper() -> Bool;
        /// A [`Transfer`](super::Transfer).
        Load(Whole) -> Row;
        /// The index of a [`TextureOp`](super::TextureOp) that only reads.
        Texture(None) -> Row;
        /// Whether the texels that a `Texture` read were resident.
        Resident(Whole) -> Bool;
        /// One bit for each active lane of the warp in which the truth holds.
        Ballot(Whole) -> Int;
        /// A word, and the lane of the warp to take it from.
        Shuffle(Int, Int) -> Int;
        /// What to XOR the lane's number in its quad with.
        QuadSwap(Same) -> Word;
        /// The lane of the quad.
        QuadBroadcast(Same) -> Word;
        /// The fine derivative; 0 for x and 1 for y.
        Derivative(Float) -> Float;
    }
    Effect {
        /// A [`Branch`](super::Branch).
        If(Whole) -> Void;
        Else() -> Void;
        /// Phis follow.
        EndIf() -> Void;
        /// A list of pairs: a word, and the number of the `Case` that it leads to. The last is also the default.
        /// The mode is the number of cases.
        Switch(Int) -> Void;
        Case() -> Void;
        /// Phis follow.
        EndSwitch() -> Void;
        /// Phis follow.
        Loop() -> Void;
        /// Taken if the truth holds; a [`Branch`](super::Branch).
        Break(Whole) -> Void;
        /// Taken if the truth holds; a [`Branch`](super::Branch).
        Continue(Whole) -> Void;
        /// Where the `Continue`s meet. Phis follow, and nothing else.
        Latch() -> Void;
        /// Where the `Break`s meet. Phis follow.
        EndLoop() -> Void;
        Return() -> Void;

        /// A list of words for consecutive addresses.
        Store(Whole) -> Void;
        /// Changes only the bits that the third argument has set, even if other threads write the rest.
        StoreBits(Whole, Int, Int) -> Void;
        /// The operand, and for a compare-and-swap the word to compare with; an [`AtomicOp`](super::AtomicOp) and an
        /// [`AtomicType`](super::AtomicType). It gives the old value.
        Atomic(Whole, Int, Int) -> Int;
        /// The index of a [`TextureOp`](super::TextureOp) that writes.
        Surface(None) -> Row;
        /// The word, and its address; whether it is per patch.
        StoreOutput(Lane, None) -> Void;
        /// The stream.
        EmitVertex() -> Void;
        EndPrimitive() -> Void;
        /// Turns the fragment into a helper.
        Discard() -> Void;
        /// Waits for the whole workgroup, or the whole patch.
        Barrier() -> Void;
        /// Orders memory accesses: 0 within the workgroup, 1 for the device.
        Fence() -> Void;
        /// A barrier that counts the threads in which the truth holds.
        CountThreads(Whole) -> Int;
    }
}

impl Op {
    #[inline(always)]
    pub fn is_pure(self) -> bool {
        SIGNATURES[self as usize].0 == Class::Pure
    }

    #[inline(always)]
    pub fn has_effect(self) -> bool {
        SIGNATURES[self as usize].0 == Class::Effect
    }

    /// Whether it starts or ends a block.
    #[inline(always)]
    pub fn is_marker(self) -> bool {
        (Self::If as u8..=Self::Return as u8).contains(&(self as u8))
    }

    /// How it changes the depth of nesting: 1 if it opens a construct, and -1 if it closes one.
    pub fn nesting(self) -> i32 {
        match self {
            Self::If | Self::Switch | Self::Loop => 1,
            Self::EndIf | Self::EndSwitch | Self::EndLoop => -1,
            _ => 0,
        }
    }

    /// The type of its result, unless the instruction says better.
    #[inline(always)]
    pub fn ty(self) -> Type {
        SIGNATURES[self as usize].1
    }

    #[inline(always)]
    pub fn uses(self) -> [Use; 3] {
        SIGNATURES[self as usize].2
    }
}
