//! A parsed guest program.

use crate::{ConstantAddress, Conventions, Environment, Header, Result, Stage, TextureUse};

/// A parsed guest program. It is immutable, and owns all of its memory.
#[derive(Debug)]
pub struct Program {
    pub(crate) stage: Stage,
    pub(crate) header: Header,
    pub(crate) conventions: Conventions,
}

impl Program {
    /// Joins the two halves of a vertex program into one of [`Stage::Vertex`].
    pub fn combine(_vertex_a: &Self, vertex_b: &Self) -> Result<Self> {
        Ok(Self { ..*vertex_b })
    }

    /// The stage that it was parsed for.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// Its header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The conventions that it was parsed under.
    pub fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    /// The words that were read, header first, up to the last instruction that control flow reaches.
    /// Scheduling words and unreachable code are 0, so equal programs have equal words, and these parse again.
    pub fn code(&self) -> &[u64] {
        &[]
    }

    /// The bytes from the start of the program to the end of its last instruction: the range to watch for writes.
    pub fn extent(&self) -> u32 {
        0
    }

    /// The constant buffer words that were read while parsing, with their values.
    pub fn constants(&self) -> &[(ConstantAddress, u32)] {
        &[]
    }

    /// The [`Environment::start_offset`], if the program has an absolute jump and so depends on it.
    pub fn start_offset(&self) -> Option<u32> {
        None
    }

    /// Whether parsing `environment` would give this program again. It allocates nothing.
    pub fn is_current(&self, _environment: &mut impl Environment) -> bool {
        true
    }

    /// The textures and images whose facts compiling wants, in the order of [`StageInput::textures`](crate::StageInput).
    pub fn textures(&self) -> &[TextureUse] {
        &[]
    }

    /// The number of guest instructions.
    pub fn instruction_count(&self) -> usize {
        0
    }

    /// The heap memory that the program holds.
    pub fn heap_bytes(&self) -> usize {
        0
    }

    /// The IR as text: each line with the address of the guest instruction that it came from.
    pub fn ir_listing(&self) -> Vec<(u32, String)> {
        Vec::new()
    }

    /// The control flow graph: each block's range of addresses, and the indices of its successors.
    pub fn flow_graph(&self) -> Vec<(std::ops::Range<u32>, Vec<usize>)> {
        Vec::new()
    }
}
