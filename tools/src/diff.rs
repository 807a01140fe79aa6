//! `heaviside diff`: which programs differ between two folders that `dump` wrote, and by how much.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::WalkDir;

use crate::text::printable;
use crate::{Outcome, spirv};

/// The outputs that depend on nothing but the inputs. Pages hold times.
const COMPARED: [&str; 8] = ["asm", "ir", "spv", "spvasm", "json", "dot", "glsl", "msl"];

/// Compare two folders that `dump` wrote
///
/// It lists each program that changed, or that only one folder has. The exit status is 1 if there is one.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  heaviside dump vulkan.bin -o desktop && heaviside dump vulkan.bin -o phone --profile mali
  heaviside diff desktop phone")]
pub struct Args {
    /// The folder from before
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The folder from after
    #[arg(value_name = "B")]
    after: PathBuf,
    /// Print JSON Lines, one for each program that differs
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Same,
    Changed,
    Added,
    Removed,
}

/// How one program differs.
#[derive(Serialize)]
struct Difference {
    name: String,
    verdict: Verdict,
    /// The size of its module in each folder.
    spirv_instructions: [Option<usize>; 2],
    /// By extension, for each of its files that differs.
    files: BTreeMap<&'static str, String>,
}

/// A program's files in the two folders, by extension.
type Files = BTreeMap<&'static str, [Option<PathBuf>; 2]>;

/// Runs the command.
pub fn run(args: &Args) -> Result<Outcome> {
    let mut programs: BTreeMap<PathBuf, Files> = BTreeMap::new();
    for (side, folder) in [&args.before, &args.after].into_iter().enumerate() {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        for entry in WalkDir::new(folder) {
            let path = entry?.into_path();
            if let Some(kind) =
                COMPARED.into_iter().find(|&kind| path.extension() == Some(kind.as_ref()) && path.is_file())
            {
                let files = programs.entry(path.strip_prefix(folder)?.with_extension("")).or_default();
                files.entry(kind).or_default()[side] = Some(path);
            }
        }
    }
    ensure!(!programs.is_empty(), "neither folder holds anything that `dump` writes");
    let differences = programs.par_iter().map(|(name, files)| compare(name, files)).collect::<Result<Vec<_>>>()?;

    let mut out = io::BufWriter::new(io::stdout().lock());
    let differing: Vec<_> = differences.iter().filter(|difference| difference.verdict != Verdict::Same).collect();
    for difference in &differing {
        writeln!(out, "{}", if args.json { serde_json::to_string(difference)? } else { difference.line() })?;
    }
    if !args.json {
        let sizes = differences.iter().filter_map(|it| it.spirv_instructions[0].zip(it.spirv_instructions[1]));
        let (before, after) = sizes.fold((0, 0), |total, size| (total.0 + size.0, total.1 + size.1));
        if before != after {
            writeln!(out, "modules in both: {}", growth(before, after))?;
        }
        let [same, changed, added, removed] = [Verdict::Same, Verdict::Changed, Verdict::Added, Verdict::Removed]
            .map(|verdict| differences.iter().filter(|difference| difference.verdict == verdict).count());
        writeln!(out, "{same} same, {changed} changed, {added} added, {removed} removed")?;
    }
    out.flush()?;
    Ok(Outcome::of(differing.len()))
}

fn compare(name: &Path, files: &Files) -> Result<Difference> {
    let read = |path: &Option<PathBuf>| {
        path.as_ref().map(|path| fs::read(path).with_context(|| format!("cannot read {}", path.display()))).transpose()
    };
    let mut spirv_instructions = [None; 2];
    let mut differing = BTreeMap::new();
    for (&kind, paths) in files {
        let contents = [read(&paths[0])?, read(&paths[1])?];
        if kind == "spv" {
            spirv_instructions = contents.each_ref().map(|bytes| spirv::instruction_count(bytes.as_deref()?));
        }
        let how = match (&contents, spirv_instructions) {
            ([before, after], _) if before == after => continue,
            ([_, None], _) => "only in A".into(),
            ([None, _], _) => "only in B".into(),
            (_, [Some(before), Some(after)]) if kind == "spv" => growth(before, after),
            _ if kind == "spv" => "not a module".into(),
            ([Some(before), Some(after)], _) => changed_lines(before, after),
        };
        differing.insert(kind, how);
    }
    let is_absent = |side: usize| files.values().all(|paths| paths[side].is_none());
    let verdict = match (is_absent(0), is_absent(1)) {
        (true, _) => Verdict::Added,
        (_, true) => Verdict::Removed,
        _ if differing.is_empty() => Verdict::Same,
        _ => Verdict::Changed,
    };
    Ok(Difference { name: name.display().to_string(), verdict, spirv_instructions, files: differing })
}

fn growth(before: usize, after: usize) -> String {
    format!("{before} -> {after} instructions ({:+.1}%)", (after as f64 / before.max(1) as f64 - 1.0) * 100.0)
}

/// How many lines only one of two texts has, wherever they stand.
fn changed_lines(before: &[u8], after: &[u8]) -> String {
    let mut surplus: HashMap<&[u8], isize> = HashMap::new();
    for (text, step) in [(before, -1), (after, 1)] {
        text.split(|&byte| byte == b'\n').for_each(|line| *surplus.entry(line).or_default() += step);
    }
    let [added, removed] = [1, -1].map(|sign| surplus.values().map(|count| (count * sign).max(0)).sum::<isize>());
    format!("+{added} -{removed} lines")
}

impl Difference {
    fn line(&self) -> String {
        let name = printable(&self.name);
        match self.verdict {
            Verdict::Added => format!("added    {name}"),
            Verdict::Removed => format!("removed  {name}"),
            Verdict::Same | Verdict::Changed => {
                let files: Vec<_> = self.files.iter().map(|(kind, how)| format!("{kind} {how}")).collect();
                format!("changed  {name}: {}", files.join(", "))
            }
        }
    }
}
