//! From what a draw asks for to SPIR-V modules and the recipe of its pipeline.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use heaviside_recompiler::{
    Bindings, CompiledStage, LinkedStage, Program, ShaderState, StageInput, StageSource, StageState, TextureFacts,
};
use heaviside_vulkan::{Key, Module, Shaders};
use xxhash_rust::xxh3::xxh3_64;

use super::programs::little_endian;
use super::{PipelineSlot, Replacement, Shader, Shared};
use crate::memo::Need;
use crate::{DynamicStates, Error, FixedState, Result, Sighting};

/// The program of one host stage, if it has one, with the facts of its textures.
#[derive(Clone, Default)]
pub(crate) struct StageDemand {
    pub shader: Option<Arc<Shader>>,
    pub facts: Vec<TextureFacts>,
}

impl StageDemand {
    /// The facts, less those that cannot matter.
    fn deciding_facts(&self) -> impl Iterator<Item = TextureFacts> {
        let textures = self.shader.iter().flat_map(|shader| shader.program.textures());
        textures
            .zip(&self.facts)
            .map(|(it, facts)| TextureFacts { format: facts.format.filter(|_| it.storage), ..*facts })
    }
}

impl Hash for StageDemand {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if let Some(shader) = &self.shader {
            shader.key.hash(hasher);
            self.deciding_facts().for_each(|facts| facts.hash(hasher));
        }
    }
}

/// All that the guest says about a pipeline.
pub(crate) struct Demand<'a> {
    /// In pipeline order.
    pub stages: &'a [StageDemand],
    pub state: &'a ShaderState,
    pub fixed: &'a FixedState,
}

impl Demand<'_> {
    pub fn fixed_key(fixed: &FixedState, dynamic: DynamicStates) -> Key {
        if dynamic.is_empty() {
            return Key::of(fixed);
        }
        let mut masked = *fixed;
        masked.mask_dynamic(dynamic);
        Key::of(&masked)
    }

    /// The key of its entry. The two states have keys of their own, since they change less often than programs.
    #[inline]
    pub fn key(&self, state_key: Key, fixed_key: Key, generation: u64) -> Key {
        struct Present<'a>(&'a [StageDemand]);
        impl Hash for Present<'_> {
            #[inline]
            fn hash<H: Hasher>(&self, hasher: &mut H) {
                self.0.iter().for_each(|stage| stage.hash(hasher));
            }
        }
        Key::of(&(state_key, fixed_key, generation, Present(self.stages)))
    }
}

/// The answer to a [`Demand`].
pub(crate) struct Entry {
    pub shaders: Arc<Shaders>,
    pub slot: Arc<PipelineSlot>,
    /// The compute pipelines that run before it, in the order of the factory's `prepass`.
    pub prepass: Vec<(Arc<Shaders>, Arc<PipelineSlot>)>,
    warmed: bool,
    reported: AtomicBool,
}

/// A module that was just translated.
#[derive(Clone, Copy)]
pub struct Translation<'a> {
    /// The SPIR-V and its reflection.
    pub stage: &'a CompiledStage,
    /// The program, which is the combined one if there was a VertexA.
    pub program: &'a Program,
    /// Names the program's code, in every version and on every machine.
    pub program_hash: u64,
    /// Names this SPIR-V.
    pub module_hash: u64,
    shader: &'a Shader,
}

impl Translation<'_> {
    /// Writes the machine code to `<program hash>.<stage>.bin`, and the SPIR-V to
    /// `<program hash>.<stage>.<module hash>.spv`. Each half of a combined vertex program has its own `.bin`.
    pub fn dump(&self, folder: &Path) -> io::Result<()> {
        let name = |shader: &Shader| format!("{:016x}.{}", shader.hash, shader.program.stage());
        fs::create_dir_all(folder)?;
        for shader in self.shader.guest_shaders().filter(|shader| shader.program.extent() != 0) {
            fs::write(folder.join(format!("{}.bin", name(shader))), little_endian(shader.program.code()))?;
        }
        fs::write(folder.join(format!("{}.{:016x}.spv", name(self.shader), self.module_hash)), spirv_bytes(self.stage))
    }
}

