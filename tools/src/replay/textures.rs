//! A case's texture and sampler pools, and the views of them that programs ask for.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use ash::vk;
use heaviside::TextureRequest;
use heaviside_recompiler::{ComponentType, TextureFacts, TextureType, TextureView};

use super::gpu::{Gpu, Object, Span};
use super::image::{Geometry, Image};
use crate::suite::{Case, Filter, Format, Sampler, TEXTURE_ID_BITS, Texture, texture_id};
use crate::support::{format_features, require};

#[derive(Clone, Copy)]
enum Texels {
    Image(Image),
    Buffer(Span),
}

/// A texture's id and the format that it is viewed in, or `None` for black; the view; and whether it is for storage.
type ViewKey = (Option<(u32, vk::Format)>, TextureView, bool);

pub struct Textures<'a> {
    pool: HashMap<u32, (&'a Texture, Texels)>,
    /// Copies in a colour format of the depth textures that the device cannot filter. Nothing writes either.
    filterable: HashMap<u32, (Texels, Format)>,
    guest_samplers: HashMap<u32, Sampler>,
    image_views: HashMap<ViewKey, vk::ImageView>,
    buffer_views: HashMap<ViewKey, vk::BufferView>,
    samplers: HashMap<(u32, bool), vk::Sampler>,
}

impl<'a> Textures<'a> {
    pub fn new(gpu: &mut Gpu, case: &'a Case) -> Result<Self> {
        let (mut pool, mut filterable) = (HashMap::new(), HashMap::new());
        for texture in &case.textures {
            let name = || format!("texture {}", texture.id);
            pool.insert(texture.id, (texture, upload(gpu, texture).with_context(name)?));
            if let Some(format) = filterable_stand_in(gpu, texture.format) {
                let copy = upload(gpu, &Texture { format, ..texture.clone() }).with_context(name)?;
                filterable.insert(texture.id, (copy, format));
            }
        }
        ensure!(case.samplers.iter().all(|it| it.id >> (32 - TEXTURE_ID_BITS) == 0), "a sampler's id fits no handle");
        let guest_samplers = case.samplers.iter().map(|sampler| (sampler.id, *sampler)).collect();
        let (image_views, buffer_views, samplers) = Default::default();
        Ok(Self { pool, filterable, guest_samplers, image_views, buffer_views, samplers })
    }

    pub fn facts(&self, handle: u32) -> Option<TextureFacts> {
        self.pool.get(&texture_id(handle)).map(|(texture, _)| texture.facts())
    }

    /// Records a copy of a texture to scratch room.
    pub fn read(&self, gpu: &mut Gpu, id: u32) -> Result<(Geometry, Span)> {
        let (texture, texels) = self.pool.get(&id).with_context(|| format!("there is no texture {id}"))?;
        let copy = match *texels {
            Texels::Image(image) => image.read(gpu)?.1,
            Texels::Buffer(source) => {
                let (copy, commands) = (gpu.scratch(source.bytes)?, gpu.commands()?);
                let region = vk::BufferCopy { src_offset: 0, dst_offset: copy.offset as u64, size: copy.bytes as u64 };
                // SAFETY: the command buffer is recording, and both buffers hold the region.
                unsafe { gpu.raw().cmd_copy_buffer(commands, source.buffer, copy.buffer, &[region]) };
                copy
            }
        };
        Ok((Geometry::of(texture), copy))
    }

    /// The texture that `request` names and the format to view it in, if it has such a view.
    fn find(&self, gpu: &Gpu, request: &TextureRequest) -> Option<(Texels, Format)> {
        let &(texture, texels) = self.pool.get(&texture_id(request.handle))?;
        let (view, own) = (request.view, texture.format);
        let faces_as_layers = texture.shape.layer() == TextureType::Cube
            && view.shape.layer() == TextureType::D2
            && (request.storage || !gpu.device.profile().traits.cube_arrays);
        let format = view.format.and_then(Format::of_storage).unwrap_or(own);
        let fits = (view.shape.layer() == texture.shape.layer() || faces_as_layers)
            && !view.multisample
            && format.bytes == own.bytes
            && format.components() == view.components
            && (!request.storage || (!own.is_depth && format.storage().is_some()));
        let sampler = self.guest_samplers.get(&(request.handle >> TEXTURE_ID_BITS));
        let filters =
            !view.depth_compare && sampler.is_some_and(|it| [it.mag, it.min, it.mip].contains(&Filter::Linear));
        let copy = self.filterable.get(&texture.id).copied().filter(|_| filters);
        fits.then_some(copy.unwrap_or((texels, format)))
    }

    pub fn image_view(&mut self, gpu: &mut Gpu, request: &TextureRequest) -> Result<Option<vk::ImageView>> {
        let found = self.find(gpu, request);
        let Some(key) = view_key(gpu, request, found) else { return Ok(None) };
        if let Some(&view) = self.image_views.get(&key) {
            return Ok(Some(view));
        }
        let usage = if request.storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
        let (image, format) = match found {
            Some((Texels::Image(image), format)) => (image, format),
            _ => {
                let TextureView { shape, multisample, .. } = request.view;
                let format = black_format(&request.view)?;
                let layers = if shape.layer() == TextureType::Cube { 6 } else { 1 };
                let samples = if multisample { vk::SampleCountFlags::TYPE_4 } else { vk::SampleCountFlags::TYPE_1 };
                (Image::new(gpu, Geometry { shape, layers, ..Geometry::flat(format, 1, 1) }, usage, samples)?, format)
            }
        };
        let needed =
            if request.storage { vk::FormatFeatureFlags::STORAGE_IMAGE } else { vk::FormatFeatureFlags::SAMPLED_IMAGE };
        require(format, format_features(&gpu.device, format).optimal_tiling_features, needed)?;
        // SAFETY: `find` checked that the texture has this view, and a black image is made for it.
        let view = unsafe { image.view(gpu, &request.view, format, usage) }?;
        self.image_views.insert(key, view);
        Ok(Some(view))
    }

