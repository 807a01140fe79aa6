//! The Vulkan features that Heaviside can use, and where each is found in a `pNext` chain.

use std::ffi::CStr;
use std::fmt;
use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};

/// One `VkBool32` of a feature structure.
#[derive(Clone, Copy)]
pub(super) struct Flag {
    pub structure: vk::StructureType,
    /// Its position among the structure's `VkBool32`s.
    pub index: usize,
}

/// The ways to have a feature.
#[derive(Clone, Copy)]
pub(super) struct Routes {
    /// The Vulkan version that absorbed it, and its flag there; without a flag, that version always has it.
    pub core: Option<(u32, Option<Flag>)>,
    /// The extension that brings it, and then those that the extension depends on.
    pub extensions: &'static [&'static CStr],
    /// Its flag in the extension's structure; without a flag, the extension always has it.
    pub flag: Option<Flag>,
}

const fn flag(structure: vk::StructureType, offset: usize) -> Option<Flag> {
    Some(Flag { structure, index: (offset - size_of::<vk::BaseInStructure>()) / size_of::<vk::Bool32>() })
}

/// A flag of a structure that is newer than `ash`.
const fn numbered(structure: i32, index: usize) -> Option<Flag> {
    Some(Flag { structure: vk::StructureType::from_raw(structure), index })
}

macro_rules! flag {
    ($structure:ident . $($field:ident).+) => {
        flag(<vk::$structure>::STRUCTURE_TYPE, offset_of!(vk::$structure, $($field).+))
    };
}

const NOWHERE: Routes = Routes { core: None, extensions: &[], flag: None };

impl Routes {
    const fn or(self, extensions: &'static [&'static CStr], flag: Option<Flag>) -> Self {
        Self { extensions, flag, ..self }
    }
}

const fn since(minor: u32, flag: Option<Flag>) -> Routes {
    Routes { core: Some((vk::make_api_version(0, 1, minor, 0), flag)), ..NOWHERE }
}

const fn since_1_4(index: usize) -> Routes {
    const VULKAN_1_4_FEATURES: i32 = 55;
    since(4, numbered(VULKAN_1_4_FEATURES, index))
}

/// `route!(VERSION field)`, `route!(VERSION field, EXTENSIONS Structure)` or `route!(EXTENSIONS Structure.field)`.
macro_rules! route {
    (1.0 $field:ident) => { since(0, flag!(PhysicalDeviceFeatures2.features.$field)) };
    (1.2 $field:ident) => { since(2, flag!(PhysicalDeviceVulkan12Features.$field)) };
    (1.3 $field:ident) => { since(3, flag!(PhysicalDeviceVulkan13Features.$field)) };
    ($version:tt $field:ident, $extensions:tt $structure:ident) => {
        route!($version $field).or(&$extensions, flag!($structure.$field))
    };
    ($extensions:tt $structure:ident . $field:ident) => { NOWHERE.or(&$extensions, flag!($structure.$field)) };
}

macro_rules! indexing {
    ($field:ident) => { route!(1.2 $field, [c"VK_EXT_descriptor_indexing"] PhysicalDeviceDescriptorIndexingFeatures) };
}

macro_rules! features {
    ($($name:ident => $routes:expr,)+) => {
        /// A feature of a device, or an extension that has no feature flag.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "the names are Vulkan's")]
        #[non_exhaustive]
        pub enum Feature { $($name),+ }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$name),+];

            pub(super) const fn routes(self) -> Routes {
                match self { $(Self::$name => const { $routes }),+ }
            }
        }
    };
}

