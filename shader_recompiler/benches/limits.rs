//! Times very large programs, and the refusal of those past a limit: `cargo bench -p heaviside-recompiler --bench limits`.

use std::time::Instant;

use heaviside_testkit::heap;
use heaviside_testkit::large::{REAL_INSTRUCTIONS, Shape, past_limits, translate_on_small_stack};
use heaviside_testkit::pipeline::GuestCode;

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;

/// The least time of some runs, and the peak of the heap.
fn measure(guest: &GuestCode, runs: usize, translates: bool) -> String {
    let run = |_| {
        let start = Instant::now();
        let (result, peak) = translate_on_small_stack(guest);
        assert_eq!(result.is_ok(), translates, "{:?}", result.err());
        (start.elapsed(), peak)
    };
    let (time, peak) = (0..runs).map(run).min().unwrap_or_default();
    format!("{:9.1} ms {:7.1} MiB", time.as_secs_f64() * 1e3, peak as f64 / f64::from(1 << 20))
}

fn main() {
    let sizes = [1, 10, 100].map(|times| times * REAL_INSTRUCTIONS);
    println!("instructions{}", sizes.map(|size| format!("{size:24}")).concat());
    for shape in Shape::ALL {
        println!("{:12}{}", format!("{shape:?}"), sizes.map(|size| measure(&shape.code(size), 5, true)).concat());
    }
    for (limit, guest) in past_limits() {
        println!("{} to refuse more than {} {}", measure(&guest, 3, false), limit.most, limit.what);
    }
}
