//! The constant buffers that the guest has bound, and their copies on the device.

use ash::vk;
use heaviside_recompiler::{ConstantAddress, Profile, Stage};

use super::ring::Ring;
use crate::{BufferRange, ConstantBuffer, Error, Guest, Result};

/// The most that a program can reach of a constant buffer.
pub(super) const MAX_BYTES: usize = 64 << 10;

/// The coarsest that a device may check a uniform buffer's size: the limit on `robustUniformBufferAccessSizeAlignment`.
const ROBUST_GRANULE: usize = 256;

const ROW_BYTES: usize = 16;
const PAGE_BYTES: u64 = 4 << 10;

/// The number of stages that have constant buffers of their own.
pub const HOST_STAGES: usize = Stage::ALL.len() - 1;

/// The place of a stage's constant buffers among [`HOST_STAGES`].
#[inline]
pub const fn host_index(stage: Stage) -> usize {
    stage.host() as usize - 1
}

/// Every stage's constant buffers.
#[derive(Default)]
pub struct ConstantBuffers([[Slot; ConstantAddress::SLOTS]; HOST_STAGES]);

#[derive(Default)]
struct Slot {
    /// Where the contents are, unless they are in `bytes`.
    address: Option<u64>,
    bytes: Vec<u8>,
    size: usize,
    on_device: Option<BufferRange>,
    upload: Option<Upload>,
}

#[derive(Clone, Copy)]
struct Upload {
    tick: u64,
    range: BufferRange,
    /// The range holds nothing of the buffer below this.
    first: usize,
}

impl ConstantBuffers {
    /// Binds a slot, and tells whether that may have changed what it holds.
    #[inline]
    pub fn bind(&mut self, stage: Stage, slot: u8, buffer: ConstantBuffer) -> Result<bool> {
        let slot = self.0[host_index(stage)].get_mut(usize::from(slot));
        let slot = slot.ok_or(Error::Invalid("a stage has only 18 constant buffer slots"))?;
        let (address, bytes, size, on_device) = match buffer {
            ConstantBuffer::Unbound => (None, &[][..], 0, None),
            ConstantBuffer::Bytes(bytes) => (None, bytes, bytes.len() as u64, None),
            ConstantBuffer::Memory { address, size } => (Some(address), &[][..], size.into(), None),
            ConstantBuffer::Device { range: BufferRange { size: vk::WHOLE_SIZE, .. }, .. } => {
                return Err(Error::Invalid("a constant buffer needs its size in bytes, not VK_WHOLE_SIZE"));
            }
            ConstantBuffer::Device { address, range } => (Some(address), &[][..], range.size, Some(range)),
        };
        let bytes = &bytes[..bytes.len().min(MAX_BYTES)];
        if address.is_none() && slot.address.is_none() && slot.bytes == bytes {
            return Ok(false);
        }
        slot.bytes.clear();
        slot.bytes.extend_from_slice(bytes);
        (slot.address, slot.size) = (address, size.min(MAX_BYTES as u64) as usize);
        (slot.on_device, slot.upload) = (on_device, None);
        Ok(true)
    }

