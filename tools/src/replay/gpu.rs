//! The replayer's share of Vulkan: one command buffer, and objects that live as long as a case.

use anyhow::{Context, Result};
use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use heaviside_vulkan::device::OwnedDevice;

/// The largest alignment that a device may ask of a buffer offset.
pub const BUFFER_ALIGNMENT: u64 = 256;
const MEMORY_BLOCK_BYTES: u64 = 32 << 20;
const SCRATCH_CHUNK_BYTES: usize = 1 << 20;

/// An object to destroy when the case ends.
pub enum Object {
    Buffer(vk::Buffer),
    BufferView(vk::BufferView),
    Image(vk::Image),
    ImageView(vk::ImageView),
    Sampler(vk::Sampler),
    RenderPass(vk::RenderPass),
    Framebuffer(vk::Framebuffer),
}

/// A part of a buffer that the host can read and write.
#[derive(Clone, Copy)]
pub struct Span {
    pub buffer: vk::Buffer,
    pub offset: usize,
    pub bytes: usize,
    allocation: usize,
}

pub struct Gpu {
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    recording: bool,
    objects: Vec<Object>,
    allocations: Vec<Allocation>,
    /// Each chunk, with the bytes in use.
    scratch: Vec<(Span, usize)>,
    allocator: Allocator,
    /// Last, so that it is dropped last.
    pub device: OwnedDevice,
}

