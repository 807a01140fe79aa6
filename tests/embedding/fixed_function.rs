//! The fixed-function state, static and dynamic.

use heaviside::ash::vk;
use heaviside::recompiler::{DepthMode, Stage};
use heaviside::{BlendEquation, DynamicStates, Error, FixedState, StencilFace, VertexAttribute, VertexBinding};

use crate::kit::console::FULL_SCREEN;
use crate::kit::{Rig, Setup, fragment, painting, shade, vertex};

/// Has every draw of `finish_with` land on the first pixel.
fn on_first_pixel(rig: &Rig) -> impl FnMut(vk::CommandBuffer, usize) + use<> {
    let (host, pixel) = (rig.host.clone(), vk::Extent2D { width: 1, height: 1 });
    // SAFETY: the command buffer is recording.
    move |commands, _| unsafe { host.raw().cmd_set_scissor(commands, 0, &[pixel.into()]) }
}

#[test]
fn colours_blend() {
    for setup in Setup::every_path() {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(50), &fragment(30));
        rig.draw();
        let blend = &mut rig.context.fixed_state_mut().blend.targets[0];
        blend.enable = true;
        blend.color.destination = vk::BlendFactor::ONE;
        blend.alpha = BlendEquation { op: vk::BlendOp::REVERSE_SUBTRACT, ..blend.color };
        rig.bind(&vertex(20));
        rig.draw();
        assert_eq!(rig.finish_with(on_first_pixel(&rig))[0], [0, 0, 60, 30]);
    }
}

#[test]
fn a_second_source_blends() {
    let mut rig = Rig::new(Setup::default());
    let outputs =
        format!(".color_mask 0xff; MOV32I R0, 1.0; MOV32I R4, {}; MOV R5, RZ; MOV R6, RZ; MOV R7, RZ", shade(77));
    rig.bind_both(&vertex(0), &painting(&outputs));
    let blend = &mut rig.context.fixed_state_mut().blend.targets[0];
    (blend.enable, blend.color.source) = (true, vk::BlendFactor::SRC1_COLOR);
    assert_eq!(rig.pixel(), [77, 0, 0, 0]);
}

#[test]
fn components_that_the_program_leaves_out_are_kept() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(50), &fragment(30));
    rig.draw();
    rig.bind(".stage fragment; .color_mask 0x1; MOV32I R0, 1.0; EXIT");
    assert_eq!(rig.draw().color_components(), 1);
    rig.context.bind_program(Stage::Fragment, None);
    rig.draw();
    assert_eq!(rig.finish_with(on_first_pixel(&rig))[0], [255, 0, 30, 50]);
}

#[test]
fn depth_is_tested_in_either_range() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        let depth = &mut rig.context.fixed_state_mut().depth_stencil;
        (depth.depth_test, depth.depth_write, depth.depth_compare) = (true, true, vk::CompareOp::LESS);
        // The programs give 0.5, which lies at 0.75 in OpenGL's range.
        for (mark, mode) in [(1, DepthMode::MinusOneToOne), (2, DepthMode::ZeroToOne), (3, DepthMode::ZeroToOne)] {
            rig.context.shader_state_mut().depth_mode = mode;
            rig.bind_both(&vertex(0), &fragment(mark));
            rig.draw();
        }
        assert_eq!(rig.finish_with(on_first_pixel(&rig))[0], [0, 0, 2, 0]);
    }
}

#[test]
fn the_stencil_takes_each_outcome_by_face() {
    use vk::{CompareOp as Compare, StencilOp as Op};
    let face = |compare, fail, depth_fail, pass| StencilFace { compare, fail, depth_fail, pass };
    let (raise, lower, invert) = (Op::INCREMENT_AND_WRAP, Op::DECREMENT_AND_WRAP, Op::INVERT);
    // The stencil starts at 0 and the reference is 5.
    let cases = [
        (face(Compare::ALWAYS, lower, raise, Op::REPLACE), Compare::ALWAYS, 5),
        (face(Compare::GREATER, lower, raise, invert), Compare::NEVER, 1),
        (face(Compare::LESS, lower, raise, Op::REPLACE), Compare::ALWAYS, 255),
    ];
    for setup in Setup::every_path() {
        let mut rig = Rig::new(Setup { depth_stencil: vk::Format::D32_SFLOAT_S8_UINT, ..setup });
        rig.bind(&vertex(0));
        let marks = [1, 2].map(|mark| rig.load(&fragment(mark)).1);
        for ((tested, depth_compare, wanted), is_front) in cases.into_iter().flat_map(|it| [(it, true), (it, false)]) {
            let mut draw = |mark: usize, own: StencilFace, depth_compare| {
                rig.context.bind_program(Stage::Fragment, Some(marks[mark]));
                let FixedState { raster, depth_stencil: tests, .. } = rig.context.fixed_state_mut();
                // The triangle is clockwise.
                raster.front_face = if is_front { vk::FrontFace::CLOCKWISE } else { vk::FrontFace::COUNTER_CLOCKWISE };
                (tests.depth_test, tests.depth_compare, tests.stencil_test) = (true, depth_compare, true);
                (tests.front, tests.back) =
                    if is_front { (own, Default::default()) } else { (Default::default(), own) };
                rig.draw();
            };
            draw(0, tested, depth_compare);
            draw(1, face(Compare::EQUAL, Op::KEEP, Op::KEEP, Op::KEEP), Compare::ALWAYS);
            // The second draw shows only if its reference is what the first one left.
            let (host, mut to_first_pixel, both) =
                (rig.host.clone(), on_first_pixel(&rig), vk::StencilFaceFlags::FRONT_AND_BACK);
            // SAFETY: the command buffer is recording.
            let pixels = rig.finish_with(|commands, draw| unsafe {
                to_first_pixel(commands, draw);
                host.raw().cmd_set_stencil_compare_mask(commands, both, 0xff);
                host.raw().cmd_set_stencil_write_mask(commands, both, 0xff);
                host.raw().cmd_set_stencil_reference(commands, both, [5, wanted][draw]);
            });
            assert_eq!(pixels[0], [0, 0, 2, 0], "{tested:?}, front: {is_front}");
        }
    }
}

