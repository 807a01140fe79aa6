//! Emits one stage as SPIR-V, in one walk over its live IR.
//!
//! [`module`] writes the words. The other files here each emit a family of operations as a device with every trait
//! takes them, and call into [`lower`](crate::lower) where the profile lacks one.

pub(crate) mod module;

mod address_table;
mod arrays;
mod atomics;
mod barrier;
pub(crate) mod builtins;
pub(crate) mod constant_buffers;
mod control;
mod convert;
mod descriptors;
mod feedback;
mod float;
mod float_modes;
mod fragment;
mod function;
mod half;
mod inputs;
mod integer;
pub(crate) mod interface;
mod interlock;
mod interpolation;
pub(crate) mod memory;
mod modes;
mod outputs;
mod sample;
mod scaling;
mod surface;
pub(crate) mod texture;
mod texture_array;
pub(crate) mod texture_binding;
mod texture_query;
mod texture_source;
pub(crate) mod values;
mod vector;
mod warp;

use std::cell::OnceCell;
use std::ops::Range;

use rspirv::spirv::{Capability, Op as Spv};

use self::module::{Id, Module};
use crate::ir::{Body, Features, Inst, Op, Value};
use crate::lower::LoopExits;
use crate::lower::soft_float::Format;
use crate::passes::{self, Demand, Demands};
use crate::{
    Approximation, Bindings, CompiledStage, Error, ErrorKind, Profile, Quirks, Reflection, Result, ShaderState, Stage,
    StageInput, StageState, Traits, limits,
};

/// The memory that emitting reuses.
#[derive(Default)]
pub(crate) struct Scratch {
    module: Module,
    demands: Demands,
    values: values::Values,
    control: control::Control,
    variables: builtins::Variables,
    pending: outputs::Pending,
    buffers: Vec<descriptors::Buffer>,
    textures: Vec<texture_binding::Binding>,
}

pub(crate) struct Emitter<'a, 'bindings> {
    pub m: &'a mut Module,
    pub body: &'a Body,
    pub input: StageInput<'a>,
    pub stage: Stage,
    pub link: &'a StageState,
    pub state: &'a ShaderState,
    pub traits: &'a Traits,
    pub quirks: &'a Quirks,
    /// Whether the body was lifted for warps that exchange through shared memory.
    pub lockstep: bool,
    pub reflection: Reflection,
    pub variables: &'a mut builtins::Variables,
    bindings: &'a mut Bindings<'bindings>,
    demands: &'a mut Demands,
    values: &'a mut values::Values,
    control: &'a mut control::Control,
    pending: &'a mut outputs::Pending,
    pub buffers: &'a mut Vec<descriptors::Buffer>,
    textures: &'a mut Vec<texture_binding::Binding>,
    /// The words that transform feedback takes from copies.
    recorded: Vec<feedback::Recorded>,
    /// Whether each arithmetic result must be decorated to keep the driver from fusing it.
    pub no_contraction: bool,
    /// Whether arithmetic on floats that rounds to nearest is left to the driver, whatever its operands.
    trusts_arithmetic: bool,
    /// Which values differ between invocations, once something has asked.
    varying: Option<Vec<bool>>,
    /// What its part in a prepass has it work on.
    pub thread: Option<crate::prepass::Thread>,
    /// How long an array of textures, and one of images, may be, once something has asked.
    array_budgets: [OnceCell<u16>; 2],
    /// The constant buffer slots that the prologue reads, one bit each.
    early_slots: u32,
    /// The value being emitted; [`Value::ZERO`] before the first and after the last.
    current: Value,
    /// The first failure. Emitting goes on after one, which spares every step a check.
    failure: Option<Error>,
}

pub(crate) fn emit(
    scratch: &mut Scratch,
    input: StageInput,
    lockstep: Option<&Body>,
    link: &StageState,
    profile: &Profile,
    bindings: &mut Bindings,
) -> Result<CompiledStage> {
    let Scratch { module, demands, values, control, variables, pending, buffers, textures } = scratch;
    let program = input.program;
    module.start(profile.traits.spirv);
    variables.clear();
    pending.clear();
    buffers.clear();
    textures.clear();
    let mut emitter = Emitter {
        m: module,
        body: &program.body,
        input,
        stage: program.stage.host(),
        link,
        state: &link.shader,
        traits: &profile.traits,
        quirks: &profile.quirks,
        lockstep: lockstep.is_some(),
        reflection: Reflection::default(),
        variables,
        bindings,
        demands,
        values,
        control,
        pending,
        buffers,
        textures,
        recorded: Vec::new(),
        no_contraction: !profile.traits.float_controls2,
        trusts_arithmetic: false,
        varying: None,
        thread: None,
        array_budgets: Default::default(),
        early_slots: 0,
        current: Value::ZERO,
        failure: None,
    };
    emitter.trusts_arithmetic = !link.shader.exact_floats && emitter.preserves_specials(Format::Single);
    if !link.shader.feedback.is_empty() {
        emitter.declare_feedback();
    }
    if let Some(role) = link.role {
        emitter.begin_role(role);
    }
    if let Some((vertex_a, _)) = &program.vertex_a {
        emitter.emit_body(vertex_a, false);
    }
    emitter.emit_body(lockstep.unwrap_or(&program.body), true);
    emitter.finish()
}

