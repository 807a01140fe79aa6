//! What a case draws to.

use anyhow::{Context, Result, ensure};
use ash::vk;
use heaviside_recompiler::TextureView;

use super::gpu::{Gpu, Object};
use super::image::{Geometry, Image, LAYOUT};
use crate::suite::{Format, Target};

/// Unlike a texture, a target takes no room in its suite.
const MAX_BYTES: u64 = 256 << 20;

pub struct Attachments {
    pub colors: Vec<Image>,
    pub depth: Option<Image>,
    area: vk::Rect2D,
    /// The colour views, and then the depth view.
    views: Vec<vk::ImageView>,
    framebuffer: Option<vk::Framebuffer>,
}

impl Attachments {
    pub fn new(gpu: &mut Gpu, target: &Target) -> Result<Self> {
        let Target { width, height, .. } = *target;
        target.formats()?;
        let pixel_bytes: usize = target.colors.iter().chain(&target.depth).map(|format| format.bytes).sum();
        let bytes = (u64::from(width) * u64::from(height)).saturating_mul(pixel_bytes as u64);
        ensure!(bytes <= MAX_BYTES, "the attachments take more than {} MiB", MAX_BYTES >> 20);
        let mut views = Vec::new();
        let mut attach = |format: Format, is_depth: bool| {
            use vk::ImageUsageFlags as Usage;
            ensure!(format.is_depth == is_depth, "{format:?} does not suit its attachment");
            let usage = if is_depth { Usage::DEPTH_STENCIL_ATTACHMENT } else { Usage::COLOR_ATTACHMENT };
            let image = Image::new(gpu, Geometry::flat(format, width, height), usage, vk::SampleCountFlags::TYPE_1)?;
            // SAFETY: the view has the image's own shape, format and usage.
            views.push(unsafe { image.view(gpu, &TextureView::default(), format, usage) }?);
            Ok(image)
        };
        let colors = target.colors.iter().map(|&format| attach(format, false)).collect::<Result<_>>()?;
        let depth = target.depth.map(|format| attach(format, true)).transpose()?;
        Ok(Self { colors, depth, area: vk::Extent2D { width, height }.into(), views, framebuffer: None })
    }

    pub fn color(&self, index: usize) -> Result<&Image> {
        self.colors.get(index).with_context(|| format!("there is no colour attachment {index}"))
    }

    /// Records `draw` with the attachments bound: in `render_pass`, or else with dynamic rendering.
    pub fn render(
        &mut self,
        gpu: &mut Gpu,
        render_pass: Option<vk::RenderPass>,
        draw: impl FnOnce(&ash::Device, vk::CommandBuffer) -> Result<()>,
    ) -> Result<()> {
        let framebuffer = render_pass.map(|pass| self.framebuffer(gpu, pass)).transpose()?;
        let (commands, device) = (gpu.commands()?, gpu.raw());
        let vk::Extent2D { width, height } = self.area.extent;
        let viewport = vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0);
        // SAFETY: the command buffer is recording outside a render pass, and the views cover the area in this layout.
        unsafe {
            if let Some((pass, framebuffer)) = render_pass.zip(framebuffer) {
                let info = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer);
                device.cmd_begin_render_pass(commands, &info.render_area(self.area), vk::SubpassContents::INLINE);
            } else {
                let attach = |&view| vk::RenderingAttachmentInfo::default().image_view(view).image_layout(LAYOUT);
                let attachments: Vec<_> = self.views.iter().map(attach).collect();
                let (colors, depth) = attachments.split_at(self.colors.len());
                let info = vk::RenderingInfo::default().render_area(self.area).layer_count(1).color_attachments(colors);
                device.cmd_begin_rendering(commands, &depth.first().map_or(info, |depth| info.depth_attachment(depth)));
            }
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[self.area]);
            device.cmd_set_line_width(commands, 1.0);
            let drawn = draw(device, commands);
            match render_pass {
                Some(_) => device.cmd_end_render_pass(commands),
                None => device.cmd_end_rendering(commands),
            }
            drawn
        }
    }

    fn framebuffer(&mut self, gpu: &mut Gpu, pass: vk::RenderPass) -> Result<vk::Framebuffer> {
        if let Some(framebuffer) = self.framebuffer {
            return Ok(framebuffer);
        }
        let vk::Extent2D { width, height } = self.area.extent;
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&self.views);
        // SAFETY: the render pass was made for these formats.
        let framebuffer = unsafe { gpu.raw().create_framebuffer(&info.width(width).height(height).layers(1), None) }?;
        Ok(*self.framebuffer.insert(gpu.keep(Object::Framebuffer, framebuffer)))
    }
}
