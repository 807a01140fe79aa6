//! What translating a case's programs takes.

use anyhow::{Context, ensure};
use ash::vk;
use heaviside::{FixedState, PoolSizes, Targets};
use heaviside_recompiler::{
    AttributeType, Bindings, CompareOp, CompiledStage, Compiler, ConstantAddress, Conventions, Environment,
    InputTopology, Profile, Program, Result, ShaderState, SliceEnvironment, Stage, StageInput, TextureFacts,
};

use super::{Case, Draw, Step, Target, Texture, Topology};

/// The low bits of a handle that index the texture pool. The rest index the sampler pool.
pub const TEXTURE_ID_BITS: u32 = 20;

/// The texture that a handle names.
pub fn texture_id(handle: u32) -> u32 {
    handle & ((1 << TEXTURE_ID_BITS) - 1)
}

impl Case {
    /// The habits of the driver that goes with the case's compiler.
    pub fn conventions(&self, stage: Stage) -> Conventions {
        let conventions = match self.compiler.as_str() {
            "uam" => Conventions::deko3d(stage),
            "nvn" => Conventions::nvn(stage),
            "nak" => Conventions::mesa(),
            _ => Conventions::default(),
        };
        Conventions { texture_slot: self.texture_cbuf, ..conventions }
    }

    /// The state that reaches the SPIR-V during `draw`, or during a dispatch.
    pub fn shader_state(&self, draw: Option<&Draw>) -> ShaderState {
        let colors = self.target.as_ref().map_or(&[][..], |target| &target.colors);
        let attribute = |location| draw?.attributes.iter().find(|it| usize::from(it.location) == location);
        ShaderState {
            attributes: std::array::from_fn(|location| {
                attribute(location).map_or(AttributeType::Disabled, |it| it.format.attribute_type())
            }),
            topology: draw.map(|draw| draw.topology.input()).unwrap_or_default(),
            tessellation: self.state.tess.unwrap_or_default(),
            depth_mode: self.state.depth_mode,
            fixed_point_size: self.state.point_size.is_some(),
            clip_distances: self.state.clip_distances,
            y_negate: self.state.y_negate,
            early_z: self.state.early_z,
            alpha_test: self.state.alpha_test.map_or(CompareOp::Always, |test| test.op),
            targets: std::array::from_fn(|index| colors.get(index).map(|format| format.components())),
            launch: self.programs.get(&Stage::Compute).map(|program| program.launch()).unwrap_or_default(),
            ..self.state.shader.clone()
        }
    }

    /// The rest of the state of `draw`. Its n-th attribute has vertex binding n.
    pub fn fixed_state(&self, draw: &Draw) -> anyhow::Result<FixedState> {
        let targets = self.target.as_ref().context("the case has no target")?.formats()?;
        let mut fixed = FixedState { targets, ..FixedState::default() };
        let input = &mut fixed.vertex_input;
        ensure!(draw.attributes.len() <= input.bindings.len(), "there are too many attributes");
        for (binding, attribute) in draw.attributes.iter().enumerate() {
            let slot = input.attributes.get_mut(usize::from(attribute.location));
            let slot = slot.with_context(|| format!("there is no attribute location {}", attribute.location))?;
            (slot.format, slot.binding) = (attribute.format.vk, binding as u8);
            input.bindings[binding].stride = attribute.stride;
            input.bindings[binding].per_instance = attribute.per_instance;
        }
        fixed.assembly.topology = vk::PrimitiveTopology::from_raw(draw.topology as i32);
        fixed.assembly.patch_vertices = self.state.patch_vertices;
        fixed.raster.front_face = vk::FrontFace::from_raw(self.state.front_face as i32);
        if let Some(op) = self.state.depth_test {
            (fixed.depth_stencil.depth_test, fixed.depth_stencil.depth_write) = (true, true);
            fixed.depth_stencil.depth_compare = vk::CompareOp::from_raw(op as i32);
        }
        Ok(fixed)
    }

    /// The sizes of pools that hold all of the case's textures and samplers.
    pub fn pool_sizes(&self) -> PoolSizes {
        let size = |last: Option<u32>| last.unwrap_or(0).saturating_add(1);
        PoolSizes {
            textures: size(self.textures.iter().map(|texture| texture.id).max()),
            samplers: size(self.samplers.iter().map(|sampler| sampler.id).max()),
        }
    }

