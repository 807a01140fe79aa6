//! Types and constants, each declared once.

use std::num::NonZero;

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::{Id, Module, Val};
use crate::hash::{self, FastMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool = 1,
    U32,
    I32,
    U64,
    F16,
    F32,
    F64,
}

/// A scalar or a vector. It is one byte that is never 0, so that even an optional [`Val`] travels in registers: the
/// scalar, and two bits for the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ty(NonZero<u8>);

impl Ty {
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const U32: Self = Self::new(Scalar::U32, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const U64: Self = Self::new(Scalar::U64, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);
    /// The four floats of an attribute, a constant or a texel.
    pub const ROW: Self = Self::new(Scalar::F32, 4);
    /// The low and the high word of 64 bits.
    pub const PAIR: Self = Self::new(Scalar::U32, 2);

    #[inline(always)]
    pub const fn new(scalar: Scalar, lanes: u8) -> Self {
        Self(NonZero::new((scalar as u8) << 2 | (lanes - 1)).expect("no scalar is 0"))
    }

    #[inline(always)]
    pub const fn times(self, lanes: u8) -> Self {
        Self(NonZero::new(self.0.get() & !3 | (lanes - 1)).expect("no scalar is 0"))
    }

    pub const fn scalar(self) -> Scalar {
        use Scalar::*;
        [Bool, U32, I32, U64, F16, F32, F64][self.index() / 4 - 1]
    }

    pub const fn lanes(self) -> u8 {
        self.0.get() % 4 + 1
    }

    pub const fn is_float(self) -> bool {
        self.0.get() >> 2 >= Scalar::F16 as u8
    }

    const fn index(self) -> usize {
        self.0.get() as usize % SIMPLE_TYPES
    }
}

const SIMPLE_TYPES: usize = 32;

pub(super) struct Types {
    simple: [Id; SIMPLE_TYPES],
    /// The small unsigned constants, which most indices are.
    small: [Id; 64],
    /// Where the other constants of one word end among the globals, by their hash. A collision forgets the older one,
    /// which costs only a repeat.
    words: [u32; 256],
    constants: FastMap<(u64, u32), Id>,
    /// A module has few. Each is found by its class and pointee as one number.
    pointers: Vec<(u64, Id)>,
    /// Where the other types lie among the globals.
    others: Vec<usize>,
}

impl Default for Types {
    fn default() -> Self {
        Self {
            simple: [0; _],
            small: [0; 64],
            words: [0; _],
            constants: FastMap::default(),
            pointers: Vec::new(),
            others: Vec::new(),
        }
    }
}

impl Types {
    pub(super) fn clear(&mut self) {
        (self.simple, self.small, self.words) = ([0; _], [0; _], [0; _]);
        hash::recycle(&mut self.constants);
        self.pointers.clear();
        self.others.clear();
    }
}

impl Module {
    #[inline(always)]
    pub fn ty(&mut self, ty: Ty) -> Id {
        match self.types.simple[ty.index()] {
            0 => self.declare_type(ty),
            id => id,
        }
    }

    #[cold]
    fn declare_type(&mut self, ty: Ty) -> Id {
        let id = match (ty.scalar(), ty.lanes()) {
            (_, 2..) => {
                let element = self.ty(ty.times(1));
                self.new_type(Op::TypeVector, &[element, ty.lanes().into()])
            }
            (Scalar::Bool, _) => self.new_type(Op::TypeBool, &[]),
            (Scalar::U32, _) => self.new_type(Op::TypeInt, &[32, 0]),
            (Scalar::I32, _) => self.new_type(Op::TypeInt, &[32, 1]),
            (Scalar::F32, _) => self.new_type(Op::TypeFloat, &[32]),
            (Scalar::U64, _) => self.type_with(Capability::Int64, Op::TypeInt, &[64, 0]),
            (Scalar::F16, _) => self.type_with(Capability::Float16, Op::TypeFloat, &[16]),
            (Scalar::F64, _) => self.type_with(Capability::Float64, Op::TypeFloat, &[64]),
        };
        self.types.simple[ty.index()] = id;
        id
    }

    fn type_with(&mut self, capability: Capability, op: Op, operands: &[u32]) -> Id {
        self.capability(capability);
        self.new_type(op, operands)
    }

    /// Whether anything so far has this type.
    pub fn has_type(&self, ty: Ty) -> bool {
        self.types.simple[ty.index()] != 0
    }

    /// A type of its own, which may be decorated.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.add_parts(op, [id], operands);
        id
    }

