//! `import` and `merge`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use heaviside::PipelineRecord;
use heaviside::cache::{Added, CacheError, CacheFile, Origin};
use heaviside_recompiler::Compiler;
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;

use super::{Report, name, to_record};
use crate::formats::{self, Format, Hints, Pending, Reader};
use crate::progress::file_bar;
use crate::text::{printable, printable_error};

const PIPELINES_PER_TRANSACTION: usize = 1024;

/// Add the pipelines in the caches of yuzu, Eden, Citron, Ryujinx and Skyline, which are only read
#[derive(Clone, Debug, clap::Args)]
pub struct ImportArgs {
    /// The cache, which is created if need be
    cache: PathBuf,
    /// Files or folders, of any format that `dump` reads
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    hints: Hints,
}

#[derive(Default, Serialize)]
pub(super) struct Filled {
    #[serde(skip)]
    verb: &'static str,
    added: u64,
    known: u64,
    /// For each assumption, how many pipelines it was made for.
    assumed: BTreeMap<String, u64>,
    /// Each record, tail or file that could not be read, and why.
    skipped: Vec<String>,
}

impl Report for Filled {
    fn failures(&self) -> usize {
        self.skipped.len()
    }
}

impl fmt::Display for Filled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.assumed.iter().try_for_each(|(note, count)| writeln!(f, "assumed for {count}: {note}"))?;
        self.skipped.iter().try_for_each(|cause| writeln!(f, "skipped: {cause}"))?;
        write!(f, "{} {}, {} already there, {} skipped", self.added, self.verb, self.known, self.skipped.len())
    }
}

struct Filler {
    cache: CacheFile,
    bar: ProgressBar,
    report: Filled,
}

pub(super) fn import(args: &ImportArgs) -> Result<Filled> {
    let mut hints = args.hints.clone();
    let inputs = formats::find(&args.inputs, None, &mut hints);
    let mut filler = Filler::new(&args.cache, "imported", inputs.len())?;
    let own_path = args.cache.canonicalize().ok();
    for input in inputs {
        let is_own = input.as_ref().is_ok_and(|input| input.path.canonicalize().ok() == own_path);
        match input.and_then(|input| Ok((if is_own { None } else { input.open(&hints)? }, input.path))) {
            Ok((Some(reader), path)) if reader.format() == Format::Cache => filler.merge(&path)?,
            Ok((Some(reader), path)) => filler.import(reader, &path)?,
            Ok((None, _)) => {}
            Err(error) => filler.skip(&error),
        }
        filler.bar.inc(1);
    }
    if filler.report.added + filler.report.known == 0 && filler.report.skipped.is_empty() {
        filler.skip(&anyhow::anyhow!("the inputs hold no pipelines"));
    }
    Ok(filler.finish())
}

pub(super) fn merge(cache: &Path, others: &[PathBuf]) -> Result<Filled> {
    let mut filler = Filler::new(cache, "merged", others.len())?;
    for other in others {
        match super::refuse_other_formats(other) {
            Ok(()) => filler.merge(other)?,
            Err(error) => filler.skip(&error),
        }
        filler.bar.inc(1);
    }
    Ok(filler.finish())
}

/// A record, and what was assumed for it.
type Converted = (PipelineRecord, Vec<Cow<'static, str>>);

/// Reads the next records of the file at `path`, and converts them on all cores.
fn convert_batch(reader: &mut Reader, path: &Path) -> Vec<Result<Converted>> {
    let convert = |compiler: &mut Compiler, pending: Pending| {
        let mut pipeline = pending.finish()?;
        let record = to_record(&mut pipeline, compiler);
        let label = || if pipeline.name.is_empty() { name(path) } else { format!("{}: {}", name(path), pipeline.name) };
        Ok((record.with_context(label)?, pipeline.notes))
    };
    reader.next_batch(PIPELINES_PER_TRANSACTION).into_par_iter().map_init(Compiler::new, convert).collect()
}

impl Filler {
    fn new(cache: &Path, verb: &'static str, files: usize) -> Result<Self> {
        let report = Filled { verb, ..Filled::default() };
        Ok(Self { cache: super::create(cache)?, bar: file_bar(files, "pipelines"), report })
    }

    fn finish(self) -> Filled {
        self.bar.finish_and_clear();
        self.report
    }

    fn skip(&mut self, error: &anyhow::Error) {
        self.report.skipped.push(printable_error(error));
    }

    fn count(&mut self, added: Added) {
        self.report.added += added.new;
        self.report.known += added.known;
        self.bar.set_message((self.report.added + self.report.known).to_string());
    }

    /// Fails only if the cache cannot be written.
    fn import(&mut self, mut reader: Reader, path: &Path) -> Result<()> {
        let mut batch = convert_batch(&mut reader, path);
        while !batch.is_empty() {
            // Storing is about half of the work, and only one thread can do it.
            let (stored, next) = rayon::join(|| self.store(batch), || convert_batch(&mut reader, path));
            stored?;
            batch = next;
        }
        Ok(())
    }

    fn store(&mut self, batch: Vec<Result<Converted>>) -> Result<()> {
        let mut records = Vec::new();
        for converted in batch {
            match converted {
                Ok((record, notes)) => {
                    records.push(record);
                    notes.iter().for_each(|note| *self.report.assumed.entry(printable(note)).or_default() += 1);
                }
                Err(error) => self.skip(&error),
            }
        }
        let added = self.cache.add(&records, Origin::Imported).with_context(|| name(self.cache.path()))?;
        self.count(added);
        Ok(())
    }

    fn merge(&mut self, other: &Path) -> Result<()> {
        let before = self.report.added + self.report.known;
        let show = |added: Added| self.bar.set_message((before + added.new + added.known).to_string());
        match self.cache.merge(other, show) {
            Ok(merged) => {
                self.count(merged.added);
                let context = format!("{}: all but what could be salvaged", name(other));
                merged
                    .damage
                    .into_iter()
                    .for_each(|damage| self.skip(&anyhow::Error::new(damage).context(context.clone())));
            }
            Err(error @ (CacheError::DiskFull | CacheError::ReadOnly)) => {
                Err(error).context(name(self.cache.path()))?
            }
            Err(error) => self.skip(&anyhow::Error::new(error).context(name(other))),
        }
        Ok(())
    }
}