#[test]
fn a_logic_op_takes_the_place_of_blending() {
    let (stored, drawn) = (0b0101_1100, 0b0011_1010);
    let cases = [
        (vk::LogicOp::CLEAR, 0),
        (vk::LogicOp::XOR, drawn ^ stored),
        (vk::LogicOp::AND_REVERSE, drawn & !stored),
        (vk::LogicOp::OR_INVERTED, !drawn | stored),
    ];
    for setup in Setup::every_path() {
        let mut rig = Rig::new(setup);
        for (logic_op, wanted) in cases {
            rig.context.fixed_state_mut().blend = Default::default();
            rig.bind_both(&vertex(0), &fragment(stored));
            rig.draw();
            let blend = &mut rig.context.fixed_state_mut().blend;
            (blend.logic_op_enable, blend.logic_op) = (true, logic_op);
            (blend.targets[0].enable, blend.targets[0].color.destination) = (true, vk::BlendFactor::ONE);
            rig.bind(&fragment(drawn));
            rig.draw();
            assert_eq!(rig.finish_with(on_first_pixel(&rig))[0][2], wanted, "{logic_op:?}");
        }
    }
}

#[test]
fn samples_are_masked() {
    for render_pass in [false, true] {
        let mut rig = Rig::new(Setup { samples: vk::SampleCountFlags::TYPE_4, render_pass, ..Setup::default() });
        rig.bind_both(&vertex(0), &fragment(200));
        rig.draw();
        rig.context.fixed_state_mut().multisample.sample_mask = 0b0100;
        rig.draw();
        rig.context.fixed_state_mut().multisample.alpha_to_coverage = true;
        rig.draw();
        assert_eq!(rig.finish(), [[0, 0, 200, 0], [0, 0, 50, 0], [0; 4]]);
    }
}

#[test]
fn dynamic_state_makes_no_new_pipeline() {
    for (dynamic_states, pipelines) in [(DynamicStates::empty(), 2), (DynamicStates::CULL_MODE, 1)] {
        let mut rig = Rig::new(Setup::with(|options| options.dynamic_states = dynamic_states));
        rig.bind_both(&vertex(0), &fragment(1));
        let modes = [vk::CullModeFlags::NONE, vk::CullModeFlags::FRONT_AND_BACK];
        for mode in modes {
            rig.context.fixed_state_mut().raster.cull_mode = mode;
            rig.draw();
        }
        let host = rig.host.clone();
        let pixels = rig.finish_with(|commands, draw| {
            if !dynamic_states.is_empty() {
                // SAFETY: the device has extended dynamic state.
                unsafe { host.raw().cmd_set_cull_mode(commands, modes[draw]) };
            }
        });
        assert_eq!(pixels, [[0, 0, 1, 0], [0; 4]]);
        assert_eq!(rig.work_done()[2], pipelines);
    }
}

#[test]
fn dynamic_discard_leaves_the_fragment_program_unread() {
    let mut rig = Rig::new(Setup::with(|options| options.dynamic_states = DynamicStates::DISCARD));
    rig.bind_both(&vertex(0), &fragment(1));
    for discard in [true, false] {
        rig.context.fixed_state_mut().raster.discard = discard;
        rig.draw();
        assert_eq!(rig.done().programs_parsed, 1);
    }
    let host = rig.host.clone();
    // SAFETY: the device has the second extended dynamic state.
    let pixels =
        rig.finish_with(|commands, draw| unsafe { host.raw().cmd_set_rasterizer_discard_enable(commands, draw == 0) });
    assert_eq!(pixels, [[0; 4], [0, 0, 1, 0]]);
}

