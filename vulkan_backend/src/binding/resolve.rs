//! From a guest resource to what its descriptor holds.

use std::sync::Arc;

use ash::vk;
use heaviside_recompiler::{AddressRange, ConstantAddress, DescriptorKind, Resource, Stage, TextureView};

use super::constants::{self, ConstantBuffers};
use super::memory::{HostBuffer, UploadMemory};
use super::plan::Entry;
use super::ring::Ring;
use crate::device::Device;
use crate::error::failed;
use crate::{BufferRange, Error, Guest, Result, StorageRequest, TextureRequest};

/// One element of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Buffer(BufferRange),
    Image { sampler: vk::Sampler, view: vk::ImageView, layout: vk::ImageLayout, scaled: bool },
    TexelBuffer(vk::BufferView),
}

impl Element {
    pub const NONE: Self = Self::TexelBuffer(vk::BufferView::null());
}

/// A handle's sampler index starts at this bit.
const SAMPLER_SHIFT: u32 = 20;

pub(super) struct Resolver {
    device: Arc<Device>,
    pub constants: ConstantBuffers,
    pub ring: Ring,
    pub tick: u64,
    pub address_table: Option<BufferRange>,
    /// What a prepass is binding, by [`Buffer`](heaviside_recompiler::prepass::Buffer).
    pub prepass: [BufferRange; 4],
    /// Stands in for any buffer that is missing and only read.
    zeros: HostBuffer,
    /// Stands in for a missing buffer that is written. A stray write may land anywhere in it, so it is apart.
    sink: HostBuffer,
    /// Stand in for a missing sampler: without a depth comparison, and with one.
    samplers: [vk::Sampler; 2],
}

impl Resolver {
    pub fn new(device: &Arc<Device>, memory: &Arc<dyn UploadMemory>) -> Result<Self> {
        let mut this = Self {
            device: device.clone(),
            constants: ConstantBuffers::default(),
            ring: Ring::new(device, memory)?,
            tick: 1,
            address_table: None,
            prepass: Default::default(),
            zeros: HostBuffer::new(device, memory, constants::MAX_BYTES)?,
            sink: HostBuffer::new(device, memory, 16)?,
            samplers: Default::default(),
        };
        for (sampler, compares) in this.samplers.iter_mut().zip([false, true]) {
            let edge = vk::SamplerAddressMode::CLAMP_TO_EDGE;
            let info = vk::SamplerCreateInfo::default().address_mode_u(edge).address_mode_v(edge).address_mode_w(edge);
            let info = info.max_lod(vk::LOD_CLAMP_NONE).compare_enable(compares);
            // SAFETY: such a sampler needs no feature.
            *sampler = unsafe { device.raw().create_sampler(&info, None) }.map_err(failed("vkCreateSampler"))?;
        }
        Ok(this)
    }

    #[inline]
    pub fn element(&mut self, entry: &Entry, index: u32, guest: &mut (impl Guest + ?Sized)) -> Result<Element> {
        let (stage, kind) = (entry.stage, entry.descriptor.kind);
        let mut word = |at| self.constants.word(stage, at, guest).unwrap_or(0);
        let (handle, view, written) = match entry.descriptor.resource {
            Resource::ConstantBuffer { slot, first_byte, bytes } => {
                let read = first_byte as usize..(bytes as usize).clamp(16, constants::MAX_BYTES);
                let zeros = self.zeros.range(0, read.end);
                let uploads = (&mut self.ring, self.tick);
                let range = self.constants.range((stage, slot), read, uploads, self.device.profile(), guest)?;
                return Ok(Element::Buffer(range.unwrap_or(zeros)));
            }
            Resource::ConstantPack { slots } => {
                return self.constants.pack(stage, slots, (&mut self.ring, self.tick), guest).map(Element::Buffer);
            }
            Resource::StorageBuffer { address, sized, written } => {
                return self.storage(stage, address, sized, written, guest).map(Element::Buffer);
            }
            Resource::AddressTable => return self.address_table(guest).map(Element::Buffer),
            Resource::Prepass(buffer) => return Ok(Element::Buffer(self.prepass[buffer as usize])),
            Resource::Texture { handle, view } => (handle.resolve(index as u16, &mut word), view, false),
            Resource::Image { handle, view, written, .. } => (handle.resolve(index as u16, &mut word), view, written),
            Resource::TexturePool(view) => (index, view, is_storage(kind)),
            Resource::SamplerPool => (index << SAMPLER_SHIFT, TextureView::default(), false),
        };
        let request = TextureRequest { stage, handle, view, storage: is_storage(kind), written };
        let depth_compare = (entry.descriptor.resource != Resource::SamplerPool).then_some(view.depth_compare);
        self.texture(kind, &request, depth_compare, guest)
    }

