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
    #[inline(always)]
    fn of(how: Use) -> Self {
        match how {
            Use::Int => Self::INT,
            Use::Float | Use::Lane => Self::FLOAT,
            Use::Halves | Use::Whole | Use::Same | Use::None => Self::ANY,
        }
    }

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
    #[inline(never)]
    pub fn find(&mut self, body: &Body, needs_high_word: &dyn Fn(&Origin) -> bool) {
        self.of.clear();
        self.of.resize(body.insts.len(), Demand::empty());
        let (of, vectors) = (&mut self.of[..body.insts.len()], &self.vectors);
        for index in (0..body.insts.len()).rev() {
            let inst = &body.insts[index];
            if of[index].is_empty() {
                if !inst.op.has_effect() {
                    continue;
                }
                of[index] = Demand::ANY;
            }
            let (value, own) = (Value(index as u32), of[index]);
            if inst.op == Op::Phi {
                Sweep { body, of, vectors, needs_high_word, passed: &mut Revisit(value, &mut self.revisit) }
                    .follow_phi();
            } else {
                Sweep { body, of, vectors, needs_high_word, passed: &mut () }.pass_on(value, inst, own);
            }
        }
    }
}

/// What becomes of a value of which more is asked.
trait Passed {
    fn asked_more(&mut self, _: Value) {}
}

/// Any operation but a phi reads only values that the sweep has yet to reach.
impl Passed for () {}

/// The phi that the sweep stands at, and the values after it that must pass their demands on again.
struct Revisit<'a>(Value, &'a mut Vec<Value>);

impl Passed for Revisit<'_> {
    fn asked_more(&mut self, value: Value) {
        if value >= self.0 {
            self.1.push(value);
        }
    }
}

struct Sweep<'a, P> {
    body: &'a Body,
    of: &'a mut [Demand],
    vectors: &'a Vectors,
    needs_high_word: &'a dyn Fn(&Origin) -> bool,
    passed: &'a mut P,
}

impl Sweep<'_, Revisit<'_>> {
    #[inline(never)]
    fn follow_phi(mut self) {
        let mut next = Some(self.passed.0);
        while let Some(value) = next {
            self.pass_on(value, self.body.inst(value), self.of[value.index()]);
            next = self.passed.1.pop();
        }
    }
}

impl<P: Passed> Sweep<'_, P> {
    #[inline(always)]
    fn ask(&mut self, value: Value, demand: Demand) {
        let known = &mut self.of[value.index()];
        if !known.contains(demand) {
            self.passed.asked_more(value);
        }
        *known |= demand;
    }

    /// Asks for the vector that `value` is a lane of, and of a row for these of its words.
    #[inline(always)]
    fn ask_vector(&mut self, lane: Lane, words: u8) {
        let leader = self.vectors.all[lane.vector()].leader;
        let is_row = self.body.inst(leader).ty == Type::Row;
        self.ask(leader, if is_row { Demand::FLOAT | Demand::from_bits_retain(words << 4) } else { Demand::VECTOR });
    }

    #[inline(always)]
    fn pass_on(&mut self, value: Value, inst: &Inst, own: Demand) {
        let body = self.body;
        match inst.op {
            Op::Constant | Op::ConstantRow => {}
            Op::Extract if body.inst(inst.a()).ty == Type::Row => {
                self.ask(inst.a(), own | Demand::from_bits_retain(0x10 << inst.mode))
            }
            Op::Extract => self.ask(inst.a(), Demand::INT),
            Op::GlobalPointer
                if let origin = &body.origins[inst.args[2] as usize]
                    && !(self.needs_high_word)(origin) =>
            {
                self.ask(origin.offset.unwrap_or(inst.a()), Demand::INT)
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FFma | Op::FMin | Op::FMax | Op::FNeg | Op::FAbs | Op::FSaturate
                if let Some(lane) = self.vectors.lane(value) =>
            {
                self.pass_on_lane(value, inst, lane)
            }
            // The commonest operations, without the look-up of how they read.
            Op::FFma => [0, 1, 2].into_iter().for_each(|arg| self.ask(inst.arg(arg), Demand::FLOAT)),
            Op::FAdd | Op::FSub | Op::FMul => [0, 1].into_iter().for_each(|arg| self.ask(inst.arg(arg), Demand::FLOAT)),
            Op::FNeg | Op::FAbs | Op::FSaturate | Op::Reciprocal | Op::InverseSqrt | Op::Sqrt | Op::Exp2 | Op::Log2 => {
                self.ask(inst.a(), Demand::FLOAT)
            }
            Op::IAdd
            | Op::ISub
            | Op::IMul
            | Op::BitAnd
            | Op::BitOr
            | Op::BitXor
            | Op::ShiftLeft
            | Op::ShiftRight
            | Op::ICompare => [0, 1].into_iter().for_each(|arg| self.ask(inst.arg(arg), Demand::INT)),
            _ => Sweep { of: &mut *self.of, passed: &mut *self.passed, ..*self }.pass_on_by_use(inst, own),
        }
    }

    /// It takes a sweep of its own, so that the caller's can stay in registers.
    #[inline(never)]
    fn pass_on_by_use(mut self, inst: &Inst, own: Demand) {
        let same = if own.picks_float(inst.ty) { Demand::FLOAT } else { Demand::INT };
        self.body.for_each_operand(
            inst,
            #[inline(always)]
            |operand, how| match how {
                Use::Lane if let Some(lane) = self.vectors.lane(operand) => self.ask_vector(lane, 1 << lane.index()),
                _ => self.ask(operand, if how == Use::Same { same } else { Demand::of(how) }),
            },
        );
    }

    #[inline(always)]
    fn pass_on_lane(&mut self, value: Value, inst: &Inst, lane: Lane) {
        let vector = &self.vectors.all[lane.vector()];
        if vector.leader != value {
            return self.ask(vector.leader, Demand::VECTOR);
        }
        let words = vector.lanes.iter().rev().fold(0, |words, &lane| words << 1 | u8::from(lane != Value::ZERO));
        for (operand, role) in vector.roles.into_iter().enumerate().take(lane_operands(inst).unwrap_or(0)) {
            match (role, self.vectors.lane(inst.arg(operand))) {
                (Role::Lanes, Some(lane)) => self.ask_vector(lane, words),
                _ => self.ask(inst.arg(operand), Demand::FLOAT),
            }
        }
    }
}