#[test]
fn all_extended_dynamic_states_make_a_valid_pipeline() {
    let states = DynamicStates::EXTENDED | DynamicStates::EXTENDED_2 | DynamicStates::VERTEX_INPUT;
    let mut rig = Rig::new(Setup::with(|options| {
        options.dynamic_states = states | DynamicStates::BLEND | DynamicStates::WRITE_MASK
    }));
    rig.bind_both(&vertex(0), &fragment(1));
    let first = rig.prepare().unwrap().pipeline();
    let FixedState { assembly, raster, depth_stencil, blend, .. } = rig.context.fixed_state_mut();
    (assembly.topology, assembly.primitive_restart) = (vk::PrimitiveTopology::TRIANGLE_FAN, true);
    (raster.front_face, raster.depth_bias, raster.viewports) = (vk::FrontFace::CLOCKWISE, true, 4);
    (depth_stencil.depth_test, depth_stencil.depth_bounds_test, depth_stencil.stencil_test) = (true, true, true);
    (blend.targets[0].enable, blend.targets[0].write_mask) = (true, vk::ColorComponentFlags::G);
    assert_eq!(rig.prepare().unwrap().pipeline(), first);
    rig.manager.wait_idle();
    assert_eq!(rig.done().pipelines_optimized, 1);
}

#[test]
fn state_that_cannot_matter_makes_no_new_pipeline() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &fragment(1));
    let first = rig.draw().pipeline();
    let FixedState { vertex_input, depth_stencil, blend, .. } = rig.context.fixed_state_mut();
    vertex_input.attributes[5].format = vk::Format::R32_SINT;
    (depth_stencil.depth_compare, depth_stencil.stencil_test) = (vk::CompareOp::GREATER, true);
    (blend.targets[0].color.op, blend.targets[3].enable) = (vk::BlendOp::MAX, true);
    assert_eq!(rig.draw().pipeline(), first);
}

#[test]
fn scaled_attributes_work_with_and_without_the_formats() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        let scaled = format!(
            "{FULL_SCREEN} ALD R0, a[0xa0]; FMUL32I R0, R0, {}; AST a[0x80], R0; ALD R1, a[0xbc]; AST a[0x90], R1; EXIT",
            shade(1)
        );
        rig.bind_both(&scaled, &fragment(0));
        let input = &mut rig.context.fixed_state_mut().vertex_input;
        input.attributes[2] = VertexAttribute { format: vk::Format::R8_USCALED, offset: 1, binding: 3 };
        input.bindings[3] = VertexBinding { stride: 4, per_instance: true, divisor: 1 };
        assert_eq!(rig.draw().vertex_inputs() & 0b111, 0b100);
        let (host, buffer) =
            (rig.host.clone(), rig.host.buffer(&[1, 42, 3, 4], vk::BufferUsageFlags::VERTEX_BUFFER).unwrap());
        // SAFETY: the buffer holds the one instance.
        let pixels = rig
            .finish_with(|commands, _| unsafe { host.raw().cmd_bind_vertex_buffers(commands, 3, &[buffer.raw], &[0]) });
        assert_eq!(pixels, [[42, 0, 0, 255]]);
    }
}

#[test]
fn state_that_the_device_cannot_take_never_reaches_it() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &fragment(1));
    let good = *rig.context.fixed_state();
    let spoilers: [fn(&mut FixedState); 7] = [
        |state| state.assembly.topology = vk::PrimitiveTopology::PATCH_LIST,
        |state| state.assembly.topology = vk::PrimitiveTopology::from_raw(-7),
        |state| state.raster.viewports = 0,
        |state| state.targets.colors[1] = vk::Format::BC1_RGB_UNORM_BLOCK,
        |state| state.targets.colors[1] = vk::Format::from_raw(123_456),
        |state| state.targets.depth_stencil = vk::Format::R8_UNORM,
        |state| state.targets.samples = vk::SampleCountFlags::from_raw(3),
    ];
    for spoil in spoilers {
        spoil(rig.context.fixed_state_mut());
        assert!(matches!(rig.prepare(), Err(Error::Invalid(_) | Error::Unsupported(_))));
        *rig.context.fixed_state_mut() = good;
    }
    assert_eq!(rig.pixel(), [0, 0, 1, 0]);
}

#[test]
fn an_old_device_asks_for_a_render_pass_callback() {
    let mut rig = Rig::new(Setup { render_pass: false, ..Setup::minimal() });
    rig.bind_both(&vertex(0), &fragment(1));
    assert!(rig.prepare().unwrap_err().to_string().contains("no render pass callback"));
}
