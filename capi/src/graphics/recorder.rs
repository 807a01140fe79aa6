//! Packets, and recording them.

use std::mem::MaybeUninit;

use heaviside::ash::vk::{self, Handle as _};
use heaviside::recompiler::Uses;
use heaviside::{RecorderCounters, Redraw};

use super::context::Context;
use crate::arguments::{create, give, required};
use crate::failure::{Failure, Outcome, Status, destroy, guard, with};

/// A pipeline with all its bindings. It is plain data that may be copied to any thread, dropped or reordered, and it
/// is good until its tick retires.
#[repr(C)]
pub struct Packet {
    /// The pipeline.
    pub pipeline: vk::Pipeline,
    /// The submission that it was prepared for.
    pub tick: u64,
    /// What any of its stages does, such as writing memory.
    pub uses: Uses,
    /// The colour components that it writes, four bits for each target.
    pub color_components: u32,
    /// The vertex attributes that it reads, one bit for each location.
    pub vertex_inputs: u32,
    /// Whether its first stages run in compute, so that it takes `hv_recorder_record_prepass`. Only a guest that
    /// answers `draw` gets such packets.
    pub has_prepass: bool,
    /// The recorder's.
    pub opaque: MaybeUninit<[u64; 12]>,
}

const _: () = assert!(
    size_of::<heaviside::Packet>() <= size_of::<[u64; 12]>() && align_of::<heaviside::Packet>() <= align_of::<u64>()
);

impl From<heaviside::Packet> for Packet {
    #[inline]
    fn from(it: heaviside::Packet) -> Self {
        let mut opaque = MaybeUninit::<[u64; 12]>::uninit();
        // SAFETY: it fits, as asserted above.
        unsafe { opaque.as_mut_ptr().cast::<heaviside::Packet>().write(it) };
        Self {
            pipeline: it.pipeline(),
            tick: it.tick(),
            uses: it.uses(),
            color_components: it.color_components(),
            vertex_inputs: it.vertex_inputs(),
            has_prepass: it.has_prepass(),
            opaque,
        }
    }
}

/// Records the packets of one context, leaving out what the command buffer has bound already. Keep one for each
/// thread that records.
pub struct Recorder(heaviside::Recorder);

/// # Safety
/// The packet must be zeros, or come from a `prepare`.
#[inline]
unsafe fn to_record(commands: vk::CommandBuffer, packet: Option<&Packet>) -> Outcome<&heaviside::Packet> {
    let packet = required!(packet);
    if commands.is_null() || packet.pipeline.is_null() {
        return Err(Failure::argument("the command buffer is null, or the packet was never prepared"));
    }
    // SAFETY: `from` put one there.
    Ok(unsafe { &*packet.opaque.as_ptr().cast() })
}

/// Creates a recorder for a context's packets.
#[unsafe(no_mangle)]
pub extern "C" fn hv_recorder_create(
    context: Option<&Context>,
    out: Option<&mut MaybeUninit<Option<Box<Recorder>>>>,
) -> Status {
    create(out, || Ok(Recorder(required!(context).graphics.recorder())))
}

/// Destroys a recorder, whose submissions must have finished.
#[unsafe(no_mangle)]
pub extern "C" fn hv_recorder_destroy(recorder: Option<Box<Recorder>>) {
    destroy(recorder);
}

/// Binds a packet's pipeline, descriptors and push constants. The vertex buffers, the dynamic state and the draw or
/// dispatch itself are the caller's. The command buffer must be submitted no later than the packet's tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_recorder_record(
    recorder: Option<&mut Recorder>,
    commands: vk::CommandBuffer,
    packet: Option<&Packet>,
) -> Status {
    // SAFETY: the header asks what this does.
    guard(|| Ok(unsafe { required!(recorder).0.record(commands, to_record(commands, packet)?) }?))
}

/// Runs the compute passes of a packet that has some, outside a render pass. Then begin the render pass, record the
/// packet, and draw what this gives in place of the guest's draw, with transform feedback inactive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_recorder_record_prepass(
    recorder: Option<&mut Recorder>,
    commands: vk::CommandBuffer,
    packet: Option<&Packet>,
    out: Option<&mut MaybeUninit<Redraw>>,
) -> Status {
    // SAFETY: the header asks what this does.
    give(out, || Ok(unsafe { required!(recorder).0.record_prepass(commands, to_record(commands, packet)?) }?))
}

/// Forgets what is bound. Call it after binding a pipeline, descriptors or push constants of your own, as a blit does,
/// and after beginning the same command buffer again within one tick.
#[unsafe(no_mangle)]
pub extern "C" fn hv_recorder_invalidate(recorder: Option<&mut Recorder>) {
    with(recorder, |it| it.0.invalidate());
}

/// What it has done and holds.
#[unsafe(no_mangle)]
pub extern "C" fn hv_recorder_counters(recorder: Option<&Recorder>) -> RecorderCounters {
    with(recorder, |it| it.0.counters())
}
