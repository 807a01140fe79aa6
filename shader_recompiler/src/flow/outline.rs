//! Writes the nested blocks out as a flat list of steps.
//!
//! SPIR-V can leave only the innermost loop. Any other jump sets a *selector* to its target and falls out of the
//! constructs around it; a block that such a jump passes over is guarded by a test of the selector.

use super::NONE;
use super::graph::{Condition, EXIT, Graph, SwitchOn, Terminator};
use super::loops::Loops;
use super::scopes::Scopes;
use crate::{ErrorKind, limits};

/// From this depth on, blocks follow one another behind guards instead of nesting. Drivers recurse on depth.
const FLAT_DEPTH: u32 = 32;

/// What the steps must look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Whatever is shortest.
    Free,
    /// Every thread that ends does so at the last step.
    SingleExit,
    /// Every thread of a workgroup goes through every loop and past every guard together, so a guard can be
    /// interrupted by a barrier.
    Lockstep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Holds(Condition),
    Fails(Condition),
    /// The selector names this block.
    Selected(u32),
    /// The selector names this block in some thread of the workgroup.
    SelectedInAnyThread(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// The instructions of a block.
    Code(u32),
    /// Sets the selector.
    Select(u32),
    /// Sets what a later switch looks at to a block.
    Aim(SwitchOn, u32),
    If(Test),
    Else,
    EndIf,
    /// Followed by a `Case` for each edge of this block.
    Switch(SwitchOn, u32),
    Case,
    EndSwitch,
    /// Its body ends in `Break`, `Continue` or `Return`.
    Loop,
    EndLoop,
    Break,
    Continue,
    Return,
}

/// Work that is put off, in place of recursion.
#[derive(Clone, Copy)]
enum Task {
    /// A block and those after it in its scope.
    Blocks(u32),
    Edge {
        block: u32,
        edge: u32,
    },
    /// The first arm of a branch has ended; `edge` is the other.
    SecondArm {
        block: u32,
        edge: u32,
        nested: bool,
    },
    /// The arm before has ended; `falling` edges fell out of those before it.
    Case {
        block: u32,
        edge: u32,
        nested: bool,
        falling: u32,
    },
    /// `falling` edges passed by.
    EndIf {
        falling: u32,
    },
    EndLoop,
}

struct OpenLoop {
    header: u32,
    breaks: u32,
    continues: u32,
}

#[derive(Default)]
pub(super) struct Outline {
    pub steps: Vec<Step>,
    pub uses_selector: bool,
    tasks: Vec<Task>,
    loops: Vec<OpenLoop>,
}

impl Outline {
    pub fn write(&mut self, graph: &Graph, loops: &Loops, scopes: &Scopes, layout: Layout) -> Result<(), ErrorKind> {
        self.steps.clear();
        self.tasks.clear();
        self.loops.clear();
        self.uses_selector = false;
        self.steps.push(Step::Select(graph.entry));
        let lockstep = layout == Layout::Lockstep;
        let mut writer = Writer { out: self, graph, loops, scopes, lockstep, falling: 0, depth: 0 };
        writer.then_scope(Scopes::ROOT);
        while let Some(task) = writer.out.tasks.pop() {
            writer.run(task);
            limits::LOOP_DEPTH.check(writer.out.loops.len())?;
        }
        Ok(())
    }
}

struct Writer<'a> {
    out: &'a mut Outline,
    graph: &'a Graph,
    loops: &'a Loops,
    scopes: &'a Scopes,
    lockstep: bool,
    /// The edges that have fallen through to this point, on their way to later blocks.
    falling: u32,
    depth: u32,
}

