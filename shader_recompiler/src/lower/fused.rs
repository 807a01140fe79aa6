//! Multiply-adds that round once, on a driver whose `Fma` rounds twice.
//!
//! In the next wider format the product is exact. The sum is not, but if it is rounded to odd, then rounding it again to
//! the narrow format gives what one rounding would (Boldo and Melquiond, 2008).

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::spirv::Emitter;
use crate::spirv::module::{Module, Scalar, Ty, Val};

impl Emitter<'_, '_> {
    /// Of floats, with a result that need not be right if it is a denormal.
    pub fn multiply_add_through_doubles(&mut self, operands: [Val; 3]) -> Val {
        let decorates = self.no_contraction;
        self.m.call(("multiply_add", 32), Ty::F32, operands, |m, operands| {
            let doubles = operands.map(|float| m.convert(Spv::FConvert, Scalar::F64, float));
            let result = multiply_add_to_odd(m, decorates, doubles);
            m.convert(Spv::FConvert, Scalar::F32, result)
        })
    }

    /// Of halves that were widened, with a result that is yet to be narrowed.
    pub fn multiply_add_through_floats(&mut self, operands: [Val; 3]) -> Val {
        let decorates = self.no_contraction;
        self.m
            .call(("multiply_add", 16), operands[0].ty, operands, |m, floats| multiply_add_to_odd(m, decorates, floats))
    }
}

fn multiply_add_to_odd(m: &mut Module, decorates: bool, [a, b, c]: [Val; 3]) -> Val {
    let mut precise = |op, a, b: Val| {
        let result = m.binary(op, a, b);
        if decorates {
            m.decorate(result.id, Decoration::NoContraction, []);
        }
        result
    };
    let product = precise(Spv::FMul, a, b);
    let sum = precise(Spv::FAdd, product, c);
    // Knuth's two-sum finds what the rounding lost.
    let from_c = precise(Spv::FSub, sum, product);
    let from_product = precise(Spv::FSub, sum, from_c);
    let (lost_of_product, lost_of_c) = (precise(Spv::FSub, product, from_product), precise(Spv::FSub, c, from_c));
    let lost = precise(Spv::FAdd, lost_of_product, lost_of_c);
    let outward = precise(Spv::FMul, lost, sum);
    let (too_large, inexact) = (m.compare(Spv::FOrdLessThan, outward, 0), m.compare(Spv::FOrdNotEqual, outward, 0));

    let words = m.cast(Ty::PAIR, sum);
    let low = if sum.ty == Ty::F64 { m.lane(words, 0) } else { words };
    // A double whose low word is 0 is far from any tie, so no borrow is needed.
    let nonzero = m.glsl2(Glsl::UMax, low, 1);
    let less = m.sub(nonzero, 1);
    let truncated = m.select(too_large, less, low);
    let odd = m.or(truncated, 1);
    let mut result = m.select(inexact, odd, low);
    if sum.ty == Ty::F64 {
        result = m.op(Spv::CompositeInsert, Ty::PAIR, [result.id, words.id, 0]);
    }
    m.cast(sum.ty, result)
}
