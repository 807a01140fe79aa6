//! The facts of a physical device that do not depend on what was enabled.

use std::ffi::CStr;

use ash::vk;
use heaviside_recompiler::FloatControls;

use super::Feature;
use super::chain::Offer;

/// What a physical device reports of itself.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    /// Its name.
    pub name: String,
    /// The Vulkan version in use: the lesser of the instance's and the device's.
    pub api_version: u32,
    /// Its PCI vendor.
    pub vendor_id: u32,
    /// Its model, among the vendor's.
    pub device_id: u32,
    /// Its driver; 0 if the driver doesn't say.
    pub driver_id: vk::DriverId,
    /// The driver's version, packed as its vendor pleases.
    pub driver_version: u32,
    /// The driver's own words for its version.
    pub driver_info: String,
    /// What a saved `VkPipelineCache` must have been made with.
    pub pipeline_cache_uuid: [u8; vk::UUID_SIZE],
    /// Its limits.
    pub limits: vk::PhysicalDeviceLimits,
    /// Its memory types and heaps.
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// The most descriptors in a pushed set; 0 without push descriptors.
    pub max_push_descriptors: u32,
    /// Whether the fragment library may choose interpolation without the stages before it agreeing.
    pub independent_interpolation: bool,
    /// The most instances that may share a vertex element; 0 without divisors.
    pub(crate) max_vertex_divisor: u32,
    pub(super) fast_linking: bool,
    pub(super) subgroup: SubgroupProperties,
    pub(super) subgroup_sizes: SubgroupSizes,
    pub(super) float_controls: [FloatControls; 3],
    pub(super) independent_denormals: bool,
    pub(super) scaled_vertex_formats: bool,
    /// NVIDIA's generations are told apart by the extensions that they offer.
    pub(super) generation: NvidiaGeneration,
}

type SubgroupProperties = vk::PhysicalDeviceSubgroupProperties<'static>;
type SubgroupSizes = vk::PhysicalDeviceSubgroupSizeControlProperties<'static>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NvidiaGeneration {
    #[default]
    BeforeTuring,
    Turing,
    AmpereOrLater,
}

/// Queries one property structure, or leaves it zeroed if the device does not know it.
///
/// # Safety
/// `physical` must belong to `instance`.
unsafe fn extended<T>(instance: &ash::Instance, physical: vk::PhysicalDevice, known: bool) -> T
where
    T: vk::ExtendsPhysicalDeviceProperties2 + Default,
{
    let mut structure = T::default();
    if known {
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut structure);
        // SAFETY: the caller vouches for the handles.
        unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    }
    structure
}

