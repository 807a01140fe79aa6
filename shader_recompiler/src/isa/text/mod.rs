//! Assembly text: both directions, driven by the instruction table.

mod assemble;
mod directives;
mod disassemble;
mod encode;
mod lexer;
mod print;
mod synopsis;
mod syntax;
#[cfg(test)]
mod tests;

pub use assemble::{Assembly, AssemblyError, assemble};
pub use disassemble::{Line, Listing, disassemble};
pub use synopsis::synopses;
