//! Runs any draw as an emulator would: with its buffers bound, or through its prepass.

use heaviside::ash::{ext, vk};
use heaviside::{BufferRange, Draw, Packet};

use super::Rig;
use super::canvas::Pixel;
use super::host::Buffer;

impl Buffer {
    /// All of it from a byte on.
    pub fn from(&self, offset: u64) -> BufferRange {
        BufferRange { buffer: self.raw, offset, size: self.size as u64 - offset }
    }
}

impl Rig {
    /// A buffer for any part of a [`Draw`].
    pub fn draw_buffer(&self, bytes: &[u8]) -> Buffer {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER;
        if self.manager.profile().traits.transform_feedback {
            usage |= Usage::TRANSFORM_FEEDBACK_BUFFER_EXT;
        }
        self.host.buffer(bytes, usage).unwrap()
    }

    pub fn prepare_draw(&mut self, draw: Draw) -> heaviside::Result<Packet> {
        self.console.draw = Some(draw);
        self.prepare()
    }

    /// Runs one draw over the whole canvas, retires it, and gives the picture.
    pub fn execute(&mut self, draw: Draw) -> Vec<Pixel> {
        self.execute_with(draw, |_, _| {})
    }

    /// `before_draw` records the emulator's own commands. It is told the topology that is drawn.
    pub fn execute_with(
        &mut self,
        draw: Draw,
        before_draw: impl FnOnce(vk::CommandBuffer, vk::PrimitiveTopology),
    ) -> Vec<Pixel> {
        let packet = self.prepare_draw(draw).unwrap();
        let redraw = packet.has_prepass().then(|| {
            // SAFETY: no render pass has begun, the buffers are for storage, and `run` waits.
            self.host.run(|commands| unsafe { self.recorder.record_prepass(commands, &packet) }).unwrap().unwrap()
        });
        self.recorder.invalidate();
        let topology = redraw.map_or(self.context.fixed_state().assembly.topology, |redraw| redraw.topology);
        let (host, records) = (&self.host, !self.context.shader_state().feedback.is_empty());
        // SAFETY: the draw's ranges are of the rig's buffers, and `paint` waits.
        let pixels = self.canvas.paint(host, |commands| unsafe {
            self.recorder.record(commands, &packet)?;
            host.raw().cmd_set_line_width(commands, 1.0);
            before_draw(commands, topology);
            match redraw {
                Some(redraw) => host.raw().cmd_draw(commands, redraw.vertices, redraw.instances, 0, 0),
                None if records => record_natively(host.device(), commands, &draw),
                None => draw_natively(host.raw(), commands, &draw),
            }
            Ok(())
        });
        self.context.retire(packet.tick());
        pixels.unwrap()
    }
}

/// # Safety
/// That of [`draw_natively`], and the device must have transform feedback.
unsafe fn record_natively(device: &heaviside::Device, commands: vk::CommandBuffer, draw: &Draw) {
    let feedback = ext::transform_feedback::Device::new(device.instance(), device.raw());
    let (feedback, none) = (feedback.fp(), std::ptr::null());
    // SAFETY: the caller vouches for it.
    unsafe {
        for (index, target) in (0..).zip(&draw.feedback).filter(|(_, target)| target.range.size != 0) {
            let BufferRange { buffer, offset, size } = &target.range;
            (feedback.cmd_bind_transform_feedback_buffers_ext)(commands, index, 1, buffer, offset, size);
        }
        (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 0, none, std::ptr::null());
        draw_natively(device.raw(), commands, draw);
        (feedback.cmd_end_transform_feedback_ext)(commands, 0, 0, none, std::ptr::null());
    }
}

/// # Safety
/// The draw's pipeline must be bound within a render pass, and its ranges valid.
unsafe fn draw_natively(device: &heaviside::ash::Device, commands: vk::CommandBuffer, draw: &Draw) {
    let &Draw { count, first, instances, first_instance, vertex_offset, indices, .. } = draw;
    // SAFETY: the caller vouches for it.
    unsafe {
        for (binding, range) in (0..).zip(&draw.vertex_buffers).filter(|(_, range)| range.size != 0) {
            device.cmd_bind_vertex_buffers(commands, binding, &[range.buffer], &[range.offset]);
        }
        if draw.index_bytes == 0 {
            return device.cmd_draw(commands, count, instances, first, first_instance);
        }
        let ty = if draw.index_bytes == 2 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 };
        device.cmd_bind_index_buffer(commands, indices.buffer, indices.offset, ty);
        device.cmd_draw_indexed(commands, count, instances, first, vertex_offset, first_instance);
    }
}
