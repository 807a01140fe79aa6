//! What a draw costs the thread that prepares it, and what a new pipeline of known stages costs.
//!
//! `cargo bench --bench draws`. Each figure is the median of its rounds, and includes the call that makes the change.

#[path = "../tests/embedding/kit/mod.rs"]
mod kit;

use std::hint::black_box;
use std::time::{Duration, Instant};

use heaviside::ash::vk;
use heaviside::recompiler::{Stage, TextureFacts};
use heaviside::{ConstantBuffer, Draw, GuestProgram, VertexAttribute};

use kit::console::{FULL_SCREEN, View};
use kit::{Rig, Setup, heap, painting};

const ROUNDS: usize = 301;
const DRAWS_PER_ROUND: usize = 1000;
/// The programs of each stage.
const PROGRAMS: usize = 16;

/// About 300 instructions that read 256 bytes of `c[3]` and 32 of `c[4]`, and leave a value in R0.
fn arithmetic(seed: usize) -> String {
    let step = |step: usize| {
        let (scale, bias) = (step * 4 % 256, (step + seed) * 4 % 32);
        format!("FFMA R0, R0, c[0x3][{scale:#x}], R1; FADD R1, R0, c[0x4][{bias:#x}]; FMUL32I R1, R1, {seed}.{step}1\n")
    };
    (0..100).map(step).collect()
}

/// A rig with programs for both stages, two textures, four constant buffers of data and four vertex attributes.
fn scene(mut setup: Setup, libraries: bool) -> (Rig, [Vec<GuestProgram>; 2]) {
    (setup.validate, setup.options.libraries) = (false, libraries);
    let mut rig = Rig::new(setup);
    let vertex =
        |seed| format!("{FULL_SCREEN} ALD R0, a[0x80]; ALD R1, a[0x90]\n{} AST a[0x80], R0; EXIT", arithmetic(seed));
    let samples = "IPA.CONSTANT R4, a[0x80]; MOV R5, R4; TEX.2D R0, R4, RZ, 0x8, 0x1; TEX.2D R1, R4, RZ, 0xa, 0x1";
    let fragment = |seed| painting(&format!("{samples}\n{}", arithmetic(seed)));
    let sources: [&dyn Fn(usize) -> String; 2] = [&vertex, &fragment];
    let programs = sources.map(|source| (0..PROGRAMS).map(|seed| rig.bind(&source(seed))).collect());

    let texture = rig.host.texel(vk::Format::R8G8B8A8_UNORM, vk::ClearColorValue::default()).unwrap();
    rig.console.textures.insert(0, (TextureFacts::default(), View::Image(texture.view)));
    rig.bind_words(Stage::Fragment, 2, &[0; 16]);
    for (stage, slot) in [(Stage::Vertex, 3), (Stage::Vertex, 4), (Stage::Fragment, 3), (Stage::Fragment, 4)] {
        rig.bind_words(stage, slot, &[1; 64]);
    }
    let attributes = &mut rig.context.fixed_state_mut().vertex_input.attributes[..4];
    attributes.fill(VertexAttribute { format: vk::Format::R32_SFLOAT, ..VertexAttribute::default() });
    (rig, programs)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn time_draws(name: &str, rig: &mut Rig, mut change: impl FnMut(&mut Rig, usize)) {
    let mut round = |rig: &mut Rig| {
        let start = Instant::now();
        for draw in 0..DRAWS_PER_ROUND {
            change(rig, draw);
            black_box(black_box(&mut rig.context).prepare_draw(&mut rig.console).unwrap());
        }
        rig.context.retire(rig.context.tick());
        start.elapsed()
    };
    (0..20).for_each(|_| _ = round(rig));
    rig.manager.wait_idle();
    let (mut times, before) = (Vec::with_capacity(ROUNDS), heap::allocations());
    times.extend((0..ROUNDS).map(|_| round(rig)));
    let allocations = heap::allocations() - before;
    let nanoseconds = median(times).as_nanos() as f64 / DRAWS_PER_ROUND as f64;
    println!("{name:<48}{nanoseconds:>8.1} ns, {allocations} allocations in {} draws", ROUNDS * DRAWS_PER_ROUND);
}

fn bind(rig: &mut Rig, programs: &[Vec<GuestProgram>; 2], vertex: usize, fragment: usize) {
    rig.context.bind_program(Stage::Vertex, Some(programs[0][vertex % PROGRAMS]));
    rig.context.bind_program(Stage::Fragment, Some(programs[1][fragment % PROGRAMS]));
}

/// The time from binding a new pair of programs, each of which has been drawn with, to having the packet.
fn time_new_pipeline(libraries: bool) -> Duration {
    let (mut rig, programs) = scene(Setup::default(), libraries);
    let mut time_pair = |vertex, fragment| {
        let start = Instant::now();
        bind(&mut rig, &programs, vertex, fragment);
        rig.prepare().unwrap();
        start.elapsed()
    };
    (0..PROGRAMS).for_each(|index| _ = time_pair(index, index));
    median((0..4 * PROGRAMS).map(|pair| time_pair(pair, pair + 1 + pair / PROGRAMS)).collect())
}

fn main() {
    let (mut rig, programs) = scene(Setup::default(), true);
    println!("{}", rig.host.device().properties().name);
    let contents = [[1; 256], [2; 256]];
    rig.console.memory.insert(0x9000_0000, vec![3; 0x2_0000]);

    time_draws("nothing changes", &mut rig, |_, _| {});
    time_draws("256 bytes are bound", &mut rig, |rig, draw| {
        rig.context.bind_constant_buffer(Stage::Vertex, 3, ConstantBuffer::Bytes(&contents[draw % 2])).unwrap();
    });
    time_draws("64 KiB of guest memory are bound, 256 read", &mut rig, |rig, draw| {
        let buffer = ConstantBuffer::Memory { address: 0x9000_0000 + draw as u64 % 256 * 256, size: 0x1_0000 };
        rig.context.bind_constant_buffer(Stage::Vertex, 3, buffer).unwrap();
    });
    time_draws("both programs switch, among 64 pipelines", &mut rig, |rig, draw| {
        bind(rig, &programs, draw, draw + draw / PROGRAMS % 4);
    });
    time_draws("the blend state switches", &mut rig, |rig, _| {
        rig.context.fixed_state_mut().blend.targets[0].enable ^= true;
    });

    let (mut narrow, _) = scene(Setup::narrowed("moltenvk"), true);
    narrow.bind(".stage geometry; .max_output_vertices 3; ALD R0, a[0x80]; AST a[0x80], R0; OUT.EMIT R1, RZ, 0; EXIT");
    narrow.console.draw = Some(Draw::new(30));
    time_draws("a geometry program needs a prepass", &mut narrow, |_, _| {});

    if rig.manager.uses_libraries() {
        let (linked, whole) = (time_new_pipeline(true), time_new_pipeline(false));
        let ratio = linked.as_secs_f64() / whole.as_secs_f64();
        println!("a new pipeline of known stages: {linked:.1?} linked, {whole:.1?} whole, ratio {ratio:.3}");
    }
}
