//! The IR as text, for people.

use std::fmt::Write;

use super::{Body, Inst, Op, Type, Use, Value};

impl Body {
    /// A line for each instruction that `shown` accepts, with its guest address. Constants appear where they are used.
    pub fn listing(&self, shown: impl Fn(Value) -> bool) -> Vec<(u32, String)> {
        let mut depth = 0;
        let values = (0..).map(Value).zip(&self.insts);
        let listed = values.filter(|&(value, inst)| shown(value) && !matches!(inst.op, Op::Constant | Op::Truth));
        listed
            .map(|(value, inst)| {
                let is_outside = inst.op.nesting() < 0 || matches!(inst.op, Op::Else | Op::Case | Op::Latch);
                let indent = (depth - i32::from(is_outside)) as usize;
                depth += inst.op.nesting();
                (self.address_of(value), "  ".repeat(indent) + &self.line(value, inst))
            })
            .collect()
    }

    fn line(&self, value: Value, inst: &Inst) -> String {
        let mut line = match inst.ty {
            Type::Void => format!("{:?}", inst.op),
            ty => format!("%{}: {ty:?} = {:?}", value.0, inst.op),
        };
        if inst.mode != 0 {
            let _ = write!(line, ".{:#x}", inst.mode);
        }
        let mut operands = Vec::new();
        match inst.op {
            Op::Texture | Op::Surface => {
                let op = &self.texture_ops[inst.args[0] as usize];
                operands.push(format!("{:?} {:?} {:?}", op.access, op.shape, op.source));
            }
            Op::Switch => operands.push(format!("{:x?}", self.list(inst))),
            _ => {}
        }
        self.for_each_operand(inst, |operand, how| operands.push(self.operand(operand, how)));
        if !matches!(inst.op, Op::Phi | Op::Store | Op::Switch | Op::Texture | Op::Surface) {
            let numbers =
                inst.args.iter().zip(inst.op.uses()).filter(|&(&number, how)| how == Use::None && number != 0);
            operands.extend(numbers.map(|(number, _)| format!("#{number:#x}")));
        }
        format!("{line} {}", operands.join(", ")).trim_end().to_owned()
    }

    fn operand(&self, value: Value, how: Use) -> String {
        let inst = self.inst(value);
        match inst.op {
            Op::Truth => (value == Value::TRUE).to_string(),
            Op::Constant if matches!(how, Use::Float | Use::Lane) => format!("{:?}", f32::from_bits(inst.args[0])),
            Op::Constant => format!("{:#x}", inst.args[0]),
            _ => format!("%{}", value.0),
        }
    }
}
