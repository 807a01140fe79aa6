//! Reads and builds the `pNext` chains that carry features.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use ash::vk;

use super::features::{Feature, Features, Flag, Routes};

/// How a feature is reached under one API version.
#[derive(Clone, Copy)]
struct Route {
    extensions: &'static [&'static CStr],
    flag: Option<Flag>,
}

impl Routes {
    fn in_core(self, api_version: u32) -> Option<Route> {
        self.core.filter(|&(version, _)| api_version >= version).map(|(_, flag)| Route { extensions: &[], flag })
    }

    fn best(self, api_version: u32, listed: impl Fn(&CStr) -> bool) -> Option<Route> {
        let by_extension = self.extensions.first().filter(|name| listed(name));
        self.in_core(api_version).or(by_extension.map(|_| Route { extensions: self.extensions, flag: self.flag }))
    }
}

/// Room for any feature structure: all are a header and then `VkBool32`s.
#[repr(C)]
struct Block {
    structure: vk::StructureType,
    next: *mut c_void,
    flags: [vk::Bool32; 64],
}

/// Feature structures, `VkPhysicalDeviceFeatures2` first.
struct Chain(Vec<Block>);

impl Chain {
    fn new() -> Self {
        let mut chain = Self(Vec::new());
        chain.flag(Flag { structure: vk::StructureType::PHYSICAL_DEVICE_FEATURES_2, index: 0 });
        chain
    }

    fn flag(&mut self, Flag { structure, index }: Flag) -> &mut vk::Bool32 {
        let position = self.0.iter().position(|block| block.structure == structure).unwrap_or_else(|| {
            self.0.push(Block { structure, next: ptr::null_mut(), flags: [vk::FALSE; 64] });
            self.0.len() - 1
        });
        &mut self.0[position].flags[index]
    }

    /// Links the blocks and gives the first. The pointers hold until the chain is touched again.
    fn link(&mut self) -> *mut c_void {
        self.0.iter_mut().rev().fold(ptr::null_mut(), |next, block| {
            block.next = next;
            ptr::from_mut(block).cast()
        })
    }
}

impl Features {
    /// What `info` enables. `api_version` is the lesser of the instance's and the device's.
    ///
    /// # Safety
    /// `info` must be valid for `vkCreateDevice`, with all that it points to.
    pub unsafe fn enabled_by(info: &vk::DeviceCreateInfo, api_version: u32) -> Self {
        let names: Vec<&CStr> = (0..info.enabled_extension_count as usize)
            // SAFETY: a valid create info has this many C strings.
            .map(|index| unsafe { CStr::from_ptr(*info.pp_enabled_extension_names.add(index)) })
            .collect();
        // SAFETY: the caller vouches for `info`.
        let is_set = |flag: Flag| unsafe { is_set(info, flag) };
        Self::matching(|feature| {
            let routes = feature.routes();
            let core = routes.in_core(api_version);
            let listed = routes.extensions.first().is_some_and(|name| names.iter().any(|it| serves_as(it, name)));
            let drawn_from_1_1 = feature == Feature::DrawParameters && is_set(DRAW_PARAMETERS_1_1);
            // A promoted extension's own structure stays valid in core.
            let by_extension = routes.flag.map_or(listed, |flag| (listed || core.is_some()) && is_set(flag));
            core.is_some_and(|core| core.flag.is_none_or(is_set)) || by_extension || drawn_from_1_1
        })
    }
}

/// Whether an extension is the wanted one, or what Khronos made of it. That keeps the name and the feature structure.
fn serves_as(enabled: &CStr, wanted: &CStr) -> bool {
    let promoted = enabled.to_bytes().strip_prefix(b"VK_KHR_");
    enabled == wanted || promoted.is_some_and(|name| wanted.to_bytes().strip_prefix(b"VK_EXT_") == Some(name))
}

/// Vulkan 1.1 has this feature in a structure that no extension owns.
const DRAW_PARAMETERS_1_1: Flag =
    Flag { structure: vk::StructureType::PHYSICAL_DEVICE_SHADER_DRAW_PARAMETERS_FEATURES, index: 0 };

/// # Safety
/// `info` must be valid for `vkCreateDevice`.
unsafe fn is_set(info: &vk::DeviceCreateInfo, flag: Flag) -> bool {
    // SAFETY: each link of a valid chain starts with a header, and the flag's index lies within its structure.
    unsafe {
        if flag.structure == vk::StructureType::PHYSICAL_DEVICE_FEATURES_2 && !info.p_enabled_features.is_null() {
            return *info.p_enabled_features.cast::<vk::Bool32>().add(flag.index) != vk::FALSE;
        }
        let mut link = info.p_next.cast::<vk::BaseInStructure>();
        while !link.is_null() && (*link).s_type != flag.structure {
            link = (*link).p_next;
        }
        !link.is_null() && *link.add(1).cast::<vk::Bool32>().add(flag.index) != vk::FALSE
    }
}

/// What a physical device offers.
pub(super) struct Offer {
    api_version: u32,
    extensions: Vec<CString>,
}

