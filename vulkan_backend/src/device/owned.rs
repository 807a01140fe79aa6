//! Creates a device, for tools and tests that have no emulator around them.

use std::ffi::{CStr, c_void};
use std::{ops, ptr};

use ash::ext::debug_utils;
use ash::vk;
use heaviside_recompiler::SpirvVersion;
use parking_lot::Mutex;

use super::chain::Offer;
use super::{Description, Device, DeviceError, DeviceHandles, Features, traits, usable_version};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// How to create an [`OwnedDevice`].
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// A part of the name of the device to use, in any letter case. Without it, the most capable kind is taken.
    pub name: Option<String>,
    /// Enables only what a device like this has, and narrows the result to it.
    pub narrow_to: Option<Description>,
    /// Loads the validation layers; see [`OwnedDevice::take_messages`].
    pub validate: bool,
}

/// An instance and a device with one queue, destroyed on drop.
///
/// By then, all that was submitted must have finished, and all that was made from it must have been dropped.
#[derive(Debug)]
pub struct OwnedDevice {
    device: Device,
    handles: DeviceHandles,
    queue: vk::Queue,
    queue_family: u32,
    instance: Instance,
}

impl OwnedDevice {
    /// Creates a device with every feature that Heaviside can use and `options` allows.
    pub fn new(options: &DeviceOptions) -> Result<Self, DeviceError> {
        let requested = match options.narrow_to.map(|description| description.traits.spirv) {
            Some(SpirvVersion::V1_3 | SpirvVersion::V1_4) => vk::API_VERSION_1_1,
            Some(SpirvVersion::V1_5) => vk::API_VERSION_1_2,
            Some(SpirvVersion::V1_6) | None => vk::API_VERSION_1_3,
        };
        let instance = Instance::new(requested, options.validate)?;
        let (physical, queue_family) = instance.choose(options.name.as_deref())?;
        let priorities = [1.0];
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&priorities)];
        // SAFETY: the physical device is the instance's, and only features that it offers are enabled.
        unsafe {
            let api_version = usable_version(&instance.raw, physical, requested)?;
            let offer = Offer::query(&instance.raw, physical, api_version)?;
            let offered = offer.features(&instance.raw, physical);
            let features =
                options.narrow_to.map_or(offered, |wanted| traits::features_for(wanted, offered, api_version));
            let (created, enabled) = offer.enabling(features, |info| {
                let info = info.queue_create_infos(&queues);
                (instance.raw.create_device(physical, &info, None), Features::enabled_by(&info, api_version))
            });
            let created = created?;
            let handles = DeviceHandles {
                get_instance_proc_addr: instance.entry.static_fn().get_instance_proc_addr,
                instance: instance.raw.handle(),
                physical_device: physical,
                device: created.handle(),
                api_version,
                enabled,
            };
            let mut device = Device::new(&handles).inspect_err(|_| created.destroy_device(None))?;
            if let Some(description) = &options.narrow_to {
                device.narrow(description);
            }
            Ok(Self { device, handles, queue: created.get_device_queue(queue_family, 0), queue_family, instance })
        }
    }

    /// The device, to clone for whatever borrows it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The device, to override its quirks.
    pub fn device_mut(&mut self) -> &mut Device {
        &mut self.device
    }

    /// What an emulator would hand over for this device.
    pub fn handles(&self) -> &DeviceHandles {
        &self.handles
    }

    /// The queue, which can draw and compute.
    pub fn queue(&self) -> vk::Queue {
        self.queue
    }

    /// The queue's family.
    pub fn queue_family(&self) -> u32 {
        self.queue_family
    }

    /// The errors and warnings of the validation layers since the last call.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.instance.messages.lock())
    }
}

impl ops::Deref for OwnedDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Drop for OwnedDevice {
    fn drop(&mut self) {
        // SAFETY: the device is ours, and whoever submitted work has waited for it. Waiting here as well would crash
        // RADV's null device, which compiles but has no queue behind it.
        unsafe { self.device.raw.destroy_device(None) };
    }
}

type Messages = Mutex<Vec<String>>;

struct Instance {
    raw: ash::Instance,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    /// Boxed, since the messenger points to it.
    messages: Box<Messages>,
    entry: ash::Entry,
}

