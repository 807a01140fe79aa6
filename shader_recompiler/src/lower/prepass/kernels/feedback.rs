//! Transform feedback: from the list that is drawn to one buffer.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::super::layout::{FeedbackJob, Header};
use super::super::words::{Primitives, field};
use super::Tools;
use crate::spirv::module::{Module, Val};

/// The list, the primitives of all its instances, and this thread's run of those.
fn begin(m: &mut Module, tools: Tools) -> (Primitives, Val, (Val, Val)) {
    let list = tools.scratch.list(m, field!(Header, drawn));
    let all = m.mul(list.length, list.instances);
    (list, all, tools.own_run(m, field!(FeedbackJob, run), all))
}

/// The entry and the instance of primitive `number`, and whether it is in the job's stream.
fn primitive(m: &mut Module, tools: Tools, list: Primitives, number: Val) -> (Val, Val, Val) {
    let (instance, number) = m.divide(number, list.length);
    let (entry, stream) = (list.entry(m, number), tools.job.get(m, field!(FeedbackJob, stream)));
    let (tag, wanted) = (tools.scratch.get(m, entry), m.add(stream, 1));
    (entry, instance, m.eq(tag, wanted))
}

fn count_if(m: &mut Module, count: Val, condition: Val) -> Val {
    let more = m.add(count, 1);
    m.select(condition, more, count)
}

pub(super) fn count(m: &mut Module, tools: Tools) {
    let Tools { thread, scratch, job, counter, .. } = tools;
    let ((list, _, run), zero) = (begin(m, tools), m.uint(0));
    let [count] = m.for_each(run, [zero], |m, number, [count]| {
        let (.., is_wanted) = primitive(m, tools, list, number);
        [count_if(m, count, is_wanted)]
    });
    let counts = job.get(m, field!(FeedbackJob, counts));
    scratch.set_at(m, counts, thread, count);

    let is_first = m.eq(thread, 0);
    m.when(is_first, |m| {
        let fields = [
            field!(FeedbackJob, buffer),
            field!(FeedbackJob, size),
            field!(FeedbackJob, stride),
            field!(FeedbackJob, counter),
        ];
        let [buffer, size, stride, word] = fields.map(|at| job.get(m, at));
        let held = counter.get(m, word);
        let used = m.glsl2(Glsl::UMin, held, size);
        let (free, bytes) = (m.sub(size, used), m.mul(stride, list.corners));
        let room = m.divide(free, bytes).0;
        scratch.set_at(m, buffer, field!(Header, feedback_offsets), held);
        scratch.set_at(m, buffer, field!(Header, feedback_room), room);
    });
}

pub(super) fn write(m: &mut Module, tools: Tools) {
    let Tools { thread, scratch, job, counter, .. } = tools;
    let ((list, all, run), zero) = (begin(m, tools), m.uint(0));
    let fields = [
        field!(FeedbackJob, buffer),
        field!(FeedbackJob, peers),
        field!(FeedbackJob, stride),
        field!(FeedbackJob, counts),
    ];
    let [buffer, peers, stride, counts] = fields.map(|at| job.get(m, at));
    let room = (0..4).fold(all, |least, peer| {
        let (room, bit) = (scratch.get(m, field!(Header, feedback_room) + peer), m.and(peers, 1 << peer));
        let (less, is_peer) = (m.glsl2(Glsl::UMin, least, room), m.ne(bit, 0));
        m.select(is_peer, less, least)
    });
    let before = m.for_each((zero, thread), [zero], |m, earlier, [sum]| {
        let count = scratch.get_at(m, counts, earlier);
        [m.add(sum, count)]
    });

    let (held, bytes) = (scratch.get_at(m, buffer, field!(Header, feedback_offsets)), m.mul(stride, list.corners));
    let [total] = m.for_each(run, before, |m, number, [recorded]| {
        let ((entry, instance, is_wanted), fits) = (primitive(m, tools, list, number), m.lt(recorded, room));
        let is_written = m.both(is_wanted, fits);
        m.when(is_written, |m| {
            let start = m.mul_add(recorded, bytes, held);
            m.for_each((zero, list.corners), [], |m, corner, []| {
                let (vertex, byte) = (list.vertex(m, entry, corner, instance), m.mul_add(corner, stride, start));
                write_vertex(m, tools, vertex, byte);
                []
            });
        });
        [count_if(m, recorded, is_wanted)]
    });

    let is_last = m.eq(run.1, all);
    m.when(is_last, |m| {
        let (recorded, word) = (m.glsl2(Glsl::UMin, total, room), job.get(m, field!(FeedbackJob, counter)));
        let held = m.mul_add(recorded, bytes, held);
        counter.set(m, word, held);
    });
}

fn write_vertex(m: &mut Module, Tools { scratch, job, data, .. }: Tools, vertex: Val, byte: Val) {
    let [offset, count] = [field!(FeedbackJob, offset), field!(FeedbackJob, word_count)].map(|at| job.get(m, at));
    let (byte, zero) = (m.add(byte, offset), m.uint(0));
    let target = m.shr(byte, 2);
    m.for_each((zero, count), [], |m, index, []| {
        let source = job.get_at(m, index, field!(FeedbackJob, words));
        let is_recorded = m.ne(source, FeedbackJob::SKIP);
        m.when(is_recorded, |m| {
            let (is_stored, constant) = (m.lt(source, FeedbackJob::ZERO), m.and(source, FeedbackJob::ONE));
            let place = m.select(is_stored, source, 0);
            let stored = scratch.get_at(m, vertex, place);
            let word = m.select(is_stored, stored, constant);
            data.set_at(m, target, index, word);
        });
        []
    });
}
