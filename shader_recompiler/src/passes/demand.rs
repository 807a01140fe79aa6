//! Finds which values are live, and in which views their users want them.

use crate::ir::{Body, Inst, Op, Origin, Type, Use, Value};

bitflags::bitflags! {
    /// What is wanted of a value. Nothing is wanted of a dead one.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Demand: u8 {
        const INT = 1;
        const FLOAT = 2;
        /// Whatever view it has.
        const ANY = 4;
        /// Of a row: which words.
        const WORDS = 0xf0;
    }
}

impl Demand {
    /// The words that are wanted of a row, one bit each.
    pub fn words(self) -> u8 {
        self.bits() >> 4
    }

    /// Whether a phi, a select or the like is to be made of floats.
    #[inline]
    pub fn picks_float(self, ty: Type) -> bool {
        ty == Type::Float || (ty == Type::Word && self.contains(Self::FLOAT))
    }
}

#[derive(Default)]
pub(crate) struct Demands {
    pub of: Vec<Demand>,
    /// Values that a loop's phi asked more of after the sweep had passed them.
    revisit: Vec<Value>,
}

impl Demands {
    /// Sweeps backwards from the effects. `needs_high_word` tells if an address is more than an offset into one buffer.
    pub fn find(&mut self, body: &Body, needs_high_word: impl Fn(&Origin) -> bool) {
        self.of.clear();
        self.of.resize(body.insts.len(), Demand::empty());
        for (index, inst) in body.insts.iter().enumerate().rev() {
            if inst.op.has_effect() {
                self.of[index] |= Demand::ANY;
            } else if self.of[index].is_empty() {
                continue;
            }
            let mut next = Some((Value(index as u32), inst));
            while let Some((value, inst)) = next {
                self.pass_on(body, value, inst, index, &needs_high_word);
                next = self.revisit.pop().map(|value| (value, body.inst(value)));
            }
        }
    }

    #[inline(always)]
    fn pass_on(
        &mut self,
        body: &Body,
        value: Value,
        inst: &Inst,
        swept_to: usize,
        needs_high_word: impl Fn(&Origin) -> bool,
    ) {
        let own = self.of[value.index()];
        let mut ask = |operand: Value, demand: Demand| {
            let known = &mut self.of[operand.index()];
            if operand.index() >= swept_to && !known.contains(demand) {
                self.revisit.push(operand);
            }
            *known |= demand;
        };
        match inst.op {
            Op::Extract if body.inst(inst.a()).ty == Type::Row => {
                ask(inst.a(), own | Demand::from_bits_retain(0x10 << inst.mode))
            }
            Op::Extract => ask(inst.a(), Demand::INT),
            Op::GlobalPointer if !needs_high_word(&body.origins[inst.args[2] as usize]) => ask(inst.a(), Demand::INT),
            _ => body.for_each_operand(inst, |operand, how| {
                let demand = match how {
                    Use::Int => Demand::INT,
                    Use::Float => Demand::FLOAT,
                    Use::Same if own.picks_float(inst.ty) => Demand::FLOAT,
                    Use::Same => Demand::INT,
                    Use::Halves | Use::Whole | Use::None => Demand::ANY,
                };
                ask(operand, demand);
            }),
        }
    }
}
