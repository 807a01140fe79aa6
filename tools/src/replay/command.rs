//! Shares out the cases, and reports their results in order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use parking_lot::Mutex;

use super::pictures::{self, COMPARISON};
use super::worker::Worker;
use super::{CacheUse, Replayer, Report, Settings, Verdict};
use crate::progress::{JsonArg, progress_bar};
use crate::report::ReplayPage;
use crate::suite::{Entry, Selection};
use crate::text::{printable, printable_lines};
use crate::{Outcome, file_name};

/// The arguments of `heaviside replay`.
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    json: JsonArg,
    /// Write a report with each case's expected, actual and difference images to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The worker processes [default: one for each core]. With 0, cases run in this process, as a debugger wants
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Fail a case that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    timeout: NonZero<u32>,
    /// Exit with 1 if a case is unsupported, too
    #[arg(long)]
    deny_unsupported: bool,
}

/// Replays the selected cases.
pub fn run(args: &Args) -> Result<Outcome> {
    let entries = args.selection.entries()?;
    let comparisons = args.html.is_some().then(tempfile::tempdir).transpose()?;
    let mut args = args.clone();
    args.settings.comparisons = comparisons.as_ref().map(|folder| folder.path().into());
    let mut cached = CacheUse::default();
    if let Some(Err(error)) = args.settings.cache.as_deref().map(crate::cache::create) {
        eprintln!("error: going on without the cache: {error:#}");
        (args.settings.cache, cached.unwritten) = (None, true);
    }
    let mut page = ReplayPage::default();
    let mut json = args.json.create()?;
    let bar = progress_bar(entries.len());
    let mut counts = [0; 3];
    let mut record = |report: Report| -> Result<()> {
        counts[report.verdict as usize] += 1;
        cached += report.cache.unwrap_or_default();
        bar.inc(1);
        if report.verdict != Verdict::Pass {
            let word = if report.verdict == Verdict::Fail { "FAIL" } else { "unsupported" };
            bar.suspend(|| {
                writeln!(io::stdout(), "{word} {}: {}", printable(&report.name), printable_lines(&report.detail))
            })?;
        }
        if let Some(folder) = &comparisons {
            page.add(
                &report,
                COMPARISON.map(|label| fs::read(pictures::path(folder.path(), &report.name, label)).ok()),
            );
        }
        json.write(&report)
    };
    match args.jobs.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get)) {
        0 => {
            let mut replayer = Replayer::new(&args.settings)?;
            entries.iter().try_for_each(|entry| record(replayer.run_entry(entry)))?;
        }
        jobs => run_in_workers(&args, &entries, jobs, record)?,
    }
    bar.finish_and_clear();
    let [passed, failed, unsupported] = counts;
    let summary = format!("{passed} passed, {failed} failed, {unsupported} unsupported");
    if let Some(path) = &args.html {
        file_name::write(path, page.finish(&summary))?;
    }
    if args.settings.cache.is_some() {
        writeln!(io::stdout(), "cache: {} warmed, {} compiled at a draw", cached.warmed, cached.compiled_at_draw)?;
    }
    writeln!(io::stdout(), "{summary}")?;
    let failed = failed + usize::from(cached.unwritten);
    Ok(Outcome::of(if args.deny_unsupported { failed + unsupported } else { failed }))
}

fn run_in_workers(
    args: &Args,
    entries: &[Entry],
    jobs: usize,
    mut record: impl FnMut(Report) -> Result<()>,
) -> Result<()> {
    let queue = Mutex::new(entries.iter().enumerate());
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, jobs.min(entries.len())) {
            let queue = &queue;
            scope.spawn(move || {
                if let Err(error) = supervise(args, std::iter::from_fn(|| queue.lock().next()), &sender) {
                    sender.send(Err(error)).ok();
                }
            });
        }
        let (mut early, mut next) = (BTreeMap::new(), 0);
        for result in results {
            early.extend([result?]);
            while let Some(report) = early.remove(&next) {
                record(report)?;
                next += 1;
            }
        }
        Ok(())
    })
}

/// Feeds one worker, and replaces it each time that it dies.
fn supervise<'a>(
    args: &Args,
    entries: impl Iterator<Item = (usize, &'a Entry)>,
    results: &Sender<Result<(usize, Report)>>,
) -> Result<()> {
    let mut idle = None;
    for (index, entry) in entries {
        let start = || Worker::start(&args.settings, Duration::from_secs(args.timeout.get().into()));
        let mut worker = idle.take().map_or_else(start, Ok)?;
        let result = worker.run(entry);
        idle = result.is_ok().then_some(worker);
        let report = result.unwrap_or_else(|error| Report::failed(&entry.name, &error));
        if results.send(Ok((index, report))).is_err() {
            break;
        }
    }
    Ok(())
}
