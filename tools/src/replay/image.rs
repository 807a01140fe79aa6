//! Textures and attachments on the device. Images stay in the general layout.

use anyhow::{Result, bail, ensure};
use ash::vk;
use heaviside_recompiler::{TextureType, TextureView};

use super::gpu::{Gpu, Object, Span};
use crate::suite::{Format, Texture};
use crate::support::Unsupported;

pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The shape of a texture or an attachment, and so of its tightly packed texels.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub shape: TextureType,
    pub format: Format,
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
}

impl Geometry {
    pub fn of(texture: &Texture) -> Self {
        let Texture { shape, format, size, layers, levels, .. } = *texture;
        Self { shape, format, size, layers, levels }
    }

    pub fn flat(format: Format, width: u32, height: u32) -> Self {
        Self { shape: TextureType::D2, format, size: [width, height, 1], layers: 1, levels: 1 }
    }

    /// The size of each level, and its number of texels in all layers.
    fn levels(&self) -> impl Iterator<Item = ([u32; 3], usize)> {
        (0..self.levels).map(|level| {
            let size = self.size.map(|side| (side >> level).max(1));
            (size, size.iter().fold(self.layers as usize, |texels, &side| texels.saturating_mul(side as usize)))
        })
    }

    pub fn bytes(&self) -> usize {
        self.levels().fold(0usize, |sum, (_, texels)| sum.saturating_add(texels.saturating_mul(self.format.bytes)))
    }

    /// Where texel number `index` lies, in words.
    pub fn place(&self, mut index: usize) -> String {
        for (level, (size, texels)) in self.levels().enumerate() {
            if index < texels {
                let [width, height, depth] = size.map(|side| side as usize);
                let (x, y, slice) = (index % width, index / width % height, index / (width * height));
                let level = if self.levels > 1 { format!(" of level {level}") } else { String::new() };
                let slice = if depth > 1 || self.layers > 1 { format!(", {slice}") } else { String::new() };
                return format!("({x}, {y}{slice}){level}");
            }
            index -= texels;
        }
        "past the end".to_owned()
    }

    pub fn check(&self) -> Result<()> {
        let [width, height, depth] = self.size;
        let longest = width.max(height).max(depth);
        let fits_shape = match self.shape.layer() {
            TextureType::D1 => height == 1 && depth == 1,
            TextureType::Buffer => height == 1 && depth == 1 && self.layers == 1 && self.levels == 1,
            TextureType::Cube => width == height && depth == 1 && self.layers.is_multiple_of(6),
            TextureType::D3 => self.layers == 1,
            _ => depth == 1,
        };
        let filled = !self.size.contains(&0) && self.layers > 0;
        ensure!(filled && fits_shape && (1..=longest.ilog2() + 1).contains(&self.levels), "no image has {self:?}");
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    raw: vk::Image,
    pub geometry: Geometry,
}

impl Image {
    /// An image of zeros.
    pub fn new(
        gpu: &mut Gpu,
        geometry: Geometry,
        usage: vk::ImageUsageFlags,
        samples: vk::SampleCountFlags,
    ) -> Result<Self> {
        geometry.check()?;
        let Geometry { shape, format, size: [width, height, depth], layers, levels } = geometry;
        let mut flags = vk::ImageCreateFlags::empty();
        if usage.contains(vk::ImageUsageFlags::STORAGE) {
            // Raw access views the texels as integers, even if their own format can't be stored to.
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
        }
        if shape.layer() == TextureType::Cube {
            flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        let kind = match shape.layer() {
            TextureType::D1 => vk::ImageType::TYPE_1D,
            TextureType::D3 => vk::ImageType::TYPE_3D,
            _ => vk::ImageType::TYPE_2D,
        };
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(format.vk)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(levels)
            .array_layers(layers)
            .samples(samples)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        if !is_supported(gpu, &info) {
            bail!(Unsupported(format!("the device has no image with {geometry:?} for {usage:?}")));
        }
        // SAFETY: support was just checked.
        let image = Self { raw: unsafe { gpu.image(&info) }?, geometry };
        let barrier = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(LAYOUT)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.raw)
            .subresource_range(image.range());
        let (commands, all) = (gpu.commands()?, vk::PipelineStageFlags::ALL_COMMANDS);
        // SAFETY: the command buffer is recording, outside a render pass.
        unsafe {
            gpu.raw().cmd_pipeline_barrier(commands, all, all, vk::DependencyFlags::empty(), &[], &[], &[barrier])
        };
        image.clear(gpu, [0.0; 4], 0.0)?;
        Ok(image)
    }

    fn range(&self) -> vk::ImageSubresourceRange {
        let aspect =
            if self.geometry.format.is_depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(self.geometry.levels)
            .layer_count(self.geometry.layers)
    }

    pub fn clear(&self, gpu: &mut Gpu, color: [f64; 4], depth: f32) -> Result<()> {
        use heaviside_recompiler::ComponentType::{Float, Sint, Uint};
        let color = match self.geometry.format.components() {
            Float => vk::ClearColorValue { float32: color.map(|channel| channel as f32) },
            Sint => vk::ClearColorValue { int32: color.map(|channel| channel as i32) },
            Uint => vk::ClearColorValue { uint32: color.map(|channel| channel as u32) },
        };
        let depth = vk::ClearDepthStencilValue { depth: depth.clamp(0.0, 1.0), stencil: 0 };
        let commands = gpu.commands()?;
        // SAFETY: the command buffer is recording, and the image is a transfer destination in this layout.
        unsafe {
            if self.geometry.format.is_depth {
                gpu.raw().cmd_clear_depth_stencil_image(commands, self.raw, LAYOUT, &depth, &[self.range()]);
            } else {
                gpu.raw().cmd_clear_color_image(commands, self.raw, LAYOUT, &color, &[self.range()]);
            }
        }
        Ok(())
    }

