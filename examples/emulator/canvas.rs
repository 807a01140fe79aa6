//! What is drawn to: one colour target and a depth and stencil target, by a render pass or by dynamic rendering.

use std::sync::Arc;

use heaviside::ash::{self, vk};
use heaviside::{RenderPassSource, Targets};

use super::host::{Buffer, Host, Image};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

pub type Pixel = [u8; 4];
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Canvas {
    pub side: u32,
    pub targets: Targets,
    color: Image,
    depth: Image,
    /// What the samples are averaged into, if a pixel has several.
    resolved: Option<Image>,
    pass: Option<(vk::RenderPass, vk::Framebuffer)>,
    readback: Buffer,
}

impl Canvas {
    pub fn new(
        host: &Host,
        side: u32,
        depth_stencil: vk::Format,
        samples: vk::SampleCountFlags,
        with_render_pass: bool,
    ) -> Result<Self, Failure> {
        let mut targets = Targets { depth_stencil, samples, ..Targets::default() };
        targets.colors[0] = vk::Format::R8G8B8A8_UNORM;
        let color_image = |samples| host.image(targets.colors[0], side, samples, vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let color = color_image(samples)?;
        let depth = host.image(targets.depth_stencil, side, samples, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT)?;
        let one = vk::SampleCountFlags::TYPE_1;
        let resolved = (samples != one).then(|| color_image(one)).transpose()?;
        let readback = host.buffer(&vec![0; (side * side * 4) as usize], vk::BufferUsageFlags::TRANSFER_DST)?;

        let mut pass = None;
        if with_render_pass {
            let views = [color.view, depth.view];
            let info = vk::FramebufferCreateInfo::default().attachments(&views).width(side).height(side).layers(1);
            // SAFETY: the device draws to these formats, and the views are in the order of the attachments.
            unsafe {
                let raw = host.own(targets.create_render_pass(host.device())?, ash::Device::destroy_render_pass);
                let framebuffer = host.raw().create_framebuffer(&info.render_pass(raw), None)?;
                pass = Some((raw, host.own(framebuffer, ash::Device::destroy_framebuffer)));
            }
        }
        Ok(Self { side, targets, color, depth, resolved, pass, readback })
    }

    /// A real emulator looks the targets up in its cache of render passes.
    pub fn render_pass_source(&self) -> Option<RenderPassSource> {
        let (own_targets, (pass, _)) = (self.targets, self.pass?);
        let unknown = heaviside::Error::Invalid("the emulator has no render pass for these targets");
        Some(Arc::new(move |targets| if *targets == own_targets { Ok(pass) } else { Err(unknown.clone()) }))
    }

    /// Clears the canvas, lets `draw` record into it, and gives its pixels row by row.
    pub fn paint(
        &self,
        host: &Host,
        draw: impl FnOnce(vk::CommandBuffer) -> heaviside::Result<()>,
    ) -> Result<Vec<Pixel>, Failure> {
        host.run(|commands| {
            self.begin(host, commands);
            let drawn = draw(commands);
            self.end(host, commands);
            drawn
        })??;
        Ok(host.read(&self.readback)?.as_chunks().0.to_vec())
    }

    fn area(&self) -> vk::Rect2D {
        vk::Extent2D { width: self.side, height: self.side }.into()
    }

    fn begin(&self, host: &Host, commands: vk::CommandBuffer) {
        let (device, side) = (host.raw(), self.side as f32);
        let far = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
        // SAFETY: the command buffer is recording, and the images are the pass's and are in its layout.
        unsafe {
            device.cmd_clear_color_image(commands, self.color.raw, GENERAL, &Default::default(), &[self.color.range]);
            device.cmd_clear_depth_stencil_image(commands, self.depth.raw, GENERAL, &far, &[self.depth.range]);
            host.barrier(commands);
            if let Some((pass, framebuffer)) = self.pass {
                let info = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer);
                device.cmd_begin_render_pass(commands, &info.render_area(self.area()), vk::SubpassContents::INLINE);
            } else {
                let attach =
                    |image: Image| vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(GENERAL);
                let (colors, depth) = ([attach(self.color)], attach(self.depth));
                let mut info = vk::RenderingInfo::default().render_area(self.area()).layer_count(1);
                if self.targets.stencil_format() != vk::Format::UNDEFINED {
                    info = info.stencil_attachment(&depth);
                }
                device.cmd_begin_rendering(commands, &info.color_attachments(&colors).depth_attachment(&depth));
            }
            let viewport = vk::Viewport { width: side, height: side, max_depth: 1.0, ..Default::default() };
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[self.area()]);
        }
    }

    fn end(&self, host: &Host, commands: vk::CommandBuffer) {
        let device = host.raw();
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let extent = self.area().extent.into();
        // SAFETY: the pass was begun, and the copies cover images and a buffer of the canvas's size.
        unsafe {
            match self.pass {
                Some(_) => device.cmd_end_render_pass(commands),
                None => device.cmd_end_rendering(commands),
            }
            host.barrier(commands);
            if let Some(resolved) = self.resolved {
                let region = vk::ImageResolve::default().src_subresource(layers).dst_subresource(layers).extent(extent);
                device.cmd_resolve_image(commands, self.color.raw, GENERAL, resolved.raw, GENERAL, &[region]);
                host.barrier(commands);
            }
            let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent);
            let picture = self.resolved.unwrap_or(self.color).raw;
            device.cmd_copy_image_to_buffer(commands, picture, GENERAL, self.readback.raw, &[region]);
        }
    }
}
