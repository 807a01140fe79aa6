//! Which vertices make which primitives, and in what order those come out.

use heaviside::ash::vk::PrimitiveTopology as Topology;
use heaviside::recompiler::{AttributeSet, InputTopology};
use heaviside::{BufferRange, Draw};
use heaviside_testkit::Random;

use super::{NUMBERING, copying, native_and_emulated};
use crate::kit::feedback::{discarding, recording};
use crate::kit::{Rig, Setup};

/// Each with the vertices of its primitives.
const TOPOLOGIES: [(Topology, u32); 10] = [
    (Topology::POINT_LIST, 1),
    (Topology::LINE_LIST, 2),
    (Topology::LINE_STRIP, 2),
    (Topology::TRIANGLE_LIST, 3),
    (Topology::TRIANGLE_STRIP, 3),
    (Topology::TRIANGLE_FAN, 3),
    (Topology::LINE_LIST_WITH_ADJACENCY, 4),
    (Topology::LINE_STRIP_WITH_ADJACENCY, 4),
    (Topology::TRIANGLE_LIST_WITH_ADJACENCY, 6),
    (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, 6),
];

/// Emits each vertex of its primitive as a point, with the primitive id as generic 0's z.
fn listing(corners: u32) -> String {
    let emit = |corner| copying(corner, &[0x80, 0x84]) + "ALD R0, a[0x60]; AST a[0x88], R0; OUT.EMIT R3, RZ, 0\n";
    let emits: String = (0..corners).map(emit).collect();
    format!(".stage geometry; .output_topology points; .max_output_vertices {corners}\n{emits} EXIT")
}

/// `draw` with these indices, which start `lead` bytes into their buffer.
fn indexed(rig: &Rig, draw: Draw, indices: &[u32], index_bytes: usize, lead: usize) -> Draw {
    let mut bytes = vec![0xee; lead];
    bytes.extend(indices.iter().flat_map(|index| index.to_le_bytes().into_iter().take(index_bytes)));
    let size = (bytes.len() - lead) as u64;
    bytes.resize(bytes.len().next_multiple_of(4) + 4, 0xee);
    let indices = BufferRange { size, ..rig.draw_buffer(&bytes).from(lead as u64) };
    Draw { indices, index_bytes: index_bytes as u32, ..draw }
}

/// Runs draws of each kind on both rigs, which must record the same.
fn compare(rigs: &mut [Rig; 2], addresses: &[u32], random: &mut Random) {
    for (index_bytes, restarts, last) in
        [(0, false, false), (0, false, true), (2, false, false), (2, true, false), (4, true, true)]
    {
        let (count, first, instances) = (random.within(24..48), random.below(4), random.within(1..3));
        let draw = Draw { first, instances, first_instance: 3, vertex_offset: 7, ..Draw::new(count) };
        let indices: Vec<_> = (0..first + count)
            .map(|_| if restarts && random.one_in(12) { u32::MAX } else { random.below(999) })
            .collect();
        let [wanted, got] = rigs.each_mut().map(|rig| {
            let fixed = rig.context.fixed_state_mut();
            (fixed.assembly.primitive_restart, fixed.raster.provoking_vertex_last) = (restarts, last);
            let draw = if index_bytes == 0 { draw } else { indexed(rig, draw, &indices, index_bytes, index_bytes * 3) };
            rig.capture_draw(draw, &[recording(0, addresses)]).0
        });
        let topology = rigs[0].context.fixed_state().assembly.topology;
        assert!(!wanted[0].is_empty());
        assert_eq!(got, wanted, "{topology:?}, {index_bytes}-byte indices {indices:?}, {restarts}, {last}");
    }
}

#[test]
fn a_geometry_program_gets_the_vertices_that_the_device_would_give_it() {
    let (mut rigs, mut random) = (native_and_emulated(Topology::POINT_LIST), Random::new(1));
    for (topology, corners) in TOPOLOGIES {
        for rig in &mut rigs {
            rig.context.fixed_state_mut().assembly.topology = topology;
            rig.bind_both(NUMBERING, &listing(corners));
        }
        compare(&mut rigs, &[0x80, 0x84], &mut random);
    }
}

#[test]
fn without_one_each_primitive_is_recorded_less_its_neighbours() {
    let (mut rigs, mut random) = (native_and_emulated(Topology::POINT_LIST), Random::new(2));
    rigs.iter_mut().for_each(|rig| _ = rig.bind(NUMBERING));
    for (topology, _) in TOPOLOGIES {
        rigs.iter_mut().for_each(|rig| rig.context.fixed_state_mut().assembly.topology = topology);
        compare(&mut rigs, &[0x80, 0x84], &mut random);
    }
}

