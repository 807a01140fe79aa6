//! Packets with a prepass: their limits, their memory, and how their pipelines are made.

use std::sync::{Arc, Mutex};

use heaviside::ash::vk::{PrimitiveTopology as Topology, WHOLE_SIZE};
use heaviside::recompiler::Stage;
use heaviside::{BufferRange, Draw, Error, PipelineRecord, PipelineSink, Sighting, Warmed};

use super::copying;
use crate::kit::feedback::recording;
use crate::kit::{Rig, Setup, fragment, shade_bits, vertex};

/// Draws its triangle, with its own `c[3][0]` as generic 1.
fn bind_all(rig: &mut Rig) {
    bind_emitting(rig, 3);
}

/// Likewise, with a geometry program that declares this many vertices.
fn bind_emitting(rig: &mut Rig, vertices: u32) {
    let emit = |corner| {
        copying(corner, &[0x70, 0x74, 0x78, 0x7c, 0x80]) + "MOV R0, c[0x3][0x0]; AST a[0x90], R0; OUT.EMIT R3, RZ, 0\n"
    };
    let emits: String = (0..3).map(emit).collect();
    rig.bind_both(&vertex(0), &fragment(5));
    rig.bind(&format!(
        ".stage geometry; .output_topology triangle_strip; .max_output_vertices {vertices}\n{emits} EXIT"
    ));
    for (stage, level) in [(Stage::Vertex, 1), (Stage::Geometry, 2), (Stage::Fragment, 3)] {
        rig.bind_words(stage, 3, &[shade_bits(level)]);
    }
}

const PIXEL: [u8; 4] = [1, 3, 5, 2];

#[test]
fn only_a_device_that_lacks_the_stage_asks_for_the_draw() {
    let mut rig = Rig::new(Setup::default());
    bind_all(&mut rig);
    assert!(!rig.prepare().unwrap().has_prepass());
    assert_eq!(rig.pixel(), PIXEL);

    let mut rig = Rig::new(Setup::narrowed("minimal"));
    bind_all(&mut rig);
    assert!(rig.prepare().unwrap_err().to_string().contains("`Guest::draw`"));
    assert_eq!(rig.execute(Draw::new(3))[0], PIXEL);
    rig.context.bind_program(Stage::Geometry, None);
    let packet = rig.draw();
    // SAFETY: it records nothing.
    let refused = rig.host.run(|commands| unsafe { rig.recorder.record_prepass(commands, &packet) }).unwrap();
    assert!(matches!(refused, Err(Error::Invalid(_))));
    assert_eq!(rig.finish(), [[1, 3, 5, 0]]);
}

#[test]
fn more_vertices_than_the_device_emits_take_a_prepass() {
    let mut rig = Rig::new(Setup::narrowed("radv"));
    for (vertices, has_prepass) in [(256, false), (257, true)] {
        bind_emitting(&mut rig, vertices);
        assert_eq!(rig.prepare_draw(Draw::new(3)).unwrap().has_prepass(), has_prepass);
        assert_eq!(rig.execute(Draw::new(3))[0], PIXEL);
    }
}

#[test]
fn a_buffer_without_a_size_is_refused() {
    let mut rig = Rig::new(Setup::minimal());
    bind_all(&mut rig);
    let indices = BufferRange { size: WHOLE_SIZE, ..rig.draw_buffer(&[0; 8]).from(0) };
    let refusal = rig.prepare_draw(Draw { index_bytes: 2, indices, ..Draw::new(3) }).unwrap_err();
    assert!(refusal.to_string().contains("VK_WHOLE_SIZE"));
}

#[test]
fn the_packets_of_a_tick_stand_alone() {
    for setup in [Setup::narrowed("moltenvk"), Setup::narrowed("minimal")] {
        let mut rig = Rig::new(setup);
        bind_all(&mut rig);
        for level in 0..20 {
            rig.bind_words(Stage::Geometry, 3, &[shade_bits(level)]);
            let packet = rig.prepare_draw(Draw::new(3)).unwrap();
            rig.packets.push(packet);
        }
        rig.packets.reverse();
        for packet in &rig.packets {
            // SAFETY: no render pass has begun, and `run` waits.
            rig.host.run(|commands| unsafe { rig.recorder.record_prepass(commands, packet) }).unwrap().unwrap();
            rig.recorder.invalidate();
        }
        assert_eq!(rig.finish(), Vec::from_iter((0..20).rev().map(|level| [1, 3, 5, level])));
    }
}

