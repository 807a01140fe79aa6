//! How a long command reports as it goes.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

/// A bar on the standard error, which is hidden unless that is a terminal.
pub fn progress_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    ProgressBar::new(length as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// A like bar over files, whose message counts the `things` in them.
pub fn file_bar(files: usize, things: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{spinner}} {{wide_bar}} {{pos}}/{{len}} files, {{msg}} {things}"));
    ProgressBar::new(files as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_message("0")
}

/// The `--json` argument.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct JsonArg {
    /// Write one line of JSON for each case to this file
    #[arg(long = "json", value_name = "FILE")]
    pub path: Option<PathBuf>,
}

impl JsonArg {
    /// Creates the file, if one was asked for.
    pub fn create(&self) -> Result<JsonLines> {
        let create = |path: &PathBuf| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        self.path.as_ref().map(create).transpose().map(JsonLines)
    }
}

/// Where lines of JSON go, if anywhere.
#[derive(Debug)]
pub struct JsonLines(Option<File>);

impl JsonLines {
    /// Writes a line at once, so that it outlasts a crash.
    pub fn write(&mut self, value: &impl Serialize) -> Result<()> {
        let Some(file) = &mut self.0 else { return Ok(()) };
        file.write_all((serde_json::to_string(value)? + "\n").as_bytes()).context("cannot write the JSON file")
    }
}
