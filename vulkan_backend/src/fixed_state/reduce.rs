//! Where fixed-function state and shaders meet: what they read of it, and what they make pointless.

use ash::vk;
use heaviside_recompiler::{CompiledStage, ComponentType, InputTopology, ShaderState, Stage, Traits};

use super::{DynamicStates, FixedState, TargetBlend, VertexAttribute, format};
use crate::device::{Device, Feature};

impl FixedState {
    /// Sets the fields of `state` that follow from this: `attributes`, `targets`, `dual_source` and `topology`.
    /// A topology of [`InputTopology::Quads`] stays while the host draws triangles. Tells whether any changed.
    pub fn derive(&self, state: &mut ShaderState) -> bool {
        use vk::PrimitiveTopology as Topology;
        let derived = |state: &ShaderState| {
            (state.attributes.map(|it| it as u8), state.targets, state.dual_source, state.topology)
        };
        let before = derived(state);
        state.attributes = self.vertex_input.attributes.map(|attribute| format::attribute_type(attribute.format));
        state.targets = self.targets.colors.map(format::component_type);
        state.dual_source = self.blend.targets[0].reads_second_source();
        state.topology = match self.assembly.topology {
            Topology::POINT_LIST => InputTopology::Points,
            Topology::LINE_LIST | Topology::LINE_STRIP => InputTopology::Lines,
            Topology::LINE_LIST_WITH_ADJACENCY | Topology::LINE_STRIP_WITH_ADJACENCY => InputTopology::LinesAdjacency,
            Topology::TRIANGLE_LIST_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
                InputTopology::TrianglesAdjacency
            }
            Topology::PATCH_LIST => InputTopology::Patches,
            _ if state.topology == InputTopology::Quads => InputTopology::Quads,
            _ => InputTopology::Triangles,
        };
        before != derived(state)
    }

    /// The state that a pipeline of `stages` is created with. Whatever cannot change a picture is reset, so that more
    /// pipelines and libraries are equal.
    pub(crate) fn reduced(mut self, stages: &[&CompiledStage], traits: &Traits, dynamic: DynamicStates) -> Self {
        let reflection = |stage| stages.iter().find(|it| it.stage == stage).map(|it| &it.reflection);
        let inputs = reflection(Stage::Vertex).map(|it| it.inputs).unwrap_or_default();
        for (location, attribute) in (0..).zip(&mut self.vertex_input.attributes) {
            if inputs.generic(location) == 0 {
                *attribute = VertexAttribute::default();
            } else if !traits.scaled_vertex_formats {
                attribute.format = format::unscaled(attribute.format);
            }
        }
        if self.assembly.topology != vk::PrimitiveTopology::PATCH_LIST {
            self.assembly.patch_vertices = 3;
        }

        let depth_stencil = &mut self.depth_stencil;
        let has_depth = self.targets.depth_format() != vk::Format::UNDEFINED;
        depth_stencil.depth_bounds_test &= has_depth;
        if !(depth_stencil.depth_test && has_depth) {
            depth_stencil.disable_depth();
        }
        if !depth_stencil.stencil_test || self.targets.stencil_format() == vk::Format::UNDEFINED {
            depth_stencil.disable_stencil();
        }

        let written = reflection(Stage::Fragment).map_or(0, |it| it.color_components);
        for ((index, target), format) in (0..).zip(&mut self.blend.targets).zip(self.targets.colors) {
            let components = format::component_type(format);
            let mask = if components.is_some() { written >> (4 * index) } else { 0 };
            let write_mask = target.write_mask & vk::ColorComponentFlags::from_raw(mask & 0xf);
            let blends = target.enable && components == Some(ComponentType::Float);
            *target = TargetBlend { write_mask, ..if blends { *target } else { TargetBlend::default() } };
        }
        if !self.blend.logic_op_enable && !dynamic.contains(DynamicStates::LOGIC_OP_ENABLE) {
            self.blend.logic_op = vk::LogicOp::default();
        }
        self.mask_dynamic(dynamic);
        self
    }

    /// Turns off what only refines a picture, where the device cannot do it.
    pub(crate) fn fit_to(&mut self, device: &Device, stages: &[&CompiledStage]) {
        use vk::PrimitiveTopology as Topology;
        let Self { assembly, raster, multisample, .. } = self;
        let restarts = [
            Topology::LINE_STRIP,
            Topology::TRIANGLE_STRIP,
            Topology::TRIANGLE_FAN,
            Topology::LINE_STRIP_WITH_ADJACENCY,
            Topology::TRIANGLE_STRIP_WITH_ADJACENCY,
        ];
        assembly.primitive_restart &= restarts.contains(&assembly.topology)
            || assembly.topology != Topology::PATCH_LIST && device.has(Feature::PrimitiveTopologyListRestart);
        multisample.sample_shading &= device.has(Feature::SampleRateShading);
        raster.provoking_vertex_last &= device.has(Feature::ProvokingVertexLast);
        // Vulkan forbids smooth lines together with any of these.
        let per_sample = multisample.sample_shading || multisample.alpha_to_coverage || multisample.alpha_to_one;
        raster.smooth_lines &= device.has(Feature::SmoothLines) && !per_sample;
        // Only triangles can be rasterised so on every device that has the extension.
        raster.conservative = raster.conservative
            && device.has(Feature::ConservativeRasterization)
            && rasterises_triangles(stages, assembly.topology);
    }
}

