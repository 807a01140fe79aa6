//! `prune`: the only thing that removes entries.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use heaviside::cache::{CacheFile, DriverCache};
use indicatif::HumanBytes;
use serde::Serialize;

use super::{Finding, Report, name, translate_all};
use crate::profile::ProfileArg;

/// Remove the entries that the options name, and shrink the file; without options it removes no entry
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// The cache
    cache: PathBuf,
    /// Remove the entries that were neither used nor imported in this many days
    #[arg(long, value_name = "DAYS")]
    unused_for: Option<u32>,
    /// Remove the entries that this version cannot translate for --profile
    #[arg(long)]
    failing: bool,
    #[command(flatten)]
    profile: ProfileArg,
    /// Of the rest, keep only this many: those that are warmed first
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Remove the drivers' files beside the cache, which warming makes again
    #[arg(long)]
    driver_files: bool,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
pub(super) struct Pruned {
    dry_run: bool,
    removed: usize,
    kept: usize,
    driver_files_removed: usize,
    file_bytes: u64,
}

pub(super) fn run(args: &Args) -> Result<Pruned> {
    let path = &args.cache;
    let file = super::open(path)?;
    file.check().with_context(|| format!("{} (see `heaviside cache verify --repair`)", name(path)))?;
    let entries = file.entries()?;
    let findings = match args.failing {
        true => translate_all(&file, &entries, &args.profile.without_device()),
        false => vec![Finding::Translated; entries.len()],
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
    let oldest =
        args.unused_for.map(|days| now.saturating_sub(Duration::from_secs(u64::from(days) * 86_400)).as_secs());
    let (mut kept, mut removed) = (0, Vec::new());
    for (entry, finding) in entries.into_iter().zip(findings) {
        let is_old = oldest.is_some_and(|oldest| entry.last_used < oldest.cast_signed());
        match is_old || matches!(finding, Finding::Failed(_)) || args.keep == Some(kept) {
            true => removed.push(entry),
            false => kept += 1,
        }
    }
    let driver_files = if args.driver_files { DriverCache::files(path) } else { Vec::new() };
    if !args.dry_run {
        CacheFile::create(path).and_then(|file| file.remove(&removed)).with_context(|| name(path))?;
        driver_files.iter().try_for_each(|file| std::fs::remove_file(file).with_context(|| name(file)))?;
    }
    let (driver_files_removed, file_bytes) = (driver_files.len(), path.metadata()?.len());
    Ok(Pruned { dry_run: args.dry_run, removed: removed.len(), kept, driver_files_removed, file_bytes })
}

impl Report for Pruned {}

impl fmt::Display for Pruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.dry_run { "would be removed" } else { "removed" };
        if self.driver_files_removed > 0 {
            writeln!(f, "{} driver file(s) {verb}", self.driver_files_removed)?;
        }
        write!(f, "{} {verb}, {} kept; the file has {}", self.removed, self.kept, HumanBytes(self.file_bytes))
    }
}
