//! The Vulkan back end of Heaviside.
pub mod device;
