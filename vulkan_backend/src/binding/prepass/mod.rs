//! Prepares the compute passes that stand in for the stages before the rasteriser.
//! [`heaviside_recompiler::prepass`] tells what each does.

mod formats;
mod schedule;
mod topology;

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;
use heaviside_recompiler::prepass::{Buffer, GROUP_THREADS, layout};
use heaviside_recompiler::{PushConstants, ShaderState};

use super::retiring::Arena;
use super::ring::Ring;
use super::{BindingManager, Packet};
use crate::{BufferRange, Error, FixedState, Guest, Pipeline, Redraw, Result, Shaders};
use schedule::{Job, Program, Schedule};

/// The most scratch memory for the prepasses of all ticks that have not retired.
const BYTES_IN_FLIGHT: usize = 1 << 30;

/// What a packet has to run before its draw.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Prepass {
    /// First, so that one pointer leads to both and no other draw pays for a larger packet.
    pub push_constants: PushConstants,
    pub steps: *const Step,
    pub step_count: usize,
    pub redraw: Redraw,
}

/// One dispatch.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub packet: Packet,
    pub groups: u32,
    /// Whether it reads what the steps before it write.
    pub waits: bool,
}

/// What the prepasses of one context hold. It is made for the first of them.
pub(super) struct Prepasses {
    pub scratch: Ring,
    in_flight: VecDeque<(u64, usize)>,
    bytes_in_flight: usize,
    steps: Arena<Step>,
    lists: Arena<Prepass>,
}

impl Prepasses {
    pub fn retire(&mut self, completed: u64) {
        let done = self.in_flight.partition_point(|(tick, _)| *tick <= completed);
        self.bytes_in_flight -= self.in_flight.drain(..done).map(|(_, bytes)| bytes).sum::<usize>();
        self.scratch.retire(completed);
        self.steps.retire(completed);
        self.lists.retire(completed);
    }

    fn allocate(&mut self, tick: u64, header: &layout::Header, bytes: usize) -> Result<BufferRange> {
        if self.bytes_in_flight + bytes > BYTES_IN_FLIGHT {
            return Err(Error::OutOfMemory("the 1 GiB that prepasses may hold until their ticks retire"));
        }
        let (range, mapped) = self.scratch.allocate(tick, 0, bytes)?;
        mapped[..size_of_val(header)].copy_from_slice(header.bytes());
        self.in_flight.push_back((tick, bytes));
        self.bytes_in_flight += bytes;
        Ok(range)
    }
}

/// A structure of the [`layout`].
///
/// # Safety
/// It must have no padding.
unsafe trait Plain: Sized {
    fn bytes(&self) -> &[u8] {
        // SAFETY: without padding, each byte is initialised.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}

// SAFETY: it is words alone.
unsafe impl Plain for layout::Header {}
// SAFETY: as above.
unsafe impl Plain for layout::AssembleJob {}
// SAFETY: as above.
unsafe impl Plain for layout::FetchJob {}
// SAFETY: as above.
unsafe impl Plain for layout::FeedbackJob {}

/// A pipeline with the shaders that it was made from, or equal ones.
pub type Made = (Arc<Shaders>, Arc<Pipeline>);

impl BindingManager {
    /// Like [`Self::prepare`], for shaders that have a prepass. `passes` are the pipelines of
    /// [`PipelineFactory::prepass`](crate::PipelineFactory::prepass), in its order.
    pub fn prepare_with_prepass(
        &mut self,
        (shaders, pipeline): (&Shaders, &Arc<Pipeline>),
        passes: &[Made],
        (fixed, state): (&FixedState, &ShaderState),
        push_constants: &PushConstants,
        guest: &mut dyn Guest,
    ) -> Result<Packet> {
        let missing = Error::Unsupported("a stage that this draw needs, and `Guest::draw` gave nothing for a prepass");
        let draw = guest.draw().ok_or(missing)?;
        let Schedule { mut header, words, dispatches, .. } =
            Schedule::new(&self.device, shaders, &draw, fixed, &state.feedback)?;
        header.draw_index = push_constants.draw_index;

        let tick = self.tick();
        let scratch = self.prepasses()?.allocate(tick, &header, words as usize * 4)?;
        self.resolver.prepass[Buffer::Scratch as usize] = scratch;
        let mut steps = Vec::with_capacity(dispatches.len());
        for dispatch in &dispatches {
            let index = match &dispatch.program {
                Program::Guest(index) => *index,
                Program::Kernel(kernel, job) => {
                    self.bind_job(job)?;
                    shaders.passes.len() + *kernel as usize
                }
            };
            let (shaders, pipeline) =
                passes.get(index).ok_or(Error::Invalid("a prepass lacks one of its pipelines"))?;
            let packet = self.prepare(shaders, pipeline, None, push_constants, guest)?;
            steps.push(Step { packet, groups: dispatch.threads.div_ceil(GROUP_THREADS), waits: dispatch.waits });
        }

        let packet = self.prepare(shaders, pipeline, None, push_constants, guest)?;
        let layout::List { length, corners, instances, .. } = header.drawn;
        let vertices = if fixed.raster.discard { 0 } else { length * corners };
        let redraw = Redraw { vertices, instances, topology: list_topology(corners) };
        // SAFETY: if there are any, they were just stored for this tick.
        let push_constants = unsafe { packet.push_constants.as_ref() }.copied().unwrap_or_default();
        let prepasses = self.prepasses()?;
        let prepass =
            Prepass { push_constants, steps: prepasses.steps.store(tick, &steps), step_count: steps.len(), redraw };
        Ok(Packet { push_constants: prepasses.lists.store(tick, &[prepass]).cast(), prepasses: 1, ..packet })
    }

    fn prepasses(&mut self) -> Result<&mut Prepasses> {
        let prepasses = match self.prepasses.take() {
            Some(prepasses) => prepasses,
            None => Box::new(Prepasses {
                scratch: self.resolver.ring.another()?,
                in_flight: VecDeque::new(),
                bytes_in_flight: 0,
                steps: Arena::default(),
                lists: Arena::default(),
            }),
        };
        Ok(self.prepasses.insert(prepasses))
    }

    fn bind_job(&mut self, job: &Job) -> Result<()> {
        let resolver = &mut self.resolver;
        let (uploaded, mapped) = resolver.ring.allocate(resolver.tick, 0, job.bytes.len())?;
        mapped.copy_from_slice(&job.bytes);
        // What the draw has no buffer for is a word of zeros that it may write.
        let (spare, mapped) = resolver.ring.allocate(resolver.tick, 0, 4)?;
        mapped.fill(0);
        let buffers = [(Buffer::Job, Some(uploaded)), (Buffer::Data, job.data), (Buffer::Counter, job.counter)];
        buffers.into_iter().for_each(|(buffer, range)| resolver.prepass[buffer as usize] = range.unwrap_or(spare));
        Ok(())
    }
}

/// Separate primitives of this many vertices.
pub(crate) fn list_topology(corners: u32) -> vk::PrimitiveTopology {
    match corners {
        1 => vk::PrimitiveTopology::POINT_LIST,
        2 => vk::PrimitiveTopology::LINE_LIST,
        _ => vk::PrimitiveTopology::TRIANGLE_LIST,
    }
}
