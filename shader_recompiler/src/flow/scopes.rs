//! Nests the blocks. Each goes at the end of the innermost scope that holds all of the edges to it.
//!
//! A block with one edge to it so lands in that edge's arm, and one where paths meet lands after the construct
//! that parted them. That is also where the guest's lanes meet.

use super::NONE;
use super::graph::{EXIT, Graph};
use super::loops::Loops;
use super::stack::Kind;

#[derive(Clone, Copy)]
pub(super) struct Scope {
    /// The first of its blocks, which [`Place::next`] links.
    pub first: u32,
    last: u32,
    /// The header of the innermost loop whose body it is in.
    pub in_loop: u32,
    /// The blocks in it and in all scopes within it.
    pub size: u32,
    parent: u32,
    depth: u32,
    /// An ancestor, chosen so that any other is reached in logarithmically many steps.
    skip: u32,
}

/// Where one block lies.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The scope that it is in.
    pub scope: u32,
    pub next: u32,
    /// The scope of what follows from it alone. For a header, that is its loop's body.
    pub inner: u32,
    /// For a header, the scope of what follows its loop; else the same as `inner`.
    pub after: u32,
    /// For the header of a loop that a PBK guards, the depth of that entry.
    break_depth: u32,
}

#[derive(Default)]
pub(super) struct Scopes {
    pub scopes: Vec<Scope>,
    pub places: Vec<Place>,
    /// The scope of each edge: its own arm, if its block has several edges.
    pub arms: Vec<u32>,
    /// The stack entries that a loop has taken for its own.
    claimed: Vec<bool>,
}

impl Scopes {
    pub const ROOT: u32 = 0;

    pub fn place(&mut self, graph: &Graph, loops: &Loops) {
        self.scopes.clear();
        self.scopes.push(Scope { first: NONE, last: NONE, in_loop: NONE, size: 0, parent: 0, depth: 0, skip: 0 });
        self.places.clear();
        self.places
            .resize(graph.blocks.len(), Place { scope: NONE, next: NONE, inner: 0, after: 0, break_depth: NONE });
        for block in [graph.entry].into_iter().chain(graph.last) {
            self.places[block as usize].scope = Self::ROOT;
        }
        self.arms.clear();
        self.arms.resize(graph.edges.len(), NONE);
        self.claimed.clear();

        for &block in &loops.order {
            let inner = self.append(graph, loops, block);
            let edges = graph.blocks[block as usize].edges.clone();
            for edge in edges.clone() {
                let arm = if edges.len() > 1 { self.open(inner) } else { inner };
                self.arms[edge as usize] = arm;
                let target = graph.edges[edge as usize].target;
                if target != EXIT && !loops.is_back_edge(block, target) {
                    let so_far = self.places[target as usize].scope;
                    self.places[target as usize].scope = if so_far == NONE { arm } else { self.common(so_far, arm) };
                }
            }
        }
        for index in (1..self.scopes.len()).rev() {
            let Scope { parent, size, .. } = self.scopes[index];
            self.scopes[parent as usize].size += size;
        }
    }

    /// Puts a block in its scope, and gives the scope for its edges.
    fn append(&mut self, graph: &Graph, loops: &Loops, block: u32) -> u32 {
        let node = loops.nodes[block as usize];
        let stack = graph.blocks[block as usize].stack;

        // A block goes after the loops that it has left, unless the guest runs it before the BRK that leaves them.
        let mut scope = self.places[block as usize].scope;
        while self.scopes[scope as usize].in_loop != node.outer_loop {
            let header = self.places[self.scopes[scope as usize].in_loop as usize];
            if graph.stacks.depth(stack) >= header.break_depth {
                break;
            }
            scope = header.after;
        }
        let list = &mut self.scopes[scope as usize];
        match std::mem::replace(&mut list.last, block) {
            NONE => list.first = block,
            last => self.places[last as usize].next = block,
        }
        list.size += 1;

        let after = self.open(scope);
        let (mut inner, mut break_depth) = (after, NONE);
        if node.back_edges > 0 {
            inner = self.open(after);
            self.scopes[inner as usize].in_loop = block;
            let top = graph.stacks.walk(stack).find(|(_, entry)| entry.kind != Kind::Continue);
            if let Some((id, entry)) = top.filter(|(_, entry)| entry.kind == Kind::Break) {
                self.claimed.resize(self.claimed.len().max(id as usize + 1), false);
                if !std::mem::replace(&mut self.claimed[id as usize], true) {
                    break_depth = entry.depth;
                }
            }
        }
        self.places[block as usize] = Place { scope, next: NONE, inner, after, break_depth };
        inner
    }

    fn open(&mut self, parent: u32) -> u32 {
        let above = self.scopes[parent as usize];
        let far = self.scopes[above.skip as usize];
        let even = above.depth - far.depth == far.depth - self.scopes[far.skip as usize].depth;
        let skip = if even { far.skip } else { parent };
        self.scopes.push(Scope { first: NONE, last: NONE, size: 0, parent, depth: above.depth + 1, skip, ..above });
        self.scopes.len() as u32 - 1
    }

    /// The innermost scope that holds both.
    fn common(&self, mut a: u32, mut b: u32) -> u32 {
        let scope = |id: u32| &self.scopes[id as usize];
        if scope(a).depth < scope(b).depth {
            (a, b) = (b, a);
        }
        while scope(a).depth > scope(b).depth {
            a = if scope(scope(a).skip).depth >= scope(b).depth { scope(a).skip } else { scope(a).parent };
        }
        while a != b {
            let apart = scope(a).skip != scope(b).skip;
            (a, b) = if apart { (scope(a).skip, scope(b).skip) } else { (scope(a).parent, scope(b).parent) };
        }
        a
    }
}
