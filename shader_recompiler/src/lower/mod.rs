//! What stands in for a missing trait, one file for each. All of it happens while emitting: the IR is never copied.

mod clip_distances;
mod demote;
pub(crate) mod denormals;
mod descriptor_switch;
pub(crate) mod float16;
mod fused;
mod image_bounds;
mod lockstep;
pub mod prepass;
mod shuffle;
pub(crate) mod soft_float;
mod special_constants;
pub(crate) mod special_values;
mod wide_atomics;

pub(crate) use lockstep::{WARP, needs_lockstep};
