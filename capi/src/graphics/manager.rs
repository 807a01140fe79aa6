//! The shader manager.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use heaviside::ash::vk;
use heaviside::{
    Capacities, Counters, DynamicStates, Error, MappedMemory, Options, PoolSizes, Replacement, ShaderManager, Targets,
    UploadMemory,
};

use super::SharedUser;
use super::cache::{DiskCache, DriverCache};
use super::device::BorrowedDevice;
use crate::arguments::{create, required, slice, text};
use crate::failure::{Failure, Outcome, Status, destroy, guard, with};
use crate::recompiler::reflection::{Module, Tables};

/// Keeps the programs, modules and pipelines of one device, and compiles them on workers. Any thread may call it.
pub struct Manager {
    pub shaders: ShaderManager,
    /// After the manager, so that it is dropped after it.
    pub driver_cache: Option<Arc<heaviside::cache::DriverCache>>,
}

/// A module that was just translated.
#[repr(C)]
pub struct Translation {
    /// The SPIR-V and its reflection, which last until the callback returns.
    pub module: Module,
    /// Names the program's code, in every version and on every machine.
    pub program_hash: u64,
    /// Names this SPIR-V.
    pub module_hash: u64,
}

/// How a manager is set up. Start from `hv_manager_options_default`.
///
/// Each pointer may be null. Any thread may call the callbacks, several at once, until the manager and all its contexts
/// and recorders are destroyed.
#[repr(C)]
pub struct ManagerOptions<'a> {
    /// The states that the emulator sets with commands. It must have enabled the features for them.
    pub dynamic_states: DynamicStates,
    /// Whether to link a new pipeline from libraries where the device can, and to swap an optimised one in later.
    pub libraries: bool,
    /// Whether to make the rewrites that only shorten code. Turn it off to see whether one of them is at fault.
    pub optimize: bool,
    /// Whether `HvGuest.address_table` answers. Without it, a program that follows pointers fails.
    pub address_table: bool,
    /// The threads to start for compiling. With none, the emulator's own call `hv_manager_work`.
    pub worker_threads: usize,
    /// The sizes of the pools. With zeros, a program whose textures cannot be traced to a constant buffer fails.
    pub pools: PoolSizes,
    /// How much is kept in memory.
    pub capacities: Capacities,
    /// Where to record each pipeline at its first draw.
    pub disk_cache: Option<&'a DiskCache>,
    /// The driver's cache on disk.
    pub driver_cache: Option<&'a DriverCache>,
    /// Or else the emulator's own, which must outlive the manager and its contexts.
    pub pipeline_cache: vk::PipelineCache,
    /// A folder to write each program and module to.
    pub dump_folder: *const c_char,
    /// What the callbacks get.
    pub user: *mut c_void,
    /// Gives a render pass whose first subpass draws to these targets, with a colour attachment for each up to the last.
    /// The pass stays the emulator's. Without this, pipelines are for dynamic rendering.
    pub render_pass: Option<
        unsafe extern "C" fn(user: *mut c_void, targets: *const Targets, out: *mut vk::RenderPass) -> vk::Result,
    >,
    /// Called each time that a job is queued, for an emulator that has its own workers.
    pub on_work: Option<unsafe extern "C" fn(user: *mut c_void)>,
    /// Called with each module that is translated, before the driver sees it.
    pub on_module: Option<unsafe extern "C" fn(user: *mut c_void, translation: *const Translation)>,
    /// Gives host-visible, coherent and mapped memory for uploads. Without it, Heaviside has an allocator of its own.
    pub allocate_memory: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            requirements: *const vk::MemoryRequirements,
            out: *mut MappedMemory,
        ) -> vk::Result,
    >,
    /// Takes back what `allocate_memory` gave.
    pub free_memory: Option<unsafe extern "C" fn(user: *mut c_void, memory: *const MappedMemory)>,
}

