//! The table from driver and version to symptom.

use std::ops::Range;

use ash::vk::DriverId as Id;

use super::properties::NvidiaGeneration;
use super::{Description, DeviceError, Properties};

macro_rules! quirks {
    ($($part:ident: [$($field:ident),+],)+) => {
        impl Description {
            /// The names that [`Self::set_quirk`] knows: the fields of both kinds of quirks.
            pub const QUIRK_NAMES: &[&str] = &[$($(stringify!($field)),+),+];

            fn quirk(&mut self, name: &str) -> Option<&mut bool> {
                match name {
                    $($(stringify!($field) => Some(&mut self.$part.$field),)+)+
                    _ => None,
                }
            }
        }
    };
}

quirks! {
    quirks: [
        splits_multiply_add, wrong_float_clamp, wrong_double_round_even, wrong_float16, wrong_float16_controls,
        wrong_logarithm_limits, wrong_unsigned_to_float, wrong_nonuniform_size, fence_waits, unclamped_level_query,
        stale_loop_values, buffer_lost_after_loop, unchecked_uniform_reads, wrong_shifted_add, wrong_early_demote,
        gather_rounds_down, unstable_front_facing, wrong_subgroup_shuffle, no_aliased_descriptors,
        no_bare_position_input, wrong_divergent_barrier
    ],
    backend_quirks: [
        broken_push_descriptors, broken_dynamic_state, broken_dynamic_state2, broken_dynamic_vertex_input,
        broken_dynamic_blend, broken_float_controls, broken_int64, broken_workgroup_layout, broken_sparse_residency,
        broken_parallel_pipelines
    ],
}

impl Description {
    /// Overrides the table's word on one quirk.
    pub fn set_quirk(&mut self, name: &str, present: bool) -> Result<(), DeviceError> {
        *self.quirk(name).ok_or_else(|| DeviceError::UnknownQuirk(name.to_owned()))? = present;
        Ok(())
    }
}

/// A report that some drivers have a quirk.
#[derive(Clone, Debug)]
pub struct QuirkReport {
    /// The quirk: one of [`Description::QUIRK_NAMES`].
    pub quirk: &'static str,
    /// The drivers that have it.
    pub drivers: &'static [Id],
    /// Who found it.
    pub source: &'static str,
    versions: Range<Version>,
    devices: fn(&Properties) -> bool,
}

type Version = [u32; 3];

const fn report(quirk: &'static str, drivers: &'static [Id], source: &'static str) -> QuirkReport {
    QuirkReport { quirk, drivers, source, versions: [0; 3]..[u32::MAX; 3], devices: |_| true }
}

impl QuirkReport {
    const fn versions(self, versions: Range<Version>) -> Self {
        Self { versions, ..self }
    }

    const fn only(self, devices: fn(&Properties) -> bool) -> Self {
        Self { devices, ..self }
    }

    /// The reports that concern a device.
    pub fn matching(device: &Properties) -> impl Iterator<Item = &'static Self> {
        let (driver, version) = (driver(device), device.unpacked_driver_version());
        let concerns = move |report: &&Self| {
            report.drivers.contains(&driver) && report.versions.contains(&version) && (report.devices)(device)
        };
        REPORTS.iter().filter(concerns)
    }
}

/// Old phone drivers don't name themselves, and they are the ones with the most quirks.
fn driver(device: &Properties) -> Id {
    match (device.driver_id.as_raw(), device.vendor_id) {
        (0, 0x5143) => Id::QUALCOMM_PROPRIETARY,
        (0, 0x13b5) => Id::ARM_PROPRIETARY,
        _ => device.driver_id,
    }
}

impl Properties {
    /// The driver's major, minor and patch version.
    pub fn unpacked_driver_version(&self) -> [u32; 3] {
        let packed = self.driver_version;
        match self.driver_id {
            Id::NVIDIA_PROPRIETARY => [packed >> 22, packed >> 14 & 0xff, packed >> 6 & 0xff],
            Id::INTEL_PROPRIETARY_WINDOWS => [packed >> 14, packed & 0x3fff, 0],
            // Qualcomm's major version is 512, so the bits that Vulkan calls the variant count too.
            _ => [packed >> 22, packed >> 12 & 0x3ff, packed & 0xfff],
        }
    }
}

