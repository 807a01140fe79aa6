//! Blocks and branches.

use rspirv::spirv::Op;

use super::{Id, Module, Ty, Val};

/// An `if` without an `else` that is being written.
#[must_use]
pub(crate) struct Selection {
    header: Id,
    merge: Id,
}

/// A loop that tests at its end and is being written.
#[must_use]
pub(crate) struct Repeat<const N: usize> {
    /// What the loop carries, as of the start of a round.
    pub carried: [Val; N],
    header: Id,
    latch: Id,
    merge: Id,
    holes: [Hole; N],
}

/// The place in a loop's phi for the value that comes round.
#[derive(Clone, Copy)]
pub(crate) struct Hole(usize);

impl Module {
    /// The open block, unless control cannot get here.
    #[inline]
    pub fn block(&self) -> Option<Id> {
        Some(self.function.block).filter(|&block| block != 0)
    }

    pub fn label(&mut self, block: Id) {
        self.function.code.add(Op::Label, [block]);
        self.function.block = block;
    }

    /// Ends the open block, and gives its id.
    pub fn terminate<const N: usize>(&mut self, op: Op, operands: [u32; N]) -> Id {
        if !matches!(op, Op::Branch | Op::BranchConditional) {
            self.leave_header();
        }
        if let Some((merge, latch)) = self.function.loop_header.take() {
            self.function.code.add(Op::LoopMerge, [merge, latch, 0]);
        }
        self.function.code.add(op, operands);
        std::mem::take(&mut self.function.block)
    }

    pub fn branch(&mut self, target: Id) -> Id {
        self.terminate(Op::Branch, [target])
    }

    /// Opens a loop's header, and gives the block before it.
    ///
    /// The header stays open for code, so that it holds the loop's first test itself: SPIRV-Cross loses phis of a test
    /// in a block that the header only branches to.
    pub fn loop_header(&mut self, header: Id, latch: Id, merge: Id) -> Id {
        self.leave_header();
        let before = self.branch(header);
        self.label(header);
        self.function.loop_header = Some((merge, latch));
        before
    }

    /// A block can head only one construct.
    fn leave_header(&mut self) {
        if self.function.loop_header.is_some() {
            let body = self.id();
            self.branch(body);
            self.label(body);
        }
    }

    /// Ends the open block as the header of an `if`, and gives its id.
    pub fn branch_two_ways(&mut self, condition: Val, [yes, no]: [Id; 2], merge: Id) -> Id {
        self.leave_header();
        self.function.code.add(Op::SelectionMerge, [merge, 0]);
        self.terminate(Op::BranchConditional, [condition.id, yes, no])
    }

    /// Ends the open block as the header of a switch. `cases` has a word and then a label for each.
    pub fn switch(&mut self, selector: Val, default: Id, cases: &[u32], merge: Id) {
        self.leave_header();
        self.function.code.add(Op::SelectionMerge, [merge, 0]);
        self.function.code.add_parts(Op::Switch, [selector.id, default], cases);
        self.function.block = 0;
    }

    /// `incoming` has a value and then a block for each edge.
    pub fn phi(&mut self, ty: Ty, incoming: &[Id]) -> Val {
        self.op_parts(Op::Phi, ty, [], incoming)
    }

    pub fn loop_phi(&mut self, initial: Val, before: Id, latch: Id) -> (Val, Hole) {
        (self.phi(initial.ty, &[initial.id, before, 0, latch]), Hole(self.function.code.0.len() - 2))
    }

    pub fn fill(&mut self, hole: Hole, value: Val) {
        self.function.code.0[hole.0] = value.id;
    }

    pub fn begin_if(&mut self, condition: Val) -> Selection {
        let (inside, merge) = (self.id(), self.id());
        let header = self.branch_two_ways(condition, [inside, merge], merge);
        self.label(inside);
        Selection { header, merge }
    }

    pub fn end_if(&mut self, selection: Selection) {
        self.end_if_with(selection, [], []);
    }

    /// Ends an `if`, and gives the values from `inside` it if it ran, and else the others.
    pub fn end_if_with<const N: usize>(
        &mut self,
        selection: Selection,
        inside: [Val; N],
        otherwise: [Val; N],
    ) -> [Val; N] {
        let last = self.block().map_or(0, |_| self.branch(selection.merge));
        self.label(selection.merge);
        std::array::from_fn(|index| match (inside[index], otherwise[index]) {
            (inside, otherwise) if inside == otherwise => inside,
            (inside, otherwise) => self.phi(inside.ty, &[inside.id, last, otherwise.id, selection.header]),
        })
    }

    pub fn begin_repeat<const N: usize>(&mut self, initial: [Val; N]) -> Repeat<N> {
        let (header, latch, merge) = (self.id(), self.id(), self.id());
        let before = self.loop_header(header, latch, merge);
        let phis = initial.map(|value| self.loop_phi(value, before, latch));
        Repeat { carried: phis.map(|(phi, _)| phi), header, latch, merge, holes: phis.map(|(_, hole)| hole) }
    }

    /// Goes round with the `next` values while `again` holds. What the body computed is still there afterwards.
    pub fn end_repeat<const N: usize>(&mut self, repeat: Repeat<N>, again: Val, next: [Val; N]) {
        repeat.holes.into_iter().zip(next).for_each(|(hole, value)| self.fill(hole, value));
        self.branch(repeat.latch);
        self.label(repeat.latch);
        self.terminate(Op::BranchConditional, [again.id, repeat.header, repeat.merge]);
        self.label(repeat.merge);
    }
}
