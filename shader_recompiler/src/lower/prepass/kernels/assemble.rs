//! From indices to a list of primitives. A list of separate primitives counts as a strip with a long step.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::super::layout::{AssembleJob, Header};
use super::super::words::{Words, field};
use super::Tools;
use crate::spirv::module::{Module, Val};

/// The first restart of a run that has none.
const NONE: u32 = u32::MAX;

pub(in super::super) fn is_restart(m: &mut Module, scratch: Words, index: Val) -> Val {
    let (restarts, restart) =
        (scratch.flag(m, field!(Header, restarts)), scratch.get(m, field!(Header, restart_index)));
    let matches = m.eq(index, restart);
    m.both(restarts, matches)
}

fn index_at(m: &mut Module, tools: Tools, position: Val) -> Val {
    let bits = tools.bits(m, field!(AssembleJob, source), position, 0);
    let (mask, is_indexed) =
        (tools.scratch.get(m, field!(Header, restart_index)), tools.job.flag(m, field!(AssembleJob, source.stride)));
    let index = m.and(bits, mask);
    m.select(is_indexed, index, position)
}

fn restarts_at(m: &mut Module, tools: Tools, position: Val) -> Val {
    let index = index_at(m, tools, position);
    is_restart(m, tools.scratch, index)
}

/// The primitives of the strip from `start` up to `end`.
fn primitives(m: &mut Module, tools: Tools, start: Val, end: Val) -> Val {
    let [first, step] = [field!(AssembleJob, first_vertices), field!(AssembleJob, step)].map(|at| tools.job.get(m, at));
    let vertices = m.sub(end, start);
    let (further, any) = (m.sub(vertices, first), m.ge(vertices, first));
    let further = m.divide(further, step).0;
    let all = m.add(further, 1);
    m.select(any, all, 0)
}

fn summary(m: &mut Module, tools: Tools, thread: Val) -> Val {
    let summaries = tools.job.get(m, field!(AssembleJob, summaries));
    m.mul_add(thread, AssembleJob::SUMMARY_WORDS, summaries)
}

/// Sums a run up as its first restart, the start of its last strip, and the primitives between those two.
/// As restarts leave the end of the list unused, it also clears that.
pub(super) fn find_restarts(m: &mut Module, tools: Tools) {
    let Tools { scratch, .. } = tools;
    let (count, list) = (scratch.get(m, field!(Header, count)), scratch.list(m, field!(Header, assembled)));
    let run = tools.own_run(m, field!(AssembleJob, run), count);
    let initial = [NONE, 0, 0].map(|word| m.uint(word));
    let summed = m.for_each(run, initial, |m, position, [first, start, between]| {
        let is_listed = m.lt(position, list.length);
        m.when(is_listed, |m| {
            let entry = list.entry(m, position);
            scratch.set(m, entry, 0);
        });
        let restarts = restarts_at(m, tools, position);
        let selection = m.begin_if(restarts);
        let (ended, is_inner) = (primitives(m, tools, start, position), m.ne(first, NONE));
        let ended = m.select(is_inner, ended, 0);
        let next = [m.glsl2(Glsl::UMin, first, position), m.add(position, 1), m.add(between, ended)];
        m.end_if_with(selection, next, [first, start, between])
    });
    let own = summary(m, tools, tools.thread);
    (0u32..).zip(summed).for_each(|(offset, word)| scratch.set_at(m, own, offset, word));
}

/// Each primitive is listed by the thread that has its last vertex.
pub(super) fn assemble(m: &mut Module, tools: Tools) {
    let Tools { scratch, .. } = tools;
    let (count, zero) = (scratch.get(m, field!(Header, count)), m.uint(0));
    let run = tools.own_run(m, field!(AssembleJob, run), count);
    let restarts = scratch.flag(m, field!(Header, restarts));
    let earlier = m.select(restarts, tools.thread, 0);
    // Where the open strip starts, and the primitives before it.
    let strip = m.for_each((zero, earlier), [zero; 2], |m, thread, [start, before]| {
        let theirs = summary(m, tools, thread);
        let [first, last_start, between] = [0, 1, 2].map(|offset: u32| scratch.get_at(m, theirs, offset));
        let (ended, any) = (primitives(m, tools, start, first), m.ne(first, NONE));
        let ended = m.add(ended, between);
        let after = m.add(before, ended);
        [m.select(any, last_start, start), m.select(any, after, before)]
    });

    m.for_each(run, strip, |m, position, [start, before]| {
        let (index, indices) = (index_at(m, tools, position), scratch.get(m, field!(Header, indices)));
        scratch.set_at(m, indices, position, index);
        let (restarts, next) = (is_restart(m, scratch, index), m.add(position, 1));
        let (without, with) = (primitives(m, tools, start, position), primitives(m, tools, start, next));
        let (number, grows, goes_on) = (m.add(before, without), m.ne(with, without), m.not(restarts));
        let completes = m.both(grows, goes_on);
        m.when(completes, |m| {
            let ends = [1, 2].map(|ahead: u32| {
                let later = m.add(position, ahead);
                let (is_past, restarts) = (m.ge(later, count), restarts_at(m, tools, later));
                m.either(is_past, restarts)
            });
            let is_last = m.either(ends[0], ends[1]);
            list_primitive(m, tools, number, start, without, is_last);
        });
        [m.select(restarts, next, start), m.select(restarts, number, before)]
    });
}

/// Writes entry `number`, for the primitive that is `in_strip` along the strip from `start`.
fn list_primitive(
    m: &mut Module,
    Tools { scratch, job, .. }: Tools,
    number: Val,
    start: Val,
    in_strip: Val,
    is_last: Val,
) {
    let list = scratch.list(m, field!(Header, assembled));
    let (entry, mut row, is_first) = (list.entry(m, number), m.and(in_strip, 1), m.eq(in_strip, 0));
    for (applies, bit) in [(is_first, 2), (is_last, 4)] {
        let with = m.or(row, bit);
        row = m.select(applies, with, row);
    }
    let (row, step) = (m.mul_add(row, 6, field!(AssembleJob, corners)), job.get(m, field!(AssembleJob, step)));
    let (own_start, corners) = (m.mul_add(in_strip, step, start), (m.uint(0), list.corners));
    let [outputs, words] = [field!(Header, vertex_outputs), field!(Header, vertex_words)].map(|at| scratch.get(m, at));
    scratch.set(m, entry, 1);
    m.for_each(corners, [], |m, corner, []| {
        let offset = job.get_at(m, row, corner);
        let (is_hub, position) = (m.eq(offset, AssembleJob::HUB as u32), m.add(own_start, offset));
        let position = m.select(is_hub, start, position);
        let (vertex, after_tag) = (m.mul_add(position, words, outputs), m.add(corner, 1));
        scratch.set_at(m, entry, after_tag, vertex);
        []
    });
}
