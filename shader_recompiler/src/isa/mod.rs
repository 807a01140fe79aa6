//! The Maxwell instruction set. One table describes it; the decoder, the assembler and the disassembler read that table.

mod decode;
mod encoding;
mod field;
mod opcode;
mod table;

pub use decode::Instruction;
pub(crate) use decode::{Source, instruction_address, next_address};
pub(crate) use field::Field;
pub use opcode::{Opcode, Support};

/// The register that reads 0 and drops what is written to it.
pub(crate) const RZ: u32 = 255;
/// The predicate that reads true and drops what is written to it.
pub(crate) const PT: u32 = 7;
