//! The guest state that Vulkan has no switch for, and that the shaders therefore apply.

use heaviside::ash::vk::{self, PrimitiveTopology as Topology};
use heaviside::recompiler::{CompareOp, DepthMode, InputTopology, Stage, TessDomain, TessOutput};

use crate::kit::console::FULL_SCREEN;
use crate::kit::feedback::{discarding, marking_vertex, recording};
use crate::kit::images::{OWN_PIXEL, Shape, grid, showing};
use crate::kit::{Rig, Setup, painting, shade, shade_bits, vertex};

const RED: &str = "MOV32I R0, 1.0";

fn covered(rig: &mut Rig, vertices: u32) -> Vec<bool> {
    rig.picture(vertices).iter().map(|pixel| pixel[0] != 0).collect()
}

#[test]
fn without_the_viewport_transform_positions_count_pixels() {
    // The triangle's corner moves from (-1, -1) to (4, 24) of a viewport of 16 by 64.
    let moved = "FMUL R4, R4, 64.0; FADD R4, R4, 68.0; FMUL R5, R5, 64.0; FADD R5, R5, 88.0; AST.64 a[0x70], R4; EXIT";
    let vertex_a = format!("{} {moved}", FULL_SCREEN.replace(".stage vertex", ".stage vertex_a"));
    let pipelines = [
        vec![format!("{FULL_SCREEN} {moved}")],
        vec![vertex_a, ".stage vertex; EXIT".into()],
        vec![format!("{FULL_SCREEN} {moved}"), ".stage geometry; .passthrough; EXIT".into()],
    ];
    for programs in pipelines {
        let mut rig = Rig::new(Setup::default());
        programs.iter().chain([&painting(RED)]).for_each(|program| _ = rig.bind(program));
        rig.context.shader_state_mut().viewport_transform = false;
        rig.context.push_constants_mut().viewport_size = [16.0, 64.0];
        assert_eq!(covered(&mut rig, 3), grid(Rig::SIDE, |x, y| x >= 8 && y >= 12));
    }
}

#[test]
fn the_depth_range_is_converted_once_in_the_last_stage() {
    let copy = |vertex| format!("MOV R0, {vertex}; ALD.128 R4, a[0x70], R0; AST.128 a[0x70], R4; OUT.EMIT R3, RZ, 0;");
    let geometry = format!(".stage geometry; {} EXIT", (0..3).map(copy).collect::<String>());
    for setup in [Setup::default(), Setup::narrowed("mali")] {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(0), &painting("IPA.PASS R0, a[0x78]"));
        rig.context.shader_state_mut().depth_mode = DepthMode::MinusOneToOne;
        rig.draw();
        rig.bind(&geometry);
        rig.draw();
        assert_eq!(rig.finish(), [[191, 0, 0, 0]; 2]);
    }
}

#[test]
fn the_y_direction_register_follows_the_flip_and_the_coordinate_does_not() {
    let mut rig = Rig::new(Setup::default());
    let sign = "S2R R0, SR_Y_DIRECTION; FADD R0, R0, 2.0; F2I.S32.F32 R0, R0";
    rig.bind_both(&vertex(0), &painting(&format!("{sign}; {OWN_PIXEL} MOV R1, R5 {}", showing())));
    for (y_negate, sum) in [(false, 3), (true, 1)] {
        rig.context.shader_state_mut().y_negate = y_negate;
        assert_eq!(rig.picture(3), grid(Rig::SIDE, |_, y| [sum, y as u8, 0, 0]));
    }
}

