//! A guest vertex or geometry program as a compute module: its attributes are in the scratch buffer.

use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel, Op as Spv, StorageClass};

use super::geometry::Invocation;
use super::layout::{self, Fetched, Header};
use super::words::{Words, field};
use super::{Buffer, GROUP_THREADS, Pass, Role, drawn_corners};
use crate::attribute::{self, set_bits};
use crate::ir::{AttributeAccess, Inst, Value};
use crate::spirv::Emitter;
use crate::spirv::module::{Id, Ty, Val};
use crate::spirv::values::Row;
use crate::{AttributeType, Resource, Stage, link};

/// What a stage that has a [`Role`] worked out before its first instruction.
pub(crate) struct Thread {
    pub(super) scratch: Words,
    pub(super) work: Work,
    /// The variable of each output word, lowest address first.
    pub(super) outputs: Vec<Id>,
}

#[derive(Clone, Copy)]
pub(super) enum Work {
    /// Its number in the dispatch, which of the draw's vertices and instances that is, and the vertex's index.
    Vertex {
        number: Val,
        position: Val,
        instance: Val,
        index: Val,
    },
    Geometry(Invocation),
    /// Where the vertex to draw is, whether there is one, and its primitive's id unless a program wrote that.
    Redraw {
        vertex: Val,
        exists: Val,
        primitive_id: Val,
    },
}

impl Emitter<'_, '_> {
    /// Whether this is a vertex or geometry program that runs in compute.
    #[inline]
    pub fn is_pass(&self) -> bool {
        matches!(self.link.role, Some(Role::Pass))
    }

    /// The stage that the module is for.
    pub fn runs_as(&self) -> Stage {
        if self.is_pass() { Stage::Compute } else { self.stage }
    }

    /// Finds what this thread is to work on, and ends it if there is nothing.
    #[cold]
    pub fn begin_role(&mut self, role: Role) {
        if let Role::ReadsNumbers { .. } = role {
            return;
        }
        let buffer = self.add_buffer(Resource::Prepass(Buffer::Scratch), StorageClass::StorageBuffer, Ty::U32);
        let scratch = Words(self.buffers[buffer].variable);
        let work = match role {
            Role::Redraw { numbers, .. } => self.begin_redraw(scratch, numbers),
            _ => self.begin_pass(scratch),
        };
        let outputs = self
            .reflection
            .outputs
            .iter()
            .map(|address| self.local_word(link::default_word(address).to_bits()))
            .collect();
        self.thread = Some(Thread { scratch, work, outputs });
    }

    fn begin_pass(&mut self, scratch: Words) -> Work {
        let (program, number) =
            (self.input.program, self.load_builtin_lane(BuiltIn::GlobalInvocationId, Ty::U32.times(3), 0));
        let corners = drawn_corners(program, self.state.topology);
        let (invocations, vertices) = match self.stage {
            Stage::Vertex => (1, 1),
            _ => (program.header.threads_per_primitive().max(1), program.header.max_output_vertices()),
        };
        let pass = Pass { invocations, vertices, corners };
        (self.reflection.pass, self.reflection.outputs) = (Some(pass), program.interface.outputs);
        if self.stage == Stage::Geometry {
            return Work::Geometry(self.begin_invocation(scratch, number, pass));
        }

        let m = &mut *self.m;
        let (count, instances) = (scratch.get(m, field!(Header, count)), scratch.get(m, field!(Header, instances)));
        let (instance, position) = m.divide(number, count);
        let is_spare = m.ge(instance, instances);
        m.return_if(is_spare);
        let indices = scratch.get(m, field!(Header, indices));
        let index = scratch.get_at(m, indices, position);
        let is_restart = super::kernels::is_restart(m, scratch, index);
        m.return_if(is_restart);
        Work::Vertex { number, position, instance, index }
    }

    /// A variable of the thread's own.
    pub(super) fn local_word(&mut self, initial: u32) -> Id {
        let (variable, word, initial) = (self.m.id(), self.m.ty(Ty::U32), self.m.uint(initial));
        self.m.declare_variable(variable, StorageClass::Function, word, Some(initial.id));
        variable
    }

    pub(super) fn work(&self) -> Option<(Words, Work)> {
        self.thread.as_ref().map(|thread| (thread.scratch, thread.work))
    }

    fn output_variable(&self, address: u32) -> Option<Id> {
        let place = layout::place(&self.reflection.outputs, address)?;
        self.thread.as_ref()?.outputs.get(place as usize).copied()
    }

