//! From a texture operation's source to its descriptor: one, an element of an array, or an element of a pool.

use std::mem::offset_of;
use std::ops::Range;

use rspirv::spirv::{Capability, Decoration, Dim, Op as Spv, StorageClass};

use super::Emitter;
use super::module::{Id, Ty, Val};
use crate::ir::{Access, Element, Source, TextureOp};
use crate::{
    DescriptorKind, Handle, PushConstants, Resource, SpirvVersion, TextureFacts, TextureType, TextureUse, TextureView,
};

const TEXTURE_BITS: u32 = 20;

/// A variable of images or samplers.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    resource: Resource,
    pub(super) kind: DescriptorKind,
    variable: Id,
    /// The type of one element.
    element: Id,
    /// 1 for a single descriptor, and 0 for a pool.
    count: u32,
}

/// A descriptor that an operation is about to use.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub view: TextureView,
    pub facts: TextureFacts,
    pub is_storage: bool,
    /// Its index among the stage's bindings.
    pub binding: usize,
    /// The index into an array or a pool.
    pub element: Option<Val>,
    /// The index into the sampler pool.
    pub sampler: Option<Val>,
    pub nonuniform: bool,
    /// The gradients of a cube's direction, where they had to be found before the switch that this lies in.
    pub slopes: Option<[Val; 2]>,
}

/// The words that an operation gives, and its residency code.
pub(crate) type Texel = [Option<Val>; 2];

impl Emitter<'_, '_> {
    /// Calls `access` for the descriptor that `op` uses, or for each that it may use within a switch.
    pub(super) fn with_descriptor(
        &mut self,
        op: &TextureOp,
        access: &mut dyn FnMut(&mut Self, Bound) -> Texel,
    ) -> Texel {
        let body = self.body;
        match op.source {
            Source::Bound(index) if self.needs_single_cubes(op) => {
                self.in_single_cubes(op, body.textures[usize::from(index)], access)
            }
            Source::Bound(index) => {
                let bound = self.bound(op, body.textures[usize::from(index)]);
                access(self, bound)
            }
            Source::Element(element) => self.in_array(op, element, access),
            Source::Choice(start, count) => {
                let textures =
                    body.lists[start as usize..][..count as usize].iter().map(|&index| body.textures[index as usize]);
                let (handle, mut which) = (self.int(op.handle), self.m.uint(0));
                for (number, texture) in (0..).zip(textures.clone()).skip(1) {
                    let candidate = self.handle_value(&texture.handle, None);
                    let (chosen, number) = (self.m.eq(handle, candidate), self.m.uint(number));
                    which = self.m.select(chosen, number, which);
                }
                let mut textures = textures;
                self.switch_over(which, count, &mut |this, _| match textures.next() {
                    Some(texture) => {
                        let bound = this.bound(op, texture);
                        access(this, bound)
                    }
                    None => [None; 2],
                })
            }
            Source::Pool => {
                let handle = self.int(op.handle);
                self.in_pool(op, handle, TextureFacts::default(), access)
            }
        }
    }

    /// An access to an element that does not exist gives zeros, and writes nothing. It must index some other one.
    pub(super) fn if_exists(&mut self, op: &TextureOp, exists: Val, access: impl FnOnce(&mut Self) -> Texel) -> Texel {
        // A branch would spoil the derivatives of a sample.
        if !matches!(op.access, Access::Write(..) | Access::Atomic(..)) {
            let [texel, residency] = access(self);
            return [texel.map(|texel| self.m.select(exists, texel, 0)), residency];
        }
        let (selection, zero) = (self.m.begin_if(exists), self.m.uint(0));
        let [old, _] = access(self);
        let [joined] = self.m.end_if_with(selection, [old.unwrap_or(zero)], [zero]);
        [old.map(|_| joined), None]
    }

    /// The value of a handle, or of an element of an array of them.
    pub(super) fn handle_value(&mut self, handle: &Handle, mut element: Option<Element>) -> Val {
        let mut value = (handle.constant != 0).then(|| self.m.uint(handle.constant));
        for term in handle.terms.iter().flatten() {
            let word = match element.take() {
                Some(Element { offset, most, .. }) => self.constant_word_beyond(term.word, offset, most),
                None => self.constant_word(term.word),
            };
            let masked = if term.mask == u32::MAX { word } else { self.m.and(word, term.mask) };
            let shifted = if term.shift == 0 { masked } else { self.m.shl(masked, u32::from(term.shift)) };
            value = Some(value.map_or(shifted, |value| self.m.or(value, shifted)));
        }
        value.unwrap_or_else(|| self.m.uint(0))
    }

