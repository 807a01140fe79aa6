//! Heaviside as an emulator uses it: on a real driver, under the validation layers, judged by pictures and counters.

mod constant_buffers;
mod failures;
mod feedback;
mod fixed_function;
mod kit;
mod long_runs;
mod pipelines;
mod programs;
mod resources;
mod warming;
