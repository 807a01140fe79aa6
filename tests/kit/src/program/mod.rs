//! Random programs that are well formed and that end, however wild their control flow.
//!
//! Each thread has a row of [`ROW_WORDS`] words in the buffer at `c[0][0x310]`. It starts with the first half in R0 to R7,
//! may use the second half as memory, and ends by storing those registers back. `c[1]` holds [`Program::literals`], and
//! `c[3]` the [`FLOAT_ROWS`].

mod arbitrary;
mod arithmetic;
mod flow;
mod machine;
mod memory;
mod vectors;

use std::fmt;
use std::ops::Range;

use heaviside_recompiler::Stage;
use heaviside_recompiler::isa::{self, Assembly};

use self::machine::{Action, Guard};
pub use self::vectors::FLOAT_ROWS;
use crate::Random;

/// The registers that a program computes in.
const REGISTERS: u32 = 8;
/// The words of a thread's row.
pub const ROW_WORDS: usize = 16;
/// The random words at the start of `c[1]`. Jump tables follow them.
const LITERALS: u32 = 16;

/// What lies between the branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mix {
    /// Instructions that [`Program::interpret`] knows, with branches to anywhere.
    Modelled,
    /// Those, votes and shuffles. Every branch then says where its lanes meet, as a compiler's do.
    Warps,
    /// Any integer instruction with any modifiers. Every device must give the same results.
    Integers,
    /// Any instruction that the stage takes. Such a program is only fit to be translated.
    Anything,
}

#[derive(Clone)]
struct Line {
    guard: Guard,
    /// One instruction, or without a guard several.
    text: String,
    action: Action,
    /// Its index before any line was dropped.
    number: usize,
}

/// A random program. It prints as its assembly.
#[derive(Clone)]
pub struct Program {
    stage: Stage,
    lines: Vec<Line>,
    literals: Vec<u32>,
    /// The labels in all jump tables.
    tables: Vec<u32>,
    /// The runs of lines without which it stays well formed, and ends.
    optional: Vec<Range<usize>>,
}

impl Program {
    /// A program of about this many statements.
    pub fn random(random: &mut Random, stage: Stage, mix: Mix, statements: u32) -> Self {
        let literals = (0..LITERALS).map(|_| random.word()).collect();
        flow::generate(
            random,
            Self { stage, lines: Vec::new(), literals, tables: Vec::new(), optional: Vec::new() },
            mix,
            statements,
        )
    }

    /// Its machine code.
    pub fn assemble(&self) -> Assembly {
        isa::assemble(&self.to_string()).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    /// The contents of `c[1]`.
    pub fn literals(&self, assembly: &Assembly) -> Vec<u8> {
        let targets = self.tables.iter().map(|label| assembly.label(&format!("L{label}")).unwrap_or(0));
        self.literals.iter().copied().chain(targets).flat_map(u32::to_le_bytes).collect()
    }

    /// Runs a compute program of [`Mix::Modelled`] or [`Mix::Warps`] as the console would, with a thread for each row.
    pub fn interpret(&self, rows: &mut [[u32; ROW_WORDS]]) {
        rows.chunks_mut(32).for_each(|warp| machine::run(&self.lines, warp));
    }

    /// Drops statements and lines for as long as the program still `fails`.
    #[must_use]
    pub fn shrunk(mut self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let mut optional = std::mem::take(&mut self.optional);
        optional.sort_by_key(|range| std::cmp::Reverse(range.len()));
        for range in optional.iter().chain(&optional) {
            let mut smaller = self.clone();
            smaller.lines.retain(|line| !range.contains(&line.number));
            if smaller.lines.len() < self.lines.len() && fails(&smaller) {
                self = smaller;
            }
        }
        self
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, ".stage {} # c[1] = {:x?}, and then the labels {:?}", self.stage, self.literals, self.tables)?;
        let named = self.lines.iter().filter_map(|line| match line.action {
            Action::Branch(label, _) | Action::Push(_, label) | Action::Call(label) => Some(label),
            _ => None,
        });
        let targets: Vec<u32> = named.chain(self.tables.iter().copied()).collect();
        self.lines.iter().try_for_each(|line| match line.action {
            Action::Label(label) if targets.contains(&label) => write!(f, "{} ", line.text),
            Action::Label(_) => Ok(()),
            _ => writeln!(f, "{}{}", line.guard, line.text),
        })
    }
}