/// A geometry or evaluation stage decides that in place of the topology.
fn rasterises_triangles(stages: &[&CompiledStage], topology: vk::PrimitiveTopology) -> bool {
    use vk::PrimitiveTopology as Topology;
    /// SPIR-V's `PointMode`, `Isolines`, `OutputPoints` and `OutputLineStrip`.
    const POINTS_OR_LINES: [u32; 4] = [10, 25, 27, 28];
    match stages.iter().rfind(|it| matches!(it.stage, Stage::TessEval | Stage::Geometry)) {
        Some(last) => !execution_modes(&last.spirv).any(|mode| POINTS_OR_LINES.contains(&mode)),
        None => {
            (Topology::TRIANGLE_LIST..=Topology::TRIANGLE_FAN).contains(&topology)
                || (Topology::TRIANGLE_LIST_WITH_ADJACENCY..Topology::PATCH_LIST).contains(&topology)
        }
    }
}

fn execution_modes(spirv: &[u32]) -> impl Iterator<Item = u32> {
    const HEADER_WORDS: usize = 5;
    const OP_EXECUTION_MODE: u16 = 16;
    let mut rest = spirv.get(HEADER_WORDS..).unwrap_or_default();
    let instructions = std::iter::from_fn(move || rest.split_off(..(*rest.first()? as usize >> 16).max(1)));
    instructions.filter(|words| words[0] as u16 == OP_EXECUTION_MODE).filter_map(|words| words.get(2).copied())
}

impl TargetBlend {
    pub(crate) fn reads_second_source(&self) -> bool {
        let factors = [self.color.source, self.color.destination, self.alpha.source, self.alpha.destination];
        self.enable && factors.iter().any(|&factor| factor >= vk::BlendFactor::SRC1_COLOR)
    }
}

#[cfg(test)]
mod tests {
    use heaviside_recompiler::{
        Bindings, Compiler, Profile, SliceEnvironment, StageInput, TessDomain, TessOutput, isa,
    };
    use vk::PrimitiveTopology as Topology;

    use super::*;

    /// Whether a vertex program and then `later` give triangles.
    fn gives_triangles(topology: Topology, later: &[&str], adjust: fn(&mut ShaderState)) -> bool {
        let (mut compiler, mut state, mut fixed) = (Compiler::new(), ShaderState::default(), FixedState::default());
        fixed.assembly.topology = topology;
        fixed.derive(&mut state);
        adjust(&mut state);
        let parse = |header: &&str| {
            let program = isa::assemble(&format!(".stage {header}; EXIT")).unwrap();
            compiler.parse(program.stage, &mut SliceEnvironment::new(&program.code)).unwrap()
        };
        let programs: Vec<_> = ["vertex"].iter().chain(later).map(parse).collect();
        let inputs: Vec<_> = programs.iter().map(|program| StageInput { program, textures: &[] }).collect();
        let profile = Profile::builtin("nvidia").unwrap();
        let stages = compiler.compile(&inputs, &state, &profile, &mut Bindings::single_set()).unwrap();
        rasterises_triangles(&stages.iter().collect::<Vec<_>>(), topology)
    }

    #[test]
    fn the_last_stage_decides_what_is_rasterised() {
        let [lines, strips] = ["geometry; .output_topology line_strip", "geometry; .output_topology triangle_strip"];
        assert!(gives_triangles(Topology::TRIANGLE_STRIP_WITH_ADJACENCY, &[], |_| {}));
        assert!(!gives_triangles(Topology::LINE_STRIP_WITH_ADJACENCY, &[], |_| {}));
        assert!(gives_triangles(Topology::POINT_LIST, &[strips], |_| {}));
        assert!(!gives_triangles(Topology::TRIANGLE_LIST, &[lines], |_| {}));
        assert!(!gives_triangles(Topology::POINT_LIST, &["geometry; .passthrough"], |_| {}));

        let tessellated = |adjust| gives_triangles(Topology::PATCH_LIST, &["tess_control", "tess_eval"], adjust);
        assert!(tessellated(|_| {}));
        assert!(!tessellated(|state| state.tessellation.domain = TessDomain::Isolines));
        assert!(!tessellated(|state| state.tessellation.output = TessOutput::Points));
    }
}
