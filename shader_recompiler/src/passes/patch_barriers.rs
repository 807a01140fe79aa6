//! Places the barriers that a tessellation control program goes without, because on Maxwell a patch runs in step.

use crate::ir::{AttributeAccess, Body, Op, SystemValue, Value};

/// The values before which the patch must meet, in order. All lie outside every construct, as barriers must.
pub(crate) fn patch_barriers(body: &Body) -> Vec<Value> {
    let mut barriers = Vec::new();
    // Whether outputs were read, and written, since the last barrier; and the same for the current outermost construct.
    let (mut before, mut within) = ([false; 2], [false; 2]);
    let (mut depth, mut start) = (0, Value::ZERO);
    for (value, inst) in (0..).map(Value).zip(&body.insts) {
        if depth == 0 {
            (start, within) = (value, [false; 2]);
        }
        depth += inst.op.nesting();
        match inst.op {
            Op::Barrier if depth == 0 => before = [false; 2],
            Op::StoreOutput => within[1] = true,
            Op::Output => {
                let vertex = body.inst(inst.a());
                let is_own = (vertex.op, vertex.mode) == (Op::System, SystemValue::Invocation as u16);
                within[0] |= !is_own || AttributeAccess::from_bits_retain(inst.mode).contains(AttributeAccess::PATCH);
            }
            _ => {}
        }
        if depth == 0 {
            if (within[0] && before[1]) || (within[1] && before[0]) {
                barriers.push(start);
                before = [false; 2];
            }
            before = [before[0] || within[0], before[1] || within[1]];
        }
    }
    barriers
}
