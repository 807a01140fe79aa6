//! A million draws over 10,000 pipelines, with eviction and guest writes, under synchronisation validation.
//!
//! `cargo bench --bench soak`. Every draw's pixel is checked, and any message from the layers fails the run.

#[path = "../tests/embedding/kit/mod.rs"]
mod kit;

use kit::soak::Soak;
use kit::{Setup, heap};

const FRAMES: usize = 1000;
const DRAWS_PER_FRAME: usize = 1000;
const PROGRAMS: u8 = 100;

/// The memory of the whole process, with the driver's and the layers', where the system tells it.
fn resident() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown").trim().to_owned()
}

fn main() {
    let mut soak = Soak::new(PROGRAMS, Setup::default());
    let pipelines_per_frame = usize::from(PROGRAMS).pow(2) / FRAMES;
    println!(
        "{:>9} {:>9} {:>8} {:>9} {:>8} {:>12}",
        "draws", "pipelines", "evicted", "heap KiB", "objects", "resident"
    );
    for frame in 1..=FRAMES {
        soak.frame(DRAWS_PER_FRAME, frame * pipelines_per_frame, 2 * pipelines_per_frame);
        // The jobs run on this thread, whose heap is the one that is counted. They fall behind, as workers may.
        soak.rig.manager.work();
        if frame % (FRAMES / 10) == 0 {
            let (done, objects) = (soak.rig.manager.counters(), soak.live_objects());
            let (draws, pipelines) = (frame * DRAWS_PER_FRAME, done.pipelines_linked + done.pipelines_compiled);
            let (evicted, heap) = (done.pipelines_evicted, heap::bytes_held() >> 10);
            println!("{draws:>9} {pipelines:>9} {evicted:>8} {heap:>9} {objects:>8} {:>12}", resident());
        }
    }
    soak.drain();
}
