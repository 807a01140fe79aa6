//! From packets to commands.

use std::collections::HashMap;
use std::sync::Arc;
use std::{ptr, slice};

use ash::vk;
use heaviside_recompiler::PushConstants;

use super::Packet;
use super::prepass::Prepass;
use super::resolve::Element;
use super::sets::SetAllocator;
use crate::device::Device;
use crate::pipeline::{SETS, SetLayout, descriptor_type};
use crate::{Error, Redraw, Result};

/// What a [`Recorder`] has done and holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct RecorderCounters {
    /// The pipelines that were bound.
    pub pipelines_bound: u64,
    /// The descriptor sets that were written or pushed.
    pub sets_written: u64,
    /// The descriptor pools that it has now.
    pub descriptor_pools: u64,
}

/// Records the [`Packet`]s of one context, leaving out what the command buffer has bound already.
/// Keep one for each thread that records.
pub struct Recorder {
    device: Arc<Device>,
    command_buffer: vk::CommandBuffer,
    tick: u64,
    /// The latest tick of any packet so far.
    newest_tick: u64,
    /// The last packet for graphics, and for compute.
    bound: [Option<Packet>; 2],
    /// Both bind points share the push constants.
    pushed: Option<(vk::PipelineLayout, *const PushConstants)>,
    allocator: SetAllocator,
    /// The sets that were written in this tick, by their contents.
    written: HashMap<*const Element, vk::DescriptorSet>,
    infos: Vec<Info>,
    writes: Vec<vk::WriteDescriptorSet<'static>>,
    counters: RecorderCounters,
}

// SAFETY: the pointers that it keeps between calls are only compared.
unsafe impl Send for Recorder {}

enum Info {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
    TexelBuffer(vk::BufferView),
}

impl Recorder {
    pub(super) fn new(device: Arc<Device>) -> Self {
        Self {
            allocator: SetAllocator::new(device.clone()),
            device,
            command_buffer: vk::CommandBuffer::null(),
            tick: 0,
            newest_tick: 0,
            bound: [None; 2],
            pushed: None,
            written: HashMap::new(),
            infos: Vec::new(),
            writes: Vec::new(),
            counters: RecorderCounters::default(),
        }
    }

    /// Forgets what is bound. Call it after binding a pipeline, descriptors or push constants of your own, as a blit
    /// does, and after beginning the same command buffer again within one tick. Another buffer or tick needs no call.
    pub fn invalidate(&mut self) {
        (self.bound, self.pushed) = ([None; 2], None);
    }

    /// What it has done and holds.
    pub fn counters(&self) -> RecorderCounters {
        RecorderCounters { descriptor_pools: self.allocator.pool_count() as u64, ..self.counters }
    }

    /// Binds the packet's pipeline, descriptors and push constants. The draw or dispatch itself is the caller's.
    /// After an error, skip that draw.
    ///
    /// # Safety
    /// - The command buffer must be recording, and be submitted no later than the packet's tick.
    /// - The packet must come from this recorder's context. Its tick must not be retired, nor the context or this
    ///   recorder dropped, before the submission has completed or been given up.
    /// - The objects that the [`Guest`](crate::Guest) gave for it must suit their requests, and live as long.
    pub unsafe fn record(&mut self, command_buffer: vk::CommandBuffer, packet: &Packet) -> Result<()> {
        if (self.command_buffer, self.tick) != (command_buffer, packet.tick) {
            self.begin(command_buffer, packet);
        }
        // SAFETY: the context keeps the pipeline, and so its layout, until the tick retires.
        let layout = unsafe { &*packet.layout };
        let point = usize::from(layout.bind_point == vk::PipelineBindPoint::COMPUTE);
        let last = self.bound[point].take();
        if last.is_none_or(|last| last.pipeline != packet.pipeline) {
            // SAFETY: as above, and the command buffer is recording.
            unsafe { self.device.raw().cmd_bind_pipeline(command_buffer, layout.bind_point, packet.pipeline) };
            self.counters.pipelines_bound += 1;
        }

        let kept = last.filter(|last| last.layout == packet.layout).map_or([ptr::null(); SETS], |last| last.sets);
        for (index, ((set, elements), kept)) in (0..).zip(layout.sets.iter().zip(packet.sets).zip(kept)) {
            if let Some(set) = set.as_ref().filter(|_| elements != kept) {
                // SAFETY: the elements were stored for this set's layout, and stay until the tick retires.
                unsafe { self.bind_set((layout.bind_point, layout.raw), index, set, elements)? };
            }
        }

        let push = (layout.raw, packet.push_constants);
        if !packet.push_constants.is_null() && self.pushed.replace(push) != Some(push) {
            // SAFETY: they stay until the tick retires, have no padding, and fill every layout's range.
            unsafe {
                let bytes = slice::from_raw_parts(packet.push_constants.cast(), size_of::<PushConstants>());
                self.device.raw().cmd_push_constants(command_buffer, layout.raw, vk::ShaderStageFlags::ALL, 0, bytes);
            }
        }
        self.bound[point] = Some(*packet);
        Ok(())
    }

