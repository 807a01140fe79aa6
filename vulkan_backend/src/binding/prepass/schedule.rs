//! Lays out the scratch buffer of one draw, and lists its dispatches.

use ash::vk;
use heaviside_recompiler::prepass::layout::{self, AssembleJob, FeedbackJob, FetchJob, Fetched, Header, List, Source};
use heaviside_recompiler::prepass::{GROUP_THREADS, Kernel, Pass};
use heaviside_recompiler::{AttributeSet, FeedbackBuffer};

use super::{Plain, formats, topology};
use crate::device::{Device, Feature};
use crate::{BufferRange, Draw, Error, FixedState, Result, Shaders, VertexInput};

/// The largest storage buffer and the largest dispatch that every device takes.
const MOST_WORDS: u64 = (128 << 20) / 4;
const MOST_THREADS: u64 = 65535 * GROUP_THREADS as u64;

pub(super) struct Dispatch {
    pub program: Program,
    pub threads: u32,
    pub waits: bool,
}

pub(super) enum Program {
    /// The vertex program, or the geometry program after it.
    Guest(usize),
    Kernel(Kernel, Job),
}

pub(super) struct Job {
    pub bytes: Vec<u8>,
    pub data: Option<BufferRange>,
    pub counter: Option<BufferRange>,
}

pub(super) struct Schedule<'a> {
    pub header: Header,
    /// The size of the scratch buffer.
    pub words: u32,
    pub dispatches: Vec<Dispatch>,
    device: &'a Device,
    draw: &'a Draw,
}

impl<'a> Schedule<'a> {
    pub fn new(
        device: &'a Device,
        shaders: &Shaders,
        draw: &'a Draw,
        fixed: &FixedState,
        feedback: &[FeedbackBuffer],
    ) -> Result<Self> {
        let mut passes = shaders.passes.iter().map(|pass| &pass.modules[0].compiled().reflection);
        let (vertex, geometry) = (passes.next().ok_or(Error::Invalid("the shaders have no prepass"))?, passes.next());
        if ![0, 1, 2, 4].contains(&draw.index_bytes) {
            return Err(Error::Invalid("an index must have 1, 2 or 4 bytes"));
        }
        let targets = draw.feedback.iter().flat_map(|target| [&target.range, &target.counter]);
        if draw.vertex_buffers.iter().chain([&draw.indices]).chain(targets).any(|range| range.size == vk::WHOLE_SIZE) {
            return Err(Error::Invalid("the buffers of a draw need their sizes in bytes, not VK_WHOLE_SIZE"));
        }
        let is_indexed = draw.index_bytes != 0;
        let header = Header {
            count: if draw.instances == 0 { 0 } else { draw.count },
            instances: draw.instances,
            base_vertex: if is_indexed { draw.vertex_offset as u32 } else { draw.first },
            base_instance: draw.first_instance,
            restarts: (is_indexed && fixed.assembly.primitive_restart).into(),
            restart_index: u32::MAX >> (32 - draw.index_bytes.max(1) * 8),
            keeps_last_vertex: (fixed.raster.provoking_vertex_last && device.has(Feature::ProvokingVertexLast)).into(),
            vertex_words: layout::vertex_words(&vertex.outputs),
            ..Header::default()
        };
        let mut this = Self { header, words: size_of::<Header>() as u32 / 4, dispatches: Vec::new(), device, draw };

        let vertices = threads(draw.count, draw.instances)?;
        this.header.vertex_outputs = this.reserve(vertices, header.vertex_words)?;
        this.assemble(fixed, geometry.is_some())?;
        if vertices != 0 {
            this.fetch(&fixed.vertex_input, &vertex.inputs)?;
        }
        this.dispatch(Program::Guest(0), vertices, true);
        if let Some((pass, geometry)) = geometry.and_then(|geometry| geometry.pass.zip(Some(geometry))) {
            this.run_geometry(pass, &geometry.outputs)?;
        }
        this.record(feedback, &geometry.unwrap_or(vertex).outputs)?;
        Ok(this)
    }

