//! Passthrough geometry programs, and the layer and the viewport on their way through the stages.

use std::sync::{Arc, Mutex};

use heaviside::Draw;
use heaviside::ash::vk::{self, PrimitiveTopology as Topology};
use heaviside::recompiler::{AttributeSet, Stage, TessDomain, TessOutput};

use crate::kit::console::FULL_SCREEN;
use crate::kit::feedback::{discarding, marking, marking_vertex, marks, recording};
use crate::kit::images::{Shape, grid};
use crate::kit::{Rig, Setup, painting, shade};

const PASSTHROUGH: &str = ".stage geometry; .passthrough;";

#[test]
fn every_kind_of_primitive_is_handed_on_without_its_neighbours() {
    let cases: [(_, &[u32]); 7] = [
        (Topology::POINT_LIST, &[0, 1, 2, 3, 4, 5]),
        (Topology::LINE_LIST, &[0, 1, 2, 3, 4, 5]),
        (Topology::LINE_STRIP, &[0, 1, 1, 2, 2, 3, 3, 4, 4, 5]),
        (Topology::LINE_LIST_WITH_ADJACENCY, &[1, 2]),
        (Topology::LINE_STRIP_WITH_ADJACENCY, &[1, 2, 2, 3, 3, 4]),
        (Topology::TRIANGLE_LIST, &[0, 1, 2, 3, 4, 5]),
        (Topology::TRIANGLE_LIST_WITH_ADJACENCY, &[0, 2, 4]),
    ];
    let addresses = [0x68, 0x6c, 0x70, 0x74, 0x78, 0x7c, 0x84, 0x1f8, 0x280, 0x2c4, 0x2e8, 0x304, 0x3a0];
    let mut rig = discarding(Setup::default(), Topology::POINT_LIST);
    rig.bind_both(&marking_vertex(addresses), &format!("{PASSTHROUGH} EXIT"));
    for (topology, vertices) in cases {
        rig.context.fixed_state_mut().assembly.topology = topology;
        let (got, _) = rig.capture(6, &[recording(0, &addresses)]);
        assert_eq!(got, [marks(vertices.iter().copied(), &addresses)], "{topology:?}");
    }
}

#[test]
fn what_the_program_writes_goes_for_every_vertex_on_every_path() {
    let mut rig = discarding(Setup::default(), Topology::LINE_LIST);
    let own = "ALD R0, a[0x60]; MOV R1, 1; ALD R2, a[0x80], R1; AST a[0x68], R0; AST a[0x84], R2
        ISETP.EQ.AND P0, PT, R0, RZ, PT; @P0 EXIT; MOV R0, 7; AST a[0x84], R0; OUT.EMIT R3, RZ, 0; EXIT";
    rig.bind_both(&marking_vertex([0x80, 0x84]), &format!("{PASSTHROUGH} {own}"));
    let (got, _) = rig.capture(4, &[recording(0, &[0x80, 0x84, 0x68, 0x60])]);
    assert_eq!(got, [[[0x8000, 0x8001, 0, 0], [0x8001, 0x8001, 0, 0], [0x8002, 7, 1, 1], [0x8003, 7, 1, 1]].concat()]);
}

#[test]
fn the_mask_says_what_reaches_the_fragment_stage() {
    let mut rig = Rig::new(Setup::default());
    let stores = format!("MOV32I R0, {}; AST a[0x80], R0; AST a[0x90], R0; AST a[0x280], R0; EXIT", shade(9));
    let reads = "IPA.CONSTANT R0, a[0x80]; IPA.CONSTANT R1, a[0x90]; IPA.CONSTANT R2, a[0x280]";
    rig.bind_both(&format!("{FULL_SCREEN} {stores}"), &painting(reads));
    rig.bind(&format!("{PASSTHROUGH} EXIT"));
    for left_out in [0x100, 0x80, 0x280] {
        rig.context.shader_state_mut().passthrough = !AttributeSet::of(left_out);
        rig.draw();
    }
    assert_eq!(rig.finish(), [[9, 9, 9, 0], [0, 9, 9, 0], [9, 9, 0, 0]]);
}

#[test]
fn tessellated_primitives_are_handed_on() {
    let mut rig = discarding(Setup::default(), Topology::PATCH_LIST);
    rig.context.fixed_state_mut().assembly.patch_vertices = 1;
    rig.bind_both(&marking_vertex([]), &format!("{PASSTHROUGH} EXIT"));
    rig.bind(".stage tess_control; MOV32I R0, 1.0; AST.P a[0x0], R0; AST.P a[0x4], R0; EXIT");
    rig.bind(&format!(".stage tess_eval; ALD R0, a[0x60]; {} EXIT", marking([0x80])));
    for output in [TessOutput::Lines, TessOutput::Points] {
        let tessellation = &mut rig.context.shader_state_mut().tessellation;
        (tessellation.domain, tessellation.output) = (TessDomain::Isolines, output);
        assert_eq!(rig.capture(2, &[recording(0, &[0x80])]).0, [marks([0, 0, 1, 1], &[0x80])]);
    }
}

#[test]
fn a_position_is_read_from_a_block_where_the_driver_needs_that() {
    let setup = Setup { adjust: |profile| profile.quirks.no_bare_position_input = true, ..Setup::narrowed("radv") };
    let (mut rig, position) = (discarding(setup, Topology::LINE_LIST), [0x70, 0x74, 0x78, 0x7c]);
    rig.bind_both(&marking_vertex(position), &format!("{PASSTHROUGH} EXIT"));
    assert_eq!(rig.capture(2, &[recording(0, &position)]).0, [marks(0..2, &position)]);
}