fn text(name: Result<&CStr, impl Sized>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Properties {
    /// # Safety
    /// The handles must be those that `offer` was queried with.
    pub(super) unsafe fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        offer: &Offer,
        api_version: u32,
    ) -> Self {
        use Feature::{FloatControls, GraphicsPipelineLibrary, PushDescriptor, SubgroupSizeControl};
        // SAFETY: the caller vouches for the handles, and each structure is asked for only where it is known.
        unsafe {
            let base = instance.get_physical_device_properties(physical);
            let names_driver = api_version >= vk::API_VERSION_1_2 || offer.lists(c"VK_KHR_driver_properties");
            let driver: vk::PhysicalDeviceDriverProperties = extended(instance, physical, names_driver);
            let floats: vk::PhysicalDeviceFloatControlsProperties =
                extended(instance, physical, offer.knows(FloatControls));
            let push: vk::PhysicalDevicePushDescriptorPropertiesKHR =
                extended(instance, physical, offer.knows(PushDescriptor));
            let library: vk::PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT =
                extended(instance, physical, offer.knows(GraphicsPipelineLibrary));
            let has_divisors =
                vk::api_version_minor(api_version) >= 4 || offer.lists(c"VK_KHR_vertex_attribute_divisor");
            let divisors: vk::PhysicalDeviceVertexAttributeDivisorPropertiesKHR =
                extended(instance, physical, has_divisors);
            let older_divisors: vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT =
                extended(instance, physical, offer.lists(c"VK_EXT_vertex_attribute_divisor"));
            let has_rates = offer.lists(c"VK_KHR_fragment_shading_rate");
            let rates: vk::PhysicalDeviceFragmentShadingRatePropertiesKHR = extended(instance, physical, has_rates);
            let is_vertex_format = |&format| {
                let features = instance.get_physical_device_format_properties(physical, format).buffer_features;
                features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER)
            };
            Self {
                name: text(base.device_name_as_c_str()),
                api_version,
                vendor_id: base.vendor_id,
                device_id: base.device_id,
                driver_id: driver.driver_id,
                driver_version: base.driver_version,
                driver_info: text(driver.driver_info_as_c_str()),
                pipeline_cache_uuid: base.pipeline_cache_uuid,
                limits: base.limits,
                memory: instance.get_physical_device_memory_properties(physical),
                max_push_descriptors: push.max_push_descriptors,
                independent_interpolation: library.graphics_pipeline_library_independent_interpolation_decoration != 0,
                max_vertex_divisor: divisors.max_vertex_attrib_divisor.max(older_divisors.max_vertex_attrib_divisor),
                fast_linking: library.graphics_pipeline_library_fast_linking != 0,
                subgroup: extended(instance, physical, true),
                subgroup_sizes: extended(instance, physical, offer.knows(SubgroupSizeControl)),
                float_controls: float_controls(&floats),
                independent_denormals: offer.knows(FloatControls)
                    && floats.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE,
                scaled_vertex_formats: SCALED_FORMATS.iter().all(is_vertex_format),
                generation: match (has_rates, rates.primitive_fragment_shading_rate_with_multiple_viewports != 0) {
                    (false, _) => NvidiaGeneration::BeforeTuring,
                    (true, false) => NvidiaGeneration::Turing,
                    (true, true) => NvidiaGeneration::AmpereOrLater,
                },
            }
        }
    }
}

const SCALED_FORMATS: [vk::Format; 14] = [
    vk::Format::R8_USCALED,
    vk::Format::R8_SSCALED,
    vk::Format::R8G8_USCALED,
    vk::Format::R8G8_SSCALED,
    vk::Format::R8G8B8A8_USCALED,
    vk::Format::R8G8B8A8_SSCALED,
    vk::Format::R16_USCALED,
    vk::Format::R16_SSCALED,
    vk::Format::R16G16_USCALED,
    vk::Format::R16G16_SSCALED,
    vk::Format::R16G16B16A16_USCALED,
    vk::Format::R16G16B16A16_SSCALED,
    vk::Format::A2B10G10R10_USCALED_PACK32,
    vk::Format::A2B10G10R10_SSCALED_PACK32,
];

/// The modes for 16, 32 and 64 bits.
fn float_controls(p: &vk::PhysicalDeviceFloatControlsProperties) -> [FloatControls; 3] {
    let flush = [
        p.shader_denorm_flush_to_zero_float16,
        p.shader_denorm_flush_to_zero_float32,
        p.shader_denorm_flush_to_zero_float64,
    ];
    let preserve =
        [p.shader_denorm_preserve_float16, p.shader_denorm_preserve_float32, p.shader_denorm_preserve_float64];
    let specials = [
        p.shader_signed_zero_inf_nan_preserve_float16,
        p.shader_signed_zero_inf_nan_preserve_float32,
        p.shader_signed_zero_inf_nan_preserve_float64,
    ];
    let even =
        [p.shader_rounding_mode_rte_float16, p.shader_rounding_mode_rte_float32, p.shader_rounding_mode_rte_float64];
    std::array::from_fn(|width| FloatControls {
        flush_denormals: flush[width] != 0,
        preserve_denormals: preserve[width] != 0,
        preserve_specials: specials[width] != 0,
        round_to_even: even[width] != 0,
    })
}
