//! `heaviside cache import` on each emulator's cache of one pipeline, and of as many as a large game has.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use heaviside::cache::CacheFile;
use heaviside_recompiler::Stage;
use heaviside_tools::file_name;
use heaviside_tools::formats::{Hints, Pipeline, Reader};

use crate::files::caches::{self, Yuzu};
use crate::measure::{Cost, heaviside, latency};

const PIPELINES: usize = 10_000;
/// How many pipelines have the same programs before their fragment program.
const SHARING: usize = 4;
const DEFLATE: u8 = 1;

/// The files of a cache, by name.
type Writer = fn(&[&Pipeline]) -> Vec<(&'static str, Vec<u8>)>;
const WRITERS: [(&str, Writer); 3] = [
    ("yuzu", |pipelines| vec![("vulkan.bin", Yuzu::LAST.file(pipelines))]),
    ("Ryujinx", |pipelines| caches::ryujinx(pipelines, DEFLATE).into()),
    ("Skyline", |pipelines| vec![("0100000000010000", caches::skyline(pipelines))]),
];

pub fn run(suite: &Path, root: &Path) -> Result<()> {
    let pipelines = distinct_pipelines(suite)?;
    let pipelines: Vec<_> = pipelines.iter().collect();
    for (name, write) in WRITERS {
        let input = root.join(name);
        let fill = |pipelines| -> Result<usize> {
            let files = write(pipelines);
            files.iter().try_for_each(|(name, bytes)| file_name::write(&input.join(name), bytes))?;
            Ok(files.iter().map(|(_, bytes)| bytes.len()).sum())
        };
        let import = |folder: &Path| {
            let mut command = heaviside(&["cache", "import"]);
            command.arg(folder.join("title.db")).arg(&input);
            command
        };
        fill(&pipelines[..1])?;
        println!("  {name}, one pipeline: {:.1?}", latency(root, import)?);
        let megabytes = fill(&pipelines)? / 1_000_000;
        println!("  {name}, {PIPELINES} pipelines in {megabytes} MB: {}", Cost::of(root, import)?);

        let filled = tempfile::tempdir_in(root)?;
        import(filled.path()).status()?;
        let summary = CacheFile::open(&filled.path().join("title.db"))?.summary()?;
        ensure!(summary.pipelines == PIPELINES as u64, "only {} pipelines differ", summary.pipelines);
        println!("  {name}, the same again: {}", Cost::of(root, |_| import(filled.path()))?);
        fs::remove_dir_all(&input)?;
    }
    Ok(())
}

/// The suite's draws over and over. A cache stores each program once, so the copies differ in their headers.
fn distinct_pipelines(suite: &Path) -> Result<Vec<Pipeline>> {
    let mut draws = Reader::open(suite, &Hints::default())?.collect::<Result<Vec<_>>>()?;
    draws.retain(|pipeline| pipeline.has(Stage::Fragment));
    ensure!(!draws.is_empty(), "the suite draws nothing");
    let repeated = draws.iter().flat_map(|pipeline| [pipeline; SHARING]).cycle();
    let distinct = repeated.take(PIPELINES).cloned().enumerate().map(|(index, mut pipeline)| {
        for program in &mut pipeline.programs {
            let copy = if program.stage == Stage::Fragment { index } else { index / SHARING };
            // The size of the control stack's memory, which changes no translation.
            program.code[12..14].copy_from_slice(&(copy as u16).to_le_bytes());
        }
        pipeline
    });
    Ok(distinct.collect())
}
