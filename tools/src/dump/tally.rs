//! Counts what a run did, and tells the user on standard error.

use std::borrow::Cow;
use std::collections::BTreeMap;

use indicatif::ProgressBar;
use parking_lot::Mutex;

use super::Translated;
use crate::progress::file_bar;
use crate::report::IndexRow;
use crate::text::{printable, printable_error};

pub(super) struct Tally {
    bar: ProgressBar,
    keeps_rows: bool,
    totals: Mutex<Totals>,
}

#[derive(Default)]
pub(super) struct Totals {
    pub translated: usize,
    pub failed: usize,
    pub rows: Vec<IndexRow>,
    skipped_files: usize,
    /// For each note, how many programs have it, and the first of their labels.
    notes: BTreeMap<Cow<'static, str>, (usize, String)>,
}

impl Tally {
    pub fn new(files: usize, keeps_rows: bool) -> Self {
        Self { bar: file_bar(files, "programs"), keeps_rows, totals: Mutex::default() }
    }

    pub fn finish_file(&self) {
        self.bar.inc(1);
    }

    pub fn skip_file(&self) {
        self.totals.lock().skipped_files += 1;
    }

    /// Counts a file, or a record of one, that could not be read.
    pub fn fail_file(&self, error: &anyhow::Error) {
        let message = printable_error(error);
        self.bar.suspend(|| eprintln!("error: {message}"));
        let mut totals = self.totals.lock();
        totals.failed += 1;
        totals.rows.extend(self.keeps_rows.then(|| IndexRow::of_unreadable(message)));
    }

    pub fn add(&self, translated: &Translated) {
        let (label, failure) = (translated.label, translated.failure.as_ref());
        if let Some(failure) = failure {
            let detail: String = failure.detail.lines().map(|line| printable(line) + "\n").collect();
            self.bar.suspend(|| eprint!("error: {label}: {}\n{detail}", printable(&failure.message)));
        }
        let row = self.keeps_rows.then(|| IndexRow::of(translated));

        let mut totals = self.totals.lock();
        *if failure.is_some() { &mut totals.failed } else { &mut totals.translated } += 1;
        totals.rows.extend(row);
        for note in &translated.notes {
            let (count, first) = totals.notes.entry(note.clone()).or_insert_with(|| (0, label.to_owned()));
            *count += 1;
            if label < first.as_str() {
                label.clone_into(first);
            }
        }
        if !self.bar.is_hidden() {
            self.bar.set_message((totals.translated + totals.failed).to_string());
        }
    }

    /// Prints each note once.
    pub fn finish(self) -> Totals {
        self.bar.finish_and_clear();
        let totals = self.totals.into_inner();
        for (note, (count, first)) in &totals.notes {
            let others = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            eprintln!("note: {first}{others}: {note}");
        }
        if totals.skipped_files > 0 {
            eprintln!("note: passed over {} file(s) with no guest code of their own", totals.skipped_files);
        }
        if totals.translated + totals.failed == 0 {
            eprintln!("error: the inputs hold no programs");
        }
        totals
    }
}
