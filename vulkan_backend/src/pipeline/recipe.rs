//! All that a pipeline is made from, and which of it each library depends on.

use std::sync::Arc;

use ash::vk;
use heaviside_recompiler::prepass::Kernel;
use heaviside_recompiler::{CompiledStage, DepthMode, Stage, Uses};

use super::{Layout, PipelineFactory};
use crate::binding::{Plan, list_topology};
use crate::{Assembly, Error, FixedState, Key, Result};

/// A compiled stage, with a key for what the driver sees of it.
#[derive(Debug)]
pub struct Module {
    compiled: CompiledStage,
    key: Key,
}

impl Module {
    /// Wraps a compiled stage.
    pub fn new(compiled: CompiledStage) -> Self {
        let key = Key::of(&(&compiled.spirv, compiled.reflection.required_subgroup_size));
        Self { compiled, key }
    }

    /// The SPIR-V and its reflection.
    pub fn compiled(&self) -> &CompiledStage {
        &self.compiled
    }
}

/// The modules of a pipeline, with their layout and the way to fill it.
pub struct Shaders {
    pub(crate) modules: Vec<Arc<Module>>,
    pub(crate) layout: Arc<Layout>,
    pub(crate) plan: Plan,
    pub(crate) uses: Uses,
    pub(crate) color_components: u32,
    pub(crate) vertex_inputs: u32,
    /// The vertex program and any geometry program, if they run in compute before `modules` draw.
    pub(crate) passes: Vec<Arc<Shaders>>,
    /// Whether this is one of those, or a kernel.
    pub(crate) is_pass: bool,
}

impl Shaders {
    fn has(&self, stage: Stage) -> bool {
        self.modules.iter().any(|module| module.compiled.runs_as() == stage)
    }
}

/// One of the four libraries of a graphics pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Vertex input and primitive assembly.
    VertexInput,
    /// The stages before the rasteriser, and its state.
    PreRaster,
    /// The fragment stage, and the depth and stencil tests.
    Fragment,
    /// Blending and the targets.
    Output,
}

impl Part {
    /// The parts that make a pipeline.
    pub const ALL: [Self; 4] = [Self::VertexInput, Self::PreRaster, Self::Fragment, Self::Output];

    /// Whether the part holds shaders, and so takes the driver long to build.
    pub fn has_shaders(self) -> bool {
        self.set().is_some()
    }

    pub(super) fn set(self) -> Option<usize> {
        match self {
            Self::PreRaster => Some(0),
            Self::Fragment => Some(1),
            Self::VertexInput | Self::Output => None,
        }
    }
}

/// All that a pipeline is made from. Recipes with equal keys give equal pipelines.
pub struct Recipe {
    pub(super) shaders: Arc<Shaders>,
    pub(super) fixed: FixedState,
    pub(super) negative_depth: bool,
    has_render_pass: bool,
}

impl Recipe {
    /// The key of the whole pipeline.
    pub fn key(&self) -> Key {
        let modules: Vec<_> = self.shaders.modules.iter().map(|module| module.key).collect();
        Key::of(&(modules, self.shaders.layout.key, self.fixed, self.negative_depth))
    }

    /// Whether it can be made from libraries.
    pub fn is_linkable(&self) -> bool {
        self.shaders.layout.independent && !self.fixed.raster.discard
    }

    /// The key of one library: all that the part reads, and nothing else.
    pub fn library_key(&self, part: Part) -> Key {
        let FixedState { vertex_input, assembly, raster, multisample, depth_stencil, blend, targets } = &self.fixed;
        let modules: Vec<_> = self.modules_of(part).map(|module| module.key).collect();
        let set = part.set().and_then(|set| self.shaders.layout.sets[set].as_ref()).map(|set| set.key);
        let shaders = (part, modules, set, self.has_render_pass.then_some(targets));
        match part {
            Part::VertexInput => Key::of(&(part, vertex_input, assembly.topology, assembly.primitive_restart)),
            Part::PreRaster => Key::of(&(shaders, raster, assembly.patch_vertices, self.negative_depth)),
            Part::Fragment => Key::of(&(shaders, depth_stencil, multisample, targets.samples)),
            Part::Output => Key::of(&(part, blend, multisample, targets)),
        }
    }

    pub(super) fn modules_of(&self, part: Part) -> impl Iterator<Item = &Arc<Module>> {
        let part_of = |stage| if stage == Stage::Fragment { Part::Fragment } else { Part::PreRaster };
        self.shaders.modules.iter().filter(move |module| part_of(module.compiled.stage) == part)
    }
}