const NVIDIA: &[Id] = &[Id::NVIDIA_PROPRIETARY];
const AMD: &[Id] = &[Id::AMD_PROPRIETARY, Id::AMD_OPEN_SOURCE];
const RADV: &[Id] = &[Id::MESA_RADV];
const INTEL_WINDOWS: &[Id] = &[Id::INTEL_PROPRIETARY_WINDOWS];
const ANV: &[Id] = &[Id::INTEL_OPEN_SOURCE_MESA];
const QUALCOMM: &[Id] = &[Id::QUALCOMM_PROPRIETARY];
const ARM: &[Id] = &[Id::ARM_PROPRIETARY];
const SAMSUNG: &[Id] = &[Id::SAMSUNG_PROPRIETARY];
const LAVAPIPE: &[Id] = &[Id::MESA_LLVMPIPE];
const SWIFTSHADER: &[Id] = &[Id::GOOGLE_SWIFTSHADER];

/// The lavapipe of Mesa 22.3 calls itself 0.0.1.
const MESA_22: Range<Version> = [0; 3]..[1, 0, 0];

fn before_turing(device: &Properties) -> bool {
    device.generation == NvidiaGeneration::BeforeTuring
}

#[rustfmt::skip]
static REPORTS: &[QuirkReport] = &[
    report("splits_multiply_add", LAVAPIPE, "the `fused` cases"),
    report("splits_multiply_add", SWIFTSHADER, "the `fused` cases"),
    report("wrong_logarithm_limits", SWIFTSHADER, "the cases of MUFU.LG2"),
    report("wrong_unsigned_to_float", SWIFTSHADER, "the cases of I2F"),
    report("wrong_nonuniform_size", SWIFTSHADER, "the cases tagged `nonuniform`"),
    report("wrong_subgroup_shuffle", LAVAPIPE, "the cases tagged `nonuniform`").versions(MESA_22),
    report("fence_waits", LAVAPIPE, "the cases of 64-bit ATOMS").versions(MESA_22),
    report("unclamped_level_query", SWIFTSHADER, "the cases that query a level"),
    report("buffer_lost_after_loop", LAVAPIPE, "the random programs"),
    report("stale_loop_values", SWIFTSHADER, "the cases with uneven loops"),
    report("stale_loop_values", LAVAPIPE, "the cases with uneven loops").versions(MESA_22),
    // Mesa 22.3 offers `SignedZeroInfNanPreserve`, and still takes `x * 0` for 0.
    report("broken_float_controls", LAVAPIPE, "the cases that multiply by an immediate 0").versions(MESA_22),
    // Only without AVX-512, but the workaround is exact and the processor isn't the driver's to report.
    report("wrong_double_round_even", LAVAPIPE, "the cases that round a double"),
    report("broken_sparse_residency", LAVAPIPE, "the test `sparse fetches and gathers`"),
    report("broken_push_descriptors", LAVAPIPE, "the cases with arrays of textures").versions(MESA_22),

    report("wrong_float16_controls", NVIDIA, "yuzu"),
    report("wrong_float16", NVIDIA, "yuzu, Eden").only(|device| device.generation == NvidiaGeneration::AmpereOrLater),
    report("unchecked_uniform_reads", NVIDIA, "yuzu").only(before_turing),
    report("wrong_shifted_add", NVIDIA, "yuzu"),
    report("broken_push_descriptors", NVIDIA, "yuzu, Ryujinx").only(before_turing),

    report("wrong_early_demote", AMD, "yuzu"),
    report("wrong_early_demote", SAMSUNG, "yuzu"),
    report("wrong_float16", AMD, "Eden"),
    report("gather_rounds_down", AMD, "yuzu pull 10030, Ryujinx"),
    report("gather_rounds_down", RADV, "yuzu pull 10030"),
    report("broken_dynamic_blend", AMD, "yuzu"),
    report("broken_dynamic_blend", RADV, "yuzu"),
    report("broken_dynamic_state", RADV, "yuzu").versions([0; 3]..[21, 2, 0]),
    report("broken_dynamic_state2", RADV, "yuzu").versions([0; 3]..[22, 3, 1]),
    report("broken_dynamic_vertex_input", RADV, "yuzu").only(|device| device.name.to_lowercase().contains("navi2")),

    report("gather_rounds_down", INTEL_WINDOWS, "yuzu pull 10030, Ryujinx"),
    report("gather_rounds_down", ANV, "yuzu pull 10030"),
    report("wrong_float_clamp", INTEL_WINDOWS, "yuzu"),
    report("wrong_float16", INTEL_WINDOWS, "yuzu"),
    report("wrong_divergent_barrier", INTEL_WINDOWS, "yuzu, Ryujinx"),
    report("wrong_divergent_barrier", ANV, "yuzu, Ryujinx"),
    report("unstable_front_facing", INTEL_WINDOWS, "Ryujinx"),
    report("broken_dynamic_vertex_input", INTEL_WINDOWS, "yuzu"),
    report("broken_push_descriptors", INTEL_WINDOWS, "Ryujinx").only(|device| device.name.contains("Arc")),
    report("broken_push_descriptors", ANV, "yuzu").versions([22, 3, 0]..[23, 2, 0]),

    report("no_aliased_descriptors", QUALCOMM, "yuzu, Eden"),
    report("no_bare_position_input", QUALCOMM, "yuzu, Strato"),
    report("wrong_subgroup_shuffle", QUALCOMM, "Strato"),
    report("broken_float_controls", QUALCOMM, "Eden"),
    report("broken_int64", QUALCOMM, "Eden"),
    report("broken_workgroup_layout", QUALCOMM, "Eden"),
    report("broken_push_descriptors", QUALCOMM, "Strato, yuzu"),
    report("broken_parallel_pipelines", QUALCOMM, "Strato").versions([512, 615, 0]..[512, 615, 513]),
    report("broken_dynamic_state", QUALCOMM, "yuzu"),
    report("broken_dynamic_state2", QUALCOMM, "yuzu").versions([512, 676, 0]..[512, 680, 0]),
    report("broken_dynamic_vertex_input", QUALCOMM, "yuzu"),
    report("broken_dynamic_state", ARM, "Strato").versions([0; 3]..[42, 0, 0]),
];

