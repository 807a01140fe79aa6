//! The parts of texture and memory operations that don't fit in an [`Inst`](super::Inst).

use super::{AtomicOp, AtomicType, Use, Value};
use crate::TextureType;

/// What a [`TextureOp`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Sample,
    /// One component of four texels.
    Gather(u8),
    Fetch,
    /// Width, height, depth and the number of levels.
    Size,
    /// The number of samples, in the third word.
    Samples,
    /// The clamped and the unclamped level, as floats.
    Level,
    /// Reads a surface: converted by its format, or this many raw bytes.
    Read(Option<u8>),
    Write(Option<u8>, [Value; 4]),
    /// The operand, and what a compare-and-swap compares with.
    Atomic(AtomicOp, AtomicType, [Value; 2]),
}

/// How the level of detail is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// From the quad, or 0 where there is none.
    Implicit,
    Bias(Value),
    /// A float for a sample; otherwise an integer.
    Explicit(Value),
    Gradients([Value; 3], [Value; 3]),
    /// No level, but one sample of a multisample texture.
    Sample(Value),
}

/// Signed texel offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Offset {
    None,
    One([Value; 3]),
    /// One for each texel of a gather: signed 6-bit fields, one to a byte.
    Four([Value; 2]),
}

/// Which descriptor a handle leads to: the rungs of the ladder, from the best down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// One of [`Body::textures`](super::Body::textures).
    Bound(u16),
    /// An element of one.
    Element(Element),
    /// One of several: the start and length of their indices in [`Body::lists`](super::Body::lists).
    Choice(u32, u32),
    /// Any texture of the pool.
    Pool,
}

/// An element of an array of handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    /// The handles from offset 0 on, in [`Body::textures`](super::Body::textures).
    pub array: u16,
    /// How many before those a negative offset may reach.
    pub before: u16,
    /// In bytes.
    pub offset: Value,
    /// The most that the offset can be, taken without sign.
    pub most: u32,
    /// Whether the offset counts down, and so is likely to be negative.
    pub descends: bool,
    /// Unless it is, the array's extent is a guess.
    pub bounded: bool,
}

/// A texture or surface instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TextureOp {
    pub access: Access,
    pub handle: Value,
    pub source: Source,
    /// `None` if the instruction doesn't say.
    pub shape: Option<TextureType>,
    pub coordinates: [Value; 3],
    /// An integer, for an array.
    pub layer: Value,
    pub level: Level,
    pub least_level: Option<Value>,
    pub offset: Offset,
    pub reference: Option<Value>,
    /// Whether the program asks if the texels were resident.
    pub sparse: bool,
}

impl TextureOp {
    pub fn new(access: Access, handle: Value, shape: Option<TextureType>) -> Self {
        Self {
            access,
            handle,
            source: Source::Pool,
            shape,
            coordinates: [Value::ZERO; 3],
            layer: Value::ZERO,
            level: Level::Implicit,
            least_level: None,
            offset: Offset::None,
            reference: None,
            sparse: false,
        }
    }

    pub fn is_storage(&self) -> bool {
        matches!(self.access, Access::Read(_) | Access::Write(..) | Access::Atomic(..))
    }

    /// Whether its coordinates are floats.
    pub fn is_filtered(&self) -> bool {
        matches!(self.access, Access::Sample | Access::Gather(_) | Access::Level)
    }

    pub fn for_each_operand(&self, mut visit: impl FnMut(Value, Use)) {
        let position = if self.is_filtered() { Use::Float } else { Use::Int };
        let mut all = |values: &[Value], how| values.iter().for_each(|&value| visit(value, how));
        match self.source {
            Source::Bound(_) => {}
            Source::Element(element) => all(&[element.offset], Use::Int),
            Source::Choice(..) | Source::Pool => all(&[self.handle], Use::Int),
        }
        all(&self.coordinates, if self.is_filtered() { Use::Lane } else { Use::Int });
        all(&[self.layer], Use::Int);
        match self.level {
            Level::Implicit => {}
            Level::Bias(value) | Level::Explicit(value) | Level::Sample(value) => all(&[value], position),
            Level::Gradients(x, y) => all([x, y].as_flattened(), Use::Float),
        }
        match &self.offset {
            Offset::None => {}
            Offset::One(values) => all(values, Use::Int),
            Offset::Four(values) => all(values, Use::Int),
        }
        all(self.least_level.as_slice(), Use::Float);
        all(self.reference.as_slice(), Use::Float);
        match &self.access {
            Access::Write(_, values) => all(values, Use::Whole),
            Access::Atomic(_, _, values) => all(values, Use::Int),
            _ => {}
        }
    }
}

/// Where a global pointer may point, as far as its arithmetic shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The [`Op::GlobalPointer`](super::Op::GlobalPointer) that it belongs to.
    pub pointer: Value,
    /// The bytes that the instruction adds to the address.
    pub displacement: i32,
    /// The start and length, in [`Body::bases`](super::Body::bases), of the addresses that it was computed from.
    pub bases: (u32, u32),
    /// Whether it surely lies at or after one of them, in the same buffer.
    pub proven: bool,
    /// What was added to its one base, if that is all that its low word is.
    pub offset: Option<Value>,
}

/// The addresses that a base and a run-time index may add up to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub base: u32,
    /// How many of the index's lowest bits are 0: at most [`Self::MOST_ZEROS`].
    pub zeros: u32,
    /// The most that the index can be, taken without sign.
    pub most: u32,
}

impl Reach {
    /// A larger step leaves the space of attributes, and tells nothing more of memory.
    pub const MOST_ZEROS: u32 = crate::attribute::END.ilog2();

    /// The index that leads to `address`, if one can.
    pub fn index_of(self, address: u32) -> Option<u32> {
        Some(address.wrapping_sub(self.base))
            .filter(|&index| index.trailing_zeros() >= self.zeros && index <= self.most)
    }
}
