//! Draws a flow graph as SVG: the blocks in a column by address, forward jumps on the right and loops on the left.

use std::fmt::Write;
use std::ops::Range;

use heaviside_recompiler::isa::Listing;

use super::Escaped;

const BOX_WIDTH: usize = 420;
const BOX_HEIGHT: usize = 26;
const ROW_HEIGHT: usize = 44;
const LANE_WIDTH: usize = 12;
/// Jumps share lanes past this many, so that the picture stays narrow.
const MAX_LANES: usize = 16;

/// A jump that does not go to the next row.
struct Arc {
    from: usize,
    to: usize,
    lane: usize,
}

pub(super) fn graph(blocks: &[(Range<u32>, Vec<usize>)], listing: &Listing) -> String {
    let mut order: Vec<usize> = (0..blocks.len()).collect();
    order.sort_by_key(|&block| blocks[block].0.start);
    let mut row_of = vec![0; blocks.len()];
    order.iter().enumerate().for_each(|(row, &block)| row_of[block] = row);
    let row_of = &row_of;
    let edges = blocks.iter().zip(row_of).flat_map(|(block, &from)| block.1.iter().map(move |&to| (from, row_of[to])));
    let (steps, jumps): (Vec<_>, Vec<_>) = edges.partition(|&(from, to)| to == from + 1);
    let (forward, backward): (Vec<_>, Vec<_>) = jumps.into_iter().partition(|&(from, to)| to > from);
    let (forward, backward) = (lanes(forward), lanes(backward));

    let margin = |arcs: &[Arc]| arcs.iter().map(|arc| (arc.lane + 3) * LANE_WIDTH).max().unwrap_or(2);
    let (left, right) = (margin(&backward), margin(&backward) + BOX_WIDTH);
    let mut svg = format!(
        "<svg id=\"flow\" width=\"{}\" height=\"{}\"><marker id=\"tip\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" \
         markerWidth=\"7\" markerHeight=\"7\" orient=\"auto\"><polygon points=\"0,0 8,4 0,8\"/></marker>\n",
        right + margin(&forward),
        blocks.len() * ROW_HEIGHT,
    );
    let top = |row: usize| row * ROW_HEIGHT + 1;
    for (row, addresses) in order.iter().map(|&block| &blocks[block].0).enumerate() {
        let lines = &listing.lines[..listing.lines.partition_point(|line| line.address < addresses.end)];
        let last = lines.last().filter(|line| line.address >= addresses.start).map_or("", |line| &line.text);
        _ = writeln!(
            svg,
            "<g data-at=\"{0}\" data-end=\"{1}\"><rect x=\"{left}\" y=\"{2}\" width=\"{BOX_WIDTH}\" height=\"{BOX_HEIGHT}\" rx=\"4\"/>\
             <text x=\"{3}\" y=\"{4}\">{0:04x}–{1:04x}  {5}</text></g>",
            addresses.start,
            addresses.end,
            top(row),
            left + 8,
            top(row) + 17,
            Escaped(&last.chars().take(40).collect::<String>()),
        );
    }
    for (from, to) in steps {
        _ = writeln!(svg, "<path d=\"M{} {}V{}\"/>", left + BOX_WIDTH / 2, top(from) + BOX_HEIGHT, top(to));
    }
    for (arcs, edge, direction) in [(forward, right, 1), (backward, left, -1)] {
        for Arc { from, to, lane } in arcs {
            let reach = direction * ((lane + 2) * LANE_WIDTH) as isize;
            _ = writeln!(svg, "<path d=\"M{edge} {}h{reach}V{}H{edge}\"/>", top(from) + BOX_HEIGHT - 7, top(to) + 7);
        }
    }
    svg + "</svg>"
}

/// Gives each jump the innermost lane that is free over its rows, the jumps that end soonest first.
fn lanes(mut jumps: Vec<(usize, usize)>) -> Vec<Arc> {
    jumps.sort_by_key(|&(from, to)| (from.max(to), from.abs_diff(to)));
    let mut free_from = [0; MAX_LANES];
    let place = |(from, to): (usize, usize)| {
        let lane = free_from.iter().position(|&row| row <= from.min(to)).unwrap_or(MAX_LANES - 1);
        free_from[lane] = from.max(to) + 1;
        Arc { from, to, lane }
    };
    jumps.into_iter().map(place).collect()
}
