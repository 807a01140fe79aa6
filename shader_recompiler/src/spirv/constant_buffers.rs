//! Reads constant buffers, each an array of 16-byte rows.

use std::ops::Range;

use rspirv::spirv::{Op as Spv, StorageClass};

use super::Emitter;
use super::module::{Ty, Val};
use super::values::Row;
use crate::attribute::set_bits;
use crate::ir::{Inst, Op, Type, Value};
use crate::passes::Demand;
use crate::{ConstantAddress, Resource};

const BUFFER_BYTES: u32 = 1 << 16;

/// A constant buffer that is about to be read: its index among the buffers, and its slot.
#[derive(Clone, Copy)]
pub(crate) struct Constants {
    pub buffer: usize,
    pub slot: u8,
}

/// The bytes that a read may touch, and whether its address may also lie outside the buffer.
fn reach(inst: &Inst) -> (Range<u32>, bool) {
    let (first, most) = match inst.op {
        Op::ConstantRow => (inst.args[0], 0),
        Op::SlotRow => (0, inst.args[2]),
        _ => (inst.args[1], inst.args[2]),
    };
    match first.checked_add(most).filter(|&last| last < BUFFER_BYTES) {
        Some(last) => (first & !15..(last | 15) + 1, false),
        None => (0..BUFFER_BYTES, true),
    }
}

/// The slots that an instruction may read.
fn slots(inst: &Inst) -> Range<u16> {
    match inst.op {
        Op::ConstantRow | Op::IndexedRow | Op::IndexedWord => inst.mode..inst.mode + 1,
        Op::SlotRow => inst.mode & 0xff..inst.mode >> 8,
        _ => 0..0,
    }
}

impl Emitter<'_, '_> {
    /// A slot's buffer, which now covers `reached`. Its first reader picks between floats and integers.
    fn constant_buffer(&mut self, slot: u8, reached: Range<u32>, floats: bool) -> Constants {
        for (index, buffer) in self.buffers.iter_mut().enumerate() {
            match &mut buffer.resource {
                Resource::ConstantBuffer { slot: known, first_byte, bytes } if *known == slot => {
                    (*first_byte, *bytes) = (reached.start.min(*first_byte), reached.end.max(*bytes));
                }
                Resource::ConstantPack { slots } if *slots >> slot & 1 != 0 => {}
                _ => continue,
            }
            return Constants { buffer: index, slot };
        }
        let class = match self.fits_uniform_buffer(slot) {
            true => StorageClass::Uniform,
            false if self.packs_constants() => return self.add_to_pack(slot),
            false => StorageClass::StorageBuffer,
        };
        let resource = Resource::ConstantBuffer { slot, first_byte: reached.start, bytes: reached.end };
        Constants { buffer: self.add_buffer(resource, class, if floats { Ty::F32 } else { Ty::U32 }.times(4)), slot }
    }

    fn fits_uniform_buffer(&self, slot: u8) -> bool {
        let limits = &self.traits.limits;
        let mut reads = self.input.program.bodies().flat_map(|body| &body.insts);
        let too_far =
            |inst: &Inst| slots(inst).contains(&slot.into()) && reach(inst).0.end > limits.uniform_buffer_bytes;
        (limits.uniform_buffers as usize >= ConstantAddress::SLOTS
            || self.buffers_of_class(StorageClass::Uniform) < limits.uniform_buffers)
            && (limits.uniform_buffer_bytes >= BUFFER_BYTES || !reads.any(too_far))
    }

    /// Loads a row, or with `word` one word of it.
    #[inline]
    fn load_constants(&mut self, from: Constants, row: Val, word: Option<Val>) -> Val {
        match self.buffers[from.buffer].resource {
            Resource::ConstantPack { .. } => self.load_from_pack(from, row, word),
            _ => self.load_from_rows(from.buffer, row, word),
        }
    }

    /// Loads a row of a host buffer, or with `word` one word of it.
    pub fn load_from_rows(&mut self, buffer: usize, row: Val, word: Option<Val>) -> Val {
        let (buffer, member) = (&self.buffers[buffer], self.m.uint(0));
        let ty = if word.is_some() { buffer.element.times(1) } else { buffer.element };
        let indices = [member.id, row.id, word.map_or(0, |word| word.id)];
        let pointer = self.m.access(buffer.class, ty, buffer.variable, &indices[..2 + usize::from(word.is_some())]);
        self.m.load(ty, pointer)
    }

    /// Loads before all code. A driver with `buffer_lost_after_loop` keeps a buffer's address only in the lanes that
    /// came by its first read, yet takes lane 0's in a branch that no lane runs.
    fn load_early(&mut self, slot: u16, from: Constants, row: Val, word: Option<Val>) -> Val {
        self.early_slots |= 1 << slot;
        self.m.swap_prologue();
        let loaded = self.load_constants(from, row, word);
        self.m.swap_prologue();
        loaded
    }

    /// A word that the emitter needs for itself.
    pub fn constant_word(&mut self, word: ConstantAddress) -> Val {
        let offset = u32::from(word.offset);
        let buffer = self.constant_buffer(word.slot, offset & !15..(offset | 15) + 1, false);
        let (row, word) = (self.m.uint(offset / 16), self.m.uint(offset / 4 % 4));
        let word = self.load_constants(buffer, row, Some(word));
        self.m.cast(Ty::U32, word)
    }

    /// The word that lies `offset` bytes, of at most `most`, past another.
    pub(super) fn constant_word_beyond(&mut self, base: ConstantAddress, offset: Value, most: u32) -> Val {
        let args = [offset.0, base.offset.into(), most];
        let word =
            self.indexed_word(offset, &Inst { op: Op::IndexedWord, ty: Type::Word, mode: base.slot.into(), args });
        self.m.cast(Ty::U32, word)
    }

