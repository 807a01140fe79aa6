//! The few passes over a finished [`Body`](crate::ir::Body).
//!
//! Parsing runs [`track_handles`] and [`Addresses::track`], which visit only the instructions that name a resource.
//! Compiling sweeps forwards with [`Vectors::find`] and backwards with [`Demands::find`], and runs the others only
//! for programs that need them.

mod addresses;
mod demand;
mod handles;
mod interlock;
mod patch_barriers;
mod uniformity;
mod vectors;

pub(crate) use addresses::Addresses;
pub(crate) use demand::{Demand, Demands};
pub(crate) use handles::track_handles;
pub(crate) use interlock::remove_lock;
pub(crate) use patch_barriers::patch_barriers;
pub(crate) use uniformity::{has_divergent_barrier, varying_values};
pub(crate) use vectors::{Lane, Role, Vector, Vectors, lane_operands};
