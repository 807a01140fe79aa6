//! Inputs and outputs.

use super::{Lifted, Lifter};
use crate::attribute::{self, AttributeSet};
use crate::flow::Condition;
use crate::ir::{AttributeAccess, Compare, Features, FloatMode, Op, SystemValue, Type, Value};
use crate::isa::{Field, PT};
use crate::{ErrorKind, Interpolation, Stage};

const BEFORE_RASTERISER: &[Stage] = &[Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry];
/// The size of the per-patch address space.
const PATCH_BYTES: u32 = 0x200;

/// IPA's modes.
const MULTIPLY: u32 = 1;
const CONSTANT: u32 = 2;
const SHADE_MODEL: u32 = 3;

/// The address of an attribute word. Most are fixed, and need no value.
#[derive(Clone, Copy)]
enum Address {
    Fixed(u32),
    Varying(Value),
}

impl Lifter<'_, '_> {
    #[inline]
    fn attribute_at(&mut self, index: Value, offset: u32) -> Address {
        match self.ir.as_constant(index) {
            Some(index) => Address::Fixed(index.wrapping_add(offset)),
            None => Address::Varying(self.ir.add(index, offset)),
        }
    }

    /// The addresses that a run-time `address` may be, each with the truth that it is.
    ///
    /// Hosts index arrays, but the guest's attributes are one space, so a choice between them stands in.
    fn candidates(&mut self, address: Value, declared: AttributeSet) -> Vec<(u32, Value)> {
        let (index, reach) = self.ir.reach(address);
        let reachable = declared.iter().filter_map(|address| Some((address, reach.index_of(address)?)));
        reachable.map(|(address, offset)| (address, self.ir.compare(Compare::EQ, index, offset))).collect()
    }

    /// The input at a run-time `address` that moves by whole rows, if it is one. All words of a row share the choice.
    fn indexed_input(&mut self, access: AttributeAccess, address: Value, vertex: Value) -> Option<Value> {
        let (index, reach) = self.ir.reach(address);
        if reach.zeros < 4 || reach.base >= attribute::END || reach.base % 4 != 0 || self.ir.body.is_plain {
            return None;
        }
        let declared = self.declared(false) & AttributeSet::column(reach.base / 4 % 4);
        for address in declared.iter().filter(|&address| reach.index_of(address).is_some()) {
            self.note_input(access, address);
        }
        let row = self.ir.make_raw(Op::IndexedInput, access.indexed(reach).bits(), [vertex.0, index.0, reach.most]);
        Some(self.ir.extract(row, reach.base / 4 % 4))
    }

    /// The word at `address`, which may be known only at run time.
    fn read_attribute(
        &mut self,
        address: Address,
        declared: impl FnOnce(&Self) -> AttributeSet,
        mut read: impl FnMut(&mut Self, u32) -> Value,
    ) -> Value {
        match address {
            Address::Fixed(address) if address < attribute::END => read(self, address & !3),
            Address::Fixed(_) => Value::ZERO,
            Address::Varying(address) => {
                self.candidates(address, declared(self)).into_iter().fold(Value::ZERO, |others, (address, chosen)| {
                    let value = read(self, address);
                    self.ir.select(chosen, value, others)
                })
            }
        }
    }

    /// The attributes that an indexed access can reach.
    fn declared(&self, output: bool) -> AttributeSet {
        let header = &self.guest.header;
        if !self.flag(Field::Patch) {
            return if output { header.outputs() } else { header.inputs() };
        }
        let bytes = if output { (header.patch_words() * 4).min(PATCH_BYTES) } else { PATCH_BYTES };
        let mut words = AttributeSet::default();
        (0..bytes).step_by(4).for_each(|address| words.insert(address));
        words
    }

    #[inline]
    fn attribute_word(&mut self, word: u32) -> Address {
        self.attribute_at(self.a(), (self.at.get_signed(Field::Offset) as u32).wrapping_add(word * 4))
    }

    fn a_plus_offset(&mut self) -> Value {
        self.ir.add(self.a(), self.at.get_signed(Field::Offset) as u32)
    }

    #[inline]
    fn note_input(&mut self, access: AttributeAccess, address: u32) {
        let interface = &mut self.ir.body.interface;
        if access.contains(AttributeAccess::PATCH) { &mut interface.patch_inputs } else { &mut interface.inputs }
            .insert(address);
        *if access.contains(AttributeAccess::CENTROID) {
            &mut interface.centroid_rows
        } else {
            &mut interface.center_rows
        } |= 1 << (address / 16);
    }

