//! From features and properties to traits, and from traits back to the features that they take.

use ash::vk;
use heaviside_recompiler::{Limits, SpirvVersion, StageSet, Subgroup};

use super::Feature::*;
use super::{Description, Feature, Features, Properties};

type Field = fn(&mut Description) -> &mut bool;

macro_rules! table {
    ($($part:ident . $field:ident <- [$($feature:ident),+],)+) => {
        &[$((|description| &mut description.$part.$field, &[$($feature),+])),+]
    };
}

/// Each trait that is the sum of some features.
const NEEDS: &[(Field, &[Feature])] = table! {
    traits.float_controls2 <- [FloatControls2],
    traits.fused_multiply_add <- [FmaFloat32],
    traits.float16 <- [Float16],
    traits.float64 <- [Float64],
    traits.int64 <- [Int64],
    traits.buffer_int64_atomics <- [BufferInt64Atomics, Int64],
    traits.shared_int64_atomics <- [SharedInt64Atomics, Int64],
    traits.buffer_float_atomic_add <- [BufferFloat32AtomicAdd],
    traits.explicit_workgroup_layout <- [WorkgroupMemoryExplicitLayout, Spirv14],
    traits.demote <- [DemoteToHelperInvocation],
    traits.maximal_reconvergence <- [MaximalReconvergence],
    traits.draw_parameters <- [DrawParameters],
    traits.viewport_index_layer <- [ViewportIndexLayer],
    traits.output_layer <- [OutputLayer],
    traits.output_viewport_index <- [OutputViewportIndex],
    traits.multi_viewport <- [MultiViewport],
    traits.viewport_mask <- [ViewportArray2],
    traits.geometry <- [GeometryShader],
    traits.tessellation <- [TessellationShader],
    traits.late_point_size <- [TessellationAndGeometryPointSize],
    traits.transform_feedback <- [TransformFeedback],
    traits.geometry_streams <- [GeometryStreams, TransformFeedback],
    traits.depth_clip_control <- [DepthClipControl],
    traits.vertex_stores <- [VertexPipelineStoresAndAtomics],
    traits.fragment_stores <- [FragmentStoresAndAtomics],
    traits.formatless_image_read <- [StorageImageReadWithoutFormat],
    traits.formatless_image_write <- [StorageImageWriteWithoutFormat],
    traits.extended_image_formats <- [StorageImageExtendedFormats],
    traits.extended_gather <- [ImageGatherExtended],
    traits.variable_offsets <- [Maintenance8, ImageGatherExtended],
    traits.sparse_residency <- [ResourceResidency],
    traits.min_lod <- [ResourceMinLod],
    traits.sample_rate_shading <- [SampleRateShading],
    traits.cube_arrays <- [ImageCubeArray],
    traits.dual_source_blend <- [DualSrcBlend],
    traits.fragment_interlock <- [FragmentShaderPixelInterlock],
    traits.sampled_image_indexing <- [SampledImageArrayDynamicIndexing],
    traits.storage_image_indexing <- [StorageImageArrayDynamicIndexing],
    traits.texel_buffer_indexing <- [UniformTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayDynamicIndexing],
    traits.nonuniform_sampled_images <- [SampledImageArrayNonUniformIndexing],
    traits.nonuniform_storage_images <- [StorageImageArrayNonUniformIndexing],
    traits.nonuniform_texel_buffers <-
        [UniformTexelBufferArrayNonUniformIndexing, StorageTexelBufferArrayNonUniformIndexing],
    traits.robust_buffer_access2 <- [RobustBufferAccess2, RobustBufferAccess],
    traits.robust_image_access2 <- [RobustImageAccess2],
    traits.texture_pools <- [RuntimeDescriptorArray],
    traits.address_table <- [BufferDeviceAddress],
    backend_traits.push_descriptors <- [PushDescriptor],
    backend_traits.pipeline_libraries <- [GraphicsPipelineLibrary],
    backend_traits.dynamic_rendering <- [DynamicRendering],
    backend_traits.null_descriptors <- [NullDescriptor],
    backend_traits.partially_bound <- [DescriptorBindingPartiallyBound],
    backend_traits.extended_dynamic_state <- [ExtendedDynamicState],
    backend_traits.extended_dynamic_state2 <- [ExtendedDynamicState2],
    backend_traits.dynamic_vertex_input <- [VertexInputDynamicState],
    backend_traits.dynamic_blend <- [DynamicColorBlendEnable, DynamicColorBlendEquation, DynamicColorWriteMask],
    backend_traits.full_subgroups <- [ComputeFullSubgroups],
    backend_traits.cache_control <- [PipelineCreationCacheControl],
    backend_traits.executable_info <- [PipelineExecutableInfo],
};