features! {
    RobustBufferAccess => route!(1.0 robust_buffer_access),
    FullDrawIndexUint32 => route!(1.0 full_draw_index_uint32),
    ImageCubeArray => route!(1.0 image_cube_array),
    IndependentBlend => route!(1.0 independent_blend),
    GeometryShader => route!(1.0 geometry_shader),
    TessellationShader => route!(1.0 tessellation_shader),
    SampleRateShading => route!(1.0 sample_rate_shading),
    DualSrcBlend => route!(1.0 dual_src_blend),
    LogicOp => route!(1.0 logic_op),
    DepthClamp => route!(1.0 depth_clamp),
    DepthBiasClamp => route!(1.0 depth_bias_clamp),
    FillModeNonSolid => route!(1.0 fill_mode_non_solid),
    DepthBounds => route!(1.0 depth_bounds),
    WideLines => route!(1.0 wide_lines),
    LargePoints => route!(1.0 large_points),
    AlphaToOne => route!(1.0 alpha_to_one),
    MultiViewport => route!(1.0 multi_viewport),
    SamplerAnisotropy => route!(1.0 sampler_anisotropy),
    VertexPipelineStoresAndAtomics => route!(1.0 vertex_pipeline_stores_and_atomics),
    FragmentStoresAndAtomics => route!(1.0 fragment_stores_and_atomics),
    TessellationAndGeometryPointSize => route!(1.0 shader_tessellation_and_geometry_point_size),
    ImageGatherExtended => route!(1.0 shader_image_gather_extended),
    StorageImageExtendedFormats => route!(1.0 shader_storage_image_extended_formats),
    StorageImageReadWithoutFormat => route!(1.0 shader_storage_image_read_without_format),
    StorageImageWriteWithoutFormat => route!(1.0 shader_storage_image_write_without_format),
    SampledImageArrayDynamicIndexing => route!(1.0 shader_sampled_image_array_dynamic_indexing),
    StorageImageArrayDynamicIndexing => route!(1.0 shader_storage_image_array_dynamic_indexing),
    ClipDistance => route!(1.0 shader_clip_distance),
    Float64 => route!(1.0 shader_float64),
    Int64 => route!(1.0 shader_int64),
    ResourceResidency => route!(1.0 shader_resource_residency),
    ResourceMinLod => route!(1.0 shader_resource_min_lod),

    DrawParameters => since(2, flag!(PhysicalDeviceVulkan11Features.shader_draw_parameters))
        .or(&[c"VK_KHR_shader_draw_parameters"], None),
    Spirv14 => since(2, None).or(&[c"VK_KHR_spirv_1_4", c"VK_KHR_shader_float_controls"], None),
    FloatControls => since(2, None).or(&[c"VK_KHR_shader_float_controls"], None),
    ImageFormatList => since(2, None).or(&[c"VK_KHR_image_format_list"], None),
    Float16 => route!(1.2 shader_float16, [c"VK_KHR_shader_float16_int8"] PhysicalDeviceShaderFloat16Int8Features),
    BufferInt64Atomics =>
        route!(1.2 shader_buffer_int64_atomics, [c"VK_KHR_shader_atomic_int64"] PhysicalDeviceShaderAtomicInt64Features),
    SharedInt64Atomics =>
        route!(1.2 shader_shared_int64_atomics, [c"VK_KHR_shader_atomic_int64"] PhysicalDeviceShaderAtomicInt64Features),
    BufferDeviceAddress =>
        route!(1.2 buffer_device_address, [c"VK_KHR_buffer_device_address"] PhysicalDeviceBufferDeviceAddressFeatures),
    OutputLayer => route!(1.2 shader_output_layer),
    OutputViewportIndex => route!(1.2 shader_output_viewport_index),
    UniformTexelBufferArrayDynamicIndexing => indexing!(shader_uniform_texel_buffer_array_dynamic_indexing),
    StorageTexelBufferArrayDynamicIndexing => indexing!(shader_storage_texel_buffer_array_dynamic_indexing),
    SampledImageArrayNonUniformIndexing => indexing!(shader_sampled_image_array_non_uniform_indexing),
    StorageImageArrayNonUniformIndexing => indexing!(shader_storage_image_array_non_uniform_indexing),
    UniformTexelBufferArrayNonUniformIndexing => indexing!(shader_uniform_texel_buffer_array_non_uniform_indexing),
    StorageTexelBufferArrayNonUniformIndexing => indexing!(shader_storage_texel_buffer_array_non_uniform_indexing),
    RuntimeDescriptorArray => indexing!(runtime_descriptor_array),
    DescriptorBindingPartiallyBound => indexing!(descriptor_binding_partially_bound),

    DemoteToHelperInvocation => route!(1.3 shader_demote_to_helper_invocation,
        [c"VK_EXT_shader_demote_to_helper_invocation"] PhysicalDeviceShaderDemoteToHelperInvocationFeatures),
    SubgroupSizeControl =>
        route!(1.3 subgroup_size_control, [c"VK_EXT_subgroup_size_control"] PhysicalDeviceSubgroupSizeControlFeatures),
    ComputeFullSubgroups =>
        route!(1.3 compute_full_subgroups, [c"VK_EXT_subgroup_size_control"] PhysicalDeviceSubgroupSizeControlFeatures),
    PipelineCreationCacheControl => route!(1.3 pipeline_creation_cache_control,
        [c"VK_EXT_pipeline_creation_cache_control"] PhysicalDevicePipelineCreationCacheControlFeatures),
    DynamicRendering => route!(1.3 dynamic_rendering,
        [c"VK_KHR_dynamic_rendering", c"VK_KHR_depth_stencil_resolve", c"VK_KHR_create_renderpass2"]
        PhysicalDeviceDynamicRenderingFeatures),
    Maintenance4 => route!(1.3 maintenance4, [c"VK_KHR_maintenance4"] PhysicalDeviceMaintenance4Features),
    ExtendedDynamicState => since(3, None).or(
        &[c"VK_EXT_extended_dynamic_state"], flag!(PhysicalDeviceExtendedDynamicStateFeaturesEXT.extended_dynamic_state)),
    ExtendedDynamicState2 => since(3, None).or(&[c"VK_EXT_extended_dynamic_state2"],
        flag!(PhysicalDeviceExtendedDynamicState2FeaturesEXT.extended_dynamic_state2)),

    FloatControls2 => since_1_4(3).or(&[c"VK_KHR_shader_float_controls2", c"VK_KHR_shader_float_controls"],
        flag!(PhysicalDeviceShaderFloatControls2FeaturesKHR.shader_float_controls2)),
    VertexAttributeDivisor => since_1_4(11).or(&[c"VK_EXT_vertex_attribute_divisor"],
        flag!(PhysicalDeviceVertexAttributeDivisorFeaturesKHR.vertex_attribute_instance_rate_divisor)),
    VertexAttributeZeroDivisor => since_1_4(12).or(&[c"VK_EXT_vertex_attribute_divisor"],
        flag!(PhysicalDeviceVertexAttributeDivisorFeaturesKHR.vertex_attribute_instance_rate_zero_divisor)),
    PushDescriptor => since_1_4(20).or(&[c"VK_KHR_push_descriptor"], None),

    Maintenance8 => NOWHERE.or(&[c"VK_KHR_maintenance8"], numbered(1_000_574_000, 0)),
    FmaFloat32 => NOWHERE.or(&[c"VK_KHR_shader_fma"], numbered(1_000_579_000, 1)),
    BufferFloat32AtomicAdd => route!([c"VK_EXT_shader_atomic_float"]
        PhysicalDeviceShaderAtomicFloatFeaturesEXT.shader_buffer_float32_atomic_add),
    WorkgroupMemoryExplicitLayout => route!([c"VK_KHR_workgroup_memory_explicit_layout"]
        PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR.workgroup_memory_explicit_layout),
    MaximalReconvergence => route!([c"VK_KHR_shader_maximal_reconvergence"]
        PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR.shader_maximal_reconvergence),
    ViewportIndexLayer => NOWHERE.or(&[c"VK_EXT_shader_viewport_index_layer"], None),
    ViewportArray2 => NOWHERE.or(&[c"VK_NV_viewport_array2"], None),
    TransformFeedback => route!([c"VK_EXT_transform_feedback"] PhysicalDeviceTransformFeedbackFeaturesEXT.transform_feedback),
    GeometryStreams => route!([c"VK_EXT_transform_feedback"] PhysicalDeviceTransformFeedbackFeaturesEXT.geometry_streams),
    DepthClipControl => route!([c"VK_EXT_depth_clip_control"] PhysicalDeviceDepthClipControlFeaturesEXT.depth_clip_control),
    DepthClipEnable => route!([c"VK_EXT_depth_clip_enable"] PhysicalDeviceDepthClipEnableFeaturesEXT.depth_clip_enable),
    FragmentShaderPixelInterlock => route!([c"VK_EXT_fragment_shader_interlock"]
        PhysicalDeviceFragmentShaderInterlockFeaturesEXT.fragment_shader_pixel_interlock),
    RobustBufferAccess2 => route!([c"VK_EXT_robustness2"] PhysicalDeviceRobustness2FeaturesEXT.robust_buffer_access2),
    RobustImageAccess2 => route!([c"VK_EXT_robustness2"] PhysicalDeviceRobustness2FeaturesEXT.robust_image_access2),
    NullDescriptor => route!([c"VK_EXT_robustness2"] PhysicalDeviceRobustness2FeaturesEXT.null_descriptor),
    GraphicsPipelineLibrary => route!([c"VK_EXT_graphics_pipeline_library", c"VK_KHR_pipeline_library"]
        PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT.graphics_pipeline_library),
    VertexInputDynamicState => route!([c"VK_EXT_vertex_input_dynamic_state"]
        PhysicalDeviceVertexInputDynamicStateFeaturesEXT.vertex_input_dynamic_state),
    DynamicColorBlendEnable => route!([c"VK_EXT_extended_dynamic_state3"]
        PhysicalDeviceExtendedDynamicState3FeaturesEXT.extended_dynamic_state3_color_blend_enable),
    DynamicColorBlendEquation => route!([c"VK_EXT_extended_dynamic_state3"]
        PhysicalDeviceExtendedDynamicState3FeaturesEXT.extended_dynamic_state3_color_blend_equation),
    DynamicColorWriteMask => route!([c"VK_EXT_extended_dynamic_state3"]
        PhysicalDeviceExtendedDynamicState3FeaturesEXT.extended_dynamic_state3_color_write_mask),
    ProvokingVertexLast => route!([c"VK_EXT_provoking_vertex"] PhysicalDeviceProvokingVertexFeaturesEXT.provoking_vertex_last),
    SmoothLines => since_1_4(7).or(&[c"VK_EXT_line_rasterization"],
        flag!(PhysicalDeviceLineRasterizationFeaturesKHR.smooth_lines)),
    ConservativeRasterization => NOWHERE.or(&[c"VK_EXT_conservative_rasterization"], None),
    PrimitiveTopologyListRestart => route!([c"VK_EXT_primitive_topology_list_restart"]
        PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT.primitive_topology_list_restart),
    PipelineExecutableInfo => route!([c"VK_KHR_pipeline_executable_properties"]
        PhysicalDevicePipelineExecutablePropertiesFeaturesKHR.pipeline_executable_info),
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(u128);

const _: () = assert!(Feature::ALL.len() <= u128::BITS as usize);

impl Features {
    /// Whether `feature` is in the set.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    /// The features in the set.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }

    pub(super) fn matching(test: impl Fn(Feature) -> bool) -> Self {
        Feature::ALL.iter().copied().filter(|&feature| test(feature)).collect()
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
