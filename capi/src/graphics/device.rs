//! Borrowing the emulator's device.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use heaviside::DeviceHandles;
use heaviside::ash::vk::{self, Handle as _};
use heaviside::vulkan::device::{Description, Features};

use crate::arguments::{create, required, text};
use crate::failure::{Failure, Status, destroy, guard};
use crate::recompiler::profile::Profile;

/// The emulator's device, with its traits and quirks. The `VkDevice` must outlive all that is made from it.
pub struct BorrowedDevice(pub heaviside::Device);

/// A device that the emulator created. It must have Vulkan 1.1.
#[repr(C)]
pub struct DeviceInfo<'a> {
    /// The emulator's `vkGetInstanceProcAddr`, which need not be the system loader's.
    pub get_instance_proc_addr: MaybeUninit<vk::PFN_vkGetInstanceProcAddr>,
    /// The instance.
    pub instance: vk::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The logical device.
    pub device: vk::Device,
    /// The `apiVersion` that the instance was created with.
    pub api_version: u32,
    /// What the device was created with. Only the features and extensions that it enables are used.
    pub create_info: Option<&'a vk::DeviceCreateInfo<'a>>,
}

/// Borrows a device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_device_create(
    info: Option<&DeviceInfo>,
    out: Option<&mut MaybeUninit<Option<Box<BorrowedDevice>>>>,
) -> Status {
    create(out, || {
        let &DeviceInfo { get_instance_proc_addr, instance, physical_device, device, api_version, create_info } =
            required!(info);
        if instance.is_null() || physical_device.is_null() || device.is_null() {
            return Err(Failure::argument("a Vulkan handle is null"));
        }
        // SAFETY: a function pointer from C is null or valid, and the handles and the create info belong together.
        unsafe {
            let get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr> =
                std::mem::transmute(get_instance_proc_addr);
            let get_instance_proc_addr = required!(get_instance_proc_addr);
            let functions =
                heaviside::ash::Instance::load(&heaviside::ash::StaticFn { get_instance_proc_addr }, instance);
            let in_use = functions.get_physical_device_properties(physical_device).api_version.min(api_version);
            let enabled = Features::enabled_by(required!(create_info), in_use);
            let handles =
                DeviceHandles { get_instance_proc_addr, instance, physical_device, device, api_version, enabled };
            Ok(BorrowedDevice(heaviside::Device::new(&handles)?))
        }
    })
}

/// Overrides the built-in word on one of the quirks that `heaviside device` lists, for the managers made after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_device_set_quirk(
    device: Option<&mut BorrowedDevice>,
    name: *const c_char,
    present: bool,
) -> Status {
    // SAFETY: it is a C string.
    guard(|| Ok(required!(device).0.set_quirk(unsafe { text(name, "name") }?, present)?))
}

/// Has later managers use no more of the device than one of the names of `hv_profile_create` has, to test for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_device_narrow(device: Option<&mut BorrowedDevice>, name: *const c_char) -> Status {
    guard(|| {
        // SAFETY: it is a C string.
        let name = unsafe { text(name, "name") }?;
        let other = Description::builtin(name)
            .ok_or_else(|| Failure::argument(format_args!("no profile is named {name:?}")))?;
        required!(device).0.narrow(&other);
        Ok(())
    })
}

/// Creates the device's profile, for an emulator that calls `hv_compile` itself. Turn off "traits.texture_pools" and
/// "traits.address_table" unless it can bind those.
#[unsafe(no_mangle)]
pub extern "C" fn hv_device_profile(
    device: Option<&BorrowedDevice>,
    out: Option<&mut MaybeUninit<Option<Box<Profile>>>>,
) -> Status {
    create(out, || Ok(Profile(*required!(device).0.profile())))
}

/// Gives the device back. It destroys no Vulkan object.
#[unsafe(no_mangle)]
pub extern "C" fn hv_device_destroy(device: Option<Box<BorrowedDevice>>) {
    destroy(device);
}
