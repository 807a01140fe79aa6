//! Votes, shuffles and barriers.

use super::registers::slot;
use super::{Lifted, Lifter};
use crate::ir::{Compare, Features, Op, SystemValue, Value};
use crate::isa::Field;
use crate::{ErrorKind, Stage};

/// SHFL's modes.
pub(super) const INDEXED: u32 = 0;
const UP: u32 = 1;
const DOWN: u32 = 2;
pub(super) const BUTTERFLY: u32 = 3;

impl Lifter<'_, '_> {
    /// `op` over the lanes or threads that run this instruction and in which `truth` holds.
    fn among_active(&mut self, op: Op, truth: Value) -> Value {
        let truth = if self.masked { self.ir.and(truth, self.guard) } else { truth };
        self.ir.make(op, 0, [truth])
    }

    pub(super) fn vote(&mut self) {
        self.uses(Features::WARP);
        let truth = self.predicate_c();
        let ballot = self.among_active(Op::Ballot, truth);
        if self.wants_predicate(Field::PredDest) {
            let opposite = self.ir.not(truth);
            let against = self.among_active(Op::Ballot, opposite);
            let [none, all] = [ballot, against].map(|lanes| self.ir.compare(Compare::EQ, lanes, 0));
            let outcome = match self.get(Field::Mode) {
                0 => all,
                1 => self.ir.not(none),
                _ => self.ir.or(all, none),
            };
            self.set_predicate(Field::PredDest, outcome);
        }
        self.set_result(ballot);
    }

    pub(super) fn shuffle(&mut self) {
        let operand = self.register_or_number(Field::B, Field::NumberB, Field::ImmediateB);
        let bounds = self.register_or_number(Field::C, Field::NumberA, Field::ImmediateA);
        // Other lanes read this value, and the guard need not hold in them.
        let value = self.registers.get(slot::R0 + self.get(Field::A) as usize);
        let (result, in_range) = match self.shuffle_in_quad(value, operand, bounds) {
            Some(result) => (result, Value::TRUE),
            None => self.shuffle_in_warp(value, operand, bounds),
        };
        self.set_predicate(Field::PredDest, in_range);
        self.set_result(result);
    }

    fn shuffle_in_warp(&mut self, value: Value, operand: Value, bounds: Value) -> (Value, Value) {
        self.uses(Features::WARP);
        let (lane, mode) = (self.system_value(SystemValue::Lane), self.get(Field::Mode));
        let [operand, clamp, segment] =
            [(operand, 0), (bounds, 0), (bounds, 8)].map(|(word, at)| self.ir.bit_extract(false, word, at, 5));
        let (first, within) = (self.ir.bit_and(lane, segment), self.ir.bit_xor(segment, 31));
        let mut in_segment = |lane| {
            let place = self.ir.bit_and(lane, within);
            self.ir.bit_or(first, place)
        };
        let limit = in_segment(clamp);
        let source = match mode {
            INDEXED => in_segment(operand),
            UP => self.ir.sub(lane, operand),
            DOWN => self.ir.add(lane, operand),
            _ => self.ir.bit_xor(lane, operand),
        };
        let in_range =
            self.ir.compare(if mode == UP { Compare::GE } else { Compare::LE } | Compare::SIGNED, source, limit);
        let source = self.ir.select(in_range, source, lane);
        (self.ir.make(Op::Shuffle, 0, [value, source]), in_range)
    }

    pub(super) fn barrier(&mut self) -> Lifted {
        const WAIT: u32 = 0;
        const REDUCE: u32 = 2;
        self.uses(Features::BARRIER);
        match self.get(Field::Mode) {
            WAIT => {
                self.only_in(&[Stage::Compute, Stage::TessControl])?;
                self.ir.make(Op::Barrier, 0, []);
            }
            REDUCE => {
                self.only_in(&[Stage::Compute])?;
                // AND counts the threads that disagree.
                let (truth, is_and) = (self.predicate_c(), self.get(Field::Combine) == 1);
                let counted = self.ir.not_if(truth, is_and);
                let count = self.among_active(Op::CountThreads, counted);
                let outcome = self.ir.compare(if is_and { Compare::EQ } else { Compare::NE }, count, 0);
                self.set_slot(slot::BARRIER_COUNT, count);
                self.set_slot(slot::BARRIER_TRUTH, outcome);
            }
            _ => return Err(ErrorKind::Untranslatable("a barrier that only arrives, or that scans")),
        }
        Ok(())
    }

    pub(super) fn barrier_result(&mut self) -> Lifted {
        if self.get(Field::Mode) != 1 {
            return Err(ErrorKind::Untranslatable("a barrier's inner state"));
        }
        self.set_predicate(Field::PredDest, self.slot(slot::BARRIER_TRUTH));
        self.set_result(self.slot(slot::BARRIER_COUNT));
        Ok(())
    }
}
