//! What stands in for a missing trait, one file for each. All but [`passthrough`] happens while emitting, without a
//! copy of the IR.

mod clip_distances;
mod constant_pack;
pub(crate) mod cube_arrays;
mod demote;
pub(crate) mod denormals;
mod descriptor_switch;
pub(crate) mod float16;
mod fused;
mod image_bounds;
mod lockstep;
mod loop_exits;
pub(crate) mod mixed_interpolation;
mod passthrough;
mod point_size;
mod position_block;
pub mod prepass;
mod shuffle;
pub(crate) mod soft_float;
mod special_constants;
pub(crate) mod special_values;
pub(crate) mod wide_atomics;

pub(crate) use lockstep::{WARP, needs_lockstep};
pub(crate) use loop_exits::LoopExits;
pub(crate) use passthrough::{routed_stage, with_copies};
