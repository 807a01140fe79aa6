//! The packet of a draw whose first stages run in compute. It holds the draw's own sizes, so it is never used twice.

use std::sync::Arc;

use heaviside_recompiler::ShaderState;
use heaviside_vulkan::Pipeline;

use super::bind_point::Common;
use crate::manager::{Entry, Shared};
use crate::{FixedState, Guest, Packet, Result};

/// `pipeline` is the entry's, if that is ready. Each pass is asked for even if it is not, so that workers take them all.
/// The guest is `dyn` so that the code of other draws keeps its one caller, and is inlined there.
#[cold]
pub(super) fn prepare(
    (entry, pipeline): (&Entry, Option<&Arc<Pipeline>>),
    states: (&FixedState, &ShaderState),
    common: &mut Common,
    manager: &Shared,
    guest: &mut dyn Guest,
    wait: bool,
) -> Result<Option<Packet>> {
    let mut passes = Vec::with_capacity(entry.prepass.len());
    for (shaders, slot) in &entry.prepass {
        passes.extend(manager.pipeline(slot, wait)?.map(|pipeline| (shaders.clone(), pipeline)));
    }
    let Some(pipeline) = pipeline.filter(|_| passes.len() == entry.prepass.len()) else { return Ok(None) };
    let Common { bindings, push_constants, .. } = common;
    bindings.prepare_with_prepass((&entry.shaders, pipeline), &passes, states, push_constants, guest).map(Some)
}