/// A device on which only a geometry stage can choose the viewport.
fn late_viewports() -> Setup {
    Setup { adjust: |profile| profile.traits.multi_viewport = true, ..Setup::narrowed("mali") }
}

#[test]
fn a_geometry_stage_is_generated_only_where_the_vertex_stage_cannot_choose_the_viewport() {
    let generated = [Stage::Vertex, Stage::Geometry, Stage::Fragment];
    for (mut setup, wanted) in
        [(Setup::default(), &[Stage::Vertex, Stage::Fragment][..]), (late_viewports(), &generated)]
    {
        let stages = Arc::new(Mutex::new(Vec::new()));
        let seen = stages.clone();
        setup.options.on_module = Some(Arc::new(move |module| seen.lock().unwrap().push(module.stage.stage)));
        let mut rig = Rig::new(setup);
        let stores = format!("MOV R0, 1; AST a[0x68], R0; MOV32I R0, {}; AST a[0x280], R0; EXIT", shade(9));
        let reads = "IPA.CONSTANT R0, a[0x280]; IPA.CONSTANT R1, a[0x68]; I2F.F32.U32 R1, R1";
        rig.bind_both(&format!("{FULL_SCREEN} {stores}"), &painting(reads));
        rig.context.fixed_state_mut().raster.viewports = 2;
        // The guest's mask is for the guest's programs.
        rig.context.shader_state_mut().passthrough = AttributeSet::default();

        let (host, half) = (rig.host.clone(), vk::Viewport { width: 16.0, height: 32.0, ..Default::default() });
        // SAFETY: the command buffer is recording, and the device has several viewports.
        let picture = rig.picture_with(3, |commands| unsafe {
            host.raw().cmd_set_viewport(commands, 0, &[half, half.x(16.0)]);
            host.raw().cmd_set_scissor(commands, 0, &[vk::Extent2D { width: 32, height: 32 }.into(); 2]);
        });
        assert_eq!(picture, grid(Rig::SIDE, |x, _| if x < 16 { [0; 4] } else { [9, 255, 0, 0] }));
        assert_eq!(*stages.lock().unwrap(), wanted);
    }
}

#[test]
fn feedback_is_recorded_from_a_generated_stage() {
    let (mut rig, addresses) = (discarding(late_viewports(), Topology::TRIANGLE_LIST), [0x84, 0x68, 0x70]);
    rig.bind(&marking_vertex(addresses));
    assert_eq!(rig.capture(3, &[recording(0, &addresses)]).0, [marks(0..3, &addresses)]);
    assert_eq!(rig.done().modules_translated, 2);
}

#[test]
fn a_vertex_program_chooses_the_layer_on_any_device_that_has_layered_drawing() {
    // The last two have a prepass: one for its geometry program, and one for a store that goes nowhere.
    let store = "MOV R2, c[0x0][0x110]; MOV R3, c[0x0][0x114]; STG.E [R2], RZ;";
    for (profile, more, passes_through) in
        [(None, "", false), (Some("mali"), "", false), (Some("moltenvk"), "", true), (Some("mali"), store, false)]
    {
        let mut rig = Rig::new(Setup { profile, ..Setup::default() });
        if passes_through {
            rig.bind(&format!("{PASSTHROUGH} EXIT"));
        }
        let stores = "MOV R0, 2; AST a[0x64], R0; MOV R0, 40; AST a[0x80], R0; EXIT";
        let reads = "IPA.CONSTANT R0, a[0x80]; IPA.CONSTANT R1, a[0x64]; IADD R0, R0, R1";
        rig.bind_both(&format!("{FULL_SCREEN} {more} {stores}"), &painting(reads));
        let targets = &mut rig.context.fixed_state_mut().targets;
        (targets.colors[0], targets.depth_stencil) = (vk::Format::R32_UINT, vk::Format::UNDEFINED);
        let (packet, layers) =
            (rig.prepare_draw(Draw::new(3)).unwrap(), rig.words(Shape { side: 1, levels: 1, layers: 4 }, |_, _, _| 0));
        assert_eq!(packet.has_prepass(), passes_through || !more.is_empty());

        let (device, area) = (rig.host.raw(), vk::Extent2D { width: 1, height: 1 }.into());
        let target = vk::RenderingAttachmentInfo::default().image_view(layers.image.view);
        let targets = [target.image_layout(vk::ImageLayout::GENERAL)];
        let info = vk::RenderingInfo::default().render_area(area).layer_count(4).color_attachments(&targets);
        // SAFETY: the image has the layers and the pipeline's format, and `run` waits.
        let drawn = rig.host.run(|commands| unsafe {
            if packet.has_prepass() {
                rig.recorder.record_prepass(commands, &packet).unwrap();
            }
            device.cmd_begin_rendering(commands, &info);
            rig.recorder.record(commands, &packet).unwrap();
            device.cmd_set_viewport(commands, 0, &[vk::Viewport::default().width(1.0).height(1.0)]);
            device.cmd_set_scissor(commands, 0, &[area]);
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_rendering(commands);
        });
        drawn.unwrap();
        assert_eq!(rig.read_words(&layers), [0, 0, 42, 0]);
    }
}
