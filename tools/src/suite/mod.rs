//! Reads suites: JSON Lines of test cases, usually gzipped.

mod case;
mod format;
mod pipeline;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;
use regex_lite::Regex;
use serde::Deserialize;

pub use case::*;
pub use format::Format;
pub use pipeline::{FirstPipeline, TEXTURE_ID_BITS, texture_id};

/// The longest line. Real cases stay below a fiftieth of it.
const MAX_CASE_BYTES: u64 = 256 << 20;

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

    fn tags(&self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Tagged {
            tags: Vec<String>,
        }
        // A malformed case is reported when it is run.
        serde_json::from_str::<Tagged>(&self.json).map(|case| case.tags).unwrap_or_default()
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
        let reader: Box<dyn BufRead + Send> = if reader.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            Box::new(BufReader::with_capacity(1 << 16, MultiGzDecoder::new(reader)))
        } else {
            Box::new(reader)
        };
        Ok(Self { reader: Some(reader), line: 0 })
    }

    fn read(&mut self) -> Result<Option<Entry>> {
        while let Some(reader) = &mut self.reader {
            let mut json = String::new();
            self.line += 1;
            let length = reader.take(MAX_CASE_BYTES).read_line(&mut json)?;
            ensure!((length as u64) < MAX_CASE_BYTES, "it is longer than {} MiB", MAX_CASE_BYTES >> 20);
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

impl Iterator for Suite<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.read().with_context(|| format!("line {} is not a case", self.line));
        entry.inspect_err(|_| self.reader = None).transpose()
    }
}

/// The cases that a command works on.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Selection {
    /// Files of cases, one JSON object a line, gzipped or not
    #[arg(required = true, value_name = "SUITE")]
    pub suites: Vec<PathBuf>,
    /// Only the cases whose name matches
    #[arg(long, value_name = "REGEX")]
    pub filter: Option<Regex>,
    /// Leave out the cases whose name matches
    #[arg(long, value_name = "REGEX")]
    pub exclude: Option<Regex>,
    /// Only the cases with one of these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    pub tag: Vec<String>,
    /// Leave out the cases with one of these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    pub skip_tag: Vec<String>,
    /// Only about one case in N, the same ones each time
    #[arg(long, value_name = "N")]
    pub sample: Option<std::num::NonZeroU64>,
}

impl Selection {
    /// The selected cases of all suites, in order.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for path in &self.suites {
            let selected = Suite::open(path).and_then(|suite| {
                suite
                    .filter(|entry| entry.as_ref().map_or(true, |entry| self.selects(entry)))
                    .collect::<Result<Vec<_>>>()
            });
            entries.extend(selected.with_context(|| path.display().to_string())?);
        }
        ensure!(!entries.is_empty(), "no case is selected");
        Ok(entries)
    }

    fn selects(&self, entry: &Entry) -> bool {
        let named = self.filter.as_ref().is_none_or(|filter| filter.is_match(&entry.name))
            && !self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(&entry.name))
            && self.sample.is_none_or(|n| xxhash_rust::xxh3::xxh3_64(entry.name.as_bytes()) % n == 0);
        if !named || (self.tag.is_empty() && self.skip_tag.is_empty()) {
            return named;
        }
        let tags = entry.tags();
        let has_any = |wanted: &[String]| wanted.iter().any(|tag| tags.contains(tag));
        (self.tag.is_empty() || has_any(&self.tag)) && !has_any(&self.skip_tag)
    }
}
