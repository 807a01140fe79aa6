//! Transform feedback, and the vertex streams that it records.
//!
//! Vulkan records a variable whole and only once, while the guest names any word any number of times. So a row is
//! recorded where it stands only if a buffer takes all of it in order. Every other word is also stored to a copy in a
//! spare location, which leaves the fragment stage's view alone, and keeps what the program wrote from the fix-ups
//! before the rasteriser.

use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op as Spv, StorageClass};

use super::Emitter;
use super::interface::Place;
use super::module::{Id, Ty};
use crate::attribute::{self, AttributeSet, set_bits};
use crate::ir::Value;
use crate::{ErrorKind, FeedbackBuffer, OutputTopology, Stage, link};

/// The locations that a stage's outputs can have.
const LOCATIONS: u32 = 32;

/// The copy of one recorded word.
#[derive(Clone, Copy)]
pub(super) struct Recorded {
    address: u32,
    stream: u8,
    place: Place,
}

/// The room for copies.
struct Spare {
    /// One bit for each location that is unused.
    locations: u64,
    /// The location that is being filled, and the components of it that are taken.
    location: u32,
    taken: u32,
}

impl Spare {
    /// Takes up to `wanted` components in a row. Gives their location, the first one, and their number.
    fn take(&mut self, wanted: usize) -> Option<[u32; 3]> {
        if self.taken == 4 {
            (self.location, self.taken) = (set_bits(self.locations).next()?, 0);
            self.locations &= !(1 << self.location);
        }
        let count = (4 - self.taken).min(wanted as u32);
        self.taken += count;
        Some([self.location, self.taken - count, count])
    }
}

impl Emitter<'_, '_> {
    /// Declares all that is recorded, before any code.
    #[cold]
    pub(super) fn declare_feedback(&mut self) {
        let (buffers, outputs) = (&self.state.feedback, self.input.program.interface.outputs);
        if let Err(kind) = FeedbackBuffer::check(buffers) {
            return self.fail(kind);
        }
        self.require_capability(Capability::TransformFeedback, self.traits.transform_feedback, "transform_feedback");
        self.m.execution_mode(ExecutionMode::Xfb, &[]);

        let mut spare = Spare { locations: (1 << LOCATIONS) - 1, location: 0, taken: 4 };
        let mut whole_rows = u64::from(!self.adjusts_position()) << (attribute::POSITION / 16);
        for address in outputs.iter().filter(|address| self.link.kept_rows >> (address / 16) & 1 != 0) {
            if link::has_location(address) || self.copies_clip_distance(address) {
                spare.locations &= !(1 << link::location(&outputs, address / 16));
                whole_rows |= u64::from(link::has_location(address & !15)) << (address / 16);
            }
        }
        self.row_copies(true).for_each(|(.., location)| spare.locations &= !(1 << location));

        for stream in 0..if self.stage == Stage::Geometry { 4 } else { 1 } {
            // Streams share no location, and the program's own variables belong to the first.
            spare.taken = 4;
            for (number, buffer) in (0..).zip(buffers).filter(|(_, buffer)| buffer.stream == stream) {
                self.declare_buffer(number, buffer, &mut whole_rows, &mut spare);
            }
            whole_rows = 0;
        }
        if self.has_streams() {
            self.require_capability(Capability::GeometryStreams, self.traits.geometry_streams, "geometry_streams");
            if self.input.program.header.output_topology() != Some(OutputTopology::Points) {
                self.fail(ErrorKind::Invalid("only points can go to a stream other than the first"));
            }
        }
    }

