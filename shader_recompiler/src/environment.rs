//! What parsing reads from the guest.

use crate::{ConstantAddress, Conventions};

/// The guest's memory, as one program sees it.
///
/// Parsing asks for nothing that control flow does not reach, and the [`Program`](crate::Program) records every answer.
pub trait Environment {
    /// The 8 bytes at `offset` from the start of the program, header included, or `None` if they are not mapped.
    fn code(&mut self, offset: u32) -> Option<u64>;

    /// A word of a constant buffer, for jump tables and literals.
    ///
    /// `None` leaves a literal to be read at run time, and fails a jump.
    fn constant(&mut self, address: ConstantAddress) -> Option<u32>;

    /// The habits of the guest's driver.
    fn conventions(&self) -> Conventions;

    /// Where the program starts in the guest's code region, which absolute jumps count from.
    fn start_offset(&self) -> u32 {
        0
    }
}

/// An [`Environment`] over bytes in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct SliceEnvironment<'a> {
    /// The header, unless the stage is compute, and then the code.
    pub code: &'a [u8],
    /// The constant buffers that are known, by slot.
    pub constant_buffers: &'a [&'a [u8]],
    /// See [`Environment::conventions`].
    pub conventions: Conventions,
    /// See [`Environment::start_offset`].
    pub start_offset: u32,
}

impl<'a> SliceEnvironment<'a> {
    /// Code with no constant buffers and no known driver.
    pub fn new(code: &'a [u8]) -> Self {
        Self { code, ..Self::default() }
    }
}

impl Environment for SliceEnvironment<'_> {
    #[inline]
    fn code(&mut self, offset: u32) -> Option<u64> {
        self.code.get(offset as usize..)?.first_chunk().copied().map(u64::from_le_bytes)
    }

    fn constant(&mut self, address: ConstantAddress) -> Option<u32> {
        let buffer = self.constant_buffers.get(usize::from(address.slot))?;
        buffer.get(usize::from(address.offset)..)?.first_chunk().copied().map(u32::from_le_bytes)
    }

    fn conventions(&self) -> Conventions {
        self.conventions
    }

    fn start_offset(&self) -> u32 {
        self.start_offset
    }
}
