//! `info` and `verify`.

use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use heaviside::cache::{self, CacheError, CacheFile, DriverCache, Entry, Summary};
use heaviside_recompiler::{Compiler, Profile};
use indicatif::HumanBytes;
use rayon::prelude::*;
use serde::Serialize;

use super::{Report, name};
use crate::profile::ProfileArg;
use crate::progress::progress_bar;
use crate::text::{printable, printable_error};

#[derive(Serialize)]
pub(super) struct Info {
    version: u32,
    #[serde(flatten)]
    summary: Summary,
    driver_files: Vec<DriverFile>,
}

#[derive(Serialize)]
struct DriverFile {
    path: String,
    bytes: u64,
}

pub(super) fn info(path: &Path) -> Result<Info> {
    let summary = super::open(path)?.summary().with_context(|| name(path))?;
    let describe = |file: PathBuf| DriverFile { bytes: file.metadata().map_or(0, |it| it.len()), path: name(&file) };
    Ok(Info {
        version: cache::VERSION,
        summary,
        driver_files: DriverCache::files(path).into_iter().map(describe).collect(),
    })
}

impl Report for Info {}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { pipelines, unused, programs, code_bytes, compressed_code_bytes, file_bytes } = self.summary;
        writeln!(f, "version    {}", self.version)?;
        writeln!(f, "pipelines  {pipelines}, of which {unused} were imported and not used since")?;
        writeln!(f, "programs   {programs}")?;
        writeln!(f, "code       {}, compressed to {}", HumanBytes(code_bytes), HumanBytes(compressed_code_bytes))?;
        write!(f, "file       {}", HumanBytes(file_bytes))?;
        self.driver_files
            .iter()
            .try_for_each(|file| write!(f, "\ndriver     {}, {}", HumanBytes(file.bytes), file.path))
    }
}

/// Check a cache's file, and translate each of its pipelines; needs no Vulkan
#[derive(Clone, Debug, clap::Args)]
pub struct VerifyArgs {
    /// The cache
    cache: PathBuf,
    #[command(flatten)]
    profile: ProfileArg,
    /// If the file is corrupt, move it aside and put what can be read of it in its place
    #[arg(long)]
    repair: bool,
}

/// What came of translating an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// All its stages were translated.
    Translated,
    /// It lacks a part or an answer, which its next use will bring.
    Incomplete,
    /// Why it could not be read or translated.
    Failed(String),
}

/// Reads and translates entries on all cores, with a progress bar.
pub fn translate_all(file: &CacheFile, entries: &[Entry], profile: &Profile) -> Vec<Finding> {
    thread_local!(static COMPILER: RefCell<Compiler> = RefCell::default());
    let bar = progress_bar(entries.len());
    let translate = |record: cache::CacheResult<heaviside::PipelineRecord>| match record {
        Ok(record) => match COMPILER.with_borrow_mut(|compiler| record.translate(compiler, profile)) {
            Ok(Some(_)) => Finding::Translated,
            Ok(None) => Finding::Incomplete,
            Err(error) => Finding::Failed(error.to_string()),
        },
        Err(CacheError::Missing) => Finding::Incomplete,
        Err(error) => Finding::Failed(printable(&error.to_string())),
    };
    let batches = entries.par_chunks(CacheFile::BATCH).flat_map_iter(|batch| {
        bar.inc(batch.len() as u64);
        file.read_each(batch).map(translate)
    });
    let findings = batches.collect();
    bar.finish_and_clear();
    findings
}

#[derive(Default, Serialize)]
pub(super) struct Verdict {
    /// What is wrong with the file itself.
    corruption: Option<String>,
    translated: u64,
    incomplete: u64,
    failed: Vec<Failure>,
}

#[derive(Serialize)]
struct Failure {
    id: i64,
    cause: String,
}

pub(super) fn verify(args: &VerifyArgs) -> Result<Verdict> {
    let path = &args.cache;
    if args.repair && path.exists() {
        super::create(path)?;
    }
    let is_corruption = |error: &anyhow::Error| error.downcast_ref().is_some_and(CacheError::is_corruption);
    let checked = super::open(path).and_then(|file| file.check().with_context(|| name(path)).map(|()| file));
    let file = match checked {
        Err(error) if is_corruption(&error) => {
            return Ok(Verdict { corruption: Some(printable_error(&error)), ..Verdict::default() });
        }
        checked => checked?,
    };
    let (entries, mut verdict) = (file.entries()?, Verdict::default());
    for (entry, finding) in entries.iter().zip(translate_all(&file, &entries, &args.profile.without_device())) {
        match finding {
            Finding::Translated => verdict.translated += 1,
            Finding::Incomplete => verdict.incomplete += 1,
            Finding::Failed(cause) => verdict.failed.push(Failure { id: entry.id, cause }),
        }
    }
    Ok(verdict)
}

impl Report for Verdict {
    fn failures(&self) -> usize {
        self.failed.len() + usize::from(self.corruption.is_some())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(corruption) = &self.corruption {
            return write!(f, "{corruption}\n--repair moves it aside and salvages what can be read");
        }
        self.failed.iter().try_for_each(|Failure { id, cause }| writeln!(f, "entry {id}: {cause}"))?;
        write!(f, "{} translated, {} incomplete, {} failed", self.translated, self.incomplete, self.failed.len())
    }
}
