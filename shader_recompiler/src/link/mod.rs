//! Reduces a pipeline's state and neighbouring stages to what one stage's SPIR-V depends on.

mod locations;
mod pipeline;

pub(crate) use locations::{
    CLIP_ROWS, POINT_SIZE_ROW, clip_distances, copy_location, default_word, has_location, location, patch_location,
};
pub use pipeline::{LinkedStage, StageSource};

use crate::attribute::{self, AttributeSet, set_bits};
use crate::ir::{Features, SystemValue};
use crate::lower::mixed_interpolation;
use crate::prepass::Role;
use crate::{AttributeType, InputTopology, OutputTopology, Program, ShaderState, Stage, TessDomain, TessOutput};

/// The part of a pipeline's state that one stage reads. Stages whose program, texture facts, `StageState` and
/// [first binding](crate::Bindings::next) are equal have equal SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StageState {
    /// With defaults for all that the stage doesn't read.
    pub(crate) shader: ShaderState,
    /// What the stage before writes, as far as that matters here.
    pub(crate) written: AttributeSet,
    pub(crate) patch_written: AttributeSet,
    /// The numbered output rows that get a variable, one bit each.
    pub(crate) kept_rows: u64,
    /// Whether the rasteriser comes next.
    pub(crate) is_last: bool,
    /// Whether it does, and is given points.
    pub(crate) draws_points: bool,
    /// Whether a fragment program comes next, and if so whether it reads the clip distances.
    pub(crate) fragment_reads_clip: Option<bool>,
    /// The rows that reach the fragment program in one copy, and in a second: see [`mixed_interpolation`].
    pub(crate) mixed_rows: [u64; 2],
    /// What it is to the pipeline's prepass.
    pub(crate) role: Option<Role>,
}

impl StageState {
    /// The state of `programs[index]`. The programs are in pipeline order, with VertexA combined.
    /// This is for a device that needs no other stages: [`Compiler::link`](crate::Compiler::link) serves any.
    ///
    /// # Panics
    /// If `index` is out of range.
    pub fn new(programs: &[&Program], index: usize, state: &ShaderState) -> Self {
        let (program, previous) = (programs[index], index.checked_sub(1).map(|before| programs[before]));
        let stage = program.stage().host();
        let is_last = matches!(stage, Stage::Vertex | Stage::TessEval | Stage::Geometry)
            && programs.get(index + 1).is_none_or(|next| next.stage() == Stage::Fragment);
        let draws_points = is_last
            && match stage {
                Stage::Geometry if program.is_passthrough() => geometry_input(state) == InputTopology::Points,
                Stage::Geometry => program.header().output_topology() == Some(OutputTopology::Points),
                Stage::TessEval => state.tessellation.output == TessOutput::Points,
                _ => state.topology == InputTopology::Points,
            };

        let mixed_rows = match programs {
            [.., _, fragment] if fragment.stage() == Stage::Fragment && index + 2 >= programs.len() => {
                let passed = outputs_of(programs, programs.len() - 2, state) & fragment.interface.inputs;
                mixed_interpolation::rows_to_copy(fragment.header(), passed.rows())
            }
            _ => [0; 2],
        };
        let (mut written, mut patch_written, mut clipped_by) = Default::default();
        if let Some(previous) = previous {
            (written, patch_written) = (
                outputs_of(programs, index - 1, state),
                previous.interface.patch_outputs & program.interface.patch_inputs,
            );
            // Where a legacy or per-patch attribute lies depends on all else that is written, as does an array's length.
            let inputs = &program.interface.inputs;
            clipped_by = if stage == Stage::Fragment { state.clip_distances & clip_distances(&written) } else { 0 };
            if !locations::has_legacy(inputs)
                && mixed_rows == [0; 2]
                && !program.is_passthrough()
                && !inputs.contains(attribute::POINT_SIZE)
                && patch_written == AttributeSet::default()
                && clip_distances(inputs) | clipped_by == 0
            {
                written = written & program.interface.inputs;
            }
        }
        let mut shader = read_by(program, is_last, draws_points, state);
        let distances = clip_distances(&outputs_of(programs, index, state));
        if is_last {
            shader.clip_distances = state.clip_distances & distances;
        }
        if program.is_passthrough() {
            shader.passthrough = handed_on(programs, index, state);
        }
        if stage == Stage::Fragment {
            shader.clip_distances = clipped_by;
        }
        let fragment = programs.get(index + 1).filter(|_| is_last && distances != 0);
        let fragment_reads_clip = fragment.map(|fragment| clip_distances(&fragment.interface.inputs) != 0);
        let kept_rows = match programs.get(index + 1) {
            next if !shader.feedback.is_empty() => read_rows(program, next),
            Some(next) if !is_last => !unread_builtin_rows(program, next),
            _ => u64::MAX,
        };
        Self {
            shader,
            written,
            patch_written,
            kept_rows,
            is_last,
            draws_points,
            fragment_reads_clip,
            mixed_rows,
            role: None,
        }
    }

