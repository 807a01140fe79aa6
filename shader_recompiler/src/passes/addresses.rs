//! Traces each global address to the constant buffer words that hold the start of its buffer.
//!
//! It is the high word that is followed: offsets reach it only as carries, so it is seldom in doubt which operand of a
//! sum is the pointer.

use crate::hash::{self, FastMap};
use crate::ir::{Builder, Op, Origin, Value};
use crate::{ConstantAddress, Conventions};

/// The values that one trace may visit, and how deep it may go.
const BUDGET: u32 = 256;
const DEPTH: u32 = 48;

/// What a word is made from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lineage {
    /// A pointer, plus offsets that can only lead forwards.
    Forward,
    /// A pointer, plus anything.
    Near,
    /// Not from a constant buffer, on at least one path.
    Unknown,
}

#[derive(Default)]
pub(crate) struct Addresses {
    /// The bases and lineage of the words traced so far.
    traced: FastMap<u32, ((u32, u32), Lineage)>,
    found: Vec<ConstantAddress>,
    visited: Vec<Value>,
}

impl Addresses {
    /// Fills in the origin of each global pointer.
    pub fn track(&mut self, ir: &mut Builder, conventions: &Conventions) {
        if ir.body.origins.is_empty() {
            return;
        }
        hash::recycle(&mut self.traced);
        // Accesses come in runs that differ only in their displacements.
        let mut last = None;
        for index in 0..ir.body.origins.len() {
            let own = ir.body.origins[index];
            let pointer = ir.inst(own.pointer);
            let (words, is_forward) = ([pointer.a(), pointer.b()], own.displacement >= 0);
            let found = match last {
                Some((key, found)) if key == (words, is_forward) => found,
                _ => self.origin(ir, conventions, words, is_forward),
            };
            last = Some(((words, is_forward), found));
            ir.body.origins[index] = Origin { pointer: own.pointer, displacement: own.displacement, ..found };
        }
    }

    /// What the two words of an address show. `is_forward` tells that the displacement is not negative.
    fn origin(
        &mut self,
        ir: &mut Builder,
        conventions: &Conventions,
        [low, high]: [Value; 2],
        is_forward: bool,
    ) -> Origin {
        // A 32-bit address has only its low word to follow.
        let (word, half) = if high == Value::ZERO { (low, 0) } else { (high, 4) };
        let (bases, lineage) = *self.traced.entry(word.0).or_insert_with(|| {
            self.found.clear();
            self.visited.clear();
            let mut trace =
                Trace { ir, conventions, half, found: &mut self.found, visited: &mut self.visited, budget: BUDGET };
            let lineage = trace.follow(word, DEPTH);
            self.found.sort_unstable();
            self.found.dedup();
            let bases = (ir.body.bases.len() as u32, self.found.len() as u32);
            ir.body.bases.extend_from_slice(&self.found);
            (bases, lineage)
        });
        let origin = Origin { bases, ..Origin::default() };
        let bases = ir.body.bases_of(&origin);
        // A driver's descriptor bounds its buffer, and programs stay within it.
        let described = bases.iter().all(|&base| conventions.is_storage_descriptor(base));
        let forward = lineage == Lineage::Forward && is_forward;
        Origin {
            proven: !bases.is_empty() && (forward || (described && lineage != Lineage::Unknown)),
            offset: if let [base] = *bases { offset_from(ir, base, low) } else { None },
            ..origin
        }
    }
}

/// What `low` is beyond the word at `base`, if it is that word or a sum with it.
fn offset_from(ir: &Builder, base: ConstantAddress, low: Value) -> Option<Value> {
    let is_base = |value| ir.as_constant_read(value).is_some_and(|read| read.word == base && read.index.is_none());
    match ir.defined_by(low, Op::IAdd) {
        Some(sum) if is_base(sum.b()) => Some(sum.a()),
        Some(sum) if is_base(sum.a()) => Some(sum.b()),
        _ => is_base(low).then_some(Value::ZERO),
    }
}

struct Trace<'a> {
    ir: &'a Builder,
    conventions: &'a Conventions,
    /// The offset, within a pointer, of the word that is followed.
    half: u16,
    found: &'a mut Vec<ConstantAddress>,
    /// The phis that were entered: another visit can add nothing.
    visited: &'a mut Vec<Value>,
    budget: u32,
}

