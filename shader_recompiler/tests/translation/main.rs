//! Tests of the recompiler through its public interface. They need no device; those that run modules are the tools'.

mod errors;
mod limits;
mod purity;

use heaviside_testkit::heap;

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;
