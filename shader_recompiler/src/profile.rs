//! What a device can do, and what its driver gets wrong.

use crate::{Stage, attribute};

/// All that the recompiler knows of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Profile {
    /// What was enabled on it.
    pub traits: Traits,
    /// What its driver gets wrong.
    pub quirks: Quirks,
}

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum SpirvVersion {
    /// That of Vulkan 1.1.
    #[default]
    #[cfg_attr(feature = "serde", serde(rename = "1.3"))]
    V1_3 = 3,
    /// That of `VK_KHR_spirv_1_4`.
    #[cfg_attr(feature = "serde", serde(rename = "1.4"))]
    V1_4,
    /// That of Vulkan 1.2.
    #[cfg_attr(feature = "serde", serde(rename = "1.5"))]
    V1_5,
    /// That of Vulkan 1.3 and later.
    #[cfg_attr(feature = "serde", serde(rename = "1.6"))]
    V1_6,
}

bitflags::bitflags! {
    /// A set of host stages, with the bits of `VkShaderStageFlags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
    pub struct StageSet: u32 {
        /// Vertex.
        const VERTEX = 1;
        /// Tessellation control.
        const TESS_CONTROL = 2;
        /// Tessellation evaluation.
        const TESS_EVAL = 4;
        /// Geometry.
        const GEOMETRY = 8;
        /// Fragment.
        const FRAGMENT = 16;
        /// Compute.
        const COMPUTE = 32;
    }
}

impl From<Stage> for StageSet {
    fn from(stage: Stage) -> Self {
        Self::from_bits_retain(1 << (stage.host() as u32 - 1))
    }
}

/// The float execution modes that a device offers for one width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct FloatControls {
    /// `DenormFlushToZero`.
    pub flush_denormals: bool,
    /// `DenormPreserve`.
    pub preserve_denormals: bool,
    /// `SignedZeroInfNanPreserve`.
    pub preserve_specials: bool,
    /// `RoundingModeRTE`.
    pub round_to_even: bool,
}

/// A device's subgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Subgroup {
    /// The fewest lanes that a subgroup has when its size isn't pinned.
    pub min_size: u32,
    /// The most lanes, likewise.
    pub max_size: u32,
    /// The stages that may use subgroup operations.
    pub stages: StageSet,
    /// The stages in which a pipeline can ask for 32 lanes.
    pub pinnable: StageSet,
    /// Votes.
    pub vote: bool,
    /// Ballots and broadcasts.
    pub ballot: bool,
    /// Shuffles.
    pub shuffle: bool,
    /// Quad operations, in the fragment and compute stages.
    pub quad: bool,
}

/// The limits that shape a module. The defaults are those of Android's 2022 baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Limits {
    /// `maxPerStageDescriptorUniformBuffers`.
    pub uniform_buffers: u32,
    /// `maxPerStageDescriptorStorageBuffers`.
    pub storage_buffers: u32,
    /// `maxPerStageDescriptorSamplers`.
    pub samplers: u32,
    /// `maxPerStageDescriptorStorageImages`.
    pub storage_images: u32,
    /// `maxUniformBufferRange`.
    pub uniform_buffer_bytes: u32,
    /// `minStorageBufferOffsetAlignment`, a power of two.
    pub storage_alignment: u32,
    /// `maxComputeSharedMemorySize`.
    pub shared_bytes: u32,
    /// `maxClipDistances`; 0 without `shaderClipDistance`.
    pub clip_distances: u32,
    /// `maxGeometryInputComponents`, and the least that Vulkan allows where there is no such stage.
    pub geometry_inputs: u32,
    /// `maxGeometryOutputVertices`, likewise.
    pub geometry_vertices: u32,
    /// `maxComputeWorkGroupInvocations`. Unless a profile says otherwise, it is the console's.
    pub workgroup_threads: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            uniform_buffers: 12,
            storage_buffers: 4,
            samplers: 16,
            storage_images: 4,
            uniform_buffer_bytes: 16 << 10,
            storage_alignment: 256,
            shared_bytes: 16 << 10,
            clip_distances: 0,
            geometry_inputs: 64,
            geometry_vertices: 256,
            workgroup_threads: crate::limits::WORKGROUP_THREADS,
        }
    }
}

