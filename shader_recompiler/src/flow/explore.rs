//! Follows the code from its entry, resolving the control stack as it goes.

use super::functions::Functions;
use super::graph::{Block, Case, Condition, EXIT, Edge, Graph, SwitchOn, Terminator};
use super::jump_table::{self, Entry};
use super::stack::{Kind, Stacks};
use crate::guest::Guest;
use crate::hash::{self, FastMap};
use crate::isa::{Field, Instruction, Opcode, instruction_address, next_address};
use crate::{ErrorKind, Result, limits};

/// Calls are inlined while that adds no more than this to a few times the size of the code.
const INLINED_INSTRUCTIONS: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Explorer {
    /// One bit for each word that something jumps to.
    leaders: Vec<u64>,
    /// Whether a jump was found into the middle of a block that had been made already.
    split_late: bool,
    blocks: FastMap<u64, u32>,
    table: Vec<Entry>,
}

impl Explorer {
    pub fn explore(&mut self, guest: &mut Guest, graph: &mut Graph) -> Result<()> {
        self.leaders.clear();
        let mut inlines = true;
        if !self.walk(guest, graph, inlines)? {
            inlines = false;
            self.walk(guest, graph, inlines)?;
        }
        // Another walk knows every target from the start, which is simpler than splitting each copy of a block.
        if self.split_late && !self.walk(guest, graph, inlines)? {
            self.walk(guest, graph, false)?;
        }
        Ok(())
    }

    /// Tells whether it got to the end, rather than giving up on inlining.
    fn walk(&mut self, guest: &mut Guest, graph: &mut Graph, inlines: bool) -> Result<bool> {
        graph.clear();
        hash::recycle(&mut self.blocks);
        self.split_late = false;
        let functions = (!inlines).then(Functions::default);
        let mut walk = Walk {
            explorer: self,
            guest,
            graph,
            functions,
            has_inlined: false,
            block: 0,
            address: 0,
            stack: Stacks::EMPTY,
        };
        walk.run().map_err(|kind| walk.guest.error(walk.address, kind))
    }

    /// The first address after this one that something jumps to, or else one that is some way off.
    fn next_leader(&self, address: u32) -> u32 {
        let later = self.leaders.get(address as usize / 512).map_or(0, |word| word >> (address / 8 % 64) >> 1);
        if later == 0 {
            instruction_address((address | 511) + 1)
        } else {
            (address & !7) + 8 + later.trailing_zeros() * 8
        }
    }

    #[inline]
    fn is_leader(&self, address: u32) -> bool {
        self.leaders.get(address as usize / 512).is_some_and(|word| word >> (address / 8 % 64) & 1 != 0)
    }
}

struct Walk<'a, 'guest> {
    explorer: &'a mut Explorer,
    guest: &'a mut Guest<'guest>,
    graph: &'a mut Graph,
    /// The calls so far, unless they are inlined.
    functions: Option<Functions>,
    has_inlined: bool,
    block: u32,
    address: u32,
    stack: u32,
}

impl Walk<'_, '_> {
    fn run(&mut self) -> Result<bool, ErrorKind> {
        self.block_at(instruction_address(0), Stacks::EMPTY)?;
        while let Some(block) = self.graph.blocks.get(self.block as usize) {
            // A function's exit has no code.
            if block.code.start != 0 {
                (self.address, self.stack) = (block.code.start, block.stack);
                let first_edge = self.graph.edges.len() as u32;
                let branch = self.scan()?;
                let block = &mut self.graph.blocks[self.block as usize];
                (block.code.end, block.branches) = (self.address, branch.is_some());
                block.terminator = branch.unwrap_or(Terminator::Jump);
                block.edges = first_edge..self.graph.edges.len() as u32;
            }
            if self.has_inlined && self.graph.instructions > INLINED_INSTRUCTIONS + 2 * self.guest.words_read() {
                return Ok(false);
            }
            limits::INSTRUCTIONS.check(self.graph.instructions)?;
            self.block += 1;
        }
        self.functions.take().map_or(Ok(()), |functions| functions.connect(self.graph))?;
        Ok(true)
    }

