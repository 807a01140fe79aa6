//! The report of a replay.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::table::{Column, Row, table};
use super::{Escaped, page};
use crate::replay::{Report, Verdict};

/// The page of a replay, one row for each case.
#[derive(Default)]
pub struct ReplayPage {
    rows: Vec<Row>,
}

impl ReplayPage {
    /// Adds a case, with those that it has of its expected, actual and difference images as PNG files.
    pub fn add(&mut self, report: &Report, images: [Option<Vec<u8>>; 3]) {
        let verdict = match report.verdict {
            Verdict::Pass => "passed",
            Verdict::Fail => "failed",
            Verdict::Unsupported => "unsupported",
        };
        let figure = |(caption, png): (&str, Option<Vec<u8>>)| {
            let data = BASE64_STANDARD.encode(png?);
            Some(format!(
                "<figure><img alt=\"{caption}\" src=\"data:image/png;base64,{data}\">\
                 <figcaption>{caption}</figcaption></figure>"
            ))
        };
        let figures: String = ["Expected", "Actual", "Difference"].into_iter().zip(images).filter_map(figure).collect();
        let result = format!("<pre>{}</pre>{figures}", Escaped(&report.detail));
        self.rows
            .push(Row { cells: vec![Escaped(&report.name).to_string(), verdict.into(), result], marks: vec![verdict] });
    }

    /// The page, under a line that sums it up.
    pub fn finish(self, summary: &str) -> String {
        const COLUMNS: [Column; 3] = [Column("Case", false), Column("Verdict", false), Column("Result", false)];
        let table = table(&COLUMNS, &["failed", "unsupported"], self.rows.into_iter());
        let legend = "A difference is red where it is past the tolerance, and grey where it is within it.";
        page("Heaviside replay", &format!("<h1>Heaviside replay</h1>\n<p>{}. {legend}</p>\n{table}", Escaped(summary)))
    }
}
