//! Rows whose words are interpolated in different ways.
//!
//! A GPU interpolates a whole location in one way, although Vulkan lets each component ask for its own. So the stage
//! before the rasteriser copies such a row to a spare location for each further way.

use rspirv::spirv::{Decoration, StorageClass};

use crate::attribute::set_bits;
use crate::spirv::Emitter;
use crate::spirv::builtins::Key;
use crate::spirv::module::{Id, Ty};
use crate::{Header, Interpolation, link};

/// The ways in which the words of a row are interpolated, each once, in the order of the words.
pub(crate) fn interpolations(header: &Header, row: u32) -> impl Iterator<Item = Interpolation> + use<> {
    let (modes, mut seen) = (header.row_interpolations(row), 0);
    modes.into_iter().flatten().filter(move |&mode| {
        let is_new = seen >> mode as u32 & 1 == 0;
        seen |= 1 << mode as u32;
        is_new
    })
}

/// Which of these rows need one copy, and which a second: a bit for each row.
pub(crate) fn rows_to_copy(header: &Header, rows: u64) -> [u64; 2] {
    let mut copies = [0; 2];
    for row in set_bits(rows) {
        copies.iter_mut().zip(interpolations(header, row).skip(1)).for_each(|(rows, _)| *rows |= 1 << row);
    }
    copies
}

impl Emitter<'_, '_> {
    /// Each copy as its row, its number from 0, and its location.
    pub fn row_copies(&self, output: bool) -> impl Iterator<Item = (u32, usize, u32)> + use<> {
        let (producer, rows) =
            (if output { self.input.program.interface.outputs } else { self.link.written }, self.link.mixed_rows);
        let copies = (0..2).flat_map(move |number| set_bits(rows[number]).map(move |row| (row, number)));
        (0..)
            .zip(copies)
            .filter_map(move |(index, (row, number))| Some((row, number, link::copy_location(&producer, index)?)))
    }

    /// The variable of the copy at this location. `decorate` is called if it is new.
    pub fn copy_variable(&mut self, class: StorageClass, location: u32, decorate: impl FnOnce(&mut Self, Id)) -> Id {
        self.variable(Key::RowCopy(location), |this| {
            let ty = this.m.ty(Ty::ROW);
            let variable = this.m.variable(class, ty);
            this.m.decorate(variable, Decoration::Location, [location]);
            decorate(this, variable);
            variable
        })
    }

    /// Fills the copies from the finished outputs.
    pub fn copy_mixed_rows(&mut self) {
        for (row, _, location) in self.row_copies(true) {
            let (source, copy) = (
                self.row_variable(true, false, row, Ty::ROW),
                self.copy_variable(StorageClass::Output, location, |_, _| {}),
            );
            let words = self.m.load(Ty::ROW, source);
            self.m.store(copy, words);
        }
    }
}