    fn call(&mut self, target: u32, next: u32) -> Result<(), ErrorKind> {
        let Some(mut functions) = self.functions.take() else {
            self.has_inlined = true;
            let stack = self.graph.stacks.call(self.stack, next)?;
            return self.edge(target, stack);
        };
        let (caller, returns_to) = (self.graph.stacks.function(self.stack), self.block_at(next, self.stack)?);
        functions.add_call(self.graph, caller, target, self.block, returns_to);
        self.functions = Some(functions);
        let stack = self.graph.stacks.push(Stacks::EMPTY, Kind::Function, target, 0)?;
        self.edge(target, stack)
    }

    /// Where a RET or an EXIT leads that nothing on the stack is waiting for.
    fn way_out(&mut self, kind: Kind) -> u32 {
        match (&mut self.functions, self.graph.stacks.function(self.stack)) {
            (Some(functions), Some(entry)) if kind == Kind::Return => functions.exit(self.graph, entry),
            _ => EXIT,
        }
    }

    /// Moves to the end of a block, adds its edges, and gives the branch that ends it, if one does.
    fn scan(&mut self) -> Result<Option<Terminator>, ErrorKind> {
        loop {
            let leader = self.explorer.next_leader(self.address);
            let (address, count, stop) = self.guest.fetch_until(self.address, leader);
            (self.address, self.graph.instructions) = (address, self.graph.instructions + count);
            if let Some(instruction) = stop? {
                if let Some(terminator) = self.control(instruction)? {
                    return Ok(Some(terminator));
                }
                self.address = next_address(self.address);
            }
            if self.explorer.is_leader(self.address) {
                self.edge(self.address, self.stack)?;
                return Ok(None);
            }
        }
    }

    /// Follows one control instruction, and tells if it ends the block.
    fn control(&mut self, instruction: Instruction) -> Result<Option<Terminator>, ErrorKind> {
        use Opcode::*;
        let condition = Condition::of(instruction);
        if condition.never() {
            return Ok(None);
        }
        let next = next_address(self.address);
        let kind = match instruction.opcode() {
            Ssy | Sync => Kind::Sync,
            Pbk | Brk => Kind::Break,
            Pcnt | Cont => Kind::Continue,
            Plongjmp | Longjmp => Kind::LongJump,
            Pexit | Exit => Kind::Exit,
            _ => Kind::Return,
        };
        match instruction.opcode() {
            Ssy | Pbk | Pcnt | Pret | Plongjmp | Pexit => {
                let target = self.target(instruction)?;
                self.mark(target);
                self.stack = self.graph.stacks.push(self.stack, kind, target, self.address)?;
                return Ok(None);
            }
            Cal | Jcal => {
                let target = self.target(instruction)?;
                self.call(target, next)?;
            }
            Bra | Jmp => match self.target(instruction)? {
                // Compilers end their code so. A thread gets here only after it has been discarded.
                target if target == self.address && condition.always() => self.graph.edges.push(Edge::to(EXIT)),
                target => self.edge(target, self.stack)?,
            },
            Brx | Jmx => return self.indirect_branch(instruction, condition).map(Some),
            _ => match self.graph.stacks.pop(self.stack, kind) {
                Some((target, stack)) => self.edge(target, stack)?,
                None if matches!(kind, Kind::Exit | Kind::Return) => {
                    let target = self.way_out(kind);
                    self.graph.edges.push(Edge::to(target));
                }
                None => return Err(ErrorKind::Invalid("nothing on the control stack tells where to go")),
            },
        }
        self.otherwise(condition).map(Some)
    }