impl Trace<'_> {
    fn follow(&mut self, value: Value, depth: u32) -> Lineage {
        if depth == 0 || self.budget == 0 {
            return Lineage::Unknown;
        }
        self.budget -= 1;
        let (ir, inst) = (self.ir, self.ir.inst(value));
        if let Some(read) = ir.as_constant_read(value) {
            return self.pointer_at(read.word, read.index);
        }
        let is_carry = |value| ir.upper_bound(value) <= 1;
        match inst.op {
            Op::Copy => self.follow(inst.a(), depth - 1),
            Op::IAdd if self.half != 0 && is_carry(inst.b()) => self.follow(inst.a(), depth - 1),
            Op::IAdd if self.half != 0 && is_carry(inst.a()) => self.follow(inst.b(), depth - 1),
            Op::IAdd => self.sum(inst.a(), inst.b(), depth - 1),
            Op::ISub | Op::BitAnd => self.follow(inst.a(), depth - 1).max(Lineage::Near),
            Op::Select => self.choice(&inst.args[1..], depth - 1),
            Op::Phi if self.visited.contains(&value) => Lineage::Forward,
            Op::Phi => {
                self.visited.push(value);
                self.choice(ir.body.list(&inst), depth - 1)
            }
            Op::Extract => self.reload(inst.a(), inst.mode.into(), depth - 1),
            _ => Lineage::Unknown,
        }
    }

    fn pointer_at(&mut self, word: ConstantAddress, index: Option<Value>) -> Lineage {
        if word.offset % 8 != self.half {
            return Lineage::Unknown;
        }
        let base = ConstantAddress::new(word.slot, word.offset - self.half);
        let Some(index) = index else {
            self.found.push(base);
            return Lineage::Forward;
        };
        let Some(left) = self.conventions.storage_descriptors.remaining(base) else { return Lineage::Unknown };
        let reach = self.ir.upper_bound(index).min(u32::from(left) - 1) as u16;
        self.found.extend((0..=reach).step_by(Conventions::DESCRIPTOR_BYTES.into()).map(|offset| base.plus(offset)));
        Lineage::Forward
    }

    /// One operand is the pointer and the other an offset, though it too may come from a constant buffer.
    fn sum(&mut self, a: Value, b: Value, depth: u32) -> Lineage {
        let (start, visited) = (self.found.len(), self.visited.len());
        let first = self.follow(a, depth);
        let middle = self.found.len();
        let described =
            middle > start && self.found[start..].iter().all(|&base| self.conventions.is_storage_descriptor(base));
        if first == Lineage::Unknown {
            self.visited.truncate(visited);
        } else if described {
            return Lineage::Near;
        }
        let second = self.follow(b, depth);
        match (first, second) {
            (Lineage::Unknown, Lineage::Unknown) => return Lineage::Unknown,
            (Lineage::Unknown, _) => drop(self.found.drain(start..middle)),
            (_, Lineage::Unknown) => self.found.truncate(middle),
            _ if self.found[middle..].iter().any(|&base| self.conventions.is_storage_descriptor(base)) => {
                drop(self.found.drain(start..middle))
            }
            _ => {}
        }
        Lineage::Near
    }

    /// A 0 is a register that this path never wrote, or a null pointer: nothing is read through it.
    fn choice(&mut self, values: &[u32], depth: u32) -> Lineage {
        let pointers = values.iter().map(|&value| Value(value)).filter(|&value| value != Value::ZERO);
        pointers.map(|value| self.follow(value, depth)).max().unwrap_or(Lineage::Unknown)
    }

    /// A word that was spilled to a fixed place in local memory is whatever any store put there.
    fn reload(&mut self, row: Value, word: u32, depth: u32) -> Lineage {
        let ir = self.ir;
        let place = |pointer| ir.defined_by(pointer, Op::LocalPointer).and_then(|pointer| ir.as_constant(pointer.a()));
        let Some(offset) = ir.defined_by(row, Op::Load).and_then(|load| place(load.a())) else {
            return Lineage::Unknown;
        };
        // Spills lie close to their reloads, or else there are too many to look through for each.
        let mut stored = Vec::new();
        for store in ir.body.insts[..row.index()].iter().rev().take(4096).filter(|inst| inst.op == Op::Store) {
            let index = place(store.a()).map(|start| (offset / 4 + word).wrapping_sub(start / 4));
            stored.extend(index.and_then(|index| ir.body.list(store).get(index as usize)));
        }
        // Stores further off, and indexed ones, were not seen.
        self.budget /= 2;
        self.choice(&stored, depth).max(Lineage::Near)
    }
}
