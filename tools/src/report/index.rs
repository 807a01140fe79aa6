//! The index of a dump.

use super::table::{Column, Row, table};
use super::{Escaped, page};
use crate::dump::Translated;

/// What the index says of one program, or of a file that could not be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexRow {
    label: String,
    path: Option<String>,
    stage: &'static str,
    /// Guest instructions, SPIR-V words, microseconds and approximations.
    numbers: [Option<usize>; 4],
    error: Option<String>,
}

impl IndexRow {
    /// The row of a program.
    pub fn of(translated: &Translated) -> Self {
        let compiled = translated.module.as_ref().map(|module| &module.compiled);
        Self {
            label: translated.label.into(),
            path: Some(translated.path.clone()),
            stage: translated.stage.name(),
            numbers: [
                translated.program.as_ref().map(|program| program.instruction_count()),
                compiled.map(|compiled| compiled.spirv.len()),
                compiled.map(|_| translated.time.as_micros() as usize),
                compiled.map(|compiled| compiled.reflection.approximations.len()),
            ],
            error: translated.failure.as_ref().map(|failure| failure.message.clone()),
        }
    }

    /// The row of a file or a record that could not be read.
    pub fn of_unreadable(error: String) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    fn row(self) -> Row {
        let name = match &self.path {
            Some(path) => {
                format!("<a href=\"./{}.html\">{}</a>", Escaped(&path.replace('%', "%25")), Escaped(&self.label))
            }
            None => "(unreadable)".into(),
        };
        let mut cells = vec![name, self.stage.into()];
        cells.extend(self.numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default()));
        cells.push(Escaped(self.error.as_deref().unwrap_or_default()).to_string());
        Row { cells, marks: self.error.map(|_| "failed").into_iter().collect() }
    }
}

/// The page that lists the programs of a dump.
pub fn dump_index(mut rows: Vec<IndexRow>) -> String {
    const COLUMNS: [Column; 7] = [
        Column("Program", false),
        Column("Stage", false),
        Column("Instructions", true),
        Column("SPIR-V words", true),
        Column("Time (µs)", true),
        Column("Approximations", true),
        Column("Error", false),
    ];
    rows.sort();
    let failed = rows.iter().filter(|row| row.error.is_some()).count();
    let heading = format!("<h1>Heaviside dump</h1>\n<p>{} translated, {failed} failed</p>\n", rows.len() - failed);
    page("Heaviside dump", &(heading + &table(&COLUMNS, &["failed"], rows.into_iter().map(IndexRow::row))))
}