    pub(super) fn can_use_pools(&mut self, op: &TextureOp) -> bool {
        let traits = self.traits;
        let varying_allowed =
            traits.nonuniform_texel_buffers && traits.nonuniform_sampled_images && traits.nonuniform_storage_images;
        traits.texture_pools && (varying_allowed || !self.varies(op.handle))
    }

    pub(super) fn in_pool(
        &mut self,
        op: &TextureOp,
        handle: Val,
        facts: TextureFacts,
        access: &mut dyn FnMut(&mut Self, Bound) -> Texel,
    ) -> Texel {
        self.require_capability(Capability::RuntimeDescriptorArray, self.traits.texture_pools, "texture_pools");
        self.m.extension("SPV_EXT_descriptor_indexing", Some(SpirvVersion::V1_5));
        if facts.shape.is_none() {
            self.approximate("a texture whose handle is only known at run time is taken to hold floats, and to have the instruction's shape");
        }
        let view = self.view_for(op, &facts);
        let kind = match descriptor_kind(op, &view) {
            DescriptorKind::CombinedImageSampler => DescriptorKind::SampledImage,
            kind => kind,
        };
        let nonuniform = self.varies(op.handle);
        let allowed = self.allow_indexing(kind, nonuniform);
        self.require(allowed, if nonuniform { "nonuniform_sampled_images" } else { "sampled_image_indexing" });
        let within_pool = |this: &mut Self, index: Val, size_offset: usize| {
            let size = this.push_constant(Ty::U32, size_offset, None);
            let inside = this.m.lt(index, size);
            (this.m.select(inside, index, 0), inside)
        };
        let index = self.m.and(handle, (1 << TEXTURE_BITS) - 1);
        let (element, exists) = within_pool(self, index, offset_of!(PushConstants, texture_pool_size));
        let sampler = op.is_filtered().then(|| {
            let index = self.m.shr(handle, TEXTURE_BITS);
            within_pool(self, index, offset_of!(PushConstants, sampler_pool_size)).0
        });
        let binding = self.binding(Resource::TexturePool(TextureView { depth_compare: false, ..view }), kind, 0);
        let bound = Bound {
            view,
            facts,
            is_storage: op.is_storage(),
            binding,
            element: Some(element),
            sampler,
            nonuniform,
            slopes: None,
        };
        self.if_exists(op, exists, |this| access(this, bound))
    }

    /// Asks for what an index into an array of this kind needs, if the device has it.
    pub(super) fn allow_indexing(&mut self, kind: DescriptorKind, nonuniform: bool) -> bool {
        use Capability::*;
        let traits = self.traits;
        let (uniform, varying) = match kind {
            DescriptorKind::StorageImage => (
                (traits.storage_image_indexing, StorageImageArrayDynamicIndexing),
                (traits.nonuniform_storage_images, StorageImageArrayNonUniformIndexing),
            ),
            DescriptorKind::UniformTexelBuffer => (
                (traits.texel_buffer_indexing, UniformTexelBufferArrayDynamicIndexing),
                (traits.nonuniform_texel_buffers, UniformTexelBufferArrayNonUniformIndexing),
            ),
            DescriptorKind::StorageTexelBuffer => (
                (traits.texel_buffer_indexing, StorageTexelBufferArrayDynamicIndexing),
                (traits.nonuniform_texel_buffers, StorageTexelBufferArrayNonUniformIndexing),
            ),
            _ => (
                (traits.sampled_image_indexing, SampledImageArrayDynamicIndexing),
                (traits.nonuniform_sampled_images, SampledImageArrayNonUniformIndexing),
            ),
        };
        if !uniform.0 || (nonuniform && !varying.0) {
            return false;
        }
        self.m.capability(uniform.1);
        if nonuniform {
            self.m.capability(ShaderNonUniform);
            self.m.capability(varying.1);
        }
        if nonuniform || matches!(kind, DescriptorKind::UniformTexelBuffer | DescriptorKind::StorageTexelBuffer) {
            self.m.extension("SPV_EXT_descriptor_indexing", Some(SpirvVersion::V1_5));
        }
        true
    }

