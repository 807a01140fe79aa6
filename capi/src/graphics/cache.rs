//! The disk cache.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use heaviside::cache::{self, Progress};

use super::SharedUser;
use super::device::BorrowedDevice;
use super::manager::Manager;
use crate::arguments::{create, required, text};
use crate::failure::{Status, c_string, destroy, guard, with};
use crate::recompiler::state::ShaderState;

/// One title's pipelines on disk. Any thread may call it.
pub struct DiskCache(pub Arc<cache::DiskCache>);

/// A `VkPipelineCache` that is kept beside a disk cache, with a file for each device and driver. Any thread may call it.
pub struct DriverCache(pub Arc<cache::DriverCache>);

/// Watches the warming of a cache. Any thread may call it.
pub struct Warming(cache::Warming);

/// Something that the player may want to know. Drawing goes on after each.
#[repr(u8)]
pub enum CacheEvent {
    /// New pipelines cannot be written. They wait in memory, and writing is tried again every few seconds.
    NotWriting,
    /// Writing works again, and what waited has been written.
    Writing,
    /// The file was corrupt. It was moved aside, and what could be read of it took its place.
    Repaired,
    /// The file is corrupt and cannot be replaced.
    NotRepaired,
}

/// Opens a cache, and creates it and its folder if need be. After a failure, play without one.
///
/// `on_event` may be null. Any thread may call it, this one too, for as long as the cache or a manager that uses it
/// lives. It must not call the cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_disk_cache_open(
    path: *const c_char,
    on_event: Option<unsafe extern "C" fn(user: *mut c_void, event: CacheEvent, message: *const c_char)>,
    user: *mut c_void,
    out: Option<&mut MaybeUninit<Option<Box<DiskCache>>>>,
) -> Status {
    let user = SharedUser(user);
    let tell = move |event: &cache::CacheEvent| {
        let kind = match event {
            cache::CacheEvent::Writing => CacheEvent::Writing,
            cache::CacheEvent::Repaired(_) => CacheEvent::Repaired,
            cache::CacheEvent::NotRepaired(_) => CacheEvent::NotRepaired,
            _ => CacheEvent::NotWriting,
        };
        if let Some(callback) = on_event {
            // SAFETY: the callback comes with its `user`.
            unsafe { callback(user.get(), kind, c_string(&event.to_string()).as_ptr()) };
        }
    };
    // SAFETY: it is a C string.
    create(out, || Ok(DiskCache(cache::DiskCache::open(unsafe { text(path, "path") }?.as_ref(), tell)?)))
}

/// Writes what waits, and returns once it is on the disk. Call it when the system may end the process.
#[unsafe(no_mangle)]
pub extern "C" fn hv_disk_cache_flush(cache: Option<&DiskCache>) -> Status {
    guard(|| Ok(required!(cache).0.flush()?))
}

/// Closes a cache, and writes what waits, once the managers that use it are gone too.
#[unsafe(no_mangle)]
pub extern "C" fn hv_disk_cache_destroy(cache: Option<Box<DiskCache>>) {
    destroy(cache);
}

/// Queues all entries on the manager's workers, and returns. The game can start at once, since what a draw needs goes
/// first. Unless `settings` is null, its `resolution_scaling`, `exact_floats` and `debug_names` replace those on record.
#[unsafe(no_mangle)]
pub extern "C" fn hv_disk_cache_warm(
    cache: Option<&DiskCache>,
    manager: Option<&Manager>,
    settings: Option<&ShaderState>,
    out: Option<&mut MaybeUninit<Option<Box<Warming>>>>,
) -> Status {
    let settings = settings.map(|it| (it.resolution_scaling, it.exact_floats, it.debug_names));
    let adapt = move |heaviside::PipelineRecord { state, .. }: &mut heaviside::PipelineRecord| {
        if let Some(settings) = settings {
            (state.resolution_scaling, state.exact_floats, state.debug_names) = settings;
        }
    };
    create(out, || Ok(Warming(required!(cache).0.warm_with(&required!(manager).shaders, adapt)?)))
}

/// How far it has come. It is finished when the other counts add up to `total`.
#[unsafe(no_mangle)]
pub extern "C" fn hv_warming_progress(warming: Option<&Warming>) -> Progress {
    with(warming, |it| it.0.progress())
}

/// Has the workers pass over the entries that they have not started on.
#[unsafe(no_mangle)]
pub extern "C" fn hv_warming_cancel(warming: Option<&Warming>) {
    with(warming, |it| it.0.cancel());
}

/// Stops watching. The warming goes on.
#[unsafe(no_mangle)]
pub extern "C" fn hv_warming_destroy(warming: Option<Box<Warming>>) {
    destroy(warming);
}

/// Opens the device's file beside the disk cache at `cache_path`. One that is stale or damaged never reaches the driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_driver_cache_open(
    device: Option<&BorrowedDevice>,
    cache_path: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<DriverCache>>>>,
) -> Status {
    create(out, || {
        // SAFETY: it is a C string.
        let path = unsafe { text(cache_path, "cache_path") }?;
        Ok(DriverCache(Arc::new(cache::DriverCache::open(&required!(device).0, path.as_ref())?)))
    })
}

/// Replaces the file in one step, if the driver's data changed.
#[unsafe(no_mangle)]
pub extern "C" fn hv_driver_cache_save(cache: Option<&DriverCache>) -> Status {
    guard(|| Ok(required!(cache).0.save()?))
}

/// Saves and destroys it, once the managers that use it are gone too.
#[unsafe(no_mangle)]
pub extern "C" fn hv_driver_cache_destroy(cache: Option<Box<DriverCache>>) {
    destroy(cache);
}
