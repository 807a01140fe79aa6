//! Puts scalar float operations back together as the vector operations that they were in the source.
//!
//! A row of constants, inputs or texels is a vector. So are operations of one kind, in one block, whose operands are
//! the lanes of a vector, the same scalar, or constants. This leaves out most extractions, and a quarter of the words.

use std::num::NonZero;

use crate::ir::{Access, Body, FloatMode, Inst, Op, Value};

/// How a vector operation takes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Each lane has its own lane of one vector.
    Lanes,
    /// All lanes have the same value.
    Shared,
    /// Each lane has its own constant.
    Constants,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Vector {
    /// The row, or the first of the operations: the vector is made there.
    pub leader: Value,
    /// [`Value::ZERO`] for a lane that nothing reads.
    pub lanes: [Value; 4],
    pub roles: [Role; 3],
}

/// A value's place in a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lane(NonZero<u32>);

impl Lane {
    #[inline(always)]
    fn new(vector: usize, index: usize) -> Self {
        Self(NonZero::new((vector * 4 + index % 4) as u32).expect("vector 0 is a placeholder"))
    }

    /// Its vector's index in [`Vectors::all`].
    #[inline(always)]
    pub fn vector(self) -> usize {
        self.0.get() as usize / 4
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.get() as usize % 4
    }

    /// Another lane of the same vector.
    #[inline(always)]
    fn at(self, index: usize) -> Self {
        Self::new(self.vector(), index)
    }
}

#[derive(Clone, Copy, Default)]
struct Note {
    /// For a row, its vector's first lane.
    lane: Option<Lane>,
    /// The latest operation to read it that could be part of a vector.
    reader: Value,
}

#[derive(Default)]
pub(crate) struct Vectors {
    /// The first is a placeholder.
    pub all: Vec<Vector>,
    notes: Vec<Note>,
}

/// How many operands an operation has, if it can be a lane of a vector operation.
#[inline(always)]
pub(crate) fn lane_operands(inst: &Inst) -> Option<usize> {
    let count = match inst.op {
        Op::FFma => 3,
        Op::FAdd | Op::FSub | Op::FMul | Op::FMin | Op::FMax => 2,
        Op::FNeg | Op::FAbs | Op::FSaturate => 1,
        _ => return None,
    };
    (inst.mode & !FloatMode::FLUSH.bits() == 0).then_some(count)
}

impl Vectors {
    /// Leaves every value a scalar.
    pub fn clear(&mut self) {
        self.all.clear();
        self.notes.clear();
    }

    #[inline(never)]
    pub fn find(&mut self, body: &Body) {
        self.clear();
        self.all.push(Vector { leader: Value::ZERO, lanes: [Value::ZERO; 4], roles: [Role::Shared; 3] });
        self.notes.resize(body.insts.len(), Note::default());
        let (insts, notes) = (&body.insts[..], &mut self.notes[..body.insts.len()]);
        let mut finder = Finder { insts, notes, all: &mut self.all, block: Value::TRUE };
        for (index, inst) in insts.iter().enumerate() {
            let value = Value(index as u32);
            match lane_operands(inst) {
                Some(3) => finder.operation::<3>(value, inst),
                Some(2) => finder.operation::<2>(value, inst),
                Some(_) => finder.operation::<1>(value, inst),
                None if inst.op == Op::Extract => finder.extraction(body, value, inst),
                None if inst.op.is_marker() => finder.block = value,
                None => {}
            }
        }
    }

    #[inline(always)]
    pub fn lane(&self, value: Value) -> Option<Lane> {
        self.notes.get(value.index())?.lane
    }
}

struct Finder<'a> {
    insts: &'a [Inst],
    notes: &'a mut [Note],
    all: &'a mut Vec<Vector>,
    /// The marker that began the current block.
    block: Value,
}

