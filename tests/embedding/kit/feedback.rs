//! Reads back what the stages before the rasteriser give.

use heaviside::Draw;
use heaviside::ash::vk;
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
        self.capture_draw(Draw::new(vertices), buffers)
    }

    pub fn capture_draw(&mut self, mut draw: Draw, buffers: &[FeedbackBuffer]) -> (Vec<Vec<u32>>, Vec<Pixel>) {
        self.context.shader_state_mut().feedback = buffers.to_vec();
        let blank = bytes_of(&vec![UNTOUCHED; 4096.max(draw.count as usize * 4)]);
        let buffers: Vec<_> = buffers.iter().map(|_| self.draw_buffer(&blank)).collect();
        draw.feedback.iter_mut().zip(&buffers).for_each(|(target, buffer)| target.range = buffer.from(0));
        let pixels = self.execute(draw);
        let written = |buffer| {
            let mut words = self.read_buffer(buffer);
            while words.pop_if(|word| *word == UNTOUCHED).is_some() {}
            words
        };
        (buffers.iter().map(written).collect(), pixels)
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