    /// Runs the compute passes of a packet that [has some](Packet::has_prepass), between barriers that order them after
    /// all earlier commands and before all later ones. Then begin the render pass, [record](Self::record) the packet,
    /// and draw what this gives in place of the guest's draw, with transform feedback inactive.
    ///
    /// # Safety
    /// That of [`Self::record`], and the command buffer must be outside a render pass, and for a queue with compute.
    /// The buffers of the packet's [`Draw`](crate::Draw) must be as it says.
    pub unsafe fn record_prepass(&mut self, command_buffer: vk::CommandBuffer, packet: &Packet) -> Result<Redraw> {
        use vk::PipelineStageFlags as Stages;
        if !packet.has_prepass() {
            return Err(Error::Invalid("the packet has no prepass"));
        }
        // SAFETY: the prepass and its steps stay until the tick retires, and the caller vouches for the rest.
        unsafe {
            let prepass = &*packet.push_constants.cast::<Prepass>();
            let mut before = Stages::ALL_COMMANDS;
            for step in slice::from_raw_parts(prepass.steps, prepass.step_count) {
                if step.waits {
                    self.barrier(command_buffer, before, Stages::COMPUTE_SHADER);
                    before = Stages::COMPUTE_SHADER;
                }
                self.record(command_buffer, &step.packet)?;
                self.device.raw().cmd_dispatch(command_buffer, step.groups, 1, 1);
            }
            self.barrier(command_buffer, before, Stages::ALL_COMMANDS);
            Ok(prepass.redraw)
        }
    }

    /// # Safety
    /// The command buffer must be recording, outside a render pass.
    unsafe fn barrier(
        &self,
        commands: vk::CommandBuffer,
        before: vk::PipelineStageFlags,
        after: vk::PipelineStageFlags,
    ) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        // SAFETY: the caller vouches for it.
        unsafe {
            self.device.raw().cmd_pipeline_barrier(commands, before, after, Default::default(), &[barrier], &[], &[])
        };
    }

    fn begin(&mut self, command_buffer: vk::CommandBuffer, packet: &Packet) {
        if self.tick != packet.tick {
            self.written.clear();
        }
        (self.command_buffer, self.tick) = (command_buffer, packet.tick);
        self.newest_tick = self.newest_tick.max(packet.tick);
        self.allocator.retire(packet.completed);
        self.invalidate();
    }

    /// # Safety
    /// That of [`Self::record`], and `elements` must be those of a packet for `set`.
    unsafe fn bind_set(
        &mut self,
        (point, layout): (vk::PipelineBindPoint, vk::PipelineLayout),
        index: u32,
        set: &SetLayout,
        elements: *const Element,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the elements, the objects in them and the command buffer. A set is only
        // written before it is first bound.
        unsafe {
            let contents = slice::from_raw_parts(elements, set.counts.iter().sum::<u32>() as usize);
            if set.pushed {
                self.describe(set, contents, vk::DescriptorSet::null());
                let push = self.device.push_descriptor().cmd_push_descriptor_set_khr;
                push(self.command_buffer, point, layout, index, self.writes.len() as u32, self.writes.as_ptr());
                return Ok(());
            }
            let raw = match self.written.get(&elements) {
                Some(&raw) => raw,
                None => {
                    let raw = self.allocator.allocate(self.newest_tick, set)?;
                    self.describe(set, contents, raw);
                    self.device.raw().update_descriptor_sets(&self.writes, &[]);
                    self.written.insert(elements, raw);
                    raw
                }
            };
            self.device.raw().cmd_bind_descriptor_sets(self.command_buffer, point, layout, index, &[raw], &[]);
        }
        Ok(())
    }

    /// Fills `writes`, which point into `infos`. Each element has its own, since some drivers get batches wrong.
    fn describe(&mut self, layout: &SetLayout, elements: &[Element], set: vk::DescriptorSet) {
        self.counters.sets_written += 1;
        self.infos.clear();
        self.infos.extend(elements.iter().map(|element| match *element {
            Element::Buffer(it) => {
                Info::Buffer(vk::DescriptorBufferInfo { buffer: it.buffer, offset: it.offset, range: it.size })
            }
            Element::Image { sampler, view, layout, .. } => {
                Info::Image(vk::DescriptorImageInfo { sampler, image_view: view, image_layout: layout })
            }
            Element::TexelBuffer(view) => Info::TexelBuffer(view),
        }));
        let places = layout.bindings.iter().flat_map(|binding| (0..binding.count).map(move |index| (binding, index)));
        self.writes.clear();
        self.writes.extend(places.zip(&self.infos).map(|((binding, index), info)| {
            let mut write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding.binding)
                .dst_array_element(index)
                .descriptor_type(descriptor_type(binding.kind))
                .descriptor_count(1);
            match info {
                Info::Buffer(buffer) => write.p_buffer_info = buffer,
                Info::Image(image) => write.p_image_info = image,
                Info::TexelBuffer(view) => write.p_texel_buffer_view = view,
            }
            write
        }));
    }
}
