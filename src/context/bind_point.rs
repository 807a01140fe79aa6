//! From what is bound for graphics, or for compute, to a packet. Each step is taken only if its inputs changed.

use std::sync::Arc;

use heaviside_recompiler::{PushConstants, ShaderState, Stage, TextureFacts, TextureUse};
use heaviside_vulkan::{BindingManager, Changes, ConstantBuffers, HOST_STAGES, Key, Pipeline, host_index};

use super::sites::{GuestProgram, Sites};
use crate::manager::{Demand, Entry, Shader, Shared, StageDemand};
use crate::memo::Need;
use crate::{Error, FixedState, Guest, Packet, Result};

/// What both bind points work with.
pub(super) struct Common {
    pub sites: Sites,
    pub bindings: BindingManager,
    pub push_constants: PushConstants,
    /// The manager's, when the sites were last emptied.
    pub generation: u64,
}

#[derive(Default)]
struct BoundProgram {
    source: Option<GuestProgram>,
    shader: Option<Arc<Shader>>,
    /// The constant buffer slots that parsing read, one bit each.
    slots: u32,
}

/// What may have changed since the last packet, besides resources.
#[derive(Clone, Copy, Default)]
pub(super) struct Dirty {
    /// One bit for each stage.
    pub programs: u8,
    pub state: bool,
    pub fixed: bool,
    /// The host stages whose programs changed and whose textures are still to be asked about, one bit each.
    facts: u8,
    key: bool,
    all_descriptors: bool,
}

pub(super) struct BindPoint {
    /// Its guest stages.
    stages: &'static [Stage],
    programs: [BoundProgram; Stage::ALL.len()],
    demands: [StageDemand; HOST_STAGES],
    pub state: ShaderState,
    pub fixed: FixedState,
    state_key: Key,
    fixed_key: Key,
    entry: Option<(Key, Arc<Entry>)>,
    pipeline: Option<Arc<Pipeline>>,
    is_linked: bool,
    dirty: Dirty,
    changes: Changes,
    /// The last one, if nothing has changed since.
    packet: Option<Packet>,
}

impl BindPoint {
    pub fn new(stages: &'static [Stage]) -> Self {
        Self {
            stages,
            programs: Default::default(),
            demands: Default::default(),
            state: ShaderState::default(),
            fixed: FixedState::default(),
            state_key: Key::default(),
            fixed_key: Key::default(),
            entry: None,
            pipeline: None,
            is_linked: false,
            dirty: Dirty { programs: u8::MAX, state: true, fixed: true, ..Dirty::default() },
            changes: Changes::default(),
            packet: None,
        }
    }

    #[inline]
    pub fn dirty(&mut self) -> &mut Dirty {
        self.packet = None;
        &mut self.dirty
    }

    #[inline]
    pub fn changes(&mut self) -> &mut Changes {
        self.packet = None;
        &mut self.changes
    }

    #[inline]
    pub fn bind_program(&mut self, stage: Stage, source: Option<GuestProgram>) {
        if std::mem::replace(&mut self.programs[stage as usize].source, source) != source {
            self.dirty().programs |= 1 << stage as u8;
        }
    }

    /// The last packet, if it is still the best.
    #[inline]
    pub fn unchanged_packet(&self) -> Option<&Packet> {
        self.packet.as_ref().filter(|_| !self.can_upgrade())
    }

    #[inline]
    fn can_upgrade(&self) -> bool {
        self.is_linked && self.entry.as_ref().is_some_and(|(_, entry)| entry.slot.is_optimized())
    }

    /// A step that fails leaves its flags set, so the next call takes it again.
    pub fn prepare(
        &mut self,
        common: &mut Common,
        manager: &Shared,
        guest: &mut impl Guest,
        wait: bool,
    ) -> Result<Option<Packet>> {
        self.packet = None;
        self.refresh_state(manager);
        self.refresh_programs(common, manager, guest)?;
        self.refresh_facts(common.bindings.constants(), guest);
        if self.dirty.key {
            self.refresh_entry(manager, common.generation)?;
        }
        let wants_pipeline = self.pipeline.is_none() || self.can_upgrade();
        let (_, entry) = self.entry.as_ref().ok_or(Error::Invalid("no program is bound"))?;
        if wants_pipeline {
            self.pipeline = manager.pipeline(&entry.slot, wait)?;
            self.is_linked = self.pipeline.as_ref().is_some_and(|pipeline| pipeline.is_linked());
        }
        if !entry.prepass.is_empty() {
            (self.changes, self.dirty.all_descriptors) = (Changes::default(), true);
            let (made, states) = ((&**entry, self.pipeline.as_ref()), (&self.fixed, &self.state));
            return super::prepass::prepare(made, states, common, manager, guest, wait);
        }
        let Some(pipeline) = &self.pipeline else { return Ok(None) };

        let changes = (!self.dirty.all_descriptors).then_some(&self.changes);
        let packet = common.bindings.prepare(&entry.shaders, pipeline, changes, &common.push_constants, guest)?;
        (self.changes, self.dirty.all_descriptors, self.packet) = (Changes::default(), false, Some(packet));
        Ok(Some(packet))
    }

