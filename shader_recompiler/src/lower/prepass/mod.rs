//! Geometry programs, vertex stores and transform feedback on a device that lacks them.
//!
//! The stages before the rasteriser then run as compute passes, before the render pass, through one scratch buffer:
//!
//! | Pass | One thread for each | Does |
//! | --- | --- | --- |
//! | [`Kernel::FindRestarts`], [`Kernel::Assemble`] | run of vertices | reads the indices, and lists the primitives |
//! | [`Kernel::Fetch`] | element of an attribute | turns it into four words |
//! | the vertex program | vertex of an instance | writes its outputs |
//! | the geometry program | invocation | writes its vertices, and lists its primitives |
//! | [`Kernel::CountFeedback`], [`Kernel::WriteFeedback`] | run of primitives | records them |
//!
//! A generated vertex program then draws the last list. Each thread has its own place in a list, so primitives keep
//! their order. Sizes, formats and topologies are data in the [`layout`], and make no new module.

mod geometry;
mod guest;
mod kernels;
pub mod layout;
mod redraw;
mod words;

pub(crate) use guest::Thread;
pub use kernels::Kernel;

use crate::attribute::{self, AttributeSet};
use crate::ir::{Access, Body, Op};
use crate::{AttributeType, InputTopology, OutputTopology, Profile, Program, ShaderState, Stage, StageState, Traits};

/// The threads in a workgroup of each pass.
pub const GROUP_THREADS: u32 = 64;

/// A storage buffer that the passes use for themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Buffer {
    /// The draw's own room, which starts with a [`layout::Header`].
    Scratch,
    /// What one dispatch of a [`Kernel`] is to do.
    Job,
    /// The index, vertex or feedback buffer that a kernel works on.
    Data,
    /// The bytes that a feedback buffer holds, in one word.
    Counter,
}

/// What one thread of a vertex or geometry program makes, when it runs as a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pass {
    /// The threads for each primitive of a geometry program; otherwise 1.
    pub invocations: u32,
    /// The most vertices. Each is the words of [`Reflection::outputs`](crate::Reflection), lowest address first.
    pub vertices: u32,
    /// The vertices of each primitive that is drawn: 1, 2 or 3.
    pub corners: u32,
}

impl Pass {
    /// The most primitives that a thread of a geometry program makes.
    pub fn primitives(&self) -> u32 {
        (self.vertices + 1).saturating_sub(self.corners)
    }
}

/// What a stage is to a prepass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// A guest program that runs in compute, and keeps these outputs.
    Pass { outputs: AttributeSet },
    /// The generated vertex program, for vertices that have these outputs. It may have to hand on its [`Numbers`].
    Redraw { outputs: AttributeSet, numbers: Option<Numbers> },
    /// A fragment program that reads the primitive id, the layer or the viewport.
    ReadsNumbers,
}

/// Where the primitive id comes from, in the flat varying that holds it with the layer and the viewport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Numbers {
    Written,
    Triangles,
    Quads,
}

/// How to compile a pipeline whose first stages run in compute.
#[derive(Debug)]
pub struct Prepass {
    states: Vec<StageState>,
    redraw: (Program, StageState),
}

