//! How primitives become fragments: the provoking vertex, and smooth lines.

use heaviside::Draw;
use heaviside::ash::vk::PrimitiveTopology as Topology;
use heaviside::recompiler::Stage;

use crate::kit::console::FULL_SCREEN;
use crate::kit::{Rig, Setup, painting, shade};

const WHITE: &str = "MOV32I R0, 1.0; MOV32I R3, 1.0";
const PASSTHROUGH: &str = ".stage geometry; .passthrough; EXIT";

/// Gives the corners of [`FULL_SCREEN`] the shades 1, 2 and 3.
fn numbering() -> String {
    let numbered = "ALD R0, a[0x2fc]; IADD R0, R0, 1; I2F.F32.S32 R0, R0";
    format!("{FULL_SCREEN} {numbered}; FMUL32I R0, R0, {}; AST a[0x80], R0; EXIT", shade(1))
}

#[test]
fn flat_inputs_come_from_the_provoking_vertex() {
    // On the last device the geometry program runs in a prepass.
    for setup in Setup::every_path() {
        let mut rig = Rig::new(setup);
        rig.bind_both(&numbering(), &painting("IPA.CONSTANT R0, a[0x80]"));
        for geometry in [None, Some(rig.load(PASSTHROUGH).1)] {
            rig.context.bind_program(Stage::Geometry, geometry);
            for (topology, last, wanted) in [
                (Topology::TRIANGLE_LIST, false, 1),
                (Topology::TRIANGLE_LIST, true, 3),
                (Topology::TRIANGLE_FAN, false, 2),
                (Topology::TRIANGLE_FAN, true, 3),
            ] {
                let fixed = rig.context.fixed_state_mut();
                (fixed.assembly.topology, fixed.raster.provoking_vertex_last) = (topology, last);
                assert_eq!(rig.execute(Draw::new(3))[0][0], wanted, "{topology:?}, last: {last}, {geometry:?}");
            }
        }
    }
}

#[test]
fn a_smooth_line_has_its_coverage_in_alpha() {
    // It runs along the edge between the two middle rows, and so covers half of each.
    let level = format!("{FULL_SCREEN} MOV R5, RZ; AST a[0x74], R5; EXIT");
    for setup in Setup::every_path() {
        let mut rig = Rig::new(setup);
        rig.bind_both(&level, &painting(WHITE));
        let mut alphas = |smooth| {
            let fixed = rig.context.fixed_state_mut();
            (fixed.assembly.topology, fixed.raster.smooth_lines) = (Topology::LINE_LIST, smooth);
            let (picture, side) = (rig.execute(Draw::new(2)), Rig::SIDE as usize);
            [side / 2 - 1, side / 2].map(|row| picture[row * side + 8][3])
        };
        assert!(matches!(alphas(false), [0, 255] | [255, 0]));
        let smooth = alphas(true);
        assert!(smooth.iter().all(|alpha| (64..192).contains(alpha)), "{smooth:?}");
    }
}
