//! Discards without `demote`.
//!
//! `OpKill` would take the fragment out of its quad, and so spoil later derivatives. Instead the fragment notes that it
//! was discarded, goes on without writing to memory, and is killed at its end.

use rspirv::spirv::StorageClass;

use crate::ir::Features;
use crate::spirv::Emitter;
use crate::spirv::builtins::Key;
use crate::spirv::module::{Id, Ty, Val};

impl Emitter<'_, '_> {
    fn discard_flag(&mut self) -> Id {
        self.variable(Key::Named("discarded"), |this| {
            let (variable, truth, no) = (this.m.id(), this.m.ty(Ty::BOOL), this.m.constant(Ty::BOOL, 0));
            this.m.declare_variable(variable, StorageClass::Function, truth, Some(no.id));
            variable
        })
    }

    pub fn put_off_discard(&mut self) {
        let (flag, yes) = (self.discard_flag(), self.m.constant(Ty::BOOL, 1));
        self.m.store(flag, yes);
    }

    /// The truth that a discard is waiting, if one can be.
    #[inline]
    pub fn was_discarded(&mut self) -> Option<Val> {
        (self.input.program.features.contains(Features::DISCARD) && !self.demotes()).then(|| {
            let flag = self.discard_flag();
            self.m.load(Ty::BOOL, flag)
        })
    }

    /// Notes a store to a buffer or an image, and gives the truth that it may go ahead, unless it always may.
    pub fn may_write(&mut self) -> Option<Val> {
        self.note_store();
        self.was_discarded().map(|discarded| self.m.not(discarded))
    }
}
