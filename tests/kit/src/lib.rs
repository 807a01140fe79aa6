//! What Heaviside's tests and fuzz targets share.

pub mod glsl;
pub mod heap;
pub mod large;
pub mod module;
pub mod pipeline;
pub mod program;
mod random;

pub use random::{Random, for_each_seed};
