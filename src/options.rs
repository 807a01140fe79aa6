//! How a [`ShaderManager`](crate::ShaderManager) is set up.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use ash::vk;

use crate::{DynamicStates, PipelineSink, PoolSizes, RenderPassSource, Translation, UploadMemory};

/// A callback that may be absent, and that any thread may call.
pub type Hook<F> = Option<Arc<F>>;

/// How a [`ShaderManager`](crate::ShaderManager) is set up. The defaults suit a device with dynamic rendering.
#[derive(Clone)]
pub struct Options {
    /// The states that the emulator sets with commands.
    pub dynamic_states: DynamicStates,
    /// Where render passes come from. Without it, pipelines are for dynamic rendering.
    pub render_pass: Option<RenderPassSource>,
    /// Whether to link a new pipeline from libraries where the device can, and to swap an optimised one in later.
    /// Without it, each pipeline is compiled once, whole.
    pub libraries: bool,
    /// Whether to make the rewrites that only shorten code. Turn it off to see whether one of them is at fault.
    pub optimize: bool,
    /// The threads to start for compiling. With none, the emulator's own call [`work`](crate::ShaderManager::work).
    pub worker_threads: usize,
    /// Called each time that a job is queued, for an emulator that has its own workers.
    pub on_work: Hook<dyn Fn() + Send + Sync>,
    /// The sizes of the pools. Without them, a program whose textures cannot be traced to a constant buffer fails.
    pub pools: Option<PoolSizes>,
    /// Whether [`Guest::address_table`](crate::Guest::address_table) answers. Without it, a program whose addresses
    /// cannot be traced to a constant buffer fails.
    pub address_table: bool,
    /// How much is kept in memory.
    pub capacities: Capacities,
    /// The emulator's allocator, for the buffers that constants are uploaded to.
    pub memory: Option<Arc<dyn UploadMemory>>,
    /// The driver's pipeline cache, or null. It must outlive the manager.
    pub pipeline_cache: vk::PipelineCache,
    /// Where to report each pipeline at its first draw.
    pub sink: Option<Arc<dyn PipelineSink>>,
    /// Called with each module that is translated, before the driver sees it.
    pub on_module: Hook<dyn Fn(&Translation) + Send + Sync>,
    /// A folder to write each program and module to: see [`Translation::dump`].
    pub dump_folder: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            dynamic_states: DynamicStates::empty(),
            render_pass: None,
            libraries: true,
            optimize: true,
            worker_threads: (cores - 1).max(1),
            on_work: None,
            pools: None,
            address_table: false,
            capacities: Capacities::default(),
            memory: None,
            pipeline_cache: vk::PipelineCache::null(),
            sink: None,
            on_module: None,
            dump_folder: None,
        }
    }
}

/// The most entries of each cache. Past that, the one that was used longest ago goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Capacities {
    /// Parsed programs, combined ones included; also the addresses that each context remembers.
    /// A program counts once for each 32 KiB that its code spans.
    pub programs: usize,
    /// SPIR-V modules.
    pub modules: usize,
    /// Pipeline libraries.
    pub libraries: usize,
    /// Pipelines.
    pub pipelines: usize,
}

impl Default for Capacities {
    fn default() -> Self {
        Self { programs: 1 << 14, modules: 1 << 15, libraries: 1 << 15, pipelines: 1 << 16 }
    }
}