impl Instance {
    fn new(api_version: u32, validate: bool) -> Result<Self, DeviceError> {
        // SAFETY: the system's loader is trusted, and the create info points only to locals that outlive the call.
        unsafe {
            let entry = ash::Entry::load().map_err(|error| DeviceError::NoLoader(error.to_string()))?;
            let application = vk::ApplicationInfo::default().application_name(c"heaviside").api_version(api_version);
            let mut info = vk::InstanceCreateInfo::default().application_info(&application);
            let (mut layers, mut extensions) = (Vec::new(), Vec::new());
            // Without this the loader hides MoltenVK.
            let portability = ash::khr::portability_enumeration::NAME;
            let offered = entry.enumerate_instance_extension_properties(None)?;
            if offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(portability)) {
                extensions.push(portability.as_ptr());
                info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
            }
            if validate {
                layers.push(VALIDATION_LAYER.as_ptr());
                extensions.push(debug_utils::NAME.as_ptr());
            }
            let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
            let raw = entry.create_instance(&info, None).map_err(|error| match error {
                vk::Result::ERROR_LAYER_NOT_PRESENT => DeviceError::NoValidationLayers,
                vk::Result::ERROR_INCOMPATIBLE_DRIVER => DeviceError::NoDevice,
                other => other.into(),
            })?;
            let mut instance = Self { raw, messenger: None, messages: Box::default(), entry };
            if validate {
                instance.listen()?;
            }
            Ok(instance)
        }
    }

    fn listen(&mut self) -> Result<(), DeviceError> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::ERROR | Severity::WARNING)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(collect_message))
            .user_data(ptr::from_ref::<Messages>(&self.messages).cast_mut().cast());
        let debug = debug_utils::Instance::new(&self.entry, &self.raw);
        // SAFETY: the messages outlive the messenger.
        self.messenger = Some(unsafe { debug.create_debug_utils_messenger(&info, None) }?);
        Ok(())
    }

    /// A physical device, and a family of its queues that can draw and compute.
    fn choose(&self, name: Option<&str>) -> Result<(vk::PhysicalDevice, u32), DeviceError> {
        use vk::PhysicalDeviceType as Kind;
        let mut candidates = Vec::new();
        // SAFETY: the instance is alive, and the physical devices are its own.
        unsafe {
            for physical in self.raw.enumerate_physical_devices().unwrap_or_default() {
                let properties = self.raw.get_physical_device_properties(physical);
                let families = self.raw.get_physical_device_queue_family_properties(physical);
                let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
                if let Some(family) = families.iter().position(|family| family.queue_flags.contains(needed)) {
                    let kinds = [Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU];
                    let rank = kinds.iter().position(|&kind| kind == properties.device_type).unwrap_or(kinds.len());
                    let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
                    candidates.push((rank, name, (physical, family as u32)));
                }
            }
        }
        candidates.sort_by_key(|candidate| candidate.0);
        let wanted = name.unwrap_or_default();
        match candidates.iter().find(|candidate| candidate.1.to_lowercase().contains(&wanted.to_lowercase())) {
            Some(candidate) => Ok(candidate.2),
            None if candidates.is_empty() => Err(DeviceError::NoDevice),
            None => Err(DeviceError::NoSuchDevice {
                wanted: wanted.to_owned(),
                found: candidates.into_iter().map(|candidate| candidate.1).collect(),
            }),
        }
    }
}

impl std::fmt::Debug for Instance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.raw.handle().fmt(f)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: both objects are ours, and the device was destroyed before.
        unsafe {
            if let Some(messenger) = self.messenger {
                debug_utils::Instance::new(&self.entry, &self.raw).destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn collect_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layers pass valid data, and `messages` is the pointer that `listen` gave them.
    let (data, messages) = unsafe { (&*data, &*messages.cast::<Messages>()) };
    // SAFETY: as above.
    let parts = unsafe { [data.message_id_name_as_c_str(), data.message_as_c_str()] };
    messages.lock().push(parts.map(|part| part.unwrap_or_default().to_string_lossy()).join(": "));
    vk::FALSE
}