    pub fn buffer_view(&mut self, gpu: &mut Gpu, request: &TextureRequest) -> Result<Option<vk::BufferView>> {
        let found = self.find(gpu, request);
        let Some(key) = view_key(gpu, request, found) else { return Ok(None) };
        if let Some(&view) = self.buffer_views.get(&key) {
            return Ok(Some(view));
        }
        let (span, format) = match found {
            Some((Texels::Buffer(span), format)) => (span, format),
            _ => {
                let format = black_format(&request.view)?;
                (texel_buffer(gpu, &vec![0; format.bytes])?, format)
            }
        };
        let (usage, needed) = match request.storage {
            true => (vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER, vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER),
            false => (vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER, vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER),
        };
        require(format, format_features(&gpu.device, format).buffer_features, needed)?;
        // A view's format must suit every usage of its buffer.
        let buffer = gpu.alias(span, usage)?;
        let info = vk::BufferViewCreateInfo::default().buffer(buffer).format(format.vk).range(vk::WHOLE_SIZE);
        // SAFETY: the format has the features that the buffer's usage asks for.
        let view = unsafe { gpu.raw().create_buffer_view(&info, None) }?;
        self.buffer_views.insert(key, gpu.keep(Object::BufferView, view));
        Ok(Some(view))
    }

    pub fn sampler(&mut self, gpu: &mut Gpu, handle: u32, depth_compare: Option<bool>) -> Result<Option<vk::Sampler>> {
        let Some(guest) = self.guest_samplers.get(&(handle >> TEXTURE_ID_BITS)) else { return Ok(None) };
        let key @ (_, compares) = (guest.id, depth_compare.unwrap_or(guest.compare.is_some()));
        if let Some(&sampler) = self.samplers.get(&key) {
            return Ok(Some(sampler));
        }
        let filter = |filter| if filter == Filter::Linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let wrap = vk::SamplerAddressMode::from_raw(guest.wrap as i32);
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(guest.mag))
            .min_filter(filter(guest.min))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(filter(guest.mip).as_raw()))
            // A quarter still rounds to level 0, and still tells minifying from magnifying.
            .max_lod(if guest.mip == Filter::None { 0.25 } else { vk::LOD_CLAMP_NONE })
            .address_mode_u(wrap)
            .address_mode_v(wrap)
            .address_mode_w(wrap)
            .compare_enable(compares)
            .compare_op(vk::CompareOp::from_raw(guest.compare.unwrap_or_default() as i32));
        // SAFETY: none of these settings takes a feature.
        let sampler = unsafe { gpu.raw().create_sampler(&info, None) }?;
        self.samplers.insert(key, gpu.keep(Object::Sampler, sampler));
        Ok(Some(sampler))
    }
}

/// `None` where a null descriptor will do.
fn view_key(gpu: &Gpu, request: &TextureRequest, found: Option<(Texels, Format)>) -> Option<ViewKey> {
    let id = found.map(|(_, format)| (texture_id(request.handle), format.vk));
    (id.is_some() || !gpu.device.backend().null_descriptors).then_some((id, request.view, request.storage))
}

/// The colour format with the texels of a depth format, if only the former can be filtered without a comparison.
fn filterable_stand_in(gpu: &Gpu, depth: Format) -> Option<Format> {
    let filters = |format| {
        let features = format_features(&gpu.device, format).optimal_tiling_features;
        features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR)
    };
    let color = Format::named(if depth.bytes == 2 { "R16_UNORM" } else { "R32_SFLOAT" })?;
    (depth.is_depth && !filters(depth) && filters(color)).then_some(color)
}

fn black_format(view: &TextureView) -> Result<Format> {
    let name = match view.components {
        _ if view.depth_compare => "D16_UNORM",
        ComponentType::Float => "R8G8B8A8_UNORM",
        ComponentType::Sint => "R8G8B8A8_SINT",
        ComponentType::Uint => "R8G8B8A8_UINT",
    };
    view.format.map_or_else(|| Format::named(name), Format::of_storage).context("no format suits the view")
}

fn texel_buffer(gpu: &mut Gpu, data: &[u8]) -> Result<Span> {
    use vk::BufferUsageFlags as Usage;
    let span =
        gpu.buffer(data.len(), Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER | Usage::TRANSFER_SRC)?;
    gpu.bytes_mut(span).copy_from_slice(data);
    Ok(span)
}

fn upload(gpu: &mut Gpu, texture: &Texture) -> Result<Texels> {
    use vk::ImageUsageFlags as Usage;
    let geometry = Geometry::of(texture);
    geometry.check()?;
    ensure!(texture.id == texture_id(texture.id), "its id fits no handle");
    ensure!(texture.data.len() == geometry.bytes(), "it has {} bytes, not {}", texture.data.len(), geometry.bytes());
    if texture.shape == TextureType::Buffer {
        return texel_buffer(gpu, &texture.data).map(Texels::Buffer);
    }
    let storable = !texture.format.is_depth && texture.format.bytes.is_power_of_two();
    let usage = if storable { Usage::SAMPLED | Usage::STORAGE } else { Usage::SAMPLED };
    let image = Image::new(gpu, geometry, usage, vk::SampleCountFlags::TYPE_1)?;
    image.write(gpu, &texture.data)?;
    Ok(Texels::Image(image))
}
