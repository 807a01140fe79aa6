//! The fields of the program header by name, for writing one.

use crate::attribute::{self, CLIP_DISTANCE, GENERIC, TEXTURE_COORD, VIEWPORT_MASK};
use crate::{Header, Interpolation, Stage};

/// Bits of the header that lie within one word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct HeaderField {
    pub name: &'static str,
    position: u32,
    width: u32,
}

const fn field(name: &'static str, position: u32, width: u32) -> HeaderField {
    HeaderField { name, position, width }
}

pub(super) const MULTIPLE_TARGETS: HeaderField = field("multiple_targets", 14, 1);
pub(super) const KILLS: HeaderField = field("kills", 15, 1);
pub(super) const GLOBAL_STORE: HeaderField = field("global_store", 16, 1);
pub(super) const SASS_VERSION: HeaderField = field("sass_version", 17, 4);
pub(super) const LOAD_OR_STORE: HeaderField = field("load_or_store", 26, 1);
pub(super) const DOUBLES: HeaderField = field("doubles", 27, 1);
pub(super) const STREAM_MASK: HeaderField = field("stream_mask", 28, 4);
pub(super) const LOCAL_BYTES: HeaderField = field("local_bytes", 32, 24);
pub(super) const PATCH_WORDS: HeaderField = field("patch_words", 56, 8);
pub(super) const THREADS: HeaderField = field("threads_per_primitive", 88, 8);
pub(super) const OUTPUT_TOPOLOGY: HeaderField = field("output_topology", 120, 4);
pub(super) const MAX_OUTPUT_VERTICES: HeaderField = field("max_output_vertices", 128, 12);
pub(super) const COLOR_MASK: HeaderField = field("color_mask", 576, 32);

/// The fields that have a directive each.
pub(super) const FIELDS: [&HeaderField; 20] = [
    &MULTIPLE_TARGETS,
    &KILLS,
    &GLOBAL_STORE,
    &SASS_VERSION,
    &field("passthrough", 24, 1),
    &LOAD_OR_STORE,
    &DOUBLES,
    &STREAM_MASK,
    &LOCAL_BYTES,
    &PATCH_WORDS,
    &field("local_high_bytes", 64, 24),
    &THREADS,
    &field("stack_bytes", 96, 24),
    &OUTPUT_TOPOLOGY,
    &MAX_OUTPUT_VERTICES,
    &field("read_back_first", 140, 8),
    &field("read_back_last", 152, 8),
    &COLOR_MASK,
    &field("writes_sample_mask", 608, 1),
    &field("writes_depth", 609, 1),
];

impl HeaderField {
    pub fn highest(&self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    /// The other stages keep their output map where a fragment program has its last fields.
    pub fn applies_to(&self, stage: Stage) -> bool {
        stage == Stage::Fragment || self.position < COLOR_MASK.position
    }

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
pub(super) enum Map {
    Inputs,
    Outputs,
}

impl Map {
    /// The place of an attribute word in the map: two bits if it is interpolated, and otherwise one.
    pub fn field(self, stage: Stage, address: u32) -> Option<HeaderField> {
        const MAP_END: u32 = 0x3c0;
        const BACK_COLOR: u32 = 0x2a0;
        let (first_bit, first_address, width) = match (self, stage, address) {
            (Self::Outputs, Stage::Fragment, _) | (.., MAP_END..) => return None,
            (Self::Outputs, ..) => (400, 0, 1),
            (_, Stage::Fragment, GENERIC..BACK_COLOR) => (192, GENERIC, 2),
            (_, Stage::Fragment, BACK_COLOR..CLIP_DISTANCE | VIEWPORT_MASK..) => return None,
            (_, Stage::Fragment, CLIP_DISTANCE..TEXTURE_COORD) => (464, CLIP_DISTANCE, 1),
            (_, Stage::Fragment, TEXTURE_COORD..) => (480, TEXTURE_COORD, 2),
            _ => (160, 0, 1),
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
pub(super) fn declare(header: &mut Header, word: HeaderField, mode: Interpolation) {
    word.set(header, mode as u32 + 1);
}
