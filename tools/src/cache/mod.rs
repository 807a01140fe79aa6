//! `heaviside cache`: looks into disk caches, fills them and keeps them.

mod convert;
mod fill;
mod inspect;
mod prune;
mod warm;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use heaviside::cache::{CacheEvent, CacheFile};
use serde::Serialize;

pub use convert::to_record;
pub use inspect::{Finding, translate_all};

use crate::Outcome;
use crate::formats::{Format, Hints, Source};
use crate::text::printable;

/// Look into a disk cache, fill it from other emulators' caches, and keep it
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Clone, Debug, clap::Subcommand)]
enum Command {
    /// Print what a cache holds
    Info {
        /// The cache
        cache: PathBuf,
    },
    Verify(inspect::VerifyArgs),
    Import(fill::ImportArgs),
    /// Add the pipelines of other Heaviside caches, which are only read
    Merge {
        /// The cache, which is created if need be
        cache: PathBuf,
        /// The caches to take from
        #[arg(required = true, value_name = "OTHER")]
        others: Vec<PathBuf>,
    },
    Warm(warm::Args),
    Prune(prune::Args),
}

/// What a subcommand found or did, as text or as JSON.
trait Report: Display + Serialize {
    fn failures(&self) -> usize {
        0
    }
}

/// Runs one of the subcommands.
pub fn run(args: &Args) -> Result<Outcome> {
    match &args.command {
        Command::Info { cache } => args.print(&inspect::info(cache)?),
        Command::Verify(own) => args.print(&inspect::verify(own)?),
        Command::Import(own) => args.print(&fill::import(own)?),
        Command::Merge { cache, others } => args.print(&fill::merge(cache, others)?),
        Command::Warm(own) => args.print(&warm::run(own)?),
        Command::Prune(own) => args.print(&prune::run(own)?),
    }
}

impl Args {
    fn print(&self, report: &impl Report) -> Result<Outcome> {
        let text = if self.json { serde_json::to_string(report)? } else { report.to_string() };
        writeln!(io::stdout(), "{text}")?;
        Ok(Outcome::of(report.failures()))
    }
}

fn name(path: &Path) -> String {
    printable(&path.display().to_string())
}

/// Opens a cache that must be there, only to read it.
fn open(path: &Path) -> Result<CacheFile> {
    refuse_other_formats(path)?;
    CacheFile::open(path).with_context(|| name(path))
}

/// Opens a cache to write it. One that is missing is created, and one that is corrupt is repaired.
pub fn create(path: &Path) -> Result<CacheFile> {
    if path.exists() {
        refuse_other_formats(path)?;
        if let Some(repair) = CacheFile::repair(path).with_context(|| name(path))? {
            warn(&CacheEvent::Repaired(repair));
        }
    }
    CacheFile::create(path).with_context(|| name(path))
}

/// Tells the user of something that befell a cache.
pub fn warn(event: &CacheEvent) {
    eprintln!("warning: {}", printable(&event.to_string()));
}

/// Arguments in the wrong order must not have another emulator's cache taken for a corrupt one of ours.
fn refuse_other_formats(path: &Path) -> Result<()> {
    use Format::*;
    if path.is_file()
        && let Some(format) = Format::detect(&mut Source::open(path)?, &Hints::default())?
        // These have no magic number, so a damaged cache can look like them.
        && !matches!(format, Cache | HeaderAndCode | Code | Other(_))
    {
        bail!("{}: it is {format}, not a Heaviside cache (see `heaviside cache import CACHE INPUT`)", name(path));
    }
    Ok(())
}