impl Writer<'_> {
    fn run(&mut self, task: Task) {
        match task {
            Task::Blocks(block) => self.block(block),
            Task::Edge { block, edge } => self.edge(block, edge),
            Task::SecondArm { block, edge, nested } => {
                if self.falling == 0 {
                    self.close(Step::EndIf);
                } else {
                    self.step(Step::Else);
                    let falling = std::mem::take(&mut self.falling);
                    self.then(Task::EndIf { falling });
                }
                self.then_arm(block, edge, nested);
            }
            Task::Case { block, edge, nested, falling } => {
                self.falling += falling;
                if edge == self.graph.blocks[block as usize].edges.end {
                    return self.close(Step::EndSwitch);
                }
                self.step(Step::Case);
                let falling = std::mem::take(&mut self.falling);
                self.then(Task::Case { block, edge: edge + 1, nested, falling });
                self.then_arm(block, edge, nested);
            }
            Task::EndIf { falling } => {
                self.close(Step::EndIf);
                self.falling += falling;
            }
            Task::EndLoop => self.end_loop(),
        }
    }

    /// Writes a block. What it holds is queued, last first.
    fn block(&mut self, block: u32) {
        let (node, place) = (self.loops.nodes[block as usize], self.scopes.places[block as usize]);
        if place.next != NONE {
            self.then(Task::Blocks(place.next));
        }
        let nested = !self.lockstep && self.depth < FLAT_DEPTH;
        let passing = std::mem::take(&mut self.falling) - node.forward_edges;
        let is_header = node.back_edges > 0;

        // Where the guard ends decides how much it holds: all that follows from the block, its loop, or just its code.
        let guard_outside = !self.lockstep && (nested || is_header);
        if nested {
            self.guard(block, passing > 0, passing);
        }
        if is_header {
            self.then_scope(place.after);
            if guard_outside && !nested {
                self.guard(block, passing > 0, passing);
            }
            self.open(Step::Loop);
            self.out.loops.push(OpenLoop { header: block, breaks: 0, continues: 0 });
            self.then(Task::EndLoop);
        }
        self.then_scope(place.inner);
        let edges = self.graph.blocks[block as usize].edges.clone();
        if !nested && edges.len() > 1 {
            edges.rev().for_each(|edge| self.then_scope(self.scopes.arms[edge as usize]));
        }
        if !guard_outside {
            self.guard(block, passing > 0 || (self.lockstep && !self.out.loops.is_empty()), passing);
        }
        self.step(Step::Code(block));
        self.out
            .steps
            .extend(self.graph.blocks[block as usize].link.map(|(link, to)| Step::Aim(SwitchOn::Link(link), to)));
        self.terminator(block, nested);
    }

    fn guard(&mut self, block: u32, needed: bool, falling: u32) {
        if needed {
            self.open_selector(Test::Selected(block));
            self.then(Task::EndIf { falling });
        }
    }

    fn terminator(&mut self, block: u32, nested: bool) {
        let first = self.graph.blocks[block as usize].edges.start;
        match self.graph.blocks[block as usize].terminator {
            Terminator::Jump => self.edge(block, first),
            Terminator::Branch(condition) => {
                // The smaller arm goes first: if nothing falls out of it, the larger need not nest.
                let weight = |edge: u32| {
                    let size = self.scopes.scopes[self.scopes.arms[edge as usize] as usize].size;
                    (if nested { size } else { 0 }, self.falls(block, edge))
                };
                let mut arms = [(first, Test::Holds(condition)), (first + 1, Test::Fails(condition))];
                if weight(first + 1) < weight(first) {
                    arms.reverse();
                }
                let [(small, test), (large, other_test)] = arms;
                if weight(small) == (0, true) && self.graph.edges[small as usize].dispatch.is_none() {
                    self.step(Step::Select(self.graph.edges[small as usize].target));
                    self.open(Step::If(other_test));
                    self.then(Task::EndIf { falling: 1 });
                    self.then_arm(block, large, nested);
                } else {
                    self.open(Step::If(test));
                    self.then(Task::SecondArm { block, edge: large, nested });
                    self.then_arm(block, small, nested);
                }
            }
            Terminator::Switch(on) if self.graph.edges_of(block).len() > 1 => {
                self.open(Step::Switch(on, block));
                self.then(Task::Case { block, edge: first, nested, falling: 0 });
            }
            Terminator::Switch(_) => self.edge(block, first),
        }
    }

    /// Whether an edge reaches its target by falling through, rather than by leaving or repeating a loop.
    fn falls(&self, block: u32, edge: u32) -> bool {
        let target = self.graph.edges[edge as usize].target;
        let in_loop = |block: u32| self.scopes.scopes[self.scopes.places[block as usize].scope as usize].in_loop;
        let current = self.out.loops.last().map_or(NONE, |open| open.header);
        target != EXIT && (self.lockstep || (!self.loops.is_back_edge(block, target) && in_loop(target) == current))
    }

    fn edge(&mut self, block: u32, edge: u32) {
        let (falls, edge) = (self.falls(block, edge), &self.graph.edges[edge as usize]);
        if edge.target == EXIT {
            return self.step(Step::Return);
        }
        self.out.steps.extend(edge.dispatch.map(|block| Step::Aim(SwitchOn::Dispatch, block)));
        match self.out.loops.last_mut().filter(|_| !falls) {
            Some(open) if open.header == edge.target => {
                open.continues += 1;
                self.step(Step::Continue);
            }
            Some(open) => {
                open.breaks += 1;
                self.out.steps.extend([Step::Select(edge.target), Step::Break]);
            }
            None => {
                self.falling += 1;
                self.step(Step::Select(edge.target));
            }
        }
    }

    /// Sends on the edges that came out of inner loops and fell to the end of this one.
    fn end_loop(&mut self) {
        let Some(OpenLoop { header, breaks, continues }) = self.out.loops.pop() else { return };
        let repeating = self.loops.nodes[header as usize].back_edges - continues;
        let leaving = self.falling - repeating;
        if self.lockstep || (repeating > 0 && leaving > 0) {
            self.open_selector(if self.lockstep { Test::SelectedInAnyThread(header) } else { Test::Selected(header) });
            self.step(Step::Continue);
            self.close(Step::EndIf);
            self.step(Step::Break);
        } else if self.falling > 0 {
            self.step(if leaving > 0 { Step::Break } else { Step::Continue });
        }
        self.close(Step::EndLoop);
        self.falling = breaks + leaving;
    }

    fn then_arm(&mut self, block: u32, edge: u32, nested: bool) {
        if nested {
            self.then_scope(self.scopes.arms[edge as usize]);
        }
        self.then(Task::Edge { block, edge });
    }

    fn then_scope(&mut self, scope: u32) {
        let first = self.scopes.scopes[scope as usize].first;
        if first != NONE {
            self.then(Task::Blocks(first));
        }
    }

    fn then(&mut self, task: Task) {
        self.out.tasks.push(task);
    }

    fn open_selector(&mut self, test: Test) {
        self.out.uses_selector = true;
        self.open(Step::If(test));
    }

    fn open(&mut self, step: Step) {
        self.depth += 1;
        self.step(step);
    }

    fn close(&mut self, step: Step) {
        self.depth -= 1;
        self.step(step);
    }

    fn step(&mut self, step: Step) {
        self.out.steps.push(step);
    }
}
