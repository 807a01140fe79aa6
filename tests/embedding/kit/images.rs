//! Textures whose texels are words that a test can set and read.

use heaviside::ash::vk;
use heaviside::recompiler::{ComponentType, ImageFormat, TextureFacts, TextureType};

use super::console::View;
use super::host::{Buffer, Image};
use super::{Rig, bytes_of};

/// A square image of unsigned words.
pub struct Words {
    pub image: Image,
    staging: Buffer,
    regions: Vec<vk::BufferImageCopy>,
}

/// The sizes of a [`Words`].
#[derive(Clone, Copy)]
pub struct Shape {
    pub side: u32,
    pub levels: u32,
    pub layers: u32,
}

impl Shape {
    pub fn square(side: u32) -> Self {
        Self { side, levels: 1, layers: 1 }
    }
}

impl Rig {
    /// Makes an image. `texel` gives the word for an x, a y, and a level plus a layer.
    pub fn words(&self, Shape { side, levels, layers }: Shape, texel: impl Fn(u32, u32, u32) -> u32) -> Words {
        use vk::ImageUsageFlags as Usage;
        let (mut contents, mut regions) = (Vec::new(), Vec::new());
        for level in 0..levels {
            let side = side >> level;
            let part = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
            let region = vk::BufferImageCopy::default().image_subresource(part.mip_level(level).layer_count(layers));
            let extent = vk::Extent2D { width: side, height: side };
            regions.push(region.buffer_offset(contents.len() as u64 * 4).image_extent(extent.into()));
            contents.extend(
                (0..side * side * layers).map(|at| texel(at % side, at / side % side, level + at / side / side)),
            );
        }
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(vk::Format::R32_UINT)
            .extent(regions[0].image_extent)
            .mip_levels(levels)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(
                Usage::SAMPLED | Usage::COLOR_ATTACHMENT | Usage::STORAGE | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
            );
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let (image, staging) =
            (self.host.image_of(info).unwrap(), self.host.buffer(&bytes_of(&contents), usage).unwrap());
        // SAFETY: the regions cover the image, and the buffer holds them.
        let copied = self.host.run(|commands| unsafe {
            self.host.raw().cmd_copy_buffer_to_image(
                commands,
                staging.raw,
                image.raw,
                vk::ImageLayout::GENERAL,
                &regions,
            );
        });
        copied.unwrap();
        Words { image, staging, regions }
    }

    /// Puts an image in the texture pool.
    pub fn set_texture(&mut self, index: u32, words: &Words, scaled: bool) -> &mut TextureFacts {
        let shape = Some(if words.image.range.layer_count > 1 { TextureType::D2Array } else { TextureType::D2 });
        let (components, format) = (ComponentType::Uint, Some(ImageFormat::R32ui));
        let view = if scaled { View::ScaledImage } else { View::Image }(words.image.view);
        self.context.textures_changed();
        let texture = (TextureFacts { shape, components, format, ..TextureFacts::default() }, view);
        &mut self.console.textures.entry(index).insert_entry(texture).into_mut().0
    }

    /// What an image holds now, row by row.
    pub fn read_words(&self, Words { image, staging, regions }: &Words) -> Vec<u32> {
        // SAFETY: as when it was filled.
        let copied = self.host.run(|commands| unsafe {
            self.host.raw().cmd_copy_image_to_buffer(
                commands,
                image.raw,
                vk::ImageLayout::GENERAL,
                staging.raw,
                regions,
            );
        });
        copied.unwrap();
        self.read_buffer(staging)
    }

    pub fn read_buffer(&self, buffer: &Buffer) -> Vec<u32> {
        self.host.read(buffer).unwrap().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }
}

/// Code that turns the integers below 256 in R0 to R3 into the colour that the canvas stores as them.
pub fn showing() -> String {
    (0..4).map(|n| format!("\nI2F.F32.U32 R{n}, R{n}; FMUL32I R{n}, R{n}, {}", super::shade(1))).collect()
}

/// Code that leaves the fragment's pixel in R4 and R5.
pub const OWN_PIXEL: &str =
    "IPA.PASS R4, a[0x70]; IPA.PASS R5, a[0x74]; F2I.S32.F32.FLOOR R4, R4; F2I.S32.F32.FLOOR R5, R5\n";

/// What `pixel` gives for each x and y of a square, row by row.
pub fn grid<T>(side: u32, pixel: impl Fn(u32, u32) -> T) -> Vec<T> {
    (0..side * side).map(|at| pixel(at % side, at / side)).collect()
}
