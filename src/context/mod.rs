//! The graphics context: what one GPU channel has bound.

mod bind_point;
mod prepass;
mod sites;
mod writes;

use std::ops::Range;

use heaviside_recompiler::{Launch, PushConstants, ShaderState, Stage};
use heaviside_vulkan::{BindingManager, host_index, slot_bit};

use crate::{BindingCounters, ConstantBuffer, Error, FixedState, Guest, Packet, Recorder, Result, ShaderManager};
use bind_point::{BindPoint, Common};
pub use sites::GuestProgram;
use sites::Sites;
pub use writes::WriteReporter;

const GRAPHICS: usize = 0;
const COMPUTE: usize = 1;

/// Follows what one GPU channel binds, and prepares a [`Packet`] for each of its draws and dispatches.
///
/// Tell it of each change as the guest makes it. That only takes a note; the work is done by the next `prepare`, and
/// only for what changed. A `prepare` that fails leaves the context as it was: skip that draw and go on.
///
/// # Ticks
/// A tick is the emulator's number for a submission, from 1 up. What a packet names is kept until its tick is
/// [retired](Self::retire), so a context whose ticks never are grows without end.
pub struct GraphicsContext {
    points: [BindPoint; 2],
    common: Common,
    reporter: WriteReporter,
    reports: Vec<Range<u64>>,
    manager: ShaderManager,
}

impl GraphicsContext {
    /// A context with nothing bound, at tick 1.
    pub fn new(manager: &ShaderManager) -> Result<Self> {
        let shared = &manager.shared;
        let (graphics, compute) = Stage::ALL.split_at(Stage::Compute as usize);
        Ok(Self {
            points: [graphics, compute].map(BindPoint::new),
            common: Common {
                sites: Sites::new(shared.options.capacities.programs),
                bindings: BindingManager::new(&shared.factory, &shared.memory)?,
                push_constants: PushConstants::default(),
                generation: shared.generation(),
            },
            reporter: WriteReporter::default(),
            reports: Vec::new(),
            manager: manager.clone(),
        })
    }

    /// The manager that it was made from.
    pub fn manager(&self) -> &ShaderManager {
        &self.manager
    }

    /// A recorder for this context's packets, to move to the thread that records.
    pub fn recorder(&self) -> Recorder {
        self.common.bindings.recorder()
    }

    /// What its binding manager has done and holds.
    pub fn counters(&self) -> BindingCounters {
        self.common.bindings.counters()
    }

    /// Binds a stage's program, or with `None` disables the stage. Nothing is read until a draw needs it.
    #[inline]
    pub fn bind_program(&mut self, stage: Stage, program: Option<GuestProgram>) {
        self.point_of(stage).bind_program(stage, program);
    }

    /// Binds one of a stage's 18 constant buffers. VertexA shares those of the vertex stage.
    #[inline]
    pub fn bind_constant_buffer(&mut self, stage: Stage, slot: u8, buffer: ConstantBuffer) -> Result<()> {
        if self.common.bindings.constants_mut().bind(stage, slot, buffer)? {
            self.point_of(stage).changes().slots[host_index(stage)] |= slot_bit(slot);
        }
        Ok(())
    }

    /// The fixed-function state.
    pub fn fixed_state(&self) -> &FixedState {
        &self.points[GRAPHICS].fixed
    }

    /// The fixed-function state, to change it. The next draw hashes it again, so call this only for a change.
    #[inline]
    pub fn fixed_state_mut(&mut self) -> &mut FixedState {
        self.points[GRAPHICS].dirty().fixed = true;
        &mut self.points[GRAPHICS].fixed
    }

    /// The state that reaches the SPIR-V.
    pub fn shader_state(&self) -> &ShaderState {
        &self.points[GRAPHICS].state
    }

    /// The state that reaches the SPIR-V, to change it.
    ///
    /// Leave alone what [follows from the fixed-function state](FixedState::derive), and `launch`. A dispatch heeds
    /// only `resolution_scaling`, `exact_floats` and `debug_names`.
    #[inline]
    pub fn shader_state_mut(&mut self) -> &mut ShaderState {
        self.points[GRAPHICS].dirty().state = true;
        &mut self.points[GRAPHICS].state
    }

    /// The numbers that shaders read at run time, to change them. The pool sizes and scaled textures are filled in.
    #[inline]
    pub fn push_constants_mut(&mut self) -> &mut PushConstants {
        self.points.iter_mut().for_each(|point| _ = point.dirty());
        &mut self.common.push_constants
    }

    /// Has the [`Guest`] asked again about textures and samplers: a descriptor was written, a pool moved, or a host
    /// view was replaced. An emulator that tracks the use of textures by those questions calls it before each draw.
    #[inline]
    pub fn textures_changed(&mut self) {
        self.points.iter_mut().for_each(|point| point.changes().textures = true);
        self.common.bindings.forget_pools();
    }

    /// Has the [`Guest`] asked again about storage and the address table, as [`Self::textures_changed`] does.
    #[inline]
    pub fn storage_changed(&mut self) {
        self.points.iter_mut().for_each(|point| point.changes().storage = true);
        self.common.bindings.forget_address_table();
    }

