//! What reaches the rasteriser and the fragment stage.

use heaviside::ash::vk::{self, PrimitiveTopology as Topology};
use heaviside::recompiler::DepthMode;
use heaviside::{Draw, DynamicStates, VertexAttribute, VertexBinding};
use heaviside_testkit::Random;

use super::copying;
use crate::kit::canvas::Pixel;
use crate::kit::console::FULL_SCREEN;
use crate::kit::{Rig, Setup, bytes_of, painting, shade};

const POSITION: [u32; 4] = [0x70, 0x74, 0x78, 0x7c];

/// Takes attribute 0 for its position, and hands it on as generic 0 too.
const PLACING: &str = ".stage vertex; ALD.128 R0, a[0x80]; AST.128 a[0x70], R0; AST.128 a[0x80], R0; EXIT";

/// Code that paints the integer at `address` into a channel.
fn showing(channel: u32, address: u32) -> String {
    format!("IPA.CONSTANT R4, a[{address:#x}]; I2F.F32.U32 R4, R4; FMUL32I R{channel}, R4, {}\n", shade(1))
}

/// Draws 18 scattered vertices.
fn scatter(rig: &mut Rig, topology: Topology) -> Vec<Pixel> {
    let mut random = Random::new(4);
    let positions: Vec<_> = (0..54).map(|_| (random.below(200) as f32 / 100.0 - 1.0).to_bits()).collect();
    let fixed = rig.context.fixed_state_mut();
    fixed.assembly.topology = topology;
    fixed.vertex_input.attributes[0] = VertexAttribute { format: vk::Format::R32G32B32_SFLOAT, offset: 0, binding: 0 };
    fixed.vertex_input.bindings[0] = VertexBinding { stride: 12, ..Default::default() };
    let mut draw = Draw::new(18);
    draw.vertex_buffers[0] = rig.draw_buffer(&bytes_of(&positions)).from(0);
    rig.execute(draw)
}

#[test]
fn culling_flat_inputs_and_the_depth_range_are_as_on_the_device() {
    let emits: String = [0, 1, 2, 0]
        .map(|corner| copying(corner, &[&POSITION[..], &[0x80, 0x84]].concat()))
        .join("OUT.EMIT R3, RZ, 0\n");
    // The fourth vertex is moved, and makes a second triangle. The other five are never emitted.
    let geometry = format!(
        ".stage geometry; .output_topology triangle_strip; .max_output_vertices 9
        {emits} AST a[0x70], RZ; AST a[0x80], RZ; OUT.EMIT R3, RZ, 0; EXIT"
    );
    let fragment = painting("IPA.CONSTANT R0, a[0x80]; IPA.CONSTANT R1, a[0x84]; MOV32I R3, 1.0");
    let [wanted, pictures @ ..] =
        [Setup::default(), Setup::narrowed("moltenvk"), Setup::narrowed("minimal")].map(|setup| {
            let mut rig = Rig::new(setup);
            rig.context.shader_state_mut().depth_mode = DepthMode::MinusOneToOne;
            rig.context.fixed_state_mut().raster.cull_mode = vk::CullModeFlags::BACK;
            rig.bind_both(PLACING, &fragment);
            rig.bind(&geometry);
            [Topology::TRIANGLE_STRIP, Topology::TRIANGLE_FAN].map(|topology| scatter(&mut rig, topology))
        });
    assert!(wanted.iter().all(|picture| picture.iter().filter(|pixel| pixel[3] != 0).count() > 200));
    assert!(pictures.iter().all(|got| *got == wanted));
}

#[test]
fn adjacency_and_primitive_ids_need_no_geometry_stage() {
    let [wanted, got] = [Setup::default(), Setup::narrowed("minimal")].map(|setup| {
        let mut rig = Rig::new(setup);
        rig.context.shader_state_mut().depth_mode = DepthMode::MinusOneToOne;
        rig.bind_both(PLACING, &painting(&(showing(0, 0x60) + "MOV32I R3, 1.0")));
        [Topology::TRIANGLE_STRIP, Topology::TRIANGLE_LIST_WITH_ADJACENCY, Topology::LINE_LIST, Topology::POINT_LIST]
            .map(|topology| scatter(&mut rig, topology))
    });
    assert!(wanted.iter().all(|picture| picture.iter().any(|pixel| pixel[0] == 2)));
    assert!(got == wanted);
}

