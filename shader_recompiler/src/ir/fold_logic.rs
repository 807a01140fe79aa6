//! Builds truths and selections.

use super::{Builder, Op, Type, Value};

impl Builder {
    #[inline]
    pub fn not(&mut self, a: Value) -> Value {
        match self.inst(a) {
            inst if inst.op == Op::Truth => Value::from_bool(a == Value::FALSE),
            inst if inst.op == Op::Not => inst.a(),
            _ => self.make(Op::Not, 0, [a]),
        }
    }

    #[inline]
    pub fn not_if(&mut self, a: Value, negate: bool) -> Value {
        if negate { self.not(a) } else { a }
    }

    #[inline]
    pub fn and(&mut self, a: Value, b: Value) -> Value {
        match (a.min(b), a.max(b)) {
            (Value::FALSE, _) => Value::FALSE,
            (Value::TRUE, other) => other,
            _ if a == b => a,
            (a, b) => self.make(Op::And, 0, [a, b]),
        }
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        match (a.min(b), a.max(b)) {
            (Value::FALSE, other) => other,
            (Value::TRUE, _) => Value::TRUE,
            _ if a == b => a,
            (a, b) => self.make(Op::Or, 0, [a, b]),
        }
    }

    pub fn xor(&mut self, a: Value, b: Value) -> Value {
        match (a.min(b), a.max(b)) {
            (Value::FALSE, other) => other,
            (Value::TRUE, other) => self.not(other),
            _ if a == b => Value::FALSE,
            (a, b) => self.make(Op::Xor, 0, [a, b]),
        }
    }

    /// What `value` is wherever `condition` holds.
    #[inline(never)]
    pub fn assuming(&self, value: Value, condition: Value) -> Value {
        let Some(select) = self.defined_by(value, Op::Select) else { return value };
        match self.inst(condition) {
            _ if select.a() == condition => select.b(),
            not if not.op == Op::Not && not.a() == select.a() => select.c(),
            _ => value,
        }
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.inst(condition) {
            _ if condition == Value::TRUE || yes == no => return yes,
            _ if condition == Value::FALSE => return no,
            not if not.op == Op::Not => return self.select(not.a(), no, yes),
            _ => {}
        }
        let yes = self.assuming(yes, condition);
        let no = self.defined_by(no, Op::Select).filter(|inner| inner.a() == condition).map_or(no, |inner| inner.c());
        match (yes, no) {
            _ if yes == no => yes,
            (Value::TRUE, _) => self.or(condition, no),
            (_, Value::FALSE) => self.and(condition, yes),
            (Value::FALSE, _) | (_, Value::TRUE) => {
                let opposite = self.not(condition);
                if yes == Value::FALSE { self.and(opposite, no) } else { self.or(opposite, yes) }
            }
            _ => self.make_typed(Op::Select, self.common_type([yes, no]), 0, [condition, yes, no]),
        }
    }

    /// One of two constants.
    pub fn select_constants(&mut self, condition: Value, yes: u32, no: u32) -> Value {
        let (yes, no) = (self.constant(yes), self.constant(no));
        self.select(condition, yes, no)
    }

    /// The condition and the two constants, if `value` is one of two.
    #[inline]
    pub fn as_constant_choice(&self, value: Value) -> Option<(Value, u32, u32)> {
        let select = self.defined_by(value, Op::Select).filter(|_| !self.body.is_plain)?;
        Some((select.a(), self.as_constant(select.b())?, self.as_constant(select.c())?))
    }

    /// The type for a choice between values: that of the first with a view of its own.
    pub fn common_type(&self, values: impl IntoIterator<Item = Value>) -> Type {
        values.into_iter().map(|value| self.inst(value).ty).find(|&ty| ty != Type::Word).unwrap_or(Type::Word)
    }
}