/// What was enabled on a device. The default is Vulkan 1.1 with no optional feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Traits {
    /// The newest SPIR-V that it takes.
    pub spirv: SpirvVersion,
    /// Its limits.
    pub limits: Limits,
    /// Its subgroups.
    pub subgroup: Subgroup,
    /// The execution modes for 16-bit floats.
    pub float16_controls: FloatControls,
    /// The execution modes for 32-bit floats.
    pub float32_controls: FloatControls,
    /// The execution modes for 64-bit floats.
    pub float64_controls: FloatControls,
    /// Whether 32-bit floats may have another denormal mode than the other widths.
    pub independent_denormals: bool,
    /// `shaderFloatControls2`.
    pub float_controls2: bool,
    /// `VK_KHR_shader_fma`, for 32-bit floats.
    pub fused_multiply_add: bool,
    /// `shaderFloat16`.
    pub float16: bool,
    /// `shaderFloat64`.
    pub float64: bool,
    /// `shaderInt64`.
    pub int64: bool,
    /// `shaderBufferInt64Atomics`.
    pub buffer_int64_atomics: bool,
    /// `shaderSharedInt64Atomics`.
    pub shared_int64_atomics: bool,
    /// `shaderBufferFloat32AtomicAdd`.
    pub buffer_float_atomic_add: bool,
    /// `workgroupMemoryExplicitLayout`.
    pub explicit_workgroup_layout: bool,
    /// `shaderDemoteToHelperInvocation`.
    pub demote: bool,
    /// `shaderMaximalReconvergence`.
    pub maximal_reconvergence: bool,
    /// `shaderDrawParameters`.
    pub draw_parameters: bool,
    /// `VK_EXT_shader_viewport_index_layer`.
    pub viewport_index_layer: bool,
    /// `shaderOutputLayer`.
    pub output_layer: bool,
    /// `shaderOutputViewportIndex`.
    pub output_viewport_index: bool,
    /// `multiViewport`.
    pub multi_viewport: bool,
    /// `VK_NV_viewport_array2`.
    pub viewport_mask: bool,
    /// `geometryShader`.
    pub geometry: bool,
    /// `tessellationShader`.
    pub tessellation: bool,
    /// `shaderTessellationAndGeometryPointSize`.
    pub late_point_size: bool,
    /// `transformFeedback`.
    pub transform_feedback: bool,
    /// `geometryStreams`.
    pub geometry_streams: bool,
    /// `depthClipControl`.
    pub depth_clip_control: bool,
    /// `vertexPipelineStoresAndAtomics`.
    pub vertex_stores: bool,
    /// `fragmentStoresAndAtomics`.
    pub fragment_stores: bool,
    /// `shaderStorageImageReadWithoutFormat`.
    pub formatless_image_read: bool,
    /// `shaderStorageImageWriteWithoutFormat`.
    pub formatless_image_write: bool,
    /// `shaderStorageImageExtendedFormats`.
    pub extended_image_formats: bool,
    /// `shaderImageGatherExtended`.
    pub extended_gather: bool,
    /// `maintenance8`.
    pub variable_offsets: bool,
    /// `shaderResourceResidency`.
    pub sparse_residency: bool,
    /// `shaderResourceMinLod`.
    pub min_lod: bool,
    /// `sampleRateShading`.
    pub sample_rate_shading: bool,
    /// `imageCubeArray`.
    pub cube_arrays: bool,
    /// `dualSrcBlend`.
    pub dual_source_blend: bool,
    /// `fragmentShaderPixelInterlock`.
    pub fragment_interlock: bool,
    /// `shaderSampledImageArrayDynamicIndexing`.
    pub sampled_image_indexing: bool,
    /// `shaderStorageImageArrayDynamicIndexing`.
    pub storage_image_indexing: bool,
    /// Both `shaderUniformTexelBufferArrayDynamicIndexing` and its storage twin.
    pub texel_buffer_indexing: bool,
    /// `shaderSampledImageArrayNonUniformIndexing`.
    pub nonuniform_sampled_images: bool,
    /// `shaderStorageImageArrayNonUniformIndexing`.
    pub nonuniform_storage_images: bool,
    /// Both `shaderUniformTexelBufferArrayNonUniformIndexing` and its storage twin.
    pub nonuniform_texel_buffers: bool,
    /// `robustBufferAccess2`.
    pub robust_buffer_access2: bool,
    /// `robustImageAccess2`.
    pub robust_image_access2: bool,
    /// Whether the USCALED and SSCALED formats can be vertex attributes.
    pub scaled_vertex_formats: bool,
    /// Whether the emulator can bind its whole pools, which takes `runtimeDescriptorArray`.
    pub texture_pools: bool,
    /// Whether the emulator can bind a table of its guest memory, which takes `bufferDeviceAddress`.
    pub address_table: bool,
}

