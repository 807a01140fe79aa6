//! How soon a disk cache's pipelines are ready, against the driver compiling the same ones from SPIR-V that is at hand.
//!
//! Both use every core. Warming is timed from before the file is opened. Each run is a process of its own, since a
//! driver that finds memory which an earlier run has paged in can be twice as fast.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use heaviside::cache::{CacheFile, DiskCache, Origin};
use heaviside::recompiler::Compiler;
use heaviside::{Options, PipelineRecord};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::clock::processor_time;
use crate::{new_device, new_factory, new_manager};

/// The first few minutes of a game.
const SMALL_CACHE: usize = 100;
const ROUNDS: usize = 3;

/// The ways to make a cache's pipelines.
const WAYS: [(&str, Run); 2] = [("compiled alone", compile_alone), ("warmed", warm)];
type Run = fn(&Path) -> Result<Times>;

/// The times since the start of a run.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Times {
    first: Duration,
    all: Duration,
    /// What all threads worked until all were ready.
    work: Duration,
    /// What they worked until there was nothing left to do.
    whole_work: Duration,
}

fn records(path: &Path) -> Result<Vec<PipelineRecord>> {
    CacheFile::open(path)?.into_records()?.map(|(_, record)| Ok(record?)).collect()
}

fn compile_alone(path: &Path) -> Result<Times> {
    let (device, records) = (new_device()?, records(path)?);
    let (factory, mut compiler) = (new_factory(&device), Compiler::new());
    let translate =
        |record: &PipelineRecord| record.translate(&mut compiler, &factory.profile())?.context("incomplete");
    let stages = records.iter().map(translate).collect::<Result<Vec<_>>>()?;

    let (start, worked) = (Instant::now(), processor_time());
    let compile = |(record, stages): (&PipelineRecord, &Vec<_>)| {
        factory.compile(stages, &record.fixed, false).map(|pipeline| (start.elapsed(), pipeline))
    };
    let made = records.iter().zip(&stages).par_bridge().map(compile).collect::<Result<Vec<_>, _>>()?;
    let (all, work) = (start.elapsed(), processor_time().saturating_sub(worked));
    Ok(Times { first: made.iter().map(|&(time, _)| time).fold(all, Duration::min), all, work, whole_work: work })
}

fn warm(path: &Path) -> Result<Times> {
    let device = new_device()?;
    let manager = new_manager(&device, Options { worker_threads: rayon::current_num_threads(), ..Options::default() })?;

    let (start, worked) = (Instant::now(), processor_time());
    let warming = DiskCache::open(path, |event| eprintln!("{event}"))?.warm(&manager)?;
    let wait_until = |is_reached: &dyn Fn() -> bool| {
        while !is_reached() {
            std::thread::sleep(start.elapsed() / 50);
        }
        (start.elapsed(), processor_time().saturating_sub(worked))
    };
    let (first, _) = wait_until(&|| warming.progress().done() > 0);
    let (all, work) = wait_until(&|| warming.progress().is_finished());
    let (_, whole_work) = wait_until(&|| manager.pending_jobs() == 0);
    ensure!(warming.progress().ready == warming.progress().total, "{:?}", warming.first_failure());
    Ok(Times { first, all, work, whole_work })
}

/// Makes the run that [`in_child`] asked for, if these are its arguments.
pub fn as_child(arguments: &[String]) -> Option<Result<()>> {
    let [name, path] = arguments else { return None };
    let (_, run) = WAYS.into_iter().find(|(way, _)| way == name)?;
    Some(run(path.as_ref()).and_then(|times| Ok(serde_json::to_writer(std::io::stdout(), &times)?)))
}

fn in_child(way: &str, path: &Path) -> Result<Times> {
    let output = Command::new(std::env::current_exe()?).arg(way).arg(path).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the run `{way}` failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Prints the figures for the first pipelines of a cache, and for all. Each is that of the round with the least work.
pub fn report(large: &Path) -> Result<()> {
    let records = records(large)?;
    let (small, few) = (large.with_extension("small"), &records[..records.len().min(SMALL_CACHE)]);
    CacheFile::create(&small)?.add(few, Origin::Used)?;

    println!("\nWarming on {} threads. The last three columns are processor time.", rayon::current_num_threads());
    println!(
        "{:<22}{:>10}{:>10}{:>10}{:>10}{:>10}{:>12}",
        "", "first", "all", "a second", "until all", "of alone", "until idle"
    );
    for (path, records) in [(&*small, few), (large, &records[..])] {
        let best = |(way, _): (&str, Run)| {
            let rounds = (0..ROUNDS).map(|_| in_child(way, path)).collect::<Result<Vec<_>>>()?;
            rounds.into_iter().min_by_key(|times| times.work).context("no round was run")
        };
        let times @ [alone, _] = [best(WAYS[0])?, best(WAYS[1])?];
        for ((way, _), Times { first, all, work, whole_work }) in WAYS.into_iter().zip(times) {
            let (name, rate) = (format!("{} {way}", records.len()), records.len() as f64 / all.as_secs_f64());
            let ratio = work.div_duration_f64(alone.work);
            println!("{name:<22}{first:>10.1?}{all:>10.2?}{rate:>10.0}{work:>10.2?}{ratio:>10.2}{whole_work:>12.2?}");
        }
    }
    Ok(())
}
