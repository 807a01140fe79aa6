//! From SPIR-V and fixed-function state to pipelines: whole, or linked from libraries.

mod graphics;
mod layout;
mod recipe;
mod render_pass;
mod statistics;

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use ash::vk;
use heaviside_recompiler::prepass::Kernel;
use heaviside_recompiler::{CompiledStage, Profile, StageSet};
use parking_lot::Mutex;

use crate::device::Device;
use crate::error::failed;
use crate::{DynamicStates, Error, FixedState, Interner, Result, Targets};
pub(crate) use layout::{KindCounts, Layout, SETS, SetLayout, descriptor_type};
pub use recipe::{Module, Part, Recipe, Shaders};
pub use statistics::Statistic;

/// Gives a render pass whose first subpass draws to these targets, with [`Targets::color_count`] colour attachments.
///
/// It is called on any thread, and often for the same targets. The pass stays the emulator's, and must be compatible
/// with those that the draws are recorded in.
pub type RenderPassSource = Arc<dyn Fn(&Targets) -> Result<vk::RenderPass> + Send + Sync>;

/// How many textures and samplers a program that indexes the whole pools can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct PoolSizes {
    /// The entries of the texture pool.
    pub textures: u32,
    /// The entries of the sampler pool.
    pub samplers: u32,
}

/// What all the pipelines of a [`PipelineFactory`] have in common.
#[derive(Clone, Default)]
pub struct PipelineOptions {
    /// The states that the emulator sets with commands.
    pub dynamic_states: DynamicStates,
    /// Where render passes come from. Without it, pipelines are for dynamic rendering.
    pub render_pass: Option<RenderPassSource>,
    /// The driver's cache, or null.
    pub pipeline_cache: vk::PipelineCache,
    /// The sizes of the pools, if programs may index them.
    pub pools: Option<PoolSizes>,
}

/// Makes layouts and pipelines, on any number of threads. It keeps none of them alive.
pub struct PipelineFactory {
    device: Arc<Device>,
    options: PipelineOptions,
    dynamic_states: Vec<vk::DynamicState>,
    set_layouts: Interner<SetLayout>,
    layouts: Interner<Layout>,
    kernels: OnceLock<[Arc<Module>; Kernel::ALL.len()]>,
    /// Taken around the driver's compiler, where that cannot run twice at once.
    one_at_a_time: Option<Mutex<()>>,
}

/// A pipeline or a pipeline library. Dropping it destroys it.
pub struct Pipeline {
    device: Arc<Device>,
    raw: vk::Pipeline,
    pub(crate) layout: Option<Arc<Layout>>,
    /// A linked pipeline needs its libraries to stay.
    libraries: Vec<Arc<Pipeline>>,
    has_statistics: bool,
    /// Tells a binding manager whether it keeps this pipeline alive for its tick already.
    pub(crate) stamp: AtomicU64,
}

impl Pipeline {
    /// The handle.
    pub fn raw(&self) -> vk::Pipeline {
        self.raw
    }

    /// Whether it was linked from libraries, and so may run slower than a whole one.
    pub fn is_linked(&self) -> bool {
        !self.libraries.is_empty()
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: whoever records a pipeline keeps it until its submission has completed.
        unsafe { self.device.raw().destroy_pipeline(self.raw, None) };
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pipeline").field(&self.raw).finish()
    }
}

impl PipelineFactory {
    /// A factory for `device`.
    ///
    /// # Safety
    /// The handles in `options` and from its callback must be valid. The device must have the features for the dynamic
    /// states, and each module that the factory is given must be valid on it.
    pub unsafe fn new(device: &Device, options: PipelineOptions) -> Self {
        Self {
            device: Arc::new(device.clone()),
            dynamic_states: options.dynamic_states.to_vulkan(),
            options,
            set_layouts: Interner::default(),
            layouts: Interner::default(),
            kernels: OnceLock::new(),
            one_at_a_time: device.backend_quirks().broken_parallel_pipelines.then(Mutex::default),
        }
    }

    /// The device.
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The options that it was made with.
    pub fn options(&self) -> &PipelineOptions {
        &self.options
    }

    /// What to compile modules for: the device's profile, with pools only if the options size them.
    pub fn profile(&self) -> Profile {
        let mut profile = *self.device.profile();
        profile.traits.texture_pools &= self.options.pools.is_some();
        profile
    }

    /// Whether the device can link pipelines from libraries whose stages know nothing of each other.
    pub fn can_link(&self) -> bool {
        self.device.backend().pipeline_libraries && self.device.properties().independent_interpolation
    }

    /// One whole, optimised pipeline of `stages`: graphics, or compute, for which `fixed` is ignored.
    /// The passes of a prepass are compiled too, as for a draw, but only the pipeline that draws is kept.
    /// With `statistics`, and on a device that has them, [`Pipeline::statistics`] will answer.
    pub fn compile(&self, stages: &[CompiledStage], fixed: &FixedState, statistics: bool) -> Result<Pipeline> {
        let modules = stages.iter().map(|stage| Arc::new(Module::new(stage.clone()))).collect();
        let recipe = self.recipe(Arc::new(self.shaders(modules, false)?), fixed, Default::default())?;
        for pass in &recipe.shaders.passes {
            self.whole(&self.recipe(pass.clone(), fixed, Default::default())?)?;
        }
        if !(statistics && self.device.backend().executable_info) {
            return self.whole(&recipe);
        }
        let mut pipeline = self.whole_with(&recipe, vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)?;
        pipeline.has_statistics = true;
        Ok(pipeline)
    }