    /// Reads a row as the stage's role has it. Tells whether it did.
    #[cold]
    pub fn attribute_row_of_role(&mut self, value: Value, inst: &Inst, is_output: bool) -> bool {
        let (row, wanted) = (AttributeAccess::from_bits_retain(inst.mode).row(), self.demand(value).words());
        let Some((scratch, work)) = self.work() else { return self.read_numbers(value, row) };
        if !is_output && self.is_pass() {
            self.reflection.inputs.insert_row(row, wanted);
        }
        let start = match work {
            _ if is_output => None,
            Work::Vertex { position, instance, .. } => self.fetched_row(scratch, row, position, instance),
            Work::Geometry(invocation) => Some(self.input_vertex(invocation, inst.a())),
            Work::Redraw { vertex, .. } => Some(vertex),
        };
        let mut words = [Val::UNUSED; 4];
        for component in set_bits(wanted.into()) {
            let address = row * 16 + component * 4;
            let stored = |this: &mut Self, set| Some(scratch.get_at(this.m, start?, layout::place(set, address)?));
            let word = match (work, address) {
                _ if is_output => self.output_variable(address).map(|variable| self.m.load(Ty::U32, variable)),
                (Work::Vertex { instance, .. }, attribute::INSTANCE_ID) => Some(instance),
                (Work::Vertex { index, .. }, attribute::VERTEX_ID) => {
                    self.draw_parameter_of_pass(0).map(|base| self.m.add(index, base))
                }
                (Work::Vertex { .. }, _) => start.map(|start| scratch.get_at(self.m, start, component)),
                (Work::Geometry(invocation), attribute::PRIMITIVE_ID) => Some(invocation.primitive_id),
                (Work::Geometry(_), _) => stored(self, &self.link.written),
                (Work::Redraw { primitive_id, .. }, _) => stored(self, &self.input.program.interface.inputs)
                    .or((address == attribute::PRIMITIVE_ID).then_some(primitive_id)),
            };
            let word = word.unwrap_or_else(|| self.m.uint(link::default_word(address).to_bits()));
            words[component as usize] = match work {
                Work::Redraw { exists, .. } => self.hide_unless(exists, address, word),
                _ => word,
            };
        }
        self.define_row(value, Row::Scalars(words));
        true
    }

    /// Where a vertex attribute was fetched to, if one is bound at this row.
    fn fetched_row(&mut self, scratch: Words, row: u32, position: Val, instance: Val) -> Option<Val> {
        let location = row.checked_sub(attribute::GENERIC / 16)?;
        self.state.attributes.get(location as usize).filter(|&&ty| ty != AttributeType::Disabled)?;
        let (m, at) = (&mut *self.m, field!(Header, attributes) + location * size_of::<Fetched>() as u32 / 4);
        let (start, per_instance) =
            (scratch.get(m, at + field!(Fetched, start)), scratch.flag(m, at + field!(Fetched, per_instance)));
        let element = m.select(per_instance, instance, position);
        Some(m.mul_add(element, 4, start))
    }

    /// The base vertex, the base instance or the draw's index, if this is a pass.
    pub fn draw_parameter_of_pass(&mut self, which: usize) -> Option<Val> {
        let at = [field!(Header, base_vertex), field!(Header, base_instance), field!(Header, draw_index)][which];
        self.work().map(|(scratch, _)| scratch.get(self.m, at))
    }

    #[cold]
    pub fn store_output_of_pass(&mut self, inst: &Inst) {
        if let Some(variable) = self.output_variable(inst.args[1]) {
            let word = self.int(inst.a());
            self.m.store(variable, word);
        }
    }

    /// Copies the outputs to vertex `number` of those that start where the header's field `at` says. Gives its place.
    pub(super) fn write_vertex(&mut self, scratch: Words, at: u32, number: Val) -> Val {
        let (m, outputs) = (&mut *self.m, self.thread.as_ref().map_or(&[][..], |thread| &thread.outputs));
        let first = scratch.get(m, at);
        let vertex = m.mul_add(number, outputs.len() as u32, first);
        for (place, &variable) in (0u32..).zip(outputs) {
            let word = m.load(Ty::U32, variable);
            scratch.set_at(m, vertex, place, word);
        }
        vertex
    }

    #[cold]
    pub fn end_pass(&mut self) {
        if let Some((scratch, Work::Vertex { number, .. })) = self.work() {
            self.write_vertex(scratch, field!(Header, vertex_outputs), number);
        }
        self.m.terminate(Spv::Return, []);
    }

    pub fn declare_pass_modes(&mut self) -> ExecutionModel {
        self.m.execution_mode(ExecutionMode::LocalSize, &[GROUP_THREADS, 1, 1]);
        ExecutionModel::GLCompute
    }
}
