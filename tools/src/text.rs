//! Text that comes from users and their files.

use std::path::Path;

use anyhow::{Context, Result};

use crate::formats::Source;

/// The text of a file that a command line names.
pub fn read_text(path: &Path) -> Result<String> {
    Source::open_argument(path)?.text().with_context(|| path.display().to_string())
}

/// `text` on one line, with its control characters escaped so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() { line.extend(letter.escape_default()) } else { line.push(letter) }
    }
    line
}
