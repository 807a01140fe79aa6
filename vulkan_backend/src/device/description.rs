//! A device as data: the recompiler's profile, and what only the back end needs to know.

use heaviside_recompiler::{FloatControls, Profile, Quirks, Traits};
use serde::{Deserialize, Serialize};

/// Defines a struct of flags, with a `zip` that combines two field by field.
macro_rules! flags {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$doc])* pub $field: bool,)+ }

        impl $name {
            fn zip(self, other: Self, combine: impl Fn(bool, bool) -> bool) -> Self {
                Self { $($field: combine(self.$field, other.$field),)+ }
            }
        }
    };
}

flags! {
    /// What was enabled on a device, and shapes pipelines and descriptors but not the SPIR-V.
    BackendTraits {
        /// `VK_KHR_push_descriptor`; see [`Properties::max_push_descriptors`](super::Properties::max_push_descriptors).
        push_descriptors,
        /// `graphicsPipelineLibrary`, on a driver that links fast.
        pipeline_libraries,
        /// `dynamicRendering`.
        dynamic_rendering,
        /// `nullDescriptor`.
        null_descriptors,
        /// `descriptorBindingPartiallyBound`.
        partially_bound,
        /// `extendedDynamicState`.
        extended_dynamic_state,
        /// `extendedDynamicState2`.
        extended_dynamic_state2,
        /// `vertexInputDynamicState`.
        dynamic_vertex_input,
        /// The dynamic blend enable, blend equation and write mask of `VK_EXT_extended_dynamic_state3`.
        dynamic_blend,
        /// `computeFullSubgroups`.
        full_subgroups,
        /// `pipelineCreationCacheControl`.
        cache_control,
        /// `pipelineExecutableInfo`.
        executable_info,
    }
}

flags! {
    /// The defects of a driver that the back end works around, each named for its symptom.
    BackendQuirks {
        /// Push descriptors fail, or are slow.
        broken_push_descriptors,
        /// The states of `extendedDynamicState` fail.
        broken_dynamic_state,
        /// The states of `extendedDynamicState2` fail.
        broken_dynamic_state2,
        /// Dynamic vertex input fails.
        broken_dynamic_vertex_input,
        /// A dynamic blend equation fails.
        broken_dynamic_blend,
        /// The float execution modes fail.
        broken_float_controls,
        /// 64-bit integers and their atomics fail.
        broken_int64,
        /// Explicit layouts of workgroup memory fail.
        broken_workgroup_layout,
        /// Reading a texel with its residency crashes.
        broken_sparse_residency,
        /// Creating pipelines on two threads at once crashes.
        broken_parallel_pipelines,
    }
}

/// All the traits and quirks of a device. As JSON, it is the file that the command's `--profile` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    /// The traits that shape the SPIR-V.
    pub traits: Traits,
    /// The quirks that shape the SPIR-V.
    pub quirks: Quirks,
    /// The other traits.
    pub backend_traits: BackendTraits,
    /// The other quirks.
    pub backend_quirks: BackendQuirks,
}

impl Description {
    /// The [built-in profile](Profile::builtin) of this name, with the back end's part of the same device.
    pub fn builtin(name: &str) -> Option<Self> {
        let Profile { traits, quirks } = Profile::builtin(name)?;
        let none = BackendTraits::default();
        let all = none.zip(none, |_, _| true);
        let vulkan_1_3 = BackendTraits {
            dynamic_rendering: true,
            partially_bound: true,
            full_subgroups: true,
            cache_control: true,
            ..none
        };
        let backend_traits = match name.to_ascii_lowercase().as_str() {
            "adreno" | "minimal" => none,
            "mali" => vulkan_1_3,
            "moltenvk" => BackendTraits {
                push_descriptors: true,
                extended_dynamic_state: true,
                extended_dynamic_state2: true,
                ..vulkan_1_3
            },
            _ => all,
        };
        Some(Self { traits, quirks, backend_traits, backend_quirks: BackendQuirks::default() })
    }

    /// The traits of both and the quirks of either; see [`Profile::narrowed`].
    #[must_use]
    pub fn narrowed(&self, other: &Self) -> Self {
        let profile = |of: &Self| Profile { traits: of.traits, quirks: of.quirks };
        let Profile { traits, quirks } = profile(self).narrowed(&profile(other));
        Self {
            traits,
            quirks,
            backend_traits: self.backend_traits.zip(other.backend_traits, |a, b| a && b),
            backend_quirks: self.backend_quirks.zip(other.backend_quirks, |a, b| a || b),
        }
    }

    /// What the recompiler is told: the traits less those that a quirk makes useless.
    pub fn profile(&self) -> Profile {
        let (mut traits, broken) = (self.traits, &self.backend_quirks);
        if broken.broken_float_controls {
            [traits.float16_controls, traits.float32_controls, traits.float64_controls] = [FloatControls::default(); 3];
            traits.float_controls2 = false;
        }
        if broken.broken_int64 {
            [traits.int64, traits.buffer_int64_atomics, traits.shared_int64_atomics] = [false; 3];
        }
        traits.explicit_workgroup_layout &= !broken.broken_workgroup_layout;
        traits.sparse_residency &= !broken.broken_sparse_residency;
        Profile { traits, quirks: self.quirks }
    }

    /// The back end's traits, less those that a quirk makes useless.
    pub fn usable_backend_traits(&self) -> BackendTraits {
        let (mut traits, broken) = (self.backend_traits, &self.backend_quirks);
        traits.push_descriptors &= !broken.broken_push_descriptors;
        traits.extended_dynamic_state &= !broken.broken_dynamic_state;
        traits.extended_dynamic_state2 &= !broken.broken_dynamic_state2;
        traits.dynamic_vertex_input &= !broken.broken_dynamic_vertex_input;
        traits.dynamic_blend &= !broken.broken_dynamic_blend;
        traits
    }
}
