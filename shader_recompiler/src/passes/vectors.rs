//! Puts scalar float operations back together as the vector operations that they were in the source.
//!
//! A row of constants, inputs or texels is a vector. So are operations of one kind, in one block, whose operands are
//! the lanes of a vector, the same scalar, or constants. This leaves out most extractions, and a quarter of the words.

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
pub(crate) struct Lane {
    pub vector: usize,
    pub index: usize,
}

#[derive(Clone, Copy, Default)]
struct Note {
    /// A [`Lane`], packed, or 0. For a row, its vector's first lane.
    lane: u32,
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

    pub fn find(&mut self, body: &Body) {
        self.clear();
        self.all.push(Vector { leader: Value::ZERO, lanes: [Value::ZERO; 4], roles: [Role::Shared; 3] });
        self.notes.resize(body.insts.len(), Note::default());
        let mut block = Value::TRUE;
        for (value, inst) in (0..).map(Value).zip(&body.insts) {
            match lane_operands(inst) {
                Some(count) => self.operation(body, value, inst, count, block),
                None if inst.op == Op::Extract => self.extraction(body, value, inst),
                None if inst.op.is_marker() => block = value,
                None => {}
            }
        }
    }

    #[inline(always)]
    pub fn lane(&self, value: Value) -> Option<Lane> {
        let packed = self.notes.get(value.index())?.lane as usize;
        (packed != 0).then_some(Lane { vector: packed / 4, index: packed % 4 })
    }

    fn place(&mut self, value: Value, vector: usize, index: usize) {
        self.all[vector].lanes[index] = value;
        self.notes[value.index()].lane = (vector * 4 + index) as u32;
    }

    fn add(&mut self, leader: Value, roles: [Role; 3]) -> usize {
        self.all.push(Vector { leader, lanes: [Value::ZERO; 4], roles });
        self.all.len() - 1
    }

    fn extraction(&mut self, body: &Body, value: Value, inst: &Inst) {
        let (row, source) = (inst.a(), body.inst(inst.a()));
        let vector = match (self.lane(row), source.op) {
            (Some(lane), _) => lane.vector,
            (_, Op::Texture) if !has_four_floats(body, source) => return,
            (_, Op::ConstantRow | Op::IndexedRow | Op::Input | Op::Texture) => {
                let vector = self.add(row, [Role::Shared; 3]);
                self.notes[row.index()].lane = vector as u32 * 4;
                vector
            }
            _ => return,
        };
        self.place(value, vector, inst.mode.into());
    }

    /// Looks for a twin among the latest readers of the lanes next to its operands.
    #[inline(always)]
    fn operation(&mut self, body: &Body, value: Value, inst: &Inst, count: usize, block: Value) {
        let mut is_placed = false;
        // The addend tells best which lane an operation belongs to, and the first factor least.
        for &operand in inst.args[..count].iter().rev() {
            let note = &mut self.notes[operand as usize];
            note.reader = value;
            let (vector, index) = (note.lane as usize / 4, note.lane as usize % 4);
            if vector == 0 || is_placed {
                continue;
            }
            is_placed = [3, 1].into_iter().any(|step| {
                let neighbour = (index + step) % 4;
                let twin = self.notes[self.all[vector].lanes[neighbour].index()].reader;
                twin > block
                    && twin != value
                    && body.inst(twin).op == inst.op
                    && self.join(body, [twin, value], [neighbour, index], count)
            });
        }
    }

    /// Makes a new operation and its twin these lanes of one vector, if their operands allow.
    fn join(&mut self, body: &Body, [twin, value]: [Value; 2], indices: [usize; 2], count: usize) -> bool {
        let (old, new, mut roles) = (body.inst(twin), body.inst(value), [Role::Shared; 3]);
        if old.mode != new.mode {
            return false;
        }
        for (operand, role) in roles[..count].iter_mut().enumerate() {
            let (theirs, ours) = (old.arg(operand), new.arg(operand));
            *role = match (self.lane(theirs), self.lane(ours)) {
                (Some(theirs), Some(ours)) if theirs.vector == ours.vector && [theirs.index, ours.index] == indices => {
                    Role::Lanes
                }
                _ if body.inst(theirs).op == Op::Constant && body.inst(ours).op == Op::Constant => Role::Constants,
                _ if theirs == ours => Role::Shared,
                _ => return false,
            };
        }
        let vector = match self.lane(twin) {
            Some(Lane { vector, index }) => {
                let known = &self.all[vector];
                if index != indices[0] || known.roles != roles || known.lanes[indices[1]] != Value::ZERO {
                    return false;
                }
                vector
            }
            None if roles.contains(&Role::Lanes) => self.add(twin, roles),
            None => return false,
        };
        self.place(twin, vector, indices[0]);
        self.place(value, vector, indices[1]);
        true
    }
}

fn has_four_floats(body: &Body, texture: &Inst) -> bool {
    let op = &body.texture_ops[texture.args[0] as usize];
    matches!(op.access, Access::Gather(_) | Access::Fetch) || (op.access == Access::Sample && op.reference.is_none())
}
