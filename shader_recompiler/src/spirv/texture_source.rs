//! From a texture operation's source to its descriptor: one, one of a few, an element of an array, or one of a pool.

use std::mem::offset_of;

use rspirv::spirv::Capability;

use super::Emitter;
use super::module::{Ty, Val};
use super::texture::Texel;
use super::texture_binding::{Bound, descriptor_kind};
use crate::ir::{Access, Element, Source, TextureOp};
use crate::{DescriptorKind, Handle, PushConstants, Resource, SpirvVersion, TextureFacts, TextureView};

const TEXTURE_BITS: u32 = 20;

impl Emitter<'_, '_> {
    /// Calls `access` for the descriptor that `op` uses, or for each that it may use within a switch.
    pub(super) fn with_descriptor(
        &mut self,
        op: &TextureOp,
        access: &mut dyn FnMut(&mut Self, Bound) -> Texel,
    ) -> Texel {
        let body = self.body;
        match op.source {
            Source::Bound(index) if self.needs_single_cubes(op) => self.in_single_cubes(op, index.into(), access),
            Source::Bound(index) => {
                let bound = self.bound(op, index.into());
                access(self, bound)
            }
            Source::Element(element) => self.in_array(op, element, access),
            Source::Choice(start, count) => {
                let textures = &body.lists[start as usize..][..count as usize];
                let (handle, mut which) = (self.int(op.handle), self.m.uint(0));
                for (number, &texture) in (0..).zip(textures).skip(1) {
                    let candidate = self.handle_value(&body.textures[texture as usize].handle, None);
                    let (chosen, number) = (self.m.eq(handle, candidate), self.m.uint(number));
                    which = self.m.select(chosen, number, which);
                }
                self.switch_over(which, count, &mut |this, number| {
                    let bound = this.bound(op, textures[number as usize]);
                    access(this, bound)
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
        [self.write_if(exists, |this| access(this)[0]), None]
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
        let bound = Bound { element: Some(element), sampler, nonuniform, ..Bound::new(op, view, facts, binding) };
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
}
