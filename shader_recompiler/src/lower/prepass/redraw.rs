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
use crate::spirv::module::{Ty, Val};
use crate::spirv::values::Row;
use crate::{Program, Stage};

/// The program for vertices that have `stored`.
pub(super) fn program(stored: AttributeSet, numbers: Option<Numbers>) -> Program {
    // Without a position, the gaps in the list could not be hidden.
    let mut copied = stored;
    copied.insert_row(attribute::POSITION / 16, 0xf);
    let spare = numbers.map(|numbers| attribute::GENERIC + numbers.location * 16);
    let numbers =
        spare.into_iter().flat_map(|spare| [0, 4, 8].map(|word| (attribute::PRIMITIVE_ID + word, spare + word)));
    let mut ir = Builder::default();
    ir.start(layout::vertex_words(&copied) as usize);
    ir.body.interface.inputs = stored;
    for (from, to) in copied.iter().map(|address| (address, address)).chain(numbers) {
        let row = ir.make(Op::Input, AttributeAccess::empty().at(from).bits(), [Value::ZERO]);
        let word = ir.extract(row, from / 4 % 4);
        ir.append(Op::StoreOutput, Type::Void, 0, [word.0, to, 0]);
        ir.body.interface.outputs.insert(to);
    }
    ir.append(Op::Return, Type::Void, 0, [0; 3]);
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
    pub(super) fn begin_redraw(&mut self, scratch: Words, numbers: Option<Numbers>) -> Work {
        let [index, instance] = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|it| self.load_builtin(it, Ty::U32));
        let m = &mut *self.m;
        let drawn = scratch.list(m, field!(Header, drawn));
        let (primitive, corner) = m.divide(index, drawn.corners);
        let entry = drawn.entry(m, primitive);
        let (tag, vertex) = (scratch.get(m, entry), drawn.vertex(m, entry, corner, instance));
        // Only stream 0 reaches the rasteriser.
        let exists = m.eq(tag, 1);
        let vertex = m.select(exists, vertex, 0);

        let primitive_id = m.shr(primitive, u32::from(numbers.is_some_and(|numbers| numbers.counts_quads)));
        Work::Redraw { vertex, exists, primitive_id }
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
        let (Some(Role::ReadsNumbers { location }), NUMBERS_ROW) = (self.link.role, row) else { return false };
        self.reflection.inputs.insert_row(row, self.demand(value).words());
        let variable = self.variable(Key::Named("primitive_numbers"), |this| {
            let ty = this.m.ty(Ty::ROW);
            let variable = this.m.variable(StorageClass::Input, ty);
            this.m.decorate(variable, Decoration::Location, [location]);
            this.m.decorate(variable, Decoration::Flat, []);
            variable
        });
        let vector = self.m.load(Ty::ROW, variable);
        let ([id, layer, viewport], zero) = (self.m.lanes(vector), self.m.float(0.0));
        self.define_row(value, Row::Scalars([id, layer, viewport, zero]));
        true
    }
}
