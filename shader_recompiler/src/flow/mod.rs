//! From branches and the control stack to nested ifs, loops and switches.
//!
//! [`Graph`] follows the code, [`Loops`] orders its blocks and finds their loops, [`Scopes`] nests them, and
//! [`Outline`] writes the nest out as a flat list of [`Step`]s for the lifter. Nothing here recurses.

mod explore;
mod functions;
mod graph;
mod jump_table;
mod loops;
mod outline;
mod scopes;
mod stack;

pub(crate) use graph::{Condition, EXIT, Graph, SwitchOn};
pub(crate) use outline::{Layout, Step, Test};

use self::explore::Explorer;
use self::loops::Loops;
use self::outline::Outline;
use self::scopes::Scopes;
use crate::guest::Guest;
use crate::{Error, Result};

/// No block, loop, scope or stack entry.
const NONE: u32 = u32::MAX;

/// The control flow of one program, and the scratch memory that finds it.
#[derive(Default)]
pub(crate) struct Flow {
    pub graph: Graph,
    explorer: Explorer,
    loops: Loops,
    scopes: Scopes,
    outline: Outline,
}

impl Flow {
    /// Reads all the code that control can reach.
    pub fn explore(&mut self, guest: &mut Guest) -> Result<()> {
        self.explorer.explore(guest, &mut self.graph)
    }

    /// Nests the graph that [`Self::explore`] found.
    pub fn structure(&mut self, guest: &Guest, layout: Layout) -> Result<()> {
        if layout != Layout::Free {
            self.graph.join_exits();
        }
        self.loops.find(&mut self.graph);
        self.scopes.place(&self.graph, &self.loops);
        self.outline.write(&self.graph, &self.loops, &self.scopes, layout).map_err(|kind| Error::new(guest.stage, kind))
    }

    pub fn steps(&self) -> &[Step] {
        &self.outline.steps
    }

    /// Whether any step tests the selector. If none does, it need not be set.
    pub fn uses_selector(&self) -> bool {
        self.outline.uses_selector
    }
}