impl PipelineFactory {
    /// Joins the modules of a pipeline, given in pipeline order.
    /// `for_libraries` says that they were numbered by [`Bindings::split_sets`](heaviside_recompiler::Bindings).
    pub fn shaders(&self, mut modules: Vec<Arc<Module>>, for_libraries: bool) -> Result<Shaders> {
        let passes: Vec<_> = modules.extract_if(.., |module| module.compiled.reflection.pass.is_some()).collect();
        let mut shaders = self.join(modules, for_libraries)?;
        for module in passes {
            let pass = self.pass(module)?;
            shaders.uses |= pass.uses;
            shaders.vertex_inputs |= if shaders.passes.is_empty() { pass.vertex_inputs } else { 0 };
            shaders.passes.push(pass);
        }
        Ok(shaders)
    }

    /// The compute shaders that must run before `shaders` draw: for most, none.
    /// `records` says whether transform feedback is on.
    pub fn prepass(&self, shaders: &Shaders, records: bool) -> Result<Vec<Arc<Shaders>>> {
        if shaders.passes.is_empty() {
            return Ok(Vec::new());
        }
        let kernels = self.kernels.get_or_init(|| Kernel::ALL.map(|kernel| Arc::new(Module::new(kernel.compile()))));
        let kernels = if records { kernels } else { &kernels[..Kernel::CountFeedback as usize] };
        shaders.passes.iter().cloned().map(Ok).chain(kernels.iter().map(|kernel| self.pass(kernel.clone()))).collect()
    }

    fn pass(&self, module: Arc<Module>) -> Result<Arc<Shaders>> {
        Ok(Arc::new(Shaders { is_pass: true, ..self.join(vec![module], false)? }))
    }

    fn join(&self, modules: Vec<Arc<Module>>, for_libraries: bool) -> Result<Shaders> {
        let stages: Vec<_> = modules.iter().map(|module| module.compiled()).collect();
        let bind_point = match stages[..] {
            [alone] if alone.runs_as() == Stage::Compute => vk::PipelineBindPoint::COMPUTE,
            [CompiledStage { stage: Stage::Vertex, .. }, ..] => vk::PipelineBindPoint::GRAPHICS,
            _ => return Err(Error::Invalid("a pipeline needs a vertex program, or a compute program alone")),
        };
        let plan = Plan::new(&stages, self.options.pools)?;
        let layout = self.layout(&plan, bind_point, for_libraries)?;
        let reflections = || stages.iter().map(|stage| &stage.reflection);
        let uses = reflections().fold(Uses::empty(), |uses, reflection| uses | reflection.uses);
        let color_components = reflections().fold(0, |written, reflection| written | reflection.color_components);
        let vertex_inputs =
            (stages[0].reflection.inputs.rows() >> (heaviside_recompiler::attribute::GENERIC / 16)) as u32;
        Ok(Shaders { modules, layout, plan, uses, color_components, vertex_inputs, passes: Vec::new(), is_pass: false })
    }

    /// Pairs shaders with state, or tells why they make no pipeline.
    pub fn recipe(&self, shaders: Arc<Shaders>, fixed: &FixedState, depth_mode: DepthMode) -> Result<Recipe> {
        let has_render_pass = self.options.render_pass.is_some();
        if shaders.has(Stage::Compute) {
            return Ok(Recipe { shaders, fixed: FixedState::default(), negative_depth: false, has_render_pass });
        }
        let traits = &self.device.profile().traits;
        let stages: Vec<_> = shaders.modules.iter().map(|module| module.compiled()).collect();
        let mut fixed = *fixed;
        if let Some(pass) = shaders.passes.last().and_then(|last| last.modules[0].compiled.reflection.pass) {
            fixed.assembly = Assembly { topology: list_topology(pass.corners), ..Assembly::default() };
        }
        let mut fixed = fixed.reduced(&stages, traits, self.options.dynamic_states);
        fixed.fit_to(&self.device, &stages);
        check_stages(&shaders, &fixed)?;
        fixed.check(&self.device)?;
        if !has_render_pass && !self.device.backend().dynamic_rendering {
            return Err(Error::Unsupported("dynamic rendering, and no render pass callback was given"));
        }
        let negative_depth = depth_mode == DepthMode::MinusOneToOne && traits.depth_clip_control;
        Ok(Recipe { shaders, fixed, negative_depth, has_render_pass })
    }
}

fn check_stages(shaders: &Shaders, fixed: &FixedState) -> Result<()> {
    let tessellates = shaders.has(Stage::TessEval);
    if tessellates != shaders.has(Stage::TessControl) {
        return Err(Error::Invalid("tessellation needs both a control and an evaluation program"));
    }
    if tessellates != (fixed.assembly.topology == vk::PrimitiveTopology::PATCH_LIST) {
        return Err(Error::Invalid("tessellation programs and the patch topology need each other"));
    }
    Ok(())
}