    /// Room for `count` items of `words` each.
    fn reserve(&mut self, count: u32, words: u32) -> Result<u32> {
        let end = u64::from(self.words) + u64::from(count) * u64::from(words);
        if end > MOST_WORDS {
            return Err(Error::Invalid("the draw's prepass would take more than 128 MiB: split the draw"));
        }
        Ok(std::mem::replace(&mut self.words, end as u32))
    }

    fn dispatch(&mut self, program: Program, threads: u32, waits: bool) {
        if threads != 0 {
            self.dispatches.push(Dispatch { program, threads, waits });
        }
    }

    /// What to bind for a range, and the bytes that are bound before it and of it.
    fn bind(&self, range: BufferRange) -> (Option<BufferRange>, u32, u32) {
        let limits = &self.device.properties().limits;
        let lead = range.offset % limits.min_storage_buffer_offset_alignment.max(4);
        let size = range.size.min(u64::from(limits.max_storage_buffer_range.min(1 << 31) & !3) - lead);
        let bound = BufferRange { offset: range.offset - lead, size: (lead + size).next_multiple_of(4), ..range };
        if size == 0 { (None, 0, 0) } else { (Some(bound), lead as u32, size as u32) }
    }

    /// The elements of `bytes` each that start `skipped` bytes into a range.
    fn source(&self, range: BufferRange, skipped: u64, stride: u32, bytes: u32) -> (Option<BufferRange>, Source) {
        let (offset, size) = (range.offset.saturating_add(skipped), range.size.saturating_sub(skipped));
        let (bound, offset, size) = self.bind(BufferRange { offset, size, ..range });
        let elements = size.checked_sub(bytes).map_or(0, |rest| rest.checked_div(stride).map_or(u32::MAX, |it| it + 1));
        (bound, Source { offset, stride, elements, last_word: bound.map_or(0, |bound| bound.size as u32 / 4 - 1) })
    }

    fn assemble(&mut self, fixed: &FixedState, keeps_adjacency: bool) -> Result<()> {
        let (&Draw { first, index_bytes, indices, .. }, header @ Header { count, .. }) = (self.draw, self.header);
        let described = topology::describe(fixed.assembly.topology, header.keeps_last_vertex != 0, keeps_adjacency);
        let (corners, shape) = described.ok_or(Error::Invalid("a prepass cannot assemble that topology"))?;
        let length = count.checked_sub(shape.first_vertices).map_or(0, |further| further / shape.step + 1);
        let instance_words = count.saturating_mul(header.vertex_words);
        let start = self.reserve(length, corners + 1)?;
        let list = List { start, length, corners, instances: header.instances, instance_words };
        (self.header.indices, self.header.assembled, self.header.drawn) = (self.reserve(count, 1)?, list, list);

        let restarts = header.restarts != 0;
        let run = if restarts { run_length(count) } else { 1 };
        let runs = count.div_ceil(run);
        let summaries = self.reserve(if restarts { runs } else { 0 }, AssembleJob::SUMMARY_WORDS)?;
        let indices = if index_bytes == 0 { BufferRange::default() } else { indices };
        let (data, source) = self.source(indices, u64::from(first) * u64::from(index_bytes), index_bytes, index_bytes);
        let job = AssembleJob { source, run, summaries, ..shape };
        for kernel in restarts.then_some(Kernel::FindRestarts).into_iter().chain([Kernel::Assemble]) {
            self.dispatch(Program::Kernel(kernel, Job { bytes: job.bytes().into(), data, counter: None }), runs, true);
        }
        Ok(())
    }

    fn fetch(&mut self, input: &VertexInput, read: &AttributeSet) -> Result<()> {
        for (nth, (location, attribute)) in input.enabled().filter(|&(at, _)| read.generic(at) != 0).enumerate() {
            let number = usize::from(attribute.binding);
            let binding = input.bindings.get(number);
            let binding = binding.ok_or(Error::Invalid("a vertex attribute names a binding past the 32nd"))?;
            let described = formats::describe(attribute.format);
            let (bytes, format) = described.ok_or(Error::Unsupported("the format of a vertex attribute"))?;
            let elements = if binding.per_instance { self.header.instances } else { self.header.count };
            let target = Fetched { start: self.reserve(elements, 4)?, per_instance: binding.per_instance.into() };
            self.header.attributes[location as usize] = target;

            let (range, stride) = (self.draw.vertex_buffers[number], binding.stride.into());
            let (data, source) = self.source(range, attribute.offset.into(), stride, bytes);
            let bytes = FetchJob { source, target, divisor: binding.divisor, ..format }.bytes().into();
            self.dispatch(Program::Kernel(Kernel::Fetch, Job { bytes, data, counter: None }), elements, nth == 0);
        }
        Ok(())
    }

