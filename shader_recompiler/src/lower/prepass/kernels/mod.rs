//! The passes that stand in for fixed-function hardware. They are the same for every pipeline.
//!
//! Where a thread must know what all earlier items came to, one kernel sums up each thread's run of items, and the
//! next adds up the earlier summaries. With runs near the square root of the count, neither takes long.

mod assemble;
mod feedback;
mod fetch;

use rspirv::spirv::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op as Glsl, Op as Spv, StorageClass,
};

use super::layout::Source;
use super::words::{Words, field};
use super::{Buffer, GROUP_THREADS};
use crate::spirv::module::{Module, Operand, Ty, Val};
use crate::{BindingPoint, CompiledStage, Descriptor, DescriptorKind, Reflection, Resource, SpirvVersion, Stage};
pub(super) use assemble::is_restart;

/// A compute module that every prepass shares. Each reads its [job](Buffer::Job) from the [`layout`](super::layout).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// Finds where primitives restart, for [`Self::Assemble`]. A draw whose primitives cannot does without it.
    FindRestarts,
    /// Copies the indices, and lists the primitives.
    Assemble,
    /// Reads one vertex attribute.
    Fetch,
    /// Counts the primitives for one feedback buffer, and the room in it.
    CountFeedback,
    /// Records them, once all buffers are counted.
    WriteFeedback,
}

/// What a kernel works with.
#[derive(Clone, Copy)]
struct Tools {
    /// Its number in the dispatch.
    thread: Val,
    scratch: Words,
    job: Words,
    data: Words,
    counter: Words,
}

impl Kernel {
    /// Every kernel, in the order that they run.
    pub const ALL: [Self; 5] =
        [Self::FindRestarts, Self::Assemble, Self::Fetch, Self::CountFeedback, Self::WriteFeedback];

    /// Its module, which any device takes. The buffers are in set 0.
    pub fn compile(self) -> CompiledStage {
        let m = &mut Module::default();
        m.start(SpirvVersion::V1_3);
        let records = matches!(self, Self::CountFeedback | Self::WriteFeedback);
        let buffers = &[Buffer::Scratch, Buffer::Job, Buffer::Data, Buffer::Counter][..if records { 4 } else { 3 }];
        let (block, mut variables, mut reflection) = (m.array_block(Ty::U32, 4, None), [0; 4], Reflection::default());
        for ((binding, &buffer), variable) in (0..).zip(buffers).zip(&mut variables) {
            *variable = m.variable(StorageClass::StorageBuffer, block);
            m.decorate(*variable, Decoration::DescriptorSet, [0]);
            m.decorate(*variable, Decoration::Binding, [binding]);
            if buffer == Buffer::Job || (buffer != Buffer::Scratch && self != Self::WriteFeedback) {
                m.decorate(*variable, Decoration::NonWritable, []);
            }
            let (point, kind) = (BindingPoint { set: 0, binding }, DescriptorKind::StorageBuffer);
            reflection.descriptors.push(Descriptor { point, kind, count: 1, resource: Resource::Prepass(buffer) });
        }
        let vector = m.ty(Ty::U32.times(3));
        let invocation = m.variable(StorageClass::Input, vector);
        m.decorate(invocation, Decoration::BuiltIn, [BuiltIn::GlobalInvocationId as u32]);
        let invocation = m.load(Ty::U32.times(3), invocation);

        let [scratch, job, data, counter] = variables.map(Words);
        let tools = Tools { thread: m.lane(invocation, 0), scratch, job, data, counter };
        match self {
            Self::FindRestarts => assemble::find_restarts(m, tools),
            Self::Assemble => assemble::assemble(m, tools),
            Self::Fetch => fetch::fetch(m, tools),
            Self::CountFeedback => feedback::count(m, tools),
            Self::WriteFeedback => feedback::write(m, tools),
        }
        m.terminate(Spv::Return, []);
        m.execution_mode(ExecutionMode::LocalSize, &[GROUP_THREADS, 1, 1]);
        CompiledStage { stage: Stage::Compute, spirv: m.finish(ExecutionModel::GLCompute), reflection }
    }
}

impl Tools {
    /// This thread's run of `count` items, whose length is at word `at` of the job. A thread that has none ends.
    fn own_run(self, m: &mut Module, at: u32, count: Val) -> (Val, Val) {
        let length = self.job.get(m, at);
        let from = m.mul(self.thread, length);
        let (is_spare, to) = (m.ge(from, count), m.add(from, length));
        m.return_if(is_spare);
        (from, m.glsl2(Glsl::UMin, to, count))
    }

    /// 32 bits from a bit of an element on, in the [`Source`] at word `at` of the job.
    fn bits(self, m: &mut Module, at: u32, element: Val, position: impl Operand) -> Val {
        let fields =
            [field!(Source, offset), field!(Source, stride), field!(Source, elements), field!(Source, last_word)];
        let [offset, stride, elements, last_word] = fields.map(|field| self.job.get(m, at + field));
        let position = position.val(m, Ty::U32);
        let (start, (bytes, bits)) = (m.mul_add(element, stride, offset), m.divide(position, 8));
        let byte = m.add(start, bytes);
        let (word, bytes) = m.divide(byte, 4);
        let [low, high] = [0, 1].map(|next: u32| {
            let index = m.add(word, next);
            let index = m.glsl2(Glsl::UMin, index, last_word);
            self.data.get(m, index)
        });
        // A shift by 32 is undefined, so the high word goes in two.
        let shift = m.mul_add(bytes, 8, bits);
        let (low, high, rest) = (m.shr(low, shift), m.shl(high, 1), m.xor(shift, 31));
        let high = m.shl(high, rest);
        let (joined, exists) = (m.or(low, high), m.lt(element, elements));
        m.select(exists, joined, 0)
    }
}