    pub fn bound(&mut self, op: &TextureOp, texture: TextureUse) -> Bound {
        self.bound_as(op, texture, self.input.facts(&texture).unwrap_or_default())
    }

    pub(super) fn bound_as(&mut self, op: &TextureOp, texture: TextureUse, facts: TextureFacts) -> Bound {
        let view = self.view_for(op, &facts);
        self.bound_to(op, texture, facts, view)
    }

    pub fn bound_to(&mut self, op: &TextureOp, texture: TextureUse, facts: TextureFacts, view: TextureView) -> Bound {
        let handle = texture.handle;
        let resource = match texture.storage {
            true => Resource::Image { handle, view, read: false, written: false },
            false => Resource::Texture { handle, view },
        };
        let binding = self.binding(resource, descriptor_kind(op, &view), handle.count.into());
        if let Resource::Image { read, written, .. } = &mut self.textures[binding].resource {
            *read |= !matches!(op.access, Access::Write(..));
            *written |= !matches!(op.access, Access::Read(_));
        }
        Bound {
            view,
            facts,
            is_storage: op.is_storage(),
            binding,
            element: None,
            sampler: None,
            nonuniform: false,
            slopes: None,
        }
    }

    fn binding(&mut self, resource: Resource, kind: DescriptorKind, count: u32) -> usize {
        let unused = |resource| match resource {
            Resource::Image { handle, view, .. } => Resource::Image { handle, view, read: false, written: false },
            other => other,
        };
        if let Some(index) =
            self.textures.iter().position(|known| known.kind == kind && unused(known.resource) == resource)
        {
            return index;
        }
        let element = match resource {
            Resource::Texture { view, .. } if kind == DescriptorKind::CombinedImageSampler => {
                self.sampled_image_type(&view)
            }
            Resource::Texture { view, .. } | Resource::Image { view, .. } | Resource::TexturePool(view) => {
                self.image_type(&view, is_storage(kind))
            }
            _ => self.m.unique_type(Spv::TypeSampler, &[]),
        };
        let whole = match count {
            0 => self.m.unique_type(Spv::TypeRuntimeArray, &[element]),
            1 => element,
            _ => self.m.array_type(element, count),
        };
        let variable = self.m.variable(StorageClass::UniformConstant, whole);
        self.textures.push(Binding { resource, kind, variable, element, count });
        self.textures.len() - 1
    }

    fn image_type(&mut self, view: &TextureView, storage: bool) -> Id {
        let (dimension, capabilities) = match view.shape.layer() {
            TextureType::D1 => (Dim::Dim1D, Some([Capability::Sampled1D, Capability::Image1D])),
            TextureType::Buffer => (Dim::DimBuffer, Some([Capability::SampledBuffer, Capability::ImageBuffer])),
            TextureType::D3 => (Dim::Dim3D, None),
            TextureType::Cube => (Dim::DimCube, None),
            _ => (Dim::Dim2D, None),
        };
        capabilities.into_iter().for_each(|pair| self.m.capability(pair[usize::from(storage)]));
        if view.shape == TextureType::CubeArray {
            self.m.capability(Capability::SampledCubeArray);
        }
        let (component, format) = (self.m.ty(view.components.ty()), view.format.map_or(0, |format| format as u32));
        let flags = [view.depth_compare, view.shape.is_array(), view.multisample].map(u32::from);
        self.m.unique_type(
            Spv::TypeImage,
            &[component, dimension as u32, flags[0], flags[1], flags[2], 1 + u32::from(storage), format],
        )
    }

    fn sampled_image_type(&mut self, view: &TextureView) -> Id {
        let image = self.image_type(view, false);
        self.m.unique_type(Spv::TypeSampledImage, &[image])
    }

    /// The bits of a descriptor's elements in [`PushConstants::scaled_textures`]. A pool has none.
    pub(super) fn scale_bits(&self, bound: &Bound) -> Option<Range<u32>> {
        let first: u32 = self.textures[..bound.binding].iter().map(|binding| binding.count).sum();
        Some(first..first + self.textures[bound.binding].count).filter(|bits| !bits.is_empty())
    }

