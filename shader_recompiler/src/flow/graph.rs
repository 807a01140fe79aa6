//! The control flow graph. A block is a run of code *and* the stack that it runs under, so calls are inlined.

use std::ops::Range;

use super::stack::Stacks;
use crate::isa::{Field, Instruction, PT};

/// The target of an edge that ends the thread.
pub(crate) const EXIT: u32 = u32::MAX;

/// A guard predicate and a test of the flags, both of which must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition {
    /// As [`Instruction::guard`] gives it.
    pub guard: u8,
    pub flags: u8,
}

impl Condition {
    const ANY_FLAGS: u8 = 15;

    pub fn of(instruction: Instruction) -> Self {
        let tested = instruction.has(Field::Condition);
        let flags = if tested { instruction.get(Field::Condition) as u8 } else { Self::ANY_FLAGS };
        Self { guard: instruction.guard() as u8, flags }
    }

    pub fn always(self) -> bool {
        self == Self { guard: PT as u8, flags: Self::ANY_FLAGS }
    }

    pub fn never(self) -> bool {
        self.guard == PT as u8 + 8 || self.flags == 0
    }
}

/// What a switch looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SwitchOn {
    /// The register of an indirect branch.
    Register(u8),
    /// The block that an edge into a loop with several entries meant to reach.
    Dispatch,
    /// The block that a function which is not inlined returns to.
    Link(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Terminator {
    /// One edge.
    Jump,
    /// The first edge if the condition holds, else the second.
    Branch(Condition),
    /// The edge whose cases match; the last edge if none does.
    Switch(SwitchOn),
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// Its instructions, without the one that ends it.
    pub code: Range<u32>,
    pub terminator: Terminator,
    pub edges: Range<u32>,
    /// For a block that ends with a call that is not inlined: the link to set, and the block to return to.
    pub link: Option<(u8, u32)>,
    pub(super) stack: u32,
    /// Whether it ends with a branch, rather than where another block starts.
    pub(super) branches: bool,
}

impl Block {
    /// The address after its last instruction.
    pub fn end(&self) -> u32 {
        self.code.end + if self.branches { 8 } else { 0 }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    /// A block, or [`EXIT`].
    pub target: u32,
    /// For an edge of a switch, its part of [`Graph::cases`].
    pub cases: Range<u32>,
    /// For an edge to the dispatch block, the block that it stands for.
    pub(super) dispatch: Option<u32>,
}

impl Edge {
    pub(super) fn to(target: u32) -> Self {
        Self { target, cases: 0..0, dispatch: None }
    }
}

/// One entry of a jump table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    /// What the switch's register holds.
    pub value: u32,
    /// The index that read it, if the register was read from a table.
    pub index: u32,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
    pub cases: Vec<Case>,
    /// The instructions in all blocks.
    pub instructions: usize,
    pub(super) entry: u32,
    /// The block that every exit leads through, once they are joined. It comes last, and outside every construct.
    pub(super) last: Option<u32>,
    pub(super) stacks: Stacks,
}

impl Graph {
    pub(super) fn clear(&mut self) {
        self.blocks.clear();
        self.edges.clear();
        self.cases.clear();
        self.stacks.clear();
        (self.instructions, self.entry, self.last) = (0, 0, None);
    }

    pub fn edges_of(&self, block: u32) -> &[Edge] {
        let edges = &self.blocks[block as usize].edges;
        &self.edges[edges.start as usize..edges.end as usize]
    }

    pub fn cases_of(&self, edge: u32) -> &[Case] {
        let cases = &self.edges[edge as usize].cases;
        &self.cases[cases.start as usize..cases.end as usize]
    }

    /// Adds a block without code.
    pub(super) fn add_block(&mut self, terminator: Terminator, edges: impl IntoIterator<Item = Edge>) -> u32 {
        let first = self.edges.len() as u32;
        self.edges.extend(edges);
        self.blocks.push(Block {
            code: 0..0,
            terminator,
            edges: first..self.edges.len() as u32,
            link: None,
            stack: Stacks::EMPTY,
            branches: false,
        });
        self.blocks.len() as u32 - 1
    }

    /// Leads every exit through one last block.
    pub(super) fn join_exits(&mut self) {
        let last = self.blocks.len() as u32;
        self.edges.iter_mut().filter(|edge| edge.target == EXIT).for_each(|edge| edge.target = last);
        self.last = Some(self.add_block(Terminator::Jump, [Edge::to(EXIT)]));
    }
}