impl Traits {
    /// Whether a stage before the geometry stage may choose the layer, or the viewport, by the core capability.
    pub(crate) fn routes_in_core(&self, address: u32) -> bool {
        let feature = if address == attribute::LAYER { self.output_layer } else { self.output_viewport_index };
        feature && self.spirv >= SpirvVersion::V1_5
    }

    /// Whether it may by any means.
    pub(crate) fn routes_early(&self, address: u32) -> bool {
        self.routes_in_core(address) || (self.viewport_index_layer && self.multi_viewport)
    }
}

/// The defects of a driver that change the SPIR-V, each named for its symptom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Quirks {
    /// `Fma` rounds twice.
    pub splits_multiply_add: bool,
    /// `FClamp` and `NClamp` give wrong results.
    pub wrong_float_clamp: bool,
    /// `RoundEven` of a double is wrong.
    pub wrong_double_round_even: bool,
    /// `Log2` of zero, infinity or a negative number is finite.
    pub wrong_logarithm_limits: bool,
    /// An unsigned integer with its top bit set is rounded twice on its way to a float.
    pub wrong_unsigned_to_float: bool,
    /// The size of an image that differs by lane is that of the first lane's.
    pub wrong_nonuniform_size: bool,
    /// A memory barrier is taken for a barrier that all threads must reach.
    pub fence_waits: bool,
    /// `OpImageQueryLod` can give a level past the last.
    pub unclamped_level_query: bool,
    /// A value that is used after its loop is that of the last lane to leave.
    pub stale_loop_values: bool,
    /// A constant buffer that is first read in a loop crashes a later branch that no lane takes.
    pub buffer_lost_after_loop: bool,
    /// 16-bit float arithmetic is wrong, or crashes the compiler.
    pub wrong_float16: bool,
    /// The execution modes for 16-bit floats misbehave.
    pub wrong_float16_controls: bool,
    /// An indexed read past a uniform buffer isn't 0, whatever robustness was enabled.
    pub unchecked_uniform_reads: bool,
    /// `(x << 16) + (y >> 16)` is miscompiled.
    pub wrong_shifted_add: bool,
    /// A demote before the end of the program misbehaves.
    pub wrong_early_demote: bool,
    /// A gather on a texel boundary picks other texels than the console.
    pub gather_rounds_down: bool,
    /// `FrontFacing` flips with the way that it is read.
    pub unstable_front_facing: bool,
    /// Subgroup shuffles give wrong results.
    pub wrong_subgroup_shuffle: bool,
    /// Two variables of different types on one binding fail.
    pub no_aliased_descriptors: bool,
    /// An input `Position` that is no member of a block fails to compile.
    pub no_bare_position_input: bool,
    /// A barrier that only some threads of a workgroup reach is mishandled.
    pub wrong_divergent_barrier: bool,
}
