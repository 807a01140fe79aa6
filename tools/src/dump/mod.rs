//! `heaviside dump`: translates files of any known format, and writes what was asked for of each program.

mod diagnose;
mod emit;
mod plan;
mod state_file;
mod tally;
mod translate;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use heaviside_recompiler::Profile;
use rayon::prelude::*;

use self::emit::Emit;
use self::plan::{Group, Job, Named};
use self::state_file::StateFile;
use self::tally::Tally;
pub use self::translate::{Failure, Module, Translated};
use crate::file_name::Names;
use crate::formats::{self, Hints, Pending, Reader};
use crate::profile::ProfileArg;
use crate::replay::Validator;
use crate::{Outcome, report, spirv};

const EXAMPLES: &str = "Examples:
  heaviside dump samples/particles.frag.dksh -o out --emit asm,glsl
  heaviside dump shader/0100000000010000/vulkan.bin -o out --emit html --profile adreno
  heaviside dump a.bin b.bin pixel.bin --pipeline --state state.json -o out --validate
  heaviside dump Dumps01/Code -o out --targets 2 --local-size 8,8";

/// Translate shaders in files or folders of any known format
///
/// It reads bare code with or without its header, assembly text, DKSH, NVN sections, BNSH and BFSHA, the caches of
/// yuzu and its forks, Ryujinx and Skyline, and suites. It needs no Vulkan.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    profile: ProfileArg,
    /// What to write for each program
    #[arg(long, value_name = "KINDS", value_delimiter = ',', default_value = "spv", ignore_case = true)]
    emit: Vec<Emit>,
    /// Check each module with spirv-val
    #[arg(long)]
    validate: bool,
    /// Name resources and mark guest addresses as line numbers, for RenderDoc
    #[arg(long)]
    debug_names: bool,
    /// Pay for the console's last bit in float arithmetic
    #[arg(long)]
    exact_floats: bool,
    /// Pipeline state and texture facts, as JSON, over what the files hold
    #[arg(long, value_name = "FILE", value_parser = StateFile::read)]
    state: Option<StateFile>,
    /// Compile all the programs as one pipeline; of two vertex programs, the first is VertexA
    #[arg(long, conflicts_with = "separate")]
    pipeline: bool,
    /// Never join the programs of different files into a pipeline
    #[arg(long)]
    separate: bool,
    /// Only the records of a cache, archive or suite whose name matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<regex_lite::Regex>,
    #[command(flatten)]
    hints: Hints,
}

/// What the threads of a run share.
struct Run<'a> {
    args: &'a Args,
    hints: Hints,
    profile: Profile,
    validator: Option<Validator>,
    tally: Tally,
}

/// Runs the command.
pub fn run(args: &Args) -> Result<Outcome> {
    let profile = args.profile.without_device();
    let validator = args.validate.then(|| Validator::new(&profile.traits)).transpose()?;
    if args.emit.iter().any(|emit| matches!(emit, Emit::Glsl | Emit::Msl)) {
        spirv::check_cross()?;
    }
    fs::create_dir_all(&args.output).with_context(|| format!("cannot create {}", args.output.display()))?;

    let mut hints = args.hints.clone();
    let found = formats::find(&args.inputs, Some(&args.output), &mut hints);
    let tally = Tally::new(found.len(), args.emit.contains(&Emit::Html));
    let inputs = found.into_iter().filter_map(|input| input.inspect_err(|error| tally.fail_file(error)).ok()).collect();
    let run = Run { args, hints, profile, validator, tally };
    plan::groups(inputs, args).into_par_iter().for_each(|group| run.group(group));

    let totals = run.tally.finish();
    if args.emit.contains(&Emit::Html) {
        crate::file_name::write(&args.output.join("index.html"), report::dump_index(totals.rows))?;
    }
    writeln!(io::stdout(), "{} translated, {} failed", totals.translated, totals.failed)?;
    Ok(Outcome::of(totals.failed + usize::from(totals.translated == 0)))
}

impl Run<'_> {
    fn group(&self, group: Group) {
        let mut members = Vec::new();
        let may_join = group.len() > 1;
        for named in group {
            match named.input.open(&self.hints) {
                Ok(None) => self.tally.skip_file(),
                Err(error) => self.tally.fail_file(&error),
                Ok(Some(reader)) if self.args.pipeline || may_join && reader.holds_lone_program() => {
                    // One more than a pipeline can have is enough to refuse them.
                    let records = self.records(reader, &named).take(plan::MAX_STAGES + 1);
                    members.extend(records.filter_map(|(pending, path)| self.job(pending, path, &named)));
                }
                Ok(Some(reader)) => {
                    let is_short = reader.size_hint().1.is_some_and(|records| records <= 1);
                    let records = self.records(reader, &named);
                    let each = |(pending, path)| {
                        self.job(pending, path, &named).into_iter().for_each(|job| self.translate(job))
                    };
                    if is_short { records.for_each(each) } else { records.par_bridge().for_each(each) }
                }
            }
            self.tally.finish_file();
        }
        match plan::join(members, self.args.pipeline) {
            Ok(jobs) => jobs.into_iter().for_each(|job| self.translate(job)),
            Err(error) => self.tally.fail_file(&error),
        }
    }

    /// The selected records of a file, each with the path that its outputs start with.
    fn records(&self, mut reader: Reader, file: &Named) -> impl Iterator<Item = (Pending, String)> + Send {
        let mut names = Names::default();
        let named = std::iter::from_fn(move || reader.next_pending()).map(move |pending| {
            let path = file.record_path(pending.name().unwrap_or_default(), &mut names);
            (pending, path)
        });
        named.filter(|(pending, _)| match (&self.args.filter, pending.name()) {
            (Some(filter), Some(name)) if !name.is_empty() => filter.is_match(name),
            _ => true,
        })
    }

    fn job(&self, pending: Pending, path: String, file: &Named) -> Option<Job> {
        let pipeline = pending.finish().inspect_err(|error| self.tally.fail_file(error)).ok()?;
        Some(Job::new(pipeline, &file.input, path))
    }

    fn translate(&self, mut job: Job) {
        if let Some(Err(error)) = self.args.state.as_ref().map(|state| state.apply(&mut job.pipeline)) {
            return self.tally.fail_file(&error);
        }
        job.pipeline.state.debug_names |= self.args.debug_names;
        job.pipeline.state.exact_floats |= self.args.exact_floats;
        for mut translated in translate::translate(&job, &self.profile, self.args.emit.contains(&Emit::Html)) {
            let checked = self.validator.as_ref().zip(translated.module.as_ref());
            if let Some(Err(error)) = checked.map(|(validator, module)| validator.check(&module.compiled.spirv)) {
                translated.fail(error.context("spirv-val"));
            }
            emit::write(&mut translated, self.args);
            self.tally.add(&translated);
        }
    }
}
