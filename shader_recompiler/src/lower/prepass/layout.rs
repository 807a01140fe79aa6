//! What the renderer tells the passes. Each structure is words alone, and each place in the scratch buffer counts words.

use crate::{AttributeSet, FeedbackBuffer, attribute};

/// The start of the [scratch buffer](super::Buffer::Scratch).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Header {
    /// The vertices, or indices, of one instance.
    pub count: u32,
    /// The instances.
    pub instances: u32,
    /// What is added to each index. A draw without indices counts them from 0.
    pub base_vertex: u32,
    /// The first instance.
    pub base_instance: u32,
    /// The draw's number within a multi-draw.
    pub draw_index: u32,
    /// 1 if [`Self::restart_index`] starts a new primitive.
    pub restarts: u32,
    /// The highest index of its type.
    pub restart_index: u32,
    /// 1 if a triangle of a strip must keep its last vertex last, rather than its first one first.
    pub keeps_last_vertex: u32,
    /// Room for `count` indices.
    pub indices: u32,
    /// Room for the vertex program's outputs, instance after instance.
    pub vertex_outputs: u32,
    /// The words of one of those vertices.
    pub vertex_words: u32,
    /// Room for the most vertices of each thread of the geometry program.
    pub geometry_outputs: u32,
    /// The primitives that the draw's vertices make.
    pub assembled: List,
    /// The primitives that are drawn and recorded: the same, unless there is a geometry program.
    pub drawn: List,
    /// Where each vertex attribute is fetched to.
    pub attributes: [Fetched; 32],
    /// For each feedback buffer, the bytes that it held before the draw. The passes fill it in.
    pub feedback_offsets: [u32; 4],
    /// Likewise, the primitives that still fit.
    pub feedback_room: [u32; 4],
}

/// Room for primitives. An entry is the primitive's stream plus 1, or 0 if there is none, and then where each of its
/// vertices is.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct List {
    /// The first entry.
    pub start: u32,
    /// The entries.
    pub length: u32,
    /// The vertices of each.
    pub corners: u32,
    /// How often the list is gone through.
    pub instances: u32,
    /// How much further on the vertices lie each time.
    pub instance_words: u32,
}

/// Room for four words of each element of a vertex attribute.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Fetched {
    /// The first element.
    pub start: u32,
    /// 1 if there is one for each instance, rather than for each vertex.
    pub per_instance: u32,
}

/// An array in the [data buffer](super::Buffer::Data). An element past its end reads as zeros.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Source {
    /// The bytes before the first element.
    pub offset: u32,
    /// The bytes from one to the next.
    pub stride: u32,
    /// The highest element that lies wholly in the buffer, plus 1.
    pub elements: u32,
    /// The last word that is bound.
    pub last_word: u32,
}

/// The job of [`FindRestarts`](super::Kernel::FindRestarts) and [`Assemble`](super::Kernel::Assemble).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct AssembleJob {
    /// The indices. The stride is their size, or 0 if the draw has none.
    pub source: Source,
    /// The vertices that each thread takes.
    pub run: u32,
    /// Room for [`Self::SUMMARY_WORDS`] for each thread, if primitives restart.
    pub summaries: u32,
    /// The vertices that the first primitive of a strip takes.
    pub first_vertices: u32,
    /// The vertices that each further one takes. Primitive n starts at n times this.
    pub step: u32,
    /// Where each corner is from the primitive's start, or [`Self::HUB`]. A row's number has bit 0 for an odd
    /// primitive, bit 1 for the first of a strip, and bit 2 for its last.
    pub corners: [[i32; 6]; 8],
}

impl AssembleJob {
    /// Stands for the first vertex of a fan.
    pub const HUB: i32 = i32::MIN;
    /// What a thread tells the later ones.
    pub const SUMMARY_WORDS: u32 = 3;
}

/// The job of [`Fetch`](super::Kernel::Fetch).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FetchJob {
    /// The attribute in its vertex buffer.
    pub source: Source,
    /// Where it goes.
    pub target: Fetched,
    /// The instances that share an element; 0 for all of them.
    pub divisor: u32,
    /// 1 if its numbers have a sign bit to extend.
    pub signed: u32,
    /// How they become words.
    pub conversion: Conversion,
    /// Its four components.
    pub components: [Component; 4],
}

/// How the number in a vertex buffer becomes a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Conversion {
    /// An integer or a 32-bit float stays as it is.
    #[default]
    None,
    /// An integer becomes a float.
    Scaled,
    /// An integer becomes a float from 0 or -1 to 1.
    Normalized,
    /// A float with 5 bits of exponent is widened. Only one of 16 bits has a sign.
    Widened,
}

/// One component of a vertex attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Component {
    /// Its lowest bit within the element.
    pub position: u32,
    /// Its bits, or 0 if the format lacks it.
    pub width: u32,
    /// What it reads as then.
    pub default: u32,
}

/// The job of [`CountFeedback`](super::Kernel::CountFeedback) and [`WriteFeedback`](super::Kernel::WriteFeedback).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FeedbackJob {
    /// The buffer's number.
    pub buffer: u32,
    /// The stream that it records.
    pub stream: u32,
    /// The buffers of that stream, one bit each. A primitive is recorded only if it fits in them all.
    pub peers: u32,
    /// The bytes that are bound before the buffer.
    pub offset: u32,
    /// The bytes of the buffer.
    pub size: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The word that holds the counter.
    pub counter: u32,
    /// The entries of the list that each thread takes.
    pub run: u32,
    /// Room for a word for each thread.
    pub counts: u32,
    /// The length of [`Self::words`].
    pub word_count: u32,
    /// For each word that is recorded, its place within a vertex, or one of the constants here.
    pub words: [u32; 128],
}

impl FeedbackJob {
    /// The word is left as it is.
    pub const SKIP: u32 = u32::MAX;
    /// The word is 0.
    pub const ZERO: u32 = 1 << 16;
    /// The word is 1.0.
    pub const ONE: u32 = 1f32.to_bits();

    /// The entry of [`Self::words`] for an entry of [`FeedbackBuffer::words`].
    pub fn word(outputs: &AttributeSet, attribute: u8) -> u32 {
        let address = u32::from(attribute) * 4;
        match place(outputs, address) {
            _ if attribute == FeedbackBuffer::SKIP => Self::SKIP,
            Some(place) => place,
            None if crate::link::default_word(address) == 0.0 => Self::ZERO,
            None => Self::ONE,
        }
    }
}

/// The words of a vertex that has `outputs`.
pub fn vertex_words(outputs: &AttributeSet) -> u32 {
    outputs.count_below(attribute::END)
}

/// The place of the word at `address` within such a vertex, if it has one.
pub(super) fn place(outputs: &AttributeSet, address: u32) -> Option<u32> {
    outputs.contains(address).then(|| outputs.count_below(address))
}
