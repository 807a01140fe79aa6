//! Reads suites: JSON Lines of test cases, usually gzipped.

mod bytes;
mod case;
mod format;
mod pipeline;
mod selection;
mod step;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;
use serde::Deserialize;

pub use bytes::Bytes;
pub use case::*;
pub use format::Format;
pub use pipeline::{FirstPipeline, TEXTURE_ID_BITS, texture_id};
pub use selection::Selection;
pub use step::*;

use crate::text::decoded;

/// The longest line. Real cases stay below a tenth of it.
const MAX_CASE_BYTES: u64 = 64 << 20;
/// The most JSON values in a case, each of which takes many times its text to parse.
const MAX_CASE_VALUES: usize = 1 << 20;

/// A case that has not been parsed beyond its name.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The case's name.
    pub name: String,
    /// Its line, without the line end.
    pub json: String,
}

impl Entry {
    /// Finds the name in a line of a suite.
    pub fn new(json: String) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        // The name nearly always comes first, and then the rest need not be looked at.
        let first = json.strip_prefix(r#"{"name":"#).map(|rest| serde_json::Deserializer::from_str(rest).into_iter());
        let name = match first.and_then(|mut values| values.next()) {
            Some(name) => name?,
            None => serde_json::from_str::<Named>(&json)?.name,
        };
        Ok(Self { name, json })
    }

    /// Parses all of the case.
    pub fn case(&self) -> Result<Case> {
        Case::from_json(&self.json)
    }
}

impl Case {
    /// Parses a line of a suite.
    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json).context("malformed case")
    }
}

/// The entries of a suite, read as they are asked for. An error ends them.
pub struct Suite<'a> {
    reader: Option<Box<dyn BufRead + Send + 'a>>,
    line: usize,
}

impl<'a> Suite<'a> {
    /// Opens a file.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(BufReader::new(File::open(path)?))
    }

    /// Reads a suite, gzipped or not.
    pub fn new(mut reader: impl BufRead + Send + 'a) -> Result<Self> {
        let is_gzip = reader.fill_buf()?.starts_with(&[0x1f, 0x8b]);
        let bytes: Box<dyn Read + Send> =
            if is_gzip { Box::new(MultiGzDecoder::new(reader)) } else { Box::new(reader) };
        Ok(Self { reader: Some(Box::new(BufReader::with_capacity(1 << 16, decoded(bytes)))), line: 0 })
    }

    fn read(&mut self) -> Result<Option<Entry>> {
        while let Some(reader) = &mut self.reader {
            let mut json = String::new();
            self.line += 1;
            let length = reader.take(MAX_CASE_BYTES).read_line(&mut json)?;
            ensure!((length as u64) < MAX_CASE_BYTES, "it is longer than {} MiB", MAX_CASE_BYTES >> 20);
            ensure!(!has_too_many_values(&json), "it has more than {MAX_CASE_VALUES} values");
            json.truncate(json.trim_end().len());
            if length == 0 {
                self.reader = None;
            } else if !json.is_empty() {
                return Ok(Some(Entry::new(json)?));
            }
        }
        Ok(None)
    }
}

/// Every value but the outermost follows one of three marks, which base64 lacks.
fn has_too_many_values(json: &str) -> bool {
    json.len() > MAX_CASE_VALUES
        && json.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() >= MAX_CASE_VALUES
}

impl Iterator for Suite<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.read().with_context(|| format!("line {} is not a case", self.line));
        entry.inspect_err(|_| self.reader = None).transpose()
    }
}