    /// `whole_rows` are those that can still be recorded where they stand.
    fn declare_buffer(&mut self, number: u32, buffer: &FeedbackBuffer, whole_rows: &mut u64, spare: &mut Spare) {
        let outputs = self.input.program.interface.outputs;
        let mut at = 0;
        while let rest @ [first, ..] = &buffer.words[at..] {
            let (variable, count) = if *first == FeedbackBuffer::SKIP {
                at += 1;
                continue;
            } else if let Some(row) = whole_row(rest, *whole_rows, &outputs) {
                *whole_rows &= !(1 << row);
                let is_position = row * 16 == attribute::POSITION;
                (if is_position { self.position_variable() } else { self.row_variable(true, false, row, Ty::ROW) }, 4)
            } else {
                let is_copied = |&index: &usize| {
                    rest[index] != FeedbackBuffer::SKIP && whole_row(&rest[index..], *whole_rows, &outputs).is_none()
                };
                let Some([location, component, count]) = spare.take((0..rest.len()).take_while(is_copied).count())
                else {
                    let what = "locations for outputs and what transform feedback records of them";
                    return self.fail(ErrorKind::LimitExceeded { what, limit: LOCATIONS });
                };
                (self.declare_copy(&rest[..count as usize], buffer.stream, location, component), count as usize)
            };
            self.m.decorate(variable, Decoration::XfbBuffer, [number]);
            self.m.decorate(variable, Decoration::XfbStride, [buffer.stride]);
            self.m.decorate(variable, Decoration::Offset, [at as u32 * 4]);
            at += count;
        }
    }

    fn declare_copy(&mut self, words: &[u8], stream: u8, location: u32, component: u32) -> Id {
        let ty = self.m.ty(Ty::F32.times(words.len() as u8));
        let variable = self.m.variable(StorageClass::Output, ty);
        self.m.decorate(variable, Decoration::Location, [location]);
        self.m.decorate(variable, Decoration::Component, [component]);
        if stream != 0 {
            self.m.decorate(variable, Decoration::Stream, [stream.into()]);
        }
        self.name(variable, || format!("recorded_{:#x}", u32::from(words[0]) * 4));
        self.recorded.extend((0..).zip(words).map(|(index, &word)| Recorded {
            address: u32::from(word) * 4,
            stream,
            place: Place { variable, ty: Ty::F32, index: (words.len() > 1).then_some(index) },
        }));
        variable
    }

    /// Stores the words of a row to their copies.
    #[cold]
    pub(super) fn record_row(&mut self, row: u32, words: [Option<Value>; 4]) {
        for index in 0..self.recorded.len() {
            let Recorded { address, place, .. } = self.recorded[index];
            if let Some(word) = words[address as usize / 4 % 4].filter(|_| address / 16 == row) {
                let (pointer, word) = (self.point_at(true, place, None), self.float(word));
                self.m.store(pointer, word);
            }
        }
    }

    /// Gives the copies of words that the program never writes what the next stage would read.
    pub(super) fn record_defaults(&mut self, of_stream: u8) {
        for index in 0..self.recorded.len() {
            let Recorded { address, stream, place } = self.recorded[index];
            if stream == of_stream && !self.input.program.interface.outputs.contains(address) {
                let (pointer, word) = (self.point_at(true, place, None), self.m.float(link::default_word(address)));
                self.m.store(pointer, word);
            }
        }
    }

    fn has_streams(&self) -> bool {
        self.recorded.iter().any(|word| word.stream != 0)
    }

    /// Emits a vertex, or ends a primitive. Stream 0 goes to the rasteriser, and another nowhere unless it is recorded.
    pub(super) fn emit_to_stream(&mut self, is_vertex: bool, stream: u8) {
        if stream != 0 && self.recorded.iter().all(|word| word.stream != stream) {
            return;
        }
        if is_vertex && stream == 0 {
            self.finish_vertex();
        } else if is_vertex {
            self.flush_outputs();
            self.record_defaults(stream);
        }
        if self.has_streams() {
            let stream = self.m.uint(stream.into());
            self.m.statement(if is_vertex { Spv::EmitStreamVertex } else { Spv::EndStreamPrimitive }, &[stream.id]);
        } else {
            self.m.statement(if is_vertex { Spv::EmitVertex } else { Spv::EndPrimitive }, &[]);
        }
    }
}

/// The row among `rows` that `words` start with, if they name all of it in order and all of it is written.
fn whole_row(words: &[u8], rows: u64, outputs: &AttributeSet) -> Option<u32> {
    let (words, row) = (words.first_chunk::<4>()?, words[0] / 4);
    let is_whole = *words == [0, 1, 2, 3].map(|component| row * 4 + component) && outputs.row(row.into()) == 0xf;
    (is_whole && rows >> row & 1 != 0).then_some(row.into())
}