    fn input(&mut self, access: AttributeAccess, address: u32, operand: Value) -> Value {
        self.note_input(access, address);
        let row = self.ir.make(Op::Input, access.at(address).bits(), [operand]);
        self.ir.extract(row, address / 4 % 4)
    }

    pub(super) fn load_attribute(&mut self) -> Lifted {
        let (stage, patch) = (self.guest.stage.host(), self.flag(Field::Patch));
        if patch {
            self.only_in(&[Stage::TessControl, Stage::TessEval])?;
        }
        // An evaluation program reads its coordinates and its patch from what the hardware calls outputs.
        let output = match stage {
            Stage::TessControl => self.flag(Field::Output) || patch,
            Stage::Vertex | Stage::Geometry => self.flag(Field::Output),
            Stage::TessEval | Stage::Fragment => false,
            _ => return self.only_in(BEFORE_RASTERISER),
        };
        let access = if patch { AttributeAccess::PATCH } else { AttributeAccess::empty() };
        let vertex = if !patch && stage.has_vertex_arrays(output) { self.read(Field::C) } else { Value::ZERO };
        let read = |lifter: &mut Self, address| {
            if !output {
                return lifter.input(access, address, vertex);
            }
            lifter.uses(Features::READS_OUTPUTS);
            let row = lifter.ir.make(Op::Output, access.at(address).bits(), [vertex]);
            lifter.ir.extract(row, address / 4 % 4)
        };

        let mut words = [Value::ZERO; 4];
        let words = &mut words[..=self.get(Field::Size) as usize];
        for (index, word) in (0..).zip(words.iter_mut()) {
            let address = self.attribute_word(index);
            let by_rows = match address {
                Address::Varying(address) if !output && stage != Stage::Fragment => {
                    self.indexed_input(access, address, vertex)
                }
                _ => None,
            };
            *word = by_rows.unwrap_or_else(|| self.read_attribute(address, |lifter| lifter.declared(output), read));
        }
        self.set_results(words);
        Ok(())
    }

    fn store_output(&mut self, address: u32, patch: bool, value: Value) {
        let interface = &mut self.ir.body.interface;
        if patch { &mut interface.patch_outputs } else { &mut interface.outputs }.insert(address);
        self.ir.append(Op::StoreOutput, Type::Void, patch.into(), [value.0, address, 0]);
    }

    pub(super) fn store_attribute(&mut self) -> Lifted {
        let patch = self.flag(Field::Patch);
        self.only_in(if patch { &[Stage::TessControl] } else { BEFORE_RASTERISER })?;
        for index in 0..=self.get(Field::Size) {
            let (address, value) = (self.attribute_word(index), self.read_next(Field::Dest, index));
            match address {
                Address::Fixed(address) if address < if patch { PATCH_BYTES } else { attribute::END } => {
                    self.store_output(address & !3, patch, value)
                }
                Address::Fixed(_) => {}
                Address::Varying(address) => {
                    for (address, chosen) in self.candidates(address, self.declared(true)) {
                        self.begin_if(chosen);
                        self.store_output(address, patch, value);
                        self.end_if();
                    }
                }
            }
        }
        Ok(())
    }

    /// Physical addresses are taken to equal logical ones.
    pub(super) fn attribute_address(&mut self) {
        let address = self.a_plus_offset();
        self.set_predicate(Field::PredDest, Value::FALSE);
        self.set_result(address);
    }

    /// A vertex's handle is taken to be its number in the primitive; see the invocation info register.
    pub(super) fn vertex_handle(&mut self) -> Lifted {
        if self.flag(Field::Mode) || self.flag(Field::Output) {
            return Err(ErrorKind::Untranslatable("reading the buffer between stages directly"));
        }
        self.set_result(self.a());
        Ok(())
    }

    pub(super) fn interpolate(&mut self) -> Lifted {
        self.only_in(&[Stage::Fragment])?;
        let index = if self.flag(Field::Indirect) { self.a() } else { Value::ZERO };
        let address = self.attribute_at(index, self.get(Field::Offset));
        let value = self.read_attribute(address, |lifter| lifter.guest.header.inputs(), Self::interpolated);
        self.set_float_result(FloatMode::empty(), value);
        Ok(())
    }

