//! From a vertex buffer to four words for each vertex or instance.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::super::layout::{Component, Conversion, FetchJob, Header};
use super::super::words::field;
use super::Tools;
use crate::spirv::module::{Module, Scalar, Ty, Val};

pub(super) fn fetch(m: &mut Module, tools: Tools) {
    let Tools { thread, scratch, job, .. } = tools;
    let per_instance = job.flag(m, field!(FetchJob, target.per_instance));
    let [count, instances] = [field!(Header, count), field!(Header, instances)].map(|at| scratch.get(m, at));
    let elements = m.select(per_instance, instances, count);
    let is_spare = m.ge(thread, elements);
    m.return_if(is_spare);

    let (position, indices) = (m.select(per_instance, count, thread), scratch.get(m, field!(Header, indices)));
    let position = m.binary(Spv::UMod, position, count);
    let (index, base) = (scratch.get_at(m, indices, position), scratch.get(m, field!(Header, base_vertex)));
    let of_vertex = m.add(index, base);
    let divisor = job.get(m, field!(FetchJob, divisor));
    let (is_shared, highest) = (m.eq(divisor, 0), m.uint(u32::MAX));
    let divisor = m.select(is_shared, highest, divisor);
    let (steps, base) = (m.divide(thread, divisor).0, scratch.get(m, field!(Header, base_instance)));
    let of_instance = m.add(steps, base);
    let element = m.select(per_instance, of_instance, of_vertex);

    let start = job.get(m, field!(FetchJob, target.start));
    let (target, components) = (m.mul_add(thread, 4, start), (m.uint(0), m.uint(4)));
    m.for_each(components, [], |m, component, []| {
        let at = m.mul_add(component, size_of::<Component>() as u32 / 4, field!(FetchJob, components));
        let fields = [field!(Component, position), field!(Component, width), field!(Component, default)];
        let [position, width, default] = fields.map(|field| job.get_at(m, at, field));
        let exists = m.ne(width, 0);
        let selection = m.begin_if(exists);
        let bits = tools.bits(m, field!(FetchJob, source), element, position);
        let word = convert(m, tools, bits, width);
        let [word] = m.end_if_with(selection, [word], [default]);
        scratch.set_at(m, target, component, word);
        []
    });
}

/// The word for the lowest `width` of `bits`.
fn convert(m: &mut Module, Tools { job, .. }: Tools, bits: Val, width: Val) -> Val {
    let (signed, conversion) = (job.get(m, field!(FetchJob, signed)), job.get(m, field!(FetchJob, conversion)));
    let [all, ones, fifteen] = [32, u32::MAX, 15].map(|word| m.uint(word));
    let (is_signed, spare) = (m.ne(signed, 0), m.sub(all, width));
    let top = m.shl(bits, spare);
    let (extended, plain) = (m.binary(Spv::ShiftRightArithmetic, top, spare), m.shr(top, spare));
    let integer = m.select(is_signed, extended, plain);

    let floats = [Spv::ConvertSToF, Spv::ConvertUToF].map(|op| m.convert(op, Scalar::F32, integer));
    let scaled = m.select(is_signed, floats[0], floats[1]);

    let highest = m.shr(ones, spare);
    let highest = m.shr(highest, signed);
    let (is_highest, highest, one) =
        (m.eq(integer, highest), m.convert(Spv::ConvertUToF, Scalar::F32, highest), m.float(1.0));
    let quotient = m.fdiv(scaled, highest);
    let quotient = m.glsl2(Glsl::FMax, quotient, -1.0);
    // A device's division may miss 1 by a bit.
    let normalized = m.select(is_highest, one, quotient);

    let narrow = m.glsl2(Glsl::UMin, width, 15);
    let missing = m.sub(fifteen, narrow);
    let half = m.shl(plain, missing);
    let halves = m.glsl_to(Glsl::UnpackHalf2x16, Ty::F32.times(2), [half]);
    let widened = m.lane(halves, 0);

    let floats = [(Conversion::Scaled, scaled), (Conversion::Normalized, normalized), (Conversion::Widened, widened)];
    floats.into_iter().fold(integer, |others, (kind, float)| {
        let (is_chosen, word) = (m.eq(conversion, kind as u32), m.cast(Ty::U32, float));
        m.select(is_chosen, word, others)
    })
}