struct EmulatorMemory {
    allocate: unsafe extern "C" fn(*mut c_void, *const vk::MemoryRequirements, *mut MappedMemory) -> vk::Result,
    free: unsafe extern "C" fn(*mut c_void, *const MappedMemory),
    user: SharedUser,
}

// SAFETY: the header asks of the callbacks what the trait does.
unsafe impl UploadMemory for EmulatorMemory {
    fn allocate(&self, requirements: vk::MemoryRequirements) -> heaviside::Result<MappedMemory> {
        let mut memory = MaybeUninit::<MappedMemory>::zeroed();
        // SAFETY: the callback comes with its `user`, and zeros are valid in each field but the one that is checked.
        unsafe {
            let result = (self.allocate)(self.user.get(), &requirements, memory.as_mut_ptr());
            result.result().map_err(|result| Error::from_call("allocate_memory", result))?;
            if (&raw const (*memory.as_ptr()).mapped).cast::<*mut u8>().read().is_null() {
                (self.free)(self.user.get(), memory.as_ptr());
                return Err(Error::Invalid("allocate_memory gave memory that is not mapped"));
            }
            Ok(memory.assume_init())
        }
    }

    fn free(&self, memory: MappedMemory) {
        // SAFETY: the callback comes with its `user`.
        unsafe { (self.free)(self.user.get(), &memory) };
    }
}

impl ManagerOptions<'_> {
    /// # Safety
    /// Its pointers and callbacks must be as it says.
    unsafe fn to_rust(&self) -> Outcome<Options> {
        let user = SharedUser(self.user);
        let render_pass = self.render_pass.map(|callback| {
            move |targets: &Targets| {
                let mut pass = vk::RenderPass::null();
                // SAFETY: the caller vouches for the callback.
                let result = unsafe { callback(user.get(), targets, &mut pass) };
                result.result().map_err(|result| Error::from_call("render_pass", result))?;
                if pass == vk::RenderPass::null() {
                    Err(Error::Invalid("render_pass gave a null handle"))
                } else {
                    Ok(pass)
                }
            }
        });
        let on_module = self.on_module.map(|callback| {
            move |&heaviside::Translation { stage, program_hash, module_hash, .. }: &heaviside::Translation| {
                let tables = Tables::new(&stage.reflection);
                // SAFETY: as above.
                unsafe {
                    callback(user.get(), &Translation { module: tables.module(stage), program_hash, module_hash })
                };
            }
        });
        let memory = match (self.allocate_memory, self.free_memory) {
            (Some(allocate), Some(free)) => Some(EmulatorMemory { allocate, free, user }),
            (None, None) => None,
            _ => return Err(Failure::argument("`allocate_memory` and `free_memory` only come together")),
        };
        // SAFETY: the caller vouches for the string.
        let dump_folder = (!self.dump_folder.is_null()).then(|| unsafe { text(self.dump_folder, "dump_folder") });
        Ok(Options {
            dynamic_states: self.dynamic_states,
            render_pass: render_pass.map(|it| Arc::new(it) as _),
            libraries: self.libraries,
            optimize: self.optimize,
            worker_threads: self.worker_threads,
            // SAFETY: the caller vouches for the callback.
            on_work: self.on_work.map(|callback| Arc::new(move || unsafe { callback(user.get()) }) as _),
            pools: Some(self.pools).filter(|pools| pools.textures != 0 && pools.samplers != 0),
            address_table: self.address_table,
            capacities: self.capacities,
            memory: memory.map(|it| Arc::new(it) as _),
            pipeline_cache: self.driver_cache.map_or(self.pipeline_cache, |cache| cache.0.handle()),
            sink: self.disk_cache.map(|cache| cache.0.clone() as _),
            on_module: on_module.map(|it| Arc::new(it) as _),
            dump_folder: dump_folder.transpose()?.map(Into::into),
        })
    }
}