    /// A type that is shared by all who ask for the same. A module has few.
    pub fn unique_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let (words, head) = (&self.globals.0, (operands.len() as u32 + 2) << 16 | op as u32);
        if let Some(&at) = self
            .types
            .others
            .iter()
            .find(|&&at| words[at] == head && words[at + 2..].iter().zip(operands).all(|(a, b)| a == b))
        {
            return words[at + 1];
        }
        self.types.others.push(words.len());
        self.new_type(op, operands)
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        let key = (class as u64) << 32 | u64::from(pointee);
        match self.types.pointers.iter().rfind(|(known, _)| *known == key) {
            Some(&(_, id)) => id,
            None => {
                let id = self.new_type(Op::TypePointer, &[class as u32, pointee]);
                self.types.pointers.push((key, id));
                id
            }
        }
    }

    /// An array without a layout.
    pub fn array_type(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length).id;
        self.unique_type(Op::TypeArray, &[element, length])
    }

    /// A block whose one member is an array: of `length` elements, or as many as are bound.
    pub fn array_block(&mut self, element: Ty, stride: u32, length: Option<u32>) -> Id {
        let element = self.ty(element);
        let array = match length.map(|length| self.uint(length).id) {
            Some(length) => self.new_type(Op::TypeArray, &[element, length]),
            None => self.new_type(Op::TypeRuntimeArray, &[element]),
        };
        self.decorate(array, Decoration::ArrayStride, [stride]);
        self.block_type(&[(array, 0)])
    }

    /// A block of members, each with its offset.
    pub fn block_type(&mut self, members: &[(Id, u32)]) -> Id {
        let block = self.id();
        self.globals.0.extend([(members.len() as u32 + 2) << 16 | Op::TypeStruct as u32, block]);
        self.globals.0.extend(members.iter().map(|&(ty, _)| ty));
        self.decorate(block, Decoration::Block, []);
        (0..)
            .zip(members)
            .for_each(|(index, &(_, offset))| self.decorate_member(block, index, Decoration::Offset, offset));
        block
    }

    #[inline]
    pub fn uint(&mut self, value: u32) -> Val {
        let id = match self.types.small.get(value as usize) {
            Some(&id) if id != 0 => id,
            _ => self.word_constant(Ty::U32, value),
        };
        Val { id, ty: Ty::U32 }
    }

    pub fn float(&mut self, value: f32) -> Val {
        self.constant(Ty::F32, value.to_bits().into())
    }

    /// A constant with these bits in every lane.
    #[inline(always)]
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Val {
        let id = match ty {
            Ty::U32 => self.uint(bits as u32).id,
            Ty::I32 | Ty::F32 => self.word_constant(ty, bits as u32),
            _ => self.other_constant(ty, bits),
        };
        Val { id, ty }
    }

    fn word_constant(&mut self, ty: Ty, bits: u32) -> Id {
        let type_id = self.ty(ty);
        let hash = (bits ^ type_id).wrapping_mul(0x9e37_79b1) >> 24;
        let known = &mut self.types.words[hash as usize];
        if let Some(&[known_type, id, known_bits]) = self.globals.0[..*known as usize].last_chunk()
            && (known_type, known_bits) == (type_id, bits)
        {
            return id;
        }
        *known = self.globals.0.len() as u32 + 4;
        let id = self.id();
        self.globals.add(Op::Constant, [type_id, id, bits]);
        if let Some(small) = self.types.small.get_mut(bits as usize).filter(|_| ty == Ty::U32) {
            *small = id;
        }
        id
    }

    fn other_constant(&mut self, ty: Ty, bits: u64) -> Id {
        let type_id = self.ty(ty);
        let lane = (ty.lanes() > 1).then(|| self.constant(ty.times(1), bits).id);
        *self.types.constants.entry((bits, type_id)).or_insert_with(|| {
            let (id, globals) = (self.next_id, &mut self.globals);
            self.next_id += 1;
            match (lane, ty.scalar()) {
                (Some(lane), _) => {
                    globals.add_parts(Op::ConstantComposite, [type_id, id], &[lane; 4][..ty.lanes().into()])
                }
                (_, Scalar::Bool) => {
                    globals.add(if bits != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, [type_id, id])
                }
                (_, Scalar::F16) => globals.add(Op::Constant, [type_id, id, bits as u32]),
                _ => globals.add(Op::Constant, [type_id, id, bits as u32, (bits >> 32) as u32]),
            }
            id
        })
    }

    /// A vector of constants, or the constant itself if there is one.
    pub fn constant_vector(&mut self, lanes: &[Val]) -> Val {
        let [first, _, ..] = lanes else { return lanes[0] };
        let ty = first.ty.times(lanes.len() as u8);
        let (head, ids) =
            ([self.ty(ty), self.id()], [0, 1, 2, 3].map(|index| lanes.get(index).map_or(0, |lane| lane.id)));
        self.globals.add_parts(Op::ConstantComposite, head, &ids[..lanes.len()]);
        Val { id: head[1], ty }
    }
}