impl Finder<'_> {
    #[inline(always)]
    fn lane(&self, value: Value) -> Option<Lane> {
        self.notes[value.index()].lane
    }

    #[inline(always)]
    fn place(&mut self, value: Value, lane: Lane) {
        self.all[lane.vector()].lanes[lane.index()] = value;
        self.notes[value.index()].lane = Some(lane);
    }

    /// Gives the first lane of a new vector.
    #[inline(always)]
    fn add(&mut self, leader: Value, roles: [Role; 3]) -> Lane {
        self.all.push(Vector { leader, lanes: [Value::ZERO; 4], roles });
        Lane::new(self.all.len() - 1, 0)
    }

    #[inline(always)]
    fn extraction(&mut self, body: &Body, value: Value, inst: &Inst) {
        let (row, source) = (inst.a(), &self.insts[inst.a().index()]);
        let first = match (self.lane(row), source.op) {
            (Some(first), _) => first,
            (_, Op::Texture) if !has_four_floats(body, source) => return,
            (_, Op::ConstantRow | Op::IndexedRow | Op::Input | Op::IndexedInput | Op::Texture) => {
                let first = self.add(row, [Role::Shared; 3]);
                *self.notes[row.index()].lane.insert(first)
            }
            _ => return,
        };
        self.place(value, first.at(inst.mode.into()));
    }

    /// Looks for a twin among the latest readers of the lanes next to its `N` operands.
    #[inline(always)]
    fn operation<const N: usize>(&mut self, value: Value, inst: &Inst) {
        // The addend tells best which lane an operation belongs to, and the first factor least.
        let _ = (N > 2 && self.join_neighbour::<N>(value, inst, inst.c()))
            || (N > 1 && self.join_neighbour::<N>(value, inst, inst.b()))
            || self.join_neighbour::<N>(value, inst, inst.a());
        (0..N).for_each(|operand| self.notes[inst.arg(operand).index()].reader = value);
    }

    #[inline(always)]
    fn join_neighbour<const N: usize>(&mut self, value: Value, inst: &Inst, operand: Value) -> bool {
        let Some(lane) = self.lane(operand) else { return false };
        self.join_reader::<N>(value, inst, lane, 3) || self.join_reader::<N>(value, inst, lane, 1)
    }

    /// Joins an operation that reads `lane` to the latest reader of the lane `step` further on, if that is its twin.
    #[inline(always)]
    fn join_reader<const N: usize>(&mut self, value: Value, inst: &Inst, lane: Lane, step: usize) -> bool {
        let indices = [(lane.index() + step) % 4, lane.index()];
        let twin = self.notes[self.all[lane.vector()].lanes[indices[0]].index()].reader;
        if twin <= self.block {
            return false;
        }
        let old = &self.insts[twin.index()];
        (old.op, old.mode) == (inst.op, inst.mode)
            && self.roles::<N>([old, inst], indices).is_some_and(|roles| self.join([twin, value], indices, roles))
    }

    /// How two operations take their operands as these lanes of one, if they can.
    #[inline(always)]
    fn roles<const N: usize>(&self, [old, new]: [&Inst; 2], indices: [usize; 2]) -> Option<[Role; 3]> {
        let mut roles = [Role::Shared; 3];
        for (operand, role) in roles[..N].iter_mut().enumerate() {
            let (theirs, ours) = (old.arg(operand), new.arg(operand));
            let is_constant = |value: Value| self.insts[value.index()].op == Op::Constant;
            *role = match self.lane(ours) {
                Some(lane) if lane.index() == indices[1] && self.lane(theirs) == Some(lane.at(indices[0])) => {
                    Role::Lanes
                }
                None if is_constant(ours) && is_constant(theirs) => Role::Constants,
                _ if theirs == ours => Role::Shared,
                _ => return None,
            };
        }
        Some(roles)
    }

    /// Makes a new operation and its twin these lanes of one vector, unless the twin's place is another.
    #[inline(always)]
    fn join(&mut self, [twin, value]: [Value; 2], indices: [usize; 2], roles: [Role; 3]) -> bool {
        let lane = match self.lane(twin) {
            Some(lane) => lane,
            None if roles.contains(&Role::Lanes) => {
                let lane = self.add(twin, roles).at(indices[0]);
                self.place(twin, lane);
                lane
            }
            None => return false,
        };
        let vector = &self.all[lane.vector()];
        let fits = lane.index() == indices[0] && vector.roles == roles && vector.lanes[indices[1]] == Value::ZERO;
        if fits {
            self.place(value, lane.at(indices[1]));
        }
        fits
    }
}

fn has_four_floats(body: &Body, texture: &Inst) -> bool {
    let op = &body.texture_ops[texture.args[0] as usize];
    matches!(op.access, Access::Gather(_) | Access::Fetch) || (op.access == Access::Sample && op.reference.is_none())
}
