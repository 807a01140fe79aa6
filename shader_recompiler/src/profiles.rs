//! The profiles of typical devices, and narrowing one profile by another.

use std::cmp::{max, min};

use crate::{FloatControls, Limits, Profile, Quirks, SpirvVersion, StageSet, Subgroup, Traits};

impl Profile {
    /// The names that [`Self::builtin`] knows.
    pub const BUILTIN_NAMES: [&str; 8] = ["nvidia", "amd", "radv", "intel", "moltenvk", "adreno", "mali", "minimal"];

    /// A typical device of a family, with every feature that it offers enabled. Letter case is ignored.
    pub fn builtin(name: &str) -> Option<Self> {
        let profiles = [nvidia, amd, radv, intel, moltenvk, adreno, mali, minimal];
        let index = Self::BUILTIN_NAMES.iter().position(|known| known.eq_ignore_ascii_case(name))?;
        Some(profiles[index]())
    }

    /// What this device can do if it may only do what `other` can too: the traits of both, and the quirks of either.
    ///
    /// The subgroup sizes stay this device's, since nothing makes its subgroups wider or narrower.
    #[must_use]
    pub fn narrowed(&self, other: &Self) -> Self {
        Self { traits: self.traits.narrowed(&other.traits), quirks: self.quirks.joined(&other.quirks) }
    }
}

/// Builds a whole `Self` from two, so that a field that is forgotten does not compile.
macro_rules! combine {
    ($a:ident, $b:ident, $($operation:path => [$($field:ident),+]),+ $(; $($rest:tt)+)?) => {
        Self { $($($field: $operation($a.$field, $b.$field),)+)+ $($($rest)+)? }
    };
}

impl Traits {
    fn narrowed(&self, other: &Self) -> Self {
        combine!(self, other,
            Limits::narrowed => [limits],
            Subgroup::narrowed => [subgroup],
            FloatControls::narrowed => [float16_controls, float32_controls, float64_controls],
            min => [
                spirv, independent_denormals, float_controls2, fused_multiply_add, float16, float64, int64,
                buffer_int64_atomics, shared_int64_atomics, buffer_float_atomic_add, explicit_workgroup_layout, demote,
                maximal_reconvergence, draw_parameters, viewport_index_layer, output_layer, output_viewport_index,
                multi_viewport, viewport_mask, geometry, tessellation, late_point_size, transform_feedback,
                geometry_streams, depth_clip_control, vertex_stores, fragment_stores, formatless_image_read,
                formatless_image_write, extended_image_formats, extended_gather, variable_offsets, sparse_residency,
                min_lod, sample_rate_shading, cube_arrays, dual_source_blend, fragment_interlock,
                sampled_image_indexing, storage_image_indexing, texel_buffer_indexing, nonuniform_sampled_images,
                nonuniform_storage_images, nonuniform_texel_buffers, robust_buffer_access2, robust_image_access2,
                scaled_vertex_formats, texture_pools, address_table
            ]
        )
    }
}

impl Limits {
    fn narrowed(self, other: Self) -> Self {
        combine!(self, other,
            min => [
                uniform_buffers, storage_buffers, samplers, storage_images, uniform_buffer_bytes, shared_bytes,
                clip_distances, geometry_inputs, geometry_vertices, workgroup_threads
            ],
            max => [storage_alignment]
        )
    }
}

impl Subgroup {
    fn narrowed(self, other: Self) -> Self {
        combine!(self, other, StageSet::intersection => [stages, pinnable], min => [vote, ballot, shuffle, quad]; ..self)
    }
}

impl FloatControls {
    const NONE: Self =
        Self { flush_denormals: false, preserve_denormals: false, preserve_specials: false, round_to_even: false };
    const SPECIALS: Self = Self { preserve_specials: true, round_to_even: true, ..Self::NONE };
    const PRESERVING: Self = Self { preserve_denormals: true, ..Self::SPECIALS };
    const ALL: Self = Self { flush_denormals: true, ..Self::PRESERVING };

    fn narrowed(self, other: Self) -> Self {
        combine!(self, other, min => [flush_denormals, preserve_denormals, preserve_specials, round_to_even])
    }
}