    /// The whole, optimised pipeline of a recipe.
    pub fn whole(&self, recipe: &Recipe) -> Result<Pipeline> {
        self.whole_with(recipe, vk::PipelineCreateFlags::empty())
    }

    fn whole_with(&self, recipe: &Recipe, flags: vk::PipelineCreateFlags) -> Result<Pipeline> {
        let layout = recipe.shaders.layout.clone();
        let mut stages = Stages::new(&self.device, recipe.shaders.modules.iter())?;
        if layout.bind_point == vk::PipelineBindPoint::GRAPHICS {
            return self.create_graphics(recipe, None, &stages.infos(), Some(layout), flags);
        }
        let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages.infos()[0]).layout(layout.raw);
        self.create("vkCreateComputePipelines", Some(layout), |device, cache| {
            // SAFETY: the module and the layout are alive, and were made for each other.
            unsafe { device.create_compute_pipelines(cache, &[info], None) }
        })
    }

    /// The library of one part of a [linkable](Recipe::is_linkable) recipe.
    pub fn library(&self, recipe: &Recipe, part: Part) -> Result<Pipeline> {
        let layout = part.set().map(|set| self.library_layout(&recipe.shaders.layout, set)).transpose()?;
        let mut stages = Stages::new(&self.device, recipe.modules_of(part))?;
        self.create_graphics(recipe, Some(part), &stages.infos(), layout, vk::PipelineCreateFlags::LIBRARY_KHR)
    }

    /// Links the libraries of [all parts](Part::ALL) of a recipe, without optimising.
    pub fn link(&self, recipe: &Recipe, libraries: Vec<Arc<Pipeline>>) -> Result<Pipeline> {
        let layout = recipe.shaders.layout.clone();
        let handles: Vec<_> = libraries.iter().map(|library| library.raw).collect();
        let mut parts = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
        let info = vk::GraphicsPipelineCreateInfo::default().layout(layout.raw).push_next(&mut parts);
        let mut pipeline = self.create("vkCreateGraphicsPipelines", Some(layout), |device, _| {
            // SAFETY: the libraries are alive, and each was made from this recipe's part or an equal one.
            unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
        })?;
        pipeline.libraries = libraries;
        Ok(pipeline)
    }

    fn create(
        &self,
        call: &'static str,
        layout: Option<Arc<Layout>>,
        create: impl FnOnce(&ash::Device, vk::PipelineCache) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<Pipeline> {
        let _turn = self.one_at_a_time.as_ref().map(Mutex::lock);
        let created = create(self.device.raw(), self.options.pipeline_cache);
        let raw = created.map_err(|(_, result)| Error::from_call(call, result))?[0];
        Ok(Pipeline {
            device: self.device.clone(),
            raw,
            layout,
            libraries: Vec::new(),
            has_statistics: false,
            stamp: AtomicU64::new(0),
        })
    }
}

fn stage_flags(stage: heaviside_recompiler::Stage) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(StageSet::from(stage).bits())
}

type SubgroupSize = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>;

/// Shader modules, which live only while a pipeline is created.
struct Stages<'a> {
    device: &'a Device,
    stages: Vec<(vk::ShaderStageFlags, vk::ShaderModule, Option<SubgroupSize>)>,
}

impl<'a> Stages<'a> {
    fn new<'m>(device: &'a Device, modules: impl Iterator<Item = &'m Arc<Module>>) -> Result<Self> {
        let mut this = Self { device, stages: Vec::new() };
        for compiled @ CompiledStage { spirv, reflection, .. } in modules.map(|module| module.compiled()) {
            let info = vk::ShaderModuleCreateInfo::default().code(spirv);
            // SAFETY: the factory's maker vouched for the modules.
            let module =
                unsafe { device.raw().create_shader_module(&info, None) }.map_err(failed("vkCreateShaderModule"))?;
            let size =
                reflection.required_subgroup_size.map(|size| SubgroupSize::default().required_subgroup_size(size));
            this.stages.push((stage_flags(compiled.runs_as()), module, size));
        }
        Ok(this)
    }

    fn infos(&mut self) -> Vec<vk::PipelineShaderStageCreateInfo<'_>> {
        let mut infos = Vec::with_capacity(self.stages.len());
        for (stage, module, size) in &mut self.stages {
            let info = vk::PipelineShaderStageCreateInfo::default().stage(*stage).module(*module).name(c"main");
            infos.push(size.iter_mut().fold(info, |info, size| info.push_next(size)));
        }
        infos
    }
}

impl Drop for Stages<'_> {
    fn drop(&mut self) {
        for &(_, module, _) in &self.stages {
            // SAFETY: a pipeline does not need its modules once it is created.
            unsafe { self.device.raw().destroy_shader_module(module, None) };
        }
    }
}
