//! Writes images as PNG files.

use std::path::Path;

use anyhow::Result;
use heaviside_recompiler::ComponentType;

use super::image::Geometry;

/// Writes level 0 of an image, its layers one below the other, as `NAME[.LABEL].png` under `folder`.
pub fn write(folder: &Path, name: &str, label: &str, geometry: &Geometry, texels: &[u8]) -> Result<()> {
    let Geometry { format, size: [width, height, depth], layers, .. } = *geometry;
    let height = height * depth * layers;
    let scale = if format.components() == ComponentType::Float { 255.0 } else { 1.0 };
    let texels = texels.chunks_exact(format.bytes).take(width as usize * height as usize);
    // Alpha is left out: in a render target it is seldom coverage, and would hide the picture.
    let rgb = texels.map(|texel| format.decode(texel)).flat_map(|[red, green, blue, _]| {
        let color = if format.channel_count() == 1 { [red; 3] } else { [red, green, blue] };
        color.map(|channel| (channel * scale).round() as u8)
    });

    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&rgb.collect::<Vec<_>>())?;

    let separator = if label.is_empty() { "" } else { "." };
    crate::file_name::write(folder, name, &format!("{separator}{label}.png"), &png)
}
