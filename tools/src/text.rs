//! Text that comes from users and their files.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::formats::Source;

/// A stream of text as UTF-8, without its byte-order mark. PowerShell's `>` writes UTF-16.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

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

/// Each line of `text` as [`printable`], and all but the first indented.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n    ")
}

/// An error and its causes, as one [`printable`] line.
pub fn printable_error(error: &anyhow::Error) -> String {
    printable(&format!("{error:#}"))
}
