//! Whether a device can take a case, and what it takes in place of a missing feature.

use anyhow::{Result, ensure};
use ash::vk;
use heaviside::Device;
use heaviside_recompiler::ErrorKind;

use crate::suite::{Case, Format};

/// The device cannot hold one of a case's resources.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);

/// Whether the device is at fault rather than Heaviside or the case.
pub fn is_unsupported(error: &anyhow::Error) -> bool {
    let lacks_trait = |error: &heaviside_recompiler::Error| matches!(error.kind, ErrorKind::MissingTrait(_));
    match error.downcast_ref() {
        Some(heaviside::Error::Translation(error)) => lacks_trait(error),
        Some(heaviside::Error::Unsupported(_)) => true,
        _ => error.is::<Unsupported>() || error.downcast_ref().is_some_and(lacks_trait),
    }
}

pub fn format_features(device: &Device, format: Format) -> vk::FormatProperties {
    // SAFETY: the physical device is the instance's.
    unsafe { device.instance().get_physical_device_format_properties(device.physical(), format.vk) }
}

pub fn require(format: Format, offered: vk::FormatFeatureFlags, needed: vk::FormatFeatureFlags) -> Result<()> {
    ensure!(offered.contains(needed), Unsupported(format!("the device lacks {needed:?} for {format:?}")));
    Ok(())
}

/// A render pass for the case's target, which the caller destroys; `None` if dynamic rendering serves.
pub fn render_pass(device: &Device, case: &Case) -> Result<Option<vk::RenderPass>> {
    let Some(target) = case.target.as_ref().filter(|_| !device.backend().dynamic_rendering) else { return Ok(None) };
    for format in target.colors.iter().chain(&target.depth) {
        use vk::FormatFeatureFlags as Features;
        let needed = if format.is_depth { Features::DEPTH_STENCIL_ATTACHMENT } else { Features::COLOR_ATTACHMENT };
        require(*format, format_features(device, *format).optimal_tiling_features, needed)?;
    }
    // SAFETY: the device can draw to the formats.
    Ok(Some(unsafe { target.formats()?.create_render_pass(device) }?))
}
