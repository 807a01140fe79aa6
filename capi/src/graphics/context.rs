//! The graphics context.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use heaviside::recompiler::{Launch, PushConstants, Stage};
use heaviside::{BindingCounters, BufferRange, ConstantBuffer, FixedState, GraphicsContext};

use super::guest::{Answers, Guest};
use super::manager::Manager;
use super::recorder::Packet;
use crate::arguments::{Checked, create, required, slice};
use crate::failure::{Outcome, Status, destroy, guard, guard_status, with};
use crate::recompiler::conventions::Conventions;
use crate::recompiler::state::ShaderState;

/// Follows what one GPU channel binds, and prepares a packet for each draw and dispatch. One thread at a time may
/// call it. A change only takes a note, and the next `prepare` does the work. After a failure, skip that draw and go on.
pub struct Context {
    pub graphics: GraphicsContext,
    /// The context keeps its manager alive, which needs this.
    _driver_cache: Option<Arc<heaviside::cache::DriverCache>>,
}

/// Reports writes to a context from any thread.
pub struct WriteReporter(heaviside::WriteReporter);

/// Where a guest program is, and how its driver lays out constant buffers.
#[repr(C)]
pub struct GuestProgram {
    /// The GPU virtual address of its header, or for compute of its code.
    pub address: u64,
    /// Its offset in the guest's code region, which absolute jumps count from.
    pub start_offset: u32,
    /// The habits of the guest's driver.
    pub conventions: Conventions,
}

/// Creates a context with nothing bound, at tick 1.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_create(
    manager: Option<&Manager>,
    out: Option<&mut MaybeUninit<Option<Box<Context>>>>,
) -> Status {
    create(out, || {
        let Manager { shaders, driver_cache } = required!(manager);
        Ok(Context { graphics: GraphicsContext::new(shaders)?, _driver_cache: driver_cache.clone() })
    })
}

/// Destroys a context, whose submissions must have finished.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_destroy(context: Option<Box<Context>>) {
    destroy(context);
}

/// Binds a stage's program, or with null disables the stage. Nothing is read until a draw needs it.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_bind_program(
    context: Option<&mut Context>,
    stage: MaybeUninit<Stage>,
    program: Option<&GuestProgram>,
) -> Status {
    let program = program.map(|&GuestProgram { address, start_offset, conventions }| heaviside::GuestProgram {
        address,
        start_offset,
        conventions: conventions.into(),
    });
    guard(|| {
        required!(context).graphics.bind_program(stage.checked()?, program);
        Ok(())
    })
}

#[inline]
fn bind(context: Option<&mut Context>, stage: MaybeUninit<Stage>, slot: u8, buffer: ConstantBuffer) -> Outcome {
    Ok(required!(context).graphics.bind_constant_buffer(stage.checked()?, slot, buffer)?)
}

/// Binds guest memory to one of a stage's 18 constant buffer slots. A draw reads only the part that its programs do.
/// Report writes to it, or bind it again after them. Reads past the end give zero.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_bind_constant_memory(
    context: Option<&mut Context>,
    stage: MaybeUninit<Stage>,
    slot: u8,
    address: u64,
    size: u32,
) -> Status {
    guard(|| bind(context, stage, slot, ConstantBuffer::Memory { address, size }))
}

/// Binds bytes, which are copied at once. A size of 0 unbinds the slot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_context_bind_constant_bytes(
    context: Option<&mut Context>,
    stage: MaybeUninit<Stage>,
    slot: u8,
    data: *const c_void,
    size: usize,
) -> Status {
    guard(|| {
        // SAFETY: the pointer comes with its size.
        let bytes = unsafe { slice(data.cast(), size, "data") }?;
        bind(context, stage, slot, if size == 0 { ConstantBuffer::Unbound } else { ConstantBuffer::Bytes(bytes) })
    })
}

/// Binds guest memory that the GPU wrote, and that a uniform and storage buffer holds. Texture handles and addresses
/// are still read with `HvGuest.read`, as is all of a range that the device cannot bind.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_bind_constant_range(
    context: Option<&mut Context>,
    stage: MaybeUninit<Stage>,
    slot: u8,
    address: u64,
    range: BufferRange,
) -> Status {
    guard(|| bind(context, stage, slot, ConstantBuffer::Device { address, range }))
}

/// A triangle list with no attributes, tests, blending or targets.
#[unsafe(no_mangle)]
pub extern "C" fn hv_fixed_state_default() -> FixedState {
    FixedState::default()
}

/// The fixed-function state, to change before the next call on the context. The next draw hashes it again, so call
/// this only for a change.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_edit_fixed_state(context: Option<&mut Context>) -> Option<&mut FixedState> {
    with(context, |it| Some(it.graphics.fixed_state_mut()))
}

/// The numbers that shaders read at run time, to change before the next call on the context. It never makes a
/// pipeline. The pool sizes and scaled textures are filled in.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_edit_push_constants(context: Option<&mut Context>) -> Option<&mut PushConstants> {
    with(context, |it| Some(it.graphics.push_constants_mut()))
}

