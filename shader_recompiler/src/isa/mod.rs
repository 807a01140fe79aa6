//! The Maxwell instruction set. One table describes it; the decoder, the assembler and the disassembler read that table.

mod decode;
mod effects;
mod encoding;
mod field;
mod infer;
mod opcode;
mod table;
mod text;

pub use decode::Instruction;
pub(crate) use decode::{Source, instruction_address, next_address};
pub(crate) use effects::access_words;
pub(crate) use field::Field;
pub use infer::{end_marker, infer_color_targets, infer_header, infer_launch, infer_stage};
pub use opcode::{Opcode, Support};
pub use text::{Assembly, AssemblyError, Line, Listing, assemble, disassemble, synopses};

/// The register that reads 0 and drops what is written to it.
pub(crate) const RZ: u32 = 255;
/// The predicate that reads true and drops what is written to it.
pub(crate) const PT: u32 = 7;
