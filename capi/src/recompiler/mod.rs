//! `heaviside/recompiler.h`: machine code in, SPIR-V and reflection out.

pub mod compile;
pub mod conventions;
pub mod profile;
pub mod program;
pub mod reflection;
pub mod state;
pub mod text;
pub mod texture;