    /// Decorates an id that stands for the descriptor, if that may differ between invocations.
    pub(super) fn mark(&mut self, bound: &Bound, id: Id) -> Id {
        if bound.nonuniform {
            self.m.decorate(id, Decoration::NonUniform, []);
        }
        id
    }

    fn element_pointer(&mut self, bound: &Bound, binding: usize, index: Option<Val>) -> Id {
        let Binding { variable, element, .. } = self.textures[binding];
        let Some(index) = index else { return variable };
        let pointer = self.m.pointer_type(StorageClass::UniformConstant, element);
        let pointer = self.m.op_of_type(Spv::AccessChain, pointer, [variable, index.id], &[]);
        self.mark(bound, pointer)
    }

    pub(super) fn image_pointer(&mut self, bound: &Bound) -> Id {
        self.element_pointer(bound, bound.binding, bound.element)
    }

    fn load_descriptor(&mut self, bound: &Bound, binding: usize, index: Option<Val>) -> Id {
        let pointer = self.element_pointer(bound, binding, index);
        let loaded = self.m.op_of_type(Spv::Load, self.textures[binding].element, [pointer], &[]);
        self.mark(bound, loaded)
    }

    /// The image alone.
    pub fn image(&mut self, bound: &Bound) -> Id {
        let loaded = self.load_descriptor(bound, bound.binding, bound.element);
        if self.textures[bound.binding].kind != DescriptorKind::CombinedImageSampler {
            return loaded;
        }
        let ty = self.image_type(&bound.view, false);
        let image = self.m.op_of_type(Spv::Image, ty, [loaded], &[]);
        self.mark(bound, image)
    }

    /// The image with its sampler.
    pub(super) fn sampled_image(&mut self, bound: &Bound) -> Id {
        let loaded = self.load_descriptor(bound, bound.binding, bound.element);
        if bound.sampler.is_none() {
            return loaded;
        }
        let pool = self.binding(Resource::SamplerPool, DescriptorKind::Sampler, 0);
        let sampler = self.load_descriptor(bound, pool, bound.sampler);
        let ty = self.sampled_image_type(&TextureView { depth_compare: false, ..bound.view });
        let combined = self.m.op_of_type(Spv::SampledImage, ty, [loaded, sampler], &[]);
        self.mark(bound, combined)
    }

    pub(super) fn declare_textures(&mut self) {
        let images = self.textures.iter().filter(|binding| is_storage(binding.kind)).count();
        for index in 0..self.textures.len() {
            let Binding { resource, kind, variable, count, .. } = self.textures[index];
            if is_storage(kind) {
                let stores = self.reflection.uses.contains(crate::Uses::STORES);
                let (read, written) =
                    if let Resource::Image { read, written, .. } = resource { (read, written) } else { (true, stores) };
                let decorations = [
                    (Decoration::NonReadable, !read),
                    (Decoration::NonWritable, !written),
                    (Decoration::Aliased, stores && images > 1),
                    (Decoration::Coherent, self.is_coherent()),
                ];
                decorations
                    .into_iter()
                    .filter(|&(_, applies)| applies)
                    .for_each(|(decoration, _)| self.m.decorate(variable, decoration, []));
            }
            self.bind(&[variable], kind, count, resource);
            self.name(variable, || match resource {
                Resource::Texture { handle, .. } | Resource::Image { handle, .. } => {
                    let word = handle.terms[0].map(|term| term.word).unwrap_or_default();
                    format!("{}_c{}_{:#x}", if is_storage(kind) { "image" } else { "texture" }, word.slot, word.offset)
                }
                Resource::TexturePool(view) => format!("pool_{:?}", view.shape),
                _ => "sampler_pool".into(),
            });
        }
    }
}

fn descriptor_kind(op: &TextureOp, view: &TextureView) -> DescriptorKind {
    match (op.is_storage(), view.shape == TextureType::Buffer) {
        (false, false) => DescriptorKind::CombinedImageSampler,
        (false, true) => DescriptorKind::UniformTexelBuffer,
        (true, false) => DescriptorKind::StorageImage,
        (true, true) => DescriptorKind::StorageTexelBuffer,
    }
}

fn is_storage(kind: DescriptorKind) -> bool {
    matches!(kind, DescriptorKind::StorageImage | DescriptorKind::StorageTexelBuffer)
}