impl<'a> Emitter<'a, '_> {
    /// Unless `ends_thread`, the body's one `Return` leads on to the next body.
    fn emit_body(&mut self, body: &'a Body, ends_thread: bool) {
        (self.body, self.varying) = (body, None);
        self.reflection.approximations.extend_from_slice(&body.approximations);
        // The exact forms are for scalars, and so is carrying values out of loops.
        let wants_scalars = self.state.exact_floats || self.quirks.stale_loop_values;
        if wants_scalars || body.is_plain || !body.features.contains(Features::FLOATS) {
            self.demands.vectors.clear()
        } else {
            self.demands.vectors.find(body)
        }
        self.values.reset(body.insts.len(), self.demands.vectors.all.len());
        self.control.clear();
        let traits = self.traits;
        self.demands.find(body, &|origin| memory::needs_high_word(origin, traits));
        if self.m.block().is_none() {
            // VertexA never ends.
            let unreachable = self.m.id();
            self.m.label(unreachable);
        }

        let reads_outputs = self.stage == Stage::TessControl && body.features.contains(Features::READS_OUTPUTS);
        let barriers = if reads_outputs { passes::patch_barriers(body) } else { Vec::new() };
        let file = self
            .state
            .debug_names
            .then(|| self.m.string(if ends_thread { self.stage.name() } else { Stage::VertexA.name() }));
        let mut exits = self.quirks.stale_loop_values.then(|| LoopExits::find(body, &self.demands.of)).flatten();
        // The last `Return` of a body that leads on has no meaning.
        let leads_on = !ends_thread && body.insts.last().is_some_and(|inst| inst.op == Op::Return);
        let values = 0..body.insts.len() - usize::from(leads_on);
        if exits.is_none() && file.is_none() && barriers.is_empty() && body.interlocked.is_none() {
            self.instructions(values);
        } else {
            for index in values {
                exits.iter_mut().for_each(|exits| self.carry_out_of_loops(exits, body.insts[index].op));
                self.annotate(Value(index as u32), file, &barriers);
                self.instructions(index..index + 1);
            }
        }
        if !ends_thread && self.m.block().is_some() {
            self.flush_outputs();
        }
        self.current = Value::ZERO;
    }

    /// Emits those of these instructions that are live.
    #[inline(never)]
    fn instructions(&mut self, indices: Range<usize>) {
        let mut value = Value(indices.start as u32);
        for inst in &self.body.insts[indices] {
            if !self.demand(value).is_empty() {
                self.current = value;
                self.instruction(value, inst);
            }
            value.0 += 1;
        }
    }

    fn annotate(&mut self, value: Value, file: Option<Id>, barriers: &[Value]) {
        if barriers.binary_search(&value).is_ok() {
            self.barrier();
        }
        self.mark_interlock(value);
        let is_code =
            !self.demand(value).is_empty() && !matches!(self.body.inst(value).op, Op::Constant | Op::Truth | Op::Phi);
        if let Some(file) = file.filter(|_| is_code && self.m.block().is_some()) {
            self.m.statement(Spv::Line, &[file, self.body.address_of(value), 0]);
        }
    }

    #[inline(always)]
    fn instruction(&mut self, value: Value, inst: &Inst) {
        use Op::*;
        let result = match inst.op {
            // Constants and pointers are made where they are used, and phis with their marker.
            Constant | Truth | LocalPointer | SharedPointer | GlobalPointer | Phi | Copy => return,
            Extract => self.extract(inst),
            Select => self.select(value, inst),
            Pair => return self.pair(value, inst),

            Not | And | Or | Xor => self.logic(inst),
            IAdd | ISub | IMul | BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight | IMin | IMax | ICompare
            | MulHigh | Mul16 => self.integer_binary(inst),
            IAbs | BitNot | BitReverse | BitCount | FindHighBit | BitExtract | BitInsert => self.integer_unary(inst),
            AddFlag => self.add_flag(inst),

            FAdd | FSub | FMul | FFma | FMin | FMax | FNeg | FAbs | FSaturate
                if let Some(lane) = self.demands.vectors.lane(value) =>
            {
                return self.lane_of_vector(value, inst, lane);
            }
            FAdd | FSub | FMul | FFma => return self.float_arithmetic(value, inst),
            FMin | FMax => self.float_min_max(inst),
            FCompare => self.float_compare(inst),
            FNeg | FAbs | FSaturate | FFlush | FRound => self.float_unary(inst),
            Reciprocal | InverseSqrt | Sqrt | Exp2 | Log2 | Sin | Cos => self.float_function(inst),
            HighWordInverse => self.high_word_function(inst),
            HalfAdd | HalfMul | HalfFma => self.half_arithmetic(value, inst),
            HalfToFloat => self.half_to_float(inst),
            FloatsToHalves => self.floats_to_halves(value, inst),
            FloatToHalf => self.float_to_half(value, inst),
            FloatToDouble => self.float_to_double(inst),
            DoubleToFloat => self.double_to_float(inst),
            FloatToInt | FloatToLong => self.float_to_integer(inst),
            IntToFloat | LongToFloat => self.integer_to_float(inst),

            ConstantRow | IndexedRow => return self.constant_row(value, inst),
            SlotRow => return self.slot_row(value, inst),
            IndexedWord => self.indexed_word(value, inst),
            Input | Output => return self.attribute_row(value, inst),
            IndexedInput => return self.indexed_attribute_row(value, inst),
            StoreOutput if self.is_pass() => return self.store_output_of_pass(inst),
            EmitVertex | EndPrimitive if self.is_pass() => return self.emit_geometry_of_pass(inst),
            Return if self.is_pass() => return self.end_pass(),
            StoreOutput => return self.store_output(inst),
            EmitVertex | EndPrimitive => return self.emit_to_stream(inst.op == EmitVertex, inst.mode as u8),
            System => self.system_value(crate::ir::SystemValue::ALL[usize::from(inst.mode)]),
            IsHelper => self.is_helper(),
            Discard => return self.discard(),

            Load => return self.load(value, inst),
            Store => return self.store(inst),
            StoreBits => return self.store_bits(inst),
            Atomic => self.atomic(inst),
            Texture | Surface => return self.texture(value, inst),
            Resident => self.resident(inst),

            Ballot => self.ballot(inst),
            Shuffle => self.shuffle(inst),
            QuadSwap | QuadBroadcast => self.quad_exchange(value, inst),
            Derivative => self.derivative(inst),
            CountThreads => self.count_threads(inst),
            Barrier => return self.barrier(),
            Fence => return self.fence(inst),

            If | Else | EndIf | Switch | Case | EndSwitch | Loop | Break | Continue | Latch | EndLoop | Return => {
                return self.control_flow(value, inst);
            }
        };
        self.define(value, result);
    }

    fn finish(mut self) -> Result<CompiledStage> {
        let model = self.declare_modes();
        self.declare_buffers();
        self.declare_textures();
        if let Err(kind) = limits::IDS.check(self.m.ids_used()) {
            self.fail(kind);
        }
        match self.failure {
            Some(error) => Err(error),
            None => Ok(CompiledStage { stage: self.stage, spirv: self.m.finish(model), reflection: self.reflection }),
        }
    }

    #[inline(always)]
    pub fn demand(&self, value: Value) -> Demand {
        self.demands.of[value.index()]
    }

    /// Whether `value` may differ between the invocations of a draw or a workgroup.
    pub fn varies(&mut self, value: Value) -> bool {
        self.varying.get_or_insert_with(|| passes::varying_values(self.body))[value.index()]
    }

    fn address(&self) -> Option<u32> {
        (self.current != Value::ZERO).then(|| self.body.address_of(self.current))
    }

    /// Fails the translation, at the current instruction.
    #[cold]
    pub fn fail(&mut self, kind: ErrorKind) {
        let (program, address) = (self.input.program, self.address());
        let in_vertex_a = program.vertex_a.as_ref().is_some_and(|(body, _)| std::ptr::eq(&**body, self.body));
        let instruction =
            address.filter(|_| !in_vertex_a).and_then(|address| program.code.get(address as usize / 8).copied());
        let stage = if in_vertex_a { Stage::VertexA } else { program.stage };
        self.failure.get_or_insert(Error { stage, address, instruction, kind });
    }

    /// Fails unless the trait of this name is `present`.
    #[inline]
    pub fn require(&mut self, present: bool, name: &'static str) {
        if !present {
            self.fail(ErrorKind::MissingTrait(name));
        }
    }

    /// Asks for a capability, which the trait of this name must be `present` for.
    pub fn require_capability(&mut self, capability: Capability, present: bool, name: &'static str) {
        self.require(present, name);
        self.m.capability(capability);
    }

    /// Records that the module may differ from the console.
    pub fn approximate(&mut self, what: &'static str) {
        if !self.reflection.approximations.iter().any(|known| known.what == what) {
            let address = self.address();
            self.reflection.approximations.push(Approximation { address, what: what.into() });
        }
    }

    /// Names an id, if the module has debug names.
    #[inline]
    pub fn name(&mut self, id: Id, name: impl FnOnce() -> String) {
        if self.state.debug_names {
            self.m.name(id, &name());
        }
    }
}