    /// A row of the buffer that a register chooses.
    pub(super) fn slot_row(&mut self, value: Value, inst: &Inst) {
        let (slots, further) = (slots(inst), self.int(inst.b()));
        let ty = if self.demand(value).contains(Demand::FLOAT) { Ty::F32 } else { Ty::U32 }.times(4);
        let [row, _] = self.switch_over(further, slots.len() as u32 + 1, &mut |this, further| {
            let mode = slots.start + further as u16;
            let read = Inst { op: Op::IndexedRow, mode, args: [inst.args[0], 0, inst.args[2]], ..*inst };
            let row = if mode < slots.end {
                let (buffer, row, in_range) = this.indexed_row(value, &read);
                let row = this.load_constants(buffer, row, None);
                in_range.map_or(row, |in_range| this.m.select(in_range, row, 0))
            } else {
                this.m.constant(ty, 0)
            };
            [Some(this.m.cast(ty, row)), None]
        });
        row.into_iter().for_each(|row| self.define_row(value, Row::Vector(row)));
    }

    /// The buffer, the row of an indexed read, and the truth that it is in range where that must be tested.
    fn indexed_row(&mut self, value: Value, inst: &Inst) -> (Constants, Val, Option<Val>) {
        let (reached, may_leave) = reach(inst);
        let buffer = self.constant_buffer(inst.mode as u8, reached, self.demand(value).contains(Demand::FLOAT));
        let row = if inst.op == Op::IndexedRow {
            // The rows of a matrix share their index. The shift keeps its sign, as the displacement may make up for that.
            let (index, four) = (self.int(inst.a()), self.m.uint(4));
            let rows = self.m.shared(Spv::ShiftRightArithmetic, Ty::U32, [index.id, four.id]);
            if inst.args[1] == 0 { rows } else { self.m.add(rows, (inst.args[1] as i32 >> 4) as u32) }
        } else {
            let offset = self.indexed_offset(inst);
            self.m.shr(offset, 4)
        };
        if !may_leave || (self.traits.robust_buffer_access2 && !self.quirks.unchecked_uniform_reads) {
            return (buffer, row, None);
        }
        let in_range = self.m.lt(row, BUFFER_BYTES / 16);
        (buffer, self.m.and(row, BUFFER_BYTES / 16 - 1), Some(in_range))
    }

    fn indexed_offset(&mut self, inst: &Inst) -> Val {
        let index = self.int(inst.a());
        if inst.args[1] == 0 { index } else { self.m.add(index, inst.args[1]) }
    }

    #[inline]
    pub(super) fn constant_row(&mut self, value: Value, inst: &Inst) {
        let demand = self.demand(value);
        let (buffer, row, in_range) = if inst.op == Op::ConstantRow {
            (
                self.constant_buffer(inst.mode as u8, reach(inst).0, demand.contains(Demand::FLOAT)),
                self.m.uint(inst.args[0] / 16),
                None,
            )
        } else {
            self.indexed_row(value, inst)
        };
        // One word is shorter to load alone.
        let word = demand.words().is_power_of_two().then(|| self.m.uint(demand.words().ilog2()));
        let is_early = self.quirks.buffer_lost_after_loop
            && inst.op == Op::ConstantRow
            && (self.control.is_in_loop() || self.early_slots >> inst.mode & 1 == 0);
        let mut loaded = if is_early {
            self.load_early(inst.mode, buffer, row, word)
        } else {
            self.load_constants(buffer, row, word)
        };
        if let Some(in_range) = in_range {
            loaded = self.m.select(in_range, loaded, 0);
        }
        let row = match word {
            _ if self.state.host_draw_parameters && inst.op == Op::ConstantRow => {
                self.with_draw_parameters(loaded, inst, demand)
            }
            Some(_) => Row::Scalars([loaded; 4]),
            None => Row::Vector(loaded),
        };
        self.define_row(value, row);
    }

    /// A row, with the host's values in place of the driver's stale draw parameters.
    fn with_draw_parameters(&mut self, loaded: Val, inst: &Inst, demand: Demand) -> Row {
        let stale = self
            .input
            .program
            .conventions
            .draw_parameters
            .map(|words| [words.base_vertex, words.base_instance, words.draw_index]);
        let mut words = [loaded; 4];
        for component in set_bits(demand.words().into()) {
            let address = ConstantAddress::new(inst.mode as u8, (inst.args[0] + component * 4) as u16);
            words[component as usize] = match stale.and_then(|stale| stale.iter().position(|&word| word == address)) {
                Some(which) => self.draw_parameter(which),
                None => self.m.lane(loaded, component),
            };
        }
        Row::Scalars(words)
    }

    /// The word is picked with selects, as some drivers get a run-time index into a vector wrong.
    pub(super) fn indexed_word(&mut self, value: Value, inst: &Inst) -> Val {
        let ((buffer, row, in_range), offset) = (self.indexed_row(value, inst), self.indexed_offset(inst));
        let row = self.load_constants(buffer, row, None);
        let word =
            self.m.call(("pick_word", row.ty.is_float().into()), row.ty.times(1), [row, offset], |m, [row, offset]| {
                let [is_odd, is_far] = [4, 8].map(|bit| {
                    let bit = m.and(offset, bit);
                    m.compare(Spv::INotEqual, bit, 0)
                });
                let [x, y, z, w] = m.lanes(row);
                let (near, far) = (m.select(is_odd, y, x), m.select(is_odd, w, z));
                m.select(is_far, far, near)
            });
        in_range.map_or(word, |in_range| self.m.select(in_range, word, 0))
    }
}
