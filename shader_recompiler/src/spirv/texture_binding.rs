//! Declares the variables of images and samplers, and loads from them.

use std::ops::Range;

use rspirv::spirv::{Capability, Decoration, Dim, Op as Spv, StorageClass};

use super::Emitter;
use super::module::{Id, Val};
use crate::ir::{Access, TextureOp};
use crate::{DescriptorKind, Resource, TextureFacts, TextureType, TextureUse, TextureView, Uses};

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

impl Bound {
    /// The whole of a binding.
    pub(super) fn new(op: &TextureOp, view: TextureView, facts: TextureFacts, binding: usize) -> Self {
        let is_storage = op.is_storage();
        Self { view, facts, is_storage, binding, element: None, sampler: None, nonuniform: false, slopes: None }
    }

    /// Whether a lookup's coordinates count texels, rather than run from 0 to 1.
    pub(super) fn counts_texels(&self) -> bool {
        self.facts.unnormalized && self.view.shape.layer() != TextureType::Cube
    }
}

impl Emitter<'_, '_> {
    /// The facts of one of the body's textures.
    pub(super) fn facts(&self, index: u32) -> TextureFacts {
        // The program lists the textures of its main body first.
        match std::ptr::eq(self.body, &*self.input.program.body) {
            true => self.input.textures.get(index as usize).copied(),
            false => self.input.facts(&self.body.textures[index as usize]),
        }
        .unwrap_or_default()
    }

    pub fn bound(&mut self, op: &TextureOp, index: u32) -> Bound {
        self.bound_as(op, self.body.textures[index as usize], self.facts(index))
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
        Bound::new(op, view, facts, binding)
    }

    pub(super) fn binding(&mut self, resource: Resource, kind: DescriptorKind, count: u32) -> usize {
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
                let stores = self.reflection.uses.contains(Uses::STORES);
                let (read, written) =
                    if let Resource::Image { read, written, .. } = resource { (read, written) } else { (true, stores) };
                let decorations = [
                    (Decoration::NonReadable, !read),
                    (Decoration::NonWritable, !written),
                    (Decoration::Aliased, stores && images > 1),
                    (Decoration::Coherent, self.is_coherent()),
                ];
                self.m.decorate_where(variable, decorations);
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

pub(super) fn descriptor_kind(op: &TextureOp, view: &TextureView) -> DescriptorKind {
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
