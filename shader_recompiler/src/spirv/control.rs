//! Control flow and phis.

use rspirv::spirv::Op as Spv;

use super::Emitter;
use super::module::{Hole, Id, Val};
use crate::ir::{Branch, Inst, Op, Value};

/// An open `If` or `Switch`.
struct Choice {
    merge: Id,
    /// The label of the next arm. Those of a switch follow one another.
    next_arm: Id,
    /// The header of an `If` without an `Else`, from which the merge is reached too.
    bypass: Option<Id>,
    first_end: usize,
}

struct Loop {
    marker: Value,
    header: Id,
    latch: Id,
    merge: Id,
    first_hole: usize,
    first_break: usize,
    first_continue: usize,
}

#[derive(Default)]
pub(super) struct Control {
    choices: Vec<Choice>,
    loops: Vec<Loop>,
    /// The blocks from which the open constructs' merges and latches are reached, in the order of their phis' lists.
    ends: Vec<Id>,
    breaks: Vec<Id>,
    continues: Vec<Id>,
    holes: Vec<Hole>,
    incoming: Vec<Id>,
    phis: Vec<(Value, Val)>,
}

impl Control {
    pub fn is_in_loop(&self) -> bool {
        !self.loops.is_empty()
    }

    pub fn clear(&mut self) {
        self.choices.clear();
        self.loops.clear();
    }
}