const GUEST_WARP: u32 = 32;

/// The traits of a device that has `features` enabled. It has no quirks yet.
pub(super) fn describe(features: Features, properties: &Properties) -> Description {
    let mut description = Description::default();
    for (field, needs) in NEEDS {
        *field(&mut description) = needs.iter().all(|&feature| features.has(feature));
    }
    description.backend_traits.pipeline_libraries &= properties.fast_linking;

    let traits = &mut description.traits;
    traits.spirv = match vk::api_version_minor(properties.api_version) {
        3.. => SpirvVersion::V1_6,
        2 => SpirvVersion::V1_5,
        _ if features.has(Spirv14) => SpirvVersion::V1_4,
        _ => SpirvVersion::V1_3,
    };
    traits.limits = limits(features, &properties.limits);
    traits.subgroup = subgroup(features, properties, traits.spirv);
    traits.scaled_vertex_formats = properties.scaled_vertex_formats;
    if features.has(FloatControls) {
        [traits.float16_controls, traits.float32_controls, traits.float64_controls] = properties.float_controls;
        traits.independent_denormals = properties.independent_denormals;
    }
    description
}

/// The features among `offered` that a device like `wanted` has.
pub(super) fn features_for(mut wanted: Description, offered: Features, api_version: u32) -> Features {
    let traits = wanted.traits;
    let controls = [traits.float16_controls, traits.float32_controls, traits.float64_controls];
    // From Vulkan 1.2 on, the extension may only be enabled together with its two features.
    let layers_implied = traits.viewport_index_layer && api_version >= vk::API_VERSION_1_2;
    let chosen: Features =
        NEEDS.iter().filter(|(field, _)| *field(&mut wanted)).flat_map(|row| row.1).copied().collect();
    Features::matching(|feature| {
        offered.has(feature)
            && match feature {
                RobustBufferAccess => true,
                ClipDistance => traits.limits.clip_distances > 0,
                Spirv14 => traits.spirv >= SpirvVersion::V1_4,
                FloatControls => controls.iter().any(|modes| *modes != Default::default()) || traits.float_controls2,
                SubgroupSizeControl => !traits.subgroup.pinnable.is_empty(),
                OutputLayer | OutputViewportIndex if layers_implied => true,
                // No trait names the features that are purely fixed-function.
                _ => chosen.has(feature) || !NEEDS.iter().any(|(_, needs)| needs.contains(&feature)),
            }
    })
}

fn limits(features: Features, limits: &vk::PhysicalDeviceLimits) -> Limits {
    Limits {
        uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
        storage_buffers: limits.max_per_stage_descriptor_storage_buffers,
        samplers: limits.max_per_stage_descriptor_samplers.min(limits.max_per_stage_descriptor_sampled_images),
        workgroup_threads: limits.max_compute_work_group_invocations,
        geometry_inputs: limits.max_geometry_input_components.max(Limits::default().geometry_inputs),
        geometry_vertices: limits.max_geometry_output_vertices.max(Limits::default().geometry_vertices),
        storage_images: limits.max_per_stage_descriptor_storage_images,
        uniform_buffer_bytes: limits.max_uniform_buffer_range,
        storage_alignment: limits.min_storage_buffer_offset_alignment.clamp(4, 256) as u32,
        shared_bytes: limits.max_compute_shared_memory_size,
        clip_distances: if features.has(ClipDistance) { limits.max_clip_distances } else { 0 },
    }
}

