//! A plain render pass, for tools and for emulators that have none of their own.

use ash::vk;

use crate::device::Device;
use crate::error::failed;
use crate::{Result, Targets};

impl Targets {
    /// Creates a render pass of one subpass, which loads and stores these targets in the `GENERAL` layout.
    /// Its attachments are the colour targets in order, without the gaps, and then depth. The caller destroys it.
    ///
    /// # Safety
    /// The device must be able to draw to the formats with this many samples.
    pub unsafe fn create_render_pass(&self, device: &Device) -> Result<vk::RenderPass> {
        let layout = vk::ImageLayout::GENERAL;
        let mut attachments = Vec::new();
        let mut attach = |format| {
            if format == vk::Format::UNDEFINED {
                return vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout };
            }
            let described = vk::AttachmentDescription::default().format(format).samples(self.samples);
            attachments.push(described.initial_layout(layout).final_layout(layout));
            vk::AttachmentReference { attachment: attachments.len() as u32 - 1, layout }
        };
        let (colors, depth) = (self.colors.map(&mut attach), attach(self.depth_stencil));
        let subpass = [vk::SubpassDescription::default()
            .color_attachments(&colors[..self.color_count()])
            .depth_stencil_attachment(&depth)];
        let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpass);
        // SAFETY: the caller vouches for the formats.
        unsafe { device.raw().create_render_pass(&info, None) }.map_err(failed("vkCreateRenderPass"))
    }
}
