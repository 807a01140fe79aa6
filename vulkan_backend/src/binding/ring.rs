//! The buffers that uploads go through.

use std::sync::Arc;

use super::memory::{HostBuffer, UploadMemory};
use super::retiring::Retiring;
use crate::device::Device;
use crate::{BufferRange, Result};

const BLOCK_BYTES: usize = 512 << 10;

/// Hands out mapped bytes, which are reused once their tick has retired.
pub(super) struct Ring {
    device: Arc<Device>,
    memory: Arc<dyn UploadMemory>,
    /// What the offset of a uniform or storage buffer must be a multiple of: a power of two.
    pub alignment: usize,
    current: HostBuffer,
    cursor: usize,
    blocks: Retiring<HostBuffer>,
    pub uploaded_bytes: u64,
}

impl Ring {
    pub fn new(device: &Arc<Device>, memory: &Arc<dyn UploadMemory>) -> Result<Self> {
        let limits = &device.properties().limits;
        let alignment = limits.min_uniform_buffer_offset_alignment.max(limits.min_storage_buffer_offset_alignment);
        Ok(Self {
            device: device.clone(),
            memory: memory.clone(),
            alignment: (alignment as usize).max(16).next_power_of_two(),
            current: HostBuffer::new(device, memory, BLOCK_BYTES)?,
            cursor: 0,
            blocks: Retiring::default(),
            uploaded_bytes: 0,
        })
    }

    /// A new ring on the same device and memory.
    pub fn another(&self) -> Result<Self> {
        Self::new(&self.device, &self.memory)
    }

    /// A range of `end` bytes, of which only those from `first` on are given to fill. The ones before, which nothing
    /// may read, overlap earlier uploads. `first` is a multiple of the alignment.
    #[inline]
    pub fn allocate(&mut self, tick: u64, first: usize, end: usize) -> Result<(BufferRange, &mut [u8])> {
        let mut base = self.cursor.saturating_sub(first);
        if base + end > self.current.size {
            self.next_block(tick, end)?;
            base = 0;
        }
        self.cursor = (base + end + self.alignment - 1) & !(self.alignment - 1);
        self.uploaded_bytes += (end - first) as u64;
        Ok((self.current.range(base, end), &mut self.current.bytes()[base + first..base + end]))
    }

    #[cold]
    fn next_block(&mut self, tick: u64, room: usize) -> Result<()> {
        let block = match self.blocks.take().filter(|block| block.size >= room) {
            Some(block) => block,
            None => HostBuffer::new(&self.device, &self.memory, room.max(BLOCK_BYTES))?,
        };
        self.blocks.put(tick, std::mem::replace(&mut self.current, block));
        Ok(())
    }

    pub fn retire(&mut self, completed: u64) {
        self.blocks.retire(completed);
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len() + 1
    }
}