impl Offer {
    /// # Safety
    /// `physical` must belong to `instance`, and both must have `api_version`, which is at least 1.1.
    pub unsafe fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        api_version: u32,
    ) -> ash::prelude::VkResult<Self> {
        // SAFETY: the caller vouches for the handles.
        let listed = unsafe { instance.enumerate_device_extension_properties(physical) }?;
        let extensions = listed.iter().filter_map(|entry| entry.extension_name_as_c_str().ok()).map(CString::from);
        Ok(Self { api_version, extensions: extensions.collect() })
    }

    pub fn lists(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| name.as_c_str() == extension)
    }

    /// Whether the extension's property structures may be queried.
    pub fn knows(&self, feature: Feature) -> bool {
        self.route(feature).is_some()
    }

    fn route(&self, feature: Feature) -> Option<Route> {
        feature.routes().best(self.api_version, |name| self.lists(name))
    }

    /// # Safety
    /// The handles must be those that the offer was queried with.
    pub unsafe fn features(&self, instance: &ash::Instance, physical: vk::PhysicalDevice) -> Features {
        let flag_of = |feature| self.route(feature).and_then(|route| route.flag);
        let mut chain = Chain::new();
        for flag in Feature::ALL.iter().copied().filter_map(flag_of) {
            chain.flag(flag);
        }
        // SAFETY: the first block is a `VkPhysicalDeviceFeatures2`, and the device knows each structure after it.
        unsafe { (instance.fp_v1_1().get_physical_device_features2)(physical, chain.link().cast()) };
        let known = Feature::ALL.iter().copied().filter(|&feature| self.knows(feature));
        known.filter(|&feature| flag_of(feature).is_none_or(|flag| *chain.flag(flag) != vk::FALSE)).collect()
    }

    /// Calls `create` with a create info that enables `features`, which must be on offer, and has no queues yet.
    pub fn enabling<T>(&self, features: Features, create: impl FnOnce(vk::DeviceCreateInfo) -> T) -> T {
        let mut chain = Chain::new();
        // A device that has this extension may not be created without it.
        let mut names = vec![c"VK_KHR_portability_subset"];
        for route in features.iter().filter_map(|feature| self.route(feature)) {
            names.extend(route.extensions);
            if let Some(flag) = route.flag {
                *chain.flag(flag) = vk::TRUE;
            }
        }
        names.sort_unstable();
        names.dedup();
        let names: Vec<*const c_char> =
            names.iter().filter(|name| self.lists(name)).map(|name| name.as_ptr()).collect();
        create(vk::DeviceCreateInfo { p_next: chain.link(), ..Default::default() }.enabled_extension_names(&names))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enabled(info: &vk::DeviceCreateInfo, api_version: u32) -> Features {
        // SAFETY: the tests build their create infos with ash's checked builders.
        unsafe { Features::enabled_by(info, api_version) }
    }

    #[test]
    fn a_feature_counts_only_with_its_extension_or_its_version() {
        let mut demote = vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures::default()
            .shader_demote_to_helper_invocation(true);
        let info = vk::DeviceCreateInfo::default().push_next(&mut demote);
        let names = [ash::ext::shader_demote_to_helper_invocation::NAME.as_ptr()];
        let has_demote = |info, version| enabled(&info, version).has(Feature::DemoteToHelperInvocation);
        assert!(!has_demote(info, vk::API_VERSION_1_2));
        assert!(has_demote(info, vk::API_VERSION_1_3));
        assert!(has_demote(info.enabled_extension_names(&names), vk::API_VERSION_1_2));
        assert!(!has_demote(vk::DeviceCreateInfo::default().enabled_extension_names(&names), vk::API_VERSION_1_3));
    }

    #[test]
    fn a_promoted_extension_serves_as_the_first_did() {
        let mut lines = vk::PhysicalDeviceLineRasterizationFeaturesKHR::default().smooth_lines(true);
        let mut divisors =
            vk::PhysicalDeviceVertexAttributeDivisorFeaturesKHR::default().vertex_attribute_instance_rate_divisor(true);
        let names = [ash::khr::line_rasterization::NAME, ash::khr::vertex_attribute_divisor::NAME].map(CStr::as_ptr);
        let info = vk::DeviceCreateInfo::default().push_next(&mut lines).push_next(&mut divisors);
        let features = enabled(&info.enabled_extension_names(&names), vk::API_VERSION_1_1);
        assert_eq!(features, Features::from_iter([Feature::SmoothLines, Feature::VertexAttributeDivisor]));
    }

    #[test]
    fn features_are_found_in_each_place_that_vulkan_1_1_has() {
        let base = vk::PhysicalDeviceFeatures::default().shader_int64(true);
        let mut parameters = vk::PhysicalDeviceShaderDrawParametersFeatures::default().shader_draw_parameters(true);
        let info = vk::DeviceCreateInfo::default().enabled_features(&base).push_next(&mut parameters);
        assert_eq!(enabled(&info, vk::API_VERSION_1_1), Features::from_iter([Feature::Int64, Feature::DrawParameters]));
    }

    #[test]
    fn each_feature_that_is_enabled_is_read_back() {
        let extensions = Feature::ALL.iter().flat_map(|feature| feature.routes().extensions);
        let extensions: Vec<CString> = extensions.map(|&name| name.into()).collect();
        for api_version in (1..=4).map(|minor| vk::make_api_version(0, 1, minor, 0)) {
            let offer = Offer { api_version, extensions: extensions.clone() };
            let read_back = |features| offer.enabling(features, |info| enabled(&info, api_version));
            for &feature in Feature::ALL.iter().filter(|&&feature| offer.knows(feature)) {
                let all = read_back(Features::from_iter([feature]));
                let with_flags: Vec<_> = all.iter().filter(|&it| offer.route(it).unwrap().flag.is_some()).collect();
                assert!(all.has(feature) && with_flags.iter().all(|&it| it == feature), "{feature:?} gave {all:?}");
            }
        }
    }
}
