//! The value in each guest register, at one point of the walk.

use crate::ir::Value;
use crate::isa::{Field, Instruction, PT, RZ};

/// Registers of every kind are numbered in one sequence: the predicates from 0, and then these.
pub(super) mod slot {
    use crate::flow::SwitchOn;

    pub const ZERO_FLAG: usize = 8;
    pub const SIGN_FLAG: usize = 9;
    pub const CARRY_FLAG: usize = 10;
    pub const OVERFLOW_FLAG: usize = 11;
    /// What the last reducing barrier gave, as a truth and as a count.
    pub const BARRIER_TRUTH: usize = 12;
    pub const BARRIER_COUNT: usize = 13;
    /// See [`Step::Select`](crate::flow::Step::Select).
    pub const SELECTOR: usize = 14;
    /// See [`SwitchOn::Dispatch`].
    pub const DISPATCH: usize = 15;
    pub const R0: usize = 16;
    /// See [`SwitchOn::Link`].
    pub const LINKS: usize = R0 + 256;
    pub const COUNT: usize = LINKS + crate::limits::CALL_DEPTH.most as usize;

    pub fn of(on: SwitchOn) -> usize {
        match on {
            SwitchOn::Register(number) => R0 + usize::from(number),
            SwitchOn::Dispatch => DISPATCH,
            SwitchOn::Link(link) => LINKS + usize::from(link),
        }
    }
}

pub(super) struct Registers {
    values: [Value; slot::COUNT],
    /// The slots from here on have never been written, so snapshots leave them out.
    used: usize,
}

impl Registers {
    pub fn new() -> Self {
        let mut values = [Value::ZERO; slot::COUNT];
        values[..=slot::BARRIER_TRUTH].fill(Value::FALSE);
        values[PT as usize] = Value::TRUE;
        Self { values, used: slot::R0 }
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> Value {
        self.values[slot]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, value: Value) {
        self.values[slot] = value;
        if slot >= self.used {
            self.widen(slot);
        }
    }

    #[cold]
    fn widen(&mut self, slot: usize) {
        self.used = slot + 1;
    }

    pub fn restore(&mut self, snapshot: &[Value]) {
        self.values[..snapshot.len()].copy_from_slice(snapshot);
        self.values[snapshot.len()..self.used].fill(Value::ZERO);
    }

    pub fn in_use(&self) -> &[Value] {
        &self.values[..self.used]
    }
}

/// A stack of copies of the registers.
#[derive(Default)]
pub(super) struct Snapshots {
    values: Vec<Value>,
    starts: Vec<usize>,
}

impl Snapshots {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn push(&mut self, registers: &Registers) {
        self.starts.push(self.values.len());
        self.values.extend_from_slice(registers.in_use());
    }

    pub fn get(&self, index: usize) -> &[Value] {
        &self.values[self.starts[index]..self.starts.get(index + 1).copied().unwrap_or(self.values.len())]
    }

    pub fn value(&self, index: usize, slot: usize) -> Value {
        self.get(index).get(slot).copied().unwrap_or(Value::ZERO)
    }

    pub fn truncate(&mut self, len: usize) {
        if let Some(&start) = self.starts.get(len) {
            self.values.truncate(start);
            self.starts.truncate(len);
        }
    }
}

/// A set of slots.
#[derive(Clone, Copy, Default)]
pub(super) struct SlotSet([u64; slot::COUNT.div_ceil(64)]);

impl SlotSet {
    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.0[slot / 64] |= 1 << (slot % 64);
    }

    pub fn extend(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..self.0.len())
            .flat_map(move |index| crate::attribute::set_bits(self.0[index]).map(move |bit| index * 64 + bit as usize))
    }

    /// Adds the slots in which a snapshot differs from the registers.
    pub fn insert_differences(&mut self, registers: &Registers, snapshot: &[Value]) {
        let (shared, rest) = registers.in_use().split_at(snapshot.len());
        // Most of the registers are the same, so eight are compared at once.
        for (chunk, (ours, theirs)) in shared.chunks(8).zip(snapshot.chunks(8)).enumerate() {
            let differences = ours.iter().zip(theirs).rev().fold(0, |bits, (a, b)| bits << 1 | u64::from(a != b));
            self.0[chunk / 8] |= differences << (chunk % 8 * 8);
        }
        (snapshot.len()..)
            .zip(rest)
            .filter(|(_, value)| **value != Value::ZERO)
            .for_each(|(slot, _)| self.insert(slot));
    }

    /// Adds the slots that an instruction may write.
    pub fn insert_written(&mut self, instruction: Instruction) {
        use crate::isa::Opcode;
        for register in instruction.written_registers().into_iter().flatten() {
            debug_assert_ne!(register, RZ);
            self.insert(slot::R0 + register as usize);
        }
        for field in [Field::PredDest, Field::PredDest2].into_iter().filter(|&field| instruction.has(field)) {
            self.0[0] |= 1 << instruction.predicate_number(field) & 0x7f;
        }
        self.0[0] |= match instruction.opcode() {
            Opcode::R2p => 0xf7f,
            Opcode::Bar => 3 << slot::BARRIER_TRUTH,
            _ if instruction.flag(Field::Cc) => 0xf << slot::ZERO_FLAG,
            _ => 0,
        };
    }
}
