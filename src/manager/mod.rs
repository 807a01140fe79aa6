//! The shader manager: what all contexts of a device share.

mod modules;
mod pipelines;
mod programs;
mod warm;
mod workers;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;

use heaviside_recompiler::{Compiler, Profile};
use heaviside_vulkan::{DefaultMemory, Interner, Module, Pipeline, PipelineFactory, PipelineOptions, Shaders};
use parking_lot::{Mutex, RwLock};

use crate::counters::LiveCounters;
use crate::memo::Cache;
use crate::{Counters, Device, Error, Options, Result, UploadMemory};
pub use modules::Translation;
pub(crate) use modules::{Demand, Entry, StageDemand};
use pipelines::PipelineSlot;
pub(crate) use programs::Shader;
pub use warm::Warmed;
use workers::Queue;

/// Keeps the programs, modules and pipelines of one device, and compiles them on workers.
///
/// A clone is another handle to the same manager, and each context holds one. When the last is dropped, the jobs that
/// have started are finished and the others are dropped.
#[derive(Clone)]
pub struct ShaderManager {
    pub(crate) shared: Arc<Shared>,
    _workers: Arc<Workers>,
}

pub(crate) struct Shared {
    pub options: Options,
    pub factory: PipelineFactory,
    pub memory: Arc<dyn UploadMemory>,
    pub counters: LiveCounters,
    profile: Profile,
    uses_libraries: bool,
    /// Idle scratch memory: there come to be as many as threads translate at once.
    compilers: Mutex<Vec<Compiler>>,
    programs: Cache<Shader>,
    modules: Cache<Module>,
    shaders: Interner<Shaders>,
    /// By what the guest asked for. Entries whose recipes are equal share a slot.
    pub entries: Cache<Entry>,
    slots: Interner<PipelineSlot>,
    libraries: Cache<Pipeline>,
    replacements: RwLock<HashMap<u64, Replacement>>,
    /// Rises with each change of the replacements. Keys include it, so nothing made before is found.
    generation: AtomicU64,
    queue: Queue,
}

/// What takes the place of a shader: see [`ShaderManager::replace`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replacement {
    /// Other machine code, header first, for the program of that hash. It is translated as any program is.
    Code(Arc<[u8]>),
    /// Other SPIR-V, for the module of that hash or for all modules of the program of that hash.
    /// It must have the interface and the bindings of what it replaces.
    Spirv(Arc<[u32]>),
}

impl ShaderManager {
    /// A manager for `device`, with its workers running.
    ///
    /// # Safety
    /// The device must have the features for the dynamic states in `options`. The pipeline cache, and the passes that
    /// the render pass callback gives, must be valid and outlive the manager.
    pub unsafe fn new(device: &Device, options: Options) -> Result<Self> {
        let pipeline_options = PipelineOptions {
            dynamic_states: options.dynamic_states,
            render_pass: options.render_pass.clone(),
            pipeline_cache: options.pipeline_cache,
            pools: options.pools,
        };
        // SAFETY: the caller vouches for the options, and the modules are the recompiler's for this device.
        let factory = unsafe { PipelineFactory::new(device, pipeline_options) };
        let mut profile = factory.profile();
        profile.traits.address_table &= options.address_table;
        let capacities = options.capacities;
        let shared = Arc::new(Shared {
            memory: match &options.memory {
                Some(memory) => memory.clone(),
                None => Arc::new(DefaultMemory::new(device)?),
            },
            counters: LiveCounters::default(),
            profile,
            uses_libraries: options.libraries && factory.can_link(),
            compilers: Mutex::default(),
            programs: Cache::new(capacities.programs),
            modules: Cache::new(capacities.modules),
            shaders: Interner::default(),
            entries: Cache::new(capacities.pipelines),
            slots: Interner::default(),
            libraries: Cache::new(capacities.libraries),
            replacements: RwLock::default(),
            generation: AtomicU64::new(0),
            queue: Queue::default(),
            factory,
            options,
        });
        Ok(Self { _workers: Arc::new(Workers::start(&shared)?), shared })
    }

    /// The device.
    pub fn device(&self) -> &Device {
        self.shared.factory.device()
    }

    /// What programs are compiled for: the device's profile, less what the options do not offer.
    pub fn profile(&self) -> &Profile {
        &self.shared.profile
    }

    /// Whether new pipelines are linked from libraries.
    pub fn uses_libraries(&self) -> bool {
        self.shared.uses_libraries
    }

    /// What has been done so far.
    pub fn counters(&self) -> Counters {
        Counters { pipelines_evicted: self.shared.entries.evictions(), ..self.shared.counters.read() }
    }

    /// Runs the most pressing job on this thread, or returns `false` if none is queued.
    pub fn work(&self) -> bool {
        self.shared.work()
    }

    /// The jobs that are queued or running.
    pub fn pending_jobs(&self) -> usize {
        self.shared.queue.pending()
    }

    /// Helps with the queued jobs, and returns once there are none, nor any running.
    pub fn wait_idle(&self) {
        while self.work() || !self.shared.queue.wait_for_job_or_idle() {}
    }

    /// Puts something else in the place of the program or module with this hash, from each context's next draw on.
    /// `None` brings the original back. [`Translation`] tells the hashes.
    ///
    /// # Safety
    /// A [`Replacement::Spirv`] goes to the driver unchecked, so it must be valid in each pipeline that it joins.
    pub unsafe fn replace(&self, hash: u64, replacement: Option<Replacement>) {
        let mut replacements = self.shared.replacements.write();
        match replacement {
            Some(replacement) => replacements.insert(hash, replacement),
            None => replacements.remove(&hash),
        };
        self.shared.generation.fetch_add(1, Ordering::Release);
    }
}

impl Shared {
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub fn replacement(&self, hash: u64) -> Option<Replacement> {
        self.replacements.read().get(&hash).cloned()
    }

    fn with_compiler<T>(&self, task: impl FnOnce(&mut Compiler) -> T) -> T {
        let mut compiler = self.compilers.lock().pop().unwrap_or_else(if self.options.optimize {
            Compiler::new
        } else {
            Compiler::without_optimizations
        });
        let result = task(&mut compiler);
        self.compilers.lock().push(compiler);
        result
    }
}

struct Workers {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    /// Drivers recurse over a shader's nesting, and some platforms give a thread very little by default.
    const STACK_BYTES: usize = 8 << 20;

    fn start(shared: &Arc<Shared>) -> Result<Self> {
        let mut workers = Self { shared: shared.clone(), threads: Vec::new() };
        for number in 0..shared.options.worker_threads {
            let builder = std::thread::Builder::new().name(format!("heaviside {number}")).stack_size(Self::STACK_BYTES);
            let shared = shared.clone();
            let thread = builder.spawn(move || {
                while shared.queue.wait_for_job() {
                    shared.work();
                }
            });
            workers.threads.push(thread.map_err(|_| Error::OutOfMemory("starting a worker thread"))?);
        }
        Ok(workers)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shared.queue.close();
        // A job's callback may have held the last handle.
        let this_thread = std::thread::current().id();
        for thread in self.threads.drain(..).filter(|thread| thread.thread().id() != this_thread) {
            thread.join().ok();
        }
    }
}
