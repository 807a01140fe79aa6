//! Where the memory of uploads comes from.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use parking_lot::Mutex;

use crate::device::Device;
use crate::error::failed;
use crate::{BufferRange, Error, Result};

/// An emulator's own allocator.
///
/// # Safety
/// What `allocate` gives must meet the requirements, be host-visible and coherent, and stay mapped and otherwise
/// unused until it is freed.
pub unsafe trait UploadMemory: Send + Sync {
    /// Memory for a buffer that the CPU writes and shaders read.
    fn allocate(&self, requirements: vk::MemoryRequirements) -> Result<MappedMemory>;

    /// Takes back what [`Self::allocate`] gave.
    fn free(&self, memory: MappedMemory);
}

/// A part of a memory object, with its mapping.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MappedMemory {
    /// The memory object.
    pub memory: vk::DeviceMemory,
    /// The part's first byte within it.
    pub offset: u64,
    /// Where that byte is mapped.
    pub mapped: NonNull<u8>,
    /// Whatever the allocator wants to know the part by.
    pub token: u64,
}

/// [`UploadMemory`] for an emulator that brings none.
pub struct DefaultMemory(Mutex<(Allocator, HashMap<u64, Allocation>)>);

impl DefaultMemory {
    /// An allocator that holds no memory yet.
    pub fn new(device: &Device) -> Result<Self> {
        const BLOCK_BYTES: u64 = 4 << 20;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: device.instance().clone(),
            device: device.raw().clone(),
            physical_device: device.physical(),
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
        });
        Ok(Self(Mutex::new((allocator.map_err(allocation_failed)?, HashMap::new()))))
    }
}

// SAFETY: gpu-allocator's `CpuToGpu` memory is coherent, and mapped for as long as it is allocated.
unsafe impl UploadMemory for DefaultMemory {
    fn allocate(&self, requirements: vk::MemoryRequirements) -> Result<MappedMemory> {
        let (allocator, allocations) = &mut *self.0.lock();
        let allocation = allocator
            .allocate(&AllocationCreateDesc {
                name: "heaviside uploads",
                requirements,
                location: MemoryLocation::CpuToGpu,
                linear: true,
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            })
            .map_err(allocation_failed)?;
        let mapped = allocation.mapped_ptr().ok_or(Error::Unsupported("memory that the host can write"))?.cast();
        let token = mapped.addr().get() as u64;
        // SAFETY: the handle is only used to bind a buffer at the allocation's own offset.
        let handle = unsafe { allocation.memory() };
        let memory = MappedMemory { memory: handle, offset: allocation.offset(), mapped, token };
        allocations.insert(token, allocation);
        Ok(memory)
    }

    fn free(&self, memory: MappedMemory) {
        let (allocator, allocations) = &mut *self.0.lock();
        if let Some(Err(error)) = allocations.remove(&memory.token).map(|allocation| allocator.free(allocation)) {
            tracing::warn!(%error, "upload memory could not be freed");
        }
    }
}

fn allocation_failed(error: AllocationError) -> Error {
    match error {
        AllocationError::OutOfMemory | AllocationError::FailedToMap(_) => Error::OutOfMemory("vkAllocateMemory"),
        AllocationError::NoCompatibleMemoryTypeFound => Error::Unsupported("memory that the host can write"),
        error => {
            tracing::error!(%error, "upload memory could not be allocated");
            Error::from_call("vkAllocateMemory", vk::Result::ERROR_UNKNOWN)
        }
    }
}

/// A mapped uniform and storage buffer.
pub(super) struct HostBuffer {
    device: Arc<Device>,
    allocator: Arc<dyn UploadMemory>,
    raw: vk::Buffer,
    memory: Option<MappedMemory>,
    pub size: usize,
}

// SAFETY: the mapping belongs to this buffer alone, and is only written through `&mut self`.
unsafe impl Send for HostBuffer {}

impl HostBuffer {
    /// A buffer of zeros.
    pub fn new(device: &Arc<Device>, allocator: &Arc<dyn UploadMemory>, size: usize) -> Result<Self> {
        let usage = vk::BufferUsageFlags::UNIFORM_BUFFER | vk::BufferUsageFlags::STORAGE_BUFFER;
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        // SAFETY: the buffer is new, and the allocator vouches for the memory that it gives for it.
        unsafe {
            let raw = device.raw().create_buffer(&info, None).map_err(failed("vkCreateBuffer"))?;
            let mut buffer = Self { device: device.clone(), allocator: allocator.clone(), raw, memory: None, size };
            let memory = *buffer.memory.insert(allocator.allocate(device.raw().get_buffer_memory_requirements(raw))?);
            device.raw().bind_buffer_memory(raw, memory.memory, memory.offset).map_err(failed("vkBindBufferMemory"))?;
            memory.mapped.write_bytes(0, size);
            Ok(buffer)
        }
    }

    #[inline]
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: `new` mapped and initialised this many bytes.
        self.memory
            .map_or(&mut [], |memory| unsafe { std::slice::from_raw_parts_mut(memory.mapped.as_ptr(), self.size) })
    }

    pub fn range(&self, offset: usize, size: usize) -> BufferRange {
        BufferRange { buffer: self.raw, offset: offset as u64, size: size as u64 }
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        // SAFETY: whoever records a packet keeps its context until the submission has completed.
        unsafe { self.device.raw().destroy_buffer(self.raw, None) };
        if let Some(memory) = self.memory {
            self.allocator.free(memory);
        }
    }
}
