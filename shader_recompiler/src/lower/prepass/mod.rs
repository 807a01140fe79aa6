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
//! [`Compiler::link`](crate::Compiler::link) decides on a prepass. A generated vertex program draws the last list.
//! Each thread has its own place in a list, so primitives keep their order. Sizes, formats and topologies are data in
//! the [`layout`], and make no new module.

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
use crate::{InputTopology, OutputTopology, Profile, Program, ShaderState, Stage, StageState, Traits, link};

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
    /// A guest program that runs in compute.
    Pass,
    /// The generated vertex program, for vertices that have the `stored` words.
    Redraw { stored: AttributeSet, numbers: Option<Numbers> },
    /// A fragment program that reads the primitive id, the layer or the viewport.
    ReadsNumbers { location: u32 },
}

/// How the primitive id, the layer and the viewport reach the fragment stage, whose built-ins know only the redraw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Numbers {
    /// The generic attribute that holds them.
    location: u32,
    /// Whether two triangles share an id.
    counts_quads: bool,
}

/// The plan for a pipeline whose first stages run in compute.
pub(crate) struct Prepass {
    passes: usize,
    stored: AttributeSet,
    numbers: Option<Numbers>,
    /// The state of the stages that draw.
    state: ShaderState,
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
            [vertex, geometry] if geometry.stage == Stage::Geometry => (vertex, Some(geometry)),
            _ => return None,
        };
        if vertex.stage.host() != Stage::Vertex
            || state.topology == InputTopology::Patches
            || is_native(vertex, geometry, fragment, state, &profile.traits)
        {
            return None;
        }

        let stored = link::outputs_of(passes, passes.len() - 1, state);
        let read = fragment.map(|it| it.interface.inputs).unwrap_or_default();
        let spare = (0..32).find(|&location| (stored | read).generic(location) == 0);
        let counts_quads = state.topology == InputTopology::Quads;
        let numbers =
            spare.filter(|_| read.row(NUMBERS_ROW) & 0b111 != 0).map(|location| Numbers { location, counts_quads });
        let topology = match drawn_corners(geometry.unwrap_or(vertex), state.topology) {
            1 => InputTopology::Points,
            2 => InputTopology::Lines,
            _ => InputTopology::Triangles,
        };
        let state = ShaderState { topology, attributes: Default::default(), ..state.clone() };
        Some(Self { passes: passes.len(), stored, numbers, state })
    }

    /// How many of the programs run in compute.
    pub fn passes(&self) -> usize {
        self.passes
    }

    /// The vertex program that draws what they made.
    pub fn redraw(&self) -> Program {
        redraw::program(self.stored, self.numbers)
    }

    /// The state of one of the stages that draw, the first of which is [`Self::redraw`].
    pub fn drawing_state(&self, programs: &[&Program], index: usize) -> StageState {
        let mut stage = StageState::new(programs, index, &self.state);
        stage.shader.feedback.clear();
        stage.role = match programs[index].stage {
            Stage::Vertex => Some(Role::Redraw { stored: self.stored, numbers: self.numbers }),
            Stage::Fragment => self.numbers.map(|Numbers { location, .. }| Role::ReadsNumbers { location }),
            _ => None,
        };
        if let Some(Numbers { location, .. }) = self.numbers {
            stage.kept_rows |= 1 << (attribute::GENERIC / 16 + location);
        }
        stage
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
        is_sized && drawn_corners(geometry, state.topology) == 1
    };
    let fits = |geometry: &Program| {
        input_components(vertex, geometry) <= traits.limits.geometry_inputs
            && (geometry.is_passthrough() || geometry.header.max_output_vertices() <= traits.limits.geometry_vertices)
    };
    (traits.geometry || !(geometry.is_some() || has_adjacency || !traits.tessellation && reads_id()))
        && geometry.is_none_or(fits)
        && (traits.vertex_stores || !stores())
        && (traits.transform_feedback || state.feedback.is_empty())
        && (traits.geometry_streams || state.feedback.iter().all(|buffer| buffer.stream == 0))
        && (traits.late_point_size || !geometry.is_some_and(needs_point_size))
}

/// What a geometry program's inputs count for: all locations up to the last that it reads, and its built-ins.
fn input_components(vertex: &Program, geometry: &Program) -> u32 {
    let written = &vertex.interface.outputs;
    let read = if geometry.is_passthrough() { *written } else { geometry.interface.inputs & *written };
    let numbered = attribute::set_bits(read.rows()).filter(|row| link::has_location(row * 16));
    let locations = numbered.map(|row| link::location(written, row) + 1).max().unwrap_or(0);
    let position = if read.row(attribute::POSITION / 16) != 0 { 4 } else { 0 };
    let distances =
        if link::clip_distances(&read) != 0 { 8 - link::clip_distances(written).leading_zeros() } else { 0 };
    locations * 4 + position + distances + u32::from(read.contains(attribute::POINT_SIZE))
}

fn writes_memory(body: &Body) -> bool {
    let mut stores = body.insts.iter().filter(|inst| matches!(inst.op, Op::Store | Op::StoreBits | Op::Atomic));
    stores.any(|inst| body.inst(inst.a()).op == Op::GlobalPointer)
        || body.texture_ops.iter().any(|op| matches!(op.access, Access::Write(..) | Access::Atomic(..)))
}

/// The vertices of each primitive that leaves `program`.
fn drawn_corners(program: &Program, topology: InputTopology) -> u32 {
    let emits = program.stage == Stage::Geometry && !program.is_passthrough();
    match (emits, program.header.output_topology(), topology) {
        (true, Some(OutputTopology::Points), _) | (false, _, InputTopology::Points) => 1,
        (true, Some(OutputTopology::LineStrip), _)
        | (false, _, InputTopology::Lines | InputTopology::LinesAdjacency) => 2,
        _ => 3,
    }
}