/// Sets the state that reaches the SPIR-V. The attributes, the targets, `dual_source` and any topology but quads follow
/// from the fixed-function state instead, and the launch is the dispatch's.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_set_shader_state(context: Option<&mut Context>, state: Option<&ShaderState>) -> Status {
    guard(|| {
        *required!(context).graphics.shader_state_mut() = required!(state).try_into()?;
        Ok(())
    })
}

/// Has the guest asked again about textures and samplers: a descriptor was written, or a host view was replaced.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_textures_changed(context: Option<&mut Context>) {
    with(context, |it| it.graphics.textures_changed());
}

/// Has the guest asked again about storage and the address table.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_storage_changed(context: Option<&mut Context>) {
    with(context, |it| it.graphics.storage_changed());
}

/// Reports that guest memory was written, mapped or unmapped. A program there is parsed again only if it differs.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_memory_written(context: Option<&mut Context>, address: u64, size: u64) {
    with(context, |it| it.graphics.memory_written(address, size));
}

/// The submission that packets are now prepared for.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_tick(context: Option<&Context>) -> u64 {
    with(context, |it| it.graphics.tick())
}

/// Says which submission the next packets go into. A tick is the emulator's rising number for one, from 1 up.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_set_tick(context: Option<&mut Context>, tick: u64) {
    with(context, |it| it.graphics.set_tick(tick));
}

/// Says that all submissions up to `completed` have finished, which frees what they used. Without it a context grows.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_retire(context: Option<&mut Context>, completed: u64) {
    with(context, |it| it.graphics.retire(completed));
}

/// What its binding manager has done and holds.
#[unsafe(no_mangle)]
pub extern "C" fn hv_context_counters(context: Option<&Context>) -> BindingCounters {
    with(context, |it| it.graphics.counters())
}

/// # Safety
/// The guest's callbacks must be as its table says.
#[inline]
unsafe fn prepare(
    context: Option<&mut Context>,
    guest: Option<&Guest>,
    out: Option<&mut MaybeUninit<Packet>>,
    step: impl FnOnce(&mut GraphicsContext, &mut Answers) -> heaviside::Result<Option<heaviside::Packet>>,
) -> Status {
    guard_status(|| {
        let (context, out) = (&mut required!(context).graphics, required!(out));
        // SAFETY: the caller vouches for it.
        let mut answers = unsafe { Answers::new(required!(guest)) };
        let packet = step(context, &mut answers);
        if let Some(failure) = answers.failure {
            // What stood in for the answer must not be kept.
            context.textures_changed();
            context.storage_changed();
            return Err(failure);
        }
        let Some(packet) = packet? else { return Ok(Status::NotReady) };
        out.write(packet.into());
        Ok(Status::Ok)
    })
}

/// Gives the packet for a draw with what is bound now. If the driver must compile first and `wait` is false, it gives
/// `HV_STATUS_NOT_READY`, and the workers make that pipeline before all else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_context_prepare_draw(
    context: Option<&mut Context>,
    guest: Option<&Guest>,
    wait: bool,
    out: Option<&mut MaybeUninit<Packet>>,
) -> Status {
    let step = |it: &mut GraphicsContext, guest: &mut Answers| {
        if wait { it.prepare_draw(guest).map(Some) } else { it.try_prepare_draw(guest) }
    };
    // SAFETY: the table is as it says.
    unsafe { prepare(context, guest, out, step) }
}

/// Gives the packet for a dispatch of the bound compute program, likewise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_context_prepare_dispatch(
    context: Option<&mut Context>,
    guest: Option<&Guest>,
    launch: Launch,
    wait: bool,
    out: Option<&mut MaybeUninit<Packet>>,
) -> Status {
    let step = |it: &mut GraphicsContext, guest: &mut Answers| {
        if wait { it.prepare_dispatch(guest, launch).map(Some) } else { it.try_prepare_dispatch(guest, launch) }
    };
    // SAFETY: the table is as it says.
    unsafe { prepare(context, guest, out, step) }
}

/// Creates a reporter, which may outlive the context.
#[unsafe(no_mangle)]
pub extern "C" fn hv_write_reporter_create(
    context: Option<&Context>,
    out: Option<&mut MaybeUninit<Option<Box<WriteReporter>>>>,
) -> Status {
    create(out, || Ok(WriteReporter(required!(context).graphics.write_reporter())))
}

/// Does what `hv_context_memory_written` does, as of the context's next `prepare`.
#[unsafe(no_mangle)]
pub extern "C" fn hv_write_reporter_memory_written(reporter: Option<&WriteReporter>, address: u64, size: u64) {
    with(reporter, |it| it.0.memory_written(address, size));
}

/// Destroys a reporter.
#[unsafe(no_mangle)]
pub extern "C" fn hv_write_reporter_destroy(reporter: Option<Box<WriteReporter>>) {
    destroy(reporter);
}
