//! Transform feedback and vertex streams.

use heaviside::ash::vk::PrimitiveTopology as Topology;
use heaviside::recompiler::{DepthMode, FeedbackBuffer, TessDomain};
use heaviside_testkit::Random;

use crate::kit::console::FULL_SCREEN;
use crate::kit::feedback::{SKIP, UNTOUCHED, discarding, marking, marking_vertex, marks, recording};
use crate::kit::{Rig, Setup, fragment, painting, shade, shade_bits, vertex};

const ONE: u32 = 1f32.to_bits();

#[test]
fn four_buffers_take_any_words_in_any_order() {
    let written: Vec<u32> = (0x70..0xc0).chain(0x280..0x290).chain(0x2c0..0x2c8).chain([0x6c]).step_by(4).collect();
    let (mut rig, mut random) = (discarding(Setup::default(), Topology::POINT_LIST), Random::new(1));
    rig.bind(&marking_vertex(written.iter().copied()));
    for _ in 0..8 {
        let layouts = [(); 4].map(|()| {
            let mut addresses = Vec::new();
            for _ in 0..5 {
                addresses.extend((0..random.below(4) / 3).map(|_| SKIP));
                let first = random.below(written.len() as u32) as usize;
                let first = if random.below(2) == 0 { first & !3 } else { first };
                addresses.extend(written[first..].iter().take(1 + random.below(5) as usize));
            }
            addresses
        });
        let (got, _) = rig.capture(3, &layouts.each_ref().map(|addresses| recording(0, addresses)));
        assert_eq!(got, layouts.each_ref().map(|addresses| marks(0..3, addresses)), "{layouts:x?}");
    }
}

#[test]
fn strides_pad_and_unused_buffers_stay_empty() {
    let mut rig = discarding(Setup::default(), Topology::POINT_LIST);
    rig.bind(&marking_vertex([0x80]));
    let padded = FeedbackBuffer { stride: 12, ..recording(0, &[0x80]) };
    let (got, _) = rig.capture(2, &[FeedbackBuffer::default(), padded, recording(1, &[0x80])]);
    assert_eq!(got, [vec![], vec![0x8000, UNTOUCHED, UNTOUCHED, 0x8001], vec![]]);
}

#[test]
fn words_that_are_never_written_have_their_defaults() {
    let mut rig = discarding(Setup::default(), Topology::POINT_LIST);
    rig.bind(&marking_vertex([0x84]));
    let (got, _) = rig.capture(1, &[recording(0, &[0x80, 0x84, 0x88, 0x8c, 0x70, 0x7c, 0x19c, 0x64])]);
    assert_eq!(got, [[0, 0x8400, 0, ONE, 0, ONE, ONE, 0]]);
}

#[test]
fn thirty_rows_can_be_recorded_backwards() {
    let addresses: Vec<u32> = (0x80..0x260).step_by(4).rev().collect();
    let mut rig = discarding(Setup::default(), Topology::POINT_LIST);
    rig.bind(&marking_vertex(addresses.iter().copied()));
    assert_eq!(rig.capture(2, &[recording(0, &addresses)]).0, [marks(0..2, &addresses)]);
}

#[test]
fn the_fragment_stage_still_gets_what_is_recorded() {
    let mut rig = Rig::new(Setup::default());
    let row: String = (0..4).map(|word| format!("MOV32I R{word}, {};", shade(10 + word))).collect();
    let vertex = format!("{FULL_SCREEN} {row} AST.128 a[0x90], R0; AST.128 a[0x80], R4; AST a[0x2a0], R1; EXIT");
    rig.bind_both(&vertex, &painting("IPA.CONSTANT R0, a[0x9c]; IPA.CONSTANT R1, a[0x90]"));
    let addresses = [0x94, 0x90, 0x94, 0x98, 0x9c, 0x90, 0x94, 0x98, 0x9c, 0x2a0];
    let (got, pixels) = rig.capture(3, &[recording(0, &addresses)]);
    assert_eq!(got, [[11, 10, 11, 12, 13, 10, 11, 12, 13, 11].map(shade_bits).repeat(3)]);
    assert_eq!(pixels[0], [13, 10, 0, 0]);
}

#[test]
fn built_ins_are_recorded_as_the_program_wrote_them() {
    // This device has no clip distances, and leaves the depth range to the shader.
    let mut rig = discarding(Setup::narrowed("mali"), Topology::POINT_LIST);
    let addresses = [0x70, 0x74, 0x78, 0x7c, 0x6c, 0x2c4, 0x68, 0x3a0];
    rig.bind(&marking_vertex(addresses));
    let state = rig.context.shader_state_mut();
    (state.depth_mode, state.viewport_transform) = (DepthMode::MinusOneToOne, false);
    (state.fixed_point_size, state.clip_distances) = (true, 0);
    assert_eq!(rig.capture(2, &[recording(0, &addresses)]).0, [marks(0..2, &addresses)]);
}

