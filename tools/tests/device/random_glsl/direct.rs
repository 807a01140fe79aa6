//! Runs a compute module with plain Vulkan calls, so that nothing of Heaviside's stands behind the wanted results.

use anyhow::{Context, Result};
use ash::vk;
use heaviside_vulkan::device::OwnedDevice;

/// Runs one workgroup on a storage buffer at binding 0, and gives the buffer's words afterwards.
pub fn run(owned: &OwnedDevice, spirv: &[u32], input: &[u32]) -> Result<Vec<u32>> {
    let (device, size) = (owned.raw(), size_of_val(input) as u64);
    let host = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let kind = vk::DescriptorType::STORAGE_BUFFER;
    // SAFETY: each object is made from earlier ones of this device, and is destroyed once the queue is idle. The
    // module is glslang's, and the mapping holds `input.len()` words.
    unsafe {
        let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = device.create_buffer(&info, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let mut types = (0..).zip(owned.properties().memory.memory_types);
        let found =
            types.find(|(index, ty)| needs.memory_type_bits >> index & 1 != 0 && ty.property_flags.contains(host));
        let info = vk::MemoryAllocateInfo::default().memory_type_index(found.context("no memory is the host's")?.0);
        let memory = device.allocate_memory(&info.allocation_size(needs.size), None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let mapped = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast::<u32>();
        mapped.copy_from(input.as_ptr(), input.len());

        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(kind).descriptor_count(1);
        let bindings = [binding.stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let sets = [device
            .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings), None)?];
        let layout =
            device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None)?;
        let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage.module(module)).layout(layout);
        let pipeline = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).map_err(|it| it.1)?[0];

        let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: 1 }];
        let pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)?;
        let set = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets),
        )?;
        let range = [vk::DescriptorBufferInfo { buffer, offset: 0, range: size }];
        device.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default().dst_set(set[0]).descriptor_type(kind).buffer_info(&range)],
            &[],
        );

        let info = vk::CommandPoolCreateInfo::default().queue_family_index(owned.queue_family());
        let command_pool = device.create_command_pool(&info, None)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(command_pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info)?[0];
        device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
        device.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::COMPUTE, layout, 0, &set, &[]);
        device.cmd_dispatch(commands, 1, 1, 1);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (before, after) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        device.cmd_pipeline_barrier(commands, before, after, vk::DependencyFlags::empty(), &[barrier], &[], &[]);
        device.end_command_buffer(commands)?;
        device.queue_submit(
            owned.queue(),
            &[vk::SubmitInfo::default().command_buffers(&[commands])],
            vk::Fence::null(),
        )?;
        device.queue_wait_idle(owned.queue())?;
        let result = std::slice::from_raw_parts(mapped, input.len()).to_vec();

        device.destroy_command_pool(command_pool, None);
        device.destroy_descriptor_pool(pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(module, None);
        device.destroy_pipeline_layout(layout, None);
        device.destroy_descriptor_set_layout(sets[0], None);
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        Ok(result)
    }
}
