//! Walks the outline: writes the IR's control flow, and the phis where paths meet.

use super::registers::{SlotSet, Snapshots, slot};
use super::{Lifted, Lifter};
use crate::flow::{Step, SwitchOn, Test};
use crate::ir::{Branch, Compare, Inst, Op, Type, Value};
use crate::isa::next_address;
use crate::limits;

/// An `If` of up to this many pure instructions becomes selects.
const SPECULATION_BUDGET: usize = 16;

/// An open `If` or `Switch`. Its entry's snapshot is followed by that of each arm that reached its end.
struct Choice {
    marker: Value,
    /// The `Else`, once there is one.
    second_marker: Option<Value>,
    condition: Value,
    entry: usize,
}

struct Loop {
    /// The first of its phis, one for each written slot.
    phis: Value,
    written: SlotSet,
    first_break: usize,
    first_continue: usize,
}

#[derive(Default)]
pub(super) struct Structure {
    choices: Vec<Choice>,
    loops: Vec<Loop>,
    arms: Snapshots,
    breaks: Snapshots,
    continues: Snapshots,
    /// The slots that each loop writes, in the order that the loops start.
    written: Vec<SlotSet>,
    /// Whether control can get to the point of the walk.
    reachable: bool,
}

/// The paths that meet.
#[derive(Clone, Copy)]
enum Paths {
    Arms,
    Breaks,
    Continues,
}

impl Lifter<'_, '_> {
    pub(super) fn walk(&mut self) -> Lifted {
        let structure = &mut *self.structure;
        structure.choices.clear();
        structure.loops.clear();
        [&mut structure.arms, &mut structure.breaks, &mut structure.continues]
            .into_iter()
            .for_each(|each| each.truncate(0));
        structure.reachable = true;
        self.find_written_slots();

        let mut loops = 0;
        for &step in self.flow.steps() {
            match step {
                Step::Code(block) => self.block(block)?,
                Step::Select(block) if self.flow.uses_selector() => self.set_number(slot::SELECTOR, block),
                Step::Select(_) => {}
                Step::Aim(on, block) => self.set_number(slot::of(on), block),
                Step::If(test) => {
                    let condition = self.test(test);
                    self.begin_if(condition);
                }
                Step::Else => self.begin_else(),
                Step::EndIf => self.end_if(),
                Step::Switch(on, block) => self.begin_switch(on, block)?,
                Step::Case => self.next_arm(Op::Case),
                Step::EndSwitch => self.end_switch(),
                Step::Loop => {
                    self.begin_loop(self.structure.written[loops]);
                    loops += 1;
                }
                Step::EndLoop => self.end_loop()?,
                Step::Break => self.leave(Op::Break),
                Step::Continue => self.leave(Op::Continue),
                Step::Return => {
                    self.store_fragment_outputs();
                    self.leave(Op::Return);
                }
            }
            limits::VALUES.check(self.ir.body.insts.len().max(self.ir.body.lists.len() / 4))?;
        }
        // In lockstep even an endless loop is left, when no thread is in it, and it may come last.
        if self.structure.reachable {
            self.leave(Op::Return);
        }
        Ok(())
    }

    /// A loop's phis come before its body, so what the body writes is looked up first.
    fn find_written_slots(&mut self) {
        let (written, mut open) = (&mut self.structure.written, Vec::new());
        written.clear();
        for &step in self.flow.steps() {
            match (step, open.last().copied()) {
                (Step::Loop, _) => {
                    open.push(written.len());
                    written.push(SlotSet::default());
                }
                (Step::EndLoop, Some(inner)) => {
                    open.pop();
                    if let Some(&outer) = open.last() {
                        let slots = written[inner];
                        written[outer].extend(slots);
                    }
                }
                (Step::Select(_), Some(index)) if self.flow.uses_selector() => written[index].insert(slot::SELECTOR),
                (Step::Aim(on, _), Some(index)) => written[index].insert(slot::of(on)),
                (Step::Code(block), Some(index)) => {
                    let mut code = self.flow.graph.blocks[block as usize].code.clone();
                    while let Some(instruction) = self.guest.fetched(code.start).filter(|_| !code.is_empty()) {
                        written[index].insert_written(instruction);
                        code.start = next_address(code.start);
                    }
                }
                _ => {}
            }
        }
    }

    fn set_number(&mut self, slot: usize, number: u32) {
        let value = self.ir.constant(number);
        self.registers.set(slot, value);
    }

