//! Appends instructions, and gives back an equal one instead where one dominates.
//!
//! The methods in the `fold_*` files simplify before they append, so most of what a peephole pass would delete is never made.

use super::{Body, Inst, Op, Type, Value};
use crate::ConstantAddress;
use crate::hash::mix;

const VACANT: u32 = u32::MAX;

/// A word of a constant buffer, at an offset that may have a run-time part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ConstantRead {
    pub word: ConstantAddress,
    pub index: Option<Value>,
}

#[derive(Default)]
pub(crate) struct Builder {
    pub body: Body,
    /// Whether inputs are interpolated.
    pub in_fragment: bool,
    /// The pure values by their hash, each with the scope that made it.
    numbered: Vec<(u32, u32)>,
    numbered_count: usize,
    /// Whether each scope so far is still open, and so dominates what comes next.
    open: Vec<bool>,
    enclosing: Vec<u32>,
    scope: u32,
}

impl Builder {
    /// Starts a program of about this many guest instructions.
    pub fn start(&mut self, instructions: usize) {
        let body = &mut self.body;
        body.insts.clear();
        body.lists.clear();
        body.texture_ops.clear();
        body.origins.clear();
        body.bases.clear();
        body.textures.clear();
        body.addresses.clear();
        body.approximations.clear();
        (body.interface, body.features, body.interlocked) = Default::default();

        self.numbered.clear();
        self.numbered.resize((instructions * 4 + 32).next_power_of_two(), (VACANT, 0));
        self.open.clear();
        self.open.push(true);
        self.enclosing.clear();
        (self.numbered_count, self.scope) = (0, 0);
        self.append(Op::Constant, Type::Word, 0, [0; 3]);
        self.append(Op::Truth, Type::Bool, 0, [0; 3]);
        self.append(Op::Truth, Type::Bool, 0, [1, 0, 0]);
    }

    /// Starts a stretch whose values do not dominate what follows it.
    pub fn open_scope(&mut self) {
        self.enclosing.push(self.scope);
        self.scope = self.open.len() as u32;
        self.open.push(true);
    }

    pub fn close_scope(&mut self) {
        self.open[self.scope as usize] = false;
        self.scope = self.enclosing.pop().unwrap_or(0);
    }

    #[inline(always)]
    pub fn inst(&self, value: Value) -> Inst {
        self.body.insts[value.index()]
    }

    /// The id that the next instruction will get.
    #[inline]
    pub fn next_value(&self) -> Value {
        Value(self.body.insts.len() as u32)
    }

    /// The instruction of `value`, if it is an `op`.
    #[inline(always)]
    pub fn defined_by(&self, value: Value, op: Op) -> Option<Inst> {
        Some(self.inst(value)).filter(|inst| inst.op == op)
    }

    #[inline(always)]
    pub fn as_constant(&self, value: Value) -> Option<u32> {
        self.defined_by(value, Op::Constant).map(|inst| inst.args[0])
    }

    /// Appends an instruction, whatever is there already.
    #[inline]
    pub fn append(&mut self, op: Op, ty: Type, mode: u16, args: [u32; 3]) -> Value {
        let value = self.next_value();
        self.body.insts.push(Inst { op, ty, mode, args });
        value
    }

    /// An operation on values, with its usual type.
    #[inline(always)]
    pub fn make<const N: usize>(&mut self, op: Op, mode: u16, args: [Value; N]) -> Value {
        self.make_typed(op, op.ty(), mode, args)
    }

    #[inline(always)]
    pub fn make_typed<const N: usize>(&mut self, op: Op, ty: Type, mode: u16, args: [Value; N]) -> Value {
        let args = std::array::from_fn(|index| args.get(index).map_or(0, |value| value.0));
        if op.is_pure() {
            self.number(Inst { op, ty, mode, args }, self.scope)
        } else {
            self.append(op, ty, mode, args)
        }
    }

    /// An operation with a list.
    pub fn make_listed(
        &mut self,
        op: Op,
        ty: Type,
        mode: u16,
        first: Value,
        list: impl IntoIterator<Item = u32>,
    ) -> Value {
        let start = self.body.lists.len() as u32;
        self.body.lists.extend(list);
        self.append(op, ty, mode, [first.0, start, self.body.lists.len() as u32 - start])
    }

