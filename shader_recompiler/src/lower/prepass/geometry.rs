//! A geometry program in compute: it reads one entry of the assembled list, and cuts its strips into its own entries.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::Pass;
use super::guest::Work;
use super::layout::{self, Header};
use super::words::{Primitives, Words, field};
use crate::ir::{Inst, Op, Value};
use crate::spirv::Emitter;
use crate::spirv::module::{Id, Module, Ty, Val};
use crate::{InputTopology, limits};

/// One thread of a geometry pass.
#[derive(Clone, Copy)]
pub(super) struct Invocation {
    pass: Pass,
    /// Its number in the dispatch.
    thread: Val,
    /// Its number among those of its primitive.
    number: Val,
    pub primitive_id: Val,
    instance: Val,
    assembled: Primitives,
    input_entry: Val,
    first_output_entry: Val,
    /// Variables that count the vertices so far, the vertices of the open strip, and the primitives so far.
    vertices: Id,
    strip: Id,
    primitives: Id,
}

impl Emitter<'_, '_> {
    pub(super) fn begin_invocation(&mut self, scratch: Words, thread: Val, pass: Pass) -> Invocation {
        let [vertices, strip, primitives] = [0; 3].map(|initial| self.local_word(initial));
        let m = &mut *self.m;
        let (assembled, drawn) = (scratch.list(m, field!(Header, assembled)), scratch.list(m, field!(Header, drawn)));
        let (primitive, number) = m.divide(thread, pass.invocations);
        let (instance, primitive) = m.divide(primitive, assembled.length);
        let is_spare = m.ge(instance, assembled.instances);
        m.return_if(is_spare);

        let first = m.mul(thread, pass.primitives());
        let (first_output_entry, own) = (drawn.entry(m, first), (m.uint(0), m.uint(pass.primitives())));
        m.for_each(own, [], |m, index, []| {
            let entry = m.mul_add(index, pass.corners + 1, first_output_entry);
            scratch.set(m, entry, 0);
            []
        });
        let input_entry = assembled.entry(m, primitive);
        let tag = scratch.get(m, input_entry);
        let is_missing = m.eq(tag, 0);
        m.return_if(is_missing);
        Invocation {
            pass,
            thread,
            number,
            primitive_id: m.shr(primitive, u32::from(self.state.topology == InputTopology::Quads)),
            instance,
            assembled,
            input_entry,
            first_output_entry,
            vertices,
            strip,
            primitives,
        }
    }

    /// The thread's number among those of its primitive, if this is a geometry pass.
    pub fn invocation_of_pass(&self) -> Option<Val> {
        match self.work()? {
            (_, Work::Geometry(invocation)) => Some(invocation.number),
            _ => None,
        }
    }

    /// Where a vertex of the input primitive is.
    pub(super) fn input_vertex(&mut self, invocation: Invocation, vertex: Value) -> Val {
        let (number, last) = (self.int(vertex), self.input_primitive().1 - 1);
        let corner = self.m.glsl2(Glsl::UMin, number, last);
        invocation.assembled.vertex(self.m, invocation.input_entry, corner, invocation.instance)
    }

    #[cold]
    pub fn emit_geometry_of_pass(&mut self, inst: &Inst) {
        let Some((scratch, Work::Geometry(invocation))) = self.work() else { return };
        // Each vertex copies every output, so a few guest instructions can make very many.
        if let Err(kind) = limits::IDS.check(self.m.ids_used()) {
            self.fail(kind);
        } else if inst.mode != 0 && invocation.pass.corners > 1 {
            self.approximate("lines and triangles in a stream other than 0 are dropped");
        } else if inst.op == Op::EmitVertex {
            self.emit_vertex(scratch, invocation, inst.mode.into());
        } else {
            let zero = self.m.uint(0);
            self.m.store(invocation.strip, zero);
        }
    }

    fn emit_vertex(&mut self, scratch: Words, invocation: Invocation, stream: u32) {
        let Pass { vertices, corners, .. } = invocation.pass;
        let emitted = self.m.load(Ty::U32, invocation.vertices);
        let has_room = self.m.lt(emitted, vertices);
        let room = self.m.begin_if(has_room);
        let number = self.m.mul_add(invocation.thread, vertices, emitted);
        let newest = self.write_vertex(scratch, field!(Header, geometry_outputs), number);
        let words = layout::vertex_words(&self.reflection.outputs);

        let m = &mut *self.m;
        let increment = |m: &mut Module, variable| {
            let before = m.load(Ty::U32, variable);
            let after = m.add(before, 1);
            m.store(variable, after);
            before
        };
        increment(m, invocation.vertices);
        let earlier = increment(m, invocation.strip);
        let is_complete = m.ge(earlier, corners - 1);
        m.when(is_complete, |m| {
            let primitive = increment(m, invocation.primitives);
            let entry = m.mul_add(primitive, corners + 1, invocation.first_output_entry);
            let mut places: Vec<Val> = (0..corners).rev().map(|back| m.sub(newest, back * words)).collect();
            if let [a, b, c] = places[..] {
                // Every second triangle of a strip is turned over, about the vertex that gives flat inputs.
                let (parity, keeps_last) = (m.and(earlier, 1), scratch.flag(m, field!(Header, keeps_last_vertex)));
                let is_odd = m.ne(parity, 0);
                for (place, (last, first)) in places.iter_mut().zip([(b, a), (a, c), (c, b)]) {
                    let turned = m.select(keeps_last, last, first);
                    *place = m.select(is_odd, turned, *place);
                }
            }
            scratch.set(m, entry, stream + 1);
            (1u32..).zip(places).for_each(|(offset, place)| scratch.set_at(m, entry, offset, place));
        });
        m.end_if(room);
    }
}
