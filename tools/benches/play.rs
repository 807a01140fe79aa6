//! An hour of play, compressed: how long the draw thread waits for pipelines, cold and warm.
//!
//! `cargo bench --bench play -- SUITE [PIPELINES]` takes the vertex and fragment programs of a suite, and meets them in
//! a seeded spread of pairings and states. They arrive in bursts, between which the workers catch up, as they would in
//! the seconds between a game's new effects. Only preparing is timed, and nothing is drawn.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ash::vk;
use heaviside::recompiler::{Bindings, CompareOp, Compiler, ShaderState, Stage, StageInput, TextureFacts};
use heaviside::vulkan::device::{DeviceOptions, OwnedDevice};
use heaviside::vulkan::{PipelineFactory, PipelineOptions};
use heaviside::{
    BlendEquation, ConstantBuffer, Device, DynamicStates, FixedState, GraphicsContext, Guest, GuestProgram, Options,
    PipelineRecord, PipelineSink, ShaderManager, Sighting, VertexAttribute,
};
use heaviside_tools::suite::{Case, FirstPipeline, Suite};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

const BURST: usize = 20;
const STAGES: [Stage; 2] = [Stage::Vertex, Stage::Fragment];

/// A pipeline that the game meets. It has no fragment program in a depth-only pass.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Arrival {
    /// The cases that the vertex and the fragment program come from.
    cases: [Option<usize>; 2],
    state: ShaderState,
    fixed: FixedState,
}

impl Arrival {
    fn stages(&self) -> impl Iterator<Item = (Stage, usize)> {
        STAGES.into_iter().zip(self.cases).filter_map(|(stage, case)| Some((stage, case?)))
    }
}

/// Each case comes into play in turn, and those that are in play return in other pairings and states.
fn arrivals(scenes: &[FirstPipeline], count: usize) -> Vec<Arrival> {
    let mut draws = 0u64;
    let mut below = |limit: usize| {
        draws += 1;
        xxh3_64(&draws.to_le_bytes()) as usize % limit
    };
    let (mut seen, mut arrivals) = (HashSet::new(), Vec::new());
    for _ in 0..count * 100 {
        let in_play = 1 + arrivals.len() * scenes.len() / count;
        let material = if below(4) == 0 { in_play - 1 } else { below(in_play) };
        // Meshes that are skinned or instanced have other vertex programs with the same outputs.
        let outputs = |case: usize| scenes[case].case.programs[&Stage::Vertex].code.get(50..80);
        let meshes: Vec<_> = (0..in_play).filter(|&case| outputs(case) == outputs(material)).collect();
        let mesh = if below(2) == 0 { material } else { meshes[below(meshes.len())] };
        let arrival = vary(scenes, mesh, material, &mut below);
        if seen.insert(arrival.clone()) {
            arrivals.push(arrival);
        }
        if arrivals.len() == count {
            break;
        }
    }
    arrivals
}

fn vary(scenes: &[FirstPipeline], mesh: usize, material: usize, below: &mut impl FnMut(usize) -> usize) -> Arrival {
    use vk::{BlendFactor as Factor, Format};
    let (mut state, mut fixed) = (scenes[material].state.clone(), FixedState::default());
    let padding = [0, 0, 16][below(3)];
    for attribute in scenes[mesh].draw.iter().flat_map(|draw| &draw.attributes) {
        let location = usize::from(attribute.location);
        fixed.vertex_input.attributes[location] =
            VertexAttribute { format: attribute.format.vk, offset: padding, binding: attribute.location };
        fixed.vertex_input.bindings[location].per_instance = attribute.per_instance;
    }
    fixed.targets.depth_stencil = [Format::D32_SFLOAT, Format::D32_SFLOAT, Format::D16_UNORM][below(3)];
    let is_depth_only = below(8) == 0;
    if is_depth_only {
        state = ShaderState::default();
    } else {
        let colors = scenes[material].case.target.iter().flat_map(|target| &target.colors);
        fixed.targets.colors.iter_mut().zip(colors).for_each(|(format, given)| *format = given.vk);
        if state.targets[0] == Some(Default::default()) {
            let formats = [Format::R8G8B8A8_SRGB, Format::R16G16B16A16_SFLOAT, Format::B10G11R11_UFLOAT_PACK32];
            fixed.targets.colors[0] = formats[below(3)];
            if let Some(&destination) = [Factor::ONE_MINUS_SRC_ALPHA, Factor::ONE].get(below(4)) {
                let color = BlendEquation { source: Factor::SRC_ALPHA, destination, op: vk::BlendOp::ADD };
                (fixed.blend.targets[0].enable, fixed.blend.targets[0].color) = (true, color);
            } else if below(8) == 0 {
                state.alpha_test = CompareOp::Greater;
            }
        }
    }
    fixed.derive(&mut state);
    Arrival { cases: [Some(mesh), (!is_depth_only).then_some(material)], state, fixed }
}