    /// The state of a program that runs in compute, and so leaves the rasteriser's state to another.
    fn of_pass(programs: &[&Program], index: usize, state: &ShaderState) -> Self {
        let program = programs[index];
        let mut shader = read_by(program, false, false, state);
        // A fetched attribute is four words, whatever its format.
        let bound = shader.attributes.iter_mut().filter(|ty| **ty != AttributeType::Disabled);
        bound.for_each(|ty| *ty = AttributeType::default());
        if programs.get(index + 1).is_none_or(|next| next.stage() == Stage::Fragment) {
            shader.topology = state.topology;
        }
        if program.is_passthrough() {
            shader.passthrough = handed_on(programs, index, state);
        }
        Self {
            shader,
            written: programs[..index].last().map(|previous| previous.interface.outputs).unwrap_or_default(),
            role: Some(Role::Pass),
            is_last: false,
            draws_points: false,
            ..Self::new(&[program], 0, &ShaderState::default())
        }
    }
}

/// What `programs[index]` gives the next stage.
pub(crate) fn outputs_of(programs: &[&Program], index: usize, state: &ShaderState) -> AttributeSet {
    match programs[index] {
        program if program.is_passthrough() => with_handed_on(program, handed_on(programs, index, state)),
        program => program.interface.outputs,
    }
}

/// What the passthrough program `programs[index]` takes from each input vertex. Its own outputs come first.
fn handed_on(programs: &[&Program], index: usize, state: &ShaderState) -> AttributeSet {
    let program = programs[index];
    let written = programs[..index].last().map(|previous| previous.interface.outputs).unwrap_or_default();
    let mask = if program.is_generated { AttributeSet::ALL } else { state.passthrough };
    written & mask & !with_handed_on(program, AttributeSet::default())
}

/// All the outputs of a passthrough program. A geometry stage hides the primitive's number unless it writes it.
pub(crate) fn with_handed_on(program: &Program, handed_on: AttributeSet) -> AttributeSet {
    program.interface.outputs | handed_on | AttributeSet::of(attribute::PRIMITIVE_ID)
}

/// The primitives that reach a geometry program.
fn geometry_input(state: &ShaderState) -> InputTopology {
    match (state.topology, state.tessellation.output) {
        (InputTopology::Patches, TessOutput::Points) => InputTopology::Points,
        (InputTopology::Patches, _) if state.tessellation.domain == TessDomain::Isolines => InputTopology::Lines,
        (topology, _) => topology,
    }
}

/// The rows of built-in outputs that need no copy in a location, even on a device that lacks the built-in.
fn unread_builtin_rows(program: &Program, next: &Program) -> u64 {
    if program.features.contains(Features::READS_OUTPUTS) || next.is_passthrough() {
        return 0;
    }
    let inputs = &next.interface.inputs;
    let size = if inputs.contains(attribute::POINT_SIZE) { 0 } else { POINT_SIZE_ROW };
    program.interface.outputs.rows() & (CLIP_ROWS & !inputs.rows() | size)
}

/// The output rows that anything but transform feedback may read. The others leave their locations to it.
fn read_rows(program: &Program, fragment: Option<&&Program>) -> u64 {
    const FRONT_COLORS: u64 = 3 << (attribute::COLOR / 16);
    if program.features.contains(Features::READS_OUTPUTS) {
        return u64::MAX;
    }
    let handed_over = match &program.vertex_a {
        Some((vertex_a, _)) => vertex_a.interface.outputs.rows(),
        None if program.is_passthrough() => program.interface.outputs.rows(),
        None => 0,
    };
    let interpolated = fragment.map_or(0, |fragment| fragment.interface.inputs.rows());
    handed_over | interpolated | (interpolated & FRONT_COLORS) << 2 | CLIP_ROWS
}

/// `state`, with defaults for all that `program` doesn't read.
fn read_by(program: &Program, is_last: bool, draws_points: bool, state: &ShaderState) -> ShaderState {
    let interface = &program.interface;
    let mut read = ShaderState {
        resolution_scaling: state.resolution_scaling,
        exact_floats: state.exact_floats,
        debug_names: state.debug_names,
        y_negate: state.y_negate && interface.reads(SystemValue::YDirection),
        ..ShaderState::default()
    };
    match program.stage() {
        Stage::VertexA | Stage::Vertex => {
            for location in set_bits(interface.inputs.rows() >> (attribute::GENERIC / 16) & 0xffff_ffff) {
                read.attributes[location as usize] = state.attributes[location as usize];
            }
            read.host_draw_parameters = state.host_draw_parameters;
        }
        Stage::TessControl => {}
        Stage::TessEval => read.tessellation = state.tessellation,
        Stage::Geometry => read.topology = geometry_input(state),
        Stage::Fragment => {
            if interface.inputs.contains(attribute::PRIMITIVE_ID) && state.topology == InputTopology::Quads {
                read.topology = state.topology;
            }
            if interface.inputs.rows() >> (attribute::COLOR / 16) & 3 != 0 {
                (read.two_sided_color, read.flat_color) = (state.two_sided_color, state.flat_color);
            }
            let header = program.header();
            for (target, kept) in read.targets.iter_mut().enumerate() {
                let is_written = header.color_components() >> (target * 4) & 0xf != 0 || !header.multiple_targets();
                *kept = state.targets[target].filter(|_| is_written);
            }
            (read.early_z, read.dual_source) = (state.early_z, state.dual_source);
            (read.alpha_test, read.alpha_dither) = (state.alpha_test, state.alpha_dither);
        }
        Stage::Compute => read.launch = state.launch,
    }
    if is_last {
        read.feedback.clone_from(&state.feedback);
        (read.depth_mode, read.viewport_transform) = (state.depth_mode, state.viewport_transform);
        read.fixed_point_size = state.fixed_point_size && draws_points;
    }
    read
}