#[test]
fn primitive_ids_run_on_over_restarts_and_start_again_in_each_instance() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::LINE_STRIP);
    rig.context.fixed_state_mut().assembly.primitive_restart = true;
    rig.bind_both(NUMBERING, &listing(1));
    let draw = Draw { instances: 2, vertex_offset: -1, ..Draw::new(10) };
    let draw = indexed(&rig, draw, &[0xff, 5, 6, 7, 0xff, 8, 0xff, 0xff, 3, 2], 1, 3);
    let wanted = [[4, 0, 0], [5, 0, 1], [2, 0, 2], [4, 1, 0], [5, 1, 1], [2, 1, 2]];
    assert_eq!(rig.capture_draw(draw, &[recording(0, &[0x80, 0x84, 0x88])]).0, [wanted.concat()]);
}

#[test]
fn both_triangles_of_a_quad_have_its_id() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::TRIANGLE_LIST);
    rig.context.shader_state_mut().topology = InputTopology::Quads;
    rig.bind_both(NUMBERING, &listing(1));
    assert_eq!(rig.capture(12, &[recording(0, &[0x88])]).0, [[0, 0, 1, 1]]);
}

#[test]
fn a_long_draw_with_many_restarts_keeps_its_order() {
    let (mut rig, mut random) = (discarding(Setup::narrowed("minimal"), Topology::TRIANGLE_FAN), Random::new(3));
    rig.context.fixed_state_mut().assembly.primitive_restart = true;
    rig.bind(NUMBERING);
    let indices: Vec<_> = (0..20_000)
        .map(|index| if random.one_in(if index < 9000 { 5 } else { 300 }) { u32::MAX } else { index })
        .collect();
    let fans = indices.split(|&index| index == u32::MAX).filter_map(<[_]>::split_first);
    let wanted: Vec<_> = fans.flat_map(|(&hub, rim)| rim.windows(2).flat_map(move |it| [it[0], it[1], hub])).collect();
    let draw = indexed(&rig, Draw::new(indices.len() as u32), &indices, 4, 0);
    assert!(rig.capture_draw(draw, &[recording(0, &[0x80])]).0 == [wanted]);
}

/// Each invocation emits as many vertices as its input's number, with a cut after the fourth. It may emit 9.
fn stripping(topology: &str) -> String {
    format!(
        ".stage geometry; .output_topology {topology}; .max_output_vertices 9; .threads_per_primitive 3
        ALD R4, a[0x80]; S2R R5, SR_INVOCATION_ID; MOV R6, RZ
        again: ISETP.GE.AND P0, PT, R6, R4, PT; @P0 EXIT
        AST a[0x80], R4; AST a[0x84], R5; AST a[0x88], R6; OUT.EMIT R3, RZ, 0
        ISETP.EQ.AND P0, PT, R6, 3, PT; @P0 OUT.CUT R3, RZ, 0
        IADD R6, R6, 1; BRA again"
    )
}

#[test]
fn strips_are_cut_in_the_order_of_primitives_and_invocations() {
    let mut rigs = native_and_emulated(Topology::POINT_LIST);
    for (topology, last) in
        [("points", false), ("line_strip", false), ("triangle_strip", false), ("triangle_strip", true)]
    {
        let [wanted, got] = rigs.each_mut().map(|rig| {
            rig.context.fixed_state_mut().raster.provoking_vertex_last = last;
            rig.bind_both(NUMBERING, &stripping(topology));
            rig.capture(12, &[recording(0, &[0x80, 0x84, 0x88])]).0
        });
        assert!(wanted[0].len() > 500);
        assert_eq!(got, wanted, "{topology}");
    }
}

#[test]
fn a_passthrough_program_adds_to_the_vertices_of_its_primitive() {
    let mut rig = discarding(Setup::narrowed("moltenvk"), Topology::TRIANGLE_LIST_WITH_ADJACENCY);
    let mut passed = AttributeSet::default();
    passed.insert(0x80);
    rig.context.shader_state_mut().passthrough = passed;
    rig.bind_both(NUMBERING, ".stage geometry; .passthrough; ALD R0, a[0x60]; IADD R0, R0, 5; AST a[0x90], R0; EXIT");
    let wanted = [[0, 5, 0], [2, 5, 0], [4, 5, 0], [6, 6, 0], [8, 6, 0], [10, 6, 0]].concat().repeat(2);
    let draw = Draw { instances: 2, ..Draw::new(12) };
    assert_eq!(rig.capture_draw(draw, &[recording(0, &[0x80, 0x90, 0x84])]).0, [wanted]);
}
