//! The ids of IR values, in each of their views.

use rspirv::spirv::Op as Spv;

use super::Emitter;
use super::module::{Id, Ty, Val};
use crate::ir::{Inst, Op, Type, Value};
use crate::passes::Demand;

/// The words of a row.
#[derive(Clone, Copy)]
pub(crate) enum Row {
    Vector(Val),
    /// Only those that are wanted mean anything.
    Scalars([Val; 4]),
}

#[derive(Default)]
pub(crate) struct Values {
    /// For each value, its id as integers or as a truth, and its id as a float. For a row, its index in `rows`, and for
    /// a sparse read also the id of its residency code.
    ids: Vec<[Id; 2]>,
    rows: Vec<Row>,
    /// The id of each vector operation; 0 for a vector that is a row.
    pub(super) vectors: Vec<Id>,
}

impl Values {
    pub(super) fn reset(&mut self, count: usize, vectors: usize) {
        self.vectors.clear();
        self.vectors.resize(vectors, 0);
        self.ids.clear();
        self.ids.resize(count, [0; 2]);
        self.rows.clear();
    }
}

impl Emitter<'_, '_> {
    /// Gives `value` its id, and at once the cast to its other view if that is wanted, so that the cast dominates too.
    #[inline(always)]
    pub fn define(&mut self, value: Value, result: Val) {
        let is_float = result.ty.is_float();
        self.values.ids[value.index()][usize::from(is_float)] = result.id;
        if result.ty != Ty::BOOL && self.demand(value).contains(if is_float { Demand::INT } else { Demand::FLOAT }) {
            self.values.ids[value.index()][usize::from(!is_float)] = self.missing_view(value, !is_float).id;
        }
    }

    pub fn define_row(&mut self, value: Value, row: Row) {
        self.values.ids[value.index()][0] = self.values.rows.len() as Id;
        self.values.rows.push(row);
    }

    /// Makes live values anew, each from what `replace` gives for the ids that hold it.
    pub fn replace_parts(&mut self, values: &[Value], mut replace: impl FnMut(&mut Self, Val) -> Val) {
        for &value in values {
            let (index, demand) = (value.index(), self.demand(value));
            if demand.is_empty() {
                continue;
            }
            let part = match self.body.inst(value).ty {
                Type::Row => {
                    let row = match self.values.rows[self.values.ids[index][0] as usize] {
                        Row::Vector(vector) => Row::Vector(replace(self, vector)),
                        Row::Scalars(words) => Row::Scalars(std::array::from_fn(|word| {
                            if demand.words() >> word & 1 != 0 { replace(self, words[word]) } else { words[word] }
                        })),
                    };
                    self.define_row(value, row);
                    continue;
                }
                Type::Bool => self.truth(value),
                Type::Pair | Type::Double => self.words(value),
                _ => self.int(value),
            };
            let replaced = replace(self, part);
            if replaced != part {
                self.values.ids[index] = [0; 2];
                self.define(value, replaced);
            }
        }
    }

    /// The residency code of a sparse read.
    pub(super) fn residency(&mut self, row: Value) -> &mut Id {
        &mut self.values.ids[row.index()][1]
    }

    /// A word as an unsigned integer.
    #[inline(always)]
    pub fn int(&mut self, value: Value) -> Val {
        self.view(value, false, Ty::U32)
    }

    /// A word as a float.
    #[inline(always)]
    pub fn float(&mut self, value: Value) -> Val {
        self.view(value, true, Ty::F32)
    }

    /// 64 bits as two words.
    pub fn words(&mut self, value: Value) -> Val {
        self.view(value, false, Ty::PAIR)
    }

    /// 64 bits as a double, in [`Self::double_type`].
    pub fn double(&mut self, value: Value) -> Val {
        self.view(value, true, self.double_type())
    }

    #[inline]
    pub fn truth(&mut self, value: Value) -> Val {
        self.view(value, false, Ty::BOOL)
    }

    /// What holds a double: a device without them has its two words.
    pub fn double_type(&self) -> Ty {
        if self.traits.float64 { Ty::F64 } else { Ty::PAIR }
    }