impl<'a> Emitter<'a, '_> {
    pub(super) fn control_flow(&mut self, value: Value, inst: &Inst) {
        if inst.op == Op::Return {
            return self.end_thread();
        }
        self.flush_outputs();
        let branch = Branch::from_bits_retain(inst.mode);
        let ordered = |[yes, no]: [Id; 2]| if branch.contains(Branch::NEGATED) { [no, yes] } else { [yes, no] };
        match inst.op {
            Op::If => {
                let (condition, then, merge) = (self.truth(inst.a()), self.m.id(), self.m.id());
                let next_arm = if branch.contains(Branch::HAS_ELSE) { self.m.id() } else { merge };
                let header = self.m.branch_two_ways(condition, ordered([then, next_arm]), merge);
                self.m.label(then);
                let (bypass, first_end) = ((next_arm == merge).then_some(header), self.control.ends.len());
                self.control.choices.push(Choice { merge, next_arm, bypass, first_end });
            }
            Op::Switch => self.begin_switch(inst),
            Op::Else | Op::Case => {
                self.end_arm();
                if let Some(choice) = self.control.choices.last_mut() {
                    self.m.label(choice.next_arm);
                    choice.next_arm += 1;
                }
            }
            Op::EndIf | Op::EndSwitch => {
                self.end_arm();
                let Some(choice) = self.control.choices.pop() else { return };
                self.control.ends.extend(choice.bypass);
                self.join(value, choice.merge, |control| &mut control.ends, choice.first_end);
            }
            Op::Loop => self.begin_loop(value),
            Op::Break | Op::Continue => {
                let Some(&Loop { latch, merge, .. }) = self.control.loops.last() else { return };
                let target = if inst.op == Op::Break { merge } else { latch };
                let from = if branch.contains(Branch::CONDITIONAL) {
                    let (condition, next) = (self.truth(inst.a()), self.m.id());
                    let [yes, no] = ordered([target, next]);
                    let from = self.m.terminate(Spv::BranchConditional, [condition.id, yes, no]);
                    self.m.label(next);
                    from
                } else {
                    self.m.branch(target)
                };
                if inst.op == Op::Break { &mut self.control.breaks } else { &mut self.control.continues }.push(from);
            }
            Op::Latch => self.latch(value),
            _ => {
                let Some(open) = self.control.loops.pop() else { return };
                self.join(value, open.merge, |control| &mut control.breaks, open.first_break);
            }
        }
    }

    fn begin_switch(&mut self, inst: &Inst) {
        let (selector, merge) = (self.int(inst.a()), self.m.id());
        let (next_arm, last_arm) = (merge + 1, (0..inst.mode).fold(merge, |_, _| self.m.id()));
        let cases = self.body.list(inst).chunks_exact(2).map(|case| [case[0], next_arm + case[1]]);
        let cases: Vec<u32> = cases.filter(|&[_, arm]| arm != last_arm).flatten().collect();
        self.m.switch(selector, last_arm, &cases, merge);
        self.control.choices.push(Choice { merge, next_arm, bypass: None, first_end: self.control.ends.len() });
    }

    fn end_arm(&mut self) {
        if let Some(choice) = self.control.choices.last().filter(|_| self.m.block().is_some()) {
            let end = self.m.branch(choice.merge);
            self.control.ends.push(end);
        }
    }

    /// The live phis after a marker, and the copies that stand among them.
    fn phis_after(&self, marker: Value) -> impl Iterator<Item = (Value, &'a Inst)> + use<'a> {
        let after = (marker.0 + 1..).map(Value).zip(&self.body.insts[marker.index() + 1..]);
        after.take_while(|(_, inst)| matches!(inst.op, Op::Phi | Op::Copy))
    }

    /// Opens the block where the edges from `first` on meet, and writes its phis.
    fn join(&mut self, marker: Value, label: Id, edges: fn(&mut Control) -> &mut Vec<Id>, first: usize) {
        self.m.label(label);
        if edges(self.control).len() == first {
            self.m.terminate(Spv::Unreachable, []);
        }
        for (phi, inst) in self.phis_after(marker) {
            if self.demand(phi).is_empty() {
                continue;
            }
            let mut ty = None;
            self.control.incoming.clear();
            for (index, &operand) in self.body.list(inst).iter().enumerate() {
                let (operand, block) = (self.like(phi, Value(operand)), edges(self.control)[first + index]);
                self.control.incoming.extend([operand.id, block]);
                ty = Some(operand.ty);
            }
            self.control.phis.extend(ty.map(|ty| (phi, self.m.phi(ty, &self.control.incoming))));
        }
        edges(self.control).truncate(first);
        self.define_phis();
    }

    /// Casts must wait until all the phis of a block are written.
    fn define_phis(&mut self) {
        while let Some((phi, result)) = self.control.phis.pop() {
            self.define(phi, result);
        }
    }

    fn begin_loop(&mut self, marker: Value) {
        let (header, latch, merge) = (self.m.id(), self.m.id(), self.m.id());
        let before = self.m.loop_header(header, latch, merge);
        let Control { loops, holes, breaks, continues, .. } = &mut *self.control;
        let (first_hole, first_break, first_continue) = (holes.len(), breaks.len(), continues.len());
        loops.push(Loop { marker, header, latch, merge, first_hole, first_break, first_continue });
        for (phi, inst) in self.phis_after(marker) {
            if self.demand(phi).is_empty() {
                continue;
            }
            let result = if inst.op == Op::Copy {
                self.like(phi, inst.a())
            } else {
                let initial = self.like(phi, Value(self.body.list(inst)[0]));
                let (result, hole) = self.m.loop_phi(initial, before, latch);
                self.control.holes.push(hole);
                result
            };
            self.control.phis.push((phi, result));
        }
        self.define_phis();
    }

    fn latch(&mut self, value: Value) {
        let Some(&Loop { marker, header, latch, first_hole, first_continue, .. }) = self.control.loops.last() else {
            return;
        };
        self.join(value, latch, |control| &mut control.continues, first_continue);
        let mut holes = first_hole..;
        for (phi, inst) in self.phis_after(marker) {
            if inst.op == Op::Phi && !self.demand(phi).is_empty() {
                let next = self.like(phi, Value(self.body.list(inst)[1]));
                self.m.fill(self.control.holes[holes.start], next);
                holes.start += 1;
            }
        }
        self.control.holes.truncate(first_hole);
        self.m.branch(header);
    }
}
