//! Orders the blocks and finds their loops, first making any graph reducible.

use super::NONE;
use super::graph::{Case, Edge, Graph, SwitchOn, Terminator};

/// Each round sends one more level of loops through the dispatch block; the last sends all that are left.
const DISPATCH_ROUNDS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Node {
    /// Its place in [`Loops::order`].
    pub rank: u32,
    pub forward_edges: u32,
    /// Above 0 for the header of a loop.
    pub back_edges: u32,
    /// The header of the innermost loop around it, apart from its own.
    pub outer_loop: u32,
    /// Some header further out, or itself: the union-find that skips over finished loops.
    representative: u32,
    first_incoming: u32,
}

#[derive(Default)]
pub(super) struct Loops {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<u32>,
    pub nodes: Vec<Node>,
    /// For each edge, its source and the next edge to the same target.
    incoming: Vec<(u32, u32)>,
    path: Vec<(u32, u32)>,
    work: Vec<u32>,
    /// The headers of loops that have another entry.
    tangled: Vec<u32>,
}

impl Loops {
    pub fn find(&mut self, graph: &mut Graph) {
        let (entry, mut dispatched) = (graph.entry, Vec::new());
        for round in 1.. {
            self.sort(graph);
            self.nest();
            if self.tangled.is_empty() {
                return;
            }
            if round == DISPATCH_ROUNDS {
                self.tangled.clear();
                self.tangled.extend(self.order.iter().filter(|&&block| block != graph.entry || graph.entry == entry));
            }
            self.dispatch(graph, entry, &mut dispatched);
        }
    }

    pub fn is_back_edge(&self, source: u32, target: u32) -> bool {
        self.nodes[target as usize].rank <= self.nodes[source as usize].rank
    }

    fn sort(&mut self, graph: &Graph) {
        self.order.clear();
        self.nodes.clear();
        self.nodes.extend((0..graph.blocks.len() as u32).map(|block| Node {
            rank: NONE,
            forward_edges: 0,
            back_edges: 0,
            outer_loop: NONE,
            representative: block,
            first_incoming: NONE,
        }));
        self.nodes[graph.entry as usize].rank = 0;
        self.path.push((graph.entry, 0));
        while let Some((block, visited)) = self.path.last_mut() {
            let Some(edge) = graph.edges_of(*block).get(*visited as usize) else {
                self.order.push(*block);
                self.path.pop();
                continue;
            };
            *visited += 1;
            if let Some(node) = self.nodes.get_mut(edge.target as usize).filter(|node| node.rank == NONE) {
                node.rank = 0;
                self.path.push((edge.target, 0));
            }
        }
        // Only an endless loop can have finished before it.
        if let Some(position) = graph.last.and_then(|last| self.order.iter().position(|&block| block == last)) {
            self.order[..=position].rotate_right(1);
        }
        self.order.reverse();
        for (rank, &block) in (0..).zip(&self.order) {
            self.nodes[block as usize].rank = rank;
        }

        self.incoming.clear();
        self.incoming.resize(graph.edges.len(), (NONE, NONE));
        for &block in &self.order {
            let rank = self.nodes[block as usize].rank;
            for edge in graph.blocks[block as usize].edges.clone() {
                if let Some(target) = self.nodes.get_mut(graph.edges[edge as usize].target as usize) {
                    *if target.rank <= rank { &mut target.back_edges } else { &mut target.forward_edges } += 1;
                    self.incoming[edge as usize] = (block, std::mem::replace(&mut target.first_incoming, edge));
                }
            }
        }
    }

    /// Walks back from each loop's back edges to its header, inner loops first.
    fn nest(&mut self) {
        self.tangled.clear();
        for rank in (0..self.order.len()).rev() {
            let header = self.order[rank];
            if self.nodes[header as usize].back_edges == 0 {
                continue;
            }
            self.queue_predecessors(header, rank as u32);
            while let Some(block) = self.work.pop() {
                let block = self.representative(block);
                if self.nodes[block as usize].rank < rank as u32 {
                    self.tangled.push(header);
                } else if block != header {
                    let node = &mut self.nodes[block as usize];
                    (node.outer_loop, node.representative) = (header, header);
                    self.queue_predecessors(block, 0);
                }
            }
        }
    }

    fn queue_predecessors(&mut self, block: u32, least_rank: u32) {
        let mut edge = self.nodes[block as usize].first_incoming;
        while let Some(&(source, next)) = self.incoming.get(edge as usize) {
            if self.nodes[source as usize].rank >= least_rank {
                self.work.push(source);
            }
            edge = next;
        }
    }

    fn representative(&mut self, mut block: u32) -> u32 {
        loop {
            let parent = self.nodes[block as usize].representative;
            if parent == block {
                return block;
            }
            self.nodes[block as usize].representative = self.nodes[parent as usize].representative;
            block = parent;
        }
    }

    /// Sends the back edges of tangled loops to a switch before the whole program, which becomes their one header.
    fn dispatch(&mut self, graph: &mut Graph, entry: u32, dispatched: &mut Vec<u32>) {
        let switch = graph.blocks.len() as u32;
        graph.edges.iter_mut().filter(|edge| edge.dispatch.is_some()).for_each(|edge| edge.target = switch);
        self.tangled.dedup();
        for &header in &self.tangled {
            let mut edge = self.nodes[header as usize].first_incoming;
            while let Some(&(source, next)) = self.incoming.get(edge as usize) {
                if self.is_back_edge(source, header) {
                    let edge = &mut graph.edges[edge as usize];
                    (edge.target, edge.dispatch) = (switch, Some(header));
                    dispatched.push(header);
                }
                edge = next;
            }
        }
        // The entry is block 0, which is also what the switch's register holds at the start.
        dispatched.push(entry);
        dispatched.sort_unstable();
        dispatched.dedup();
        let first = graph.cases.len() as u32;
        graph.cases.extend(dispatched.iter().map(|&block| Case { value: block, index: block }));
        let edges = (first..).zip(&*dispatched).map(|(case, &block)| Edge { cases: case..case + 1, ..Edge::to(block) });
        graph.entry = graph.add_block(Terminator::Switch(SwitchOn::Dispatch), edges);
    }
}
