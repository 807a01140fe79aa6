//! The vertex program that draws what the passes made, and what it tells the fragment stage in place of built-ins.
//!
//! It only copies inputs to outputs, so the state that the last stage applies is emitted as it is for any other.

use std::sync::{Arc, OnceLock};

use rspirv::spirv::{BuiltIn, Decoration, StorageClass};

use super::guest::Work;
use super::layout::{self, Header};
use super::words::{Words, field};
use super::{NUMBERS_ROW, Numbers, Role};
use crate::attribute::{self, AttributeSet};
use crate::ir::{AttributeAccess, Builder, Op, Type, Value};
use crate::spirv::Emitter;
use crate::spirv::builtins::Key;
use crate::spirv::module::{Id, Ty, Val};
use crate::spirv::values::Row;
use crate::{Program, Stage, link};

/// The program for vertices that have `stored`.
pub(super) fn program(stored: AttributeSet) -> Program {
    // Without a position, the gaps in the list could not be hidden.
    let mut outputs = stored;
    outputs.insert_row(attribute::POSITION / 16, 0xf);
    let mut ir = Builder::default();
    ir.start(layout::vertex_words(&outputs) as usize);
    for address in outputs.iter() {
        let row = ir.make(Op::Input, AttributeAccess::empty().at(address).bits(), [Value::ZERO]);
        let word = ir.extract(row, address / 4 % 4);
        ir.append(Op::StoreOutput, Type::Void, 0, [word.0, address, 0]);
    }
    ir.append(Op::Return, Type::Void, 0, [0; 3]);
    (ir.body.interface.inputs, ir.body.interface.outputs) = (stored, outputs);
    Program {
        stage: Stage::Vertex,
        header: Default::default(),
        conventions: Default::default(),
        code: Box::default(),
        constants: Box::default(),
        start_offset: None,
        instructions: 0,
        vertex_a: None,
        interface: ir.body.interface,
        features: ir.body.features,
        local_bytes: 0,
        is_generated: true,
        lockstep: OnceLock::new(),
        body: Arc::new(ir.body),
    }
}

impl Emitter<'_, '_> {
    pub(super) fn begin_redraw(&mut self, scratch: Words, role: Role) -> Work {
        let [index, instance] = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|it| self.load_builtin(it, Ty::U32));
        let m = &mut *self.m;
        let drawn = scratch.list(m, field!(Header, drawn));
        let (primitive, corner) = m.divide(index, drawn.corners);
        let entry = drawn.entry(m, primitive);
        let (tag, vertex) = (scratch.get(m, entry), drawn.vertex(m, entry, corner, instance));
        // Only stream 0 reaches the rasteriser.
        let exists = m.eq(tag, 1);
        let vertex = m.select(exists, vertex, 0);

        if let Role::Redraw { numbers: Some(numbers), .. } = role {
            let interface = &self.input.program.interface;
            let lanes = [attribute::PRIMITIVE_ID, attribute::LAYER, attribute::VIEWPORT].map(|address| {
                match layout::place(&interface.inputs, address) {
                    _ if address == attribute::PRIMITIVE_ID && numbers != Numbers::Written => {
                        m.shr(primitive, u32::from(numbers == Numbers::Quads))
                    }
                    Some(place) => scratch.get_at(m, vertex, place),
                    None => m.uint(0),
                }
            });
            let (vector, variable) =
                (m.vector(&lanes), self.numbers_variable(StorageClass::Output, &interface.outputs));
            self.m.store(variable, vector);
        }
        Work::Redraw { vertex, exists }
    }

    /// A word of the vertex to draw. A gap in the list is drawn too, as a primitive with no size far outside the view.
    pub(super) fn hide_unless(&mut self, exists: Val, address: u32, word: Val) -> Val {
        const OUTSIDE: [f32; 4] = [-1024.0, -1024.0, 0.0, 1.0];
        match address {
            attribute::POSITION..attribute::GENERIC => {
                self.m.select(exists, word, OUTSIDE[address as usize / 4 % 4].to_bits())
            }
            attribute::LAYER..attribute::POSITION => self.m.select(exists, word, 0),
            _ => word,
        }
    }

    /// Reads `row` in the fragment stage, if it is that of the [`Numbers`].
    pub(super) fn read_numbers(&mut self, value: Value, row: u32) -> bool {
        if row != NUMBERS_ROW {
            return false;
        }
        self.reflection.inputs.insert_row(row, self.demand(value).words());
        let variable = self.numbers_variable(StorageClass::Input, &self.link.written);
        let vector = self.m.load(NUMBERS, variable);
        let ([id, layer, viewport], zero) = (self.m.lanes(vector), self.m.uint(0));
        self.define_row(value, Row::Scalars([id, layer, viewport, zero]));
        true
    }

    fn numbers_variable(&mut self, class: StorageClass, outputs: &AttributeSet) -> Id {
        self.variable(Key::Named("primitive_numbers"), |this| {
            let ty = this.m.ty(NUMBERS);
            let variable = this.m.variable(class, ty);
            this.m.decorate(variable, Decoration::Location, [link::spare_location(outputs)]);
            if class == StorageClass::Input {
                this.m.decorate(variable, Decoration::Flat, []);
            }
            variable
        })
    }
}

const NUMBERS: Ty = Ty::U32.times(3);
