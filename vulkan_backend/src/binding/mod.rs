//! The binding manager: guest constant buffers by slot in, packets of descriptors out.
//!
//! Preparing a packet makes no Vulkan call, unless the ring must grow. The [`Recorder`] writes the descriptors.

mod constants;
mod memory;
mod packet;
mod plan;
mod prepass;
mod recorder;
mod resolve;
mod retiring;
mod ring;
mod sets;

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use heaviside_recompiler::{Bindings, PushConstants, Resource, Stage, Uses};

use crate::device::Device;
use crate::pipeline::SETS;
use crate::{Error, Guest, Key, Pipeline, PipelineFactory, Result, Shaders};
pub use constants::{ConstantBuffers, HOST_STAGES, host_index};
pub use memory::{DefaultMemory, MappedMemory, UploadMemory};
pub use packet::Packet;
use plan::Entry;
pub(crate) use plan::Plan;
pub use plan::{handle_slots, slot_bit};
pub use prepass::Made;
pub(crate) use prepass::list_topology;
pub use recorder::{Recorder, RecorderCounters};
use resolve::{Element, Resolver};
use retiring::Arena;

/// What may have changed since the last packet for the same bind point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// The constant buffer slots, one bit each, by [`host_index`].
    pub slots: [u32; HOST_STAGES],
    /// Any texture or sampler.
    pub textures: bool,
    /// Where any guest memory is on the host.
    pub storage: bool,
}

impl Changes {
    #[inline]
    fn touch(&self, entry: &Entry) -> bool {
        self.slots[host_index(entry.stage)] & entry.slots != 0
            || match entry.descriptor.resource {
                Resource::ConstantBuffer { .. } | Resource::ConstantPack { .. } => false,
                Resource::StorageBuffer { .. } | Resource::AddressTable => self.storage,
                _ => self.textures,
            }
    }
}

/// What a [`BindingManager`] has done and holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct BindingCounters {
    /// The bytes of constant buffers and address tables that were uploaded.
    pub uploaded_bytes: u64,
    /// The descriptor sets whose contents were new.
    pub sets_changed: u64,
    /// The buffers that it has now for uploads and for prepasses.
    pub ring_blocks: u64,
    /// The uses of pipelines that wait for their tick to retire.
    pub pipelines_in_flight: u64,
}

/// The contents that a set had in the last packet.
struct SetContents {
    layout: Key,
    elements: Vec<Element>,
    /// The copy that packets of this tick point to, or null.
    stored: *const Element,
}

impl Default for SetContents {
    fn default() -> Self {
        Self { layout: Key::default(), elements: Vec::new(), stored: ptr::null() }
    }
}

/// Turns a pipeline and the guest's bindings into [`Packet`]s, and keeps all that they name until their tick retires.
pub struct BindingManager {
    device: Arc<Device>,
    resolver: Resolver,
    /// Graphics, compute, and the passes of a prepass. The pools are apart.
    sets: [[SetContents; SETS - 1]; 3],
    prepasses: Option<Box<prepass::Prepasses>>,
    /// The pools that were filled in this tick, by set layout.
    pools: Vec<(Key, *const Element)>,
    elements: Arena<Element>,
    push_constants: Arena<PushConstants>,
    last_push: Option<(PushConstants, *const PushConstants)>,
    pool_sizes: [u32; 2],
    in_flight: VecDeque<(u64, Arc<Pipeline>)>,
    /// Unique to this manager and its tick.
    stamp: u64,
    completed: u64,
    sets_changed: u64,
}

// SAFETY: the pointers lead into the manager's own arenas.
unsafe impl Send for BindingManager {}

