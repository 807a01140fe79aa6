//! What Heaviside's tests and fuzz targets share.

pub mod module;
mod random;

pub use random::Random;