    #[inline]
    fn refresh_state(&mut self, manager: &Shared) {
        let dirty = &mut self.dirty;
        if !(dirty.state || dirty.fixed) {
            return;
        }
        if self.stages != [Stage::Compute] {
            dirty.state |= self.fixed.derive(&mut self.state);
        }
        if std::mem::take(&mut dirty.state) {
            self.state_key = Key::of(&self.state);
        }
        if std::mem::take(&mut dirty.fixed) {
            self.fixed_key = Demand::fixed_key(&self.fixed, manager.options.dynamic_states);
            let fragment = &self.programs[Stage::Fragment as usize];
            if fragment.shader.is_some() == self.fixed.raster.discard {
                dirty.programs |= 1 << Stage::Fragment as u8;
            }
        }
        dirty.key = true;
    }

    #[inline]
    fn refresh_programs(&mut self, common: &mut Common, manager: &Shared, guest: &mut impl Guest) -> Result<()> {
        for &stage in self.stages {
            let (bit, host) = (1 << stage as u8, host_index(stage));
            let bound = &mut self.programs[stage as usize];
            if self.dirty.programs & bit == 0 && self.changes.slots[host] & bound.slots == 0 {
                continue;
            }
            self.dirty.programs |= bit;
            match bound.source.as_ref().filter(|_| !(stage == Stage::Fragment && self.fixed.raster.discard)) {
                None => (bound.shader, bound.slots) = (None, 0),
                Some(source) => {
                    common.sites.find((stage, source), common.bindings.constants(), guest, manager, |parse| {
                        bound.slots = parse.slots;
                        assign(&mut bound.shader, Some(parse.shader.as_ref().map_err(Clone::clone)?));
                        Ok::<_, Error>(())
                    })?;
                }
            }
            if stage == Stage::VertexA {
                self.dirty.programs |= 1 << Stage::Vertex as u8;
            } else if self.refresh_demand(stage, manager)? {
                self.dirty.facts |= 1 << host;
                self.dirty.key = true;
            }
            self.dirty.programs &= !bit;
        }
        Ok(())
    }

    /// Tells whether the host stage has another program now.
    #[inline]
    fn refresh_demand(&mut self, stage: Stage, manager: &Shared) -> Result<bool> {
        let shader_of = |stage| self.programs[stage as usize].shader.as_ref();
        let demanded = &mut self.demands[host_index(stage)].shader;
        Ok(match (shader_of(Stage::VertexA).filter(|_| stage == Stage::Vertex), shader_of(stage)) {
            (Some(vertex_a), Some(vertex_b)) => assign(demanded, Some(&manager.combine(vertex_a, vertex_b)?)),
            (_, shader) => assign(demanded, shader),
        })
    }

    #[inline]
    fn refresh_facts(&mut self, constants: &ConstantBuffers, guest: &mut impl Guest) {
        let new_programs = std::mem::take(&mut self.dirty.facts);
        for (host, StageDemand { shader, facts }) in self.demands.iter_mut().enumerate() {
            let Some(shader) = shader else { continue };
            if new_programs >> host & 1 == 0
                && !self.changes.textures
                && self.changes.slots[host] & shader.handle_slots == 0
            {
                continue;
            }
            let (stage, textures) = (shader.program.stage(), shader.program.textures());
            facts.resize(textures.len(), TextureFacts::default());
            for (texture, known) in textures.iter().zip(facts) {
                let now = texture_facts(texture, stage, constants, guest);
                self.dirty.key |= std::mem::replace(known, now) != now;
            }
        }
    }

    #[inline]
    fn refresh_entry(&mut self, manager: &Shared, generation: u64) -> Result<()> {
        let demand = Demand { stages: &self.demands, state: &self.state, fixed: &self.fixed };
        let key = demand.key(self.state_key, self.fixed_key, generation);
        if self.entry.as_ref().is_none_or(|(bound, _)| *bound != key) {
            let entry = manager.entries.get(key).unwrap_or_else(|| manager.entry(key, &demand, Need::Now))?;
            manager.report_use(&entry, &demand);
            self.dirty.all_descriptors |=
                self.entry.as_ref().is_none_or(|(_, it)| !Arc::ptr_eq(&it.shaders, &entry.shaders));
            (self.entry, self.pipeline) = (Some((key, entry)), None);
        }
        self.dirty.key = false;
        Ok(())
    }

    /// Has everything looked up again, under the manager's new generation.
    pub fn forget_shaders(&mut self) {
        let dirty = self.dirty();
        (dirty.programs, dirty.key) = (u8::MAX, true);
    }
}

/// Tells whether `place` held something else.
#[inline]
fn assign(place: &mut Option<Arc<Shader>>, shader: Option<&Arc<Shader>>) -> bool {
    let differs = place.as_ref().map(Arc::as_ptr) != shader.map(Arc::as_ptr);
    if differs {
        *place = shader.cloned();
    }
    differs
}

/// The facts of a handle, or of the first valid one of an array.
#[inline]
fn texture_facts(
    texture: &TextureUse,
    stage: Stage,
    constants: &ConstantBuffers,
    guest: &mut impl Guest,
) -> TextureFacts {
    let facts = (0..texture.handle.count.max(1)).find_map(|element| {
        let handle = texture.handle.resolve(element, |at| constants.word(stage, at, guest).unwrap_or(0));
        guest.texture_facts(handle)
    });
    facts.unwrap_or_default()
}