#[test]
fn stores_in_branches_and_in_vertex_a_are_recorded() {
    let mut rig = discarding(Setup::default(), Topology::POINT_LIST);
    rig.bind(&format!(".stage vertex_a; ALD R0, a[0x2fc]; {} EXIT", marking([0x80, 0x84])));
    rig.bind(".stage vertex; ALD R0, a[0x2fc]; ISETP.EQ.AND P0, PT, R0, 1, PT; @P0 AST a[0x84], RZ; EXIT");
    assert_eq!(rig.capture(2, &[recording(0, &[0x84, 0x80])]).0, [[0x8400, 0x8000, 0, 0x8001]]);
}

#[test]
fn an_evaluation_program_is_recorded() {
    let mut rig = discarding(Setup::default(), Topology::PATCH_LIST);
    rig.context.fixed_state_mut().assembly.patch_vertices = 1;
    rig.context.shader_state_mut().tessellation.domain = TessDomain::Isolines;
    rig.bind(&marking_vertex([]));
    rig.bind(".stage tess_control; MOV32I R0, 1.0; AST.P a[0x0], R0; AST.P a[0x4], R0; EXIT");
    rig.bind(".stage tess_eval; ALD.O R0, a[0x2f0]; AST a[0x84], R0; ALD R1, a[0x60]; AST a[0xa0], R1; EXIT");
    assert_eq!(rig.capture(2, &[recording(0, &[0xa0, 0x84])]).0, [[0, 0, 0, ONE, 1, 0, 1, ONE]]);
}

/// For vertex n, emits n to stream 0, n + 16 to stream 1, and n + 32 to stream n.
fn streaming(topology: &str) -> String {
    let store = marking([0x80, 0x84]);
    format!(
        ".stage geometry; .output_topology {topology}; ALD R2, a[0x80]; LOP.AND R2, R2, 0xff
        MOV R0, R2; {store} OUT.EMIT R3, RZ, 0
        IADD R0, R2, 16; {store} OUT.EMIT_THEN_CUT R3, R3, 1
        IADD R0, R2, 32; {store} OUT.EMIT R3, R3, R2
        EXIT"
    )
}

#[test]
fn each_stream_goes_to_its_buffers() {
    let mut rig = discarding(Setup::default(), Topology::POINT_LIST);
    rig.bind_both(&marking_vertex([0x80]), &streaming("points"));
    let buffers =
        [recording(1, &[0x84, 0x80]), recording(0, &[0x80]), recording(3, &[0x80, 0x8c]), recording(1, &[0x84])];
    let wanted = [
        marks([16, 17, 33, 18, 19], &[0x84, 0x80]),
        marks([0, 32, 1, 2, 3], &[0x80]),
        vec![0x8000 + 35, ONE],
        marks([16, 17, 33, 18, 19], &[0x84]),
    ];
    assert_eq!(rig.capture(4, &buffers).0, wanted);
}

#[test]
fn streams_that_nothing_records_need_no_trait() {
    let mut rig = discarding(Setup::narrowed("mali"), Topology::POINT_LIST);
    rig.bind_both(&marking_vertex([0x80]), &streaming("points"));
    assert_eq!(rig.capture(3, &[recording(0, &[0x84])]).0, [marks([0, 32, 1, 2], &[0x84])]);
}

#[test]
fn layouts_that_cannot_be_recorded_are_refused_by_name() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &fragment(0));
    let word = recording(0, &[0x80]);
    let cases = [
        (vec![word.clone(); 5], "4 buffers"),
        (vec![recording(4, &[0x80])], "4 streams"),
        (vec![recording(0, &[0x80; 129])], "128 words"),
        (vec![FeedbackBuffer { stride: 6, ..word.clone() }], "stride"),
        (vec![FeedbackBuffer { stride: 0, ..word.clone() }], "stride"),
        (vec![FeedbackBuffer { stride: 4096, ..word }], "stride"),
        (vec![recording(0, &[0x80; 128])], "32 locations"),
    ];
    for (buffers, cause) in cases {
        rig.context.shader_state_mut().feedback = buffers;
        let message = rig.prepare().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    rig.bind(&streaming("line_strip"));
    rig.context.shader_state_mut().feedback = vec![recording(1, &[0x80])];
    assert!(rig.prepare().unwrap_err().to_string().contains("only points"));
}
