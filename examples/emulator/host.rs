//! The part of an emulator that has nothing to do with shaders: a device, buffers, images and a queue.

use std::sync::Mutex;

use heaviside::Device;
use heaviside::ash::prelude::VkResult;
use heaviside::ash::{self, vk};
use heaviside::vulkan::device::{DeviceError, DeviceOptions, OwnedDevice};

type Cleanup = Box<dyn FnOnce(&ash::Device) + Send>;

/// A device that destroys all that was made through it.
pub struct Host {
    cleanups: Mutex<Vec<Cleanup>>,
    commands: Mutex<vk::CommandBuffer>,
    pub owned: OwnedDevice,
}

/// A buffer that the host can read.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub raw: vk::Buffer,
    pub size: usize,
    memory: vk::DeviceMemory,
}

/// A 2D image, always in the `GENERAL` layout.
#[derive(Clone, Copy)]
pub struct Image {
    pub raw: vk::Image,
    pub view: vk::ImageView,
    pub range: vk::ImageSubresourceRange,
}

impl Host {
    pub fn new(options: &DeviceOptions) -> Result<Self, DeviceError> {
        let host = Self { owned: OwnedDevice::new(options)?, cleanups: Mutex::default(), commands: Mutex::default() };
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(host.owned.queue_family());
        // SAFETY: the family is the queue's, and the pool is destroyed with the host.
        unsafe {
            let pool = host.own(host.raw().create_command_pool(&info, None)?, ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            *host.commands.lock().unwrap() = host.raw().allocate_command_buffers(&info)?[0];
        }
        Ok(host)
    }

    pub fn device(&self) -> &Device {
        self.owned.device()
    }

    pub fn raw(&self) -> &ash::Device {
        self.device().raw()
    }

    /// Has `object` destroyed with the host.
    pub fn own<T: Copy + Send + 'static>(
        &self,
        object: T,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
    ) -> T {
        // SAFETY: cleanups run once, newest first, when the queue is idle.
        self.cleanups.lock().unwrap().push(Box::new(move |device| unsafe { destroy(device, object, None) }));
        object
    }

    /// Records commands, submits them and waits. They see all earlier writes, and the host sees theirs.
    pub fn run<T>(&self, record: impl FnOnce(vk::CommandBuffer) -> T) -> VkResult<T> {
        let (device, commands) = (self.raw(), self.commands.lock().unwrap());
        // SAFETY: the lock makes the command buffer and the queue ours, and the last submission has finished.
        unsafe {
            device.begin_command_buffer(*commands, &Default::default())?;
            let result = record(*commands);
            self.barrier(*commands);
            device.end_command_buffer(*commands)?;
            let submission = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            device.queue_submit(self.owned.queue(), &[submission], vk::Fence::null())?;
            device.queue_wait_idle(self.owned.queue())?;
            Ok(result)
        }
    }