fn subgroup(features: Features, properties: &Properties, spirv: SpirvVersion) -> Subgroup {
    let (basic, control) = (&properties.subgroup, &properties.subgroup_sizes);
    let stages = |flags: vk::ShaderStageFlags| StageSet::from_bits_truncate(flags.as_raw());
    let offers = |operation| basic.supported_operations.contains(operation);
    let range = control.min_subgroup_size..=control.max_subgroup_size;

    let mut pinnable = StageSet::empty();
    if features.has(SubgroupSizeControl) && range.contains(&GUEST_WARP) {
        pinnable = stages(control.required_subgroup_size_stages);
        let pinned_threads = control.max_compute_workgroup_subgroups.saturating_mul(GUEST_WARP);
        if pinned_threads < properties.limits.max_compute_work_group_invocations.min(1024) {
            pinnable.remove(StageSet::COMPUTE);
        }
    }
    // A SPIR-V 1.6 module runs at any size in the range; an older one at the reported size.
    let varies = spirv >= SpirvVersion::V1_6 && control.min_subgroup_size > 0;
    let (min_size, max_size) = if varies { range.into_inner() } else { (basic.subgroup_size, basic.subgroup_size) };
    Subgroup {
        min_size,
        max_size,
        stages: stages(basic.supported_stages),
        pinnable,
        vote: offers(vk::SubgroupFeatureFlags::VOTE),
        ballot: offers(vk::SubgroupFeatureFlags::BALLOT),
        shuffle: offers(vk::SubgroupFeatureFlags::SHUFFLE),
        quad: offers(vk::SubgroupFeatureFlags::QUAD),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide_device(api_version: u32) -> Properties {
        let mut properties = Properties { api_version, fast_linking: true, ..Properties::default() };
        properties.subgroup.subgroup_size = 64;
        let sizes = &mut properties.subgroup_sizes;
        (sizes.min_subgroup_size, sizes.max_subgroup_size, sizes.max_compute_workgroup_subgroups) = (32, 64, 32);
        sizes.required_subgroup_size_stages = vk::ShaderStageFlags::COMPUTE;
        properties.limits.max_compute_work_group_invocations = 1024;
        properties
    }

    #[test]
    fn every_flag_among_the_traits_can_be_queried() {
        let mut properties = wide_device(vk::API_VERSION_1_3);
        (properties.independent_denormals, properties.scaled_vertex_formats) = (true, true);
        let json = serde_json::to_value(describe(Features::matching(|_| true), &properties)).unwrap();
        for (name, value) in ["traits", "backend_traits"].iter().flat_map(|part| json[part].as_object().unwrap()) {
            assert_ne!(*value, false, "nothing sets {name}");
        }
    }

    #[test]
    fn the_features_for_a_profile_give_each_of_its_traits() {
        for name in heaviside_recompiler::Profile::BUILTIN_NAMES {
            let mut wanted = Description::builtin(name).unwrap();
            let features = features_for(wanted, Features::matching(|_| true), vk::API_VERSION_1_3);
            let mut got = describe(features, &wide_device(vk::API_VERSION_1_3));
            for (field, needs) in NEEDS {
                assert_eq!(*field(&mut got), *field(&mut wanted), "{name}: {needs:?}");
            }
        }
    }

    #[test]
    fn the_subgroup_size_varies_from_spirv_1_6_and_is_pinned_only_with_the_feature() {
        let subgroup = |features: &[Feature], version| {
            let subgroup = describe(features.iter().copied().collect(), &wide_device(version)).traits.subgroup;
            (subgroup.min_size, subgroup.max_size, subgroup.pinnable)
        };
        assert_eq!(subgroup(&[], vk::API_VERSION_1_3), (32, 64, StageSet::empty()));
        assert_eq!(subgroup(&[SubgroupSizeControl], vk::API_VERSION_1_2), (64, 64, StageSet::COMPUTE));
    }
}