impl BindingManager {
    /// A manager for the pipelines of `factory`, at tick 1.
    pub fn new(factory: &PipelineFactory, memory: &Arc<dyn UploadMemory>) -> Result<Self> {
        Ok(Self {
            device: factory.device().clone(),
            resolver: Resolver::new(factory.device(), memory)?,
            sets: Default::default(),
            prepasses: None,
            pools: Vec::new(),
            elements: Arena::default(),
            push_constants: Arena::default(),
            last_push: None,
            pool_sizes: factory.options().pools.map_or([1; 2], |pools| [pools.textures.max(1), pools.samplers.max(1)]),
            in_flight: VecDeque::new(),
            stamp: new_stamp(),
            completed: 0,
            sets_changed: 0,
        })
    }

    /// The guest's constant buffers.
    #[inline]
    pub fn constants(&self) -> &ConstantBuffers {
        &self.resolver.constants
    }

    /// The guest's constant buffers, to bind them.
    #[inline]
    pub fn constants_mut(&mut self) -> &mut ConstantBuffers {
        &mut self.resolver.constants
    }

    /// A recorder for this manager's packets.
    pub fn recorder(&self) -> Recorder {
        Recorder::new(self.device.clone())
    }

    /// The submission that packets are now prepared for.
    pub fn tick(&self) -> u64 {
        self.resolver.tick
    }

    /// Moves on to a later tick. Whatever earlier packets pointed to is made again for it.
    pub fn set_tick(&mut self, tick: u64) {
        if tick <= self.resolver.tick {
            return;
        }
        (self.resolver.tick, self.stamp, self.last_push) = (tick, new_stamp(), None);
        self.sets.iter_mut().flatten().for_each(|set| set.stored = ptr::null());
        self.forget_pools();
        self.forget_address_table();
    }

    /// Frees what the submissions up to `completed` used. If that includes the present tick, moves past it.
    pub fn retire(&mut self, completed: u64) {
        let completed = completed.min(u64::MAX - 1);
        self.set_tick(completed + 1);
        self.completed = self.completed.max(completed);
        self.resolver.ring.retire(completed);
        self.elements.retire(completed);
        self.push_constants.retire(completed);
        self.prepasses.iter_mut().for_each(|prepasses| prepasses.retire(completed));
        let done = self.in_flight.partition_point(|(tick, _)| *tick <= completed);
        self.in_flight.drain(..done);
    }

    /// Has the pools filled again when they are next used.
    pub fn forget_pools(&mut self) {
        self.pools.clear();
    }

    /// Has the address table uploaded again when it is next used.
    pub fn forget_address_table(&mut self) {
        self.resolver.address_table = None;
    }

    /// What it has done and holds.
    pub fn counters(&self) -> BindingCounters {
        BindingCounters {
            uploaded_bytes: self.resolver.ring.uploaded_bytes,
            sets_changed: self.sets_changed,
            ring_blocks: (self.resolver.ring.block_count()
                + self.prepasses.as_ref().map_or(0, |it| it.scratch.block_count())) as u64,
            pipelines_in_flight: self.in_flight.len() as u64,
        }
    }

    /// The packet that binds `pipeline`, which was made from `shaders` or equal ones.
    ///
    /// `changes` may only be given if the last call for this bind point had the same shaders. After a failure, give
    /// them again.
    #[inline]
    pub fn prepare(
        &mut self,
        shaders: &Shaders,
        pipeline: &Arc<Pipeline>,
        changes: Option<&Changes>,
        push_constants: &PushConstants,
        guest: &mut (impl Guest + ?Sized),
    ) -> Result<Packet> {
        let layout = pipeline.layout.as_ref().filter(|layout| layout.key == shaders.layout.key);
        let layout = layout.ok_or(Error::Invalid("the pipeline was not made from these shaders"))?;
        let point = usize::from(layout.bind_point == vk::PipelineBindPoint::COMPUTE) + usize::from(shaders.is_pass);
        let mut sets = [ptr::null(); SETS];
        for (index, (set, entries)) in layout.sets.iter().zip(&shaders.plan.sets).enumerate() {
            sets[index] = match set {
                Some(set) if index == Bindings::POOL_SET as usize => self.pools(set.key, entries, guest)?,
                Some(set) if !entries.is_empty() => self.set((point, index), set.key, entries, changes, guest)?,
                _ => ptr::null(),
            };
        }
        let push_constants = match shaders.uses.contains(Uses::PUSH_CONSTANTS) {
            true => self.push_constants(push_constants, shaders, point),
            false => ptr::null(),
        };
        if pipeline.stamp.load(Ordering::Relaxed) != self.stamp {
            pipeline.stamp.store(self.stamp, Ordering::Relaxed);
            self.in_flight.push_back((self.tick(), pipeline.clone()));
        }
        Ok(Packet {
            pipeline: pipeline.raw(),
            layout: Arc::as_ptr(layout),
            sets,
            push_constants,
            prepasses: 0,
            tick: self.tick(),
            completed: self.completed,
            uses: shaders.uses,
            color_components: shaders.color_components,
            vertex_inputs: shaders.vertex_inputs,
        })
    }