fn spirv_bytes(stage: &CompiledStage) -> Vec<u8> {
    stage.spirv.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Shared {
    /// Translates the stages that are not known yet. The driver compiles nothing here.
    pub fn entry(&self, key: Key, demand: &Demand, need: Need) -> Result<Arc<Entry>> {
        self.entries.get_or_make(key, need, || {
            let shaders = self.shaders(demand)?;
            let with_slot = |shaders: Arc<Shaders>| {
                let recipe = self.factory.recipe(shaders.clone(), demand.fixed, demand.state.depth_mode);
                let recipe = recipe.inspect_err(|error| tracing::warn!(%error, "a pipeline cannot be made"))?;
                Ok((shaders, self.slots.get_or_make(recipe.key(), || Ok::<_, Error>(PipelineSlot::new(recipe)))?))
            };
            let prepass = self.factory.prepass(&shaders, !demand.state.feedback.is_empty())?;
            let prepass = prepass.into_iter().map(with_slot).collect::<Result<_>>()?;
            let ((shaders, slot), warmed) = (with_slot(shaders)?, need == Need::Foreseen);
            Ok(Arc::new(Entry { shaders, slot, prepass, warmed, reported: AtomicBool::new(false) }))
        })
    }

    /// Tells the sink of an entry, if this is its first draw.
    #[inline]
    pub fn report_use(&self, entry: &Entry, demand: &Demand) {
        if let Some(sink) = &self.options.sink
            && !entry.reported.load(Ordering::Relaxed)
            && !entry.reported.swap(true, Ordering::Relaxed)
        {
            sink.pipeline_used(Sighting::new(demand, entry.warmed));
        }
    }

    fn shaders(&self, demand: &Demand) -> Result<Arc<Shaders>> {
        let stages: Vec<_> = demand.stages.iter().filter_map(|stage| Some((stage.shader.as_ref()?, stage))).collect();
        let programs: Vec<_> = stages.iter().map(|(shader, _)| &shader.program).collect();
        let mut bindings = if self.uses_libraries { Bindings::split_sets() } else { Bindings::single_set() };
        let (mut keys, mut modules) = (Vec::new(), Vec::new());
        for LinkedStage { source, state } in self.with_compiler(|it| it.link(&programs, demand.state, &self.profile)) {
            let (shader, wanted) = match source {
                StageSource::Guest(index) => (stages[index].0.clone(), stages[index].1),
                StageSource::Generated(program) => (Arc::new(Shader::parsed(*program)), &StageDemand::default()),
            };
            let stage = shader.program.stage();
            let key = Key::of(&(wanted, stage, &state, bindings.next(stage), self.generation()));
            let mut is_numbered = false;
            let module = self.modules.get_or_make(key, Need::Now, || {
                is_numbered = true;
                let textures: Vec<_> = wanted.deciding_facts().collect();
                self.translate(&shader, &textures, &state, &mut bindings)
            })?;
            let reflection = &module.compiled().reflection;
            // A pass is a pipeline of its own, and is numbered apart.
            for descriptor in reflection.descriptors.iter().filter(|_| !is_numbered && reflection.pass.is_none()) {
                bindings.assign(stage, descriptor.kind, &descriptor.resource);
            }
            keys.push(key);
            modules.push(module);
        }
        self.shaders.get_or_make(Key::of(&keys), || self.factory.shaders(modules, self.uses_libraries))
    }

    fn translate(
        &self,
        shader: &Shader,
        textures: &[TextureFacts],
        state: &StageState,
        bindings: &mut Bindings,
    ) -> Result<Arc<Module>> {
        let program = &shader.program;
        let hash = format_args!("{:016x}", shader.hash);
        let _span = tracing::debug_span!("translate", stage = %program.stage(), %hash).entered();
        self.counters.modules_translated.add(1);
        let input = StageInput { program, textures };
        let stage = self.with_compiler(|compiler| compiler.compile_stage(input, state, &self.profile, bindings));
        let mut stage =
            stage.inspect_err(|error| tracing::warn!(%error, %hash, "a program could not be translated"))?;
        for approximation in &stage.reflection.approximations {
            tracing::info!(%hash, address = approximation.address, what = %approximation.what, "approximated");
        }
        if self.options.on_module.is_some() || self.options.dump_folder.is_some() || self.generation() > 0 {
            self.show_and_replace(shader, &mut stage);
        }
        Ok(Arc::new(Module::new(stage)))
    }

    fn show_and_replace(&self, shader: &Shader, stage: &mut CompiledStage) {
        let (program_hash, module_hash) = (shader.hash, xxh3_64(&spirv_bytes(stage)));
        let translation = Translation { stage, program: &shader.program, program_hash, module_hash, shader };
        if let Some(on_module) = &self.options.on_module {
            on_module(&translation);
        }
        if let Some(folder) = &self.options.dump_folder
            && let Err(error) = translation.dump(folder)
        {
            tracing::warn!(%error, folder = %folder.display(), "a shader could not be dumped");
        }
        if let Some(Replacement::Spirv(words)) = self.replacement(module_hash).or(self.replacement(program_hash)) {
            stage.spirv = words.to_vec();
        }
    }
}
