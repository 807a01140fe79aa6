//! Runs assembled programs on the Vulkan device, with validation. `docs/testing.md` describes the text tests.

mod calls;
mod condition_codes;
mod floats;
mod harness;
mod random_glsl;
mod random_programs;
mod text;
