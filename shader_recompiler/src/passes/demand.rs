//! Finds which values are live, and in which views their users want them.

use super::{Lane, Role, Vectors, lane_operands};
use crate::ir::{Body, Inst, Op, Origin, Type, Use, Value};

bitflags::bitflags! {
    /// What is wanted of a value. Nothing is wanted of a dead one.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Demand: u8 {
        const INT = 1;
        const FLOAT = 2;
        /// Whatever view it has.
        const ANY = 4;
        /// Of the first lane of a vector operation: the whole vector.
        const VECTOR = 8;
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
    /// Which operations are emitted together; found before the sweep.
    pub vectors: Vectors,
    /// Values that a loop's phi asked more of after the sweep had passed them.
    revisit: Vec<Value>,
}

impl Demands {
    /// Sweeps backwards from the effects. `needs_high_word` tells if an address is more than an offset into one buffer.
    pub fn find(&mut self, body: &Body, needs_high_word: impl Fn(&Origin) -> bool) {
        self.of.clear();
        self.of.resize(body.insts.len(), Demand::empty());
        let mut sweep = Sweep {
            body,
            of: &mut self.of,
            vectors: &self.vectors,
            revisit: &mut self.revisit,
            needs_high_word: &needs_high_word,
            reached: 0,
        };
        for (index, inst) in body.insts.iter().enumerate().rev() {
            if inst.op.has_effect() {
                sweep.of[index] |= Demand::ANY;
            } else if sweep.of[index].is_empty() {
                continue;
            }
            match inst.op {
                Op::Constant => {}
                Op::Phi => sweep.follow_phi(Value(index as u32)),
                _ => sweep.pass_on::<false>(Value(index as u32), inst),
            }
        }
    }
}

struct Sweep<'a> {
    body: &'a Body,
    of: &'a mut [Demand],
    vectors: &'a Vectors,
    revisit: &'a mut Vec<Value>,
    needs_high_word: &'a dyn Fn(&Origin) -> bool,
    /// The phi that the sweep stands at.
    reached: usize,
}

impl Sweep<'_> {
    /// Only a phi can ask for a value that the sweep has passed, and so set off more of the same.
    fn follow_phi(&mut self, phi: Value) {
        self.reached = phi.index();
        self.revisit.push(phi);
        while let Some(value) = self.revisit.pop() {
            self.pass_on::<true>(value, self.body.inst(value));
        }
    }

    #[inline(always)]
    fn ask<const BACKWARDS: bool>(&mut self, value: Value, demand: Demand) {
        let known = &mut self.of[value.index()];
        if BACKWARDS && value.index() >= self.reached && !known.contains(demand) {
            self.revisit.push(value);
        }
        *known |= demand;
    }

    /// Asks for the vector that `value` is a lane of, and of a row for these of its words.
    #[inline]
    fn ask_vector<const BACKWARDS: bool>(&mut self, lane: Lane, words: u8) {
        let leader = self.vectors.all[lane.vector].leader;
        let is_row = self.body.inst(leader).ty == Type::Row;
        self.ask::<BACKWARDS>(
            leader,
            if is_row { Demand::FLOAT | Demand::from_bits_retain(words << 4) } else { Demand::VECTOR },
        );
    }

    #[inline(always)]
    fn pass_on<const BACKWARDS: bool>(&mut self, value: Value, inst: &Inst) {
        let (body, own) = (self.body, self.of[value.index()]);
        match inst.op {
            Op::Extract if body.inst(inst.a()).ty == Type::Row => {
                self.ask::<BACKWARDS>(inst.a(), own | Demand::from_bits_retain(0x10 << inst.mode))
            }
            Op::Extract => self.ask::<BACKWARDS>(inst.a(), Demand::INT),
            Op::GlobalPointer if !(self.needs_high_word)(&body.origins[inst.args[2] as usize]) => {
                self.ask::<BACKWARDS>(inst.a(), Demand::INT)
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FFma | Op::FMin | Op::FMax | Op::FNeg | Op::FAbs | Op::FSaturate
                if let Some(lane) = self.vectors.lane(value) =>
            {
                self.pass_on_lane::<BACKWARDS>(value, inst, lane)
            }
            // The commonest operations, without the look-up of how they read.
            Op::FAdd | Op::FSub | Op::FMul | Op::FFma => {
                inst.args.iter().for_each(|&arg| self.ask::<BACKWARDS>(Value(arg), Demand::FLOAT))
            }
            Op::IAdd
            | Op::ISub
            | Op::IMul
            | Op::BitAnd
            | Op::BitOr
            | Op::BitXor
            | Op::ShiftLeft
            | Op::ShiftRight
            | Op::ICompare => {
                [inst.a(), inst.b()].into_iter().for_each(|arg| self.ask::<BACKWARDS>(arg, Demand::INT));
            }
            _ => body.for_each_operand(
                inst,
                #[inline(always)]
                |operand, how| {
                    let demand = match how {
                        Use::Int => Demand::INT,
                        Use::Lane if let Some(lane) = self.vectors.lane(operand) => {
                            return self.ask_vector::<BACKWARDS>(lane, 1 << lane.index);
                        }
                        Use::Float | Use::Lane => Demand::FLOAT,
                        Use::Same if own.picks_float(inst.ty) => Demand::FLOAT,
                        Use::Same => Demand::INT,
                        Use::Halves | Use::Whole | Use::None => Demand::ANY,
                    };
                    self.ask::<BACKWARDS>(operand, demand);
                },
            ),
        }
    }

    fn pass_on_lane<const BACKWARDS: bool>(&mut self, value: Value, inst: &Inst, lane: Lane) {
        let vector = &self.vectors.all[lane.vector];
        if vector.leader != value {
            return self.ask::<BACKWARDS>(vector.leader, Demand::VECTOR);
        }
        let words = vector.lanes.iter().rev().fold(0, |words, &lane| words << 1 | u8::from(lane != Value::ZERO));
        for (operand, role) in vector.roles.into_iter().enumerate().take(lane_operands(inst).unwrap_or(0)) {
            match (role, self.vectors.lane(inst.arg(operand))) {
                (Role::Lanes, Some(lane)) => self.ask_vector::<BACKWARDS>(lane, words),
                _ => self.ask::<BACKWARDS>(inst.arg(operand), Demand::FLOAT),
            }
        }
    }
}
