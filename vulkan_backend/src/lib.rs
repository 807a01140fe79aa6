//! The Vulkan back end of Heaviside.
