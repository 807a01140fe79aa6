//! The intermediate representation: SSA values in one list, with structured control flow as markers between them.
//!
//! An [`Inst`] defines at most one value, whose id is its index. A value is defined before its uses, except that a
//! loop's phis name values from its end. Guest registers have no types, so every word can be *viewed* as an integer
//! or as a float, and the emitter casts once for each view that is asked for.

mod bits;
mod builder;
mod fold_float;
mod fold_integer;
mod fold_logic;
mod mode;
mod op;
mod print;
mod resource;
#[cfg(debug_assertions)]
mod verify;

pub(crate) use builder::Builder;
pub(crate) use fold_float::widen_half;
pub(crate) use mode::{
    AtomicOp, AtomicType, AttributeAccess, Branch, Compare, FloatMode, HalfMode, Rounding, SystemValue, Transfer,
};
pub(crate) use op::{Op, Use};
pub(crate) use resource::{Access, Element, Level, Offset, Origin, Reach, Source, TextureOp};

use crate::{Approximation, AttributeSet, ConstantAddress, TextureUse};

/// The result of the [`Inst`] with this index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Value(pub u32);

impl Value {
    /// The word 0, which is also what a register holds before it is written.
    pub const ZERO: Self = Self(0);
    pub const FALSE: Self = Self(1);
    pub const TRUE: Self = Self(2);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn from_bool(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

/// The size of a value, and the view that its operation gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// No value.
    Void,
    Bool,
    Int,
    Float,
    /// A word that takes whichever view its users want.
    Word,
    /// Two words, as integers.
    Pair,
    /// Two words, as a float.
    Double,
    /// Up to four words, which only [`Op::Extract`] reads.
    Row,
    /// A place in memory.
    Pointer,
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
    pub op: Op,
    pub ty: Type,
    /// A small constant whose meaning [`Op`] gives.
    pub mode: u16,
    /// Values or plain numbers, as [`Op::uses`] says.
    pub args: [u32; 3],
}

const _: () = assert!(size_of::<Inst>() == 16);

impl Inst {
    #[inline]
    pub fn arg(&self, index: usize) -> Value {
        Value(self.args[index])
    }

    #[inline]
    pub fn a(&self) -> Value {
        self.arg(0)
    }

    #[inline]
    pub fn b(&self) -> Value {
        self.arg(1)
    }

    #[inline]
    pub fn c(&self) -> Value {
        self.arg(2)
    }
}

bitflags::bitflags! {
    /// What a program does anywhere, which the emitter must know before it starts.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Features: u16 {
        const DISCARD = 1 << 0;
        /// Votes, and shuffles that leave a quad.
        const WARP = 1 << 1;
        const SHARED_MEMORY = 1 << 2;
        const BARRIER = 1 << 3;
        const FENCE = 1 << 4;
        /// Atomics or uncached loads, by which threads see each other's writes.
        const COHERENCE = 1 << 5;
        /// Most 32-bit arithmetic flushes denormals.
        const MOSTLY_FLUSHES = 1 << 6;
        /// Loads of its own outputs.
        const READS_OUTPUTS = 1 << 7;
        /// More than one operation on 32-bit floats.
        const FLOATS = 1 << 8;
    }
}

/// The attributes that a program touches.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Interface {
    pub inputs: AttributeSet,
    pub outputs: AttributeSet,
    pub patch_inputs: AttributeSet,
    pub patch_outputs: AttributeSet,
    /// The input rows that are interpolated at the pixel's centre, and those at the centroid.
    pub center_rows: u64,
    pub centroid_rows: u64,
    /// One bit for each [`SystemValue`] that is read.
    pub system_values: u32,
}

impl Interface {
    pub fn reads(&self, value: SystemValue) -> bool {
        self.system_values >> value as u32 & 1 != 0
    }
}

/// The IR of one guest program.
#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    pub insts: Vec<Inst>,
    /// The operands of phis and stores, and the cases of switches.
    pub lists: Vec<u32>,
    pub texture_ops: Vec<TextureOp>,
    /// Where each [`Op::GlobalPointer`] may point.
    pub origins: Vec<Origin>,
    /// The constant buffer words that hold the addresses of buffers.
    pub bases: Vec<ConstantAddress>,
    pub textures: Vec<TextureUse>,
    /// For each guest instruction: its first value and its address.
    pub addresses: Vec<(u32, u32)>,
    pub approximations: Vec<Approximation>,
    /// The values that the fragments of one pixel run in order.
    pub interlocked: Option<std::ops::Range<Value>>,
    /// How many of the lowest bits are 0 in every run-time index into local memory, if there is one.
    pub local_zeros: Option<u32>,
    pub interface: Interface,
    pub features: Features,
    /// Whether the rewrites that only make the code shorter are left out, to test them against.
    pub is_plain: bool,
}

impl Body {
    #[inline]
    pub fn inst(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }

    /// The list of an operation that has one: its second argument is the start, and its third the length.
    #[inline]
    pub fn list(&self, inst: &Inst) -> &[u32] {
        &self.lists[inst.args[1] as usize..][..inst.args[2] as usize]
    }

    /// Calls `visit` with each value that `inst` reads, and how it reads it.
    #[inline(always)]
    pub fn for_each_operand(&self, inst: &Inst, mut visit: impl FnMut(Value, Use)) {
        for (&arg, how) in inst.args.iter().zip(inst.op.uses()) {
            if how != Use::None {
                visit(Value(arg), how);
            }
        }
        match inst.op {
            Op::Phi => self.list(inst).iter().for_each(|&value| visit(Value(value), Use::Same)),
            Op::Store => self.list(inst).iter().for_each(|&value| visit(Value(value), Use::Int)),
            Op::Texture | Op::Surface => self.texture_ops[inst.args[0] as usize].for_each_operand(visit),
            Op::GlobalPointer => {
                self.origins[inst.args[2] as usize].offset.into_iter().for_each(|offset| visit(offset, Use::Int))
            }
            _ => {}
        }
    }

    pub fn bases_of(&self, origin: &Origin) -> &[ConstantAddress] {
        &self.bases[origin.bases.0 as usize..][..origin.bases.1 as usize]
    }

    /// The address of the guest instruction that gave `value`, header included.
    pub fn address_of(&self, value: Value) -> u32 {
        let after = self.addresses.partition_point(|&(first, _)| first <= value.0);
        self.addresses.get(after.saturating_sub(1)).map_or(0, |&(_, address)| address)
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.insts[..])
            + size_of_val(&self.lists[..])
            + size_of_val(&self.texture_ops[..])
            + size_of_val(&self.origins[..])
            + size_of_val(&self.bases[..])
            + size_of_val(&self.approximations[..])
            + size_of_val(&self.textures[..])
            + size_of_val(&self.addresses[..])
    }
}
