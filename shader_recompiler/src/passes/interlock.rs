//! Finds the section of a fragment program that NVIDIA's lock routines guard, and takes the lock out.
//!
//! The hardware has no interlock, only a ticket register that numbers the fragments of a tile in order. The compiler
//! links in routines that make the address of a counter from it. One polls that counter until its high half equals the
//! ticket's, and another adds to it to let the next fragment in. They are known here by that address alone, however
//! they are scheduled. With a ticket of 0 and a counter that reads 0, no poll waits.

use std::ops::Range;

use crate::ir::{Body, Inst, Op, SystemValue, Type, Value};

/// Gives the values that must run in order with other fragments, if the program takes the lock.
///
/// Vulkan wants both ends passed exactly once, so the range holds whole outermost constructs. The body must have a single
/// exit.
pub(crate) fn remove_lock(body: &mut Body) -> Option<Range<Value>> {
    const ZERO: Inst = Inst { op: Op::Constant, ty: Type::Word, mode: 0, args: [0; 3] };
    let from_ticket = made_from_ticket(body);
    let is_lock =
        |body: &Body, inst: &Inst| body.inst(inst.a()).op == Op::GlobalPointer && from_ticket[inst.a().index()];
    let (mut start, mut end) = (None, None);
    let (mut depth, mut outermost, mut has_released) = (0, Value::ZERO, false);
    for value in (0..body.insts.len() as u32).map(Value) {
        let inst = *body.inst(value);
        if depth == 0 {
            outermost = value;
            if std::mem::take(&mut has_released) {
                end = Some(value);
            }
        }
        depth += inst.op.nesting();
        match inst.op {
            Op::System if is_ticket(&inst) => body.insts[value.index()] = ZERO,
            Op::Extract if body.inst(inst.a()).op == Op::Load && is_lock(body, body.inst(inst.a())) => {
                (start, end) = (start.or(Some(outermost)), None);
                body.insts[value.index()] = ZERO;
            }
            Op::Atomic | Op::Store if inst.ty != Type::Pair && is_lock(body, &inst) => {
                has_released = true;
                body.insts[value.index()] = ZERO;
            }
            _ => {}
        }
    }
    Some(start?..end.unwrap_or(Value(body.insts.len() as u32 - 1)))
}

fn is_ticket(inst: &Inst) -> bool {
    (inst.op, inst.mode) == (Op::System, SystemValue::OrderingTicket as u16)
}

/// One flag for each value. A place in local memory has it once such a value is spilled there.
fn made_from_ticket(body: &Body) -> Vec<bool> {
    let mut flags = vec![false; body.insts.len()];
    let mut spills = std::collections::BTreeSet::new();
    // The second sweep sees what comes round a loop.
    for (index, inst) in (0..2).flat_map(|_| body.insts.iter().enumerate()) {
        let mut flag = is_ticket(inst);
        body.for_each_operand(inst, |operand, _| flag |= flags[operand.index()]);
        if matches!(inst.op, Op::Load | Op::Store) {
            let pointer = body.inst(inst.a());
            let offset = (pointer.op == Op::LocalPointer).then(|| body.inst(pointer.a()).args[0]);
            spills.extend(offset.filter(|_| flag && inst.op == Op::Store));
            flag = offset.is_some_and(|offset| spills.contains(&offset));
        }
        flags[index] = flag;
    }
    flags
}
