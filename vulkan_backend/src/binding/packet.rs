//! What is handed from the thread that prepares a draw to the one that records it.

use ash::vk;
use heaviside_recompiler::{PushConstants, Uses};

use super::resolve::Element;
use crate::pipeline::{Layout, SETS};

/// A pipeline with all its bindings, ready for a [`Recorder`](crate::Recorder).
///
/// It is plain data that may be copied to any thread. It stands alone, so packets may be dropped or reordered, and it
/// is good until its [tick](Self::tick) retires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Packet {
    pub(super) pipeline: vk::Pipeline,
    pub(super) layout: *const Layout,
    /// Null for a set that holds nothing.
    pub(super) sets: [*const Element; SETS],
    /// Null if no stage reads them. With a prepass, it is the start of that.
    pub(super) push_constants: *const PushConstants,
    pub(super) tick: u64,
    /// The last tick that had retired, which lets the recorder reuse its own memory.
    pub(super) completed: u64,
    pub(super) uses: Uses,
    pub(super) color_components: u32,
    pub(super) vertex_inputs: u32,
    /// 0 or 1. A `bool` would have packets copied in pieces, which doubles the cost of a draw that changes nothing.
    pub(super) prepasses: u32,
}

// SAFETY: only a `Recorder` follows the pointers, and what they lead to does not change until the tick retires.
unsafe impl Send for Packet {}
// SAFETY: as above.
unsafe impl Sync for Packet {}

impl Packet {
    /// The pipeline.
    pub fn pipeline(&self) -> vk::Pipeline {
        self.pipeline
    }

    /// The submission that it was prepared for.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Whether its first stages run in compute, so that it takes
    /// [`Recorder::record_prepass`](crate::Recorder::record_prepass). Only a guest that answers
    /// [`Guest::draw`](crate::Guest::draw) gets such packets.
    pub fn has_prepass(&self) -> bool {
        self.prepasses != 0
    }

    /// What any of its stages does, such as writing memory.
    pub fn uses(&self) -> Uses {
        self.uses
    }

    /// The colour components that it writes, four bits for each target.
    pub fn color_components(&self) -> u32 {
        self.color_components
    }

    /// The vertex attributes that it reads, one bit for each location.
    pub fn vertex_inputs(&self) -> u32 {
        self.vertex_inputs
    }
}