/// Dynamic rendering, libraries where the device has them, and a worker for each core but one.
#[unsafe(no_mangle)]
pub extern "C" fn hv_manager_options_default() -> ManagerOptions<'static> {
    let Options { dynamic_states, libraries, optimize, worker_threads, address_table, capacities, .. } =
        Options::default();
    // SAFETY: zeros are valid in each field, and stand for null.
    ManagerOptions {
        dynamic_states,
        libraries,
        optimize,
        worker_threads,
        address_table,
        capacities,
        ..unsafe { std::mem::zeroed() }
    }
}

/// Creates a manager, with its workers running. It keeps the caches in `options` alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_manager_create(
    device: Option<&BorrowedDevice>,
    options: Option<&ManagerOptions>,
    out: Option<&mut MaybeUninit<Option<Box<Manager>>>>,
) -> Status {
    create(out, || {
        let (device, options) = (required!(device), required!(options));
        // SAFETY: the header asks of the options what this does, and the driver's cache is kept with the manager.
        let shaders = unsafe { ShaderManager::new(&device.0, options.to_rust()?) }?;
        Ok(Manager { shaders, driver_cache: options.driver_cache.map(|cache| cache.0.clone()) })
    })
}

/// Destroys a manager once its contexts are gone too. Jobs that have started are finished, and the others dropped.
#[unsafe(no_mangle)]
pub extern "C" fn hv_manager_destroy(manager: Option<Box<Manager>>) {
    destroy(manager);
}

/// Whether new pipelines are linked from libraries.
#[unsafe(no_mangle)]
pub extern "C" fn hv_manager_uses_libraries(manager: Option<&Manager>) -> bool {
    with(manager, |it| it.shaders.uses_libraries())
}

/// What has been done so far.
#[unsafe(no_mangle)]
pub extern "C" fn hv_manager_counters(manager: Option<&Manager>) -> Counters {
    with(manager, |it| it.shaders.counters())
}

/// Runs the most pressing job on this thread, or returns false if none is queued.
#[unsafe(no_mangle)]
pub extern "C" fn hv_manager_work(manager: Option<&Manager>) -> bool {
    with(manager, |it| it.shaders.work())
}

/// The jobs that are queued or running.
#[unsafe(no_mangle)]
pub extern "C" fn hv_manager_pending_jobs(manager: Option<&Manager>) -> usize {
    with(manager, |it| it.shaders.pending_jobs())
}

/// Helps with the queued jobs, and returns once there are none, nor any running.
#[unsafe(no_mangle)]
pub extern "C" fn hv_manager_wait_idle(manager: Option<&Manager>) {
    with(manager, |it| it.shaders.wait_idle());
}

/// Puts other machine code, header first, in the place of the program with this hash, from each context's next draw
/// on. A size of 0 brings the original back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_manager_replace_code(
    manager: Option<&Manager>,
    hash: u64,
    code: *const c_void,
    size: usize,
) -> Status {
    // SAFETY: the pointer comes with its size, and code is translated as any other.
    guard(|| unsafe { replace(manager, hash, slice(code.cast(), size, "code")?, Replacement::Code) })
}

/// Puts other SPIR-V in the place of the module with this hash, or of all modules of the program with it. It goes to
/// the driver unchecked, and must have the interface and bindings of what it replaces. A count of 0 undoes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_manager_replace_spirv(
    manager: Option<&Manager>,
    hash: u64,
    words: *const u32,
    count: usize,
) -> Status {
    // SAFETY: the pointer comes with its count, and the caller vouches for the module.
    guard(|| unsafe { replace(manager, hash, slice(words, count, "words")?, Replacement::Spirv) })
}

/// # Safety
/// That of [`ShaderManager::replace`].
unsafe fn replace<T: Clone>(
    manager: Option<&Manager>,
    hash: u64,
    data: &[T],
    kind: fn(Arc<[T]>) -> Replacement,
) -> Outcome {
    // SAFETY: the caller vouches for it.
    unsafe { required!(manager).shaders.replace(hash, (!data.is_empty()).then(|| kind(data.into()))) };
    Ok(())
}