    /// A word of one of `stage`'s buffers, or `None` if nothing is bound or mapped there.
    #[inline]
    pub fn word(&self, stage: Stage, at: ConstantAddress, guest: &mut (impl Guest + ?Sized)) -> Option<u32> {
        let (slot, offset) = (self.0[host_index(stage)].get(usize::from(at.slot))?, usize::from(at.offset));
        let Some(address) = slot.address else {
            return slot.bytes.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes);
        };
        let mut word = [0; 4];
        let is_read = offset + 4 <= slot.size && guest.read(address.wrapping_add(offset as u64), &mut word);
        is_read.then(|| u32::from_le_bytes(word))
    }

    /// Forgets the copies of guest memory that was written, and gives the slots that they were in, by host stage.
    pub fn memory_written(&mut self, written: &std::ops::Range<u64>) -> [u32; HOST_STAGES] {
        let mut changed = [0; HOST_STAGES];
        for (slots, changed) in self.0.iter_mut().zip(&mut changed) {
            for (index, slot) in slots.iter_mut().enumerate() {
                let overlaps = |at: u64| at < written.end && written.start < at.saturating_add(slot.size as u64);
                if slot.address.is_some_and(overlaps) {
                    slot.upload = None;
                    *changed |= 1 << index;
                }
            }
        }
        changed
    }

    /// A range that holds `read` of a slot, or `None` if all of that is zero.
    #[inline]
    pub(super) fn range(
        &mut self,
        (stage, slot): (Stage, u8),
        read: std::ops::Range<usize>,
        (ring, tick): (&mut Ring, u64),
        profile: &Profile,
        guest: &mut (impl Guest + ?Sized),
    ) -> Result<Option<BufferRange>> {
        let slot = self.0[host_index(stage)].get_mut(usize::from(slot));
        let Some(slot) = slot.filter(|slot| read.start < slot.size.min(read.end)) else { return Ok(None) };
        let checks_bounds = profile.traits.robust_buffer_access2 && !profile.quirks.unchecked_uniform_reads;
        let end = if checks_bounds { read.end.min(slot.size.next_multiple_of(ROBUST_GRANULE)) } else { read.end };
        let trimmed = |range: BufferRange| Ok(Some(BufferRange { size: end as u64, ..range }));

        let misalignment = ring.alignment - 1;
        if let Some(range) = slot.on_device.filter(|it| end <= slot.size && it.offset & misalignment as u64 == 0) {
            return trimmed(range);
        }
        let first = read.start & !misalignment;
        if let Some(it) = slot.upload.filter(|it| it.tick == tick && it.first <= first && end as u64 <= it.range.size) {
            return trimmed(it.range);
        }
        let (range, bytes) = ring.allocate(tick, first, end)?;
        slot.copy_to(bytes, first, guest);
        slot.upload = Some(Upload { tick, range, first });
        Ok(Some(range))
    }

    /// A range that holds all of `slots`, as [`Resource::ConstantPack`](heaviside_recompiler::Resource) says.
    #[cold]
    pub(super) fn pack(
        &self,
        stage: Stage,
        slots: u32,
        (ring, tick): (&mut Ring, u64),
        guest: &mut (impl Guest + ?Sized),
    ) -> Result<BufferRange> {
        let packed = self.0[host_index(stage)].iter().enumerate().filter(|(index, _)| slots >> index & 1 != 0);
        let mut row = ConstantAddress::SLOTS;
        let rows = row + packed.clone().map(|(_, slot)| slot.size.div_ceil(ROW_BYTES)).sum::<usize>();
        let (range, bytes) = ring.allocate(tick, 0, rows * ROW_BYTES)?;
        bytes[..row * ROW_BYTES].fill(0);
        for (index, slot) in packed {
            let count = slot.size.div_ceil(ROW_BYTES);
            let extent = [row as u32, count as u32, 0, 0].map(u32::to_ne_bytes);
            bytes[index * ROW_BYTES..][..ROW_BYTES].copy_from_slice(extent.as_flattened());
            slot.copy_to(&mut bytes[row * ROW_BYTES..][..count * ROW_BYTES], 0, guest);
            row += count;
        }
        Ok(range)
    }
}

impl Slot {
    /// Fills `bytes` with the contents from `first` on, and then with zeros.
    #[inline]
    fn copy_to(&self, bytes: &mut [u8], first: usize, guest: &mut (impl Guest + ?Sized)) {
        let (contents, padding) = bytes.split_at_mut(bytes.len().min(self.size - first));
        match self.address {
            Some(address) => read_or_zero(guest, address.wrapping_add(first as u64), contents),
            None => contents.copy_from_slice(&self.bytes[first..][..contents.len()]),
        }
        padding.fill(0);
    }
}

/// A guest may bind more than it has mapped. The pages that are missing read as zeros.
fn read_or_zero(guest: &mut (impl Guest + ?Sized), mut address: u64, mut bytes: &mut [u8]) {
    if guest.read(address, bytes) {
        return;
    }
    while !bytes.is_empty() {
        let page;
        (page, bytes) = bytes.split_at_mut(bytes.len().min((PAGE_BYTES - address % PAGE_BYTES) as usize));
        if !guest.read(address, page) {
            page.fill(0);
        }
        address = address.wrapping_add(page.len() as u64);
    }
}
