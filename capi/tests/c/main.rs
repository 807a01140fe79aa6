//! Tests of the C interface, as C and C++ programs see it. Those that draw need lavapipe.

mod headers;
#[cfg(target_os = "linux")]
mod programs;
