//! Writes images as PNG files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use heaviside_recompiler::ComponentType;

use super::image::Geometry;
use crate::file_name;
use crate::suite::Format;

/// The labels of the pictures of a comparison: what the case wanted, what it got, and where they differ.
pub const COMPARISON: [&str; 3] = ["wanted", "got", "difference"];

/// Texels as numbers.
pub struct Picture {
    format: Format,
    width: u32,
    texels: Vec<[f64; 4]>,
}

impl Picture {
    /// Level 0 of an image, its layers one below the other.
    pub fn of_image(geometry: &Geometry, bytes: &[u8]) -> Self {
        let Geometry { format, size: [width, height, depth], layers, .. } = *geometry;
        let texels = width as usize * (height * depth * layers) as usize;
        Self::of_rows(format, width, &bytes[..bytes.len().min(texels * format.bytes)])
    }

    /// Rows of `width` texels.
    pub fn of_rows(format: Format, width: u32, bytes: &[u8]) -> Self {
        Self { format, width, texels: bytes.chunks_exact(format.bytes).map(|texel| format.decode(texel)).collect() }
    }

    /// The same picture with `value` in the leading channels of each texel.
    pub fn filled(&self, value: &[f64]) -> Self {
        let fill = |texel: &[f64; 4]| std::array::from_fn(|index| *value.get(index).unwrap_or(&texel[index]));
        Self { texels: self.texels.iter().map(fill).collect(), ..*self }
    }

    /// Writes it as `NAME[.LABEL].png` under `folder`.
    pub fn write(&self, folder: &Path, name: &str, label: &str) -> Result<()> {
        let scale = if self.format.components() == ComponentType::Float { 255.0 } else { 1.0 };
        // Alpha is left out: in a render target it is seldom coverage, and would hide the picture.
        let rgb = self.texels.iter().map(|&[red, green, blue, _]| {
            let color = if self.format.channel_count() == 1 { [red; 3] } else { [red, green, blue] };
            color.map(|channel| (channel * scale).round() as u8)
        });
        self.write_png(&path(folder, name, label), rgb)
    }

    /// Writes the pictures of [`COMPARISON`]. A difference is red past the tolerance, and a shade of grey within it.
    pub fn write_comparison(&self, wanted: &Self, tolerance: f64, folder: &Path, name: &str) -> Result<()> {
        wanted.write(folder, name, COMPARISON[0])?;
        self.write(folder, name, COMPARISON[1])?;
        let rgb = self.texels.iter().zip(&wanted.texels).map(|(got, wanted)| {
            let distance = got.iter().zip(wanted).map(|(got, wanted)| (got - wanted).abs()).fold(0.0, f64::max);
            match super::compare::channels_are_near(got, wanted, tolerance) {
                true => [(distance / tolerance * 160.0) as u8; 3],
                false => [255, 0, 0],
            }
        });
        self.write_png(&path(folder, name, COMPARISON[2]), rgb)
    }

    fn write_png(&self, path: &Path, rgb: impl Iterator<Item = [u8; 3]>) -> Result<()> {
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, self.width, self.texels.len() as u32 / self.width.max(1));
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&rgb.flatten().collect::<Vec<_>>())?;
        file_name::write(path, png)
    }
}

/// Where a picture of a case is written.
pub fn path(folder: &Path, name: &str, label: &str) -> PathBuf {
    let separator = if label.is_empty() { "" } else { "." };
    file_name::path(folder, name, &format!("{separator}{label}.png"))
}
