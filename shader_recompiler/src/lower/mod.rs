//! What stands in for a missing trait, one file for each. All of it happens while emitting: the IR is never copied.

mod clip_distances;
mod demote;
mod descriptor_switch;
mod image_bounds;
mod lockstep;
mod shuffle;
mod wide_atomics;

pub(crate) use lockstep::{WARP, needs_lockstep};
