//! What the disk cache costs with 5,000 and with 50,000 pipelines.
//!
//! `cargo bench --bench cache [-- SUITE]`. The graphics pipelines of the suite are multiplied: each pair of programs is
//! in four pipelines that lie far apart in the file, so 50,000 pipelines have 25,000 distinct programs.

mod clock;

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ash::vk;
use heaviside::cache::{CacheFile, DiskCache, Origin};
use heaviside::{GraphicsContext, Guest, GuestProgram, Options, PipelineRecord, ShaderManager, VertexAttribute};
use heaviside_recompiler::{Compiler, Profile, Stage};
use heaviside_tools::cache::{Finding, to_record, translate_all};
use heaviside_tools::device::DeviceArgs;
use heaviside_tools::formats::{Hints, Reader};
use heaviside_tools::profile::ProfileArg;
use rayon::prelude::*;

use clock::processor_time;

const SAMPLE_SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/sample.jsonl.gz");
const STATES_PER_PAIR: usize = 4;
const ROUNDS: usize = 2;

struct Game {
    models: Vec<PipelineRecord>,
    pipelines: usize,
}

impl Game {
    fn record(&self, number: usize) -> PipelineRecord {
        let pairs = self.pipelines / STATES_PER_PAIR;
        let (pair, state) = (number % pairs, number / pairs);
        let mut record = self.models[pair % self.models.len()].clone();
        // Another size for the call stack makes other code of it, which translates alike.
        record.programs.iter_mut().for_each(|it| it.code[1] ^= (pair as u64) << 32);
        let fixed = &mut record.fixed;
        for (offset, attribute) in (0..).step_by(8).zip(&mut fixed.vertex_input.attributes[10..16]) {
            *attribute = VertexAttribute { format: vk::Format::R16G16B16A16_SFLOAT, offset, binding: 1 };
        }
        fixed.vertex_input.bindings[1].stride = 48 + state as u16;
        (fixed.depth_stencil.depth_test, fixed.depth_stencil.depth_compare) = (true, vk::CompareOp::LESS);
        fixed.targets.depth_stencil = vk::Format::D32_SFLOAT;
        record
    }

    /// Each pipeline has its own copy of its programs there, and a key. This leaves out the tables of answers.
    fn bytes_in_yuzus_format(&self) -> usize {
        let program_bytes = |program: &heaviside::ProgramRecord| 68 + 8 * program.code.len() + 80;
        (0..self.pipelines).map(|it| 4 + self.record(it).programs.iter().map(program_bytes).sum::<usize>() + 1032).sum()
    }
}

fn timed<T>(task: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let start = Instant::now();
    task().map(|value| (start.elapsed(), value))
}

/// The least time that a task took by the clock, and the least that all threads worked for it.
fn fastest(mut task: impl FnMut() -> Result<()>) -> Result<(Duration, Duration)> {
    (0..ROUNDS).try_fold((Duration::MAX, Duration::MAX), |(clock, work), _| {
        let before = processor_time();
        Ok((clock.min(timed(&mut task)?.0), work.min(processor_time().saturating_sub(before))))
    })
}

/// A line of Linux's account of this process.
fn process_status(name: &str) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix(name)).map_or("unknown", str::trim).to_owned()
}

fn file_figures(game: &Game, path: &Path, profile: &Profile) -> Result<()> {
    println!("{} pipelines", game.pipelines);
    let (numbers, file) = ((0..game.pipelines).collect::<Vec<_>>(), CacheFile::create(path)?);
    let add = |batch: &[usize]| {
        file.add(&batch.iter().map(|&it| game.record(it)).collect::<Vec<_>>(), Origin::Used).map(drop)
    };
    let (before, (writing, ())) = (processor_time(), timed(|| Ok(numbers.chunks(2048).try_for_each(add)?))?);
    println!("  write            {writing:.2?}, {:.2?} of processor time", processor_time().saturating_sub(before));
    let (summary, theirs) = (file.summary()?, game.bytes_in_yuzus_format() as f64);
    ensure!(summary.pipelines == game.pipelines as u64, "the pipelines are not distinct");
    let ours = summary.file_bytes as f64;
    println!("  file             {:.1} MB, {:.3} of yuzu's {:.1} MB", ours / 1e6, ours / theirs, theirs / 1e6);
    println!("  code             {} bytes a program", summary.code_bytes / summary.programs);
    drop(file);

    let (opening, _) = fastest(|| Ok(DiskCache::open(path, |event| eprintln!("{event}")).map(drop)?))?;
    let (listing, entries) = timed(|| Ok(CacheFile::open(path)?.entries()?))?;
    println!("  open             {opening:.2?}, and {listing:.2?} to list the entries in order");

    let alone = fastest(|| {
        let translate =
            |compiler: &mut _, &number| game.record(number).translate(compiler, profile).map(|it| drop(black_box(it)));
        Ok(numbers.par_iter().with_min_len(1024).try_for_each_init(Compiler::new, translate)?)
    })?;
    let read = || {
        let findings = translate_all(&CacheFile::open(path)?, &entries, profile);
        ensure!(findings.iter().all(|finding| *finding == Finding::Translated), "not all were translated");
        Ok(())
    };
    let both = fastest(read)?;
    let ratios = (both.0.div_duration_f64(alone.0), both.1.div_duration_f64(alone.1));
    println!("  translate alone  {:.2?}, {:.2?} of processor time", alone.0, alone.1);
    println!(
        "  read, translate  {:.2?}, {:.2?} of processor time: {:.2} and {:.2} times that",
        both.0, both.1, ratios.0, ratios.1
    );
    println!("  peak memory      {}", process_status("VmHWM:"));
    Ok(())
}

