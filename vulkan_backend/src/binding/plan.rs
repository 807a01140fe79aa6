//! A pipeline's descriptors, laid out for filling.

use heaviside_recompiler::{Bindings, CompiledStage, Descriptor, Handle, Resource, Stage};

use crate::pipeline::SETS;
use crate::{Error, PoolSizes, Result};

/// The descriptors of all stages, by set. A set's elements are those of its entries, one after the other.
#[derive(Default)]
pub(crate) struct Plan {
    pub sets: [Vec<Entry>; SETS],
}

pub(crate) struct Entry {
    /// With the true length of a pool.
    pub descriptor: Descriptor,
    /// The stage whose constant buffers say what to bind.
    pub stage: Stage,
    /// The stages that use it: several only for a pool.
    pub stages: Vec<Stage>,
    /// The constant buffer slots that decide what it holds, one bit each.
    pub slots: u32,
    /// Its first element's bit in `PushConstants::scaled_textures`.
    pub first_scale_bit: u32,
}

impl Plan {
    pub fn new(stages: &[&CompiledStage], pools: Option<PoolSizes>) -> Result<Self> {
        let mut plan = Self::default();
        for &compiled @ &CompiledStage { stage, ref reflection, .. } in stages {
            let mut scale_bits = 0;
            for mut descriptor in reflection.descriptors.iter().copied() {
                let set = plan.sets.get_mut(descriptor.point.set as usize);
                let set = set.ok_or(Error::Invalid("a module's descriptors are not numbered by `Bindings`"))?;
                if descriptor.point.set == Bindings::POOL_SET {
                    if let Some(shared) = set.iter_mut().find(|entry| entry.descriptor.point == descriptor.point) {
                        shared.stages.push(compiled.runs_as());
                        continue;
                    }
                    let pools = pools.ok_or(Error::Invalid("a program indexes the pools, which were given no size"))?;
                    let is_samplers = descriptor.resource == Resource::SamplerPool;
                    descriptor.count = if is_samplers { pools.samplers } else { pools.textures }.max(1);
                }
                let slots = deciding_slots(&descriptor.resource);
                set.push(Entry {
                    descriptor,
                    stage,
                    stages: vec![compiled.runs_as()],
                    slots,
                    first_scale_bit: scale_bits,
                });
                if matches!(descriptor.resource, Resource::Texture { .. } | Resource::Image { .. }) {
                    scale_bits += descriptor.count;
                }
            }
        }
        Ok(plan)
    }
}

/// The bit of a constant buffer slot in a mask of slots. Slots that no stage has get none.
pub fn slot_bit(slot: u8) -> u32 {
    1u32.checked_shl(slot.into()).unwrap_or(0)
}

/// The constant buffer slots that a handle is made from, one bit each.
pub fn handle_slots(handle: &Handle) -> u32 {
    handle.terms.iter().flatten().fold(0, |slots, term| slots | slot_bit(term.word.slot))
}

fn deciding_slots(resource: &Resource) -> u32 {
    match resource {
        Resource::ConstantBuffer { slot, .. } => slot_bit(*slot),
        Resource::ConstantPack { slots } => *slots,
        Resource::StorageBuffer { address, .. } => slot_bit(address.slot),
        Resource::Texture { handle, .. } | Resource::Image { handle, .. } => handle_slots(handle),
        Resource::TexturePool(_) | Resource::SamplerPool | Resource::AddressTable | Resource::Prepass(_) => 0,
    }
}