impl Gpu {
    pub fn new(device: OwnedDevice) -> Result<Self> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: device.instance().clone(),
            device: device.raw().clone(),
            physical_device: device.physical(),
            debug_settings: Default::default(),
            buffer_device_address: device.profile().traits.address_table,
            allocation_sizes: AllocationSizes::new(MEMORY_BLOCK_BYTES, MEMORY_BLOCK_BYTES),
        })?;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family());
        // SAFETY: the device is alive, and the family is its queue's.
        let pool = unsafe { device.raw().create_command_pool(&info, None) }?;
        let (objects, allocations, scratch) = Default::default();
        let commands = vk::CommandBuffer::null();
        let mut gpu = Self { pool, commands, recording: false, objects, allocations, scratch, allocator, device };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        // SAFETY: the pool was just made on this device.
        gpu.commands = unsafe { gpu.raw().allocate_command_buffers(&info) }?[0];
        Ok(gpu)
    }

    pub fn raw(&self) -> &ash::Device {
        self.device.raw()
    }

    /// Destroys `handle` when the case ends.
    pub fn keep<T: Copy>(&mut self, kind: fn(T) -> Object, handle: T) -> T {
        self.objects.push(kind(handle));
        handle
    }

    /// The command buffer, recording, with all that came before made visible to what comes next.
    pub fn commands(&mut self) -> Result<vk::CommandBuffer> {
        if !self.recording {
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: each submission is waited for, so the command buffer is idle.
            unsafe {
                self.raw().reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
                self.raw().begin_command_buffer(self.commands, &info)?;
            }
            self.recording = true;
        }
        self.barrier(
            vk::PipelineStageFlags::ALL_COMMANDS,
            vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
        );
        Ok(self.commands)
    }

    fn barrier(&self, stage: vk::PipelineStageFlags, access: vk::AccessFlags) {
        let barrier =
            vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(access);
        let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: the command buffer is recording, and no render pass outlasts the function that begins it.
        unsafe { self.raw().cmd_pipeline_barrier(self.commands, all, stage, flags, &[barrier], &[], &[]) };
    }

    /// Runs what was recorded, and waits for it. Returns whether there was anything.
    pub fn finish(&mut self) -> Result<bool> {
        if !self.recording {
            return Ok(false);
        }
        self.barrier(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE);
        self.recording = false;
        let (commands, queue) = ([self.commands], self.device.queue());
        // SAFETY: only this thread uses the queue, and what the commands use lives until the case ends.
        unsafe {
            self.raw().end_command_buffer(self.commands)?;
            self.raw().queue_submit(
                queue,
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                vk::Fence::null(),
            )?;
            self.raw().queue_wait_idle(queue)?;
        }
        Ok(true)
    }

    fn allocate(&mut self, requirements: vk::MemoryRequirements, location: MemoryLocation) -> Result<&Allocation> {
        let linear = location != MemoryLocation::GpuOnly;
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let description = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        self.allocations.push(self.allocator.allocate(&description)?);
        self.allocations.last().context("no allocation")
    }

    /// A new buffer with unspecified contents.
    pub fn buffer(&mut self, bytes: usize, usage: vk::BufferUsageFlags) -> Result<Span> {
        let info = vk::BufferCreateInfo::default().size(bytes.max(1) as u64).usage(usage);
        // SAFETY: the memory meets the buffer's requirements, and is freed after it.
        unsafe {
            let buffer = self.keep(Object::Buffer, self.device.raw().create_buffer(&info, None)?);
            let requirements = self.raw().get_buffer_memory_requirements(buffer);
            let requirements = requirements.alignment(requirements.alignment.max(BUFFER_ALIGNMENT));
            let allocation = self.allocate(requirements, MemoryLocation::GpuToCpu)?;
            let (memory, offset) = (allocation.memory(), allocation.offset());
            self.raw().bind_buffer_memory(buffer, memory, offset)?;
            Ok(Span { buffer, offset: 0, bytes, allocation: self.allocations.len() - 1 })
        }
    }

    /// A second buffer over the memory of one from [`Self::buffer`], with a part of its usage.
    pub fn alias(&mut self, span: Span, usage: vk::BufferUsageFlags) -> Result<vk::Buffer> {
        let info = vk::BufferCreateInfo::default().size(span.bytes as u64).usage(usage);
        // SAFETY: a buffer with less usage asks no more of its memory.
        unsafe {
            let buffer = self.keep(Object::Buffer, self.device.raw().create_buffer(&info, None)?);
            let allocation = &self.allocations[span.allocation];
            self.raw().bind_buffer_memory(buffer, allocation.memory(), allocation.offset())?;
            Ok(buffer)
        }
    }

    /// A new image in the undefined layout.
    ///
    /// # Safety
    /// The device must support `info`.
    pub unsafe fn image(&mut self, info: &vk::ImageCreateInfo) -> Result<vk::Image> {
        // SAFETY: the memory meets the image's requirements, and is freed after it.
        unsafe {
            let image = self.keep(Object::Image, self.device.raw().create_image(info, None)?);
            let allocation = self.allocate(self.raw().get_image_memory_requirements(image), MemoryLocation::GpuOnly)?;
            let (memory, offset) = (allocation.memory(), allocation.offset());
            self.raw().bind_image_memory(image, memory, offset)?;
            Ok(image)
        }
    }

    /// Room for vertices or a transfer, until [`Self::reuse_scratch`].
    pub fn scratch(&mut self, bytes: usize) -> Result<Span> {
        use vk::BufferUsageFlags as Usage;
        // A multiple of every texel size, as a copy's offset must be.
        const ALIGNMENT: usize = 48;
        let room = bytes.max(1).next_multiple_of(ALIGNMENT);
        let index = match self.scratch.iter().position(|(chunk, used)| used + room <= chunk.bytes) {
            Some(index) => index,
            None => {
                let usage = Usage::VERTEX_BUFFER | Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
                let chunk = self.buffer(room.max(SCRATCH_CHUNK_BYTES), usage)?;
                self.scratch.push((chunk, 0));
                self.scratch.len() - 1
            }
        };
        let (chunk, used) = &mut self.scratch[index];
        let offset = std::mem::replace(used, *used + room);
        Ok(Span { offset, bytes, ..*chunk })
    }

    /// Scratch room that holds `data`.
    pub fn upload(&mut self, data: &[u8]) -> Result<Span> {
        let span = self.scratch(data.len())?;
        self.bytes_mut(span).copy_from_slice(data);
        Ok(span)
    }

    pub fn scratch_in_use(&self) -> usize {
        self.scratch.iter().map(|(_, used)| used).sum()
    }

    /// Call it only when no recorded command uses scratch room.
    pub fn reuse_scratch(&mut self) {
        self.scratch.iter_mut().for_each(|(_, used)| *used = 0);
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        let mapped = self.allocations[span.allocation].mapped_slice().expect("buffers are mapped");
        &mapped[span.offset..][..span.bytes]
    }

    pub fn bytes_mut(&mut self, span: Span) -> &mut [u8] {
        let mapped = self.allocations[span.allocation].mapped_slice_mut().expect("buffers are mapped");
        &mut mapped[span.offset..][..span.bytes]
    }

    /// Whether the device has been lost, as after a shader that ran for too long.
    pub fn is_lost(&self) -> bool {
        // SAFETY: only this thread uses the queue.
        unsafe { self.raw().queue_wait_idle(self.device.queue()) }.is_err()
    }

    /// Drops what was recorded but not run, and destroys the case's objects.
    pub fn end_case(&mut self) {
        self.recording = false;
        self.scratch.clear();
        let device = self.device.raw();
        // SAFETY: each submission was waited for, and each object is destroyed once, before what it was made from.
        unsafe {
            device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()).ok();
            for object in self.objects.drain(..).rev() {
                match object {
                    Object::Buffer(buffer) => device.destroy_buffer(buffer, None),
                    Object::BufferView(view) => device.destroy_buffer_view(view, None),
                    Object::Image(image) => device.destroy_image(image, None),
                    Object::ImageView(view) => device.destroy_image_view(view, None),
                    Object::Sampler(sampler) => device.destroy_sampler(sampler, None),
                    Object::RenderPass(pass) => device.destroy_render_pass(pass, None),
                    Object::Framebuffer(framebuffer) => device.destroy_framebuffer(framebuffer, None),
                }
            }
        }
        for allocation in self.allocations.drain(..) {
            self.allocator.free(allocation).ok();
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.end_case();
        // SAFETY: the pool is idle.
        unsafe { self.raw().destroy_command_pool(self.pool, None) };
    }
}