    fn test(&mut self, test: Test) -> Value {
        match test {
            Test::Holds(condition) => self.condition(condition),
            Test::Fails(condition) => {
                let holds = self.condition(condition);
                self.ir.not(holds)
            }
            Test::Selected(block) => self.ir.compare(Compare::EQ, self.registers.get(slot::SELECTOR), block),
            Test::SelectedInAnyThread(block) => {
                let here = self.test(Test::Selected(block));
                let threads = self.ir.make(Op::CountThreads, 0, [here]);
                self.ir.compare(Compare::NE, threads, 0)
            }
        }
    }

    pub(super) fn begin_if(&mut self, condition: Value) {
        let marker = match self.ir.defined_by(condition, Op::Not) {
            Some(not) => self.ir.make(Op::If, Branch::NEGATED.bits(), [not.a()]),
            None => self.ir.make(Op::If, 0, [condition]),
        };
        self.begin_choice(marker, condition);
    }

    fn begin_choice(&mut self, marker: Value, condition: Value) {
        self.structure.choices.push(Choice {
            marker,
            second_marker: None,
            condition,
            entry: self.structure.arms.len(),
        });
        self.structure.arms.push(&self.registers);
        self.ir.open_scope();
    }

    fn begin_else(&mut self) {
        let second_marker = self.ir.next_value();
        self.next_arm(Op::Else);
        if let Some(choice) = self.structure.choices.last_mut() {
            choice.second_marker = Some(second_marker);
            self.ir.body.insts[choice.marker.index()].mode |= Branch::HAS_ELSE.bits();
        }
    }

    fn next_arm(&mut self, marker: Op) {
        self.end_arm();
        self.ir.make(marker, 0, []);
        self.ir.open_scope();
        self.restore_entry();
    }

    fn end_arm(&mut self) {
        if self.structure.reachable {
            self.structure.arms.push(&self.registers);
        }
        self.ir.close_scope();
    }

    fn restore_entry(&mut self) {
        if let Some(choice) = self.structure.choices.last() {
            self.registers.restore(self.structure.arms.get(choice.entry));
            self.structure.reachable = true;
        }
    }

    pub(super) fn end_if(&mut self) {
        self.end_arm();
        if self.structure.choices.last().is_some_and(|choice| choice.second_marker.is_none()) {
            self.restore_entry();
            self.structure.arms.push(&self.registers);
        }
        let Some(choice) = self.structure.choices.pop() else { return };
        let flattened = self.flatten(&choice);
        if !flattened {
            self.ir.make(Op::EndIf, 0, []);
        }
        self.join(Paths::Arms, choice.entry + 1, flattened.then_some(choice.condition));
        self.structure.arms.truncate(choice.entry);
    }

    /// Takes the markers off an `If` that only computes, or that only computes and then leaves or repeats a loop.
    fn flatten(&mut self, choice: &Choice) -> bool {
        let (marker, inside) =
            self.ir.body.insts[choice.marker.index()..].split_first_mut().expect("the marker was appended");
        if inside.len() > SPECULATION_BUDGET || self.ir.body.is_plain {
            return false;
        }
        let is_jump = |inst: &Inst| matches!(inst.op, Op::Break | Op::Continue) && inst.mode == 0;
        let jumps = choice.second_marker.is_none() && inside.last().is_some_and(is_jump);
        if !inside[..inside.len() - usize::from(jumps)].iter().all(|inst| inst.op.is_pure() || inst.op == Op::Else) {
            return false;
        }
        if let Some(jump) = inside.last_mut().filter(|_| jumps) {
            (jump.mode, jump.args) = (marker.mode | Branch::CONDITIONAL.bits(), marker.args);
        }
        let unused = self.ir.inst(Value::ZERO);
        for marker in [choice.marker].into_iter().chain(choice.second_marker) {
            self.ir.body.insts[marker.index()] = unused;
        }
        true
    }

    /// In a lockstep program, ends the `If` around the current block, if there is one, and gives its condition.
    pub(super) fn leave_block_guard(&mut self) -> Option<Value> {
        let condition = self.structure.choices.last()?.condition;
        self.end_if();
        Some(condition)
    }

