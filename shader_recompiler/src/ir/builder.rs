//! Appends instructions, and gives back an equal one instead where one dominates.
//!
//! The methods in the `fold_*` files simplify before they append, so most of what a peephole pass would delete is never made.

use super::{Body, Inst, Op, Type, Value};
use crate::ConstantAddress;

/// The most values that are remembered for numbering.
const REMEMBERED: usize = 1 << 15;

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
    /// Pure values by their hash, each with the scope that made it. A third value with one hash makes it forget the
    /// second, which costs only a repeat.
    numbered: Vec<(u32, u32)>,
    /// How far a hash is shifted, so that a small program uses few cache lines.
    hash_shift: u32,
    /// Scopes are counted on from one program to the next, so that `numbered` needs no clearing.
    first_scope: u32,
    /// Whether each scope from the first on is still open, and so dominates what comes next.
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
        (body.interface, body.features, body.interlocked, body.local_zeros) = Default::default();

        if self.first_scope > u32::MAX / 2 {
            self.numbered.clear();
            self.first_scope = 0;
        }
        self.first_scope += self.open.len() as u32 + 1;
        let entries = (instructions * 8).next_power_of_two().clamp(256, REMEMBERED);
        self.numbered.resize(self.numbered.len().max(entries), (0, 0));
        self.hash_shift = 64 - entries.ilog2();
        self.open.clear();
        self.open.push(true);
        self.enclosing.clear();
        self.scope = self.first_scope;
        self.append(Op::Constant, Type::Word, 0, [0; 3]);
        self.append(Op::Truth, Type::Bool, 0, [0; 3]);
        self.append(Op::Truth, Type::Bool, 0, [1, 0, 0]);
    }

    /// Starts a stretch whose values do not dominate what follows it.
    pub fn open_scope(&mut self) {
        self.enclosing.push(self.scope);
        self.scope = self.first_scope + self.open.len() as u32;
        self.open.push(true);
    }

    pub fn close_scope(&mut self) {
        self.open[(self.scope - self.first_scope) as usize] = false;
        self.scope = self.enclosing.pop().unwrap_or(self.first_scope);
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
    #[inline(always)]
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
        let [a, b, c] = padded(args);
        if op.is_pure() { self.number_here(op, ty, mode, a, [b, c]) } else { self.append(op, ty, mode, [a, b, c]) }
    }

    /// As [`Self::make_typed`], for a pure operation that is common enough to be worth a copy of the numbering.
    #[inline(always)]
    pub fn make_common<const N: usize>(&mut self, op: Op, ty: Type, mode: u16, args: [Value; N]) -> Value {
        self.number(Inst { op, ty, mode, args: padded(args) }, self.scope)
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
        self.number_here(op, op.ty(), mode, args[0], [args[1], args[2]])
    }

    /// Constants belong to the module, so every scope sees them.
    #[inline(always)]
    pub fn constant(&mut self, bits: u32) -> Value {
        if bits == 0 { Value::ZERO } else { self.other_constant(bits) }
    }

    fn other_constant(&mut self, bits: u32) -> Value {
        self.number(Inst { op: Op::Constant, ty: Type::Word, mode: 0, args: [bits, 0, 0] }, self.first_scope)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.constant(value.to_bits())
    }

    /// Word `index` of a row or a pair.
    pub fn extract(&mut self, whole: Value, index: u32) -> Value {
        let inst = self.inst(whole);
        let ty = match inst.op {
            Op::Pair => return inst.arg(index as usize),
            Op::ConstantRow | Op::IndexedRow | Op::SlotRow => Type::Word,
            Op::Input | Op::IndexedInput | Op::Output | Op::Texture => Type::Float,
            _ => Type::Int,
        };
        self.make_common(Op::Extract, ty, index as u16, [whole])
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
        let row = Inst {
            op: Op::ConstantRow,
            ty: Type::Row,
            mode: word.slot.into(),
            args: [(word.offset & !15).into(), 0, 0],
        };
        let row = self.number(row, self.scope);
        self.number(
            Inst { op: Op::Extract, ty: Type::Word, mode: word.offset / 4 % 4, args: [row.0, 0, 0] },
            self.scope,
        )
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

    #[inline(always)]
    fn number(&mut self, inst: Inst, scope: u32) -> Value {
        let [a, b, c] = inst.args.map(u64::from);
        let key = (a | b << 32).wrapping_add((c << 24 | u64::from(inst.mode) << 8 | inst.op as u64) << 16);
        let place = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.hash_shift) as usize;
        match self.dominating(place) {
            None => self.remember(place, inst, scope),
            Some(known) if self.inst(known) == inst => known,
            Some(_) => self.number_after_collision(place ^ 1, inst, scope),
        }
    }

    #[cold]
    fn number_after_collision(&mut self, place: usize, inst: Inst, scope: u32) -> Value {
        self.dominating(place)
            .filter(|&known| self.inst(known) == inst)
            .unwrap_or_else(|| self.remember(place, inst, scope))
    }

    #[inline(always)]
    fn dominating(&self, place: usize) -> Option<Value> {
        let (value, scope) = self.numbered[place];
        (self.open.get(scope.wrapping_sub(self.first_scope) as usize) == Some(&true)).then_some(Value(value))
    }

    #[inline(always)]
    fn remember(&mut self, place: usize, inst: Inst, scope: u32) -> Value {
        self.numbered[place] = (self.next_value().0, scope);
        self.append(inst.op, inst.ty, inst.mode, inst.args)
    }

    fn number_here(&mut self, op: Op, ty: Type, mode: u16, a: u32, [b, c]: [u32; 2]) -> Value {
        self.number(Inst { op, ty, mode, args: [a, b, c] }, self.scope)
    }
}

#[inline(always)]
fn padded<const N: usize>(args: [Value; N]) -> [u32; 3] {
    std::array::from_fn(|index| args.get(index).map_or(0, |value| value.0))
}