    /// A pure operation whose arguments are not all values.
    #[inline]
    pub fn make_raw(&mut self, op: Op, mode: u16, args: [u32; 3]) -> Value {
        self.number(Inst { op, ty: op.ty(), mode, args }, self.scope)
    }

    /// Constants belong to the module, so every scope sees them.
    #[inline]
    pub fn constant(&mut self, bits: u32) -> Value {
        match bits {
            0 => Value::ZERO,
            _ => self.number(Inst { op: Op::Constant, ty: Type::Word, mode: 0, args: [bits, 0, 0] }, 0),
        }
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.constant(value.to_bits())
    }

    /// Word `index` of a row or a pair.
    #[inline]
    pub fn extract(&mut self, whole: Value, index: u32) -> Value {
        let inst = self.inst(whole);
        let ty = match inst.op {
            Op::Pair => return inst.arg(index as usize),
            Op::ConstantRow | Op::IndexedRow => Type::Word,
            Op::Input | Op::Output | Op::Texture => Type::Float,
            _ => Type::Int,
        };
        self.make_typed(Op::Extract, ty, index as u16, [whole])
    }

    /// Two words as one 64-bit value.
    pub fn pair(&mut self, low: Value, high: Value) -> Value {
        match (self.defined_by(low, Op::Extract), self.defined_by(high, Op::Extract)) {
            (Some(low), Some(high))
                if (low.a(), low.mode, high.mode) == (high.a(), 0, 1) && self.inst(low.a()).ty != Type::Row =>
            {
                low.a()
            }
            _ => self.make(Op::Pair, 0, [low, high]),
        }
    }

    /// A constant buffer's word at a fixed offset.
    #[inline]
    pub fn constant_word(&mut self, word: ConstantAddress) -> Value {
        let row = self.make_raw(Op::ConstantRow, word.slot.into(), [(word.offset & !15).into(), 0, 0]);
        self.make(Op::Extract, word.offset / 4 % 4, [row])
    }

    /// The constant buffer word that `value` is, if it is one.
    pub fn as_constant_read(&self, value: Value) -> Option<ConstantRead> {
        let (mut inst, mut offset) = (self.inst(value), 0);
        if inst.op == Op::Extract {
            (offset, inst) = (u32::from(inst.mode) * 4, self.inst(inst.a()));
        }
        let (base, index) = match inst.op {
            Op::ConstantRow => (inst.args[0], None),
            Op::IndexedRow | Op::IndexedWord => (inst.args[1], Some(inst.a())),
            _ => return None,
        };
        let offset = u16::try_from(base.wrapping_add(offset)).ok()?;
        Some(ConstantRead { word: ConstantAddress::new(inst.mode as u8, offset), index })
    }

    fn number(&mut self, inst: Inst, scope: u32) -> Value {
        let mask = self.numbered.len() - 1;
        let mut slot = hash(&inst) & mask;
        loop {
            let (value, made_in) = self.numbered[slot];
            if value == VACANT {
                self.numbered_count += 1;
                break;
            }
            if self.body.insts[value as usize] == inst {
                if self.open[made_in as usize] {
                    return Value(value);
                }
                break;
            }
            slot = (slot + 1) & mask;
        }
        let value = self.next_value();
        self.body.insts.push(inst);
        self.numbered[slot] = (value.0, scope);
        if self.numbered_count * 2 > mask {
            self.grow();
        }
        value
    }

    #[cold]
    fn grow(&mut self) {
        let mask = self.numbered.len() * 2 - 1;
        let old = std::mem::replace(&mut self.numbered, vec![(VACANT, 0); mask + 1]);
        for entry in old.into_iter().filter(|&(value, _)| value != VACANT) {
            let mut slot = hash(&self.body.insts[entry.0 as usize]) & mask;
            while self.numbered[slot].0 != VACANT {
                slot = (slot + 1) & mask;
            }
            self.numbered[slot] = entry;
        }
    }
}

#[inline(always)]
fn hash(inst: &Inst) -> usize {
    let [a, b, c] = inst.args.map(u64::from);
    mix(a | b << 32, c | u64::from(inst.mode) << 32 | (inst.op as u64) << 48) as usize
}