impl Prepass {
    /// The plan for `programs`, if the device needs one. They are in pipeline order, with VertexA combined.
    ///
    /// What a tessellator makes cannot be reached from compute, so a pipeline that has one gets no plan.
    pub fn new(programs: &[&Program], state: &ShaderState, profile: &Profile) -> Option<Self> {
        let (fragment, passes) = match programs {
            [passes @ .., last] if last.stage == Stage::Fragment => (Some(*last), passes),
            _ => (None, programs),
        };
        let (vertex, geometry) = match *passes {
            [vertex] => (vertex, None),
            [vertex, geometry] if geometry.stage == Stage::Geometry && !geometry.is_generated => {
                (vertex, Some(geometry))
            }
            _ => return None,
        };
        if vertex.stage.host() != Stage::Vertex
            || state.topology == InputTopology::Patches
            || is_native(vertex, geometry, fragment, state, &profile.traits)
        {
            return None;
        }

        let mut outputs = AttributeSet::default();
        let mut states = Vec::with_capacity(programs.len());
        for program in passes {
            let written = outputs;
            outputs = program.interface.outputs;
            if program.stage == Stage::Geometry && program.header.geometry_passthrough() {
                outputs = outputs | (written & state.passthrough);
            }
            let mut stage = StageState::of_pass(program, written, outputs, state);
            // A fetched attribute is four words, whatever its format.
            let bound = stage.shader.attributes.iter_mut().filter(|ty| **ty != AttributeType::Disabled);
            bound.for_each(|ty| *ty = AttributeType::default());
            if geometry.is_none() {
                stage.shader.topology = state.topology;
            }
            states.push(stage);
        }

        let reads_numbers = fragment.is_some_and(|it| it.interface.inputs.row(NUMBERS_ROW) & 0b111 != 0);
        let numbers = reads_numbers.then_some(match state.topology {
            _ if geometry.is_some() && outputs.contains(attribute::PRIMITIVE_ID) => Numbers::Written,
            InputTopology::Quads => Numbers::Quads,
            _ => Numbers::Triangles,
        });
        let topology = match drawn_corners(geometry.unwrap_or(vertex), state.topology) {
            1 => InputTopology::Points,
            _ => InputTopology::Triangles,
        };
        let state = &ShaderState { topology, attributes: Default::default(), ..state.clone() };
        let redraw = redraw::program(outputs);
        let drawing: Vec<&Program> = [&redraw].into_iter().chain(fragment).collect();
        if fragment.is_some() {
            let stage = StageState::new(&drawing, 1, state);
            let reader =
                StageState { written: redraw.interface.outputs, role: Some(Role::ReadsNumbers), ..stage.clone() };
            states.push(if reads_numbers { reader } else { stage });
        }
        let mut stage =
            StageState { role: Some(Role::Redraw { outputs, numbers }), ..StageState::new(&drawing, 0, state) };
        stage.shader.feedback.clear();
        Some(Self { states, redraw: (redraw, stage) })
    }

    /// The state of each of the programs. Each pass is a pipeline of its own, so its bindings are numbered apart.
    pub fn states(&self) -> &[StageState] {
        &self.states
    }

    /// The vertex program that draws what the passes made, and its state. It comes before the fragment program.
    /// Equal states come with equal programs.
    pub fn redraw(&self) -> (&Program, &StageState) {
        (&self.redraw.0, &self.redraw.1)
    }
}

/// The row of the primitive id, the layer and the viewport.
const NUMBERS_ROW: u32 = attribute::PRIMITIVE_ID / 16;

fn is_native(
    vertex: &Program,
    geometry: Option<&Program>,
    fragment: Option<&Program>,
    state: &ShaderState,
    traits: &Traits,
) -> bool {
    let has_adjacency = matches!(state.topology, InputTopology::LinesAdjacency | InputTopology::TrianglesAdjacency);
    let reads_id = || fragment.is_some_and(|it| it.interface.inputs.contains(attribute::PRIMITIVE_ID));
    let stores = || [vertex].into_iter().chain(geometry).flat_map(Program::bodies).any(writes_memory);
    let needs_point_size = |geometry: &Program| {
        let is_sized = state.fixed_point_size || geometry.interface.outputs.contains(attribute::POINT_SIZE);
        geometry.interface.inputs.contains(attribute::POINT_SIZE)
            || is_sized && drawn_corners(geometry, state.topology) == 1
    };
    (traits.geometry || !(geometry.is_some() || has_adjacency || !traits.tessellation && reads_id()))
        && (traits.vertex_stores || !stores())
        && (traits.transform_feedback || state.feedback.is_empty())
        && (traits.geometry_streams || state.feedback.iter().all(|buffer| buffer.stream == 0))
        && (traits.late_point_size || !geometry.is_some_and(needs_point_size))
}

fn writes_memory(body: &Body) -> bool {
    let mut stores = body.insts.iter().filter(|inst| matches!(inst.op, Op::Store | Op::StoreBits | Op::Atomic));
    stores.any(|inst| body.inst(inst.a()).op == Op::GlobalPointer)
        || body.texture_ops.iter().any(|op| matches!(op.access, Access::Write(..) | Access::Atomic(..)))
}

/// The vertices of each primitive that leaves `program`.
fn drawn_corners(program: &Program, topology: InputTopology) -> u32 {
    let emits = program.stage == Stage::Geometry && !program.header.geometry_passthrough();
    match (emits, program.header.output_topology(), topology) {
        (true, Some(OutputTopology::Points), _) | (false, _, InputTopology::Points) => 1,
        (true, Some(OutputTopology::LineStrip), _)
        | (false, _, InputTopology::Lines | InputTopology::LinesAdjacency) => 2,
        _ => 3,
    }
}