#[test]
fn a_draw_past_a_limit_is_refused_by_name_and_the_next_one_works() {
    let mut rig = Rig::new(Setup::narrowed("minimal"));
    bind_all(&mut rig);
    let draws = [
        (Draw { instances: u32::MAX, ..Draw::new(u32::MAX) }, "4,194,240 times"),
        (Draw::new(4_000_000), "128 MiB"),
        (Draw { index_bytes: 3, ..Draw::new(3) }, "1, 2 or 4 bytes"),
        (Draw { index_bytes: 64, ..Draw::new(3) }, "1, 2 or 4 bytes"),
    ];
    for (draw, cause) in draws {
        let message = rig.prepare_draw(draw).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    for empty in [Draw::new(0), Draw::new(2), Draw { instances: 0, ..Draw::new(u32::MAX) }] {
        assert_eq!(rig.execute(empty)[0], [0; 4]);
    }
    assert_eq!(rig.execute(Draw::new(3))[0], PIXEL);
}

#[test]
fn scratch_memory_is_used_again_once_its_tick_retires() {
    let mut rig = Rig::new(Setup::narrowed("minimal"));
    bind_all(&mut rig);
    let blocks = [(); 40].map(|()| {
        [20_000, 300, 9000].into_iter().for_each(|count| _ = rig.prepare_draw(Draw::new(count)).unwrap());
        rig.context.retire(rig.context.tick());
        rig.context.counters().ring_blocks
    });
    assert!(blocks.iter().all(|blocks| (3..=8).contains(blocks)), "{blocks:?}");
}

#[test]
fn scratch_memory_is_bounded_until_ticks_retire() {
    let mut rig = Rig::new(Setup::narrowed("minimal"));
    bind_all(&mut rig);
    // Each takes some 100 MiB.
    let large = Draw::new(1_700_000);
    let fitted = (0..20).take_while(|_| rig.prepare_draw(large).is_ok()).count();
    assert!((8..=12).contains(&fitted), "{fitted}");
    assert!(matches!(rig.prepare_draw(large), Err(Error::OutOfMemory(_))));
    rig.context.retire(rig.context.tick());
    assert!(rig.prepare_draw(large).is_ok());
}

#[test]
fn a_geometry_program_whose_copies_would_not_fit_a_module_is_refused() {
    let mut rig = Rig::new(Setup::narrowed("minimal"));
    bind_all(&mut rig);
    let stores: String = (0x80..0x280).step_by(16).map(|address| format!("AST.128 a[{address:#x}], R0\n")).collect();
    rig.bind(&format!(".stage geometry; {stores} {} EXIT", "OUT.EMIT R4, RZ, 0\n".repeat(30_000)));
    assert!(rig.prepare_draw(Draw::new(3)).unwrap_err().to_string().contains("SPIR-V ids"));
}

#[test]
fn a_geometry_program_behind_tessellation_names_the_trait() {
    let mut rig = Rig::new(Setup::narrowed("moltenvk"));
    bind_all(&mut rig);
    rig.context.fixed_state_mut().assembly.topology = Topology::PATCH_LIST;
    rig.bind_both(".stage tess_control; EXIT", ".stage tess_eval; EXIT");
    assert!(rig.prepare_draw(Draw::new(3)).unwrap_err().to_string().contains("`geometry`"));
}

#[test]
fn a_draw_that_does_not_wait_has_all_its_pipelines_made_at_once() {
    let mut rig = Rig::new(Setup::narrowed("minimal"));
    bind_all(&mut rig);
    rig.console.draw = Some(Draw::new(3));
    assert_eq!(rig.context.try_prepare_draw(&mut rig.console), Ok(None));
    rig.manager.wait_idle();
    assert!(rig.context.try_prepare_draw(&mut rig.console).unwrap().is_some_and(|packet| packet.has_prepass()));
}

#[derive(Default)]
struct Records(Mutex<Vec<PipelineRecord>>);

impl PipelineSink for Records {
    fn pipeline_used(&self, sighting: Sighting) {
        self.0.lock().unwrap().push(sighting.to_record());
    }
}

#[test]
fn a_record_from_any_device_warms_every_pass() {
    let [native, emulated] = [Setup::default(), Setup::narrowed("minimal")].map(|mut setup| {
        let records = Arc::new(Records::default());
        setup.options.sink = Some(records.clone());
        let mut rig = Rig::new(setup);
        bind_all(&mut rig);
        rig.capture(3, &[recording(0, &[0x90])]);
        records.0.lock().unwrap().pop().unwrap()
    });
    assert_eq!(native, emulated);

    let mut rig = Rig::new(Setup::narrowed("moltenvk"));
    assert_eq!(rig.manager.warm_now(&native), Ok(Warmed::Ready));
    rig.done();
    bind_all(&mut rig);
    let (recorded, pixels) = rig.capture(3, &[recording(0, &[0x90])]);
    assert_eq!((&recorded[0][..], pixels[0]), (&[shade_bits(2); 3][..], PIXEL));
    let done = rig.done();
    assert_eq!((done.modules_translated, done.pipelines_compiled, done.draws_unready), (0, 0, 0));
}
