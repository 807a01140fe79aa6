//! Which vertices make each primitive, in the order that Vulkan gives them to a geometry shader.

use ash::vk::PrimitiveTopology as Topology;
use heaviside_recompiler::prepass::layout::AssembleJob;

const HUB: i32 = AssembleJob::HUB;

/// The corners of a primitive, and the part of a job that follows from the topology.
/// Only a geometry program is given the adjacent vertices.
pub(super) fn describe(topology: Topology, keeps_last: bool, keeps_adjacency: bool) -> Option<(u32, AssembleJob)> {
    let (first_vertices, step) = match topology {
        Topology::POINT_LIST => (1, 1),
        Topology::LINE_LIST => (2, 2),
        Topology::LINE_STRIP => (2, 1),
        Topology::TRIANGLE_LIST => (3, 3),
        Topology::TRIANGLE_STRIP | Topology::TRIANGLE_FAN => (3, 1),
        Topology::LINE_LIST_WITH_ADJACENCY => (4, 4),
        Topology::LINE_STRIP_WITH_ADJACENCY => (4, 1),
        Topology::TRIANGLE_LIST_WITH_ADJACENCY => (6, 6),
        Topology::TRIANGLE_STRIP_WITH_ADJACENCY => (6, 2),
        _ => return None,
    };
    let kept: &[usize] = match first_vertices {
        4 if !keeps_adjacency => &[1, 2],
        6 if !keeps_adjacency => &[0, 2, 4],
        all => &[0, 1, 2, 3, 4, 5][..all as usize],
    };
    let corners = std::array::from_fn(|row| {
        let all = vertices(topology, keeps_last, [1, 2, 4].map(|bit| row & bit != 0));
        std::array::from_fn(|corner| kept.get(corner).map_or(0, |&kept| all[kept]))
    });
    Some((kept.len() as u32, AssembleJob { first_vertices, step, corners, ..AssembleJob::default() }))
}

fn vertices(topology: Topology, keeps_last: bool, [is_odd, is_first, is_last]: [bool; 3]) -> [i32; 6] {
    // At the ends of a strip, the neighbour is the spare vertex there rather than a corner of the next triangle.
    let (before, after) = (if is_first { 1 } else { -2 }, if is_last { 5 } else { 6 });
    match (topology, is_odd, keeps_last) {
        (Topology::TRIANGLE_STRIP, true, false) => [0, 2, 1, 0, 0, 0],
        (Topology::TRIANGLE_STRIP, true, true) => [1, 0, 2, 0, 0, 0],
        (Topology::TRIANGLE_FAN, _, false) => [1, 2, HUB, 0, 0, 0],
        (Topology::TRIANGLE_FAN, _, true) => [HUB, 1, 2, 0, 0, 0],
        (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, false, _) => [0, before, 2, after, 4, 3],
        (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, true, false) => [0, 3, 4, after, 2, before],
        (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, true, true) => [2, before, 0, 3, 4, after],
        _ => [0, 1, 2, 3, 4, 5],
    }
}
