//! An hour of play, compressed: how long the draw thread waits for pipelines, cold and warm.
//!
//! `cargo bench --bench play -- SUITE [PIPELINES]` takes the vertex and fragment programs of a suite, and meets them in
//! a seeded spread of pairings and states. They arrive in bursts, between which the workers catch up, as they would in
//! the seconds between a game's new effects. Only preparing is timed, and nothing is drawn.
//!
//! Then it times the [warming] of a small and of a large cache.

#[path = "../clock/mod.rs"]
mod clock;
mod game;
mod warming;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use heaviside::cache::DiskCache;
use heaviside::recompiler::{Bindings, Compiler, StageInput};
use heaviside::vulkan::device::{DeviceOptions, OwnedDevice};
use heaviside::vulkan::{PipelineFactory, PipelineOptions};
use heaviside::{Device, DynamicStates, GraphicsContext, Options, ShaderManager};
use heaviside_tools::suite::{Case, FirstPipeline, Suite};

use game::{Arrival, Game, STAGES, arrivals};

const BURST: usize = 20;

/// Each run has a device of its own, so that none profits from what the driver remembers of another.
fn new_device() -> Result<OwnedDevice> {
    Ok(OwnedDevice::new(&DeviceOptions::default())?)
}

fn dynamic_states(device: &Device) -> DynamicStates {
    if device.backend().extended_dynamic_state { DynamicStates::EXTENDED } else { DynamicStates::empty() }
}

fn new_manager(device: &Device, options: Options) -> Result<ShaderManager> {
    // SAFETY: the device has the dynamic states, and no caller's options hold a handle.
    Ok(unsafe { ShaderManager::new(device, Options { dynamic_states: dynamic_states(device), ..options }) }?)
}

fn new_factory(device: &Device) -> PipelineFactory {
    let options = PipelineOptions { dynamic_states: dynamic_states(device), ..PipelineOptions::default() };
    // SAFETY: the device has the dynamic states, and the modules are the recompiler's for it.
    unsafe { PipelineFactory::new(device, options) }
}

/// Warms from the cache at `path`, plays and records there, and gives each draw's wait.
fn play(device: &Device, scenes: &[FirstPipeline], arrivals: &[Arrival], path: &Path) -> Result<Vec<Duration>> {
    let cache = DiskCache::open(path, |event| eprintln!("{event}"))?;
    let manager = new_manager(device, Options { sink: Some(cache.clone()), ..Options::default() })?;
    cache.warm(&manager)?;

    let (mut context, mut game) = (GraphicsContext::new(&manager)?, Game::new(scenes));
    let mut waits = Vec::new();
    for burst in arrivals.chunks(BURST) {
        manager.wait_idle();
        for arrival in burst {
            game.bind(&mut context, arrival)?;
            let start = Instant::now();
            context.prepare_draw(&mut game)?;
            waits.push(start.elapsed());
        }
        context.retire(context.tick());
    }
    let done = manager.counters();
    eprintln!(
        "{} modules, {} libraries, {} draws found no pipeline",
        done.modules_translated, done.libraries_compiled, done.draws_unready
    );
    cache.flush()?;
    Ok(waits)
}

/// What the peers do, though with our translator: each pipeline is parsed, translated and compiled whole.
fn play_whole(device: &Device, scenes: &[FirstPipeline], arrivals: &[Arrival]) -> Result<Vec<Duration>> {
    let factory = new_factory(device);
    let (mut compiler, mut pipelines, mut waits) = (Compiler::new(), Vec::new(), Vec::new());
    for arrival in arrivals {
        let (start, mut parsed) = (Instant::now(), Vec::new());
        for (stage, case) in arrival.stages() {
            let program = compiler.parse(stage, &mut scenes[case].environment(stage))?;
            parsed.push((scenes[case].texture_facts(&program), program));
        }
        let inputs: Vec<_> = parsed.iter().map(|(textures, program)| StageInput { program, textures }).collect();
        let stages = compiler.compile(&inputs, &arrival.state, &factory.profile(), &mut Bindings::single_set())?;
        pipelines.push(factory.compile(&stages, &arrival.fixed, false)?);
        waits.push(start.elapsed());
    }
    Ok(waits)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let Some(outcome) = warming::as_child(&arguments) {
        return outcome;
    }
    let suite = arguments.first().context("usage: cargo bench --bench play -- SUITE [PIPELINES]")?;
    let count = arguments.get(1).map_or(Ok(2000), |count| count.parse())?;
    let cases: Vec<Case> = Suite::open(Path::new(suite))?.map(|entry| entry?.case()).collect::<Result<_>>()?;

    let mut profile = *new_device()?.device().profile();
    (profile.traits.texture_pools, profile.traits.address_table) = (false, false);
    let pairs = cases.iter().filter(|case| case.programs.keys().eq(&STAGES)).map(Case::first_pipeline);
    let scenes: Vec<_> = pairs.filter(|scene| scene.translate(&mut Compiler::new(), &profile).is_ok()).collect();
    ensure!(!scenes.is_empty() && count > 0, "the suite has no case of just a vertex and a fragment program");
    let arrivals = arrivals(&scenes, count);

    let whole = play_whole(new_device()?.device(), &scenes, &arrivals)?;
    let folder = tempfile::tempdir()?;
    let cache = folder.path().join("played");
    let cold = play(new_device()?.device(), &scenes, &arrivals, &cache)?;
    let warm = play(new_device()?.device(), &scenes, &arrivals, &cache)?;

    println!(
        "{} pipelines from {} cases on {}",
        arrivals.len(),
        scenes.len(),
        new_device()?.device().properties().name
    );
    println!("{:<8}{:>12}{:>12}{:>12}{:>10}", "", "total", "median", "worst", "of whole");
    let whole_total = whole.iter().sum::<Duration>();
    for (name, mut waits) in [("whole", whole), ("cold", cold), ("warm", warm)] {
        waits.sort();
        let (total, median, worst) = (waits.iter().sum::<Duration>(), waits[waits.len() / 2], waits[waits.len() - 1]);
        println!("{name:<8}{total:>12.1?}{median:>12.1?}{worst:>12.1?}{:>10.3}", total.div_duration_f64(whole_total));
    }
    warming::report(&cache)
}