    /// The bits of `value`, if it is a constant word.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u32> {
        Some(self.body.inst(value)).filter(|inst| inst.op == Op::Constant).map(|inst| inst.args[0])
    }

    #[inline(always)]
    fn view(&mut self, value: Value, float: bool, ty: Ty) -> Val {
        match self.values.ids[value.index()][usize::from(float)] {
            0 => Val { id: self.missing_view(value, float).id, ty },
            id => Val { id, ty },
        }
    }

    /// Declares a constant, or casts from the view or the vector that there is.
    fn missing_view(&mut self, value: Value, float: bool) -> Val {
        let inst = self.body.inst(value);
        let (ty, other) = match (matches!(inst.ty, Type::Pair | Type::Double), float) {
            _ if inst.ty == Type::Bool => (Ty::BOOL, Ty::BOOL),
            (false, false) => (Ty::U32, Ty::F32),
            (false, true) => (Ty::F32, Ty::U32),
            (true, false) => (Ty::PAIR, self.double_type()),
            (true, true) => (self.double_type(), Ty::PAIR),
        };
        let ids = &mut self.values.ids[value.index()];
        if matches!(inst.op, Op::Constant | Op::Truth) {
            let constant = self.m.constant(ty, inst.args[0].into());
            ids[usize::from(float)] = constant.id;
            return constant;
        }
        let known = match (ids[usize::from(!float)], self.demands.vectors.lane(value)) {
            // Only its vector was asked for.
            (0, _) if inst.op == Op::Extract => self.extract(inst),
            (0, Some(lane)) => self.take_lane(lane),
            (id, _) => Val { id, ty: other },
        };
        self.m.cast(ty, known)
    }

    /// A row as four floats, of which only those that are wanted mean anything.
    pub(super) fn row_as_floats(&mut self, row: Value) -> Val {
        let wanted = self.demand(row).words();
        let words = match self.values.rows[self.values.ids[row.index()][0] as usize] {
            Row::Vector(vector) if vector.ty.lanes() == 4 => return self.m.cast(Ty::ROW, vector),
            Row::Vector(scalar) => [scalar; 4],
            Row::Scalars(words) => {
                [0, 1, 2, 3].map(|index| words[if wanted >> index & 1 != 0 { index } else { wanted.ilog2() as usize }])
            }
        };
        let floats = words.map(|word| self.m.cast(Ty::F32, word));
        self.m.vector(&floats)
    }

    /// `operand` in the view that `value`, a select, a phi or the like, is to have.
    #[inline]
    pub(super) fn like(&mut self, value: Value, operand: Value) -> Val {
        match self.body.inst(value).ty {
            Type::Bool => self.truth(operand),
            ty if self.demand(value).picks_float(ty) => self.float(operand),
            _ => self.int(operand),
        }
    }

    #[inline]
    pub(super) fn extract(&mut self, inst: &Inst) -> Val {
        let whole = match self.body.inst(inst.a()).ty {
            Type::Row => match self.values.rows[self.values.ids[inst.a().index()][0] as usize] {
                Row::Vector(vector) => vector,
                Row::Scalars(words) => return words[usize::from(inst.mode)],
            },
            _ => self.words(inst.a()),
        };
        self.m.lane(whole, inst.mode.into())
    }

    pub(super) fn select(&mut self, value: Value, inst: &Inst) -> Val {
        let (condition, yes, no) = (self.truth(inst.a()), self.like(value, inst.b()), self.like(value, inst.c()));
        self.m.op(Spv::Select, yes.ty, [condition.id, yes.id, no.id])
    }

    pub(super) fn pair(&mut self, value: Value, inst: &Inst) {
        let constant = self.constant(inst.a()).zip(self.constant(inst.b()));
        let result = match constant {
            Some((low, high)) if self.traits.float64 && self.demand(value) == Demand::FLOAT => {
                self.m.constant(Ty::F64, u64::from(high) << 32 | u64::from(low))
            }
            _ => {
                let words = [self.int(inst.a()), self.int(inst.b())];
                if constant.is_some() { self.m.constant_vector(&words) } else { self.m.vector(&words) }
            }
        };
        self.define(value, result);
    }
}