    fn interpolated(&mut self, address: u32) -> Value {
        let (mode, interpolation) = (self.get(Field::Mode), self.guest.header.interpolation(address));
        let perspective = match interpolation {
            None => matches!(mode, MULTIPLY | SHADE_MODEL) && address >= attribute::GENERIC,
            Some(interpolation) => interpolation == Interpolation::Perspective,
        };
        let varies = perspective || interpolation == Some(Interpolation::Linear);
        let value = match self.get(Field::Mode2) {
            1 if varies => self.input(AttributeAccess::CENTROID, address, Value::ZERO),
            2 if varies => self.input(AttributeAccess::AT_OFFSET, address, self.read(Field::C)),
            _ => self.input(AttributeAccess::empty(), address, Value::ZERO),
        };
        let multiplies = mode == MULTIPLY || (mode == SHADE_MODEL && varies);
        let factor = self.read(Field::B);
        if mode == CONSTANT || (!perspective && !multiplies) {
            return value;
        }
        let mut value = value;
        if perspective {
            let w = self.ir.defined_by(factor, Op::Reciprocal).map(|reciprocal| reciprocal.a());
            if multiplies && w.is_some_and(|w| self.ir.undoes_perspective(w, factor)) {
                return value;
            }
            let w = self.input(AttributeAccess::empty(), attribute::POSITION + 12, Value::ZERO);
            value = self.ir.float_op(Op::FMul, FloatMode::FLUSH, [value, w]);
        }
        if multiplies { self.ir.float_mul(FloatMode::FLUSH, value, factor) } else { value }
    }

    /// A fragment program leaves its results in registers. Colour target n is stored as generic n, the depth as the
    /// position's z, and the sample mask in the viewport mask's place.
    pub(super) fn store_fragment_outputs(&mut self) {
        if self.guest.stage != Stage::Fragment {
            return;
        }
        let (header, mut register) = (self.guest.header, 0);
        for target in 0..8 {
            let components = header.color_components() >> (target * 4) & 0xf;
            for component in attribute::set_bits(components.into()) {
                self.store_output(
                    attribute::GENERIC + target * 16 + component * 4,
                    false,
                    self.register(register + component),
                );
            }
            register += if components == 0 { 0 } else { 4 };
        }
        if header.writes_sample_mask() {
            self.store_output(attribute::VIEWPORT_MASK, false, self.register(register));
        }
        if header.writes_depth() {
            self.store_output(attribute::POSITION + 8, false, self.register(register + 1));
        }
    }

    pub(super) fn emit_geometry(&mut self) -> Lifted {
        self.only_in(&[Stage::Geometry])?;
        // The hardware emits for a passthrough program.
        let streams = if self.guest.header.geometry_passthrough() { 0 } else { 4 };
        let stream = self.b();
        let stream = self.ir.bit_and(stream, 3);
        for number in 0..streams {
            let chosen = self.ir.compare(Compare::EQ, stream, number);
            if chosen == Value::FALSE {
                continue;
            }
            if chosen != Value::TRUE {
                self.begin_if(chosen);
            }
            for (bit, op) in [(1, Op::EmitVertex), (2, Op::EndPrimitive)] {
                if self.get(Field::Mode) & bit != 0 {
                    self.ir.make(op, number as u16, []);
                }
            }
            if chosen != Value::TRUE {
                self.end_if();
            }
        }
        // The handle of the next vertex, which stores have no use for.
        self.set_result(Value::ZERO);
        Ok(())
    }

    pub(super) fn pixel_load(&mut self) -> Lifted {
        self.only_in(&[Stage::Fragment])?;
        let (value, truth) = match self.get(Field::Mode) {
            1 => (self.system_value(SystemValue::SampleMask), Value::TRUE),
            2 => {
                let (mask, sample) = (self.system_value(SystemValue::SampleMask), self.a_plus_offset());
                let shifted = self.shift_clamped(Op::ShiftRight, false, mask, sample);
                let bit = self.ir.bit_and(shifted, 1);
                (self.ir.negate(bit), self.ir.compare(Compare::NE, bit, 0))
            }
            3 | 4 => {
                self.approximate(
                    "the offset of any sample, or of the centroid, reads as that of the sample being shaded",
                );
                (self.system_value(SystemValue::SampleOffset), Value::TRUE)
            }
            5 => (self.system_value(SystemValue::SampleIndex), Value::TRUE),
            _ => return Err(ErrorKind::Untranslatable("the number of samples in a pixel")),
        };
        self.set_predicate(Field::PredDest, truth);
        self.set_result(value);
        Ok(())
    }

    pub(super) fn discard(&mut self) -> Lifted {
        self.only_in(&[Stage::Fragment])?;
        self.uses(Features::DISCARD);
        let condition = self.condition(Condition { guard: PT as u8, ..Condition::of(self.at) });
        if condition == Value::TRUE {
            self.ir.make(Op::Discard, 0, []);
        } else {
            self.begin_if(condition);
            self.ir.make(Op::Discard, 0, []);
            self.end_if();
        }
        Ok(())
    }
}