/// Draws its triangle with these numbers.
fn routing(primitive_id: u32, viewport: u32) -> String {
    let numbers = format!("MOV R0, {primitive_id}; AST a[0x60], R0; MOV R0, {viewport}; AST a[0x68], R0");
    let emits: String = (0..3).map(|corner| copying(corner, &POSITION) + &numbers + "; OUT.EMIT R3, RZ, 0\n").collect();
    format!(".stage geometry; .output_topology triangle_strip; .max_output_vertices 3\n{emits} EXIT")
}

#[test]
fn a_geometry_program_picks_the_viewport_and_the_primitive_id() {
    let mut rig = Rig::new(Setup::narrowed("moltenvk"));
    rig.context.fixed_state_mut().raster.viewports = 2;
    rig.bind_both(
        &format!("{FULL_SCREEN} EXIT"),
        &painting(&[showing(0, 0x60), showing(1, 0x64), showing(2, 0x68)].concat()),
    );
    rig.bind(&routing(77, 1));
    let host = rig.host.clone();
    // SAFETY: the device has several viewports.
    let pixels = rig.execute_with(Draw::new(3), |commands, _| unsafe {
        let corner = vk::Viewport { width: 2.0, height: 1.0, max_depth: 1.0, ..Default::default() };
        host.raw().cmd_set_viewport(commands, 1, &[corner]);
        host.raw().cmd_set_scissor(commands, 1, &[vk::Extent2D { width: 2, height: 1 }.into()]);
    });
    assert_eq!(pixels[..3], [[77, 0, 1, 0], [77, 0, 1, 0], [0; 4]]);
}

#[test]
fn a_dynamic_topology_is_set_from_the_redraw() {
    let mut setup = Setup::narrowed("moltenvk");
    setup.options.dynamic_states = DynamicStates::TOPOLOGY;
    let mut rig = Rig::new(setup);
    rig.bind_both(&format!("{FULL_SCREEN} EXIT"), &painting(&showing(0, 0x60)));
    rig.bind(&routing(9, 0));
    let host = rig.host.clone();
    for topology in [Topology::TRIANGLE_LIST, Topology::TRIANGLE_FAN] {
        rig.context.fixed_state_mut().assembly.topology = topology;
        // SAFETY: the topology is dynamic.
        let set = |commands, topology| unsafe { host.raw().cmd_set_primitive_topology(commands, topology) };
        assert!(rig.execute_with(Draw::new(3), set).iter().all(|pixel| *pixel == [9, 0, 0, 0]));
    }
    assert_eq!(rig.manager.counters().modules_translated, 4);
}

#[test]
fn points_keep_their_size_and_only_stream_0_is_drawn() {
    let geometry = ".stage geometry; .output_topology points; .max_output_vertices 4
        MOV R4, RZ; MOV R5, RZ; MOV R6, RZ; MOV32I R7, 1.0; AST.128 a[0x70], R4
        MOV32I R0, 4.0; AST a[0x6c], R0; OUT.EMIT R3, RZ, 0
        MOV32I R0, 8.0; AST a[0x6c], R0; OUT.EMIT R3, RZ, 1; EXIT";
    // This device has a geometry stage, but no point size in it.
    let mut rig = Rig::new(Setup::narrowed("adreno"));
    rig.context.fixed_state_mut().assembly.topology = Topology::POINT_LIST;
    rig.bind_both(PLACING, &painting("MOV32I R0, 1.0"));
    rig.bind(geometry);
    assert_eq!(rig.execute(Draw::new(1)).iter().filter(|pixel| pixel[0] != 0).count(), 16);
}