    /// Adds the edge that is taken when `condition` fails.
    fn otherwise(&mut self, condition: Condition) -> Result<Terminator, ErrorKind> {
        if condition.always() {
            return Ok(Terminator::Jump);
        }
        self.edge(next_address(self.address), self.stack)?;
        Ok(Terminator::Branch(condition))
    }

    fn indirect_branch(&mut self, instruction: Instruction, condition: Condition) -> Result<Terminator, ErrorKind> {
        // A conditional one is a branch to a block that holds only the switch. Addresses of code are even.
        let start = self.address | 1;
        if !condition.always() && self.address != start {
            let switch = self.block_at(start, self.stack)?;
            self.graph.edges.push(Edge::to(switch));
            return self.otherwise(condition);
        }
        self.address &= !1;

        let mut table = std::mem::take(&mut self.explorer.table);
        jump_table::read(self.guest, instruction, self.address, &mut table)?;
        limits::JUMP_TABLES.check(self.graph.cases.len() + table.len())?;
        for entry in &mut table {
            entry.target = self.resolve(instruction, entry.target)?;
        }
        table.sort_by_key(|entry| entry.target);
        for entries in table.chunk_by(|a, b| a.target == b.target) {
            self.edge(entries[0].target, self.stack)?;
            let (first, edge) = (self.graph.cases.len() as u32, self.graph.edges.len() - 1);
            self.graph.cases.extend(entries.iter().map(|entry| Case { value: entry.value, index: entry.index }));
            self.graph.edges[edge].cases = first..self.graph.cases.len() as u32;
        }
        self.explorer.table = table;
        Ok(Terminator::Switch(SwitchOn::Register(instruction.get(Field::A) as u8)))
    }

    fn target(&mut self, instruction: Instruction) -> Result<u32, ErrorKind> {
        let offset = if instruction.flag(Field::Indirect) {
            let word = instruction.indexed_constant();
            self.guest.constant(word).ok_or(ErrorKind::UnreadableConstant(word))?
        } else {
            instruction.get_signed(Field::Offset) as u32
        };
        self.resolve(instruction, offset)
    }

    /// The address that an offset in this instruction leads to.
    fn resolve(&mut self, instruction: Instruction, offset: u32) -> Result<u32, ErrorKind> {
        let target = match instruction.opcode() {
            Opcode::Jmp | Opcode::Jmx | Opcode::Jcal => self.guest.absolute(offset),
            _ => (self.address + 8).wrapping_add(offset),
        };
        if (target as i32) < 0 || !target.is_multiple_of(8) {
            return Err(ErrorKind::Invalid("a branch leads before the code, or between two instructions"));
        }
        limits::CODE_BYTES.check(target as usize)?;
        Ok(instruction_address(target))
    }

    fn edge(&mut self, address: u32, stack: u32) -> Result<(), ErrorKind> {
        let target = self.block_at(address, stack)?;
        self.graph.edges.push(Edge::to(target));
        Ok(())
    }

    fn block_at(&mut self, address: u32, stack: u32) -> Result<u32, ErrorKind> {
        if address.is_multiple_of(8) {
            self.mark(address);
        }
        let blocks = &mut self.graph.blocks;
        limits::BLOCKS.check(blocks.len())?;
        Ok(*self.explorer.blocks.entry(u64::from(stack) << 32 | u64::from(address)).or_insert_with(|| {
            blocks.push(Block {
                code: address..address,
                terminator: Terminator::Jump,
                edges: 0..0,
                link: None,
                stack,
                branches: false,
            });
            blocks.len() as u32 - 1
        }))
    }

    fn mark(&mut self, address: u32) {
        if self.explorer.is_leader(address) {
            return;
        }
        let (leaders, index) = (&mut self.explorer.leaders, address as usize / 512);
        leaders.resize(leaders.len().max(index + 1), 0);
        leaders[index] |= 1 << (address / 8 % 64);
        self.explorer.split_late |= self.guest.fetched(address).is_some();
    }
}