/// Program n lies at `n << 32`.
struct Programs<'a>(&'a PipelineRecord);

impl Guest for Programs<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let word =
            self.0.programs.get((address >> 32) as usize).and_then(|it| it.code.get(address as u32 as usize / 8));
        word.filter(|_| bytes.len() == 8).map(|word| bytes.copy_from_slice(&word.to_le_bytes())).is_some()
    }
}

/// The median time of a draw that meets a new pipeline of known modules, and does not wait for the driver.
fn new_pipeline(device: &heaviside::Device, model: &PipelineRecord, cache: Option<Arc<DiskCache>>) -> Result<Duration> {
    let options = Options { sink: cache.map(|cache| cache as _), worker_threads: 0, ..Options::default() };
    // SAFETY: the options name no Vulkan object.
    let mut context = GraphicsContext::new(&unsafe { ShaderManager::new(device, options) }?)?;
    for (number, program) in (0..).zip(&model.programs) {
        context.bind_program(program.stage, Some(GuestProgram::new(number << 32, program.conventions)));
    }
    *context.fixed_state_mut() = model.fixed;
    let mut hundred = |first: u16| {
        (first..first + 100).try_for_each(|number| {
            context.fixed_state_mut().multisample.sample_mask = number;
            context.try_prepare_draw(&mut Programs(model)).map(drop)
        })
    };
    let times = (0..50_000).step_by(100).map(|first| Ok(timed(|| Ok(hundred(first)?))?.0 / 100));
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}

fn device_figures(model: &PipelineRecord, large: &Path, empty: &Path) -> Result<()> {
    let device = DeviceArgs::default().open(false)?;
    // SAFETY: the options name no Vulkan object.
    let manager = unsafe { ShaderManager::new(&device, Options { worker_threads: 0, ..Options::default() }) }?;
    let (queuing, warming) = timed(|| Ok(DiskCache::open(large, |_| {})?.warm(&manager)?))?;
    println!("open, and queue {} pipelines for warming: {queuing:.2?}", warming.progress().total);
    drop(manager);

    let cache = DiskCache::open(empty, |event| eprintln!("{event}"))?;
    let with = new_pipeline(&device, model, Some(cache.clone()))?;
    cache.flush()?;
    let (without, recorded) = (new_pipeline(&device, model, None)?, cache.file().summary()?.pipelines);
    let cost = with.saturating_sub(without);
    println!(
        "recording {recorded} costs the draw thread {cost:.2?} each: {with:.2?} a new pipeline, {without:.2?} without"
    );
    Ok(())
}

fn main() -> Result<()> {
    let suite = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let (mut compiler, profile) = (Compiler::new(), ProfileArg::default().without_device());
    let mut models: Vec<PipelineRecord> = Vec::new();
    for pipeline in Reader::open(suite.as_deref().unwrap_or(SAMPLE_SUITE).as_ref(), &Hints::default())? {
        let record = to_record(&mut pipeline?, &mut compiler)?;
        let is_pair = record.programs.iter().map(|it| it.stage).eq([Stage::Vertex, Stage::Fragment]);
        let is_new = models.iter().all(|known| known.programs != record.programs);
        if is_pair && is_new && record.translate(&mut compiler, &profile).is_ok() {
            models.push(record);
        }
    }
    ensure!(!models.is_empty(), "the suite has no pipeline of a vertex and a fragment program");

    let (folder, mut game) = (tempfile::tempdir()?, Game { models, pipelines: 0 });
    for pipelines in [5_000, 50_000] {
        game.pipelines = pipelines;
        file_figures(&game, &folder.path().join(pipelines.to_string()), &profile)?;
    }
    device_figures(&game.models[0], &folder.path().join("50000"), &folder.path().join("empty"))
}