    /// Orders all commands before it against all after it.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let after = all | vk::PipelineStageFlags::HOST;
        // SAFETY: the command buffer is recording, outside a render pass.
        unsafe { self.raw().cmd_pipeline_barrier(commands, all, after, Default::default(), &[barrier], &[], &[]) };
    }

    pub fn buffer(&self, contents: &[u8], usage: vk::BufferUsageFlags) -> VkResult<Buffer> {
        let (device, size) = (self.raw(), contents.len());
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        let mappable = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let addressed = usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        // SAFETY: the memory meets the buffer's requirements, and is mapped while it is written.
        unsafe {
            let raw = self.own(device.create_buffer(&info, None)?, ash::Device::destroy_buffer);
            let memory = self.allocate(device.get_buffer_memory_requirements(raw), mappable, addressed)?;
            device.bind_buffer_memory(raw, memory, 0)?;
            let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            mapped.cast::<u8>().copy_from(contents.as_ptr(), size);
            device.unmap_memory(memory);
            Ok(Buffer { raw, size, memory })
        }
    }

    pub fn read(&self, buffer: &Buffer) -> VkResult<Vec<u8>> {
        // SAFETY: the memory holds the whole buffer, and no submission is running.
        unsafe {
            let mapped = self.raw().map_memory(buffer.memory, 0, vk::WHOLE_SIZE, Default::default())?;
            let bytes = std::slice::from_raw_parts(mapped.cast::<u8>(), buffer.size).to_vec();
            self.raw().unmap_memory(buffer.memory);
            Ok(bytes)
        }
    }

    /// A square image.
    pub fn image(
        &self,
        format: vk::Format,
        side: u32,
        samples: vk::SampleCountFlags,
        usage: vk::ImageUsageFlags,
    ) -> VkResult<Image> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width: side, height: side, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(samples)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        self.image_of(info)
    }

    /// Any 2D image, with a view of all of it.
    pub fn image_of(&self, info: vk::ImageCreateInfo) -> VkResult<Image> {
        let (device, format, level_count, layer_count) = (self.raw(), info.format, info.mip_levels, info.array_layers);
        let view_type = if layer_count > 1 { vk::ImageViewType::TYPE_2D_ARRAY } else { vk::ImageViewType::TYPE_2D };
        let aspect_mask = match format {
            vk::Format::D16_UNORM => vk::ImageAspectFlags::DEPTH,
            vk::Format::D32_SFLOAT_S8_UINT => vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
            _ => vk::ImageAspectFlags::COLOR,
        };
        let range = vk::ImageSubresourceRange { aspect_mask, level_count, layer_count, ..Default::default() };
        // SAFETY: the memory meets the image's requirements, and the view and the barrier cover what it has.
        unsafe {
            let raw = self.own(device.create_image(&info, None)?, ash::Device::destroy_image);
            let memory = self.allocate(device.get_image_memory_requirements(raw), Default::default(), false)?;
            device.bind_image_memory(raw, memory, 0)?;
            let info = vk::ImageViewCreateInfo::default().image(raw).format(format).subresource_range(range);
            let view = device.create_image_view(&info.view_type(view_type), None)?;
            let barrier = vk::ImageMemoryBarrier::default().image(raw).subresource_range(range);
            let (barriers, all) =
                ([barrier.new_layout(vk::ImageLayout::GENERAL)], vk::PipelineStageFlags::ALL_COMMANDS);
            self.run(|commands| {
                device.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &barriers)
            })?;
            Ok(Image { raw, view: self.own(view, ash::Device::destroy_image_view), range })
        }
    }

    /// An image of one texel.
    pub fn texel(&self, format: vk::Format, color: vk::ClearColorValue) -> VkResult<Image> {
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE;
        let image = self.image(format, 1, vk::SampleCountFlags::TYPE_1, usage)?;
        // SAFETY: the image is in the layout, and may be written by transfers.
        self.run(|commands| unsafe {
            self.raw().cmd_clear_color_image(commands, image.raw, vk::ImageLayout::GENERAL, &color, &[image.range]);
        })?;
        Ok(image)
    }

    fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        properties: vk::MemoryPropertyFlags,
        addressed: bool,
    ) -> VkResult<vk::DeviceMemory> {
        let types = (0..).zip(self.device().properties().memory.memory_types_as_slice());
        let mut allowed = types.filter(|(index, _)| requirements.memory_type_bits >> index & 1 != 0);
        let suited = allowed.find(|(_, it)| it.property_flags.contains(properties));
        let (index, _) = suited.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if addressed {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::MemoryAllocateInfo::default().allocation_size(requirements.size).memory_type_index(index);
        // SAFETY: the type is one of the device's.
        let memory = unsafe { self.raw().allocate_memory(&info.push_next(&mut flags), None) }?;
        Ok(self.own(memory, ash::Device::free_memory))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let cleanups = self.cleanups.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner());
        cleanups.drain(..).rev().for_each(|cleanup| cleanup(self.owned.device().raw()));
    }
}
