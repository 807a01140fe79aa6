//! Checks the IR's rules. Debug builds run it after each pass.

use super::{Body, Op, Type, Use, Value};

impl Body {
    /// Panics if markers don't nest, a value is used before its definition, or an operand has the wrong size.
    pub fn verify(&self) {
        let mut open = Vec::new();
        let mut marker = None;
        for (value, inst) in (0..).map(Value).zip(&self.insts) {
            let mut expect_open = |op| assert_eq!(open.pop(), Some(op), "{value:?} closes another construct");
            match inst.op {
                Op::Else | Op::EndIf => expect_open(Op::If),
                Op::Case | Op::EndSwitch => expect_open(Op::Switch),
                Op::Latch | Op::EndLoop => expect_open(Op::Loop),
                Op::Break | Op::Continue => assert!(open.contains(&Op::Loop), "{value:?} is outside every loop"),
                Op::Phi => assert!(marker.is_some(), "the phi {value:?} follows no marker"),
                _ => {}
            }
            match inst.op {
                Op::If | Op::Else => open.push(Op::If),
                Op::Switch | Op::Case => open.push(Op::Switch),
                Op::Loop | Op::Latch => open.push(Op::Loop),
                _ => {}
            }
            match inst.op {
                Op::EndIf | Op::EndSwitch | Op::Loop | Op::Latch | Op::EndLoop => marker = Some(inst.op),
                Op::Phi | Op::Copy => {}
                _ => marker = None,
            }
            self.for_each_operand(inst, |operand, how| {
                assert!(
                    operand < value || (inst.op, marker) == (Op::Phi, Some(Op::Loop)),
                    "{value:?} uses {operand:?} early"
                );
                let ty = self.inst(operand).ty;
                let fits = match how {
                    Use::Int | Use::Float | Use::Lane | Use::Halves => {
                        !matches!(ty, Type::Void | Type::Bool | Type::Row | Type::Pointer)
                    }
                    Use::Same => (ty == Type::Bool) == (inst.ty == Type::Bool),
                    Use::Whole | Use::None => ty != Type::Void,
                };
                assert!(fits, "{value:?} = {inst:?} cannot read a {ty:?} as {how:?}");
            });
        }
        assert!(open.is_empty(), "{open:?} stay open");
    }
}