    #[inline]
    fn set(
        &mut self,
        (point, index): (usize, usize),
        layout: Key,
        entries: &[Entry],
        changes: Option<&Changes>,
        guest: &mut (impl Guest + ?Sized),
    ) -> Result<*const Element> {
        let set = &mut self.sets[point][index];
        if set.layout != layout {
            (set.layout, set.stored) = (layout, ptr::null());
            set.elements.resize(entries.iter().map(|entry| entry.descriptor.count as usize).sum(), Element::NONE);
        }
        let changes = changes.filter(|_| !set.stored.is_null());
        let mut rest = &mut set.elements[..];
        for entry in entries {
            let elements;
            (elements, rest) = rest.split_at_mut(entry.descriptor.count as usize);
            if changes.is_some_and(|changes| !changes.touch(entry)) {
                continue;
            }
            for (index, element) in (0..).zip(elements) {
                let new = self.resolver.element(entry, index, guest)?;
                if *element != new {
                    (*element, set.stored) = (new, ptr::null());
                }
            }
        }
        if set.stored.is_null() {
            set.stored = self.elements.store(self.resolver.tick, &set.elements);
            self.sets_changed += 1;
        }
        Ok(set.stored)
    }

    fn pools(&mut self, layout: Key, entries: &[Entry], guest: &mut (impl Guest + ?Sized)) -> Result<*const Element> {
        if let Some(&(_, stored)) = self.pools.iter().find(|(key, _)| *key == layout) {
            return Ok(stored);
        }
        let places = entries.iter().flat_map(|entry| (0..entry.descriptor.count).map(move |index| (entry, index)));
        let elements: Vec<_> =
            places.map(|(entry, index)| self.resolver.element(entry, index, guest)).collect::<Result<_>>()?;
        let stored = self.elements.store(self.resolver.tick, &elements);
        self.pools.push((layout, stored));
        self.sets_changed += 1;
        Ok(stored)
    }

    fn push_constants(&mut self, given: &PushConstants, shaders: &Shaders, point: usize) -> *const PushConstants {
        let [texture_pool_size, sampler_pool_size] = self.pool_sizes;
        let mut values = PushConstants { texture_pool_size, sampler_pool_size, scaled_textures: [[0; 4]; 5], ..*given };
        for (set, entries) in self.sets[point].iter().zip(&shaders.plan.sets) {
            let bits = entries.iter().flat_map(|entry| {
                let row = if entry.stage == Stage::Compute { 0 } else { host_index(entry.stage) };
                (0..entry.descriptor.count).map(move |index| (row, entry.first_scale_bit + index))
            });
            for ((row, bit), element) in bits.zip(&set.elements) {
                if let Element::Image { scaled: true, .. } = element
                    && let Some(word) = values.scaled_textures[row].get_mut(bit as usize / 32)
                {
                    *word |= 1 << (bit % 32);
                }
            }
        }
        match &self.last_push {
            Some((last, stored)) if *last == values => *stored,
            _ => self.last_push.insert((values, self.push_constants.store(self.resolver.tick, &[values]))).1,
        }
    }
}

fn new_stamp() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