/// Marks the quirks that the table gives `device`.
pub(super) fn apply(device: &Properties, description: &mut Description) {
    for report in QuirkReport::matching(device) {
        if let Some(quirk) = description.quirk(report.quirk) {
            *quirk = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quirks_of(driver_id: Id, driver_version: u32, generation: NvidiaGeneration) -> Vec<&'static str> {
        let device = Properties { driver_id, driver_version, generation, ..Properties::default() };
        QuirkReport::matching(&device).map(|report| report.quirk).collect()
    }

    fn has(quirk: &str, driver: Id, [major, minor, patch]: Version) -> bool {
        quirks_of(driver, major << 22 | minor << 12 | patch, NvidiaGeneration::default()).contains(&quirk)
    }

    #[test]
    fn every_quirk_is_named_and_reported() {
        let json = serde_json::to_value(Description::default()).unwrap();
        let fields = ["quirks", "backend_quirks"].iter().flat_map(|part| json[part].as_object().unwrap().keys());
        let mut fields: Vec<&str> = fields.map(String::as_str).collect();
        let mut named = Description::QUIRK_NAMES.to_vec();
        let mut reported: Vec<_> = REPORTS.iter().map(|report| report.quirk).collect();
        for names in [&mut fields, &mut named, &mut reported] {
            names.sort_unstable();
            names.dedup();
        }
        assert_eq!(named, fields);
        assert_eq!(reported, fields);
    }

    #[test]
    fn a_version_range_holds_its_start_and_not_its_end() {
        let broken = |version| has("broken_push_descriptors", Id::INTEL_OPEN_SOURCE_MESA, version);
        assert_eq!([[22, 2, 9], [22, 3, 0], [23, 1, 9], [23, 2, 0]].map(broken), [false, true, true, false]);
        let broken = |version| has("broken_parallel_pipelines", Id::QUALCOMM_PROPRIETARY, version);
        assert_eq!([[512, 614, 0], [512, 615, 512], [512, 616, 0]].map(broken), [false, true, false]);
    }

    #[test]
    fn nvidia_has_its_own_versions_and_its_quirks_follow_the_generation() {
        let driver_version = 580 << 22 | 95 << 14 | 5 << 6;
        let device = Properties { driver_id: Id::NVIDIA_PROPRIETARY, driver_version, ..Properties::default() };
        assert_eq!(device.unpacked_driver_version(), [580, 95, 5]);
        let quirks = |generation| quirks_of(Id::NVIDIA_PROPRIETARY, driver_version, generation);
        assert!(quirks(NvidiaGeneration::BeforeTuring).contains(&"unchecked_uniform_reads"));
        assert!(quirks(NvidiaGeneration::AmpereOrLater).contains(&"wrong_float16"));
        assert_eq!(quirks(NvidiaGeneration::Turing), ["wrong_float16_controls", "wrong_shifted_add"]);
    }

    #[test]
    fn a_phone_driver_without_an_id_is_known_by_its_vendor() {
        let mut description = Description::builtin("nvidia").unwrap();
        apply(&Properties { vendor_id: 0x5143, ..Properties::default() }, &mut description);
        assert!(!description.profile().traits.int64 && !description.usable_backend_traits().push_descriptors);
        description.set_quirk("broken_int64", false).unwrap();
        assert!(description.profile().traits.int64);
        assert_eq!(description.set_quirk("slow", true), Err(DeviceError::UnknownQuirk("slow".into())));
    }
}