impl Quirks {
    fn joined(&self, other: &Self) -> Self {
        combine!(self, other, max => [
            splits_multiply_add, wrong_float_clamp, wrong_double_round_even, wrong_float16, wrong_float16_controls,
            wrong_logarithm_limits, wrong_unsigned_to_float, wrong_nonuniform_size, fence_waits, unclamped_level_query, stale_loop_values,
            buffer_lost_after_loop,
            unchecked_uniform_reads, wrong_shifted_add, wrong_early_demote, gather_rounds_down, unstable_front_facing,
            wrong_subgroup_shuffle, no_aliased_descriptors, no_bare_position_input, wrong_divergent_barrier
        ])
    }
}

const FRAGMENT_AND_COMPUTE: StageSet = StageSet::FRAGMENT.union(StageSet::COMPUTE);

const fn subgroup(min_size: u32, max_size: u32, stages: StageSet, pinnable: StageSet) -> Subgroup {
    Subgroup { min_size, max_size, stages, pinnable, vote: true, ballot: true, shuffle: true, quad: true }
}

/// What every family but `minimal` has.
fn common() -> Traits {
    Traits {
        draw_parameters: true,
        fragment_stores: true,
        formatless_image_write: true,
        extended_image_formats: true,
        extended_gather: true,
        sample_rate_shading: true,
        cube_arrays: true,
        sampled_image_indexing: true,
        storage_image_indexing: true,
        float16: true,
        ..Traits::default()
    }
}

/// What the families with Vulkan 1.3 add.
fn modern() -> Traits {
    Traits {
        spirv: SpirvVersion::V1_6,
        int64: true,
        demote: true,
        texel_buffer_indexing: true,
        nonuniform_sampled_images: true,
        nonuniform_storage_images: true,
        nonuniform_texel_buffers: true,
        texture_pools: true,
        address_table: true,
        ..common()
    }
}

/// What the desktop families add.
fn desktop(storage_alignment: u32, uniform_buffer_bytes: u32, shared_kib: u32) -> Traits {
    const PLENTY: u32 = 1 << 20;
    Traits {
        limits: Limits {
            uniform_buffers: PLENTY,
            storage_buffers: PLENTY,
            samplers: PLENTY,
            storage_images: PLENTY,
            geometry_inputs: 128,
            uniform_buffer_bytes,
            storage_alignment,
            shared_bytes: shared_kib << 10,
            clip_distances: 8,
            ..Limits::default()
        },
        independent_denormals: true,
        float_controls2: true,
        float64: true,
        buffer_int64_atomics: true,
        shared_int64_atomics: true,
        buffer_float_atomic_add: true,
        explicit_workgroup_layout: true,
        maximal_reconvergence: true,
        viewport_index_layer: true,
        output_layer: true,
        output_viewport_index: true,
        multi_viewport: true,
        geometry: true,
        tessellation: true,
        late_point_size: true,
        transform_feedback: true,
        geometry_streams: true,
        depth_clip_control: true,
        vertex_stores: true,
        formatless_image_read: true,
        sparse_residency: true,
        min_lod: true,
        dual_source_blend: true,
        fragment_interlock: true,
        robust_buffer_access2: true,
        robust_image_access2: true,
        scaled_vertex_formats: true,
        ..modern()
    }
}

fn nvidia() -> Profile {
    let desktop = desktop(16, 64 << 10, 48);
    let traits = Traits {
        limits: Limits { geometry_vertices: crate::limits::GEOMETRY_VERTICES, ..desktop.limits },
        subgroup: subgroup(32, 32, StageSet::all(), StageSet::all()),
        float16_controls: FloatControls::PRESERVING,
        float32_controls: FloatControls::SPECIALS,
        float64_controls: FloatControls::SPECIALS,
        viewport_mask: true,
        ..desktop
    };
    let quirks =
        Quirks { wrong_float16: true, wrong_float16_controls: true, wrong_shifted_add: true, ..Quirks::default() };
    Profile { traits, quirks }
}

fn radv() -> Profile {
    let traits = Traits {
        subgroup: subgroup(32, 64, StageSet::all(), FRAGMENT_AND_COMPUTE),
        float16_controls: FloatControls::ALL,
        float32_controls: FloatControls::ALL,
        float64_controls: FloatControls::ALL,
        ..desktop(4, u32::MAX, 64)
    };
    Profile { traits, quirks: Quirks { gather_rounds_down: true, ..Quirks::default() } }
}

fn amd() -> Profile {
    let Profile { mut traits, quirks } = radv();
    traits.limits.shared_bytes = 32 << 10;
    traits.fragment_interlock = false;
    Profile { traits, quirks: Quirks { wrong_float16: true, wrong_early_demote: true, ..quirks } }
}