    fn run_geometry(&mut self, pass: Pass, outputs: &AttributeSet) -> Result<()> {
        let assembled = self.header.assembled;
        let invocations = threads(threads(assembled.length, assembled.instances)?, pass.invocations)?;
        self.header.geometry_outputs = self.reserve(invocations, pass.vertices * layout::vertex_words(outputs))?;
        let start = self.reserve(invocations, pass.primitives() * (pass.corners + 1))?;
        let length = invocations * pass.primitives();
        self.header.drawn = List { start, length, corners: pass.corners, instances: 1, instance_words: 0 };
        self.dispatch(Program::Guest(1), invocations, true);
        Ok(())
    }

    fn record(&mut self, feedback: &[FeedbackBuffer], outputs: &AttributeSet) -> Result<()> {
        if feedback.len() > self.draw.feedback.len() {
            return Err(Error::Invalid("there are only four transform feedback buffers"));
        }
        let buffers = (0u32..).zip(feedback).zip(self.draw.feedback);
        let buffers = buffers.filter(|((_, buffer), target)| !buffer.words.is_empty() && target.range.size != 0);
        let primitives = self.header.drawn.length * self.header.drawn.instances;
        let run = run_length(primitives);
        let (runs, mut jobs) = (primitives.div_ceil(run), Vec::new());
        for ((number, buffer), target) in buffers.clone() {
            let &FeedbackBuffer { stream, stride, words: ref attributes } = buffer;
            let mut words = [FeedbackJob::SKIP; 128];
            if attributes.len() > words.len() || !(attributes.len() as u32 * 4..=u16::MAX.into()).contains(&stride) {
                return Err(Error::Invalid("a feedback vertex must have at most 128 words, in a stride below 64 KiB"));
            }
            if (u64::from(stride) | target.range.offset | target.counter.offset) % 4 != 0 {
                return Err(Error::Invalid("a feedback buffer's stride, start and counter must be multiples of 4"));
            }
            words.iter_mut().zip(attributes).for_each(|(word, &it)| *word = FeedbackJob::word(outputs, it));
            let peers = buffers.clone().filter(|((_, peer), _)| peer.stream == stream);
            let ((data, offset, size), (counter, lead, _)) = (self.bind(target.range), self.bind(target.counter));
            let job = FeedbackJob {
                buffer: number,
                stream: stream.into(),
                peers: peers.fold(0, |peers, ((peer, _), _)| peers | 1 << peer),
                offset,
                size,
                stride,
                counter: lead / 4,
                run,
                counts: self.reserve(runs, 1)?,
                word_count: attributes.len() as u32,
                words,
            };
            jobs.push((job, data, counter));
        }
        for kernel in [Kernel::CountFeedback, Kernel::WriteFeedback] {
            for (nth, &(job, data, counter)) in jobs.iter().enumerate() {
                self.dispatch(
                    Program::Kernel(kernel, Job { bytes: job.bytes().into(), data, counter }),
                    runs,
                    nth == 0,
                );
            }
        }
        Ok(())
    }
}

/// The threads for `count` items, each `times` over.
fn threads(count: u32, times: u32) -> Result<u32> {
    match u64::from(count) * u64::from(times) {
        all @ ..=MOST_THREADS => Ok(all as u32),
        _ => Err(Error::Invalid("the draw's prepass would run a stage more than 4,194,240 times: split the draw")),
    }
}

/// The items for each thread that must sum up all earlier runs. An item costs more than a summary does.
fn run_length(items: u32) -> u32 {
    items.isqrt() / 4 + 1
}
