//! The fields of the program header by name.

use crate::attribute::{self, CLIP_DISTANCE, GENERIC, TEXTURE_COORD, VIEWPORT_MASK};
use crate::{AttributeSet, Header, Interpolation, Stage};

/// Bits of the header that lie within one word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct HeaderField {
    pub name: &'static str,
    position: u32,
    width: u32,
}

const fn field(name: &'static str, position: u32, width: u32) -> HeaderField {
    HeaderField { name, position, width }
}

pub(crate) const KIND: HeaderField = field("kind", 0, 5);
pub(crate) const VERSION: HeaderField = field("version", 5, 5);
pub(crate) const STAGE: HeaderField = field("stage", 10, 4);
pub(crate) const MULTIPLE_TARGETS: HeaderField = field("multiple_targets", 14, 1);
pub(crate) const KILLS: HeaderField = field("kills", 15, 1);
pub(crate) const GLOBAL_STORE: HeaderField = field("global_store", 16, 1);
pub(crate) const SASS_VERSION: HeaderField = field("sass_version", 17, 4);
pub(crate) const LOAD_OR_STORE: HeaderField = field("load_or_store", 26, 1);
pub(crate) const DOUBLES: HeaderField = field("doubles", 27, 1);
pub(crate) const STREAM_MASK: HeaderField = field("stream_mask", 28, 4);
pub(crate) const LOCAL_BYTES: HeaderField = field("local_bytes", 32, 24);
pub(crate) const PATCH_WORDS: HeaderField = field("patch_words", 56, 8);
pub(crate) const THREADS: HeaderField = field("threads_per_primitive", 88, 8);
pub(crate) const OUTPUT_TOPOLOGY: HeaderField = field("output_topology", 120, 4);
pub(crate) const MAX_OUTPUT_VERTICES: HeaderField = field("max_output_vertices", 128, 12);
pub(crate) const COLOR_MASK: HeaderField = field("color_mask", 576, 32);
pub(super) const PASSTHROUGH: HeaderField = field("passthrough", 24, 1);
pub(super) const LOCAL_HIGH_BYTES: HeaderField = field("local_high_bytes", 64, 24);
pub(super) const WRITES_SAMPLE_MASK: HeaderField = field("writes_sample_mask", 608, 1);
pub(super) const WRITES_DEPTH: HeaderField = field("writes_depth", 609, 1);

/// The values of [`OUTPUT_TOPOLOGY`].
pub(crate) const TOPOLOGIES: [(u32, &str); 3] = [(1, "points"), (6, "line_strip"), (7, "triangle_strip")];

/// The fields that have a directive each.
pub(crate) const FIELDS: [&HeaderField; 20] = [
    &MULTIPLE_TARGETS,
    &KILLS,
    &GLOBAL_STORE,
    &SASS_VERSION,
    &PASSTHROUGH,
    &LOAD_OR_STORE,
    &DOUBLES,
    &STREAM_MASK,
    &LOCAL_BYTES,
    &PATCH_WORDS,
    &LOCAL_HIGH_BYTES,
    &THREADS,
    &field("stack_bytes", 96, 24),
    &OUTPUT_TOPOLOGY,
    &MAX_OUTPUT_VERTICES,
    &field("read_back_first", 140, 8),
    &field("read_back_last", 152, 8),
    &COLOR_MASK,
    &WRITES_SAMPLE_MASK,
    &WRITES_DEPTH,
];

impl HeaderField {
    pub fn highest(&self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    /// It together with the `count` like it that follow.
    pub fn and_next(self, count: u32) -> Self {
        Self { width: self.width * (count + 1), ..self }
    }

    /// The other stages keep their output map where a fragment program has its last fields.
    pub fn applies_to(&self, stage: Stage) -> bool {
        stage == Stage::Fragment || self.position < COLOR_MASK.position
    }

    #[inline]
    pub fn get(&self, header: &Header) -> u32 {
        header.0[self.position as usize / 32] >> (self.position % 32) & self.highest()
    }

    /// Sets it to `value`, or as near as it holds.
    pub fn set(&self, header: &mut Header, value: u32) {
        header.0[self.position as usize / 32] ^= (self.get(header) ^ value.min(self.highest())) << (self.position % 32);
    }
}

/// One of the header's two maps of attributes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Map {
    Inputs,
    Outputs,
}

/// The maps leave out the attributes from here on.
const MAP_END: u32 = 0x3c0;

impl Map {
    fn first_bit(self) -> u32 {
        if self == Self::Inputs { 160 } else { 400 }
    }

    /// The words that a header declares, for any stage but the fragment stage.
    pub fn one_bit_words(self, header: &Header) -> AttributeSet {
        let mut words = AttributeSet::default();
        for index in 0..MAP_END / 64 {
            let sixteen = field("", self.first_bit() + index * 16, 16).get(header);
            words.0[index as usize / 4] |= u64::from(sixteen) << (index % 4 * 16);
        }
        words
    }

    /// The place of an attribute word in the map: two bits if it is interpolated, and otherwise one.
    #[inline]
    pub fn field(self, stage: Stage, address: u32) -> Option<HeaderField> {
        const BACK_COLOR: u32 = 0x2a0;
        let (first_bit, first_address, width) = match (self, stage, address) {
            (Self::Outputs, Stage::Fragment, _) | (.., MAP_END..) => return None,
            (Self::Outputs, ..) => (self.first_bit(), 0, 1),
            (_, Stage::Fragment, GENERIC..BACK_COLOR) => (192, GENERIC, 2),
            (_, Stage::Fragment, BACK_COLOR..CLIP_DISTANCE | VIEWPORT_MASK..) => return None,
            (_, Stage::Fragment, CLIP_DISTANCE..TEXTURE_COORD) => (464, CLIP_DISTANCE, 1),
            (_, Stage::Fragment, TEXTURE_COORD..) => (480, TEXTURE_COORD, 2),
            _ => (self.first_bit(), 0, 1),
        };
        Some(field("", first_bit + (address - first_address) / 4 * width, width))
    }

    pub fn fields(self, stage: Stage) -> impl Iterator<Item = HeaderField> {
        (0..attribute::END).step_by(4).filter_map(move |address| self.field(stage, address))
    }

    pub fn clear(self, stage: Stage, header: &mut Header) {
        self.fields(stage).for_each(|field| field.set(header, 0));
    }
}

/// Marks a word of a [`Map`] as used.
pub(crate) fn declare(header: &mut Header, word: HeaderField, mode: Interpolation) {
    word.set(header, mode as u32 + 1);
}
