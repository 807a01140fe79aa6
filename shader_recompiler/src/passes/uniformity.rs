//! Finds the values that may differ between the invocations of a draw or a workgroup.

use crate::ir::{Body, Op, SystemValue, Value};

#[derive(Clone, Copy)]
struct Construct {
    marker: usize,
    /// Whether some threads may enter an arm of it, or of a choice around it within the same loop, and others not.
    parts: bool,
}

/// One flag for each value. The marker that opens a construct has it if threads may part there.
pub(crate) fn varying_values(body: &Body) -> Vec<bool> {
    let count = body.insts.len();
    let mut varying = vec![false; count];
    // By marker: whether threads may leave or repeat that loop at different times.
    let mut uneven = vec![false; count];
    // Loops carry facts backwards, one sweep for each link of a chain. If that goes on, all phis are taken to vary.
    for sweep in 0.. {
        if !sweep_once(body, &mut varying, &mut uneven, sweep >= 8) {
            break;
        }
    }
    varying
}

/// Whether some threads of a workgroup may reach a barrier that others don't.
pub(crate) fn has_divergent_barrier(body: &Body) -> bool {
    let varying = varying_values(body);
    // For each open construct: whether threads may have parted in it or around it, and whether a barrier is in it.
    let (mut open, mut some_returned) = (Vec::<(bool, bool)>::new(), false);
    for (inst, varies) in body.insts.iter().zip(varying) {
        let parted = open.last().is_some_and(|&(parted, _)| parted);
        match inst.op {
            Op::If | Op::Switch | Op::Loop => open.push((parted || varies, false)),
            Op::EndIf | Op::EndSwitch | Op::EndLoop => _ = open.pop(),
            Op::Barrier | Op::CountThreads if parted || some_returned => return true,
            Op::Barrier | Op::CountThreads => open.iter_mut().rev().take_while(|it| !it.1).for_each(|it| it.1 = true),
            // A loop may come round to a barrier that lies before the return.
            Op::Return if parted && open.first().is_some_and(|&(_, has_barrier)| has_barrier) => return true,
            Op::Return => some_returned |= parted,
            _ => {}
        }
    }
    false
}

/// Tells whether anything changed.
fn sweep_once(body: &Body, varying: &mut [bool], uneven: &mut [bool], give_up: bool) -> bool {
    let (mut choices, mut loops) = (Vec::<Construct>::new(), Vec::new());
    // The uneven loops that have ended. Threads hold their values from different rounds.
    let mut left: Vec<std::ops::Range<usize>> = Vec::new();
    let (mut changed, mut phis_vary) = (false, false);
    for (index, inst) in body.insts.iter().enumerate() {
        let mut operands_vary = false;
        body.for_each_operand(inst, |Value(operand), _| {
            let operand = operand as usize;
            let is_stale = left
                .get(left.partition_point(|range| range.end <= operand))
                .is_some_and(|range| range.contains(&operand));
            operands_vary |= varying[operand] || (is_stale && body.insts[operand].op != Op::Constant);
        });
        let parted = choices
            .last()
            .is_some_and(|choice| choice.parts && loops.last().is_none_or(|&start| choice.marker > start));
        let varies = match inst.op {
            Op::If | Op::Switch => {
                choices.push(Construct { marker: index, parts: parted || operands_vary });
                operands_vary
            }
            Op::EndIf | Op::EndSwitch => {
                phis_vary = choices.pop().is_some_and(|choice| varying[choice.marker]);
                false
            }
            Op::Loop => {
                loops.push(index);
                phis_vary = false;
                uneven[index]
            }
            Op::Break | Op::Continue => {
                if let Some(&start) = loops.last().filter(|_| parted || operands_vary) {
                    changed |= !std::mem::replace(&mut uneven[start], true);
                }
                false
            }
            Op::Latch => {
                phis_vary = loops.last().is_some_and(|&start| uneven[start]);
                false
            }
            Op::EndLoop => {
                if let Some(start) = loops.pop().filter(|_| phis_vary) {
                    left.truncate(left.partition_point(|range| range.start < start));
                    left.push(start..index);
                }
                false
            }
            Op::Phi => operands_vary || phis_vary || give_up,
            Op::System => {
                use SystemValue::*;
                !matches!(
                    SystemValue::ALL[usize::from(inst.mode)],
                    GroupX | GroupY | GroupZ | GroupThreads | InputVertices | YDirection
                )
            }
            // Warps differ from one another, and memory from moment to moment.
            Op::Input
            | Op::IndexedInput
            | Op::Output
            | Op::IsHelper
            | Op::Load
            | Op::Atomic
            | Op::Texture
            | Op::Surface
            | Op::Ballot => true,
            _ => operands_vary,
        };
        changed |= varies && !std::mem::replace(&mut varying[index], true);
    }
    changed
}