/// Each program has 4 GiB to itself, and textures are those of the fragment program's case.
struct Game<'a> {
    scenes: &'a [FirstPipeline<'a>],
    textures: BTreeMap<u32, TextureFacts>,
}

impl Game<'_> {
    fn address(case: usize, stage: Stage) -> u64 {
        (case as u64) << 33 | u64::from(stage == Stage::Fragment) << 32
    }

    fn bind(&mut self, context: &mut GraphicsContext, arrival: &Arrival) -> Result<()> {
        context.bind_program(Stage::Fragment, None);
        for (stage, case) in arrival.stages() {
            let environment = self.scenes[case].environment(stage);
            context.bind_program(stage, Some(GuestProgram::new(Self::address(case, stage), environment.conventions)));
            for (slot, bytes) in (0..).zip(environment.constant_buffers) {
                context.bind_constant_buffer(stage, slot, ConstantBuffer::Bytes(bytes))?;
            }
            self.textures = self.scenes[case].case.textures.iter().map(|it| (it.id, it.facts())).collect();
        }
        context.textures_changed();
        (*context.shader_state_mut(), *context.fixed_state_mut()) = (arrival.state.clone(), arrival.fixed);
        Ok(())
    }
}

impl Guest for Game<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let code = &self.scenes[(address >> 33) as usize].case.programs[&STAGES[(address >> 32 & 1) as usize]].code;
        let source = code.get(address as u32 as usize..).and_then(|rest| rest.get(..bytes.len()));
        source.map(|source| bytes.copy_from_slice(source)).is_some()
    }

    fn texture_facts(&mut self, handle: u32) -> Option<TextureFacts> {
        self.textures.get(&(handle & 0xf_ffff)).copied()
    }
}

#[derive(Default)]
struct Records(Mutex<Vec<Sighting>>);

impl PipelineSink for Records {
    fn pipeline_used(&self, sighting: Sighting) {
        self.0.lock().push(sighting);
    }
}

fn dynamic_states(device: &Device) -> DynamicStates {
    if device.backend().extended_dynamic_state { DynamicStates::EXTENDED } else { DynamicStates::empty() }
}

/// Plays after warming from `known`, and gives each draw's wait and the records of the run.
fn play(
    device: &Device,
    scenes: &[FirstPipeline],
    arrivals: &[Arrival],
    known: Vec<PipelineRecord>,
) -> Result<(Vec<Duration>, Vec<PipelineRecord>)> {
    let records = Arc::new(Records::default());
    let options = Options { dynamic_states: dynamic_states(device), sink: Some(records.clone()), ..Options::default() };
    // SAFETY: the device has the dynamic states, and the options hold no handle.
    let manager = unsafe { ShaderManager::new(device, options) }?;
    known.into_iter().for_each(|record| manager.warm(|| Some(record), drop));

    let (mut context, mut game) = (GraphicsContext::new(&manager)?, Game { scenes, textures: BTreeMap::new() });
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
    let records = records.0.lock().iter().map(Sighting::to_record).collect();
    Ok((waits, records))
}

/// What the peers do, though with our translator: each pipeline is parsed, translated and compiled whole.
fn play_whole(device: &Device, scenes: &[FirstPipeline], arrivals: &[Arrival]) -> Result<Vec<Duration>> {
    let options = PipelineOptions { dynamic_states: dynamic_states(device), ..PipelineOptions::default() };
    // SAFETY: the device has the dynamic states, and the modules are the recompiler's for it.
    let factory = unsafe { PipelineFactory::new(device, options) };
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
    let suite = arguments.first().context("usage: cargo bench --bench play -- SUITE [PIPELINES]")?;
    let count = arguments.get(1).map_or(Ok(2000), |count| count.parse())?;
    let cases: Vec<Case> = Suite::open(Path::new(suite))?.map(|entry| entry?.case()).collect::<Result<_>>()?;

    // Each run has a device of its own, so that none profits from what the driver remembers of another.
    let new_device = || OwnedDevice::new(&DeviceOptions::default());
    let mut profile = *new_device()?.device().profile();
    (profile.traits.texture_pools, profile.traits.address_table) = (false, false);
    let pairs = cases.iter().filter(|case| case.programs.keys().eq(&STAGES)).map(Case::first_pipeline);
    let scenes: Vec<_> = pairs.filter(|scene| scene.translate(&mut Compiler::new(), &profile).is_ok()).collect();
    ensure!(!scenes.is_empty() && count > 0, "the suite has no case of just a vertex and a fragment program");
    let arrivals = arrivals(&scenes, count);

    let whole = play_whole(new_device()?.device(), &scenes, &arrivals)?;
    let (cold, records) = play(new_device()?.device(), &scenes, &arrivals, Vec::new())?;
    let (warm, _) = play(new_device()?.device(), &scenes, &arrivals, records)?;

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
    Ok(())
}
