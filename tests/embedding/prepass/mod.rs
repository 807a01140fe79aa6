//! Geometry programs, vertex stores and transform feedback in compute. Where the device can run a draw itself, that is
//! the reference.

mod assembly;
mod attributes;
mod feedback;
mod pictures;
mod runtime;

use heaviside::ash::vk::PrimitiveTopology as Topology;

use crate::kit::feedback::discarding;
use crate::kit::{Rig, Setup};

/// A rig that runs every stage itself, and one that must use a prepass. Neither rasterises.
fn native_and_emulated(topology: Topology) -> [Rig; 2] {
    [Setup::default(), Setup::narrowed("moltenvk")].map(|setup| discarding(setup, topology))
}

/// Gives the vertex index as generic 0's x, and the instance as its y.
const NUMBERING: &str = ".stage vertex; ALD R0, a[0x2fc]; ALD R1, a[0x2f8]; AST.64 a[0x80], R0; EXIT";

/// Code that copies attribute words from vertex `corner` of a geometry program's primitive to its outputs.
fn copying(corner: u32, addresses: &[u32]) -> String {
    let copy = |address| format!("MOV32I R8, {corner}; ALD R0, a[{address:#x}], R8; AST a[{address:#x}], R0\n");
    addresses.iter().map(copy).collect()
}
