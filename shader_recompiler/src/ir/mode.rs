//! The small constants that fit in [`Inst::mode`](super::Inst::mode).

use super::{Reach, Type};

/// A direction of rounding, numbered as the guest does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
}

bitflags::bitflags! {
    /// The outcomes of a comparison that make it true. The low four bits are the guest's own numbering.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Compare: u16 {
        const LT = 1;
        const EQ = 2;
        const LE = 3;
        const GT = 4;
        const NE = 5;
        const GE = 6;
        const ORDERED = 7;
        /// Floats: either is NaN.
        const UNORDERED = 8;
        /// Integers: they are signed.
        const SIGNED = 8;
    }

    /// How a float operation works.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(crate) struct FloatMode: u16 {
        const COMPARE = 0xf;
        const ROUNDING = 3 << 4;
        /// Denormal operands and results count as zero.
        const FLUSH = 1 << 6;
        /// The floats have 64 bits.
        const DOUBLE = 1 << 7;
        /// The integer of a conversion is signed.
        const SIGNED = 1 << 8;
    }

    /// How an operation on two halves works. Each operand has four bits: a swizzle, `NEGATE` and `ABSOLUTE`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct HalfMode: u16 {
        /// The operand is one 32-bit float, for both lanes.
        const FLOAT = 1;
        const LOW_TWICE = 2;
        const HIGH_TWICE = 3;
        const SWIZZLE = 3;
        const NEGATE = 4;
        const ABSOLUTE = 8;
        const SATURATE = 1 << 12;
        const FLUSH = 1 << 13;
        /// Zero times anything is zero.
        const ZERO_WINS = 1 << 14;
    }

    /// Which row of attributes is read, and how.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct AttributeAccess: u16 {
        const ROW = 0x3f;
        const PATCH = 1 << 6;
        const CENTROID = 1 << 7;
        const AT_OFFSET = 1 << 8;
        /// How many of an index's lowest bits are 0.
        const ZEROS = 0xf << 12;
    }

    /// How a branch uses its condition.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Branch: u16 {
        const NEGATED = 1;
        const HAS_ELSE = 2;
        /// A `Break` or `Continue` after which control may go on.
        const CONDITIONAL = 4;
    }

    /// How much a load reads, and how.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Transfer: u16 {
        const WORDS = 7;
        /// Another thread may change it at any time.
        const VOLATILE = 8;
    }
}

impl Compare {
    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        Self::from_bits_retain(self.bits() & !5 | (self.bits() & 1) << 2 | self.bits() >> 2 & 1)
    }
}

impl FloatMode {
    pub fn rounded(self, rounding: u32) -> Self {
        (self - Self::ROUNDING) | Self::from_bits_retain((rounding as u16 & 3) << 4)
    }

    pub fn rounding(self) -> Rounding {
        [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero][usize::from(self.bits() >> 4 & 3)]
    }

    pub fn compare(self) -> Compare {
        Compare::from_bits_retain((self & Self::COMPARE).bits())
    }

    pub fn with(self, flag: Self, present: bool) -> Self {
        if present { self | flag } else { self - flag }
    }

    #[inline(always)]
    pub fn is_double(self) -> bool {
        self.contains(Self::DOUBLE)
    }

    /// The type of its floats.
    #[inline]
    pub fn ty(self) -> Type {
        if self.is_double() { Type::Double } else { Type::Float }
    }
}

impl HalfMode {
    pub fn operand(self, index: usize) -> Self {
        Self::from_bits_retain(self.bits() >> (index * 4) & 0xf)
    }
}

impl AttributeAccess {
    pub fn at(self, address: u32) -> Self {
        (self - Self::ROW) | Self::from_bits_retain(address as u16 / 16) & Self::ROW
    }

    /// The access at the base of `reach`, with its zeros.
    pub fn indexed(self, reach: Reach) -> Self {
        self.at(reach.base) | Self::from_bits_retain((reach.zeros as u16) << 12)
    }

    /// The reverse, for an index of at most `most`.
    pub fn reach(self, most: u32) -> Reach {
        Reach { base: self.row() * 16, zeros: u32::from(self.bits() >> 12), most }
    }

    pub fn row(self) -> u32 {
        (self & Self::ROW).bits().into()
    }
}

/// Declares an enum that goes to and from a mode.
macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $name { $($(#[$each])* $variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

numbered! {
    /// An atomic operation. The first nine are numbered as the guest does.
    AtomicOp { Add, Min, Max, Increment, Decrement, And, Or, Xor, Exchange, CompareExchange }
}

numbered! {
    /// What an atomic operation works on, numbered as the guest's global atomics do.
    AtomicType { U32, S32, U64, F32, F16x2, S64 }
}

numbered! {
    /// A word that stays the same for all of a thread's life.
    SystemValue {
        /// The lane in the warp.
        Lane,
        /// The lane in a fragment's quad.
        QuadLane,
        ThreadX, ThreadY, ThreadZ,
        GroupX, GroupY, GroupZ,
        /// The threads of a workgroup.
        GroupThreads,
        Invocation,
        /// The vertices of the input patch or primitive.
        InputVertices,
        /// The bits of 1.0 or -1.0.
        YDirection,
        SampleIndex,
        SampleMask,
        /// The sample's offset from the pixel's centre, packed as IPA takes it.
        SampleOffset,
        /// The fragment's turn at the interlock.
        OrderingTicket,
    }
}

impl AtomicOp {
    pub fn mode(self, ty: AtomicType) -> u16 {
        self as u16 | (ty as u16) << 4
    }

    pub fn from_mode(mode: u16) -> (Self, AtomicType) {
        (Self::ALL[usize::from(mode & 0xf)], AtomicType::ALL[usize::from(mode >> 4)])
    }
}

impl AtomicType {
    pub fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::S64)
    }
}
