//! Reads the files that hold Switch shaders. Whatever the format, a [`Reader`] streams the same [`Pipeline`]s.
//!
//! Files are untrusted. A count or an offset that is out of range is an error that names the file and the field, and
//! only a little of a file is in memory at a time.

mod bare;
mod bnsh;
mod cache;
mod case;
mod detect;
mod dksh;
mod hints;
mod inputs;
mod nvn;
mod pipeline;
mod registers;
mod ryujinx;
mod skyline;
mod source;
mod yuzu;

use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use heaviside_recompiler::Stage;

pub use bare::pipeline_in_name;
pub use detect::Format;
pub use hints::{Driver, Hints};
pub use inputs::{Input, find};
pub use pipeline::{Constants, GuestProgram, Pipeline, TextureKey};
pub use source::Source;

use crate::suite::{Entry, Suite};

type Pipelines = Box<dyn Iterator<Item = Result<Pipeline>> + Send>;

/// The pipelines of one file.
///
/// An error stands for a record that was skipped. Where the records after it cannot be found, it says so and is the
/// last item; those before it stand.
pub struct Reader {
    format: Format,
    context: Arc<FileContext>,
    records: Box<dyn Iterator<Item = Result<Content>> + Send>,
}

struct FileContext {
    name: String,
    hints: Hints,
    holds_state: bool,
}

enum Content {
    Pipeline(Pipeline),
    Case(Entry),
}

/// A record that has been taken from its file, but may not be decoded yet. Any thread can [finish](Self::finish) it.
pub struct Pending {
    context: Arc<FileContext>,
    content: Result<Content>,
}

impl Reader {
    /// Opens a file of any known format.
    pub fn open(path: &Path, hints: &Hints) -> Result<Self> {
        Self::new(Source::open(path)?, hints)
    }

    /// Reads a source of any known format.
    pub fn new(mut source: Source, hints: &Hints) -> Result<Self> {
        let format = Format::detect(&mut source, hints).with_context(|| source.path().display().to_string())?;
        Self::of_format(source, format, hints)
    }

    fn of_format(source: Source, format: Option<Format>, hints: &Hints) -> Result<Self> {
        let name = source.path().display().to_string();
        let Some(format) = format else {
            match source.size() {
                0 => bail!("{name}: magic number: the file is empty"),
                _ => bail!("{name}: magic number: it is of no known format (for code without a header, give --stage)"),
            }
        };
        let records = records(source, format, hints).with_context(|| name.clone())?;
        let holds_state =
            matches!(format, Format::Yuzu | Format::RyujinxShared | Format::Skyline | Format::Suite | Format::Cache);
        Ok(Self { format, context: Arc::new(FileContext { name, hints: hints.clone(), holds_state }), records })
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether the file holds just one program, which may belong with those of other files.
    pub fn holds_lone_program(&self) -> bool {
        use Format::*;
        matches!(self.format, HeaderAndCode | Code | Assembly | Dksh | NvnCode | NvnPair) && self.size_hint().0 == 1
    }

    /// Does the part of [`Iterator::next`] that cannot run in parallel.
    pub fn next_pending(&mut self) -> Option<Pending> {
        Some(Pending { content: self.records.next()?, context: self.context.clone() })
    }

    /// The next records: `most` of them, or fewer if they are large. Records may share or compress their code, so
    /// the size of the file is no bound on theirs.
    pub fn next_batch(&mut self, most: usize) -> Vec<Pending> {
        const FULL_BYTES: usize = 32 << 20;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < most
            && bytes < FULL_BYTES
            && let Some(pending) = self.next_pending()
        {
            bytes += match &pending.content {
                Ok(Content::Pipeline(pipeline)) => pipeline.heap_bytes(),
                Ok(Content::Case(entry)) => entry.json.len(),
                Err(_) => 0,
            };
            batch.push(pending);
        }
        batch
    }
}

fn records(
    mut source: Source,
    format: Format,
    hints: &Hints,
) -> Result<Box<dyn Iterator<Item = Result<Content>> + Send>> {
    let one = |pipeline| -> Pipelines { Box::new(std::iter::once(Ok(pipeline))) };
    let pipelines = match format {
        Format::HeaderAndCode => one(bare::read_with_header(&mut source, hints)?),
        Format::Code => one(bare::read_without_header(&mut source, hints)?),
        Format::Assembly => one(bare::read_assembly(&mut source, hints)?),
        Format::Dksh => dksh::read(source)?,
        Format::NvnCode => one(nvn::read_code(&mut source, hints)?),
        Format::NvnPair => one(nvn::read_sized_pair(&mut source, hints)?),
        Format::NvnTable => one(nvn::read_offset_table(&mut source, hints)?),
        Format::Bnsh => bnsh::read(source, hints.clone())?,
        Format::Yuzu => yuzu::read(source)?,
        Format::RyujinxShared => ryujinx::read_shared(source, hints.clone())?,
        Format::RyujinxGuest => ryujinx::read_guest(source, hints.clone())?,
        Format::Skyline => skyline::read(source)?,
        Format::Cache => cache::read(source)?,
        Format::Suite => {
            source.at(0)?;
            return Ok(Box::new(Suite::new(BufReader::new(source))?.map(|entry| entry.map(Content::Case))));
        }
        Format::NvnControl => bail!("it is {format}, which holds no code: give the code section with it"),
        Format::Other(_) => bail!("it is {format}, and of no format that holds guest shaders"),
    };
    Ok(Box::new(pipelines.map(|pipeline| pipeline.map(Content::Pipeline))))
}

/// The context of a fault that hides where the next record starts.
fn skipped_tail(index: u64, start: u64, file_bytes: u64) -> String {
    format!("record {index} at {start:#x} (the last {} bytes are skipped)", file_bytes - start)
}

impl Iterator for Reader {
    type Item = Result<Pipeline>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_pending().map(Pending::finish)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.records.size_hint()
    }
}

impl Pending {
    /// The [`Pipeline::name`], unless the record is damaged.
    pub fn name(&self) -> Option<&str> {
        Some(match self.content.as_ref().ok()? {
            Content::Pipeline(pipeline) => &pipeline.name,
            Content::Case(entry) => &entry.name,
        })
    }

    /// Decodes the record, and lets the hints override what it says.
    pub fn finish(self) -> Result<Pipeline> {
        let pipeline = self.content.and_then(|content| match content {
            Content::Pipeline(pipeline) => Ok(pipeline),
            Content::Case(entry) => case::pipeline(&entry),
        });
        let mut pipeline = pipeline.with_context(|| self.context.name.clone())?;
        self.context.hints.apply(&mut pipeline);
        if !self.context.holds_state && !pipeline.has(Stage::Compute) {
            pipeline.assume_state();
        }
        Ok(pipeline)
    }
}
