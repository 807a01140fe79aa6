//! Reads back what the stages before the rasteriser give.

use heaviside::ash::{ext, vk};
use heaviside::recompiler::FeedbackBuffer;

use super::canvas::Pixel;
use super::{Rig, bytes_of};

/// What a buffer holds before the draw.
pub const UNTOUCHED: u32 = 0xdead_beef;
/// The address that skips a word.
pub const SKIP: u32 = 0x3fc;

/// A buffer that takes these attribute addresses of each vertex, with no padding.
pub fn recording(stream: u8, addresses: &[u32]) -> FeedbackBuffer {
    let words = addresses.iter().map(|address| (address / 4) as u8).collect();
    FeedbackBuffer { stream, stride: addresses.len() as u32 * 4, words }
}

impl Rig {
    /// Draws with transform feedback. Gives each buffer up to the last word that was written, and the picture.
    pub fn capture(&mut self, vertices: u32, buffers: &[FeedbackBuffer]) -> (Vec<Vec<u32>>, Vec<Pixel>) {
        self.context.shader_state_mut().feedback = buffers.to_vec();
        let packet = self.prepare().unwrap();
        let (blank, usage) = (bytes_of(&[UNTOUCHED; 1024]), vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT);
        let buffers: Vec<_> = buffers.iter().map(|_| self.host.buffer(&blank, usage).unwrap()).collect();
        let feedback = ext::transform_feedback::Device::new(self.host.device().instance(), self.host.raw());
        let (feedback, none) = (feedback.fp(), std::ptr::null());
        // SAFETY: the device has transform feedback, the sizes are the buffers', and `paint` waits.
        let pixels = self.canvas.paint(&self.host, |commands| unsafe {
            self.recorder.record(commands, &packet)?;
            for (index, buffer) in (0..).zip(&buffers) {
                let size = buffer.size as u64;
                (feedback.cmd_bind_transform_feedback_buffers_ext)(commands, index, 1, &buffer.raw, &0, &size);
            }
            (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 0, none, std::ptr::null());
            self.host.raw().cmd_draw(commands, vertices, 1, 0, 0);
            (feedback.cmd_end_transform_feedback_ext)(commands, 0, 0, none, std::ptr::null());
            Ok(())
        });
        let written = |buffer| {
            let mut words = self.read_buffer(buffer);
            while words.pop_if(|word| *word == UNTOUCHED).is_some() {}
            words
        };
        (buffers.iter().map(written).collect(), pixels.unwrap())
    }
}

/// Code that stores `R0 + (address << 8)` to each address, so that every word tells where it is from.
pub fn marking(addresses: impl IntoIterator<Item = u32>) -> String {
    addresses
        .into_iter()
        .map(|address| format!("IADD32I R1, R0, {:#x}; AST a[{address:#x}], R1\n", address << 8))
        .collect()
}

/// A vertex program that is [`marking`] with its vertex index.
pub fn marking_vertex(addresses: impl IntoIterator<Item = u32>) -> String {
    format!(".stage vertex; ALD R0, a[0x2fc]; {} EXIT", marking(addresses))
}

/// What a buffer takes of [`marking`] with each of these values of R0.
pub fn marks(values: impl IntoIterator<Item = u32>, addresses: &[u32]) -> Vec<u32> {
    let word = |value: u32, address: u32| if address == SKIP { UNTOUCHED } else { value + (address << 8) };
    values.into_iter().flat_map(|value| addresses.iter().map(move |&address| word(value, address))).collect()
}

/// An emulator that assembles `topology` and rasterises nothing.
pub fn discarding(setup: super::Setup, topology: vk::PrimitiveTopology) -> Rig {
    let mut rig = Rig::new(super::Setup { render_pass: true, ..setup });
    let fixed = rig.context.fixed_state_mut();
    (fixed.raster.discard, fixed.assembly.topology) = (true, topology);
    rig
}