    /// The guest's state as of the first draw or dispatch.
    pub fn first_pipeline(&self) -> FirstPipeline<'_> {
        let mut constant_buffers = [[&[][..]; ConstantAddress::SLOTS]; Stage::ALL.len()];
        let mut draw = None;
        for step in &self.steps {
            match step {
                Step::Cbuf { stage, index, data } => {
                    if let Some(slot) = constant_buffers[stage.host() as usize].get_mut(usize::from(*index)) {
                        *slot = data;
                    }
                }
                Step::Draw(first) => {
                    draw = Some(first);
                    break;
                }
                Step::Dispatch { .. } => break,
                _ => {}
            }
        }
        let mut textures: Vec<_> = self.textures.iter().map(|texture| (texture.id, texture.facts())).collect();
        textures.sort_by_key(|&(id, _)| id);
        let conventions = Stage::ALL.map(|stage| self.conventions(stage));
        FirstPipeline { case: self, draw, state: self.shader_state(draw), constant_buffers, conventions, textures }
    }
}

impl Target {
    /// Its formats, as a pipeline takes them.
    pub fn formats(&self) -> anyhow::Result<Targets> {
        let mut targets = Targets::default();
        ensure!(self.colors.len() <= targets.colors.len(), "there are too many colour attachments");
        targets.colors.iter_mut().zip(&self.colors).for_each(|(slot, format)| *slot = format.vk);
        targets.depth_stencil = self.depth.map_or(vk::Format::UNDEFINED, |format| format.vk);
        Ok(targets)
    }
}

impl Texture {
    /// What its descriptor would say.
    pub fn facts(&self) -> TextureFacts {
        TextureFacts {
            shape: Some(self.shape),
            components: self.format.components(),
            format: self.format.storage(),
            unnormalized: self.unnormalized,
            ..TextureFacts::default()
        }
    }
}

impl Topology {
    fn input(self) -> InputTopology {
        match self {
            Self::Points => InputTopology::Points,
            Self::Lines | Self::LineStrip => InputTopology::Lines,
            Self::Triangles | Self::TriangleStrip | Self::TriangleFan => InputTopology::Triangles,
            Self::LinesAdjacency | Self::LineStripAdjacency => InputTopology::LinesAdjacency,
            Self::TrianglesAdjacency | Self::TriangleStripAdjacency => InputTopology::TrianglesAdjacency,
            Self::Patches => InputTopology::Patches,
        }
    }
}

/// The pipeline of a case's first draw or dispatch.
#[derive(Clone, Debug)]
pub struct FirstPipeline<'a> {
    /// The case.
    pub case: &'a Case,
    /// The first draw; `None` for a compute case.
    pub draw: Option<&'a Draw>,
    /// The state that reaches the SPIR-V.
    pub state: ShaderState,
    constant_buffers: [[&'a [u8]; ConstantAddress::SLOTS]; Stage::ALL.len()],
    conventions: [Conventions; Stage::ALL.len()],
    /// By pool index, sorted.
    textures: Vec<(u32, TextureFacts)>,
}

impl FirstPipeline<'_> {
    /// The stages that have a program, in pipeline order.
    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        self.case.programs.keys().copied()
    }

    /// What parsing `stage` reads. A stage without a program has no code.
    pub fn environment(&self, stage: Stage) -> SliceEnvironment<'_> {
        let program = self.case.programs.get(&stage);
        SliceEnvironment {
            code: program.map_or(&[], |program| &program.code),
            constant_buffers: &self.constant_buffers[stage.host() as usize],
            conventions: self.conventions[stage as usize],
            start_offset: program.map_or(0, |program| program.start_offset),
        }
    }

    /// The facts for each of the program's textures.
    pub fn texture_facts(&self, program: &Program) -> Vec<TextureFacts> {
        let mut environment = self.environment(program.stage());
        let facts = program.textures().iter().map(|texture| {
            (0..texture.handle.count.max(1)).find_map(|element| {
                let handle = texture.handle.resolve(element, |word| environment.constant(word).unwrap_or(0));
                let index = self.textures.binary_search_by_key(&texture_id(handle), |&(id, _)| id).ok()?;
                Some(self.textures[index].1)
            })
        });
        facts.map(Option::unwrap_or_default).collect()
    }

    /// Goes from the machine code to the SPIR-V and reflection of all stages, with one descriptor set.
    pub fn translate(&self, compiler: &mut Compiler, profile: &Profile) -> Result<Vec<CompiledStage>> {
        let mut parsed = Vec::with_capacity(self.case.programs.len());
        for stage in self.stages() {
            let program = compiler.parse(stage, &mut self.environment(stage))?;
            parsed.push((self.texture_facts(&program), program));
        }
        let inputs: Vec<_> = parsed.iter().map(|(textures, program)| StageInput { program, textures }).collect();
        compiler.compile(&inputs, &self.state, profile, &mut Bindings::single_set())
    }
}
