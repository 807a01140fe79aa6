//! The emulator's Vulkan device, and what Heaviside may do with it.

mod chain;
mod description;
mod features;
mod owned;
mod properties;
mod quirks;
mod traits;

use std::ffi::{CStr, CString, c_void};
use std::{fmt, ptr};

use ash::vk;
use heaviside_recompiler::Profile;

use chain::Offer;
pub use description::{BackendQuirks, BackendTraits, Description};
pub use features::{Feature, Features};
pub use owned::{DeviceOptions, OwnedDevice};
pub use properties::Properties;
pub use quirks::QuirkReport;

/// Why a device cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// The Vulkan loader is not installed.
    #[error("cannot load Vulkan: {0}")]
    NoLoader(String),
    /// No driver offers a device that can draw and compute.
    #[error("no Vulkan device was found; is a driver installed?")]
    NoDevice,
    /// No device has the name that was asked for.
    #[error("no Vulkan device is named like `{wanted}`; there are: {}", .found.join(", "))]
    NoSuchDevice {
        /// The name asked for.
        wanted: String,
        /// The names of the devices.
        found: Vec<String>,
    },
    /// The device is older than Vulkan 1.1.
    #[error("the device has only Vulkan 1.0, and 1.1 is needed")]
    TooOld,
    /// Validation was asked for, but the layers are not installed.
    #[error("the Vulkan validation layers (VK_LAYER_KHRONOS_validation) are not installed")]
    NoValidationLayers,
    /// No quirk has this name.
    #[error("no quirk is named `{0}`")]
    UnknownQuirk(String),
    /// A Vulkan call failed.
    #[error("Vulkan failed: {0}")]
    Vulkan(#[from] vk::Result),
}

/// A device that the emulator created.
#[derive(Clone, Copy, Debug)]
pub struct DeviceHandles {
    /// The emulator's `vkGetInstanceProcAddr`, which need not be the system loader's.
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// The instance.
    pub instance: vk::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The logical device.
    pub device: vk::Device,
    /// The `apiVersion` that the instance was created with.
    pub api_version: u32,
    /// What was enabled on the device: see [`Features::enabled_by`].
    pub enabled: Features,
}

/// A borrowed device: its functions, traits and quirks. Dropping it destroys nothing.
#[derive(Clone)]
pub struct Device {
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    raw: ash::Device,
    push_descriptor: ash::khr::push_descriptor::DeviceFn,
    features: Features,
    properties: Properties,
    description: Description,
    profile: Profile,
    backend: BackendTraits,
}

impl Device {
    /// Borrows the emulator's device.
    ///
    /// # Safety
    /// The handles must be valid and belong together, `enabled` must hold nothing that was not enabled, and the
    /// device must outlive the result and all that is made from it.
    pub unsafe fn new(handles: &DeviceHandles) -> Result<Self, DeviceError> {
        let physical = handles.physical_device;
        let entry = ash::StaticFn { get_instance_proc_addr: handles.get_instance_proc_addr };
        // SAFETY: the caller vouches for the handles.
        let (instance, properties) = unsafe {
            let instance = ash::Instance::load(&entry, handles.instance);
            let api_version = usable_version(&instance, physical, handles.api_version)?;
            let offer = Offer::query(&instance, physical, api_version)?;
            let properties = Properties::query(&instance, physical, &offer, api_version);
            (instance, properties)
        };
        let load = |name: &CStr| {
            // SAFETY: the device is valid, and the name is a C string.
            let found =
                aliases(name).find_map(|name| unsafe { instance.get_device_proc_addr(handles.device, name.as_ptr()) });
            found.map_or(ptr::null(), |function| function as *const c_void)
        };
        // SAFETY: each function is looked up under a name that has its signature.
        let raw = unsafe { ash::Device::load_with(load, handles.device) };
        let push_descriptor = ash::khr::push_descriptor::DeviceFn::load(load);

        let mut description = traits::describe(handles.enabled, &properties);
        quirks::apply(&properties, &mut description);
        let (profile, backend) = (description.profile(), description.usable_backend_traits());
        Ok(Self {
            instance,
            physical,
            raw,
            push_descriptor,
            features: handles.enabled,
            properties,
            description,
            profile,
            backend,
        })
    }

    /// Uses no more of the device than one like `other` has, and works around the quirks of both.
    pub fn narrow(&mut self, other: &Description) {
        self.describe_as(self.description.narrowed(other));
    }

    /// Overrides the table's word on one of [`Description::QUIRK_NAMES`].
    pub fn set_quirk(&mut self, name: &str, present: bool) -> Result<(), DeviceError> {
        let mut description = self.description;
        description.set_quirk(name, present)?;
        self.describe_as(description);
        Ok(())
    }

    fn describe_as(&mut self, description: Description) {
        (self.profile, self.backend) = (description.profile(), description.usable_backend_traits());
        self.description = description;
    }

    /// The instance's functions.
    pub fn instance(&self) -> &ash::Instance {
        &self.instance
    }

    /// The physical device.
    pub fn physical(&self) -> vk::PhysicalDevice {
        self.physical
    }

    /// The device's functions. Those that came from an extension work whether the core or the extension has them.
    pub fn raw(&self) -> &ash::Device {
        &self.raw
    }

    /// The push descriptor functions, which may be called with [`BackendTraits::push_descriptors`].
    pub fn push_descriptor(&self) -> &ash::khr::push_descriptor::DeviceFn {
        &self.push_descriptor
    }

    /// Whether a feature was enabled. Where a trait covers it, ask the trait, which heeds quirks and narrowing.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// What the physical device reports.
    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// What to compile for.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// What pipelines and descriptors may use. A trait that a quirk makes useless is off.
    pub fn backend(&self) -> &BackendTraits {
        &self.backend
    }

    /// The defects that the back end must work around.
    pub fn backend_quirks(&self) -> &BackendQuirks {
        &self.description.backend_quirks
    }

    /// All traits and quirks.
    pub fn description(&self) -> &Description {
        &self.description
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("name", &self.properties.name).finish_non_exhaustive()
    }
}

/// The names that a function may go by: promotion to the core only drops its suffix.
fn aliases(name: &CStr) -> impl Iterator<Item = CString> {
    let bare = name.to_bytes().strip_suffix(b"KHR").unwrap_or(name.to_bytes());
    [&b""[..], b"KHR", b"EXT"].into_iter().filter_map(move |suffix| CString::new([bare, suffix].concat()).ok())
}

/// # Safety
/// `physical` must belong to `instance`.
unsafe fn usable_version(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    requested: u32,
) -> Result<u32, DeviceError> {
    // SAFETY: the caller vouches for the handles.
    let version = unsafe { instance.get_physical_device_properties(physical) }.api_version.min(requested);
    if version < vk::API_VERSION_1_1 { Err(DeviceError::TooOld) } else { Ok(version) }
}