    fn region(&self, span: Span, level: u32, [width, height, depth]: [u32; 3]) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.range().aspect_mask);
        vk::BufferImageCopy::default()
            .buffer_offset(span.offset as u64)
            .image_subresource(layers.mip_level(level).layer_count(self.geometry.layers))
            .image_extent(vk::Extent3D { width, height, depth })
    }

    /// The copies between the whole image and `span`.
    fn regions(&self, mut span: Span) -> Vec<vk::BufferImageCopy> {
        let regions = (0..).zip(self.geometry.levels()).map(|(level, (size, texels))| {
            let region = self.region(span, level, size);
            span.offset += texels * self.geometry.format.bytes;
            region
        });
        regions.collect()
    }

    /// Replaces all texels. `data` must have the size that the geometry gives.
    pub fn write(&self, gpu: &mut Gpu, data: &[u8]) -> Result<()> {
        assert_eq!(data.len(), self.geometry.bytes());
        let (span, commands) = (gpu.upload(data)?, gpu.commands()?);
        // SAFETY: the command buffer is recording, and the regions lie within the span and the image.
        unsafe { gpu.raw().cmd_copy_buffer_to_image(commands, span.buffer, self.raw, LAYOUT, &self.regions(span)) };
        Ok(())
    }

    /// Records a copy of all texels to scratch room.
    pub fn read(&self, gpu: &mut Gpu) -> Result<(Geometry, Span)> {
        let span = gpu.scratch(self.geometry.bytes())?;
        Ok((self.geometry, self.copy_out(gpu, span, &self.regions(span))?))
    }

    /// Records a copy of a rectangle of a flat image to scratch room.
    pub fn read_rect(&self, gpu: &mut Gpu, [x, y, width, height]: [u32; 4]) -> Result<Span> {
        let within = |start: u32, length: u32, side| length > 0 && start.saturating_add(length) <= side;
        let [columns, rows, _] = self.geometry.size;
        ensure!(within(x, width, columns) && within(y, height, rows), "the rectangle is empty or leaves the target");
        let span = gpu.scratch(width as usize * height as usize * self.geometry.format.bytes)?;
        let offset = vk::Offset3D { x: x.cast_signed(), y: y.cast_signed(), z: 0 };
        self.copy_out(gpu, span, &[self.region(span, 0, [width, height, 1]).image_offset(offset)])
    }

    fn copy_out(&self, gpu: &mut Gpu, span: Span, regions: &[vk::BufferImageCopy]) -> Result<Span> {
        let commands = gpu.commands()?;
        // SAFETY: the command buffer is recording, and the regions lie within the span and the image.
        unsafe { gpu.raw().cmd_copy_image_to_buffer(commands, self.raw, LAYOUT, span.buffer, regions) };
        Ok(span)
    }

    /// A view of all levels, and of as many layers as `shape` takes.
    ///
    /// # Safety
    /// The image must have been made for `usage`, and be compatible with `shape` and `format`.
    pub unsafe fn view(
        &self,
        gpu: &mut Gpu,
        &TextureView { shape, cube, .. }: &TextureView,
        format: Format,
        usage: vk::ImageUsageFlags,
    ) -> Result<vk::ImageView> {
        use vk::ImageViewType as Kind;
        let all = self.geometry.layers;
        let (kind, layers) = match shape {
            TextureType::D1 | TextureType::Buffer => (Kind::TYPE_1D, 1),
            TextureType::D1Array => (Kind::TYPE_1D_ARRAY, all),
            TextureType::D2 => (Kind::TYPE_2D, 1),
            TextureType::D2Array => (Kind::TYPE_2D_ARRAY, all),
            TextureType::D3 => (Kind::TYPE_3D, 1),
            TextureType::Cube => (Kind::CUBE, 6),
            TextureType::CubeArray => (Kind::CUBE_ARRAY, all),
        };
        let first = u32::from(cube).min((all / 6).saturating_sub(1)) * 6;
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(kind)
            .format(format.vk)
            .subresource_range(self.range().base_array_layer(first).layer_count(layers))
            .push_next(&mut usage);
        // SAFETY: the caller vouches for the view.
        let view = unsafe { gpu.raw().create_image_view(&info, None) }?;
        Ok(gpu.keep(Object::ImageView, view))
    }
}

fn is_supported(gpu: &Gpu, info: &vk::ImageCreateInfo) -> bool {
    // SAFETY: the physical device is the instance's.
    let limits = unsafe {
        let (instance, physical) = (gpu.device.instance(), gpu.device.physical());
        instance.get_physical_device_image_format_properties(
            physical,
            info.format,
            info.image_type,
            info.tiling,
            info.usage,
            info.flags,
        )
    };
    limits.is_ok_and(|limits| {
        let (most, wanted) = (limits.max_extent, info.extent);
        wanted.width <= most.width
            && wanted.height <= most.height
            && wanted.depth <= most.depth
            && info.mip_levels <= limits.max_mip_levels
            && info.array_layers <= limits.max_array_layers
            && limits.sample_counts.contains(info.samples)
    })
}