/// Mesa's traits, with the quirks of the Windows driver too.
fn intel() -> Profile {
    let traits = Traits {
        subgroup: subgroup(8, 32, StageSet::all(), StageSet::COMPUTE),
        float16_controls: FloatControls::PRESERVING,
        float32_controls: FloatControls::ALL,
        float64: false,
        shared_int64_atomics: false,
        buffer_float_atomic_add: false,
        formatless_image_read: false,
        ..desktop(4, 1 << 30, 48)
    };
    let quirks = Quirks {
        wrong_float_clamp: true,
        wrong_float16: true,
        gather_rounds_down: true,
        unstable_front_facing: true,
        wrong_divergent_barrier: true,
        ..Quirks::default()
    };
    Profile { traits, quirks }
}

fn moltenvk() -> Profile {
    let desktop = desktop(16, u32::MAX, 32);
    let traits = Traits {
        limits: Limits { uniform_buffers: 31, storage_buffers: 31, samplers: 16, storage_images: 8, ..desktop.limits },
        subgroup: subgroup(4, 32, FRAGMENT_AND_COMPUTE | StageSet::TESS_CONTROL, StageSet::empty()),
        float16_controls: FloatControls::SPECIALS,
        float32_controls: FloatControls::SPECIALS,
        independent_denormals: false,
        float_controls2: false,
        float64: false,
        buffer_int64_atomics: false,
        shared_int64_atomics: false,
        maximal_reconvergence: false,
        geometry: false,
        transform_feedback: false,
        geometry_streams: false,
        sparse_residency: false,
        robust_buffer_access2: false,
        scaled_vertex_formats: false,
        ..desktop
    };
    Profile { traits, quirks: Quirks::default() }
}

fn phone_limits() -> Limits {
    Limits {
        uniform_buffers: 14,
        storage_buffers: 24,
        uniform_buffer_bytes: 64 << 10,
        storage_alignment: 64,
        shared_bytes: 32 << 10,
        ..Limits::default()
    }
}

/// Qualcomm's driver with Vulkan 1.1, less the features that are known to fail.
fn adreno() -> Profile {
    let traits = Traits {
        limits: Limits { clip_distances: 8, ..phone_limits() },
        subgroup: subgroup(64, 128, StageSet::COMPUTE, StageSet::empty()),
        geometry: true,
        tessellation: true,
        vertex_stores: true,
        dual_source_blend: true,
        ..common()
    };
    Profile {
        traits,
        quirks: Quirks {
            wrong_subgroup_shuffle: true,
            no_aliased_descriptors: true,
            no_bare_position_input: true,
            ..Quirks::default()
        },
    }
}

fn mali() -> Profile {
    let traits = Traits {
        limits: phone_limits(),
        subgroup: subgroup(16, 16, FRAGMENT_AND_COMPUTE, StageSet::empty()),
        float16_controls: FloatControls::ALL,
        float32_controls: FloatControls::ALL,
        geometry: true,
        tessellation: true,
        transform_feedback: true,
        ..modern()
    };
    Profile { traits, quirks: Quirks::default() }
}

/// Vulkan 1.1 promises subgroups of any size, and no operation on them that a guest could use.
fn minimal() -> Profile {
    let subgroup = Subgroup { min_size: 1, max_size: 128, stages: StageSet::COMPUTE, ..Subgroup::default() };
    Profile { traits: Traits { subgroup, ..Traits::default() }, quirks: Quirks::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_keeps_what_both_have_and_the_quirks_of_either() {
        let narrowed = Profile::builtin("NVIDIA").unwrap().narrowed(&adreno());
        let Profile { traits, quirks } = narrowed;
        assert!(traits.geometry && !traits.float64 && quirks.wrong_shifted_add && quirks.wrong_subgroup_shuffle);
        assert_eq!(
            (traits.spirv, traits.limits.storage_alignment, traits.limits.samplers),
            (SpirvVersion::V1_3, 64, 16)
        );
        assert_eq!(traits.subgroup, subgroup(32, 32, StageSet::COMPUTE, StageSet::empty()));
    }

    #[test]
    fn every_profile_has_all_that_minimal_has() {
        for profile in Profile::BUILTIN_NAMES.map(|name| Profile::builtin(name).unwrap()) {
            assert_eq!(minimal().narrowed(&profile).traits, minimal().traits);
        }
    }
}