    fn begin_switch(&mut self, on: SwitchOn, block: u32) -> Lifted {
        let mut value = self.registers.get(slot::of(on));
        // The table is known, so the index into it serves, and the read goes away.
        let index = self.ir.as_constant_read(value).and_then(|read| read.index);
        value = index.unwrap_or(value);

        let edges = self.flow.graph.blocks[block as usize].edges.clone();
        let mut cases: Vec<[u32; 2]> = Vec::new();
        for (arm, edge) in (0..).zip(edges.clone()) {
            let words =
                self.flow.graph.cases_of(edge).iter().map(|case| if index.is_some() { case.index } else { case.value });
            cases.extend(words.map(|word| [word, arm]));
        }
        cases.sort_unstable();
        cases.dedup_by_key(|[word, _]| *word);
        limits::SWITCH_CASES.check(cases.len().max(edges.len()))?;
        let marker =
            self.ir.make_listed(Op::Switch, Type::Void, edges.len() as u16, value, cases.into_iter().flatten());
        self.begin_choice(marker, Value::TRUE);
        self.structure.reachable = false;
        Ok(())
    }

    fn end_switch(&mut self) {
        self.end_arm();
        let Some(choice) = self.structure.choices.pop() else { return };
        self.ir.make(Op::EndSwitch, 0, []);
        self.join(Paths::Arms, choice.entry + 1, None);
        self.structure.arms.truncate(choice.entry);
    }

    fn begin_loop(&mut self, written: SlotSet) {
        self.ir.make(Op::Loop, 0, []);
        self.ir.open_scope();
        let phis = self.ir.next_value();
        for slot in written.iter() {
            let entry = self.registers.get(slot);
            let phi = self.ir.make_listed(Op::Phi, self.ir.inst(entry).ty, 0, Value::ZERO, [entry.0; 2]);
            self.registers.set(slot, phi);
        }
        let (first_break, first_continue) = (self.structure.breaks.len(), self.structure.continues.len());
        self.structure.loops.push(Loop { phis, written, first_break, first_continue });
    }

    fn leave(&mut self, op: Op) {
        match op {
            Op::Break => self.structure.breaks.push(&self.registers),
            Op::Continue => self.structure.continues.push(&self.registers),
            _ => {}
        }
        self.ir.make(op, 0, [Value::TRUE]);
        self.structure.reachable = false;
    }

    fn end_loop(&mut self) -> Lifted {
        let Some(Loop { phis, written, first_break, first_continue }) = self.structure.loops.pop() else {
            return Ok(());
        };
        let Structure { breaks, continues, .. } = &self.structure;
        limits::LOOP_EDGES.check((breaks.len() - first_break).max(continues.len() - first_continue))?;
        self.ir.make(Op::Latch, 0, []);
        self.join(Paths::Continues, first_continue, None);
        for (phi, slot) in (phis.0..).map(Value).zip(written.iter()) {
            let (start, next) = (self.ir.inst(phi).args[1] as usize, self.registers.get(slot));
            let entry = Value(self.ir.body.lists[start]);
            let ty = self.ir.common_type([entry, next]);
            self.ir.body.lists[start + 1] = next.0;
            let inst = &mut self.ir.body.insts[phi.index()];
            inst.ty = ty;
            if next == phi || next == entry {
                (inst.op, inst.args) = (Op::Copy, [entry.0, 0, 0]);
            }
        }
        self.ir.close_scope();
        self.ir.make(Op::EndLoop, 0, []);
        self.join(Paths::Breaks, first_break, None);
        self.structure.continues.truncate(first_continue);
        self.structure.breaks.truncate(first_break);
        Ok(())
    }

    /// Sets the registers to what the snapshots from `first` on have in common, and to phis where they differ.
    /// With a condition, there are two snapshots and it selects the first.
    fn join(&mut self, paths: Paths, first: usize, condition: Option<Value>) {
        let snapshots = match paths {
            Paths::Arms => &self.structure.arms,
            Paths::Breaks => &self.structure.breaks,
            Paths::Continues => &self.structure.continues,
        };
        let all = first..snapshots.len();
        self.structure.reachable = !all.is_empty();
        let Some(last) = all.clone().next_back() else { return };
        self.registers.restore(snapshots.get(last));
        let mut differing = SlotSet::default();
        (first..last).for_each(|index| differing.insert_differences(&self.registers, snapshots.get(index)));
        for slot in differing.iter() {
            let values = all.clone().map(|index| snapshots.value(index, slot));
            let value = match condition {
                Some(condition) => self.ir.select(condition, snapshots.value(first, slot), self.registers.get(slot)),
                None => self.ir.make_listed(
                    Op::Phi,
                    self.ir.common_type(values.clone()),
                    0,
                    Value::ZERO,
                    values.map(|value| value.0),
                ),
            };
            self.registers.set(slot, value);
        }
    }
}