    fn texture(
        &self,
        kind: DescriptorKind,
        request: &TextureRequest,
        depth_compare: Option<bool>,
        guest: &mut (impl Guest + ?Sized),
    ) -> Result<Element> {
        use DescriptorKind::{CombinedImageSampler, Sampler, StorageTexelBuffer, UniformTexelBuffer};
        let or_null = |is_missing: bool| match is_missing && !self.device.backend().null_descriptors {
            true => Err(Error::Unsupported("null descriptors, and the emulator gave no view for a missing texture")),
            false => Ok(()),
        };
        if matches!(kind, UniformTexelBuffer | StorageTexelBuffer) {
            let view = guest.texel_buffer(request);
            or_null(view.is_none())?;
            return Ok(Element::TexelBuffer(view.unwrap_or_default()));
        }
        let (mut view, mut layout, mut scaled) = (vk::ImageView::null(), vk::ImageLayout::GENERAL, false);
        if kind != Sampler {
            match guest.image(request) {
                Some(image) => (view, layout, scaled) = (image.view, image.layout, image.scaled),
                None => or_null(true)?,
            }
        }
        let mut sampler = vk::Sampler::null();
        if matches!(kind, Sampler | CombinedImageSampler) {
            let plain = self.samplers[usize::from(request.view.depth_compare)];
            sampler = guest.sampler(request.handle, depth_compare).unwrap_or(plain);
        }
        Ok(Element::Image { sampler, view, layout, scaled })
    }

    fn storage(
        &self,
        stage: Stage,
        descriptor: ConstantAddress,
        sized: bool,
        written: bool,
        guest: &mut (impl Guest + ?Sized),
    ) -> Result<BufferRange> {
        let mut word = |bytes| u64::from(self.constants.word(stage, descriptor.plus(bytes), guest).unwrap_or(0));
        let address = word(0) | word(4) << 32;
        let lead = address % u64::from(self.device.profile().traits.limits.storage_alignment.max(1));
        let size = sized.then(|| word(8));
        let request = StorageRequest { stage, address: address - lead, size: size.map(|size| size + lead), written };
        let range = if size == Some(0) { None } else { guest.storage(&request) };
        let limits = &self.device.properties().limits;
        match range.filter(|range| range.size > 0) {
            Some(range) if range.offset % limits.min_storage_buffer_offset_alignment.max(1) != 0 => {
                Err(Error::Invalid("the emulator gave a storage range whose offset is not aligned for the device"))
            }
            Some(range @ BufferRange { size: vk::WHOLE_SIZE, .. }) => Ok(range),
            Some(range) => Ok(BufferRange { size: range.size.min(limits.max_storage_buffer_range.into()), ..range }),
            None if self.device.backend().null_descriptors => {
                Ok(BufferRange { size: vk::WHOLE_SIZE, ..Default::default() })
            }
            // Less than a word, so that each access is out of range and none reads what another wrote.
            None => Ok(if written { &self.sink } else { &self.zeros }.range(0, 1)),
        }
    }

    fn address_table(&mut self, guest: &mut (impl Guest + ?Sized)) -> Result<BufferRange> {
        const ROW_BYTES: usize = size_of::<AddressRange>();
        if let Some(table) = self.address_table {
            return Ok(table);
        }
        let ranges = guest.address_table();
        if ranges.is_empty() {
            return Ok(self.zeros.range(0, ROW_BYTES));
        }
        if !ranges.is_sorted_by(|low, high| low.guest.saturating_add(low.bytes) <= high.guest) {
            return Err(Error::Invalid("the emulator's address table is not sorted, or its ranges overlap"));
        }
        let (table, bytes) = self.ring.allocate(self.tick, 0, size_of_val(ranges))?;
        for (row, range) in bytes.chunks_exact_mut(ROW_BYTES).zip(ranges) {
            row.copy_from_slice([range.guest, range.bytes, range.host, 0].map(u64::to_ne_bytes).as_flattened());
        }
        Ok(*self.address_table.insert(table))
    }
}

fn is_storage(kind: DescriptorKind) -> bool {
    matches!(kind, DescriptorKind::StorageImage | DescriptorKind::StorageTexelBuffer)
}

impl Drop for Resolver {
    fn drop(&mut self) {
        for sampler in self.samplers {
            // SAFETY: whoever records a packet keeps its context until the submission has completed.
            unsafe { self.device.raw().destroy_sampler(sampler, None) };
        }
    }
}
