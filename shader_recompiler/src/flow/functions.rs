//! Calls that are not inlined, for a program that inlining would blow up.
//!
//! Each function then has one copy. A call sets a *link* to its return block, and a return switches on that link.
//! Functions that can be active at once have different links.

use super::graph::{Block, Case, Edge, Graph, SwitchOn, Terminator};
use crate::hash::FastMap;
use crate::{ErrorKind, limits};

struct Call {
    /// The function that makes it; `None` for the main program.
    caller: Option<usize>,
    callee: usize,
    block: u32,
    returns_to: u32,
}

#[derive(Default)]
pub(super) struct Functions {
    by_entry: FastMap<u32, usize>,
    /// For each function, the block without code that its returns lead to.
    exits: Vec<u32>,
    calls: Vec<Call>,
}

impl Functions {
    /// The number of the function that starts at `entry`.
    fn number(&mut self, graph: &mut Graph, entry: u32) -> usize {
        *self.by_entry.entry(entry).or_insert_with(|| {
            self.exits.push(graph.add_block(Terminator::Jump, []));
            self.exits.len() - 1
        })
    }

    pub fn exit(&mut self, graph: &mut Graph, entry: u32) -> u32 {
        let function = self.number(graph, entry);
        self.exits[function]
    }

    /// Notes that `block` ends with a call. The functions are named by their entries.
    pub fn add_call(&mut self, graph: &mut Graph, caller: Option<u32>, callee: u32, block: u32, returns_to: u32) {
        let (caller, callee) = (caller.map(|entry| self.number(graph, entry)), self.number(graph, callee));
        self.calls.push(Call { caller, callee, block, returns_to });
    }

    /// Gives out the links, and leads each function's exit to the blocks that it returns to.
    pub fn connect(mut self, graph: &mut Graph) -> Result<(), ErrorKind> {
        // A function's link is the length of the longest chain of calls below it. Recursion makes that endless.
        let (mut links, mut changed) = (vec![0u8; self.exits.len()], true);
        while std::mem::take(&mut changed) {
            for call in &self.calls {
                if let Some(caller) = call.caller.filter(|&caller| links[caller] <= links[call.callee]) {
                    (links[caller], changed) = (links[call.callee] + 1, true);
                    limits::CALL_DEPTH.check(usize::from(links[caller]) + 1)?;
                }
            }
        }
        self.calls.sort_by_key(|call| (call.callee, call.returns_to));
        for calls in self.calls.chunk_by(|a, b| a.callee == b.callee) {
            let (link, first_edge) = (links[calls[0].callee], graph.edges.len() as u32);
            calls.iter().for_each(|call| graph.blocks[call.block as usize].link = Some((link, call.returns_to)));
            for same_return in calls.chunk_by(|a, b| a.returns_to == b.returns_to) {
                let (block, case) = (same_return[0].returns_to, graph.cases.len() as u32);
                graph.cases.push(Case { value: block, index: block });
                graph.edges.push(Edge { cases: case..case + 1, ..Edge::to(block) });
            }
            let exit: &mut Block = &mut graph.blocks[self.exits[calls[0].callee] as usize];
            (exit.terminator, exit.edges) =
                (Terminator::Switch(SwitchOn::Link(link)), first_edge..graph.edges.len() as u32);
        }
        Ok(())
    }
}
