//! A `vkGetInstanceProcAddr` that wraps the real one, makes calls fail on demand, and counts the objects alive.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock};

use heaviside::ash::vk::{self, Handle};
use heaviside::{Device, DeviceHandles};

use super::host::Host;

type Function = unsafe extern "system" fn();
type Callbacks<'a> = *const vk::AllocationCallbacks<'a>;

/// The state of one device's wrapper.
#[derive(Default)]
pub struct Faults {
    /// The calls so far that could have failed.
    pub calls: usize,
    /// Which of them fail, and with what.
    pub failing: Option<(Range<usize>, vk::Result)>,
    pub live_objects: isize,
    real: HashMap<&'static CStr, Function>,
}

static DEVICES: LazyLock<Mutex<HashMap<vk::Device, Faults>>> = LazyLock::new(Mutex::default);
static REAL_INSTANCE_PROC: OnceLock<vk::PFN_vkGetInstanceProcAddr> = OnceLock::new();
static REAL_DEVICE_PROC: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();

fn devices() -> MutexGuard<'static, HashMap<vk::Device, Faults>> {
    DEVICES.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub fn faults<T>(device: vk::Device, access: impl FnOnce(&mut Faults) -> T) -> T {
    access(devices().entry(device).or_default())
}

/// The host's device, as an emulator with its own loader would hand it over.
pub fn wrap(host: &Host) -> Device {
    // The loader must stay where it is after this host has gone.
    // SAFETY: the system's loader is trusted.
    static LOADER: LazyLock<heaviside::ash::Entry> =
        LazyLock::new(|| unsafe { heaviside::ash::Entry::load() }.unwrap());
    REAL_INSTANCE_PROC.get_or_init(|| LOADER.static_fn().get_instance_proc_addr);
    let handles = DeviceHandles { get_instance_proc_addr, ..*host.owned.handles() };
    devices().remove(&handles.device);
    // SAFETY: the handles are the host's, and the wrappers keep the contracts of what they wrap.
    let mut device = unsafe { Device::new(&handles) }.unwrap();
    device.narrow(host.device().description());
    device
}

unsafe extern "system" fn get_instance_proc_addr(instance: vk::Instance, name: *const c_char) -> Option<Function> {
    // SAFETY: the arguments are passed on, and each function is cast to or from its own type.
    unsafe {
        let real = REAL_INSTANCE_PROC.get()?(instance, name)?;
        if CStr::from_ptr(name) != c"vkGetDeviceProcAddr" {
            return Some(real);
        }
        REAL_DEVICE_PROC.get_or_init(|| transmute::<Function, vk::PFN_vkGetDeviceProcAddr>(real));
        Some(transmute::<vk::PFN_vkGetDeviceProcAddr, Function>(get_device_proc_addr))
    }
}

/// A wrapper for a call that can fail, and that makes `$made` objects when it does not.
macro_rules! fallible {
    ($name:literal, $made:literal, $($argument:ident: $type:ty),+) => {{
        type Real = unsafe extern "system" fn(vk::Device, $($type),+) -> vk::Result;
        unsafe extern "system" fn wrapper(device: vk::Device, $($argument: $type),+) -> vk::Result {
            let real = faults(device, |faults| {
                faults.calls += 1;
                match &faults.failing {
                    Some((calls, result)) if calls.contains(&(faults.calls - 1)) => return Err(*result),
                    _ => faults.live_objects += $made,
                }
                Ok(faults.real[$name])
            });
            // SAFETY: it is the function of this name.
            real.map_or_else(|result| result, |real| unsafe { transmute::<Function, Real>(real)(device, $($argument),+) })
        }
        ($name, wrapper as Real as *const ())
    }};
}

macro_rules! creates {
    ($name:literal) => {
        fallible!($name, 1, info: *const (), callbacks: Callbacks, object: *mut u64)
    };
    (pipelines $name:literal) => {
        fallible!($name, 1, cache: u64, count: u32, infos: *const (), callbacks: Callbacks, objects: *mut u64)
    };
}

macro_rules! destroys {
    ($name:literal) => {{
        type Real = unsafe extern "system" fn(vk::Device, vk::Buffer, Callbacks);
        unsafe extern "system" fn wrapper(device: vk::Device, object: vk::Buffer, callbacks: Callbacks) {
            let real = faults(device, |faults| {
                faults.live_objects -= isize::from(!object.is_null());
                faults.real[$name]
            });
            // SAFETY: it is the function of this name, and all handles but a device's are 64 bits.
            unsafe { transmute::<Function, Real>(real)(device, object, callbacks) }
        }
        ($name, wrapper as Real as *const ())
    }};
}

unsafe extern "system" fn get_device_proc_addr(device: vk::Device, name: *const c_char) -> Option<Function> {
    let wrappers = [
        creates!(pipelines c"vkCreateGraphicsPipelines"),
        creates!(pipelines c"vkCreateComputePipelines"),
        creates!(c"vkCreateShaderModule"),
        creates!(c"vkCreatePipelineLayout"),
        creates!(c"vkCreateDescriptorSetLayout"),
        creates!(c"vkCreateDescriptorPool"),
        creates!(c"vkCreateSampler"),
        creates!(c"vkCreateBuffer"),
        creates!(c"vkAllocateMemory"),
        fallible!(c"vkBindBufferMemory", 0, buffer: u64, memory: u64, offset: u64),
        fallible!(c"vkAllocateDescriptorSets", 0, info: *const (), sets: *mut u64),
        destroys!(c"vkDestroyPipeline"),
        destroys!(c"vkDestroyShaderModule"),
        destroys!(c"vkDestroyPipelineLayout"),
        destroys!(c"vkDestroyDescriptorSetLayout"),
        destroys!(c"vkDestroyDescriptorPool"),
        destroys!(c"vkDestroySampler"),
        destroys!(c"vkDestroyBuffer"),
        destroys!(c"vkFreeMemory"),
    ];
    // SAFETY: the arguments are passed on, and each wrapper has the signature of its name.
    unsafe {
        let real = REAL_DEVICE_PROC.get()?(device, name)?;
        let Some((name, wrapper)) = wrappers.into_iter().find(|(wrapped, _)| *wrapped == CStr::from_ptr(name)) else {
            return Some(real);
        };
        faults(device, |faults| faults.real.insert(name, real));
        Some(transmute::<*const (), Function>(wrapper))
    }
}
