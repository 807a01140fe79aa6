//! A case's guest memory: one buffer for each run of mapped addresses.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use ash::vk;
use heaviside::{BufferRange, StorageRequest};
use heaviside_recompiler::AddressRange;

use super::gpu::{BUFFER_ALIGNMENT, Gpu, Span};
use crate::suite::{Case, Step};

/// The end of the addresses that a case may map.
pub const ADDRESS_SPACE: u64 = 1 << 40;

pub struct Memory {
    /// Sorted by address.
    pub table: Vec<AddressRange>,
    /// The buffer of each entry of the table.
    buffers: Vec<Span>,
}

impl Memory {
    /// Maps, as zeros, all that any step will write.
    pub fn new(gpu: &mut Gpu, case: &Case) -> Result<Self> {
        let addressed = gpu.device.profile().traits.address_table;
        let mut usage = vk::BufferUsageFlags::STORAGE_BUFFER;
        if addressed {
            usage |= vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        }
        let mut memory = Self { table: Vec::new(), buffers: Vec::new() };
        for run in mapped_runs(case)? {
            let bytes = run.end - run.start;
            let span = gpu.buffer(bytes as usize, usage)?;
            gpu.bytes_mut(span).fill(0);
            let info = vk::BufferDeviceAddressInfo::default().buffer(span.buffer);
            // SAFETY: the feature is enabled, and the buffer was made for it.
            let host = if addressed { unsafe { gpu.raw().get_buffer_device_address(&info) } } else { 0 };
            memory.table.push(AddressRange { guest: run.start, bytes, host, reserved: 0 });
            memory.buffers.push(span);
        }
        Ok(memory)
    }

    /// All from `address` to the end of its mapping.
    fn rest(&self, address: u64) -> Option<Span> {
        let index = self.table.partition_point(|range| range.guest <= address).checked_sub(1)?;
        let mut span = self.buffers[index];
        span.offset = usize::try_from(address - self.table[index].guest).ok()?;
        span.bytes = span.bytes.checked_sub(span.offset).filter(|&left| left > 0)?;
        Some(span)
    }

    pub fn span(&self, address: u64, bytes: usize) -> Result<Span> {
        let span = self.rest(address).filter(|rest| rest.bytes >= bytes);
        let mut span = span.with_context(|| format!("the {bytes} bytes at {address:#x} are not all mapped"))?;
        span.bytes = bytes;
        Ok(span)
    }

    pub fn storage(&self, request: &StorageRequest) -> Option<BufferRange> {
        let rest = self.rest(request.address)?;
        // Programs reach the last bytes of a buffer through their whole word.
        let size = request.size.unwrap_or(u64::MAX).min(rest.bytes as u64).next_multiple_of(4);
        (size > 0).then_some(BufferRange { buffer: rest.buffer, offset: rest.offset as u64, size })
    }
}

/// The ranges to map. They start aligned, so that a descriptor can be bound from any rounded-down address.
fn mapped_runs(case: &Case) -> Result<Vec<Range<u64>>> {
    let mut written = Vec::new();
    for step in &case.steps {
        if let Step::Memory { address, data } = step {
            let end = address.saturating_add(data.len() as u64);
            ensure!(end <= ADDRESS_SPACE, "the memory at {address:#x} does not lie below 2^40");
            written.push(address - address % BUFFER_ALIGNMENT..end.max(address + 1).next_multiple_of(4));
        }
    }
    written.sort_by_key(|range| range.start);
    written.dedup_by(|next, run| {
        let touches = next.start <= run.end;
        if touches {
            run.end = run.end.max(next.end);
        }
        touches
    });
    Ok(written)
}
