//! State comes from the guest, or from another machine's cache. The driver must not see what it cannot do.

use ash::vk;

use super::{BlendEquation, FixedState, StencilFace};
use crate::device::{Device, Feature};
use crate::{Error, Result};

impl FixedState {
    /// Checks a [reduced](Self::reduced) state against the device.
    pub(crate) fn check(&self, device: &Device) -> Result<()> {
        if !self.has_known_values() {
            return Err(Error::Invalid("the fixed-function state holds a value that Vulkan does not define"));
        }
        self.check_features(device)?;
        self.check_vertex_input(device)?;
        self.check_targets(device)
    }

    fn has_known_values(&self) -> bool {
        let up_to = |value: i32, last: i32| (0..=last).contains(&value);
        let compare = |op: vk::CompareOp| up_to(op.as_raw(), vk::CompareOp::ALWAYS.as_raw());
        let stencil = |op: vk::StencilOp| up_to(op.as_raw(), vk::StencilOp::DECREMENT_AND_WRAP.as_raw());
        let factor = |it: vk::BlendFactor| up_to(it.as_raw(), vk::BlendFactor::ONE_MINUS_SRC1_ALPHA.as_raw());
        let face = |it: StencilFace| compare(it.compare) && [it.fail, it.depth_fail, it.pass].into_iter().all(stencil);
        let equation = |it: BlendEquation| {
            factor(it.source) && factor(it.destination) && up_to(it.op.as_raw(), vk::BlendOp::MAX.as_raw())
        };
        let Self { assembly, raster, depth_stencil, blend, .. } = self;
        up_to(assembly.topology.as_raw(), vk::PrimitiveTopology::PATCH_LIST.as_raw())
            && vk::CullModeFlags::FRONT_AND_BACK.contains(raster.cull_mode)
            && up_to(raster.front_face.as_raw(), vk::FrontFace::CLOCKWISE.as_raw())
            && up_to(raster.polygon_mode.as_raw(), vk::PolygonMode::POINT.as_raw())
            && compare(depth_stencil.depth_compare)
            && face(depth_stencil.front)
            && face(depth_stencil.back)
            && up_to(blend.logic_op.as_raw(), vk::LogicOp::SET.as_raw())
            && blend.targets.iter().all(|target| equation(target.color) && equation(target.alpha))
    }

    fn check_features(&self, device: &Device) -> Result<()> {
        let Self { assembly, raster, multisample, depth_stencil, blend, targets, .. } = self;
        let limits = &device.properties().limits;
        need((1..=limits.max_viewports).contains(&raster.viewports.into()), "that many viewports")?;
        let largest_patch = limits.max_tessellation_patch_size.max(3);
        need((1..=largest_patch).contains(&assembly.patch_vertices.into()), "patches of that size")?;

        let colors = &blend.targets[..targets.color_count()];
        let adjacency = vk::PrimitiveTopology::LINE_LIST_WITH_ADJACENCY..vk::PrimitiveTopology::PATCH_LIST;
        let features = [
            (adjacency.contains(&assembly.topology), Feature::GeometryShader, "geometryShader"),
            (raster.viewports > 1, Feature::MultiViewport, "multiViewport"),
            (raster.polygon_mode != vk::PolygonMode::FILL, Feature::FillModeNonSolid, "fillModeNonSolid"),
            (raster.depth_clamp, Feature::DepthClamp, "depthClamp"),
            (depth_stencil.depth_bounds_test, Feature::DepthBounds, "depthBounds"),
            (multisample.alpha_to_one, Feature::AlphaToOne, "alphaToOne"),
            (blend.logic_op_enable, Feature::LogicOp, "logicOp"),
            (colors.iter().any(|it| it.reads_second_source()), Feature::DualSrcBlend, "dualSrcBlend"),
            (colors.iter().any(|it| *it != colors[0]), Feature::IndependentBlend, "independentBlend"),
        ];
        features.into_iter().try_for_each(|(is_used, feature, name)| need(!is_used || device.has(feature), name))
    }

    fn check_vertex_input(&self, device: &Device) -> Result<()> {
        let limits = &device.properties().limits;
        for (location, attribute) in self.vertex_input.enabled() {
            let binding = self.vertex_input.bindings.get(usize::from(attribute.binding));
            let binding = binding.ok_or(Error::Invalid("a vertex attribute names a binding past the 32nd"))?;
            let divisor = if binding.per_instance { binding.divisor } else { 1 };
            need(location < limits.max_vertex_input_attributes, "that many vertex attributes")?;
            need(u32::from(attribute.binding) < limits.max_vertex_input_bindings, "that many vertex bindings")?;
            need(u32::from(attribute.offset) <= limits.max_vertex_input_attribute_offset, "that vertex offset")?;
            need(u32::from(binding.stride) <= limits.max_vertex_input_binding_stride, "that vertex stride")?;
            need(divisor == 1 || device.has(Feature::VertexAttributeDivisor), "vertex attribute divisors")?;
            need(divisor <= device.properties().max_vertex_divisor.max(1), "that vertex attribute divisor")?;
            need(divisor != 0 || device.has(Feature::VertexAttributeZeroDivisor), "a vertex attribute divisor of 0")?;
            let features = format_properties(device, attribute.format).buffer_features;
            need(features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER), "the format of a vertex attribute")?;
        }
        Ok(())
    }

    fn check_targets(&self, device: &Device) -> Result<()> {
        use vk::FormatFeatureFlags as Can;
        let (targets, limits) = (&self.targets, &device.properties().limits);
        let can = |format, what| {
            format == vk::Format::UNDEFINED || format_properties(device, format).optimal_tiling_features.contains(what)
        };
        need(targets.color_count() <= limits.max_color_attachments as usize, "that many colour targets")?;
        for (format, blend) in targets.colors.into_iter().zip(&self.blend.targets) {
            need(can(format, Can::COLOR_ATTACHMENT), "the format of a colour target")?;
            need(!blend.enable || can(format, Can::COLOR_ATTACHMENT_BLEND), "blending in a colour target's format")?;
        }
        need(can(targets.depth_stencil, Can::DEPTH_STENCIL_ATTACHMENT), "the format of the depth target")?;
        let offered = limits.framebuffer_color_sample_counts | limits.framebuffer_depth_sample_counts;
        need(targets.samples.as_raw().is_power_of_two() && offered.contains(targets.samples), "that sample count")
    }
}

fn need(is_met: bool, what: &'static str) -> Result<()> {
    if is_met { Ok(()) } else { Err(Error::Unsupported(what)) }
}

fn format_properties(device: &Device, format: vk::Format) -> vk::FormatProperties {
    let is_known = (vk::Format::UNDEFINED..=vk::Format::ASTC_12X12_SRGB_BLOCK).contains(&format)
        || (vk::Format::A4R4G4B4_UNORM_PACK16..=vk::Format::A4B4G4R4_UNORM_PACK16).contains(&format)
        || (vk::Format::A1B5G5R5_UNORM_PACK16_KHR..=vk::Format::A8_UNORM_KHR).contains(&format);
    if !is_known {
        return vk::FormatProperties::default();
    }
    // SAFETY: the physical device is valid, and the format is one of Vulkan's.
    unsafe { device.instance().get_physical_device_format_properties(device.physical(), format) }
}