#[test]
fn both_triangles_of_a_quad_have_its_number() {
    let corner = "ALD R0, a[0x2fc]; IMUL R8, R0, 11; SHR R8, R8, 5; IMUL R8, R8, -3; IADD R0, R0, R8";
    let mut rig = Rig::new(Setup::default());
    rig.bind(&format!("{} EXIT", FULL_SCREEN.replace("ALD R0, a[0x2fc]", corner)));
    rig.bind(&painting(&format!("IPA.CONSTANT R0, a[0x60] {}", showing())));
    for geometry in [None, Some(".stage geometry; .passthrough; EXIT")] {
        geometry.into_iter().for_each(|program| _ = rig.bind(program));
        for (topology, numbers) in [(InputTopology::Triangles, [0, 1, 2, 3]), (InputTopology::Quads, [0, 0, 1, 1])] {
            rig.context.shader_state_mut().topology = topology;
            assert_eq!([3, 6, 9, 12].map(|vertices| rig.picture(vertices)[0][0]), numbers);
        }
    }
}

#[test]
fn dithering_keeps_one_more_pixel_of_four_for_each_quarter_of_alpha() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(0), &painting(&format!("{RED}; MOV R3, c[0x3][0x0]")));
        rig.context.shader_state_mut().alpha_dither = true;
        let steps = [(0.12, 0b0000), (0.125, 0b0001), (0.37, 0b0001), (0.5, 0b1001), (0.625, 0b1011), (0.875, 0b1111)];
        for (alpha, kept) in steps.into_iter().chain([(-1.0, 0), (f32::NAN, 0), (7.0, 0b1111)]) {
            rig.bind_words(Stage::Fragment, 3, &[alpha.to_bits()]);
            assert_eq!(covered(&mut rig, 3), grid(Rig::SIDE, |x, y| kept >> (x % 2 + y % 2 * 2) & 1 != 0), "{alpha}");
        }
    }
}

#[test]
fn every_alpha_test_compares_with_the_pushed_reference() {
    use CompareOp::*;
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(0), &painting(&format!("{RED}; MOV32I R3, 0.5")));
        for test in [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always] {
            rig.context.shader_state_mut().alpha_test = test;
            for reference in [0.75, 0.5, 0.25] {
                rig.context.push_constants_mut().alpha_reference = reference;
                rig.draw();
            }
            let passed: Vec<_> = rig.finish().iter().map(|pixel| pixel[0] != 0).collect();
            assert_eq!(passed, [1, 2, 4].map(|relation| test as u8 & relation != 0), "{test:?}");
        }
    }
}

#[test]
fn early_tests_keep_hidden_fragments_from_storing() {
    for (early_z, count) in [(false, 1), (true, 0)] {
        let mut rig = Rig::new(Setup::default());
        let words = rig.words(Shape::square(Rig::SIDE), |_, _, _| 0);
        rig.set_texture(0, &words, false);
        rig.bind_both(&vertex(0), &painting(&format!("{OWN_PIXEL} MOV R0, 1; SURED.P.2D.ADD [R4], R0, 0x8")));
        let depth = &mut rig.context.fixed_state_mut().depth_stencil;
        (depth.depth_test, depth.depth_compare) = (true, vk::CompareOp::GREATER);
        rig.context.shader_state_mut().early_z = early_z;
        rig.picture(3);
        assert_eq!(rig.read_words(&words), grid(Rig::SIDE, |_, _| count));
    }
}

#[test]
fn legacy_colours_follow_the_face_and_the_shade_model() {
    let mut rig = Rig::new(Setup::default());
    // Green rises from 0 at the first vertex.
    let colors = format!("MOV32I R0, {}; AST a[0x280], R0; MOV32I R0, {}; AST a[0x2a0], R0", shade(10), shade(20));
    let stores = format!("{colors}; AST a[0x284], R1; AST a[0x2a4], R1; EXIT");
    let reads = "IPA.PASS R4, a[0x7c]; MUFU.RCP R4, R4; IPA.SC R0, a[0x280], R4; IPA.SC R1, a[0x284], R4";
    rig.bind_both(&format!("{FULL_SCREEN} {stores}"), &painting(reads));
    let (back, front) = (vk::FrontFace::COUNTER_CLOCKWISE, vk::FrontFace::CLOCKWISE);
    for (face, two_sided, flat, red) in [(front, true, false, 10), (back, true, true, 20), (back, false, true, 10)] {
        rig.context.fixed_state_mut().raster.front_face = face;
        let state = rig.context.shader_state_mut();
        (state.two_sided_color, state.flat_color) = (two_sided, flat);
        assert_eq!(rig.picture(3)[31], [red, if flat { 0 } else { 255 }, 0, 0]);
    }
}

