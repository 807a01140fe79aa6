//! Spells a recipe out as a `VkGraphicsPipelineCreateInfo`.

use std::sync::Arc;

use ash::vk;

use super::{Layout, Part, Pipeline, PipelineFactory, Recipe};
use crate::{DepthStencil, DynamicStates, FixedState, Result, StencilFace, TargetBlend, VertexInput};

impl PipelineFactory {
    /// Creates one part as a library, or with no part the whole. The driver ignores the state of the other parts.
    pub(super) fn create_graphics(
        &self,
        recipe: &Recipe,
        part: Option<Part>,
        stages: &[vk::PipelineShaderStageCreateInfo],
        layout: Option<Arc<Layout>>,
        flags: vk::PipelineCreateFlags,
    ) -> Result<Pipeline> {
        let FixedState { vertex_input, assembly, raster, multisample, depth_stencil, blend, targets } = &recipe.fixed;

        let vertices = Vertices::new(vertex_input);
        let mut divisors =
            vk::PipelineVertexInputDivisorStateCreateInfoKHR::default().vertex_binding_divisors(&vertices.divisors);
        let mut vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_attribute_descriptions(&vertices.attributes)
            .vertex_binding_descriptions(&vertices.bindings);
        if !vertices.divisors.is_empty() {
            vertex_input = vertex_input.push_next(&mut divisors);
        }
        let input_assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(assembly.topology)
            .primitive_restart_enable(assembly.primitive_restart);
        let tessellation =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(assembly.patch_vertices.into());

        let counted_later = self.options.dynamic_states.contains(DynamicStates::VIEWPORT_COUNT);
        let viewports = if counted_later { 0 } else { raster.viewports.into() };
        let mut depth_range = vk::PipelineViewportDepthClipControlCreateInfoEXT::default().negative_one_to_one(true);
        let mut viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(viewports).scissor_count(viewports);
        if recipe.negative_depth {
            viewport = viewport.push_next(&mut depth_range);
        }

        let mut last_vertex = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(vk::ProvokingVertexModeEXT::LAST_VERTEX);
        let mut smooth_lines = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
            .line_rasterization_mode(vk::LineRasterizationModeKHR::RECTANGULAR_SMOOTH);
        let mut conservative = vk::PipelineRasterizationConservativeStateCreateInfoEXT::default()
            .conservative_rasterization_mode(vk::ConservativeRasterizationModeEXT::OVERESTIMATE);
        let mut rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(raster.discard)
            .depth_clamp_enable(raster.depth_clamp)
            .depth_bias_enable(raster.depth_bias)
            .polygon_mode(raster.polygon_mode)
            .cull_mode(raster.cull_mode)
            .front_face(raster.front_face)
            .line_width(1.0);
        if raster.provoking_vertex_last {
            rasterization = rasterization.push_next(&mut last_vertex);
        }
        if raster.smooth_lines {
            rasterization = rasterization.push_next(&mut smooth_lines);
        }
        if raster.conservative {
            rasterization = rasterization.push_next(&mut conservative);
        }

        let sample_mask = [u32::from(multisample.sample_mask) | !0xffff, u32::MAX];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(targets.samples)
            .sample_mask(&sample_mask)
            .sample_shading_enable(multisample.sample_shading)
            .min_sample_shading(1.0)
            .alpha_to_coverage_enable(multisample.alpha_to_coverage)
            .alpha_to_one_enable(multisample.alpha_to_one);
        let depth_stencil = depth_stencil_state(depth_stencil);
        let attachments = blend.targets.map(blend_attachment);
        let color_blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&attachments[..targets.color_count()])
            .logic_op_enable(blend.logic_op_enable)
            .logic_op(blend.logic_op);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&self.dynamic_states);

        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&targets.colors[..targets.color_count()])
            .depth_attachment_format(targets.depth_format())
            .stencil_attachment_format(targets.stencil_format());
        let mut library = part.map(|part| vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part_flags(part)));
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .flags(flags)
            .stages(stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&input_assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth_stencil)
            .color_blend_state(&color_blend)
            .dynamic_state(&dynamic)
            .layout(layout.as_ref().map_or(vk::PipelineLayout::null(), |layout| layout.raw));
        if let Some(library) = &mut library {
            info = info.push_next(library);
        }
        info = match &self.options.render_pass {
            _ if part == Some(Part::VertexInput) => info,
            Some(render_pass) => info.render_pass(render_pass(targets)?),
            None => info.push_next(&mut rendering),
        };
        self.create("vkCreateGraphicsPipelines", layout, |device, cache| {
            // SAFETY: all that `info` points to is alive, and the factory's maker vouched for the state.
            unsafe { device.create_graphics_pipelines(cache, &[info], None) }
        })
    }
}

fn part_flags(part: Part) -> vk::GraphicsPipelineLibraryFlagsEXT {
    match part {
        Part::VertexInput => vk::GraphicsPipelineLibraryFlagsEXT::VERTEX_INPUT_INTERFACE,
        Part::PreRaster => vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS,
        Part::Fragment => vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER,
        Part::Output => vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_OUTPUT_INTERFACE,
    }
}

#[derive(Default)]
struct Vertices {
    attributes: Vec<vk::VertexInputAttributeDescription>,
    bindings: Vec<vk::VertexInputBindingDescription>,
    divisors: Vec<vk::VertexInputBindingDivisorDescriptionKHR>,
}

impl Vertices {
    fn new(input: &VertexInput) -> Self {
        let mut this = Self::default();
        this.attributes.extend(input.enabled().map(|(location, attribute)| vk::VertexInputAttributeDescription {
            location,
            binding: attribute.binding.into(),
            format: attribute.format,
            offset: attribute.offset.into(),
        }));
        for (binding, buffer) in (0..).zip(&input.bindings) {
            if this.attributes.iter().all(|attribute| attribute.binding != binding) {
                continue;
            }
            let input_rate =
                if buffer.per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
            this.bindings.push(vk::VertexInputBindingDescription { binding, stride: buffer.stride.into(), input_rate });
            if buffer.per_instance && buffer.divisor != 1 {
                this.divisors.push(vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor: buffer.divisor });
            }
        }
        this
    }
}

fn depth_stencil_state(state: &DepthStencil) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let face = |face: StencilFace| {
        vk::StencilOpState::default()
            .compare_op(face.compare)
            .fail_op(face.fail)
            .depth_fail_op(face.depth_fail)
            .pass_op(face.pass)
    };
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.depth_test)
        .depth_write_enable(state.depth_write)
        .depth_compare_op(state.depth_compare)
        .depth_bounds_test_enable(state.depth_bounds_test)
        .stencil_test_enable(state.stencil_test)
        .front(face(state.front))
        .back(face(state.back))
}

fn blend_attachment(
    TargetBlend { write_mask, enable, color, alpha }: TargetBlend,
) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState {
        blend_enable: enable.into(),
        src_color_blend_factor: color.source,
        dst_color_blend_factor: color.destination,
        color_blend_op: color.op,
        src_alpha_blend_factor: alpha.source,
        dst_alpha_blend_factor: alpha.destination,
        alpha_blend_op: alpha.op,
        color_write_mask: write_mask,
    }
}
