//! Values that outlive their loop, on a driver that goes on overwriting them in the lanes that have left.
//!
//! Stores leave such lanes alone, so each value is stored before each break and loaded after the loop. Its place has an
//! index that is only known at run time, or the driver's optimiser would make it a plain value again.

use rspirv::spirv::StorageClass;

use crate::ir::{Body, Op, Type, Value};
use crate::passes::Demand;
use crate::spirv::Emitter;
use crate::spirv::module::{Id, Ty};

/// The state of the walk.
#[derive(Default)]
pub(crate) struct LoopExits {
    /// For each loop in order, the live values that are made in it and used after it.
    leaving: std::vec::IntoIter<Vec<Value>>,
    /// For each open loop, those values, and then a variable for each of their parts.
    open: Vec<(Vec<Value>, Vec<Id>)>,
    /// Whether the innermost has ended, and its phis are being passed.
    has_ended: bool,
}

impl LoopExits {
    /// `None` if no value leaves a loop.
    pub fn find(body: &Body, demands: &[Demand]) -> Option<Self> {
        let mut finder = Finder { body, home: vec![None; body.insts.len()], loops: Vec::new() };
        let (mut open, mut just_ended) = (Vec::<(usize, usize)>::new(), None::<usize>);
        let is_live = |index: &usize| !demands[*index].is_empty();
        for (index, inst) in body.insts.iter().enumerate() {
            let innermost = open.last().map(|&(number, _)| number);
            // The phis after a loop take their operands on the way out of it.
            if let Some(ended) = just_ended.take_if(|_| !is_phi(inst.op)) {
                finder.loops[ended].has_ended = true;
            }
            match inst.op {
                Op::Loop => {
                    open.push((finder.loops.len(), index));
                    finder.loops.push(Loop { around: innermost, has_ended: false, leaving: Vec::new() });
                }
                Op::EndLoop => {
                    // Those at its head take theirs at its end.
                    let (number, marker) = open.pop()?;
                    let phis = (marker + 1..).take_while(|&phi| is_phi(body.insts[phi].op));
                    phis.filter(is_live).for_each(|phi| finder.note_uses(phi));
                    just_ended = Some(number);
                }
                Op::Constant | Op::Truth => {}
                _ if !is_live(&index) || inst.ty == Type::Pointer => {}
                _ => {
                    finder.home[index] = innermost;
                    finder.note_uses(index);
                }
            }
        }
        let leaving: Vec<_> = finder.loops.into_iter().map(|each| each.leaving).collect();
        let is_needed = leaving.iter().any(|values| !values.is_empty());
        is_needed.then(|| Self { leaving: leaving.into_iter(), ..Self::default() })
    }
}

fn is_phi(op: Op) -> bool {
    matches!(op, Op::Phi | Op::Copy)
}

struct Loop {
    around: Option<usize>,
    has_ended: bool,
    leaving: Vec<Value>,
}

struct Finder<'a> {
    body: &'a Body,
    /// For each value, the innermost loop that it has yet to leave.
    home: Vec<Option<usize>>,
    loops: Vec<Loop>,
}

impl Finder<'_> {
    fn note_uses(&mut self, user: usize) {
        let body = self.body;
        body.for_each_operand(&body.insts[user], |used, _| {
            // A pointer is made where it is used.
            if body.inst(used).ty == Type::Pointer {
                self.note_uses(used.index());
            }
            while let Some(left) = self.home[used.index()].filter(|&it| self.loops[it].has_ended) {
                self.loops[left].leaving.push(used);
                self.home[used.index()] = self.loops[left].around;
            }
        });
    }
}

impl Emitter<'_, '_> {
    /// Called before each instruction.
    pub fn carry_out_of_loops(&mut self, exits: &mut LoopExits, op: Op) {
        if exits.has_ended && !is_phi(op) {
            exits.has_ended = false;
            if let Some((values, variables)) = exits.open.pop().filter(|(_, variables)| !variables.is_empty()) {
                let mut variables = variables.into_iter();
                self.replace_parts(&values, |this, part| {
                    let pointer = this.exit_place(variables.next().unwrap_or_default(), part.ty);
                    this.m.load(part.ty, pointer)
                });
            }
        }
        match (op, exits.open.last_mut()) {
            (Op::Loop, _) => exits.open.push((exits.leaving.next().unwrap_or_default(), Vec::new())),
            (Op::EndLoop, _) => exits.has_ended = true,
            (Op::Break, Some((values, variables))) => {
                let mut next = 0;
                self.replace_parts(values, |this, part| {
                    if next == variables.len() {
                        let element = this.m.ty(part.ty);
                        let array = this.m.array_type(element, 2);
                        variables.push(this.m.variable(StorageClass::Function, array));
                    }
                    let pointer = this.exit_place(variables[next], part.ty);
                    this.m.store(pointer, part);
                    next += 1;
                    part
                });
            }
            _ => {}
        }
    }

    fn exit_place(&mut self, variable: Id, ty: Ty) -> Id {
        let any = self.push_constant(Ty::U32, 0, None);
        let index = self.m.and(any, 1);
        self.m.access(StorageClass::Function, ty, variable, &[index.id])
    }
}
