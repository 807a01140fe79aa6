//! Heaviside as an emulator uses it: on a real driver, under the validation layers, judged by pictures and counters.

mod constant_buffers;
mod failures;
mod feedback;
mod fixed_function;
mod interlock;
mod kit;
mod long_runs;
mod passthrough;
mod pipelines;
mod prepass;
mod programs;
mod raster;
mod resources;
mod scaling;
mod shader_state;
mod warming;