    /// Reports that `bytes` bytes from a GPU virtual address were written, mapped or unmapped.
    ///
    /// A program there is compared with memory at its next use, and parsed again only if it differs. A constant buffer
    /// that is bound there is read again.
    pub fn memory_written(&mut self, address: u64, bytes: u64) {
        let written = address..address.saturating_add(bytes);
        if written.is_empty() {
            return;
        }
        if self.common.sites.memory_written(&written) {
            self.points.iter_mut().for_each(|point| point.dirty().programs = u8::MAX);
        }
        let changed = self.common.bindings.constants_mut().memory_written(&written);
        for (&stage, slots) in Stage::ALL[1..].iter().zip(changed).filter(|(_, slots)| *slots != 0) {
            self.point_of(stage).changes().slots[host_index(stage)] |= slots;
        }
    }

    /// A handle through which other threads report writes.
    pub fn write_reporter(&self) -> WriteReporter {
        self.reporter.clone()
    }

    /// The submission that packets are now prepared for.
    pub fn tick(&self) -> u64 {
        self.common.bindings.tick()
    }

    /// Says which submission the next packets go into. Ticks only rise: an earlier one is ignored.
    pub fn set_tick(&mut self, tick: u64) {
        if tick > self.tick() {
            self.common.bindings.set_tick(tick);
            self.textures_changed();
        }
    }

    /// Says that all submissions up to `completed` have finished, which frees what they used.
    /// If the present tick is among them, the next packets get the one after `completed`.
    pub fn retire(&mut self, completed: u64) {
        self.set_tick(completed.saturating_add(1));
        self.common.bindings.retire(completed);
    }

    /// The packet for a draw with what is bound now. If the driver must compile first, this waits for it.
    #[inline]
    pub fn prepare_draw(&mut self, guest: &mut impl Guest) -> Result<Packet> {
        self.prepare(GRAPHICS, guest, true).and_then(waited_for)
    }

    /// Like [`Self::prepare_draw`], but gives `None` rather than wait for the driver. The workers then make the
    /// pipeline before all else, and a later call gives it.
    #[inline]
    pub fn try_prepare_draw(&mut self, guest: &mut impl Guest) -> Result<Option<Packet>> {
        self.prepare(GRAPHICS, guest, false)
    }

    /// The packet for a dispatch of the bound compute program. If the driver must compile first, this waits for it.
    #[inline]
    pub fn prepare_dispatch(&mut self, guest: &mut impl Guest, launch: Launch) -> Result<Packet> {
        self.set_launch(launch);
        self.prepare(COMPUTE, guest, true).and_then(waited_for)
    }

    /// Like [`Self::prepare_dispatch`], but gives `None` rather than wait for the driver.
    #[inline]
    pub fn try_prepare_dispatch(&mut self, guest: &mut impl Guest, launch: Launch) -> Result<Option<Packet>> {
        self.set_launch(launch);
        self.prepare(COMPUTE, guest, false)
    }

    #[inline]
    fn set_launch(&mut self, launch: Launch) {
        let [graphics, compute] = &mut self.points;
        let ShaderState { resolution_scaling, exact_floats, debug_names, .. } = graphics.state;
        let state = &compute.state;
        let before = (state.launch, state.resolution_scaling, state.exact_floats, state.debug_names);
        if before != (launch, resolution_scaling, exact_floats, debug_names) {
            compute.state = ShaderState { launch, resolution_scaling, exact_floats, debug_names, ..Default::default() };
            compute.dirty().state = true;
        }
    }

    #[inline]
    fn prepare(&mut self, point: usize, guest: &mut impl Guest, wait: bool) -> Result<Option<Packet>> {
        if self.reporter.has_reports() || self.common.generation != self.manager.shared.generation() {
            self.catch_up();
        }
        let point = &mut self.points[point];
        match point.unchanged_packet() {
            Some(packet) => Ok(Some(*packet)),
            None => point.prepare(&mut self.common, &self.manager.shared, guest, wait),
        }
    }

    /// Heeds what other threads have done: reported writes, and replaced shaders.
    #[cold]
    fn catch_up(&mut self) {
        let mut reports = std::mem::take(&mut self.reports);
        self.reporter.take(&mut reports);
        reports.drain(..).for_each(|written| self.memory_written(written.start, written.end - written.start));
        self.reports = reports;

        let shared = &self.manager.shared;
        if std::mem::replace(&mut self.common.generation, shared.generation()) != self.common.generation {
            self.common.sites = Sites::new(shared.options.capacities.programs);
            self.points.iter_mut().for_each(BindPoint::forget_shaders);
        }
    }

    #[inline]
    fn point_of(&mut self, stage: Stage) -> &mut BindPoint {
        &mut self.points[if stage == Stage::Compute { COMPUTE } else { GRAPHICS }]
    }
}

#[inline]
fn waited_for(packet: Option<Packet>) -> Result<Packet> {
    packet.ok_or(Error::Invalid("a pipeline that was waited for is not ready"))
}
