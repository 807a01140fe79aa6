//! Gives out descriptors, and declares the buffers once all of their uses are known.

use rspirv::spirv::{Decoration, StorageClass};

use super::Emitter;
use super::module::{Id, Ty};
use crate::ir::Features;
use crate::{Descriptor, DescriptorKind, ErrorKind, Resource, Stage, Uses, limits};

/// The types other than words that atomics see memory as, with their sizes.
pub(super) const VIEWS: [(Ty, u32); 2] = [(Ty::U64, 8), (Ty::F32, 4)];

/// A constant buffer, a storage buffer or the address table.
pub(crate) struct Buffer {
    /// Its size and whether it is written grow as uses are found.
    pub resource: Resource,
    pub class: StorageClass,
    pub variable: Id,
    /// The type of its array's elements.
    pub element: Ty,
    /// Further variables that see it as each of [`VIEWS`], or 0.
    pub views: [Id; 2],
    /// For a storage buffer, the low word of its guest address, and then what has been taken of it, or 0: the part that
    /// its binding starts at, and the bytes by which it lies past that.
    pub address: [Id; 3],
}

impl Emitter<'_, '_> {
    /// Adds a buffer, and gives its index.
    pub fn add_buffer(&mut self, resource: Resource, class: StorageClass, element: Ty) -> usize {
        self.buffers.push(Buffer { resource, class, variable: self.m.id(), element, views: [0; 2], address: [0; 3] });
        if let Err(kind) = limits::RESOURCES.check(self.buffers.len()) {
            self.fail(kind);
            self.buffers.pop();
        }
        self.buffers.len() - 1
    }

    pub(super) fn buffers_of_class(&self, class: StorageClass) -> u32 {
        self.buffers.iter().filter(|buffer| buffer.class == class).count() as u32
    }

    /// Records a store to a buffer or an image, which not every device allows in every stage.
    pub fn note_store(&mut self) {
        self.reflection.uses |= Uses::STORES;
        match self.runs_as() {
            Stage::Compute => {}
            Stage::Fragment => self.require(self.traits.fragment_stores, "fragment_stores"),
            _ => self.require(self.traits.vertex_stores, "vertex_stores"),
        }
    }

    /// Whether threads may look for each other's writes.
    pub(super) fn is_coherent(&self) -> bool {
        self.reflection.uses.contains(Uses::STORES)
            && self.input.program.features.intersects(Features::COHERENCE | Features::BARRIER | Features::FENCE)
    }

    /// Gives variables one binding, and lists it in the reflection.
    pub(super) fn bind(&mut self, variables: &[Id], kind: DescriptorKind, count: u32, resource: Resource) {
        let point = self.bindings.assign(self.stage, kind, &resource);
        for &variable in variables {
            self.m.decorate(variable, Decoration::DescriptorSet, [point.set]);
            self.m.decorate(variable, Decoration::Binding, [point.binding]);
        }
        self.reflection.descriptors.push(Descriptor { point, kind, count, resource });
    }

    pub(super) fn declare_buffers(&mut self) {
        self.reflection.descriptors.reserve_exact(self.buffers.len() + self.textures.len());
        if self.buffers_of_class(StorageClass::StorageBuffer) > self.traits.limits.storage_buffers {
            self.fail(ErrorKind::MissingTrait("limits.storage_buffers"));
        }
        let guest_buffers =
            self.buffers.iter().filter(|buffer| matches!(buffer.resource, Resource::StorageBuffer { .. })).count();
        let unbounded = self.reflection.uses.intersects(Uses::UNBOUNDED_READS | Uses::UNBOUNDED_WRITES);
        // The guest may give one range two names.
        let may_overlap = self.reflection.uses.contains(Uses::STORES) && (guest_buffers > 1 || unbounded);
        let mut word_block = None;

        for index in 0..self.buffers.len() {
            let Buffer { resource, class, variable, element, views, .. } = self.buffers[index];
            let (block, is_guest_memory, is_written) = match resource {
                Resource::ConstantBuffer { bytes, .. } => {
                    (self.m.array_block(element, 16, Some(bytes / 16)), false, false)
                }
                Resource::StorageBuffer { written, .. } => {
                    (*word_block.get_or_insert_with(|| self.m.array_block(element, 4, None)), true, written)
                }
                Resource::Prepass(_) => (self.m.array_block(element, 4, None), false, self.is_pass()),
                _ => (self.m.array_block(element, 16, None), false, false),
            };
            self.m.declare_variable(variable, class, block, None);
            let (mut variables, mut count) = ([variable; 3], 1);
            for (view, (ty, bytes)) in views.into_iter().zip(VIEWS).filter(|&(view, _)| view != 0) {
                let block = self.m.array_block(ty, bytes, None);
                self.m.declare_variable(view, class, block, None);
                (variables[count], count) = (view, count + 1);
            }
            let variables = &variables[..count];
            let decorations = [
                (Decoration::NonWritable, class == StorageClass::StorageBuffer && !is_written),
                (Decoration::Aliased, is_guest_memory && (may_overlap || count > 1)),
                (Decoration::Coherent, is_guest_memory && self.is_coherent()),
            ];
            variables.iter().for_each(|&variable| self.m.decorate_where(variable, decorations));
            let kind = if class == StorageClass::Uniform {
                DescriptorKind::UniformBuffer
            } else {
                DescriptorKind::StorageBuffer
            };
            self.bind(variables, kind, 1, resource);
            self.name(variable, || match resource {
                Resource::ConstantBuffer { slot, .. } => format!("c{slot}"),
                Resource::StorageBuffer { address, .. } => format!("storage_c{}_{:#x}", address.slot, address.offset),
                Resource::Prepass(_) => "scratch".into(),
                Resource::ConstantPack { .. } => "constant_pack".into(),
                _ => "address_table".into(),
            });
        }
    }
}
