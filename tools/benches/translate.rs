//! How translation's time and memory go with a program's size, with a profile's lowerings, and with a second thread.
//!
//! `cargo bench --bench translate -- SUITE...`. Figures are for one guest instruction, in pipelines of at least
//! [`LEAST_INSTRUCTIONS`]: below that, what every module has outweighs its code.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use heaviside::recompiler::{Compiler, Profile};
use heaviside_testkit::heap;
use heaviside_tools::suite::{Case, FirstPipeline, Suite};

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;

const LEAST_INSTRUCTIONS: usize = 200;
const RUNS: usize = 7;

struct Measured<'a> {
    pipeline: FirstPipeline<'a>,
    instructions: usize,
    kept_bytes: usize,
}

fn least_time(mut task: impl FnMut()) -> Duration {
    let timed = |_| {
        let start = Instant::now();
        task();
        start.elapsed()
    };
    (0..RUNS).map(timed).min().unwrap_or_default()
}

/// The median and the greatest.
fn spread(figures: impl IntoIterator<Item = f64>) -> String {
    let mut figures: Vec<_> = figures.into_iter().collect();
    figures.sort_by(f64::total_cmp);
    format!("median {:5.0}, most {:5.0}", figures[figures.len() / 2], figures[figures.len() - 1])
}

fn main() -> Result<()> {
    let mut cases: Vec<Case> = Vec::new();
    for suite in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        cases.extend(Suite::open(Path::new(&suite))?.map(|entry| entry?.case()).collect::<Result<Vec<_>>>()?);
    }
    let (mut compiler, mut all) = (Compiler::new(), Vec::new());
    for pipeline in cases.iter().map(Case::first_pipeline) {
        let (mut instructions, mut kept_bytes) = (0, 0);
        for stage in pipeline.stages() {
            let program = compiler.parse(stage, &mut pipeline.environment(stage))?;
            (instructions, kept_bytes) =
                (instructions + program.instruction_count(), kept_bytes + program.heap_bytes());
        }
        all.extend((instructions >= LEAST_INSTRUCTIONS).then_some(Measured { pipeline, instructions, kept_bytes }));
    }
    ensure!(!all.is_empty(), "usage: cargo bench --bench translate -- SUITE..., with some large programs among them");
    all.sort_by_key(|each| each.instructions);
    println!("{} pipelines of {} to {} instructions", all.len(), all[0].instructions, all[all.len() - 1].instructions);

    for (name, profile) in Profile::BUILTIN_NAMES.iter().filter_map(|&name| Some((name, Profile::builtin(name)?))) {
        let translated = all.iter().filter_map(|each| {
            each.pipeline.translate(&mut compiler, &profile).ok()?;
            let time = least_time(|| drop(black_box(each.pipeline.translate(&mut compiler, &profile))));
            Some(time.as_secs_f64() * 1e9 / each.instructions as f64)
        });
        let times: Vec<_> = translated.collect();
        if let Some(largest) = times.last().copied() {
            println!("{name:9} ns: {}, the largest program {largest:4.0}", spread(times));
        }
    }

    let profile = Profile::builtin("radv").unwrap_or_default();
    let peak = |each: &Measured| heap::with_peak(|| each.pipeline.translate(&mut Compiler::new(), &profile)).1;
    println!("peak bytes: {}", spread(all.iter().map(|each| peak(each) as f64 / each.instructions as f64)));
    println!("kept bytes: {}", spread(all.iter().map(|each| each.kept_bytes as f64 / each.instructions as f64)));

    let translate_all = || {
        let mut compiler = Compiler::new();
        all.iter().for_each(|each| drop(black_box(each.pipeline.translate(&mut compiler, &profile))));
    };
    let [one, two] = [1, 2].map(|threads| {
        least_time(|| std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(translate_all)))))
    });
    println!("two threads translate {:.2} times as fast as one", 2.0 * one.div_duration_f64(two));
    Ok(())
}