#[test]
fn points_from_any_last_stage_have_the_pushed_size_unless_it_writes_one() {
    let mut rig = Rig::new(Setup::default());
    rig.context.push_constants_mut().point_size = 4.0;
    let area = |rig: &mut Rig| covered(rig, 1).into_iter().filter(|&covered| covered).count();
    rig.context.fixed_state_mut().assembly.topology = Topology::POINT_LIST;
    rig.bind_both(".stage vertex; EXIT", &painting(RED));
    assert_eq!(area(&mut rig), 16);
    rig.bind(".stage geometry; .output_topology points; OUT.EMIT R3, RZ, 0; EXIT");
    assert_eq!(area(&mut rig), 16);
    rig.bind(".stage geometry; .output_topology points; MOV32I R0, 2.0; AST a[0x6c], R0; OUT.EMIT R3, RZ, 0; EXIT");
    assert_eq!(area(&mut rig), 4);

    rig.context.bind_program(Stage::Geometry, None);
    rig.bind_both(
        ".stage tess_control; MOV32I R0, 1.0; AST.P a[0x0], R0; AST.P a[0x4], R0; EXIT",
        ".stage tess_eval; EXIT",
    );
    let assembly = &mut rig.context.fixed_state_mut().assembly;
    (assembly.topology, assembly.patch_vertices) = (Topology::PATCH_LIST, 1);
    let tessellation = &mut rig.context.shader_state_mut().tessellation;
    (tessellation.domain, tessellation.output) = (TessDomain::Isolines, TessOutput::Points);
    assert_eq!(area(&mut rig), 16);
}

#[test]
fn the_invocation_info_counts_the_vertices_of_the_input_primitive() {
    let mut rig = discarding(Setup::default(), Topology::POINT_LIST);
    let geometry = ".stage geometry; .output_topology points; S2R R0, SR_INVOCATION_INFO; AST a[0x80], R0; OUT.EMIT R3, RZ, 0; EXIT";
    rig.bind_both(&marking_vertex([]), geometry);
    let topologies = [
        (Topology::POINT_LIST, 1),
        (Topology::LINE_STRIP, 2),
        (Topology::TRIANGLE_FAN, 3),
        (Topology::LINE_LIST_WITH_ADJACENCY, 4),
        (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, 6),
    ];
    for (topology, vertices) in topologies {
        rig.context.fixed_state_mut().assembly.topology = topology;
        assert_eq!(rig.capture(vertices, &[recording(0, &[0x80])]).0, [[vertices << 16]]);
    }
}

#[test]
fn the_unwritten_words_of_a_row_have_their_defaults_however_it_is_stored() {
    let branch = "ISETP.NE.AND P0, PT, RZ, c[0x3][0x0], PT; @P0 AST a[0x84], R0; @!P0 AST a[0x84], R0";
    let reads: String = (0..4).map(|word| format!("IPA.CONSTANT R{word}, a[{:#x}];", 0x80 + word * 4)).collect();
    let mut rig = Rig::new(Setup::default());
    rig.bind_words(Stage::Vertex, 3, &[0, shade_bits(5)]);
    rig.bind_both(&format!("{FULL_SCREEN} MOV R0, c[0x3][0x4]; AST a[0x80], R0; {branch}; EXIT"), &painting(&reads));
    assert_eq!(rig.pixel(), [5, 5, 0, 255]);
}
